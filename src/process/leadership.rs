//! Until when this process may change anything.
//!
//! Every write and every actuator call asks here first, so a leader that wakes from a freeze does
//! nothing in the moment before it notices that its Lease has gone.

use std::sync::{PoisonError, RwLock};
use std::time::Instant;

pub const NOT_LEADER: &str = "this agent is no longer the leader";

/// `None` where there is no election.
static END: RwLock<Option<Instant>> = RwLock::new(None);

pub fn lead_until(end: Instant) {
    *END.write().unwrap_or_else(PoisonError::into_inner) = Some(end);
}

pub fn is_leader() -> bool {
    END.read().unwrap_or_else(PoisonError::into_inner).is_none_or(|end| Instant::now() < end)
}
