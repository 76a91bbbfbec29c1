//! What a live object becomes when a topology controller applies its rendering.
//!
//! Upstream asks the server by a dry run. A preview may only read, so this goes by who owns each
//! field, and by what was rendered before: a value that has not changed since is as webhooks left it.

use serde_json::{Map, Value};

use crate::object::json::is_zero;
use crate::object::managed_fields::FieldOwners;
use crate::object::{Json, Object};

/// Upstream's, so that either controller can go on where the other stopped.
pub const FIELD_MANAGER: &str = "capi-topology";

/// The spec afterwards. `earlier` is the spec that was rendered last, if that is known.
pub fn spec(live: &Object, wanted: &Object, earlier: Option<&Value>) -> Value {
    // Fields have other places at another version.
    if live.version() != wanted.version() {
        let is_news = earlier.is_some_and(|earlier| earlier != wanted.spec());
        return if is_news { wanted.spec() } else { live.spec() }.clone();
    }

    let entries = live.managed_fields();
    merged(
        live.spec(),
        wanted.spec(),
        earlier,
        &FieldOwners::of(&entries, FIELD_MANAGER).field("spec"),
    )
}

fn merged(live: &Value, wanted: &Value, earlier: Option<&Value>, owners: &FieldOwners) -> Value {
    let is_repeat = earlier == Some(wanted);
    let Some(fields) = wanted.as_object().filter(|_| live.is_object() || live.is_null()) else {
        let stays = match earlier {
            // Whoever has edited the field since has taken it over, and loses it again.
            Some(_) if is_repeat => covers(live, wanted) || !owners.is_held() || owners.is_ours(),
            Some(_) if wanted.is_array() => live == wanted,
            _ => covers(live, wanted),
        };
        return if stays { live } else { wanted }.clone();
    };

    let mut result: Map<String, Value> = Map::new();
    for (name, inner) in fields {
        let before = earlier.map(|earlier| &earlier[name]);
        result.insert(name.clone(), merged(&live[name], inner, before, &owners.field(name)));
    }
    for (name, inner) in live.entries("").filter(|(name, _)| !fields.contains_key(*name)) {
        let (before, owners) = (earlier.map(|earlier| &earlier[name]), owners.field(name));
        let was_ours =
            before.is_some_and(|it| !it.is_null()) || owners.is_ours_by_name() && !is_repeat;
        let rest = match inner {
            _ if !was_ours => inner.clone(),
            Value::Object(_) => merged(inner, &Map::new().into(), before, &owners),
            _ => Value::Null,
        };
        if !was_ours || !is_zero(&rest) {
            result.insert(name.clone(), rest);
        }
    }

    result.retain(|name, inner| !inner.is_null() || live.get(name).is_some());
    if live.is_null() && result.is_empty() { Value::Null } else { result.into() }
}

/// Whether `live` is `wanted` with defaults added, and empty values dropped.
pub fn covers(live: &Value, wanted: &Value) -> bool {
    match (live, wanted) {
        (Value::Object(_) | Value::Null, Value::Object(fields)) => {
            fields.iter().all(|(name, inner)| covers(&live[name], inner))
        }
        (Value::Array(present), Value::Array(items)) => {
            present.len() == items.len()
                && present.iter().zip(items).all(|(it, item)| covers(it, item))
        }
        (Value::Null, Value::Bool(_) | Value::Number(_)) => false,
        (Value::Null, _) => is_zero(wanted),
        _ => live == wanted || live.is_number() && live.as_f64() == wanted.as_f64(),
    }
}
