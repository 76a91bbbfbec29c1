//! Reads providers' objects as either version of Cluster API's provider contract lays them out.

use super::types::cluster::{Endpoint, FailureDomain};
use crate::object::condition::ConditionStatus;
use crate::object::{Json, Key, Object, kinds, names};

/// Where a Cluster names the two objects that it is built on.
pub const CLUSTER_PARTS: [&str; 2] = ["/spec/infrastructureRef", "/spec/controlPlaneRef"];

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
    bootstrap
        .text("/status/dataSecretName")
        .filter(|_| reports(bootstrap, "dataSecretCreated", "ready"))
}

pub fn provider_id(machine: &Object) -> Option<&str> {
    machine.text("/spec/providerID").filter(|id| !id.is_empty())
}

/// The endpoint, if it has both a host and a port.
pub fn endpoint(object: &Object) -> Option<Endpoint> {
    let endpoint: Endpoint = object.typed("/spec/controlPlaneEndpoint").ok()?;
    (endpoint.host.as_ref().is_some_and(|host| !host.is_empty()) && endpoint.port > Some(0))
        .then_some(endpoint)
}

/// The older contract has them in a map by name.
pub fn failure_domains(infrastructure: &Object) -> Vec<FailureDomain> {
    const AT: &str = "/status/failureDomains";
    let by_name = infrastructure.entries(AT).filter_map(|(name, domain)| {
        Some(FailureDomain { name: name.clone(), ..domain.typed("").ok()? })
    });
    by_name
        .chain(infrastructure.items(AT).iter().filter_map(|domain| domain.typed("").ok()))
        .collect()
}

/// Why a provider's object is not ready, if it is not.
/// Without a Ready condition, being initialized will do.
pub fn unreadiness(object: &Object, is_initialized: bool) -> Option<String> {
    match object.condition("Ready") {
        Some(ready) if ready.status != ConditionStatus::True => {
            let cause = if ready.message.is_empty() { ready.reason } else { ready.message };
            Some(format!("{} is not ready: {cause}", object.key()))
        }
        _ => (!is_initialized).then(|| format!("waiting for {}", object.key())),
    }
}

/// Whether a control plane has yet to reach the version in its spec.
/// Hosted ones may leave the patch level out, or be ahead.
pub fn is_upgrading(control_plane: &Object) -> bool {
    let numbers = |text: &str| -> Vec<u64> {
        text.trim_start_matches('v')
            .split(['.', '-', '+'])
            .take(3)
            .map_while(|part| part.parse().ok())
            .collect()
    };
    let Some(wanted) = control_plane.text("/spec/version") else { return false };
    let is_behind = |running: &str| {
        let builds = wanted.split_once('+').zip(running.split_once('+'));
        match numbers(wanted)
            .into_iter()
            .zip(numbers(running))
            .find(|(wanted, running)| wanted != running)
        {
            Some((wanted, running)) => wanted > running,
            None => builds.is_some_and(|((_, wanted), (_, running))| wanted != running),
        }
    };
    match control_plane.items("/status/versions") {
        [] => control_plane.text("/status/version").is_some_and(is_behind),
        each => each.iter().filter_map(|entry| entry.text("/version")).any(is_behind),
    }
}

/// A control plane says this on the Machine or on its bootstrap object.
pub fn certificates_expiry(
    machine: &Object,
    bootstrap: Option<&Object>,
) -> Option<jiff::Timestamp> {
    [machine]
        .into_iter()
        .chain(bootstrap)
        .find_map(|object| object.annotation(names::CERTIFICATES_EXPIRY)?.parse().ok())
}

pub fn kubeconfig_secret(cluster: &Key) -> Key {
    kinds::SECRET.key(&cluster.namespace, &format!("{}-kubeconfig", cluster.name))
}

pub fn is_paused(object: &Object, cluster: Option<&Object>) -> bool {
    object.annotation(names::PAUSED).is_some()
        || cluster.is_some_and(|cluster| cluster.flag("/spec/paused"))
}

/// The object that `template` describes.
pub fn clone_for(template: &Object, key: &Key) -> Object {
    let mut clone = Object::new(key, template.version());
    clone.put(
        "/spec",
        template.at("/spec/template/spec").cloned().unwrap_or_else(|| serde_json::json!({})),
    );
    for map in ["labels", "annotations"] {
        for (name, value) in template.entries(&format!("/spec/template/metadata/{map}")) {
            clone
                .put(&crate::object::json::child(&format!("/metadata/{map}"), name), value.clone());
        }
    }
    clone.annotate(names::CLONED_FROM_NAME, template.name());
    clone.annotate(names::CLONED_FROM_KIND, &template.kind().to_string());
    clone
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_control_plane_that_is_behind_its_spec_is_upgrading() {
        for (wanted, status, expected) in [
            ("v1.34.3", json!({}), false),
            ("v1.34.3", json!({"version": "v1.33.9"}), true),
            ("v1.33.1", json!({"version": "v1.33.5"}), false),
            ("v1.33", json!({"version": "v1.33.5-eks-1"}), false),
            ("v1.33.1+rke2r2", json!({"version": "v1.33.1+rke2r1"}), true),
            ("v1.33.1", json!({"version": "v1.33.1+k0s.0"}), false),
            (
                "v1.34.3",
                json!({"versions": [{"version": "v1.34.2"}, {"version": "v1.34.3"}]}),
                true,
            ),
            ("v1.34.3", json!({"version": "v1.34.2", "versions": [{"version": "v1.34.3"}]}), false),
        ] {
            let plane = Object::from(json!({"spec": {"version": wanted}, "status": status}));
            assert_eq!(is_upgrading(&plane), expected, "{wanted} {status}");
        }
    }
}
