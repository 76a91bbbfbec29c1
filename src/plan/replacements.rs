//! Finishes what `remuda replace` began, in case the command has ended first.

use super::finish::Proposal;
use super::unit::Unit;
use super::{Cause, Change, PlanInput, SyncWait, Waiting};
use crate::fleet::replacement::Replacement;
use crate::object::kinds;

pub fn finish(input: PlanInput, unit: &Unit) -> Proposal {
    let mut proposal = Proposal::default();
    let machines =
        unit.cluster().map(|cluster| input.live.members_of_kind(cluster, kinds::MACHINE));
    for machine in machines.into_iter().flatten().filter(|machine| !machine.is_terminating()) {
        let Some(replacement) = Replacement::of(machine) else { continue };
        if !unit.targets.contains_key(&replacement.pool)
            && unit.cluster().is_none_or(|it| !unit.targets.contains_key(it))
        {
            continue;
        }

        if replacement.has_successor(input.live, machine) {
            let declared = machine.cluster().unwrap_or(replacement.pool);
            proposal
                .changes
                .push(Change { declared, ..Change::deletion(Cause::Replaced, machine) });
        } else {
            let reason = SyncWait::Successor(replacement.pool);
            proposal.remarks.waiting.push(Waiting { key: machine.key(), reason });
        }
    }
    proposal
}
