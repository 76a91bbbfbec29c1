//! What a provider writes into the items of a list that the server replaces whole, such as the id
//! of a subnet.
//!
//! `managedFields` names one owner for all of such a list. So the record says which fields its
//! items had in Git, and any other is the provider's.

use std::collections::BTreeSet;

use serde_json::Value;

use super::site::Site;
use super::spelling::resembles;
use crate::object::json::{child, is_within};
use crate::object::{Json, Object};

/// The fields of the items of the spec's lists, as pointers without indices.
/// Nothing writes into a template or into upstream's kinds, so those have none.
pub fn item_fields(object: &Object) -> BTreeSet<String> {
    fn visit(trail: &str, value: &Value, is_in_item: bool, found: &mut BTreeSet<String>) {
        for item in value.items("") {
            visit(trail, item, true, found);
        }
        for (name, inner) in value.entries("") {
            let trail = child(trail, name);
            visit(&trail, inner, is_in_item, found);
            if is_in_item {
                found.insert(trail);
            }
        }
    }

    let kind = object.kind();
    let mut found = BTreeSet::new();
    if kind.is_cluster_api() && !kind.is_upstreams() && !kind.is_template() {
        visit("/spec", object.spec(), false, &mut found);
    }
    found
}

/// `declared` has the item fields of the last apply.
/// Returns whether the object now holds values that were read from the live one.
pub fn keep(wanted: &mut Object, live: &Object, root: &Site, declared: &BTreeSet<String>) -> bool {
    if declared.is_empty() || wanted.spec() == live.spec() || !wanted.has("/spec") {
        return false;
    }

    let mut keeper = Keeper { declared, carries: false };
    wanted.edit(|tree| keeper.visit(&root.field("spec"), "/spec", &mut tree["spec"], live.spec()));
    keeper.carries
}

struct Keeper<'a> {
    declared: &'a BTreeSet<String>,
    carries: bool,
}

impl Keeper<'_> {
    /// Looks for lists that are replaced whole.
    fn visit(&mut self, site: &Site, trail: &str, wanted: &mut Value, live: &Value) {
        match (wanted, live) {
            (Value::Object(fields), _) => {
                for (name, inner) in fields {
                    self.visit(&site.field(name), &child(trail, name), inner, &live[name]);
                }
            }
            (Value::Array(items), Value::Array(present)) if let Some(keys) = site.keys() => {
                for item in items {
                    if let Some(at) = keys.position(present, item) {
                        self.visit(&site.item(at, &present[at]), trail, item, &present[at]);
                    }
                }
            }
            (list @ Value::Array(_), _) => {
                let was_declared = self.declared.iter().any(|field| is_within(field, trail));
                if was_declared && site.owners.is_held() && !site.owners.is_authored() {
                    self.fill(trail, list, live);
                }
            }
            _ => {}
        }
    }

    fn fill(&mut self, trail: &str, wanted: &mut Value, live: &Value) {
        match wanted {
            Value::Object(fields) => {
                for (name, value) in live.entries("") {
                    let trail = child(trail, name);
                    if let Some(inner) = fields.get_mut(name) {
                        self.fill(&trail, inner, value);
                    } else if !self.declared.contains(&trail) {
                        fields.insert(name.clone(), value.clone());
                        self.carries = true;
                    }
                }
            }
            Value::Array(items) => {
                // Two items that look alike in Git must not get one id.
                let mut unpaired: Vec<&Value> = live.items("").iter().collect();
                for item in items {
                    if let Some(at) = unpaired.iter().position(|live| resembles(item, live)) {
                        self.fill(trail, item, unpaired.remove(at));
                    }
                }
            }
            _ => {}
        }
    }
}
