//! Which rollouts for later may be put on the server ahead of their time.
//!
//! One that may not is left off it until then, and takes a turn like any other.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use super::Fleet;
use crate::api::view::PoolView;
use crate::fleet::Strategy;
use crate::object::{Key, Object};
use crate::plan::pool::PlannedPool;

/// Rollouts that start closer together than this are taken to run at once.
const OVERLAP: SignedDuration = SignedDuration::from_hours(1);

/// A `rollout.after` that is yet to come. Once it is on the server, nothing can hold it back.
#[derive(PartialEq)]
pub struct Booking {
    pool: Key,
    at: Timestamp,
    is_made: bool,
}

impl Booking {
    pub fn of(pool: &PlannedPool, now: Timestamp) -> Option<Self> {
        let time = |state: &Object| {
            let rolls = Strategy::of(state) != Ok(Strategy::OnDelete);
            PoolView(state).rollout_after().filter(|at| rolls && *at > now)
        };
        let at = time(pool.outcome)?;
        Some(Self {
            pool: pool.key().clone(),
            at,
            is_made: pool.current.and_then(time) == Some(at),
        })
    }
}

/// The pools that have to wait, each with its time.
pub fn refused(fleet: &Fleet) -> BTreeMap<Key, Timestamp> {
    let limits = fleet.limits;
    let mut bookings: Vec<(&Key, &Booking)> = fleet
        .all()
        .flat_map(|it| it.bookings.iter().map(|booking| (&it.cluster, booking)))
        .collect();
    bookings.sort_by_key(|(cluster, it)| (!it.is_made, *cluster, !it.pool.kind.is_control_plane()));

    let mut made: Vec<(&Key, Timestamp)> = Vec::new();
    let mut refused = BTreeMap::new();
    for (cluster, booking) in bookings {
        let near = made.iter().filter(|(_, at)| at.duration_since(booking.at).abs() < OVERLAP);
        let (siblings, others): (Vec<&Key>, Vec<&Key>) =
            near.map(|(other, _)| *other).partition(|other| *other == cluster);
        // No stage could hold it back.
        let fits = !limits.is_staged()
            && fleet.closed_until(cluster, booking.at).is_none()
            && siblings.len() < limits.max_pools_per_cluster
            && BTreeSet::from_iter(others).len() < limits.max_clusters;

        if booking.is_made || fits {
            made.push((cluster, booking.at));
        } else {
            refused.insert(booking.pool.clone(), booking.at);
        }
    }
    refused
}
