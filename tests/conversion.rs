//! v1beta1 to v1beta2, against upstream's conversion webhooks.
//! `docs/compatibility.md` has the command.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::harness::edits::{edits, merge_patch, report, schema_of, some_of};
use crate::harness::*;

const MANAGERS: [&str; 3] = ["core", "bootstrap", "control-plane"];

/// Nothing defaults or refuses an object, so what is read back is the work of conversion alone.
fn converting_only(peers: &Peers, lab: &Lab) -> impl Sized {
    let managers = peers.cluster_api(
        lab,
        &MANAGERS.map(|name| format!("{name} --namespace=idle")).each_ref().map(String::as_str),
    );
    lab.kubectl(&[
        "delete",
        "validatingwebhookconfigurations,mutatingwebhookconfigurations",
        "--all",
    ]);
    managers
}

fn skeletons() -> Vec<Value> {
    let part = |kind: &str| json!({"apiVersion": "infrastructure.cluster.x-k8s.io/v1beta2", "kind": kind, "name": "a"});
    let machine = json!({"clusterName": "a", "bootstrap": {"dataSecretName": "a"}, "infrastructureRef": part("XMachineTemplate")});
    let selector = json!({"matchLabels": {"a": "a"}});
    let pool = json!({"clusterName": "a", "selector": selector, "template": {"metadata": {"labels": {"a": "a"}}, "spec": machine}});
    let plane = json!({"version": "v1.34.3", "kubeadmConfigSpec": {}, "machineTemplate": {"infrastructureRef": part("XMachineTemplate")}});
    let class = json!({"infrastructure": {"ref": part("XClusterTemplate")}, "controlPlane": {"ref": part("XControlPlaneTemplate")}});
    let kinds = [
        ("", "Cluster", json!({"infrastructureRef": part("XCluster")})),
        ("", "ClusterClass", class),
        ("", "Machine", machine.clone()),
        ("", "MachineSet", pool.clone()),
        ("", "MachineDeployment", pool),
        ("", "MachinePool", json!({"clusterName": "a", "template": {"spec": machine}})),
        ("", "MachineHealthCheck", json!({"clusterName": "a", "selector": selector})),
        ("", "MachineDrainRule", json!({"drain": {"behavior": "Skip"}})),
        (
            "addons.",
            "ClusterResourceSet",
            json!({"clusterSelector": selector, "resources": [{"kind": "Secret", "name": "a"}]}),
        ),
        ("bootstrap.", "KubeadmConfig", json!({})),
        ("bootstrap.", "KubeadmConfigTemplate", json!({"template": {"spec": {}}})),
        ("controlplane.", "KubeadmControlPlane", plane),
        (
            "controlplane.",
            "KubeadmControlPlaneTemplate",
            json!({"template": {"spec": {"kubeadmConfigSpec": {}}}}),
        ),
    ];
    let object = |(group, kind, spec): (&str, &str, Value)| json!({"apiVersion": format!("{group}cluster.x-k8s.io/v1beta1"), "kind": kind, "metadata": {"name": "a"}, "spec": spec});
    kinds.map(object).into()
}

fn generated(lab: &Lab, skeleton: &Value) -> Vec<(String, Value)> {
    let (crds, kind) = (lab.list("CustomResourceDefinition"), &skeleton["kind"]);
    let crd = crds.iter().find(|crd| crd["spec"]["names"]["kind"] == *kind).unwrap();
    let mut objects =
        BTreeMap::from([(skeleton.to_string(), (format!("{kind} as it is"), skeleton.clone()))]);
    for edit in edits(schema_of(crd, "v1beta1"), skeleton) {
        objects
            .entry(edit.after.to_string())
            .or_insert((format!("{kind} {}", edit.name), edit.after));
    }
    some_of(objects.into_values().collect(), usize::MAX)
}

/// Remuda puts in the variables, and an unknown version keeps it from converting anything.
fn from_the_corpus() -> Vec<(String, Value)> {
    let (kinds, mut objects) = (skeletons(), Vec::new());
    for template in crate::corpus::templates() {
        let text = std::fs::read_to_string(&template).unwrap();
        let repository = Repository::of(&[(
            "a.yaml",
            &text.replace("cluster.x-k8s.io/v1beta1", "unconverted.example/v1"),
        )]);
        let variables = Some(template.with_extension("env"))
            .filter(|file| file.exists())
            .unwrap_or("/dev/null".into());
        let rendered =
            remuda(&["render", repository.path(), "--var-file", variables.to_str().unwrap()])
                .exits(0)
                .out;
        for document in serde_yaml::Deserializer::from_str(
            &rendered.replace("unconverted.example/v1", "cluster.x-k8s.io/v1beta1"),
        ) {
            let object = Value::deserialize(document).unwrap();
            if kinds
                .iter()
                .any(|it| it["kind"] == object["kind"] && it["apiVersion"] == object["apiVersion"])
            {
                let text = object.to_string().replace(
                    &format!(r#""namespace":{}"#, object["metadata"]["namespace"]),
                    r#""namespace":"default""#,
                );
                objects.push((
                    format!("{} in {}", object["kind"], template.display()),
                    serde_json::from_str(&text).unwrap(),
                ));
            }
        }
    }
    objects
}

/// By name, each spec as Remuda would send it, or what it has against the object.
fn as_remuda_reads(objects: &BTreeMap<String, Value>) -> BTreeMap<String, Result<Value, String>> {
    let (repository, mut read) = (Repository::of(&[]), BTreeMap::new());
    objects.iter().for_each(|(name, object)| {
        _ = repository.write(&format!("{name}.json"), object.to_string())
    });
    for line in repository.render(&[]).err.lines().filter_map(|line| line.strip_prefix("error: ")) {
        read.insert(line.split_once(".json").unwrap().0.to_owned(), Err(line.to_owned()));
    }
    read.keys().for_each(|name| _ = repository.remove(&format!("{name}.json")));
    read.extend(
        repository.render(&[]).json()["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| (name(it), Ok(it["spec"].clone()))),
    );
    read
}

/// Returns how many were compared, and the differences.
fn compare(lab: &Lab, objects: Vec<(String, Value)>) -> (usize, BTreeSet<String>) {
    let (mut written, mut converted, mut labels) =
        (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    for (label, mut object) in objects {
        let name = format!("n{:016x}", fastrand::u64(..));
        object["metadata"] = json!({"name": name});
        let collection = Lab::path_of(&object).replace(&format!("/{name}"), "");
        // The schema's own default is no part of the conversion.
        // A v1beta2 control plane gets the same from admission.
        let plane = ["/spec", "/spec/template/spec"]
            .into_iter()
            .find(|at| object.pointer(at).is_some_and(|it| it["kubeadmConfigSpec"].is_object()));
        if let Some(spec) = plane
            .and_then(|at| object.pointer_mut(at))
            .filter(|spec| spec["rolloutStrategy"].is_null())
        {
            spec["rolloutStrategy"] =
                json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1}});
        }
        // The answer is converted back, which fails for a reference to a kind without a CRD. It is
        // stored all the same.
        lab.call("POST", &collection, "application/json", &object).ok();
        let Ok(mut stored) =
            lab.call("GET", &Lab::path_of(&object).replace("v1beta1", "v1beta2"), "", &Value::Null)
        else {
            continue;
        };
        stored["metadata"] = json!({"name": name});
        stored.as_object_mut().unwrap().remove("status");
        // Upstream stores some objects that v1beta2's own schema refuses, and that nobody could
        // send as such.
        let mut twin = stored.clone();
        twin["metadata"]["name"] = json!("twin");
        if lab.apply(&twin, "fieldManager=a&dryRun=All").is_ok() {
            labels.insert(name.clone(), label);
            written.insert(name.clone(), object);
            converted.insert(name, stored);
        }
    }
    let (ours, theirs) = (as_remuda_reads(&written), as_remuda_reads(&converted));
    // Upstream's conversion drops a reference's namespace, where its admission and Remuda refuse
    // another one.
    let is_across_namespaces = |name: &String| {
        ours[name].as_ref().is_err_and(|error| error.contains("names another namespace"))
    };
    let (mut count, mut differences) = (0, BTreeSet::new());
    for (name, label) in
        labels.iter().filter(|(name, _)| theirs[*name].is_ok() && !is_across_namespaces(name))
    {
        // The server's defaults are in upstream's answer.
        let defaulted = ours[name].clone().and_then(|spec| {
            let mut twin = json!({"apiVersion": converted[name]["apiVersion"], "kind": converted[name]["kind"], "metadata": {"name": "twin"}});
            twin.as_object_mut().unwrap().extend((!spec.is_null()).then(|| ("spec".to_owned(), spec)));
            lab.apply(&twin, "fieldManager=a&dryRun=All").map(|it| it["spec"].clone()).map_err(|error| error.to_string())
        });
        if defaulted != theirs[name] {
            differences.insert(match (&defaulted, &theirs[name]) {
                (Ok(ours), Ok(theirs)) => {
                    format!(
                        "{label}: Remuda {}, upstream {}",
                        merge_patch(theirs, ours),
                        merge_patch(ours, theirs)
                    )
                }
                (ours, _) => format!("{label}: Remuda {ours:?}"),
            });
        }
        count += 1;
    }
    (count, differences)
}

#[test]
#[ignore = "SKIPPED: it needs upstream's programs"]
fn conversion_gives_what_upstreams_webhooks_give() {
    let Some(peers) = Peers::with(&MANAGERS) else { return };
    let lab = Lab::bare();
    let _managers = converting_only(&peers, &lab);
    let ((real, mut differences), mut made) = (compare(&lab, from_the_corpus()), 0);
    for skeleton in skeletons() {
        let (count, found) = compare(&lab, generated(&lab, &skeleton));
        assert!(count > 0, "no {} was compared", skeleton["kind"]);
        made += count;
        differences.extend(found);
    }
    report(&format!(
        "conversions compared: {real} objects of the corpus, and {made} generated ones"
    ));
    assert!(
        differences.is_empty(),
        "{} differ:\n{}",
        differences.len(),
        Vec::from_iter(differences).join("\n")
    );
}

#[test]
#[ignore = "SKIPPED: it needs upstream's programs"]
fn a_flag_that_kubectl_applied_as_v1beta1_goes_when_git_drops_it() {
    let Some(peers) = Peers::with(&MANAGERS) else { return };
    let lab = Lab::bare();
    let _managers = converting_only(&peers, &lab);
    let repository = Repository::of(&[(
        "a.yaml",
        "{apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: KubeadmConfig, metadata: {name: a}, spec: {
          ntp: {enabled: true, servers: [a]},
          files: [{path: /a, content: a, append: false}], clusterConfiguration: {apiServer: {extraArgs: {v: '1', a: b, c: d}}}}}",
    )]);
    lab.kubectl(&["apply", "--server-side", "-f", &format!("{}/a.yaml", repository.path())]);
    let spec = || lab.get("KubeadmConfig", "a")["spec"].take();
    let before = spec();
    lab.sync(repository.edit("a.yaml", ", servers: [a]", ""));
    assert_eq!(spec(), before);
    lab.sync(repository.edit("a.yaml", "v: '1', a: b", "v: '2'").edit(
        "a.yaml",
        "ntp: {enabled: true},",
        "",
    ));
    assert_eq!(spec()["ntp"], json!({"servers": ["a"]}));
    let flags = json!([{"name": "c", "value": "d"}, {"name": "v", "value": "2"}]);
    assert_eq!(spec()["clusterConfiguration"]["apiServer"]["extraArgs"], flags);
    assert_eq!(lab.sync(&repository).out, "No changes.\n");
}
