//! Where the files come from: a Git URL or a directory, as a [`Snapshot`].

mod directory;
mod git;
mod merge;
pub mod path;
mod snapshot;
mod watch;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};

pub use git::limit_network_waits;
pub use snapshot::{Commit, Entry, MAX_FILE_BYTES, Snapshot};
pub use watch::DirectoryWatch;

use directory::Directory;
use git::{Repository, Url};
use snapshot::Tree;

pub struct Source {
    location: Location,
    /// The folder that holds the manifests, from the root of the repository.
    path: String,
}

enum Location {
    /// `root` is the Git work tree around the directory, or else the directory.
    Directory {
        root: PathBuf,
    },
    Git {
        url: Url,
        reference: Option<String>,
        cache: PathBuf,
    },
}

/// A change, and what it is a change to.
pub struct Comparison {
    pub base: Snapshot,
    pub merged: Snapshot,
}

impl Source {
    /// A remote repository is mirrored below `cache`.
    pub fn new(location: &str, reference: Option<String>, path: Option<&str>, cache: &Path) -> Result<Self> {
        let inside = |start: &str| {
            let path = path.unwrap_or_default();
            path::join(start, path.trim_start_matches('/'))
                .with_context(|| format!("--path {path} leaves the repository; give a folder inside it"))
        };
        if let Some(url) = Url::parse(location) {
            return Ok(Self { path: inside("")?, location: Location::Git { url, reference, cache: cache.to_owned() } });
        }
        let directory = Path::new(location)
            .canonicalize()
            .with_context(|| format!("cannot read {location}; SOURCE is a directory or a Git URL"))?;
        if reference.is_some() {
            bail!("a directory is read as it is, so --ref does not apply; use file://{} instead", directory.display());
        }
        let folder = if directory.is_dir() { &directory } else { directory.parent().unwrap_or(&directory) };
        let root = folder.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(folder);
        let start = directory.strip_prefix(root)?.to_string_lossy();
        Ok(Self { path: inside(&start)?, location: Location::Directory { root: root.to_owned() } })
    }

    /// The source's name, without any credentials.
    pub fn describe(&self) -> String {
        match &self.location {
            Location::Directory { root } => root.join(&self.path).display().to_string(),
            Location::Git { url, .. } => url.to_string(),
        }
    }

    /// Starts watching a directory. A Git URL has to be polled instead.
    pub fn watch(&self) -> Result<Option<DirectoryWatch>> {
        match &self.location {
            Location::Directory { root } => DirectoryWatch::new(&root.join(&self.path)).map(Some),
            Location::Git { .. } => Ok(None),
        }
    }

    /// The latest files. This blocks on the network.
    pub fn fetch(&self) -> Result<Snapshot> {
        match &self.location {
            Location::Directory { root } => Ok(self.snapshot(Arc::new(Directory::new(root)), None)),
            Location::Git { url, reference, cache } => {
                self.at(&Repository::fetch(url, reference.as_deref(), cache)?, reference.as_deref().unwrap_or("HEAD"))
            }
        }
    }

    /// An earlier commit, from what has been fetched already.
    pub fn recall(&self, commit: &str) -> Result<Snapshot> {
        self.at(&self.repository()?, commit)
    }

    /// The files at `base`, and what merging the source into it would give.
    pub fn compare(&self, base: &str) -> Result<Comparison> {
        let head = self.fetch()?;
        let repository = self.repository()?;
        let (base_tree, base_commit) = repository.tree(base)?;
        let head_id = head.commit.as_ref().map_or("HEAD", |commit| &commit.id);
        let (ancestor, _) = repository.tree(&repository.merge_base(base, head_id)?)?;
        let merged = merge::Merge { ancestor, base: base_tree.clone(), head: head.tree, base_name: base.to_owned() };
        Ok(Comparison {
            base: self.snapshot(base_tree, Some(base_commit)),
            merged: self.snapshot(Arc::new(merged), head.commit),
        })
    }

    fn repository(&self) -> Result<Repository> {
        match &self.location {
            Location::Directory { root } => Repository::open(root),
            Location::Git { url, cache, .. } => Repository::open(&url.folder(cache)),
        }
    }

    fn at(&self, repository: &Repository, revision: &str) -> Result<Snapshot> {
        let (tree, commit) = repository.tree(revision).with_context(|| self.describe())?;
        Ok(self.snapshot(tree, Some(commit)))
    }

    fn snapshot(&self, tree: Arc<dyn Tree>, commit: Option<Commit>) -> Snapshot {
        Snapshot::new(tree, self.path.clone(), commit)
    }
}
