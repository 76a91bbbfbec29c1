//! What an apply would change in a live object, worked out without asking the server.

use serde_json::Value;

use super::fields::Holders;
use crate::api::json::{child, is_zero};
use crate::api::{Json, Object};

/// People and providers set these on purpose.
const NEVER_STRAY: [&str; 2] = ["/spec/paused", "/spec/controlPlaneEndpoint"];

#[derive(Clone, Debug, PartialEq)]
pub struct FieldChange {
    pub pointer: String,
    pub from: Option<Value>,
    pub to: Option<Value>,
}

#[derive(Default)]
pub struct Diff {
    pub fields: Vec<FieldChange>,
    /// Fields to be removed that others hold too, as paths in `managedFields`.
    pub contested: Vec<Vec<String>>,
    /// The pointer of each field that goes only because the rules are strict, and the digest of its path.
    pub strays: Vec<(String, String)>,
}

#[derive(Clone, Copy, Default)]
pub struct Rules<'a> {
    /// The same object was applied last time, so a field that is still ours is what the server made of it.
    pub is_repeat: bool,
    /// Whatever kubectl added to the spec or the data goes.
    pub is_strict: bool,
    /// Pointers to what stays even so.
    pub ceded: &'a [String],
    /// See `Admitted::kept`.
    pub kept: &'a [String],
}

pub fn diff(wanted: &Object, live: &Object, manager: &str, rules: Rules) -> Diff {
    let mut walk = Walk { rules, diff: Diff::default() };
    walk.compare("", wanted, Some(live), &Holders::of(&live.managed_fields(), manager));
    walk.diff
}

impl Diff {
    /// The live object after the apply. Only maps and whole lists are sure to be right.
    pub fn outcome(&self, live: &Object) -> Object {
        let mut outcome = live.clone();
        for field in &self.fields {
            match &field.to {
                Some(value) => outcome.put(&field.pointer, value.clone()),
                None => drop(outcome.cut(&field.pointer)),
            }
        }
        outcome
    }
}

/// A path in `managedFields` may hold a list item's values, and so a secret.
fn path_digest(holders: &Holders) -> String {
    crate::api::digest::digest(&holders.path.clone().into(), 8)
}

/// Equal, taking 1 and 1.0 for the same number as the server does.
pub fn is_same(one: &Value, other: &Value) -> bool {
    one == other || (one.is_f64() || other.is_f64()) && one.is_number() && one.as_f64() == other.as_f64()
}

struct Walk<'a> {
    rules: Rules<'a>,
    diff: Diff,
}

impl Walk<'_> {
    fn note(&mut self, pointer: &str, from: Option<&Value>, to: Option<&Value>) {
        self.diff.fields.push(FieldChange { pointer: pointer.to_owned(), from: from.cloned(), to: to.cloned() });
    }

    fn compare(&mut self, pointer: &str, wanted: &Value, live: Option<&Value>, holders: &Holders) {
        let is_whole = !holders.path.is_empty() && holders.field("").is_held();
        match (wanted, live) {
            (_, Some(live)) if is_same(wanted, live) => {}
            (Value::Object(fields), Some(Value::Object(present))) => {
                for (name, inner) in fields {
                    self.compare(&child(pointer, name), inner, present.get(name), &holders.field(name));
                }
                for (name, inner) in present.iter().filter(|(name, _)| !fields.contains_key(*name)) {
                    self.unwanted(&child(pointer, name), inner, &holders.field(name));
                }
            }
            (Value::Object(fields), None) if !fields.is_empty() && !is_whole && pointer.starts_with("/metadata") => {
                self.compare(pointer, wanted, Some(&Value::Object(serde_json::Map::new())), holders);
            }
            (Value::Array(items), Some(Value::Array(present))) => match holders.list_keys() {
                Some(keys) => self.compare_keyed(pointer, items, present, &keys, holders),
                None if items.len() == present.len() => {
                    for (index, (item, live)) in items.iter().zip(present).enumerate() {
                        self.compare(&format!("{pointer}/{index}"), item, Some(live), &holders.item(live));
                    }
                }
                None if self.rules.is_repeat && holders.is_ours() => {}
                None => self.note(pointer, live, Some(wanted)),
            },
            _ if self.rules.is_repeat && holders.is_ours() => {}
            // Servers and webhooks drop empty values.
            (_, None) if is_zero(wanted) && (holders.is_held() || wanted.is_array() || wanted.is_object()) => {}
            _ => self.note(pointer, live, Some(wanted)),
        }
    }

    fn compare_keyed(&mut self, pointer: &str, items: &[Value], present: &[Value], keys: &[String], holders: &Holders) {
        // A key that Git leaves out has a default.
        let pairs = |item: &Value, live: &Value| match keys {
            [] => item == live,
            _ => keys.iter().all(|key| item[key].is_null() || item[key] == live[key]),
        };
        for (index, live) in present.iter().enumerate().filter(|(_, live)| !items.iter().any(|item| pairs(item, live)))
        {
            let holders = holders.item(live);
            if self.is_dropped(pointer, &holders) {
                self.remove(&format!("{pointer}/{index}"), live, &holders);
            }
        }
        for (index, item) in items.iter().enumerate() {
            let live = present.iter().find(|live| pairs(item, live));
            self.compare(&format!("{pointer}/{index}"), item, live, &holders.item(live.unwrap_or(item)));
        }
    }

    fn is_stray(&self, pointer: &str, holders: &Holders) -> bool {
        let is_under = |inner: &str, outer: &str| {
            inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let overlaps = |other: &str| is_under(pointer, other) || is_under(other, pointer);
        self.rules.is_strict
            && ["/spec", "/data", "/binaryData"].iter().any(|part| is_under(pointer, part))
            && holders.is_by_hand()
            && !holders.is_ours()
            && !self.rules.ceded.iter().map(String::as_str).chain(NEVER_STRAY).any(overlaps)
            && !self.rules.kept.contains(&path_digest(holders))
    }

    fn is_dropped(&self, pointer: &str, holders: &Holders) -> bool {
        (self.is_stray(pointer, holders) || holders.is_ours_by_name() && !self.rules.is_repeat)
            && holders.is_only_applied()
    }

    /// A live field that Git does not have.
    fn unwanted(&mut self, pointer: &str, live: &Value, holders: &Holders) {
        if !holders.is_tracked {
            let is_servers =
                pointer == "/status" || pointer.starts_with("/metadata/") && pointer.matches('/').count() == 2;
            if !self.rules.is_repeat && !is_servers {
                self.note(pointer, Some(live), None);
            }
        } else if live.is_object() && holders.is_shared() && !holders.field("").is_held() {
            for (name, inner) in live.entries("") {
                self.unwanted(&child(pointer, name), inner, &holders.field(name));
            }
        } else if self.is_dropped(pointer, holders) {
            self.remove(pointer, live, holders);
        }
    }

    fn remove(&mut self, pointer: &str, live: &Value, holders: &Holders) {
        self.note(pointer, Some(live), None);
        self.diff.strays.extend(self.is_stray(pointer, holders).then(|| (pointer.to_owned(), path_digest(holders))));
        if holders.is_shared() {
            self.diff.contested.push(holders.path.clone());
        }
    }
}
