use std::collections::BTreeSet;
use std::io::IsTerminal;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use jiff::Timestamp;
use kube::api::ListParams;

use super::naming::{ClusterName, NamespaceFlag};
use super::options::Connection;
use super::{Exit, note, print};
use crate::agent;
use crate::apply::Syncer;
use crate::client::{Cache, Server};
use crate::object::{Key, Object, kinds};
use crate::report::status::{Fleet, kinds_with_images};

#[derive(Args)]
#[command(
    after_help = "Examples:\n  remuda status -l env=prod\n  remuda status -o table --image ubuntu-24.04"
)]
pub struct Arguments {
    /// Only these: NAMESPACE/NAME, or a NAME [default: all, or with -n all in that namespace]
    #[arg(value_name = "CLUSTER")]
    clusters: Vec<ClusterName>,
    #[command(flatten)]
    namespace_flag: NamespaceFlag,
    /// Only the Clusters with these labels, as kubectl takes them
    #[arg(short = 'l', long)]
    selector: Option<String>,
    /// Only the Clusters in which a machine runs an image that has this text in its name
    #[arg(long, value_name = "TEXT")]
    image: Option<String>,
    /// Show it again whenever it changes
    #[arg(short, long)]
    watch: bool,
    #[arg(short, long, default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    /// A row for each pool, with its stage, versions, images and age
    #[value(alias = "wide")]
    Table,
    /// With --watch, one document a line
    Json,
}

pub async fn observe(syncer: &Syncer) -> Result<Fleet> {
    let Syncer { cache, agent, .. } = syncer;
    let shown = cache.server.catalog().fleet();
    cache.follow_kinds(&shown).await.context("cannot list the fleet")?;
    // Without the right to, no images are shown.
    follow_images(cache).await.ok();

    let (record, sync, is_alive) =
        tokio::join!(syncer.recall(), syncer.published(), agent::is_alive(&cache.server, agent));
    // A passing failure of the server must not end a watch.
    let record = record.ok().transpose().map_err(anyhow::Error::msg)?.unwrap_or_default();
    Ok(cache.read(|live| Fleet::of(live, record, sync.unwrap_or_default(), is_alive)))
}

async fn follow_images(cache: &Cache) -> Result<()> {
    let kinds = Vec::from_iter(cache.read(kinds_with_images));
    cache.follow_kinds(&kinds).await.context("cannot read the machines' images")
}

impl Arguments {
    async fn narrow(&self, fleet: &mut Fleet, server: &Server, named: &[Key]) -> Result<()> {
        let namespace = self.namespace_flag.namespace.as_deref();
        let labelled = match &self.selector {
            Some(selector) => {
                let found =
                    server.find(&kinds::CLUSTER, "", ListParams::default().labels(selector)).await;
                Some(
                    found
                        .context("cannot list by --selector")?
                        .iter()
                        .map(Object::key)
                        .collect::<BTreeSet<Key>>(),
                )
            }
            None => None,
        };

        let is_wanted = |key: &Key| {
            (named.is_empty() || named.contains(key))
                && namespace.is_none_or(|only| only == key.namespace)
                && labelled.as_ref().is_none_or(|labelled| labelled.contains(key))
        };
        fleet.narrow(is_wanted, self.image.as_deref());
        Ok(())
    }
}

pub async fn run(arguments: Arguments, connection: Connection) -> Result<Exit> {
    let Arguments { watch, output, .. } = arguments;
    let server = connection.connect().await?;
    let mut named = Vec::new();
    for cluster in &arguments.clusters {
        let key = arguments.namespace_flag.resolve(cluster, &server)?;
        ensure!(
            watch || server.get(&key).await?.is_some(),
            "there is no {key}; `remuda status` lists them"
        );
        named.push(key);
    }

    let syncer = Syncer::new(
        if watch { Cache::watching(server) } else { Cache::listing(server) },
        connection.agent,
    );
    let mut changes = syncer.cache.subscribe();
    let mut shown = String::new();

    loop {
        let mut fleet = observe(&syncer).await?;
        // "No cluster runs it" must not mean "I could not look".
        if arguments.image.is_some() {
            follow_images(&syncer.cache).await?;
        }
        arguments.narrow(&mut fleet, &syncer.cache.server, &named).await?;

        let page =
            || if output == Format::Table { fleet.table(Timestamp::now()) } else { fleet.tree() };
        let text = match (output, watch) {
            (Format::Json, true) => serde_json::to_string(&fleet)? + "\n",
            (Format::Json, false) => serde_json::to_string_pretty(&fleet)? + "\n",
            (_, true) if std::io::stdout().is_terminal() => format!("\x1b[H\x1b[2J{}", page()),
            (_, true) => page() + "\n",
            (_, false) => page(),
        };
        if output == Format::Table && !watch {
            fleet.problems().iter().for_each(|line| note(line));
        }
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
