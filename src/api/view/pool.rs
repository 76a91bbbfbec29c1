//! Anything with a count of machines: a MachineDeployment, MachineSet, MachinePool or control
//! plane.

use jiff::Timestamp;
use serde_json::Value;

use crate::object::{Json, Object, names};

#[derive(Clone, Copy)]
pub struct PoolView<'a>(pub &'a Object);

impl<'a> PoolView<'a> {
    pub const REPLICAS: &'static str = "/spec/replicas";
    pub const PAUSED: &'static str = "/spec/paused";
    pub const ROLLOUT: &'static str = "/spec/rollout";
    pub const AFTER: &'static str = "/spec/rollout/after";
    /// A control plane has its version elsewhere.
    pub const MACHINE_VERSION: &'static str = "/spec/template/spec/version";

    pub fn stated_replicas(self) -> Option<u32> {
        self.0.count(Self::REPLICAS)
    }

    /// With Cluster API's default.
    pub fn replicas(self) -> u32 {
        self.stated_replicas().unwrap_or(1)
    }

    /// The bounds within which the autoscaler sizes it. That takes a missing minimum for 0.
    pub fn autoscaler_range(self) -> Option<(u32, u32)> {
        let bound = |name: &str| self.0.annotation(name)?.trim().parse().ok();
        Some((bound(names::AUTOSCALER_MIN).unwrap_or_default(), bound(names::AUTOSCALER_MAX)?))
    }

    pub fn is_paused(self) -> bool {
        self.0.flag(Self::PAUSED)
    }

    pub fn rollout_after(self) -> Option<Timestamp> {
        self.0.time(Self::AFTER)
    }

    /// `rollout.after`, once it has come: machines from before it are outdated.
    pub fn outdated_before(self, now: Timestamp) -> Option<Timestamp> {
        self.rollout_after().filter(|after| *after <= now)
    }

    pub fn machine_version(self) -> Option<&'a str> {
        self.0.text(Self::MACHINE_VERSION)
    }

    pub fn machine_metadata(self) -> &'a Value {
        self.0.value("/spec/template/metadata")
    }

    pub fn machine_spec(self) -> &'a Value {
        self.0.value("/spec/template/spec")
    }

    pub fn reported_replicas(self) -> Option<u32> {
        self.0.count("/status/replicas")
    }

    pub fn ready_replicas(self) -> Option<u32> {
        self.0.count("/status/readyReplicas")
    }

    pub fn available_replicas(self) -> Option<u32> {
        self.0.count("/status/availableReplicas")
    }

    pub fn up_to_date_replicas(self) -> Option<u32> {
        self.0.count("/status/upToDateReplicas")
    }

    /// What the older contract has in place of [`Self::up_to_date_replicas`].
    pub fn updated_replicas(self) -> Option<u32> {
        self.0.count("/status/updatedReplicas")
    }
}
