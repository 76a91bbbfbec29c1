//! What a drain does to each Pod.

use jiff::{SignedDuration, Timestamp};

use crate::api::types::drain_rule::{Behavior, Drain, DrainRuleSpec, MachineSelector, PodSelector};
use crate::api::types::pool::Selector;
use crate::live::Live;
use crate::object::condition::ConditionStatus;
use crate::object::{Json, Key, Object, kinds, names};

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

/// The MachineDrainRules of one Machine, in the order of their names.
#[derive(Default)]
pub struct Rules(Vec<DrainRuleSpec>);

impl Rules {
    pub fn of(machine: &Object, live: &Live) -> Self {
        let selects = |it: &MachineSelector| {
            let of_cluster =
                |wanted: &Selector| live.cluster_of(machine).is_some_and(|it| wanted.matches(it));
            it.selector.as_ref().is_none_or(|it| it.matches(machine))
                && it.cluster_selector.as_ref().is_none_or(of_cluster)
        };
        let all = live.in_namespace(&kinds::DRAIN_RULE, machine.namespace());
        let all = all.filter_map(|rule| rule.typed::<DrainRuleSpec>("/spec").ok());
        Self(all.filter(|rule| is_any(rule.machines.as_deref(), selects)).collect())
    }

    pub fn need_namespaces(&self) -> bool {
        self.0
            .iter()
            .flat_map(|rule| rule.pods.iter().flatten())
            .any(|it| it.namespace_selector.is_some())
    }

    /// What the first that selects the Pod says.
    pub fn on(&self, pod: &Object, namespaces: &[Object]) -> Option<Drain> {
        let selects = |it: &PodSelector| {
            let namespace = namespaces.iter().find(|it| it.name() == pod.namespace());
            let of_namespace = |wanted: &Selector| namespace.is_some_and(|it| wanted.matches(it));
            it.selector.as_ref().is_none_or(|it| it.matches(pod))
                && it.namespace_selector.as_ref().is_none_or(of_namespace)
        };
        self.0.iter().find(|rule| is_any(rule.pods.as_deref(), selects)).map(|rule| rule.drain)
    }
}

/// No selector at all selects everything.
fn is_any<T>(selectors: Option<&[T]>, selects: impl Fn(&T) -> bool) -> bool {
    selectors.is_none_or(|all| all.is_empty() || all.iter().any(selects))
}

/// The Pod's own label counts before `rule`.
pub fn fate(
    pod: &Object,
    node: &Object,
    rule: Option<Drain>,
    is_daemon_set: impl Fn(&Key) -> bool,
    now: Timestamp,
) -> Fate {
    let is_finished = matches!(pod.text("/status/phase"), Some("Succeeded" | "Failed"));
    let is_daemon = !is_finished && pod.controller().is_some_and(|owner| is_daemon_set(&owner));
    let behavior = match pod.label(names::DRAIN).map(str::to_ascii_lowercase).as_deref() {
        Some("skip") => Behavior::Skip,
        Some("wait-completed") => Behavior::WaitCompleted,
        _ => rule.map_or(Behavior::Drain, |rule| rule.behavior),
    };
    // No kubelet is left to confirm that the Pod has stopped.
    let is_abandoned = |deadline: Timestamp| {
        is_unreachable(node) && now.duration_since(deadline) > SignedDuration::from_secs(1)
    };

    match (behavior, pod.time("/metadata/deletionTimestamp")) {
        _ if is_daemon || pod.annotation("kubernetes.io/config.mirror").is_some() => Fate::Stays,
        (Behavior::Skip, _) => Fate::Stays,
        (_, Some(deadline)) if is_abandoned(deadline) => Fate::Stays,
        (_, Some(_)) => Fate::Leaving,
        (Behavior::WaitCompleted, None) if is_finished => Fate::Stays,
        (Behavior::WaitCompleted, None) => Fate::Finishes,
        _ => Fate::Evicted,
    }
}
