//! Reads providers' objects as either version of Cluster API's provider contract lays them out.

use super::cluster::Endpoint;
use super::{Json, Key, Object, kinds, names};

fn reports(object: &Object, current: &str, older: &str) -> bool {
    let status = &object["status"];
    status["initialization"][current].as_bool().or(status[older].as_bool()).unwrap_or(false)
}

pub fn is_provisioned(infrastructure: &Object) -> bool {
    reports(infrastructure, "provisioned", "ready")
}

pub fn is_initialized(control_plane: &Object) -> bool {
    reports(control_plane, "controlPlaneInitialized", "initialized")
}

pub fn data_secret(bootstrap: &Object) -> Option<&str> {
    bootstrap.text("/status/dataSecretName").filter(|_| reports(bootstrap, "dataSecretCreated", "ready"))
}

pub fn provider_id(machine: &Object) -> Option<&str> {
    machine.text("/spec/providerID").filter(|id| !id.is_empty())
}

/// The endpoint, if it has both a host and a port.
pub fn endpoint(object: &Object) -> Option<Endpoint> {
    let endpoint: Endpoint = object.typed("/spec/controlPlaneEndpoint").ok()?;
    (endpoint.host.as_ref().is_some_and(|host| !host.is_empty()) && endpoint.port > Some(0)).then_some(endpoint)
}

pub fn kubeconfig_secret(cluster: &Key) -> Key {
    kinds::SECRET.key(&cluster.namespace, &format!("{}-kubeconfig", cluster.name))
}

pub fn is_paused(object: &Object, cluster: Option<&Object>) -> bool {
    object.annotation(names::PAUSED).is_some() || cluster.is_some_and(|cluster| cluster.flag("/spec/paused"))
}

/// The object that `template` describes, named and labelled after `machine` and owned by it from birth.
pub fn clone_for(machine: &Object, template: &Object, key: &Key) -> Object {
    let mut clone = Object::new(key, template.version());
    clone.put("/spec", template.pointer("/spec/template/spec").cloned().unwrap_or_else(|| serde_json::json!({})));
    for (source, at) in [(template, "/spec/template/metadata"), (machine, "/metadata")] {
        for map in ["labels", "annotations"] {
            for (name, value) in source.entries(&format!("{at}/{map}")) {
                clone.put(&super::json::child(&format!("/metadata/{map}"), name), value.clone());
            }
        }
    }
    clone.annotate(names::CLONED_FROM_NAME, template.name());
    clone.annotate(names::CLONED_FROM_KIND, &template.kind().to_string());
    clone.put("/metadata/ownerReferences", vec![machine.as_owner(true)]);
    clone
}
