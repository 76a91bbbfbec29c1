//! `suspend`, `resume` and `expedite`: a person's word on a live Cluster.

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::naming::{ClusterName, NamespaceFlag};
use super::options::Connection;
use super::{Exit, print};
use crate::api::view::ClusterView;
use crate::client::Server;
use crate::object::{Key, Object, Write, kinds, names};
use crate::plan::{Agent, Record};

const MANAGER: &str = "remuda-command";
const EXPEDITE_FOR: SignedDuration = SignedDuration::from_hours(1);

#[derive(Args)]
pub struct Clusters {
    /// NAMESPACE/NAME, or a NAME
    #[arg(value_name = "CLUSTER", required_unless_present = "all")]
    clusters: Vec<ClusterName>,
    #[command(flatten)]
    namespace_flag: NamespaceFlag,
    /// Every Cluster that exists, or with -n every one in that namespace
    #[arg(long, conflicts_with = "clusters")]
    all: bool,
}

#[derive(Args)]
#[command(after_help = "Example:\n  remuda expedite prod/eu-1 --reason 'kernel fix'")]
pub struct Expedite {
    /// NAMESPACE/NAME, or a NAME
    #[arg(value_name = "CLUSTER", required = true)]
    clusters: Vec<ClusterName>,
    #[command(flatten)]
    namespace_flag: NamespaceFlag,
    /// Goes into the Event
    #[arg(long, default_value = "no reason given")]
    reason: String,
}

impl Clusters {
    async fn keys(self, server: &Server) -> Result<Vec<Key>> {
        if !self.all {
            return self
                .clusters
                .iter()
                .map(|cluster| self.namespace_flag.resolve(cluster, server))
                .collect();
        }

        let namespace = self.namespace_flag.namespace.unwrap_or_default();
        Ok(server
            .find(&kinds::CLUSTER, &namespace, kube::api::ListParams::default())
            .await?
            .iter()
            .map(Object::key)
            .collect())
    }
}

async fn annotate(server: &Server, key: &Key, annotations: Value) -> Result<()> {
    match server
        .write(
            &Write::Patch(key.clone(), json!({"metadata": {"annotations": annotations}})),
            MANAGER,
            false,
        )
        .await
    {
        Err(error) if error.is_not_found() => {
            bail!("there is no {key}; `remuda status` lists them")
        }
        answer => answer.map(drop).with_context(|| format!("cannot annotate {key}")),
    }
}

pub async fn suspend(clusters: Clusters, connection: Connection) -> Result<Exit> {
    let server = connection.connect().await?;
    for key in clusters.keys(&server).await? {
        annotate(&server, &key, json!({names::SUSPEND: "true"})).await?;
        print(&format!(
            "{key} is left alone by the sync until `remuda resume {}`; its reconcilers go on\n",
            key.path()
        ))?;
    }
    Ok(Exit::Done)
}

pub async fn resume(clusters: Clusters, connection: Connection) -> Result<Exit> {
    let server = connection.connect().await?;
    for key in clusters.keys(&server).await? {
        let Some(live) = server.get(&key).await? else {
            ensure!(
                forget(&server, &connection.agent, &key).await?,
                "there is no {key}, and none is held; check the name and --name"
            );
            print(&format!("{key} will be built again at the next sync\n"))?;
            continue;
        };

        ensure!(!live.is_terminating(), "{key} is being deleted; resume it once it is gone");
        annotate(&server, &key, json!({names::SUSPEND: null, names::RESUMED: live.uid()})).await?;
        let pause =
            if ClusterView(&live).is_paused() { ", but it still has spec.paused" } else { "" };
        print(&format!("{key} is resumed{pause}\n"))?;
    }
    Ok(Exit::Done)
}

pub async fn expedite(
    Expedite { clusters, namespace_flag, reason }: Expedite,
    connection: Connection,
) -> Result<Exit> {
    let server = connection.connect().await?;
    let until = format!("{:.0}", Timestamp::now() + EXPEDITE_FOR);
    for cluster in clusters {
        let key = namespace_flag.resolve(&cluster, &server)?;
        annotate(
            &server,
            &key,
            json!({names::EXPEDITE: json!({"until": until, "reason": reason}).to_string()}),
        )
        .await?;
        print(&format!(
            "{key} skips windows and pacing for its next change, if that comes before {until}\n"
        ))?;
    }
    Ok(Exit::Done)
}

/// Takes a Cluster off the agent's record. Returns whether it was there.
pub async fn forget(server: &Server, agent: &Agent, key: &Key) -> Result<bool> {
    edit_record(server, agent, |record| record.clusters.remove(key)).await
}

/// `edit` says whether it has changed anything. Returns whether the record was written.
pub async fn edit_record(
    server: &Server,
    agent: &Agent,
    edit: impl Fn(&mut Record) -> bool,
) -> Result<bool> {
    let mut attempts = 0..8;
    loop {
        let Some(stored) = server.get(&Record::key(agent)).await? else { return Ok(false) };
        let mut record = Record::read(&stored).map_err(|message| anyhow!(message))?;
        if !edit(&mut record) {
            return Ok(false);
        }

        let mut wanted = record.stored(agent);
        wanted.put("/metadata/resourceVersion", stored.resource_version());
        match server.write(&Write::Apply(wanted), &agent.field_manager(), false).await {
            Err(error) if error.is_conflict() && attempts.next().is_some() => {}
            written => {
                return written.map(|_| true).context("cannot write the agent's record; try again");
            }
        }
    }
}
