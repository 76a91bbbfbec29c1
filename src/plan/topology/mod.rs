//! Clusters that are made from a ClusterClass.
//!
//! An edit to a class that would roll machines becomes a [revision](classes), so that all which
//! disturbs a Cluster is a write to that Cluster, and can wait for its turn. Its [`Outlook`] says
//! what that write does to each of its pools.

mod causes;
mod classes;
pub mod forecast;
mod outlook;
mod pin;

pub use self::classes::Classes;
pub use self::outlook::{Outlook, Patched, Sight};
pub use self::pin::{differs_in_sizes_alone, pinned};
