//! The ways in and out: a live fleet as the files of a repository, and the end of an agent's
//! ownership.
//!
//! Neither changes a machine, and no credential goes into a file that is meant for Git.

pub mod files;
pub mod private;
pub mod release;
