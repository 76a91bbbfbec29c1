//! An agent reads only what it needs: its own namespaces, and the Secrets of its fleet.

use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::harness::*;

fn secret(lab: &Lab, name: &str, value: &str) {
    let object = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "namespace": "default"}, "data": {"value": BASE64_STANDARD.encode(value)}});
    lab.call("POST", "/api/v1/namespaces/default/secrets", "application/json", &object).unwrap();
}

fn give_roles(lab: &Lab, namespaces: &[&str]) -> String {
    lab.try_kubectl(&["create", "namespace", "remuda-system"]);
    lab.kubectl(&["create", "serviceaccount", "tenant", "-n", "remuda-system"]);
    for namespace in namespaces.iter().chain(&["remuda-system"]) {
        let flags = [
            "--clusterrole=cluster-admin",
            "--serviceaccount=remuda-system:tenant",
            "-n",
            namespace,
        ];
        lab.kubectl(&[&["create", "rolebinding", "tenant"], &flags[..]].concat());
    }
    lab.kubeconfig_of("tenant")
}

#[test]
fn roles_in_its_namespaces_are_all_that_an_agent_needs() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    lab.kubectl(&["create", "namespace", "second"]);
    let bounds =
        ["--namespaces=default,second", "--kubeconfig", &give_roles(&lab, &["default", "second"])];
    let map = "{apiVersion: v1, kind: ConfigMap, metadata: {name: note, namespace: second}, data: {a: b}}";
    repository.write("note.yaml", map).commit();
    let note =
        || lab.try_kubectl(&["get", "configmap/note", "-n=second", "-o=jsonpath={.data.a}"]).out;

    // The simulator makes the management cluster stand in for each workload cluster, which takes more.
    let _provider = lab.agent(&["--name=provider", "--controllers=none"]);
    let mut run =
        lab.command(&["run", &repository.url(), "--interval=100ms", "--controllers=core"]);
    let agent = Running::start(run.args(bounds));
    let first = lab.until_machines(3);
    agent.until_says("no right to look for upstream");
    until("it is made", || note() == "b");
    lab.kubectl(&["patch", "configmap/note", "-n=second", "-p", r#"{"data": {"a": "c"}}"#]);
    until("it is put right", || note() == "b");

    repository.edit("workers.yaml", "24.04", "26.04").remove("note.yaml");
    let plan = lab.remuda(&[&["plan", repository.path(), "-o=json"], &bounds[..]].concat()).json();
    assert_eq!(plan["pools"][0]["remove"], 3);
    repository.run(&["commit", "-qam", "Change"]);
    until("all is replaced and collected", || {
        lab.names("Machine").iter().all(|it| !first.contains(it))
            && lab.names("SimMachineTemplate").len() == 1
            && note().is_empty()
    });
}

#[test]
fn with_namespaces_machines_and_secrets_are_listed_and_watched_only_there() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    let paths = Arc::new(Mutex::new(Vec::new()));
    let seen = paths.clone();
    let proxy = Proxy::start(&lab, move |call| {
        seen.lock().unwrap().push(call.path.clone());
        Fault::None
    });
    let _agent =
        lab.agent(&[&repository.url(), "--namespaces=default", "--kubeconfig", &proxy.kubeconfig]);
    lab.until_machines(3);
    for plural in ["/secrets", "/machines", "/machinedeployments", "/simmachines"] {
        let paths = paths.lock().unwrap();
        let lists: Vec<&String> = paths.iter().filter(|path| path.ends_with(plural)).collect();
        assert!(
            !lists.is_empty() && lists.iter().all(|it| it.contains("/namespaces/default/")),
            "{lists:?}"
        );
    }
}

#[test]
fn a_class_whose_clusters_cannot_be_listed_is_not_called_harmless() {
    let (lab, mut fleet) = (Lab::standalone(), class_fleet::ClassFleet::of(&[]));
    lab.sync(&fleet.repository);
    let kubeconfig = give_roles(&lab, &["default"]);
    let repository = fleet.set_image("other");
    let certainties = |more: &[&str]| {
        let plan = lab
            .remuda(
                &[&["plan", repository.path(), "-o=json", "--namespaces=default"], more].concat(),
            )
            .json();
        plan["pools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["certainty"].clone())
            .collect::<Vec<_>>()
    };
    assert!(certainties(&[]).is_empty());
    assert_eq!(certainties(&["--kubeconfig", &kubeconfig]), ["unknown"]);
}

#[test]
fn a_large_secret_is_held_only_if_something_names_it() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    let large = |letter: &str| format!("# {}", letter.repeat(300_000));
    for name in ["unrelated", "declared", "script"] {
        secret(&lab, name, &large("a"));
    }
    let declared = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "declared"}, "stringData": {"value": large("a")}});
    repository.write("declared.json", declared.to_string());
    assert!(
        !actions(&lab.plan(&repository))
            .iter()
            .any(|it| it.contains("create") && it.contains("declared"))
    );

    let fetched = Arc::new(Mutex::new(Vec::new()));
    let seen = fetched.clone();
    let proxy = Proxy::start(&lab, move |call| {
        seen.lock()
            .unwrap()
            .extend(call.path.split_once("/secrets/").map(|(_, name)| name.to_owned()));
        Fault::None
    });
    // Only live objects name these two, so it is the reconcilers that need them.
    repository.remove("declared.json").edit("workers.yaml", "quickstart-bootstrap", "script");
    repository.write(
        "later.yaml",
        repository.read("workers.yaml").replace("-workers", "-later").replace("script", "later"),
    );
    lab.sync(&repository);
    let _agent = lab.agent(&["--kubeconfig", &proxy.kubeconfig]);
    let available = || lab.list("Machine").iter().filter(|it| is_available(it)).count();
    until("the first pool is up", || available() == 3);
    secret(&lab, "later", &large("b"));
    until("the second pool is up", || available() == 6);

    let fetched = fetched.lock().unwrap();
    assert!(
        fetched.iter().any(|it| it == "script") && !fetched.iter().any(|it| it == "unrelated"),
        "{fetched:?}"
    );
}
