//! The one integration binary: a module for each feature.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod actuators;
mod classes;
mod contract;
mod corpus;
mod deletion;
mod dev;
mod drift;
mod ec2;
mod flux;
mod harness;
mod health;
mod helm;
mod kustomize;
mod pools;
mod providers;
mod purity;
mod reading;
mod revisions;
mod rollout;
mod secrets;
mod sources;
mod victims;
mod adoption;
mod exporting;
mod forges;
mod git;
mod guards;
mod leading;
mod pacing;
mod previews;
mod shipping;
