use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};

use super::options::{read_assignments, read_text};
use super::{Exit, print};
use crate::actuator::exec::Programs;
use crate::actuator::protocol::{Request, schema};
use crate::actuator::sim::Cloud;
use crate::actuator::{Port, conformance};
use crate::text::{printable, yaml};

#[derive(Subcommand)]
pub enum Command {
    /// Check a program against the actuator contract; it creates real instances, and removes them
    Test(Test),
    /// Print the JSON Schema of the protocol
    Schema,
}

#[derive(Args)]
pub struct Test {
    /// The program's file, or `sim` for the simulator
    program: PathBuf,
    /// A YAML or JSON file with what a template would have under `parameters`
    #[arg(long, value_name = "FILE")]
    parameters: Option<PathBuf>,
    /// A file of K=V lines, in the place of the credentials Secret
    #[arg(long, value_name = "FILE")]
    credentials: Option<PathBuf>,
    /// Test it with a cluster's infrastructure, and not with machines
    #[arg(long)]
    cluster: bool,
    /// For one call, and for an instance to start, stop or go
    #[arg(long, default_value = "5m", value_name = "DURATION", value_parser = crate::text::duration::parse)]
    timeout: Duration,
}

pub async fn run(command: Command) -> Result<Exit> {
    let Command::Test(test) = command else {
        return print(&format!("{:#}\n", schema())).map(|()| Exit::Done);
    };
    let mut request = Request {
        credentials: test
            .credentials
            .as_deref()
            .map(read_assignments)
            .transpose()?
            .unwrap_or_default(),
        ..Request::default()
    };

    if let Some(file) = &test.parameters {
        let tree = yaml::parse(&read_text(file)?).map_err(|error| {
            anyhow::anyhow!("{}:{}: {}", file.display(), error.line, error.fault)
        })?;
        let map = tree.and_then(|tree| tree.into_value().as_object().cloned());
        request.parameters =
            map.with_context(|| format!("{} has to be a map of parameters", file.display()))?;
    }

    let scratch = crate::process::folders::private_folder("remuda-conformance-")?;
    let port = if test.program.as_os_str() == "sim" {
        Port::of_machines(
            Arc::new(Cloud::new(&scratch.path().join("instances"), None)?),
            test.timeout,
        )
    } else {
        let path = test
            .program
            .canonicalize()
            .with_context(|| format!("cannot read {}", test.program.display()))?;
        request.program = path.file_name().map(|name| name.to_string_lossy().into_owned());
        let programs = Arc::new(Programs::new(path.parent().unwrap_or(&path), test.timeout)?);
        if test.cluster {
            Port::of_clusters(programs, test.timeout)
        } else {
            Port::of_machines(programs, test.timeout)
        }
    };
    let passes = conformance::run(&port, request, test.timeout, &|line| {
        drop(print(&(printable(&line) + "\n")))
    })
    .await;
    Ok(if passes { Exit::Done } else { Exit::Failed })
}
