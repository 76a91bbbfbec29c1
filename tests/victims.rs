//! Which machines go at a scale-down.

use serde_json::json;

use crate::harness::*;

const MARK: &str = "cluster.x-k8s.io/delete-machine";

fn of_size(count: usize) -> (Lab, Repository, Running) {
    let repository = Repository::quickstart();
    repository.edit("workers.yaml", "replicas: 3", &format!("replicas: {count}")).commit();
    Lab::running_with(repository, count)
}

#[test]
fn named_and_marked_machines_go_first_and_protected_ones_last() {
    let (lab, repository, _agent) = of_size(6);
    let (machines, history) = (lab.names("Machine"), lab.record("Machine"));
    lab.annotate("Machine", &machines[0], "remuda.dev/protect", Some("true"));
    lab.annotate("Node", &machines[1], "remuda.dev/protect", Some(""));
    lab.annotate("Node", &machines[4], MARK, Some("yes"));
    lab.until_condition("Machine", &machines[4], "NodeMarkedForDeletion", "True");
    lab.until_condition("Machine", &machines[1], "NodeProtected", "True");
    repository.annotate_pool(&format!("{{remuda.dev/delete-machines: '{}, nobody'}}", machines[5]));
    let plan = lab.plan(&repository);
    assert_has(&plan["warnings"].to_string(), &["names nobody, which is none of its machines"]);
    let plan = lab.plan(repository.edit("workers.yaml", "replicas: 6", "replicas: 3"));
    assert_eq!(holds(&plan), ["victim quickstart"]);

    let plan = lab.plan(repository.edit("workers.yaml", ", nobody", ""));
    assert_eq!(removals(&plan["pools"][0]), [4, 5, 2].map(|index| machines[index].clone()));

    repository.commit();
    assert_eq!(lab.until_machines(3), [0, 1, 3].map(|index| machines[index].clone()));
    assert_eq!(history.removed().len(), 3);
    lab.until_events(&[
        &format!("{}: scale-down, marked for deletion", machines[5]),
        "scale-down, first by name",
    ]);
}

#[test]
fn least_loaded_spares_busy_and_blocked_nodes() {
    let (lab, repository, _agent) = of_size(4);
    let machines = lab.names("Machine");
    run_pod(&lab, "db-0", &machines[0], "{app: db}");
    allow_disruptions(&lab, 0);
    for (index, pods) in [(1, 3), (2, 2)] {
        (0..pods)
            .for_each(|pod| run_pod(&lab, &format!("web-{index}-{pod}"), &machines[index], "{}"));
    }
    repository.annotate_pool("{remuda.dev/deletion-order: LeastLoaded}").edit(
        "workers.yaml",
        "replicas: 4",
        "replicas: 2",
    );
    assert_eq!(
        removals(&lab.plan(&repository)["pools"][0]),
        [3, 2].map(|index| machines[index].clone())
    );
    repository.commit();
    assert_eq!(lab.until_machines(2), machines[..2]);
}

#[test]
fn balanced_leaves_the_failure_domains_even() {
    let (lab, repository, _agent) = of_size(10);
    let domains =
        || lab.list("Machine").iter().filter(|it| it["status"]["failureDomain"] == "north").count();
    let fewer = domains().min(10 - domains()).min(2);
    repository.annotate_pool("{remuda.dev/deletion-order: Balanced}").edit(
        "workers.yaml",
        "replicas: 10",
        "replicas: 4",
    );
    let named = removals(&lab.plan(&repository)["pools"][0]);
    repository.commit();
    assert!(lab.until_machines(4).iter().all(|machine| !named.contains(machine)));
    assert_eq!(domains().min(4 - domains()), fewer);
}

/// Upstream's CRDs, with the test in the place of its controllers.
#[test]
fn beside_upstream_victims_are_marked_first_and_no_mark_is_left_stale() {
    let Some(lab) = Lab::beside_upstream() else { return };
    let repository = Repository::quickstart();
    let agent = lab.agent(&["--controllers", "core"]);
    lab.settle(&repository);
    drop(agent);
    let machines = lab.names("Machine");
    let marks = || {
        json!(
            lab.list("Machine")
                .iter()
                .map(|it| &it["metadata"]["annotations"][MARK])
                .collect::<Vec<_>>()
        )
    };
    lab.annotate("Machine", &machines[1], MARK, Some("someone"));
    repository.annotate_pool(&format!("{{remuda.dev/delete-machines: {}}}", machines[2]));
    lab.sync(&repository);
    assert_eq!(marks(), json!([null, "someone", null]));

    repository.edit("workers.yaml", "replicas: 3", "replicas: 1");
    assert_eq!(removals(&lab.plan(&repository)["pools"][0]), machines[1..]);
    let done = lab.sync(&repository).out;
    assert!(
        done.find("updated Machine ").unwrap() < done.find("updated MachineDeployment").unwrap(),
        "{done}"
    );
    assert_eq!(marks(), json!([null, "someone", "remuda.dev/remuda"]));
    assert_has(&events(&lab), &[&format!("Marked machine {}", machines[2])]);
    assert_eq!(lab.sync(&repository).out, "No changes.\n");

    lab.sync(repository.edit("workers.yaml", "replicas: 1", "replicas: 3"));
    assert_eq!(marks(), json!([null, "someone", null]));
    let bounds = "{cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: '1', cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: '5', remuda";
    assert_has(
        &lab.sync(repository.edit("workers.yaml", "{remuda", bounds)).err,
        &["autoscaler marks its own victims"],
    );
}
