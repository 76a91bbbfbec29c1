use serde_json::{Value, json};

use super::*;

fn convert(group: &str, kind: &str, spec: Value) -> (Value, Conversion) {
    let api_version = format!("{group}/v1beta1");
    let mut object = Object::from(
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": "n"}, "spec": spec}),
    );
    let conversion = to_v1beta2(&mut object);
    assert_eq!(object.version(), "v1beta2");
    (object.spec().clone(), conversion)
}

fn pointers(faults: &[Fault]) -> Vec<&str> {
    faults.iter().map(|fault| fault.pointer.as_str()).collect()
}

#[test]
fn machine_deployment() {
    let (spec, conversion) = convert(
        kinds::CORE_GROUP,
        "MachineDeployment",
        json!({
            "replicas": 0, "minReadySeconds": 5, "revisionHistoryLimit": 2, "selector": {"matchLabels": {}},
            "strategy": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1, "deletePolicy": "Oldest"}},
            "template": {"metadata": {}, "spec": {
                "nodeDrainTimeout": "1h30m", "failureDomain": "",
                "infrastructureRef": {"apiVersion": "i.io/v1", "kind": "T", "name": "t", "namespace": "n", "uid": "1"},
            }},
        }),
    );
    assert_eq!(
        spec,
        json!({
            "replicas": 0, "selector": {}, "deletion": {"order": "Oldest"},
            "rollout": {"strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}},
            "template": {"spec": {
                "minReadySeconds": 5, "deletion": {"nodeDrainTimeoutSeconds": 5400},
                "infrastructureRef": {"apiGroup": "i.io", "kind": "T", "name": "t"},
            }},
        })
    );
    assert_eq!(pointers(&conversion.dropped), ["/spec/revisionHistoryLimit"]);
}

#[test]
fn kubeadm_control_plane() {
    let (spec, conversion) = convert(
        kinds::CONTROL_PLANE_GROUP,
        "KubeadmControlPlane",
        json!({
            "machineTemplate": {"infrastructureRef": {"apiVersion": "i.io/v1", "kind": "T", "name": "t"}, "nodeDeletionTimeout": "0s"},
            "remediationStrategy": {"maxRetry": 2, "retryPeriod": "1.5m"},
            "kubeadmConfigSpec": {
                "clusterConfiguration": {"apiServer": {"extraArgs": {"b": "", "a": "1"}, "timeoutForControlPlane": "20m"}, "dns": {}, "clusterName": "x"},
                "joinConfiguration": {"controlPlane": {}, "discovery": {"timeout": "5m"}, "nodeRegistration": {"taints": []}},
            },
        }),
    );
    assert_eq!(
        spec,
        json!({
            "machineTemplate": {"spec": {
                "infrastructureRef": {"apiGroup": "i.io", "kind": "T", "name": "t"}, "deletion": {"nodeDeletionTimeoutSeconds": 0},
            }},
            "remediation": {"maxRetry": 2, "retryPeriodSeconds": 90},
            "kubeadmConfigSpec": {
                "clusterConfiguration": {"apiServer": {"extraArgs": [{"name": "a", "value": "1"}, {"name": "b", "value": ""}]}},
                "initConfiguration": {"timeouts": {"controlPlaneComponentHealthCheckSeconds": 1200}},
                "joinConfiguration": {
                    "controlPlane": {}, "nodeRegistration": {"taints": []},
                    "timeouts": {"controlPlaneComponentHealthCheckSeconds": 1200, "tlsBootstrapSeconds": 300},
                },
            },
        })
    );
    assert_eq!(
        pointers(&conversion.dropped),
        ["/spec/kubeadmConfigSpec/clusterConfiguration/clusterName"]
    );
}

#[test]
fn cluster_class_and_topology() {
    let old = json!({"apiVersion": "i.io/v1", "kind": "T", "name": "t", "namespace": "n"});
    let new = json!({"apiVersion": "i.io/v1", "kind": "T", "name": "t"});
    let (class, _) = convert(
        kinds::CORE_GROUP,
        "ClusterClass",
        json!({
            "controlPlane": {"ref": old, "machineInfrastructure": {"ref": old}},
            "workers": {"machineDeployments": [{
                "class": "w", "template": {"bootstrap": {"ref": old}},
                "machineHealthCheck": {"maxUnhealthy": "40%", "unhealthyConditions": [{"type": "Ready", "timeout": "300s"}]},
            }]},
            "variables": [{"name": "v", "required": false, "schema": {"openAPIV3Schema": {"default": ""}}}],
        }),
    );
    assert_eq!(
        class,
        json!({
            "controlPlane": {"templateRef": new, "machineInfrastructure": {"templateRef": new}},
            "workers": {"machineDeployments": [{
                "class": "w", "bootstrap": {"templateRef": new},
                "healthCheck": {
                    "checks": {"unhealthyNodeConditions": [{"type": "Ready", "timeoutSeconds": 300}]},
                    "remediation": {"triggerIf": {"unhealthyLessThanOrEqualTo": "40%"}},
                },
            }]},
            "variables": [{"name": "v", "required": false, "schema": {"openAPIV3Schema": {"default": ""}}}],
        })
    );
    let (cluster, _) = convert(
        kinds::CORE_GROUP,
        "Cluster",
        json!({"topology": {
            "class": "c", "controlPlane": {"machineHealthCheck": {"enable": false}}, "variables": [{"name": "v", "value": []}],
        }}),
    );
    assert_eq!(
        cluster,
        json!({"topology": {
            "classRef": {"name": "c"}, "controlPlane": {"healthCheck": {"enabled": false}}, "variables": [{"name": "v", "value": []}],
        }})
    );
}

#[test]
fn what_cannot_be_converted_is_an_error() {
    let (_, conversion) = convert(
        kinds::CORE_GROUP,
        "Machine",
        json!({
            "infrastructureRef": {"apiVersion": "i.io/v1", "kind": "T", "name": "t", "namespace": "other"}, "nodeDrainTimeout": "soon",
        }),
    );
    assert_eq!(
        pointers(&conversion.errors),
        ["/spec/infrastructureRef/namespace", "/spec/nodeDrainTimeout"]
    );
}

/// Each row is what upstream's webhook gives; `tests/conversion.rs` asks it.
#[test]
fn empty_and_false_values() {
    let pool = json!({"template": {"spec": {"bootstrap": {"dataSecretName": ""}}}});
    let taint =
        |taint: Value| json!({"joinConfiguration": {"nodeRegistration": {"taints": [taint]}}});
    for (group, kind, written, converted) in [
        (kinds::CORE_GROUP, "MachinePool", pool.clone(), pool),
        (
            kinds::CORE_GROUP,
            "MachineDeployment",
            json!({"paused": false, "replicas": 0}),
            json!({"replicas": 0}),
        ),
        (
            kinds::CORE_GROUP,
            "ClusterClass",
            json!({"patches": [{"external": {"generateExtension": "a", "settings": {"b": ""}}}]}),
            json!({"patches": [{"external": {"generatePatchesExtension": "a", "settings": {"b": ""}}}]}),
        ),
        (
            kinds::BOOTSTRAP_GROUP,
            "KubeadmConfigTemplate",
            json!({"template": {"spec": {}}}),
            Value::Null,
        ),
        (
            kinds::BOOTSTRAP_GROUP,
            "KubeadmConfig",
            taint(json!({"key": "a", "value": ""})),
            taint(json!({"key": "a"})),
        ),
        (
            kinds::BOOTSTRAP_GROUP,
            "KubeadmConfig",
            json!({"files": [{"path": "/a", "append": false}], "users": [{"lockPassword": false}]}),
            json!({"files": [{"path": "/a"}], "users": [{"lockPassword": false}]}),
        ),
    ] {
        assert_eq!(convert(group, kind, written).0, converted, "{kind}");
    }
}
