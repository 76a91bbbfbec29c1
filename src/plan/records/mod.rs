//! What Remuda stores between passes.
//! Every later release has to read it, and `plan::tests` pins its digests.
//!
//! | Annotation | Says | Read in |
//! |---|---|---|
//! | `owner` | which agent applied this very object; on a copy, it and the next three count for nothing | [`owner`] |
//! | `admitted` | what the guards last let through, such as a pool's size and rollout triggers | [`admitted`] |
//! | `revision` | what Git said of a template when it was bound | [`Revision`] |
//! | `declared` | which fields were `""`, and which variables came from outside | [`declared`] |
//! | `applied` | a digest of what was sent, which tells a commit from drift | `diff::changes` |
//!
//! The [`agent`]'s own record is a ConfigMap.
//! A record that cannot be read stops its cluster, since a default could replace machines.

pub mod admitted;
pub mod agent;
pub mod declared;
pub mod owner;

use serde::de::DeserializeOwned;

use self::admitted::Admitted;
use self::declared::Declared;
use self::owner::owner;
use super::pacing::Override;
use super::revision::Revision;
use super::{PlanInput, Targets};
use crate::object::{Object, names};
use crate::text::Problem;

/// `None` where there is no such record, or one that was copied from another object.
pub fn read<T: DeserializeOwned>(live: &Object, annotation: &str) -> Option<serde_json::Result<T>> {
    owner(live).and(live.annotation(annotation)).map(serde_json::from_str)
}

pub fn unreadable(input: PlanInput, targets: &Targets) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (key, live) in input.live.all().filter(|(_, live)| input.agent.owns(live)) {
        let verdicts = [
            (names::ADMITTED, is_damaged::<Admitted>(live, names::ADMITTED)),
            (names::DECLARED, is_damaged::<Declared>(live, names::DECLARED)),
            (names::EXPEDITE, is_damaged::<Override>(live, names::EXPEDITE)),
            (names::REVISION, is_damaged::<Revision>(live, names::REVISION)),
        ];
        for (name, _) in verdicts.into_iter().filter(|(_, is_damaged)| *is_damaged) {
            let message = format!(
                "the annotation {name} of the live {key} is damaged, or from a later release; restore it or upgrade Remuda, \
                 or else remove it and check `remuda plan`"
            );
            problems.push(Problem::about(
                targets.get(key).map_or(key, |target| &target.declared),
                message,
            ));
        }
    }
    problems
}

fn is_damaged<T: DeserializeOwned>(live: &Object, annotation: &str) -> bool {
    read::<T>(live, annotation).is_some_and(|record| record.is_err())
}
