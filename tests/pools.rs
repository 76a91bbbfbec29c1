//! MachineDeployments and MachineSets, as kubectl and the autoscaler use them.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::json;

use crate::harness::*;

fn by_kubectl() -> (Lab, Running) {
    let lab = Lab::standalone();
    let agent = lab.agent(&[]);
    lab.create(&format!("{CLUSTER}---\n{}", WORKERS.replace("bootSeconds: 1", "bootSeconds: 0")));
    lab.until_machines(3);
    (lab, agent)
}

#[test]
fn a_cluster_made_with_kubectl_comes_up_with_upstreams_shape() {
    let (lab, _agent) = by_kubectl();
    lab.kubectl(&[
        "wait",
        "--for=condition=Available",
        "cluster/quickstart",
        "md/quickstart-workers",
        "--timeout=60s",
    ]);
    let cluster = lab.get("Cluster", "quickstart");
    assert_eq!(
        cluster["spec"]["controlPlaneEndpoint"],
        json!({"host": "quickstart.default.sim.invalid", "port": 6443})
    );
    assert_eq!(
        (&cluster["status"]["phase"], &cluster["status"]["failureDomains"][1]["name"]),
        (&json!("Provisioned"), &json!("south"))
    );
    let scale = lab.kubectl(&[
        "get",
        "md",
        POOL,
        "--subresource=scale",
        "-o",
        "jsonpath={.status.selector}",
    ]);
    assert_eq!(lab.kubectl(&["get", "machines", "-l", &scale, "-o", "name"]).lines().count(), 3);
    let machine = lab.list("Machine").remove(0);
    assert_eq!(
        lab.get("Node", &name(&machine))["metadata"]["annotations"]["cluster.x-k8s.io/machine"],
        name(&machine)
    );
    assert_eq!(
        lab.get("SimMachine", &name(&machine))["metadata"]["ownerReferences"][0]["uid"],
        machine["metadata"]["uid"]
    );

    for (patch, expected) in [
        (json!({"clusterName": "other"}), "clusterName"),
        (
            json!({"rollout": {"strategy": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 0}}}}),
            "cannot both be 0",
        ),
        (json!({"rollout": {"strategy": {"rollingUpdate": {"maxSurge": "5"}}}}), "maxSurge"),
        (json!({"template": {"spec": {"version": "1.34"}}}), "version"),
        (
            json!({"template": {"spec": {"bootstrap": {"dataSecretName": null}}}}),
            "configRef or dataSecretName",
        ),
    ] {
        let outcome = lab.try_kubectl(&[
            "patch",
            "md",
            POOL,
            "--type=merge",
            "-p",
            &json!({"spec": patch}).to_string(),
        ]);
        assert_has(&outcome.exits(1).err, &[expected]);
    }
}

#[test]
fn labels_and_timeouts_reach_running_machines_and_go_again() {
    let (lab, _agent) = by_kubectl();
    let machines = lab.names("Machine");
    let label = |value| {
        lab.patch(
            "MachineDeployment",
            POOL,
            json!({"spec": {"template": {
                "metadata": {"labels": {"node-role.kubernetes.io/worker": value, "private": value},
                    "annotations": {"node.cluster.x-k8s.io/note": value, "private": value}},
                "spec": {"deletion": {"nodeDrainTimeoutSeconds": 9}},
            }}}),
        )
    };
    let labelled = |kind: &str, key: &str| {
        lab.list(kind).iter().filter(|it| !it["metadata"]["labels"][key].is_null()).count()
    };
    let noted = |key: &str| {
        lab.list("Node").iter().filter(|it| it["metadata"]["annotations"][key] == "a").count()
    };
    label(Some("a"));
    until("the labels arrive", || {
        labelled("Node", "node-role.kubernetes.io/worker") == 3
            && labelled("SimMachine", "private") == 3
    });
    assert_eq!(["node.cluster.x-k8s.io/note", "private"].map(noted), [3, 0]);
    assert_eq!(
        (
            labelled("Node", "private"),
            &lab.list("Machine")[0]["spec"]["deletion"]["nodeDrainTimeoutSeconds"]
        ),
        (0, &json!(9))
    );
    label(None);
    until("the labels go", || {
        labelled("Node", "node-role.kubernetes.io/worker") + labelled("SimMachine", "private") == 0
    });
    assert_eq!(noted("node.cluster.x-k8s.io/note"), 0);
    lab.patch(
        "Node",
        &machines[0],
        json!({"spec": {"taints": [{"key": "node.cluster.x-k8s.io/uninitialized", "effect": "NoSchedule"}]}}),
    );
    until("the taint is lifted", || lab.get("Node", &machines[0])["spec"]["taints"].is_null());
    assert_eq!(lab.names("Machine"), machines);
}

#[test]
fn a_pause_and_min_ready_seconds_hold_a_rollout_and_rollout_after_starts_one() {
    let (lab, _agent) = by_kubectl();
    let (machines, history) = (lab.names("Machine"), lab.record("Machine"));
    lab.patch("MachineDeployment", POOL, json!({"spec": {"paused": true, "rollout": {"after": jiff::Timestamp::now() + jiff::SignedDuration::from_secs(1)}}}));
    lab.until_condition("MachineDeployment", POOL, "RollingOut", "paused");
    until("old Nodes are tainted", || {
        lab.get("Node", &machines[0])["spec"]["taints"][0]["key"]
            == "node.cluster.x-k8s.io/outdated-revision"
    });
    assert_eq!(history.created().len(), 0);
    lab.patch(
        "MachineDeployment",
        POOL,
        json!({"spec": {"paused": false, "template": {"spec": {"minReadySeconds": 3600}}}}),
    );
    let new = until_some("a new machine", || history.created().pop());
    lab.until_condition("Machine", &new, "Available", "minReadySeconds");
    assert_eq!(history.removed().len(), 0);
    lab.patch(
        "MachineDeployment",
        POOL,
        json!({"spec": {"template": {"spec": {"minReadySeconds": 1}}}}),
    );
    until("all are replaced", || history.removed().len() == 3);
    lab.until_machines(3);
    assert_eq!(history.created().len(), 3);
}

#[test]
fn orphans_are_adopted_and_stripped_labels_make_no_extra_machine() {
    let (lab, agent) = by_kubectl();
    let (machines, set, history) =
        (lab.names("Machine"), lab.names("MachineSet").remove(0), lab.record("Machine"));
    drop(agent);
    lab.patch("MachineSet", &set, json!({"metadata": {"ownerReferences": null}}));
    lab.patch("Machine", &machines[0], json!({"metadata": {"ownerReferences": null}}));
    lab.patch("Machine", &machines[1], json!({"metadata": {"labels": null}}));
    let _agent = lab.agent(&[]);
    until("all is mended", || {
        let is_whole = |it: &serde_json::Value| {
            it["metadata"]["ownerReferences"].to_string().contains(&set)
                && it["metadata"]["labels"]["cluster.x-k8s.io/set-name"] == set
        };
        lab.list("Machine").iter().all(is_whole)
            && lab.get("MachineSet", &set)["metadata"]["ownerReferences"]
                .to_string()
                .contains("MachineDeployment")
    });
    assert_eq!(
        (history.created().len(), history.removed().len(), lab.list("MachineSet").len()),
        (0, 0, 1)
    );
}

#[test]
fn no_worker_is_given_up_while_its_replacement_is_forbidden() {
    let (lab, _agent) = by_kubectl();
    let machines = lab.names("Machine");
    let strategy = json!({"strategy": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}});
    lab.patch(
        "MachineDeployment",
        POOL,
        json!({"spec": {"rollout": strategy, "template": {"spec": {"version": "v1.35.0"}}}}),
    );
    lab.until_condition(
        "MachineDeployment",
        POOL,
        "RollingOut",
        "cannot join a control plane at v1.34.3",
    );
    assert_eq!(lab.until_machines(3), machines);
}

#[test]
fn creating_and_replacing_a_machine_stays_within_the_write_budget() {
    const MACHINES: u64 = 10;
    const BUDGET: u64 = 32;
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    // Apart, since the budget is the core reconcilers' and not a provider's or a kubelet's.
    let _provider = lab.agent(&["--controllers=none"]);
    let core =
        Running::start(&mut lab.command(&["run", "--leader-elect=false", "--listen=127.0.0.1:0"]));
    let writes = || client_writes(&fetch(&core.url("/metrics"), &[], None).1).0 as u64;
    repository.allow_no_workers();
    lab.settle(repository.edit("workers.yaml", "replicas: 3", "replicas: 0"));
    let before = writes();
    lab.settle(repository.edit("workers.yaml", "replicas: 0", &format!("replicas: {MACHINES}")));
    lab.settle(repository.edit("workers.yaml", "ubuntu-24.04", "ubuntu-26.04"));
    let each = (writes() - before).div_ceil(MACHINES);
    println!("{each} writes for each machine");
    assert!((10..=BUDGET).contains(&each), "{each} writes for each machine");
}

#[test]
fn a_pool_whose_template_is_gone_still_scales_down() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    let _agent = lab.agent(&[]);
    lab.settle(&repository);
    lab.delete("SimMachineTemplate", &lab.template());
    lab.patch("MachineDeployment", POOL, json!({"spec": {"replicas": 1}}));
    lab.until_machines(1);
}

#[test]
fn pools_with_long_names_that_differ_only_at_the_end_stay_apart() {
    let stem = "w".repeat(61);
    let pool = |last: char| {
        let text = WORKERS.replace(POOL, &format!("{stem}{last}"));
        text.replace("replicas: 3", "replicas: 1").replace("bootSeconds: 1", "bootSeconds: 0")
    };
    let files = [("cluster.yaml", CLUSTER), ("a.yaml", &pool('a')), ("b.yaml", &pool('b'))];
    let (lab, _repository, _agent) = Lab::running_with(Repository::of(&files), 2);

    for kind in ["SimMachineTemplate", "MachineSet", "Machine", "Node"] {
        let names = lab.names(kind);
        assert!(names.len() == 2 && names.iter().all(|name| name.len() <= 63), "{names:?}");
    }
}

#[test]
fn a_server_has_an_owner_from_birth_and_a_machine_deleted_before_it_gets_none() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    let is_refused = Arc::new(AtomicBool::new(true));
    let refuses = is_refused.clone();
    let proxy = Proxy::start(&lab, move |call| {
        let is_server = call.method == "POST" && call.path.ends_with("/simmachines");
        if is_server && refuses.load(SeqCst) { Fault::Answer(500) } else { Fault::None }
    });
    let history = lab.record("SimMachine");
    let _agent = lab.agent(&["--kubeconfig", &proxy.kubeconfig]);
    lab.sync(&repository);

    let early = until_some("a Machine is made", || lab.names("Machine").pop());
    lab.delete("Machine", &early);
    until("it is gone", || lab.get("Machine", &early).is_null());
    is_refused.store(false, SeqCst);
    let machines = lab.until_machines(3);

    assert_eq!(BTreeSet::from_iter(history.created()), BTreeSet::from_iter(machines));
    for (name, server) in history.states().iter().flatten() {
        let owner = &server["metadata"]["ownerReferences"][0];
        assert_eq!([&owner["kind"], &owner["name"]], ["Machine", name.as_str()]);
    }
}
