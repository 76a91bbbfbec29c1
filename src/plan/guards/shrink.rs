//! Holds a commit that takes too many machines from one cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::api::view::PoolView;
use crate::object::{Key, Object};
use crate::plan::diff::foreign_fields::fixed_replicas;
use crate::plan::records::admitted::Admitted;
use crate::plan::remarks::Remarks;
use crate::plan::revision::Target;
use crate::plan::unit::Unit;
use crate::plan::{Hold, HoldReason, PlanInput, prune};

/// What a commit would do to one pool, and to its cluster.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shrinkage {
    from: u32,
    to: u32,
    cluster_loss: u64,
    cluster_size: u64,
}

pub struct Sizes {
    cluster: Option<Key>,
    /// The counts that Git insists on.
    fixed: BTreeMap<Key, u32>,
    held: Vec<(Key, Shrinkage)>,
}

struct Resize<'a> {
    pool: &'a Key,
    from: u32,
    to: u32,
}

pub fn check(input: PlanInput, unit: &Unit) -> Sizes {
    let mut fixed = BTreeMap::new();
    let mut resizes = Vec::new();

    for (pool, target) in unit.targets.iter().filter(|(key, _)| key.kind.is_pool()) {
        let current = input.live.get(pool).map(|current| &**current);
        if let Some(to) = fixed_replicas(&target.object, current, &input.desired.config) {
            fixed.insert(pool.clone(), to);
            resizes.push(Resize { pool, from: current.map_or(0, admitted_size), to });
        } else {
            // Someone else's count stays as it is, and is part of the cluster's size.
            let running = current.and_then(|current| PoolView(current).stated_replicas());
            let to = running.or(PoolView(&target.object).stated_replicas()).unwrap_or_default();
            resizes.push(Resize { pool, from: if current.is_some() { to } else { 0 }, to });
        }
    }
    for pool in unit.dropped.iter().filter(|object| object.kind().is_pool()) {
        if !pool.is_terminating() && !prune::is_exempt(input.desired, pool) {
            resizes.push(Resize { pool: pool.identity(), from: admitted_size(pool), to: 0 });
        }
    }

    // The deletion of a whole Cluster has its own guard.
    let stays = |cluster: &Key| {
        input.desired.get(cluster).is_some()
            || input.live.get(cluster).is_some_and(|live| !input.agent.owns(live))
    };
    let held = if unit.cluster().is_some_and(stays) { judge(input, &resizes) } else { Vec::new() };
    Sizes { cluster: unit.cluster().cloned(), fixed, held }
}

/// Measuring from the admitted count lets drift be undone, however far it went.
fn admitted_size(pool: &Object) -> u32 {
    Admitted::of(pool).replicas.or(PoolView(pool).stated_replicas()).unwrap_or_default()
}

fn judge(input: PlanInput, resizes: &[Resize]) -> Vec<(Key, Shrinkage)> {
    let config = &input.desired.config;
    let has_consent = |it: &Resize| it.to < it.from && config.allows_shrink(it.pool, it.to);

    let cluster_size: u64 = resizes.iter().map(|it| u64::from(it.from)).sum();
    let after: u64 =
        resizes.iter().map(|it| u64::from(if has_consent(it) { it.from } else { it.to })).sum();
    let cluster_loss = cluster_size.saturating_sub(after);
    if cluster_loss <= config.max_shrink.machines.into()
        || cluster_loss * 100 <= cluster_size * u64::from(config.max_shrink.percent)
    {
        return Vec::new();
    }

    let held = resizes.iter().filter(|it| it.to < it.from && !has_consent(it));
    held.map(|&Resize { pool, from, to }| {
        (pool.clone(), Shrinkage { from, to, cluster_loss, cluster_size })
    })
    .collect()
}

impl Sizes {
    /// The target with the count that is admitted, which for a held pool is the one that it has.
    pub fn sized(&self, mut target: Target) -> Target {
        let key = target.object.identity();
        match self.held.iter().find(|(pool, _)| pool == key) {
            Some((_, shrinkage)) => {
                target.object.put(PoolView::REPLICAS, shrinkage.from);
                target.admitted.replicas = Some(shrinkage.from);
            }
            None => target.admitted.replicas = self.fixed.get(key).copied(),
        }
        target
    }

    pub fn held_pools(&self) -> BTreeSet<&Key> {
        self.held.iter().map(|(pool, _)| pool).collect()
    }

    pub fn remarks(&self) -> Remarks {
        Remarks::held(self.held.iter().cloned().map(|(pool, shrinkage)| Hold {
            cluster: self.cluster.clone(),
            reason: HoldReason::Shrink { pool, shrinkage },
        }))
    }
}

impl Shrinkage {
    pub fn explain(&self, pool: &Key, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { from, to, cluster_loss, cluster_size } = self;
        write!(
            out,
            "{pool} stays at {from}: the commit takes {cluster_loss} of the cluster's \
             {cluster_size} machines; to go ahead, add {{pool: {}, to: {to}}} to allowShrink in \
             remuda.yaml",
            pool.path()
        )
    }
}
