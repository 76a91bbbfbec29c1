//! Reading and editing JSON trees by pointer (RFC 6901).

use std::borrow::Cow;
use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// An edit whose path leads through something that can have no such part.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error(
    "{} cannot be set, since something on the way to it is no map, or too short a list; correct \
     that",
    dotted(pointer)
)]
pub struct Misfit {
    pub pointer: String,
}

pub trait Json {
    /// As `Value::pointer`, which allocates at every step.
    fn at(&self, pointer: &str) -> Option<&Value>;

    /// Sets a field, making the maps on the way to it.
    fn try_put(&mut self, pointer: &str, value: impl Into<Value>) -> Result<(), Misfit>;

    /// Removes a field of a map.
    fn cut(&mut self, pointer: &str) -> Option<Value>;

    /// Absent counts as null.
    fn value(&self, pointer: &str) -> &Value {
        self.at(pointer).unwrap_or(&Value::Null)
    }

    /// Null counts as absent.
    fn has(&self, pointer: &str) -> bool {
        !self.value(pointer).is_null()
    }

    fn text(&self, pointer: &str) -> Option<&str> {
        self.at(pointer)?.as_str()
    }

    fn count(&self, pointer: &str) -> Option<u32> {
        self.at(pointer)?.as_u64()?.try_into().ok()
    }

    /// Absent counts as false.
    fn flag(&self, pointer: &str) -> bool {
        self.at(pointer) == Some(&Value::Bool(true))
    }

    fn time(&self, pointer: &str) -> Option<Timestamp> {
        self.text(pointer)?.parse().ok()
    }

    /// Absent counts as empty.
    fn items(&self, pointer: &str) -> &[Value] {
        self.at(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    fn entries(&self, pointer: &str) -> impl Iterator<Item = (&String, &Value)> {
        self.at(pointer).and_then(Value::as_object).into_iter().flatten()
    }

    fn typed<T: DeserializeOwned>(&self, pointer: &str) -> Result<T, serde_json::Error> {
        T::deserialize(self.at(pointer).unwrap_or(&Value::Object(Map::new())))
    }
}

impl Json for Value {
    fn at(&self, pointer: &str) -> Option<&Value> {
        if pointer.is_empty() {
            return Some(self);
        }
        pointer.strip_prefix('/')?.split('/').try_fold(self, |node, step| match node {
            Value::Object(fields) => fields.get(&*unescape(step)),
            Value::Array(items) => items.get(step.parse::<usize>().ok()?),
            _ => None,
        })
    }

    fn try_put(&mut self, pointer: &str, value: impl Into<Value>) -> Result<(), Misfit> {
        let mut node = self;
        for step in steps(pointer) {
            if node.is_null() {
                *node = Value::Object(Map::new());
            }
            let next = match node {
                Value::Object(fields) => Some(fields.entry(step).or_insert(Value::Null)),
                Value::Array(items) => {
                    step.parse().ok().and_then(|index: usize| items.get_mut(index))
                }
                _ => None,
            };
            node = next.ok_or_else(|| Misfit { pointer: pointer.to_owned() })?;
        }

        *node = value.into();
        Ok(())
    }

    fn cut(&mut self, pointer: &str) -> Option<Value> {
        let (parent, field) = pointer.rsplit_once('/')?;
        self.pointer_mut(parent)?.as_object_mut()?.remove(&*unescape(field))
    }
}

pub fn child(pointer: &str, field: &str) -> String {
    if field.contains(['~', '/']) {
        [pointer, "/", &field.replace('~', "~0").replace('/', "~1")].concat()
    } else {
        [pointer, "/", field].concat()
    }
}

/// Whether `inner` points to `outer`, or to something in it.
pub fn is_within(inner: &str, outer: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub fn steps(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|step| unescape(step).into_owned())
}

fn unescape(step: &str) -> Cow<'_, str> {
    if step.contains('~') { step.replace("~1", "/").replace("~0", "~").into() } else { step.into() }
}

/// A pointer as people write it: `spec.files[0].path`.
pub fn dotted(pointer: &str) -> String {
    let mut path = String::new();
    for step in steps(pointer) {
        if step.parse::<usize>().is_ok() || step.contains('.') {
            path += &format!("[{step}]");
        } else {
            path += if path.is_empty() { "" } else { "." };
            path += &step;
        }
    }
    path
}

/// The inverse of [`dotted`].
pub fn from_dotted(path: &str) -> String {
    let mut pointer = String::new();
    let mut rest = path;
    while !rest.is_empty() {
        let (step, tail) = match rest.strip_prefix('[') {
            Some(inside) => inside.split_once(']').unwrap_or((inside, "")),
            None => rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len())),
        };
        if !step.is_empty() {
            pointer = child(&pointer, step);
        }
        rest = tail.strip_prefix('.').unwrap_or(tail);
    }
    pointer
}

/// The JSON merge patch (RFC 7386) that turns one value into another.
pub fn merge_patch(from: Option<&Value>, to: Option<&Value>) -> Value {
    let (Some(Value::Object(old)), Some(Value::Object(new))) = (from, to) else {
        return to.cloned().unwrap_or_default();
    };
    let changed = old.keys().chain(new.keys()).filter(|name| old.get(*name) != new.get(*name));
    changed.map(|name| (name.clone(), merge_patch(old.get(name), new.get(name)))).collect()
}

/// Lays `patch` over `base` as a JSON merge patch: maps merge, lists are replaced, and null
/// removes.
pub fn overlay(base: &mut Value, patch: &Value) {
    let (Value::Object(fields), Value::Object(changes)) = (&mut *base, patch) else {
        return patch.clone_into(base);
    };
    for (name, change) in changes {
        match change {
            Value::Null => drop(fields.remove(name)),
            _ => overlay(fields.entry(name).or_insert(Value::Null), change),
        }
    }
}

/// Pointers to what differs between two trees, at or below `pointer`. A list is one value.
pub fn changed(before: &Value, after: &Value, pointer: &str) -> Vec<String> {
    let [old, new] = [before, after].map(|tree| tree.value(pointer));
    if old == new {
        return Vec::new();
    }

    let names: BTreeSet<&String> =
        old.entries("").chain(new.entries("")).map(|(name, _)| name).collect();
    if names.is_empty() || [old, new].iter().any(|it| !it.is_object() && !it.is_null()) {
        return vec![pointer.to_owned()];
    }
    names.into_iter().flat_map(|name| changed(before, after, &child(pointer, name))).collect()
}

/// The strings of a tree that pass a test, each with its pointer.
pub fn leaves(tree: &Value, test: impl Fn(&str) -> bool) -> Vec<(String, &str)> {
    fn visit<'a>(value: &'a Value, test: &impl Fn(&str) -> bool) -> Vec<(String, &'a str)> {
        let under = |step: &dyn std::fmt::Display, inner: &'a Value| -> Vec<(String, &'a str)> {
            visit(inner, test)
                .into_iter()
                .map(|(rest, text)| (child("", &step.to_string()) + &rest, text))
                .collect()
        };
        match value {
            Value::String(text) if test(text) => vec![(String::new(), text)],
            Value::Object(fields) => {
                fields.iter().flat_map(|(name, inner)| under(name, inner)).collect()
            }
            Value::Array(items) => {
                items.iter().enumerate().flat_map(|(index, inner)| under(&index, inner)).collect()
            }
            _ => Vec::new(),
        }
    }
    visit(tree, &test)
}

/// Every string of a tree, the names of fields too.
pub fn strings(tree: &Value) -> Vec<&str> {
    let mut pending = vec![tree];
    let mut found = Vec::new();
    while let Some(value) = pending.pop() {
        found.extend(
            value.as_str().into_iter().chain(value.entries("").map(|(name, _)| name.as_str())),
        );
        pending.extend(value.items("").iter().chain(value.entries("").map(|(_, inner)| inner)));
    }
    found
}

/// The values that Go's `omitempty` drops, so that a server may hand them back as absent.
pub fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn dotted_paths_round_trip() {
        for (pointer, path) in [
            ("/spec/files/0/path", "spec.files[0].path"),
            ("/metadata/labels/example.com~1tier", "metadata.labels[example.com/tier]"),
        ] {
            assert_eq!(dotted(pointer), path);
            assert_eq!(from_dotted(path), pointer);
        }
    }

    #[test]
    fn at_finds_what_the_library_finds() {
        let tree = json!({"a/b": {"~c": [1, {"": 2}]}, "~1": 3});
        for pointer in [
            "",
            "/",
            "a",
            "/a~1b",
            "/a~1b/~0c/0",
            "/a~1b/~0c/1/",
            "/a~1b/~0c/2",
            "/a~1b/~0c/x",
            "/~01",
            "/~01/a",
        ] {
            assert_eq!(tree.at(pointer), tree.pointer(pointer), "{pointer}");
        }
    }

    #[test]
    fn a_put_makes_maps_and_says_where_it_does_not_fit() {
        let mut tree = json!({"a": 1, "list": [{}]});
        for (pointer, fits) in
            [("/b/c", true), ("/a/x", false), ("/list/0/y", true), ("/list/5/y", false)]
        {
            assert_eq!(tree.try_put(pointer, 2).is_ok(), fits, "{pointer}");
        }
        assert_eq!(tree, json!({"a": 1, "b": {"c": 2}, "list": [{"y": 2}]}));
    }
}
