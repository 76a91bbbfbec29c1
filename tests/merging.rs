//! What is sent where Git's text and the live object spell a thing differently.
//! `predictions` has the generated edits.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::harness::*;

fn paths(plan: &Value) -> Vec<String> {
    let fields = plan["objects"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|object| object["fields"].as_array().unwrap());
    fields.map(|field| field["path"].as_str().unwrap().to_owned()).collect()
}

fn free_form() -> Value {
    json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

/// Returns the repository, with one KubeadmConfig in `a.json`.
fn reorder_flags(lab: &Lab) -> Repository {
    let config = |flags: &[(&str, &str)]| {
        let flags: Value =
            flags.iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
        json!({"apiVersion": "bootstrap.cluster.x-k8s.io/v1beta2", "kind": "KubeadmConfig", "metadata": {"name": "a"},
            "spec": {"joinConfiguration": {"nodeRegistration": {"kubeletExtraArgs": flags}}}})
    };
    let (first, turned) = (config(&[("b", "1"), ("a", "1")]), config(&[("a", "1"), ("b", "1")]));
    let repository = Repository::of(&[("a.json", &first.to_string())]);
    lab.sync(&repository);
    repository.write("a.json", turned.to_string());
    assert_eq!(
        [paths(&lab.plan(&repository)), paths(&repository.plan_offline(&[]).json())],
        [[""; 0]; 2]
    );
    lab.sync(&repository);
    assert_eq!(
        (&lab.get("KubeadmConfig", "a")["spec"], lab.sync(&repository).out),
        (&first["spec"], "No changes.\n".into())
    );

    repository.write("a.json", config(&[("a", "1"), ("a", "2")]).to_string()).commit();
    repository.write("a.json", config(&[("a", "2"), ("a", "1")]).to_string());
    assert_eq!(
        paths(&repository.plan_offline(&[]).json()),
        ["spec.joinConfiguration.nodeRegistration.kubeletExtraArgs"]
    );
    repository
}

#[test]
fn flags_keep_their_live_order_with_remudas_crds() {
    reorder_flags(&Lab::standalone());
}

#[test]
fn flags_keep_their_live_order_unless_it_has_meaning() {
    let Some(lab) = Lab::with_crds(&["cluster-api"]) else { return };
    let repository = reorder_flags(&lab);
    let cluster = |pools: [&str; 2]| {
        let pools = pools.map(|name| json!({"class": "a", "name": name}));
        let topology = json!({"classRef": {"name": "a"}, "version": "v1.34.3", "workers": {"machineDeployments": pools}});
        json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster", "metadata": {"name": "a"}, "spec": {"topology": topology}})
    };
    let class =
        json!({"templateRef": {"apiVersion": "a.example/v1", "kind": "ATemplate", "name": "a"}});
    let class = json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "ClusterClass", "metadata": {"name": "a"},
        "spec": {"infrastructure": class, "controlPlane": class}});
    lab.apply(&class, "fieldManager=kubectl").unwrap();
    lab.sync(repository.write("a.json", cluster(["one", "two"]).to_string()));
    repository.write("a.json", cluster(["two", "one"]).to_string());
    assert_eq!(paths(&lab.plan(&repository)), ["spec.topology.workers.machineDeployments"]);
    lab.sync(&repository);
    assert_eq!(lab.get("Cluster", "a")["spec"], cluster(["two", "one"])["spec"]);
}

#[test]
fn an_empty_list_of_taints_is_sent_and_put_back() {
    let (lab, repository) = (Lab::standalone(), Repository::of(&[("a.yaml", &kubeadm_cluster())]));
    let taints = || {
        lab.get("KubeadmControlPlane", "quickstart")["spec"]["kubeadmConfigSpec"]["joinConfiguration"]["nodeRegistration"]["taints"].take()
    };
    lab.sync(&repository);
    repository.edit(
        "a.yaml",
        "      nodeRegistration:\n",
        "      nodeRegistration:\n        taints: []\n",
    );
    assert_eq!(repository.plan_offline(&[]).json()["pools"][0]["remove"], 3);
    lab.sync(&repository);
    assert_eq!(taints(), json!([]));
    let removal = json!({"spec": {"kubeadmConfigSpec": {"joinConfiguration": {"nodeRegistration": {"taints": null}}}}});
    lab.patch("KubeadmControlPlane", "quickstart", removal);
    assert_has(&lab.sync(&repository).out, &["changed outside Git"]);
    assert_eq!(taints(), json!([]));
}

#[test]
fn a_control_planes_template_is_revised_for_no_taints_and_a_workers_is_not() {
    for (kind, spec, is_revised) in [
        (
            "KubeadmControlPlaneTemplate",
            "{kubeadmConfigSpec: {joinConfiguration: {nodeRegistration: {name: a}}}}",
            true,
        ),
        ("KubeadmConfigTemplate", "{joinConfiguration: {nodeRegistration: {name: a}}}", false),
    ] {
        let text = format!(
            "{{apiVersion: cluster.x-k8s.io/v1beta2, kind: ClusterClass, metadata: {{name: a}},
              spec: {{controlPlane: {{templateRef: {{apiVersion: a.cluster.x-k8s.io/v1, kind: {kind}, name: a}}}}}}}}\n---\n\
             {{apiVersion: a.cluster.x-k8s.io/v1, kind: {kind}, metadata: {{name: a}}, spec: {{template: {{spec: {spec}}}}}}}"
        );
        let repository = Repository::of(&[("a.yaml", &text)]);
        let plan = repository
            .edit("a.yaml", "nodeRegistration: {", "nodeRegistration: {taints: [], ")
            .plan_offline(&[])
            .json();
        assert_eq!(actions(&plan).contains(&format!("rotate {kind}")), is_revised, "{plan}");
    }
}

/// Fills in each `key` that is empty, with another value each time, and refuses any change to one
/// that is filled.
fn fill_keys(lab: &Lab) -> (Web, Relay) {
    let web = Web::serve(|call| {
        let review: Value = serde_json::from_slice(&call.body).unwrap();
        let (request, mut patch, mut is_allowed) = (&review["request"], Vec::new(), true);
        for pointer in ["/spec/key", "/spec/disks/0/key", "/spec/template/spec/key"] {
            let [new, old] = ["object", "oldObject"]
                .map(|side| request[side].pointer(pointer).and_then(Value::as_str));
            is_allowed &= old.is_none_or(|old| !old.starts_with("filled") || new == Some(old));
            if new == Some("") && old.is_none() {
                patch.push(json!({"op": "add", "path": pointer, "value": format!("filled-{}", fastrand::u32(..))}));
            }
        }
        let response = json!({"uid": request["uid"], "allowed": is_allowed, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(json!(patch).to_string())});
        let answer = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response});
        (200, vec![("content-type".into(), "application/json".into())], answer.to_string().into())
    });
    let (relay, certificate) = Relay::tls(web.port);
    let hook = json!({"name": "a.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": {"url": format!("https://127.0.0.1:{}/", relay.port), "caBundle": BASE64_STANDARD.encode(certificate)},
        "rules": [{"apiGroups": ["a.example"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": ["*"]}]});
    let configuration = json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration", "metadata": {"name": "a"}, "webhooks": [hook]});
    lab.call(
        "POST",
        "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations",
        "application/json",
        &configuration,
    )
    .unwrap();
    let probe = json!({"apiVersion": "a.example/v1", "kind": "Thing", "metadata": {"name": "probe"}, "spec": {"key": ""}});
    until("the webhook is in force", || {
        lab.apply(&probe, "fieldManager=a&dryRun=All").is_ok_and(|it| it["spec"]["key"] != "")
    });
    (web, relay)
}

#[test]
fn what_a_webhook_fills_in_for_an_empty_string_stays_and_what_git_empties_goes() {
    let lab = Lab::standalone();
    lab.serve("Thing", "a.example/v1", free_form());
    lab.serve("ThingTemplate", "a.example/v1", free_form());
    let _webhook = fill_keys(&lab);
    let thing = "{apiVersion: a.example/v1, kind: Thing, metadata: {name: a}, spec: {size: 1, key: '', note: one, disks: [{size: 1, key: ''}]}}";
    let workers = WORKERS
        .replace("infrastructure.cluster.x-k8s.io", "a.example")
        .replace("v1alpha1", "v1")
        .replace("SimMachineTemplate", "ThingTemplate")
        .replace("bootSeconds: 1", "key: ''");
    let repository = Repository::of(&[
        ("thing.yaml", thing),
        ("cluster.yaml", CLUSTER),
        ("workers.yaml", &workers),
    ]);
    lab.kubectl(&["apply", "--server-side", "-f", repository.path()]);
    let spec = || {
        lab.call("GET", "/apis/a.example/v1/namespaces/default/things/a", "", &Value::Null).unwrap()
            ["spec"]
            .take()
    };
    let mut expected = spec();
    lab.sync(&repository);
    assert_eq!((spec(), lab.template()), (expected.clone(), POOL.to_owned()));

    repository.edit("thing.yaml", "{size: 1, key: '', note: one", "{size: 2, key: '', note: ''");
    repository.edit(
        "workers.yaml",
        "  name: quickstart-workers\nspec:\n  template",
        "  name: quickstart-workers\n  labels: {a: b}\nspec:\n  template",
    );
    assert_eq!(paths(&lab.plan(&repository)), ["spec.note", "spec.size", "metadata.labels.a"]);
    lab.sync(&repository);
    (expected["size"], expected["note"]) = (json!(2), json!(""));
    assert_eq!(
        (spec(), lab.template(), lab.sync(&repository).out),
        (expected, POOL.to_owned(), "No changes.\n".to_owned())
    );
}

#[test]
fn a_null_stays_in_a_free_form_value_and_nowhere_else() {
    let lab = Lab::bare();
    lab.serve(
        "Thing",
        "a.example/v1",
        json!({"type": "object", "properties": {"size": {"type": "integer"}, "values": free_form()}}),
    );
    let thing = "{apiVersion: a.example/v1, kind: Thing, metadata: {name: a}, spec: {size: null, values: {pools: {big: 1}}}}";
    let repository = Repository::of(&[("a.yaml", thing)]);
    lab.sync(&repository);
    repository.edit("a.yaml", "big: 1}", "big: 1, default: null}, labels: {a: null}");
    assert_eq!(lab.plan(&repository)["objects"][0]["cause"], "git");
    lab.sync(&repository);
    let stored = lab
        .call("GET", "/apis/a.example/v1/namespaces/default/things/a", "", &Value::Null)
        .unwrap();
    assert_eq!(
        stored["spec"],
        json!({"values": {"pools": {"big": 1, "default": null}, "labels": {"a": null}}})
    );
    assert_eq!(lab.sync(&repository).out, "No changes.\n");
}

#[test]
fn a_kind_is_no_pool_for_its_name_alone() {
    let mesh = "{apiVersion: maistra.io/v2, kind: ServiceMeshControlPlane, metadata: {name: a}, spec: {version: v2.5}}";
    let repository = Repository::of(&[("a.yaml", mesh)]);
    assert_eq!(
        repository.edit("a.yaml", "v2.5", "v2.6").plan_offline(&["--max-removed=0"]).json()["pools"],
        json!([])
    );
    let cluster = "{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: a},
        spec: {controlPlaneRef: {apiGroup: maistra.io, kind: ServiceMeshControlPlane, name: a}}}";
    assert_eq!(
        repository.write("b.yaml", cluster).plan_offline(&[]).json()["pools"][0]["certainty"],
        "unknown"
    );
}

/// `released/stored.json` is what format 1 left on a server for `released/fleet.yaml`.
#[test]
fn what_the_first_format_stored_replaces_no_machine() {
    let Some(lab) = Lab::beside_upstream() else { return };
    let stored: Vec<Value> = serde_json::from_str(include_str!("released/stored.json")).unwrap();
    stored.iter().for_each(|object| _ = lab.apply(object, "fieldManager=remuda").unwrap());
    let specs = || {
        stored
            .iter()
            .map(|it| lab.call("GET", &Lab::path_of(it), "", &Value::Null).unwrap()["spec"].take())
            .collect::<Vec<_>>()
    };
    let (before, repository) =
        (specs(), Repository::of(&[("fleet.yaml", include_str!("released/fleet.yaml"))]));
    assert_eq!(paths(&lab.plan(&repository)), [""; 0]);
    lab.sync(&repository);
    assert_eq!((specs(), lab.sync(&repository).out), (before, "No changes.\n".to_owned()));
    assert!(
        actions(&lab.plan(repository.edit("fleet.yaml", "size: 1", "size: 2")))
            .contains(&"rotate ExecMachineTemplate".into())
    );
}

#[test]
fn a_maps_defaults_go_with_its_last_field() {
    let Some(lab) = Lab::with_crds(&["cluster-api", "aws"]) else { return };
    let mut pool = json!({"apiVersion": "infrastructure.cluster.x-k8s.io/v1beta2", "kind": "AWSMachinePool", "metadata": {"name": "a"},
        "spec": {"minSize": 1, "maxSize": 2, "awsLaunchTemplate": {"name": "a"}, "ignition": {"version": "3.4"}}});
    assert!(
        lab.apply(&pool, "fieldManager=kubectl").unwrap()["spec"]["ignition"]["storageType"]
            .is_string()
    );
    let repository = Repository::of(&[("a.json", &pool.to_string())]);
    lab.sync(&repository);
    pool["spec"].as_object_mut().unwrap().remove("ignition");
    repository.write("a.json", pool.to_string());
    assert_eq!(paths(&lab.plan(&repository)), ["spec.ignition"]);
    lab.sync(&repository);
    assert_eq!(lab.get("AWSMachinePool", "a")["spec"]["ignition"], Value::Null);
}

#[test]
fn what_a_provider_writes_into_a_lists_items_and_a_references_version_stays() {
    const GROUP: &str = "infrastructure.cluster.x-k8s.io";
    let lab = Lab::bare();
    lab.serve("Net", &format!("{GROUP}/v1"), free_form());
    let net = "{apiVersion: GROUP/v1, kind: Net, metadata: {name: a}, spec: {size: 1,
        subnets: [{cidr: a, zone: z}, {cidr: b}],
        peerRef: {apiVersion: GROUP/v1beta1, kind: Net, name: a}}}";
    let repository = Repository::of(&[("net.yaml", &net.replace("GROUP", GROUP))]);
    lab.sync(&repository);

    let path = format!("/apis/{GROUP}/v1/namespaces/default/nets/a");
    let write = |manager: &str, spec: Value| {
        let path = format!("{path}?fieldManager={manager}");
        lab.call("PATCH", &path, "application/merge-patch+json", &json!({"spec": spec})).unwrap();
    };
    let live =
        |field: &str| lab.call("GET", &path, "", &Value::Null).unwrap()["spec"][field].take();
    let subnets = json!([{"cidr": "a", "zone": "z", "id": "s-1"}, {"cidr": "b", "id": "s-2"}]);
    write(
        "provider",
        json!({"subnets": subnets, "peerRef": {"apiVersion": format!("{GROUP}/v1")}}),
    );
    assert_eq!(lab.sync(&repository).out, "No changes.\n");

    lab.sync(repository.edit("net.yaml", "size: 1", "size: 2"));
    assert_eq!([live("size"), live("subnets")], [json!(2), subnets]);

    // What Git drops still goes, and a second item that looks alike gets no id.
    lab.sync(repository.edit("net.yaml", "{cidr: a, zone: z}", "{cidr: b}, {cidr: a}"));
    let reordered = json!([{"cidr": "b", "id": "s-2"}, {"cidr": "a", "id": "s-1"}, {"cidr": "b"}]);
    assert_eq!(live("subnets"), reordered);

    let by_hand = json!([{"cidr": "b", "public": true}, {"cidr": "a"}, {"cidr": "b"}]);
    write("kubectl-edit", json!({"subnets": by_hand}));
    lab.sync(&repository);
    assert_eq!(live("subnets"), json!([{"cidr": "b"}, {"cidr": "a"}, {"cidr": "b"}]));
}
