//! Where two spellings mean the same, sends the live one.
//! Another would roll machines, or be refused.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::site::{Keys, Site};
use crate::api::types::kubeadm::{IDLE_WHEN_FALSE, is_flag_list};
use crate::object::json::child;
use crate::object::key::split_api_version;
use crate::object::{Json, Kind, Object};

/// Keyed lists whose items are taken in turn.
const ORDERED: [&str; 6] =
    ["machineDeployments", "machinePools", "patches", "env", "containers", "initContainers"];

/// What is known of the fields that were `""` when the object was last applied.
#[derive(Clone, Copy)]
pub enum Blanks<'a> {
    /// Git has not changed since.
    Unchanged,
    /// Another tool applied it.
    Unknown,
    Recorded(&'a BTreeSet<String>),
}

/// Returns whether the object now holds values that were read from the live one.
pub fn respell(wanted: &mut Object, live: &Object, root: &Site, blanks: Blanks) -> bool {
    if wanted.spec() == live.spec() || !wanted.has("/spec") {
        return false;
    }
    let mut speller = Speller { kind: wanted.kind(), blanks, carries: false };
    wanted.edit(|tree| speller.spell(&root.field("spec"), "/spec", &mut tree["spec"], live.spec()));
    speller.carries
}

/// The fields of the spec that are `""`, for a webhook to fill in.
/// Items of lists go by their names where they have any.
pub fn blanks(object: &Object) -> BTreeSet<String> {
    fn visit(trail: &str, value: &Value, found: &mut BTreeSet<String>) {
        let is_worth_a_visit = |value: &Value| value.is_object() || value.is_array() || value == "";
        match value {
            Value::Object(fields) => {
                for (name, inner) in fields
                    .iter()
                    .filter(|(name, inner)| may_be_filled(name) && is_worth_a_visit(inner))
                {
                    visit(&child(trail, name), inner, found);
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate().filter(|(_, item)| item.is_object()) {
                    visit(&item_trail(trail, index, item), item, found);
                }
            }
            _ if value == "" => drop(found.insert(trail.to_owned())),
            _ => {}
        }
    }

    let mut found = BTreeSet::new();
    visit("/spec", object.spec(), &mut found);
    found
}

/// An empty flag or label is meant to be empty.
pub fn may_be_filled(field: &str) -> bool {
    !matches!(field, "value" | "labels" | "annotations" | "matchLabels")
}

fn item_trail(trail: &str, index: usize, item: &Value) -> String {
    child(
        trail,
        &item["name"]
            .as_str()
            .filter(|name| !name.is_empty())
            .map_or_else(|| index.to_string(), str::to_owned),
    )
}

struct Speller<'a> {
    kind: Kind,
    blanks: Blanks<'a>,
    carries: bool,
}

impl Speller<'_> {
    fn spell(&mut self, site: &Site, trail: &str, wanted: &mut Value, live: &Value) {
        match (wanted, live) {
            (wanted, live) if wanted == live => {}
            (Value::Object(fields), Value::Object(present)) => {
                for (name, inner) in fields.iter_mut().filter(|(name, _)| may_be_filled(name)) {
                    self.spell(&site.field(name), &child(trail, name), inner, &live[name]);
                }
                if self.is_reference_rewritten(site, fields, live) {
                    fields["apiVersion"] = live["apiVersion"].clone();
                    self.carries = true;
                }
                for name in IDLE_WHEN_FALSE
                    .into_iter()
                    .filter(|name| self.kind.is_kubeadms() && live[name] == false)
                {
                    fields.entry(name).or_insert_with(|| present[name].clone());
                }
            }
            (Value::Array(items), Value::Array(present)) => {
                self.spell_list(site, trail, items, present)
            }
            (Value::String(text), Value::String(filled))
                if text.is_empty() && self.was_filled(site, trail) =>
            {
                text.clone_from(filled);
                self.carries = true;
            }
            _ => {}
        }
    }

    fn spell_list(&mut self, site: &Site, trail: &str, items: &mut [Value], present: &[Value]) {
        let keys = site.keys();
        for (index, item) in items.iter_mut().enumerate().filter(|(_, item)| item.is_object()) {
            let counterpart = match &keys {
                Some(keys) => keys.position(present, item).map(|at| &present[at]),
                None => {
                    present.get(index).into_iter().chain(present).find(|live| resembles(item, live))
                }
            };
            if let Some(live) = counterpart {
                self.spell(&site.item(index, live), &item_trail(trail, index, item), item, live);
            }
        }

        // Other providers' `extraArgs` are plain words, in an order that has meaning.
        let flag_keys = if self.kind.is_kubeadms() { site.flag_keys() } else { None };
        if self.kind.is_cluster_api()
            && !ORDERED.contains(&site.name())
            && let Some(keys) = keys.or(flag_keys)
        {
            keep_live_order(&keys, items, present, is_flag_list(site.name()));
        }
    }

    /// Controllers move a reference to the version that they use, and would do so again.
    fn is_reference_rewritten(
        &self,
        site: &Site,
        wanted: &Map<String, Value>,
        live: &Value,
    ) -> bool {
        let in_git = wanted.get("apiVersion").and_then(Value::as_str);
        let (Some(in_git), Some(rewritten)) = (in_git, live.text("/apiVersion")) else {
            return false;
        };
        if in_git == rewritten || matches!(self.blanks, Blanks::Recorded(_)) {
            return false;
        }

        let owners = site.owners.field("apiVersion");
        let is_alike = |name: &str| wanted.get(name).is_some_and(|value| *value == live[name]);
        split_api_version(in_git).0 == split_api_version(rewritten).0
            && is_alike("kind")
            && is_alike("name")
            && owners.writers().next().is_some()
            && !owners.is_authored()
    }

    fn was_filled(&self, site: &Site, trail: &str) -> bool {
        match self.blanks {
            Blanks::Unknown => true,
            _ if site.owners.is_by_hand() && !site.owners.is_ours() => false,
            Blanks::Unchanged => true,
            Blanks::Recorded(trails) => trails.contains(trail),
        }
    }
}

/// Whether `live` may be what the server made of `item`.
pub fn resembles(item: &Value, live: &Value) -> bool {
    match (item, live) {
        (Value::Object(fields), _) => {
            fields.iter().all(|(name, inner)| resembles(inner, &live[name]))
        }
        (Value::Array(items), Value::Array(present)) => {
            items.len() == present.len()
                && items.iter().zip(present).all(|(item, live)| resembles(item, live))
        }
        _ => item == live || item == "",
    }
}

/// Unless Git adds an item, which changes the list in any case.
/// Of two flags with one name, the later one wins.
fn keep_live_order(keys: &Keys, items: &mut [Value], present: &[Value], are_flags: bool) {
    let Some(places) =
        items.iter().map(|item| keys.position(present, item)).collect::<Option<Vec<usize>>>()
    else {
        return;
    };

    let is_overtaken = |later: usize| {
        (0..later).any(|earlier| {
            places[earlier] > places[later] && items[earlier]["name"] == items[later]["name"]
        })
    };
    if !(are_flags && (0..items.len()).any(is_overtaken)) {
        items.sort_by_cached_key(|item| keys.position(present, item));
    }
}
