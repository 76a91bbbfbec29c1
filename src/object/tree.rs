//! A Kubernetes object as a JSON tree, so that no field is ever invented for it.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, OnceLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::condition::ConditionStatus;
use super::json::child;
use super::key::split_api_version;
use super::reference::Reference;
use super::{Json, Key, Kind, condition, kinds, names, reference, switch};

/// Copies share one tree until one of them changes.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Object(Arc<Shared>);

/// A tree, and what has been worked out from it since it last changed.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
struct Shared {
    tree: Value,
    #[serde(skip)]
    key: OnceLock<Key>,
    #[serde(skip)]
    references: OnceLock<Box<[Reference]>>,
    #[serde(skip)]
    condition_statuses: OnceLock<Box<[(String, ConditionStatus)]>>,
}

impl Clone for Shared {
    fn clone(&self) -> Self {
        Self { tree: self.tree.clone(), ..Self::default() }
    }
}

impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || **self == **other
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.tree.fmt(out)
    }
}

impl From<Value> for Object {
    fn from(tree: Value) -> Self {
        Self(Arc::new(Shared { tree, ..Shared::default() }))
    }
}

impl From<Object> for Value {
    fn from(object: Object) -> Self {
        Arc::unwrap_or_clone(object.0).tree
    }
}

impl Deref for Object {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0.tree
    }
}

impl DerefMut for Object {
    fn deref_mut(&mut self) -> &mut Value {
        let Shared { tree, key, references, condition_statuses } = Arc::make_mut(&mut self.0);
        (*key, *references, *condition_statuses) = Default::default();
        tree
    }
}

impl Object {
    pub fn new(key: &Key, version: &str) -> Self {
        let mut object = Self::from(
            json!({"apiVersion": key.kind.api_version(version), "kind": key.kind.name, "metadata": {"name": key.name}}),
        );
        if !key.namespace.is_empty() {
            object.put("/metadata/namespace", key.namespace.as_str());
        }
        object
    }

    /// As [`Json::put`], but a tree that would not change stays shared.
    pub fn put(&mut self, pointer: &str, value: impl Into<Value>) {
        let value = value.into();
        if self.at(pointer) != Some(&value) {
            self.deref_mut().put(pointer, value);
        }
    }

    /// As [`Json::cut`], but a tree that would not change stays shared.
    pub fn cut(&mut self, pointer: &str) -> Option<Value> {
        self.at(pointer)?;
        self.deref_mut().cut(pointer)
    }

    /// An object from a server holds these as text, since as a tree they would be most of its
    /// weight.
    pub fn managed_fields(&self) -> Vec<Value> {
        match &self["metadata"]["managedFields"] {
            Value::String(text) => serde_json::from_str(text).unwrap_or_default(),
            entries => entries.items("").to_vec(),
        }
    }

    pub fn api_version(&self) -> &str {
        self["apiVersion"].as_str().unwrap_or_default()
    }

    pub fn version(&self) -> &str {
        split_api_version(self.api_version()).1
    }

    pub fn kind(&self) -> Kind {
        self.identity().kind.clone()
    }

    pub fn is(&self, kind: &Kind) -> bool {
        self.identity().kind == *kind
    }

    /// As [`Self::key`], without a copy.
    pub fn identity(&self) -> &Key {
        self.0.key.get_or_init(|| {
            let kind = Kind::new(
                split_api_version(self.api_version()).0,
                self["kind"].as_str().unwrap_or_default(),
            );
            kind.key(self.meta("namespace"), self.meta("name"))
        })
    }

    pub(super) fn references(&self) -> &[Reference] {
        self.0.references.get_or_init(|| reference::find(self).into())
    }

    /// An absent condition is unknown.
    pub fn condition_status(&self, name: &str) -> ConditionStatus {
        let condition_statuses =
            self.0.condition_statuses.get_or_init(|| condition::condition_statuses(self));
        condition_statuses
            .iter()
            .find(|(other, _)| other == name)
            .map_or(ConditionStatus::Unknown, |(_, condition_status)| *condition_status)
    }

    pub fn is_true(&self, condition: &str) -> bool {
        self.condition_status(condition) == ConditionStatus::True
    }

    pub fn is_false(&self, condition: &str) -> bool {
        self.condition_status(condition) == ConditionStatus::False
    }

    fn meta(&self, field: &str) -> &str {
        self["metadata"][field].as_str().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        &self.identity().name
    }

    pub fn namespace(&self) -> &str {
        &self.identity().namespace
    }

    pub fn uid(&self) -> &str {
        self.meta("uid")
    }

    pub fn resource_version(&self) -> &str {
        self.meta("resourceVersion")
    }

    pub fn generation(&self) -> Option<i64> {
        self["metadata"]["generation"].as_i64()
    }

    pub fn created(&self) -> Option<Timestamp> {
        self.time("/metadata/creationTimestamp")
    }

    pub fn spec(&self) -> &Value {
        self.value("/spec")
    }

    /// A new object has none, and neither has one that was just moved or restored.
    pub fn has_status(&self) -> bool {
        self.has("/status")
    }

    pub fn key(&self) -> Key {
        self.identity().clone()
    }

    pub fn label(&self, name: &str) -> Option<&str> {
        self["metadata"]["labels"][name].as_str()
    }

    pub fn annotation(&self, name: &str) -> Option<&str> {
        self["metadata"]["annotations"][name].as_str()
    }

    /// An annotation that works by being there, unless it says to be off.
    pub fn is_switched_on(&self, annotation: &str) -> bool {
        self.annotation(annotation).is_some_and(|word| switch::read(word) != Some(false))
    }

    /// Whether a label or an annotation has this value, in any case.
    /// Flux takes its switches as either.
    pub fn is_marked(&self, name: &str, value: &str) -> bool {
        [self.annotation(name), self.label(name)]
            .into_iter()
            .flatten()
            .any(|it| it.trim().eq_ignore_ascii_case(value))
    }

    pub fn set_label(&mut self, name: &str, value: &str) {
        self.put(&child("/metadata/labels", name), value);
    }

    pub fn annotate(&mut self, name: &str, value: &str) {
        self.put(&child("/metadata/annotations", name), value);
    }

    /// One value of a Secret.
    pub fn secret_text(&self, name: &str) -> Option<String> {
        String::from_utf8(BASE64_STANDARD.decode(self["data"][name].as_str()?).ok()?).ok()
    }

    pub fn is_terminating(&self) -> bool {
        !self.meta("deletionTimestamp").is_empty()
    }

    pub fn has_finalizer(&self, name: &str) -> bool {
        self.items("/metadata/finalizers").iter().any(|finalizer| finalizer == name)
    }

    /// Whether a controller has reported on the object, but not yet on its latest spec.
    pub fn is_unobserved(&self) -> bool {
        self["status"]["observedGeneration"]
            .as_i64()
            .is_some_and(|seen| Some(seen) < self.generation())
    }

    /// Owners go by name, because a move or a restore changes every UID.
    pub fn owners(&self) -> impl Iterator<Item = Key> {
        self.items("/metadata/ownerReferences").iter().filter_map(|owner| self.owner_key(owner))
    }

    pub fn controller(&self) -> Option<Key> {
        self.owner_key(
            self.items("/metadata/ownerReferences")
                .iter()
                .find(|owner| owner.flag("/controller"))?,
        )
    }

    pub fn is_controlled_by_pool(&self) -> bool {
        self.controller().is_some_and(|controller| controller.kind.is_pool())
    }

    pub fn owner_key(&self, owner: &Value) -> Option<Key> {
        let kind =
            Kind::new(split_api_version(owner["apiVersion"].as_str()?).0, owner["kind"].as_str()?);
        Some(kind.key(self.namespace(), owner["name"].as_str()?))
    }

    /// An entry for another object's `ownerReferences`.
    pub fn as_owner(&self, controller: bool) -> Value {
        let mut owner = json!({"apiVersion": self["apiVersion"], "kind": self["kind"], "name": self.name(), "uid": self.uid()});
        if controller {
            owner.put("/controller", true);
            owner.put("/blockOwnerDeletion", true);
        }
        owner
    }

    /// The Cluster that the object is, or says that it belongs to.
    pub fn cluster(&self) -> Option<Key> {
        if self.is(&kinds::CLUSTER) {
            return Some(self.key());
        }
        let in_spec =
            self["spec"]["clusterName"].as_str().filter(|_| self.kind().group == kinds::CORE_GROUP);
        Some(kinds::CLUSTER.key(self.namespace(), in_spec.or(self.label(names::CLUSTER_NAME))?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_worked_out_follows_a_change_and_leaves_copies_alone() {
        let mut object = Object::new(&kinds::MACHINE.key("n", "a"), "v1beta2");
        for name in ["b", "c"] {
            // The first round changes a shared tree, and the second one that is its own.
            let (copy, before) = (
                (name == "b").then(|| object.clone()),
                (object.key(), object.references().to_vec()),
            );
            object["metadata"]["name"] = name.into();
            object.put("/spec/secretName", name);
            object.put("/status/conditions", json!([{"type": name, "status": "True"}]));
            assert_eq!(
                (object.condition_status(name), object.condition_status("a")),
                (ConditionStatus::True, ConditionStatus::Unknown)
            );
            assert_eq!((object.name(), &*object.references()[0].target.name), (name, name));
            assert!(copy.is_none_or(|copy| (copy.key(), copy.references().to_vec()) == before));
        }
    }
}
