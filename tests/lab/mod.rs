//! Real clusters on real hosts, only through commits.
//! `tests/lab/run` makes the hosts and runs these.

mod balancer;
mod site;

use serde_json::json;
use site::{Site, hosts};

use crate::harness::*;

fn is_joining(site: &Site, earlier: &[String], is_plane: bool) -> bool {
    let is_new = |machine: &serde_json::Value| {
        !earlier.contains(&name(machine)) && name(machine).contains("workers") != is_plane
    };
    site.lab
        .list("SshMachine")
        .iter()
        .any(|machine| is_new(machine) && machine["spec"]["providerID"].is_string())
}

fn replace_the_worker_under_a_budget(site: &mut Site) {
    site.kubectl("create poddisruptionbudget web --selector=app=web --min-available=1").exits(0);
    let user = "      users: [{name: ops, groups: 'adm, ops2', sudo: 'ALL=(ALL) NOPASSWD:ALL', sshAuthorizedKeys: [ssh-ed25519 AAAA it's]}]\n      files:\n        - {path: /etc/motd";
    site.repository.edit("cluster.yaml", "      files:\n        - {path: /etc/motd", user);
    site.until("the preview sees the budget", || {
        site.lab.plan(&site.repository)["pools"][0]["drain"]["blockingBudgets"]
            == json!(["default/web"])
    });
    let before = site.lab.names("Machine");
    site.push("the worker is replaced", |site| {
        site.until("a worker is joining", || is_joining(site, &before, false));
        site.restart();
        site.until("the budget blocks the drain", || {
            site.lab.remuda(&["status"]).out.contains("budget web")
        });
        site.kubectl("delete poddisruptionbudget web").exits(0);
    });
    let worker =
        site.lab.names("Machine").into_iter().find(|name| name.contains("workers")).unwrap();
    let seen = hosts(&[
        "ssh",
        &site.host_of(&worker),
        "cat /etc/motd ~ops/.ssh/authorized_keys; su ops -c 'sudo -n id -u'; id -Gn ops",
    ])
    .exits(0)
    .out;
    assert_has(&seen, &["Managed from Git.", "AAAA it's", "\n0\n", "ops2"]);
    site.until_it_serves();
}

#[test]
#[ignore = "SKIPPED: it needs root and the hosts of tests/lab/run"]
fn short() {
    let mut site = Site::new(1);
    hosts(&["ssh", "h2", "useradd -m admin && cp -r /root/.ssh ~admin && chown -R admin ~admin && usermod -p '*' admin && echo 'admin ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/admin"]).exits(0);
    site.repository.edit("hosts.yaml", "10.77.0.12, user: root", "10.77.0.12, user: admin");
    site.push("the cluster is up", |_| {});
    site.kubectl("get configmap your-cni -n kube-system").exits(0);
    site.deploy_web();
    site.until_it_serves();
    replace_the_worker_under_a_budget(&mut site);

    let (sound, list) = (site.repository.read("cluster.yaml"), site.repository.read("hosts.yaml"));
    let spare = site
        .hosts
        .iter()
        .find(|host| {
            site.lab.get("SshHost", host)["metadata"]["annotations"]["remuda.dev/claim"].is_null()
        })
        .unwrap();
    let key =
        |host: &str| site.lab.get("SshHost", host)["spec"]["hostKey"].as_str().unwrap().to_owned();
    let failing = "      preKubeadmCommands: ['cat /etc/motd /run/kubeadm/*; echo it went wrong; exit 1']\n      users:";
    site.repository
        .edit("hosts.yaml", &key(spare), &key("h1"))
        .edit("cluster.yaml", "      users:", failing)
        .commit();
    let status = || site.lab.remuda(&["status"]).out;
    site.until("a wrong host key is refused", || status().contains("its host key is not the one"));
    site.repository.write("hosts.yaml", list);
    site.repository.commit();
    site.until("a failure shows its log", || status().contains("it went wrong"));
    let tokens: Vec<String> = site
        .lab
        .list("KubeadmConfig")
        .iter()
        .filter_map(|it| {
            Some(
                it.pointer("/spec/joinConfiguration/discovery/bootstrapToken/token")?
                    .as_str()?
                    .into(),
            )
        })
        .collect();
    assert!(tokens.len() == 2 && tokens.iter().all(|token| !status().contains(token)));
    site.repository.write("cluster.yaml", sound);
    site.push("the revert frees the host", |_| {});
    assert_eq!(site.tear_down(&[]), 4);
}

#[test]
#[ignore = "SKIPPED: it needs root and the hosts of tests/lab/run"]
fn whole() {
    let mut site = Site::new(3);
    site.push("the cluster is up", |_| {});
    assert_eq!(site.etcd_members(), 3);
    site.deploy_web();
    site.until_it_serves();
    replace_the_worker_under_a_budget(&mut site);

    site.kubectl("create configmap written --from-literal=before=upgrade").exits(0);
    site.repository.edit("cluster.yaml", "v1.33.4", "v1.34.3");
    let before = site.lab.names("Machine");
    site.push("it runs 1.34", |site| {
        site.until("a control plane is joining", || is_joining(site, &before, true));
        site.restart();
        site.until("a control plane is leaving", || {
            site.lab.list("Machine").iter().any(is_deleting)
        });
        site.restart();
        site.until("a worker is joining", || is_joining(site, &before, false));
        assert!(site.planes().iter().all(|name| !before.contains(name)), "the workers went first");
    });
    assert_eq!(
        site.kubectl("get nodes -o jsonpath={..kubeletVersion}").out,
        ["v1.34.3"; 4].join(" ")
    );
    assert_has(
        &site.kubectl("get -n kube-system daemonset/kube-proxy -o jsonpath={..image}").out,
        &[":v1.34.3"],
    );
    assert_eq!(
        (site.kubectl("get configmap written -o jsonpath={.data.before}").out, site.etcd_members()),
        ("upgrade".into(), 3)
    );
    site.until_it_serves();

    let victim = site.planes().remove(0);
    let halted = site.host_of(&victim);
    hosts(&["halt", &halted]).exits(0);
    site.until("the halted host is remediated", || {
        !site.planes().contains(&victim)
            && site.lab.list("Machine").iter().filter(|it| is_available(it)).count() == 4
    });
    assert!(
        site.lab.get("SshHost", &halted)["metadata"]["annotations"]["remuda.dev/quarantined"]
            .is_string()
    );
    assert_eq!(site.etcd_members(), 3);
    site.until_it_serves();

    let planes = site.planes();
    let named = format!(
        "  annotations: {{remuda.dev/delete-machines: '{},{}'}}\nspec:\n  replicas: 1",
        planes[0], planes[2]
    );
    site.repository.edit("cluster.yaml", "spec:\n  replicas: 3", &named);
    site.repository.configure("allowShrink: [{pool: default/metal, to: 1}]");
    site.push("the named machines are gone", |_| {});
    assert_eq!((site.planes(), site.etcd_members()), (vec![planes[1].clone()], 1));
    site.until_it_serves();
    assert!(site.tear_down(&[halted]) <= 9);
}
