//! Takes in sets and machines that match a selector and have no controller, and renews owners after
//! a move.

use super::Family;
use crate::api::types::pool::Selector;
use crate::object::{Json, Kind, Object, edit, kinds, names};
use crate::reconcile::{Decision, Probe};

pub fn adopt(family: &Family, decision: &mut Decision) {
    if family.is_deployment() {
        claim(family, family.stored, &family.wanted, &kinds::MACHINE_SET, decision);
    }
    for branch in family.branches.iter().filter(|branch| !branch.set.is_terminating()) {
        claim(
            family,
            &branch.set,
            if family.is_deployment() { &branch.set } else { &family.wanted },
            &kinds::MACHINE,
            decision,
        );
    }
}

fn claim(
    family: &Family,
    owner: &Object,
    selecting: &Object,
    kind: &Kind,
    decision: &mut Decision,
) {
    let (Some(cluster), Ok(selector)) =
        (owner.cluster(), selecting.typed::<Selector>("/spec/selector"))
    else {
        return;
    };

    let is_stray = |child: &Object| {
        let is_free = child.controller().is_none()
            && !child.is_terminating()
            && child.label(names::CONTROL_PLANE).is_none();
        is_free && !selector.to_string().is_empty() && selector.matches(child)
    };
    let key = owner.key();

    for child in family.live.members(&cluster).filter(|child| child.is(kind)) {
        let is_claimed = decision.writes.iter().any(|write| write.key() == child.key());
        if !is_claimed && (child.controller().as_ref() == Some(&key) || is_stray(child)) {
            let write = edit::patch(child, |child| {
                child.set_owner(owner, true);
                if *kind == kinds::MACHINE_SET {
                    child.add_finalizer(names::SET_FINALIZER);
                }
            });
            // An owner that is in truth being deleted would take the child with it.
            if write.is_some() {
                decision.probes.push(Probe::Object(key.clone()));
            }
            decision.writes.extend(write);
        }
    }
}
