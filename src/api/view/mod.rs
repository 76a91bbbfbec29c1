//! Typed reads of the kinds that Remuda knows, so that each path and each default stands once.
//!
//! A view borrows an object and never changes it. What is written stays untyped, and so gets no
//! field that its author left out.

mod cluster;
mod control_plane;
mod machine;
mod pool;

pub use self::cluster::ClusterView;
pub use self::control_plane::ControlPlaneView;
pub use self::machine::MachineView;
pub use self::pool::PoolView;
