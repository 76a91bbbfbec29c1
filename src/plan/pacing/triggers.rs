//! Notes on a pool the triggers that were admitted, and keeps it at those while it waits.

use serde_json::json;

use super::Rollouts;
use super::candidate::Candidate;
use crate::api::view::ControlPlaneView;
use crate::object::Json;
use crate::plan::PlanInput;
use crate::plan::pool::{PoolKind, triggers};
use crate::plan::records::admitted::Admitted;
use crate::plan::removal::Sizes;
use crate::plan::revision::{Target, Targets};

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

/// The pools that want a turn, as they are applied while they have none.
pub fn pinned(
    input: PlanInput,
    targets: &Targets,
    rollouts: Option<&Rollouts>,
    sizes: &Sizes,
) -> Targets {
    let pools = rollouts.into_iter().flat_map(|rollouts| &rollouts.pools);
    let pinned = |pool: &Candidate| {
        let target = sizes.meanwhile(input, targets.get(&pool.key)?.clone());
        Some((pool.key.clone(), pin(input, target, pool)))
    };
    pools
        .filter(|pool| pool.wants_a_turn() || sizes.frozen.contains(&pool.key))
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
