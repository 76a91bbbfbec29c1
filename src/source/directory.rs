//! A directory's files, as they are on disk.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use git2::IndexEntryExtendedFlag;

use super::path;
use super::snapshot::{Entry, Listing, Tree};

pub struct Directory {
    root: PathBuf,
    submodules: Vec<String>,
    /// The files that a sparse checkout does not keep on disk.
    skipped: BTreeSet<String>,
}

impl Directory {
    pub fn new(root: &Path) -> Result<Self> {
        let modules = fs::read_to_string(root.join(".gitmodules")).unwrap_or_default();
        let settings = modules.lines().filter_map(|line| line.split_once('='));
        let submodules = settings
            .filter(|(name, _)| name.trim() == "path")
            .map(|(_, path)| path.trim().to_owned());
        Ok(Self {
            root: root.to_owned(),
            submodules: submodules.collect(),
            skipped: skipped(root)?,
        })
    }
}

fn skipped(root: &Path) -> Result<BTreeSet<String>> {
    // A linked work tree's `.git` is a file, and only Git can tell where its settings are.
    let repository = git2::Repository::open(root).ok();
    let folder = repository
        .as_ref()
        .map_or_else(|| root.join(".git"), |repository| repository.path().to_owned());
    if !folder.join("info/sparse-checkout").exists() {
        return Ok(BTreeSet::new());
    }

    let index = repository.and_then(|repository| repository.index().ok()).with_context(|| {
        format!(
            "{} is a sparse checkout whose index cannot be read; run `git sparse-checkout disable`",
            root.display()
        )
    })?;
    let is_skipped = |entry: &git2::IndexEntry| {
        IndexEntryExtendedFlag::from_bits_truncate(entry.flags_extended).is_skip_worktree()
    };
    Ok(index
        .iter()
        .filter(is_skipped)
        .map(|entry| String::from_utf8_lossy(&entry.path).into_owned())
        .collect())
}

impl Tree for Directory {
    fn list(&self, folder: &str) -> Result<Listing> {
        let mut listing = Listing::new();
        for item in fs::read_dir(self.root.join(folder))? {
            let item = item?;
            let name = item.file_name().to_string_lossy().into_owned();
            let kind = item.file_type()?;
            let entry = if name == ".git" {
                continue;
            } else if kind.is_symlink() {
                let target = fs::read_link(item.path())?;
                Entry::Link(target.to_string_lossy().into_owned())
            } else if kind.is_file() {
                Entry::File
            } else if !kind.is_dir() {
                // Reading a pipe or a device could block for ever.
                continue;
            } else if self.submodules.contains(&path::child(folder, &name))
                && !item.path().join(".git").exists()
            {
                Entry::Submodule
            } else {
                Entry::Folder
            };
            listing.insert(name, entry);
        }

        let start = path::child(folder, "");
        for rest in self.skipped.range(start.clone()..).map_while(|file| file.strip_prefix(&start))
        {
            listing
                .entry(rest.split('/').next().unwrap_or(rest).to_owned())
                .or_insert(Entry::Absent);
        }
        Ok(listing)
    }

    fn size(&self, file: &str) -> Result<u64> {
        Ok(fs::metadata(self.root.join(file))?.len())
    }

    fn read(&self, file: &str) -> Result<Vec<u8>> {
        Ok(fs::read(self.root.join(file))?)
    }
}
