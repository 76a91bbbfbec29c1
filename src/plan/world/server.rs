//! The answers of a real server.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Census, Coverage, World};
use crate::api::types::pool::MAX_REPLICAS;
use crate::api::view::PoolView;
use crate::fleet::Set;
use crate::fleet::control_plane::Plane;
use crate::live::{Catalog, Live, Tenancy};
use crate::object::reference::references;
use crate::object::{Key, Kind, Object, kinds};
use crate::plan::forecast::Changes;
use crate::plan::pool::PlannedPool;
use crate::plan::{Cause, PlanInput, PoolForecast};

impl World for Live {
    fn objects(&self) -> &Live {
        self
    }

    fn observed(&self, key: &Key) -> Option<&Object> {
        self.get(key).map(Arc::as_ref)
    }

    fn coverage(&self, kind: &Kind) -> Coverage {
        if self.listed.contains(kind) { Coverage::Listed } else { Coverage::Unlisted }
    }

    fn catalog(&self) -> Option<&Catalog> {
        Some(&self.catalog)
    }

    fn tenancy(&self, namespace: &str) -> Tenancy {
        let unseen = || Tenancy::Unknown("it has not been looked through".to_owned());
        self.tenancies.get(namespace).cloned().unwrap_or_else(unseen)
    }

    fn outlasts_the_plan(&self, _: &Object) -> bool {
        true
    }

    fn census(&self, object: &Object) -> Census {
        if object.is(&kinds::MACHINE) {
            return Census::Named(vec![Arc::new(object.clone())]);
        }

        let machines = self.machines(object.identity());
        // Not every provider makes Machines for a MachinePool's instances.
        if machines.is_empty() && object.is(&kinds::MACHINE_POOL) {
            return Census::Counted(PoolView(object).stated_replicas().unwrap_or_default());
        }
        Census::Named(machines)
    }

    fn sets(&self, pool: &Object, _: Timestamp) -> Vec<Set> {
        let with_machines =
            |set: &Object| Set::of(set, &self.children(set.identity(), &kinds::MACHINE));
        if pool.is(&kinds::MACHINE_SET) {
            return vec![with_machines(pool)];
        }

        let sets = self.children(pool.identity(), &kinds::MACHINE_SET);
        sets.iter().map(|set| with_machines(set)).collect()
    }

    fn plane(&self, input: PlanInput, outcome: &Object, cluster: &str) -> Plane {
        let cluster = self.observed(&kinds::CLUSTER.key(outcome.namespace(), cluster));
        let plane = Plane::of(outcome, cluster, self, input.dialect(), input.now);
        Plane { replicas: plane.replicas.min(MAX_REPLICAS), ..plane }
    }

    fn updated_in_place(&self, _: PlanInput, pool: &PlannedPool, changes: &Changes) -> u32 {
        let is_patched = |machine: &&Arc<Object>| {
            let mut patches = references(machine).iter().filter_map(|it| changes.get(&it.target));
            patches.any(|change| change.cause == Cause::InPlace)
        };
        self.machines(pool.key()).iter().filter(is_patched).count() as u32
    }

    fn qualify(&self, _: PlanInput, _: &PlannedPool, forecast: PoolForecast) -> PoolForecast {
        forecast
    }
}
