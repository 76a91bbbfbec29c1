//! What charts and Flux's objects ask of the management cluster.

use serde_json::{Value, json};

use crate::harness::*;

const RELEASE: &str = "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: a}, spec: {SPEC, \
    chart: {spec: {chart: chart, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}}}";
const KUSTOMIZATION: &str = "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: NAME}, \
    spec: {path: NAME, postBuild: {substituteFrom: [FROM]}, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}\n---\n";

/// Its chart makes the ConfigMap `out`, with `data`.
fn charted(data: &str, spec: &str) -> Repository {
    Repository::of(&[
        ("flux.yaml", &RELEASE.replace("SPEC", spec)),
        ("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}"),
        (
            "chart/templates/_unused.tpl",
            r#"{{ define "unused" }}{{ lookup "v1" "Secret" "default" "key" }}{{ end }}"#,
        ),
        (
            "chart/templates/out.yaml",
            &format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: out}}\ndata:\n  {data}\n"),
        ),
    ])
}

fn stocked() -> Lab {
    let lab = Lab::standalone();
    lab.create("{apiVersion: v1, kind: ConfigMap, metadata: {name: site}, data: {TYPE: large, values.yaml: 'type: large'}}");
    lab.create(
        "{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {WORD: hunter2hunter2}}",
    );
    lab
}

#[test]
fn lookup_and_capabilities_get_what_a_real_install_gets() {
    if !has_program("helm") {
        return;
    }
    let data = [
        r#"type: {{ (lookup "v1" "ConfigMap" .Release.Namespace "site").data.TYPE }}"#,
        r#"none: '{{ "gone" | lookup "v1" "ConfigMap" "default" | toJson }}'"#,
        r#"listed: '{{ range (lookup "v1" "Namespace" "" "").items }}{{ if eq .metadata.name "default" }}yes{{ end }}{{ end }}'"#,
        r#"apis: '{{ range list "cluster.x-k8s.io/v1beta2" "apps/v1/Deployment" "policy/v1beta1" "authorization.k8s.io/v1" }}{{ $.Capabilities.APIVersions.Has . }} {{ end }}'"#,
        "version: {{ .Capabilities.KubeVersion.Minor | quote }}",
    ];
    let (lab, repository) = (stocked(), charted(&data.join("\n  "), "interval: 1m"));
    let (chart, kubeconfig) = (format!("{}/chart", repository.path()), lab.kubeconfig_with(|_| {}));
    let real = helm(&[
        "install",
        "a",
        &chart,
        "--dry-run=server",
        "-o",
        "json",
        "--kubeconfig",
        &kubeconfig,
    ])
    .json();
    let real: Value = serde_yaml::from_str(real["manifest"].as_str().unwrap()).unwrap();

    lab.sync(&repository);
    assert_eq!(lab.get("ConfigMap", "out")["data"], real["data"]);
    assert_eq!([&real["data"]["type"], &real["data"]["apis"]], ["large", "true true false true "]);

    assert_has(
        &repository.render(&[]).exits(2).err,
        &[r#"lookup "v1" "ConfigMap" "default" "site""#, "needs a cluster"],
    );
    assert_has(
        &lab.remuda(&["plan", repository.path(), "--namespaces=default"]).exits(2).err,
        &["lookup", "outside --namespaces"],
    );
    assert_has(
        &charted(data[4], "interval: 1m").render(&[]).exits(0).err,
        &[".Capabilities are helm's defaults"],
    );
    for (data, spec, part) in [
        (r#"a: '{{ include "unused" . | b64enc }}'"#, "interval: 1m", "never answered for Secrets"),
        (
            "a: '{{ tpl .Values.a . }}'",
            r#"values: {a: '{{ lookup "v1" "ConfigMap" "default" "site" }}'}"#,
            "through `tpl`",
        ),
    ] {
        assert_has(&lab.remuda(&["plan", charted(data, spec).path()]).exits(2).err, &[part]);
    }
}

#[test]
fn a_target_path_is_read_as_helm_reads_set() {
    if !has_program("helm") {
        return;
    }
    let mut random = fastrand::Rng::with_seed(1);
    let texts = [
        "1", "007", "1000000", "-3", "1.5", "TRUE", "null", "", "a\\,b", "{x,2}", "'5'", "\"a b\"",
        "a=b", "line\n", "\\1", "c:\\\\d",
    ];
    let paths = ["", ".in", "[1]", "[0].name", "\\.dotted", ".a[2][0]"];
    let cases: Vec<(String, &str)> = (0..96)
        .map(|index| {
            (format!("k{index}{}", random.choice(paths).unwrap()), texts[index % texts.len()])
        })
        .collect();

    let from = cases.iter().enumerate().map(|(index, (path, _))| json!({"kind": "ConfigMap", "name": "v", "valuesKey": format!("k{index}"), "targetPath": path}));
    let data =
        "all: {{ toJson .Values | quote }}\n  kinds: '{{ range .Values }}{{ kindOf . }} {{ end }}'";
    let repository =
        charted(data, &format!("values: {{kept: 1}}, valuesFrom: {}", from.collect::<Value>()));
    let entries: Value =
        cases.iter().enumerate().map(|(index, (_, text))| (format!("k{index}"), *text)).collect();
    repository.write("v.json", json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "v"}, "data": entries}).to_string());

    let flag = |(path, text): &(String, &str)| match text.strip_prefix(['\'', '"']) {
        Some(rest) => format!("--set-string={path}={}", &rest[..rest.len() - 1]),
        None => format!("--set={path}={text}"),
    };
    let flags: Vec<String> =
        cases.iter().map(flag).chain([format!("{}/chart", repository.path())]).collect();
    let real = helm(
        &["template", "a", "--set-json=kept=1"]
            .into_iter()
            .chain(flags.iter().map(String::as_str))
            .collect::<Vec<_>>(),
    )
    .out;
    let real: Value = serde_yaml::from_str(&real).unwrap();
    assert_eq!(items(&repository.render(&[]).json(), "ConfigMap")[0]["data"], real["data"]);

    repository.edit("flux.yaml", r#""targetPath":"k1"#, r#""targetPath":"a=/etc/hostname,k1"#);
    assert_has(&repository.render(&[]).exits(2).err, &["has a `=` or a `,`"]);
}

fn substituting(from: &str) -> Repository {
    Repository::of(&[
        ("flux.yaml", &KUSTOMIZATION.replace("NAME", "a").replace("FROM", from)),
        (
            "a/out.yaml",
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: out}, data: {type: '${TYPE:=small}', note: '${WORD:=none}'}}",
        ),
    ])
}

#[test]
fn values_and_variables_come_from_the_cluster_and_the_agent_follows_them() {
    let lab = stocked();
    let repository = substituting(
        "{kind: ConfigMap, name: site}, {kind: Secret, name: key}, {kind: Secret, name: gone, optional: true}",
    );
    lab.create("{apiVersion: v1, kind: ConfigMap, metadata: {name: out}, data: {a: b}}");
    let plan = lab.plan(&repository).to_string();
    assert!(plan.contains("large") && !plan.contains("hunter2"), "{plan}");
    if has_program("helm") {
        assert_has(
            &lab.plan(&charted(
                "a: {{ .Values.type }}",
                "valuesFrom: [{kind: ConfigMap, name: site}]",
            ))
            .to_string(),
            &["large"],
        );
    }

    lab.remuda(&["sync", &repository.url(), "--var=TYPE=given"]).exits(0);
    assert_eq!(lab.get("ConfigMap", "out")["data"]["type"], "given");

    let agent = lab.agent(&[&repository.url(), "--interval=100ms"]);
    until("it is applied", || {
        lab.get("ConfigMap", "out")["data"]
            == json!({"a": "b", "type": "large", "note": "hunter2hunter2"})
    });
    lab.patch("ConfigMap", "site", json!({"data": {"TYPE": "huge"}}));
    until("it follows", || lab.get("ConfigMap", "out")["data"]["type"] == "huge");
    lab.delete("ConfigMap", "site");
    agent.until_says("neither in Git nor in the cluster");
    assert_eq!(lab.get("ConfigMap", "out")["data"]["type"], "huge");
}

#[test]
fn a_pull_request_gets_no_secret_that_its_base_does_not_read() {
    let (lab, repository) = (stocked(), substituting("{kind: ConfigMap, name: site}"));
    let preview = || lab.remuda(&["plan", repository.path(), "--base=main"]);
    repository.edit("flux.yaml", "kind: ConfigMap, name: site", "kind: Secret, name: key");
    assert_has(&preview().exits(2).err, &["only the Secrets that its base reads"]);
    repository.commit();
    preview().exits(0);

    // The base reads Git's, also if that is in an overlay which a preview would put off.
    if has_program("kustomize") {
        repository.write(
            "keys/key.yaml",
            "{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {WORD: other}}",
        );
        repository.write("keys/kustomization.yaml", "resources: [key.yaml]").commit();
        repository.write("keys/kustomization.yaml", "resources: []");
        assert_has(&preview().exits(2).err, &["only the Secrets that its base reads"]);
    }
}

#[test]
fn what_git_gives_late_still_counts_before_the_cluster() {
    let (lab, repository) = (stocked(), substituting("{kind: ConfigMap, name: site}"));
    let giver = KUSTOMIZATION.replace("NAME", "b").replace("FROM", "{kind: Secret, name: key}");
    repository.write("flux/all.yaml", repository.read("flux.yaml") + &giver);
    repository.write(
        "b/site.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: site}, data: {TYPE: committed}}",
    );
    lab.remuda(&["sync", repository.path(), "--path=flux"]).exits(0);
    assert_eq!(lab.get("ConfigMap", "out")["data"]["type"], "committed");
}

#[test]
fn the_sops_program_opens_what_no_age_key_does() {
    if !["helm", "sops", "gpg", "kustomize"].into_iter().all(has_program) {
        return;
    }
    let home = tempfile::tempdir().unwrap();
    let run =
        |command: &mut std::process::Command| Outcome::of(command.env("GNUPGHOME", home.path()));
    let program = |name: &str, arguments: &[&str]| {
        run(std::process::Command::new(name).args(arguments)).exits(0).out
    };
    program(
        "gpg",
        &[
            "--batch",
            "--passphrase=",
            "--quick-generate-key",
            "fleet@example.com",
            "future-default",
        ],
    );
    let keys = program("gpg", &["--list-keys", "--with-colons"]);
    let key = keys.lines().find(|it| it.starts_with("fpr")).unwrap().split(':').nth(9).unwrap();

    let repository = charted("note: {{ .Values.word }}", "interval: 1m");
    repository.edit("flux.yaml", "chart: chart,", "chart: chart, valuesFiles: [values.yaml],");
    repository
        .write("overlay/kustomization.yaml", "secretGenerator: [{name: made, envs: [a.env]}]");
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {a: opened}";
    for (file, text) in [
        ("values.yaml", "word: hunter2hunter2"),
        ("secret.yaml", secret),
        ("overlay/a.env", "A=opened\n"),
    ] {
        let path = format!("{}/{file}", repository.write(file, text).path());
        program(
            "sops",
            &["--disable-version-check", "--encrypt", "--in-place", "--pgp", key, &path],
        );
    }
    let remuda = |arguments: &[&str]| run(command(arguments).arg(repository.path()));

    let list = remuda(&["render", "--sops-program", "-o", "json"]).json();
    let data =
        |kind: &str| Value::from_iter(items(&list, kind).into_iter().map(|it| it["data"].clone()));
    assert_eq!(
        [data("ConfigMap"), data("Secret")],
        [json!([{"note": "hunter2hunter2"}]), json!([{"A": "b3BlbmVk"}, {"a": "b3BlbmVk"}])]
    );
    assert!(!remuda(&["plan", "--sops-program", "--offline"]).exits(0).out.contains("hunter2"));
    assert_has(&remuda(&["render"]).exits(2).err, &["values.yaml", "--sops-program"]);

    let vault = Web::serve(|_| panic!("a token was sent"));
    repository.edit(
        "secret.yaml",
        "sops:\n",
        &format!(
            "sops:\n    hc_vault: [{{vault_address: '{}', engine_path: a, key_name: b, enc: c}}]\n",
            vault.url()
        ),
    );
    assert_has(&remuda(&["render", "--sops-program"]).exits(2).err, &["secret.yaml", "VAULT_ADDR"]);
    program("gpgconf", &["--kill", "all"]);
}
