//! What must not be applied, or not yet: each guard gives errors, warnings or holds, with the mend
//! in the message.
//!
//! Pacing and pruning have guards of their own, beside the decisions that they guard.

pub mod drift;
pub mod halt;
pub mod hand_over;
pub mod live_checks;
pub mod lost_variables;
pub mod sharing;
pub mod shrink;
