//! What there is one of in the whole process: its leadership, its metrics, its folders and its TLS
//! provider.

pub mod backoff;
pub mod executable;
pub mod folders;
pub mod leadership;
pub mod metrics;
pub mod tls;
