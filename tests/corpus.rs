//! Providers' own templates, and real repositories.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::*;

pub fn templates() -> Vec<PathBuf> {
    let Some(folder) = outside("corpus") else { return Vec::new() };
    let files = ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .max_depth(Some(2))
        .build()
        .map(|entry| entry.unwrap().into_path());
    let files: Vec<PathBuf> =
        files.filter(|path| path.extension().is_some_and(|it| it == "yaml")).collect();
    assert!(files.len() >= 30);
    files
}

fn render(template: &std::path::Path) -> Value {
    let repository =
        Repository::of(&[("template.yaml", &std::fs::read_to_string(template).unwrap())]);
    let variables = template.with_extension("env");
    repository
        .render(&[
            "--var-file",
            if variables.exists() { variables.to_str().unwrap() } else { "/dev/null" },
        ])
        .json()
}

fn has_string(value: &Value, text: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.values().any(|inner| has_string(inner, text)),
        Value::Array(items) => items.iter().any(|inner| has_string(inner, text)),
        _ => value == text,
    }
}

/// What is rendered has a name of its own for each template, so a search for that name finds its
/// users.
#[test]
fn editing_one_template_changes_exactly_its_dependents() {
    let mut edits = 0;
    for template in templates() {
        let mut list = render(&template);
        let mut objects = list["items"].as_array().unwrap().clone();
        let is_revised = |object: &Value| {
            name(object)
                .rsplit('-')
                .next()
                .is_some_and(|end| end.len() == 10 && end.chars().all(|it| it.is_ascii_hexdigit()))
        };
        objects.retain(|object| object["kind"] != "ConfigMap" && object["kind"] != "Secret");
        list["items"] = json!(objects);
        let repository = Repository::of(&[("fleet.json", &list.to_string())]);
        let warnings = repository.plan_offline(&[]).json()["warnings"].clone();
        // Metal3's class has this field of v1beta1 at v1beta2, and a real server refuses it too.
        let guesses = warnings
            .to_string()
            .replace("unknown field `spec.controlPlane.machineHealthCheck`", "");
        assert!(
            ["unknown field", "no such kind"].iter().all(|guess| !guesses.contains(guess)),
            "{template:?}: {warnings}"
        );
        for (index, edited) in objects.iter().enumerate().filter(|(_, object)| is_revised(object)) {
            let mut expected =
                BTreeSet::from([format!("rotate {}", edited["kind"].as_str().unwrap())]);
            let mut pending = vec![edited];
            while let Some(next) = pending.pop() {
                for user in objects
                    .iter()
                    .filter(|user| has_string(&user["spec"], &next["metadata"]["name"]))
                {
                    expected.insert(format!(
                        "{} {}",
                        if is_revised(user) { "rotate" } else { "update" },
                        user["kind"].as_str().unwrap()
                    ));
                    pending.extend(is_revised(user).then_some(user));
                }
            }
            let mut changed = list.clone();
            changed["items"][index]["spec"]["template"]["spec"]["edited"] = json!(true);
            repository.write("fleet.json", changed.to_string());
            let plan = repository.plan_offline(&[]).json();
            let found: BTreeSet<String> =
                actions(&plan).into_iter().filter(|action| !action.starts_with("delete")).collect();
            assert!(expected.len() > 1, "{template:?}: nothing uses {}", name(edited));
            let has_topology = objects.iter().any(|it| it["spec"]["topology"].is_object());
            if has_topology && plan["pools"].as_array().unwrap().iter().any(|it| it["remove"] != 0)
            {
                expected.extend(["rotate ClusterClass", "update Cluster"].map(str::to_owned));
            }
            assert_eq!(found, expected, "{template:?}: {plan}");
            assert_eq!(
                // The edit is to a field that no kind has.
                plan["warnings"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .filter(|it| !it.to_string().contains("spec.edited"))
                    .count(),
                warnings.as_array().unwrap().len(),
                "{template:?}: {plan}"
            );
            edits += 1;
        }
    }
    assert!(edits > 80 || outside("corpus").is_none(), "{edits}");
}

#[test]
fn what_renders_for_a_provider_is_accepted_by_its_real_crds() {
    let Some(lab) = Lab::with_crds(&["cluster-api", "aws", "docker", "metal3", "hetzner"]) else {
        return;
    };
    let served = ["aws", "docker", "metal3", "hetzner"];
    // Of Metal3's, one leaves required fields to a webhook, and one has fields that its CRDs lack.
    let is_served = |path: &&PathBuf| {
        served.iter().any(|name| path.parent().unwrap().ends_with(name))
            && !path.ends_with("metal3/cluster.yaml")
            && !path.ends_with("metal3/clusterclass.yaml")
    };
    for template in templates().iter().filter(is_served) {
        let mut list = render(template);
        let objects = list["items"].as_array_mut().unwrap();
        objects.retain(|object| {
            object["apiVersion"].as_str().unwrap().contains("cluster.x-k8s.io/")
                && !object["apiVersion"].as_str().unwrap().starts_with("ipam")
        });
        objects.iter_mut().for_each(|object| object["metadata"]["namespace"] = json!("default"));
        let repository = Repository::of(&[("list.json", &list.to_string())]);
        lab.kubectl(&[
            "apply",
            "--server-side",
            "--dry-run=server",
            "-f",
            &format!("{}/list.json", repository.path()),
        ]);
    }
}

#[test]
fn the_real_layouts_render() {
    let Some(corpus) = outside("corpus").filter(|_| has_program("kustomize")) else { return };
    let variables = corpus.join("hetzner/baremetal-remediation.env");
    for (layout, kind, count) in [
        ("hetzner-kustomize", "KubeadmConfigTemplate", 2),
        ("sops-gitops-template", "Secret", 1),
        ("fleet-plain-files/aws", "Cluster", 1),
        ("fleet-plain-files/gcp", "Cluster", 1),
        ("fleet-plain-files/vcluster", "Cluster", 1),
    ] {
        let folder = corpus.join("layouts").join(layout);
        let mut arguments = vec![
            "render",
            folder.to_str().unwrap(),
            "-o",
            "json",
            "--var-file",
            variables.to_str().unwrap(),
        ];
        arguments.extend(
            ["cluster_name=a", "organization=b", "cluster_description=c"]
                .into_iter()
                .flat_map(|it| ["--var", it]),
        );
        assert_eq!(items(&remuda(&arguments).json(), kind).len(), count, "{layout}");
    }
}
