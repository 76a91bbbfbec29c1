//! Looks through the files that gave no object, ignored ones too, for what they would have given.
//!
//! Nothing here is an error, since such a file may be anything.

use std::collections::{BTreeSet, VecDeque};

use serde_json::Value;

use super::decode;
use crate::desired::PassedOver;
use crate::object::Json;
use crate::source::{Entry, Snapshot, path};
use crate::text::yaml;

/// Ignored folders may be of any size. The nearest files are looked at first.
const MAX_ENTRIES: usize = 20_000;
const MAX_BYTES: usize = 64 << 20;
const MAX_FILE_BYTES: u64 = 4 << 20;

const ENDINGS: [&str; 3] = [".yaml", ".yml", ".json"];

/// `sources` are the files that objects came from, and `read` all that went into any.
pub fn find(
    snapshot: &Snapshot,
    sources: &BTreeSet<&str>,
    read: &BTreeSet<String>,
) -> Vec<PassedOver> {
    let mut found = Vec::new();
    let mut bytes = 0;

    for file in files(snapshot) {
        if bytes > MAX_BYTES {
            break;
        }
        if sources.contains(&*file) || !may_be_a_manifest(&file) {
            continue;
        }
        let Some(content) = snapshot.peek(&file, MAX_FILE_BYTES) else { continue };
        bytes += content.len();
        let Some(text) = decode(&content) else { continue };

        let objects = if read.contains(&file) { BTreeSet::new() } else { declarations(&text) };
        let is_emptied = text.trim().is_empty() && read.contains(&file);
        if is_emptied || !objects.is_empty() {
            found.push(PassedOver { file, objects });
        }
    }
    found
}

pub fn files(snapshot: &Snapshot) -> Vec<String> {
    let Ok(Some((start, Entry::Folder))) = snapshot.resolve(&snapshot.path) else {
        return Vec::new();
    };
    let mut folders = VecDeque::from([start]);
    let mut files = Vec::new();
    let mut entries = 0;

    while let Some(folder) = folders.pop_front()
        && entries < MAX_ENTRIES
    {
        let Some(listing) = snapshot.peek_into(&folder) else { continue };
        entries += listing.len();
        for (name, entry) in listing.iter().filter(|(name, _)| *name != ".git") {
            match entry {
                Entry::Folder => folders.push_back(path::child(&folder, name)),
                Entry::File => files.push(path::child(&folder, name)),
                Entry::Link(_) | Entry::Submodule | Entry::Absent => {}
            }
        }
    }
    files
}

/// Also under a name with a slip in its ending, a second ending, or none.
fn may_be_a_manifest(file: &str) -> bool {
    let name = path::split(file).1.to_lowercase();
    let Some(dot) = name.rfind('.') else { return true };
    let is_like =
        |ending: &&str| name.contains(ending) || strsim::osa_distance(&name[dot..], ending) <= 1;
    ENDINGS.iter().any(is_like) || [".txt", ".bak", ".tmpl", ".tpl"].contains(&&name[dot..])
}

fn declarations(text: &str) -> BTreeSet<(String, String)> {
    if !text.contains("apiVersion") {
        return BTreeSet::new();
    }

    let chunks = yaml::split(text).into_iter();
    let mut alias_bytes = 0;
    let trees = chunks.filter_map(|chunk| {
        Some(yaml::parse_in_file(chunk.text, &mut alias_bytes).ok()??.into_value())
    });
    let declared = |tree: &Value| {
        Some((tree.text("/kind")?.to_owned(), tree.text("/metadata/name")?.to_owned()))
    };

    let mut objects = BTreeSet::new();
    for tree in trees {
        objects.extend(tree.items("/items").iter().chain([&tree]).filter_map(declared));
    }
    objects
}
