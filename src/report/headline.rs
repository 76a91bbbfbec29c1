//! A plan's totals.
//! Destruction comes first, and nothing that is unknown, held or wrong reads as "no changes".

use std::collections::BTreeMap;

use crate::object::Key;
use crate::plan::{Action, Certainty, Change, Plan, PoolForecast};
use crate::text::plural::counted;

pub fn lines(plan: &Plan) -> Vec<String> {
    let part = |is_prior: bool| {
        let pools: Vec<&PoolForecast> =
            plan.pools.iter().filter(|pool| plan.baseline.has_pool(pool) == is_prior).collect();
        // A pool that waits has two changes, and is one object.
        let changes = plan.eventual_changes().filter(|it| plan.baseline.has(it) == is_prior);
        let changes: BTreeMap<&Key, &Change> = changes.map(|it| (&it.key, it)).collect();
        let changes: Vec<&Change> = changes.into_values().collect();
        if !pools.is_empty() || !changes.is_empty() {
            Some((machines(&pools), objects(&changes)))
        } else {
            None
        }
    };

    let mut lines = Vec::new();
    if !plan.errors.is_empty() {
        lines.push(format!(
            "Incomplete: there is more, held back by {}.",
            counted(plan.errors.len(), "error")
        ));
    }

    let doomed =
        plan.deletions().filter(|change| change.key.kind == crate::object::kinds::CLUSTER).count();
    if doomed > 0 {
        lines.push(format!("Destroys {}.", counted(doomed, "cluster")));
    }
    if let Some((machines, objects)) = part(false) {
        lines.push(format!("Machines: {machines}."));
        let count = plan.infrastructure_edits().count();
        if count > 0 {
            lines.push(format!(
                "Infrastructure: edited in place for {}.",
                counted(count, "cluster")
            ));
        }
        lines.push(format!("Objects: {objects}."));
        if !plan.unchanged.is_empty() {
            lines.push(format!(
                "Renders the same as before for {}.",
                counted(plan.unchanged.len(), "cluster")
            ));
        }
    }

    let queued = plan.held.iter().filter(|hold| hold.guard().is_pacing()).count();
    let stuck = plan.held.len() - queued;
    if stuck > 0 {
        lines.push(format!("Held back until someone acts: {}.", counted(stuck, "change")));
    }
    if queued > 0 {
        lines.push(format!("Queued: {}.", counted(queued, "change")));
    }
    if let Some((machines, objects)) = part(true) {
        if lines.is_empty() {
            lines.push("This change itself does nothing.".to_owned());
        }
        lines.push(format!("Due even without it: machines {machines}; objects {objects}."));
    }
    if lines.is_empty() {
        lines.push("No changes.".to_owned());
    }
    if let Some(clusters) = &plan.only {
        lines.push(format!(
            "Looked at only the {} that this change touches; --all shows what is due in the others.",
            counted(clusters.len(), "cluster")
        ));
    }
    lines
}

fn machines(pools: &[&PoolForecast]) -> String {
    let sum = |count: fn(&PoolForecast) -> u32| {
        pools.iter().map(|pool| count(pool) as usize).sum::<usize>()
    };
    let with =
        |certainty: Certainty| pools.iter().filter(|pool| pool.certainty == certainty).count();
    let mut parts = tally([
        (sum(|pool| pool.remove), "removed"),
        (sum(|pool| pool.create), "created"),
        (sum(|pool| pool.update_in_place), "updated in place"),
        (sum(|pool| pool.left_behind), "left outdated"),
    ]);
    if with(Certainty::AtMost) > 0
        && let Some(first) = parts.first_mut()
    {
        first.insert_str(0, "at most ");
    }

    let unknown = with(Certainty::Unknown);
    if unknown > 0 {
        parts.push(format!("unknown for {}", counted(unknown, "pool")));
    }
    or_none(&parts)
}

fn objects(changes: &[&Change]) -> String {
    let count = |action: Action| changes.iter().filter(|change| change.action == action).count();
    or_none(&tally([
        (count(Action::Delete), "deleted"),
        (count(Action::Create), "created"),
        (count(Action::Rotate), "rotated"),
        (count(Action::Update), "updated"),
    ]))
}

fn tally(parts: [(usize, &str); 4]) -> Vec<String> {
    parts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, verb)| format!("{count} {verb}"))
        .collect()
}

fn or_none(parts: &[String]) -> String {
    if parts.is_empty() { "none touched".to_owned() } else { parts.join(", ") }
}
