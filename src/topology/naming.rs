//! The names of the objects that a topology makes.
//!
//! Where upstream draws five random letters, these follow from what was read, so that a write whose
//! answer was lost makes nothing twice.

use serde_json::{Value, json};

use super::template;
use crate::object::digest::digest;
use crate::object::names::MAX_LABEL;

const SUFFIX: usize = 5;

pub fn suffix(seed: &Value) -> String {
    digest(seed, SUFFIX)
}

/// A longer name is cut to make room for `random`.
fn fitted(name: String, random: &str) -> String {
    if name.len() <= MAX_LABEL {
        return name;
    }
    [&name[..name.floor_char_boundary(MAX_LABEL - SUFFIX)], random].concat()
}

pub fn with_stem(stem: &str, random: &str) -> String {
    fitted(format!("{stem}-{random}"), random)
}

/// `data` is what the Go template may read besides `.random`.
pub fn from_template(text: &str, mut data: Value, random: &str) -> Result<String, String> {
    data["random"] = json!(random);
    template::name(text, &data).map(|name| fitted(name, random)).map_err(|error| error.to_string())
}
