//! A copy, on each Cluster, of its rollouts that are on trial.
//!
//! A move takes the Cluster along and leaves the agent's record behind. Without the copy, a later
//! stage would then find nothing to wait for.

use std::collections::BTreeMap;

use serde_json::json;

use crate::object::{Key, Write, kinds, names};
use crate::plan::pacing::{Fleet, Standing};
use crate::plan::records::rollout::{Rollout, State};
use crate::plan::{Cause, Change, PlanInput, Stage};

/// Annotations hold 256 KiB in all.
const MAX_BYTES: usize = 64 << 10;

pub fn restore(input: PlanInput, open: &mut Vec<Rollout>) {
    for cluster in input.live.of_kind(&kinds::CLUSTER) {
        if let Some(text) = cluster.annotation(names::ROLLOUTS)
            && input.agent.owns(cluster)
            && !input.record.clusters.contains(cluster.identity())
        {
            let copies: Vec<Rollout> = serde_json::from_str(text).unwrap_or_default();
            let is_known = |copy: &Rollout| open.iter().any(|it| it.is_same(copy));
            let is_news = |copy: &Rollout| copy.cluster == *cluster.identity() && !is_known(copy);
            let news: Vec<Rollout> = copies.into_iter().filter(is_news).collect();
            open.extend(news.into_iter().map(|mut copy| {
                copy.progress.at = input.now;
                copy
            }));
        }
    }
}

pub fn changes(input: PlanInput, fleet: &Fleet, open: &[Rollout]) -> Vec<Change> {
    let mut copies = BTreeMap::<&Key, Vec<Rollout>>::new();
    for rollout in open.iter().filter(|it| it.is_on_trial() || it.state == State::Reverted) {
        if fleet.has_later_stage(&rollout.cluster) {
            copies.entry(&rollout.cluster).or_default().push(rollout.outline());
        }
    }

    let mut changes = Vec::new();
    for cluster in input.live.of_kind(&kinds::CLUSTER) {
        let text = copies.remove(cluster.identity()).map(fitted);
        if cluster.annotation(names::ROLLOUTS) != text.as_deref()
            && input.agent.owns(cluster)
            && fleet.standing(cluster.identity()) == Standing::Sound
            && !input.desired.is_hollow()
        {
            let patch = json!({"metadata": {"annotations": {names::ROLLOUTS: text}}});
            let write = Write::Patch(cluster.key(), patch);
            changes.push(Change::patch(Cause::Record, cluster.key(), Stage::Last, write));
        }
    }
    changes
}

/// Without the names of their machines, if those are too many.
fn fitted(mut copies: Vec<Rollout>) -> String {
    if json!(copies).to_string().len() > MAX_BYTES {
        for copy in &mut copies {
            copy.pools.clear();
            copy.soak.iter_mut().for_each(|soak| soak.machines.clear());
        }
    }
    json!(copies).to_string()
}
