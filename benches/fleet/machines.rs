//! Creating and replacing machines.

use serde_json::{Value, json};

use crate::harness::*;
use crate::meter::*;

const PROVIDERS: [&str; 3] =
    ["bootstrap --kubeadmconfig-concurrency=4", "control-plane", "in-memory --devmachine-concurrency=4"];

/// By the pools' own counters, which are cheap to read.
fn until_rolled(lab: &Lab, pause_ms: u64) {
    let is_done = |pool: &Value| {
        let is_full = |counter: &&str| pool["status"][counter].as_u64().unwrap_or_default() == pool["spec"]["replicas"];
        pool["status"]["observedGeneration"] == pool["metadata"]["generation"]
            && ["replicas", "availableReplicas", "upToDateReplicas"].iter().all(is_full)
    };
    wait(pause_ms, || {
        lab.list("MachineDeployment").iter().all(is_done)
            && lab.list("MachineSet").len() == lab.list("MachineDeployment").len()
    });
}

fn patch_all(lab: &Lab, spec: &Value) {
    lab.names("MachineDeployment").iter().for_each(|pool| lab.patch("MachineDeployment", pool, json!({"spec": spec})));
}

/// A rollout that needs no other template.
fn roll(lab: &Lab, pause_ms: u64) -> f64 {
    seconds(|| {
        patch_all(lab, &json!({"template": {"spec": {"version": "v1.34.2"}}}));
        wait(pause_ms, || {
            lab.list("MachineSet").iter().all(|set| set["spec"]["template"]["spec"]["version"] == "v1.34.2")
        });
        until_rolled(lab, pause_ms);
    })
}

/// The core manager and its page of metrics, and the providers, with control planes that are up.
fn in_memory(is_upstream: bool, clusters: usize) -> Option<(Lab, Running, String, impl Sized, Peers)> {
    let (peers, lab) = (Peers::with(&["core", "bootstrap", "control-plane", "in-memory"])?, Lab::bare());
    let (core, metrics, providers) = if is_upstream {
        let mut all = peers.cluster_api(&lab, &[&PROVIDERS[..], &["core --machine-concurrency=4"]].concat());
        let core = all.pop()?;
        (core.process, core.metrics, all)
    } else {
        peers.install(&lab, "core", None);
        let providers = peers.cluster_api(&lab, &PROVIDERS);
        let agent = Running::start(&mut lab.command(&["run", "--controllers=core", "--listen=127.0.0.1:0"]));
        let metrics = agent.url("/metrics");
        (agent, metrics, providers)
    };
    let text: Vec<String> = (0..clusters).map(|index| in_memory_cluster(&format!("c{index}"), 0)).collect();
    lab.kubectl(&["apply", "-f", Repository::of(&[("a.yaml", &text.join("---\n"))]).path()]);
    wait(500, || lab.list("Machine").iter().filter(|it| is_available(it)).count() == clusters);
    Some((lab, core, metrics, providers, peers))
}

pub fn hundred() {
    for (name, is_upstream) in [("Remuda", false), ("upstream", true)] {
        let Some((lab, core, metrics, _providers, _peers)) = in_memory(is_upstream, 5) else { return };
        let read = || (cpu(&core), writes(&fetch(&metrics, &[], None).1), server_cpu(&lab));
        let before = read();
        let create = seconds(|| {
            patch_all(
                &lab,
                &json!({"replicas": 20, "rollout": {"strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 5, "maxUnavailable": 0}}}}),
            );
            until_rolled(&lab, 500);
        });
        let (roll, after) = (roll(&lab, 500), read());
        println!(
            "{name}: create {create:.0} s, roll {roll:.0} s, {:.1} s of CPU, peak {:.0} MiB, {} writes, {} conflicts; API server {:.0} s of CPU",
            after.0 - before.0,
            core.memory("VmHWM"),
            after.1.0 - before.1.0,
            after.1.1 - before.1.1,
            after.2 - before.2
        );
    }
}

fn simulated(machines: usize) -> (Lab, Running) {
    let lab = Lab::standalone();
    let agent = lab.agent(&["--listen=127.0.0.1:0"]);
    lab.settle(Repository::quickstart().edit("workers.yaml", "replicas: 3", &format!("replicas: {machines}")));
    (lab, agent)
}

pub fn rolling_step() {
    let ours = median(|_| {
        let (lab, _agent) = simulated(3);
        roll(&lab, 20) / 3.0
    });
    println!("one step: Remuda on its simulator {ours:.2} s");
    let Some((lab, _core, _, _providers, _peers)) = in_memory(true, 1) else { return };
    patch_all(&lab, &json!({"replicas": 3}));
    until_rolled(&lab, 200);
    let theirs = roll(&lab, 200) / 3.0;
    println!("one step: upstream on its in-memory provider {theirs:.1} s, {:.0}x", theirs / ours);
}

pub fn tenfold() {
    for machines in [100, 1000] {
        let (lab, agent) = simulated(0);
        let read = || (cpu(&agent), writes(&fetch(&agent.url("/metrics"), &[], None).1));
        let before = read();
        let taken = seconds(|| {
            patch_all(&lab, &json!({"replicas": machines}));
            until_rolled(&lab, 200);
        });
        let after = read();
        println!(
            "{machines} machines at once: {taken:.0} s, {:.1} s of CPU, peak {:.0} MiB, {} writes, {} conflicts",
            after.0 - before.0,
            agent.memory("VmHWM"),
            after.1.0 - before.1.0,
            after.1.1 - before.1.1
        );
    }
}
