//! Remuda against Argo CD's own controllers: what they apply, and taking a fleet over from them.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::argo::{application, set};
use crate::harness::*;

fn automated(name: &str, mut spec: Value) -> Value {
    spec["syncPolicy"] = json!({"automated": {"prune": true}});
    application(name, spec)
}

/// Each of `settings` is kept or left out.
fn some_of(random: &mut Rng, settings: Value) -> Value {
    settings.as_object().unwrap().clone().into_iter().filter(|_| random.bool()).collect()
}

fn generated(url: &str, index: usize, random: &mut Rng) -> Value {
    let name = format!("g{index}");
    let helm = |random: &mut Rng| {
        let files = [
            json!(["one.yaml", "../values/a.yaml"]),
            json!(["/values/b.yaml", "/values/*.yaml"]),
            json!(["$here/values/b.yaml", "gone.yaml"]),
        ];
        let mut helm = some_of(
            random,
            json!({
                "valueFiles": files[index % 3], "values": "word: inline\nmore: {n: 1}", "valuesObject": {"word": "object", "more": {"o": null}},
                "parameters": [{"name": "more.p", "value": "1000000"}, {"name": "list[1]", "value": "a,b $ARGOCD_APP_NAME $HOME"}, {"name": "s", "value": "true", "forceString": true}, {"name": "l", "value": "{x,2}"}],
                "fileParameters": [{"name": "file", "path": "one.yaml"}], "releaseName": format!("r{index}"), "kubeVersion": "1.30.1",
            }),
        );
        helm["ignoreMissingValueFiles"] = json!(true);
        helm
    };
    let git = |mut settings: Value, random: &mut Rng| {
        json_patch::merge(
            &mut settings,
            &json!({"repoURL": url, "revision": random.choice(["HEAD", "main"])}),
        );
        json!({"git": settings})
    };
    let charted = |name: &str, values: &str| {
        automated(
            name,
            json!({"source": {"repoURL": url, "path": "chart", "helm": {"values": values}}}),
        )
    };

    match index % 6 {
        0 | 1 => automated(
            &name,
            json!({"sources": [{"repoURL": url, "path": "chart", "helm": helm(random)}, {"repoURL": url, "ref": "here"}]}),
        ),
        2 => {
            let mut kustomize = some_of(
                random,
                json!({
                    "nameSuffix": "-s", "images": ["a=registry.example.com:5000/b:2", "c:3"], "commonLabels": {"by": "$ARGOCD_APP_NAME"}, "labelWithoutSelector": true,
                    "commonAnnotations": {"by": "${ARGOCD_APP_NAME}"}, "commonAnnotationsEnvsubst": true, "components": ["../component"], "replicas": [{"name": "d", "count": "4"}],
                    "patches": [{"target": {"kind": "ConfigMap"}, "patch": "[{\"op\": \"add\", \"path\": \"/data/patched\", \"value\": \"yes\"}]"}],
                }),
            );
            kustomize["namePrefix"] = json!(format!("{name}-"));
            automated(
                &name,
                json!({"source": {"repoURL": url, "path": "overlay", "kustomize": kustomize}}),
            )
        }
        3 => {
            let pattern =
                random.choice(["sites/*/site.json", "sites/**/site.json", "sites/*.json"]);
            let files = git(
                json!({"files": [{"path": pattern}, {"path": "sites/Old_1/*", "exclude": random.bool()}], "values": {"v": "{{path.basename}}!"}}),
                random,
            );
            let values = "all: '{{path}} {{path[1]}} {{path.filename}} {{ size }} {{deep.list.1}} {{values.v}} {{tier}} {{unknown}}'";
            let tiers = json!({"list": {"elements": [{"tier": "x"}, {"tier": "y"}]}, "selector": some_of(random, json!({"matchLabels": {"tier": "x"}}))});
            let generators = json!({"generators": [{"matrix": {"generators": [files, tiers]}}]});
            set(
                &name,
                generators,
                charted(&format!("{name}-{{{{path.basenameNormalized}}}}-{{{{tier}}}}"), values),
            )
        }
        4 => {
            let folders = git(
                json!({"directories": [{"path": "sites/*"}, {"path": "sites/west", "exclude": random.bool()}], "pathParamPrefix": "at"}),
                random,
            );
            let inner = json!({"list": {"elementsYaml": "{{ list (dict \"twice\" (upper .at.path.basename)) | toYaml }}"}});
            let patch = "{{ if eq .at.path.basename \"east\" }}spec: {source: {helm: {parameters: [{name: patched, value: '{{ .twice }}'}]}}}{{ else }}{}{{ end }}";
            let spec = json!({"goTemplate": true, "templatePatch": patch, "generators": [{"matrix": {"generators": [folders, inner]}}]});
            let values = "all: '{{ index .at.path.segments 0 }} {{ .twice }} {{ .none }} {{ dig \"at\" \"no\" \"else\" . }} {{ base .at.path.path }} {{ dir .at.path.path }}'";
            set(
                &name,
                spec,
                charted(&format!("{name}-{{{{ normalize .at.path.basename }}}}"), values),
            )
        }
        _ => {
            let over = some_of(random, json!({"size": 0, "deep": {"extra": true}, "word": ""}));
            let mut element = json!({"id": "east"});
            json_patch::merge(&mut element, &over);
            let generators = [
                git(json!({"files": [{"path": "sites/*/site.json"}]}), random),
                json!({"list": {"elements": [element, {"id": "absent"}]}}),
            ];
            let spec = json!({"goTemplate": true, "generators": [{"merge": {"mergeKeys": ["id"], "generators": generators}}]});
            set(
                &name,
                spec,
                charted(
                    &format!("{name}-{{{{ .id }}}}"),
                    "size: '{{ .size }} {{ .word }}'\ndeep: {{ toJson .deep }}",
                ),
            )
        }
    }
}

/// By kind and name, without what Argo CD and the server add.
fn essence(list: &Value) -> BTreeMap<String, Value> {
    let essential = |object: &Value| {
        let mut annotations =
            object["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
        annotations.retain(|name, _| !name.contains('/'));
        let spec = &object["spec"];
        let images: Vec<&Value> = spec["template"]["spec"]["containers"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|it| &it["image"])
            .collect();
        let facts = json!([
            object["metadata"]["labels"],
            annotations,
            object["data"],
            spec["replicas"],
            spec["selector"],
            images
        ]);
        (format!("{} {}", object["kind"], name(object)), facts)
    };
    list["items"].as_array().unwrap().iter().map(essential).collect()
}

#[test]
#[ignore = "SKIPPED: it needs Argo CD's programs"]
fn generated_applications_and_sets_render_as_argo_applies_them() {
    let Some(peers) = Peers::with(&["argocd", "redis-server"]) else { return };
    let map = |name: &str| {
        format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, data: {{a: b}}}}\n")
    };
    let site = |id: &str| {
        json!({"id": id, "size": 2_500_000, "word": "w", "deep": {"list": [1, 2.5]}}).to_string()
    };
    let deployment = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: d}, spec: {replicas: 1, selector: {matchLabels: {a: b}}, \
        template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: 'a:1'}, {name: c, image: c}]}}}}";
    let repository = Repository::of(&[
        ("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}"),
        ("chart/values.yaml", "word: default\nmore: {o: 1}\nlist: [p, q, r]"),
        ("chart/one.yaml", "word: one\nmore: {one: 1}\n"),
        ("chart/.argocd-source-g6.yaml", "helm: {parameters: [{name: overridden, value: 'yes'}]}"),
        (
            "chart/templates/a.yaml",
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }} }\ndata:\n  values: {{ toJson .Values | quote }}\n  \
            more: '{{ .Values.more.p }} {{ .Release.Namespace }} {{ .Capabilities.KubeVersion.Minor }} {{ .Capabilities.APIVersions.Has \"argoproj.io/v1alpha1\" }}'",
        ),
        ("values/a.yaml", "word: a\nmore: {a: 1}"),
        ("values/b.yaml", "word: b\nmore: {b: 1}"),
        (
            "overlay/kustomization.yaml",
            "resources: [all.yaml]\nnamePrefix: own-\nimages: [{name: c, newTag: '1'}]",
        ),
        ("overlay/all.yaml", &format!("{}---\n{deployment}", map("k"))),
        (
            "component/kustomization.yaml",
            "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, commonAnnotations: {part: 'yes'}}",
        ),
        ("plain/a.yaml", &map("plain-a")),
        ("plain/skipped.yaml", &format!("# +argocd:skip-file-rendering\n{}", map("plain-skipped"))),
        ("plain/deep/b.yml", &map("plain-b")),
        ("plain/deep/old.yaml", &map("plain-old")),
        ("sites/east/site.json", &site("east")),
        ("sites/west/site.json", &site("west")),
        ("sites/Old_1/site.json", &site("old")),
        ("sites/west/inner/site.json", &site("inner")),
    ]);
    let (url, count) =
        (repository.url(), std::env::var("REMUDA_TEST_EDITS").map_or(24, |it| it.parse().unwrap()));
    let mut random = Rng::with_seed(1);
    let mut objects: Vec<Value> =
        (0..count).map(|index| generated(&url, index, &mut random)).collect();
    objects.push(automated("plain", json!({"source": {"repoURL": url, "path": "plain", "directory": {"recurse": true, "include": "{*.yml,*.yaml}", "exclude": "*/old.*"}}})));
    repository
        .write(
            "argo/all.json",
            json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string(),
        )
        .commit();

    let (theirs, ours) = (Lab::bare(), Lab::standalone());
    let _argo = start_argo(&peers, &theirs);
    put(&theirs, &objects);
    peers.install(&ours, "argocd", None);
    ours.kubectl(&["create", "namespace", "fleet"]);
    ours.remuda(&["sync", &url, "--path=argo"]).exits(0);

    let list = |lab: &Lab, kinds: &str| -> Value {
        serde_json::from_str(&lab.kubectl(&["get", kinds, "-A", "-o", "json"])).unwrap()
    };
    let applied = |lab: &Lab| {
        let mut all = list(lab, "configmaps,deployments");
        all["items"].as_array_mut().unwrap().retain(|it| it["metadata"]["namespace"] == "fleet");
        essence(&all)
    };
    until_at_length("Argo CD has applied all", || {
        let all = list(&theirs, "applicationsets,applications");
        let is_done = |it: &Value| {
            let faults = it["status"]["conditions"].as_array().into_iter().flatten();
            assert!(
                !faults
                    .into_iter()
                    .any(|it| it["type"] == "ErrorOccurred" && it["status"] == "True"),
                "{it}"
            );
            it["status"]["sync"]["status"] == "Synced"
                || condition(it, "ResourcesUpToDate")["status"] == "True"
        };
        all["items"].as_array().unwrap().iter().all(is_done)
    });
    let (theirs, ours) = (applied(&theirs), applied(&ours));
    assert_eq!(theirs.keys().collect::<Vec<_>>(), ours.keys().collect::<Vec<_>>());
    theirs.iter().for_each(|(name, facts)| assert_eq!(facts, &ours[name], "{name}"));
    assert!(theirs.len() > count);
    println!("{} objects agree", theirs.len());
}

#[test]
#[ignore = "SKIPPED: it needs Argo CD's programs"]
fn a_fleet_passes_from_argo_by_the_documented_steps() {
    let Some(peers) = Peers::with(&["argocd", "redis-server"]) else { return };
    let (lab, repository) = (Lab::standalone(), Repository::of(&[]));
    let url = repository.url();
    for cluster in ["east", "west"] {
        repository.write(
            &format!("clusters/{cluster}/all.yaml"),
            Repository::fleet(&[cluster], 1).read(&format!("{cluster}.yaml")),
        );
    }
    let generators = json!({"generators": [{"git": {"repoURL": url, "revision": "HEAD", "directories": [{"path": "clusters/*"}]}}]});
    let template = automated(
        "{{path.basename}}",
        json!({"source": {"repoURL": url, "path": "{{path}}"}, "destination": {"namespace": "default"}}),
    );
    let clusters = set("clusters", generators, template);
    repository.write("argo.json", clusters.to_string()).commit();
    let (_argo, _reconcilers) = (start_argo(&peers, &lab), lab.agent(&[]));
    put(&lab, &[clusters]);
    let (machines, history) = (lab.until_machines(2), lab.record("Machine"));

    // Before any step, a preview names the machines that Argo CD's sync would replace.
    repository.edit("clusters/east/all.yaml", "24.04", "26.04");
    let plan = lab.remuda(&["plan", repository.path(), "--base=main", "-o", "json"]).json();
    assert_eq!(holds(&plan), ["handOver east", "handOver west"]);
    assert_eq!(removals(&plan["pools"][0]), machines[..1], "{plan}");
    repository.edit("clusters/east/all.yaml", "26.04", "24.04");
    let west = repository.read("clusters/west/all.yaml");
    let plan = repository.remove("clusters/west/all.yaml");
    let plan = lab.remuda(&["plan", plan.path(), "--base=main", "-o", "json"]).json();
    assert_eq!(removals(&plan["pools"][0]), machines[1..], "{plan}");
    repository.write("clusters/west/all.yaml", west);
    lab.remuda(&["sync", &url]).exits(3);

    // No garbage collector runs here, so the test does what that does for an orphaning deletion.
    lab.kubectl(&[
        "delete",
        "applicationset",
        "clusters",
        "-n",
        "argocd",
        "--cascade=orphan",
        "--wait=false",
    ]);
    let disarmed = r#"{"metadata": {"finalizers": null, "ownerReferences": null}, "spec": {"syncPolicy": null}}"#;
    lab.kubectl(&[
        "patch",
        "application",
        "east",
        "west",
        "-n",
        "argocd",
        "--type=merge",
        "-p",
        disarmed,
    ]);
    until("it is no longer held", || holds(&lab.plan(&repository)).is_empty());
    assert_eq!(lab.plan(&repository)["pools"], json!([]));
    lab.remuda(&["sync", &url, "--wait"]).exits(0);

    let kinds =
        "clusters,simclusters,simcontrolplanes,machinedeployments,simmachinetemplates,secrets";
    lab.kubectl(&["annotate", kinds, "--all", "argocd.argoproj.io/tracking-id-"]);
    lab.kubectl(&["delete", "application", "east", "west", "-n", "argocd"]);
    assert_eq!(lab.remuda(&["sync", &url, "--wait"]).exits(0).out, "No changes.\n");
    assert_eq!(
        (lab.until_machines(2), history.removed(), history.created()),
        (machines, vec![], vec![])
    );
}
