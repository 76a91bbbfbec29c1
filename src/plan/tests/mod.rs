//! The planner, with no server. Most tests are snapshots of what it says of a captured fleet.

mod case;
mod classes;
mod drift;
mod forecast;
mod histories;
mod offline;
mod pacing;
mod providers;
mod pruning;
