//! How a Machine is taken apart.

use serde_json::json;

use crate::harness::*;

#[test]
fn a_budget_blocks_one_drain_is_named_and_blocks_nobody_else() {
    let (lab, repository, _agent) = Lab::running();
    let machines = lab.names("Machine");
    run_pod(&lab, "db-0", &machines[0], "{app: db}");
    run_pod(&lab, "web", &machines[1], "{}");
    run_pod(&lab, "pinned", &machines[1], "{cluster.x-k8s.io/drain: skip}");
    allow_disruptions(&lab, 0);
    let pool =
        lab.plan(repository.edit("workers.yaml", "replicas: 3", "replicas: 1"))["pools"][0].take();
    assert_eq!(pool["drain"], json!({"pods": 2, "blockingBudgets": ["default/db"]}));
    repository.commit();

    until("the other machine goes", || lab.get("Machine", &machines[1]).is_null());
    lab.until_condition(
        "Machine",
        &machines[0],
        "Deleting",
        "Pod default/db-0 cannot be evicted: The disruption budget db",
    );
    assert_eq!(lab.get("Node", &machines[0])["spec"]["unschedulable"], true);
    assert_eq!(
        (lab.names("Pod"), lab.instances().len()),
        (vec!["db-0".to_owned(), "pinned".to_owned()], 2)
    );
    allow_disruptions(&lab, 1);
    assert_eq!(lab.until_machines(1), machines[2..]);
    assert_eq!(lab.names("Pod"), ["pinned"]);
}

#[test]
fn a_timeout_added_in_mid_drain_counts_from_the_start_across_a_restart() {
    let (lab, repository, agent) = Lab::running();
    let machine = lab.names("Machine").remove(0);
    run_pod(&lab, "db-0", &machine, "{app: db}");
    allow_disruptions(&lab, 0);
    lab.delete("Machine", &machine);
    lab.until_condition("Machine", &machine, "Deleting", "cannot be evicted");
    drop(agent);
    lab.set_status(
        "Machine",
        &machine,
        json!({"deletion": {"nodeDrainStartTime": "2020-01-01T00:00:00Z"}}),
    );
    repository.edit(
        "workers.yaml",
        "      version:",
        "      deletion: {nodeDrainTimeoutSeconds: 3600}\n      version:",
    );
    let _agent = lab.agent(&[repository.path()]);
    until("the machine goes", || lab.get("Machine", &machine).is_null());
    lab.until_machines(3);
    assert_eq!(lab.names("Pod"), ["db-0"]);
}

#[test]
fn hooks_drain_and_volumes_come_in_order() {
    let (lab, _repository, _agent) = Lab::running();
    let machine = lab.names("Machine").remove(0);
    let hook = |stage: &str, value| {
        lab.annotate(
            "Machine",
            &machine,
            &format!("{stage}.delete.hook.machine.cluster.x-k8s.io/test"),
            value,
        )
    };
    hook("pre-drain", Some(""));
    hook("pre-terminate", Some(""));
    run_pod(&lab, "web", &machine, "{}");
    lab.set_status(
        "Node",
        &machine,
        json!({"volumesAttached": [{"name": "kubernetes.io/csi/a^disk", "devicePath": ""}]}),
    );
    lab.delete("Machine", &machine);
    lab.until_condition("Machine", &machine, "Deleting", "WaitingForPreDrainHook");
    assert_eq!(lab.names("Pod"), ["web"]);
    hook("pre-drain", None);
    lab.until_condition("Machine", &machine, "Deleting", "a^disk is attached");
    assert_eq!(lab.list("Pod").len(), 0);
    lab.set_status("Node", &machine, json!({"volumesAttached": null}));
    lab.until_condition("Machine", &machine, "Deleting", "WaitingForPreTerminateHook");
    assert!(!is_deleting(&lab.get("SimMachine", &machine)));
    assert_eq!(lab.list("Machine").len(), 3, "its replacement waits for it");
    hook("pre-terminate", None);
    until("the machine goes", || lab.get("Machine", &machine).is_null());
    assert!(lab.get("Node", &machine).is_null() && lab.get("SimMachine", &machine).is_null());
}

#[test]
fn the_volumes_of_an_unreachable_node_are_not_waited_for() {
    let (lab, _repository, _agent) = Lab::running();
    let machine = lab.names("Machine").remove(0);
    lab.set_status(
        "Node",
        &machine,
        json!({"volumesAttached": [{"name": "disk", "devicePath": ""}]}),
    );
    lab.set_node_ready(&machine, "Unknown");
    lab.delete("Machine", &machine);
    until("the machine goes", || lab.get("Machine", &machine).is_null());
}

#[test]
fn a_budget_holds_on_an_unreachable_node_too_and_the_status_says_since_when() {
    let (lab, _repository, _agent) = Lab::running();
    let machine = lab.names("Machine").remove(0);
    run_pod(&lab, "db-0", &machine, "{app: db}");
    allow_disruptions(&lab, 0);
    lab.set_node_ready(&machine, "Unknown");
    lab.until_condition("Machine", &machine, "NodeReady", "does not report");

    let began = jiff::Timestamp::now().as_second();
    lab.delete("Machine", &machine);
    let cause = "Pod default/db-0 cannot be evicted: The disruption budget db";
    lab.until_condition("Machine", &machine, "Deleting", cause);
    let since = lab.get("Machine", &machine)["status"]["deletion"]["nodeDrainStartTime"].take();
    assert!(since.as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_second() >= began);
    assert!(!is_deleting(&lab.get("SimMachine", &machine)));
}

#[test]
fn the_wait_for_volumes_has_a_timeout_that_counts_across_a_restart() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    let timeout = "      deletion: {nodeVolumeDetachTimeoutSeconds: 3600}\n      version:";
    let agent = lab.agent(&[]);
    lab.settle(repository.edit("workers.yaml", "      version:", timeout));
    let machine = lab.names("Machine").remove(0);
    lab.set_status(
        "Node",
        &machine,
        json!({"volumesAttached": [{"name": "disk", "devicePath": ""}]}),
    );
    lab.delete("Machine", &machine);
    lab.until_condition("Machine", &machine, "Deleting", "disk is attached");
    drop(agent);

    let start = "waitForNodeVolumeDetachStartTime";
    assert!(lab.get("Machine", &machine)["status"]["deletion"][start].is_string());
    lab.set_status("Machine", &machine, json!({"deletion": {start: "2020-01-01T00:00:00Z"}}));
    let _agent = lab.agent(&[]);
    until("the machine goes", || lab.get("Machine", &machine).is_null());
}
