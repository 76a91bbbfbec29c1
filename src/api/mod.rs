//! What objects are and mean: identity, references, defaults, conversion and schemas. Pure.

pub mod actuated;
pub mod cluster;
pub mod condition;
pub mod contract;
pub mod convert;
pub mod crd;
pub mod digest;
pub mod event;
pub mod exemption;
pub mod git_sync;
pub mod health_check;
pub mod json;
pub mod key;
pub mod kinds;
pub mod kubeadm;
pub mod layout;
pub mod machine;
pub mod names;
pub mod normalize;
pub mod object;
pub mod plural;
pub mod pool;
pub mod problem;
pub mod reference;
pub mod resource_set;
pub mod schema;
pub mod secrecy;
pub mod selector;
pub mod sim;
pub mod ssh;
pub mod switch;
pub mod version;

pub use json::Json;
pub use key::{Key, Kind};
pub use object::Object;
pub use problem::Problem;
