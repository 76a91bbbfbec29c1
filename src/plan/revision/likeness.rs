//! Whether a live template makes the machines that Git's template describes.

use serde_json::Value;

use super::content::{canonical, fingerprinted, in_order, without};
use super::{Format, Revision};
use crate::api::types::kubeadm::without_spelling;
use crate::desired::config::Config;
use crate::object::digest::digest;
use crate::object::json::{child, is_zero, steps};
use crate::object::managed_fields::FieldOwners;
use crate::object::normalize::normalize;
use crate::object::{Json, Object, names};
use crate::plan::diff::fields::is_same;
use crate::plan::diff::spelling::may_be_filled;

#[derive(Default)]
pub struct Likeness {
    /// Git says something that is not live.
    pub differs: bool,
    /// Pointers to the fields that are only live.
    pub extra: Vec<String>,
    /// kubectl set some of those.
    pub is_edited: bool,
}

/// Compares with the live spec itself, as an adoption has to.
pub fn likeness(declared: &Object, live: &Object, free: &[String], manager: &str) -> Likeness {
    let mut likeness = Likeness::default();
    let entries = live.managed_fields();
    let owners = FieldOwners::of(&entries, manager).field("spec");
    likeness.compare(
        "/spec",
        &without(declared.spec(), free),
        Some(&without(live.spec(), free)),
        &owners,
    );
    likeness
}

pub fn is_equivalent(declared: &Object, live: &Object, free: &[String], manager: &str) -> bool {
    let Some(record) = Revision::of(live) else {
        return !likeness(declared, live, free, manager).differs;
    };
    let mut declared = declared.clone();
    if record.format == Format::WithoutNulls && has_null(declared.spec()) {
        normalize(&mut declared);
    }

    let mut then = without(&record.spec, free);
    let mut now = fingerprinted(&without(declared.spec(), free));
    if declared.kind().is_kubeadms() {
        [then, now] = [&then, &now].map(|spec| without_spelling("", spec));
    }
    if then == now || was_applied(&declared, live) {
        return true;
    }

    let Likeness { differs, extra, .. } = likeness(&declared, live, free, manager);
    if record.api_version != declared.api_version() {
        // The record is in another layout, but a field that kept its place and left Git was
        // removed.
        return !differs
            && !extra
                .iter()
                .any(|pointer| then.at(&pointer["/spec".len()..]).is_some_and(|it| it != ""));
    }

    // Writing out a value that the template has had all along changes no machine.
    let mut added = Vec::new();
    let entries = live.managed_fields();
    let owners = FieldOwners::of(&entries, manager);
    let was_there = |pointer: &String| {
        live.at(pointer).is_some()
            && (record.was_edited || !owners.at(live.tree(), pointer).is_by_hand())
    };
    only_adds("/spec", &then, &now, &mut added) && !differs && added.iter().all(was_there)
}

fn has_null(value: &Value) -> bool {
    value.is_null()
        || value.items("").iter().chain(value.entries("").map(|(_, inner)| inner)).any(has_null)
}

/// Whether Git says to the letter what it said at the last apply.
/// Then no change to the rules here can replace a machine.
fn was_applied(declared: &Object, live: &Object) -> bool {
    let mut sent = declared.clone();
    let records = [names::OWNER, names::ADMITTED, names::REVISION]
        .map(|name| child("/metadata/annotations", name));
    for pointer in records.iter().map(String::as_str).chain(["/metadata/name"]) {
        if let Some(value) = live.at(pointer) {
            sent.put(pointer, value.clone());
        }
    }
    live.annotation(names::APPLIED) == Some(&digest(sent.tree(), 16))
}

fn only_adds(pointer: &str, then: &Value, now: &Value, added: &mut Vec<String>) -> bool {
    match (then, now) {
        (Value::Object(old), Value::Object(new)) => {
            added.extend(
                new.keys().filter(|name| !old.contains_key(*name)).map(|name| child(pointer, name)),
            );
            old.iter().all(|(name, then)| only_adds(&child(pointer, name), then, &now[name], added))
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => (0..old.len())
            .all(|index| only_adds(&format!("{pointer}/{index}"), &old[index], &new[index], added)),
        _ => is_same(then, now),
    }
}

impl Likeness {
    fn compare(
        &mut self,
        pointer: &str,
        declared: &Value,
        live: Option<&Value>,
        owners: &FieldOwners,
    ) {
        match (declared, live) {
            (Value::Object(fields), Some(Value::Object(present))) => {
                for (name, inner) in fields {
                    self.compare(
                        &child(pointer, name),
                        inner,
                        present.get(name),
                        &owners.field(name),
                    );
                }
                for name in present.keys().filter(|name| !fields.contains_key(*name)) {
                    self.only_live(child(pointer, name), &owners.field(name));
                }
            }
            (Value::Array(items), Some(Value::Array(present))) => {
                let mut items = items.iter().peekable();
                for (index, live) in present.iter().enumerate() {
                    let at = format!("{pointer}/{index}");
                    let owners = owners.item(live);
                    let mut inner = Self::default();
                    let fits = |item: &&Value| {
                        inner.compare(&at, item, Some(live), &owners);
                        !inner.differs
                    };
                    if items.next_if(fits).is_some() {
                        self.extra.append(&mut inner.extra);
                        self.is_edited |= inner.is_edited;
                    } else {
                        self.only_live(at, &owners);
                    }
                }
                self.differs |= items.next().is_some();
            }
            // A webhook fills in what Git leaves empty.
            (Value::String(text), Some(Value::String(filled)))
                if text.is_empty()
                    && !filled.is_empty()
                    && steps(pointer).all(|step| may_be_filled(&step)) =>
            {
                self.only_live(pointer.to_owned(), owners);
            }
            (_, Some(live)) => self.differs |= !is_same(declared, live),
            (_, None) => self.differs |= !was_dropped(declared, owners),
        }
    }

    fn only_live(&mut self, pointer: String, owners: &FieldOwners) {
        self.extra.push(pointer);
        self.is_edited |= owners.is_by_hand();
    }
}

/// A webhook written in Go drops empty values, and their sender stays on record as their owner.
fn was_dropped(declared: &Value, owners: &FieldOwners) -> bool {
    match declared {
        Value::Object(fields) if !fields.is_empty() => {
            fields.iter().all(|(name, inner)| was_dropped(inner, &owners.field(name)))
        }
        Value::Object(_) => owners.is_held(),
        Value::Null | Value::Array(_) => is_zero(declared) && owners.is_held(),
        _ => is_zero(declared) && (owners.is_held() || !owners.is_tracked),
    }
}

/// Spells an equivalent template as it is live, so that applying it does not touch a spec that is
/// immutable.
pub fn conform(
    wanted: &mut Object,
    live: &Object,
    config: &Config,
    manager: &str,
    is_strict: bool,
) {
    if wanted.spec() == live.spec() {
        return;
    }
    if wanted.kind().is_kubeadms()
        && without_spelling("", wanted.spec()) == without_spelling("", live.spec())
    {
        return wanted.put("/spec", live.spec().clone());
    }

    let speller = Speller { in_place: config.in_place(&wanted.kind()), is_strict };
    let entries = live.managed_fields();
    let owners = FieldOwners::of(&entries, manager).field("spec");
    wanted.edit(|tree| {
        if let Some(spec) = tree.get_mut("spec") {
            speller.spell("/spec", spec, live.spec(), &owners);
        }
    });
}

/// Only nulls and empty lists, in maps that are there for their sake.
fn says_nothing(value: &Value) -> bool {
    match value {
        Value::Object(fields) => !fields.is_empty() && fields.values().all(says_nothing),
        _ => value.is_null() || *value == Value::Array(Vec::new()),
    }
}

struct Speller {
    in_place: Vec<String>,
    is_strict: bool,
}

impl Speller {
    fn spell(&self, pointer: &str, wanted: &mut Value, live: &Value, owners: &FieldOwners) {
        if let Value::Object(fields) = wanted {
            return fields.retain(|name, inner| {
                let at = child(pointer, name);
                let owners = owners.field(name);
                match live.get(name) {
                    _ if self.in_place.contains(&at) => {}
                    Some(live) => self.spell(&at, inner, live, &owners),
                    None => {
                        return owners.is_ours()
                            || !(was_dropped(inner, &owners) || says_nothing(inner));
                    }
                }
                true
            });
        }

        let changes_inside =
            self.in_place.iter().any(|field| field.starts_with(&format!("{pointer}/")));
        if !wanted.is_array() || changes_inside {
            return;
        }

        let field = steps(pointer).last().unwrap_or_default();
        let tidy = |list: &Value| in_order(&field, canonical(list));
        let mut likeness = Likeness::default();
        likeness.compare(pointer, &tidy(wanted), Some(&tidy(live)), owners);
        let needs_repair = likeness.differs || self.is_strict && likeness.is_edited;
        if !needs_repair && !live.items("").is_empty() {
            *wanted = live.clone();
        }
    }
}
