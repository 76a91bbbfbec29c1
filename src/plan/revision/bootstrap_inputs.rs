//! The Secrets and ConfigMaps that a pool's machines read once, when they boot.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::desired::Desired;
use crate::object::digest::digest;
use crate::object::reference::references;
use crate::object::{Json, Key, Object, exemption, kinds, names};
use crate::plan::forecast::Changes;
use crate::plan::records::admitted::Admitted;
use crate::plan::unit::Unit;
use crate::plan::{Action, Cause, Change, PlanInput};
use crate::text::Problem;

/// Those that Git has, named by the pool or by its bootstrap template.
pub fn sources(desired: &Desired, pool: &Object) -> BTreeSet<Key> {
    let mut found = references(pool).to_vec();
    let bootstrap =
        found.iter().filter(|reference| reference.pointer.ends_with("/bootstrap/configRef/name"));
    let indirect: Vec<_> = bootstrap
        .filter_map(|reference| desired.get(&reference.target))
        .flat_map(references)
        .cloned()
        .collect();
    found.extend(indirect);

    let is_source = |key: &Key| {
        [kinds::SECRET, kinds::CONFIG_MAP].contains(&key.kind) && desired.get(key).is_some()
    };
    found.into_iter().map(|reference| reference.target).filter(is_source).collect()
}

pub fn content(source: &Object) -> Value {
    json!([source.value("/data"), source.value("/binaryData")])
}

/// For a pool that asks to roll on such changes: the digest to record, and whether it has changed.
pub fn admit(input: PlanInput, pool: &Object, current: Option<&Object>) -> (Option<String>, bool) {
    if !pool.kind().is_pool() || !pool.is_switched_on(names::ROLL_ON_CHANGE) {
        return (None, false);
    }
    let sources = sources(input.desired, pool);
    let recorded = current.and_then(|current| Admitted::of(current).inputs);
    if sources.iter().any(|key| {
        input.desired.manifests[key].is_sealed
            || exemption::is_never_updated(&input.desired.manifests[key].object)
    }) {
        return (recorded, false);
    }

    let contents =
        |read: &dyn Fn(&Key) -> Option<Value>| digest(&sources.iter().map(read).collect(), 8);
    let in_git = |key: &Key| input.desired.get(key).map(content);
    let wanted = contents(&in_git);
    let before = recorded.unwrap_or_else(|| {
        contents(&|key| input.live.get(key).map(|live| content(live)).or(in_git(key)))
    });
    (Some(wanted.clone()), current.is_some() && before != wanted)
}

/// Warns of edits that the unit's existing machines will never see.
pub fn old_content(input: PlanInput, unit: &Unit, changes: &Changes) -> Vec<Problem> {
    let edits_data = |change: &&Change| {
        change.action == Action::Update
            && change.cause != Cause::Drift
            && (change.touches("/data") || change.touches("/binaryData"))
    };

    let mut warnings = Vec::new();
    for pool in unit.manifests.iter().map(|manifest| &manifest.object) {
        if !pool.kind().is_pool()
            || input.live.get(pool.identity()).is_none()
            || pool.is_switched_on(names::ROLL_ON_CHANGE)
        {
            continue;
        }
        for source in sources(input.desired, pool) {
            if changes.get(&source).is_some_and(edits_data) {
                let message = format!(
                    "the existing machines of {} keep the old content; to replace them when it \
                     changes, annotate the pool with {}: \"true\"",
                    pool.key(),
                    names::ROLL_ON_CHANGE
                );
                warnings.push(input.desired.manifests[&source].problem("", message));
            }
        }
    }
    warnings
}
