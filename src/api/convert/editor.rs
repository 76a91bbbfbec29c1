//! The few kinds of edit of which every conversion is made.

use jiff::SignedDuration;
use serde_json::{Value, json};

use super::Conversion;
use super::empties::drop_empty;
use crate::api::schema::Fault;
use crate::object::json::{dotted, is_zero};
use crate::object::key::split_api_version;
use crate::object::{Json, Object};

pub struct Editor<'a> {
    object: &'a mut Object,
    outcome: Conversion,
}

impl<'a> Editor<'a> {
    pub fn new(object: &'a mut Object) -> Self {
        Self { object, outcome: Conversion::default() }
    }

    pub fn finish(self) -> Conversion {
        self.object.edit(|tree| {
            if let Some(spec) = tree.get_mut("spec") {
                drop_empty(spec, "spec");
            }
        });
        if self.object.kind().is_kubeadms() && is_zero(self.object.spec()) {
            self.object.cut("/spec");
        }
        self.outcome
    }

    /// A pointer to each item of a list.
    pub fn each(&self, list: &str) -> Vec<String> {
        (0..self.object.items(list).len()).map(|index| format!("{list}/{index}")).collect()
    }

    fn take(&mut self, pointer: &str) -> Option<Value> {
        self.object.cut(pointer).filter(|value| !value.is_null())
    }

    /// Moves fields below `at`.
    pub fn rename(&mut self, at: &str, moves: &[(&str, &str)]) {
        for (from, to) in moves {
            if let Some(value) = self.take(&format!("{at}/{from}")) {
                self.object.put(&format!("{at}/{to}"), value);
            }
        }
    }

    pub fn copy(&mut self, from: &str, to: &str) {
        if let Some(value) = self.object.at(from).cloned() {
            self.object.put(to, value);
        }
    }

    /// Moves a duration such as `5m`, as whole seconds.
    pub fn seconds(&mut self, at: &str, from: &str, to: &str) {
        let pointer = format!("{at}/{from}");
        let Some(value) = self.take(&pointer) else { return };
        let duration = match &value {
            Value::String(text) if text == "0" => Some(SignedDuration::ZERO),
            Value::String(text) => text.parse().ok(),
            _ => None,
        };
        match duration.and_then(|duration| i32::try_from(duration.as_secs()).ok()) {
            Some(seconds) => self.object.put(&format!("{at}/{to}"), seconds),
            None => self.fail(&pointer, "must be a duration such as 90s or 1h30m"),
        }
    }

    /// Leaves out a field that v1beta2 lacks, and says so if it had a value.
    pub fn removed(&mut self, at: &str, fields: &[&str]) {
        for field in fields {
            let pointer = format!("{at}/{field}");
            if self.take(&pointer).is_some_and(|value| !is_zero(&value)) {
                let message = format!(
                    "`{}` has no counterpart in v1beta2 and is left out; remove it",
                    dotted(&pointer)
                );
                self.outcome.dropped.push(Fault { pointer, message });
            }
        }
    }

    /// Leaves out a field that v1beta1 cannot tell from unset.
    pub fn unset_if_zero(&mut self, pointer: &str) {
        if self.object.at(pointer).is_some_and(is_zero) {
            self.object.cut(pointer);
        }
    }

    /// Leaves out fields that never had a meaning.
    pub fn discard(&mut self, at: &str, fields: &[&str]) {
        for field in fields {
            self.take(&format!("{at}/{field}"));
        }
    }

    /// Turns a full object reference into `{apiVersion, kind, name}`.
    pub fn template_reference(&mut self, at: &str) {
        let namespace = format!("{at}/namespace");
        if self
            .take(&namespace)
            .is_some_and(|given| !is_zero(&given) && given != self.object.namespace())
        {
            self.fail(
                &namespace,
                "names another namespace, which Cluster API does not allow; remove it",
            );
        }
        self.discard(at, &["uid", "resourceVersion", "fieldPath"]);
    }

    /// Turns a full object reference into `{apiGroup, kind, name}`.
    pub fn reference(&mut self, at: &str) {
        self.template_reference(at);
        if let Some(Value::String(api_version)) = self.take(&format!("{at}/apiVersion")) {
            self.object.put(&format!("{at}/apiGroup"), split_api_version(&api_version).0);
        }
    }

    /// Turns a map of flags into a list of `{name, value}`, sorted by name.
    pub fn arguments(&mut self, at: &str) {
        let Some(Value::Object(flags)) = self.object.at(at) else { return };
        let mut flags: Vec<(&String, &Value)> = flags.iter().collect();
        flags.sort_by_key(|(name, _)| *name);
        let list: Vec<Value> = flags
            .into_iter()
            .map(|(name, value)| {
                let value = if value.is_null() { json!("") } else { value.clone() };
                json!({"name": name, "value": value})
            })
            .collect();
        self.object.put(at, list);
    }

    /// Adds a field that a map lacks, if the map is there.
    pub fn supply(&mut self, at: &str, field: &str, value: Value) {
        if self.object.at(at).is_some_and(|map| map.is_object() && map[field].is_null()) {
            self.object.put(&format!("{at}/{field}"), value);
        }
    }

    /// Fills in a field of a map that is there.
    pub fn default(&mut self, at: &str, field: &str, value: &str) {
        if self.object.at(at).is_some_and(|map| map.is_object() && is_zero(&map[field])) {
            self.object.put(&format!("{at}/{field}"), value);
        }
    }

    /// Writes the quantity `field`, of a map that is there, as Go does: as a string, and also when
    /// it is unset.
    pub fn quantity(&mut self, at: &str, field: &str) {
        let text = self.object.at(at).filter(|map| map.is_object()).map(|map| match &map[field] {
            Value::Null => json!("0"),
            Value::Number(number) => json!(number.to_string()),
            other => other.clone(),
        });
        if let Some(text) = text {
            self.object.put(&format!("{at}/{field}"), text);
        }
    }

    /// v1beta1 cannot tell these from unset, and v1beta2 can.
    pub fn drop_idle_switches(&mut self, at: &str) {
        self.object.edit(|tree| {
            if let Some(value) = tree.pointer_mut(at) {
                crate::api::types::kubeadm::drop_idle_switches(value);
            }
        });
    }

    /// A strategy's type was optional in v1beta1 and is required in v1beta2.
    pub fn imply_rolling_update(&mut self, strategy: &str) {
        let has_limits = self
            .object
            .at(&format!("{strategy}/rollingUpdate"))
            .is_some_and(|limits| !is_zero(limits));
        if has_limits && self.object.text(&format!("{strategy}/type")).is_none() {
            self.object.put(&format!("{strategy}/type"), "RollingUpdate");
        }
    }

    fn fail(&mut self, pointer: &str, message: &str) {
        self.outcome.errors.push(Fault {
            pointer: pointer.to_owned(),
            message: format!("`{}` {message}", dotted(pointer)),
        });
    }
}
