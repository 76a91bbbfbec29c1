//! A Cluster.

use crate::object::{Json, Key, Object, kinds, reference};

#[derive(Clone, Copy)]
pub struct ClusterView<'a>(pub &'a Object);

impl ClusterView<'_> {
    pub const INFRASTRUCTURE: &'static str = "/spec/infrastructureRef";
    pub const CONTROL_PLANE: &'static str = "/spec/controlPlaneRef";
    /// Where it names the two objects that it is built on.
    pub const PARTS: [&'static str; 2] = [Self::INFRASTRUCTURE, Self::CONTROL_PLANE];
    pub const PAUSED: &'static str = "/spec/paused";
    pub const TOPOLOGY: &'static str = "/spec/topology";
    pub const CLASS_NAME: &'static str = "/spec/topology/classRef/name";

    pub fn class(self) -> Option<Key> {
        let namespace = self.0.text("/spec/topology/classRef/namespace");
        Some(
            kinds::CLUSTER_CLASS
                .key(namespace.unwrap_or(self.0.namespace()), self.0.text(Self::CLASS_NAME)?),
        )
    }

    pub fn infrastructure(self) -> Option<Key> {
        reference::target(self.0, Self::INFRASTRUCTURE)
    }

    pub fn control_plane(self) -> Option<Key> {
        reference::target(self.0, Self::CONTROL_PLANE)
    }

    pub fn parts(self) -> impl Iterator<Item = Key> {
        self.infrastructure().into_iter().chain(self.control_plane())
    }

    pub fn is_paused(self) -> bool {
        self.0.flag(Self::PAUSED)
    }

    /// False for an object of any other kind.
    pub fn has_topology(self) -> bool {
        self.0.is(&kinds::CLUSTER) && self.0.has(Self::TOPOLOGY)
    }

    pub fn is_infrastructure_provisioned(self) -> bool {
        self.0.flag("/status/initialization/infrastructureProvisioned")
    }

    pub fn is_control_plane_initialized(self) -> bool {
        self.0.flag("/status/initialization/controlPlaneInitialized")
    }
}
