//! The rollouts that an agent is following, and what it has to tell of them.
//!
//! This is part of the agent's record, so a rollout and its news are noted in one write. Those that
//! are over go on to the [archive](super::archive).

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::rollout::Rollout;
use crate::api::types::pool::Selector;
use crate::desired::Commit;
use crate::object::Key;

const MOST_NOTICES: usize = 200;
const MOST_ACTS: usize = 200;
pub const MOST_DETAILS: usize = 10;
const MAX_DETAIL_CHARS: usize = 500;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct History {
    /// Oldest first.
    pub open: Vec<Rollout>,
    /// Those that are over, and not yet in the archive.
    pub closed: Vec<Rollout>,
    pub batches: Vec<Batch>,
    /// Oldest first.
    pub notices: Vec<Notice>,
    /// Oldest first.
    pub acts: Vec<Act>,
    /// Each stage's name and selector, for commands that do not read Git.
    pub stages: Vec<(String, Selector)>,
    /// The last notice about the sync said that it fails.
    pub is_failing: bool,
}

/// What one commit does in one stage. Its news is told as one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Batch {
    pub id: String,
    pub commit: Option<Commit>,
    pub stage: Option<String>,
    pub has_started: bool,
    /// A later commit has taken the place of some of it.
    pub is_overtaken: bool,
    /// The code that has been asked for.
    pub asked: Option<String>,
    /// These sum up the rollouts that have finished.
    pub clusters: BTreeSet<String>,
    pub removed: usize,
    pub created: usize,
    pub differences: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    /// It grows from each to the next, also if the record is lost between them.
    pub number: i64,
    pub kind: NoticeKind,
    pub time: Timestamp,
    pub commit: Option<Commit>,
    pub stage: Option<String>,
    pub summary: String,
    pub details: Vec<String>,
    pub approval: Option<String>,
}

/// The names are published.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NoticeKind {
    Started,
    Finished,
    Stalled,
    Recovered,
    NeedsApproval,
    SyncFailing,
    SyncRecovered,
}

/// A command that a person gave.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Act {
    pub time: Timestamp,
    pub command: String,
    pub objects: Vec<Key>,
    pub by: String,
    pub reason: Option<String>,
}

impl Notice {
    pub fn new(kind: NoticeKind, summary: String, time: Timestamp) -> Self {
        let number = time.as_millisecond();
        let details = Vec::new();
        Self { number, kind, time, commit: None, stage: None, summary, details, approval: None }
    }

    /// As many as any receiver takes.
    pub fn with_details(self, lines: &[String]) -> Self {
        let short = |line: &String| line.chars().take(MAX_DETAIL_CHARS).collect();
        let mut details: Vec<String> = lines.iter().take(MOST_DETAILS).map(short).collect();
        if lines.len() > MOST_DETAILS {
            details.push(format!("and {} more", lines.len() - MOST_DETAILS));
        }
        Self { details, ..self }
    }
}

impl History {
    pub fn tell(&mut self, notice: Notice) {
        let next = self.notices.last().map_or(0, |last| last.number.saturating_add(1));
        self.notices.push(Notice { number: notice.number.max(next), ..notice });
        self.notices.drain(..self.notices.len().saturating_sub(MOST_NOTICES));
    }

    pub fn note(&mut self, act: Act) {
        self.acts.push(act);
        self.acts.drain(..self.acts.len().saturating_sub(MOST_ACTS));
    }

    /// What changes with each machine is worth no write of its own. Progress is written twice in a
    /// deadline, so that restarts cannot put a stall off for ever.
    pub fn is_news_since(&self, stored: &Self, deadline: SignedDuration) -> bool {
        let outline = |history: &Self| Self {
            open: history.open.iter().map(Rollout::outline).collect(),
            ..history.clone()
        };
        let has_progressed = |(new, old): (&Rollout, &Rollout)| {
            new.progress.at.duration_since(old.progress.at) >= deadline / 2
        };
        self != stored
            && (outline(self) != outline(stored)
                || self.open.iter().zip(&stored.open).any(has_progressed))
    }
}
