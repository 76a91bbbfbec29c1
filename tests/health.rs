//! MachineHealthChecks.

use serde_json::json;

use crate::harness::*;

fn checked() -> (Lab, Repository, Running) {
    let repository = Repository::quickstart();
    repository.write(
        "check.yaml",
        "apiVersion: cluster.x-k8s.io/v1beta1\nkind: MachineHealthCheck\nmetadata: {name: check}\nspec:\n  clusterName: quickstart\n  \
         maxUnhealthy: 1\n  selector: {matchLabels: {cluster.x-k8s.io/deployment-name: quickstart-workers}}\n  \
         unhealthyConditions: [{type: Ready, status: 'False', timeout: 2s}]\n",
    );
    repository.commit();
    let running = Lab::running_with(repository, 3);
    until("all are healthy", || {
        running.0.get("MachineHealthCheck", "check")["status"]["currentHealthy"] == 3
    });
    running
}

#[test]
fn one_failure_is_remediated_and_two_trip_the_short_circuit() {
    let (lab, _repository, _agent) = checked();
    let (machines, history) = (lab.names("Machine"), lab.record("Machine"));
    machines[..2].iter().for_each(|machine| lab.set_node_ready(machine, "False"));
    machines[..2].iter().for_each(|machine| {
        lab.until_condition("Machine", machine, "HealthCheckSucceeded", "UnhealthyNode")
    });
    lab.until_condition("MachineHealthCheck", "check", "RemediationAllowed", "TooManyUnhealthy");
    assert!(!lab.list("Machine").iter().any(is_deleting));
    lab.set_node_ready(&machines[1], "True");
    until("the other is replaced", || lab.get("Machine", &machines[0]).is_null());
    lab.until_machines(3);
    assert_eq!(history.removed(), machines[..1]);
    lab.until_events(&[&format!("Remediated: Deleted machine {}", machines[0]), "Ready=False"]);
}

#[test]
fn an_unreachable_cluster_makes_no_machine_unhealthy() {
    let (lab, _repository, agent) = checked();
    let (machines, secret) =
        (lab.names("Machine"), lab.get("Secret", "quickstart-kubeconfig")["data"].clone());
    lab.patch("Secret", "quickstart-kubeconfig", json!({"data": {"value": "eA=="}}));
    agent.until_says("is unreachable");
    lab.delete("Node", &machines[0]);
    until("the check has looked", || {
        lab.get("MachineHealthCheck", "check")["status"]["currentHealthy"] == 0
    });
    assert!(
        lab.list("Machine")
            .iter()
            .all(|machine| is_available(machine) && condition(machine, "OwnerRemediated").is_null())
    );
    lab.patch("Secret", "quickstart-kubeconfig", json!({"data": secret}));
    until("the missing Node is then noticed", || lab.get("Machine", &machines[0]).is_null());
}

#[test]
fn a_replacement_that_fails_too_has_to_wait() {
    let (lab, _repository, _agent) = checked();
    let machines = lab.names("Machine");
    lab.set_node_ready(&machines[0], "False");
    until("it is replaced", || lab.get("Machine", &machines[0]).is_null());
    let streak = || -> serde_json::Value {
        let set = &lab.list("MachineSet")[0];
        serde_json::from_str(
            set["metadata"]["annotations"]["remuda.dev/remediations"].as_str().unwrap(),
        )
        .unwrap()
    };
    let time = || streak()["last"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    let first = time();

    let replacement = lab.until_machines(3).into_iter().find(|it| !machines.contains(it)).unwrap();
    lab.set_node_ready(&replacement, "False");
    until("that is replaced", || lab.get("Machine", &replacement).is_null());
    assert_eq!(streak()["retries"], 1);
    assert!(time().duration_since(first).as_secs() >= 10);
}
