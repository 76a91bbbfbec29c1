//! What a Cluster and its ClusterClass come to.
//!
//! [`advance`] is one pass of a topology controller. The reconciler writes its answer, and the
//! preview repeats it until nothing moves, which is a [`Course`].

mod blueprint;
mod course;
pub mod merge;
pub mod naming;
mod objects;
mod patches;
mod state;
mod step;
pub mod template;
mod upgrade;
pub mod variables;

pub use self::blueprint::Blueprint;
pub use self::course::Course;
pub use self::objects::link;
pub use self::patches::{Doubt, Trace};
pub use self::state::{Group, Part, Slot, State, current};
pub use self::step::{Step, advance};
pub use self::upgrade::Pace;
use crate::object::Key;

/// Why a topology controller would get no further. No message quotes a variable's value.
#[derive(Clone, Debug, PartialEq)]
pub struct Stall {
    /// The Cluster or its class.
    pub object: Key,
    pub pointer: String,
    pub message: String,
}

impl Stall {
    fn new(object: &crate::object::Object, pointer: &str, message: impl Into<String>) -> Self {
        Self { object: object.key(), pointer: pointer.to_owned(), message: message.into() }
    }
}
