//! The object that the server holds after a forced apply, worked out without asking it.
//!
//! `tests/predictions.rs` holds this against a real server.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::fields::is_same;
use super::site::{Keys, Site};
use crate::object::json::{child, is_within, is_zero};
use crate::object::managed_fields::{FieldOwners, is_kubectl};
use crate::object::{Json, Object};

/// People and providers set these on purpose.
const NEVER_STRAY: [&str; 2] = ["/spec/paused", "/spec/controlPlaneEndpoint"];

pub struct Prediction {
    pub object: Object,
    /// Fields to be removed that others hold too, as paths in `managedFields`.
    pub contested: Vec<Vec<String>>,
    /// The pointer of each field that goes only because the rules are strict, and the digest of its
    /// path.
    pub strays: Vec<(String, String)>,
}

#[derive(Clone, Copy, Default)]
pub struct Rules<'a> {
    /// The same object was applied last time, so a field that is still ours is what the server made
    /// of it.
    pub is_repeat: bool,
    /// Whatever kubectl added to the spec or the data goes.
    pub is_strict: bool,
    /// Pointers to what stays even so.
    pub foreign: &'a [String],
    /// See `Admitted::kept`.
    pub kept: &'a [String],
}

pub fn predict(wanted: &Object, live: &Object, root: &Site, rules: Rules) -> Prediction {
    let mut merge = Merge {
        rules,
        is_imagined: live.uid().is_empty(),
        contested: Vec::new(),
        strays: Vec::new(),
    };
    let object = match merge.merged(root, wanted.tree(), Some(live.tree())) {
        Some(Cow::Owned(mut tree)) => {
            root.layout.fill_defaults(&mut tree);
            tree.into()
        }
        _ => live.clone(),
    };
    Prediction { object, contested: merge.contested, strays: merge.strays }
}

/// What stands in a place afterwards.
/// It is borrowed where it is the live value, so that most objects are never copied.
type Stored<'v> = Option<Cow<'v, Value>>;

struct Merge<'a> {
    rules: Rules<'a>,
    /// No server has had the live object, so all of it is what an earlier commit said.
    is_imagined: bool,
    contested: Vec<Vec<String>>,
    strays: Vec<(String, String)>,
}

impl Merge<'_> {
    /// What is stored where Git says `wanted`.
    fn merged<'v>(&mut self, site: &Site, wanted: &Value, live: Option<&'v Value>) -> Stored<'v> {
        match (wanted, live) {
            (_, Some(live)) if is_same(wanted, live) => Some(Cow::Borrowed(live)),
            (Value::Object(_), Some(live @ Value::Object(_))) if !site.is_atomic_map() => {
                Some(self.merged_map(site, wanted, live))
            }
            (Value::Array(items), Some(live @ Value::Array(_))) if let Some(keys) = site.keys() => {
                Some(self.merged_list(site, &keys, items, live))
            }
            _ if self.rules.is_repeat && site.owners.is_ours_by_name() => live.map(Cow::Borrowed),
            (_, None) => self.added(site, wanted).map(Cow::Owned),
            _ => Some(Cow::Owned(wanted.clone())),
        }
    }

    /// A webhook written in Go drops empty values, and their sender stays on record as their owner.
    fn added(&mut self, site: &Site, wanted: &Value) -> Option<Value> {
        // Nobody is ever on record for a keyed list without items, or for the maps around one.
        let has_no_owner = self.rules.is_repeat && site.layout.list_keys().is_some();
        match wanted {
            Value::Object(fields) if !fields.is_empty() && !site.is_atomic_map() => {
                Some(self.merged_map(site, wanted, &json!({})).into_owned())
                    .filter(|map| !is_zero(map))
            }
            _ if is_zero(wanted) && (site.owners.is_ours_whole() || has_no_owner) => None,
            _ => Some(wanted.clone()),
        }
    }

    fn merged_map<'v>(&mut self, site: &Site, wanted: &Value, live: &'v Value) -> Cow<'v, Value> {
        let mut map = Cow::Borrowed(live);
        let in_git = wanted.entries("").filter(|(name, inner)| live.get(name) != Some(inner));
        let only_live = live.entries("").filter(|(name, _)| wanted.get(name).is_none());
        for (name, value) in in_git.chain(only_live) {
            let stored = match wanted.get(name) {
                Some(_) => self.merged(&site.field(name), value, live.get(name)),
                None => self.left(&site.field(name), value),
            };
            match stored {
                Some(Cow::Owned(value)) => map.to_mut()[name] = value,
                None if live.get(name).is_some() => drop(map.to_mut().cut(&child("", name))),
                _ => {}
            }
        }
        map
    }

    fn merged_list<'v>(
        &mut self,
        site: &Site,
        keys: &Keys,
        items: &[Value],
        live: &'v Value,
    ) -> Cow<'v, Value> {
        let present = live.items("");
        let counterparts: Vec<Option<usize>> =
            items.iter().map(|item| keys.position(present, item)).collect();
        let stored = |slot: Slot| match slot {
            Slot::Live(index) => self.left(&site.item(index, &present[index]), &present[index]),
            Slot::Git(index) => {
                let live = counterparts[index].map(|at| &present[at]);
                self.merged(&site.item(index, live.unwrap_or(&items[index])), &items[index], live)
            }
        };
        let list: Value = order(&counterparts, present.len())
            .into_iter()
            .filter_map(stored)
            .map(Cow::into_owned)
            .collect();
        if list == *live { Cow::Borrowed(live) } else { Cow::Owned(list) }
    }

    /// What remains of a live value that Git does not have.
    fn left<'v>(&mut self, site: &Site, live: &'v Value) -> Stored<'v> {
        let owners = &site.owners;
        if self.is_imagined {
            return if self.rules.is_repeat { Some(Cow::Borrowed(live)) } else { None };
        }

        let is_given_up = owners.is_ours_by_name() && !self.rules.is_repeat;
        if !is_given_up && !self.may_hold_strays(site) {
            return Some(Cow::Borrowed(live));
        }

        let is_stray = self.is_stray(site);
        // Others keep their part of an item or an entry only if they hold the thing itself.
        let goes_whole = is_given_up && owners.is_entry() && !owners.is_kept_by_controller()
            || is_stray && owners.is_item() && owners.is_only_applied();
        let has_parts = owners.is_shared() && !owners.is_held_whole() && !goes_whole;

        let rest = match live {
            Value::Object(_) if has_parts => self.merged_map(site, &json!({}), live),
            Value::Array(_) if has_parts && let Some(keys) = site.keys() => {
                self.merged_list(site, &keys, &[], live)
            }
            _ if goes_whole || (is_stray || is_given_up) && owners.is_only_applied() => {
                if is_stray {
                    self.strays.push((site.pointer.clone(), path_digest(owners)));
                }
                if owners.is_shared() {
                    self.contested.push(owners.path.clone());
                }
                return None;
            }
            _ => Cow::Borrowed(live),
        };

        // The schema's defaults have no owner, and go with the last field of their map that has
        // one.
        let is_deserted = live.is_object()
            && *rest != *live
            && !owners.is_kept_by_controller()
            && !rest.entries("").any(|(name, _)| owners.field(name).is_shared());
        let is_emptied = is_zero(&rest) && !is_zero(live);
        if is_deserted || is_emptied { None } else { Some(rest) }
    }

    fn may_hold_strays(&self, Site { pointer, owners, .. }: &Site) -> bool {
        self.rules.is_strict
            && ["/spec", "/data", "/binaryData"].iter().any(|part| is_within(pointer, part))
            && owners.others().any(is_kubectl)
            && !self.rules.kept.contains(&path_digest(owners))
    }

    fn is_stray(&self, site: &Site) -> bool {
        let overlaps =
            |other: &str| is_within(&site.pointer, other) || is_within(other, &site.pointer);
        self.may_hold_strays(site)
            && !site.owners.is_ours()
            && !self.rules.foreign.iter().map(String::as_str).chain(NEVER_STRAY).any(overlaps)
    }
}

/// Where an item of a merged list comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Slot {
    Live(usize),
    Git(usize),
}

/// Git's items come in Git's order.
/// One that is only live keeps its place before the next that both have.
fn order(counterparts: &[Option<usize>], live_count: usize) -> Vec<Slot> {
    let mut slots = Vec::new();
    let mut live = 0;
    for index in 0..=counterparts.len() {
        let next_shared = counterparts[index..].iter().flatten().next().copied();
        while live < live_count && Some(live) != next_shared {
            if !counterparts.contains(&Some(live)) {
                slots.push(Slot::Live(live));
            }
            live += 1;
        }
        if index < counterparts.len() {
            slots.push(Slot::Git(index));
        }
    }
    slots
}

/// A path in `managedFields` may hold a list item's values, and so a secret.
fn path_digest(owners: &FieldOwners) -> String {
    crate::object::digest::digest(&owners.path.clone().into(), 8)
}
