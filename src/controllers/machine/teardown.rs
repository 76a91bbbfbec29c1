//! The order in which a Machine is taken apart.

use std::collections::BTreeMap;
use std::fmt;

use jiff::{SignedDuration, Timestamp};

use super::parts;
use crate::api::contract;
use crate::api::view::{ClusterView, MachineView};
use crate::controllers::workload::NodeView;
use crate::live::Live;
use crate::object::{Json, Key, Object, edit, names};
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
            Self::Hooks { .. } => MachineView::AT_PRE_TERMINATE_HOOK,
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
                let work = match chore {
                    Chore::Drain => "draining the Node",
                    Chore::Detach => "waiting for volumes to detach",
                    Chore::DeleteNode => "deleting the Node",
                };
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
    let has_node = has_node_to_clear(machine, live, view);
    if has_node && let Some(stage) = hooks(machine, names::PRE_DRAIN_HOOK) {
        return stage;
    }

    // An infrastructure kind that is not listed yet may well have a running server.
    let infrastructure = MachineView(machine).infrastructure();
    let is_running = infrastructure.as_ref().is_some_and(|key| {
        !live.listed.contains(&key.kind) || live.get(key).is_some_and(|part| !part.is_terminating())
    });
    if has_node && is_running && !MachineView(machine).is_at_pre_terminate_hook() {
        for (chore, exclusion) in
            [(Chore::Drain, names::EXCLUDE_DRAIN), (Chore::Detach, names::EXCLUDE_DETACH)]
        {
            if machine.annotation(exclusion).is_none()
                && let Some(stage) = pending(machine, chore, attempts, now)
            {
                return stage;
            }
        }
    }
    if let Some(stage) = hooks(machine, names::PRE_TERMINATE_HOOK) {
        return stage;
    }

    let mut remains = |key: &Key| {
        !live.get(key).is_some_and(|part| parts::belongs_elsewhere(part, machine))
            && !decision.dispose(live, key)
    };
    if let Some(key) = infrastructure
        && remains(&key)
    {
        return Stage::Infrastructure(key);
    }
    if let Some(key) = MachineView(machine).bootstrap_config()
        && remains(&key)
    {
        return Stage::Bootstrap(key);
    }
    if has_node && let Some(stage) = pending(machine, Chore::DeleteNode, attempts, now) {
        return stage;
    }

    decision.writes.extend(edit::release(machine, names::MACHINE_FINALIZER));
    Stage::Done
}

fn hooks(machine: &Object, prefix: &str) -> Option<Stage> {
    let names: Vec<String> =
        MachineView(machine).hooks(prefix).into_iter().map(str::to_owned).collect();
    if names.is_empty() {
        return None;
    }
    Some(Stage::Hooks { is_before_drain: prefix == names::PRE_DRAIN_HOOK, names })
}

/// `None` for a chore that is done, or whose time has run out.
fn pending(machine: &Object, chore: Chore, attempts: &Attempts, now: Timestamp) -> Option<Stage> {
    let is_tried_enough = chore != Chore::DeleteNode
        || attempts.node_failed_at.is_some_and(|first| now.duration_since(first) >= NODE_TRIED_FOR);
    match attempts.obstacles.get(&chore) {
        Some(None) => None,
        _ if is_tried_enough && has_timed_out(machine, chore, now) => None,
        attempt => Some(Stage::Chore(chore, attempt.cloned().flatten())),
    }
}

fn has_timed_out(machine: &Object, chore: Chore, now: Timestamp) -> bool {
    let (since, timeout, default) = match chore {
        Chore::Drain => ("/status/deletion/nodeDrainStartTime", "nodeDrainTimeoutSeconds", 0),
        Chore::Detach => (
            "/status/deletion/waitForNodeVolumeDetachStartTime",
            "nodeVolumeDetachTimeoutSeconds",
            0,
        ),
        Chore::DeleteNode => {
            ("/metadata/deletionTimestamp", "nodeDeletionTimeoutSeconds", NODE_DELETION_SECONDS)
        }
    };

    // Zero is for ever.
    let seconds = machine.count(&format!("/spec/deletion/{timeout}")).unwrap_or(default);
    let limit = SignedDuration::from_secs(seconds.into());
    seconds > 0 && machine.time(since).is_some_and(|since| now.duration_since(since) >= limit)
}

/// Whether there may be a Node, in a cluster that is going to outlive it.
fn has_node_to_clear(machine: &Object, live: &Live, view: &NodeView) -> bool {
    let Some(cluster) = live.cluster_of(machine) else { return false };
    let plane = ClusterView(cluster).control_plane().and_then(|plane| live.get(&plane));
    let stays = |other: &Object| MachineView(other).is_control_plane() && !other.is_terminating();
    let is_last = MachineView(machine).is_control_plane()
        && !live.members(cluster.identity()).any(|other| stays(other));
    if is_last || cluster.is_terminating() || plane.is_some_and(|plane| plane.is_terminating()) {
        return false;
    }

    match view {
        NodeView::Absent => false,
        NodeView::Unreachable(_) => {
            let has_run = ClusterView(cluster).is_control_plane_initialized()
                || MachineView(machine).has_joined();
            has_run && contract::provider_id(machine).is_some()
        }
        NodeView::Ambiguous | NodeView::Present(_) => true,
    }
}
