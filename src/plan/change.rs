//! One change to one object: its writes, and what is shown of it.

use schemars::JsonSchema;
use serde::Serialize;

use super::FieldChange;
use crate::desired::Desired;
use crate::object::reference::{Role, references};
use crate::object::{Key, Object, Write, kinds};
use crate::text::problem::Place;

/// Validation refuses longer chains of templates.
const MAX_TEMPLATE_DEPTH: u8 = 4;

/// Holds real values in `writes`, so it has no `Debug`.
#[derive(Clone)]
pub struct Change {
    pub action: Action,
    pub cause: Cause,
    pub key: Key,
    /// The object in Git that the change comes from, or for a deletion the object itself.
    pub declared: Key,
    /// For a rotation, the revision that this one succeeds.
    pub replaces: Option<Key>,
    /// Fit to be shown.
    pub fields: Vec<FieldChange>,
    pub place: Option<Place>,
    pub stage: Stage,
    pub writes: Vec<Write>,
    /// Sent once the writes are made.
    pub event: Option<Object>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Rotate,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Git,
    /// Someone else changed the object.
    Drift,
    /// The object exists, and is not yet this agent's.
    Adoption,
    /// A template's field is carried to a machine that runs.
    InPlace,
    /// A revision that nothing uses any more.
    Superseded,
    /// A machine is marked for upstream to remove, or no longer.
    Victim,
    /// A machine that `remuda replace` has named has its successor.
    Replaced,
    /// An override of pacing is used up.
    Expedite,
    /// Only what Git said of the object has to be noted on it.
    Record,
}

/// A stage starts once the one before it is done, so whatever is referred to is written before its
/// users. The variants sort in that order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// CRDs and Namespaces.
    Definitions,
    /// What is no part of Cluster API, such as Secrets.
    Plain,
    /// By how many templates are below it.
    Template {
        depth: u8,
    },
    /// Providers' objects, and classes.
    Providers,
    /// Clusters, and patches to machines: a machine has its mark and its new disposal by the time
    /// that the same commit removes it.
    BeforePools,
    Pools,
    /// Deletions, and overrides that are used up.
    Last,
}

impl Stage {
    pub fn of(desired: &Desired, declared: &Key) -> Self {
        let kind = &declared.kind;
        if *kind == kinds::CRD || *kind == kinds::NAMESPACE {
            Self::Definitions
        } else if kind.is_template() {
            Self::Template { depth: template_depth(desired, declared, MAX_TEMPLATE_DEPTH) }
        } else if !kind.is_cluster_api() && !kind.is_pool() {
            Self::Plain
        } else if *kind == kinds::CLUSTER {
            Self::BeforePools
        } else if kind.group == kinds::CORE_GROUP && *kind != kinds::CLUSTER_CLASS {
            Self::Pools
        } else {
            Self::Providers
        }
    }
}

fn template_depth(desired: &Desired, key: &Key, depth_left: u8) -> u8 {
    let Some(template) = desired.get(key) else { return 0 };
    if depth_left == 0 {
        return 0;
    }

    let children = references(template).iter().filter(|used| used.role == Role::Template);
    let depths = children.map(|child| template_depth(desired, &child.target, depth_left - 1) + 1);
    depths.max().unwrap_or_default()
}

impl Change {
    /// An update that no line in Git asks for, on behalf of the object `declared`.
    pub(super) fn patch(cause: Cause, declared: Key, stage: Stage, write: Write) -> Self {
        Self {
            action: Action::Update,
            cause,
            key: write.key(),
            declared,
            replaces: None,
            fields: Vec::new(),
            place: None,
            stage,
            writes: vec![write],
            event: None,
        }
    }

    pub(super) fn deletion(cause: Cause, object: &Object) -> Self {
        let change = Self::patch(cause, object.key(), Stage::Last, Write::delete(object));
        Self { action: Action::Delete, ..change }
    }

    /// Whether a field at or below the pointer `start` changes.
    pub fn touches(&self, start: &str) -> bool {
        self.fields.iter().any(|field| field.pointer.starts_with(start))
    }
}
