//! What an agent publishes of its plan, for those who do not read Git.
//!
//! It goes into a status, so it is bounded, and does not change with each second.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::api::types::git_sync::{Approval, Outlook, Stage, Subject};
use crate::desired::Desired;
use crate::object::{Key, kinds};
use crate::plan::{Certainty, Guard, Hold, HoldReason, Leg, Obstacle, Plan, PoolForecast};
use crate::text::printable;

const MOST_APPROVALS: usize = 20;
/// Of all approvals together.
const MOST_SUBJECTS: usize = 200;
const MOST_MACHINES: usize = 20;
const MOST_NOTES: usize = 5;
const MAX_LINE_CHARS: usize = 500;

struct Writer<'a> {
    plan: &'a Plan,
    desired: &'a Desired,
    /// By Cluster.
    forecasts: BTreeMap<Key, Vec<&'a PoolForecast>>,
}

pub fn outlook(plan: &Plan, desired: &Desired, now: Timestamp) -> Outlook {
    let mut writer = Writer { plan, desired, forecasts: BTreeMap::new() };
    for pool in &plan.pools {
        let cluster = kinds::CLUSTER.key(&pool.key.namespace, &pool.cluster);
        writer.forecasts.entry(cluster).or_default().push(pool);
    }

    let mut by_code = BTreeMap::<&str, Vec<&Hold>>::new();
    for hold in &plan.held {
        if let Some(code) = hold.approval() {
            by_code.entry(code).or_default().push(hold);
        }
    }
    let share = MOST_SUBJECTS / by_code.len().clamp(1, MOST_APPROVALS);
    let approvals = by_code.iter().map(|(code, holds)| writer.approval(code, holds, share));

    Outlook {
        progress_deadline_seconds: desired.config.rollouts.progress_deadline.as_secs(),
        stages: writer.stages(now),
        approvals: approvals.take(MOST_APPROVALS).collect(),
    }
}

impl Writer<'_> {
    fn line(&self, text: &str) -> String {
        printable(&self.desired.conceal(text)).chars().take(MAX_LINE_CHARS).collect()
    }

    fn stages(&self, now: Timestamp) -> Vec<Stage> {
        let configured = self.desired.config.rollouts.stages.iter().map(|stage| Stage {
            name: stage.name.clone(),
            soak_seconds: stage.soak.as_secs(),
            needs_approval: stage.approval,
            ..Stage::default()
        });
        let mut stages: Vec<Stage> = configured.collect();

        // The clusters that match no stage have a leg of their own, which is the last.
        for (place, leg) in self.plan.stages.iter().enumerate() {
            if place == stages.len() {
                stages.push(Stage { name: leg.stage.clone(), ..Stage::default() });
            }
            self.add_waits(&mut stages[place], leg, now);
        }
        stages
    }

    fn add_waits(&self, stage: &mut Stage, leg: &Leg, now: Timestamp) {
        for obstacle in leg.waits_for.iter().filter(|it| it.approval().is_none()) {
            stage.halted |= matches!(obstacle.guard(), Guard::MaxFailed | Guard::VersionSkew);
            match obstacle {
                Obstacle::Window { opens_at } => stage.window_opens = Some(*opens_at),
                _ => stage.waits.push(self.line(&obstacle.to_string())),
            }
        }
        let minute = |time: Timestamp| Timestamp::from_second(time.as_second() / 60 * 60).ok();
        stage.earliest_start = leg.earliest_start.and_then(minute).filter(|time| *time > now);
    }

    fn approval(&self, code: &str, holds: &[&Hold], most: usize) -> Approval {
        let mut approval = Approval { code: code.to_owned(), exact: true, ..Approval::default() };
        let mut notes = BTreeSet::new();

        for hold in holds {
            let (object, forecasts) = match &hold.reason {
                HoldReason::Turn { pool, obstacle: Obstacle::Approval { stage, .. } } => {
                    approval.stage = Some(stage.clone());
                    (pool, self.forecasts_of(hold, pool))
                }
                // What a guard holds is no part of the forecast.
                HoldReason::Removal { object, .. } => (object, Vec::new()),
                _ => continue,
            };
            let remove = forecasts.iter().map(|it| it.remove).reduce(u32::saturating_add);
            approval.count += 1;
            approval.remove = approval.remove.saturating_add(remove.unwrap_or_default());
            approval.exact &=
                remove.is_some() && forecasts.iter().all(|it| it.certainty == Certainty::Exact);

            notes.extend(forecasts.iter().flat_map(|it| &it.notes));
            if approval.subjects.len() < most {
                let removals = forecasts.iter().flat_map(|it| &it.removals).take(MOST_MACHINES);
                approval.subjects.push(Subject {
                    cluster: hold.cluster.as_ref().map(Key::path).unwrap_or_default(),
                    kind: object.kind.to_string(),
                    name: object.name.clone(),
                    message: self.line(&hold.to_string()),
                    size: hold.held_size(),
                    remove,
                    machines: removals.map(|it| self.line(&it.machine)).collect(),
                });
            }
        }
        approval.notes = notes.into_iter().take(MOST_NOTES).map(|it| self.line(it)).collect();
        approval
    }

    /// A Cluster takes the turn for all the pools of its topology.
    fn forecasts_of(&self, hold: &Hold, subject: &Key) -> Vec<&PoolForecast> {
        let all = hold.cluster.as_ref().and_then(|cluster| self.forecasts.get(cluster));
        let is_own = |pool: &&PoolForecast| subject.kind == kinds::CLUSTER || pool.key == *subject;
        all.into_iter().flatten().copied().filter(is_own).collect()
    }
}
