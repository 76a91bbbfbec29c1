//! MachineDeployments and MachineSets.
//! A deployment and its sets share one key, so that their steps never race.

mod adoption;
mod machines;
mod preflight;
mod remediation;
mod sets;
#[cfg(test)]
mod simulation;
mod status;

use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;

pub use self::machines::REFERENCES;
pub use self::status::counts;
use crate::api::contract;
use crate::api::view::PoolView;
use crate::fleet::{Dialect, Pool, Set, Strategy, rollout};
use crate::live::Live;
use crate::object::normalize::normalize;
use crate::object::{Json, Key, Object, edit, kinds, names};
use crate::reconcile::{Controller, Decision, Next, Probe, Runner};

pub struct Pools {
    pub runner: Runner,
}

impl Controller for Pools {
    fn affected(&self, changed: &Object, live: &Live) -> Vec<Key> {
        let kind = changed.kind();
        let top = |key: Key| live.get(&key).and_then(|set| set.controller()).unwrap_or(key);
        let is_top = |pool: &&Arc<Object>| {
            pool.kind().is_worker_pool()
                && pool.controller().is_none_or(|key| !key.kind.is_worker_pool())
        };
        let mut keys: Vec<Key> = Vec::new();

        if kind.is_worker_pool() || kind == kinds::MACHINE {
            keys.push(
                changed
                    .controller()
                    .filter(|parent| parent.kind.is_worker_pool())
                    .map_or_else(|| changed.key(), top),
            );
        }

        let is_orphan = (kind == kinds::MACHINE || kind == kinds::MACHINE_SET)
            && changed.controller().is_none();
        if (is_orphan || kind == kinds::CLUSTER || kind.is_control_plane())
            && let Some(cluster) = changed.cluster()
        {
            keys.extend(live.members(&cluster).filter(is_top).map(|pool| pool.key()));
        } else if kind.is_template() {
            let key = changed.key();
            let users = live
                .of_kind(&kinds::MACHINE_SET)
                .filter(|set| preflight::templates(set).any(|template| template == key));
            keys.extend(users.map(|set| top(set.key())));
        }
        keys.retain(|key| key.kind.is_worker_pool());
        keys
    }

    async fn reconcile(&self, key: &Key) -> Result<Next> {
        self.runner.act(key, |live, now| decide(key, live, now)).await
    }
}

/// A pool with all that its decisions read.
struct Family<'a> {
    live: &'a Live,
    now: Timestamp,
    stored: &'a Object,
    /// The pool with the defaults that upstream's webhook would have given it.
    wanted: Object,
    cluster: Option<&'a Object>,
    pool: Pool,
    /// In the order of `pool.sets`.
    branches: Vec<Branch>,
}

struct Branch {
    set: Arc<Object>,
    machines: Vec<Arc<Object>>,
    /// Why the set may make no machine now.
    obstacle: Option<preflight::Obstacle>,
}

fn finalizer(pool: &Object) -> &'static str {
    if pool.is(&kinds::MACHINE_SET) { names::SET_FINALIZER } else { names::DEPLOYMENT_FINALIZER }
}

pub(super) fn decide(key: &Key, live: &Live, now: Timestamp) -> Decision {
    let mut decision = Decision::default();
    let mut sets = live.children(key, &kinds::MACHINE_SET);
    let Some(stored) = live.get(key) else {
        for set in sets.iter().filter(|set| set.is_terminating()) {
            sets::tear_down(set, live, &mut decision);
        }
        return decision;
    };

    if stored.is(&kinds::MACHINE_SET) {
        if stored.controller().is_some_and(|parent| parent.kind == kinds::MACHINE_DEPLOYMENT) {
            return decision;
        }
        sets = vec![stored.clone()];
    }

    let cluster = live.cluster_of(stored);
    let is_paused = contract::is_paused(stored, cluster);
    let first_touch = edit::patch(stored, |pool| {
        if !pool.has_finalizer(finalizer(stored)) && !is_paused {
            start_at_autoscaler_minimum(pool);
        }
        pool.add_finalizer(finalizer(stored));
        if let Some(cluster) = cluster
            && !is_paused
            && !stored.is_terminating()
        {
            pool.join(cluster);
        }
    });
    if let Some(write) = first_touch {
        return Decision::write(write);
    }

    if is_paused {
        return super::paused(stored, now);
    }
    let mut family = match Family::of(stored, sets, cluster, live, now, &mut decision) {
        Ok(family) => family,
        Err(fault) => return status::invalid(stored, &fault, now),
    };
    let wait = if stored.is_terminating() {
        family.tear_down(&mut decision);
        None
    } else {
        family.advance(&mut decision)
    };
    status::report(&family, wait, &mut decision);
    decision
}

/// The schema's default of 1 cannot look at annotations, as upstream's webhook does.
fn start_at_autoscaler_minimum(pool: &mut Object) {
    let bound = |name: &str| pool.annotation(name).and_then(|text| text.parse::<u32>().ok());
    let is_applied = |entry: &serde_json::Value| {
        entry["operation"] == "Apply" && entry.at("/fieldsV1/f:spec/f:replicas").is_some()
    };
    let is_default = PoolView(pool).stated_replicas() == Some(1)
        && !pool.managed_fields().iter().any(is_applied);

    // As upstream's webhook, it wants both bounds, and to the letter.
    if is_default
        && !pool.has_status()
        && bound(names::AUTOSCALER_MAX).is_some()
        && let Some(least) = bound(names::AUTOSCALER_MIN)
    {
        pool.put(PoolView::REPLICAS, least);
    }
}

impl<'a> Family<'a> {
    fn of(
        stored: &'a Object,
        sets: Vec<Arc<Object>>,
        cluster: Option<&'a Object>,
        live: &'a Live,
        now: Timestamp,
        decision: &mut Decision,
    ) -> Result<Self, String> {
        let mut wanted = stored.clone();
        normalize(&mut wanted);
        let mut branches: Vec<Branch> = Vec::new();
        let mut models = Vec::new();
        for set in sets {
            let machines = live.children(&set.key(), &kinds::MACHINE);
            models.push(Set::of(&set, &machines));
            branches.push(Branch {
                obstacle: preflight::check(&set, cluster, live, decision),
                set,
                machines,
            });
        }

        let mut pool = match Pool::of(&wanted, models.clone(), Dialect::Remuda) {
            Err(_) if stored.is_terminating() => {
                wanted.cut("/spec/rollout");
                Pool::of(&wanted, models, Dialect::Remuda)
            }
            pool => pool,
        }
        .map_err(|error| error.to_string())?;
        if let Some(survey) = stored.cluster().and_then(|cluster| live.surveys.get(&cluster)) {
            pool.weigh(survey);
        }

        branches.sort_by_cached_key(|branch| {
            pool.sets.iter().position(|set| set.name == branch.set.name())
        });
        if let Strategy::Rolling { unavailable, .. } = &mut pool.strategy
            && preflight::check(&wanted, cluster, live, decision).is_some()
        {
            // No machine is given up while its replacement is forbidden.
            *unavailable = 0;
        }
        Ok(Self { live, now, stored, wanted, cluster, pool, branches })
    }

    fn is_deployment(&self) -> bool {
        self.stored.is(&kinds::MACHINE_DEPLOYMENT)
    }

    /// Each part reads what the one before it wrote, so a pass ends at the first that writes.
    fn advance(&mut self, decision: &mut Decision) -> Option<rollout::RolloutWait> {
        if self.cluster.is_none_or(Object::is_terminating) {
            return None;
        }
        if let Some(after) = self.pool.after {
            decision.wake_at(after, self.now);
        }

        adoption::adopt(self, decision);
        let mut wait = None;
        if self.is_deployment() && decision.writes.is_empty() {
            wait = sets::step(self, decision);
        }
        if decision.writes.is_empty() {
            for (index, Branch { set, .. }) in self.branches.iter().enumerate() {
                if contract::is_paused(set, None) {
                    continue;
                }
                if set.is_terminating() {
                    sets::tear_down(set, self.live, decision);
                } else if decision.writes.is_empty() {
                    // Each set's step assumes that the others stand still.
                    machines::step(self, index, decision);
                }
            }
        }

        if decision.writes.is_empty() {
            remediation::step(self, decision);
        }
        wait
    }

    fn tear_down(&self, decision: &mut Decision) {
        if !self.is_deployment() {
            return sets::tear_down(self.stored, self.live, decision);
        }
        if self.branches.is_empty() || self.stored.has_finalizer("orphan") {
            decision
                .probes
                .push(Probe::All(kinds::MACHINE_SET, self.stored.namespace().to_owned()));
            return decision.writes.extend(edit::release(self.stored, names::DEPLOYMENT_FINALIZER));
        }

        for Branch { set, .. } in &self.branches {
            if let Some(write) = sets::propagation(self, set, None) {
                // A drain timeout may be added in mid-deletion.
                decision.writes.push(write);
            } else if set.is_terminating() {
                sets::tear_down(set, self.live, decision);
            } else {
                decision.delete(set);
            }
        }
    }
}
