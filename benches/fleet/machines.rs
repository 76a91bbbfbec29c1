//! Creating and replacing machines.

use serde_json::{Value, json};

use crate::figures::Figures;
use crate::harness::*;
use crate::meter::*;

const PROGRAMS: [&str; 4] = [
    "bootstrap --kubeadmconfig-concurrency=4",
    "control-plane",
    "in-memory --devmachine-concurrency=4",
    "core --machine-concurrency=4",
];
/// Lifts upstream's limit of one reconcile a second for each object.
const UNLIMITED: &str = " --feature-gates=ReconcilerRateLimiting=false";
const STEPS: usize = 3;

/// By the pools' own counters, which are cheap to read.
fn until_rolled(lab: &Lab) {
    let is_done = |pool: &Value| {
        let is_full = |counter: &&str| {
            pool["status"][counter].as_u64().unwrap_or_default() == pool["spec"]["replicas"]
        };
        pool["status"]["observedGeneration"] == pool["metadata"]["generation"]
            && ["replicas", "availableReplicas", "upToDateReplicas"].iter().all(is_full)
    };
    wait(500, || {
        let pools = lab.list("MachineDeployment");
        pools.iter().all(is_done) && lab.list("MachineSet").len() == pools.len()
    });
}

fn patch_all(lab: &Lab, spec: &Value) {
    lab.names("MachineDeployment")
        .iter()
        .for_each(|pool| lab.patch("MachineDeployment", pool, json!({"spec": spec})));
}

/// A rollout that needs no other template.
fn start_rollout(lab: &Lab, version: &str) {
    patch_all(lab, &json!({"template": {"spec": {"version": version}}}));
}

/// The core manager and its page of metrics, and the providers, with control planes that are up.
fn in_memory(
    is_upstream: bool,
    flags: &str,
    clusters: usize,
) -> Option<(Lab, Running, String, impl Sized)> {
    let (peers, lab) =
        (Peers::with(&["core", "bootstrap", "control-plane", "in-memory"])?, Lab::bare());
    let programs = PROGRAMS.map(|line| format!("{line}{flags}"));
    let programs = programs.each_ref().map(String::as_str);
    let (core, metrics, providers) = if is_upstream {
        let mut all = peers.cluster_api(&lab, &programs);
        let core = all.pop()?;
        (core.process, core.metrics, all)
    } else {
        peers.install(&lab, "core", None);
        let providers = peers.cluster_api(&lab, &programs[..3]);
        let agent = Running::start(&mut lab.command(&[
            "run",
            "--controllers=core",
            "--listen=127.0.0.1:0",
        ]));
        let metrics = agent.url("/metrics");
        (agent, metrics, providers)
    };
    let text: Vec<String> =
        (0..clusters).map(|index| in_memory_cluster(&format!("c{index}"), 0)).collect();
    lab.kubectl(&["apply", "-f", Repository::of(&[("a.yaml", &text.join("---\n"))]).path()]);
    wait(500, || lab.list("Machine").iter().filter(|it| is_available(it)).count() == clusters);
    Some((lab, core, metrics, (providers, peers)))
}

pub fn hundred(figures: &mut Figures, is_upstream: bool) -> Option<()> {
    let (lab, core, metrics, _providers) = in_memory(is_upstream, UNLIMITED, 5)?;
    let name = if is_upstream { "upstream 100 machines" } else { "Remuda 100 machines" };
    let strategy =
        json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 5, "maxUnavailable": 0}});
    let mut creation = 0.0;
    figures.charge(name, &lab, (&core, &metrics), || {
        creation = seconds(|| {
            patch_all(&lab, &json!({"replicas": 20, "rollout": {"strategy": strategy}}));
            until_rolled(&lab);
        });
        start_rollout(&lab, "v1.34.2");
        wait(500, || {
            lab.list("MachineSet")
                .iter()
                .all(|set| set["spec"]["template"]["spec"]["version"] == "v1.34.2")
        });
        until_rolled(&lab);
    });
    figures.add(&format!("{name} creation alone s"), creation);
    Some(())
}

fn simulated(machines: usize) -> (Lab, Running) {
    let lab = Lab::standalone();
    let agent = lab.agent(&["--listen=127.0.0.1:0"]);
    lab.settle(Repository::quickstart().edit(
        "workers.yaml",
        "replicas: 3",
        &format!("replicas: {machines}"),
    ));
    (lab, agent)
}

/// Rolls a pool, a machine at a time, until only new and available ones are left.
fn time_steps(figures: &mut Figures, name: &str, lab: &Lab) {
    let workers = lab.path("Machine", "") + "?labelSelector=cluster.x-k8s.io/deployment-name";
    let is_new = |machine: &Value| machine["spec"]["version"] == "v1.34.2" && is_available(machine);
    let mut taken = 0.0;
    figures.time(&format!("{name} {STEPS} steps"), lab, || {
        taken = seconds(|| {
            start_rollout(lab, "v1.34.2");
            wait(50, || {
                let machines = lab.call("GET", &workers, "", &Value::Null).unwrap();
                machines["items"]
                    .as_array()
                    .is_some_and(|all| all.len() == STEPS && all.iter().all(is_new))
            })
        })
    });
    figures.add(&format!("{name} step s"), taken / STEPS as f64);
}

pub fn step(figures: &mut Figures) -> Option<()> {
    let (lab, _agent) = simulated(STEPS);
    time_steps(figures, "Remuda", &lab);
    Some(())
}

pub fn upstream_step(figures: &mut Figures) -> Option<()> {
    for (name, flags) in [("upstream", ""), ("upstream unlimited", UNLIMITED)] {
        let (lab, _core, _, _providers) = in_memory(true, flags, 1)?;
        patch_all(&lab, &json!({"replicas": STEPS}));
        until_rolled(&lab);
        time_steps(figures, name, &lab);
    }
    Some(())
}

pub fn tenfold(figures: &mut Figures) -> Option<()> {
    for machines in [100, 1000] {
        let (lab, agent) = simulated(0);
        figures.charge(
            &format!("{machines} at once"),
            &lab,
            (&agent, &agent.url("/metrics")),
            || {
                patch_all(&lab, &json!({"replicas": machines}));
                until_rolled(&lab);
            },
        );
    }
    Some(())
}
