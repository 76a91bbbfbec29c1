//! Suspends, pauses, resumes and expedites live Clusters.

use anyhow::{Context, Result, bail, ensure};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{MANAGER, Steering};
use crate::api::view::ClusterView;
use crate::apply::record::edit_record;
use crate::client::Server;
use crate::object::condition::ROLLING_OUT;
use crate::object::{Key, Object, Write, kinds, names};
use crate::plan::Agent;
use crate::plan::records::rollout::Sort;

/// Tells the pauses that `resume` lifts from those of others.
const BY_PAUSE: &str = "remuda pause";
const EXPEDITE_FOR: SignedDuration = SignedDuration::from_hours(1);

impl Steering<'_> {
    pub async fn suspend(self, keys: Vec<Key>) -> Result<()> {
        for key in &keys {
            annotate(self.server, key, json!({names::SUSPEND: "true"})).await?;
            self.audience.result(&format!(
                "{key} is left alone by the sync until `remuda resume {}`; its reconcilers go on",
                key.path()
            ))?;
        }
        self.record("suspend", keys).await;
        Ok(())
    }

    /// Only the pools that roll are stopped, so the others go on scaling and healing. `spec.paused`
    /// would stop them all, and a move would lift it.
    pub async fn pause(self, keys: Vec<Key>) -> Result<()> {
        let Self { server, audience, .. } = self;
        for key in &keys {
            annotate(server, key, json!({names::ROLLOUTS_PAUSED: "true"})).await?;
        }
        // A pass that is about to start a rollout has either noted it, or loses a race with this write.
        let record = self.record("pause", keys.clone()).await;
        let mut open = record.map(|record| record.history.open).unwrap_or_default();
        open.retain(|it| it.is_under_way() && it.sort != Sort::ScaleDown);

        for key in &keys {
            let mut rolling = pools(server, key).await?;
            rolling.retain(|pool| {
                pool.is_true(ROLLING_OUT)
                    || open.iter().any(|it| it.subject == pool.key() || it.subject == *key)
            });
            for pool in &rolling {
                if pool.annotation(names::PAUSED).is_none() {
                    annotate(server, pool.identity(), json!({names::PAUSED: BY_PAUSE})).await?;
                }
                let outcome = match pool.is(&kinds::MACHINE_POOL) {
                    true => "is paused, but its provider may go on with what it has begun",
                    false => "stops where it is, and keeps its turn",
                };
                audience.result(&format!("{} {outcome}", pool.key()))?;
            }
            audience
                .result(&format!("{key} starts no rollout until `remuda resume {}`", key.path()))?;
        }
        Ok(())
    }

    pub async fn resume(self, keys: Vec<Key>) -> Result<()> {
        let Self { server, audience, .. } = self;
        for key in &keys {
            let Some(live) = server.get(key).await? else {
                ensure!(
                    forget(server, self.agent, key).await?,
                    "there is no {key}, and none is held; check the name and --name"
                );
                audience.result(&format!("{key} will be built again at the next sync"))?;
                continue;
            };

            ensure!(!live.is_terminating(), "{key} is being deleted; resume it once it is gone");
            if live.annotation(names::ROLLOUTS_PAUSED).is_some() {
                for pool in pools(server, key).await? {
                    if pool.annotation(names::PAUSED) == Some(BY_PAUSE) {
                        annotate(server, pool.identity(), json!({names::PAUSED: null})).await?;
                    }
                }
            }
            let marks = json!({names::SUSPEND: null, names::ROLLOUTS_PAUSED: null, names::RESUMED: live.uid()});
            annotate(server, key, marks).await?;
            let pause =
                if ClusterView(&live).is_paused() { ", but it still has spec.paused" } else { "" };
            audience.result(&format!("{key} is resumed{pause}"))?;
        }
        self.record("resume", keys).await;
        Ok(())
    }

    pub async fn expedite(self, keys: Vec<Key>) -> Result<()> {
        let until = format!("{:.0}", Timestamp::now() + EXPEDITE_FOR);
        let by = self.server.user_name().await.ok();
        let consent =
            json!({"until": until, "reason": self.reason.unwrap_or("no reason given"), "by": by});

        for key in &keys {
            annotate(self.server, key, json!({names::EXPEDITE: consent.to_string()})).await?;
            self.audience.result(&format!(
                "{key} skips windows and pacing for its next change, if that comes before {until}"
            ))?;
        }
        self.record("expedite", keys).await;
        Ok(())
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

/// The pools that a Cluster has, without their sets.
async fn pools(server: &Server, cluster: &Key) -> Result<Vec<Object>> {
    let catalog = server.catalog();
    let mut pools = Vec::new();
    for kind in catalog.pools() {
        let all = server.find(&kind, &cluster.namespace, kube::api::ListParams::default()).await?;
        pools.extend(all.into_iter().filter(|pool| !pool.is_controlled_by_pool()));
    }
    let plane = server.get(cluster).await?.and_then(|it| ClusterView(&it).control_plane());
    pools.retain(|pool| pool.cluster().as_ref() == Some(cluster) || Some(pool.key()) == plane);
    Ok(pools)
}

/// Takes a Cluster off the agent's record. Returns whether it was there.
pub async fn forget(server: &Server, agent: &Agent, key: &Key) -> Result<bool> {
    Ok(edit_record(server, agent, |record| record.clusters.remove(key)).await?.is_some())
}
