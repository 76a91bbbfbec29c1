//! The way that the changes which are due will take through the stages.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use super::Gates;
use crate::object::{Key, kinds};
use crate::plan::pacing::{Fleet, Obstacle, Standing, Turns};
use crate::plan::records::rollout::{Rollout, State};
use crate::plan::{Guard, PlanInput, PoolForecast};
use crate::text::Problem;
use crate::text::plural::abridged;

const MOST_NAMED: usize = 10;

#[derive(Default)]
pub struct Journey {
    /// Empty without stages, and while nothing rolls.
    pub legs: Vec<Leg>,
    pub warnings: Vec<Problem>,
}

/// One stage's part.
pub struct Leg {
    pub stage: String,
    /// Those that roll or are to, each with the number of machines that it has yet to lose.
    pub clusters: BTreeMap<Key, u32>,
    pub skipped: BTreeSet<Key>,
    /// One for each guard, and for each code.
    pub waits_for: Vec<Obstacle>,
    /// If rollouts took no time, and approvals came at once. `None` if it is halted, or has nothing
    /// left to start.
    pub earliest_start: Option<Timestamp>,
    pub starts_now: bool,
    pub soak: SignedDuration,
}

impl Journey {
    pub fn of(
        input: PlanInput,
        fleet: &Fleet,
        gates: &Gates,
        turns: &Turns,
        forecasts: &[PoolForecast],
    ) -> Self {
        if !fleet.limits.is_staged() {
            return Self::default();
        }
        let mut losses = BTreeMap::<Key, u32>::new();
        for pool in forecasts {
            let loss =
                losses.entry(kinds::CLUSTER.key(&pool.key.namespace, &pool.cluster)).or_default();
            *loss = loss.saturating_add(pool.remove);
        }

        let last = fleet.limits.stages.len();
        let mut legs: Vec<Leg> = Vec::new();
        let mut ends: Vec<(Timestamp, Timestamp)> = Vec::new();
        for place in (0..=last).filter(|place| *place < last || fleet.size_of(last) > 0) {
            let rollouts: Vec<&Rollout> = gates
                .rollouts_in(place)
                .filter(|it| it.state != State::Reverted && !it.is_proven)
                .collect();
            let (skipped, rollouts): (Vec<&Rollout>, Vec<&Rollout>) = rollouts
                .into_iter()
                .partition(|it| fleet.standing(&it.subject) == Standing::Skipped);
            let soak = fleet.limits.stage(place).soak;

            let mut starts = Vec::new();
            let mut own_ends = Vec::new();
            for rollout in &rollouts {
                let start = earliest_start(input, fleet, rollout, &ends);
                let since = rollout
                    .soak
                    .as_ref()
                    .filter(|_| rollout.ailment().is_none())
                    .map(|it| it.since);
                own_ends.push((
                    rollout.owes,
                    since.unwrap_or(start).saturating_add(soak).unwrap_or(Timestamp::MAX),
                ));
                starts.extend(rollout.is_pending().then_some(start));
            }
            // Only the latest end of each change matters.
            let latest: BTreeSet<(Timestamp, Timestamp)> = own_ends.into_iter().collect();
            ends.extend(BTreeMap::from_iter(latest));

            let waits_for = obstacles(turns, &rollouts);
            let is_halted = waits_for
                .iter()
                .any(|it| matches!(it.guard(), Guard::MaxFailed | Guard::VersionSkew));
            let loss = |it: &&Rollout| {
                (it.cluster.clone(), losses.get(&it.cluster).copied().unwrap_or_default())
            };
            legs.push(Leg {
                stage: fleet.limits.stage(place).label().to_owned(),
                clusters: rollouts.iter().map(loss).collect(),
                skipped: skipped.iter().map(|it| it.cluster.clone()).collect(),
                earliest_start: starts.into_iter().min().filter(|_| !is_halted),
                starts_now: rollouts
                    .iter()
                    .any(|it| it.is_pending() && fleet.starts(turns, &it.cluster, &it.subject)),
                waits_for,
                soak,
            });
        }

        let warnings = warnings(input, fleet, &legs);
        if legs.iter().all(|leg| leg.clusters.is_empty() && leg.skipped.is_empty()) {
            legs.clear();
        }
        Self { legs, warnings }
    }
}

/// `ends` has, for the changes of the earlier stages, when each was first seen and will be proven.
fn earliest_start(
    input: PlanInput,
    fleet: &Fleet,
    rollout: &Rollout,
    ends: &[(Timestamp, Timestamp)],
) -> Timestamp {
    if !rollout.is_pending() || fleet.is_expedited(&rollout.cluster) {
        return input.now;
    }
    let awaited = ends.iter().filter(|(owes, _)| *owes <= rollout.seen && !rollout.is_revert);
    let proven = awaited.map(|(_, end)| *end).fold(input.now, Ord::max);
    fleet.closed_until(&rollout.cluster, proven).unwrap_or(proven)
}

fn obstacles(turns: &Turns, rollouts: &[&Rollout]) -> Vec<Obstacle> {
    let clusters: BTreeSet<&Key> = rollouts.iter().map(|rollout| &rollout.cluster).collect();
    let rulings = clusters.into_iter().filter_map(|cluster| turns.get(cluster)).flatten();
    let mut firsts = BTreeMap::new();
    for obstacle in rulings.flat_map(|ruling| ruling.obstacles()) {
        // The order inside a cluster is no part of the journey.
        if !matches!(obstacle, Obstacle::ControlPlane(_) | Obstacle::Sibling(_)) {
            firsts.entry((obstacle.guard(), obstacle.approval())).or_insert(obstacle);
        }
    }
    firsts.into_values().cloned().collect()
}

fn warnings(input: PlanInput, fleet: &Fleet, legs: &[Leg]) -> Vec<Problem> {
    let listed = |keys: &mut dyn Iterator<Item = &Key>| {
        abridged(&keys.map(Key::path).collect::<Vec<String>>(), MOST_NAMED, ", ")
    };
    let stages = &fleet.limits.stages;

    let mut messages = Vec::new();
    for (_, stage) in stages.iter().enumerate().filter(|(place, _)| fleet.size_of(*place) == 0) {
        messages.push(format!(
            "the stage {} has no cluster, so it proves nothing; check its selector",
            stage.name
        ));
    }
    if fleet.size_of(stages.len()) > 0 {
        let clusters = listed(&mut fleet.clusters_in(stages.len()));
        messages.push(format!("these clusters match no stage, and go last: {clusters}"));
    }
    for leg in legs.iter().filter(|leg| !leg.skipped.is_empty()) {
        let clusters = listed(&mut leg.skipped.iter());
        messages.push(format!(
            "the stage {} skips what is suspended, which catches up once it is resumed: {clusters}",
            leg.stage
        ));
    }
    messages
        .into_iter()
        .map(|message| Problem::in_file(&input.desired.config.file, message))
        .collect()
}
