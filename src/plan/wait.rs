//! What is applied or due, and not yet done.

use std::fmt;

use crate::fleet::rollout;
use crate::object::{Key, kinds};

#[derive(Clone, Debug, PartialEq)]
pub struct Waiting {
    pub key: Key,
    pub reason: SyncWait,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SyncWait {
    Reconciler,
    Rollout(rollout::RolloutWait),
    Provisioning,
    Upgrade,
    Deletion,
    /// A cluster that later stages wait for.
    Stage,
    /// A class, for its Clusters to move to its new revision.
    Clusters,
    /// The remaining ones say why an object that Git has dropped is still there.
    UsedBy(Key),
    Teardown(Key),
    Successor(Key),
    Turn,
    Occupied(Key),
    /// As `Occupied`, by an object of a kind that is not followed.
    Foreign(Key),
    /// Why nobody can tell whether a namespace is vacant.
    Unseen(String),
}

impl Waiting {
    /// Machines are listed first, then deletions, then pools and Clusters.
    pub(super) fn rank(&self) -> (u8, &Key) {
        if self.reason == SyncWait::Deletion || self.reason.is_postponed_deletion() {
            (1, &self.key)
        } else if self.key.kind.is_pool() || self.key.kind == kinds::CLUSTER {
            (2, &self.key)
        } else {
            (0, &self.key)
        }
    }
}

impl SyncWait {
    /// Whether it ends without anyone's help.
    /// What waits on another object leaves the answer to that one.
    pub fn is_progress(&self) -> bool {
        use rollout::RolloutWait::{Outdated, Paused};
        !self.is_postponed_deletion()
            && !matches!(self, Self::Rollout(Outdated(_) | Paused) | Self::Clusters)
    }

    /// The object that it waits for.
    pub(super) fn other_mut(&mut self) -> Option<&mut Key> {
        match self {
            Self::UsedBy(other)
            | Self::Teardown(other)
            | Self::Successor(other)
            | Self::Occupied(other)
            | Self::Foreign(other) => Some(other),
            Self::Reconciler
            | Self::Rollout(_)
            | Self::Provisioning
            | Self::Upgrade
            | Self::Deletion
            | Self::Stage
            | Self::Clusters
            | Self::Turn
            | Self::Unseen(_) => None,
        }
    }

    pub fn is_postponed_deletion(&self) -> bool {
        matches!(
            self,
            Self::UsedBy(_)
                | Self::Teardown(_)
                | Self::Successor(_)
                | Self::Turn
                | Self::Occupied(_)
                | Self::Foreign(_)
                | Self::Unseen(_)
        )
    }
}

impl fmt::Display for SyncWait {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reconciler => write!(out, "waiting for its reconciler to act"),
            Self::Rollout(wait) => write!(out, "{wait}"),
            Self::Provisioning => write!(out, "being provisioned"),
            Self::Upgrade => write!(out, "not yet at its version and size"),
            Self::Deletion => write!(out, "being deleted"),
            Self::Stage => write!(out, "has to roll and soak before the next stage"),
            Self::Clusters => {
                write!(out, "edited once its Clusters have moved to the new revision")
            }
            Self::UsedBy(user) => write!(out, "deleted once {user} no longer uses it"),
            Self::Teardown(cluster) => write!(out, "deleted once {cluster} is gone"),
            Self::Successor(pool) => write!(out, "deleted once {pool} is available"),
            Self::Turn => write!(out, "deleted in its turn"),
            Self::Occupied(object) | Self::Foreign(object) => {
                write!(out, "deleted once it no longer holds {object}")
            }
            Self::Unseen(cause) => {
                write!(out, "kept, since it may hold others' objects ({cause}); delete it by hand")
            }
        }
    }
}
