//! The fields in which two states of an object differ.

use serde_json::{Map, Value};

use super::site::{Keys, Site};

#[derive(Clone, Debug, PartialEq)]
pub struct FieldChange {
    pub pointer: String,
    pub from: Option<Value>,
    pub to: Option<Value>,
}

/// `root` is that of `before`.
pub fn differences(root: &Site, before: &Value, after: &Value) -> Vec<FieldChange> {
    let mut fields = Vec::new();
    compare(root, Some(before), Some(after), &mut fields);
    fields
}

/// Equal, taking 1 and 1.0 for the same number as the server does.
pub fn is_same(one: &Value, other: &Value) -> bool {
    one == other
        || (one.is_f64() || other.is_f64()) && one.is_number() && one.as_f64() == other.as_f64()
}

fn compare(
    site: &Site,
    before: Option<&Value>,
    after: Option<&Value>,
    fields: &mut Vec<FieldChange>,
) {
    // Labels and annotations are named one by one, even the first and the last.
    let none = Map::new();
    let is_metadata = site.pointer.starts_with("/metadata");
    match (before, after) {
        (Some(before), Some(after)) if is_same(before, after) => {}
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            compare_maps(site, old, new, fields)
        }
        (Some(Value::Object(old)), None) if is_metadata => compare_maps(site, old, &none, fields),
        (None, Some(Value::Object(new))) if is_metadata => compare_maps(site, &none, new, fields),
        (Some(Value::Array(old)), Some(Value::Array(new)))
            if let Some(places) = site.keys().and_then(|keys| former_places(&keys, old, new)) =>
        {
            for (index, item) in
                old.iter().enumerate().filter(|(index, _)| !places.contains(&Some(*index)))
            {
                compare(&site.item(index, item), Some(item), None, fields);
            }
            for (index, item) in new.iter().enumerate() {
                let before = places[index].map(|at| &old[at]);
                compare(&site.item(index, before.unwrap_or(item)), before, Some(item), fields);
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new)))
            if old.len() == new.len() && site.keys().is_none() =>
        {
            for (index, (before, after)) in old.iter().zip(new).enumerate() {
                compare(&site.item(index, before), Some(before), Some(after), fields);
            }
        }
        _ => fields.push(FieldChange {
            pointer: site.pointer.clone(),
            from: before.cloned(),
            to: after.cloned(),
        }),
    }
}

fn compare_maps(
    site: &Site,
    old: &Map<String, Value>,
    new: &Map<String, Value>,
    fields: &mut Vec<FieldChange>,
) {
    let names = new.keys().chain(old.keys().filter(|name| !new.contains_key(*name)));
    for name in names.filter(|name| old.get(*name) != new.get(*name)) {
        compare(&site.field(name), old.get(name), new.get(name), fields);
    }
}

/// Where each new item stood before.
/// `None` if their order has changed, which only the whole list can show.
fn former_places(keys: &Keys, old: &[Value], new: &[Value]) -> Option<Vec<Option<usize>>> {
    // To the server a flag with another value is another item, and to a reader the same one.
    let namesake = |item: &Value| {
        let is_succeeded = |other: &Value| {
            item["name"].is_string()
                && other["name"] == item["name"]
                && keys.position(new, other).is_none()
        };
        old.iter().position(is_succeeded)
    };
    let places: Vec<Option<usize>> =
        new.iter().map(|item| keys.position(old, item).or_else(|| namesake(item))).collect();
    Some(places).filter(|places| places.iter().flatten().is_sorted_by(|one, next| one < next))
}
