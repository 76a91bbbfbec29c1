//! Names, taints, drain rules and remediation by another controller.

use serde_json::{Value, json};

use crate::harness::*;

fn running_with(edit: impl FnOnce(&Repository)) -> (Lab, Repository, Running) {
    let repository = Repository::quickstart();
    edit(repository.edit("workers.yaml", "replicas: 3", "replicas: 1"));
    repository.commit();
    Lab::running_with(repository, 1)
}

#[test]
fn a_naming_template_names_new_machines_and_replaces_none() {
    let (lab, repository, _agent) = running_with(|_| {});
    let first = lab.names("Machine").remove(0);
    let naming =
        "replicas: 2\n  machineNaming: {template: 'node-{{ .cluster.name }}-{{ .random }}'}";
    repository.edit("workers.yaml", "replicas: 1", naming).commit();
    let machines = lab.until_machines(2);
    assert!(machines[0].starts_with("node-quickstart-") && machines[1] == first, "{machines:?}");

    let said = repository.edit("workers.yaml", "-{{ .random }}", "").plan_offline(&[]).exits(2);
    assert_has(&said.err, &["add {{ .random }}"]);
}

#[test]
fn a_taint_is_kept_on_the_node_or_put_there_once() {
    let taints = "taints: [{key: kept, value: a, effect: NoSchedule, propagation: Always}, \
                  {key: once, effect: NoSchedule, propagation: OnInitialization}]";
    let (lab, repository, _agent) = running_with(|it| {
        _ = it.edit("workers.yaml", "      version:", &format!("      {taints}\n      version:"))
    });
    let machine = lab.names("Machine").remove(0);
    let until_it_has = |expected: &[&str]| {
        until(&format!("the Node has {expected:?}"), || {
            let node = lab.get("Node", &lab.node_of(&machine));
            let keys = node["spec"]["taints"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|it| it["key"].as_str());
            keys.filter(|key| !key.contains('/')).eq(expected.iter().copied())
        })
    };
    until_it_has(&["kept", "once"]);
    lab.patch(
        "Node",
        &machine,
        json!({"spec": {"taints": [{"key": "other", "effect": "NoSchedule"}]}}),
    );
    until_it_has(&["other", "kept"]);
    repository.edit("workers.yaml", taints, "").commit();
    until_it_has(&["other"]);
}

#[test]
fn drain_rules_skip_and_order_pods() {
    let (lab, _repository, _agent) = running_with(|_| {});
    let machine = lab.names("Machine").remove(0);
    let rule = |name: &str, drain: Value, pods: Value, machines: Value| {
        let spec = json!({"drain": drain, "pods": [pods], "machines": [machines]});
        let rule = json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "MachineDrainRule", "metadata": {"name": name}, "spec": spec});
        lab.create(&rule.to_string());
    };
    let having = |label: &str, value: &str| json!({"matchLabels": {label: value}});
    let in_default = having("kubernetes.io/metadata.name", "default");
    rule(
        "a",
        json!({"behavior": "Skip"}),
        json!({}),
        json!({"clusterSelector": having("no", "such")}),
    );
    rule(
        "b",
        json!({"behavior": "Skip"}),
        json!({"selector": having("app", "agent"), "namespaceSelector": in_default}),
        json!({}),
    );
    rule(
        "c",
        json!({"behavior": "Drain", "order": 5}),
        json!({"selector": having("app", "storage")}),
        json!({}),
    );
    for app in ["agent", "db", "storage"] {
        run_pod(&lab, app, &machine, &format!("{{app: {app}}}"));
    }

    allow_disruptions(&lab, 0);
    lab.delete("Machine", &machine);
    lab.until_condition("Machine", &machine, "Deleting", "Pod default/db cannot be evicted");
    assert_eq!(lab.names("Pod"), ["agent", "db", "storage"]);
    allow_disruptions(&lab, 1);
    until("the Machine is gone", || lab.get("Machine", &machine).is_null());
    assert_eq!(lab.names("Pod"), ["agent"]);
}

#[test]
fn with_a_remediation_template_another_controller_is_asked_and_the_machine_stays() {
    let (lab, _repository, _agent) = running_with(|_| {});
    let (machine, api_version) =
        (lab.names("Machine").remove(0), "infrastructure.cluster.x-k8s.io/v1alpha1");
    for kind in ["Reboot", "RebootTemplate"] {
        lab.serve(
            kind,
            api_version,
            json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}),
        );
    }
    lab.create(&format!(
        "{{apiVersion: {api_version}, kind: RebootTemplate, metadata: {{name: a}}, spec: {{template: {{spec: {{tries: 2}}}}}}}}\n---\n\
         {{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineHealthCheck, metadata: {{name: a}}, spec: {{clusterName: quickstart, \
         selector: {{matchLabels: {{cluster.x-k8s.io/cluster-name: quickstart}}}}, \
         checks: {{unhealthyNodeConditions: [{{type: Ready, status: 'False', timeoutSeconds: 0}}]}}, \
         remediation: {{templateRef: {{apiVersion: {api_version}, kind: RebootTemplate, name: a}}}}}}}}"
    ));

    lab.set_node_ready(&machine, "False");
    until("a reboot is asked for", || lab.get("Reboot", &machine)["spec"]["tries"] == 2);
    lab.until_condition("Machine", &machine, "HealthCheckSucceeded", "UnhealthyNode");
    lab.set_node_ready(&machine, "True");
    until("the request is withdrawn", || lab.list("Reboot").is_empty());
    assert_eq!(lab.until_machines(1), [machine]);
}
