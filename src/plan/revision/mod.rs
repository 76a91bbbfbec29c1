//! Authors keep one name for a template.
//! Each of its users is bound to a live revision with the same content.
//!
//! A template's identity is what Git said of it, recorded on it, so no default, webhook or upgrade
//! makes a new revision.

mod bind;
pub mod bootstrap_inputs;
mod content;
mod likeness;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::bind::bind;
pub use self::likeness::conform;
pub(super) use self::likeness::likeness;
use super::records;
use super::records::admitted::Admitted;
use crate::object::{Json, Key, Object, exemption, names, switch};

/// An object as it should be on the server: under its live name, and with its references bound.
#[derive(Clone)]
pub struct Target {
    /// What Git calls it.
    pub declared: Key,
    pub object: Object,
    pub admitted: Admitted,
    pub revision: Option<Revision>,
    /// The revision that its user has today.
    pub replaces: Option<Key>,
    /// For a Cluster, the live variables that have to go although they are not Remuda's.
    pub shed: Vec<String>,
    /// It is not written in this pass.
    pub is_left_alone: bool,
}

/// By live name.
pub type Targets = BTreeMap<Key, Target>;

/// In the first format, a null in a free-form value was neither recorded nor sent.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
enum Format {
    WithoutNulls = 1,
    WithNulls = 2,
}

impl TryFrom<u32> for Format {
    type Error = &'static str;

    fn try_from(number: u32) -> Result<Self, Self::Error> {
        [Self::WithoutNulls, Self::WithNulls]
            .into_iter()
            .find(|it| *it as u32 == number)
            .ok_or("an unknown format")
    }
}

impl From<Format> for u32 {
    fn from(format: Format) -> Self {
        format as Self
    }
}

/// What Git said when a live template was last bound, kept on that template.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    format: Format,
    /// Its name in Git.
    pub template: String,
    api_version: String,
    /// In-place fields too, so that a change to `inPlace` changes no verdict.
    /// Long strings are fingerprinted.
    spec: Value,
    /// It had fields from kubectl when it was adopted, so such fields are not taken for drift.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_edited: bool,
}

/// An edit makes no new revision.
pub fn is_edited_in_place(template: &Object) -> bool {
    template.annotation(names::ROTATE).and_then(switch::read) == Some(false)
        || exemption::is_never_updated(template)
}

impl Revision {
    /// A live template keeps the format of its record, so that an upgrade of Remuda has nothing to
    /// write.
    fn new(declared: &Object, live: Option<&Object>, was_edited: bool) -> Self {
        Self {
            format: live.and_then(Self::of).map_or(Format::WithNulls, |record| record.format),
            template: declared.name().to_owned(),
            api_version: declared.api_version().to_owned(),
            spec: content::fingerprinted(&content::canonical(declared.spec())),
            was_edited,
        }
    }

    /// A class's revision is known by its name, so its content is not recorded.
    pub fn of_class(declared: &Object) -> Self {
        Self { spec: Value::Null, ..Self::new(declared, None, false) }
    }

    /// Whether Git had the field at this pointer into the template.
    pub fn had(&self, pointer: &str) -> bool {
        pointer.strip_prefix("/spec").is_some_and(|inner| self.spec.has(inner))
    }

    pub fn of(live: &Object) -> Option<Self> {
        records::read(live, names::REVISION)?.ok()
    }
}
