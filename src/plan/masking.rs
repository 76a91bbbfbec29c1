//! Makes the fields of a change fit to be shown.

use std::collections::BTreeMap;

use serde_json::Value;

use super::FieldChange;
use crate::api::json::{child, leaves};
use crate::api::secrecy::{LABELS, MASK, is_sensitive_field, masked};
use crate::api::{Json, Object};
use crate::render::Desired;

pub fn shown(desired: &Desired, object: &Object, fields: &[FieldChange]) -> Vec<FieldChange> {
    // Lists are compared by position, so the old value may have stood under another name than the new.
    let former: BTreeMap<&str, &str> =
        fields.iter().filter_map(|field| Some((&*field.pointer, field.from.as_ref()?.as_str()?))).collect();
    let has_sensitive_label = |pointer: &str| {
        let pointer = format!("{pointer}/");
        let items = pointer.match_indices("/value/").map(|(end, _)| &pointer[..end]);
        let labels = items.flat_map(|item| LABELS.map(|label| child(item, label)));
        labels.flat_map(|at| [object.text(&at), former.get(&*at).copied()]).flatten().any(is_sensitive_field)
    };
    fields.iter().map(|field| fit_to_show(desired, object, field, has_sensitive_label(&field.pointer))).collect()
}

fn fit_to_show(desired: &Desired, object: &Object, field: &FieldChange, has_sensitive_label: bool) -> FieldChange {
    // Where the new value holds a secret, the old one holds the old secret.
    let is_confidential =
        field.to.iter().chain(&field.from).any(|value| !leaves(value, |text| desired.conceal(text) != text).is_empty());
    let hide = |value: &Value| {
        if is_confidential || has_sensitive_label { MASK.into() } else { masked(&object.kind(), &field.pointer, value) }
    };
    let mask = |value: &Option<Value>| value.as_ref().map(hide);
    FieldChange { pointer: field.pointer.clone(), from: mask(&field.from), to: mask(&field.to) }
}
