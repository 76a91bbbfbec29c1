//! The one integration binary: a module for each feature.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod actuators;
mod adoption;
mod checker;
mod classes;
mod contract;
mod corpus;
mod definitions;
mod deletion;
mod dev;
mod drift;
mod ec2;
mod exporting;
mod faults;
mod flux;
mod forges;
mod git;
mod guards;
mod harness;
mod health;
mod helm;
mod hiccups;
mod kubeadm;
mod kustomize;
mod lab;
mod leading;
mod pacing;
mod pools;
mod predictions;
mod previews;
mod providers;
mod purity;
mod reading;
mod revisions;
mod rollout;
mod secrets;
mod shipping;
mod sources;
mod upstream;
mod victims;
