use std::io::IsTerminal;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};

use super::options::Connection;
use super::{Exit, print};
use crate::apply::Syncer;
use crate::client::Cache;
use crate::object::{Kind, kinds};
use crate::report::status::Fleet;

#[derive(Args)]
pub struct Arguments {
    /// Show it again whenever it changes
    #[arg(short, long)]
    watch: bool,
    #[arg(short, long, default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    /// With --watch, one document a line
    Json,
}

pub async fn observe(syncer: &Syncer) -> Result<Fleet> {
    let catalog = syncer.cache.server.catalog();
    let pools = catalog.kinds().filter(|kind| kind.is_cluster_api() && kind.is_pool()).cloned();
    let shown: Vec<Kind> = pools.chain([kinds::CLUSTER, kinds::MACHINE]).collect();
    syncer.cache.follow_kinds(&shown).await.context("cannot list the fleet")?;
    let (record, sync) = tokio::join!(syncer.recall(), syncer.published());
    // A passing failure of the server must not end a watch.
    let record = record.ok().transpose().map_err(anyhow::Error::msg)?.unwrap_or_default();
    Ok(syncer.cache.read(|live| Fleet::of(live, record.commit, sync.unwrap_or_default())))
}

pub async fn run(Arguments { watch, output }: Arguments, connection: Connection) -> Result<Exit> {
    let server = connection.connect().await?;
    let syncer = Syncer::new(
        if watch { Cache::watching(server) } else { Cache::listing(server) },
        connection.agent,
    );
    let mut changes = syncer.cache.subscribe();
    let mut shown = String::new();

    loop {
        let fleet = observe(&syncer).await?;
        let text = match (output, watch) {
            (Format::Json, true) => serde_json::to_string(&fleet)? + "\n",
            (Format::Json, false) => serde_json::to_string_pretty(&fleet)? + "\n",
            (Format::Text, true) if std::io::stdout().is_terminal() => {
                format!("\x1b[H\x1b[2J{}", fleet.tree())
            }
            (Format::Text, true) => fleet.tree() + "\n",
            (Format::Text, false) => fleet.tree(),
        };
        if text != shown {
            print(&text)?;
        }

        if !watch {
            return Ok(Exit::Done);
        }
        shown = text;

        // The commit is not watched.
        tokio::time::timeout(Duration::from_secs(5), changes.recv()).await.ok();
        tokio::time::sleep(Duration::from_millis(100)).await;
        while changes.try_recv().is_ok() {}
    }
}
