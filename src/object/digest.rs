//! Digests of JSON trees. Stored objects hold them, so the format never changes.

use ring::digest::SHA256;
use serde::{Serialize, Serializer};
use serde_json::Value;

/// The first `digits` hex digits of the SHA-256 of the tree as compact JSON with sorted keys.
pub fn digest(value: &Value, digits: usize) -> String {
    let json = serde_json::to_vec(&Sorted(value)).unwrap_or_default();
    let mut text = hex::encode(ring::digest::digest(&SHA256, &json));
    text.truncate(digits);
    text
}

/// Any crate in the build can switch serde_json's maps to insertion order.
struct Sorted<'a>(&'a Value);

impl Serialize for Sorted<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Object(fields) => {
                let mut fields: Vec<_> =
                    fields.iter().map(|(name, inner)| (name, Sorted(inner))).collect();
                fields.sort_unstable_by_key(|(name, _)| *name);
                out.collect_map(fields)
            }
            Value::Array(items) => out.collect_seq(items.iter().map(Sorted)),
            scalar => scalar.serialize(out),
        }
    }
}
