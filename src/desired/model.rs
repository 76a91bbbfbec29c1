//! What a repository declares. Templates still have the names that their authors gave them.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use super::charts::Fetched;
use super::config::Config;
use super::{Commit, Origin, PassedOver, SkippedCommit, sealed};
use crate::api::schema::Fault;
use crate::object::{Key, Kind, Object};
use crate::text::{Problem, Variables};

/// It is made once, by [`Self::with`], and then only read or shared.
#[derive(Clone, Debug, Default)]
pub struct Desired {
    pub manifests: BTreeMap<Key, Manifest>,
    pub config: Config,
    /// Each is about one object, and holds back the clusters that the object belongs to.
    pub errors: Vec<Problem>,
    pub warnings: Vec<Problem>,
    /// Files that hold no Kubernetes object.
    pub skipped: BTreeSet<String>,
    /// Where it was read from, in its repository.
    pub path: String,
    /// What that repository is known by.
    pub marks: BTreeSet<String>,
    pub passed_over: Vec<PassedOver>,
    /// Values that went from a Secret into other objects, as variables or as a chart's values.
    pub confidential: BTreeSet<String>,
    /// The variables from --var and --var-file.
    pub given: Variables,
    /// The sources of variables that Flux may do without, and that are not in Git.
    pub unread: Vec<Unread>,
    /// Flux's and Argo CD's objects that have been replaced by what they make.
    pub carried_out: BTreeSet<Key>,
    /// The MachineClasses and the scripts that they name, which pools are compiled from.
    pub class_inputs: Vec<Object>,
    /// Those from outside the repository, by address and version.
    pub charts: BTreeMap<String, Fetched>,
    /// For a preview, the objects of its base. Its reader can read those too.
    pub earlier: Arc<BTreeMap<Key, Manifest>>,
    pub commit: Option<Commit>,
    /// Newest first.
    pub skipped_commits: Vec<SkippedCommit>,
    /// Of all the objects.
    pub digest: String,
}

#[derive(Clone, Debug)]
pub struct Manifest {
    pub object: Object,
    pub origin: Origin,
    /// Encrypted, and there is no key. Its values are placeholders.
    pub is_sealed: bool,
    /// The files that its overlay or chart was made from.
    pub inputs: Arc<BTreeSet<String>>,
    /// A digest of the encrypted patches and generators' files of its overlay, if it has any.
    pub encrypted_inputs: Option<String>,
    /// For an object that is left to Argo CD, a digest of what it reads from this repository.
    pub unseen_inputs: Option<String>,
    pub route: Option<Route>,
    /// Pointers to the nulls that were taken out.
    /// Only a schema tells which of them stand in a free-form value.
    pub nulls: Vec<String>,
    /// Set by [`Self::settled`]: the object as it was then, and its digest.
    pub settled: Option<(Object, Arc<str>)>,
}

/// What led to a manifest's file.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Route {
    #[error("{0}")]
    Applier(Arc<Key>),
    #[error("entry {} of `include`", .0 + 1)]
    Include(usize),
    /// An overlay or a chart.
    #[error("{0}")]
    Folder(Arc<str>),
}

#[derive(Clone, Debug)]
pub struct Unread {
    pub source: Key,
    /// What to say if it exists after all.
    pub problem: Problem,
}

impl Manifest {
    pub fn new(object: Object, origin: Origin) -> Self {
        Self {
            object,
            origin,
            is_sealed: false,
            inputs: Arc::default(),
            encrypted_inputs: None,
            unseen_inputs: None,
            route: None,
            nulls: Vec::new(),
            settled: None,
        }
    }

    /// `None` unless it is known to be in its final form, and to have no fault of its own.
    pub(super) fn settled_digest(&self) -> Option<&str> {
        self.settled.as_ref().filter(|(then, _)| *then == self.object).map(|(_, digest)| &**digest)
    }

    /// Whether a plan could tell the two apart, other than by their lines.
    pub fn is_like(&self, other: &Self) -> bool {
        self.object == other.object
            && self.origin.is_like(&other.origin)
            && (!self.is_sealed || self.origin.reads_like(&other.origin))
            && (self.is_sealed, &self.nulls) == (other.is_sealed, &other.nulls)
            && self.encrypted_inputs == other.encrypted_inputs
            && self.unseen_inputs == other.unseen_inputs
    }

    pub(super) fn restore_nulls(&mut self, is_free_form: impl Fn(&str) -> bool) {
        for pointer in self
            .nulls
            .extract_if(.., |pointer| !pointer.starts_with("/metadata") && is_free_form(pointer))
        {
            self.object.put(&pointer, Value::Null);
        }
    }

    pub fn problem(&self, pointer: &str, message: impl Into<String>) -> Problem {
        Problem {
            place: Some(self.origin.place(pointer)),
            object: Some(self.object.key()),
            message: message.into(),
        }
    }

    /// `first` is another object of the same name.
    pub fn conflict_with(&self, first: &Self) -> Problem {
        let through =
            |it: &Self| it.route.as_ref().map_or_else(String::new, |it| format!(" through {it}"));
        let message = format!(
            "it is declared here{}, and differently at {}{}; make them alike, or remove or rename one",
            through(self),
            first.origin.place(""),
            through(first)
        );
        self.problem("", message)
    }

    pub fn faults(&self, faults: Vec<Fault>) -> impl Iterator<Item = Problem> {
        faults.into_iter().map(|fault| self.problem(&fault.pointer, fault.message))
    }
}

impl Desired {
    pub(super) fn insert(&mut self, manifest: Manifest) {
        match self.manifests.entry(manifest.object.key()) {
            Entry::Vacant(slot) => drop(slot.insert(manifest)),
            // Every cluster that is made from one template declares what they all share.
            Entry::Occupied(first)
                if first.get().object == manifest.object && !manifest.is_sealed => {}
            Entry::Occupied(first)
                if manifest.is_sealed && first.get().origin.reads_like(&manifest.origin) => {}
            Entry::Occupied(first) => self.errors.push(manifest.conflict_with(first.get())),
        }
    }

    /// It holds nothing and consents to no deletion, which is most likely an accident.
    pub fn is_hollow(&self) -> bool {
        self.manifests.is_empty() && !self.config.allows_any_delete()
    }

    /// Placeholders must never reach a server.
    pub fn unappliable(&self) -> Vec<Problem> {
        let sealed = self.manifests.values().filter(|manifest| manifest.is_sealed);
        let message = format!("it is encrypted, and cannot be applied; {}", sealed::KEY_ADVICE);
        sealed.map(|manifest| manifest.problem("", &message)).collect()
    }

    /// The two sides of a preview. What is secret on either is so on both.
    pub fn beside(mut self, base: Option<Self>) -> (Self, Option<Self>) {
        let Some(mut base) = base else { return (self, None) };
        self.confidential.append(&mut base.confidential);
        base.confidential.clone_from(&self.confidential);
        self.earlier = base.manifests.clone().into();
        (self, Some(base))
    }

    /// Whether a variable's value is one that the repository does not show, or is made from one.
    pub fn is_from_outside(&self, value: &str) -> bool {
        self.given
            .values()
            .chain(&self.confidential)
            .any(|outside| !outside.is_empty() && value.contains(outside))
    }

    pub fn conceal(&self, text: &str) -> String {
        crate::text::secrecy::conceal(text, &self.confidential)
    }

    pub fn get(&self, key: &Key) -> Option<&Object> {
        self.manifests.get(key).map(|manifest| &manifest.object)
    }

    pub fn of_kind<'a>(&'a self, kind: &Kind) -> impl Iterator<Item = &'a Object> + use<'a> {
        let kind = kind.clone();
        let from = self.manifests.range(kind.key("", "")..);
        from.take_while(move |(key, _)| key.kind == kind).map(|(_, manifest)| &manifest.object)
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> + Clone {
        self.manifests.values().map(|manifest| &manifest.object)
    }
}
