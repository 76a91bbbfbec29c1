//! A Kubernetes object as a JSON tree, so that no field is ever invented for it.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::key::split_api_version;
use super::{Json, Key, Kind, json::child, kinds, names};

/// Copies share one tree until one of them changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Object(Arc<Value>);

impl From<Value> for Object {
    fn from(tree: Value) -> Self {
        Self(Arc::new(tree))
    }
}

impl From<Object> for Value {
    fn from(object: Object) -> Self {
        Arc::unwrap_or_clone(object.0)
    }
}

impl Deref for Object {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl DerefMut for Object {
    fn deref_mut(&mut self) -> &mut Value {
        Arc::make_mut(&mut self.0)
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

    /// An object from a server holds these as text, since as a tree they would be most of its weight.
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
        Kind::new(split_api_version(self.api_version()).0, self["kind"].as_str().unwrap_or_default())
    }

    pub fn is(&self, kind: &Kind) -> bool {
        self["kind"] == *kind.name && split_api_version(self.api_version()).0 == kind.group
    }

    fn meta(&self, field: &str) -> &str {
        self["metadata"][field].as_str().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.meta("name")
    }

    pub fn namespace(&self) -> &str {
        self.meta("namespace")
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

    pub fn key(&self) -> Key {
        self.kind().key(self.namespace(), self.name())
    }

    pub fn label(&self, name: &str) -> Option<&str> {
        self["metadata"]["labels"][name].as_str()
    }

    pub fn annotation(&self, name: &str) -> Option<&str> {
        self["metadata"]["annotations"][name].as_str()
    }

    /// An annotation that works by being there, unless it says "false".
    pub fn is_switched_on(&self, annotation: &str) -> bool {
        self.annotation(annotation).is_some_and(|value| !value.eq_ignore_ascii_case("false"))
    }

    /// Flux takes its switches as labels or as annotations.
    pub fn is_flux_disabled(&self, switch: &str) -> bool {
        let name = format!("kustomize.toolkit.fluxcd.io/{switch}");
        [self.annotation(&name), self.label(&name)]
            .into_iter()
            .flatten()
            .any(|value| value.eq_ignore_ascii_case("disabled"))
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
        self["status"]["observedGeneration"].as_i64().is_some_and(|seen| Some(seen) < self.generation())
    }

    /// Owners go by name, because a move or a restore changes every UID.
    pub fn owners(&self) -> impl Iterator<Item = Key> {
        self.items("/metadata/ownerReferences").iter().filter_map(|owner| self.owner_key(owner))
    }

    pub fn controller(&self) -> Option<Key> {
        self.owner_key(self.items("/metadata/ownerReferences").iter().find(|owner| owner.flag("/controller"))?)
    }

    pub fn owner_key(&self, owner: &Value) -> Option<Key> {
        let kind = Kind::new(split_api_version(owner["apiVersion"].as_str()?).0, owner["kind"].as_str()?);
        Some(kind.key(self.namespace(), owner["name"].as_str()?))
    }

    /// An entry for another object's `ownerReferences`.
    pub fn as_owner(&self, controller: bool) -> Value {
        let mut owner =
            json!({"apiVersion": self["apiVersion"], "kind": self["kind"], "name": self.name(), "uid": self.uid()});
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
        let in_spec = self["spec"]["clusterName"].as_str().filter(|_| self.kind().group == kinds::CORE_GROUP);
        Some(kinds::CLUSTER.key(self.namespace(), in_spec.or(self.label(names::CLUSTER_NAME))?))
    }
}
