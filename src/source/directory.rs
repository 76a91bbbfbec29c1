//! A directory's files, as they are on disk.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::path;
use super::snapshot::{Entry, Listing, Tree};

pub struct Directory {
    root: PathBuf,
    submodules: Vec<String>,
}

impl Directory {
    pub fn new(root: &Path) -> Self {
        let modules = fs::read_to_string(root.join(".gitmodules")).unwrap_or_default();
        let settings = modules.lines().filter_map(|line| line.split_once('='));
        let submodules = settings.filter(|(name, _)| name.trim() == "path").map(|(_, path)| path.trim().to_owned());
        Self { root: root.to_owned(), submodules: submodules.collect() }
    }
}

impl Tree for Directory {
    fn list(&self, folder: &str) -> Result<Listing> {
        let mut listing = Listing::new();
        for item in fs::read_dir(self.root.join(folder))? {
            let item = item?;
            let (name, kind) = (item.file_name().to_string_lossy().into_owned(), item.file_type()?);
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
            } else if self.submodules.contains(&path::child(folder, &name)) && !item.path().join(".git").exists() {
                Entry::Submodule
            } else {
                Entry::Folder
            };
            listing.insert(name, entry);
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
