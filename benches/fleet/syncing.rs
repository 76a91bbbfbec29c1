//! Previews, syncs and drift in a repository of 200 clusters, with no reconcilers running.

use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::*;
use crate::meter::*;

const CLUSTERS: usize = 200;

fn fleet(clusters: usize) -> Repository {
    let repository = Repository::of(&[]);
    for index in 0..clusters {
        repository.write(&format!("c{index}.yaml"), in_memory_cluster(&format!("c{index}"), 3));
    }
    repository.commit();
    repository
}

/// With upstream's CRDs, and no webhooks.
fn server() -> Option<(Lab, Peers)> {
    let (peers, lab) = (Peers::with(&["core.yaml"])?, Lab::bare());
    ["core", "bootstrap", "control-plane", "in-memory"].iter().for_each(|program| peers.install(&lab, program, None));
    lab.remuda(&["install"]).exits(0);
    // A kind's first request builds its handler and its cache, which is nobody's work in particular.
    lab.kubectl(&["get", "cluster-api", "-A"]);
    Some((lab, peers))
}

fn edit(repository: &Repository, round: usize) -> git2::Oid {
    repository.edit(&format!("c{round}.yaml"), "echo worker", "echo edited").commit()
}

fn apply(lab: &Lab, object: &Value) {
    let path = format!("{}?fieldManager=floor&force=true", lab.path(object["kind"].as_str().unwrap(), &name(object)));
    lab.call("PATCH", &path, "application/apply-patch+yaml", object).unwrap();
}

pub fn against_kubectl() {
    let mut rows: Vec<Vec<f64>> = Vec::new();
    for _ in 0..runs() {
        let (Some((lab, _)), repository) = (server(), fleet(CLUSTERS)) else { return };
        let objects = repository.render(&[]).json()["items"].take().as_array().unwrap().clone();
        let floor = seconds(|| {
            std::thread::scope(|scope| {
                objects
                    .chunks(objects.len() / 16)
                    .for_each(|part| drop(scope.spawn(|| part.iter().for_each(|it| apply(&lab, it)))))
            })
        });

        let ((lab, _), path) = (server().unwrap(), repository.path());
        let apply = || seconds(|| drop(lab.kubectl(&["apply", "--server-side", "-f", path])));
        let first = apply();
        edit(&repository, 0);
        let diff =
            seconds(|| drop(lab.try_kubectl(&["diff", "--server-side", "--concurrency=8", "-f", path]).exits(1)));
        let again = apply();

        let ((lab, _), repository) = (server().unwrap(), fleet(CLUSTERS));
        let (before, sync) = (server_cpu(&lab), seconds(|| drop(lab.sync(&repository))));
        let spent = server_cpu(&lab) - before;
        edit(&repository, 0);
        let plan = median(|_| seconds(|| assert_eq!(lab.plan(&repository)["objects"].as_array().unwrap().len(), 2)));
        let kinds = [
            "Cluster",
            "DevCluster",
            "KubeadmControlPlane",
            "DevMachineTemplate",
            "KubeadmConfigTemplate",
            "MachineDeployment",
        ];
        let lab = &lab;
        let list = median(|_| {
            seconds(|| {
                std::thread::scope(|scope| kinds.iter().for_each(|kind| drop(scope.spawn(move || lab.list(kind)))))
            })
        });
        rows.push(vec![floor, first, diff, again, sync, spent, plan, list]);
    }
    let [floor, first, diff, again, sync, spent, plan, list] =
        std::array::from_fn(|column| quantile(rows.iter().map(|row| row[column]).collect(), 0.5));
    println!("preview: Remuda {plan:.2} s, kubectl {diff:.2} s, {:.1}x; listing alone {list:.2} s", diff / plan);
    println!(
        "first sync: Remuda {sync:.1} s (API server {spent:.1} s of CPU), kubectl {first:.1} s, {:.1}x; floor {floor:.1} s, {:.2}x of it",
        first / sync,
        sync / floor
    );
    println!("one edit: kubectl {again:.2} s");
}

pub fn flux() {
    let (Some((lab, _)), Some(peers)) = (server(), Peers::with(&["source-controller", "kustomize-controller", "flux"]))
    else {
        return;
    };
    let repository = fleet(CLUSTERS);
    let (web, head) = (backend(&repository), repository.git.head().unwrap().target().unwrap());
    let controllers = peers.flux(&lab, &format!("{}/.git", web.url()));
    let first = seconds(|| wait(100, || peers.flux_has_applied(&lab, head)));
    let again = median(|round| {
        let commit = edit(&repository, round);
        lab.kubectl(&[
            "annotate",
            "--overwrite",
            "gitrepository/fleet",
            &format!("reconcile.fluxcd.io/requestedAt={round}"),
        ]);
        seconds(|| wait(50, || peers.flux_has_applied(&lab, commit)))
    });
    edit(&repository, CLUSTERS - 1);
    let mut diff = peers.command(&lab, "flux");
    let diff = seconds(|| {
        drop(
            Outcome::of(diff.args(["diff", "kustomization", "fleet", "-n", "default", "--path", repository.path()]))
                .exits(1),
        )
    });
    let memory: f64 = controllers.iter().map(|controller| controller.memory("VmHWM")).sum();
    println!("Flux: first sync {first:.1} s, one edit {again:.1} s, preview {diff:.1} s, peak {memory:.0} MiB");
}

fn start(lab: &Lab, url: &str) -> Running {
    let secret = lab.state.path().join("secret");
    std::fs::write(&secret, "secret").unwrap();
    let agent = Running::start(lab.command(&["run", url, "--listen=127.0.0.1:0", "--webhook-secret-file"]).arg(secret));
    wait(100, || fetch(&agent.url("/readyz"), &[], None).0 == 200);
    agent
}

pub fn agent() {
    let (Some((lab, _)), repository) = (server(), fleet(CLUSTERS)) else { return };
    let web = backend(&repository);
    let agent = start(&lab, &format!("{}/.git", web.url()));
    let rest = || std::thread::sleep(Duration::from_secs(2));
    let mut written = 0;
    let again = median(|round| {
        let (pool, _) = (lab.path("MachineDeployment", &format!("c{round}-workers")), edit(&repository, round));
        rest();
        let before = lab.writes();
        let taken = seconds(|| {
            fetch(&agent.url("/webhook"), &[("X-Gitlab-Token", "secret")], Some(Vec::new()));
            wait(5, || lab.call("GET", &pool, "", &Value::Null).unwrap()["metadata"]["generation"] == 2);
        });
        rest();
        written = lab.writes() - before;
        taken
    });
    println!("one edit: Remuda {again:.3} s, {written} writes, peak {:.0} MiB", agent.memory("VmHWM"));

    let (mut bare, mut repair) = (Vec::new(), Vec::new());
    for index in 10..110 {
        let pool = lab.path("MachineDeployment", &format!("c{index}-workers"));
        bare.push(seconds(|| {
            drop(lab.call("PATCH", &pool, "application/merge-patch+json", &json!({"spec": {"replicas": 9}})).unwrap())
        }));
        repair.push(seconds(|| wait(2, || lab.call("GET", &pool, "", &Value::Null).unwrap()["spec"]["replicas"] == 3)));
        std::thread::sleep(Duration::from_millis(100));
    }
    let (bare, p95) = (quantile(bare, 0.5) * 1e3, quantile(repair.clone(), 0.95) * 1e3);
    println!(
        "drift: median {:.0} ms, p95 {p95:.0} ms; one write {bare:.1} ms, {:.1}x",
        quantile(repair, 0.5) * 1e3,
        p95 / bare
    );
}

pub fn idle() {
    let (Some((lab, _)), repository) = (server(), fleet(CLUSTERS)) else { return };
    let web = backend(&repository);
    let agent = start(&lab, &format!("{}/.git", web.url()));
    std::thread::sleep(Duration::from_secs(5));
    let lists = || {
        total(&lab.metrics(), |line| {
            line.starts_with("apiserver_request_total{")
                && line.contains("\"LIST\"")
                && line.contains("cluster.x-k8s.io")
        })
    };
    let before = (lab.writes(), lists(), cpu(&agent));
    std::thread::sleep(Duration::from_secs(300));
    println!(
        "five minutes: {} writes, {} lists, {:.2}% of a core",
        lab.writes() - before.0,
        lists() - before.1,
        (cpu(&agent) - before.2) / 3.0
    );
}

pub fn tenfold() {
    for clusters in [CLUSTERS, 10 * CLUSTERS] {
        let (Some((lab, _)), repository) = (server(), fleet(clusters)) else { return };
        let agent = start(&lab, &repository.url());
        println!(
            "{clusters} clusters: {:.1} s of CPU, peak {:.0} MiB, {} writes",
            cpu(&agent),
            agent.memory("VmHWM"),
            lab.writes()
        );
    }
}
