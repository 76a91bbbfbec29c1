//! Built-in infrastructure providers. An actuator is stateless and simple; the driver makes it safe.

mod driver;
pub mod sim;

use std::time::Duration;

use anyhow::Result;

use crate::api::machine::Address;
use crate::api::{Kind, Object};

/// The machine that a call is about.
pub struct Request<'a> {
    /// Recorded before anything is created. It survives a crash, a move and a restore.
    pub identity: &'a str,
    /// The actuator's own object, such as a SimMachine.
    pub resource: &'a Object,
}

/// What only a create needs.
pub struct Birth<'a> {
    pub machine: &'a Object,
    pub cluster: &'a Object,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// With how long it is likely to take yet.
    Starting(Duration),
    /// Whether it has joined the cluster is for its Node to show.
    Running,
    Stopped,
}

pub struct Instance {
    pub state: State,
    pub provider_id: String,
    pub addresses: Vec<Address>,
    pub failure_domain: Option<String>,
    /// One of the in-place fields differs from the resource's.
    pub is_behind: bool,
}

pub trait MachineActuator: Send + Sync + 'static {
    const KIND: Kind;

    /// `None` only if the instance is known not to exist. Any doubt is an error.
    fn observe(&self, request: &Request) -> impl Future<Output = Result<Option<Instance>>> + Send;

    /// Called only for what has just been seen absent, and has never run.
    fn create(&self, request: &Request, birth: &Birth) -> impl Future<Output = Result<()>> + Send;

    /// Called only for an instance that is behind.
    fn update(&self, request: &Request) -> impl Future<Output = Result<()>> + Send;

    /// Called until the instance is seen absent.
    fn delete(&self, request: &Request) -> impl Future<Output = Result<()>> + Send;
}
