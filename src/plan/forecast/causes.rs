//! The edits that bring a pool's forecast about.

use std::collections::BTreeSet;

use super::Context;
use super::model::CausingEdit;
use crate::object::json::dotted;
use crate::object::reference::{Reference, Role, references};
use crate::object::{Key, kinds};
use crate::plan::{Change, PlanInput};

const MOST_FOR_AN_OBJECT: usize = 8;

/// The changed fields of a pool and of its templates, without the references that only follow from
/// those.
pub fn of(input: PlanInput, pool: &Key, context: &Context) -> Vec<CausingEdit> {
    let mut pending = vec![pool];
    let mut seen = BTreeSet::new();
    let mut causes = Vec::new();

    while let Some(key) = pending.pop() {
        let templates = if seen.insert(key) { changed_templates(key, context) } else { Vec::new() };
        pending.extend(templates.iter().map(|template| &template.target));

        let Some(change) = context.changes.get(key) else { continue };
        let mut is_own = |at: &str| !templates.iter().any(|template| template.pointer == at);
        causes.extend(edits(input, change, &mut is_own));
    }
    causes
}

/// The changed fields of one object's spec that `is_cause` picks.
pub fn edits(
    input: PlanInput,
    change: &Change,
    is_cause: &mut dyn FnMut(&str) -> bool,
) -> Vec<CausingEdit> {
    let Some(manifest) = input.desired.manifests.get(&change.declared) else { return Vec::new() };
    let pointers = change.fields.iter().map(|field| &field.pointer);
    let edit = |at: &String| CausingEdit {
        declared: change.declared.clone(),
        kind: change.key.kind.name.to_string(),
        field: dotted(at),
        place: Some(manifest.origin.place(at)),
    };
    pointers
        .filter(|at| at.starts_with("/spec") && is_cause(at))
        .take(MOST_FOR_AN_OBJECT)
        .map(edit)
        .collect()
}

fn changed_templates<'a>(key: &Key, context: &Context<'a>) -> Vec<&'a Reference> {
    let used = context.predictions.outcome(key).map(references).unwrap_or_default();
    let is_changed = |it: &&Reference| {
        (it.role == Role::Template || key.kind == kinds::MACHINE_POOL)
            && context.changes.contains_key(&it.target)
    };
    used.iter().filter(is_changed).collect()
}
