//! Changed fields, as lines of a diff.

use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::object::json::dotted;
use crate::plan::FieldChange;
use crate::text::yaml::emit;

const MAX_INLINE_CHARS: usize = 70;

/// `old -> new`, where both fit on a line and differ in what may be shown.
pub fn inline(FieldChange { from, to, .. }: &FieldChange) -> Option<String> {
    let is_short = |text: String| !text.trim_end().contains('\n') && text.len() <= MAX_INLINE_CHARS;
    if from == to || !from.iter().chain(to).map(spelled).all(is_short) {
        return None;
    }
    let [old, new] =
        [from, to].map(|side| side.as_ref().map_or_else(|| "(unset)".to_owned(), Value::to_string));
    Some(format!("{old} -> {new}"))
}

pub fn lines(field @ FieldChange { pointer, from, to }: &FieldChange) -> Vec<String> {
    let path = dotted(pointer);
    // Only what is masked differs.
    if from == to {
        return vec![format!("  {path}: changed")];
    }
    if let Some(values) = inline(field) {
        return vec![format!("  {path}: {values}")];
    }

    let [old, new] = [from, to].map(|side| side.as_ref().map(spelled));
    let old = old.unwrap_or_default();
    let new = new.unwrap_or_default();
    let diff = TextDiff::from_lines(&old, &new);
    let mut lines = vec![format!("  {path}:")];
    for (index, group) in diff.grouped_ops(2).iter().enumerate() {
        if index > 0 {
            lines.push("    ...".to_owned());
        }
        for change in group.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let sign = match change.tag() {
                ChangeTag::Equal => ' ',
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
            };
            lines.push(format!("{sign}   {}", change.value().trim_end_matches('\n')));
        }
    }
    lines
}

fn spelled(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Object(_) | Value::Array(_) => emit(value),
        _ => value.to_string(),
    }
}
