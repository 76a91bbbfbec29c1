//! Replaces the machines that a health check has given up on.

use std::cmp::Reverse;

use super::{Family, machines};
use crate::api::contract;
use crate::api::types::pool::Share;
use crate::api::view::MachineView;
use crate::fleet::Strategy;
use crate::fleet::backoff::Streak;
use crate::object::{Json, Object, edit, names};
use crate::reconcile::Decision;

pub fn step(family: &Family, decision: &mut Decision) {
    let Family { pool, branches, .. } = family;
    // Nothing is removed unless its replacement can be made.
    let Some(current) =
        pool.current(family.now).filter(|current| branches[*current].obstacle.is_none())
    else {
        return;
    };

    let all = branches.iter().flat_map(|branch| &branch.machines);
    let in_flight = all
        .filter(|machine| machine.is_terminating() && MachineView(machine).is_condemned())
        .count() as u64;
    let limit = family
        .wanted
        .typed::<Share>("/spec/remediation/maxInFlight")
        .ok()
        .and_then(|share| share.hundredths(pool.replicas));
    let room =
        limit.map_or(u64::MAX, |hundredths| hundredths.div_ceil(100)).saturating_sub(in_flight);

    // A rolling update takes an old set's unhealthy machines first anyway.
    let served = branches.iter().enumerate().filter(|(index, branch)| {
        (*index == current || pool.strategy == Strategy::OnDelete)
            && !contract::is_paused(&branch.set, None)
    });
    let mut due: Vec<&Object> = served
        .flat_map(|(_, branch)| &branch.machines)
        .map(|machine| &**machine)
        .filter(|machine| !machine.is_terminating() && MachineView(machine).is_condemned())
        .collect();
    due.sort_by_key(|machine| {
        (machine.annotation(names::REMEDIATE).is_none(), Reverse(machine.created()))
    });

    // The record is on the current set, so a new revision starts afresh.
    let owner = &branches[current].set;
    let streak = Streak::of(owner, family.now);
    let delay = |machine: &Object| streak?.delays(machine, family.now);
    for time in due.iter().filter_map(|machine| delay(machine)) {
        decision.wake_at(time, family.now);
    }
    due.retain(|machine| delay(machine).is_none());
    due.truncate(usize::try_from(room).unwrap_or(usize::MAX));
    if due.is_empty() {
        return;
    }

    decision.writes.extend(edit::patch(owner, |owner| Streak::note(owner, &due, family.now)));
    for machine in due {
        let cause = MachineView(machine).diagnosis();
        machines::confirm(family, decision);
        decision.delete(machine);
        decision.event(
            family.stored,
            true,
            "Remediated",
            &format!("Deleted machine {}: {cause}", machine.name()),
            family.now,
        );
    }
}
