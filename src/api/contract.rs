//! Reads providers' objects as either version of Cluster API's provider contract lays them out.

use super::types::cluster::{Endpoint, FailureDomain};
use crate::api::view::{ClusterView, ControlPlaneView};
use crate::object::condition::{ConditionStatus, READY};
use crate::object::{Json, Key, Object, kinds, names};

fn reports(object: &Object, current: &str, older: &str) -> bool {
    let status = object.value("/status");
    status["initialization"][current].as_bool().or(status[older].as_bool()).unwrap_or(false)
}

pub fn is_provisioned(infrastructure: &Object) -> bool {
    reports(infrastructure, "provisioned", "ready")
}

pub fn is_initialized(control_plane: &Object) -> bool {
    reports(control_plane, "controlPlaneInitialized", "initialized")
}

pub fn data_secret(bootstrap: &Object) -> Option<&str> {
    if !reports(bootstrap, "dataSecretCreated", "ready") {
        return None;
    }
    bootstrap.text("/status/dataSecretName")
}

pub fn provider_id(machine: &Object) -> Option<&str> {
    machine.text("/spec/providerID").filter(|id| !id.is_empty())
}

/// The endpoint, if it has both a host and a port.
pub fn endpoint(object: &Object) -> Option<Endpoint> {
    let endpoint: Endpoint = object.typed("/spec/controlPlaneEndpoint").ok()?;
    if endpoint.host.as_ref().is_some_and(|host| !host.is_empty()) && endpoint.port > Some(0) {
        Some(endpoint)
    } else {
        None
    }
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
    match object.condition(READY) {
        Some(ready) if ready.status != ConditionStatus::True => {
            let cause = if ready.message.is_empty() { ready.reason } else { ready.message };
            Some(format!("{} is not ready: {cause}", object.key()))
        }
        _ => {
            if is_initialized {
                None
            } else {
                Some(format!("waiting for {}", object.key()))
            }
        }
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
    let view = ControlPlaneView(control_plane);
    let Some(wanted) = view.version() else { return false };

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
    match view.reported_versions() {
        each if each.is_empty() => view.reported_version().is_some_and(is_behind),
        each => each.into_iter().any(is_behind),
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
        || cluster.is_some_and(|cluster| ClusterView(cluster).is_paused())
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
