//! One write to a server, as data.

use serde_json::Value;

use super::json::Misfit;
use super::{Key, Object};

#[derive(Clone, Debug, PartialEq)]
pub enum Write {
    Create(Object),
    /// A forced server-side apply.
    Apply(Object),
    /// A JSON merge patch. A `metadata.resourceVersion` in it is a precondition.
    Patch(Key, Value),
    Status(Key, Value),
    /// In the background, so that Cluster API orders the teardown and the garbage collector does
    /// not.
    Delete {
        key: Key,
        uid: String,
    },
    /// A patch that could not be made up. It fails when it is sent.
    Unfit(Key, Misfit),
}

impl Write {
    pub fn delete(object: &Object) -> Self {
        Self::Delete { key: object.key(), uid: object.uid().to_owned() }
    }

    pub fn key(&self) -> Key {
        match self {
            Self::Create(object) | Self::Apply(object) => object.key(),
            Self::Patch(key, _)
            | Self::Status(key, _)
            | Self::Delete { key, .. }
            | Self::Unfit(key, _) => key.clone(),
        }
    }

    /// The edit that it lacks, if there is one.
    pub fn misfit(&self) -> Option<&Misfit> {
        match self {
            Self::Create(object) | Self::Apply(object) => object.misfit(),
            Self::Unfit(_, misfit) => Some(misfit),
            Self::Patch(..) | Self::Status(..) | Self::Delete { .. } => None,
        }
    }
}
