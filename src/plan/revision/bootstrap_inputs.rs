//! The Secrets and ConfigMaps that a pool's machines read once, when they boot.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::desired::Desired;
use crate::object::digest::digest;
use crate::object::reference::references;
use crate::object::{Key, Object, exemption, kinds, names};
use crate::plan::records::admitted::Admitted;
use crate::plan::{Action, Plan, PlanInput};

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

fn content(source: &Object) -> Value {
    json!([source["data"], source["binaryData"]])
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

pub fn warn_of_old_content(input: PlanInput, plan: &mut Plan) {
    let is_data =
        |pointer: &str| pointer.starts_with("/data") || pointer.starts_with("/binaryData");
    let edited: BTreeSet<&Key> = plan
        .changes
        .iter()
        .filter(|change| {
            change.action == Action::Update && change.cause != crate::plan::Cause::Drift
        })
        .filter(|change| change.fields.iter().any(|field| is_data(&field.pointer)))
        .map(|change| &change.key)
        .collect();
    let pools = input.desired.objects().filter(|pool| !edited.is_empty() && pool.kind().is_pool());
    for pool in pools.filter(|pool| {
        input.live.get(&pool.key()).is_some() && !pool.is_switched_on(names::ROLL_ON_CHANGE)
    }) {
        for source in sources(input.desired, pool).iter().filter(|source| edited.contains(source)) {
            let message = format!(
                "the existing machines of {} keep the old content; to replace them when it changes, \
                 annotate the pool with {}: \"true\"",
                pool.key(),
                names::ROLL_ON_CHANGE
            );
            plan.warnings.push(input.desired.manifests[source].problem("", message));
        }
    }
}
