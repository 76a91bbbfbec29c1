//! What is in `deploy/`, and what an operator watches.

use serde_json::{Value, json};

use crate::harness::*;

/// The Pod's command line and account, on this machine.
fn run_as_shipped(lab: &Lab, base: &str, repository: &Repository) -> Running {
    let applied = lab.try_kubectl(&["apply", "--server-side", "-k", &shipped(base)]).exits(0);
    assert_eq!(applied.err, "", "Pod Security objects");
    let deployment: Value = serde_json::from_str(&lab.kubectl(&[
        "get",
        "deployment/remuda",
        "-n",
        "remuda-system",
        "-o",
        "json",
    ]))
    .unwrap();
    let pod = &deployment["spec"]["template"]["spec"];
    let kubeconfig = lab.kubeconfig_of(pod["serviceAccountName"].as_str().unwrap());
    until("the roles are in force", || {
        lab.try_kubectl(&[
            "--kubeconfig",
            &kubeconfig,
            "auth",
            "can-i",
            "create",
            "leases",
            "-n",
            "remuda-system",
        ])
        .code
            == 0
    });
    let local = |argument: &Value| {
        argument
            .as_str()
            .unwrap()
            .replace(":8080", "127.0.0.1:0")
            .replace("/var/lib/remuda", lab.state.path().to_str().unwrap())
    };
    let mut command = lab.command(&[]);
    command
        .args(pod["containers"][0]["args"].as_array().unwrap().iter().map(local))
        .env("KUBECONFIG", kubeconfig);
    let agent = Running::start(
        command.env("REMUDA_SOURCE", repository.url()).env("REMUDA_INTERVAL", "100ms"),
    );
    for probe in ["livenessProbe", "readinessProbe"] {
        until(probe, || {
            fetch(
                &agent.url(pod["containers"][0][probe]["httpGet"]["path"].as_str().unwrap()),
                &[],
                None,
            )
            .0 == 200
        });
    }
    agent
}

fn live_a_whole_life(lab: &Lab, repository: &Repository, agent: &Running) {
    let before = lab.until_machines(3);
    repository
        .edit("workers.yaml", "ubuntu-24.04", "ubuntu-26.04")
        .edit("workers.yaml", "replicas: 3", "replicas: 2")
        .commit();
    until("it has rolled", || {
        lab.names("Machine").iter().all(|name| !before.contains(name))
            && lab.list("SimMachineTemplate").len() == 1
    });
    lab.kubectl(&["scale", "machinedeployment", POOL, "--replicas", "1"]);
    lab.until_events(&["DriftCorrected"]);
    repository
        .remove("workers.yaml")
        .remove("cluster.yaml")
        .configure("allowDelete: [default/quickstart]")
        .commit();
    until("all is gone", || lab.list("Cluster").is_empty() && lab.list("Secret").is_empty());
    assert!(!agent.log().contains("forbidden"), "{}", agent.log());
    assert!(
        agent
            .log()
            .lines()
            .all(|line| serde_json::from_str::<Value>(line)
                .is_ok_and(|it| it["message"].is_string()))
    );
}

#[test]
fn the_standalone_agent_needs_no_more_than_its_roles() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    let _cloud = lab.agent(&["--name=cloud", "--controllers=none"]);
    live_a_whole_life(&lab, &repository, &run_as_shipped(&lab, "deploy/standalone", &repository));
}

#[test]
fn the_agent_beside_other_reconcilers_needs_no_more_than_its_roles() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    let _others = lab.agent(&["--name=others"]);
    live_a_whole_life(
        &lab,
        &repository,
        &run_as_shipped(&lab, "deploy/beside-upstream", &repository),
    );
}

#[test]
fn a_stalled_rollout_shows_in_the_metrics_the_object_and_the_tree() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    repository.configure("rollouts: {progressDeadline: 2s}").commit();
    let flag = Inbox::open(|_, _| 200).flag(&lab, "slack", "");
    let agent = lab.agent(&[&repository.url(), "--interval=100ms", "--listen=127.0.0.1:0", &flag]);
    lab.until_machines(3);
    lab.kubectl(&["wait", "gitsync/remuda", "-n", "remuda-system", "--for=condition=Ready"]);
    let commit = repository.edit("workers.yaml", "ubuntu-24.04", "broken").commit().to_string();
    lab.until_condition("MachineDeployment", POOL, "RollingOut", "waiting for its Node to join");
    lab.until_condition("GitSync", "remuda-system/remuda", "Ready", "Stalled");

    let alerts = std::fs::read_to_string(shipped("deploy/alerts.yaml")).unwrap();
    let used: Vec<&str> =
        alerts.split([' ', '(', ')', '{']).filter(|word| word.starts_with("remuda_")).collect();
    assert_eq!(used.len(), 6);
    // The page shows the agent's cache, which follows the server.
    let page = until_some("the metrics of every alert", || {
        let page = fetch(&agent.url("/metrics"), &[], None).1;
        used.iter()
            .all(|name| page.lines().any(|line| line.split([' ', '{']).next() == Some(name)))
            .then_some(page)
    });
    assert_has(
        &page,
        &[
            "remuda_machines{phase=\"Running\"} 3",
            &commit,
            "remuda_leader 1",
            "reason=\"NotJoined\"} 1",
            "remuda_rollout_step_timestamp_seconds{",
            "operation=\"create\",result=\"ok\"} 4",
        ],
    );

    assert_has(
        &lab.remuda(&["status"]).out,
        &[&commit[..8], "Change (Test)", "░] 3 outdated", "waiting for its Node to join"],
    );
    lab.until_sync_gives_up(&repository, &["waiting for its Node to join"]);
    repository.edit("workers.yaml", "replicas: 3", "replicas: [3").commit();
    lab.kubectl(&["wait", "gitsync/remuda", "-n", "remuda-system", "--for=condition=Synced=False"]);
    let history = lab.get("GitSync", "remuda-system/remuda")["status"]["history"].take();
    assert_eq!(
        history.as_array().unwrap().iter().map(|it| it["result"].clone()).collect::<Value>(),
        json!(["Failed", "Stalled", "Settled"])
    );
}

#[test]
fn shells_get_completions() {
    for shell in ["bash", "zsh", "fish"] {
        assert_has(&remuda(&["completions", shell]).exits(0).out, &["expedite", "max-removed"]);
    }
}
