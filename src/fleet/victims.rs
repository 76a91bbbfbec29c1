//! The order in which machines go.

use std::collections::BTreeSet;
use std::fmt;

use super::{Dialect, Health, Machine};
use crate::api::pool::Order;
use crate::api::{Json, Object, names};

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
            Self::Protected => "protected, but no other is left",
        })
    }
}

impl Policy {
    pub fn of(pool: &Object, dialect: Dialect) -> Self {
        let named = pool.annotation(names::DELETE_MACHINES).unwrap_or_default().split([',', ' ', '\n', '\r', '\t']);
        Self {
            dialect,
            order: pool.typed("/spec/deletion/order").unwrap_or_default(),
            named: named.filter(|name| !name.is_empty()).map(str::to_owned).collect(),
        }
    }

    pub fn rank(&self, machine: &Machine) -> Rank {
        let is_ours = self.dialect == Dialect::Remuda;
        if machine.deleting {
            Rank::Deleting
        } else if machine.marked || is_ours && (machine.node_marked || self.named.contains(&machine.name)) {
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

    /// Lower goes first. Age counts only among ordinary machines, and an undated one is the newest.
    pub fn precedence<'a>(&self, machine: &'a Machine) -> (Rank, i64, &'a str) {
        let rank = self.rank(machine);
        let born = machine.created.map_or(i64::MAX, |time| time.as_second());
        let age = match rank {
            Rank::Ordinary(Order::Oldest) => born,
            Rank::Ordinary(Order::Newest) => -born,
            _ => 0,
        };
        (rank, age, &machine.name)
    }

    /// The indexes of `machines`, in the order in which they go.
    pub fn sort(&self, machines: &[Machine]) -> Vec<usize> {
        let mut order: Vec<usize> = (0..machines.len()).collect();
        order.sort_by_cached_key(|index| self.precedence(&machines[*index]));
        order
    }
}
