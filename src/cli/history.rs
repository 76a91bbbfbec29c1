//! `history`: which commit replaced which machines.

use anyhow::{Context, Result, anyhow};
use clap::{Args, ValueEnum};

use super::naming::{self, ClusterName};
use super::options::Connection;
use super::{Exit, print};
use crate::apply::record::read_archive;
use crate::plan::Record;
use crate::report::history::Listing;

#[derive(Args)]
#[command(
    after_help = "Examples:\n  remuda history prod/eu-1\n  remuda history eu-1-workers-62527a-0ea46 -o json"
)]
pub struct Arguments {
    /// A Cluster, a pool or a machine, as NAMESPACE/NAME or as a NAME in any namespace; it may be gone
    #[arg(value_name = "CLUSTER|MACHINE")]
    subject: Option<ClusterName>,
    /// Only this namespace
    #[arg(short, long, value_parser = naming::namespace)]
    namespace: Option<String>,
    #[arg(short, long, default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

pub async fn run(arguments: Arguments, connection: Connection) -> Result<Exit> {
    let server = connection.connect().await?;
    // A rollout goes into the archive before it leaves the record, so this order misses none.
    let stored = server
        .get(&Record::key(&connection.agent))
        .await
        .context("cannot read the agent's record")?;
    let record =
        stored.as_ref().map(Record::read).transpose().map_err(|message| anyhow!(message))?;
    let (archive, _) =
        read_archive(&server, &connection.agent).await.context("cannot read the history")?;

    let is_wanted = |namespace: &str, name: &str| {
        arguments.namespace.as_ref().is_none_or(|only| only == namespace)
            && arguments.subject.as_ref().is_none_or(|subject| subject.matches(namespace, name))
    };
    let history = record.unwrap_or_default().history;
    let listing = Listing::of(&history, &archive, is_wanted);
    print(&match arguments.output {
        Format::Text => listing.text(),
        Format::Json => serde_json::to_string_pretty(&listing)? + "\n",
    })?;
    Ok(Exit::Done)
}
