//! What a drain does to each Pod.

use jiff::{SignedDuration, Timestamp};

use crate::object::condition::ConditionStatus;
use crate::object::{Json, Key, Object, names};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Stays,
    /// Waited for, but not evicted.
    Finishes,
    Leaving,
    Evicted,
}

pub fn is_unreachable(node: &Object) -> bool {
    node.items("/status/conditions").iter().any(|condition| {
        condition["type"] == "Ready"
            && condition.typed("/status").ok() == Some(ConditionStatus::Unknown)
    })
}

pub fn fate(
    pod: &Object,
    node: &Object,
    is_daemon_set: impl Fn(&Key) -> bool,
    now: Timestamp,
) -> Fate {
    let is_finished = matches!(pod.text("/status/phase"), Some("Succeeded" | "Failed"));
    let is_daemon = !is_finished && pod.controller().is_some_and(|owner| is_daemon_set(&owner));
    let label = pod.label(names::DRAIN).map(str::to_ascii_lowercase);
    // No kubelet is left to confirm that the Pod has stopped.
    let is_abandoned = |deadline: Timestamp| {
        is_unreachable(node) && now.duration_since(deadline) > SignedDuration::from_secs(1)
    };

    match (label.as_deref(), pod.time("/metadata/deletionTimestamp")) {
        _ if is_daemon || pod.annotation("kubernetes.io/config.mirror").is_some() => Fate::Stays,
        (Some("skip"), _) => Fate::Stays,
        (_, Some(deadline)) if is_abandoned(deadline) => Fate::Stays,
        (_, Some(_)) => Fate::Leaving,
        (Some("wait-completed"), None) if is_finished => Fate::Stays,
        (Some("wait-completed"), None) => Fate::Finishes,
        _ => Fate::Evicted,
    }
}
