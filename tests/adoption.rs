//! Taking a fleet over: from other tools, and from a backup.

use serde_json::{Value, json};

use crate::harness::*;

#[test]
fn fields_that_other_tools_applied_can_be_removed_later_and_extra_ones_stay() {
    let lab = Lab::standalone();
    for (cluster, flags) in [
        ("one", &["--server-side=false"][..]),
        ("two", &["--server-side", "--field-manager=kustomize-controller"]),
        ("six", &["--server-side", "--field-manager=argocd-controller"]),
    ] {
        let (repository, file, pool) =
            (Repository::fleet(&[cluster], 1), format!("{cluster}.yaml"), format!("{cluster}-a"));
        repository.edit(&file, "replicas: 1", "replicas: 1\n  deletion: {order: Oldest}");
        lab.kubectl(&[&["apply", "-f", repository.path()], flags].concat());
        lab.patch(
            "MachineDeployment",
            &pool,
            json!({"spec": {"template": {"spec": {"failureDomain": "north"}}}}),
        );
        let sync = || lab.remuda(&["sync", repository.path(), "--name", cluster]).exits(0);
        assert_has(&sync().err, &["only live, and stay", "failureDomain"]);
        repository.edit(&file, "\n  deletion: {order: Oldest}", "");
        sync();
        let spec = lab.get("MachineDeployment", &pool)["spec"].take();
        assert_eq!(
            [&spec["deletion"], &spec["template"]["spec"]["failureDomain"]],
            [&Value::Null, &json!("north")],
            "{flags:?}"
        );
        assert_eq!(sync().out, "No changes.\n");
    }
}

#[test]
fn a_cluster_that_flux_still_manages_is_held_until_that_is_suspended() {
    let (lab, repository) = (Lab::standalone(), Repository::fleet(&["one", "two"], 1));
    lab.create(
        "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: kustomizations.kustomize.toolkit.fluxcd.io}, spec: {
          group: kustomize.toolkit.fluxcd.io, scope: Namespaced, names: {kind: Kustomization, plural: kustomizations}, versions: [{name: v1,
          served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}",
    );
    lab.until_established();
    let flux = Repository::of(&[(
        "a.yaml",
        "---\n{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: fleet}, spec: {}}",
    )]);
    lab.kubectl(&["apply", "-f", flux.path(), "-f", &format!("{}/one.yaml", repository.path())]);
    let labels = json!({"kustomize.toolkit.fluxcd.io/name": "fleet", "kustomize.toolkit.fluxcd.io/namespace": "default"});
    lab.patch("MachineDeployment", "one-a", json!({"metadata": {"labels": labels}}));
    let is_ours = |cluster: &str| {
        lab.get("Cluster", cluster)["metadata"]["annotations"]["remuda.dev/owner"].is_string()
    };
    assert_has(
        &lab.remuda(&["sync", repository.path()]).exits(3).err,
        &["flux suspend kustomization fleet -n default"],
    );
    assert_eq!([is_ours("one"), is_ours("two")], [false, true]);
    lab.kubectl(&[
        "patch",
        "kustomization",
        "fleet",
        "--type=merge",
        "-p",
        r#"{"spec":{"suspend":true}}"#,
    ]);
    lab.sync(&repository);
    assert!(is_ours("one"));
}

#[test]
fn a_restore_in_any_order_replaces_no_machine() {
    const KINDS: [&str; 9] = [
        "Cluster",
        "SimCluster",
        "SimControlPlane",
        "Secret",
        "MachineDeployment",
        "MachineSet",
        "Machine",
        "SimMachine",
        "SimMachineTemplate",
    ];
    let (old, repository, agent) = Lab::running();
    old.remuda(&["resume", "quickstart"]).exits(0);
    old.settle(&repository);
    drop(agent);
    let mut backup: Vec<(&str, Value)> = KINDS
        .iter()
        .chain(&["Node"])
        .flat_map(|kind| old.list(kind).into_iter().map(|it| (*kind, it)))
        .collect();
    for seed in 0..3 {
        let lab = Lab::standalone();
        let agent = lab.heir_of(&old, &repository);
        agent.until_says("creates no Cluster");
        fastrand::Rng::with_seed(seed).shuffle(&mut backup);
        for (kind, object) in &backup {
            let mut object = object.clone();
            (object["kind"], object["apiVersion"]) =
                (json!(kind), object.get("apiVersion").cloned().unwrap_or(json!("v1")));
            object["metadata"]
                .as_object_mut()
                .unwrap()
                .retain(|name, _| !["uid", "resourceVersion"].contains(&&name[..]));
            lab.create(&object.to_string());
        }
        agent.until_says("remuda resume default/quickstart");
        assert!(
            KINDS.iter().flat_map(|kind| lab.list(kind)).all(|it| it["status"].is_null()),
            "something was reconciled"
        );
        lab.remuda(&["resume", "quickstart"]).exits(0);
        assert_eq!((lab.until_machines(3), old.instances().len()), (old.names("Machine"), 3));
        assert_eq!(lab.plan(&repository)["objects"], json!([]));
    }
}

fn is_adopted(lab: &Lab) -> bool {
    lab.get("Cluster", "quickstart")["metadata"]["annotations"]["remuda.dev/owner"].is_string()
}

#[test]
fn a_cluster_of_a_helm_release_is_held_until_the_printed_steps_are_taken() {
    if !has_program("helm") {
        return;
    }
    let lab = Lab::standalone();
    let chart = Repository::of(&[
        ("Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}"),
        (".helmignore", ".git"),
        ("templates/cluster.yaml", CLUSTER),
    ]);
    let helm = |arguments: &[&str]| {
        let mut command = std::process::Command::new("helm");
        Outcome::of(
            command
                .args(arguments)
                .env("KUBECONFIG", lab.kubeconfig_with(|_| {}))
                .env("HOME", lab.state.path()),
        )
    };
    helm(&["install", "fleet", chart.path()]).exits(0);
    let repository = Repository::of(&[("cluster.yaml", CLUSTER)]);
    let held = lab.remuda(&["sync", repository.path()]).exits(3).err;
    assert!(!is_adopted(&lab));
    let step = held.split('`').find_map(|quoted| quoted.strip_prefix("kubectl ")).unwrap();
    lab.kubectl(&Vec::from_iter(step.split(' ')));
    lab.sync(&repository);
    assert_has(&helm(&["uninstall", "fleet"]).exits(1).err, &["not found"]);
    assert!(is_adopted(&lab));
}

#[test]
fn a_cluster_of_an_argo_application_is_held_while_that_can_sync_or_cascade() {
    let (lab, repository) = (Lab::standalone(), Repository::of(&[("cluster.yaml", CLUSTER)]));
    lab.serve(
        "Application",
        "argoproj.io/v1alpha1",
        json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}),
    );
    lab.kubectl(&[
        "apply",
        "--server-side",
        "--field-manager=argocd-controller",
        "-f",
        repository.path(),
    ]);
    let application = |name: &str, more: Value| {
        let mut object =
            json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {}});
        more.as_object().unwrap().iter().for_each(|(field, value)| object[field] = value.clone());
        object["metadata"]["name"] = json!(name);
        lab.apply(&object, "fieldManager=kubectl").unwrap();
    };
    let (mark, automated) =
        ("argocd.argoproj.io/tracking-id", json!({"spec": {"syncPolicy": {"automated": {}}}}));
    let is_held = || holds(&lab.plan(&repository)) == ["handOver quickstart"];
    application("parent", automated.clone());
    application("fleet", automated.clone());
    for (id, expected) in [
        ("fleet:cluster.x-k8s.io/Cluster:default/another", false),
        ("gone:cluster.x-k8s.io/Cluster:default/quickstart", false),
        ("default_fleet:cluster.x-k8s.io/Cluster:default/quickstart", true),
    ] {
        lab.annotate("Cluster", "quickstart", mark, Some(id));
        assert_eq!(is_held(), expected, "{id}");
    }
    let set = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "name": "a", "uid": "a"});
    for armed in [
        json!({"metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io/background"]}}),
        json!({"metadata": {"ownerReferences": [set]}}),
        json!({"metadata": {"annotations": {mark: "parent:argoproj.io/Application:default/fleet"}}}),
        json!({"operation": {"sync": {}}}),
    ] {
        application("fleet", armed.clone());
        assert!(is_held(), "{armed}");
    }
    lab.annotate("Cluster", "quickstart", mark, None);
    lab.patch(
        "Cluster",
        "quickstart",
        json!({"metadata": {"labels": {"app.kubernetes.io/instance": "fleet"}}}),
    );
    assert!(is_held() && !is_adopted(&lab));
    application("fleet", json!({}));
    assert_has(&lab.sync(&repository).err, &["argocd app delete fleet --cascade=false"]);
    assert!(is_adopted(&lab));
}
