//! What the console shows. In JSON, fields may be added, but never removed or given another meaning.
//!
//! A [`View`] is immutable and holds no object, only names, counts and masked messages. The
//! [`Viewer`] makes the next one, and looks again only at the clusters that a change concerns.

mod approvals;
mod changes;
mod cluster;
mod pool;
mod records;
mod state;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;

use self::approvals::Approval;
use self::changes::Change;
use self::cluster::Cluster;
use self::records::Notes;
pub use self::records::Records;
use super::history::Listing;
use crate::api::types::git_sync::{Entry, Held};
use crate::live::Live;
use crate::object::{Key, Object, kinds};

#[derive(Clone, Default)]
pub struct View {
    pub session: Arc<Session>,
    overview: Arc<Overview>,
    clusters: Clusters,
    records: Arc<Records>,
}

type Clusters = BTreeMap<Key, Arc<Cluster>>;

/// Whose view it is, and how far it can be trusted.
#[derive(Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    /// The API server's host.
    pub server: String,
    pub user: Option<String>,
    pub read_only: bool,
    pub phase: Phase,
    /// Why the phase is not `live`.
    pub cause: Option<String>,
    pub stale_since: Option<Timestamp>,
    /// Null if that cannot be told.
    pub agent_alive: Option<bool>,
    /// What is left out, and why.
    pub gaps: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Phase {
    #[default]
    Loading,
    Forbidden,
    Failed,
    Live,
    Stale,
}

#[derive(Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Overview {
    /// The last that was applied without errors.
    commit: Option<String>,
    /// Those that were fetched, newest first.
    commits: Vec<Entry>,
    errors: Vec<String>,
    /// Those that concern no existing cluster.
    holds: Vec<Held>,
    stages: Vec<String>,
    approvals: Vec<Approval>,
    changes: Vec<Change>,
    /// It grows whenever the history may have changed.
    history_version: u64,
}

/// What a reader has to add to an earlier view. Without one, it is the whole view.
#[derive(Serialize)]
pub struct Update<'a> {
    version: u32,
    #[serde(flatten)]
    session: &'a Session,
    #[serde(flatten)]
    overview: Option<&'a Overview>,
    clusters: Vec<&'a Cluster>,
    /// As `namespace/name`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    removed: Vec<String>,
}

impl View {
    pub fn since(&self, earlier: Option<&View>) -> Update<'_> {
        let is_known = |key: &Key, cluster: &Arc<Cluster>| {
            earlier.and_then(|it| it.clusters.get(key)).is_some_and(|it| Arc::ptr_eq(it, cluster))
        };
        let changed = self.clusters.iter().filter(|(key, cluster)| !is_known(key, cluster));
        let known = earlier.into_iter().flat_map(|it| it.clusters.keys());
        let is_same = earlier.is_some_and(|it| Arc::ptr_eq(&it.overview, &self.overview));

        Update {
            version: 1,
            session: &self.session,
            overview: if is_same { None } else { Some(&self.overview) },
            clusters: changed.map(|(_, cluster)| &**cluster).collect(),
            removed: known.filter(|key| !self.clusters.contains_key(key)).map(Key::path).collect(),
        }
    }

    pub fn history(&self, is_wanted: impl Fn(&str, &str) -> bool) -> Listing<'_> {
        Listing::of(&self.records.record.history, &self.records.archive, is_wanted)
    }

    pub fn asks_for(&self, code: &str) -> bool {
        self.overview.approvals.iter().any(|it| it.asked.code == code)
    }
}

#[derive(Default)]
pub struct Viewer {
    view: View,
    notes: BTreeMap<String, Notes>,
    /// The Clusters to look at again.
    dirty: BTreeSet<Key>,
    history_version: u64,
    has_news: bool,
}

impl Viewer {
    /// `object` has come, changed or gone.
    pub fn touch(&mut self, object: &Object, live: &Live) {
        let of_controller = || live.get(&object.controller()?)?.cluster();
        self.dirty.extend(object.cluster().or_else(of_controller));
        self.dirty.extend(live.built_on(object.identity()).map(|cluster| cluster.key()));
    }

    /// For what time alone changes.
    pub fn touch_all(&mut self) {
        self.dirty.extend(self.view.clusters.keys().cloned());
    }

    pub fn learn(&mut self, records: Records) {
        let before = std::mem::replace(&mut self.view.records, Arc::new(records));
        let records = &self.view.records;
        let earlier_notes = std::mem::replace(&mut self.notes, records.by_cluster());

        let concerns_all = !records.has_the_settings_of(&before);
        for (key, cluster) in &self.view.clusters {
            let path = key.path();
            let has_drifted = |part: &Key| records.drift.get(part) != before.drift.get(part);
            if concerns_all
                || self.notes.get(&path) != earlier_notes.get(&path)
                || cluster.parts.iter().any(has_drifted)
            {
                self.dirty.insert(key.clone());
            }
        }
        self.history_version += u64::from(!records.has_the_history_of(&before));
        self.has_news = true;
    }

    /// `None` if nothing that shows has changed.
    pub fn next(&mut self, live: &Live, session: Session, now: Timestamp) -> Option<View> {
        let mut is_new = *self.view.session != session;
        self.view.session = Arc::new(session);

        if std::mem::take(&mut self.has_news) || !self.dirty.is_empty() {
            is_new |= self.look_at_dirty(live, now);
            let overview = self.overview(live, now);
            if overview != *self.view.overview {
                self.view.overview = Arc::new(overview);
                is_new = true;
            }
        }
        is_new.then(|| self.view.clone())
    }

    /// Returns whether any cluster looks different.
    fn look_at_dirty(&mut self, live: &Live, now: Timestamp) -> bool {
        let View { clusters, records, .. } = &mut self.view;
        let none = Notes::default();
        let look = |key: Key| {
            let notes = self.notes.get(&key.path()).unwrap_or(&none);
            let context = cluster::Context { live, records, notes, now };
            let cluster = live.get(&key).map(|object| Cluster::of(object, context));
            (key, cluster)
        };
        let looks: Vec<_> = std::mem::take(&mut self.dirty).into_par_iter().map(look).collect();

        let mut is_new = false;
        for (key, cluster) in looks {
            if clusters.get(&key).map(Arc::as_ref) == cluster.as_ref() {
                continue;
            }
            is_new = true;
            match cluster {
                Some(cluster) => clusters.insert(key, Arc::new(cluster)),
                None => clusters.remove(&key),
            };
        }
        is_new
    }

    fn overview(&self, live: &Live, now: Timestamp) -> Overview {
        let records = &*self.view.records;
        let Records { record, sync, .. } = records;
        let is_of_no_cluster = |hold: &&Held| {
            let (namespace, name) = hold.cluster.split_once('/').unwrap_or_default();
            hold.approval.is_none() && live.get(&kinds::CLUSTER.key(namespace, name)).is_none()
        };

        Overview {
            commit: record.commit.clone(),
            commits: sync.history.clone(),
            errors: sync.errors.clone(),
            holds: sync.held.iter().filter(is_of_no_cluster).cloned().collect(),
            stages: record.history.stages.iter().map(|(name, _)| name.clone()).collect(),
            approvals: approvals::all(records, live, now),
            changes: changes::recent(records, live),
            history_version: self.history_version,
        }
    }
}
