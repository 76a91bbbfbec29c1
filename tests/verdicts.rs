//! Whether upstream replaces a machine after an edit: asked of its real managers, and replayed from
//! the tables in `verdicts/`.
//!
//! `docs/compatibility.md` has the command that makes the tables anew.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::harness::edits::{
    fields, merge_patch, report, sample, schema_at, schema_of, some_of, with, without, zero,
};
use crate::harness::*;

const MANAGERS: [&str; 4] = ["core", "bootstrap", "control-plane", "in-memory"];

/// With these set, a machine of the in-memory provider would not come up.
/// They are only tried as additions.
const UNBOOTABLE: [&str; 10] = [
    "/encryptionAlgorithm",
    "From",
    "/external",
    "/ignition",
    "/format",
    "/discovery",
    "/rollout",
    "/controlPlaneEndpoint",
    "/readinessGates",
    "/replicas",
];

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
enum Row {
    Base {
        base: String,
        kind: String,
        spec: Value,
    },
    /// `patch` is a JSON merge patch of the base's spec.
    Verdict {
        of: String,
        patch: Value,
        rolls: bool,
    },
}

fn patched(base: &Value, patch: &Value) -> Value {
    let Value::Object(changes) = patch else { return patch.clone() };
    let mut fields = base.as_object().cloned().unwrap_or_default();
    fields
        .extend(changes.iter().map(|(name, change)| (name.clone(), patched(&base[name], change))));
    fields.retain(|_, value| !value.is_null());
    fields.into()
}

/// Each field of `base` changed, zeroed and removed, and each that it lacks added.
fn variants(schema: &Value, base: &Value) -> Vec<Value> {
    let mut found = BTreeMap::new();
    for pointer in fields(schema) {
        let (field, name) =
            (schema_at(schema, &pointer), pointer.rsplit('/').find(|step| *step != "0").unwrap());
        let mut values =
            vec![sample(field, name, usize::from(base.pointer(&pointer).is_some())), zero(field)];
        if let Some(items) = base.pointer(&pointer).and_then(Value::as_array) {
            let more = sample(field, name, 2).as_array().unwrap().clone();
            values.extend([
                [&items[..], &more].concat().into(),
                items.iter().rev().cloned().collect(),
            ]);
        }
        let objects = values
            .into_iter()
            .map(|value| with(schema, base, &pointer, value))
            .chain([without(base, &pointer)]);
        found.extend(
            objects.filter(|object| object != base).map(|object| (object.to_string(), object)),
        );
    }
    found.into_values().collect()
}

/// `object` with every field that upstream takes beside the others, and two flags in each list of
/// them.
fn furnished(lab: &Lab, schema: &Value, mut object: Value) -> Value {
    for pointer in fields(schema)
        .into_iter()
        .filter(|pointer| !UNBOOTABLE.iter().any(|part| pointer.contains(part)))
    {
        let (field, name) =
            (schema_at(schema, &pointer), pointer.rsplit('/').find(|step| *step != "0").unwrap());
        let value = match field["type"].as_str() {
            _ if object.pointer(&pointer).is_some() => continue,
            Some("array") if name.ends_with("xtraArgs") => {
                json!([{"name": "b", "value": "1"}, {"name": "a", "value": "1"}])
            }
            Some("array" | "object") => continue,
            _ => sample(field, name, 0),
        };
        let richer = with(schema, &object, &pointer, value);
        if lab.apply(&richer, "fieldManager=probe&dryRun=All").is_ok() {
            object = richer;
        }
    }
    object
}

fn objects(text: &str) -> Vec<Value> {
    serde_yaml::Deserializer::from_str(text)
        .map(|document| Value::deserialize(document).unwrap())
        .collect()
}

fn schema(lab: &Lab, name: &str) -> Value {
    schema_of(&lab.get("CustomResourceDefinition", name), "v1beta2").clone()
}

/// Whether the plan makes a machine outdated, whatever then becomes of it.
fn foretells_a_roll(plan: &Value, pool: &str) -> bool {
    let is_rolled = |it: &Value| it["create"] != 0 && it["remove"] != 0 || it["leftBehind"] != 0;
    plan["pools"].as_array().unwrap().iter().any(|it| it["name"] == pool && is_rolled(it))
}

/// One cluster, whose control plane of one machine is edited in turn.
struct Plane<'a> {
    lab: &'a Lab,
    name: &'a str,
    repository: Repository,
    base: Value,
}

impl<'a> Plane<'a> {
    /// The name says whether it is `bare` or `furnished`, and whether its machine is the `first` or
    /// has `joined`.
    fn build(lab: &'a Lab, name: &'a str, schema: &Value) -> Self {
        let mut all = objects(&in_memory_cluster(name, 0));
        let mut base = all.remove(2);
        if name.starts_with("furnished") {
            base = furnished(lab, schema, base);
        }
        all[..3].iter().for_each(|object| _ = lab.apply(object, "fieldManager=kubectl").unwrap());
        for template in ["a", "b"] {
            all[2]["metadata"]["name"] = json!(template);
            lab.apply(&all[2], "fieldManager=kubectl").unwrap();
        }
        let plane = Self { lab, name, repository: Repository::of(&[]), base };
        let mut earlier = plane.base.clone();
        earlier["spec"]["kubeadmConfigSpec"]["preKubeadmCommands"] = json!(["echo earlier"]);
        for object in name.ends_with("joined").then_some(&earlier).into_iter().chain([&plane.base])
        {
            plane.remuda("sync", object).exits(0);
            until_at_length("its machine is up to date", || {
                let status = plane.settled().unwrap_or_default()["status"].take();
                ["replicas", "upToDateReplicas", "availableReplicas"]
                    .iter()
                    .all(|count| status[count] == 1)
            });
        }
        plane
    }

    fn remuda(&self, command: &str, object: &Value) -> Outcome {
        self.repository.write("plane.json", object.to_string());
        let output: &[&str] = if command == "plan" { &["-o", "json"] } else { &[] };
        self.lab.remuda(&[&[command, self.repository.path(), "--name", self.name], output].concat())
    }

    /// The object, once its controller has judged its latest spec.
    fn settled(&self) -> Option<Value> {
        let plane = self.lab.get("KubeadmControlPlane", self.name);
        (condition(&plane, "RollingOut")["observedGeneration"] == plane["metadata"]["generation"])
            .then_some(plane)
    }

    /// The edits of the base that upstream admits.
    fn edits(&self, schema: &Value) -> Vec<Value> {
        let mut edits = some_of(variants(schema, &self.base), usize::MAX);
        // The count has its own tests, and a control plane that is scaled up judges nothing
        // meanwhile.
        edits.retain(|it| it["spec"]["replicas"] == 1);
        // A reference to a kind that is not installed stops upstream's conversion, and with it the
        // controller.
        for name in ["apiGroup", "kind"] {
            let field = format!("/spec/machineTemplate/spec/infrastructureRef/{name}");
            edits.retain(|it| it.pointer(&field) == self.base.pointer(&field));
        }
        let as_remuda = format!("fieldManager=remuda-{}&dryRun=All", self.name);
        edits.retain(|it| self.lab.apply(it, &as_remuda).is_ok());
        // There is no way back from a later version.
        edits.sort_by_key(|it| it["spec"]["version"] != self.base["spec"]["version"]);
        edits
    }

    /// The rows, and the differences.
    fn try_edits(&self, edits: Vec<Value>) -> (Vec<Row>, Vec<String>) {
        let kind = "KubeadmControlPlane".to_owned();
        let base = Row::Base { base: self.name.to_owned(), kind, spec: self.base["spec"].clone() };
        let (mut rows, mut differences) = (vec![base], Vec::new());
        report(&format!("{}: {} edits to try", self.name, edits.len()));
        for object in edits {
            let plan = self.remuda("plan", &object);
            // Upstream's webhook drops some empty values that its schema, and so Remuda, refuses.
            if plan.code != 0 {
                assert_has(&plan.err, &["must "]);
                continue;
            }
            self.remuda("sync", &object).exits(0);
            let mut judged = None;
            until_at_length("upstream has judged the edit", || {
                judged = self.settled();
                judged.is_some()
            });
            let rolls = condition(&judged.unwrap(), "RollingOut")["status"] == "True";
            let patch = merge_patch(&self.base["spec"], &object["spec"]);
            if foretells_a_roll(&plan.json(), self.name) != rolls {
                // The run is long, so a difference is told at once.
                let difference = format!("{}: upstream rolls: {rolls}, after {patch}", self.name);
                report(&difference);
                differences.push(difference);
            }
            rows.push(Row::Verdict { of: self.name.to_owned(), patch, rolls });
        }
        (rows, differences)
    }
}

/// A pool of its own for each edit. It rolls if upstream makes a second set.
fn try_pools(lab: &Lab, cluster: &str) -> (Vec<Row>, Vec<String>) {
    let (all, schema) = (
        objects(&in_memory_cluster(cluster, 1)),
        schema(lab, "machinedeployments.cluster.x-k8s.io"),
    );
    for (mut template, name) in [&all[4], &all[5]]
        .into_iter()
        .flat_map(|it| [name(it), "a".into(), "b".into()].map(|name| (it.clone(), name)))
    {
        template["metadata"]["name"] = json!(name);
        lab.apply(&template, "fieldManager=kubectl").ok();
    }
    let base = &all[6];
    let own = |object: &Value, index: usize| {
        let text = object
            .to_string()
            .replace(&format!(r#""pool":"{cluster}""#), &format!(r#""pool":"p{index}""#));
        let mut object: Value = serde_json::from_str(&text).unwrap();
        object["metadata"]["name"] = json!(format!("p{index}"));
        object
    };
    let variants = some_of(variants(&schema, base), usize::MAX);
    let repository = Repository::of(&[]);
    repository.configure("maxShrink: {machines: 9999}\nrollouts: {maxPoolsPerCluster: 9999}");
    (0..variants.len()).for_each(|index| {
        _ = repository.write(&format!("p{index}.json"), own(base, index).to_string())
    });
    lab.sync(&repository);
    until_at_length("each pool has its machine", || {
        lab.names("Machine").iter().filter(|it| it.starts_with('p')).count() == variants.len()
    });

    let mut tried = Vec::new();
    for (index, object) in variants
        .iter()
        .enumerate()
        .filter(|(index, it)| lab.apply(&own(it, *index), "fieldManager=remuda&dryRun=All").is_ok())
    {
        repository.write(&format!("p{index}.json"), own(object, index).to_string());
        tried.push(index);
    }
    let refused = lab.remuda(&["plan", repository.path(), "--server-dry-run"]).err;
    for index in tried.extract_if(.., |index| refused.contains(&format!("error: p{index}.json"))) {
        repository.write(&format!("p{index}.json"), own(base, index).to_string());
    }
    let plan = lab.plan(&repository);
    lab.sync(&repository);
    until_at_length("upstream has seen each edit", || {
        lab.list("MachineDeployment").iter().all(|it| {
            it["status"]["observedGeneration"] == it["metadata"]["generation"]
                || it["spec"]["paused"] == true
        })
    });
    let (sets, kind) = (lab.list("MachineSet"), "MachineDeployment".to_owned());
    let (mut rows, mut differences) =
        (vec![Row::Base { base: "pool".to_owned(), kind, spec: base["spec"].clone() }], Vec::new());
    for index in tried {
        let pool = format!("p{index}");
        let is_later = |set: &Value| {
            set["metadata"]["annotations"]["machinedeployment.clusters.x-k8s.io/revision"] != "1"
        };
        let rolls = sets
            .iter()
            .any(|set| set["metadata"]["ownerReferences"][0]["name"] == *pool && is_later(set));
        let patch = merge_patch(&base["spec"], &variants[index]["spec"]);
        if foretells_a_roll(&plan, &pool) != rolls {
            differences.push(format!("pool: upstream rolls: {rolls}, after {patch}"));
        }
        rows.push(Row::Verdict { of: "pool".to_owned(), patch, rolls });
    }
    (rows, differences)
}

/// An outdated machine then stays, so that one machine serves for every edit.
fn refuse_new_servers(lab: &Lab) {
    let rule = json!({"apiGroups": ["infrastructure.cluster.x-k8s.io"], "apiVersions": ["*"], "operations": ["CREATE"], "resources": ["devmachines"]});
    let only_planes = "!('cluster.x-k8s.io/control-plane' in object.metadata.labels)";
    let policy = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": only_planes}]});
    for (kind, spec) in [
        ("ValidatingAdmissionPolicy", policy),
        (
            "ValidatingAdmissionPolicyBinding",
            json!({"policyName": "full", "validationActions": ["Deny"]}),
        ),
    ] {
        lab.create(&json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "full"}, "spec": spec}).to_string());
    }
    let probe = json!({"apiVersion": "infrastructure.cluster.x-k8s.io/v1beta2", "kind": "DevMachine",
        "metadata": {"name": "probe", "labels": {"cluster.x-k8s.io/control-plane": ""}}, "spec": {"backend": {"inMemory": {}}}});
    until("the policy is in force", || {
        lab.apply(&probe, "fieldManager=a&dryRun=All")
            .is_err_and(|it| it.to_string().contains("'full'"))
    });
}

/// With `REMUDA_TEST_RECORD` set, the table is written anew.
fn conclude(table: &str, results: Vec<(Vec<Row>, Vec<String>)>) {
    let (rows, differences): (Vec<Vec<Row>>, Vec<Vec<String>>) = results.into_iter().unzip();
    report(&format!(
        "edits of {table} under upstream's managers: {:?}",
        Vec::from_iter(rows.iter().map(|rows| rows.len() - 1))
    ));
    if std::env::var_os("REMUDA_TEST_RECORD").is_some() {
        let lines = rows.iter().flat_map(|rows| {
            let mut lines: Vec<String> =
                rows.iter().map(|row| format!("{}\n", json!(row))).collect();
            lines[1..].sort();
            lines
        });
        std::fs::write(table_path(table), lines.collect::<String>()).unwrap();
    }
    assert_eq!(differences.concat(), [""; 0]);
}

fn table_path(table: &str) -> String {
    shipped(&format!("tests/verdicts/{table}.jsonl"))
}

fn upstream(peers: &Peers, lab: &Lab) -> impl Sized {
    // Without its rate limit, a control plane judges an edit at once.
    const GATES: &str = "ReconcilerRateLimiting=false,KubeadmBootstrapFormatIgnition=true,MachineTaintPropagation=true";
    peers.cluster_api(
        lab,
        &MANAGERS
            .map(|name| format!("{name} --feature-gates={GATES}"))
            .each_ref()
            .map(String::as_str),
    )
}

#[test]
#[ignore = "SKIPPED: it needs upstream's programs"]
fn each_edit_of_a_control_plane_is_previewed_as_upstream_judges_it() {
    let Some(peers) = Peers::with(&MANAGERS) else { return };
    let lab = &Lab::bare();
    let (_managers, schema) =
        (upstream(&peers, lab), &schema(lab, "kubeadmcontrolplanes.controlplane.cluster.x-k8s.io"));
    let planes = ["bare-first", "bare-joined", "furnished-first", "furnished-joined"]
        .map(|name| Plane::build(lab, name, schema));
    let trials = planes.map(|plane| (plane.edits(schema), plane));
    refuse_new_servers(lab);
    // Each edit is admissible after the base, but not always after the edit before it.
    lab.kubectl(&["delete", "validatingwebhookconfigurations", "--all"]);
    let results = std::thread::scope(|scope| {
        trials
            .map(|(edits, plane)| scope.spawn(move || plane.try_edits(edits)))
            .map(|thread| thread.join().unwrap())
    });
    conclude("control-planes", results.into());
}

#[test]
#[ignore = "SKIPPED: it needs upstream's programs"]
fn each_edit_of_a_pool_is_previewed_as_upstream_judges_it() {
    let Some(peers) = Peers::with(&MANAGERS) else { return };
    let lab = Lab::bare();
    let _managers = upstream(&peers, &lab);
    for object in &objects(&in_memory_cluster("pools", 0))[..2] {
        lab.apply(&without(object, "/spec/controlPlaneRef"), "fieldManager=kubectl").unwrap();
    }
    conclude("pools", vec![try_pools(&lab, "pools")]);
}

#[test]
fn the_offline_preview_gives_upstreams_recorded_verdicts() {
    let table = ["control-planes", "pools"]
        .map(|table| std::fs::read_to_string(table_path(table)).unwrap())
        .concat();
    let (mut bases, mut cases) = (BTreeMap::new(), Vec::new());
    for row in table.lines().map(|line| serde_json::from_str::<Row>(line).unwrap()) {
        match row {
            Row::Base { base, kind, spec } => _ = bases.insert(base, (kind, spec)),
            Row::Verdict { of, patch, rolls } => cases.push((of, patch, rolls)),
        }
    }
    let fleet = |is_edited: bool| {
        let object = |(index, (of, patch, _)): (usize, &(String, Value, bool))| {
            let (kind, spec) = &bases[of];
            let group = if kind == "MachineDeployment" { "" } else { "controlplane." };
            json!({"apiVersion": format!("{group}cluster.x-k8s.io/v1beta2"), "kind": kind, "metadata": {"name": format!("p{index}")},
                "spec": if is_edited { patched(spec, patch) } else { spec.clone() }})
        };
        cases.iter().enumerate().map(|case| format!("---\n{}\n", object(case))).collect::<String>()
    };
    let repository = Repository::of(&[("fleet.yaml", &fleet(false))]);
    repository.configure("maxShrink: {machines: 9999}").write("fleet.yaml", fleet(true));
    let plan = repository.plan_offline(&["--dialect=upstream"]).json();
    let is_open = |pool: &str| {
        plan["pools"]
            .as_array()
            .unwrap()
            .iter()
            .any(|it| it["name"] == pool && it["certainty"] != "exact")
    };
    let wrong = cases.iter().enumerate().filter(|(index, (of, _, rolls))| {
        let (pool, said) = (format!("p{index}"), foretells_a_roll(&plan, &format!("p{index}")));
        // Offline nothing tells whether the first machine is still there, so the preview has to
        // cover both.
        said != *rolls && !(said && (of.ends_with("first") || is_open(&pool)))
    });
    assert_eq!(
        wrong
            .map(|(_, (of, patch, rolls))| format!("{of}: {rolls} after {patch}"))
            .collect::<Vec<_>>(),
        [""; 0]
    );
    assert!(
        cases.iter().filter(|case| case.2).count() > 100
            && cases.iter().filter(|case| !case.2).count() > 100
    );
}
