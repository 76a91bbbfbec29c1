//! Built-in infrastructure providers.
//! An actuator is stateless and simple; the driver makes it safe.
//!
//! `docs/actuators.md` gives each call's preconditions and guarantees.

pub mod conformance;
mod driver;
pub mod exec;
mod port;
pub mod protocol;
pub mod script_config;
pub mod sim;
pub mod ssh;

use std::time::Duration;

pub use self::port::Port;
use self::protocol::{Abilities, Failure, Instance, Request};

pub type Answer<T> = Result<T, Failure>;

#[derive(Clone, Copy)]
pub struct Settings {
    /// For one call.
    pub deadline: Duration,
    /// Without it, orphans are only reported.
    pub orphan_grace: Option<Duration>,
    /// The last leader may only be frozen or cut off, so its calls may go on until their deadline.
    pub follows_silence: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { deadline: Duration::from_secs(120), orphan_grace: None, follows_silence: false }
    }
}

pub trait ClusterActuator: Send + Sync + 'static {
    fn describe(&self, request: &Request) -> impl Future<Output = Answer<Abilities>> + Send;
    /// Absent only if the provider says so. Any doubt is a failure.
    fn observe(&self, request: &Request) -> impl Future<Output = Answer<Instance>> + Send;
    /// Called only for what has just been seen absent, and has never existed.
    fn create(&self, request: &Request) -> impl Future<Output = Answer<Instance>> + Send;
    /// Called until the instance is seen deleting or absent.
    fn delete(&self, request: &Request) -> impl Future<Output = Answer<()>> + Send;
}

/// A machine is made and removed as a cluster's infrastructure is, and can also be changed, kept
/// and listed.
pub trait MachineActuator: ClusterActuator {
    /// Called only for a running instance, after a change to a parameter that was declared in
    /// place.
    fn update(&self, request: &Request) -> impl Future<Output = Answer<()>> + Send;
    /// Stops the instance, adds the suffix to its name, and marks it released.
    fn stop(&self, request: &Request) -> impl Future<Output = Answer<()>> + Send;
    /// Marks the instance released, and changes nothing else.
    fn retain(&self, request: &Request) -> impl Future<Output = Answer<()>> + Send;
    /// All instances that Remuda made, or a failure: never a part.
    fn list(&self, request: &Request) -> impl Future<Output = Answer<Vec<Instance>>> + Send;
}
