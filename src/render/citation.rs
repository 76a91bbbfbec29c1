//! Finds the edit behind an object that has changed although its own text has not.

use super::decode;
use crate::desired::{Desired, Manifest};
use crate::object::Key;
use crate::source::{Comparison, MAX_FILE_BYTES, Snapshot};
use crate::text::problem::Place;

/// The first changed line of an overlay, a values file or an `include` entry that it is made from.
pub fn edited_input(
    comparison: &Comparison,
    desired: &Desired,
    base: &Desired,
    key: &Key,
) -> Option<Place> {
    let now: &Manifest = desired.manifests.get(key)?;
    if !base.manifests.get(key)?.origin.reads_like(&now.origin) {
        return None;
    }

    let text = |side: &Snapshot, file: &str| {
        side.peek(file, MAX_FILE_BYTES).and_then(|bytes| decode(&bytes)).unwrap_or_default()
    };
    let is_source = |file: &&String| desired.manifests.values().any(|it| it.origin.file() == *file);
    let has_variables = now.origin.substitution.is_some();
    let settings = if has_variables { Some(&desired.config.file) } else { None };

    let mut edited = now.inputs.iter().chain(settings).filter_map(|file| {
        let [old, new] = [&comparison.base, &comparison.merged].map(|side| text(side, file));
        let alike = old.lines().zip(new.lines()).take_while(|(old, new)| old == new).count();
        if old == new { None } else { Some((file, alike + 1)) }
    });
    // Another object's manifest is no cause of this one's change.
    let (file, line) = edited.find(|(file, _)| !is_source(file))?;
    Some(Place { line: Some(line), ..Place::file(file) })
}
