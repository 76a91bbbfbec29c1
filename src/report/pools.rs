//! What becomes of machines, as lines. Pools that change for the same reason read as one group.

use std::collections::BTreeSet;

use super::{fields, grouped};
use crate::object::json::dotted;
use crate::plan::{Certainty, Plan, PoolForecast};
use crate::text::plural::counted;

pub struct Group<'a>(pub Vec<&'a PoolForecast>, &'a Plan);

/// The groups that lose the most come first.
pub fn groups(plan: &Plan, is_prior: bool) -> Vec<Group<'_>> {
    let pools = plan.pools.iter().filter(|pool| plan.baseline.has_pool(pool) == is_prior);
    let likeness = |pool: &&PoolForecast| {
        let causes: Vec<(String, String)> =
            pool.causes.iter().map(|it| (it.kind.clone(), it.field.clone())).collect();
        (
            pool.key.kind.clone(),
            pool.certainty as u8,
            pool.remove > 0,
            pool.create > 0,
            causes,
            pool.notes.clone(),
        )
    };
    let mut groups: Vec<Group> =
        grouped(pools, likeness).into_iter().map(|pools| Group(pools, plan)).collect();
    groups.sort_by_key(|group| {
        std::cmp::Reverse(group.0.iter().map(|pool| u64::from(pool.remove)).sum::<u64>())
    });
    groups
}

impl Group<'_> {
    /// A line that starts with `-` is a loss.
    pub fn lines(&self, names_machines: bool) -> Vec<String> {
        match self.0[..] {
            [] => Vec::new(),
            [only] => of_one(self.1, only, names_machines),
            [first, ..] => of_many(self.1, first, &self.0, names_machines),
        }
    }
}

fn of_one(plan: &Plan, pool: &PoolForecast, names_machines: bool) -> Vec<String> {
    let facts = [counts(pool), reasons(plan, pool, ""), drain(pool)].concat();
    let mut lines = vec![pool.key.to_string()];
    lines.extend(facts.iter().map(|fact| format!("  {fact}")));

    if names_machines {
        lines.extend(pool.removals.iter().map(|it| format!("- {} ({})", it.machine, it.reason)));
    }
    lines
}

fn of_many(
    plan: &Plan,
    first: &PoolForecast,
    pools: &[&PoolForecast],
    names_machines: bool,
) -> Vec<String> {
    let clusters: BTreeSet<(&String, &String)> =
        pools.iter().map(|pool| (&pool.key.namespace, &pool.cluster)).collect();
    let kinds = counted(pools.len(), &first.key.kind.name);
    let mut lines = vec![format!("{kinds} in {}", counted(clusters.len(), "cluster"))];

    let is_uniform = pools.iter().all(|pool| counts(pool) == counts(first));
    if is_uniform {
        lines.extend(counts(first).iter().map(|line| format!("  each: {line}")));
    }
    lines.extend(reasons(plan, first, "first at ").iter().map(|line| format!("  {line}")));

    for pool in pools {
        let mut facts = if is_uniform { Vec::new() } else { counts(pool) };
        if names_machines {
            for run in pool.removals.chunk_by(|one, other| one.reason == other.reason) {
                let names: Vec<&str> = run.iter().map(|it| it.machine.as_str()).collect();
                facts.push(format!("{} ({})", names.join(", "), run[0].reason));
            }
        }
        facts.extend(drain(pool));

        let sign = if pool.remove > 0 { '-' } else { ' ' };
        let colon = if facts.is_empty() { "" } else { ": " };
        lines.push(format!("{sign} {}{colon}{}", pool.key.path(), facts.join("; ")));
    }
    lines
}

pub fn counts(pool: &PoolForecast) -> Vec<String> {
    let PoolForecast { create, remove, min_available, max_total, .. } = pool;
    let bound = if pool.certainty == Certainty::AtMost { "at most " } else { "" };
    let mut lines = match pool.certainty {
        Certainty::Unknown => vec!["the effect on machines is unknown".to_owned()],
        _ if create + remove == 0 => Vec::new(),
        _ => vec![format!(
            "{bound}{create} created, {remove} removed; at least {min_available} available and at \
             most {max_total} in all"
        )],
    };
    if pool.update_in_place > 0 {
        lines.push(format!("{} updated in place", pool.update_in_place));
    }

    if pool.left_behind > 0 {
        lines.push(format!("{} left outdated", pool.left_behind));
    }
    lines
}

pub fn reasons(plan: &Plan, pool: &PoolForecast, lead: &str) -> Vec<String> {
    let causes = pool.causes.iter().map(|cause| {
        let place =
            cause.place.as_ref().map_or_else(String::new, |place| format!("  [{lead}{place}]"));
        let changes = plan.eventual_changes().filter(|change| change.declared == cause.declared);
        let mut edits = changes.flat_map(|change| &change.fields);
        let values =
            edits.find(|edit| dotted(&edit.pointer) == cause.field).and_then(fields::inline);
        let values = values.map_or_else(String::new, |values| format!(": {values}"));
        format!("because of {} in its {}{values}{place}", cause.field, cause.kind)
    });
    causes.chain(pool.notes.iter().cloned()).collect()
}

pub fn drain(pool: &PoolForecast) -> Vec<String> {
    let Some(drain) = pool.drain.as_ref().filter(|drain| drain.pods > 0) else { return Vec::new() };
    let blocks = drain
        .blocking_budgets
        .iter()
        .map(|budget| format!("the disruption budget {budget} would block the drain"));
    [format!("{} to evict", counted(drain.pods as usize, "Pod"))]
        .into_iter()
        .chain(blocks)
        .collect()
}
