//! Conversion of the kinds in `cluster.x-k8s.io`.

use super::editor::Editor;

pub fn cluster(editor: &mut Editor) {
    editor.reference("/spec/infrastructureRef");
    editor.reference("/spec/controlPlaneRef");
    editor.unset_if_zero("/spec/paused");
    let at = "/spec/topology";
    editor.rename(at, &[("class", "classRef/name"), ("classNamespace", "classRef/namespace")]);
    editor.removed(at, &["rolloutAfter"]);

    let mut variables = editor.each("/spec/topology/variables");
    for part in parts(editor, at) {
        topology_part(editor, &part);
        variables.extend(editor.each(&format!("{part}/variables/overrides")));
    }

    for variable in variables {
        editor.removed(&variable, &["definitionFrom"]);
    }
}

pub fn cluster_class(editor: &mut Editor) {
    editor.rename("/spec", &[("infrastructureNamingStrategy", "infrastructure/naming")]);
    let mut templates = vec!["/spec/infrastructure".to_owned()];
    for part in parts(editor, "/spec") {
        editor.rename(
            &part,
            &[
                ("template/metadata", "metadata"),
                ("template/bootstrap", "bootstrap"),
                ("template/infrastructure", "infrastructure"),
                ("namingStrategy", "naming"),
            ],
        );

        topology_part(editor, &part);
        templates.extend(
            ["", "/machineInfrastructure", "/bootstrap", "/infrastructure"]
                .map(|slot| format!("{part}{slot}")),
        );
    }

    for template in templates {
        editor.template_reference(&format!("{template}/ref"));
        editor.rename(&template, &[("ref", "templateRef")]);
    }

    for patch in editor.each("/spec/patches") {
        let extensions = [
            ("generateExtension", "generatePatchesExtension"),
            ("validateExtension", "validateTopologyExtension"),
        ];
        editor.rename(&format!("{patch}/external"), &extensions);
    }

    for variable in editor.each("/spec/variables") {
        editor.rename(&variable, &[("metadata", "deprecatedV1Beta1Metadata")]);
    }
}

/// The control plane and each group of workers in a class or a topology.
fn parts(editor: &Editor, at: &str) -> Vec<String> {
    let mut parts = vec![format!("{at}/controlPlane")];
    parts.extend(editor.each(&format!("{at}/workers/machineDeployments")));
    parts.extend(editor.each(&format!("{at}/workers/machinePools")));
    parts
}

fn topology_part(editor: &mut Editor, at: &str) {
    node_timeouts(editor, at);
    health_check(editor, &format!("{at}/machineHealthCheck"));
    editor.rename(
        at,
        &[
            ("machineHealthCheck/enable", "machineHealthCheck/enabled"),
            ("machineHealthCheck", "healthCheck"),
            ("strategy/remediation/maxInFlight", "healthCheck/remediation/maxInFlight"),
            ("strategy/rollingUpdate/deletePolicy", "deletion/order"),
            ("strategy", "rollout/strategy"),
        ],
    );
    editor.imply_rolling_update(&format!("{at}/rollout/strategy"));
}

pub fn machine_deployment(editor: &mut Editor) {
    editor.unset_if_zero("/spec/paused");
    editor.rename(
        "/spec",
        &[
            ("strategy/remediation", "remediation"),
            ("strategy/rollingUpdate/deletePolicy", "deletion/order"),
            ("strategy", "rollout/strategy"),
            ("rolloutAfter", "rollout/after"),
        ],
    );
    editor.imply_rolling_update("/spec/rollout/strategy");
    editor.removed("/spec", &["revisionHistoryLimit", "progressDeadlineSeconds"]);
    machine_group(editor);
}

pub fn machine_set(editor: &mut Editor) {
    editor.unset_if_zero("/spec/minReadySeconds");
    machine_group(editor);
}

/// What MachineDeployments, MachineSets and MachinePools share.
pub fn machine_group(editor: &mut Editor) {
    editor.rename(
        "/spec",
        &[
            ("minReadySeconds", "template/spec/minReadySeconds"),
            ("deletePolicy", "deletion/order"),
            ("machineNamingStrategy", "machineNaming"),
        ],
    );
    machine(editor, "/spec/template/spec");
}

pub fn machine(editor: &mut Editor, at: &str) {
    editor.reference(&format!("{at}/infrastructureRef"));
    editor.reference(&format!("{at}/bootstrap/configRef"));
    node_timeouts(editor, at);
}

pub fn node_timeouts(editor: &mut Editor, at: &str) {
    for timeout in ["nodeDrainTimeout", "nodeVolumeDetachTimeout", "nodeDeletionTimeout"] {
        editor.seconds(at, timeout, &format!("deletion/{timeout}Seconds"));
    }
}

pub fn health_check(editor: &mut Editor, at: &str) {
    for list in ["unhealthyConditions", "unhealthyMachineConditions"] {
        for condition in editor.each(&format!("{at}/{list}")) {
            editor.seconds(&condition, "timeout", "timeoutSeconds");
        }
    }

    editor.seconds(at, "nodeStartupTimeout", "checks/nodeStartupTimeoutSeconds");
    editor.template_reference(&format!("{at}/remediationTemplate"));
    editor.rename(
        at,
        &[
            ("unhealthyConditions", "checks/unhealthyNodeConditions"),
            ("unhealthyMachineConditions", "checks/unhealthyMachineConditions"),
            ("maxUnhealthy", "remediation/triggerIf/unhealthyLessThanOrEqualTo"),
            ("unhealthyRange", "remediation/triggerIf/unhealthyInRange"),
            ("remediationTemplate", "remediation/templateRef"),
        ],
    );
}
