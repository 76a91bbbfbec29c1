//! `export` and `release`: the ways in and out.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::options::{Connection, cluster};
use super::{Exit, note, print, steer};
use crate::api::{Key, Kind, kinds};
use crate::live::{Cache, Live};
use crate::plan::{Record, export, release};
use crate::render::yaml;

#[derive(Args)]
#[command(
    after_help = "Examples:\n  remuda export fleet && remuda plan fleet\n  remuda export --eject plain && kubectl apply --server-side -R -f plain"
)]
pub struct Export {
    /// A new or empty folder [default: one stream, on standard output]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Keep the templates' live names, so that kubectl or Flux can apply the files and nothing rolls
    #[arg(long)]
    eject: bool,
}

#[derive(Args)]
#[command(after_help = "Take the cluster's files out of Git first, or the agent adopts it again.")]
pub struct Release {
    /// NAMESPACE/NAME, or a NAME in the namespace `default`
    #[arg(value_parser = cluster)]
    cluster: Key,
}

async fn list_everything(connection: &Connection) -> Result<Cache> {
    let cache = Cache::listing(connection.connect().await?);
    let record = cache.server.get(&Record::key(&connection.agent)).await?.and_then(|stored| Record::read(&stored).ok());
    let is_wanted = |kind: &&Kind| {
        let is_plain = [kinds::SECRET, kinds::CONFIG_MAP, kinds::NAMESPACE].contains(kind);
        is_plain || kind.is_cluster_api() || record.as_ref().is_some_and(|record| record.kinds.contains(kind))
    };
    let catalog = cache.server.catalog();
    let resources = catalog.kinds().filter(is_wanted).filter_map(|kind| catalog.preferred(kind)).cloned().collect();
    cache.follow(&resources).await.context("cannot list the fleet")?;
    Ok(cache)
}

pub async fn export(Export { folder, eject }: Export, connection: Connection) -> Result<Exit> {
    let is_taken = folder.as_ref().is_some_and(|folder| {
        folder.read_dir().is_ok_and(|mut entries| entries.any(|it| it.is_ok_and(|it| it.file_name() != ".git")))
    });
    ensure!(!is_taken, "that folder is not empty; give a new one");
    let files = export::files(&list_everything(&connection).await?.read(Live::clone), &connection.agent, eject);
    ensure!(!files.is_empty(), "there is no Cluster here that is this agent's or nobody's; check --context and --name");
    for (name, objects) in &files {
        let text: String = objects.iter().map(|object| format!("---\n{}", yaml::emit(object))).collect();
        let Some(path) = folder.as_ref().map(|folder| folder.join(name)) else {
            print(&text)?;
            continue;
        };
        let written = path.parent().map(std::fs::create_dir_all).transpose().and_then(|_| std::fs::write(&path, text));
        written.with_context(|| format!("cannot write {}", path.display()))?;
        print(&format!("wrote {}\n", path.display()))?;
    }
    let secrets = files.values().flatten().filter(|object| object.is(&kinds::SECRET)).count();
    if secrets > 0 {
        note(&format!(
            "Wrote {} without values, marked to be left alone. Inline bootstrap files are written whole: look for secrets in them before you commit.",
            crate::api::plural::counted(secrets, "Secret")
        ));
    }
    Ok(Exit::Done)
}

pub async fn release(Release { cluster }: Release, connection: Connection) -> Result<Exit> {
    let (cache, agent) = (list_everything(&connection).await?, &connection.agent);
    ensure!(
        cache.read(|live| live.get(&cluster).is_some_and(|it| agent.owns(it))),
        "there is no {cluster} that belongs to the agent {}",
        agent.name()
    );
    for key in cache.read(|live| release::order(live, agent, &cluster)) {
        let mut attempts = 0..8;
        while let Some(write) = cache.read(|live| release::write(live.get(&key)?, agent)) {
            match cache.write(&write, "remuda-command").await {
                Err(error) if (error.is_conflict() || error.is_not_found()) && attempts.next().is_some() => {}
                answer => answer.with_context(|| format!("cannot release {key}; run this again"))?,
            }
        }
        print(&format!("released {key}\n"))?;
    }
    steer::forget(&cache.server, agent, &cluster).await.map(|_| Exit::Done)
}
