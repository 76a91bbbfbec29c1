//! A Kubernetes object as a JSON tree, so that no field is ever invented for it.

use std::fmt;
use std::sync::{Arc, OnceLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::condition::ConditionStatus;
use super::json::{Misfit, child};
use super::key::split_api_version;
use super::reference::Reference;
use super::{Json, Key, Kind, condition, kinds, names, reference, switch};

/// How it is held is its own affair: it is read by pointer, or through a view.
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
    misfit: Option<Misfit>,
    #[serde(skip)]
    key: OnceLock<Key>,
    #[serde(skip)]
    references: OnceLock<Box<[Reference]>>,
    #[serde(skip)]
    condition_statuses: OnceLock<Box<[(String, ConditionStatus)]>>,
}

impl Clone for Shared {
    fn clone(&self) -> Self {
        Self { tree: self.tree.clone(), misfit: self.misfit.clone(), ..Self::default() }
    }
}

impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0.tree == other.0.tree
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0.tree, out)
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

/// As JSON.
impl fmt::Display for Object {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0.tree, out)
    }
}

/// A tree that would not change stays shared.
impl Json for Object {
    fn at(&self, pointer: &str) -> Option<&Value> {
        self.0.tree.at(pointer)
    }

    fn try_put(&mut self, pointer: &str, value: impl Into<Value>) -> Result<(), Misfit> {
        let value = value.into();
        if self.at(pointer) == Some(&value) {
            return Ok(());
        }
        self.edit(|tree| tree.try_put(pointer, value))
    }

    fn cut(&mut self, pointer: &str) -> Option<Value> {
        self.at(pointer)?;
        self.edit(|tree| tree.cut(pointer))
    }
}

impl Object {
    pub fn new(key: &Key, version: &str) -> Self {
        let mut object = Self::from(json!({
            "apiVersion": key.kind.api_version(version),
            "kind": key.kind.name,
            "metadata": {"name": key.name},
        }));
        if !key.namespace.is_empty() {
            object.put("/metadata/namespace", key.namespace.as_str());
        }
        object
    }

    /// The whole of it, for what knows no kinds: a digest, a merge, a schema.
    pub fn tree(&self) -> &Value {
        &self.0.tree
    }

    /// Likewise, to change it.
    pub fn edit<T>(&mut self, edit: impl FnOnce(&mut Value) -> T) -> T {
        let shared = Arc::make_mut(&mut self.0);
        shared.key.take();
        shared.references.take();
        shared.condition_statuses.take();
        edit(&mut shared.tree)
    }

    /// Sets a field. If that does not fit, the object is spoilt: see [`Self::misfit`].
    pub fn put(&mut self, pointer: &str, value: impl Into<Value>) {
        if let Err(misfit) = self.try_put(pointer, value) {
            Arc::make_mut(&mut self.0).misfit.get_or_insert(misfit);
        }
    }

    /// The first edit that could not be made. Validation and the planner report such an object, and
    /// the client does not send it.
    pub fn misfit(&self) -> Option<&Misfit> {
        self.0.misfit.as_ref()
    }

    /// An object from a server holds these as text, since as a tree they would be most of its
    /// weight.
    pub fn managed_fields(&self) -> Vec<Value> {
        match &self.0.tree["metadata"]["managedFields"] {
            Value::String(text) => serde_json::from_str(text).unwrap_or_default(),
            entries => entries.items("").to_vec(),
        }
    }

    pub fn api_version(&self) -> &str {
        self.0.tree["apiVersion"].as_str().unwrap_or_default()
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
                self.0.tree["kind"].as_str().unwrap_or_default(),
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
        self.0.tree["metadata"][field].as_str().unwrap_or_default()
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
        self.0.tree["metadata"]["generation"].as_i64()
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
        self.0.tree["metadata"]["labels"][name].as_str()
    }

    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.0.tree["metadata"]["annotations"][name].as_str()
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
        String::from_utf8(BASE64_STANDARD.decode(self.0.tree["data"][name].as_str()?).ok()?).ok()
    }

    pub fn is_terminating(&self) -> bool {
        !self.meta("deletionTimestamp").is_empty()
    }

    pub fn has_finalizer(&self, name: &str) -> bool {
        self.items("/metadata/finalizers").iter().any(|finalizer| finalizer == name)
    }

    /// Whether a controller has reported on the object, but not yet on its latest spec.
    pub fn is_unobserved(&self) -> bool {
        self.observed_generation().is_some_and(|seen| Some(seen) < self.generation())
    }

    pub fn observed_generation(&self) -> Option<i64> {
        self.value("/status/observedGeneration").as_i64()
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
        let mut owner = json!({
            "apiVersion": self.0.tree["apiVersion"],
            "kind": self.0.tree["kind"],
            "name": self.name(),
            "uid": self.uid(),
        });
        if controller {
            owner["controller"] = json!(true);
            owner["blockOwnerDeletion"] = json!(true);
        }
        owner
    }

    /// The Cluster that the object is, or says that it belongs to.
    pub fn cluster(&self) -> Option<Key> {
        if self.is(&kinds::CLUSTER) {
            return Some(self.key());
        }
        let name = match self.text("/spec/clusterName") {
            Some(name) if self.kind().group == kinds::CORE_GROUP => name,
            _ => self.label(names::CLUSTER_NAME)?,
        };
        Some(kinds::CLUSTER.key(self.namespace(), name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::{Write, edit};

    #[test]
    fn an_edit_that_does_not_fit_spoils_the_object_and_any_write_of_it() {
        let sound = Object::from(json!({"metadata": {"annotations": "text"}}));
        let mut spoilt = sound.clone();
        spoilt.annotate("a", "b");
        spoilt.set_label("c", "d");
        assert_eq!(sound.misfit(), None);

        let patch = edit::patch(&sound, |object| object.annotate("a", "b")).unwrap();
        for write in [Write::Apply(spoilt.clone()), Write::Create(spoilt), patch] {
            assert_eq!(write.misfit().unwrap().pointer, "/metadata/annotations/a");
        }
    }

    #[test]
    fn what_was_worked_out_follows_a_change_and_leaves_copies_alone() {
        let mut object = Object::new(&kinds::MACHINE.key("n", "a"), "v1beta2");
        for name in ["b", "c"] {
            // The first round changes a shared tree, and the second one that is its own.
            let (copy, before) = (
                (name == "b").then(|| object.clone()),
                (object.key(), object.references().to_vec()),
            );
            object.edit(|tree| tree["metadata"]["name"] = name.into());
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
