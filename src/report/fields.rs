//! Changed fields, as lines of a diff.

use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::object::json::dotted;
use crate::plan::FieldChange;
use crate::text::yaml::emit;

const MAX_INLINE_CHARS: usize = 70;

pub fn lines(FieldChange { pointer, from, to }: &FieldChange) -> Vec<String> {
    let path = dotted(pointer);
    // Only what is masked differs.
    if from == to {
        return vec![format!("  {path}: changed")];
    }

    let [old, new] = [from, to].map(|side| side.as_ref().map(spelled));
    if [&old, &new]
        .into_iter()
        .flatten()
        .all(|text| !text.trim_end().contains('\n') && text.len() <= MAX_INLINE_CHARS)
    {
        let [old, new] = [from, to]
            .map(|side| side.as_ref().map_or_else(|| "(unset)".to_owned(), Value::to_string));
        return vec![format!("  {path}: {old} -> {new}")];
    }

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
