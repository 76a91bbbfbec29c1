//! Why a change is not made. A reason is data, and becomes a sentence only when it is shown.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::guards::drift::HeldDrift;
use super::guards::halt::Halt;
use super::pacing::Obstacle;
use super::removal::Objection;
use crate::object::Key;

#[derive(Clone, Debug, PartialEq)]
pub struct Hold {
    pub cluster: Option<Key>,
    pub reason: HoldReason,
}

#[derive(Clone, Debug, PartialEq)]
pub enum HoldReason {
    TooManyRemoved { count: u64, most: u32 },
    UnknownRemoved { pool: Key, most: u32 },
    Removal { object: Key, objection: Objection, approval: Option<String> },
    Successor { pool: Key, successor: Key },
    Turn { pool: Key, obstacle: Obstacle },
    EmptySource,
    Error { doomed: Key },
    SharedPart { cluster: Key, part: Key, other: Key },
    Halt { object: Key, halt: Halt },
    Drift { object: Key, drift: HeldDrift },
}

/// What programs know a hold by. The names are published.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Guard {
    AllowDelete,
    MaxShrink,
    Unread,
    Victim,
    OnlyLive,
    EmptySource,
    SharedPart,
    Vanished,
    Terminating,
    Paused,
    Suspended,
    MaxRemoved,
    AdoptOnly,
    HandOver,
    Drift,
    Contested,
    VersionSkew,
    MaxFailed,
    Stage,
    Approval,
    Window,
    ControlPlaneFirst,
    MaxPoolsPerCluster,
    MaxClusters,
    Successor,
    Error,
}

impl Guard {
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }

    /// Whether the hold ends in time, with nobody's help.
    pub fn is_pacing(self) -> bool {
        matches!(
            self,
            Self::Window
                | Self::Stage
                | Self::ControlPlaneFirst
                | Self::MaxPoolsPerCluster
                | Self::MaxClusters
                | Self::Successor
        )
    }
}

impl Hold {
    pub fn guard(&self) -> Guard {
        match &self.reason {
            HoldReason::TooManyRemoved { .. } | HoldReason::UnknownRemoved { .. } => {
                Guard::MaxRemoved
            }
            HoldReason::Removal { objection, .. } => objection.guard(),
            HoldReason::Successor { .. } => Guard::Successor,
            HoldReason::Turn { obstacle, .. } => obstacle.guard(),
            HoldReason::EmptySource => Guard::EmptySource,
            HoldReason::Error { .. } => Guard::Error,
            HoldReason::SharedPart { .. } => Guard::SharedPart,
            HoldReason::Halt { halt, .. } => halt.guard(),
            HoldReason::Drift { drift, .. } => drift.guard(),
        }
    }

    /// Whether it holds the start of a rollout, and nothing else.
    pub fn is_of_a_turn(&self) -> bool {
        matches!(self.reason, HoldReason::Turn { .. } | HoldReason::Successor { .. })
    }

    /// The code that lifts it.
    pub fn approval(&self) -> Option<&str> {
        match &self.reason {
            HoldReason::Removal { approval, .. } => approval.as_deref(),
            HoldReason::Turn { obstacle, .. } => obstacle.approval(),
            _ => None,
        }
    }

    /// The size that the object would shrink to, if it is held for that.
    pub fn held_size(&self) -> Option<u32> {
        match self.reason {
            HoldReason::Removal { objection: Objection::Loss { to, .. }, .. } => Some(to),
            _ => None,
        }
    }

    /// Holds are listed by this, and otherwise by cluster. The first is the agent's headline.
    pub(super) fn rank(&self) -> (u8, Option<&Key>) {
        match &self.reason {
            HoldReason::TooManyRemoved { .. } | HoldReason::UnknownRemoved { .. } => (0, None),
            HoldReason::Removal { .. } if self.guard() == Guard::AllowDelete => (4, None),
            HoldReason::Removal { .. } => (1, None),
            HoldReason::Turn { .. } | HoldReason::Successor { .. } => (2, None),
            HoldReason::EmptySource | HoldReason::Error { .. } => (3, None),
            HoldReason::SharedPart { .. } => (4, None),
            HoldReason::Halt { object, .. } => (5, Some(object)),
            HoldReason::Drift { object, .. } => (6, Some(object)),
        }
    }

    /// Every text in it that comes from a user, and so may hold a secret.
    pub(super) fn texts_mut(&mut self) -> Vec<&mut String> {
        let (keys, mut texts): (Vec<&mut Key>, Vec<&mut String>) = match &mut self.reason {
            HoldReason::TooManyRemoved { .. } | HoldReason::EmptySource => Default::default(),
            HoldReason::UnknownRemoved { pool, .. } => (vec![pool], Vec::new()),
            HoldReason::Error { doomed } => (vec![doomed], Vec::new()),
            HoldReason::Turn { pool, obstacle } => (vec![pool], obstacle.texts_mut()),
            HoldReason::Removal { object, objection, .. } => (vec![object], objection.texts_mut()),
            HoldReason::Successor { pool, successor } => (vec![pool, successor], Vec::new()),
            HoldReason::SharedPart { cluster, part, other } => {
                (vec![cluster, part, other], Vec::new())
            }
            HoldReason::Halt { object, halt } => (vec![object], halt.texts_mut()),
            HoldReason::Drift { object, drift } => (vec![object], drift.texts_mut()),
        };
        texts.extend(keys.into_iter().chain(&mut self.cluster).flat_map(Key::texts_mut));
        texts
    }
}

impl fmt::Display for Hold {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.reason {
            HoldReason::TooManyRemoved { count, most } => {
                write!(out, "{count} machines would be removed, and --max-removed allows {most}")
            }
            HoldReason::UnknownRemoved { pool, most } => write!(
                out,
                "what {pool} would lose is unknown, so it may be over --max-removed {most}"
            ),
            HoldReason::Removal { object, objection, approval } => {
                objection.explain(object, out)?;
                approval.iter().try_for_each(|code| write!(out, ", or approve {code}"))
            }
            HoldReason::Successor { pool, successor } => {
                write!(out, "{pool} shrinks once {successor} is available")
            }
            HoldReason::Turn { pool, obstacle } => write!(out, "{pool} {obstacle}"),
            HoldReason::Error { doomed } => write!(
                out,
                "{doomed} is no longer in Git, and stays until the errors that may concern it are \
                 mended"
            ),
            HoldReason::EmptySource => write!(
                out,
                "the source holds no objects, so nothing is deleted; check --path, \
                 or name the Clusters under allowDelete in remuda.yaml"
            ),
            HoldReason::SharedPart { cluster, part, other } => write!(
                out,
                "{cluster} stays, since its teardown would delete {part}, on which {other} is \
                 built too; with kubectl, point its reference at a name that nothing has, and \
                 take its owner reference off that object"
            ),
            HoldReason::Halt { object, halt } => halt.explain(object, out),
            HoldReason::Drift { object, drift } => write!(out, "{object}: {drift}"),
        }
    }
}
