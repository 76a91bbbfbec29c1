//! Argo CD's controllers, as plain processes.

use serde_json::{Value, json};

use super::{Lab, Peers, Running, free_port, until};

pub fn start_argo(peers: &Peers, lab: &Lab) -> Vec<Running> {
    peers.install(lab, "argocd", None);
    for namespace in ["argocd", "fleet"] {
        lab.kubectl(&["create", "namespace", namespace]);
    }
    let labels = "labels: {app.kubernetes.io/part-of: argocd}, namespace: argocd";
    lab.create(&format!(
        "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: argocd-cm, {labels}}}}}"
    ));
    lab.create(&format!("{{apiVersion: v1, kind: Secret, metadata: {{name: argocd-secret, {labels}}}, stringData: {{server.secretkey: a}}}}"));
    let all = json!({"sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}], "clusterResourceWhitelist": [{"group": "*", "kind": "*"}]});
    put(
        lab,
        &[
            json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "metadata": {"name": "default", "namespace": "argocd"}, "spec": all}),
        ],
    );

    let (redis, repository) = (free_port(), free_port());
    let any = || format!("127.0.0.1:{}", free_port());
    let lines = [
        format!(
            "repo-server --port={repository} --metrics-port={} --disable-tls --redis=127.0.0.1:{redis} --parallelismlimit=2",
            free_port()
        ),
        format!(
            "applicationset-controller -n=argocd --argocd-repo-server=127.0.0.1:{repository} --repo-server-plaintext --metrics-addr={} --probe-addr={} --webhook-addr={}",
            any(),
            any(),
            any()
        ),
        format!(
            "application-controller -n=argocd --repo-server=127.0.0.1:{repository} --repo-server-plaintext --redis=127.0.0.1:{redis} --metrics-port={}",
            free_port()
        ),
    ];
    let mut running = vec![Running::start(peers.command(lab, "redis-server").args([
        "--bind",
        "127.0.0.1",
        "--save",
        "",
        "--port",
        &redis.to_string(),
    ]))];
    for line in lines {
        let (name, flags) = line.split_once(' ').unwrap();
        let mut command = peers.command(lab, "argocd");
        command
            .args(flags.split(' '))
            .arg("--loglevel=warn")
            .env("ARGOCD_BINARY_NAME", format!("argocd-{name}"));
        command
            .env("PATH", std::env::var("PATH").unwrap())
            .env("TMPDIR", lab.state.path())
            .env("NAMESPACE", "argocd");
        running.push(Running::start(
            command.envs([("ARGOCD_FAKE_IN_CLUSTER", "true"), ("ARGOCD_GPG_ENABLED", "false")]),
        ));
        until("the repository server listens", || {
            std::net::TcpStream::connect(("127.0.0.1", repository)).is_ok()
        });
    }
    running
}

pub fn put(lab: &Lab, objects: &[Value]) {
    objects.iter().for_each(|object| drop(lab.apply(object, "fieldManager=test").unwrap()));
}
