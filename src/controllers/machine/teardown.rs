//! The order in which a Machine is taken apart.

use std::collections::BTreeMap;
use std::fmt;

use jiff::{SignedDuration, Timestamp};

use super::parts;
use crate::controllers::workload::NodeView;
use crate::live::Live;
use crate::object::{Json, Key, Object, edit, kinds, names, reference};
use crate::reconcile::Decision;

const NODE_DELETION_SECONDS: u32 = 10;
/// The steps before it have most often used up the Node's timeout, so it is tried this long however
/// late.
const NODE_TRIED_FOR: SignedDuration = SignedDuration::from_secs(10);

/// Work in the workload cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Chore {
    Drain,
    Detach,
    DeleteNode,
}

#[derive(Default)]
pub struct Attempts {
    /// The chores that this pass has tried, each with what is still in its way.
    pub obstacles: BTreeMap<Chore, Option<String>>,
    /// When this process first failed to delete the Node.
    pub node_failed_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    Hooks {
        is_before_drain: bool,
        names: Vec<String>,
    },
    /// Without an obstacle, it has yet to be tried.
    Chore(Chore, Option<String>),
    Infrastructure(Key),
    Bootstrap(Key),
    Done,
}

impl Stage {
    /// Upstream's reasons for the condition `Deleting`.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Hooks { is_before_drain: true, .. } => "WaitingForPreDrainHook",
            Self::Hooks { .. } => "WaitingForPreTerminateHook",
            Self::Chore(Chore::Drain, _) => "DrainingNode",
            Self::Chore(Chore::Detach, _) => "WaitingForVolumeDetach",
            Self::Chore(Chore::DeleteNode, _) => "DeletingNode",
            Self::Infrastructure(_) => "WaitingForInfrastructureDeletion",
            Self::Bootstrap(_) => "WaitingForBootstrapDeletion",
            Self::Done => "DeletionCompleted",
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hooks { names, .. } => write!(out, "waiting for the hooks {}", names.join(", ")),
            Self::Chore(chore, obstacle) => {
                let work =
                    ["draining the Node", "waiting for volumes to detach", "deleting the Node"]
                        [*chore as usize];
                write!(out, "{work}: {}", obstacle.as_deref().unwrap_or("about to start"))
            }
            Self::Infrastructure(key) | Self::Bootstrap(key) => {
                write!(out, "waiting for {key} to go")
            }
            Self::Done => write!(out, "done"),
        }
    }
}

pub fn due(
    machine: &Object,
    live: &Live,
    view: &NodeView,
    attempts: &Attempts,
    now: Timestamp,
) -> Option<Chore> {
    match advance(machine, live, view, attempts, now, &mut Decision::default()) {
        Stage::Chore(chore, None) => Some(chore),
        _ => None,
    }
}

pub fn advance(
    machine: &Object,
    live: &Live,
    view: &NodeView,
    attempts: &Attempts,
    now: Timestamp,
    decision: &mut Decision,
) -> Stage {
    let [bootstrap, infrastructure] = parts::keys(machine);
    let hooks = |prefix: &str| {
        let names: Vec<String> = machine
            .entries("/metadata/annotations")
            .map(|(name, _)| name.clone())
            .filter(|name| name.starts_with(prefix))
            .collect();
        (!names.is_empty())
            .then(|| Stage::Hooks { is_before_drain: prefix == names::PRE_DRAIN_HOOK, names })
    };
    let pending = |chore: Chore, since: &str, seconds: Option<u32>| {
        let limit = seconds
            .filter(|seconds| *seconds > 0)
            .map(|seconds| SignedDuration::from_secs(seconds.into()));
        let is_over = machine
            .time(since)
            .zip(limit)
            .is_some_and(|(since, limit)| now.duration_since(since) >= limit);
        let is_tried = attempts
            .node_failed_at
            .is_some_and(|first| now.duration_since(first) >= NODE_TRIED_FOR);
        match attempts.obstacles.get(&chore) {
            Some(None) => None,
            _ if is_over && (chore != Chore::DeleteNode || is_tried) => None,
            attempt => Some(Stage::Chore(chore, attempt.cloned().flatten())),
        }
    };
    let timeout = |field: &str| machine.count(&format!("/spec/deletion/{field}"));
    let has_node = has_node_to_clear(machine, live, view);
    // An infrastructure kind that is not listed yet may well have a running server.
    let is_running = infrastructure.as_ref().is_some_and(|key| {
        !live.listed.contains(&key.kind) || live.get(key).is_some_and(|part| !part.is_terminating())
    });
    let is_past = machine
        .condition("Deleting")
        .is_some_and(|deleting| deleting.reason == "WaitingForPreTerminateHook");
    let may = |exclusion: &str| {
        has_node && is_running && !is_past && machine.annotation(exclusion).is_none()
    };
    let stage = hooks(names::PRE_DRAIN_HOOK)
        .filter(|_| has_node)
        .or_else(|| {
            pending(
                Chore::Drain,
                "/status/deletion/nodeDrainStartTime",
                timeout("nodeDrainTimeoutSeconds"),
            )
            .filter(|_| may(names::EXCLUDE_DRAIN))
        })
        .or_else(|| {
            let stage = pending(
                Chore::Detach,
                "/status/deletion/waitForNodeVolumeDetachStartTime",
                timeout("nodeVolumeDetachTimeoutSeconds"),
            );
            stage.filter(|_| may(names::EXCLUDE_DETACH))
        })
        .or_else(|| hooks(names::PRE_TERMINATE_HOOK));
    let mut remains = |key: &Key| {
        !live.get(key).is_some_and(|part| parts::belongs_elsewhere(part, machine))
            && !decision.dispose(live, key)
    };
    let stage = stage
        .or_else(|| infrastructure.filter(&mut remains).map(Stage::Infrastructure))
        .or_else(|| bootstrap.filter(&mut remains).map(Stage::Bootstrap))
        .or_else(|| {
            let seconds = timeout("nodeDeletionTimeoutSeconds").or(Some(NODE_DELETION_SECONDS));
            pending(Chore::DeleteNode, "/metadata/deletionTimestamp", seconds).filter(|_| has_node)
        });
    stage.unwrap_or_else(|| {
        decision.writes.extend(edit::release(machine, names::MACHINE_FINALIZER));
        Stage::Done
    })
}

/// Whether there may be a Node, in a cluster that is going to outlive it.
fn has_node_to_clear(machine: &Object, live: &Live, view: &NodeView) -> bool {
    let Some(cluster) = machine
        .cluster()
        .and_then(|cluster| live.get(&cluster))
        .filter(|cluster| !cluster.is_terminating())
    else {
        return false;
    };
    let plane =
        reference::target(cluster, "/spec/controlPlaneRef").and_then(|plane| live.get(&plane));
    let is_member =
        |other: &Object| other.is(&kinds::MACHINE) && other.label(names::CONTROL_PLANE).is_some();
    let is_last = is_member(machine)
        && !live.members(&cluster.key()).any(|other| is_member(other) && !other.is_terminating());
    let may_exist = match view {
        NodeView::Absent => false,
        NodeView::Unreachable(_) => {
            let has_run = cluster.flag("/status/initialization/controlPlaneInitialized")
                || !machine["status"]["nodeRef"].is_null();
            has_run && crate::api::contract::provider_id(machine).is_some()
        }
        NodeView::Ambiguous | NodeView::Present(_) => true,
    };
    may_exist && !is_last && !plane.is_some_and(|plane| plane.is_terminating())
}
