//! Each commit's way through the stages.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Serialize;

use super::Records;
use super::state::{State, Tally, soak_end};
use crate::api::types::git_sync::Stage;
use crate::desired::Commit;
use crate::live::Live;
use crate::object::Key;
use crate::plan::records::rollout::{Edit, Rollout};

const MOST_CHANGES: usize = 20;
const MOST_CAUSES: usize = 5;
const MOST_CLUSTERS: usize = 6;

#[derive(PartialEq, Serialize)]
pub struct Change {
    commit: Option<Commit>,
    seen: Timestamp,
    state: State,
    causes: Vec<Edit>,
    /// Without stages there is one, which has no name.
    stages: Vec<Leg>,
}

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Leg {
    /// Its waits are left out once it has nothing left to start.
    #[serde(flatten)]
    stage: Stage,
    /// Null if the commit changes nothing here.
    state: Option<State>,
    /// How many clusters are in each state.
    counts: BTreeMap<State, usize>,
    /// The most urgent of those, as `namespace/name`.
    clusters: Vec<(State, String)>,
    /// Of the rollouts that have started.
    #[serde(flatten)]
    machines: Tally,
    has_queued: bool,
    soak_until: Option<Timestamp>,
}

/// Those that are on their way come first, and otherwise the newest.
pub fn recent(records: &Records, live: &Live) -> Vec<Change> {
    let history = &records.record.history;
    let in_record = history.open.iter().chain(&history.closed);
    let known: BTreeSet<_> = in_record.clone().map(|it| (it.started, &it.subject)).collect();
    let archived =
        records.archive.0.iter().filter(|it| !known.contains(&(it.started, &it.subject)));

    // A directory has no commits, so there the changes of one moment belong together.
    let mut groups = BTreeMap::<Result<&str, Timestamp>, Vec<&Rollout>>::new();
    for rollout in in_record.chain(archived).filter(|it| it.is_staged()) {
        let origin = rollout.commit.as_ref().map(|commit| commit.id.as_str()).ok_or(rollout.seen);
        groups.entry(origin).or_default().push(rollout);
    }

    let mut groups: Vec<Vec<&Rollout>> = groups.into_values().collect();
    groups.sort_by_cached_key(|group| {
        let is_over = group.iter().all(|it| State::of(it, records) > State::Queued);
        (is_over, Reverse(group[0].seen))
    });
    groups.iter().take(MOST_CHANGES).map(|group| Change::of(group, records, live)).collect()
}

/// The same edit in many clusters counts once.
pub fn causes<'a>(rollouts: impl Iterator<Item = &'a Rollout>) -> Vec<Edit> {
    let mut causes: Vec<Edit> = Vec::new();
    for edit in rollouts.flat_map(|it| &it.causes) {
        let is_alike =
            |it: &Edit| (&it.path, &it.from, &it.to) == (&edit.path, &edit.from, &edit.to);
        if causes.len() < MOST_CAUSES && !causes.iter().any(is_alike) {
            causes.push(edit.clone());
        }
    }
    causes
}

impl Change {
    fn of(rollouts: &[&Rollout], records: &Records, live: &Live) -> Self {
        let is_staged = rollouts.iter().any(|it| it.stage.is_some());
        let configured = records.record.history.stages.iter().filter(|_| is_staged);
        let mut names: Vec<Option<&str>> = configured.map(|(name, _)| Some(&**name)).collect();
        for name in rollouts.iter().map(|it| it.stage.as_deref()) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        let leg = |name: Option<&str>| {
            let own = rollouts.iter().copied().filter(|it| it.stage.as_deref() == name);
            Leg::of(name, &own.collect::<Vec<&Rollout>>(), records, live)
        };
        let stages: Vec<Leg> = names.into_iter().map(leg).collect();

        Self {
            commit: rollouts[0].commit.clone(),
            seen: rollouts[0].seen,
            state: Self::state(&stages),
            causes: causes(rollouts.iter().copied()),
            stages,
        }
    }

    /// That of the first stage which it has yet to pass.
    fn state(stages: &[Leg]) -> State {
        let states = || stages.iter().filter_map(|leg| leg.state);
        states().find(|it| *it <= State::Queued).or(states().min()).unwrap_or(State::Finished)
    }
}

impl Leg {
    fn of(name: Option<&str>, rollouts: &[&Rollout], records: &Records, live: &Live) -> Self {
        let mut states = BTreeMap::<&Key, State>::new();
        let mut machines = Tally::default();
        for rollout in rollouts {
            let state = State::of(rollout, records);
            let known = states.entry(&rollout.cluster).or_insert(state);
            *known = state.min(*known);

            let tally = Tally::of(rollout, live);
            machines.removed += tally.removed;
            machines.to_remove += tally.to_remove;
        }

        let mut counts = BTreeMap::new();
        for state in states.values() {
            *counts.entry(*state).or_default() += 1;
        }
        let mut clusters: Vec<(State, &Key)> =
            states.into_iter().map(|(key, it)| (it, key)).collect();
        clusters.sort();
        clusters.truncate(MOST_CLUSTERS);

        let mut stage = records.stage(name).cloned().unwrap_or_default();
        stage.name = name.unwrap_or_default().to_owned();
        let has_queued = rollouts.iter().any(|it| it.is_pending());
        if !has_queued {
            let Stage { name, soak_seconds, needs_approval, .. } = stage;
            stage = Stage { name, soak_seconds, needs_approval, ..Stage::default() };
        }

        let urgent = clusters.first().map(|(state, _)| *state);
        Self {
            state: urgent.map(|state| if stage.halted { state.min(State::Held) } else { state }),
            stage,
            counts,
            clusters: clusters.into_iter().map(|(state, key)| (state, key.path())).collect(),
            machines,
            has_queued,
            soak_until: rollouts.iter().filter_map(|it| soak_end(it, records)).max(),
        }
    }
}
