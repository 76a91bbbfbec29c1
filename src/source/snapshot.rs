//! One state of a repository. Files are read on demand, and never from outside it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Result, bail, ensure};
use git2::{ObjectType, Oid};

use super::path;
use crate::desired::Commit;

pub const MAX_FILE_BYTES: u64 = 32 << 20;
const MAX_TOTAL_BYTES: u64 = 512 << 20;
const MAX_ENTRIES: usize = 200_000;
const MAX_LINKS: usize = 40;
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    Folder,
    File,
    Link(String),
    Submodule,
    /// Git has it, and a sparse checkout has left it out.
    Absent,
}

pub type Listing = BTreeMap<String, Entry>;

/// Its paths lead through folders only; [`Snapshot`] follows the links.
pub trait Tree: Send + Sync {
    fn list(&self, folder: &str) -> Result<Listing>;
    fn size(&self, file: &str) -> Result<u64>;
    fn read(&self, file: &str) -> Result<Vec<u8>>;

    /// The ID that Git has, or would have, for the file's content.
    fn id(&self, file: &str) -> Result<Oid> {
        ensure!(self.size(file)? <= MAX_FILE_BYTES, "the file is over the limit");
        Ok(Oid::hash_object(ObjectType::Blob, &self.read(file)?)?)
    }
}

/// What a snapshot had at the paths of a trace.
pub struct Evidence(Vec<(String, Seen, Option<Content>)>);

#[derive(PartialEq)]
enum Seen {
    Listing(Arc<Listing>),
    Entry(Option<Entry>),
    /// Something on the way there is no folder.
    Unreachable,
}

#[derive(Clone, Copy, PartialEq)]
struct Content {
    id: Oid,
    size: u64,
}

/// What the repository, and the state of it that is read, are known as.
#[derive(Clone, Default)]
pub struct Names {
    pub urls: Vec<String>,
    pub refs: Vec<String>,
    /// Where it is on this machine, for a directory.
    pub folder: Option<String>,
    /// Any one of these in common makes two sources the same repository.
    pub marks: BTreeSet<String>,
}

pub struct Snapshot {
    pub(super) tree: Arc<dyn Tree>,
    /// The folder that holds the manifests.
    pub path: String,
    pub commit: Option<Commit>,
    pub names: Names,
    listings: Mutex<HashMap<String, Arc<Listing>>>,
    /// Of the files that have been read.
    contents: Mutex<HashMap<String, Content>>,
    entries_seen: AtomicUsize,
    bytes_read: AtomicU64,
}

thread_local! {
    /// The paths that this thread has asked for, while someone wants to know.
    static TRAIL: RefCell<Option<BTreeSet<String>>> = const { RefCell::new(None) };
}

impl Snapshot {
    pub(super) fn new(
        tree: Arc<dyn Tree>,
        path: String,
        commit: Option<Commit>,
        names: Names,
    ) -> Self {
        let (listings, contents, entries_seen, bytes_read) = Default::default();
        Self { tree, path, commit, names, listings, contents, entries_seen, bytes_read }
    }

    /// The same files, with the manifests somewhere else.
    pub fn at(&self, path: &str) -> Self {
        Self::new(self.tree.clone(), path.to_owned(), self.commit.clone(), self.names.clone())
    }

    /// What `work` gives, and the paths on which that depends, absent ones too. A folder that was
    /// listed ends in `/`.
    ///
    /// A thread that waits may run others' work meanwhile, so a trace adds nothing to the one around
    /// it. [`Self::note`] does that.
    pub fn trace<T>(&self, work: impl FnOnce() -> T) -> (T, BTreeSet<String>) {
        let outer = TRAIL.replace(Some(BTreeSet::new()));
        let result = work();
        (result, TRAIL.replace(outer).unwrap_or_default())
    }

    pub fn note(&self, paths: impl IntoIterator<Item = String>) {
        TRAIL.with_borrow_mut(|trail| trail.as_mut().map(|trail| trail.extend(paths)));
    }

    pub fn evidence(&self, trace: &BTreeSet<String>) -> Evidence {
        let of =
            |path: &String| (path.clone(), self.seen(path), self.contents().get(path).copied());
        Evidence(trace.iter().map(of).collect())
    }

    /// Whether the work that left `evidence` would find all the same here. If so, its files count
    /// towards the limit as if they had been read.
    pub fn bears_out(&self, Evidence(all): &Evidence) -> bool {
        let is_same = |(path, seen, content): &(String, Seen, Option<Content>)| {
            self.seen(path) == *seen
                && content.is_none_or(|then| self.tree.id(path).is_ok_and(|now| now == then.id))
        };
        let size: u64 = all.iter().filter_map(|(.., content)| Some(content.as_ref()?.size)).sum();
        all.iter().all(is_same) && self.count(size).is_ok()
    }

    fn seen(&self, path: &str) -> Seen {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        let mut here = String::new();
        for step in folder.split('/').filter(|step| !step.is_empty()) {
            if !self.listing(&here).is_ok_and(|it| it.get(step) == Some(&Entry::Folder)) {
                return Seen::Unreachable;
            }
            here = path::child(&here, step);
        }
        match self.listing(folder) {
            Ok(listing) if name.is_empty() => Seen::Listing(listing),
            Ok(listing) => Seen::Entry(listing.get(name).cloned()),
            Err(_) => Seen::Unreachable,
        }
    }

    fn contents(&self) -> MutexGuard<'_, HashMap<String, Content>> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn listings(&self) -> MutexGuard<'_, HashMap<String, Arc<Listing>>> {
        self.listings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `folder` has to come from [`Self::resolve`].
    pub fn list(&self, folder: &str) -> Result<Arc<Listing>> {
        self.note([format!("{folder}/")]);
        self.listing(folder)
    }

    fn listing(&self, folder: &str) -> Result<Arc<Listing>> {
        if let Some(listing) = self.listings().get(folder) {
            return Ok(listing.clone());
        }
        ensure!(
            self.entries_seen.load(Relaxed) <= MAX_ENTRIES,
            "the source has over {MAX_ENTRIES} files; narrow it with --path or .remudaignore"
        );
        let listing = Arc::new(self.tree.list(folder)?);
        self.entries_seen.fetch_add(listing.len(), Relaxed);
        self.listings().insert(folder.to_owned(), listing.clone());
        Ok(listing)
    }

    /// Follows symbolic links to a file or a folder. `None` means that nothing is there.
    pub fn resolve(&self, path: &str) -> Result<Option<(String, Entry)>> {
        let mut pending: Vec<String> = path.rsplit('/').map(str::to_owned).collect();
        let mut here = String::new();
        let mut entry = Entry::Folder;
        let mut links = 0;
        while let Some(name) = pending.pop() {
            match name.as_str() {
                "" | "." => {}
                _ if entry != Entry::Folder => return Ok(None),
                ".." if here.is_empty() => {
                    bail!("it leads out of the repository; keep what it names inside")
                }
                ".." => here = path::split(&here).0.to_owned(),
                _ => match self.look_up(&here, &name)? {
                    None => return Ok(None),
                    Some(Entry::Submodule) => bail!(
                        "it is in a Git submodule, which Remuda does not fetch; \
                         commit the files themselves, or list the path in .remudaignore"
                    ),
                    Some(Entry::Absent) => bail!(
                        "this is a sparse checkout that lacks it, and it would seem deleted; run \
                         `git sparse-checkout disable`"
                    ),
                    Some(Entry::Link(target)) => {
                        links += 1;
                        ensure!(
                            links <= MAX_LINKS,
                            "its symbolic links go round in a circle; remove one"
                        );
                        ensure!(
                            !target.starts_with('/'),
                            "it leads out of the repository; make the link relative"
                        );
                        pending.extend(target.rsplit('/').map(str::to_owned));
                    }
                    Some(found) => (here, entry) = (path::child(&here, &name), found),
                },
            }
        }
        Ok(Some((here, entry)))
    }

    fn look_up(&self, folder: &str, name: &str) -> Result<Option<Entry>> {
        let entry = self.listing(folder)?.get(name).cloned();
        // A folder on the way matters only by what is found in it.
        if entry != Some(Entry::Folder) {
            self.note([path::child(folder, name)]);
        }
        Ok(entry)
    }

    pub fn is_file(&self, path: &str) -> bool {
        matches!(self.resolve(path), Ok(Some((_, Entry::File))))
    }

    pub fn read(&self, path: &str) -> Result<Vec<u8>> {
        let Some((file, Entry::File)) = self.resolve(path)? else { bail!("there is no such file") };
        let size = self.tree.size(&file)?;
        ensure!(
            size <= MAX_FILE_BYTES,
            "the file is over the limit of {} MiB; split it, or list it in .remudaignore",
            MAX_FILE_BYTES >> 20
        );
        self.count(size)?;

        let bytes = self.tree.read(&file)?;
        ensure!(
            !bytes.starts_with(LFS_POINTER),
            "this is a Git LFS pointer, not the file; take the file out of LFS"
        );

        let content = Content { id: Oid::hash_object(ObjectType::Blob, &bytes)?, size };
        ensure!(
            *self.contents().entry(file).or_insert(content) == content,
            "it changed while it was being read; try again"
        );
        Ok(bytes)
    }

    /// Counts what is read, or is made of that, towards the limit on the whole source.
    pub fn count(&self, bytes: u64) -> Result<()> {
        ensure!(
            self.bytes_read.fetch_add(bytes, Relaxed) + bytes <= MAX_TOTAL_BYTES,
            "the manifests are over the limit of {} MiB in all; narrow the source with --path or \
             .remudaignore",
            MAX_TOTAL_BYTES >> 20
        );
        Ok(())
    }

    /// For a look at what is not read, which counts towards no limit. The path has no link in it.
    pub fn peek(&self, file: &str, most_bytes: u64) -> Option<Vec<u8>> {
        let (folder, name) = path::split(file);
        let is_file = self.peek_into(folder)?.get(name) == Some(&Entry::File);
        if is_file && self.tree.size(file).ok()? <= most_bytes {
            self.tree.read(file).ok()
        } else {
            None
        }
    }

    /// Likewise, for a folder.
    pub fn peek_into(&self, folder: &str) -> Option<Arc<Listing>> {
        let mut listings = self.listings();
        if !listings.contains_key(folder) {
            listings.insert(folder.to_owned(), Arc::new(self.tree.list(folder).ok()?));
        }
        listings.get(folder).cloned()
    }

    /// Whether a limit on the whole source has been passed, so that reading on would only repeat
    /// the error.
    pub fn is_exhausted(&self) -> bool {
        self.bytes_read.load(Relaxed) > MAX_TOTAL_BYTES
            || self.entries_seen.load(Relaxed) > MAX_ENTRIES
    }
}
