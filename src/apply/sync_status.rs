//! How an agent stands with its source, and the GitSync object that shows it.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use super::Syncer;
use crate::api::types::git_sync::{Entry, GitSyncStatus, Held, Outlook};
use crate::desired::Commit;
use crate::object::condition::{ConditionStatus, Conditions, READY};
use crate::object::{Json, Key, Object, Write, edit, kinds};
use crate::plan::records::rollout::Stall;
use crate::plan::{Hold, Plan, Record};
use crate::text::printable;

const MAX_LINES: usize = 100;
const MAX_LINE_CHARS: usize = 1000;
const MAX_HISTORY: usize = 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SyncPhase {
    #[default]
    Starting,
    Standby,
    Progressing,
    /// A rollout has passed its deadline.
    Stalled,
    /// Nothing more happens without a person, or before a window opens.
    Held,
    Settled,
    /// The source or a pass has an error. The agent goes on.
    Failed,
}

impl SyncPhase {
    /// These are published, as reasons and as results.
    pub fn name(self) -> &'static str {
        match self {
            Self::Starting => "Starting",
            Self::Standby => "Standby",
            Self::Progressing => "Progressing",
            Self::Stalled => "Stalled",
            Self::Held => "Held",
            Self::Settled => "Settled",
            Self::Failed => "Failed",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SyncStatus {
    pub state: SyncPhase,
    /// The latest that was fetched, whether or not it could be read.
    pub commit: Option<Commit>,
    pub errors: Vec<String>,
    pub held: Vec<Hold>,
    /// Each with its cluster.
    pub stalls: Vec<(Key, Stall)>,
    pub outlook: Option<Outlook>,
    /// The errors are not the commit's.
    pub is_unreachable: bool,
}

impl SyncStatus {
    pub fn of(plan: &Plan, commit: Option<Commit>) -> Self {
        let stalls: Vec<(Key, Stall)> =
            plan.stalls().map(|(it, stall)| (it.cluster.clone(), stall.clone())).collect();
        let state = if !plan.errors.is_empty() {
            SyncPhase::Failed
        } else if !stalls.is_empty() {
            SyncPhase::Stalled
        } else if !plan.is_settled() {
            SyncPhase::Progressing
        } else if !plan.held.is_empty() {
            SyncPhase::Held
        } else {
            SyncPhase::Settled
        };
        Self {
            state,
            commit,
            errors: plan.errors.iter().map(|it| it.summary()).collect(),
            held: plan.held.clone(),
            stalls,
            outlook: None,
            is_unreachable: false,
        }
    }

    pub fn message(&self) -> String {
        let stall = self.stalls.first().map(|(_, stall)| stall.to_string());
        let first =
            self.errors.first().cloned().or(stall).or(self.held.first().map(Hold::to_string));
        let otherwise = if self.state == SyncPhase::Settled {
            "Applied and rolled out"
        } else {
            "Applied, and rolling out"
        };
        line(first.as_deref().unwrap_or(otherwise))
    }

    fn status(&self, stored: &Object, now: Timestamp) -> GitSyncStatus {
        let reason = self.state.name();
        let message = self.message();
        let (failure, ready) = match self.state {
            SyncPhase::Failed => (Some(message.as_str()), ConditionStatus::False),
            SyncPhase::Settled => (None, ConditionStatus::True),
            _ => (None, ConditionStatus::False),
        };
        let mut conditions = Conditions::of(stored, now);
        conditions.require("Synced", "Synced", failure);
        conditions.set(READY, ready, reason, &message);
        let stall = self.stalls.first().map(|(_, stall)| line(&stall.to_string()));
        conditions.activity("Stalled", stall.as_deref());

        let mut history: Vec<Entry> = stored.typed("/status/history").unwrap_or_default();
        if let Some(commit) = &self.commit
            && !self.is_unreachable
        {
            if history.first().is_none_or(|entry| entry.commit != commit.id) {
                let first_seen = format!("{now:.0}");
                history.insert(
                    0,
                    Entry {
                        commit: commit.id.clone(),
                        subject: line(&commit.subject),
                        first_seen,
                        ..Entry::default()
                    },
                );
            }
            history.truncate(MAX_HISTORY);
            history[0].result = reason.to_owned();
        }

        let held = |hold: &Hold| Held {
            guard: hold.guard().name(),
            cluster: hold.cluster.as_ref().map(Key::path).unwrap_or_default(),
            message: line(&hold.to_string()),
            approval: hold.approval().map(str::to_owned),
        };

        GitSyncStatus {
            commit: self.commit.as_ref().map(|commit| commit.id.clone()),
            author: self.commit.as_ref().map(|commit| line(&commit.author)),
            subject: self.commit.as_ref().map(|commit| line(&commit.subject)),
            errors: self.errors.iter().take(MAX_LINES).map(|error| line(error)).collect(),
            held: self.held.iter().take(MAX_LINES).map(held).collect(),
            stalled: self
                .stalls
                .iter()
                .take(MAX_LINES)
                .map(|(cluster, stall)| stall.published(cluster))
                .collect(),
            outlook: self.outlook.clone(),
            history,
            conditions: conditions.finish(),
        }
    }
}

fn line(text: &str) -> String {
    printable(text).chars().take(MAX_LINE_CHARS).collect()
}

impl Syncer {
    fn git_sync(&self) -> Key {
        kinds::GIT_SYNC.key(Record::NAMESPACE, self.agent.name())
    }

    pub async fn published(&self) -> Option<GitSyncStatus> {
        self.cache.server.get(&self.git_sync()).await.ok()??.typed("/status").ok()
    }

    /// Does nothing where `remuda install` has not been run.
    pub async fn publish(&self, source: &str, sync_status: &SyncStatus) -> Result<()> {
        let server = &self.cache.server;
        let key = self.git_sync();
        let manager = self.agent.field_manager();
        if server.resource(&key.kind, None).is_err() {
            return Ok(());
        }

        let stored = match server.get(&key).await? {
            Some(stored) if stored.value("/spec/source") == source => stored,
            _ => {
                let mut object = Object::new(&key, kinds::OWN_VERSION);
                object.put("/spec", json!({"source": source}));
                server.write(&Write::Apply(object), &manager, false).await?
            }
        };
        if let Some(write) = edit::status(&stored, &sync_status.status(&stored, Timestamp::now())) {
            server.write(&write, &manager, false).await?;
        }
        Ok(())
    }
}
