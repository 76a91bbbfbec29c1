//! The one integration binary: a module for each feature.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod dev;
mod drift;
mod harness;
mod providers;
mod purity;
mod rollout;
mod sources;
