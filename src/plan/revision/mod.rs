//! Authors keep one name for a template. Each of its users is bound to a live revision with the same content.

mod bind;
mod content;
mod likeness;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use bind::bind;
pub use likeness::conform;

use super::owner::owner;
use crate::api::{Object, names};

const FORMAT: u32 = 1;

/// What Git said when a live template was last bound, kept on that template.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    format: u32,
    /// Its name in Git.
    pub template: String,
    api_version: String,
    /// In-place fields too, so that a change to `inPlace` changes no verdict. Long strings are fingerprinted.
    spec: Value,
    /// It had fields from kubectl when it was adopted, so such fields are not taken for drift.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_edited: bool,
}

pub fn is_edited_in_place(template: &Object) -> bool {
    template.annotation(names::ROTATE).is_some_and(|value| value.eq_ignore_ascii_case("false"))
}

impl Revision {
    fn new(declared: &Object, was_edited: bool) -> Self {
        Self {
            format: FORMAT,
            template: declared.name().to_owned(),
            api_version: declared.api_version().to_owned(),
            spec: content::fingerprinted(&content::canonical(&declared["spec"])),
            was_edited,
        }
    }

    pub fn of(live: &Object) -> Option<Self> {
        let text = owner(live).and(live.annotation(names::REVISION))?;
        serde_json::from_str(text).ok().filter(|revision: &Self| revision.format == FORMAT)
    }
}
