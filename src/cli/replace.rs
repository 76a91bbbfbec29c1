//! `replace`: one machine, successor first.

use std::io::IsTerminal;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use super::naming::{ClusterName, NamespaceFlag};
use super::options::Connection;
use super::reason::Reason;
use super::steer::MANAGER;
use super::{Exit, note, print};
use crate::client::Cache;
use crate::fleet::replacement::{self, Replacement, Way};
use crate::live::Live;
use crate::object::{Key, Kind, Write, kinds};

#[derive(Args)]
#[command(
    after_help = "Example:\n  remuda replace prod/eu-1-workers-62527a-0ea46 --reason 'bad disk'"
)]
pub struct Arguments {
    /// NAMESPACE/NAME, or a NAME
    machine: ClusterName,
    #[command(flatten)]
    namespace_flag: NamespaceFlag,
    /// Where no successor can come first, delete the machine without asking
    #[arg(short, long)]
    yes: bool,
    /// Stop waiting after this long; an agent then finishes the work
    #[arg(long, default_value = "30m", value_name = "DURATION", value_parser = crate::text::duration::parse)]
    timeout: Duration,
    #[command(flatten)]
    reason: Reason,
}

pub async fn run(arguments: Arguments, connection: Connection) -> Result<Exit> {
    let server = connection.connect().await?;
    let named = arguments.namespace_flag.resolve(&arguments.machine, &server)?;
    let key = kinds::MACHINE.key(&named.namespace, &named.name);

    let catalog = server.catalog();
    let pools = catalog.kinds().filter(|kind| kind.is_cluster_api() && kind.is_pool()).cloned();
    let followed: Vec<Kind> = pools.chain([kinds::CLUSTER, kinds::MACHINE]).collect();
    let cache = Cache::watching(server);
    cache.follow_kinds(&followed).await.context("cannot list the fleet")?;
    // Without the right to, the lack of a free host shows only in the wait.
    cache.follow_kinds(&replacement::HOST_KINDS).await.ok();

    let machine = cache.read(|live| live.get(&key).cloned());
    let machine =
        machine.with_context(|| format!("there is no {key}; `remuda status` lists them"))?;
    let write = match cache.read(|live| replacement::way(live, &machine)) {
        Way::Refused(refusal) => bail!("{key} {refusal}"),
        Way::Begun => None,
        Way::SuccessorFirst(replacement) => Some(replacement.begin(&machine)),
        Way::DeletionFirst(lack) => {
            note(&format!("No successor can come before {key} is deleted: {lack}."));
            if !arguments.yes && !agrees()? {
                return Ok(Exit::Held);
            }
            Some(Write::delete(&machine))
        }
    };
    if let Some(write) = write {
        cache
            .write(&write, MANAGER)
            .await
            .with_context(|| format!("cannot change {key}; try again"))?;
        let objects = machine.cluster().into_iter().chain([key.clone()]).collect();
        arguments.reason.record(&cache.server, &connection.agent, "replace", objects).await;
    }

    let outcome = tokio::time::timeout(arguments.timeout, see_off(&cache, &key)).await;
    let waited = humantime::format_duration(arguments.timeout);
    ensure!(
        outcome.is_ok(),
        "{key} is still there after {waited}; the agent will finish this, and so will the same command"
    );
    outcome??;
    print(&format!("{key} is gone\n")).map(|()| Exit::Done)
}

fn agrees() -> Result<bool> {
    if !std::io::stdin().is_terminal() {
        note("Nothing was done. Give --yes to delete it first.");
        return Ok(false);
    }
    note("Delete it first? [y/N]");
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

async fn see_off(cache: &Cache, key: &Key) -> Result<()> {
    let mut changes = cache.subscribe();
    let mut said = "";
    while let Some(machine) = cache.read(|live| live.get(key).cloned()) {
        let is_due = |live: &Live| {
            Replacement::of(&machine).is_some_and(|it| it.has_successor(live, &machine))
        };
        if !machine.is_terminating() && cache.read(is_due) {
            cache.write(&Write::delete(&machine), MANAGER).await?;
        }

        let step = if machine.is_terminating() {
            "is being drained and deleted"
        } else {
            "waits for its successor"
        };
        if std::mem::replace(&mut said, step) != step {
            note(&format!("{key} {step}"));
        }
        tokio::time::timeout(Duration::from_secs(5), changes.recv()).await.ok();
    }
    Ok(())
}
