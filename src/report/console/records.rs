//! What the agent has written down, without the objects that held it.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use crate::api::types::git_sync::{GitSyncStatus, Held, Stage};
use crate::desired::RolloutLimits;
use crate::fleet::Dialect;
use crate::object::key::split_api_version;
use crate::object::{Json, Key, Kind, Object};
use crate::plan::Record;
use crate::plan::records::archive::Archive;
use crate::plan::records::rollout::Rollout;
use crate::text::secrecy::without_credentials;

#[derive(Clone, Default)]
pub struct Records {
    pub record: Arc<Record>,
    pub archive: Arc<Archive>,
    pub sync: GitSyncStatus,
    /// By the object that had drifted.
    pub(super) drift: BTreeMap<Key, Vec<Drift>>,
}

/// A change outside Git that was put back.
#[derive(Clone, PartialEq, Serialize)]
pub struct Drift {
    pub time: Option<Timestamp>,
    object: String,
    message: String,
}

/// One cluster's part of the records.
#[derive(Default, PartialEq)]
pub struct Notes {
    pub rollouts: Vec<Rollout>,
    pub holds: Vec<Held>,
}

impl Records {
    pub fn set_drift<'a>(&mut self, events: impl Iterator<Item = &'a Object>) {
        self.drift.clear();
        for event in events {
            let about =
                |field: &str| event.value("/involvedObject")[field].as_str().unwrap_or_default();
            let kind = Kind::new(split_api_version(about("apiVersion")).0, about("kind"));
            let key = kind.key(about("namespace"), about("name"));
            let drift = Drift {
                time: event.time("/lastTimestamp"),
                object: key.to_string(),
                message: without_credentials(event.text("/message").unwrap_or_default()),
            };
            self.drift.entry(key).or_default().push(drift);
        }
    }

    /// By `namespace/name`.
    pub(super) fn by_cluster(&self) -> BTreeMap<String, Notes> {
        let mut notes = BTreeMap::<String, Notes>::new();
        for rollout in &self.record.history.open {
            notes.entry(rollout.cluster.path()).or_default().rollouts.push(rollout.clone());
        }
        for hold in &self.sync.held {
            notes.entry(hold.cluster.clone()).or_default().holds.push(hold.clone());
        }
        notes
    }

    pub(super) fn stages(&self) -> &[Stage] {
        self.sync.outlook.as_ref().map_or(&[], |outlook| &outlook.stages)
    }

    pub(super) fn stage(&self, name: Option<&str>) -> Option<&Stage> {
        self.stages().iter().find(|stage| Some(&*stage.name) == name)
    }

    pub(super) fn dialect(&self) -> Dialect {
        self.record.dialect.unwrap_or(Dialect::Upstream)
    }

    pub(super) fn deadline(&self) -> SignedDuration {
        match &self.sync.outlook {
            Some(outlook) => SignedDuration::from_secs(outlook.progress_deadline_seconds),
            None => RolloutLimits::default().progress_deadline,
        }
    }

    /// Whether all is the same that any cluster's view may depend on.
    pub(super) fn has_the_settings_of(&self, other: &Self) -> bool {
        let rules = |stage: &Stage| (stage.soak_seconds, stage.needs_approval);
        self.record.history.stages == other.record.history.stages
            && (self.dialect(), self.deadline()) == (other.dialect(), other.deadline())
            && self.stages().iter().map(rules).eq(other.stages().iter().map(rules))
    }

    pub(super) fn has_the_history_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.archive, &other.archive) && self.record.history == other.record.history
    }
}
