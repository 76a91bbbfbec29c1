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
    // The reconcilers may have begun on the five.
    lab.settle(&repository);
    let machines = lab.until_machines(3);

    let (template, secret) =
        (lab.template(), lab.get("Secret", "quickstart-bootstrap")["data"].clone());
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
        ![json!(null), pool.clone()]
            .contains(&lab.get("MachineDeployment", POOL)["metadata"]["uid"])
    });
    lab.until_machines(3);
}

#[test]
fn a_cluster_deleted_by_hand_is_reported_and_not_built_again_until_resumed() {
    let (lab, repository, _agent) = Lab::running();
    lab.delete("Cluster", "quickstart");
    until("the cluster is gone", || lab.list("Cluster").is_empty());
    assert_has(&lab.remuda(&["sync", repository.path()]).exits(3).err, &["remuda resume"]);
    assert_eq!(
        (lab.list("Cluster").len(), lab.list("MachineDeployment").len(), lab.instances().len()),
        (0, 0, 0)
    );
    lab.remuda(&["sync", Repository::of(&[]).path()]);
    assert_eq!(holds(&lab.plan(&repository)), ["vanished quickstart"]);
    lab.remuda(&["resume", "quickstart"]).exits(0);
    lab.until_machines(3);
}

#[test]
fn a_paused_cluster_is_left_alone() {
    let (lab, repository, _agent) = Lab::running();
    let machines = lab.names("Machine");
    lab.patch("Cluster", "quickstart", json!({"spec": {"paused": true}}));
    until("the pool is paused", || {
        condition(&lab.get("MachineDeployment", POOL), "Paused")["status"] == "True"
    });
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

#[test]
fn fields_added_with_kubectl_go_and_an_event_says_who_added_them() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    let agent = lab.agent(&[&repository.url(), "--interval=1h", "--listen=127.0.0.1:0"]);
    lab.until_machines(3);
    lab.kubectl(&["wait", "gitsync/remuda", "-n", "remuda-system", "--for=condition=Ready"]);
    let passes = || {
        fetch(&agent.url("/metrics"), &[], None)
            .1
            .lines()
            .find(|it| it.starts_with("remuda_syncs_total"))
            .unwrap()
            .to_owned()
    };
    let before = passes();
    lab.patch(
        "Secret",
        "quickstart-bootstrap",
        json!({"data": {"extra": "eA=="}, "metadata": {"labels": {"mine": "too"}}}),
    );
    lab.until_events(&["DriftCorrected: Put back: data.extra was added by kubectl-patch"]);
    let secret = lab.get("Secret", "quickstart-bootstrap");
    assert_eq!(
        [&secret["data"]["extra"], &secret["metadata"]["labels"]["mine"]],
        [&json!(null), &json!("too")]
    );
    assert_eq!(passes(), before, "the whole fleet was planned");

    let spec = lab.get("MachineDeployment", POOL)["spec"].clone();
    lab.patch("MachineDeployment", POOL, json!({"spec": {"deletion": {"order": "Oldest"}}}));
    until("the pool is as it was", || lab.get("MachineDeployment", POOL)["spec"] == spec);
    lab.delete("Secret", "quickstart-bootstrap");
    lab.until_events(&["Put back: the object was deleted"]);
}

#[test]
fn an_edited_kubelet_argument_is_put_back_and_blocks_no_apply() {
    let Some(lab) = Lab::beside_upstream() else { return };
    let repository = Repository::of(&[("cluster.yaml", &kubeadm_cluster())]);
    lab.sync(&repository);
    let spec = || lab.get("KubeadmControlPlane", "quickstart")["spec"].take();
    let edit = json!({"spec": {"kubeadmConfigSpec": {"postKubeadmCommands": ["x"], "joinConfiguration": {"nodeRegistration": {
        "kubeletExtraArgs": [{"name": "max-pods", "value": "9"}, {"name": "v", "value": "4"}]}}}}});
    let before = spec();
    lab.patch("KubeadmControlPlane", "quickstart", edit.clone());
    lab.sync(&repository);
    assert_eq!(spec(), before);
    lab.patch("KubeadmControlPlane", "quickstart", edit);
    lab.sync(repository.edit("cluster.yaml", "'110'", "'200'"));
    assert_eq!(spec().to_string(), before.to_string().replace("110", "200"));
}

#[test]
fn in_report_mode_drift_stays_and_commits_go_through() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    let agent = lab.agent(&[&repository.url(), "--interval=100ms", "--drift=report"]);
    lab.until_machines(3);
    lab.kubectl(&["scale", "machinedeployment", POOL, "--replicas", "4"]);
    lab.until_machines(4);
    lab.delete("Secret", "quickstart-bootstrap");
    agent.until_says("the object was deleted; --drift report");
    until("status shows it", || {
        lab.remuda(&["status"]).out.contains("spec.replicas was changed by kubectl")
    });
    lab.until_events(&["DriftDetected: spec.replicas was changed by kubectl"]);
    assert_eq!(
        (lab.list("Machine").len(), lab.get("Secret", "quickstart-bootstrap")),
        (4, json!(null))
    );
    repository.edit("workers.yaml", "replicas: 3", "replicas: 2").commit();
    lab.until_machines(2);
}

#[test]
fn a_writer_that_keeps_reverting_is_named_and_left_alone() {
    let (lab, _repository, agent) = Lab::running();
    let value = || lab.get("Secret", "quickstart-bootstrap")["data"]["value"].clone();
    let revert = || {
        lab.kubectl(&[
            "patch",
            "secret",
            "quickstart-bootstrap",
            "--field-manager=stubborn",
            "-p",
            r#"{"data":{"value":"eA=="}}"#,
        ])
    };
    for _ in 0..5 {
        revert();
        until("it is put back", || value() != "eA==");
    }
    revert();
    agent.until_says("data.value was changed by stubborn; it keeps coming back");
    assert_eq!(value(), "eA==");
}

#[test]
fn what_others_fill_in_stays_theirs() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    let empty = "spec:\n  controlPlaneEndpoint: {host: '', port: 0}\n";
    repository.edit("cluster.yaml", "spec:\n  failure", &format!("{empty}  failure")).edit(
        "cluster.yaml",
        "spec:\n  infra",
        &format!("{empty}  infra"),
    );
    repository.configure("ignore: [{kind: SimCluster, paths: [spec.failureDomains]}]");
    let _agent = lab.agent(&[]);
    lab.settle(&repository);
    lab.patch("SimCluster", "quickstart", json!({"spec": {"failureDomains": ["west"]}}));
    lab.sync(repository.edit("cluster.yaml", "metadata:\n", "metadata:\n  labels: {a: b}\n"));
    for kind in ["Cluster", "SimCluster"] {
        assert_eq!(lab.get(kind, "quickstart")["spec"]["controlPlaneEndpoint"]["port"], 6443);
    }
    assert_eq!(lab.get("SimCluster", "quickstart")["spec"]["failureDomains"], json!(["west"]));
}

#[test]
fn a_suspended_cluster_is_shown_and_left_alone_until_resumed() {
    let (lab, _repository, agent) = Lab::running();
    lab.remuda(&["suspend", "quickstart"]).exits(0);
    lab.kubectl(&["scale", "machinedeployment", POOL, "--replicas", "4"]);
    agent.until_says("is suspended");
    lab.until_machines(4);
    assert_has(&lab.remuda(&["status"]).out, &["simulated, suspended"]);
    lab.remuda(&["resume", "--all"]).exits(0);
    lab.until_machines(3);
    assert_has(
        &lab.remuda(&["suspend", "nowhere"]).exits(2).err,
        &["there is no Cluster default/nowhere"],
    );
}

#[test]
fn a_commit_that_changes_no_object_writes_to_none() {
    let (lab, repository, _agent) = Lab::running();
    lab.settle(&repository);
    lab.until_at_rest();
    let versions = || {
        let all = [
            "Cluster",
            "SimCluster",
            "SimControlPlane",
            "Secret",
            "MachineDeployment",
            "SimMachineTemplate",
        ]
        .map(|kind| lab.list(kind));
        all.concat()
            .into_iter()
            .map(|mut it| it["metadata"]["resourceVersion"].take())
            .collect::<Vec<_>>()
    };
    let before = versions();
    repository.write("moved/pool.yml", format!("# A comment\n{}", repository.read("workers.yaml")));
    let commit = repository.remove("workers.yaml").commit().to_string();
    until("it is synced", || {
        lab.get("GitSync", "remuda-system/remuda")["status"]["commit"] == commit
    });
    assert_eq!(versions(), before);
}
