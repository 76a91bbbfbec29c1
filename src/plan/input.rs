//! Everything that a plan depends on.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::world::World;
use super::{Agent, Record};
use crate::desired::Desired;
use crate::fleet::Dialect;
use crate::live::Live;
use crate::object::Key;
use crate::text::Problem;

#[derive(Clone, Copy)]
pub struct PlanInput<'a> {
    pub(super) desired: &'a Desired,
    pub(super) world: &'a dyn World,
    /// The objects of `world`.
    pub(super) live: &'a Live,
    pub(super) agent: &'a Agent,
    pub(super) record: &'a Record,
    pub(super) restrictions: &'a Restrictions,
    pub(super) now: Timestamp,
}

/// What the agent has learnt, or was told, not to write.
#[derive(Clone, Default)]
pub struct Restrictions {
    pub only_reports_drift: bool,
    /// Objects whose drift another writer keeps bringing back.
    pub contested: BTreeSet<Key>,
    /// What is known not to get past the server, such as what it said to an earlier plan.
    pub refusals: Vec<Problem>,
}

static UNRESTRICTED: Restrictions =
    Restrictions { only_reports_drift: false, contested: BTreeSet::new(), refusals: Vec::new() };

impl<'a> PlanInput<'a> {
    pub fn new(
        desired: &'a Desired,
        world: &'a dyn World,
        agent: &'a Agent,
        record: &'a Record,
        now: Timestamp,
    ) -> Self {
        let live = world.objects();
        Self { desired, world, live, agent, record, restrictions: &UNRESTRICTED, now }
    }

    pub fn restricted(self, restrictions: &'a Restrictions) -> Self {
        Self { restrictions, ..self }
    }

    /// Whose reconcilers act on what the plan writes.
    pub(super) fn dialect(self) -> Dialect {
        self.record.dialect.unwrap_or_default()
    }
}
