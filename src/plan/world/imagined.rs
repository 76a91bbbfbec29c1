//! A server that holds what an earlier commit would have made, and nothing that a controller adds.
//!
//! Each pool is taken to be whole, healthy and up to date. Its machines have no names and no ages.

use jiff::Timestamp;

use super::{Census, Coverage, World};
use crate::api::types::pool::MAX_REPLICAS;
use crate::api::view::{ClusterView, PoolView};
use crate::fleet::control_plane::{Member, Plane, staleness};
use crate::fleet::{Machine, Set, Strategy};
use crate::live::{Catalog, Live, Tenancy};
use crate::object::reference::references;
use crate::object::{Json, Key, Kind, Object, kinds, names};
use crate::plan::forecast::Changes;
use crate::plan::pool::{PlannedPool, PoolKind};
use crate::plan::records::admitted::Admitted;
use crate::plan::{Action, Certainty, Change, PlanInput, PoolForecast};
use crate::topology;

#[derive(Default)]
pub struct Imagined(Live);

impl FromIterator<Object> for Imagined {
    fn from_iter<T: IntoIterator<Item = Object>>(objects: T) -> Self {
        Self(Live::from_iter(objects))
    }
}

impl World for Imagined {
    fn objects(&self) -> &Live {
        &self.0
    }

    fn observed(&self, _: &Key) -> Option<&Object> {
        None
    }

    fn coverage(&self, _: &Kind) -> Coverage {
        Coverage::OnlyGit
    }

    fn catalog(&self) -> Option<&Catalog> {
        None
    }

    fn tenancy(&self, _: &str) -> Tenancy {
        Tenancy::Vacant
    }

    /// There are no sets to keep an old revision, so the pool's own past stands in for them.
    fn outlasts_the_plan(&self, dropped: &Object) -> bool {
        dropped.kind().is_pool()
    }

    fn census(&self, object: &Object) -> Census {
        let is_workers = object.kind().is_worker_pool() || object.is(&kinds::MACHINE_POOL);
        // Where no count was admitted, it is the autoscaler's or a person's.
        let declared = match object.label(names::TOPOLOGY_OWNED) {
            Some(_) => PoolView(object).stated_replicas(),
            None => Admitted::of(object).replicas,
        };
        let is_unrendered =
            ClusterView(object).has_topology() && topology::current(object, &self.0).is_empty();
        if is_unrendered || is_workers && declared.is_none() {
            Census::Unknown
        } else if object.kind().is_pool() {
            Census::Counted(PoolView(object).stated_replicas().unwrap_or(is_workers.into()))
        } else {
            self.0.census(object)
        }
    }

    fn sets(&self, pool: &Object, now: Timestamp) -> Vec<Set> {
        let set = Set::of(pool, &[]);
        vec![Set {
            machines: vec![Machine::default(); set.replicas.min(MAX_REPLICAS) as usize],
            sized_for: Some(set.replicas),
            created: PoolView(pool).outdated_before(now),
            ..set
        }]
    }

    fn plane(&self, input: PlanInput, outcome: &Object, cluster: &str) -> Plane {
        let plane = self.0.plane(input, outcome, cluster);
        let Some(current) = self.0.get(outcome.identity()) else { return plane };

        let is_outdated = staleness::outdates(outcome, current, input.now);
        let member = Member { is_outdated, is_sound: true, ..Member::default() };
        let size = PoolView(current).replicas().min(MAX_REPLICAS);
        Plane { members: vec![member; size as usize], ..plane }
    }

    fn updated_in_place(&self, input: PlanInput, pool: &PlannedPool, changes: &Changes) -> u32 {
        let Some(current) = pool.current else { return 0 };
        let keeps_outdated = Strategy::of(pool.outcome) == Ok(Strategy::OnDelete);
        let reaches_machines = |change: &&Change| {
            let pointers = input.desired.config.in_place(&change.key.kind);
            (change.action == Action::Update || keeps_outdated)
                && pointers.iter().any(|pointer| change.touches(pointer))
        };

        let mut edits = references(pool.outcome).iter().filter_map(|it| changes.get(&it.target));
        if !edits.any(reaches_machines) {
            return 0;
        }
        PoolView(current).replicas().min(PoolView(pool.outcome).replicas())
    }

    fn qualify(
        &self,
        input: PlanInput,
        pool: &PlannedPool,
        mut forecast: PoolForecast,
    ) -> PoolForecast {
        let Some(current) = pool.current else { return forecast };

        let init = "/spec/kubeadmConfigSpec/initConfiguration";
        let edits_init = current.at(init) != pool.outcome.at(init);
        if pool.kind == PoolKind::Kubeadm && edits_init && forecast.remove == 0 {
            forecast.create += 1;
            forecast.remove = 1;
            forecast.max_total += 1;
            forecast.doubt(
                Certainty::AtMost,
                "the machine that ran `kubeadm init` may be replaced, if it is still there",
            );
        }

        // Earlier commits may have left machines outdated, and Git does not show that.
        let is_still = |state: &Object| {
            PoolView(state).is_paused() || Strategy::of(state) == Ok(Strategy::OnDelete)
        };
        if pool.kind == PoolKind::Deployment && is_still(current) && !is_still(pool.outcome) {
            let note = "it starts to replace whatever machines are outdated".to_owned();
            if matches!(self.census(current), Census::Unknown) {
                forecast.doubt(Certainty::Unknown, note);
            } else {
                let size = PoolView(current).replicas();
                forecast.may_replace(size.saturating_sub(forecast.remove), size, note);
            }
        }
        let is_suspended = |state: &Object| state.is_switched_on(names::SUSPEND);
        let cluster = kinds::CLUSTER.key(current.namespace(), pool.cluster);
        let is_cluster_resumed = self.0.get(&cluster).is_some_and(|it| is_suspended(it))
            && input.desired.get(&cluster).is_some_and(|it| !is_suspended(it));
        let is_resumed = is_cluster_resumed || is_suspended(current) && !is_suspended(pool.outcome);
        if pool.is_released(input) || is_resumed {
            let note = "whatever was changed while it was paused or suspended now takes effect";
            forecast.doubt(Certainty::Unknown, note);
        }

        let [before, after] =
            [current, pool.outcome].map(|state| PoolView(state).outdated_before(input.now));
        if after > before && forecast.remove > 0 && forecast.certainty == Certainty::Exact {
            forecast.doubt(Certainty::AtMost, "rollout.after spares machines that are newer");
        }
        forecast
    }
}
