//! Argo CD's objects in the repository. `argo_peers` holds the same against its own programs.

use serde_json::{Value, json};

use crate::harness::*;
use crate::helm::{chart, pools};

const URL: &str = "https://git.example.com/team/fleet.git";

pub fn application(name: &str, spec: Value) -> Value {
    let mut application = json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": name, "namespace": "argocd"},
        "spec": {"project": "default", "destination": {"server": "https://kubernetes.default.svc", "namespace": "fleet"}},
    });
    json_patch::merge(&mut application["spec"], &spec);
    application
}

pub fn set(name: &str, mut spec: Value, template: Value) -> Value {
    spec["template"] =
        json!({"metadata": {"name": template["metadata"]["name"]}, "spec": template["spec"]});
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": name, "namespace": "argocd"}, "spec": spec})
}

fn source(path: &str) -> Value {
    json!({"repoURL": URL, "path": path, "targetRevision": "HEAD"})
}

fn cloned(repository: Repository, objects: &[Value]) -> Repository {
    repository.git.remote("origin", "git@git.example.com:team/fleet").unwrap();
    repository
        .write("argo/all.yaml", objects.iter().map(|it| format!("---\n{it}\n")).collect::<String>())
        .commit();
    repository
}

fn made(list: &Value) -> Vec<String> {
    let describe = |it: &Value| {
        format!(
            "{} {}/{}",
            it["kind"].as_str().unwrap(),
            it["metadata"]["namespace"].as_str().unwrap_or_default(),
            name(it)
        )
    };
    let mut all: Vec<String> = list["items"].as_array().unwrap().iter().map(describe).collect();
    all.sort();
    all
}

fn maps(paths: &[&str]) -> Repository {
    let repository = Repository::of(&[]);
    for path in paths {
        repository.write(
            &format!("{path}.yaml"),
            format!(
                "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {}}}}}",
                path.replace('/', "-")
            ),
        );
    }
    repository
}

#[test]
fn an_app_of_apps_is_carried_out_and_the_rest_is_left_to_argo() {
    let mut filtered = source("b");
    filtered["directory"] = json!({"recurse": true, "exclude": "{old/*,nothing}"});
    let elsewhere = json!({"destination": {"server": "https://prod.example.com"}, "source": source("workloads")});
    let applications = [
        application(
            "root",
            json!({"source": source("argo"), "destination": {"namespace": "argocd"}}),
        ),
        application(
            "a",
            json!({"source": source("a"), "syncPolicy": {"syncOptions": ["CreateNamespace=true"]}}),
        ),
        application("b", json!({"source": filtered})),
        application("workloads", elsewhere),
        application(
            "foreign",
            json!({"source": {"repoURL": "https://git.example.com/team/addons.git", "path": "a"}}),
        ),
        set(
            "addons",
            json!({"generators": [{"clusters": {}}]}),
            application(
                "{{name}}",
                json!({"destination": {"server": "{{server}}"}, "source": source("addons/{{name}}")}),
            ),
        ),
    ];
    let repository = cloned(
        maps(&[
            "a/one",
            "a/deep/two",
            "b/deep/three",
            "b/old/four",
            "workloads/five",
            "addons/x/six",
        ]),
        &applications,
    );
    let expected = [
        "Application argocd/foreign",
        "Application argocd/workloads",
        "ApplicationSet argocd/addons",
        "ConfigMap fleet/a-one",
        "ConfigMap fleet/b-deep-three",
        "Namespace /fleet",
    ];
    for flags in [&[][..], &["--path=argo"]] {
        assert_eq!(made(&repository.render(flags).json()), expected);
    }
}

#[test]
fn a_set_previews_the_one_cluster_whose_values_change() {
    if !has_program("helm") {
        return;
    }
    let mut charted = source("charts/cluster");
    charted["helm"] = json!({"valueFiles": ["/{{path}}/{{path.filename}}"]});
    let generators = json!({"generators": [{"git": {"repoURL": URL, "revision": "main", "files": [{"path": "clusters/*/values.yaml"}]}}]});
    let template = application(
        "{{path.basename}}",
        json!({"source": charted, "destination": {"server": "{{server}}"}}),
    );
    let repository = chart();
    for (cluster, server) in [
        ("east", "kubernetes.default.svc"),
        ("west", "kubernetes.default.svc"),
        ("far", "far.example.com"),
    ] {
        repository.write(
            &format!("clusters/{cluster}/values.yaml"),
            format!("size: 3\nserver: https://{server}\n"),
        );
    }
    let repository = cloned(repository, &[set("clusters", generators, template)]);
    let list = repository.render(&[]).json();
    assert_eq!(pools(&list), ["fleet/east-workers 3", "fleet/west-workers 3"]);
    assert_eq!(
        made(&list).into_iter().filter(|it| it.starts_with("Application")).collect::<Vec<_>>(),
        ["Application argocd/far"]
    );

    repository.run(&["checkout", "-qb", "change"]);
    let plan = repository
        .edit("clusters/west/values.yaml", "size", "image: other\nsize")
        .plan_offline(&[])
        .json();
    assert_eq!(
        plan["pools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| json!([it["cluster"], it["remove"]]))
            .collect::<Value>(),
        json!([["west", 3]])
    );
}

#[test]
fn a_removal_that_only_remuda_would_hold_does_not_pass_for_harmless() {
    let generators =
        json!({"generators": [{"git": {"repoURL": URL, "directories": [{"path": "clusters/*"}]}}]});
    let repository = Repository::of(&[]);
    for cluster in ["east", "west"] {
        repository.write(
            &format!("clusters/{cluster}/all.yaml"),
            format!("{CLUSTER}---\n{WORKERS}").replace("quickstart", cluster),
        );
    }
    let repository = cloned(
        repository,
        &[set(
            "clusters",
            generators,
            application("{{path.basename}}", json!({"source": source("{{path}}")})),
        )],
    );
    repository.remove("clusters/west/all.yaml");

    assert_has(&repository.plan_offline(&["--max-removed=0"]).exits(3).out, &["--unguarded"]);
    let plan = repository.plan_offline(&["--unguarded"]).json();
    let pools: Value = plan["pools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["name"], it["remove"], it["certainty"]]))
        .collect();
    assert_eq!(
        [&pools, &plan["held"], &plan["warnings"]],
        [&json!([["west-workers", 3, "exact"]]), &json!([]), &json!([])]
    );
}

#[test]
fn an_edit_is_seen_whatever_the_management_cluster_is_called_and_on_any_branch() {
    if !has_program("kustomize") {
        return;
    }
    let mut spec =
        json!({"source": source("fleet"), "destination": {"server": null, "name": "mgmt"}});
    json_patch::merge(
        &mut spec["source"],
        &json!({"directory": {"recurse": false}, "targetRevision": "main"}),
    );
    let mut named = application("a", spec);
    named["spec"]["destination"] = json!({"name": "mgmt"});
    let hook = "{apiVersion: batch/v1, kind: Job, metadata: {generateName: a-, annotations: {argocd.argoproj.io/hook: PreSync}}}";
    let kustomization = "resources: [all.yaml]\npatches: [{target: {kind: MachineDeployment}, patch: '- {op: replace, path: /spec/replicas, value: 5}'}]";
    let files = [
        ("fleet/all.yaml", &*format!("{CLUSTER}---\n{WORKERS}")),
        ("fleet/kustomization.yaml", kustomization),
        ("hook.yaml", hook),
    ];
    let repository = cloned(Repository::of(&files), &[named]);
    repository.run(&["checkout", "-qb", "change"]);
    let preview = |size: &str| {
        repository.write("fleet/kustomization.yaml", kustomization.replace('5', size));
        remuda(&["plan", repository.path(), "--offline", "--base=HEAD", "-o", "json"]).json()
    };

    let plan = preview("4");
    assert_eq!(plan["pools"][0]["certainty"], "unknown");
    assert_has(&plan["warnings"].to_string(), &["`managementCluster`"]);
    repository.configure("managementCluster: [mgmt]").commit();
    assert_eq!(preview("2")["pools"][0]["remove"], 2);
}

#[test]
fn an_edit_to_the_values_of_a_chart_that_cannot_be_seen_is_unknown() {
    let sources = json!([
        {"repoURL": "charts.example.com/team", "chart": "cluster", "targetRevision": "1.0.0", "helm": {"valueFiles": ["$here/values/a.yaml"]}},
        {"repoURL": URL, "ref": "here"},
    ]);
    let repository = cloned(
        Repository::of(&[("values/a.yaml", "size: 3")]),
        &[application("a", json!({"sources": sources}))],
    );
    assert_eq!(repository.write("notes.txt", "").plan_offline(&[]).json()["pools"], json!([]));
    let plan = repository.write("values/a.yaml", "size: 0").plan_offline(&[]).json();
    assert_eq!(plan["pools"][0]["certainty"], "unknown");
    assert_has(&plan["warnings"].to_string(), &["--chart-source oci://charts.example.com/team"]);
}

#[test]
fn what_should_be_rendered_and_cannot_be_is_refused_by_name() {
    let with = |settings: Value| {
        let mut spec = json!({"source": source("a")});
        json_patch::merge(&mut spec["source"], &settings);
        application("a", spec)
    };
    let list = |elements: Value| json!({"goTemplate": true, "goTemplateOptions": ["missingkey=error"], "generators": [{"list": {"elements": elements}}]});
    let named = |name: &str| application(name, json!({"source": source("a")}));
    for (object, part) in [
        (with(json!({"plugin": {"name": "x"}})), "no plugin"),
        (with(json!({"path": "moved"})), "no folder moved"),
        (with(json!({"path": "net"})), "Jsonnet"),
        (with(json!({"targetRevision": "v1"})), "fleet.git#v1 to `gitRepositories`"),
        (with(json!({"repoURL": "https://git.example.com/fork/fleet.git"})), "may or may not be"),
        (
            with(json!({"helm": {"valueFiles": ["https://example.com/v.yaml"]}})),
            "fetches no values",
        ),
        (
            with(
                json!({"kustomize": {"commonLabels": {"a": "$ARGOCD_APP_REVISION"}}, "path": "k"}),
            ),
            "every commit",
        ),
        (
            application(
                "a",
                json!({"sources": [source("a"), {"repoURL": "https://git.example.com/team/other", "path": "a"}]}),
            ),
            "another repository",
        ),
        (
            set("a", json!({"generators": [{"pullRequest": {}}]}), named("{{branch}}")),
            "`pullRequest` needs more than Git",
        ),
        (set("a", list(json!([{"n": "x"}, {"n": "x"}])), named("{{.n}}")), "x twice"),
        (set("a", list(json!([{"n": "x"}])), named("{{.m}}")), "cannot be run"),
        (set("a", list(json!([{"n": "x"}])), named("{{slugify .n}}")), "`slugify`"),
    ] {
        let repository = cloned(maps(&["a/one"]), std::slice::from_ref(&object));
        repository.write("net/a.jsonnet", "{}").write("k/kustomization.yaml", "resources: []");
        assert_has(
            &repository.render(&["--path=argo"]).exits(2).err,
            &["argo/all.yaml:", "argocd/a", part],
        );

        repository.write("argo/remuda.yaml", "makesNoMachines: [argocd/a]");
        assert_eq!(
            made(&repository.render(&["--path=argo"]).json()),
            [format!("{} argocd/a", object["kind"].as_str().unwrap())]
        );
    }

    let repository = cloned(maps(&["a/one"]), &[with(json!({"targetRevision": "v1"}))]);
    repository.configure(&format!("gitRepositories: ['{URL}#v1']"));
    assert_eq!(made(&repository.render(&[]).json()), ["ConfigMap fleet/a-one"]);
}

#[test]
fn what_argo_would_leave_alone_is_left_alone() {
    let spec = json!({
        "source": source("fleet"), "destination": {"namespace": "default"}, "syncPolicy": {"automated": {"prune": false}},
        "ignoreDifferences": [{"group": "cluster.x-k8s.io", "kind": "MachineDeployment", "jqPathExpressions": [".spec.replicas"]}],
    });
    let hook = "{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {argocd.argoproj.io/hook: PreSync}}}";
    let files = Repository::of(&[
        ("fleet/cluster.yaml", CLUSTER),
        ("fleet/workers.yaml", WORKERS),
        ("fleet/hook.yaml", hook),
    ]);
    let (lab, repository) = (Lab::standalone(), cloned(files, &[application("a", spec)]));
    assert_has(&lab.sync(&repository).err, &["no hooks"]);
    lab.patch("MachineDeployment", POOL, json!({"spec": {"replicas": 5}}));
    assert_eq!(actions(&lab.plan(&repository)), [""; 0]);
    assert!(
        !actions(&lab.plan(repository.remove("fleet/workers.yaml").allow_no_workers()))
            .contains(&"delete MachineDeployment".into())
    );
}
