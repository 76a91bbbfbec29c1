//! The kinds that Remuda has CRDs for, as Rust types.
//!
//! The CRDs are generated from these, so a doc comment on a field is published, and a field that is
//! missing here is refused.

pub mod actuated;
pub mod cluster;
pub mod drain_rule;
pub mod git_sync;
pub mod health_check;
pub mod kubeadm;
pub mod machine;
pub mod machine_pool;
pub mod pool;
pub mod provider;
pub mod resource_set;
pub mod selector;
pub mod sim;
pub mod ssh;
pub mod topology;
