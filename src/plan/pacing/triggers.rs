//! Notes on a pool the triggers that were admitted, and keeps it at those while it waits.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::json;

use super::Rollouts;
use super::candidate::Candidate;
use crate::api::view::{ControlPlaneView, PoolView};
use crate::object::{Json, Key, kinds};
use crate::plan::PlanInput;
use crate::plan::pool::{Edit, PoolKind, triggers};
use crate::plan::records::admitted::Admitted;
use crate::plan::removal::Sizes;
use crate::plan::revision::{Target, Targets};
use crate::plan::topology::{self, Classes};

/// Annotations hold 256 KiB in all. Without a record, a held pool is pinned to its live values.
const MAX_RECORD_BYTES: usize = 64 << 10;

pub fn recorded(mut target: Target) -> Target {
    if PoolKind::of(&target.object).is_some_and(PoolKind::is_paced) {
        let values = triggers(&target.object);
        if json!(values).to_string().len() <= MAX_RECORD_BYTES {
            target.admitted.triggers = Some(values);
        }
    }
    target
}

/// Each pool that wants a turn, and its parts, as they are applied while it has none.
pub fn pinned(
    input: PlanInput,
    targets: &Targets,
    rollouts: Option<&Rollouts>,
    sizes: &Sizes,
    classes: &Classes,
) -> BTreeMap<Key, Targets> {
    let pools = rollouts.into_iter().flat_map(|rollouts| &rollouts.pools);
    let pinned = |pool: &Candidate| {
        let target = sizes.meanwhile(input, targets.get(&pool.key)?.clone());
        if pool.key.kind == kinds::CLUSTER {
            let target = topology::pinned(input, classes, target);
            return Some((pool.key.clone(), Targets::from([(pool.key.clone(), target)])));
        }

        let mut pinned = Targets::from([(pool.key.clone(), target)]);
        for Edit { object, pointer, .. } in &pool.edits {
            let target = pinned.entry(object.clone()).or_insert(targets.get(object)?.clone());
            let live = input.live.get_as(object, target.object.version())?;
            target.object.mirror(pointer, live.at(pointer));
        }

        let target = pinned.remove(&pool.key)?;
        pinned.insert(pool.key.clone(), pin(input, target, pool));
        Some((pool.key.clone(), pinned))
    };
    pools
        .filter(|pool| {
            pool.wants_a_ruling(&input.desired.config.rollouts) || sizes.frozen.contains(&pool.key)
        })
        .filter_map(pinned)
        .collect()
}

fn pin(input: PlanInput, mut target: Target, pool: &Candidate) -> Target {
    let Some(current) = input.live.get_as(&pool.key, target.object.version()) else {
        return target;
    };
    let before = Admitted::of(current);

    // A control plane that was upgraded by hand is never taken back down.
    let version = ControlPlaneView::VERSION;
    let values = match &before.triggers {
        Some(admitted) if admitted.get(version) == current.at(version) => admitted.clone(),
        _ => triggers(current),
    };
    for pointer in PoolKind::of(current).into_iter().flat_map(PoolKind::trigger_fields) {
        target.object.mirror(pointer, values.get(pointer));
    }

    // An empty digest matches nothing, so a change to what bootstrap reads is not forgotten
    // meanwhile.
    let inputs = target.admitted.inputs.map(|_| before.inputs.clone().unwrap_or_default());
    let replicas = target.admitted.replicas;
    Target { admitted: Admitted { replicas, inputs, held: !pool.is_rolling, ..before }, ..target }
}

/// The pool with the `rollout.after` that is live, in place of `time`.
pub fn unbooked(input: PlanInput, mut target: Target, time: Timestamp) -> Target {
    if PoolView(&target.object).rollout_after() != Some(time) {
        return target;
    }
    let live = input.live.get(target.object.identity());
    let other = live.filter(|live| PoolView(live).rollout_after() != Some(time));
    target.object.mirror(PoolView::AFTER, other.and_then(|live| live.at(PoolView::AFTER)));
    if target.object.at(PoolView::ROLLOUT) == Some(&json!({})) {
        target.object.cut(PoolView::ROLLOUT);
    }
    recorded(target)
}
