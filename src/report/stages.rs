//! A change's way through the stages.

use crate::object::Key;
use crate::plan::{Leg, Plan};
use crate::text::plural::{abridged, counted};

const MOST_CLUSTERS: usize = 10;
pub const NOT_STAGED: &str =
    "Not staged: scaling, new pools and clusters, deletions, and edits that replace no machine.";

pub fn lines(plan: &Plan) -> Vec<String> {
    let mut lines: Vec<String> =
        plan.stages.iter().zip(1..).flat_map(|(it, number)| leg(it, number)).collect();
    if !lines.is_empty() {
        lines.push(NOT_STAGED.to_owned());
    }
    lines
}

pub fn leg(leg: &Leg, number: usize) -> Vec<String> {
    let heading = format!("Stage {number}, {}", leg.stage);
    if leg.clusters.is_empty() && leg.skipped.is_empty() {
        return vec![format!("{heading}: nothing to roll")];
    }

    let loss: usize = leg.clusters.values().map(|loss| *loss as usize).sum();
    let named: Vec<String> =
        leg.clusters.iter().map(|(key, loss)| format!("{} ({loss})", key.path())).collect();
    let skipped: Vec<String> = leg.skipped.iter().map(Key::path).collect();

    let mut facts = Vec::new();
    facts.extend((!named.is_empty()).then(|| abridged(&named, MOST_CLUSTERS, ", ")));
    facts.extend(
        (!skipped.is_empty()).then(|| format!("skips {}", abridged(&skipped, MOST_CLUSTERS, ", "))),
    );
    facts.extend(leg.starts_now.then(|| "starts now".to_owned()));
    let rest = if leg.starts_now { "the rest " } else { "" };
    facts.extend(leg.waits_for.iter().map(|obstacle| format!("{rest}{obstacle}")));
    facts.extend(
        leg.earliest_start
            .filter(|_| !leg.starts_now)
            .map(|time| format!("starts at {time:.0} at the earliest")),
    );
    if !leg.soak.is_zero() {
        facts.push(format!("soaks for {}", humantime::format_duration(leg.soak.unsigned_abs())));
    }

    let totals = format!(
        "{heading}: {} in {}",
        counted(loss, "machine"),
        counted(leg.clusters.len(), "cluster")
    );
    [totals].into_iter().chain(facts.iter().map(|fact| format!("  {fact}"))).collect()
}
