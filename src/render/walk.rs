//! Finds the files, overlays and charts to read below a path, honouring ignore files.

use std::collections::BTreeSet;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::{Findings, helm, kustomize};
use crate::source::{Entry, Snapshot, path};
use crate::text::Problem;
use crate::text::problem::Place;

const IGNORE_FILES: [&str; 2] = [".sourceignore", ".remudaignore"];
const MAX_DEPTH: usize = 64;

pub struct Walker<'a> {
    snapshot: &'a Snapshot,
    findings: &'a mut Findings,
    /// The rules of each folder on the way down, with that folder.
    rules: Vec<(String, Gitignore)>,
    /// Real paths, so that what two links lead to is read once.
    seen: BTreeSet<String>,
    items: Vec<(String, Item)>,
    manner: Manner,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    Whole,
    /// As Argo CD reads a directory: an overlay or a chart is files like any others.
    Files {
        recurses: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Item {
    File,
    Overlay,
    Chart,
}

impl<'a> Walker<'a> {
    pub fn new(snapshot: &'a Snapshot, findings: &'a mut Findings) -> Self {
        Self {
            snapshot,
            findings,
            rules: Vec::new(),
            seen: BTreeSet::new(),
            items: Vec::new(),
            manner: Manner::Whole,
        }
    }

    pub fn in_manner(self, manner: Manner) -> Self {
        Self { manner, ..self }
    }

    /// `start` itself is read whatever it is called, and even if an ignore file lists it.
    pub fn items(mut self, start: &str) -> Vec<(String, Item)> {
        match self.snapshot.resolve(start) {
            Ok(Some((real, Entry::Folder))) => {
                let above = real.match_indices('/').map(|(end, _)| &real[..end]);
                for folder in [""].into_iter().chain(above).filter(|folder| *folder != real) {
                    self.load_rules(folder);
                }
                self.folder(&real);
            }
            Ok(Some((real, _))) if kustomize::FILE_NAMES.contains(&path::split(&real).1) => {
                self.folder(path::split(&real).0)
            }
            Ok(Some((real, _))) => self.items.push((real, Item::File)),
            Ok(None) => {
                self.fail(start, "there is no such path in the source; check --path and `include`")
            }
            Err(error) => self.fail(start, format!("{error:#}")),
        }
        self.items
    }

    fn fail(&mut self, path: &str, message: impl Into<String>) {
        self.findings
            .errors
            .push(Problem::in_file(if path.is_empty() { "." } else { path }, message));
    }

    fn folder(&mut self, folder: &str) {
        if !self.seen.insert(folder.to_owned())
            || self.snapshot.is_exhausted() && !self.findings.errors.is_empty()
        {
            return;
        }
        if self.rules.len() > MAX_DEPTH {
            return self.fail(
                folder,
                format!("folders are nested more than {MAX_DEPTH} deep, which is over the limit"),
            );
        }

        let listing = match self.snapshot.list(folder) {
            Ok(listing) => listing,
            Err(error) => return self.fail(folder, format!("{error:#}")),
        };
        self.load_rules(folder);

        let has = |name: &str| {
            self.manner == Manner::Whole
                && listing.contains_key(name)
                && !self.is_ignored(&path::child(folder, name), false)
        };
        if kustomize::FILE_NAMES.into_iter().any(has) {
            self.items.push((folder.to_owned(), Item::Overlay));
        } else if has(helm::FILE_NAME) {
            self.items.push((folder.to_owned(), Item::Chart));
        } else {
            for (name, entry) in listing.iter() {
                self.entry(&path::child(folder, name), entry);
            }
        }
        self.rules.pop();
    }

    fn entry(&mut self, path: &str, entry: &Entry) {
        let (_, name) = path::split(path);
        let extension = name.rsplit_once('.').map(|(_, extension)| extension.to_lowercase());
        let is_manifest = matches!(extension.as_deref(), Some("yaml" | "yml" | "json"))
            || self.manner != Manner::Whole && extension.as_deref() == Some("jsonnet");
        if name == ".git" || self.is_ignored(path, *entry != Entry::File) {
            return;
        }

        // Editors' lock files and macOS's resource forks are hidden, and named after the real file.
        if is_manifest && name.starts_with('.') {
            self.findings.skipped.insert(path.to_owned());
            return;
        }

        let may_hold_manifests =
            is_manifest || extension.is_none() || matches!(entry, Entry::Submodule | Entry::Absent);
        match self.snapshot.resolve(path) {
            Ok(Some((_, Entry::Folder))) if self.manner == (Manner::Files { recurses: false }) => {}
            Ok(Some((real, Entry::Folder))) => self.folder(&real),
            Ok(Some((real, _))) if is_manifest && self.seen.insert(real.clone()) => {
                self.items.push((real, Item::File))
            }
            Ok(None) if is_manifest => {
                self.fail(path, "this symbolic link leads nowhere; mend it or remove it")
            }
            Err(error) if may_hold_manifests => self.fail(path, format!("{error:#}")),
            _ => {}
        }
    }

    fn is_ignored(&self, path: &str, is_folder: bool) -> bool {
        let verdicts = self.rules.iter().rev().filter_map(|(folder, rules)| {
            Some(rules.matched(path::below(folder, path)?, is_folder))
        });
        verdicts
            .into_iter()
            .find(|verdict| !verdict.is_none())
            .is_some_and(|verdict| verdict.is_ignore())
    }

    fn load_rules(&mut self, folder: &str) {
        let mut builder = GitignoreBuilder::new("");
        for file in IGNORE_FILES.map(|name| path::child(folder, name)) {
            if matches!(self.snapshot.resolve(&file), Ok(None)) {
                continue;
            }
            let text = super::read_text(self.snapshot, &file)
                .map_err(|problem| self.findings.errors.push(problem));

            for (line, number) in text.unwrap_or_default().lines().zip(1..) {
                if let Err(error) = builder.add_line(None, line) {
                    let place = Place { line: Some(number), ..Place::file(&file) };
                    self.findings
                        .errors
                        .push(Problem::at(place, format!("{error}; correct the pattern")));
                }
            }
        }

        let rules = builder
            .build()
            .map_err(|error| self.fail(folder, format!("its ignore files are unusable: {error}")));
        self.rules.push((folder.to_owned(), rules.unwrap_or_else(|()| Gitignore::empty())));
    }
}
