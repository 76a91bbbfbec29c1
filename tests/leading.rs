//! One leader at a time, whatever befalls it.

use serde_json::json;

use crate::harness::*;

/// An agent as on a machine of its own, with the one simulated cloud.
fn agent(lab: &Lab, repository: &Repository, name: &str, flags: &[&str]) -> Running {
    let (state, cloud) = (lab.state.path().join(name), lab.state.path().join("sim"));
    std::fs::create_dir_all(&state).and_then(|()| std::fs::create_dir_all(&cloud)).unwrap();
    std::os::unix::fs::symlink(cloud, state.join("sim")).unwrap();
    let fixed = [
        "run",
        &repository.url(),
        "--interval=100ms",
        "--actuators=sim",
        "--actuator-timeout=5s",
        "--state-dir",
        state.to_str().unwrap(),
    ];
    Running::start(&mut lab.command(&[&fixed, flags].concat()))
}

fn terms(agent: &Running) -> usize {
    agent.log().matches("leading, with").count()
}

#[test]
fn a_leader_that_is_frozen_cut_off_or_killed_is_succeeded_and_no_machine_is_made_twice() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    let mut relay = None;
    let kubeconfig = lab.kubeconfig_with(|config| {
        let server = &mut config["clusters"][0]["cluster"]["server"];
        let made = relay.insert(Relay::plain(
            server.as_str().unwrap().rsplit(':').next().unwrap().parse().unwrap(),
        ));
        *server = json!(format!("https://127.0.0.1:{}", made.port));
    });
    let (relay, history) = (relay.unwrap(), lab.record("Machine"));
    let first = agent(&lab, &repository, "first", &[]);
    lab.until_machines(3);
    let second = agent(&lab, &repository, "second", &["--kubeconfig", &kubeconfig]);
    second.until_says("is the leader");
    let in_mid_rollout = |old: &str, new: &str, mishap: &dyn Fn()| {
        let before = lab.names("Machine");
        repository.edit("workers.yaml", old, new).commit();
        until("the rollout starts", || lab.names("Machine") != before);
        mishap();
    };
    let until_all_run = |image: &str| {
        until(image, || {
            lab.instances().iter().map(|it| &it["image"]).eq([image; 3])
                && lab.list("Machine").len() == 3
        })
    };

    in_mid_rollout("ubuntu-24.04", "frozen", &|| first.signal("STOP"));
    until("the second leads", || terms(&second) == 1);
    first.signal("CONT");
    first.until_says("all work has stopped");
    until_all_run("frozen");

    in_mid_rollout("frozen", "cut-off", &|| relay.is_cut.send_modify(|is_cut| *is_cut = true));
    until("the first leads again", || terms(&first) == 2);
    second.until_says("all work has stopped");
    until_all_run("cut-off");
    relay.is_cut.send_replace(false);

    in_mid_rollout("cut-off", "killed", &|| first.signal("KILL"));
    until_all_run("killed");
    assert_eq!((terms(&second), history.created().len(), history.extremes().1), (2, 12, 4));
}

#[test]
fn a_signal_hands_over_and_a_restart_need_not_wait() {
    let (lab, repository, mut agent) = Lab::running();
    let lease = || lab.get("Lease", "remuda-system/remuda-remuda")["spec"].take();
    assert_eq!((agent.terminate(), lease()["holderIdentity"].take()), (Some(0), json!("")));
    for _ in 0..2 {
        let agent = lab.agent(&[&repository.url()]);
        agent.until_says("leading");
        assert!(!agent.log().contains("standing by"), "{}", agent.log());
    }
}

#[test]
fn the_reconcilers_refuse_to_run_beside_others() {
    let lab = Lab::standalone();
    let mut first = lab.agent(&["--namespaces=default,other"]);
    first.until_says("leading");
    assert_has(
        &lab.remuda(&["run", "--name=second"]).exits(2).err,
        &["remuda-system/remuda-remuda", "`core`"],
    );
    let apart = Running::start(&mut lab.command(&[
        "run",
        "--name=third",
        "--namespaces=team",
        "--listen=127.0.0.1:0",
    ]));
    until("it is ready", || fetch(&apart.url("/readyz"), &[], None).0 == 200);
    first.terminate();

    lab.kubectl(&["create", "namespace", "capi-system"]);
    lab.create(&format!(
        "{{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {{name: controller-leader-election-capi, namespace: capi-system}},
          spec: {{holderIdentity: manager, leaseDurationSeconds: 600, renewTime: '{:.6}'}}}}",
        jiff::Timestamp::now()
    ));
    assert_has(
        &lab.remuda(&["run", "--namespaces=default"]).exits(2).err,
        &["controller-leader-election-capi"],
    );
}
