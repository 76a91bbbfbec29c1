//! Makes a plan fit to be shown.
//! Values are masked before anything is formatted, so no escape can hide one.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Change, FieldChange, Hold, Obstacle, Plan};
use crate::desired::{Desired, Wording};
use crate::object::json::{child, leaves, steps};
use crate::object::{Json, Key, Kind, Object, kinds};
use crate::text::secrecy::{LABELS, MASK, conceal, is_sensitive_field, masked};

/// How the names of the fields end that hold commands, scripts and files.
const FREE_TEXT: [&str; 9] = [
    "command",
    "commands",
    "cmd",
    "script",
    "scripts",
    "userdata",
    "cloudinit",
    "additionalconfig",
    "content",
];

/// `declared` is the object in Git that the values come from, and `object` what they are part of.
pub fn shown(
    desired: &Desired,
    declared: &Key,
    object: &Object,
    fields: &[FieldChange],
) -> Vec<FieldChange> {
    // Lists are compared by position, so the old value may have stood under another name than the
    // new.
    let former: BTreeMap<&str, &str> = fields
        .iter()
        .filter_map(|field| Some((&*field.pointer, field.from.as_ref()?.as_str()?)))
        .collect();
    let has_sensitive_label = |pointer: &str| {
        let pointer = format!("{pointer}/");
        let items = pointer.match_indices("/value/").map(|(end, _)| &pointer[..end]);
        let labels = items.flat_map(|item| LABELS.map(|label| child(item, label)));
        labels
            .flat_map(|at| [object.text(&at), former.get(&*at).copied()])
            .flatten()
            .any(is_sensitive_field)
    };

    let manifests = Vec::from_iter(
        [&desired.manifests, &desired.earlier].into_iter().filter_map(|side| side.get(declared)),
    );
    let kind = object.kind();
    let wording = std::cell::LazyCell::new(|| Wording::of(desired, &manifests));

    let fit_to_show = |FieldChange { pointer, from, to }: &FieldChange| {
        let reword =
            |value: &Value| as_in_repository(&kind, pointer, value, &|text| wording.shown(text));
        let [from, to] = [from, to].map(|value| value.as_ref().map(reword));
        // Where the new value holds a secret, the old one holds the old secret.
        let holds_secret =
            |value: &Value| !leaves(value, |text| desired.conceal(text) != text).is_empty();
        let is_secret = from.iter().chain(&to).any(holds_secret) || has_sensitive_label(pointer);
        let hide =
            |value: Value| if is_secret { MASK.into() } else { masked(&kind, pointer, &value) };
        FieldChange { pointer: pointer.clone(), from: from.map(hide), to: to.map(hide) }
    };
    fields.iter().map(fit_to_show).collect()
}

/// No name or pattern tells a credential in a command from the rest, but its origin does.
fn as_in_repository(
    kind: &Kind,
    pointer: &str,
    value: &Value,
    reword: &impl Fn(&str) -> String,
) -> Value {
    let mut reworded = value.clone();
    for (inner, text) in leaves(value, |_| true) {
        if is_free_text(kind, &format!("{pointer}{inner}"), text)
            && let Some(leaf) = reworded.pointer_mut(&inner)
        {
            *leaf = reword(text).into();
        }
    }
    reworded
}

fn is_free_text(kind: &Kind, pointer: &str, text: &str) -> bool {
    let is_named_so = |step: String| {
        step == "args" || FREE_TEXT.iter().any(|end| step.to_lowercase().ends_with(end))
    };
    let is_file = *kind == kinds::CONFIG_MAP && !pointer.starts_with("/metadata");
    // Providers have many names for a command, and a ClusterClass's variables have any.
    let has_words = !pointer.starts_with("/metadata") && text.trim().contains(char::is_whitespace);
    is_file || has_words || text.contains('\n') || steps(pointer).any(is_named_so)
}

fn conceal_each<'a>(texts: impl IntoIterator<Item = &'a mut String>, secrets: &BTreeSet<String>) {
    for text in texts {
        *text = conceal(text, secrets);
    }
}

impl Change {
    /// It cannot be made afterwards.
    pub fn conceal(&mut self, secrets: &BTreeSet<String>) {
        let keys = self.replaces.iter_mut().chain([&mut self.key]);
        conceal_each(keys.flat_map(Key::texts_mut), secrets);
        conceal_each(self.fields.iter_mut().map(|field| &mut field.pointer), secrets);

        if let Some(event) = &mut self.event {
            event.put("/message", conceal(event.text("/message").unwrap_or_default(), secrets));
        }
    }
}

impl Plan {
    /// Takes known secrets out of its errors, warnings, holds and stalls.
    pub fn conceal_messages(&mut self, secrets: &BTreeSet<String>) {
        for problem in self.errors.iter_mut().chain(&mut self.warnings) {
            problem.conceal(secrets);
        }
        conceal_each(self.held.iter_mut().flat_map(Hold::texts_mut), secrets);
        for rollout in &mut self.record.history.open {
            if let Some(stall) = &mut rollout.stall {
                let keys = [&mut rollout.cluster, &mut stall.pool];
                conceal_each(
                    keys.into_iter().flat_map(Key::texts_mut).chain(&mut stall.machine),
                    secrets,
                );
            }
        }
    }

    /// Takes them out of every name too. It cannot be carried out afterwards.
    pub fn conceal(&mut self, secrets: &BTreeSet<String>) {
        self.conceal_messages(secrets);
        let hidden = |mut key: Key| {
            conceal_each(key.texts_mut(), secrets);
            key
        };
        self.only = self.only.take().map(|only| only.into_iter().map(hidden).collect());

        let own = self.changes.iter_mut().chain(&mut self.deferred);
        for change in own.chain(self.baseline.changes_mut()) {
            change.conceal(secrets);
        }
        self.baseline.rekey(|key| conceal_each(key.texts_mut(), secrets));

        for pool in &mut self.pools {
            conceal_each(pool.key.texts_mut(), secrets);
            conceal_each(pool.notes.iter_mut().chain([&mut pool.cluster]), secrets);
            conceal_each(pool.removals.iter_mut().map(|removal| &mut removal.machine), secrets);
            conceal_each(pool.causes.iter_mut().map(|cause| &mut cause.field), secrets);
        }
        for leg in &mut self.stages {
            let hidden = |mut key: Key| {
                conceal_each(key.texts_mut(), secrets);
                key
            };
            leg.clusters = std::mem::take(&mut leg.clusters)
                .into_iter()
                .map(|(key, loss)| (hidden(key), loss))
                .collect();
            leg.skipped = std::mem::take(&mut leg.skipped).into_iter().map(hidden).collect();
            conceal_each(leg.waits_for.iter_mut().flat_map(Obstacle::texts_mut), secrets);
        }
        conceal_each(self.unchanged.iter_mut().flat_map(Key::texts_mut), secrets);
        for waiting in &mut self.waiting {
            let keys = waiting.reason.other_mut().into_iter().chain([&mut waiting.key]);
            conceal_each(keys.flat_map(Key::texts_mut), secrets);
        }
    }
}
