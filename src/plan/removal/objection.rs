//! Why a removal is held, and what lifts the hold.

use std::fmt;

use super::consent::Claim;
use super::limits::Breach;
use crate::object::{Key, names};
use crate::plan::Guard;

/// One removal, and what stands against it.
#[derive(Clone)]
pub struct Case {
    pub cluster: Option<Key>,
    pub object: Key,
    pub claim: Claim,
    pub objection: Objection,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Objection {
    Loss {
        from: u32,
        to: u32,
        breach: Breach,
        is_spent: bool,
    },
    MisnamedVictim {
        from: u32,
        name: String,
    },
    NeedsAllowDelete {
        is_spent: bool,
    },
    /// It is a HelmRelease or the like, and its controller would delete this Cluster.
    MadeCluster {
        cluster: Key,
    },
    StillDeclared {
        file: String,
    },
    EmptyFile {
        file: String,
    },
    OtherPath {
        former: String,
    },
    OtherRepository,
    OnlyLive {
        fields: Vec<String>,
    },
}

/// Holds of one gravity share a code, so the code for a scale-down never destroys a Cluster.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gravity {
    Removal,
    Teardown,
}

impl Objection {
    pub fn guard(&self) -> Guard {
        match self {
            Self::Loss { .. } => Guard::MaxShrink,
            Self::MisnamedVictim { .. } => Guard::Victim,
            Self::OnlyLive { .. } => Guard::OnlyLive,
            Self::NeedsAllowDelete { .. } | Self::MadeCluster { .. } => Guard::AllowDelete,
            Self::StillDeclared { .. }
            | Self::EmptyFile { .. }
            | Self::OtherPath { .. }
            | Self::OtherRepository => Guard::Unread,
        }
    }

    /// `None` for one that no approval lifts.
    pub(super) fn gravity(&self) -> Option<Gravity> {
        match self.guard() {
            Guard::Victim => None,
            Guard::AllowDelete => Some(Gravity::Teardown),
            _ => Some(Gravity::Removal),
        }
    }

    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Loss { .. } | Self::NeedsAllowDelete { .. } | Self::OtherRepository => Vec::new(),
            Self::OnlyLive { fields } => fields.iter_mut().collect(),
            Self::MadeCluster { cluster } => cluster.texts_mut().into(),
            Self::MisnamedVictim { name: text, .. }
            | Self::StillDeclared { file: text }
            | Self::EmptyFile { file: text }
            | Self::OtherPath { former: text } => vec![text],
        }
    }

    /// It ends with the first way out. An approval is the second.
    pub fn explain(&self, object: &Key, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = object.path();
        match self {
            Self::Loss { from, breach, is_spent: true, .. } => write!(
                out,
                "{object} stays at {from}: {breach}; its entry in allowShrink is from before this \
                 change, so take that out and put it back in a later commit"
            ),
            Self::Loss { from, to, breach, .. } => write!(
                out,
                "{object} stays at {from}: {breach}; to go ahead, add {{pool: {path}, to: {to}}} \
                 to allowShrink in remuda.yaml"
            ),
            Self::MisnamedVictim { from, name } => write!(
                out,
                "{object} stays at {from}: {} names {name}, which is none of its machines, so \
                 another would go; correct the name or take it out",
                names::DELETE_MACHINES
            ),
            Self::NeedsAllowDelete { is_spent: true } => write!(
                out,
                "{object} is no longer in Git, and stays with all its machines; its entry in \
                 allowDelete is older than it is, so take that out and put it back in a later commit"
            ),
            Self::NeedsAllowDelete { .. } => write!(
                out,
                "{object} is no longer in Git, and stays with all its machines; to destroy it, add \
                 {path} to allowDelete in remuda.yaml"
            ),
            Self::MadeCluster { cluster } => write!(
                out,
                "{object} is no longer in Git, and stays, since {cluster} would go with it; to \
                 destroy that, add {} to allowDelete in remuda.yaml",
                cluster.path()
            ),
            Self::OnlyLive { fields } => write!(
                out,
                "{object} does not roll: its new machines would lack {}, which only the adopted \
                 template has; state that in Git",
                fields.join(", ")
            ),
            Self::StillDeclared { file } => write!(
                out,
                "{object} stays: {file} declares it, but is not read; have that file read, or take \
                 the object out of it"
            ),
            Self::EmptyFile { file } => write!(
                out,
                "{object} stays: {file} is empty, and may have held it; restore that file or \
                 delete it"
            ),
            Self::OtherRepository => write!(
                out,
                "{object} stays: it was applied from another repository; sync that one, or give \
                 this one an agent of its own with --name"
            ),
            Self::OtherPath { former } => write!(
                out,
                "{object} stays: it was applied from /{former} in the repository, and this is \
                 another path; sync that one"
            ),
        }
    }
}
