//! The only changes that Remuda makes to what an author wrote.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::json::{child, is_zero};
use super::{Json, Kind, Object, kinds, names};

/// What the server sets, and a manifest saved from `kubectl get` still carries.
const SERVER_FIELDS: &[&str] = &[
    "/status",
    "/metadata/creationTimestamp",
    "/metadata/deletionGracePeriodSeconds",
    "/metadata/deletionTimestamp",
    "/metadata/generation",
    "/metadata/managedFields",
    "/metadata/resourceVersion",
    "/metadata/selfLink",
    "/metadata/uid",
    "/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration",
];

/// Maps of strings, in which `key:` means an empty string.
const STRING_MAPS: &[&str] = &["labels", "annotations", "matchLabels", "data", "stringData"];

/// Returns the pointers of the nulls that it took out, since in a free-form value they have to go
/// back.
pub fn normalize(object: &mut Object) -> Vec<String> {
    for pointer in SERVER_FIELDS {
        object.cut(pointer);
    }
    for name in names::BOOKKEEPING.into_iter().chain([names::BRAND]) {
        object.cut(&child("/metadata/annotations", name));
    }

    let nulls = nulls(object.tree());
    object.edit(|tree| drop_nulls(tree, ""));
    let kind = object.kind();
    if kind == kinds::SECRET {
        encode_string_data(object);
    }
    if kind.is_cluster_api() {
        drop_empty_endpoint(object);
    }

    if kind.is_worker_pool() {
        fill_selector(object);
    }
    if let Some(pointer) = version_pointer(object)
        && let Some(version) = object
            .text(pointer)
            .filter(|text| text.starts_with(|first: char| first.is_ascii_digit()))
    {
        let version = format!("v{version}");
        object.put(pointer, version);
    }
    nulls
}

/// Where the kinds that upstream's webhooks default keep their Kubernetes version.
pub fn version_pointer(object: &Object) -> Option<&'static str> {
    let kind = object.kind();
    if kind.is_worker_pool() || kind == kinds::MACHINE_POOL {
        Some("/spec/template/spec/version")
    } else if kind == kinds::CLUSTER {
        Some("/spec/topology/version")
    } else if kind == kinds::MACHINE
        || kind == kinds::SIM_CONTROL_PLANE
        || kind.name == "KubeadmControlPlane"
    {
        Some("/spec/version")
    } else {
        None
    }
}

/// Of fields. A null that is an item of a list stays in any case.
fn nulls(value: &Value) -> Vec<String> {
    let under = |step: &str, inner: Vec<String>| {
        inner.into_iter().map(|rest| child("", step) + &rest).collect::<Vec<_>>()
    };
    let in_fields = value.entries("").flat_map(|(name, inner)| {
        under(name, if inner.is_null() { vec![String::new()] } else { nulls(inner) })
    });
    let in_items =
        value.items("").iter().map(nulls).enumerate().filter(|(_, found)| !found.is_empty());
    in_fields.chain(in_items.flat_map(|(index, found)| under(&index.to_string(), found))).collect()
}

/// The free-form values that are known without a schema.
pub fn is_known_free_form(kind: &Kind, pointer: &str) -> bool {
    let is_in_value = |lists: &[&str]| {
        lists.iter().any(|list| pointer.contains(list)) && pointer.contains("/value/")
    };
    *kind == kinds::FLUX_RELEASE && pointer.starts_with("/spec/values/")
        || *kind == kinds::CLUSTER && is_in_value(&["/variables/"])
        || *kind == kinds::CLUSTER_CLASS && is_in_value(&["/jsonPatches/"])
}

fn drop_nulls(value: &mut Value, field: &str) {
    match value {
        Value::Object(fields) => fields.retain(|name, inner| {
            if inner.is_null() && STRING_MAPS.contains(&field) {
                *inner = json!("");
            } else if inner.is_null() && name == "spec" {
                // Many schemas require a spec, however empty.
                *inner = json!({});
            }
            drop_nulls(inner, name);
            !inner.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| drop_nulls(item, "")),
        _ => {}
    }
}

/// Values of another type stay behind, for validation to name.
fn encode_string_data(secret: &mut Object) {
    let plain: Vec<(String, String)> = secret
        .entries("/stringData")
        .filter_map(|(name, value)| Some((name.clone(), BASE64_STANDARD.encode(value.as_str()?))))
        .collect();
    for (name, encoded) in plain {
        secret.cut(&child("/stringData", &name));
        secret.put(&child("/data", &name), encoded);
    }
    if secret.at("/stringData").is_some_and(is_zero) {
        secret.cut("/stringData");
    }
}

/// A forced apply of `host: ""` would wipe the endpoint that the provider filled in.
fn drop_empty_endpoint(object: &mut Object) {
    for pointer in [
        "/spec/controlPlaneEndpoint/host",
        "/spec/controlPlaneEndpoint/port",
        "/spec/controlPlaneEndpoint",
    ] {
        if object.at(pointer).is_some_and(is_zero) {
            object.cut(pointer);
        }
    }
}

fn fill_selector(pool: &mut Object) {
    let Some(cluster) = pool.text("/spec/clusterName").map(str::to_owned) else { return };
    let mut labels = vec![(names::CLUSTER_NAME, cluster)];
    let selects = |part: &str| !is_zero(&pool.value("/spec/selector")[part]);
    if !selects("matchLabels") && !selects("matchExpressions") {
        let label =
            if pool.is(&kinds::MACHINE_SET) { names::SET_NAME } else { names::DEPLOYMENT_NAME };
        labels.push((label, pool.name().to_owned()));
    }
    for (label, value) in labels {
        pool.put(&child("/spec/selector/matchLabels", label), value.as_str());
        pool.put(&child("/spec/template/metadata/labels", label), value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn normalized(value: Value) -> Object {
        let mut object = Object::from(value);
        normalize(&mut object);
        let once = object.clone();
        normalize(&mut object);
        assert_eq!(object, once, "normalizing twice changes nothing");
        object
    }

    #[test]
    fn a_deployment_gets_upstreams_selector_and_version() {
        let pool = normalized(json!({
            "apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "MachineDeployment", "metadata": {"name": "w"},
            "spec": {"clusterName": "c", "selector": {"matchLabels": null}, "template": {"spec": {"version": "1.34.3"}}},
        }));
        let labels =
            json!({"cluster.x-k8s.io/cluster-name": "c", "cluster.x-k8s.io/deployment-name": "w"});
        assert_eq!(*pool.value("/spec/selector/matchLabels"), labels);
        assert_eq!(
            *pool.value("/spec/template"),
            json!({"metadata": {"labels": labels}, "spec": {"version": "v1.34.3"}})
        );
        assert_eq!(pool.spec().get("replicas"), None);
    }

    #[test]
    fn only_the_empty_parts_of_an_endpoint_go() {
        let spec = |endpoint: Value| {
            let object = json!({"apiVersion": "infrastructure.cluster.x-k8s.io/v1", "kind": "X", "spec": {"controlPlaneEndpoint": endpoint}});
            normalized(object).spec().clone()
        };
        assert_eq!(spec(json!({"host": "", "port": 0})), json!({}));
        assert_eq!(
            spec(json!({"host": "", "port": 443})),
            json!({"controlPlaneEndpoint": {"port": 443}})
        );
    }

    #[test]
    fn string_data_becomes_data_and_wins() {
        let secret = normalized(
            json!({"apiVersion": "v1", "kind": "Secret", "data": {"a": "eA=="}, "stringData": {"a": "hi", "b": null}}),
        );
        assert_eq!(
            *secret.tree(),
            json!({"apiVersion": "v1", "kind": "Secret", "data": {"a": "aGk=", "b": ""}})
        );
    }
}
