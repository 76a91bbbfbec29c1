//! The order in which machines go.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::{Dialect, Health, Machine};
use crate::api::types::pool::Order;
use crate::live::survey::Occupancy;
use crate::object::{Json, Object, names};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Policy {
    pub dialect: Dialect,
    pub order: Order,
    /// The machines that `remuda.dev/delete-machines` names.
    pub named: BTreeSet<String>,
}

/// Why a machine goes before others. Earlier variants go first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Deleting,
    Marked,
    Updating,
    Unhealthy,
    Unready,
    Ordinary(Order),
    Protected,
}

impl fmt::Display for Rank {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Deleting => "already being deleted",
            Self::Marked => "marked for deletion",
            Self::Updating => "being updated in place",
            Self::Unhealthy => "unhealthy",
            Self::Unready => "not available",
            Self::Ordinary(Order::Random) => "first by name",
            Self::Ordinary(Order::Newest) => "newest",
            Self::Ordinary(Order::Oldest) => "oldest",
            Self::Ordinary(Order::Balanced) => "in the fullest failure domain",
            Self::Ordinary(Order::LeastLoaded) => "least loaded",
            Self::Protected => "protected, but no other is left",
        })
    }
}

impl Policy {
    pub fn of(pool: &Object, dialect: Dialect) -> Self {
        let named = pool
            .annotation(names::DELETE_MACHINES)
            .unwrap_or_default()
            .split([',', ' ', '\n', '\r', '\t']);
        let ours = match dialect {
            Dialect::Remuda => annotated_order(pool).flatten(),
            Dialect::Upstream => None,
        };
        Self {
            dialect,
            order: ours.unwrap_or_else(|| pool.typed("/spec/deletion/order").unwrap_or_default()),
            named: named.filter(|name| !name.is_empty()).map(str::to_owned).collect(),
        }
    }

    pub fn rank(&self, machine: &Machine) -> Rank {
        let is_ours = self.dialect == Dialect::Remuda;
        if machine.deleting {
            Rank::Deleting
        } else if machine.marked
            || is_ours && (machine.node_marked || self.named.contains(&machine.name))
        {
            Rank::Marked
        } else if is_ours && machine.protected {
            Rank::Protected
        } else if machine.updating {
            Rank::Updating
        } else if matches!(machine.health, Health::Starting | Health::Unhealthy) {
            Rank::Unhealthy
        } else if is_ours && machine.health == Health::Unready {
            Rank::Unready
        } else {
            Rank::Ordinary(self.order)
        }
    }

    /// The indexes of `machines` in the order in which they go.
    /// `all` has the pool's other machines too.
    pub fn sort<'a>(
        &self,
        machines: &[Machine],
        all: impl Iterator<Item = &'a Machine>,
    ) -> Vec<usize> {
        let mut order: Vec<usize> = (0..machines.len()).collect();
        order.sort_by_cached_key(|index| {
            (self.precedence(&machines[*index]), &machines[*index].name)
        });
        if self.order == Order::Balanced {
            self.balance(&mut order, machines, all);
        }
        order
    }

    /// Lower goes first.
    /// The policy counts only among ordinary machines, and an undated one is the newest.
    pub fn precedence(&self, machine: &Machine) -> (Rank, i64) {
        let rank = self.rank(machine);
        let born = machine.created.map_or(i64::MAX, |time| time.as_second());
        let score = match rank {
            Rank::Ordinary(Order::Oldest) => born,
            Rank::Ordinary(Order::Newest) => -born,
            Rank::Ordinary(Order::LeastLoaded) => load(machine),
            _ => 0,
        };
        (rank, score)
    }

    /// Each ordinary machine in turn comes from the failure domain that has the most left.
    fn balance<'a>(
        &self,
        order: &mut [usize],
        machines: &[Machine],
        all: impl Iterator<Item = &'a Machine>,
    ) {
        let mut left: BTreeMap<Option<&str>, i64> = BTreeMap::new();
        for machine in all {
            *left.entry(machine.domain.as_deref()).or_default() += 1;
        }
        let mut crowding = vec![0; machines.len()];
        for index in order.iter() {
            let count = left.entry(machines[*index].domain.as_deref()).or_default();
            crowding[*index] =
                if self.rank(&machines[*index]) == Rank::Ordinary(self.order) { *count } else { 0 };
            *count -= 1;
        }
        order.sort_by_key(|index| (self.rank(&machines[*index]), -crowding[*index]));
    }
}

/// A machine that a budget blocks goes after any that it does not.
fn load(machine: &Machine) -> i64 {
    let weigh = |occupancy: &Occupancy| {
        i64::from(!occupancy.blockers.is_empty()) << 32 | i64::from(occupancy.evictions)
    };
    machine.occupancy.as_ref().map_or(0, weigh)
}

/// `Some(None)` for a value that is no order.
pub fn annotated_order(pool: &Object) -> Option<Option<Order>> {
    pool.annotation(names::DELETION_ORDER).map(|name| match name.trim().to_lowercase().as_str() {
        "balanced" => Some(Order::Balanced),
        "leastloaded" => Some(Order::LeastLoaded),
        _ => None,
    })
}
