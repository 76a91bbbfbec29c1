//! `replace`: one machine, successor first.

use std::io::IsTerminal;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::naming::{ClusterName, NamespaceFlag};
use super::options::Connection;
use super::reason::Reason;
use super::{Exit, note, print};
use crate::client::Cache;
use crate::fleet::replacement::{HOST_KINDS, Lack};
use crate::object::kinds;
use crate::steer::replace::see_off;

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

    let cache = Cache::watching(server);
    let followed = cache.server.catalog().fleet();
    cache.follow_kinds(&followed).await.context("cannot list the fleet")?;
    // Without the right to, the lack of a free host shows only in the wait.
    cache.follow_kinds(&HOST_KINDS).await.ok();

    let steering = arguments.reason.steering(&cache.server, &connection.agent);
    let may_delete_first = |lack: Lack| {
        note(&format!("No successor can come before {key} is deleted: {lack}."));
        Ok(arguments.yes || agrees()?)
    };
    if !steering.replace(&cache, &key, may_delete_first).await? {
        return Ok(Exit::Held);
    }

    let farewell = see_off(&cache, &key, steering.audience);
    let outcome = tokio::time::timeout(arguments.timeout, farewell).await;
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
