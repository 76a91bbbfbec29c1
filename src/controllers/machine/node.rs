//! What a Machine puts on its Node.

use serde_json::{Value, json};

use crate::api::json::child;
use crate::api::{Json, Object, names};

/// Labels under these are the ones that a kubelet may not give itself.
fn is_synced(label: &str) -> bool {
    let prefix = label.split_once('/').map_or(label, |(prefix, _)| prefix);
    let is_under =
        |domain: &str| prefix.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    prefix == "node-role.kubernetes.io"
        || is_under("node-restriction.kubernetes.io")
        || is_under("node.cluster.x-k8s.io")
}

pub fn sync(node: &mut Object, machine: &Object, is_outdated: bool) {
    let mut facts = vec![
        ("cluster-name", machine.text("/spec/clusterName").unwrap_or_default().to_owned()),
        ("cluster-namespace", machine.namespace().to_owned()),
        ("machine", machine.name().to_owned()),
    ];
    facts.extend(
        machine
            .controller()
            .into_iter()
            .flat_map(|owner| [("owner-kind", owner.kind.name.to_string()), ("owner-name", owner.name)]),
    );
    for (name, value) in facts {
        node.annotate(&format!("cluster.x-k8s.io/{name}"), &value);
    }

    let before = node.annotation(names::LABELS_FROM_MACHINE).unwrap_or_default().to_owned();
    for label in before.split(',').filter(|label| !label.is_empty()) {
        node.cut(&child("/metadata/labels", label));
    }
    let mut labels: Vec<&str> = Vec::new();
    for (label, value) in machine.entries("/metadata/labels").filter(|(label, _)| is_synced(label)) {
        node.put(&child("/metadata/labels", label), value.clone());
        labels.push(label);
    }
    node.annotate(names::LABELS_FROM_MACHINE, &labels.join(","));

    let is_dropped = |taint: &Value| {
        taint["key"] == names::UNINITIALIZED_TAINT || taint["key"] == names::OUTDATED_TAINT && !is_outdated
    };
    let mut taints: Vec<Value> =
        node.items("/spec/taints").iter().filter(|taint| !is_dropped(taint)).cloned().collect();
    if is_outdated && !taints.iter().any(|taint| taint["key"] == names::OUTDATED_TAINT) {
        taints.push(json!({"key": names::OUTDATED_TAINT, "effect": "PreferNoSchedule"}));
    }
    node.mirror("/spec/taints", (!taints.is_empty()).then(|| json!(taints)).as_ref());
}
