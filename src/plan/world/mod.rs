//! What a plan is made against: a [server](server), or one that is [imagined](imagined) from an
//! earlier commit.
//!
//! Both hold objects. Every question to which they give different answers is a method here, so no
//! other step knows which of them it has.

mod imagined;
mod server;

use std::sync::Arc;

use jiff::Timestamp;

pub use self::imagined::Imagined;
use super::forecast::Changes;
use super::pool::PlannedPool;
use super::{PlanInput, PoolForecast};
use crate::api::view::PoolView;
use crate::fleet::Set;
use crate::fleet::control_plane::Plane;
use crate::live::{Catalog, Live, Tenancy};
use crate::object::{Key, Kind, Object};

pub trait World: Sync {
    fn objects(&self) -> &Live;

    /// The object as a server has returned it, so that its status and its field managers are facts.
    fn observed(&self, key: &Key) -> Option<&Object>;

    fn coverage(&self, kind: &Kind) -> Coverage;

    /// The kinds that are served, where that is known.
    fn catalog(&self) -> Option<&Catalog>;

    /// What a namespace holds besides the objects that are known.
    fn tenancy(&self, namespace: &str) -> Tenancy;

    /// Whether an object that Git has dropped still keeps what it refers to.
    fn outlasts_the_plan(&self, dropped: &Object) -> bool;

    /// The machines that go if `object` is deleted.
    fn census(&self, object: &Object) -> Census;

    /// The sets of a MachineDeployment, or a MachineSet itself.
    fn sets(&self, pool: &Object, now: Timestamp) -> Vec<Set>;

    /// A KubeadmControlPlane as it will be once `outcome` is applied, with today's machines.
    fn plane(&self, input: PlanInput, outcome: &Object, cluster: &str) -> Plane;

    /// How many of a pool's machines get a template's edit without being replaced.
    fn updated_in_place(&self, input: PlanInput, pool: &PlannedPool, changes: &Changes) -> u32;

    /// Turns what this world cannot tell of a pool's machines into a bound.
    fn qualify(&self, input: PlanInput, pool: &PlannedPool, forecast: PoolForecast)
    -> PoolForecast;
}

/// What it means that an object of some kind is not among the objects.
#[derive(Clone, Copy, PartialEq)]
pub enum Coverage {
    /// It does not exist.
    Listed,
    /// The server has not been asked, or would not say.
    Unlisted,
    /// Git did not make it.
    OnlyGit,
}

pub enum Census {
    Named(Vec<Arc<Object>>),
    Counted(u32),
    Unknown,
}

impl Census {
    pub fn size(&self, pool: &Object) -> Option<u32> {
        match self {
            Self::Named(machines) => Some(PoolView(pool).replicas().max(machines.len() as u32)),
            Self::Counted(count) => Some(*count),
            Self::Unknown => None,
        }
    }
}
