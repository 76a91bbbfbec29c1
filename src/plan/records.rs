//! Remuda's records on live objects. One that cannot be read stops its cluster, since a default could replace machines.

use serde::de::DeserializeOwned;

use super::admitted::Admitted;
use super::declared::Declared;
use super::owner::owner;
use super::pacing::Override;
use super::revision::Revision;
use super::{Scene, Targets};
use crate::api::{Object, Problem, names};

/// `None` where there is no such record, or one that was copied from another object.
pub fn read<T: DeserializeOwned>(live: &Object, annotation: &str) -> Option<serde_json::Result<T>> {
    owner(live).and(live.annotation(annotation)).map(serde_json::from_str)
}

pub fn unreadable(scene: Scene, targets: &Targets) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (key, live) in scene.live.all().filter(|(_, live)| scene.agent.owns(live)) {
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
            problems.push(Problem::about(targets.get(key).map_or(key, |target| &target.declared), message));
        }
    }
    problems
}

fn is_damaged<T: DeserializeOwned>(live: &Object, annotation: &str) -> bool {
    read::<T>(live, annotation).is_some_and(|record| record.is_err())
}
