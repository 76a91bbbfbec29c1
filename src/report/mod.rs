//! Plans and fleets, for people and for programs. Pure.

mod fields;
pub mod json;
pub mod markdown;
pub mod status;
pub mod text;

use crate::plan::{Action, Cause, Certainty, Change, Outlook, Plan};
use crate::source::Commit;

/// Text from a repository or a server, with nothing left in it that could move a cursor or reorder a line.
pub fn printable(text: &str) -> String {
    let is_unsafe = |letter: char| {
        letter.is_control() && letter != '\n' || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars()
        .flat_map(|letter| if is_unsafe(letter) { letter.escape_default().collect() } else { vec![letter] })
        .collect()
}

pub fn commit(commit: &Commit) -> String {
    format!("commit {:.8} ({})", commit.id, commit.subject)
}

/// A change that has been made, on one line.
pub fn done(change: &Change) -> String {
    let verb = ["created", "updated", "created", "deleted"][change.action as usize];
    let mut line = format!("{verb} {}{}", change.key, remark(change));
    if change.cause == Cause::Drift && !change.fields.is_empty() {
        let fields: Vec<String> = change.fields.iter().map(|field| crate::api::json::dotted(&field.pointer)).collect();
        line += &format!(": {}", fields.join(", "));
    }
    line
}

fn remark(change: &Change) -> String {
    match (&change.replaces, change.cause) {
        (Some(old), _) if change.action == Action::Rotate => format!(" (succeeds {})", old.name),
        (_, Cause::Git) => String::new(),
        (_, Cause::Drift) => " (changed outside Git)".to_owned(),
        (_, Cause::Adoption) => " (adoption)".to_owned(),
        (_, Cause::InPlace) => " (in place)".to_owned(),
        (_, Cause::Victim) => " (which machine goes)".to_owned(),
        (_, Cause::Superseded) => " (no longer used)".to_owned(),
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Destruction first. It never reads as "no changes" when something is unknown, held or wrong.
fn headline(plan: &Plan) -> Vec<String> {
    let sum = |count: fn(&Outlook) -> u32| plan.pools.iter().map(|pool| u64::from(count(pool))).sum::<u64>();
    let with = |certainty: Certainty| plan.pools.iter().filter(|pool| pool.certainty == certainty).count() as u64;
    let machines = [
        (sum(|pool| pool.remove), "removed"),
        (sum(|pool| pool.create), "created"),
        (sum(|pool| pool.update_in_place), "updated in place"),
        (sum(|pool| pool.left_behind), "left outdated"),
    ];
    let action = |action: Action| plan.changes.iter().filter(|change| change.action == action).count() as u64;
    let objects = [
        (action(Action::Delete), "deleted"),
        (action(Action::Create), "created"),
        (action(Action::Rotate), "rotated"),
        (action(Action::Update), "updated"),
    ];
    let list = |parts: [(u64, &str); 4]| -> Vec<String> {
        parts.iter().filter(|(count, _)| *count > 0).map(|(count, verb)| format!("{count} {verb}")).collect()
    };
    let (mut machines, objects) = (list(machines), list(objects));
    if let Some(first) = machines.first_mut().filter(|_| with(Certainty::AtMost) > 0) {
        first.insert_str(0, "at most ");
    }
    machines.extend(
        (with(Certainty::Unknown) > 0).then(|| format!("unknown for {}", counted(with(Certainty::Unknown), "pool"))),
    );
    let mut lines = Vec::new();
    lines.extend(
        (!plan.errors.is_empty()).then(|| {
            format!("Incomplete: what {} holds back is not shown.", counted(plan.errors.len() as u64, "error"))
        }),
    );
    if !machines.is_empty() || !objects.is_empty() {
        let or_none = |parts: Vec<String>| if parts.is_empty() { "none touched".to_owned() } else { parts.join(", ") };
        lines.extend([format!("Machines: {}.", or_none(machines)), format!("Objects: {}.", or_none(objects))]);
    }
    lines.extend((!plan.held.is_empty()).then(|| format!("Held back: {}.", counted(plan.held.len() as u64, "change"))));
    if lines.is_empty() { vec!["No changes.".to_owned()] } else { lines }
}

/// A pool's outcome in a few lines, and then its removals.
fn outlook(pool: &Outlook) -> Vec<String> {
    let bound = if pool.certainty == Certainty::AtMost { "at most " } else { "" };
    let mut lines = match pool.certainty {
        Certainty::Unknown => vec!["the effect on machines is unknown".to_owned()],
        _ if pool.create + pool.remove == 0 => Vec::new(),
        _ => vec![format!(
            "{bound}{} created, {} removed; at least {} available and at most {} in all",
            pool.create, pool.remove, pool.min_available, pool.max_total
        )],
    };
    lines.extend((pool.update_in_place > 0).then(|| format!("{} updated in place", pool.update_in_place)));
    lines.extend((pool.left_behind > 0).then(|| format!("{} left outdated", pool.left_behind)));
    for cause in &pool.causes {
        let place = cause.place.as_ref().map_or_else(String::new, |place| format!("  [{place}]"));
        lines.push(format!("because of {} in its {}{place}", cause.field, cause.kind));
    }
    if let Some(drain) = pool.drain.as_ref().filter(|drain| drain.pods > 0) {
        lines.push(format!("{} to evict", counted(drain.pods.into(), "Pod")));
        lines.extend(
            drain.blocking_budgets.iter().map(|budget| format!("the disruption budget {budget} would block the drain")),
        );
    }
    lines.extend(pool.notes.iter().cloned());
    lines.extend(pool.removals.iter().map(|removal| format!("- {} ({})", removal.machine, removal.reason)));
    lines
}

fn title(change: &Change) -> String {
    let verb = ["create", "update", "rotate", "delete"][change.action as usize];
    let place = change.place.as_ref().map_or_else(String::new, |place| format!("  [{place}]"));
    format!("{verb} {}{}{place}", change.key, remark(change))
}
