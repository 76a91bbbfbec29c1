//! A MachinePool's Nodes, and the Machines that stand for its instances where its provider has any.

use std::sync::Arc;

use serde_json::{Value, json};

use super::PROVIDER_IDS;
use crate::api::view::PoolView;
use crate::live::Live;
use crate::object::{Json, Kind, Object, Write, edit, kinds, names};
use crate::reconcile::{Decision, Found};
use crate::topology::link;

/// The writes to the `workload` cluster, and the pool's Nodes there.
pub fn nodes(
    pool: &Object,
    workload: &Live,
    has_machines: bool,
    is_empty: bool,
) -> (Vec<Write>, Vec<Arc<Object>>) {
    let ids = pool.items(PROVIDER_IDS).iter().filter_map(Value::as_str);
    let listed: Vec<Arc<Object>> =
        ids.flat_map(|id| workload.with_provider_id(id, &kinds::NODE)).collect();
    let facts = [
        ("cluster-name", pool.text("/spec/clusterName").unwrap_or_default()),
        ("cluster-namespace", pool.namespace()),
        ("owner-kind", &*kinds::MACHINE_POOL.name),
        ("owner-name", pool.name()),
    ]
    .map(|(name, value)| (format!("cluster.x-k8s.io/{name}"), value.to_owned()));

    // A Node that has a Machine is drained and deleted with that.
    let is_gone = |node: &&Arc<Object>| {
        facts.iter().all(|(name, value)| node.annotation(name) == Some(value))
            && (is_empty || !listed.contains(node))
            && !(has_machines && node.annotation("cluster.x-k8s.io/machine").is_some())
    };
    let mut writes: Vec<Write> =
        workload.of_kind(&kinds::NODE).filter(is_gone).map(|it| Write::delete(it)).collect();
    if is_empty {
        return (writes, Vec::new());
    }

    for node in &listed {
        writes.extend(edit::patch(node, |node| {
            facts.iter().for_each(|(name, value)| node.annotate(name, value));
            let mut taints = node.items("/spec/taints").to_vec();
            taints.retain(|taint| taint["key"] != names::UNINITIALIZED_TAINT);
            node.mirror("/spec/taints", Some(&json!(taints)).filter(|_| !taints.is_empty()));
        }));
    }
    (writes, listed)
}

/// Makes a Machine for each of the provider's own, under the same name.
pub fn machines(pool: &Object, infrastructure: &Object, live: &Live, decision: &mut Decision) {
    let Some(name) = infrastructure.text("/status/infrastructureMachineKind") else { return };
    let kind = Kind::new(&infrastructure.kind().group, name);
    let Some(cluster) = pool.cluster() else { return };
    if let Found::Unknown(_) = decision.find(live, &kind.key("", "")) {
        return;
    }

    let label = names::label_value(pool.name());
    let is_its =
        |it: &&Arc<Object>| it.label(names::POOL_NAME) == Some(&label) && !it.is_terminating();
    for server in live.members_of_kind(&cluster, kind).filter(is_its) {
        let key = kinds::MACHINE.key(pool.namespace(), server.name());
        // An owner that is gone has only just let go of it.
        if live.get(&key).is_some()
            || server.controller().is_some_and(|it| it.kind == kinds::MACHINE)
        {
            continue;
        }

        let mut machine = Object::new(&key, kinds::CORE_VERSION);
        let spec = json!({
            "clusterName": cluster.name,
            "bootstrap": {"dataSecretName": ""},
            "infrastructureRef": link(server.identity()),
        });
        machine.put("/spec", spec);
        for field in ["version", "deletion", "taints"] {
            machine.mirror(&format!("/spec/{field}"), PoolView(pool).machine_spec().get(field));
        }
        crate::controllers::inherit::inherit(&mut machine, PoolView(pool).machine_metadata());
        machine.set_label(names::CLUSTER_NAME, &cluster.name);
        machine.set_label(names::POOL_NAME, &label);
        machine.set_owner(pool, true);
        machine.add_finalizer(names::MACHINE_FINALIZER);
        decision.writes.push(Write::Create(machine));
    }
}
