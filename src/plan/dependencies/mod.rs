//! Which objects belong together: the clusters that each serves, and the kinds that a plan needs
//! listed.
//!
//! Both follow references by their shape, so a provider that Remuda has never met is covered too.

pub mod appliers;
pub mod membership;
pub mod watched_kinds;
