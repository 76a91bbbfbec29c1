//! A Machine.

use jiff::Timestamp;

use crate::object::condition::{DELETING, HEALTH_CHECK_SUCCEEDED, OWNER_REMEDIATED};
use crate::object::{Json, Key, Object, kinds, names, reference};

#[derive(Clone, Copy)]
pub struct MachineView<'a>(pub &'a Object);

impl<'a> MachineView<'a> {
    pub const BOOTSTRAP_CONFIG: &'static str = "/spec/bootstrap/configRef";
    pub const INFRASTRUCTURE: &'static str = "/spec/infrastructureRef";
    pub const DATA_SECRET: &'static str = "/spec/bootstrap/dataSecretName";

    /// Upstream's reason for the condition `Deleting`, once the Node has been drained.
    pub const AT_PRE_TERMINATE_HOOK: &'static str = "WaitingForPreTerminateHook";

    /// False for an object of any other kind.
    pub fn is_control_plane(self) -> bool {
        self.0.is(&kinds::MACHINE) && self.0.label(names::CONTROL_PLANE).is_some()
    }

    pub fn is_at_pre_terminate_hook(self) -> bool {
        self.0.condition(DELETING).is_some_and(|it| it.reason == Self::AT_PRE_TERMINATE_HOOK)
    }

    /// The names of its hooks that start with `prefix`.
    pub fn hooks(self, prefix: &str) -> Vec<&'a str> {
        let names = self.0.entries("/metadata/annotations").map(|(name, _)| name.as_str());
        names.filter(|name| name.starts_with(prefix)).collect()
    }

    /// A health check has given up on it, and its owner is to replace it.
    pub fn is_condemned(self) -> bool {
        self.0.is_false(HEALTH_CHECK_SUCCEEDED) && self.0.is_false(OWNER_REMEDIATED)
    }

    /// What its health check says.
    pub fn diagnosis(self) -> String {
        self.0.condition(HEALTH_CHECK_SUCCEEDED).map(|it| it.message).unwrap_or_default()
    }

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
