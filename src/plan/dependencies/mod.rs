//! Which objects belong together: the clusters that each serves, what an edit touches, and the
//! kinds that a plan needs listed.

pub mod affected;
pub mod membership;
pub mod watched_kinds;
