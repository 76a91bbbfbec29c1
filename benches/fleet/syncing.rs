//! Previews, syncs and drift in a repository of 200 clusters, with no reconcilers running.

use std::time::Duration;

use serde_json::{Value, json};

use crate::figures::{Figures, quantile};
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

pub fn fleet(clusters: usize) -> Repository {
    let repository = Repository::of(&[]);
    for index in 0..clusters {
        repository.write(&format!("c{index}.yaml"), in_memory_cluster(&format!("c{index}"), 3));
    }
    repository.commit();
    repository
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

fn edit(repository: &Repository, cluster: usize) -> git2::Oid {
    repository.edit(&format!("c{cluster}.yaml"), "echo worker", "echo edited").commit()
}

pub fn floor(figures: &mut Figures) -> Option<()> {
    let ((lab, _), repository) = (server()?, fleet(CLUSTERS));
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

pub fn kubectl(figures: &mut Figures) -> Option<()> {
    let ((lab, _), repository) = (server()?, fleet(CLUSTERS));
    let apply = || lab.kubectl(&["apply", "--server-side", "-f", repository.path()]);
    figures.time("kubectl first sync", &lab, apply);
    edit(&repository, 0);
    let diff = ["diff", "--server-side", "--concurrency=8", "-f", repository.path()];
    figures.time("kubectl preview", &lab, || lab.try_kubectl(&diff).exits(1));
    figures.time("kubectl one edit", &lab, apply);
    Some(())
}

pub fn flux(figures: &mut Figures) -> Option<()> {
    let peers = Peers::with(&["source-controller", "kustomize-controller", "flux"])?;
    let ((lab, _), repository) = (server()?, fleet(CLUSTERS));
    let (web, head) = (backend(&repository), repository.git.head().unwrap().target()?);
    let controllers = peers.flux(&lab);
    figures.time("Flux first sync", &lab, || {
        peers.point_flux_at(&lab, &format!("{}/.git", web.url()));
        wait(100, || peers.flux_has_applied(&lab, head))
    });
    let (commit, mut diff) = (edit(&repository, 0), peers.command(&lab, "flux"));
    diff.args(["diff", "kustomization", "fleet", "-n", "default", "--path", repository.path()]);
    figures.time("Flux preview", &lab, || Outcome::of(&mut diff).exits(1));
    figures.time("Flux one edit", &lab, || {
        lab.kubectl(&["annotate", "gitrepository/fleet", "reconcile.fluxcd.io/requestedAt=now"]);
        wait(50, || peers.flux_has_applied(&lab, commit))
    });
    figures.add(
        "Flux peak MiB",
        controllers.iter().map(|controller| controller.memory("VmHWM")).sum(),
    );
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

pub fn remuda(figures: &mut Figures) -> Option<()> {
    let ((lab, _), repository) = (server()?, fleet(CLUSTERS));
    let (web, mut agent) = (backend(&repository), None);
    figures.time("Remuda first sync", &lab, || agent = Some(start(&lab, &web)));
    assert_eq!(lab.list("MachineDeployment").len(), CLUSTERS);
    let (agent, pool) = (agent?, |cluster: usize| format!("c{cluster}-workers"));
    let webhook = agent.url("/webhook");
    for cluster in 0..3 {
        repository.edit(&format!("c{cluster}.yaml"), "echo worker", "echo edited");
        until_quiet();
        let preview =
            seconds(|| assert_eq!(lab.plan(&repository)["objects"].as_array().unwrap().len(), 2));
        figures.add("Remuda preview s", preview);
        let before = lab.writes();
        until_quiet();
        repository.commit();
        let taken = seconds(|| {
            fetch(&webhook, &[("X-Gitlab-Token", "secret")], Some(Vec::new()));
            wait(10, || {
                lab.get("MachineDeployment", &pool(cluster))["metadata"]["generation"] == 2
            });
        });
        figures.add("Remuda one edit s", taken);
        until_quiet();
        figures.add("Remuda one edit writes", (lab.writes() - before) as f64);
    }
    let (mut bare, mut repair) = (Vec::new(), Vec::new());
    for pool in (100..200).map(pool) {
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
    figures.add("Remuda peak MiB", agent.memory("VmHWM"));
    Some(())
}

pub fn tenfold(figures: &mut Figures) -> Option<()> {
    for clusters in [CLUSTERS, 10 * CLUSTERS] {
        let ((lab, _), repository) = (server()?, fleet(clusters));
        let (web, mut agent, name) = (backend(&repository), None, format!("{clusters} clusters"));
        figures.time(&name, &lab, || agent = Some(start(&lab, &web)));
        let agent = agent?;
        figures.add(&format!("{name} CPU s"), cpu(&agent));
        figures.add(&format!("{name} peak MiB"), agent.memory("VmHWM"));
        figures.add(&format!("{name} writes"), lab.writes() as f64);
        assert_eq!(lab.list("MachineDeployment").len(), clusters);
    }
    Some(())
}
