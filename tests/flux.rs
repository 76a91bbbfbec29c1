//! Flux's own objects in the repository.

use crate::harness::*;
use crate::helm::{chart, pools};

fn kustomization(name: &str, spec: &str) -> String {
    format!(
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {name}, namespace: flux-system}}\n\
         spec:\n  interval: 1m\n  sourceRef: {{kind: GitRepository, name: flux-system}}\n  {spec}\n---\n"
    )
}

fn template() -> Repository {
    Repository::of(&[(
        "template/fleet.yaml",
        &format!("{CLUSTER}---\n{WORKERS}").replace("quickstart", "${NAME}"),
    )])
}

#[test]
fn kustomizations_are_carried_out_and_not_applied() {
    if !has_program("kustomize") {
        return;
    }
    let repository = template();
    let patched = "path: ./template\n  targetNamespace: prod\n  postBuild: {substitute: {NAME: a}}\n  patches:\n  \
                   - target: {kind: MachineDeployment}\n    patch: '[{\"op\": \"replace\", \"path\": \"/spec/replicas\", \"value\": 5}]'";
    let from = "path: template\n  postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}";
    let own = kustomization("flux-system", "path: ./management");
    repository.write(
        "management/flux.yaml",
        [kustomization("a", patched), kustomization("b", from), own].concat(),
    );
    repository.write(
        "management/vars.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: vars, namespace: flux-system}, data: {NAME: b}}",
    );
    for flags in [&[][..], &["--path", "management"]] {
        let list = repository.render(flags).json();
        assert_eq!(pools(&list), ["default/b-workers 3", "prod/a-workers 5"]);
        assert_eq!((items(&list, "Kustomization").len(), items(&list, "ConfigMap").len()), (0, 1));
    }
}

#[test]
fn what_cannot_be_carried_out_is_refused_by_name() {
    for (spec, expected) in [
        ("path: template\n  postBuild: {substitute: {NAME: a}}\n  novelty: 1", "`spec.novelty`"),
        (
            "path: template\n  postBuild: {substituteFrom: [{kind: Secret, name: live-only}]}",
            "live-only",
        ),
        ("path: moved", "no such folder"),
    ] {
        let repository = template();
        repository.write("flux.yaml", kustomization("a", spec));
        assert_has(
            &repository.render(&[]).exits(2).err,
            &["flux.yaml:", "Kustomization flux-system/a", expected],
        );
    }
    let repository = template();
    repository.write(
        "argo.yaml",
        "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: a}, spec: {source: {repoURL: 'https://example.com/a/b', path: template}}}",
    );
    assert_has(&repository.render(&[]).exits(2).err, &["Application", "`gitRepositories`"]);
}

#[test]
fn one_for_another_cluster_or_repository_is_left_to_flux() {
    let repository = template();
    let foreign = kustomization("b", "path: deploy")
        .replace("name: flux-system}\n  path", "name: other}\n  path");
    repository.write(
        "flux.yaml",
        kustomization("a", "path: template\n  kubeConfig: {secretRef: {name: k}}") + &foreign,
    );
    let outcome = repository.render(&[]);
    assert_has(&outcome.err, &["flux-system/b", "points outside this repository"]);
    let list = outcome.json();
    assert_eq!(
        (items(&list, "Kustomization").len(), list["items"].as_array().unwrap().len()),
        (2, 2)
    );
}

#[test]
fn a_release_gives_its_chart_values_and_a_preview_hides_the_secret_ones() {
    if !has_program("helm") {
        return;
    }
    let repository = chart();
    repository.write(
        "release.yaml",
        "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: a, namespace: prod}\nspec:\n  values: {size: 6}\n  \
         chart: {spec: {chart: ./charts/cluster, sourceRef: {kind: GitRepository, name: fleet}}}\n  valuesFrom: [{kind: Secret, name: v}]\n---\n\
         {apiVersion: v1, kind: Secret, metadata: {name: v, namespace: prod}, stringData: {values.yaml: '{size: 1, image: MARKER-1}'}}",
    );
    repository.configure("gitRepositories: [prod/fleet]");
    assert_eq!(pools(&repository.render(&[]).json()), ["prod/a-workers 6"]);
    repository.commit();
    let plan = repository.edit("release.yaml", "MARKER-1", "MARKER-2").plan_offline(&[]).json();
    assert_eq!(plan["pools"][0]["create"], 6);
    assert!(!plan.to_string().contains("MARKER"), "{plan}");
}

#[test]
fn fluxs_switches_are_honoured() {
    let map = |name: &str, switch: &str, value: &str| {
        format!(
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}, annotations: {{kustomize.toolkit.fluxcd.io/{switch}: disabled}}}}\ndata: {{a: '{value}'}}\n"
        )
    };
    let lab = Lab::bare();
    let repository = Repository::of(&[
        ("a.yaml", &map("a", "prune", "1")),
        ("b.yaml", &map("b", "reconcile", "1")),
        ("c.yaml", &map("c", "substitute", "${X}")),
    ]);
    lab.remuda(&["sync", repository.path(), "--var", "X=1"]).exits(0);
    lab.sync(repository.remove("a.yaml"));
    let values = ["a", "b", "c"].map(|name| lab.get("ConfigMap", name)["data"]["a"].clone());
    assert_eq!(serde_json::json!(values), serde_json::json!(["1", null, "${X}"]));
}
