//! Stages: a change reaches a cluster only once it has run well in the stages before that one's.
//!
//! They gate rollouts, not commits. The [`Gates`] read the history, and pacing asks them before it
//! gives out a turn. The [`Journey`] tells a reviewer what will happen.

pub mod approval;
mod gates;
mod journey;

pub use self::gates::{Gates, StageWait};
pub use self::journey::{Journey, Leg};
