//! The console on a large fleet, in a real browser.
//!
//! The objects are written with their statuses as reconcilers would leave them, and none runs.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::figures::{Figures, quantile};
use crate::harness::*;
use crate::meter::*;

const MACHINES_EACH: usize = 5;
const IN_FLIGHT: usize = 8;
const CHANGES: usize = 20;
const PAGES: usize = 20;
const CORE: &str = "cluster.x-k8s.io/v1beta2";
const INFRASTRUCTURE: &str = "infrastructure.cluster.x-k8s.io";

fn conditions(names: &[&str]) -> Value {
    let condition = |name: &&str| json!({"type": name, "status": "True", "reason": name, "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"});
    names.iter().map(condition).collect()
}

fn create_cluster(lab: &Lab, cluster: &str) {
    let create = |kind: &str,
                  name: &str,
                  owner: Option<&Value>,
                  spec: Value,
                  status: Option<Value>| {
        let version = if kind == "SimMachine" {
            format!("{INFRASTRUCTURE}/v1alpha1")
        } else {
            CORE.to_owned()
        };
        let owners = owner.map(|it| json!([{"apiVersion": CORE, "kind": it["kind"], "name": it["metadata"]["name"], "uid": it["metadata"]["uid"], "controller": true}]));
        let metadata = json!({"name": name, "labels": {"cluster.x-k8s.io/cluster-name": cluster}, "ownerReferences": owners});
        let object =
            json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec});
        let created =
            lab.call("POST", &lab.path(kind, "default/"), "application/json", &object).unwrap();
        status.into_iter().for_each(|status| lab.set_status(kind, name, status));
        created
    };
    let machine_spec = |kind: &str, name: &str| json!({"clusterName": cluster, "version": "v1.34.3", "bootstrap": {"dataSecretName": "none"}, "infrastructureRef": {"apiGroup": INFRASTRUCTURE, "kind": kind, "name": name}});
    let available = || Some(json!({"conditions": conditions(&["Available"])}));

    create("Cluster", cluster, None, json!({"paused": false}), available());
    let name = format!("{cluster}-workers");
    let template = json!({"spec": machine_spec("SimMachineTemplate", &name)});
    let spec = json!({"clusterName": cluster, "replicas": MACHINES_EACH, "selector": {}, "template": template});
    let pool = create("MachineDeployment", &name, None, spec.clone(), available());
    let set = create("MachineSet", &name, Some(&pool), spec, None);

    for name in (0..MACHINES_EACH).map(|index| format!("{name}-{index}")) {
        let status = json!({"nodeRef": {"name": name}, "conditions": conditions(&["Available", "Ready", "UpToDate", "NodeHealthy"])});
        let machine =
            create("Machine", &name, Some(&set), machine_spec("SimMachine", &name), Some(status));
        create("SimMachine", &name, Some(&machine), json!({"image": "ubuntu-24.04"}), None);
    }
}

/// `REMUDA_BENCH_CLUSTERS` makes the fleet smaller.
pub fn large_fleet(figures: &mut Figures) -> Option<()> {
    let clusters: usize =
        std::env::var("REMUDA_BENCH_CLUSTERS").map_or(2000, |it| it.parse().unwrap());
    let (browser, lab) = (Browser::start()?, &Lab::standalone());
    std::thread::scope(|scope| {
        for first in 0..IN_FLIGHT {
            let share = (first..clusters).step_by(IN_FLIGHT);
            scope.spawn(move || share.for_each(|index| create_cluster(lab, &format!("c{index}"))));
        }
    });

    // The page is opened at once, as a person would, and waits while the fleet is listed.
    let start = Timestamp::now();
    let mut command = lab.command(&["ui", "--listen=127.0.0.1:0"]);
    let console = Console::of(Running::start(command.env("REMUDA_LOG", "remuda::console=debug")));
    browser.open(&console.address);
    let shows =
        |selector: &str, text: &str| browser.texts(selector).iter().any(|it| it.contains(text));
    wait(20, || shows("main .after", " clusters"));
    let shown = Timestamp::now();

    let log = console.process.log();
    let line = log.lines().find(|line| line.ends_with("the fleet is listed")).unwrap();
    let listed: Timestamp = line.split(' ').next().unwrap().parse().unwrap();
    figures.add("console listing s", listed.duration_since(start).as_secs_f64());
    figures.add("console first screen after listing s", shown.duration_since(listed).as_secs_f64());
    let fleet = console.get("/api/fleet");
    assert_eq!(fleet.text.matches("ubuntu-24.04").count(), clusters * MACHINES_EACH);
    figures.add("console view MiB", fleet.text.len() as f64 / f64::from(1 << 20));

    // A suspended cluster sorts before the available ones, and so comes onto the first screen.
    let change = |index: usize| {
        let cluster = format!("c{}", index * clusters / CHANGES);
        std::thread::sleep(Duration::from_millis(fastrand::u64(200..400)));
        1000.0
            * seconds(|| {
                lab.annotate("Cluster", &cluster, "remuda.dev/suspend", Some("true"));
                wait(5, || shows(&format!("tr[data-key='default/{cluster}']"), "Suspended"));
            })
    };
    let delays: Vec<f64> = (0..CHANGES).map(change).collect();
    figures.add("console change median ms", quantile(&delays, 0.5));
    figures.add("console change slowest ms", quantile(&delays, 1.0));

    let is_read = |line: &str| {
        line.starts_with("apiserver_request_total{")
            && line.contains("cluster.x-k8s.io")
            && !line.contains("\"WATCH\"")
    };
    let before = total(&lab.metrics(), is_read);
    let reload = |_| {
        seconds(|| {
            browser.reload();
            wait(5, || shows("main .after", " clusters"));
        })
    };
    let reloads: Vec<f64> = (0..PAGES).map(reload).collect();
    figures.add("console further page s", quantile(&reloads, 0.5));
    figures.add(
        &format!("console {PAGES} pages API requests"),
        total(&lab.metrics(), is_read) - before,
    );
    figures.add("console peak MiB", console.process.memory("VmHWM"));
    Some(())
}
