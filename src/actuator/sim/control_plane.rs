//! SimControlPlanes: hosted control planes whose API server is the management cluster's.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::credential;
use crate::api::contract;
use crate::api::types::provider::Initialized;
use crate::api::types::sim::{SimControlPlaneStatus, Upgrade};
use crate::api::view::{ClusterView, ControlPlaneView};
use crate::live::Live;
use crate::object::condition::{AVAILABLE, Conditions};
use crate::object::{Json, Key, Object, edit, kinds, names};
use crate::reconcile::{Controller, Decision, Next, Runner};

pub struct SimControlPlanes {
    pub runner: Runner,
}

impl Controller for SimControlPlanes {
    fn affected(&self, changed: &Object, live: &Live) -> Vec<Key> {
        let subject = match live.cluster_of(changed) {
            Some(cluster) if changed.is(&kinds::SECRET) => cluster,
            _ => changed,
        };
        super::concerned(subject, &kinds::SIM_CONTROL_PLANE, ClusterView::CONTROL_PLANE)
    }

    async fn reconcile(&self, key: &Key) -> Result<Next> {
        let cache = &self.runner.cache;
        let manager = self.runner.manager;
        let Some(plane) = cache.read(|live| live.get(key).cloned()) else { return Ok(None) };
        let owner = super::owning_cluster(&plane);
        let cluster = cache.read(|live| live.get(owner.as_ref()?).cloned());
        if contract::is_paused(&plane, cluster.as_deref()) {
            return Ok(None);
        }

        let is_wanted = |cluster: &&Object| {
            ClusterView(cluster).is_infrastructure_provisioned()
                && ClusterView(cluster).control_plane().as_ref() == Some(key)
        };
        let write = match cluster.as_deref().filter(is_wanted) {
            _ if plane.is_terminating() => {
                credential::revoke(cache, &plane, owner.as_ref()).await?;
                edit::release(&plane, names::ACTUATOR_FINALIZER)
            }
            None => None,
            Some(cluster) if plane.has_finalizer(names::ACTUATOR_FINALIZER) => {
                let renewal = credential::keep_fresh(cache, &plane, cluster).await?;
                let decide = |live: &Live, now: Timestamp| {
                    live.get(key)
                        .map_or_else(Decision::default, |plane| decide(plane, renewal, now))
                };
                return self.runner.act(key, decide).await;
            }
            Some(_) => edit::patch(&plane, |plane| plane.add_finalizer(names::ACTUATOR_FINALIZER)),
        };
        if let Some(write) = write {
            cache.write(&write, manager).await?;
        }
        Ok(None)
    }
}

fn decide(plane: &Object, renewal: Timestamp, now: Timestamp) -> Decision {
    let mut decision = Decision::default();
    decision.wake_at(renewal, now);
    let wanted = format!(
        "v{}",
        ControlPlaneView(plane).version().unwrap_or_default().trim_start_matches('v')
    );
    let running = ControlPlaneView(plane).reported_version().unwrap_or(&wanted);
    let recorded =
        plane.typed::<Upgrade>("/status/upgrade").ok().filter(|upgrade| upgrade.to == wanted);
    let upgrade = recorded.unwrap_or_else(|| Upgrade { to: wanted.clone(), started: now });

    let length =
        SignedDuration::from_secs(plane.count("/spec/upgradeSeconds").unwrap_or_default().into());
    let end = upgrade.started.checked_add(length).unwrap_or(Timestamp::MAX);
    let is_upgrading = running != wanted && now < end;
    if is_upgrading {
        decision.wake_at(end, now);
    }

    let mut conditions = Conditions::of(plane, now);
    conditions.require(AVAILABLE, "Available", None);
    let status = SimControlPlaneStatus {
        initialization: Initialized { control_plane_initialized: true },
        external_managed_control_plane: true,
        version: if is_upgrading { running.to_owned() } else { wanted.clone() },
        upgrade: if is_upgrading { Some(upgrade) } else { None },
        conditions: conditions.finish(),
        observed_generation: plane.generation(),
    };
    decision.writes.extend(edit::status(plane, &status));
    decision
}
