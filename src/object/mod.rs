//! Kubernetes objects as JSON trees: their identity, references, conditions and field owners, and
//! writes to them as data.
//!
//! Every other folder builds on this one, and it uses none.
//! An object is never given a field that its author left out.

pub mod condition;
pub mod digest;
pub mod edit;
pub mod event;
pub mod exemption;
pub mod json;
pub mod key;
pub mod kinds;
pub mod managed_fields;
pub mod names;
pub mod normalize;
pub mod reference;
pub mod switch;
mod tree;
mod write;

pub use self::json::Json;
pub use self::key::{Key, Kind};
pub use self::tree::Object;
pub use self::write::Write;
