//! The edits that reach one pool of a topology: in its Cluster, its class and its templates.

use std::collections::BTreeSet;

use super::Outlook;
use crate::object::json::{is_within, steps};
use crate::object::{Json, Key};
use crate::plan::forecast::Context;
use crate::plan::forecast::causes::edits;
use crate::plan::{PlanInput, PoolForecast};
use crate::topology::variables::VARIABLES;
use crate::topology::{Slot, Trace};

pub fn add(
    input: PlanInput,
    outlook: &Outlook,
    slot: &Slot,
    context: &Context,
    forecast: &mut PoolForecast,
) {
    let Some(trace) = outlook.after.traces.get(slot) else { return };
    let Outlook { cluster, class, .. } = outlook;
    let entries = Slot::all(cluster);
    let own_entry = entries.iter().find(|(it, _)| it == slot).map_or("", |(_, at)| at);

    let mut notes = BTreeSet::new();
    if let Some(change) = context.changes.get(cluster.identity()) {
        let mut reaches = |at: &str| match variable(outlook, change, at) {
            _ if entries.iter().any(|(it, entry)| it != slot && is_within(at, entry)) => false,
            Some(name) => {
                let readers = trace.readers(class, &name).join("`, `");
                let is_read = !readers.is_empty();
                if is_read {
                    notes.insert(format!(
                        "the variable `{name}` reaches it through the patch `{readers}`"
                    ));
                }
                is_read
            }
            None => {
                is_within(at, own_entry)
                    || !at.contains("/workers/") && !is_new_revision(context, outlook, at)
            }
        };
        forecast.causes.extend(edits(input, change, &mut reaches));
    }

    for change in trace.templates.iter().filter_map(|key| context.changes.get(key)) {
        forecast.causes.extend(edits(input, change, &mut |_| true));
    }
    let declared = |key: &Key| context.predictions.targets.get(key).map(|it| &it.declared);
    let keys = [Some(class.identity()), declared(class.identity())];
    if let Some(change) = keys.into_iter().flatten().find_map(|key| context.changes.get(key)) {
        let mut reaches = |at: &str| match patch(trace, at) {
            Some(index) => {
                let name = class.items("/spec/patches").get(index).and_then(|it| it.text("/name"));
                notes.extend(name.map(|name| format!("the patch `{name}` is edited")));
                true
            }
            None if at.ends_with("/templateRef/name") => {
                let is_shown = |key: &Key| {
                    Some(&*key.name) == class.text(at) && context.changes.contains_key(key)
                };
                is_within(at, &trace.section) && !trace.templates.iter().any(is_shown)
            }
            None => at == "/spec/patches" || is_within(at, &trace.section),
        };
        forecast.causes.extend(edits(input, change, &mut reaches));
    }
    forecast.notes.extend(notes);
}

/// The variable that a changed field is part of.
fn variable(outlook: &Outlook, change: &crate::plan::Change, pointer: &str) -> Option<String> {
    let (list, rest) = pointer
        .split_once("/variables/overrides/")
        .map(|(entry, rest)| (format!("{entry}/variables/overrides"), rest))
        .or(pointer
            .strip_prefix(VARIABLES)
            .and_then(|it| it.strip_prefix('/'))
            .map(|rest| (VARIABLES.to_owned(), rest)))?;
    let field = change.fields.iter().find(|field| field.pointer == pointer)?;
    let whole = field
        .to
        .iter()
        .chain(&field.from)
        .find_map(|it| it.text("/name"))
        .filter(|_| !rest.contains('/'));
    let index = rest.split('/').next()?;
    whole.or(outlook.cluster.text(&format!("{list}/{index}/name"))).map(str::to_owned)
}

/// The place of the patch that a field of the class is in, if that patch reaches the pool.
fn patch(trace: &Trace, pointer: &str) -> Option<usize> {
    let index = steps(pointer.strip_prefix("/spec/patches")?).next()?.parse().ok()?;
    Some(index).filter(|index| trace.patches.contains(index))
}

/// Such a reference only follows from an edit to the class.
fn is_new_revision(context: &Context, outlook: &Outlook, pointer: &str) -> bool {
    let class = context.predictions.targets.get(outlook.class.identity());
    pointer.ends_with("/classRef/name") && class.is_some_and(|it| it.revision.is_some())
}
