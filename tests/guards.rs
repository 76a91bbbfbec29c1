//! What keeps a commit from destroying more than was meant.

use serde_json::json;

use crate::harness::*;

#[test]
fn a_large_shrink_waits_for_consent() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    let replicas = || lab.get("MachineDeployment", POOL)["spec"]["replicas"].clone();
    lab.sync(repository.edit("workers.yaml", "replicas: 3", "replicas: 30"));
    let text = repository.edit("workers.yaml", "replicas: 30", "replicas: 3").read("workers.yaml");
    assert_has(
        &lab.remuda(&["sync", repository.remove("workers.yaml").path()]).exits(3).err,
        &["to: 0}"],
    );
    repository.write("workers.yaml", text);
    lab.remuda(&[
        "sync",
        repository.configure(&format!("allowShrink: [{{pool: default/{POOL}, to: 4}}]")).path(),
    ])
    .exits(3);
    assert_eq!(replicas(), 30);
    lab.sync(repository.edit("remuda.yaml", "to: 4", "to: 3"));
    assert_eq!(replicas(), 3);
}

#[test]
fn consent_to_delete_what_is_still_in_git_draws_a_warning() {
    let plan = Repository::quickstart()
        .configure("allowDelete: [default/quickstart]")
        .plan_offline(&[])
        .json();
    assert_has(&plan["warnings"].to_string(), &["remuda.yaml", "still in Git"]);
}

#[test]
fn a_copied_mark_and_a_crd_are_never_pruned() {
    let crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.example.com}, spec: {group: example.com, \
               scope: Namespaced, names: {kind: Thing, plural: things}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}";
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    repository.write("crd.yaml", crd);
    lab.sync(&repository);
    let mut copy = lab.get("Secret", "quickstart-bootstrap");
    copy["metadata"] = json!({"name": "copy", "annotations": copy["metadata"]["annotations"]});
    lab.create(&copy.to_string());
    assert_has(&lab.sync(repository.remove("crd.yaml")).err, &["never deletes"]);
    assert!(
        !lab.get("Secret", "copy").is_null()
            && !lab.get("CustomResourceDefinition", "things.example.com").is_null()
    );
}

#[test]
fn a_renamed_pool_keeps_its_machines_until_the_new_ones_are_available() {
    let (lab, repository, _agent) = Lab::running();
    let history = lab.record("Machine");
    repository
        .edit("workers.yaml", POOL, "renamed")
        .edit("workers.yaml", "bootSeconds: 0", "bootSeconds: 2")
        .commit();
    until("the old pool is gone", || lab.names("MachineDeployment") == ["renamed"]);
    assert_eq!(history.extremes(), (3, 6));
}

#[test]
fn agents_keep_to_their_own_objects_namespaces_and_kinds() {
    let (lab, first, second) =
        (Lab::standalone(), Repository::fleet(&["one"], 1), Repository::fleet(&["two"], 1));
    let sync = |repository: &Repository, flags: &[&str]| {
        lab.remuda(&[&["sync", repository.path()], flags].concat())
    };
    lab.sync(&first);
    assert_has(&sync(&first, &["--name=other"]).exits(2).err, &["belongs to the agent `remuda`"]);
    assert_has(
        &sync(&second, &["--name=other", "--namespaces=team"]).exits(2).err,
        &["two.yaml:", "namespace default"],
    );
    assert_has(
        &sync(&second, &["--name=other", "--kinds=*.cluster.x-k8s.io"]).exits(2).err,
        &["kind Secret"],
    );
    assert_eq!(lab.names("Cluster"), ["one"]);
    sync(&second, &["--name=other", "--namespaces=default", "--kinds=*.cluster.x-k8s.io,Secret"])
        .exits(0);
    assert_eq!((lab.sync(&first).out, lab.names("Cluster").len()), ("No changes.\n".to_owned(), 2));
    second.write(
        "role.yaml",
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: a}}",
    );
    assert_has(
        &sync(&second, &["--name=other", "--namespaces=default"]).exits(2).err,
        &["has no namespace"],
    );
}

#[test]
fn a_cluster_that_is_exempt_from_pruning_keeps_its_pools() {
    for exemption in
        ["kustomize.toolkit.fluxcd.io/prune: disabled", "helm.sh/resource-policy: keep"]
    {
        let repository = Repository::fleet(&["one", "two"], 1);
        repository
            .edit(
                "one.yaml",
                "kind: Cluster\nmetadata:\n",
                &format!("kind: Cluster\nmetadata:\n  annotations: {{{exemption}}}\n"),
            )
            .commit();
        assert_eq!(repository.remove("one.yaml").plan_offline(&[]).json()["objects"], json!([]));
    }
}

#[test]
fn a_pool_stays_while_the_one_that_takes_its_place_grows() {
    let (lab, repository, _agent) = Lab::running_with(Repository::fleet(&["one"], 2), 2);
    let (history, text) = (lab.record("Machine"), repository.read("one.yaml"));
    repository.write(
        "one.yaml",
        text[..text.rfind("---\n# Edit").unwrap()].replace("replicas: 1", "replicas: 2"),
    );
    repository.commit();
    until("the old pool is gone", || lab.names("MachineDeployment") == ["one-a"]);
    assert_eq!(history.extremes(), (2, 3));
}

#[test]
fn offline_consent_to_what_an_earlier_commit_removed_is_no_small_change() {
    for (pool, consent) in [
        ("gone", "allowDelete: [default/gone]".to_owned()),
        ("gone", "allowShrink: [{pool: default/gone, to: 0}]".to_owned()),
        (POOL, format!("allowShrink: [{{pool: default/{POOL}, to: 3}}]")),
    ] {
        let repository = Repository::quickstart();
        let plan = repository.configure(&consent).plan_offline(&["--exit-code"]).exits(1).out;
        assert_has(&plan, &["\"unknown\"", pool, "now names it"]);
        repository.plan_offline(&["--max-removed=100"]).exits(3);
        repository.commit();
        repository.plan_offline(&["--max-removed=0", "--exit-code"]).exits(0);
    }
}

#[test]
fn a_rename_that_is_reverted_while_the_old_pool_drains_keeps_the_new_one() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    let _agent = lab.agent(&[]);
    lab.settle(&repository);
    let hook = "pre-drain.delete.hook.machine.cluster.x-k8s.io/slow";
    lab.names("Machine")
        .iter()
        .for_each(|machine| lab.annotate("Machine", machine, hook, Some("")));
    repository.edit("workers.yaml", POOL, "renamed");
    until("the old pool drains", || {
        lab.sync(&repository);
        lab.list("Machine").iter().filter(|machine| is_deleting(machine)).count() == 3
    });
    let plan = lab.plan(repository.edit("workers.yaml", "renamed", POOL));
    assert!(!actions(&plan).contains(&"delete MachineDeployment".to_owned()), "{plan}");
    assert_has(
        &plan["waiting"].to_string(),
        &[&format!("deleted once MachineDeployment default/{POOL} is available")],
    );
}

#[test]
fn a_secret_that_an_object_without_a_namespace_names_stays_with_it() {
    let identity = "---\n{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: identities.example.com}, \
        spec: {group: example.com, scope: Cluster, names: {kind: Identity, plural: identities}, versions: [{name: v1, served: true, \
        storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}\n\
        ---\n{apiVersion: example.com/v1, kind: Identity, metadata: {name: a}, spec: {secretRef: keys}}\n\
        ---\n{apiVersion: v1, kind: Secret, metadata: {name: keys, namespace: kube-system}}";
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    repository
        .write("identity.yaml", identity)
        .write("other.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}");
    lab.sync(&repository);
    repository.remove("identity.yaml").remove("cluster.yaml").remove("workers.yaml");
    lab.remuda(&["sync", repository.path()]).exits(3);
    assert!(!lab.get("Secret", "kube-system/keys").is_null());
}

#[test]
fn an_agent_connects_to_no_cluster_outside_its_namespaces() {
    let (lab, web) = (Lab::standalone(), Web::serve(|_| (500, Vec::new(), Vec::new())));
    let relays = ["inside", "outside"].map(|namespace| {
        let relay = Relay::plain(web.port);
        let file = lab.kubeconfig_with(|it| it["clusters"][0]["cluster"]["server"] = json!(format!("https://127.0.0.1:{}", relay.port)));
        lab.kubectl(&["create", "namespace", namespace]);
        lab.kubectl(&["create", "secret", "generic", "a-kubeconfig", "-n", namespace, &format!("--from-file=value={file}")]);
        lab.create(&format!("{{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {{name: a, namespace: {namespace}}}, spec: {{}}}}"));
        relay
    });
    let _agent = lab.agent(&["--namespaces=inside"]);
    until("its own has been tried again and again", || *relays[0].connections.borrow() > 6);
    assert_eq!(*relays[1].connections.borrow(), 0);
}

#[test]
fn the_endpoint_of_a_cluster_that_runs_is_not_moved_by_a_commit() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    let host = || lab.get("Cluster", "quickstart")["spec"]["controlPlaneEndpoint"]["host"].take();
    let move_by_hand = || {
        let endpoint = json!({"spec": {"controlPlaneEndpoint": {"host": "third"}}});
        lab.patch("Cluster", "quickstart", endpoint);
    };
    let stated = "  controlPlaneEndpoint: {host: first, port: 6443}\n  infrastructureRef";
    lab.sync(repository.edit("cluster.yaml", "  infrastructureRef", stated));
    lab.sync(repository.edit("cluster.yaml", "host: first", "host: second"));
    let _agent = lab.agent(&[]);
    lab.settle(&repository);

    move_by_hand();
    lab.sync(&repository);
    repository.edit("cluster.yaml", "host: second", "host: third");
    let refusal = lab.remuda(&["sync", repository.path()]).exits(2).err;
    assert_has(&refusal, &["cluster.yaml:7", "runs with \"second\""]);
    assert_eq!(host(), "second");

    move_by_hand();
    lab.sync(&repository);
    assert_eq!(host(), "third");
}

#[test]
fn a_clusters_teardown_deletes_in_the_background_and_in_order() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    let deletions = std::sync::Arc::new(std::sync::Mutex::new(Vec::new()));
    let seen = deletions.clone();
    let proxy = Proxy::start(&lab, move |call| {
        if call.method == "DELETE" {
            let options: serde_json::Value = serde_json::from_slice(&call.body).unwrap();
            let plural = call.path.rsplit('/').nth(1).unwrap().to_owned();
            seen.lock().unwrap().push((plural, options["propagationPolicy"].clone()));
        }
        Fault::None
    });
    let _agent =
        lab.agent(&[&repository.url(), "--interval=100ms", "--kubeconfig", &proxy.kubeconfig]);
    lab.until_machines(3);

    repository.remove("cluster.yaml").remove("workers.yaml");
    repository.configure("allowDelete: [default/quickstart]").commit();
    until("all is gone", || {
        lab.list("Secret").is_empty() && lab.list("SimMachineTemplate").is_empty()
    });
    let deletions = deletions.lock().unwrap();
    assert!(deletions.iter().all(|(_, policy)| policy == "Background"), "{deletions:?}");

    let order = [
        "clusters",
        "machinedeployments",
        "machines",
        "simcontrolplanes",
        "simclusters",
        "simmachinetemplates",
    ];
    let first = order.map(|plural| deletions.iter().position(|(it, _)| it == plural).unwrap());
    let last_machine = deletions.iter().rposition(|(it, _)| it == "simmachines").unwrap();
    assert!(first.is_sorted() && first[0] == 0 && last_machine < first[3], "{deletions:?}");
}
