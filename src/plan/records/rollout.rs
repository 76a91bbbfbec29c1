//! One rollout or scale-down, from the commit that asks for it to its end.

use std::collections::BTreeSet;
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::api::types::git_sync;
use crate::desired::{Commit, Desired};
use crate::object::Key;
use crate::plan::Certainty;
use crate::text::plural::abridged;
use crate::text::printable;

const MOST_NAMES: usize = 5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rollout {
    pub sort: Sort,
    pub state: State,
    pub cluster: Key,
    /// What takes the turn: a pool, or a Cluster for all the pools of its topology.
    pub subject: Key,
    pub stage: Option<String>,
    pub commit: Option<Commit>,
    /// A digest of what Git asks for.
    pub change: String,
    /// A digest of what the subject last ran well.
    pub good: String,
    pub is_revert: bool,
    pub is_approved: bool,
    /// When the change was first seen. It waits for the earlier stages' changes up to this time.
    pub seen: Timestamp,
    /// The same for the oldest change that it has overtaken, and so has to prove.
    pub owes: Timestamp,
    pub started: Option<Timestamp>,
    pub ended: Option<Timestamp>,
    pub causes: Vec<Edit>,
    pub consents: Vec<Consent>,
    pub pools: Vec<PoolHistory>,
    pub progress: Progress,
    pub paused: Option<Timestamp>,
    pub stall: Option<Stall>,
    /// It has overtaken one that was stalled, whose recovery is yet to be told.
    pub mends_a_stall: bool,
    pub soak: Option<Soak>,
    /// Its soak is over.
    pub is_proven: bool,
}

/// The names are published.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sort {
    /// From Git. Only these are staged.
    Rollout,
    /// Started by hand, or by a time that has come.
    Unasked,
    ScaleDown,
    Deletion,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    Queued,
    /// Noted before its write, which may not have been made.
    Starting,
    Rolling,
    Finished,
    Superseded,
    Reverted,
}

/// A field that caused it. The values are masked, and left out if they are long.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub kind: String,
    pub path: String,
    pub from: Option<Value>,
    pub to: Option<Value>,
    pub place: Option<String>,
}

/// An approval or an override.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Consent {
    pub what: String,
    pub by: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PoolHistory {
    pub key: Key,
    pub forecast: Forecast,
    /// Its machines at the start.
    pub before: BTreeSet<String>,
    /// Those of the created that a later step of an upgrade has outdated in turn.
    pub outdated: BTreeSet<String>,
    pub created: BTreeSet<String>,
    pub removed: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Forecast {
    pub certainty: Certainty,
    pub create: u32,
    pub remove: u32,
    pub removals: Vec<String>,
}

/// The most outdated machines that have been seen replaced, and when.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub replaced: usize,
    pub at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stall {
    pub pool: Key,
    pub machine: Option<String>,
    pub reason: StallReason,
    /// From its conditions.
    pub message: String,
}

/// The names are published.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum StallReason {
    NotJoined,
    NotAvailable,
    NotDeleted,
    /// No one machine is at fault.
    NoProgress,
    /// Its machines are replaced, and its cluster is not healthy.
    Unhealthy,
}

/// Unbroken healthy time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Soak {
    pub since: Timestamp,
    pub health: Health,
    /// The machines that were all available at the time `looked`.
    pub machines: BTreeSet<String>,
    /// How many of those have to be left, after the scale-downs since.
    pub expected: usize,
    /// The most that the pools have been scaled to since. Coming down from there may take any machine.
    #[serde(default)]
    pub peak: usize,
    pub looked: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Health {
    Healthy,
    /// It is scaling up, or has just been moved. The soak neither starts again nor ends.
    Settling,
    /// Since `since`.
    Unhealthy(String),
}

impl Consent {
    pub fn in_git(desired: &Desired, what: &str) -> Self {
        let by = match &desired.commit {
            Some(Commit { id, author, .. }) => format!("remuda.yaml at {id:.8} ({author})"),
            None => "remuda.yaml".to_owned(),
        };
        Self { what: what.to_owned(), by: desired.conceal(&by) }
    }
}

impl Rollout {
    pub fn new(sort: Sort, cluster: &Key, subject: &Key, seen: Timestamp) -> Self {
        Self {
            sort,
            state: State::Queued,
            cluster: cluster.clone(),
            subject: subject.clone(),
            stage: None,
            commit: None,
            change: String::new(),
            good: String::new(),
            is_revert: false,
            is_approved: false,
            seen,
            owes: seen,
            started: None,
            ended: None,
            causes: Vec::new(),
            consents: Vec::new(),
            pools: Vec::new(),
            progress: Progress::default(),
            paused: None,
            stall: None,
            mends_a_stall: false,
            soak: None,
            is_proven: false,
        }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        (self.started, self.sort, &self.subject) == (other.started, other.sort, &other.subject)
    }

    pub fn is_staged(&self) -> bool {
        self.sort == Sort::Rollout
    }

    /// Its write is yet to be made, for all that is known.
    pub fn is_pending(&self) -> bool {
        matches!(self.state, State::Queued | State::Starting)
    }

    pub fn is_under_way(&self) -> bool {
        matches!(self.state, State::Starting | State::Rolling)
    }

    /// It has been applied, and may yet turn out to be bad.
    pub fn is_on_trial(&self) -> bool {
        self.is_staged()
            && matches!(self.state, State::Rolling | State::Finished)
            && !self.is_proven
    }

    pub fn ailment(&self) -> Option<&str> {
        match &self.soak.as_ref()?.health {
            Health::Unhealthy(cause) => Some(cause),
            Health::Healthy | Health::Settling => None,
        }
    }

    /// The rollouts of one commit in one stage share it.
    pub fn batch(&self) -> String {
        let origin = self.commit.as_ref().map_or_else(|| self.seen.to_string(), |it| it.id.clone());
        format!("{origin} {}", self.stage.as_deref().unwrap_or_default())
    }

    /// Without what changes with each machine.
    pub fn outline(&self) -> Self {
        let mut outline = Self { progress: Progress::default(), ..self.clone() };
        for pool in &mut outline.pools {
            for names in [&mut pool.outdated, &mut pool.created, &mut pool.removed] {
                names.clear();
            }
        }
        if let Some(stall) = &mut outline.stall {
            let reason = StallReason::NoProgress;
            *stall =
                Stall { pool: self.subject.clone(), machine: None, reason, message: String::new() };
        }
        if let Some(Soak { health: Health::Unhealthy(cause), .. }) = &mut outline.soak {
            cause.clear();
        }
        outline
    }

    /// Takes what [`Self::outline`] leaves out from a copy that was not worth a write.
    pub fn catch_up_with(&mut self, fresher: &Self) {
        if self.progress.at <= fresher.progress.at && self.outline() == fresher.outline() {
            self.clone_from(fresher);
        }
    }

    pub fn differences(&self) -> impl Iterator<Item = String> {
        let pools = self.pools.iter().filter(|_| self.state == State::Finished);
        pools.filter_map(|pool| Some(format!("{}: {}", pool.key, pool.difference()?)))
    }
}

impl PoolHistory {
    /// How a finished rollout has broken its forecast's promise.
    pub fn difference(&self) -> Option<String> {
        let Forecast { certainty, create, remove, removals } = &self.forecast;
        let (created, removed) = (self.created.len(), self.removed.len());
        let is_kept = match certainty {
            // Nothing has shown which machines it has.
            _ if self.before.is_empty() => true,
            Certainty::Exact => (created, removed) == (*create as usize, *remove as usize),
            Certainty::AtMost => removed <= *remove as usize,
            Certainty::Unknown => true,
        };
        if !is_kept {
            return Some(format!(
                "{removed} removed and {created} created, where the forecast said {remove} and {create}"
            ));
        }

        let spared: Vec<String> =
            removals.iter().filter(|it| !self.removed.contains(*it)).cloned().collect();
        if *certainty != Certainty::Exact || spared.is_empty() {
            return None;
        }
        Some(format!(
            "other machines were removed in place of {}",
            abridged(&spared, MOST_NAMES, ", ")
        ))
    }
}

impl Stall {
    pub fn published(&self, cluster: &Key) -> git_sync::Stalled {
        git_sync::Stalled {
            cluster: cluster.path(),
            pool: self.pool.name.clone(),
            machine: self.machine.clone(),
            reason: format!("{:?}", self.reason),
            message: printable(&self.to_string()),
        }
    }
}

/// The machine comes first, since a commit status has room for little.
impl fmt::Display for Stall {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { pool, machine, reason, message } = self;
        let machine = machine.as_deref().unwrap_or_default();
        match reason {
            StallReason::NotJoined => write!(out, "{machine} has not joined"),
            StallReason::NotAvailable => write!(out, "{machine} is not available"),
            StallReason::NotDeleted => write!(out, "{machine} is still being deleted"),
            StallReason::NoProgress => write!(out, "no machine is being replaced"),
            StallReason::Unhealthy => write!(out, "the cluster is not healthy"),
        }?;
        if !message.is_empty() {
            write!(out, " ({message})")?;
        }
        write!(out, ", so {pool} is stalled")
    }
}
