//! What a cluster made with kubeadm needs from outside: certificates, tokens, bootstrap data and
//! etcd's membership.

pub mod authority;
pub mod cloud_config;
pub mod coredns;
pub mod credentials;
pub mod etcd;
pub mod settings;
pub mod token;
