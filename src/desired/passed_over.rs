//! A file that gave no object, although it declares some or is empty.

use std::collections::BTreeSet;

use serde_json::json;

use crate::object::Key;
use crate::object::digest::digest;

#[derive(Clone, Debug, PartialEq)]
pub struct PassedOver {
    pub file: String,
    /// Kinds and names as they are written. An overlay may set the namespace, so that is left out.
    pub objects: BTreeSet<(String, String)>,
}

impl PassedOver {
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    pub fn declares(&self, key: &Key) -> bool {
        let may_be = |name: &str| match name.split_once("${") {
            Some((start, _)) => key.name.starts_with(start),
            None => name == key.name,
        };
        self.objects.iter().any(|(kind, name)| *kind == key.kind.name && may_be(name))
    }

    pub fn fingerprint(&self) -> String {
        digest(&json!([self.file, self.objects]), 8)
    }
}
