//! The main job: a commit changes machines, as its preview said.

use serde_json::json;

use crate::harness::*;

#[test]
fn a_new_image_replaces_the_machines_that_the_preview_named() {
    let (lab, repository, _agent) = Lab::running();
    let (old_machines, old_template) = (lab.names("Machine"), lab.template());
    repository.edit("workers.yaml", "ubuntu-24.04", "ubuntu-26.04");

    let plan = lab.plan(&repository);
    let pool = &plan["pools"][0];
    let figures = ["create", "remove", "minAvailable", "maxTotal", "certainty"]
        .map(|field| pool[field].clone());
    assert_eq!(json!(figures), json!([3, 3, 3, 4, "exact"]));
    let mut named = removals(pool);
    named.sort();
    assert_eq!(named, old_machines);
    assert_has(
        &lab.remuda(&["plan", repository.path(), "--exit-code"]).exits(1).out,
        &[&old_machines[0], "ubuntu-26.04"],
    );

    let history = lab.record("Machine");
    repository.commit();
    until("the old template is collected", || {
        lab.get("SimMachineTemplate", &old_template).is_null()
    });
    lab.until_machines(3);
    assert_eq!(history.removed(), removals(pool));
    assert_eq!(history.created().len(), 3);
    assert_eq!(history.extremes(), (3, 4));
    assert_eq!(lab.names("SimMachineTemplate"), [lab.template()]);
    assert!(
        lab.list("SimMachine").iter().all(|machine| machine["spec"]["image"] == "ubuntu-26.04")
    );
    assert_eq!((lab.instances().len(), lab.list("Node").len()), (3, 3));
    lab.remuda(&["plan", &repository.url(), "--exit-code"]).exits(0);
}

#[test]
fn a_scale_down_takes_the_marked_machine_and_then_the_unhealthy_one() {
    let (lab, repository, _agent) = Lab::running();
    let machines = lab.names("Machine");
    lab.annotate("Machine", &machines[1], "cluster.x-k8s.io/delete-machine", Some("yes"));
    lab.set_node_ready(&machines[2], "False");
    until("the machine is unavailable", || !is_available(&lab.get("Machine", &machines[2])));

    let history = lab.record("Machine");
    repository.edit("workers.yaml", "replicas: 3", "replicas: 2");
    assert_eq!(removals(&lab.plan(&repository)["pools"][0]), [machines[1].clone()]);
    repository.commit();
    until("one machine goes", || lab.list("Machine").len() == 2);
    repository.edit("workers.yaml", "replicas: 2", "replicas: 1").commit();
    assert_eq!(lab.until_machines(1), machines[..1]);
    assert_eq!(history.removed(), machines[1..]);
}

#[test]
fn an_image_that_never_joins_stalls_and_a_revert_goes_back() {
    let (lab, repository, _agent) = Lab::running();
    let (machines, template, sets) =
        (lab.names("Machine"), lab.template(), lab.names("MachineSet"));
    let history = lab.record("Machine");
    repository.edit("workers.yaml", "ubuntu-24.04", "broken").commit();
    until("the pool says why it waits", || {
        condition(&lab.get("MachineDeployment", POOL), "RollingOut")["message"]
            .as_str()
            .is_some_and(|it| it.contains("available"))
            && lab.instances().len() == 4
    });
    lab.until_sync_gives_up(&repository, &["not done", POOL]);

    repository
        .edit("workers.yaml", "image: broken", "image: ubuntu-24.04")
        .edit("workers.yaml", "replicas: 3", "replicas: 4")
        .commit();
    let after = lab.until_machines(4);
    assert!(machines.iter().all(|machine| after.contains(machine)));
    until("the broken revision is collected", || {
        lab.names("SimMachineTemplate") == [template.clone()]
    });
    assert_eq!(lab.names("MachineSet"), sets);
    assert_eq!(history.extremes().0, 3);
}

#[test]
fn an_agent_that_is_killed_again_and_again_finishes_with_no_extra_machine() {
    let (lab, repository, agent) = Lab::running();
    drop(agent);
    let (old, history) = (lab.template(), lab.record("Machine"));
    repository.edit("workers.yaml", "ubuntu-24.04", "ubuntu-26.04").commit();
    let is_done = || lab.get("SimMachineTemplate", &old).is_null();
    let mut kills = 0;
    while !is_done() {
        let before = lab.writes();
        let _agent = lab.agent(&[&repository.url()]);
        until("the agent writes", || lab.writes() > before + 1 || is_done());
        kills += 1;
    }
    assert!(kills > 1);
    let _agent = lab.agent(&[&repository.url()]);
    lab.until_machines(3);
    assert_eq!((history.extremes(), history.created().len()), ((3, 4), 3));
    assert_eq!((lab.instances().len(), lab.list("SimMachine").len()), (3, 3));
}

#[test]
fn an_upgrade_reaches_the_control_plane_before_any_worker() {
    let (lab, repository, _agent) = Lab::running();
    repository
        .edit("cluster.yaml", "v1.34.3", "v1.35.0")
        .edit("workers.yaml", "v1.34.3", "v1.35.0")
        .commit();
    until("a worker of the new version exists", || {
        lab.list("Machine").iter().any(|it| it["spec"]["version"] == "v1.35.0")
    });
    assert_eq!(lab.get("SimControlPlane", "quickstart")["status"]["version"], "v1.35.0");
    lab.settle(&repository);
    assert!(
        lab.list("Node")
            .iter()
            .all(|node| node["status"]["nodeInfo"]["kubeletVersion"] == "v1.35.0")
    );
}

#[test]
fn a_cluster_goes_only_with_consent_and_leaves_nothing() {
    let lab = Lab::standalone();
    let (repository, _agent) = (Repository::quickstart(), lab.agent(&[]));
    lab.settle(&repository);
    repository.remove("cluster.yaml").remove("workers.yaml");
    repository.write("other.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}");
    assert_has(
        &lab.remuda(&["sync", repository.path()]).exits(3).err,
        &["allowDelete", "default/quickstart"],
    );
    assert_eq!(
        (lab.until_machines(3).len(), lab.get("Secret", "quickstart-bootstrap").is_null()),
        (3, false)
    );

    repository.write(
        "remuda.yaml",
        "apiVersion: remuda.dev/v1alpha1\nkind: Config\nallowDelete: [default/quickstart]\n",
    );
    assert_eq!(lab.plan(&repository)["pools"][0]["remove"], 3);
    lab.settle(&repository);
    for kind in ["Cluster", "MachineDeployment", "MachineSet", "Machine", "Secret", "Node"] {
        assert_eq!(lab.names(kind), [""; 0], "{kind}");
    }
    for kind in ["SimCluster", "SimControlPlane", "SimMachine", "SimMachineTemplate"] {
        assert_eq!(lab.names(kind), [""; 0], "{kind}");
    }
    assert_eq!(lab.instances().len(), 0);
}

#[test]
fn status_shows_the_fleet() {
    let (lab, _repository, _agent) = Lab::running();
    let machines = lab.names("Machine");
    assert_has(
        &lab.remuda(&["status"]).exits(0).out,
        &["quickstart", POOL, &machines[0], "simulated"],
    );
    assert_has(&lab.remuda(&["status", "-o", "json"]).json().to_string(), &[&machines[2]]);
    assert_has(&lab.kubectl(&["get", "machines"]), &["PHASE", "Running", "v1.34.3"]);
}

#[test]
fn when_sync_has_waited_the_clusters_status_agrees() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    let _agent = lab.agent(&[]);
    for (old, new, count) in [
        ("", "", 3),
        ("replicas: 3", "replicas: 5", 5),
        ("24.04", "26.04", 5),
        ("replicas: 5", "replicas: 2", 2),
    ] {
        lab.settle(repository.edit("workers.yaml", old, new));
        let cluster = lab.get("Cluster", "quickstart");
        let said = ["Available", "RollingOut", "ScalingUp", "ScalingDown"]
            .map(|name| &condition(&cluster, name)["status"]);
        assert_eq!(said, ["True", "False", "False", "False"], "{new}");
        assert_eq!(
            ["replicas", "availableReplicas", "upToDateReplicas"]
                .map(|it| &cluster["status"]["workers"][it]),
            [count; 3],
            "{new}"
        );
    }
}
