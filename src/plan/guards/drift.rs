//! Names who changed what outside Git, and holds back the corrections that are not to be made.

use std::collections::BTreeSet;

use crate::object::event::event;
use crate::object::json::dotted;
use crate::object::managed_fields::FieldOwners;
use crate::object::{Object, Write};
use crate::plan::{Action, Cause, Change, Guard, Hold, Plan, PlanInput};

pub fn attend(input: PlanInput, plan: &mut Plan) {
    for mut change in std::mem::take(&mut plan.changes) {
        if change.action == Action::Create && was_applied(input, plan, &change) {
            change.cause = Cause::Drift;
        }
        let Some(mut subject) = subject(input, &change) else {
            plan.changes.push(change);
            continue;
        };
        let news = describe(input, &change);
        let (guard, reason, mend) = if input.restrictions.only_reports_drift {
            (Guard::Drift, "DriftDetected", "--drift report leaves it so")
        } else if input.restrictions.contested.contains(&change.key) {
            (
                Guard::Contested,
                "DriftContested",
                "it keeps coming back, so Remuda leaves it for a while; stop that writer, or list the field under `ignore`",
            )
        } else {
            // Each correction is news, even where it is the same as the last.
            subject.put("/metadata/generation", input.now.as_millisecond());
            change.event = Some(event(
                &subject,
                false,
                "DriftCorrected",
                &format!("Put back: {news}"),
                input.now,
            ));
            plan.changes.push(change);
            continue;
        };
        plan.events.push(event(&subject, true, reason, &format!("{news}; {mend}"), input.now));
        let cluster = plan.cluster_of(&change).cloned();
        plan.held.push(Hold { guard, cluster, message: format!("{}: {news}; {mend}", change.key) });
    }
}

fn was_applied(input: PlanInput, plan: &Plan, change: &Change) -> bool {
    let is_settled =
        |cluster| !input.record.unfinished.contains(cluster) && input.live.get(cluster).is_some();
    let is_same_content = !input.is_offline
        && !input.record.content.is_empty()
        && input.record.content == input.desired.digest;
    is_same_content && plan.membership.clusters(&change.declared).iter().all(is_settled)
}

fn subject(input: PlanInput, change: &Change) -> Option<Object> {
    match (input.live.get(&change.key), change.writes.last()?) {
        (Some(live), _) if change.cause == Cause::Drift => Some(Object::clone(live)),
        (None, Write::Apply(wanted)) if change.cause == Cause::Drift => Some(wanted.clone()),
        _ => None,
    }
}

/// Kubernetes keeps no record of who removed something.
fn describe(input: PlanInput, change: &Change) -> String {
    let version = input.desired.get(&change.declared).map_or("", Object::version);
    let Some(live) = input.live.get_as(&change.key, version) else {
        return "the object was deleted".to_owned();
    };
    let entries = live.managed_fields();
    let owners = FieldOwners::of(&entries, &input.agent.field_manager());
    let facts = change.fields.iter().map(|field| {
        let writers: BTreeSet<&str> = owners.at(live, &field.pointer).writers().collect();
        let by = if writers.is_empty() {
            String::new()
        } else {
            format!(" by {}", Vec::from_iter(writers).join(" and "))
        };
        match (&field.from, &field.to) {
            (None, _) => format!("{} was removed", dotted(&field.pointer)),
            (_, None) => format!("{} was added{by}", dotted(&field.pointer)),
            _ => format!("{} was changed{by}", dotted(&field.pointer)),
        }
    });
    Some(facts.collect::<Vec<String>>().join(", "))
        .filter(|text| !text.is_empty())
        .unwrap_or("Remuda's annotations were changed".into())
}
