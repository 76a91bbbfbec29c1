//! What runs a reconciler: its queue, the decisions that its pure half returns, and acting on them.
//!
//! `controllers` and `actuator` both run on it. A key is never reconciled twice at once.

mod decision;
mod queue;
mod records;
mod runner;

pub use self::decision::{Decision, Found, Probe};
pub use self::queue::{Controller, Next, spawn};
pub use self::runner::Runner;
