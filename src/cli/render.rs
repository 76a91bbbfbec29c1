use anyhow::Result;
use clap::{Args, ValueEnum};
use serde_json::json;

use super::options::{Reading, read};
use super::{Exit, note, note_all, print};
use crate::plan::{self, fresh_install};
use crate::render::with_directions;
use crate::text::{Problem, yaml};
use crate::topology::Stall;

#[derive(Args)]
pub struct Arguments {
    /// A directory, or a Git URL
    source: String,
    #[arg(short, long, default_value = "yaml")]
    output: Format,
    /// Print what ClusterClasses make of their Clusters instead; the random parts of names will differ
    #[arg(long)]
    topologies: bool,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Yaml,
    /// One List
    Json,
}

pub fn run(Arguments { source, output, topologies, reading }: &Arguments) -> Result<Exit> {
    let (snapshot, options) =
        (reading.source(source, None)?.fetch()?, reading.options(None, None)?);
    let mut desired = read(&snapshot, &options)?;
    for file in &desired.skipped {
        note(&format!("skipped {file}: it holds no Kubernetes object"));
    }

    for problem in desired.errors.iter_mut().chain(&mut desired.warnings) {
        problem.conceal(&desired.confidential);
    }
    note_all("warning", &desired.warnings);
    note_all(
        "error",
        with_directions(&snapshot, &options, &desired.errors).as_ref().unwrap_or(&desired.errors),
    );
    if !desired.errors.is_empty() {
        return Ok(Exit::Failed);
    }

    let mut objects = fresh_install(&desired);
    if *topologies {
        let (made, stalls) = plan::topologies(&objects);
        let problem = |it: &Stall| Problem::about(&it.object, desired.conceal(&it.message));
        note_all("error", &stalls.iter().map(problem).collect::<Vec<Problem>>());
        if !stalls.is_empty() {
            return Ok(Exit::Failed);
        }
        objects = made;
    }
    print(&match output {
        Format::Yaml => {
            objects.iter().map(|object| format!("---\n{}", yaml::emit(object.tree()))).collect()
        }
        Format::Json => {
            format!("{:#}\n", json!({"apiVersion": "v1", "kind": "List", "items": objects}))
        }
    })?;
    Ok(Exit::Done)
}
