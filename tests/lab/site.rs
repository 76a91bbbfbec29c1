//! `examples/hosts`, fitted to the lab, under an agent.

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::balancer;
use crate::harness::*;

const PATIENCE: Duration = Duration::from_secs(900);

/// The lab has no registry and no CoreDNS image, an old etcd, and shares its kernel's limits.
const CONTROL_PLANE: &str = r#"kubeadmConfigSpec:
    clusterConfiguration: {etcd: {local: {imageTag: ETCD_TAG}}}
    initConfiguration: {nodeRegistration: {imagePullPolicy: Never}, patches: {directory: /etc/patches}, skipPhases: [addon/coredns]}
    joinConfiguration: {nodeRegistration: {imagePullPolicy: Never}, patches: {directory: /etc/patches}}
    files:
      - path: /etc/patches/etcd+strategic.yaml
        content: |
          spec: {containers: [{name: etcd, startupProbe: &p {httpGet: {path: /health}}, livenessProbe: *p, readinessProbe: *p}]}
    preKubeadmCommands:
      - |
        [ ! -e /run/kubeadm/kubeadm.yaml ] || cat >>/run/kubeadm/kubeadm.yaml <<END
        ---
        apiVersion: kubeproxy.config.k8s.io/v1alpha1
        kind: KubeProxyConfiguration
        oomScoreAdj: 0
        conntrack: {maxPerCore: 0}
        END"#;

const INSTALL: &str = r#"|
          [ -d /opt/k8s-first ] || install -D -t /opt/k8s-first /usr/bin/kube*
          for folder in /opt/k8s-*; do
            [ "$($folder/kubeadm version -o short)" != "$KUBERNETES_VERSION" ] || cp --remove-destination -s $folder/* /usr/bin/
          done
          echo deployed >>/var/log/deployments
       "#;

pub struct Site {
    pub agent: Option<Running>,
    pub lab: Lab,
    pub repository: Repository,
    pub hosts: Vec<String>,
    started: Instant,
    _balancer: tokio::runtime::Runtime,
}

pub fn hosts(arguments: &[&str]) -> Outcome {
    Outcome::of(
        Command::new(shipped("tests/lab/hosts.sh"))
            .args(arguments)
            .stdin(std::process::Stdio::null()),
    )
}

impl Site {
    pub fn new(planes: usize) -> Self {
        let (lab, folder) =
            (Lab::standalone(), std::env::var("LAB_DIR").expect("tests/lab/run sets this"));
        let read = |name: &str| std::fs::read_to_string(format!("{folder}/{name}")).unwrap();
        let known: Vec<(String, String)> = read("known_hosts")
            .lines()
            .map(|line| line.split_once(' ').map(|(a, b)| (a.into(), b.into())).unwrap())
            .collect();
        let mut list = std::fs::read_to_string(shipped("examples/hosts/hosts.yaml")).unwrap();
        list.truncate(
            list.match_indices("  - apiVersion").nth(known.len()).map_or(list.len(), |(at, _)| at),
        );
        for (number, (address, key)) in (1..).zip(&known) {
            list = list
                .replace(&format!("192.0.2.1{number}"), address)
                .replace(&format!("ssh-ed25519 KEY{number}"), key);
        }
        let tag = read("versions").split("ETCD_TAG=").nth(1).unwrap().trim().to_owned();
        let repository = Repository::of(&[
            ("hosts.yaml", &list),
            ("cluster.yaml", include_str!("../../examples/hosts/cluster.yaml")),
        ]);
        for (old, new) in [
            ("192.0.2.1,", &format!("{},", balancer::ADDRESS)[..]),
            ("kubeadmConfigSpec: {}", &CONTROL_PLANE.replace("ETCD_TAG", &tag)),
            ("/usr/local/sbin/install-kubernetes \"$KUBERNETES_VERSION\"", &format!("{INSTALL}#")),
            (
                "      files:\n        - {path: /etc/motd",
                "      joinConfiguration: {nodeRegistration: {imagePullPolicy: Never}}\n      files:\n        - {path: /etc/motd",
            ),
            ("resetTimeoutSeconds: 300", "resetTimeoutSeconds: 60"),
            ("timeoutSeconds: 300", "timeoutSeconds: 45"),
            ("replicas: 3", &format!("replicas: {planes}")),
        ] {
            repository.edit("cluster.yaml", old, new);
        }
        lab.kubectl(&[
            "create",
            "secret",
            "generic",
            "ssh-key",
            &format!("--from-file=ssh-privatekey={folder}/id_ed25519"),
        ]);
        let _balancer = balancer::start(known.iter().map(|(address, _)| address.clone()).collect());
        let hosts = (1..=known.len()).map(|number| format!("h{number}")).collect();
        Self { agent: None, lab, repository, hosts, started: Instant::now(), _balancer }
    }

    /// Kills the agent, if there is one.
    pub fn restart(&mut self) {
        self.agent.take().into_iter().for_each(|agent| eprintln!("{}", agent.log()));
        self.agent =
            Some(self.lab.agent(&[&self.repository.url(), "--actuators=ssh", "--interval=1s"]));
    }

    #[track_caller]
    pub fn until(&self, what: &str, holds: impl Fn() -> bool) {
        let (start, mut shown) = (Instant::now(), String::new());
        while !holds() {
            let status = self.lab.remuda(&["status"]).out;
            if status != shown {
                eprintln!("[{} s]\n{status}", self.started.elapsed().as_secs());
            }
            assert!(start.elapsed() < PATIENCE, "never happened: {what}");
            shown = status;
            std::thread::sleep(Duration::from_secs(2));
        }
        eprintln!("=== {what}, after {} s", self.started.elapsed().as_secs());
    }

    /// Commits, does `meanwhile`, and checks that what happens is what the preview said.
    #[track_caller]
    pub fn push(&mut self, what: &str, meanwhile: impl FnOnce(&mut Self)) {
        let (plan, before) = (self.lab.plan(&self.repository), self.lab.names("Machine"));
        let pools = plan["pools"].as_array().unwrap();
        assert!(
            !pools.is_empty() && pools.iter().all(|pool| pool["certainty"] == "exact"),
            "{plan}"
        );
        let commit = self.repository.commit().to_string();
        if self.agent.is_none() {
            self.restart();
        }
        meanwhile(self);
        self.until(what, || {
            let sync = self.lab.get("GitSync", "remuda-system/remuda");
            sync["status"]["commit"] == commit
                && condition(&sync, "Ready")["status"] == "True"
                && self.lab.list("Machine").iter().all(is_available)
        });
        let (after, mut promised): (_, Vec<String>) =
            (self.lab.names("Machine"), pools.iter().flat_map(removals).collect());
        promised.sort();
        assert_eq!(
            before.iter().filter(|name| !after.contains(name)).cloned().collect::<Vec<_>>(),
            promised
        );
        let created: u64 = pools.iter().map(|pool| pool["create"].as_u64().unwrap()).sum();
        assert_eq!(after.iter().filter(|name| !before.contains(name)).count() as u64, created);
    }

    /// In the new cluster.
    pub fn kubectl(&self, line: &str) -> Outcome {
        let path = self.lab.state.path().join("metal");
        std::fs::write(&path, self.lab.remuda(&["kubeconfig", "metal"]).exits(0).out).unwrap();
        self.lab.try_kubectl(
            &[
                &["--kubeconfig", path.to_str().unwrap(), "--request-timeout=20s"],
                &line.split(' ').collect::<Vec<_>>()[..],
            ]
            .concat(),
        )
    }

    pub fn deploy_web(&self) {
        let container = json!({"name": "web", "image": "localhost/busybox:lab", "imagePullPolicy": "Never",
            "command": ["sh", "-c", "echo hello >/tmp/index.html; exec httpd -f -p 80 -h /tmp"]});
        let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": {"terminationGracePeriodSeconds": 1, "containers": [container]}});
        let path = self.lab.state.path().join("web.json");
        let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"selector": {"matchLabels": {"app": "web"}}, "template": template}});
        std::fs::write(&path, deployment.to_string()).unwrap();
        self.kubectl(&format!("apply -f {}", path.display())).exits(0);
        self.kubectl("expose deployment web --port 80").exits(0);
    }

    /// A fresh Pod, so that the controllers are shown to work, reached through its Service from
    /// another host.
    pub fn until_it_serves(&self) {
        self.until("a new Pod is asked for", || {
            self.kubectl("delete pod -l app=web --timeout=60s").code == 0
        });
        let (address, host) = (
            self.kubectl("get service web -o jsonpath={.spec.clusterIP}").out,
            self.host_of(&self.planes()[0]),
        );
        self.until("it serves", || {
            hosts(&["ssh", &host, &format!("curl -fsS -m 2 http://{address}/")]).out == "hello\n"
        });
    }

    pub fn planes(&self) -> Vec<String> {
        self.lab.names("Machine").into_iter().filter(|name| !name.contains("workers")).collect()
    }

    pub fn host_of(&self, machine: &str) -> String {
        name(
            self.lab
                .list("SshHost")
                .iter()
                .find(|host| host["metadata"]["annotations"]["remuda.dev/claimed-by"] == machine)
                .unwrap(),
        )
    }

    pub fn etcd_members(&self) -> usize {
        let list = "cd /etc/kubernetes/pki/etcd; curl -fsS --cacert ca.crt --cert peer.crt --key peer.key -d {} https://127.0.0.1:2379/v3/cluster/member/list";
        let answer: Value = hosts(&["ssh", &self.host_of(&self.planes()[0]), list]).json();
        answer["members"].as_array().unwrap().len()
    }

    /// Deletes the cluster by a commit. Returns how many deployments the hosts have seen in all.
    pub fn tear_down(&mut self, halted: &[String]) -> usize {
        self.repository.remove("cluster.yaml").configure("allowDelete: [default/metal]");
        self.push("the cluster is gone", |_| {});
        assert_eq!(self.lab.names("Secret"), ["ssh-key"]);
        assert!(!json!(self.lab.list("SshHost")).to_string().contains("\"remuda.dev/claim\""));
        let is_clean = "ls -d /etc/kubernetes/*.conf /etc/kubernetes/pki/* /var/lib/etcd/* /var/lib/remuda/job /etc/patches/* /home/ops 2>/dev/null; \
                        ctr -n k8s.io tasks ls -q; grep Git /etc/motd";
        let count = |host: &String| {
            assert_eq!(hosts(&["ssh", host, is_clean]).out, "", "{host}");
            hosts(&["ssh", host, "cat /var/log/deployments"]).out.lines().count()
        };
        self.hosts.iter().filter(|host| !halted.contains(host)).map(count).sum()
    }
}
