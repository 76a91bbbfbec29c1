//! What is changed by hand is put back.

use serde_json::json;

use crate::harness::*;

#[test]
fn hand_edits_and_deletions_are_put_back_without_waiting_for_a_poll() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    let _agent = lab.agent(&[&repository.url(), "--interval", "1h"]);
    lab.until_machines(3);

    lab.kubectl(&["scale", "machinedeployment", POOL, "--replicas", "5"]);
    until("replicas are restored", || lab.get("MachineDeployment", POOL)["spec"]["replicas"] == 3);
    let machines = lab.until_machines(3);

    let (template, secret) = (lab.template(), lab.get("Secret", "quickstart-bootstrap")["data"].clone());
    lab.patch("Secret", "quickstart-bootstrap", json!({"data": {"value": "eA=="}}));
    until("the Secret is restored", || lab.get("Secret", "quickstart-bootstrap")["data"] == secret);
    lab.delete("Secret", "quickstart-bootstrap");
    until("the Secret is back", || lab.get("Secret", "quickstart-bootstrap")["data"] == secret);

    lab.delete("SimMachineTemplate", &template);
    until("the template is back", || !lab.get("SimMachineTemplate", &template).is_null());
    lab.settle(&repository);
    assert_eq!((lab.template(), lab.names("Machine")), (template, machines));

    let pool = lab.get("MachineDeployment", POOL)["metadata"]["uid"].clone();
    lab.delete("MachineDeployment", POOL);
    until("the pool is back", || {
        ![json!(null), pool.clone()].contains(&lab.get("MachineDeployment", POOL)["metadata"]["uid"])
    });
    lab.until_machines(3);
}

#[test]
fn a_cluster_deleted_by_hand_is_reported_and_not_built_again_until_resumed() {
    let (lab, repository, _agent) = Lab::running();
    lab.delete("Cluster", "quickstart");
    until("the cluster is gone", || lab.list("Cluster").is_empty());
    assert_has(&lab.remuda(&["sync", repository.path()]).exits(3).err, &["remuda resume"]);
    assert_eq!((lab.list("Cluster").len(), lab.list("MachineDeployment").len(), lab.instances().len()), (0, 0, 0));
    lab.remuda(&["resume", "quickstart"]).exits(0);
    lab.until_machines(3);
}

#[test]
fn a_paused_cluster_is_left_alone() {
    let (lab, repository, _agent) = Lab::running();
    let machines = lab.names("Machine");
    lab.patch("Cluster", "quickstart", json!({"spec": {"paused": true}}));
    until("the pool is paused", || condition(&lab.get("MachineDeployment", POOL), "Paused")["status"] == "True");
    lab.patch("MachineDeployment", POOL, json!({"spec": {"replicas": 1}}));
    assert_has(&lab.remuda(&["sync", repository.path()]).exits(3).err, &["paused"]);
    assert_eq!(lab.get("MachineDeployment", POOL)["spec"]["replicas"], 1);
    assert_eq!(lab.until_machines(3), machines);
}

#[test]
fn an_autoscaled_pool_keeps_its_count() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    let bounds = "  annotations:\n    cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: '1'\n    \
                  cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: '9'\nspec:\n  clusterName";
    repository.edit("workers.yaml", "spec:\n  clusterName", bounds);
    lab.sync(&repository);
    lab.kubectl(&["scale", "machinedeployment", POOL, "--replicas", "7"]);
    lab.sync(repository.edit("workers.yaml", "ubuntu-24.04", "ubuntu-26.04"));
    assert_eq!(lab.get("MachineDeployment", POOL)["spec"]["replicas"], 7);
}

#[test]
fn taking_replicas_out_of_git_keeps_the_live_count() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    lab.sync(&repository);
    lab.sync(repository.edit("workers.yaml", "  replicas: 3\n", ""));
    assert_eq!(lab.get("MachineDeployment", POOL)["spec"]["replicas"], 3);
    assert_eq!(lab.sync(&repository).out, "No changes.\n");
}
