//! The part of a template that makes a machine what it is.
//! Stored digests depend on every line here.

use serde_json::{Value, json};

use crate::api::types::kubeadm::is_flag_list;
use crate::desired::Desired;
use crate::object::digest::digest;
use crate::object::reference::{Reference, Role, references};
use crate::object::{Json, Key, Object, kinds};

const NAME_DIGITS: usize = 10;
const LONGEST_KEPT: usize = 64;
/// Validation refuses longer chains of templates, but they still have to be planned without a hang.
pub const MAX_DEPTH: usize = 5;

/// The references that go to templates which Git has.
pub fn children<'a>(desired: &Desired, object: &'a Object) -> Vec<&'a Reference> {
    let is_child = |reference: &&Reference| {
        reference.role == Role::Template && desired.get(&reference.target).is_some()
    };
    references(object).iter().filter(is_child).collect()
}

/// Pointers to what may differ between two templates that make the same machines.
pub fn free_fields(desired: &Desired, template: &Object) -> Vec<String> {
    let kind = template.kind();
    let names = children(desired, template).into_iter().map(|child| child.pointer.clone());
    let mut free: Vec<String> = names.chain(desired.config.ignored(&kind)).collect();
    if !is_of_a_class(desired, template.identity()) {
        free.extend(desired.config.in_place(&kind));
        free.push("/spec/template/metadata".to_owned());
    }
    free
}

/// Any edit to the spec of such a template rotates its copies, so none may be made in place.
pub fn is_of_a_class(desired: &Desired, template: &Key) -> bool {
    desired.of_kind(&kinds::CLUSTER_CLASS).flat_map(references).any(|used| used.target == *template)
}

/// `spec` without those fields, and without the maps that held nothing else.
pub fn without(spec: &Value, pointers: &[String]) -> Value {
    let mut tree = json!({"spec": spec});
    for pointer in pointers {
        let mut at = pointer.as_str();
        tree.cut(at);
        while let Some((parent, _)) =
            at.rsplit_once('/').filter(|(parent, _)| parent.matches('/').count() > 3)
            && tree.at(parent) == Some(&json!({}))
        {
            tree.cut(parent);
            at = parent;
        }
    }
    canonical(&tree["spec"])
}

/// An empty list says nothing, and kubeadm's arguments have no order.
/// An empty map can switch a feature on.
pub fn canonical(value: &Value) -> Value {
    canonical_within(value, false)
}

/// A control plane's Nodes get a taint unless `taints: []` says otherwise.
/// A worker's get none either way.
fn canonical_within(value: &Value, is_control_plane: bool) -> Value {
    match value {
        Value::Object(fields) => {
            let says = |(name, inner): &(&String, &Value)| {
                **inner != json!([]) || is_control_plane && *name == "taints"
            };
            let tidy = |name: &String, inner| {
                canonical_within(inner, is_control_plane || name == "kubeadmConfigSpec")
            };
            fields
                .iter()
                .filter(says)
                .map(|(name, inner)| (name.clone(), in_order(name, tidy(name, inner))))
                .collect()
        }
        Value::Array(items) => {
            items.iter().map(|item| canonical_within(item, is_control_plane)).collect()
        }
        _ => value.clone(),
    }
}

pub fn in_order(field: &str, mut value: Value) -> Value {
    if is_flag_list(field)
        && let Some(arguments) = value.as_array_mut()
    {
        arguments.sort_by_cached_key(|argument| argument.text("/name").map(str::to_owned));
    }
    value
}

/// Keeps a record well under the limit on annotations.
pub fn fingerprinted(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            fields.iter().map(|(name, inner)| (name.clone(), fingerprinted(inner))).collect()
        }
        Value::Array(items) => items.iter().map(fingerprinted).collect(),
        Value::String(text) if text.len() > LONGEST_KEPT => {
            format!("sha256:{}", digest(value, 64)).into()
        }
        _ => value.clone(),
    }
}

/// Names a new revision, and tells whether a lost one stood for the same content.
pub fn content_digest(desired: &Desired, template: &Key) -> String {
    nested_digest(desired, template, MAX_DEPTH)
}

fn nested_digest(desired: &Desired, key: &Key, depth_left: usize) -> String {
    let Some(template) = desired.get(key) else { return String::new() };
    if depth_left == 0 {
        return String::new();
    }

    let inner = children(desired, template)
        .into_iter()
        .map(|child| nested_digest(desired, &child.target, depth_left - 1));
    let spec = without(template.spec(), &free_fields(desired, template));
    digest(&json!([key.kind.to_string(), spec, inner.collect::<Vec<String>>()]), NAME_DIGITS)
}
