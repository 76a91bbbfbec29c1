//! What conditions say is wrong with an object.

use serde_json::Value;

use crate::api::view::ClusterView;
use crate::live::Live;
use crate::object::condition::{
    AVAILABLE, ConditionStatus, DELETING, READY, ROLLING_OUT, SCALING_DOWN, SCALING_UP,
};
use crate::object::{Json, Object};

const GATES: &str = "/spec/availabilityGates";

/// The one reason why an object is not at rest.
pub fn reason(object: &Object) -> Option<String> {
    let troubles = [
        ("Paused", ConditionStatus::True),
        (DELETING, ConditionStatus::True),
        (ROLLING_OUT, ConditionStatus::True),
        (SCALING_UP, ConditionStatus::True),
        (SCALING_DOWN, ConditionStatus::True),
        (AVAILABLE, ConditionStatus::False),
    ];
    let trouble = troubles.into_iter().find_map(|(name, status)| {
        object.condition(name).filter(|condition| condition.status == status)
    });
    let Some(trouble) = trouble else {
        let silence = "no reconciler has reported on it yet";
        return if object.has_status() { None } else { Some(silence.to_owned()) };
    };
    if !trouble.message.is_empty() {
        return Some(trouble.message);
    }

    // Upstream leaves a Machine's `Available` without a message, and explains in `Ready`.
    match object.condition(READY) {
        Some(ready) if !object.is_true(READY) && !ready.message.is_empty() => Some(ready.message),
        _ => Some(trouble.reason),
    }
}

/// The conditions that a Cluster's `availabilityGates` name, or else its class's, each with the
/// status that it has to have.
pub fn availability_gates<'a>(
    cluster: &'a Object,
    live: &'a Live,
) -> Vec<(&'a str, ConditionStatus)> {
    let class = ClusterView(cluster).class().and_then(|class| live.get(&class));
    let gates = match class {
        Some(class) if !cluster.has(GATES) => class.items(GATES),
        _ => cluster.items(GATES),
    };
    gates.iter().filter_map(gate).collect()
}

/// Reads an item of `availabilityGates` or `readinessGates`.
pub fn gate(item: &Value) -> Option<(&str, ConditionStatus)> {
    let is_negative = item["polarity"] == "Negative";
    let wanted = if is_negative { ConditionStatus::False } else { ConditionStatus::True };
    Some((item.text("/conditionType")?, wanted))
}

pub fn closed_gate(cluster: &Object, live: &Live) -> Option<String> {
    let mut gates = availability_gates(cluster, live).into_iter();
    let (name, _) = gates.find(|(name, wanted)| cluster.condition_status(name) != *wanted)?;
    Some(match cluster.condition(name).filter(|condition| !condition.message.is_empty()) {
        Some(condition) => format!("{name}: {}", condition.message),
        None => format!("waiting for the condition {name}"),
    })
}
