//! Every decision about which machines come and go.
//! Pure: the reconcilers act on it, and the preview steps it.
//!
//! There is no second implementation, so a preview names the machines that will go.

pub mod backoff;
pub mod control_plane;
pub mod diagnosis;
pub mod eviction;
pub mod forecast;
pub mod health;
mod model;
pub mod replacement;
pub mod rollout;
pub mod scale;
mod strategy;
mod stride;
pub mod survey;
pub mod victims;

pub use self::model::{Dialect, Health, Machine, Pool, Set, Triggers};
pub use self::strategy::Strategy;

#[cfg(test)]
mod tests;
