//! The sizes that one unit's pools are applied with.

use std::collections::BTreeMap;

use super::inventory::{Count, Resize, TOPOLOGY_MEMBERS, topology_item};
use crate::api::view::PoolView;
use crate::object::json::child;
use crate::object::{Json, Key, Object, names};
use crate::plan::PlanInput;
use crate::plan::revision::Target;

pub struct Sizes {
    /// The counts that Git insists on.
    fixed: BTreeMap<Key, u32>,
    /// These need a person.
    held: Vec<Resize>,
    /// These shrink once that other pool is available.
    postponed: Vec<(Resize, Key)>,
    /// Another pool takes the place of these, which is a rollout by another name.
    replaced: Vec<Resize>,
    /// Whether any pool has lately grown in the place of another.
    pub has_successors: bool,
    /// The pools that keep their templates until a person steps in.
    pub frozen: Vec<Key>,
}

impl Sizes {
    pub(super) fn new(fixed: BTreeMap<Key, u32>) -> Self {
        Self {
            fixed,
            held: Vec::new(),
            postponed: Vec::new(),
            replaced: Vec::new(),
            has_successors: false,
            frozen: Vec::new(),
        }
    }

    pub(super) fn hold(&mut self, resize: &Resize) {
        self.held.push(resize.clone());
    }

    pub(super) fn postpone(&mut self, resize: &Resize, successor: &Key) {
        self.postponed.push((resize.clone(), successor.clone()));
    }

    pub(super) fn replace(&mut self, resize: &Resize) {
        self.replaced.push(resize.clone());
    }

    /// The pool that has to be available before this object shrinks or goes.
    pub fn successor_of(&self, object: &Key) -> Option<&Key> {
        let (_, successor) = self.postponed.iter().find(|(resize, _)| resize.object == *object)?;
        Some(successor)
    }

    pub fn is_replaced(&self, object: &Key) -> bool {
        self.replaced.iter().any(|resize| resize.object == *object)
    }

    /// The target with the counts that it gets in the end, unless a person steps in.
    pub fn admitted(&self, input: PlanInput, mut target: Target) -> Target {
        target.admitted.replicas = self.fixed.get(target.object.identity()).copied();
        self.held.iter().fold(target, |target, resize| keep(input, target, resize))
    }

    /// An admitted target, as it is applied while it waits for a successor or a turn.
    pub fn meanwhile(&self, input: PlanInput, target: Target) -> Target {
        let waiting = self.postponed.iter().map(|(resize, _)| resize).chain(&self.replaced);
        waiting.fold(target, |target, resize| keep(input, target, resize))
    }
}

/// Leaves one count as it is.
fn keep(input: PlanInput, mut target: Target, resize: &Resize) -> Target {
    if *target.object.identity() != resize.object {
        return target;
    }
    let Some(live) = input.live.get(&resize.object) else { return target };

    match &resize.count {
        Count::Existence => {}
        Count::Replicas => {
            target.object.put(PoolView::REPLICAS, resize.from);
            target.admitted.replicas = Some(resize.from);
        }
        Count::TopologyMembers => target.object.put(TOPOLOGY_MEMBERS, resize.from),
        Count::TopologyItem { list, name } => keep_item(&mut target.object, live, list, name),
    }

    // Once it were applied, the name would no longer be new.
    if resize.misnamed.is_some() {
        let pointer = child("/metadata/annotations", names::DELETE_MACHINES);
        target.object.mirror(&pointer, live.at(&pointer));
    }
    target
}

fn keep_item(wanted: &mut Object, live: &Object, list: &str, name: &str) {
    let Some(former) = topology_item(live, list, name) else { return };
    let mut items = wanted.items(list).to_vec();

    match items.iter_mut().find(|item| item["name"] == name) {
        None => items.push(former.clone()),
        Some(item) if former.has("/replicas") => item["replicas"] = former["replicas"].clone(),
        Some(item) => drop(item.cut("/replicas")),
    }
    wanted.put(list, items);
}
