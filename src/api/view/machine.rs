//! A Machine.

use jiff::Timestamp;

use crate::object::{Json, Key, Object, reference};

#[derive(Clone, Copy)]
pub struct MachineView<'a>(pub &'a Object);

impl<'a> MachineView<'a> {
    pub const BOOTSTRAP_CONFIG: &'static str = "/spec/bootstrap/configRef";
    pub const INFRASTRUCTURE: &'static str = "/spec/infrastructureRef";
    pub const DATA_SECRET: &'static str = "/spec/bootstrap/dataSecretName";

    pub fn bootstrap_config(self) -> Option<Key> {
        reference::target(self.0, Self::BOOTSTRAP_CONFIG)
    }

    pub fn infrastructure(self) -> Option<Key> {
        reference::target(self.0, Self::INFRASTRUCTURE)
    }

    pub fn data_secret(self) -> Option<&'a str> {
        self.0.text(Self::DATA_SECRET)
    }

    pub fn cluster_name(self) -> &'a str {
        self.0.text("/spec/clusterName").unwrap_or_default()
    }

    pub fn version(self) -> Option<&'a str> {
        self.0.text("/spec/version")
    }

    pub fn min_ready_seconds(self) -> u32 {
        self.0.count("/spec/minReadySeconds").unwrap_or_default()
    }

    pub fn wanted_failure_domain(self) -> Option<&'a str> {
        self.0.text("/spec/failureDomain")
    }

    pub fn reported_failure_domain(self) -> Option<&'a str> {
        self.0.text("/status/failureDomain")
    }

    /// Where it is, or until that is known, where it was asked to be.
    pub fn failure_domain(self) -> Option<&'a str> {
        self.reported_failure_domain().or(self.wanted_failure_domain())
    }

    pub fn node_name(self) -> Option<&'a str> {
        self.0.text("/status/nodeRef/name")
    }

    /// Whether a Node has ever been seen for it. That Node may be gone.
    pub fn has_joined(self) -> bool {
        self.0.has("/status/nodeRef")
    }

    pub fn is_infrastructure_provisioned(self) -> bool {
        self.0.flag("/status/initialization/infrastructureProvisioned")
    }

    pub fn certificates_expiry(self) -> Option<Timestamp> {
        self.0.time("/status/certificatesExpiryDate")
    }
}
