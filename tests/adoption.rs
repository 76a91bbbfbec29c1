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
        lab.patch("MachineDeployment", &pool, json!({"spec": {"template": {"spec": {"failureDomain": "north"}}}}));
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
    let labels =
        json!({"kustomize.toolkit.fluxcd.io/name": "fleet", "kustomize.toolkit.fluxcd.io/namespace": "default"});
    lab.patch("MachineDeployment", "one-a", json!({"metadata": {"labels": labels}}));
    let is_ours =
        |cluster: &str| lab.get("Cluster", cluster)["metadata"]["annotations"]["remuda.dev/owner"].is_string();
    assert_has(
        &lab.remuda(&["sync", repository.path()]).exits(3).err,
        &["flux suspend kustomization fleet -n default"],
    );
    assert_eq!([is_ours("one"), is_ours("two")], [false, true]);
    lab.kubectl(&["patch", "kustomization", "fleet", "--type=merge", "-p", r#"{"spec":{"suspend":true}}"#]);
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
    let mut backup: Vec<(&str, Value)> =
        KINDS.iter().chain(&["Node"]).flat_map(|kind| old.list(kind).into_iter().map(|it| (*kind, it))).collect();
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
