//! What a Machine puts on its Node.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::api::view::MachineView;
use crate::object::json::child;
use crate::object::{Json, Object, names};

const LABELS: &str = "/metadata/labels";
const ANNOTATIONS: &str = "/metadata/annotations";
const NODE_DOMAIN: &str = "node.cluster.x-k8s.io";

fn prefix(name: &str) -> &str {
    name.split_once('/').map_or(name, |(prefix, _)| prefix)
}

fn is_under(name: &str, domain: &str) -> bool {
    prefix(name).strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// Labels under these are the ones that a kubelet may not give itself.
fn is_synced(label: &str) -> bool {
    prefix(label) == "node-role.kubernetes.io"
        || is_under(label, "node-restriction.kubernetes.io")
        || is_under(label, NODE_DOMAIN)
}

/// The annotation `record` names what was put into the map at `at`, so that it can go again.
fn hand_down(node: &mut Object, at: &str, record: &str, wanted: &BTreeMap<&str, &Value>) {
    let before = node.annotation(record).unwrap_or_default().to_owned();
    for name in before.split(',').filter(|name| !name.is_empty() && !wanted.contains_key(name)) {
        node.cut(&child(at, name));
    }
    for (name, value) in wanted {
        node.put(&child(at, name), (*value).clone());
    }
    node.annotate(record, &Vec::from_iter(wanted.keys().copied()).join(","));
}

pub fn sync(node: &mut Object, machine: &Object, server: Option<&Object>, is_outdated: bool) {
    let mut facts = vec![
        ("cluster-name", MachineView(machine).cluster_name().to_owned()),
        ("cluster-namespace", machine.namespace().to_owned()),
        ("machine", machine.name().to_owned()),
    ];
    facts.extend(machine.controller().into_iter().flat_map(|owner| {
        [("owner-kind", owner.kind.name.to_string()), ("owner-name", owner.name)]
    }));
    for (name, value) in facts {
        node.annotate(&format!("cluster.x-k8s.io/{name}"), &value);
    }

    let entries =
        |at: &'static str| machine.entries(at).map(|(name, value)| (name.as_str(), value));
    let empty = json!("");
    let mut labels: BTreeMap<&str, &Value> =
        entries(LABELS).filter(|(name, _)| is_synced(name)).collect();
    if server.is_some_and(|server| server.flag("/status/interruptible")) {
        labels.insert(names::INTERRUPTIBLE, &empty);
    }
    hand_down(node, LABELS, names::LABELS_FROM_MACHINE, &labels);
    let annotations =
        entries(ANNOTATIONS).filter(|(name, _)| is_under(name, NODE_DOMAIN)).collect();
    hand_down(node, ANNOTATIONS, names::ANNOTATIONS_FROM_MACHINE, &annotations);

    let is_dropped = |taint: &Value| {
        taint["key"] == names::UNINITIALIZED_TAINT
            || taint["key"] == names::OUTDATED_TAINT && !is_outdated
    };
    let mut taints: Vec<Value> =
        node.items("/spec/taints").iter().filter(|taint| !is_dropped(taint)).cloned().collect();
    if is_outdated && !taints.iter().any(|taint| taint["key"] == names::OUTDATED_TAINT) {
        taints.push(json!({"key": names::OUTDATED_TAINT, "effect": "PreferNoSchedule"}));
    }
    hand_down_taints(node, machine, &mut taints);
    if taints.is_empty() {
        node.cut("/spec/taints");
    } else {
        node.put("/spec/taints", taints);
    }
}

/// The annotation names those that are kept on the Node, and says that it has had the others once.
fn hand_down_taints(node: &mut Object, machine: &Object, taints: &mut Vec<Value>) {
    let name = |taint: &Value| {
        [taint.text("/key"), taint.text("/effect")].map(Option::unwrap_or_default).join(":")
    };
    let wanted = machine.items("/spec/taints");
    let record = node.annotation(names::TAINTS_FROM_MACHINE);
    let before: Vec<&str> = record.unwrap_or_default().split(',').collect();
    taints.retain(|taint| {
        !before.contains(&&*name(taint)) || wanted.iter().any(|it| name(it) == name(taint))
    });

    let is_kept = |taint: &&Value| taint["propagation"] == "Always";
    for taint in wanted.iter().filter(|taint| is_kept(taint) || record.is_none()) {
        let mut plain = taint.clone();
        plain.cut("/propagation");
        match taints.iter_mut().find(|it| name(it) == name(taint)) {
            Some(present)
                if present.text("/value").unwrap_or_default()
                    == taint.text("/value").unwrap_or_default() => {}
            Some(present) => *present = plain,
            None => taints.push(plain),
        }
    }

    let kept: BTreeSet<String> = wanted.iter().filter(is_kept).map(name).collect();
    node.annotate(names::TAINTS_FROM_MACHINE, &Vec::from_iter(kept).join(","));
}
