//! Digests of a pool as Git has it. They need no server, so they are the same in every preview and
//! in the agent.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::api::view::{ClusterView, PoolView};
use crate::desired::{Commit, Desired, Shape};
use crate::object::digest::digest;
use crate::object::reference::{Role, references};
use crate::object::{Json, Key, Object, kinds, names};
use crate::plan::pool::PoolKind;
use crate::plan::revision::bootstrap_inputs;

const DIGITS: usize = 12;
const MAX_TEXT_CHARS: usize = 200;

/// Empty for what Git does not have.
pub fn of(desired: &Desired, subject: &Key) -> Shape {
    let Some(object) = desired.get(subject) else { return Shape::default() };
    let (spec, sizes) = split(object);

    let mut making = vec![spec];
    let mut pending = vec![object];
    let mut seen = BTreeSet::from([subject]);
    while let Some(user) = pending.pop() {
        for used in references(user).iter().filter(|used| used.role != Role::Loose) {
            let kind = &used.target.kind;
            if let Some(part) = desired.get(&used.target)
                && (used.role == Role::Template || kind.is_cluster_api() && *kind != kinds::CLUSTER)
                && seen.insert(&used.target)
            {
                making.push(split(part).0);
                pending.push(part);
            }
        }
    }
    if object.is_switched_on(names::ROLL_ON_CHANGE) {
        let sources = bootstrap_inputs::sources(desired, object);
        making.extend(
            sources.iter().filter_map(|key| desired.get(key)).map(bootstrap_inputs::content),
        );
    }
    Shape { making: digest(&making.into(), DIGITS), size: digest(&sizes, DIGITS) }
}

pub fn all(desired: &Desired) -> BTreeMap<Key, Shape> {
    let is_subject = |it: &&Object| PoolKind::of(it).is_some() || it.is(&kinds::CLUSTER);
    desired.objects().filter(is_subject).map(|it| (it.key(), of(desired, it.identity()))).collect()
}

/// Its spec without counts and without the labels of machines, and those counts.
pub fn split(object: &Object) -> (Value, Value) {
    let mut tree = json!({"spec": object.spec()});
    let mut owners = vec!["/spec".to_owned()];
    if ClusterView(object).has_topology() {
        owners = vec![format!("{}/controlPlane", ClusterView::TOPOLOGY)];
        for list in ["machineDeployments", "machinePools"] {
            let list = format!("{}/workers/{list}", ClusterView::TOPOLOGY);
            owners.extend((0..object.items(&list).len()).map(|index| format!("{list}/{index}")));
        }
    }

    let mut sizes = Vec::new();
    for owner in owners {
        sizes.push(json!([tree.cut(&format!("{owner}/replicas")), tree.value(&owner).get("name")]));
    }
    for pointer in ["/spec/template/metadata", PoolView::PAUSED] {
        tree.cut(pointer);
    }
    (tree, sizes.into())
}

/// The commit since which this `part` of the subject's shape has been what it is.
pub fn origin(desired: &Desired, subject: &Key, part: fn(Shape) -> String) -> Option<Commit> {
    let present = (!desired.skipped_commits.is_empty()).then(|| part(of(desired, subject)));
    let alike = desired.skipped_commits.iter().take_while(|skipped| {
        Some(part(skipped.shapes.get(subject).cloned().unwrap_or_default())) == present
    });
    let commit = alike.last().map(|skipped| &skipped.commit).or(desired.commit.as_ref())?;

    let shown = |text: &str| desired.conceal(text).chars().take(MAX_TEXT_CHARS).collect();
    Some(Commit {
        subject: shown(&commit.subject),
        author: shown(&commit.author),
        ..commit.clone()
    })
}
