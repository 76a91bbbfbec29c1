//! Remuda's previews, syncs and drift in a repository of 200 clusters, with no reconcilers running.

use std::time::Duration;

use serde_json::{Value, json};

use crate::figures::{Figures, quantile};
use crate::harness::layouts::{KNOB, Layout, NAME};
use crate::harness::*;
use crate::meter::*;

pub const CLUSTERS: usize = 200;
/// As many as Remuda has.
const IN_FLIGHT: usize = 16;
const KINDS: [&str; 6] = [
    "Cluster",
    "DevCluster",
    "KubeadmControlPlane",
    "DevMachineTemplate",
    "KubeadmConfigTemplate",
    "MachineDeployment",
];

pub fn fleet(layout: Layout, clusters: usize) -> Repository {
    layout.fleet(clusters, &in_memory_cluster(NAME, 3).replace("echo worker", KNOB))
}

/// Whether the server has the edit of this cluster.
fn has_edit(lab: &Lab, layout: Layout, cluster: usize) -> bool {
    let object = match layout {
        Layout::Class => lab.get("Cluster", &format!("c{cluster}")),
        _ => lab.get("MachineDeployment", &format!("c{cluster}-workers")),
    };
    object["metadata"]["generation"] == 2
}

/// With upstream's CRDs, and no webhooks.
pub fn server() -> Option<(Lab, Peers)> {
    let (peers, lab) = (Peers::with(&["core.yaml"])?, Lab::bare());
    ["core", "bootstrap", "control-plane", "in-memory"]
        .iter()
        .for_each(|program| peers.install(&lab, program, None));
    lab.remuda(&["install"]).exits(0);
    // A kind's first request builds its handler, its cache and its schema, which is nobody's work
    // in particular.
    for kind in KINDS.into_iter().chain([
        "Machine",
        "MachineSet",
        "MachinePool",
        "DevMachine",
        "KubeadmConfig",
    ]) {
        lab.list(kind);
        let schema = format!("/openapi/v3{}", lab.path(kind, "").rsplit_once('/')?.0);
        wait(100, || lab.call("GET", &schema, "", &Value::Null).is_ok());
    }
    until_quiet();
    Some((lab, peers))
}

pub fn floor(figures: &mut Figures) -> Option<()> {
    let ((lab, _), repository) = (server()?, fleet(Layout::Files, CLUSTERS));
    let objects = repository.render(&[]).json()["items"].take().as_array()?.clone();
    let lab = &lab;
    let apply_all = |query: &str| {
        let apply = |object: &Value| {
            let path = lab.path(object["kind"].as_str().unwrap(), &name(object));
            let path = format!("{path}?fieldManager=floor&force=true{query}");
            lab.call("PATCH", &path, "application/apply-patch+yaml", object).unwrap();
        };
        let share = |first: usize| objects.iter().skip(first).step_by(IN_FLIGHT).for_each(apply);
        seconds(|| {
            std::thread::scope(|scope| {
                (0..IN_FLIGHT).for_each(|it| drop(scope.spawn(move || share(it))))
            })
        })
    };
    let (dry, real) = (apply_all("&dryRun=All"), apply_all(""));
    figures.add("floor applies s", real);
    figures.add("floor dry runs and applies s", dry + real);
    for _ in 0..3 {
        until_quiet();
        let list = |kind: &str| lab.text(&lab.path(kind, ""));
        let listing = seconds(|| {
            std::thread::scope(|scope| KINDS.map(|kind| drop(scope.spawn(move || list(kind)))))
        });
        figures.add("floor listing s", listing);
    }
    Some(())
}

/// Returns once the agent has made its first pass.
pub fn start(lab: &Lab, web: &Web) -> Running {
    let (secret, url) = (lab.state.path().join("secret"), format!("{}/.git", web.url()));
    std::fs::write(&secret, "secret").unwrap();
    let agent = Running::start(
        lab.command(&["run", &url, "--listen=127.0.0.1:0", "--webhook-secret-file"]).arg(secret),
    );
    let ready = agent.url("/readyz");
    wait(100, || fetch(&ready, &[], None).0 == 200);
    agent
}

/// Three commits, each to one cluster, from the webhook until the server has the edit.
fn commits(
    figures: &mut Figures,
    name: &str,
    lab: &Lab,
    (layout, repository): (Layout, &Repository),
    agent: &Running,
) {
    let webhook = agent.url("/webhook");
    for cluster in 0..3 {
        layout.edit(repository, cluster).commit();
        let before = lab.writes();
        until_quiet();
        let taken = seconds(|| {
            fetch(&webhook, &[("X-Gitlab-Token", "secret")], Some(Vec::new()));
            wait(5, || has_edit(lab, layout, cluster));
        });
        figures.add(&format!("{name} commit s"), taken);
        until_quiet();
        figures.add(&format!("{name} commit writes"), (lab.writes() - before) as f64);
    }
}

fn previews(figures: &mut Figures, lab: &Lab, layout: Layout, repository: &Repository) {
    layout.edit(repository, 7);
    let ways = [
        ("preview", &["--base=main"][..]),
        ("offline preview", &["--base=main", "--offline"]),
        ("whole plan", &[]),
    ];
    for (name, flags) in
        ways.repeat(3).into_iter().filter(|(_, it)| layout == Layout::Files || !it.is_empty())
    {
        until_quiet();
        let arguments = [&["plan", repository.path(), "-o=json"], flags].concat();
        let taken = seconds(|| assert_ne!(lab.remuda(&arguments).json()["objects"], json!([])));
        figures.add(&format!("{layout:?} Remuda {name} s"), taken);
    }
    repository.run(&["checkout", "-q", "."]);
}

fn drift(figures: &mut Figures, lab: &Lab) {
    let (mut bare, mut repair) = (Vec::new(), Vec::new());
    for pool in (100..200).map(|cluster| format!("c{cluster}-workers")) {
        bare.push(seconds(|| {
            lab.patch("MachineDeployment", &pool, json!({"spec": {"replicas": 9}}))
        }));
        repair.push(seconds(|| {
            wait(2, || lab.get("MachineDeployment", &pool)["spec"]["replicas"] == 3)
        }));
        std::thread::sleep(Duration::from_millis(100));
    }
    figures.add("floor one write ms", quantile(&bare, 0.5) * 1e3);
    figures.add("Remuda drift median ms", quantile(&repair, 0.5) * 1e3);
    figures.add("Remuda drift p95 ms", quantile(&repair, 0.95) * 1e3);
}

pub fn remuda(figures: &mut Figures) -> Option<()> {
    for layout in Layout::ALL {
        let ((lab, _), repository) = (server()?, fleet(layout, CLUSTERS));
        let (web, mut agent, name) = (backend(&repository), None, format!("{layout:?} Remuda"));
        figures.time(&format!("{name} first sync"), &lab, || agent = Some(start(&lab, &web)));
        assert_eq!(lab.list("Cluster").len(), CLUSTERS);

        let agent = agent?;
        previews(figures, &lab, layout, &repository);
        commits(figures, &name, &lab, (layout, &repository), &agent);
        if layout == Layout::Files {
            drift(figures, &lab);
        }
        figures.add(&format!("{name} peak MiB"), agent.memory("VmHWM"));
    }
    Some(())
}

/// An edit of what all the clusters use.
pub fn base(figures: &mut Figures) -> Option<()> {
    for layout in [Layout::Overlays, Layout::Helm, Layout::Class] {
        let repository = fleet(layout, CLUSTERS);
        layout.edit_base(&repository);
        let mut time = |name: &str, work: &dyn Fn()| {
            until_quiet();
            figures.add(&format!("{layout:?} {name} s"), seconds(work));
        };
        time("Remuda render", &|| drop(repository.render(&[]).exits(0)));
        time("Remuda base preview", &|| drop(repository.plan_offline(&[]).exits(0)));
        if layout != Layout::Class {
            time("one by one", &|| {
                (0..CLUSTERS)
                    .for_each(|it| drop(crate::peers::built(layout, repository.path(), it)))
            });
        }
    }
    Some(())
}

pub fn tenfold(figures: &mut Figures) -> Option<()> {
    for clusters in [CLUSTERS, 10 * CLUSTERS] {
        let ((lab, _), repository) = (server()?, fleet(Layout::Files, clusters));
        let (web, mut agent, name) = (backend(&repository), None, format!("{clusters} clusters"));
        figures.time(&name, &lab, || agent = Some(start(&lab, &web)));
        let agent = agent?;
        figures.add(&format!("{name} CPU s"), cpu(&agent));
        figures.add(&format!("{name} writes"), lab.writes() as f64);
        assert_eq!(lab.list("MachineDeployment").len(), clusters);
        commits(figures, &name, &lab, (Layout::Files, &repository), &agent);
        figures.add(&format!("{name} peak MiB"), agent.memory("VmHWM"));
    }
    Some(())
}

/// They are in the fleet's own namespace, and are not Helm's.
pub fn secrets(figures: &mut Figures) -> Option<()> {
    let ((lab, _), repository) = (server()?, fleet(Layout::Files, CLUSTERS));
    let secret = |name: &str, bytes: usize| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": {"value": "a".repeat(bytes)}});
    repository.write("secret.json", secret("own", 1).to_string()).commit();
    let web = backend(&repository);
    start(&lab, &web).terminate();

    for count in [0, 1000] {
        for index in 0..count {
            let path = "/api/v1/namespaces/default/secrets";
            lab.call("POST", path, "application/json", &secret(&format!("s{index}"), 300_000))
                .unwrap();
        }
        let mut agent = start(&lab, &web);
        until_quiet();
        figures.add(&format!("{count} Secrets peak MiB"), agent.memory("VmHWM"));
        agent.terminate();
    }
    Some(())
}
