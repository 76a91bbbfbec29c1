//! The files and folders of this repository that a pattern names.

use globset::{GlobBuilder, GlobMatcher};

use crate::source::{Entry, Snapshot, path};

/// With `crosses_folders`, a `*` also matches a `/`.
pub fn pattern(text: &str, crosses_folders: bool) -> Result<GlobMatcher, String> {
    let glob = GlobBuilder::new(text).literal_separator(!crosses_folders).build();
    glob.map(|it| it.compile_matcher()).map_err(|error| format!("{error}; correct the pattern"))
}

pub fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// All that is below the folder in which the pattern `text` starts, down to `depth` names in all.
fn candidates(
    snapshot: &Snapshot,
    text: &str,
    depth: usize,
) -> Result<Vec<(String, Entry)>, String> {
    let fixed: Vec<&str> =
        text.split('/').take_while(|name| !is_pattern(name) && !name.contains('{')).collect();
    let fault = |error: anyhow::Error| format!("{text}: {error:#}");
    let mut found = Vec::from_iter(snapshot.resolve(&fixed.join("/")).map_err(fault)?);

    let mut next = 0;
    while let Some((folder, entry)) = found.get(next).cloned() {
        next += 1;
        match entry {
            Entry::Folder if folder.is_empty() || folder.split('/').count() < depth => {
                let listing = snapshot.list(&folder).map_err(fault)?;
                found.extend(
                    listing.iter().map(|(name, entry)| (path::child(&folder, name), entry.clone())),
                );
            }
            // Its error says what is missing.
            Entry::Absent => drop(snapshot.resolve(&folder).map_err(fault)?),
            _ => {}
        }
    }
    found.sort_by(|one, other| one.0.cmp(&other.0));
    Ok(found)
}

/// As Go's `path.Match` picks them, without hidden ones.
pub fn folders(snapshot: &Snapshot, text: &str) -> Result<Vec<String>, String> {
    let matcher = pattern(&text.replace("**", "*"), false)?;
    let is_shown = |folder: &String| {
        !folder.is_empty() && !folder.split('/').any(|name| name.starts_with('.'))
    };
    let all = candidates(snapshot, text, text.split('/').count())?.into_iter();
    let folders = all.filter(|(_, entry)| *entry == Entry::Folder).map(|(folder, _)| folder);
    Ok(folders.filter(|folder| is_shown(folder) && matcher.is_match(folder)).collect())
}

/// As `git ls-files` picks them: a `*` crosses folders, and a folder stands for all in it.
pub fn tracked(snapshot: &Snapshot, text: &str) -> Result<Vec<String>, String> {
    let text =
        path::join("", text).ok_or_else(|| format!("{text} leaves the repository; correct it"))?;
    let matcher = pattern(&text.replace("**", "*"), true)?;
    files(snapshot, &text, |file| !is_pattern(&text) || matcher.is_match(file))
}

/// As a shell picks them, with `**` for any folders.
pub fn globbed(snapshot: &Snapshot, text: &str) -> Result<Vec<String>, String> {
    let matcher = pattern(text, false)?;
    files(snapshot, text, |file| matcher.is_match(file))
}

fn files(
    snapshot: &Snapshot,
    text: &str,
    test: impl Fn(&str) -> bool,
) -> Result<Vec<String>, String> {
    let all = candidates(snapshot, text, usize::MAX)?.into_iter();
    let is_wanted = |(file, entry): &(String, Entry)| {
        matches!(entry, Entry::File | Entry::Link(_)) && test(file)
    };
    Ok(all.filter(is_wanted).map(|(file, _)| file).collect())
}
