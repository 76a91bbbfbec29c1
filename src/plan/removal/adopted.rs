//! A rotation that would drop what only an adopted template has, such as an encrypted disk that
//! someone set with kubectl and never put in Git.

use super::objection::{Case, Objection};
use crate::object::json::dotted;
use crate::object::managed_fields::{self, FieldOwners};
use crate::object::reference::{self, Role, references};
use crate::object::{Json, Object};
use crate::plan::PlanInput;
use crate::plan::revision::{Revision, likeness};
use crate::plan::unit::Unit;

pub fn find(input: PlanInput, units: &[Unit]) -> Vec<Case> {
    let mut cases = Vec::new();
    for unit in units {
        for (pool, target) in unit.targets.iter().filter(|(key, _)| key.kind.is_pool()) {
            let fields = dropped_fields(input, &target.object);
            if !fields.is_empty() {
                cases.push(Case {
                    cluster: unit.cluster().cloned(),
                    object: pool.clone(),
                    claim: format!("{} {} without {}", pool.kind, pool.path(), fields.join(" ")),
                    objection: Objection::OnlyLive { fields },
                });
            }
        }
    }
    cases
}

fn dropped_fields(input: PlanInput, pool: &Object) -> Vec<String> {
    let key = pool.identity();
    let (Some(current), Some(in_git)) = (input.world.observed(key), input.desired.get(key)) else {
        return Vec::new();
    };

    let mut fields = Vec::new();
    for used in references(pool).iter().filter(|used| used.role == Role::Template) {
        if let Some(old) = reference::target(current, used.pointer.trim_end_matches("/name"))
            && old != used.target
            && let Some(declared) =
                reference::target(in_git, used.pointer.trim_end_matches("/name"))
            && let Some(declared) = input.desired.get(&declared)
            && let Some(old) = input.live.get_as(&old, declared.version())
            && old.kind() == declared.kind()
        {
            fields.extend(only_live(input, declared, old));
        }
    }
    fields
}

fn only_live(input: PlanInput, declared: &Object, old: &Object) -> Vec<String> {
    // A template that was never adopted may differ from Git on purpose.
    let Some(record) = Revision::of(old) else { return Vec::new() };
    let manager = input.agent.field_manager();
    let entries = managed_fields::entries(old);
    let owners = FieldOwners::of(&entries, &manager);

    // kubectl is on record for the schema's defaults too, and the next revision gets those again.
    let mut next = declared.tree().clone();
    input.live.layout(declared).fill_defaults(&mut next);

    let is_lost = |pointer: &&String| {
        let owners = owners.at(old.tree(), pointer);
        let is_drift = owners.is_by_hand() && !record.was_edited;
        owners.is_authored()
            && !owners.is_ours()
            && !is_drift
            && !record.had(pointer)
            && !next.has(pointer)
    };
    let extra = likeness(declared, old, &[], &manager).extra;
    extra.iter().filter(is_lost).map(|at| format!("{}.{}", old.kind().name, dotted(at))).collect()
}
