//! What v1beta1 takes to mean "not set". v1beta2 refuses much of it, and upstream's conversion
//! leaves it out.

use serde_json::Value;

use crate::object::json::is_zero;

/// Maps of the user's own data, in which an empty value is a value.
const OWN_DATA: [&str; 5] = ["annotations", "config", "labels", "matchLabels", "settings"];
/// Switches and numbers that have no pointer in v1beta1, beside kubeadm's idle switches.
const UNSET_WHEN_ZERO: [&str; 10] = [
    "apiServerPort",
    "bindPort",
    "certificatesExpiryDays",
    "controlPlane",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "infrastructureCluster",
    "uniqueItems",
    "x-kubernetes-int-or-string",
    "x-kubernetes-preserve-unknown-fields",
];

/// `owner` is the field that holds `value`, or the list that it is an item of.
pub fn drop_empty(value: &mut Value, owner: &str) {
    match value {
        // The names are the user's, and each value is a schema.
        Value::Object(fields) if owner == "properties" => {
            for schema in fields.values_mut() {
                drop_empty(schema, "");
            }
        }
        Value::Object(fields) => fields.retain(|name, inner| {
            let is_opaque = OWN_DATA.contains(&name.as_str())
                || matches!(name.as_str(), "value" | "default" | "example" | "enum");
            if !is_opaque {
                drop_empty(inner, name);
            }
            match inner {
                _ if !is_zero(inner) => true,
                Value::Bool(_) | Value::Number(_) => {
                    owner == "featureGates" || !UNSET_WHEN_ZERO.contains(&name.as_str())
                }
                _ => means_something(owner, name, inner),
            }
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| drop_empty(item, owner)),
        _ => {}
    }
}

/// For an empty string, list or map.
fn means_something(owner: &str, name: &str, empty: &Value) -> bool {
    match name {
        "value" => !matches!(owner, "taints" | "extraEnvs"),
        "default" | "example" | "taints" | "clusterSelector" | "namespaceSelector" | "selector"
        | "openAPIV3Schema" => true,
        "valueFrom"
        | "machineDeploymentClass"
        | "machinePoolClass"
        | "additionalProperties"
        | "items"
        | "not" => empty.is_object(),
        "controlPlane" => owner == "joinConfiguration" && empty.is_object(),
        "external" => owner == "patches" && empty.is_object(),
        // Kubernetes' own types require these, however empty.
        "key" | "operator" | "path" | "volumeName" | "fieldPath" | "resource" => {
            owner.ends_with("Ref") || matches!(owner, "matchExpressions" | "taints")
        }
        // A managed pool says so that it has no bootstrap provider.
        "dataSecretName" => empty.is_string(),
        "effect" => owner == "taints",
        "name" => owner == "extraEnvs",
        _ => false,
    }
}
