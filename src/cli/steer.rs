//! `suspend`, `pause`, `resume` and `expedite`: a person's word on a live Cluster.

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::naming::{ClusterName, NamespaceFlag};
use super::options::Connection;
use super::reason::Reason;
use super::{Exit, print};
use crate::api::view::ClusterView;
use crate::apply::record::edit_record;
use crate::client::Server;
use crate::object::condition::ROLLING_OUT;
use crate::object::{Key, Object, Write, kinds, names};
use crate::plan::Agent;
use crate::plan::records::rollout::Sort;

pub const MANAGER: &str = "remuda-command";
/// Tells the pauses that `resume` lifts from those of others.
const BY_PAUSE: &str = "remuda pause";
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
    #[command(flatten)]
    reason: Reason,
}

#[derive(Args)]
#[command(after_help = "Example:\n  remuda expedite prod/eu-1 --reason 'kernel fix'")]
pub struct Expedite {
    /// NAMESPACE/NAME, or a NAME
    #[arg(value_name = "CLUSTER", required = true)]
    clusters: Vec<ClusterName>,
    #[command(flatten)]
    namespace_flag: NamespaceFlag,
    #[command(flatten)]
    reason: Reason,
}

impl Clusters {
    async fn keys(&self, server: &Server) -> Result<Vec<Key>> {
        if !self.all {
            return self
                .clusters
                .iter()
                .map(|cluster| self.namespace_flag.resolve(cluster, server))
                .collect();
        }

        let namespace = self.namespace_flag.namespace.clone().unwrap_or_default();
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
    let keys = clusters.keys(&server).await?;
    for key in &keys {
        annotate(&server, key, json!({names::SUSPEND: "true"})).await?;
        print(&format!(
            "{key} is left alone by the sync until `remuda resume {}`; its reconcilers go on\n",
            key.path()
        ))?;
    }
    clusters.reason.record(&server, &connection.agent, "suspend", keys).await;
    Ok(Exit::Done)
}

/// The pools that a Cluster has, without their sets.
async fn pools(server: &Server, cluster: &Key) -> Result<Vec<Object>> {
    let catalog = server.catalog();
    let mut pools = Vec::new();
    for kind in catalog.kinds().filter(|kind| kind.is_cluster_api() && kind.is_pool()) {
        let all = server.find(kind, &cluster.namespace, kube::api::ListParams::default()).await?;
        pools.extend(all.into_iter().filter(|pool| !pool.is_controlled_by_pool()));
    }
    let plane = server.get(cluster).await?.and_then(|it| ClusterView(&it).control_plane());
    pools.retain(|pool| pool.cluster().as_ref() == Some(cluster) || Some(pool.key()) == plane);
    Ok(pools)
}

/// Only the pools that roll are stopped, so the others go on scaling and healing. `spec.paused`
/// would stop them all, and a move would lift it.
pub async fn pause(clusters: Clusters, connection: Connection) -> Result<Exit> {
    let server = connection.connect().await?;
    let keys = clusters.keys(&server).await?;
    for key in &keys {
        annotate(&server, key, json!({names::ROLLOUTS_PAUSED: "true"})).await?;
    }
    // A pass that is about to start a rollout has either noted it, or loses a race with this write.
    let record = clusters.reason.record(&server, &connection.agent, "pause", keys.clone()).await;
    let open = record.map(|record| record.history.open).unwrap_or_default();

    for key in &keys {
        let is_rolling = |pool: &&Object| {
            let mut rollouts =
                open.iter().filter(|it| it.is_under_way() && it.sort != Sort::ScaleDown);
            pool.is_true(ROLLING_OUT)
                || rollouts.any(|it| it.subject == pool.key() || it.subject == *key)
        };
        for pool in pools(&server, key).await?.iter().filter(is_rolling) {
            if pool.annotation(names::PAUSED).is_none() {
                annotate(&server, pool.identity(), json!({names::PAUSED: BY_PAUSE})).await?;
            }
            let outcome = match pool.is(&kinds::MACHINE_POOL) {
                true => "is paused, but its provider may go on with what it has begun",
                false => "stops where it is, and keeps its turn",
            };
            print(&format!("{} {outcome}\n", pool.key()))?;
        }
        print(&format!("{key} starts no rollout until `remuda resume {}`\n", key.path()))?;
    }
    Ok(Exit::Done)
}

pub async fn resume(clusters: Clusters, connection: Connection) -> Result<Exit> {
    let server = connection.connect().await?;
    let keys = clusters.keys(&server).await?;
    for key in &keys {
        let Some(live) = server.get(key).await? else {
            ensure!(
                forget(&server, &connection.agent, key).await?,
                "there is no {key}, and none is held; check the name and --name"
            );
            print(&format!("{key} will be built again at the next sync\n"))?;
            continue;
        };

        ensure!(!live.is_terminating(), "{key} is being deleted; resume it once it is gone");
        if live.annotation(names::ROLLOUTS_PAUSED).is_some() {
            let pools = pools(&server, key).await?;
            for pool in pools.iter().filter(|it| it.annotation(names::PAUSED) == Some(BY_PAUSE)) {
                annotate(&server, pool.identity(), json!({names::PAUSED: null})).await?;
            }
        }
        let marks =
            json!({names::SUSPEND: null, names::ROLLOUTS_PAUSED: null, names::RESUMED: live.uid()});
        annotate(&server, key, marks).await?;
        let pause =
            if ClusterView(&live).is_paused() { ", but it still has spec.paused" } else { "" };
        print(&format!("{key} is resumed{pause}\n"))?;
    }
    clusters.reason.record(&server, &connection.agent, "resume", keys).await;
    Ok(Exit::Done)
}

pub async fn expedite(
    Expedite { clusters, namespace_flag, reason }: Expedite,
    connection: Connection,
) -> Result<Exit> {
    let server = connection.connect().await?;
    let until = format!("{:.0}", Timestamp::now() + EXPEDITE_FOR);
    let by = server.user_name().await.ok();
    let consent =
        json!({"until": until, "reason": reason.text().unwrap_or("no reason given"), "by": by});

    let keys = clusters.iter().map(|cluster| namespace_flag.resolve(cluster, &server));
    let keys: Vec<Key> = keys.collect::<Result<Vec<Key>>>()?;
    for key in &keys {
        annotate(&server, key, json!({names::EXPEDITE: consent.to_string()})).await?;
        print(&format!(
            "{key} skips windows and pacing for its next change, if that comes before {until}\n"
        ))?;
    }
    reason.record(&server, &connection.agent, "expedite", keys).await;
    Ok(Exit::Done)
}

/// Takes a Cluster off the agent's record. Returns whether it was there.
pub async fn forget(server: &Server, agent: &Agent, key: &Key) -> Result<bool> {
    Ok(edit_record(server, agent, |record| record.clusters.remove(key)).await?.is_some())
}
