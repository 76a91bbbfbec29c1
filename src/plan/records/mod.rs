//! What Remuda stores between passes.
//! Every later release has to read it, and `plan::tests::offline` pins its digests.
//!
//! | Annotation | Says | Read in |
//! |---|---|---|
//! | `owner` | which agent applied this very object; on a copy, it and the next three count for nothing | [`owner`] |
//! | `admitted` | what the guards last let through, such as a pool's size and rollout triggers | [`admitted`] |
//! | `revision` | what Git said of a template when it was bound | [`Revision`] |
//! | `declared` | fields that were `""` or in lists, and variables from outside | [`declared`] |
//! | `applied` | a digest of what was sent, which tells a commit from drift | `diff::changes` |
//!
//! The [`agent`]'s own record is a ConfigMap, and so is its [`archive`] of rollouts.
//! A record that cannot be read stops its cluster, since a default could replace machines.

pub mod admitted;
pub mod agent;
pub mod archive;
pub mod declared;
pub mod history;
pub mod ledger;
pub mod owner;
mod packing;
pub mod rollout;

use serde::de::DeserializeOwned;

use self::admitted::Admitted;
use self::declared::Declared;
use self::owner::owner;
use super::PlanInput;
use super::pacing::Override;
use super::remarks::Remarks;
use super::revision::Revision;
use super::unit::Unit;
use crate::object::{Key, Object, names};
use crate::text::Problem;

/// `None` where there is no such record, or one that was copied from another object.
pub fn read<T: DeserializeOwned>(live: &Object, annotation: &str) -> Option<serde_json::Result<T>> {
    owner(live).and(live.annotation(annotation)).map(serde_json::from_str)
}

pub(super) fn unreadable(input: PlanInput, unit: &Unit) -> Remarks {
    let mut errors = Vec::new();
    for (key, target) in &unit.targets {
        if let Some(live) = input.live.get(key)
            && input.agent.owns(live)
        {
            errors.extend(damage(live, &target.declared));
        }
    }
    for live in &unit.dropped {
        errors.extend(damage(live, live.identity()));
    }
    Remarks::errors(errors)
}

/// `subject` is what Git calls the object.
fn damage(live: &Object, subject: &Key) -> Vec<Problem> {
    let verdicts = [
        (names::ADMITTED, is_damaged::<Admitted>(live, names::ADMITTED)),
        (names::DECLARED, is_damaged::<Declared>(live, names::DECLARED)),
        (names::EXPEDITE, is_damaged::<Override>(live, names::EXPEDITE)),
        (names::REVISION, is_damaged::<Revision>(live, names::REVISION)),
    ];

    let problem = |name: &str| {
        let message = format!(
            "the annotation {name} of the live {} is damaged, or from a later release; restore it \
             or upgrade Remuda, or else remove it and check `remuda plan`",
            live.identity()
        );
        Problem::about(subject, message)
    };
    verdicts
        .into_iter()
        .filter(|(_, is_damaged)| *is_damaged)
        .map(|(name, _)| problem(name))
        .collect()
}

fn is_damaged<T: DeserializeOwned>(live: &Object, annotation: &str) -> bool {
    read::<T>(live, annotation).is_some_and(|record| record.is_err())
}
