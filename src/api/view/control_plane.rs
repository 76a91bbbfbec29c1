//! A control plane. Its size and `rollout.after` are read as any pool's.

use serde_json::Value;

use crate::object::{Json, Key, Object, kinds, reference};

#[derive(Clone, Copy)]
pub struct ControlPlaneView<'a>(pub &'a Object);

impl<'a> ControlPlaneView<'a> {
    pub const VERSION: &'static str = "/spec/version";
    pub const TEMPLATE: &'static str = "/spec/machineTemplate/spec/infrastructureRef";
    pub const KUBEADM_CONFIG: &'static str = "/spec/kubeadmConfigSpec";

    pub fn version(self) -> Option<&'a str> {
        self.0.text(Self::VERSION)
    }

    /// The lowest that it runs.
    pub fn reported_version(self) -> Option<&'a str> {
        self.0.text("/status/version")
    }

    /// Every one that it runs. Older providers do not say.
    pub fn reported_versions(self) -> Vec<&'a str> {
        let entries = self.0.items("/status/versions");
        entries.iter().filter_map(|entry| entry.text("/version")).collect()
    }

    /// Someone else runs its servers, so it has no Machines.
    pub fn is_hosted(self) -> bool {
        self.0.is(&kinds::SIM_CONTROL_PLANE) || self.0.flag("/status/externalManagedControlPlane")
    }

    pub fn template(self) -> Option<Key> {
        reference::target(self.0, Self::TEMPLATE)
    }

    pub fn kubeadm_config(self) -> &'a Value {
        self.0.value(Self::KUBEADM_CONFIG)
    }

    pub fn certificates_expiry_days(self) -> Option<u32> {
        self.0.count("/spec/rollout/before/certificatesExpiryDays")
    }
}
