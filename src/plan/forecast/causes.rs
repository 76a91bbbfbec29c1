//! The edits that bring a pool's forecast about.

use std::collections::BTreeSet;

use super::Context;
use super::model::CausingEdit;
use crate::object::json::dotted;
use crate::object::reference::{Reference, Role, references};
use crate::object::{Key, kinds};
use crate::plan::PlanInput;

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
        let Some(manifest) = input.desired.manifests.get(&change.declared) else { continue };
        let is_own = |at: &&String| {
            at.starts_with("/spec") && !templates.iter().any(|template| template.pointer == **at)
        };
        let pointers = change.fields.iter().map(|field| &field.pointer).filter(is_own);
        causes.extend(pointers.take(MOST_FOR_AN_OBJECT).map(|at| CausingEdit {
            declared: change.declared.clone(),
            kind: key.kind.name.to_string(),
            field: dotted(at),
            place: Some(manifest.origin.place(at)),
        }));
    }
    causes
}

fn changed_templates<'a>(key: &Key, context: &Context<'a>) -> Vec<&'a Reference> {
    let used = context.predictions.outcome(key).map(references).unwrap_or_default();
    let is_changed = |it: &&Reference| {
        (it.role == Role::Template || key.kind == kinds::MACHINE_POOL)
            && context.changes.contains_key(&it.target)
    };
    used.iter().filter(is_changed).collect()
}
