//! Whether a namespace holds anything. Deleting it takes all that along.

use crate::object::{Key, Kind};

#[derive(Clone, Debug, PartialEq)]
pub enum Tenancy {
    Vacant,
    Occupied(Key),
    /// With the cause.
    Unknown(String),
}

/// What Kubernetes puts into every namespace, and its news of what has been there.
pub fn is_furniture(key: &Key) -> bool {
    is_event(&key.kind)
        || key.kind.group.is_empty()
            && [("ConfigMap", "kube-root-ca.crt"), ("ServiceAccount", "default")]
                .contains(&(&key.kind.name, &key.name))
}

pub fn is_event(kind: &Kind) -> bool {
    kind.name == "Event" && ["", "events.k8s.io"].contains(&&*kind.group)
}
