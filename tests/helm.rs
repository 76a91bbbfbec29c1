//! Charts, through the real helm.

use crate::harness::*;

pub fn chart() -> Repository {
    let template = format!("{CLUSTER}---\n{WORKERS}").replace("quickstart", "{{ .Release.Name }}");
    let template = template
        .replace("replicas: 3", "replicas: {{ .Values.size }}")
        .replace("ubuntu-24.04", "{{ include \"image\" . }}");
    Repository::of(&[
        (
            "charts/cluster/Chart.yaml",
            "{apiVersion: v2, name: cluster, version: 1.0.0, dependencies: [{name: shared, version: 1.0.0, repository: 'file://../shared'}]}",
        ),
        ("charts/cluster/values.yaml", "size: 2\nimage: ubuntu-24.04\n"),
        ("charts/cluster/templates/fleet.yaml", &template),
        (
            "charts/cluster/templates/test.yaml",
            "{apiVersion: v1, kind: Pod, metadata: {name: a, annotations: {helm.sh/hook: test}}}",
        ),
        (
            "charts/shared/Chart.yaml",
            "{apiVersion: v2, name: shared, version: 1.0.0, type: library}",
        ),
        (
            "charts/shared/templates/_image.tpl",
            "{{ define \"image\" }}{{ .Values.image }}{{ end }}",
        ),
    ])
}

pub fn pools(list: &serde_json::Value) -> Vec<String> {
    let describe = |pool: &serde_json::Value| {
        format!(
            "{}/{} {}",
            pool["metadata"]["namespace"].as_str().unwrap(),
            name(pool),
            pool["spec"]["replicas"]
        )
    };
    items(list, "MachineDeployment").into_iter().map(describe).collect()
}

#[test]
fn a_chart_renders_with_its_defaults_or_once_for_each_include() {
    if !has_program("helm") {
        return;
    }
    let repository = chart();
    let list = repository.render(&[]).json();
    assert_eq!(
        (pools(&list), items(&list, "Pod").len()),
        (vec!["default/cluster-workers 2".to_owned()], 0)
    );
    repository.write("big.yaml", "size: ${SIZE}\r\n");
    repository.write("remuda.yaml", config(
        "include:\n- {path: charts/cluster, variables: {SIZE: 9}, helm: {release: a, namespace: prod, values: [big.yaml]}}\n\
         - {path: charts/cluster, helm: {release: b}}",
    ));
    assert_eq!(pools(&repository.render(&[]).json()), ["default/b-workers 2", "prod/a-workers 9"]);
}

#[test]
fn what_a_chart_may_not_do_is_refused() {
    if !has_program("helm") {
        return;
    }
    for (file, old, new, expected) in [
        (
            "templates/fleet.yaml",
            "{{ .Values.size }}",
            "{{ .Values.no.such }}",
            "templates/fleet.yaml",
        ),
        (
            "templates/fleet.yaml",
            "{{ include \"image\" . }}",
            "x{{ randAlphaNum 20 }}",
            "renders differently each time",
        ),
        (
            "Chart.yaml",
            "file://../shared",
            "oci://example.invalid/charts",
            "add --chart-source oci://example.invalid/charts",
        ),
        ("Chart.yaml", "file://../shared", "file://../../../shared", "not in the repository"),
    ] {
        assert_has(
            &chart().edit(&format!("charts/cluster/{file}"), old, new).render(&[]).exits(2).err,
            &["charts/cluster/", expected],
        );
    }
}

#[test]
fn of_a_key_that_a_chart_writes_twice_the_last_counts() {
    if has_program("helm") {
        let repository = chart();
        repository.edit(
            "charts/cluster/templates/fleet.yaml",
            "  replicas:",
            "  replicas: 9\n  replicas:",
        );
        assert_eq!(pools(&repository.render(&[]).json()), ["default/cluster-workers 2"]);
    }
}
