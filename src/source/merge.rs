//! A three-way merge, made file by file as it is read, so that it writes nothing and takes a work
//! tree too.

use std::sync::Arc;

use anyhow::{Result, bail};
use git2::{MergeFileInput, ObjectType, Oid};

use super::git::PartialClone;
use super::path;
use super::snapshot::{Entry, Listing, MAX_FILE_BYTES, Tree};

pub struct Merge {
    pub ancestor: Arc<dyn Tree>,
    pub base: Arc<dyn Tree>,
    pub head: Arc<dyn Tree>,
    pub base_name: String,
}

/// A side's listing of a folder that it may not have.
fn listing(tree: &dyn Tree, folder: &str) -> Result<Listing> {
    let (parent, name) = path::split(folder);
    let exists = folder.is_empty() || listing(tree, parent)?.get(name) == Some(&Entry::Folder);
    if exists { tree.list(folder) } else { Ok(Listing::new()) }
}

/// A side's content of a file, where a file that cannot be found counts as absent.
fn content(tree: &dyn Tree, file: &str) -> Result<Option<Vec<u8>>> {
    let size = match tree.size(file) {
        Err(error) if !error.is::<PartialClone>() => return Ok(None),
        size => size?,
    };
    if size > MAX_FILE_BYTES {
        bail!("{file} is over the limit of {} MiB on one side of the merge", MAX_FILE_BYTES >> 20);
    }
    tree.read(file).map(Some)
}

impl Merge {
    fn sides(&self) -> [&dyn Tree; 3] {
        [&*self.ancestor, &*self.base, &*self.head]
    }

    /// Whether the one side that still has a file has edited it, which is a conflict for `read` to
    /// report.
    fn outlives_deletion(&self, file: &str, keeper: &dyn Tree) -> Result<bool> {
        Ok(content(&*self.ancestor, file)? != content(keeper, file)?)
    }
}

impl Tree for Merge {
    fn list(&self, folder: &str) -> Result<Listing> {
        let [ancestor, base, head] = self.sides().map(|side| listing(side, folder));
        let ancestor = ancestor?;
        let base = base?;
        let head = head?;
        let mut merged = Listing::new();

        for name in base.keys().chain(head.keys()) {
            let old = ancestor.get(name);
            let theirs = base.get(name);
            let ours = head.get(name);
            let here = path::child(folder, name);
            let entry = match (theirs, ours) {
                (Some(Entry::Folder), None) | (None, Some(Entry::Folder)) => {
                    if self.list(&here)?.is_empty() { None } else { Some(&Entry::Folder) }
                }
                (Some(Entry::File), None) if old == theirs => {
                    if self.outlives_deletion(&here, &*self.base)? {
                        Some(&Entry::File)
                    } else {
                        None
                    }
                }
                (None, Some(Entry::File)) if old == ours => {
                    if self.outlives_deletion(&here, &*self.head)? {
                        Some(&Entry::File)
                    } else {
                        None
                    }
                }
                _ if ours == old => theirs,
                _ if theirs == old || theirs == ours => ours,
                _ => bail!(
                    "{here} conflicts with {0}; merge {0} into the branch first",
                    self.base_name
                ),
            };
            merged.extend(entry.map(|entry| (name.clone(), entry.clone())));
        }
        Ok(merged)
    }

    fn size(&self, file: &str) -> Result<u64> {
        self.head.size(file).or_else(|_| self.base.size(file))
    }

    fn id(&self, file: &str) -> Result<Oid> {
        match self.sides().map(|side| side.id(file)) {
            [Ok(old), Ok(theirs), Ok(ours)] if old == theirs => Ok(ours),
            _ => Ok(Oid::hash_object(ObjectType::Blob, &self.read(file)?)?),
        }
    }

    fn read(&self, file: &str) -> Result<Vec<u8>> {
        let [old, theirs, ours] = self.sides().map(|side| content(side, file));
        let merged = match (old?, theirs?, ours?) {
            (old, theirs, ours) if ours == old => theirs,
            (old, theirs, ours) if theirs == old || theirs == ours => ours,
            (Some(old), Some(theirs), Some(ours)) => {
                let [old, theirs, ours] = [&old, &theirs, &ours].map(|bytes| {
                    let mut input = MergeFileInput::new();
                    input.content(bytes);
                    input
                });
                let result = git2::merge_file(&old, &theirs, &ours, None)?;
                if result.is_automergeable() { Some(result.content().to_vec()) } else { None }
            }
            _ => None,
        };

        match merged {
            Some(bytes) => Ok(bytes),
            None => {
                bail!(
                    "the change to this file conflicts with {0}; merge {0} into the branch first",
                    self.base_name
                )
            }
        }
    }
}
