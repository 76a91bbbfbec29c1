//! What the kubeadm reconcilers do before any host is involved. The rest is in `lab`.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::harness::*;

fn text(lab: &Lab, secret: &str, key: &str) -> String {
    String::from_utf8(
        BASE64_STANDARD.decode(lab.get("Secret", secret)["data"][key].as_str().unwrap()).unwrap(),
    )
    .unwrap()
}

/// The cloud-config, and kubeadm's own documents in it.
fn bootstrap(lab: &Lab, machine: &str) -> (Value, Vec<Value>) {
    until("it has its data", || !lab.get("Secret", machine).is_null());
    let config: Value = serde_yaml::from_str(&text(lab, machine, "value")).unwrap();
    let file = config["write_files"]
        .as_array()
        .unwrap()
        .iter()
        .find(|file| file["path"].as_str().unwrap().starts_with("/run/kubeadm"))
        .unwrap();
    let documents = file["content"]
        .as_str()
        .unwrap()
        .split("---\n")
        .skip(1)
        .map(|text| serde_yaml::from_str(text).unwrap())
        .collect();
    (config, documents)
}

#[test]
fn one_machine_initializes_with_fresh_authorities_and_all_goes_at_the_end() {
    let (lab, repository) = (
        Lab::standalone(),
        Repository::of(&[(
            "cluster.yaml",
            &kubeadm_cluster().replace("image: first", "image: broken"),
        )]),
    );
    let (proxy, _) = Proxy::failing_once(&lab, 500, |call| call.method == "DELETE");
    let agent =
        lab.agent(&[&repository.url(), "--interval=100ms", "--kubeconfig", &proxy.kubeconfig]);
    let machine = until_some("a machine", || lab.names("Machine").pop());
    let (config, documents) = bootstrap(&lab, &machine);
    assert_eq!(
        [
            &documents[0]["kubernetesVersion"],
            &documents[0]["controlPlaneEndpoint"],
            &documents[1]["kind"]
        ],
        ["v1.34.3", "quickstart.default.sim.invalid:6443", "InitConfiguration"]
    );
    assert_eq!(
        [&config["runcmd"][0], &config["write_files"][0]["content"]],
        ["echo one", &text(&lab, "quickstart-ca", "tls.crt")]
    );

    let kubeconfig = lab.remuda(&["kubeconfig", "quickstart"]).exits(0).out;
    let client: Value = serde_yaml::from_str(&kubeconfig).unwrap();
    let client = BASE64_STANDARD
        .decode(client["users"][0]["user"]["client-certificate-data"].as_str().unwrap())
        .unwrap();
    let [client, authority] = [client, text(&lab, "quickstart-ca", "tls.crt").into()]
        .map(|pem| openssl::x509::X509::from_pem(&pem).unwrap());
    assert!(client.verify(&authority.public_key().unwrap()).unwrap());

    let mut expiring = rcgen::CertificateParams::default();
    expiring.not_after = rcgen::date_time_ymd(2020, 1, 1);
    let expiring = BASE64_STANDARD
        .encode(expiring.self_signed(&rcgen::KeyPair::generate().unwrap()).unwrap().pem());
    let old = kubeconfig.replace(&BASE64_STANDARD.encode(client.to_pem().unwrap()), &expiring);
    assert_ne!(old, kubeconfig);
    lab.patch("Secret", "quickstart-kubeconfig", json!({"stringData": {"value": old}}));
    until("the kubeconfig is renewed", || text(&lab, "quickstart-kubeconfig", "value") != old);

    lab.until_condition("Machine", &machine, "BootstrapConfigReady", "\"True\"");
    until("its server runs", || lab.get("Machine", &machine)["spec"]["providerID"].is_string());
    lab.delete("Machine", &machine);
    until("its data, with the authorities' keys, goes too", || {
        lab.get("Secret", &machine).is_null()
    });
    let machine = until_some("a failed first machine is succeeded", || {
        lab.names("Machine").pop().filter(|name| *name != machine)
    });
    assert_eq!(bootstrap(&lab, &machine).1[1]["kind"], "InitConfiguration");
    lab.until_condition("Machine", &machine, "BootstrapConfigReady", "\"True\"");
    lab.delete("Secret", "quickstart-etcd");
    lab.until_condition("KubeadmControlPlane", "quickstart", "Available", "restore it");
    assert_eq!(lab.names("Machine"), [machine]);
    assert!(!agent.log().contains("PRIVATE"));

    repository.remove("cluster.yaml").configure("allowDelete: [default/quickstart]").commit();
    until("all is gone", || {
        ["Cluster", "Machine", "KubeadmConfig", "Secret"]
            .iter()
            .all(|kind| lab.list(kind).is_empty())
    });
}

#[test]
fn a_worker_of_any_provider_gets_a_short_lived_token_and_add_ons_reach_the_cluster() {
    let lab = Lab::standalone();
    let _agent = lab.agent(&[]);
    // This API server stands in for the cluster's own.
    let (proxy, _) = Proxy::failing_once(&lab, 409, |call| call.path.ends_with("/delivered"));
    let kubeconfig = std::fs::read_to_string(&proxy.kubeconfig).unwrap();
    let authority = rcgen::generate_simple_self_signed([]).unwrap().cert.pem();
    for (name, data) in [
        ("a-kubeconfig", json!({"value": kubeconfig})),
        ("a-ca", json!({"tls.crt": authority, "tls.key": "x"})),
        ("motd", json!({"text": "hello"})),
    ] {
        lab.create(
            &json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data}).to_string(),
        );
    }
    let repository = Repository::of(&[("a.yaml", "---
{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: a, labels: {cni: a}}, spec: {controlPlaneEndpoint: {host: 'fd00::1', port: 6443}}}
---
{apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfig, metadata: {name: w}, spec: {files: [{path: /a, contentFrom: {secret: {name: motd, key: text}}}],
  joinConfiguration: {timeouts: {tlsBootstrapSeconds: 9}}}}
---
{apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: SimMachine, metadata: {name: w}, spec: {image: broken}}
---
{apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, metadata: {name: w}, spec: {clusterName: a, version: v1.34.3,
  bootstrap: {configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfig, name: w}},
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: SimMachine, name: w}}}
---
{apiVersion: addons.cluster.x-k8s.io/v1beta2, kind: ClusterResourceSet, metadata: {name: a}, spec: {clusterSelector: {matchLabels: {cni: a}}, strategy: Reconcile,
  resources: [{kind: Secret, name: motd}, {kind: ConfigMap, name: cni}]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: cni}, data: {a.yaml: '{apiVersion: v1, kind: ConfigMap, metadata: {name: delivered}, data: {a: first}}'}}
")]);
    lab.sync(&repository);
    lab.until_condition("KubeadmConfig", "w", "Ready", "waiting for the control plane");
    lab.set_status("Cluster", "a", json!({"initialization": {"controlPlaneInitialized": true}}));
    let (config, documents) = bootstrap(&lab, "w");
    let (join, files) = (&documents[0], config["write_files"].as_array().unwrap());
    assert_eq!(
        [
            &files[0]["content"],
            &join["timeouts"]["tlsBootstrap"],
            &join["discovery"]["bootstrapToken"]["apiServerEndpoint"]
        ],
        ["hello", "9s", "[fd00::1]:6443"]
    );
    assert_eq!(
        (files.len(), &join["nodeRegistration"]["taints"][0]["effect"]),
        (3, &json!("NoSchedule"))
    );
    let token = format!(
        "kube-system/bootstrap-token-{}",
        &join["discovery"]["bootstrapToken"]["token"].as_str().unwrap()[..6]
    );
    let lifetime = text(&lab, &token, "expiration")
        .parse::<jiff::Timestamp>()
        .unwrap()
        .duration_since(jiff::Timestamp::now());
    assert!((10..=15).contains(&lifetime.as_mins()));
    lab.delete("Secret", &token);
    lab.annotate("KubeadmConfig", "w", "look", Some("again"));
    until("the token is kept alive", || !lab.get("Secret", &token).is_null());

    until("the add-on is there", || lab.get("ConfigMap", "delivered")["data"]["a"] == "first");
    lab.sync(repository.edit("a.yaml", "a: first", "a: second"));
    until("it is updated", || lab.get("ConfigMap", "delivered")["data"]["a"] == "second");
    lab.until_events(&["its type has to be addons.cluster.x-k8s.io/resource-set"]);
}

#[test]
fn too_few_hosts_draw_a_warning_and_a_claimed_one_is_not_pruned() {
    let read =
        |file: &str| std::fs::read_to_string(shipped(&format!("examples/hosts/{file}"))).unwrap();
    let (lab, repository) = (
        Lab::standalone(),
        Repository::of(&[
            ("cluster.yaml", &read("cluster.yaml")),
            ("hosts.yaml", &read("hosts.yaml")),
        ]),
    );
    assert!(!lab.sync(&repository).err.contains("too few"));
    lab.patch(
        "SshHost",
        "h1",
        json!({"metadata": {"annotations": {"remuda.dev/claim": "a", "remuda.dev/claimed-by": "b"}}}),
    );
    lab.annotate("SshHost", "h2", "remuda.dev/quarantined", Some("dirty"));
    repository.edit("cluster.yaml", "replicas: 1", "replicas: 4");
    assert_has(&lab.plan(&repository)["warnings"].to_string(), &["it needs 4, and has 3"]);
    lab.sync(repository.remove("hosts.yaml"));
    assert_eq!(lab.names("SshHost"), ["h1"]);

    repository.edit("cluster.yaml", "replicas: 3", "replicas: 2");
    repository.configure("allowShrink: [{pool: default/metal, to: 2}]");
    assert_has(&lab.remuda(&["sync", repository.path()]).exits(2).err, &["odd number"]);
    repository.edit("cluster.yaml", "replicas: 2", "replicas: 3").edit(
        "cluster.yaml",
        "kubeadmConfigSpec: {}",
        "kubeadmConfigSpec: {diskSetup: {}}",
    );
    assert_has(
        &lab.remuda(&["plan", repository.path()]).exits(2).err,
        &["diskSetup", "implement no such field"],
    );
}

#[test]
fn a_change_to_coredns_is_announced_and_carried_out() {
    let with_dns = |dns: &str| {
        kubeadm_cluster().replace(
            "preKubeadmCommands: [echo one]",
            &format!("clusterConfiguration: {{dns: {{{dns}}}}}"),
        )
    };
    let (lab, repository) =
        (Lab::standalone(), Repository::of(&[("a.yaml", &with_dns("imageTag: v1.11.3"))]));
    // This API server stands in for the cluster's own.
    lab.kubectl(&[
        "create",
        "secret",
        "generic",
        "quickstart-kubeconfig",
        &format!("--from-file=value={}", lab.kubeconfig_with(|_| {})),
    ]);
    lab.kubectl(&[
        "create",
        "deployment",
        "coredns",
        "-n",
        "kube-system",
        "--image=registry.k8s.io/coredns/coredns:v1.11.3",
    ]);
    let _agent = lab.agent(&[]);
    lab.sync(&repository);
    until("its first machine has a Node", || {
        lab.list("Machine").iter().any(|it| it["status"]["nodeRef"].is_object())
    });
    lab.create("{apiVersion: v1, kind: ConfigMap, metadata: {name: kubeadm-config, namespace: kube-system}}");

    let plan = repository
        .write("a.yaml", with_dns("imageTag: v1.12.1, imageRepository: a.example"))
        .plan_offline(&[])
        .json();
    assert!(
        plan["pools"] == json!([]) && plan["warnings"].to_string().contains("CoreDNS"),
        "{plan}"
    );
    lab.sync(&repository);
    let image = ["get", "deployment", "coredns", "-n", "kube-system", "-o", "jsonpath={..image}"];
    until("CoreDNS has the image", || lab.kubectl(&image) == "a.example/coredns:v1.12.1");
}

#[test]
fn a_host_that_dies_while_it_is_deployed_is_given_up_on() {
    let lab = Lab::standalone();
    let workers = WORKERS
        .split_once("---\n")
        .unwrap()
        .1
        .replace("SimMachine", "SshMachine")
        .replace("replicas: 3", "replicas: 1");
    let template = format!(
        "{{apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: SshMachineTemplate, metadata: {{name: {POOL}}},
          spec: {{template: {{spec: {{startupTimeoutSeconds: 2}}}}}}}}"
    );
    let cluster = CLUSTER.replace("# A simulated machine runs nothing.", "#cloud-config");
    let _agent = lab.agent(&["--actuators=ssh"]);
    lab.sync(&Repository::of(&[("a.yaml", &cluster), ("b.yaml", &workers), ("c.yaml", &template)]));
    let intent = until_some("a create is on record", || {
        lab.list("SshMachine").pop()?["metadata"]["annotations"]["remuda.dev/intent"]
            .as_str()
            .map(str::to_owned)
    });
    let intent: Value = serde_json::from_str(&intent).unwrap();
    // As it is left when the agent has claimed the host and started the job.
    // Nothing here speaks SSH.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = silent.local_addr().unwrap().port();
    std::thread::spawn(move || silent.incoming().for_each(drop));
    lab.kubectl(&["create", "secret", "generic", "key", "--from-literal=ssh-privatekey=a"]);
    let claim = json!({"remuda.dev/claim": intent["identity"], "remuda.dev/claimed-by": intent["name"], "remuda.dev/claimed-for": "default/quickstart"});
    lab.create(
        &json!({"apiVersion": "infrastructure.cluster.x-k8s.io/v1alpha1", "kind": "SshHost", "metadata": {"name": "a", "annotations": claim},
            "spec": {"address": "127.0.0.1", "port": port, "keySecretName": "key", "hostKey": "ssh-ed25519 AAAA"}})
        .to_string(),
    );
    lab.until_events(&["NeverStarted"]);
}
