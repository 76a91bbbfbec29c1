//! What a MachineClass, and a pool's reference to one, may say.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::api::schema::{Fault, Schema};
use crate::object::{Json, Object, kinds};

/// The autoscaler's name for each part of a capacity.
const CAPACITY: [(&str, &str); 6] = [
    ("cpu", "cpu"),
    ("memory", "memory"),
    ("disk", "ephemeral-disk"),
    ("gpus", "gpu-count"),
    ("gpuType", "gpu-type"),
    ("maxPods", "maxPods"),
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Class {
    pub infrastructure: Template,
    pub bootstrap: Option<Bootstrap>,
    #[serde(default)]
    pub capacity: BTreeMap<String, Value>,
    #[serde(default)]
    pub on_change: OnChange,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Template {
    pub api_version: String,
    pub kind: String,
    #[serde(default)]
    pub spec: Value,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Bootstrap {
    Template(Template),
    Script { script: Script },
}

#[derive(Deserialize)]
pub enum Script {
    #[serde(rename = "configMapKeyRef")]
    ConfigMap(Source),
    #[serde(rename = "secretKeyRef")]
    Secret(Source),
}

#[derive(Deserialize)]
pub struct Source {
    pub name: String,
    pub key: String,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
pub enum OnChange {
    #[default]
    Rollout,
    NewMachinesOnly,
}

fn fields(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

fn capacity_schema() -> Value {
    fields(
        CAPACITY
            .into_iter()
            .map(|(name, _)| (name, json!({"x-kubernetes-preserve-unknown-fields": true})))
            .collect(),
    )
}

fn template_fields() -> Value {
    let spec = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    json!({"apiVersion": {"type": "string"}, "kind": {"type": "string"}, "spec": spec})
}

impl Class {
    pub fn of(object: &Object) -> Result<Self, Vec<Fault>> {
        let fault = |pointer: &str, message: &str| {
            vec![Fault { pointer: pointer.to_owned(), message: message.to_owned() }]
        };
        if object.version() != kinds::OWN_VERSION {
            return Err(fault(
                "/apiVersion",
                "Remuda does not read this version; use remuda.dev/v1alpha1",
            ));
        }

        let source = fields(json!({"name": {"type": "string"}, "key": {"type": "string"}}));
        let mut bootstrap = template_fields();
        bootstrap["script"] = fields(json!({"configMapKeyRef": source, "secretKeyRef": source}));
        let spec = fields(json!({
            "infrastructure": fields(template_fields()),
            "bootstrap": fields(bootstrap),
            "capacity": capacity_schema(),
            "onChange": {"type": "string"},
        }));
        let faults = check(object, "/spec", spec);
        if !faults.is_empty() {
            return Err(faults);
        }

        let parts: [(&str, bool, &str); 3] = [
            (
                "/spec/infrastructure",
                object.typed::<Template>("/spec/infrastructure").is_ok(),
                "give `infrastructure` an apiVersion, a kind and a spec",
            ),
            (
                "/spec/onChange",
                fits::<OnChange>(object, "/spec/onChange"),
                "`onChange` is Rollout or NewMachinesOnly",
            ),
            (
                "/spec/bootstrap",
                fits::<Bootstrap>(object, "/spec/bootstrap")
                    && (!object.has("/spec/bootstrap/script")
                        || !object.has("/spec/bootstrap/kind")),
                "give `bootstrap` either an apiVersion, a kind and a spec, or a `script` with one \
                 configMapKeyRef or secretKeyRef",
            ),
        ];
        match parts.into_iter().find(|(_, is_sound, _)| !is_sound) {
            Some((pointer, _, message)) => Err(fault(pointer, message)),
            None => object.typed("/spec").map_err(|error| fault("/spec", &error.to_string())),
        }
    }
}

fn fits<T: DeserializeOwned>(object: &Object, pointer: &str) -> bool {
    object.at(pointer).is_none_or(|value| T::deserialize(value).is_ok())
}

pub fn check_reference(pool: &Object, pointer: &str) -> Vec<Fault> {
    let mut known = template_fields();
    for field in ["apiGroup", "name", "namespace"] {
        known[field] = json!({"type": "string"});
    }
    known["capacity"] = capacity_schema();
    let mut faults = check(pool, pointer, fields(known));
    faults.retain(|fault| pool.at(&fault.pointer) != Some(&Value::Null));
    faults
}

fn check(object: &Object, pointer: &str, mut schema: Value) -> Vec<Fault> {
    for step in pointer.rsplit('/').filter(|step| !step.is_empty()) {
        schema =
            json!({"x-kubernetes-preserve-unknown-fields": true, "properties": {step: schema}});
    }

    let capacity = format!("{pointer}/capacity");
    let amounts = object
        .entries(&capacity)
        .filter(|(name, value)| *name != "gpuType" && !value.is_null() && !is_quantity(value));
    let amiss = amounts.map(|(name, _)| Fault {
        pointer: format!("{capacity}/{name}"),
        message: format!("`{name}` takes a quantity, such as 8, 500m or 32Gi"),
    });
    Schema::complete(&schema).check(object).into_iter().chain(amiss).collect()
}

fn is_quantity(value: &Value) -> bool {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    number.parse::<f64>().is_ok_and(|number| number >= 0.0)
        && ["", "m", "k", "M", "G", "T", "P", "Ki", "Mi", "Gi", "Ti", "Pi"].contains(&unit)
}

/// The annotations that let the autoscaler scale a pool from zero.
pub fn capacity_annotations(capacity: &Value) -> impl Iterator<Item = (String, String)> {
    CAPACITY.into_iter().filter(|(name, _)| !capacity[name].is_null()).map(|(name, annotation)| {
        let text =
            capacity[name].as_str().map_or_else(|| capacity[name].to_string(), str::to_owned);
        (format!("capacity.cluster-autoscaler.kubernetes.io/{annotation}"), text)
    })
}
