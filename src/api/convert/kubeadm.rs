//! Conversion of the kubeadm bootstrap and control-plane kinds.

use serde_json::{Value, json};

use super::core::node_timeouts;
use super::editor::Editor;
use crate::api::types::kubeadm::is_flag_list;
use crate::object::Json;

pub fn config(editor: &mut Editor, at: &str) {
    let cluster = format!("{at}/clusterConfiguration");
    let init = format!("{at}/initConfiguration");
    let join = format!("{at}/joinConfiguration");
    for part in [&cluster, &init, &join] {
        editor.discard(part, &["apiVersion", "kind"]);
    }

    editor.removed(at, &["useExperimentalRetryJoin"]);
    editor.removed(&cluster, &["networking", "kubernetesVersion", "clusterName"]);
    for component in ["apiServer", "controllerManager", "scheduler", "etcd/local"] {
        editor.arguments(&format!("{cluster}/{component}/extraArgs"));
        for variable in editor.each(&format!("{cluster}/{component}/extraEnvs")) {
            editor.quantity(&format!("{variable}/valueFrom/resourceFieldRef"), "divisor");
        }
    }

    for part in [&init, &join] {
        editor.arguments(&format!("{part}/nodeRegistration/kubeletExtraArgs"));
    }
    editor.drop_idle_switches(at);
    let health = "timeouts/controlPlaneComponentHealthCheckSeconds";
    editor.seconds(
        at,
        "clusterConfiguration/apiServer/timeoutForControlPlane",
        &format!("initConfiguration/{health}"),
    );

    editor.copy(&format!("{init}/{health}"), &format!("{join}/{health}"));
    editor.seconds(&join, "discovery/timeout", "timeouts/tlsBootstrapSeconds");
    for token in editor.each(&format!("{init}/bootstrapTokens")) {
        editor.seconds(&token, "ttl", "ttlSeconds");
    }
}

pub fn control_plane(editor: &mut Editor, at: &str) {
    config(editor, &format!("{at}/kubeadmConfigSpec"));
    editor.reference(&format!("{at}/machineTemplate/infrastructureRef"));
    node_timeouts(editor, &format!("{at}/machineTemplate"));
    editor.seconds(at, "remediationStrategy/retryPeriod", "remediationStrategy/retryPeriodSeconds");
    editor.seconds(
        at,
        "remediationStrategy/minHealthyPeriod",
        "remediationStrategy/minHealthyPeriodSeconds",
    );

    editor.rename(
        at,
        &[
            ("machineTemplate/infrastructureRef", "machineTemplate/spec/infrastructureRef"),
            ("machineTemplate/readinessGates", "machineTemplate/spec/readinessGates"),
            ("machineTemplate/taints", "machineTemplate/spec/taints"),
            ("machineTemplate/deletion", "machineTemplate/spec/deletion"),
            ("rolloutStrategy", "rollout/strategy"),
            ("rolloutAfter", "rollout/after"),
            ("rolloutBefore", "rollout/before"),
            ("remediationStrategy", "remediation"),
            ("machineNamingStrategy", "machineNaming"),
        ],
    );
    editor.imply_rolling_update(&format!("{at}/rollout/strategy"));
}

pub fn control_plane_template(editor: &mut Editor) {
    // v1beta1's schema has this default. A class that names the template at v1beta1 would add it,
    // which its webhook refuses, and no Cluster of that class would ever be made.
    let strategy = json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1}});
    editor.supply("/spec/template/spec", "rolloutStrategy", strategy);
    editor.default("/spec/template/spec/rolloutStrategy", "type", "RollingUpdate");
    control_plane(editor, "/spec/template/spec");
}

/// Of the fields that moved, these are the only ones that patches add to.
pub fn arguments_as_maps(value: &mut Value) {
    for (name, inner) in value.as_object_mut().into_iter().flatten() {
        if is_flag_list(name) && inner.is_array() {
            let pair = |flag: &Value| Some((flag.text("/name")?.to_owned(), flag["value"].clone()));
            *inner = inner.items("").iter().filter_map(pair).collect();
        } else {
            arguments_as_maps(inner);
        }
    }
}
