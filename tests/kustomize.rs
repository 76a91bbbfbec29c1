//! Overlays, through the real kustomize.

use crate::harness::*;

fn overlaid(settings: &str) -> Repository {
    Repository::of(&[
        ("base/cluster.yaml", CLUSTER),
        ("base/workers.yaml", WORKERS),
        ("base/kustomization.yaml", "resources: [cluster.yaml, workers.yaml]"),
        (
            "patches/size.yaml",
            "{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, metadata: {name: quickstart-workers}, spec: {replicas: 7}}",
        ),
        (
            "prod/kustomization.yaml",
            &format!(
                "namespace: prod\nresources: [../base]\npatches: [{{path: ../patches/size.yaml}}]\n{settings}"
            ),
        ),
    ])
}

#[test]
fn a_base_and_a_patch_are_not_applied_a_second_time() {
    if !has_program("kustomize") {
        return;
    }
    let repository = overlaid(
        "configMapGenerator: [{name: a, files: [../script.sh], envs: [a.env]}]\ntransformers: [labels.yaml]",
    );
    repository.write("script.sh", "echo ${HOME}\n");
    repository.write("prod/a.env", "A=b\n");
    repository.write("prod/labels.yaml", "{apiVersion: builtin, kind: LabelTransformer, metadata: {name: l}, labels: {a: b}, fieldSpecs: [{path: metadata/labels, create: true}]}");
    let list = repository.render(&[]).json();
    let [pool] = items(&list, "MachineDeployment")[..] else { panic!("{list}") };
    assert_eq!(
        pool["metadata"],
        serde_json::json!({"name": POOL, "namespace": "prod", "labels": {"a": "b"}})
    );
    assert_eq!(pool["spec"]["replicas"], 7);
    assert_eq!(
        items(&list, "ConfigMap")[0]["data"],
        serde_json::json!({"script.sh": "echo ${HOME}\n", "A": "b"})
    );
    repository.commit();
    assert_eq!(remuda(&["render", &repository.url(), "--path", "prod", "-o", "json"]).json(), list);
    for file in [
        "prod/kustomization.yaml",
        "base/workers.yaml",
        "base/kustomization.yaml",
        "patches/size.yaml",
    ] {
        repository.write(file, format!("\u{feff}{}", repository.read(file).replace('\n', "\r\n")));
    }
    assert_eq!(repository.render(&[]).json(), list);
}

#[test]
fn variables_keep_their_quotes_and_errors_their_place() {
    if !has_program("kustomize") {
        return;
    }
    let repository = overlaid("");
    repository.edit("base/workers.yaml", "ubuntu-24.04", "\"${IMAGE}\"").edit(
        "base/workers.yaml",
        "cpus: 2",
        "cpus: ${CPUS}",
    );
    let list = repository.render(&["--var", "IMAGE=1.30", "--var", "CPUS=8"]).json();
    let spec = &items(&list, "SimMachineTemplate")[0]["spec"]["template"]["spec"];
    assert_eq!((&spec["image"], &spec["cpus"]), (&"1.30".into(), &8.into()));
    assert_has(
        &repository.render(&["--var", "IMAGE=a"]).exits(2).err,
        &["base/workers.yaml:10", "CPUS has no value"],
    );
    repository.edit("patches/size.yaml", "quickstart-workers", "nobody");
    let error = repository.render(&[]).exits(2).err;
    assert_has(&error, &["prod/kustomization.yaml", "kustomize failed", "nobody"]);
    assert!(!error.contains("remuda-"), "{error}");
}

#[test]
fn nothing_outside_the_repository_is_read_or_run() {
    if !has_program("kustomize") {
        return;
    }
    let (elsewhere, server) =
        (Repository::quickstart(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let (file, url) = (
        format!("{}/workers.yaml", elsewhere.path()),
        format!("http://{}/a.yaml", server.local_addr().unwrap()),
    );
    let plugin = |path: &str| {
        format!(
            "transformers:\n- |\n  apiVersion: builtin\n  kind: PatchTransformer\n  metadata: {{name: a}}\n  path: {path}"
        )
    };
    for (settings, expected) in [
        (format!("components: [{url}]"), "this is remote"),
        (format!("Bases: [{url}]"), "this is remote"),
        (plugin(&url), "this is remote"),
        (plugin(&file), "leads out"),
        (format!("crds: [../../../..{file}]"), "leads out"),
        (format!("secretGenerator: [{{name: a, files: [k={file}]}}]"), "leads out"),
        (
            "generators:\n- |\n  apiVersion: example.com/v1\n  kind: Run\n  metadata: {name: a}"
                .into(),
            "no kustomize plugin",
        ),
        ("helmCharts: [{name: a}]".into(), "may not run Helm"),
        ("bases: [../prod]".into(), "circle"),
        ("bases: [../missing]".into(), "there is no ../missing"),
    ] {
        assert_has(
            &overlaid(&settings).render(&[]).exits(2).err,
            &["prod/kustomization.yaml:", expected],
        );
    }
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err());
}

#[test]
fn a_missing_program_is_named() {
    let repository = overlaid("");
    assert_has(
        &Outcome::of(command(&["render", repository.path()]).env("PATH", "")).exits(2).err,
        &["`kustomize`", "PATH"],
    );
}

#[test]
fn variables_keep_their_quotes_in_flow_style_too() {
    if !has_program("kustomize") {
        return;
    }
    let object = "apiVersion: example.com/v1\nkind: A\nmetadata: {name: a}\nspec:\n  port: ${P}\n  \
                  command: [serve, \"${P}\"]\n  env: {a: b, c: '${P}'}";
    let repository =
        Repository::of(&[("a.yaml", object), ("kustomization.yaml", "resources: [a.yaml]")]);
    assert_eq!(
        repository.render(&["--var", "P=80"]).json()["items"][0]["spec"],
        serde_json::json!({"port": 80, "command": ["serve", "80"], "env": {"a": "b", "c": "80"}})
    );
}
