//! The agent killed, lied to and cut off, with a checker watching.

use std::collections::BTreeSet;
use std::io::Read;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::checker::{Checker, edit_at_random};
use crate::harness::*;

/// What a repeated write has in common with the first.
/// A new object holds the time, and so do an intent and the history of rollouts.
fn gist(call: &Call) -> (String, String) {
    let body: serde_json::Value = serde_json::from_slice(&call.body).unwrap();
    if let Some(packed) = body["binaryData"].as_object().and_then(|files| files.values().next()) {
        let (bytes, mut history) =
            (BASE64_STANDARD.decode(packed.as_str().unwrap()).unwrap(), String::new());
        flate2::read::GzDecoder::new(&bytes[..]).read_to_string(&mut history).unwrap();
        let times = regex::Regex::new(r#""\d{4}-[^"]*Z""#).unwrap();
        return (
            call.path.clone(),
            format!("{} {}", body["data"], times.replace_all(&history, "")),
        );
    }
    let body = if call.method == "POST" { &body["metadata"]["name"] } else { &body }.to_string();
    (call.path.clone(), body.split("attemptedAt").next().unwrap().to_owned())
}

#[test]
fn killed_after_every_write_of_a_whole_life() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    let (is_doomed, agent) =
        (Arc::new(AtomicBool::new(false)), Arc::new(Mutex::new(None::<Running>)));
    let (doom, victim, mut made) = (is_doomed.clone(), agent.clone(), BTreeSet::new());
    let proxy = Proxy::start(&lab, move |call| match call.is_write() {
        true if doom.load(SeqCst) => Fault::Answer(500),
        // A write that is made again gets through, so each life gets one write further.
        true if made.insert(gist(call)) => {
            doom.store(true, SeqCst);
            let victim = victim.clone();
            Fault::LoseReply(Box::new(move || {
                victim.lock().unwrap().iter().for_each(|agent| agent.signal("KILL"))
            }))
        }
        _ => Fault::None,
    });
    let mut output = String::new();
    repository.edit("workers.yaml", "replicas: 3", "replicas: 2");
    let edit = |step: &str| match step {
        "rotation" => repository.edit("workers.yaml", "ubuntu-24.04", "ubuntu-26.04"),
        "scale-down" => repository.edit("workers.yaml", "replicas: 2", "replicas: 1"),
        "teardown" => repository
            .remove("workers.yaml")
            .remove("cluster.yaml")
            .configure("allowDelete: [default/quickstart]"),
        _ => &repository,
    };
    for step in ["create", "rotation", "scale-down", "teardown"] {
        let (mut checker, mut kills) = (Checker::begin(&lab, edit(step)), 0);
        repository.commit();
        until_at_length(step, || {
            let mut running = agent.lock().unwrap();
            if running.as_mut().is_some_and(|agent| !agent.has_ended()) {
                drop(running);
                return !is_doomed.load(SeqCst) && checker.is_settled();
            }
            checker.look();
            output.extend(running.take().map(|agent| agent.log()));
            kills += u32::from(is_doomed.swap(false, SeqCst));
            assert!(kills < 150, "the {step} gets no further");
            *running = Some(lab.agent(&[
                &repository.url(),
                "--interval=100ms",
                "--kubeconfig",
                &proxy.kubeconfig,
            ]));
            false
        });
        eprintln!("{step}: killed {kills} times");
        assert_eq!((checker.verdict(&output), kills > 5), (vec![], true), "{step}");
    }
    assert!(
        ["Cluster", "Secret", "SimMachine", "Node", "SimMachineTemplate"]
            .iter()
            .all(|kind| lab.list(kind).is_empty())
    );
}

/// `REMUDA_SOAK_ROUNDS` makes it longer.
#[test]
fn a_soak_of_commits_drift_and_bad_answers_ends_quiet_and_no_larger() {
    let rounds: usize =
        std::env::var("REMUDA_SOAK_ROUNDS").map_or(8, |rounds| rounds.parse().unwrap());
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    let (is_stormy, faults) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicU32::new(0)));
    let (storm, count, mut dice) = (is_stormy.clone(), faults.clone(), fastrand::Rng::with_seed(1));
    let proxy = Proxy::start(&lab, move |call| {
        let fault = match dice.u8(..100) {
            _ if call.query.contains("watch=true") => {
                Fault::Hamper(Duration::from_millis(dice.u64(..100)), dice.usize(2..30))
            }
            _ if !storm.load(SeqCst) => return Fault::None,
            0..4 if call.is_write() => Fault::LoseReply(Box::new(|| {})),
            4..8 if call.is_write() => Fault::Answer(409),
            8..10 => Fault::Answer(429),
            10..12 => Fault::Answer(500),
            _ => return Fault::None,
        };
        let is_expired = matches!(fault, Fault::Hamper(..)) && dice.u8(..5) == 0;
        count.fetch_add(1, SeqCst);
        if is_expired { Fault::Answer(410) } else { fault }
    });
    let mut agent =
        lab.agent(&[&repository.url(), "--interval=100ms", "--kubeconfig", &proxy.kubeconfig]);
    lab.until_machines(3);
    is_stormy.store(true, SeqCst);
    let (mut random, mut sizes) = (fastrand::Rng::with_seed(2), Vec::new());
    for round in 0..rounds {
        edit_at_random(&repository, &mut random);
        let mut checker = Checker::begin(&lab, &repository);
        repository.commit();
        lab.patch(
            "Secret",
            "quickstart-bootstrap",
            serde_json::json!({"data": {format!("drift-{round}"): "eA=="}}),
        );
        until_at_length("it settles", || {
            assert!(!agent.has_ended());
            checker.is_settled()
        });
        assert_eq!(checker.verdict(&agent.log()), [""; 0], "round {round}");
        sizes.push((
            agent.memory("VmRSS"),
            std::fs::read_dir(format!("/proc/{}/fd", agent.pid())).unwrap().count(),
        ));
    }
    let (middle, last) = (sizes[rounds / 2], sizes[rounds - 1]);
    eprintln!(
        "{} faults in {rounds} rounds; MiB and descriptors were {middle:?} halfway and {last:?} at the end",
        faults.load(SeqCst)
    );
    assert!(
        faults.load(SeqCst) > 50 && last.0 < middle.0 * 1.2 && last.1 < middle.1 + 20,
        "{sizes:?}"
    );

    drop(agent);
    let restart = || {
        let agent = lab.agent(&[&repository.url(), "--listen=127.0.0.1:0"]);
        until("it has made a pass", || fetch(&agent.url("/readyz"), &[], None).0 == 200);
        lab.until_at_rest();
        lab.writes()
    };
    until("an agent finds nothing to write", || restart() == restart());
}

#[test]
fn a_restart_of_etcd_and_the_api_server_in_mid_rollout() {
    let (mut lab, repository) = (Lab::standalone(), Repository::quickstart());
    let mut agent = lab.agent(&[&repository.url(), "--interval=100ms"]);
    let before = lab.until_machines(3);
    repository.edit("workers.yaml", "bootSeconds: 0", "bootSeconds: 1").commit();
    until("the rollout starts", || lab.instances().len() == 4);
    lab.restart();
    let mut made = BTreeSet::new();
    until_at_length("it is rolled out", || {
        let instances = lab.instances();
        made.extend(instances.iter().map(|it| it["id"].to_string()));
        assert!(!agent.has_ended() && made.len() <= 6, "{made:?}");
        instances.len() == 3
            && instances.iter().all(|it| before.iter().all(|name| it["name"] != **name))
    });
    lab.until_machines(3);
}

#[test]
fn a_full_disk_stops_fetches_and_nothing_else() {
    if !Command::new("unshare")
        .args(["--map-root-user", "--mount", "true"])
        .status()
        .is_ok_and(|status| status.success())
    {
        return skip("it needs a mount namespace");
    }
    let (lab, repository, disk) =
        (Lab::standalone(), Repository::quickstart(), tempfile::tempdir().unwrap());
    let (web, cloud) = (backend(&repository), lab.state.path().join("sim"));
    std::fs::create_dir(&cloud).unwrap();
    let script = r#"mount -t tmpfs -o size=1m tmpfs "$0" && ln -s "$1" "$0/sim" && shift && exec "$@" --state-dir "$0""#;
    let mut command = Command::new("unshare");
    command
        .args(["--map-root-user", "--mount", "sh", "-c", script])
        .args([disk.path(), &cloud])
        .env_clear()
        .env("PATH", "/usr/bin:/bin");
    command.args([
        env!("CARGO_BIN_EXE_remuda"),
        "run",
        &format!("{}/.git", web.url()),
        "--actuators=sim",
        "--interval=200ms",
    ]);
    let agent = Running::start(command.env("KUBECONFIG", lab.kubeconfig_with(|_| {})));
    lab.until_machines(3);

    let filler = format!("/proc/{}/root{}/filler", agent.pid(), disk.path().display());
    std::fs::write(&filler, vec![1; 2 << 20]).unwrap_err();
    repository.edit("workers.yaml", "replicas: 3", "replicas: 4").commit();
    agent.until_says("the last good state stays in force");
    lab.kubectl(&["scale", "machinedeployment", POOL, "--replicas=2"]);
    until("drift is put back", || lab.get("MachineDeployment", POOL)["spec"]["replicas"] == 3);
    std::fs::remove_file(filler).unwrap();
    lab.until_machines(4);
}

#[test]
fn a_server_that_stays_too_busy_is_backed_off_from_and_quoted() {
    let (lab, repository, asked) =
        (Lab::standalone(), Repository::quickstart(), Arc::new(AtomicU32::new(0)));
    let count = asked.clone();
    let proxy = Proxy::start(&lab, move |call| {
        if !call.path.ends_with("/remuda-remuda") {
            return Fault::None;
        }
        count.fetch_add(1, SeqCst);
        Fault::Answer(429)
    });
    let outcome =
        lab.remuda(&["sync", repository.path(), "--kubeconfig", &proxy.kubeconfig]).exits(2);
    assert!(
        outcome.err.contains("injected") && asked.load(SeqCst) == 6,
        "{asked:?} {}",
        outcome.err
    );
}
