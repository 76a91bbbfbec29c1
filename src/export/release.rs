//! Drops an agent's ownership of a cluster, and changes nothing else.

use serde_json::{Value, json};

use crate::desired::Desired;
use crate::live::Live;
use crate::object::managed_fields::is_our_entry;
use crate::object::{Key, Object, Write, kinds, names};
use crate::plan::Agent;
use crate::plan::dependencies::membership::Membership;

/// The Cluster comes last: while it is the agent's, its guard keeps the rest from being pruned.
/// That guard also keeps what belongs to no cluster, so those go too.
/// The agent takes back any that Git still has.
pub fn order(live: &Live, agent: &Agent, cluster: &Key) -> Vec<Key> {
    let membership = Membership::of(&Desired::default(), live, agent);
    let is_its = |key: &Key| match Vec::from_iter(membership.clusters(key))[..] {
        [] if key.kind == kinds::NAMESPACE => key.name == cluster.namespace,
        [] => key.namespace.is_empty() || key.namespace == cluster.namespace,
        [only] => only == cluster,
        _ => false,
    };
    let owned =
        live.all().filter(|(key, object)| agent.owns(object) && *key != cluster && is_its(key));
    owned.map(|(key, _)| key).chain([cluster]).cloned().collect()
}

pub fn write(object: &Object, agent: &Agent) -> Option<Write> {
    let mut entries = object.managed_fields();
    entries.retain(|entry| !is_our_entry(entry, &agent.field_manager()));
    // An empty list would be taken for no change.
    if entries.is_empty() {
        entries.push(json!({}));
    }

    let annotations: Value =
        names::BOOKKEEPING.into_iter().map(|name| (name, Value::Null)).collect();
    let metadata = json!({
        "resourceVersion": object.resource_version(),
        "managedFields": entries,
        "annotations": annotations,
    });
    if agent.owns(object) {
        Some(Write::Patch(object.key(), json!({"metadata": metadata})))
    } else {
        None
    }
}
