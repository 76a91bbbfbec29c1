//! What the API server holds: a client, and one cache that planning and the reconcilers share.

mod cache;
mod catalog;
mod discovery;
mod error;
pub mod kubeconfig;
mod login;
mod remit;
mod response;
mod server;
mod state;
mod store;
mod survey;
mod tenancy;
mod watch;
mod wire;
mod write;

pub use cache::Cache;
pub use catalog::{Catalog, Resource};
pub use error::ApiError;
pub use remit::Remit;
pub use server::Server;
pub use state::Live;
pub use store::Change;
pub use tenancy::{Tenancy, is_furniture};
pub use write::Write;
