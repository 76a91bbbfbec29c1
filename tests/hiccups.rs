//! One bad answer, at a moment when it could do lasting harm.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::harness::*;

#[test]
fn a_sync_that_loses_races_for_the_record_plans_again() {
    let (lab, repository, mut attempts) = (Lab::standalone(), Repository::quickstart(), 0);
    let proxy = Proxy::start(&lab, move |call| {
        let is_record = call.is_write() && call.path.ends_with("/remuda-remuda");
        attempts += u32::from(is_record);
        // One write comes before the objects, and one after.
        if is_record && [1, 3].contains(&attempts) { Fault::Answer(409) } else { Fault::None }
    });
    lab.remuda(&["sync", repository.path(), "--kubeconfig", &proxy.kubeconfig]).exits(0);
    assert_eq!(
        lab.get("ConfigMap", "remuda-system/remuda-remuda")["data"]["clusters"],
        "default/quickstart\n"
    );
}

#[test]
fn a_lost_reply_to_an_intent_is_not_waited_out_like_a_call_that_was_made() {
    let (lab, mut intents) = (Lab::standalone(), BTreeSet::new());
    let proxy = Proxy::start(&lab, move |call| {
        let is_intent =
            call.is_write() && String::from_utf8_lossy(&call.body).contains("attemptedAt");
        if is_intent && intents.insert(call.path.clone()) {
            Fault::LoseReply(Box::new(|| {}))
        } else {
            Fault::None
        }
    });
    let repository = Repository::quickstart();
    let _agent =
        lab.agent(&[&repository.url(), "--actuator-timeout=1h", "--kubeconfig", &proxy.kubeconfig]);
    lab.until_machines(3);
    assert_eq!(lab.instances().len(), 3);
}

#[test]
fn a_release_that_loses_a_race_for_the_record_tries_again() {
    let (lab, repository, mut attempts) = (Lab::standalone(), Repository::quickstart(), 0);
    lab.sync(&repository);
    let proxy = Proxy::start(&lab, move |call| {
        let is_record = call.is_write() && call.path.ends_with("/remuda-remuda");
        attempts += u32::from(is_record);
        if is_record && attempts < 3 { Fault::Answer(409) } else { Fault::None }
    });
    let clusters =
        || lab.get("ConfigMap", "remuda-system/remuda-remuda")["data"]["clusters"].to_string();
    assert!(clusters().contains("quickstart"));
    lab.remuda(&["release", "quickstart", "--kubeconfig", &proxy.kubeconfig]).exits(0);
    assert!(!clusters().contains("quickstart"));
}

#[test]
fn a_new_leader_whose_first_reads_fail_stays_up() {
    let (lab, repository, mut leads) = (Lab::standalone(), Repository::quickstart(), false);
    let (proxy, failed) = Proxy::failing_once(&lab, 500, move |call| {
        leads |= call.method == "POST" && call.path.ends_with("/leases");
        leads && call.method == "GET"
    });
    let mut agent = lab.agent(&[&repository.url(), "--kubeconfig", &proxy.kubeconfig]);
    until_at_length("its machines are up", || {
        assert!(!agent.has_ended(), "{}", agent.log());
        lab.list("Machine").iter().filter(|machine| is_available(machine)).count() == 3
    });
    assert!(
        failed.lock().unwrap().len() > 10 && !agent.log().contains("remuda install"),
        "{}",
        agent.log()
    );
}

#[test]
fn a_lost_reply_to_a_takeover_does_not_make_it_an_orderly_one() {
    let (lab, mut is_first) = (Lab::standalone(), true);
    lab.sync(&Repository::quickstart());
    lab.create(
        "{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: remuda-remuda, namespace: remuda-system},
          spec: {holderIdentity: frozen, leaseDurationSeconds: 1}}",
    );
    let proxy = Proxy::start(&lab, move |call| {
        let is_takeover = call.method == "PATCH"
            && call.path.contains("/leases/")
            && std::mem::take(&mut is_first);
        if is_takeover { Fault::LoseReply(Box::new(|| {})) } else { Fault::None }
    });
    let agent = lab.agent(&["--kubeconfig", &proxy.kubeconfig]);
    agent.until_says("machines are simulated");
    assert_has(&agent.log(), &["cannot reach", "the last leader fell silent"]);
}

#[test]
fn a_failed_look_at_the_crds_is_not_recorded_as_upstreams() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    let (proxy, _) =
        Proxy::failing_once(&lab, 500, |call| call.path.contains("/customresourcedefinitions/"));
    let sync = || lab.remuda(&["sync", repository.path(), "--kubeconfig", &proxy.kubeconfig]);
    assert_has(&sync().exits(2).err, &["injected"]);
    sync().exits(0);
    assert_eq!(lab.get("ConfigMap", "remuda-system/remuda-remuda")["data"]["dialect"], "Remuda");
}

#[test]
fn a_count_of_pods_is_tried_again_before_machines_go_without_it() {
    let (lab, repository, _agent) = Lab::running();
    lab.names("Machine").iter().for_each(|machine| run_pod(&lab, machine, machine, "{}"));
    let (proxy, failed) = Proxy::failing_once(&lab, 500, |call| call.path.ends_with("-kubeconfig"));
    repository.edit("workers.yaml", "replicas: 3", "replicas: 2");
    let plan = lab
        .remuda(&["plan", repository.path(), "-o", "json", "--kubeconfig", &proxy.kubeconfig])
        .json();
    assert_eq!((&plan["pools"][0]["drain"]["pods"], failed.lock().unwrap().len()), (&json!(1), 1));
}

#[test]
fn a_node_whose_deletion_fails_once_is_not_left_behind() {
    let (lab, repository, is_back) =
        (Lab::standalone(), Repository::quickstart(), Arc::new(AtomicBool::new(false)));
    let armed = is_back.clone();
    let (proxy, failed) = Proxy::failing_once(&lab, 500, move |call| {
        armed.load(SeqCst) && call.method == "DELETE" && call.path.contains("/nodes/")
    });
    let timeout = "      deletion: {nodeDeletionTimeoutSeconds: 1}\n      version:";
    repository.edit("workers.yaml", "      version:", timeout).commit();
    let _agent = lab.agent(&[&repository.url(), "--kubeconfig", &proxy.kubeconfig]);
    let machine = lab.until_machines(3).remove(0);
    let (node, hold) = (lab.get("Node", &machine), "example.com/hold");
    let finalizers = || lab.get("SimMachine", &machine)["metadata"]["finalizers"].take();
    lab.patch("SimMachine", &machine, json!({"metadata": {"finalizers": [finalizers()[0], hold]}}));
    lab.delete("Machine", &machine);
    let deleted = jiff::Timestamp::now();
    until("its server is gone, and its time is up", || {
        finalizers() == json!([hold])
            && jiff::Timestamp::now().duration_since(deleted).as_secs() >= 1
    });
    lab.until_condition("Machine", &machine, "NodeHealthy", "NodeDeleted");

    // The simulator removes its own Nodes, which a real host does not.
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": machine}, "spec": node["spec"]});
    lab.create(&node.to_string());
    until("the agent sees it", || {
        condition(&lab.get("Machine", &machine), "NodeHealthy")["reason"] != "NodeDeleted"
    });
    is_back.store(true, SeqCst);
    lab.patch("SimMachine", &machine, json!({"metadata": {"finalizers": null}}));
    until("the machine goes", || lab.get("Machine", &machine).is_null());
    assert_eq!((lab.get("Node", &machine), failed.lock().unwrap().len()), (json!(null), 1));
}

#[test]
fn credentials_that_the_server_no_longer_takes_are_renewed() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    lab.kubectl(&[
        "create",
        "clusterrolebinding",
        "a",
        "--clusterrole=cluster-admin",
        "--group=system:serviceaccounts",
    ]);
    lab.kubectl(&["create", "namespace", "remuda-system"]);
    let kubeconfigs = ["first", "second"].map(|account| {
        lab.kubectl(&["create", "serviceaccount", account, "-n", "remuda-system"]);
        lab.kubeconfig_of(account)
    });
    let mut agent =
        lab.agent(&[&repository.url(), "--interval=100ms", "--kubeconfig", &kubeconfigs[0]]);
    lab.until_machines(3);
    std::fs::copy(&kubeconfigs[0], lab.state.path().join("old")).unwrap();
    std::fs::rename(&kubeconfigs[1], &kubeconfigs[0]).unwrap();
    lab.kubectl(&["delete", "serviceaccount", "first", "-n", "remuda-system"]);
    let old = lab.state.path().join("old").display().to_string();
    until("the old token is refused", || {
        lab.try_kubectl(&["get", "namespaces", "--kubeconfig", &old]).code != 0
    });
    repository.edit("workers.yaml", "replicas: 3", "replicas: 4").commit();
    lab.until_machines(4);
    assert!(!agent.has_ended());
}

#[test]
fn an_agent_whose_lists_fail_at_its_start_deletes_nothing_until_they_do_not() {
    let (lab, repository, agent) = Lab::running();
    drop(agent);
    let machines = lab.names("Machine");
    // Only this set, which cannot be listed, still uses the template.
    let old = lab.template();
    lab.sync(repository.edit("workers.yaml", "ubuntu-24.04", "ubuntu-26.04"));
    repository.commit();

    let calls = Arc::new(Mutex::new(Vec::new()));
    let seen = calls.clone();
    let proxy = Proxy::start(&lab, move |call| {
        let mut seen = seen.lock().unwrap();
        let is_list = call.method == "GET" && call.path.ends_with("/machinesets");
        if is_list && seen.len() < 3 {
            seen.push("refused");
            return Fault::Answer(500);
        }
        if call.method == "DELETE" {
            seen.push(if call.path.ends_with(&old) { "template" } else { "other" });
        }
        Fault::None
    });
    let flags = [&repository.url(), "--interval=100ms", "--kubeconfig", &proxy.kubeconfig];
    let mut agent = lab.agent(&flags);
    until("the rollout is over", || {
        if agent.has_ended() {
            agent = lab.agent(&flags);
        }
        calls.lock().unwrap().contains(&"template")
    });

    let calls = calls.lock().unwrap().clone();
    assert_eq!(calls[..4], ["refused", "refused", "refused", "other"]);
    assert!(lab.names("Machine").iter().all(|machine| !machines.contains(machine)));
}
