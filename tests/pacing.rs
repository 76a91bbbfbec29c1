//! Rollouts take turns.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::harness::*;

fn image(lab: &Lab, pool: &str) -> Value {
    let template =
        lab.get("MachineDeployment", pool)["spec"]["template"]["spec"]["infrastructureRef"]["name"]
            .take();
    lab.get("SimMachineTemplate", template.as_str().unwrap())["spec"]["template"]["spec"]["image"]
        .take()
}

/// A window that opens in two days.
fn closed() -> String {
    let day = (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(48)).strftime("%a");
    format!("windows: [{{days: [{day}], start: '12:00', end: '13:00', timeZone: Europe/Berlin}}]")
}

#[test]
fn one_pool_a_cluster_and_so_many_clusters_roll_at_once() {
    let (lab, repository) = (Lab::standalone(), Repository::fleet(&["one", "six", "two"], 2));
    let _agent = lab.agent(&[]);
    lab.settle(repository.configure("rollouts: {maxClusters: 2}"));
    for file in ["one.yaml", "six.yaml", "two.yaml"] {
        repository.edit(file, "ubuntu-24.04", "ubuntu-26.04").edit(
            file,
            "bootSeconds: 0",
            "bootSeconds: 1",
        );
    }
    let (plan, history) = (lab.plan(&repository), lab.record("Machine"));
    assert_eq!(
        holds(&plan),
        ["maxPoolsPerCluster one", "maxPoolsPerCluster six", "maxClusters two", "maxClusters two"]
    );
    assert_eq!(
        plan["pools"].as_array().unwrap().iter().flat_map(removals).collect::<Vec<_>>(),
        lab.names("Machine")
    );
    lab.settle(&repository);
    for state in history.states() {
        let count = |start: &str| state.keys().filter(|name| name.starts_with(start)).count();
        assert!(
            state.len() <= 8 && ["one", "six", "two"].iter().all(|cluster| count(cluster) <= 3),
            "{:?}",
            state.keys()
        );
    }
    assert_eq!(history.removed().len(), 6);
}

#[test]
fn a_stall_stops_the_spread_and_its_fix_gets_through() {
    let (lab, repository, agent) = Lab::running_with(Repository::fleet(&["one", "two"], 1), 2);
    repository
        .configure("rollouts: {maxClusters: 1}")
        .edit("one.yaml", "ubuntu-24.04", "broken")
        .edit("two.yaml", "ubuntu-24.04", "broken")
        .commit();
    agent.until_says("two-a waits for Cluster default/one");
    until("status says so", || {
        lab.remuda(&["status"]).out.contains("held: MachineDeployment default/two-a waits")
    });

    repository.edit("two.yaml", "replicas: 1", "replicas: 2").commit();
    until("the held pool scales", || {
        lab.list("Machine")
            .iter()
            .filter(|it| is_available(it) && name(it).starts_with("two"))
            .count()
            == 2
    });
    lab.patch(
        "MachineDeployment",
        "two-a",
        json!({"spec": {"template": {"spec": {"version": "v1.34.0"}}}}),
    );
    until("its drift is put back", || {
        lab.get("MachineDeployment", "two-a")["spec"]["template"]["spec"]["version"] == "v1.34.3"
    });
    assert_eq!(image(&lab, "two-a"), "ubuntu-24.04");

    lab.remuda(&["suspend", "one"]).exits(0);
    assert_eq!(holds(&lab.plan(&repository)), ["maxClusters two"]);
    lab.remuda(&["resume", "one"]).exits(0);

    repository.edit("one.yaml", "broken", "mended").edit("two.yaml", "broken", "mended").commit();
    until("all is mended", || {
        lab.instances().iter().map(|it| it["image"].to_string()).eq(["\"mended\""; 3])
    });
}

#[test]
fn a_cluster_that_the_server_refuses_takes_no_turn() {
    let (lab, repository) = (Lab::standalone(), Repository::fleet(&["one", "two"], 1));
    let _agent = lab.agent(&[]);
    lab.settle(repository.configure("rollouts: {maxClusters: 1}"));
    repository
        .edit("one.yaml", "ubuntu-24.04", "next")
        .edit("one.yaml", "replicas: 1", "replcas: 1")
        .edit("two.yaml", "ubuntu-24.04", "next");
    lab.remuda(&["sync", repository.path()]).exits(2);
    assert_eq!([image(&lab, "one-a"), image(&lab, "two-a")], ["ubuntu-24.04", "next"]);
}

#[test]
fn the_control_plane_goes_first_and_never_down_or_up_by_two() {
    let (lab, repository) = (Lab::standalone(), Repository::fleet(&["one"], 1));
    let _agent = lab.agent(&[]);
    lab.settle(&repository);
    let versions = || {
        [
            lab.get("SimControlPlane", "one")["spec"]["version"].take(),
            lab.get("MachineDeployment", "one-a")["spec"]["template"]["spec"]["version"].take(),
        ]
    };
    lab.remuda(&["expedite", "one"]).exits(0);
    lab.remuda(&["sync", repository.edit("one.yaml", "v1.34.3", "v1.36.0").path()]).exits(3);
    let plan = lab.remuda(&["plan", repository.path(), "-o=json"]).exits(3).out;
    let plan: serde_json::Value = serde_json::from_str(&plan).unwrap();
    assert_eq!(plan["pools"], json!([]));
    assert_eq!(
        (holds(&plan), versions()),
        (
            vec!["versionSkew one".to_owned(), "controlPlaneFirst one".to_owned()],
            [json!("v1.34.3"), json!("v1.34.3")]
        )
    );

    lab.remuda(&["sync", repository.edit("one.yaml", "v1.36.0", "v1.35.0").path()]).exits(3);
    assert_eq!(versions(), ["v1.35.0", "v1.34.3"]);
    lab.settle(&repository);

    let reverted =
        lab.remuda(&["sync", repository.edit("one.yaml", "v1.35.0", "v1.34.3").path()]).exits(3);
    assert_has(&reverted.err, &["cannot go from 1.35 to 1.34"]);
    assert_eq!(versions(), ["v1.35.0", "v1.35.0"]);
}

#[test]
fn a_window_holds_rollouts_and_an_override_skips_it_once() {
    let (lab, repository) = (Lab::standalone(), Repository::fleet(&["one", "two"], 2));
    let _agent = lab.agent(&[]);
    lab.settle(repository.configure(&format!("rollouts: {{{}}}", closed())));
    let roll = |old: &str, new: &str| {
        repository.edit("one.yaml", old, new).edit("two.yaml", old, new);
        assert_has(
            &lab.remuda(&["sync", repository.path(), "--wait"]).exits(3).err,
            &["maintenance window that opens at"],
        );
        ["one-a", "one-b", "two-a"].map(|pool| image(&lab, pool))
    };
    assert_eq!(roll("ubuntu-24.04", "second"), ["ubuntu-24.04"; 3]);
    lab.remuda(&["expedite", "one", "--reason", "a kernel fix"]).exits(0);
    assert_eq!(roll("second", "third"), ["third", "third", "ubuntu-24.04"]);
    repository.configure(&format!(
        "rollouts: {{{}, expedite: {{id: fire, clusters: [default/two]}}}}",
        closed()
    ));
    assert_eq!(roll("third", "fourth"), ["third", "third", "fourth"]);
    assert_eq!(roll("fourth", "fifth"), ["third", "third", "fourth"]);
    assert_has(
        &events(&lab),
        &["Expedited: MachineDeployment default/one-b", "a kernel fix", "`expedite` fire"],
    );

    lab.settle(repository.configure("rollouts: {windows: [{start: '00:00', end: '24:00'}]}"));
    let images: BTreeSet<String> =
        lab.instances().iter().map(|it| it["image"].to_string()).collect();
    assert_eq!((images.len(), lab.list("SimMachineTemplate").len()), (1, 4));
}

#[test]
fn a_slip_in_the_settings_is_named_with_its_line() {
    for (settings, mend) in [
        ("rollouts: {maxClusters: 0}", "a whole number from 1"),
        ("rollouts: {windows: [{start: 2am, end: '04:00'}]}", "22:30"),
        (
            "rollouts: {windows: [{start: '02:00', end: '04:00', timeZone: Berlin}]}",
            "Europe/Berlin",
        ),
        ("rollouts: {windows: [{start: '02:00', end: '04:00', days: [Mon-Fri]}]}", "list each"),
        ("rollouts: {expedite: {id: a, clusters: [prod]}}", "namespace/name"),
    ] {
        assert_has(
            &Repository::quickstart().configure(settings).render(&[]).exits(2).err,
            &["remuda.yaml:3", mend],
        );
    }
}

#[test]
fn clusters_of_a_class_take_turns_too() {
    let cluster = |name: &str| {
        format!(
            "---\n{{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {{name: {name}}}, spec: {{topology: {{classRef: {{name: a}}, version: v1.34.3}}}}}}\n"
        )
    };
    let repository = Repository::of(&[("a.yaml", &(cluster("one") + &cluster("two")))]);
    let plan = repository
        .configure("rollouts: {maxClusters: 1}")
        .edit("a.yaml", "v1.34.3", "v1.35.0")
        .plan_offline(&["--dialect=upstream"])
        .json();
    assert_eq!(
        (holds(&plan), &plan["pools"][1]["certainty"]),
        (vec!["maxClusters two".to_owned()], &json!("unknown"))
    );
}
