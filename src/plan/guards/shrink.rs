//! Holds a commit that takes too many machines from one cluster.

use std::collections::{BTreeMap, BTreeSet};

use crate::object::{Json, Key, Object};
use crate::plan::diff::foreign_fields::{REPLICAS, fixed_replicas};
use crate::plan::records::admitted::Admitted;
use crate::plan::{Guard, Hold, Plan, PlanInput, Targets, prune};

struct Resize {
    pool: Key,
    from: u32,
    to: u32,
}

/// Records the admitted count of every pool, pinning those that are held.
/// Returns the pools that may not be deleted.
pub fn guard(input: PlanInput, targets: &mut Targets, plan: &mut Plan) -> BTreeSet<Key> {
    let PlanInput { desired, live, agent, .. } = input;
    // Measuring from the admitted count lets drift be undone, however far it went.
    let size =
        |pool: &Object| Admitted::of(pool).replicas.or(pool.count(REPLICAS)).unwrap_or_default();
    let mut resizes = Vec::new();
    for (key, target) in targets.iter_mut().filter(|(key, _)| key.kind.is_pool()) {
        let current = live.get(key).map(|pool| &**pool);
        target.admitted.replicas = fixed_replicas(&target.object, current, &desired.config);
        let running = current
            .and_then(|pool| pool.count(REPLICAS))
            .or(target.object.count(REPLICAS))
            .unwrap_or_default();
        let (from, to) = match target.admitted.replicas {
            Some(to) => (current.map_or(0, size), to),
            None => (current.map_or(0, |_| running), running),
        };
        resizes.push(Resize { pool: key.clone(), from, to });
    }
    let dropped = live
        .all()
        .filter(|(key, pool)| key.kind.is_pool() && agent.owns(pool) && !targets.contains_key(key));
    let dropped =
        dropped.filter(|(_, pool)| !pool.is_terminating() && !prune::is_exempt(desired, pool));
    resizes.extend(dropped.map(|(key, pool)| Resize {
        pool: key.clone(),
        from: size(pool),
        to: 0,
    }));

    let mut by_cluster: BTreeMap<Key, Vec<Resize>> = BTreeMap::new();
    for resize in resizes {
        if let Some(cluster) = plan.membership.clusters(&resize.pool).first() {
            by_cluster.entry(cluster.clone()).or_default().push(resize);
        }
    }
    let mut spared = BTreeSet::new();
    for (cluster, resizes) in by_cluster {
        // The deletion of a whole Cluster has its own guard.
        if desired.get(&cluster).is_none() && live.get(&cluster).is_none_or(|live| agent.owns(live))
        {
            continue;
        }
        let is_allowed = |resize: &Resize| {
            resize.to < resize.from && desired.config.allows_shrink(&resize.pool, resize.to)
        };
        let before: u64 = resizes.iter().map(|resize| u64::from(resize.from)).sum();
        let after: u64 = resizes
            .iter()
            .map(|resize| u64::from(if is_allowed(resize) { resize.from } else { resize.to }))
            .sum();
        let (loss, limit) = (before.saturating_sub(after), desired.config.max_shrink);
        if loss <= limit.machines.into() || loss * 100 <= before * u64::from(limit.percent) {
            continue;
        }
        for Resize { pool, from, to } in
            resizes.iter().filter(|resize| resize.to < resize.from && !is_allowed(resize))
        {
            let message = format!(
                "{pool} stays at {from}: the commit takes {loss} of the cluster's {before} machines; \
                 to go ahead, add {{pool: {}, to: {to}}} to allowShrink in remuda.yaml",
                pool.path()
            );
            plan.held.push(Hold {
                guard: Guard::MaxShrink,
                cluster: Some(cluster.clone()),
                message,
            });
            spared.insert(pool.clone());
            if let Some(target) = targets.get_mut(pool) {
                target.object.put(REPLICAS, *from);
                target.admitted.replicas = Some(*from);
            }
        }
    }
    spared
}
