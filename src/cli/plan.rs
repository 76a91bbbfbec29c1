use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use jiff::Timestamp;

use super::options::{Connection, Reading};
use super::{Exit, note_all, print};
use crate::apply::Syncer;
use crate::fleet::Dialect;
use crate::live::Cache;
use crate::render::{Desired, render};
use crate::report;

#[derive(Args)]
pub struct Arguments {
    /// A directory, or a Git URL
    source: String,
    /// Plan the result of merging the source into this branch or commit
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Compare with --base, or with nothing, instead of with a cluster
    #[arg(long)]
    offline: bool,
    /// Whose reconcilers to forecast offline [default: remuda]
    #[arg(long, requires = "offline")]
    dialect: Option<Dialect>,
    #[arg(short, long, default_value = "text")]
    output: Format,
    /// Exit with 1 if there are changes, and with 3 if a guard holds any back
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Markdown,
    Json,
}

impl Arguments {
    /// What is to be planned, and offline what it is compared with.
    fn read(&self) -> Result<(Desired, Option<Desired>)> {
        let (source, options) = (self.reading.source(&self.source, None)?, self.reading.options()?);
        let Some(base) = &self.base else { return Ok((render(&source.fetch()?, &options)?, None)) };
        let comparison = source.compare(base)?;
        let desired = render(&comparison.merged, &options)?;
        let before = self.offline.then(|| render(&comparison.base, &options)).transpose();
        Ok((desired, before.with_context(|| format!("cannot read the base, {base}"))?))
    }
}

pub async fn run(arguments: Arguments, connection: Connection) -> Result<Exit> {
    let (mut desired, base) = arguments.read()?;
    let plan = if arguments.offline {
        crate::plan::offline(&desired, base.as_ref(), arguments.dialect.unwrap_or_default(), Timestamp::now())
    } else {
        let cache = Cache::listing(connection.connect().await?);
        Syncer { cache, agent: connection.agent, dialect: None }.preview(&mut desired).await?
    };
    print(&match arguments.output {
        Format::Text => report::text::plan(&plan),
        Format::Markdown => report::markdown::plan(&plan),
        Format::Json => format!("{:#}\n", report::json::plan(&plan)),
    })?;
    note_all("error", &plan.errors);
    Ok(match arguments.exit_code {
        _ if !plan.errors.is_empty() => Exit::Failed,
        true if !plan.held.is_empty() => Exit::Held,
        true if !plan.changes.is_empty() => Exit::Changes,
        _ => Exit::Done,
    })
}
