//! The machines that go with an object that is deleted.

use std::collections::BTreeSet;

use crate::api::view::ClusterView;
use crate::object::{Key, Object, kinds};
use crate::plan::finish::Finished;
use crate::plan::world::Census;
use crate::plan::{Action, Certainty, PlanInput, PoolForecast, Removal, SyncWait};

/// A pool that only waits for its successor or its turn counts too.
pub fn forecast(input: PlanInput, finished: &Finished) -> Vec<PoolForecast> {
    let now = finished.changes.iter().filter(|change| change.action == Action::Delete);
    let waiting = finished.remarks.waiting.iter();
    let later =
        waiting.filter(|waiting| matches!(waiting.reason, SyncWait::Successor(_) | SyncWait::Turn));
    let keys = now.map(|change| &change.key).chain(later.map(|waiting| &waiting.key));

    let mut forecasts = Vec::new();
    for deleted in keys.filter_map(|key| input.live.get(key)) {
        for pool in pools(input, deleted).iter().filter_map(|key| input.live.get(key)) {
            forecasts.push(emptied(input, pool, deleted));
        }
    }
    forecasts.retain(PoolForecast::may_touch_machines);
    forecasts
}

/// The object itself, and for a Cluster whatever in it no pool controls.
fn pools(input: PlanInput, deleted: &Object) -> BTreeSet<Key> {
    let mut pools = BTreeSet::from([deleted.key()]);
    if deleted.is(&kinds::CLUSTER) {
        let members = input.live.members(deleted.identity());
        pools.extend(members.filter(|it| !it.is_controlled_by_pool()).map(|it| it.key()));
        pools.extend(ClusterView(deleted).control_plane());
    }
    pools
}

pub fn emptied(input: PlanInput, pool: &Object, deleted: &Object) -> PoolForecast {
    let cluster = deleted.cluster().map(|cluster| cluster.name).unwrap_or_default();
    let mut forecast = PoolForecast::new(pool.identity(), &cluster);

    match input.world.census(pool) {
        Census::Named(machines) => {
            let reason = format!("its {} is deleted", deleted.kind().name);
            for machine in machines.iter().filter(|machine| !machine.is_terminating()) {
                let machine = machine.name().to_owned();
                forecast.removals.push(Removal { machine, reason: reason.clone() });
            }
            forecast.remove = forecast.removals.len() as u32;
            forecast.max_total = machines.len() as u32;
        }
        Census::Counted(count) => {
            forecast.remove = count;
            forecast.max_total = count;
        }
        Census::Unknown => forecast.doubt(Certainty::Unknown, "all its machines are removed"),
    }
    forecast
}
