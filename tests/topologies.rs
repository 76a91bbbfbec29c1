//! Clusters that are made from a ClusterClass, under Remuda's own reconcilers.
//! `upstream_classes` runs the same checks under upstream's.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::harness::class_fleet::{ClassFleet, patch};
use crate::harness::*;

pub fn settle(lab: &Lab, repository: &Repository) {
    lab.remuda(&["sync", repository.path(), "--wait", "--timeout=8m"]).exits(0);
    until_at_length("every topology is reconciled and every machine is available", || {
        let is_reconciled = |it: &Value| {
            let condition = condition(it, "TopologyReconciled");
            condition["status"] == "True"
                && condition["observedGeneration"] == it["metadata"]["generation"]
        };
        lab.list("Cluster").iter().all(is_reconciled)
            && lab.list("Machine").iter().all(is_available)
    });
}

/// Returns the preview's pools, and how many machines were removed.
#[track_caller]
pub fn apply_as_previewed(lab: &Lab, repository: &Repository, what: &str) -> (Vec<Value>, usize) {
    let pools = lab.plan(repository)["pools"].as_array().unwrap().clone();
    let history = lab.record("Machine");
    settle(lab, repository);

    let sum = |field: &str| {
        pools.iter().map(|pool| pool[field].as_u64().unwrap() as usize).sum::<usize>()
    };
    let (removed, created) = (history.removed(), history.created());
    let named: BTreeSet<String> = pools.iter().flat_map(removals).collect();
    let elder: BTreeSet<String> =
        removed.iter().filter(|it| !created.contains(it)).cloned().collect();
    let story =
        format!("{what}: removed {removed:?}, created {created:?}, planned {}", json!(pools));
    assert!(pools.iter().all(|pool| pool["certainty"] != "unknown"), "{story}");
    if pools.iter().all(|pool| pool["certainty"] == "exact") {
        assert_eq!(
            (elder, removed.len(), created.len()),
            (named, sum("remove"), sum("create")),
            "{story}"
        );
    } else {
        assert!(removed.len() <= sum("remove") && created.len() <= sum("create"), "{story}");
    }

    let after = lab.plan(repository);
    assert_eq!([&after["objects"], &after["pools"]], [&json!([]); 2], "{story}");
    (pools, removed.len())
}

/// Every sort of edit comes once in each round of [`ClassFleet::SORTS`].
pub fn run_seeded_edits(lab: &Lab, count: usize) {
    let (mut fleet, mut random) = (ClassFleet::of(&["a", "b"]), fastrand::Rng::with_seed(19));
    settle(lab, &fleet.repository);
    let (mut sorts, mut exact, mut removing) = (Vec::new(), 0, 0);
    for _ in 0..count {
        if sorts.is_empty() {
            sorts.extend(0..ClassFleet::SORTS);
            random.shuffle(&mut sorts);
        }
        let what = fleet.edit(sorts.pop().unwrap(), ["a", "b"][random.usize(..2)], &mut random);
        let (pools, removed) = apply_as_previewed(lab, &fleet.repository, what);
        eprintln!("{what}: {removed} removed");
        exact += usize::from(pools.iter().all(|pool| pool["certainty"] == "exact"));
        removing += usize::from(removed > 0);
    }
    edits::report(&format!(
        "{count} edits of a class fleet: {exact} exact, {removing} removed machines"
    ));
    assert!(removing > 0);
}

pub fn roll_one_at_a_time(lab: &Lab) {
    let mut fleet = ClassFleet::of(&["a", "b", "c", "d"]);
    settle(lab, fleet.repository.configure("rollouts: {maxClusters: 1}"));
    for image in ["second", "third"] {
        let history = lab.record("Machine");
        assert_eq!(
            holds(&lab.plan(fleet.set_image(image))),
            ["maxClusters b", "maxClusters c", "maxClusters d"]
        );
        assert_eq!(apply_as_previewed(lab, &fleet.repository, image).1, 4);
        assert_eq!(history.extremes(), (4, 5), "one cluster surges at a time");

        let classes = lab.names("ClusterClass");
        let used = |cluster: &Value| cluster["spec"]["topology"]["classRef"]["name"].clone();
        assert_eq!((classes.len(), &*classes[0]), (2, "standard"));
        assert!(lab.list("Cluster").iter().all(|cluster| used(cluster) == classes[1]));
        assert_eq!(
            lab.get("ClusterClass", "standard")["spec"],
            lab.get("ClusterClass", &classes[1])["spec"]
        );
    }
}

fn running(clusters: &[&str]) -> (Lab, ClassFleet, Running) {
    let (lab, fleet) = (Lab::standalone(), ClassFleet::of(clusters));
    let agent = lab.agent(&[]);
    settle(&lab, &fleet.repository);
    (lab, fleet, agent)
}

fn closed() -> String {
    let day = (jiff::Zoned::now() + jiff::Span::new().days(3)).weekday();
    format!("rollouts: {{windows: [{{days: [{day:?}], start: '01:00', end: '02:00'}}]}}")
}

#[test]
fn seeded_edits_do_what_their_previews_said() {
    let lab = Lab::standalone();
    let _agent = lab.agent(&[]);
    run_seeded_edits(&lab, std::env::var("REMUDA_TEST_EDITS").map_or(12, |it| it.parse().unwrap()));
}

#[test]
fn an_edit_to_a_class_rolls_one_cluster_at_a_time() {
    let lab = Lab::standalone();
    let _agent = lab.agent(&[]);
    roll_one_at_a_time(&lab);
    until("the unused copies are collected", || lab.names("SimMachineTemplate").len() == 5);
}

#[test]
fn the_example_runs_and_is_torn_down_whole() {
    let (lab, example) = (Lab::standalone(), shipped("examples/clusterclass"));
    let read = |file: &str| std::fs::read_to_string(format!("{example}/{file}")).unwrap();
    let repository = Repository::of(&[
        ("class.yaml", &read("class.yaml")),
        ("clusters.yaml", &read("clusters.yaml")),
    ]);
    let _agent = lab.agent(&[]);
    settle(&lab, &repository);
    let cpus: Vec<Value> =
        lab.list("SimMachine").iter().map(|it| it["spec"]["cpus"].clone()).collect();
    assert_eq!(cpus, [2, 2, 8]);
    assert_has(
        &lab.remuda(&["status"]).exits(0).out,
        &["MachineDeployment east-general-", "2/2 available"],
    );

    repository.remove("clusters.yaml").configure("allowDelete: [default/east, default/west]");
    assert_eq!(apply_as_previewed(&lab, &repository, "teardown").1, 3);
    let left = ["SimMachineTemplate", "ScriptConfigTemplate", "SimCluster", "SimControlPlane"];
    assert_eq!(left.map(|kind| lab.names(kind).len()), [1, 1, 0, 0]);
}

#[test]
fn outside_its_window_a_cluster_scales_and_keeps_its_class_and_version_together() {
    let (lab, mut fleet, _agent) = running(&["a"]);
    let first = lab.names("Machine");
    fleet.repository.configure(&closed());
    let topology = &mut fleet.object("Cluster", "a")["spec"]["topology"];
    topology["version"] = json!("v1.32.0");
    topology["workers"]["machineDeployments"][0]["replicas"] = json!(2);
    lab.remuda(&["sync", fleet.set_image("second").path()]).exits(3);

    assert!(lab.until_machines(2).contains(&first[0]));
    assert!(lab.list("SimMachine").iter().all(|it| it["spec"]["image"] == "ubuntu-24.04"));
    assert_eq!(lab.get("Cluster", "a")["spec"]["topology"]["version"], "v1.31.0");
    assert_eq!(apply_as_previewed(&lab, fleet.repository.configure(""), "in one rollout").1, 2);
}

#[test]
fn a_renamed_pool_keeps_its_machines_until_its_successor_is_available() {
    let (lab, mut fleet, _agent) = running(&["a"]);
    let history = lab.record("Machine");
    fleet.object("Cluster", "a")["spec"]["topology"]["workers"]["machineDeployments"][0]["name"] =
        json!("other");
    assert_eq!(apply_as_previewed(&lab, fleet.save(), "rename").1, 1);
    assert_eq!(history.extremes(), (1, 2));
}

#[test]
fn a_cluster_outside_the_source_gets_the_edit_last_and_is_counted() {
    let (lab, mut fleet, _agent) = running(&["a"]);
    let mut outsider = fleet.object("Cluster", "a").clone();
    outsider["metadata"]["name"] = json!("outsider");
    lab.create(&outsider.to_string());
    lab.until_machines(2);
    settle(&lab, &fleet.repository);

    let plan = lab.plan(fleet.set_image("second").configure(&closed()));
    assert_eq!(
        plan["pools"].as_array().unwrap().iter().map(|it| removals(it).len()).collect::<Vec<_>>(),
        [1, 1]
    );
    let before = lab.get("ClusterClass", "standard")["spec"].clone();
    lab.remuda(&["sync", fleet.repository.path()]).exits(3);
    assert_eq!(lab.get("ClusterClass", "standard")["spec"], before);

    lab.settle(fleet.repository.configure(""));
    until("both have the image", || {
        let servers = lab.list("SimMachine");
        servers.len() == 2 && servers.iter().all(|it| it["spec"]["image"] == "second")
    });
    fleet.class()["variables"].as_array_mut().unwrap().retain(|it| it["name"] != "note");
    let said = lab.remuda(&["plan", fleet.save().path()]).exits(2).err;
    assert_has(&said, &["would stall Cluster default/outsider", "`note`"]);
}

#[test]
fn a_class_fleet_is_adopted_exported_and_ejected_and_nothing_rolls() {
    let (lab, mut fleet) = (Lab::standalone(), ClassFleet::of(&["a"]));
    let _agent = lab.agent(&[]);
    lab.kubectl(&["apply", "-f", fleet.repository.path()]);
    lab.until_machines(1);
    assert_eq!(apply_as_previewed(&lab, &fleet.repository, "adoption").1, 0);
    assert_eq!(lab.names("ClusterClass"), ["standard"]);
    assert_eq!(apply_as_previewed(&lab, fleet.set_image("second"), "image").1, 1);

    let exported = lab.remuda(&["export"]).exits(0).out;
    assert_eq!(exported.matches("\nkind: ClusterClass\n").count(), 1, "{exported}");
    assert!(
        !exported.contains("standard-")
            || exported.matches("standard-").count()
                == exported.matches("standard-bootstrap").count(),
        "{exported}"
    );
    let plan = lab.plan(fleet.repository.write("fleet.yaml", exported));
    assert_eq!(plan["pools"], json!([]));
    assert!(!actions(&plan).iter().any(|it| !it.starts_with("update")), "{plan}");

    let machines = lab.names("Machine");
    let ejected = Repository::of(&[("all.yaml", &lab.remuda(&["export", "--eject"]).exits(0).out)]);
    lab.remuda(&["release", "default/a"]).exits(0);
    let generation = lab.get("Cluster", "a")["metadata"]["generation"].clone();
    lab.kubectl(&["apply", "--server-side", "-f", ejected.path()]);
    assert_eq!(
        (&lab.get("Cluster", "a")["metadata"]["generation"], lab.names("Machine")),
        (&generation, machines)
    );
}

#[test]
fn what_remudas_core_cannot_render_is_refused_by_name() {
    let (lab, mut fleet) = (Lab::standalone(), ClassFleet::of(&["a"]));
    let _agent = lab.agent(&[]);
    fleet.class()["patches"][0] =
        json!({"name": "x", "external": {"generatePatchesExtension": "mutate.mine"}});
    assert_has(
        &lab.remuda(&["plan", fleet.save().path()]).exits(2).err,
        &["the extension mutate.mine"],
    );
    lab.kubectl(&["apply", "-f", fleet.repository.path()]);
    lab.until_condition("Cluster", "a", "TopologyReconciled", "the extension mutate.mine");

    fleet.class()["patches"][0] = patch("x", "*", "image", "{{ camelcase .note }}");
    lab.kubectl(&["apply", "-f", fleet.save().path()]);
    lab.until_condition("Cluster", "a", "Available", "`camelcase`");
    assert!(lab.list("MachineDeployment").is_empty());
}

/// The default changes, and then the Cluster loses a variable: one of its own, or its class's.
pub fn keep_a_default(lab: &Lab) {
    let (mut fleet, mut random) = (ClassFleet::of(&["a"]), fastrand::Rng::with_seed(1));
    settle(lab, &fleet.repository);
    fleet.class()["variables"][0]["schema"]["openAPIV3Schema"]["default"] = json!(7);
    for (sort, removed) in [(5, 0), (11, 1), (12, 1), (5, 0), (8, 0)] {
        let what = fleet.edit(sort, "a", &mut random);
        assert_eq!(apply_as_previewed(lab, &fleet.repository, what).1, removed, "{what}");
        assert_eq!(lab.list("SimMachine")[0]["spec"]["cpus"], 2, "{what}");
    }
}

#[test]
fn a_default_stays_when_other_variables_go() {
    let lab = Lab::standalone();
    let _agent = lab.agent(&[]);
    keep_a_default(&lab);
}
