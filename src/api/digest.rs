//! Digests of JSON trees. Stored objects hold them, so the format never changes.

use ring::digest::{Context, SHA256};
use serde_json::Value;

/// The first `digits` hex digits of the SHA-256 of the tree as compact JSON with sorted keys.
pub fn digest(value: &Value, digits: usize) -> String {
    // Sorted here, because any crate in the build can switch serde_json to insertion order.
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    let mut hash = Context::new(&SHA256);
    hash.update(sorted.to_string().as_bytes());
    let mut text = hex::encode(hash.finish());
    text.truncate(digits);
    text
}
