//! External providers, played by the test on their real CRDs.

use serde_json::{Value, json};

use crate::harness::*;

/// `ready` gives the status by which a provider says that it is done, from the newer contract's
/// name for that.
fn play(
    crds: &str,
    [cluster, machine]: [(&str, &str, Value); 2],
    ready: impl Fn(&str) -> Value,
    domains: Value,
) {
    let Some(lab) = Lab::beside_upstream() else { return };
    let _agent = lab.agent(&["--controllers", "core"]);
    let group = "infrastructure.cluster.x-k8s.io";
    let workers = WORKERS
        .split_once("---\n")
        .unwrap()
        .1
        .replace("SimMachine", machine.0)
        .replace("replicas: 3", "replicas: 1\n  selector: {}")
        .replace(
            "dataSecretName: quickstart-bootstrap",
            "configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: quickstart-workers}",
        );
    let parts: Vec<&str> = CLUSTER.split("---\n").collect();
    lab.create(&[&parts[0].replace("SimCluster", cluster.0), parts[2], &workers].join("---\n"));
    lab.until_condition("Cluster", "quickstart", "InfrastructureReady", "install its provider");

    // The provider is installed while the agent runs.
    lab.kubectl(&[
        "apply",
        "--server-side",
        "-f",
        outside(&format!("crds/{crds}.yaml")).unwrap().to_str().unwrap(),
    ]);
    lab.until_established();
    let object = |api_version: String, kind: &str, name: &str, spec: Value| {
        lab.create(
            &json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}).to_string(),
        );
    };
    object(format!("{group}/{}", cluster.1), cluster.0, "quickstart", cluster.2);
    object(
        format!("{group}/{}", machine.1),
        &format!("{}Template", machine.0),
        POOL,
        json!({"template": {"spec": machine.2}}),
    );
    object(
        "bootstrap.cluster.x-k8s.io/v1beta2".into(),
        "KubeadmConfigTemplate",
        POOL,
        json!({"template": {"spec": {"preKubeadmCommands": ["a"]}}}),
    );
    until("the provider's cluster has its owner", || {
        lab.get(cluster.0, "quickstart")["metadata"]["ownerReferences"][0]["kind"] == "Cluster"
    });
    assert!(lab.get("Cluster", "quickstart")["spec"].get("controlPlaneEndpoint").is_none());
    lab.patch(cluster.0, "quickstart", json!({"metadata": {"finalizers": ["example.com/a"]}, "spec": {"controlPlaneEndpoint": {"host": "lb", "port": 443}}}));
    lab.set_status(cluster.0, "quickstart", json!({"failureDomains": domains, "ready": false}));
    lab.set_status(cluster.0, "quickstart", ready("provisioned"));
    until("the Cluster follows", || {
        let cluster = lab.get("Cluster", "quickstart");
        cluster["spec"]["controlPlaneEndpoint"]["host"] == "lb"
            && cluster["status"]["failureDomains"][0]["name"] == "z"
    });

    let name = until_some("both clones", || {
        lab.names(machine.0).pop().filter(|name| !lab.get("KubeadmConfig", name).is_null())
    });
    let clone = lab.get(machine.0, &name);
    assert_eq!(clone["metadata"]["annotations"]["cluster.x-k8s.io/cloned-from-name"], POOL);
    assert_eq!(
        [
            &clone["metadata"]["ownerReferences"][0]["kind"],
            &clone["metadata"]["labels"]["cluster.x-k8s.io/cluster-name"]
        ],
        ["Machine", "quickstart"]
    );
    lab.set_status(
        "KubeadmConfig",
        &name,
        json!({"dataSecretName": "data", "initialization": {"dataSecretCreated": true}}),
    );
    until("the Machine has its data", || {
        lab.get("Machine", &name)["spec"]["bootstrap"]["dataSecretName"] == "data"
    });
    lab.patch(
        machine.0,
        &name,
        json!({"metadata": {"finalizers": ["example.com/a"]}, "spec": {"providerID": "test://1"}}),
    );
    lab.set_status(machine.0, &name, ready("provisioned"));
    lab.create("{apiVersion: v1, kind: Node, metadata: {name: one}, spec: {providerID: 'test://1'}, status: {conditions: [{type: Ready, status: 'True'}]}}");
    lab.until_machines(1);
    assert_eq!(lab.node_of(&name), "one");
    // Of the two schemas, only AWS's has the field.
    if machine.0 == "AWSMachine" {
        lab.set_status(machine.0, &name, json!({"interruptible": true}));
        until("the Node is labelled", || {
            lab.get("Node", "one")["metadata"]["labels"]["cluster.x-k8s.io/interruptible"] == ""
        });
    }

    // A kubelet joins, and its machine is given up before the provider has called it provisioned.
    lab.patch("MachineDeployment", POOL, json!({"spec": {"replicas": 2}}));
    let early =
        until_some("a second server", || lab.names(machine.0).into_iter().find(|it| *it != name));
    lab.patch(machine.0, &early, json!({"spec": {"providerID": "test://2"}}));
    lab.create(
        "{apiVersion: v1, kind: Node, metadata: {name: two}, spec: {providerID: 'test://2'}}",
    );
    lab.annotate("Machine", &early, "machine.cluster.x-k8s.io/exclude-node-draining", Some(""));
    lab.patch("MachineDeployment", POOL, json!({"spec": {"replicas": 1}}));
    until("its Node goes with it", || {
        lab.names("Node") == ["one"] && lab.names("Machine") == [&*name]
    });
    // Its kubelet registers once more, when there is no Machine left.
    lab.create(
        "{apiVersion: v1, kind: Node, metadata: {name: two}, spec: {providerID: 'test://2'}}",
    );
    until("that Node goes too", || lab.names("Node") == ["one"]);

    lab.delete("Cluster", "quickstart");
    until("the provider's machine is deleted", || is_deleting(&lab.get(machine.0, &name)));
    assert!(
        ![("KubeadmConfig", &*name), ("SimControlPlane", "quickstart"), (cluster.0, "quickstart")]
            .iter()
            .any(|(kind, name)| is_deleting(&lab.get(kind, name)))
    );
    lab.patch(machine.0, &name, json!({"metadata": {"finalizers": null}}));
    until("the provider's cluster is deleted last", || {
        is_deleting(&lab.get(cluster.0, "quickstart"))
    });
    assert_eq!(
        ["Machine", "KubeadmConfig", "SimControlPlane", "Cluster"].map(|kind| lab.list(kind).len()),
        [0, 0, 0, 1]
    );
    lab.patch(cluster.0, "quickstart", json!({"metadata": {"finalizers": null}}));
    until("the Cluster goes", || lab.list("Cluster").is_empty());
}

#[test]
fn a_provider_of_the_v1beta2_contract() {
    let kinds = [
        ("DevCluster", "v1beta2", json!({"backend": {"inMemory": {}}})),
        ("DevMachine", "v1beta2", json!({"backend": {"inMemory": {}}})),
    ];
    play(
        "docker",
        kinds,
        |flag| json!({"initialization": {flag: true}}),
        json!([{"name": "z", "controlPlane": true}]),
    );
}

#[test]
fn a_provider_of_the_v1beta1_contract() {
    let kinds = [
        ("AWSCluster", "v1beta2", json!({"region": "a"})),
        ("AWSMachine", "v1beta2", json!({"instanceType": "m7i.large"})),
    ];
    play("aws", kinds, |_| json!({"ready": true}), json!({"z": {"controlPlane": true}}));
}
