//! A plan for a terminal.

use super::{fields, headline, outlook, title};
use crate::plan::Plan;

pub fn plan(plan: &Plan) -> String {
    let mut blocks = vec![headline(plan)];
    blocks.push(plan.held.iter().map(|hold| format!("held: {}", hold.message)).collect());
    for pool in &plan.pools {
        blocks.push(
            [pool.key.to_string()].into_iter().chain(outlook(pool).iter().map(|line| format!("  {line}"))).collect(),
        );
    }
    let changes = plan
        .changes
        .iter()
        .flat_map(|change| [title(change)].into_iter().chain(change.fields.iter().flat_map(fields::lines)));
    blocks.push(changes.collect());
    let later = plan.waiting.iter().filter(|waiting| waiting.reason.is_postponed_deletion());
    blocks.push(later.map(|waiting| format!("later: {} is {}", waiting.key, waiting.reason)).collect());
    blocks.push(plan.warnings.iter().map(|warning| format!("warning: {}", warning.summary())).collect());
    blocks
        .iter()
        .filter(|lines| !lines.is_empty())
        .map(|lines| super::printable(&lines.join("\n")) + "\n")
        .collect::<Vec<String>>()
        .join("\n")
}
