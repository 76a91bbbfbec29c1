use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;

use super::options::Connection;
use super::{Exit, print};
use crate::api::{Json, kinds};
use crate::live::Write;
use crate::plan::Record;

#[derive(Args)]
pub struct Arguments {
    /// NAMESPACE/NAME, or a NAME in the namespace `default`
    cluster: String,
}

pub async fn run(Arguments { cluster }: Arguments, connection: Connection) -> Result<Exit> {
    let (namespace, name) = cluster.split_once('/').unwrap_or(("default", &cluster));
    let (key, server, agent) = (kinds::CLUSTER.key(namespace, name), connection.connect().await?, &connection.agent);
    let stored = server
        .get(&Record::key(agent))
        .await?
        .with_context(|| format!("no agent called {} has synced here; check --name", agent.name()))?;
    let mut record = Record::read(&stored).map_err(|message| anyhow!(message))?;
    ensure!(record.clusters.remove(&key), "{key} is not held; `remuda plan` shows what is");
    ensure!(server.get(&key).await?.is_none(), "{key} still exists; resume it once it is gone");
    let mut wanted = record.stored(agent);
    wanted.put("/metadata/resourceVersion", stored.resource_version());
    server
        .write(&Write::Apply(wanted), &agent.field_manager(), false)
        .await
        .context("cannot write the agent's record; try again")?;
    print(&format!("{key} will be built again at the next sync\n"))?;
    Ok(Exit::Done)
}
