//! What reading turns up besides objects.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::job::Job;
use crate::desired::charts::Fetched;
use crate::desired::{Manifest, Unread};
use crate::object::Key;
use crate::text::problem::{Place, Problem, Problems};

#[derive(Clone, Default)]
pub struct Findings {
    pub errors: Vec<Problem>,
    pub warnings: Vec<Problem>,
    pub skipped: BTreeSet<String>,
    /// Variables that have no value, each with its first use.
    pub missing: BTreeMap<String, Place>,
    /// Values that went from a Secret into other objects.
    pub confidential: BTreeSet<String>,
    pub unread: Vec<Unread>,
    /// Those that Argo CD would create, unless something declares them.
    pub namespaces: Vec<Manifest>,
    pub carried_out: BTreeSet<Key>,
    pub charts: BTreeMap<String, Fetched>,
    /// The objects that were looked for in Git, and had not been read by then.
    pub missed: BTreeSet<Key>,
    pub put_off: Vec<Arc<Job>>,
    pub has_asked_the_cluster: bool,
    /// What YAML's aliases have added.
    pub alias_bytes: usize,
}

impl Findings {
    pub fn absorb(&mut self, other: Self) {
        self.errors.extend(other.errors);
        self.warnings.extend(other.warnings);
        self.skipped.extend(other.skipped);
        self.confidential.extend(other.confidential);
        self.unread.extend(other.unread);
        self.namespaces.extend(other.namespaces);
        self.carried_out.extend(other.carried_out);
        self.charts.extend(other.charts);
        self.missed.extend(other.missed);
        self.alias_bytes += other.alias_bytes;
        self.put_off.extend(other.put_off);
        self.has_asked_the_cluster |= other.has_asked_the_cluster;
        for (name, place) in other.missing {
            self.missing.entry(name).or_insert(place);
        }
    }

    /// Keeps the error, so that reading can go on and find the others.
    pub fn attempt<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.errors.push(problem)).ok()
    }

    pub fn into_result(mut self) -> Result<Self, Problems> {
        for (name, place) in std::mem::take(&mut self.missing) {
            let message = format!(
                "the variable {name} has no value; supply one, or write `$${{{name}}}` to keep it \
                 as text"
            );
            self.errors.push(Problem::at(place, message));
        }
        for problems in [&mut self.errors, &mut self.warnings] {
            problems.sort();
            problems.dedup();
        }
        if self.errors.is_empty() { Ok(self) } else { Err(Problems(self.errors)) }
    }
}
