//! What a cluster made with kubeadm needs from outside: certificates, tokens, bootstrap data and
//! etcd's membership.
//!
//! It is apart from the reconcilers so that kubeadm's formats stand in one place. Certificate
//! authorities that exist are used, and never replaced.

pub mod authority;
pub mod cloud_config;
pub mod coredns;
pub mod credentials;
pub mod etcd;
pub mod settings;
pub mod token;
