//! Writes that change only what differs.
//! Lists are replaced whole, so those writes insist on the version that was read.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::json::{is_zero, merge_patch};
use super::{Json, Object, Write, names};

/// The patch that has the effect of `change`, if it has any.
pub fn patch(object: &Object, change: impl FnOnce(&mut Object)) -> Option<Write> {
    let mut changed = object.clone();
    change(&mut changed);
    if let Some(misfit) = changed.misfit() {
        return Some(Write::Unfit(object.key(), misfit.clone()));
    }
    if changed == *object {
        return None;
    }

    let mut body = merge_patch(Some(object.tree()), Some(changed.tree()));
    body["metadata"]["resourceVersion"] = json!(object.resource_version());
    Some(Write::Patch(object.key(), body))
}

/// Fields of the status that `status` has no place for stay as they are.
pub fn status(object: &Object, status: &impl Serialize) -> Option<Write> {
    let mut changes = Map::new();
    for (name, wanted) in json!(status).entries("") {
        let old = object.value("/status").get(name);
        let new = without_nulls(wanted);
        if old != new.as_ref() {
            changes.insert(name.clone(), merge_patch(old, new.as_ref()));
        }
    }
    if changes.is_empty() {
        return None;
    }

    let metadata = json!({"resourceVersion": object.resource_version()});
    Some(Write::Status(object.key(), json!({"metadata": metadata, "status": changes})))
}

/// Upstream's schemas refuse empty lists and maps.
fn without_nulls(value: &Value) -> Option<Value> {
    let kept: Value = match value {
        Value::Null => return None,
        Value::Object(fields) => fields
            .iter()
            .filter_map(|(name, inner)| Some((name.clone(), without_nulls(inner)?)))
            .collect(),
        Value::Array(items) => items.iter().filter_map(without_nulls).collect(),
        _ => return Some(value.clone()),
    };
    if is_zero(&kept) { None } else { Some(kept) }
}

impl Object {
    /// Makes a field equal to `value`, or absent.
    pub fn mirror(&mut self, pointer: &str, value: Option<&Value>) {
        match value {
            Some(value) => self.put(pointer, value.clone()),
            None => drop(self.cut(pointer)),
        }
    }

    pub fn add_finalizer(&mut self, name: &str) {
        if !self.has_finalizer(name) && !self.is_terminating() {
            let all = [self.items("/metadata/finalizers"), &[json!(name)]].concat();
            self.put("/metadata/finalizers", all);
        }
    }

    /// Replaces an entry that names the same owner, whose UID a move or a restore has changed.
    pub fn set_owner(&mut self, owner: &Object, is_controller: bool) {
        let mut entries = self.items("/metadata/ownerReferences").to_vec();
        let position = entries.iter().position(|entry| self.owner_key(entry) == Some(owner.key()));
        match position.map(|index| &mut entries[index]) {
            Some(entry)
                if entry["uid"] == owner.uid() && (entry.flag("/controller") || !is_controller) =>
            {
                return;
            }
            Some(entry) => *entry = owner.as_owner(is_controller || entry.flag("/controller")),
            None => entries.push(owner.as_owner(is_controller)),
        }
        self.put("/metadata/ownerReferences", entries);
    }

    /// The label, and unless something else controls the object the owner, that make it part of
    /// `cluster`.
    pub fn join(&mut self, cluster: &Object) {
        self.set_label(names::CLUSTER_NAME, cluster.name());
        if self.controller().is_none_or(|controller| controller == cluster.key()) {
            self.set_owner(cluster, false);
        }
    }
}

pub fn release(object: &Object, finalizer: &str) -> Option<Write> {
    if !object.has_finalizer(finalizer) {
        return None;
    }

    let mut others = object.items("/metadata/finalizers").to_vec();
    others.retain(|name| name != finalizer);
    patch(object, |object| object.put("/metadata/finalizers", others))
}
