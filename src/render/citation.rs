//! Finds the edit behind an object that has changed although its own text has not.

use std::collections::BTreeSet;

use super::decode;
use crate::desired::{Desired, Manifest};
use crate::object::Key;
use crate::source::{Comparison, MAX_FILE_BYTES, Snapshot};
use crate::text::problem::Place;

/// Gives for an object the first changed line of an overlay, a values file or an `include` entry that
/// it is made from.
pub fn edited_inputs(
    comparison: &Comparison,
    desired: &Desired,
    base: &Desired,
) -> impl Fn(&Key) -> Option<Place> {
    let sources: BTreeSet<&str> = desired.manifests.values().map(|it| it.origin.file()).collect();
    move |key| edited_input(comparison, desired, base, &sources, key)
}

/// `sources` are the files that objects stand in.
fn edited_input(
    comparison: &Comparison,
    desired: &Desired,
    base: &Desired,
    sources: &BTreeSet<&str>,
    key: &Key,
) -> Option<Place> {
    let now: &Manifest = desired.manifests.get(key)?;
    if !base.manifests.get(key)?.origin.reads_like(&now.origin) {
        return None;
    }

    let text = |side: &Snapshot, file: &str| {
        side.peek(file, MAX_FILE_BYTES).and_then(|bytes| decode(&bytes)).unwrap_or_default()
    };
    let has_variables = now.origin.substitution.is_some();
    let settings = if has_variables { Some(&desired.config.file) } else { None };

    // Another object's manifest is no cause of this one's change.
    let mut inputs = now.inputs.iter().chain(settings).filter(|it| !sources.contains(it.as_str()));
    let (file, line) = inputs.find_map(|file| {
        let [old, new] = [&comparison.base, &comparison.merged].map(|side| text(side, file));
        let alike = old.lines().zip(new.lines()).take_while(|(old, new)| old == new).count();
        if old == new { None } else { Some((file, alike + 1)) }
    })?;
    Some(Place { line: Some(line), ..Place::file(file) })
}
