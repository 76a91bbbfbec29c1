//! Captures the live objects that the planner's own tests read, from a real server.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::*;

const FOLDER: &str = "src/plan/tests/captured";
const KINDS: [&str; 11] = [
    "Namespace",
    "Secret",
    "Cluster",
    "SimCluster",
    "SimControlPlane",
    "KubeadmControlPlane",
    "KubeadmConfig",
    "SimMachineTemplate",
    "MachineDeployment",
    "MachineSet",
    "Machine",
];

/// By kind and path. Credentials are left out, and so is what Kubernetes keeps for itself.
fn objects(lab: &Lab) -> BTreeMap<String, Value> {
    let mut objects = BTreeMap::new();
    for kind in KINDS.into_iter().chain(["SimMachine"]) {
        for mut object in lab.list(kind) {
            let name = name(&object);
            if kind == "Secret" && name != "script" || name.starts_with("kube-") {
                continue;
            }
            if object["kind"].is_null() {
                (object["apiVersion"], object["kind"]) = (json!("v1"), json!(kind));
            }
            objects.insert(format!("{kind} {} {name}", object["metadata"]["namespace"]), object);
        }
    }
    objects
}

fn save(name: &str, objects: impl IntoIterator<Item = Value>) {
    let lines: String = objects.into_iter().map(|object| format!("{object}\n")).collect();
    std::fs::write(shipped(&format!("{FOLDER}/{name}.jsonl")), lines).unwrap();
}

/// As upstream's reconciler would leave them. Simulated machines have no etcd for Remuda's own.
fn make_control_plane_machines(lab: &Lab) {
    let plane = lab.get("KubeadmControlPlane", "metal");
    let domains = ["a", "b"].map(|name| json!({"name": name, "controlPlane": true}));
    lab.set_status("Cluster", "metal", json!({"failureDomains": domains}));

    let owners = json!([{
        "apiVersion": plane["apiVersion"],
        "kind": plane["kind"],
        "name": "metal",
        "uid": plane["metadata"]["uid"],
        "controller": true,
    }]);
    let cloned = json!({
        "cluster.x-k8s.io/cloned-from-name":
            plane["spec"]["machineTemplate"]["spec"]["infrastructureRef"]["name"],
        "cluster.x-k8s.io/cloned-from-groupkind":
            "SimMachineTemplate.infrastructure.cluster.x-k8s.io",
    });
    for (name, domain) in [("first", "a"), ("second", "b"), ("third", "b")] {
        let config = &plane["spec"]["kubeadmConfigSpec"];
        lab.create(&format!(
            "{{apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: SimMachine,
  metadata: {{name: {name}, annotations: {cloned}}}, spec: {{image: image-1, cpus: 2}}}}
---
{{apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfig,
  metadata: {{name: {name}}}, spec: {config}}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata: {{name: {name}, ownerReferences: {owners}}}
spec:
  clusterName: metal
  version: v1.34.3
  failureDomain: {domain}
  bootstrap:
    configRef: {{apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfig, name: {name}}}
  infrastructureRef: {{apiGroup: infrastructure.cluster.x-k8s.io, kind: SimMachine, name: {name}}}"
        ));
        join(lab, name);
    }
}

/// It has no cluster to join, so its status is made up too.
fn make_worker(lab: &Lab) {
    lab.set_status("KubeadmControlPlane", "metal", json!({"version": "v1.34.3"}));
    let agent = lab.agent(&["--controllers=core"]);
    let is_its = |name: &String| name.starts_with("metal-a");
    let name = until_some("it has a server", || lab.names("SimMachine").into_iter().find(is_its));
    drop(agent);
    join(lab, &name);
}

fn join(lab: &Lab, machine: &str) {
    let available = json!({
        "type": "Available",
        "status": "True",
        "reason": "Available",
        "message": "",
        "lastTransitionTime": "2026-01-01T00:00:00Z",
    });
    let status = json!({"nodeRef": {"name": machine}, "conditions": [available]});
    lab.set_status("Machine", machine, status);
}

/// Each is the server's answer to a dry run, so that none builds on another.
fn save_edits_by_hand(lab: &Lab) {
    let machines: Vec<String> =
        lab.names("Machine").into_iter().filter(|name| name.starts_with("one-a")).collect();
    let annotation = |name: &str, value: &str| json!({"metadata": {"annotations": {name: value}}});
    let last_applied = "kubectl.kubernetes.io/last-applied-configuration";
    let arguments = json!({"kubeletExtraArgs": [{"name": "max-pods", "value": "9"}]});

    for (file, kind, object, patch) in [
        ("scaled", "MachineDeployment", "one-a", json!({"spec": {"replicas": 6}})),
        ("autoscaled", "MachineDeployment", "two-a", json!({"spec": {"replicas": 3}})),
        (
            "downgraded",
            "MachineDeployment",
            "one-a",
            json!({"spec": {"template": {"spec": {"version": "v1.34.0"}}}}),
        ),
        ("paused", "Cluster", "one", json!({"spec": {"paused": true}})),
        ("suspended", "Cluster", "one", annotation("remuda.dev/suspend", "true")),
        ("marked", "Machine", &machines[1], annotation("cluster.x-k8s.io/delete-machine", "yes")),
        (
            "script-edited",
            "Secret",
            "script",
            json!({
                "metadata": {"annotations": {last_applied: r#"{"stringData":{"value":"marker"}}"#}},
                "stringData": {"value": "marker", "extra": "marker"},
            }),
        ),
        (
            "argument-edited",
            "KubeadmControlPlane",
            "metal",
            json!({"spec": {"kubeadmConfigSpec": {"joinConfiguration": {"nodeRegistration": arguments}}}}),
        ),
    ] {
        let path = format!("{}?dryRun=All&fieldManager=kubectl-patch", lab.path(kind, object));
        save(file, [lab.call("PATCH", &path, "application/merge-patch+json", &patch).unwrap()]);
    }
}

#[test]
#[ignore = "it rewrites the planner's fixtures; see docs/development.md"]
fn fleet() {
    let (lab, repository) = (Lab::standalone(), Repository::of(&[]));
    let git = Path::new(&shipped(FOLDER)).join("git");
    let add = |file: &str| repository.write(file, std::fs::read(git.join(file)).unwrap());
    for file in ["shared.yaml", "one.yaml", "two.yaml", "team.yaml"] {
        add(file);
    }
    let agent = lab.agent(&[]);
    lab.settle(&repository);
    lab.until_at_rest();
    drop(agent);

    lab.sync(add("metal.yaml"));
    make_worker(&lab);
    make_control_plane_machines(&lab);
    let mut state = objects(&lab);
    save("settled", state.values().cloned());
    save("record", [lab.get("ConfigMap", "remuda-system/remuda-remuda")]);
    save_edits_by_hand(&lab);

    // These two take reconcilers, which are kept off the made-up machines.
    lab.patch("Cluster", "metal", json!({"spec": {"paused": true}}));
    let mut save_changes = |file: &str, start: &str| {
        let now = objects(&lab);
        let is_news = |(key, object): &(&String, &Value)| {
            state.get(*key) != Some(object) && name(object).starts_with(start)
        };
        save(file, now.iter().filter(is_news).map(|(_, object)| object.clone()));
        state = now;
    };
    let _agent = lab.agent(&[]);

    let sick = lab.names("Machine").into_iter().rfind(|name| name.starts_with("one-a")).unwrap();
    lab.set_node_ready(&sick, "False");
    lab.until_condition("Machine", &sick, "Available", "False");
    save_changes("unhealthy", &sick);

    repository.edit("team.yaml", "image-1", "broken");
    lab.sync(&repository);
    lab.until_condition("MachineDeployment", "team/team-a", "RollingOut", "is not ready");
    save_changes("stalled", "team");
}
