//! One cluster, with all that is said of it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::Records;
use super::pool::{Machine, MachineState, Pool, is_coming_up};
use super::records::{Drift, Notes};
use super::state::{Progress, State};
use crate::api::types::git_sync::Held;
use crate::api::view::ClusterView;
use crate::live::Live;
use crate::object::condition::FOUNDATIONS;
use crate::object::reference::references;
use crate::object::{Json, Key, Object, names};
use crate::plan::Guard;
use crate::report::status::{self, Summary};
use crate::text::secrecy::without_credentials;

const MOST_DRIFT: usize = 10;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub live: &'a Live,
    pub records: &'a Records,
    pub notes: &'a Notes,
    pub now: Timestamp,
}

#[derive(PartialEq, Serialize)]
pub struct Cluster {
    #[serde(flatten)]
    summary: Summary,
    namespace: String,
    labels: BTreeMap<String, String>,
    stage: Option<String>,
    state: State,
    /// Why it is in that state, where that needs a person.
    trouble: Option<String>,
    suspended: bool,
    /// By `remuda pause`.
    paused: bool,
    pools: Vec<Pool>,
    /// Those that belong to no pool.
    machines: Vec<Machine>,
    /// Newest first.
    rollouts: Vec<Progress>,
    holds: Vec<Hold>,
    /// Newest first.
    drift: Vec<Drift>,
    /// The objects whose drift is its own.
    #[serde(skip)]
    pub parts: Vec<Key>,
}

#[derive(PartialEq, Serialize)]
struct Hold {
    #[serde(flatten)]
    held: Held,
    cure: Cure,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
enum Cure {
    Approve,
    Resume,
    /// It ends by itself, or sooner by `remuda expedite`.
    Expedite,
    Wait,
    /// Its message says how.
    Mend,
    /// The trouble is in another cluster.
    MendStage,
}

impl Hold {
    fn of(held: &Held) -> Self {
        let cure = match serde_json::from_value(json!(held.guard)) {
            _ if held.approval.is_some() => Cure::Approve,
            Ok(Guard::Paused | Guard::Suspended | Guard::AdoptOnly) => Cure::Resume,
            Ok(Guard::Window | Guard::Stage | Guard::MaxClusters) => Cure::Expedite,
            Ok(Guard::MaxFailed) => Cure::MendStage,
            Ok(guard) if guard.is_pacing() => Cure::Wait,
            _ => Cure::Mend,
        };
        Self { held: held.clone(), cure }
    }
}

/// A provider may quote a credential in a condition.
pub fn masked_summary(object: &Object, live: &Live) -> Summary {
    let summary = Summary::of(object, live);
    Summary { reason: summary.reason.as_deref().map(without_credentials), ..summary }
}

impl Cluster {
    pub fn of(object: &Object, context: Context) -> Self {
        let Context { live, records, notes, .. } = context;
        let (pools, lone) = status::parts(object, live);

        let mut parts = Vec::new();
        for user in pools.iter().map(|pool| &***pool).chain([object]) {
            parts.push(user.key());
            parts.extend(references(user).iter().map(|it| it.target.clone()));
        }
        parts.sort();
        parts.dedup();
        let mut drift: Vec<Drift> =
            parts.iter().filter_map(|part| records.drift.get(part)).flatten().cloned().collect();
        drift.sort_by_key(|it| std::cmp::Reverse(it.time));
        drift.truncate(MOST_DRIFT);

        let label = |(name, value): (&String, &serde_json::Value)| {
            Some((name.clone(), value.as_str()?.to_owned()))
        };
        let mut cluster = Self {
            summary: masked_summary(object, live),
            namespace: object.namespace().to_owned(),
            labels: object.entries("/metadata/labels").filter_map(label).collect(),
            stage: status::stage(&records.record.history, object),
            state: State::Available,
            trouble: None,
            suspended: object.is_switched_on(names::SUSPEND),
            paused: object.annotation(names::ROLLOUTS_PAUSED).is_some(),
            pools: pools.iter().map(|pool| Pool::of(pool, object, context)).collect(),
            machines: lone.iter().map(|machine| Machine::of(machine, context)).collect(),
            rollouts: notes
                .rollouts
                .iter()
                .rev()
                .map(|it| Progress::of(it, records, live))
                .collect(),
            holds: notes.holds.iter().map(Hold::of).collect(),
            drift,
            parts,
        };
        if let Some(gravest) =
            cluster.findings(object, context).into_iter().min_by_key(|(state, _)| *state)
        {
            (cluster.state, cluster.trouble) = gravest;
        }
        cluster
    }

    /// Each state that it could be said to be in, with the reason.
    fn findings(&self, object: &Object, context: Context) -> Vec<(State, Option<String>)> {
        let going = self.rollouts.iter().filter(|it| it.state <= State::Queued);
        let mut findings: Vec<_> = going.map(|it| (it.state, it.trouble.clone())).collect();

        let machines = self.pools.iter().flat_map(|pool| &pool.machines).chain(&self.machines);
        for Machine { summary, state, .. } in machines {
            let because = |what: &str| {
                let reason = summary.reason.as_ref().map(|it| format!(": {it}"));
                Some(format!("{} is {what}{}", summary.name, reason.unwrap_or_default()))
            };
            findings.extend(match state {
                MachineState::Stuck => Some((State::Stalled, because("stuck"))),
                MachineState::Unhealthy => Some((State::Unhealthy, because("unhealthy"))),
                MachineState::Starting => Some((State::Starting, None)),
                _ => None,
            });
        }
        if self.pools.iter().any(|pool| pool.rolling) {
            findings.push((State::Rolling, None));
        }

        // A cluster is not Available while it is being built, or while it grows.
        let has_foundations = FOUNDATIONS.iter().all(|name| !object.is_false(name));
        let is_growing =
            has_foundations && findings.iter().any(|(state, _)| *state == State::Starting);
        if object.is_terminating() {
            findings.push((State::Deleting, None));
        } else if !self.summary.available && is_coming_up(object, context) {
            findings.push((State::Starting, None));
        } else if !self.summary.available && !is_growing {
            findings.push((State::Unavailable, self.summary.reason.clone()));
        }

        for Hold { held, cure } in &self.holds {
            findings.extend(match cure {
                Cure::Mend => Some((State::Held, Some(held.message.clone()))),
                Cure::Resume if !self.paused && !self.suspended => {
                    Some((State::Held, Some(held.message.clone())))
                }
                Cure::Approve => Some((State::Approval, None)),
                _ => None,
            });
        }
        if self.paused || ClusterView(object).is_paused() {
            findings.push((State::Paused, None));
        }
        if self.suspended {
            findings.push((State::Suspended, None));
        }
        findings
    }
}
