//! Changes to objects, as lines. The same change to many objects reads as one.

use std::collections::BTreeSet;

use super::{fields, grouped, remark};
use crate::object::Key;
use crate::object::json::dotted;
use crate::plan::{Action, Change, FieldChange, Plan};
use crate::text::plural::counted;

const NAMES_IN_A_LINE: usize = 4;

fn verb(change: &Change) -> &'static str {
    ["create", "update", "rotate", "delete"][change.action as usize]
}

fn title(change: &Change) -> String {
    let place = change.place.as_ref().map_or_else(String::new, |place| format!("  [{place}]"));
    format!("{} {}{}{place}", verb(change), change.key, remark(change))
}

/// Clusters first. `is_brief` names only those and pools, and counts the rest.
pub fn deletions(plan: &Plan, is_brief: bool) -> Vec<String> {
    let is_cluster = |change: &Change| change.key.kind == crate::object::kinds::CLUSTER;
    let mut groups =
        grouped(plan.deletions(), |change| (change.key.kind.clone(), change.cause as u8));
    groups.sort_by_key(|group| !is_cluster(group[0]));
    let describe = |group: Vec<&Change>| {
        let is_named = !is_brief || is_cluster(group[0]) || group[0].key.kind.is_pool();
        let names = if is_named && group.len() > 1 { names(&group, "-  ") } else { Vec::new() };
        [format!("- {}", heading(&group))].into_iter().chain(names)
    };
    groups.into_iter().flat_map(describe).collect()
}

pub fn infrastructure(plan: &Plan) -> impl Iterator<Item = String> {
    let lines = |change: &Change| -> Vec<String> {
        [title(change)].into_iter().chain(change.fields.iter().flat_map(fields::lines)).collect()
    };
    plan.infrastructure_edits().flat_map(lines)
}

/// All but the deletions.
/// An object that both drifted and is edited has a part on each side of `is_prior`.
pub fn edits(plan: &Plan, is_prior: bool) -> Vec<String> {
    let revisions: BTreeSet<&str> = plan
        .changes
        .iter()
        .filter(|it| it.action == Action::Rotate)
        .map(|it| it.key.name.as_str())
        .collect();

    let entries = plan
        .eventual_changes()
        .filter(|change| change.action != Action::Delete)
        .filter_map(|change| {
            let is_here = |field: &&FieldChange| {
                (plan.baseline.has(change) || plan.baseline.has_field(change, field)) == is_prior
            };
            let shown: Vec<&FieldChange> = change.fields.iter().filter(is_here).collect();
            if plan.baseline.has(change) == is_prior || !shown.is_empty() {
                Some((change, shown))
            } else {
                None
            }
        });

    // Names of revisions, and whatever holds a cluster's name, differ where the change does not.
    let general = |(change, shown): &(&Change, Vec<&FieldChange>)| -> Vec<String> {
        let cluster = plan.cluster_of(change).map_or("", |cluster| &cluster.name);
        let lines = |field: &&FieldChange| match field.to.as_ref().and_then(|value| value.as_str())
        {
            Some(name) if revisions.contains(name) => {
                vec![format!("  {}: to the new revision", dotted(&field.pointer))]
            }
            _ => fields::lines(field).iter().map(|line| without_word(line, cluster)).collect(),
        };
        shown.iter().flat_map(lines).collect()
    };
    let mut groups = grouped(entries, |entry| {
        (entry.0.action as u8, entry.0.cause as u8, entry.0.key.kind.clone(), general(entry))
    });
    let foremost: BTreeSet<&Key> = plan.infrastructure_edits().map(|change| &change.key).collect();
    groups.sort_by_key(|group| !foremost.contains(&group[0].0.key));

    let describe = |group: Vec<(&Change, Vec<&FieldChange>)>| -> Vec<String> {
        let changes: Vec<&Change> = group.iter().map(|(change, _)| *change).collect();
        match &group[..] {
            [(change, shown)] => [title(change)]
                .into_iter()
                .chain(shown.iter().flat_map(|it| fields::lines(it)))
                .collect(),
            _ => [vec![heading(&changes)], general(&group[0]), names(&changes, "  in")].concat(),
        }
    };
    groups.into_iter().flat_map(describe).collect()
}

fn without_word(line: &str, word: &str) -> String {
    if word.is_empty() {
        return line.to_owned();
    }

    let is_inside = |letter: char| letter.is_alphanumeric() || letter == '.';
    let mut text = String::new();
    let mut done = 0;
    for (start, _) in line.match_indices(word) {
        if !line[..start].ends_with(is_inside)
            && !line[start + word.len()..].starts_with(char::is_alphanumeric)
        {
            text += &format!("{}<cluster>", &line[done..start]);
            done = start + word.len();
        }
    }
    text + &line[done..]
}

fn heading(group: &[&Change]) -> String {
    let first = group[0];
    match group.len() {
        1 => title(first),
        count => format!(
            "{} {}{}",
            verb(first),
            counted(count, &first.key.kind.name),
            super::cause(first.cause)
        ),
    }
}

fn names(group: &[&Change], lead: &str) -> Vec<String> {
    let paths: Vec<String> = group.iter().map(|change| change.key.path()).collect();
    paths.chunks(NAMES_IN_A_LINE).map(|chunk| format!("{lead} {}", chunk.join(", "))).collect()
}

pub fn postponed(plan: &Plan) -> Vec<String> {
    let later = plan.waiting.iter().filter(|waiting| waiting.reason.is_postponed_deletion());
    let describe = |group: Vec<&crate::plan::Waiting>| match group[..] {
        [only] => format!("{} is {}", only.key, only.reason),
        _ => format!(
            "{} are deleted once nothing needs them",
            counted(group.len(), &group[0].key.kind.name)
        ),
    };
    grouped(later, |waiting| waiting.key.kind.clone()).into_iter().map(describe).collect()
}
