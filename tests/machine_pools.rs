//! MachinePools under Remuda's core, with the provider played by the test.

use serde_json::{Value, json};

use crate::harness::*;

const POOL: &str = "apiVersion: cluster.x-k8s.io/v1beta2
kind: MachinePool
metadata: {name: spot}
spec:
  clusterName: quickstart
  replicas: 2
  template:
    spec:
      clusterName: quickstart
      version: v1.34.3
      bootstrap: {configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: ScriptConfig, name: spot}}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachinePool, name: spot}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1alpha1
kind: ScriptConfig
metadata: {name: spot}
spec: {secretName: quickstart-bootstrap}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachinePool
metadata: {name: spot}
spec: {minSize: 1, maxSize: 5, awsLaunchTemplate: {instanceType: c5.large}}
";

fn running() -> Option<(Lab, Repository, Running)> {
    let lab = Lab::with_crds(&["aws"])?;
    lab.remuda(&["install"]).exits(0);
    let repository = Repository::of(&[("cluster.yaml", CLUSTER), ("pool.yaml", POOL)]);
    let agent = lab.agent(&[]);
    lab.sync(&repository);
    until("the provider has what it waits for", || {
        let secret = &lab.get("MachinePool", "spot")["spec"]["template"]["spec"]["bootstrap"]["dataSecretName"];
        let owner = &lab.get("AWSMachinePool", "spot")["metadata"]["ownerReferences"][0];
        secret == "quickstart-bootstrap"
            && owner["kind"] == "MachinePool"
            && owner["controller"] == true
    });
    Some((lab, repository, agent))
}

/// The provider has these instances, and their kubelets have joined.
fn provide(lab: &Lab, instances: &[&str]) {
    let id = |name: &&str| format!("aws:///zone/{name}");
    for name in instances.iter().filter(|name| lab.get("Node", name).is_null()) {
        let taint = json!({"key": "node.cluster.x-k8s.io/uninitialized", "effect": "NoSchedule"});
        let spec = json!({"providerID": id(name), "taints": [taint]});
        lab.create(
            &json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "spec": spec})
                .to_string(),
        );
        lab.set_status("Node", name, json!({"conditions": [{"type": "Ready", "status": "True"}]}));
    }
    let ids: Vec<String> = instances.iter().map(id).collect();
    let path = format!("{}?fieldManager=provider", lab.path("AWSMachinePool", "spot"));
    let listed = json!({"spec": {"providerIDList": ids}});
    lab.call("PATCH", &path, "application/merge-patch+json", &listed).unwrap();
    lab.set_status("AWSMachinePool", "spot", json!({"ready": true, "replicas": instances.len()}));
    until("the pool has their Nodes", || {
        let status = &lab.get("MachinePool", "spot")["status"];
        status["nodeRefs"] == instances.iter().map(|name| json!({"name": name})).collect::<Value>()
            && status["readyReplicas"] == instances.len()
    });
}

#[test]
fn its_nodes_follow_the_providers_list_and_an_edit_is_forecast_and_paced() {
    let Some((lab, repository, _agent)) = running() else { return };
    lab.create("{apiVersion: v1, kind: Node, metadata: {name: stranger}, spec: {providerID: 'aws:///zone/other'}}");
    provide(&lab, &["i-1", "i-2"]);
    assert_eq!(lab.get("MachinePool", "spot")["status"]["phase"], "Running");
    assert!(!lab.get("Node", "i-1")["spec"]["taints"].to_string().contains("uninitialized"));
    assert_eq!(lab.plan(&repository)["objects"], json!([]));

    let plan = lab.plan(repository.edit("pool.yaml", "c5.large", "c7i.large"));
    assert_eq!(
        (&plan["pools"][0]["certainty"], removals(&plan["pools"][0])),
        (&json!("exact"), vec!["i-1".into(), "i-2".into()])
    );
    lab.sync(&repository);
    // No status shows the refresh, and the pool keeps its turn all the same.
    repository.write("workers.yaml", WORKERS);
    lab.sync(&repository);
    lab.until_machines(3);
    assert_eq!(
        holds(&lab.plan(repository.edit("workers.yaml", "24.04", "26.04"))),
        ["maxPoolsPerCluster quickstart"]
    );

    provide(&lab, &["i-2", "i-3"]);
    until("the delisted Node is deleted", || lab.get("Node", "i-1").is_null());
    lab.delete("MachinePool", "spot");
    until("the pool is gone", || lab.get("MachinePool", "spot").is_null());
    assert!(lab.list("AWSMachinePool").is_empty() && lab.list("ScriptConfig").is_empty());
    assert_eq!(
        ["i-2", "i-3", "stranger"].map(|node| lab.get("Node", node).is_null()),
        [true, true, false]
    );
}

#[test]
fn each_of_the_providers_machines_gets_a_machine_whose_deletion_drains() {
    let Some((lab, _repository, _agent)) = running() else { return };
    provide(&lab, &["i-1"]);
    lab.create(
        "{apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachine, metadata: {name: spot-1, labels: \
         {cluster.x-k8s.io/cluster-name: quickstart, cluster.x-k8s.io/pool-name: spot}}, \
         spec: {instanceType: c5.large, providerID: 'aws:///zone/i-1'}}",
    );
    lab.set_status("AWSMachine", "spot-1", json!({"ready": true}));
    lab.set_status("AWSMachinePool", "spot", json!({"infrastructureMachineKind": "AWSMachine"}));
    assert_eq!(lab.until_machines(1), ["spot-1"]);

    run_pod(&lab, "work", "i-1", "{}");
    lab.delete("Machine", "spot-1");
    until("all of it is gone", || {
        ["Machine", "AWSMachine", "Pod", "Node"].iter().all(|it| lab.list(it).is_empty())
    });
}
