//! Carries a template's in-place fields to the machines that were cloned from it.

use serde_json::{Value, json};

use super::changes::Outcomes;
use super::fields::is_same;
use crate::api::view::MachineView;
use crate::fleet::Strategy;
use crate::object::condition::READY;
use crate::object::json::{is_zero, merge_patch};
use crate::object::managed_fields::FieldOwners;
use crate::object::reference::{Role, references};
use crate::object::{Json, Key, Object, Write, kinds, names};
use crate::plan::draft::Predictions;
use crate::plan::finish::Proposal;
use crate::plan::masking::shown;
use crate::plan::{Cause, Change, FieldChange, PlanInput, Stage, SyncWait, Waiting};

pub fn propagate(input: PlanInput, outcomes: &Outcomes, predictions: &Predictions) -> Proposal {
    let mut proposal = Proposal::default();
    for pool in outcomes.values().filter(|outcome| outcome.kind().is_pool()) {
        for used in references(pool).iter().filter(|used| used.role == Role::Template) {
            let Some(template) = predictions.outcome(&used.target) else { continue };
            let declared = &predictions.targets[&used.target].declared;

            let found = of_template(input, pool, template, declared);
            proposal.changes.extend(found.changes);
            proposal.remarks = proposal.remarks.and(found.remarks);
        }
    }
    proposal
}

/// `declared` is Git's name for the template.
fn of_template(input: PlanInput, pool: &Object, template: &Object, declared: &Key) -> Proposal {
    let mut proposal = Proposal::default();
    let pointers = input.desired.config.in_place(&template.kind());
    if pointers.is_empty() {
        return proposal;
    }

    let keeps_outdated =
        pool.is(&kinds::MACHINE_SET) || Strategy::of(pool) == Ok(Strategy::OnDelete);
    for clone in clones(input, pool.identity(), template) {
        let stays =
            keeps_outdated || clone.annotation(names::CLONED_FROM_NAME) == Some(template.name());
        // A machine that a rollout is about to replace is not worth disturbing, but these two
        // matter most to one that goes.
        let reaches = |at: &&String| {
            stays || at.ends_with("/disposal") || at.ends_with("/credentialsSecretName")
        };
        let reaching = pointers.iter().filter(reaches);
        let fields: Vec<FieldChange> =
            reaching.filter_map(|at| difference(template, clone, at)).collect();

        if !fields.is_empty() {
            proposal.changes.push(patch(input, pool.identity(), declared, clone, &fields));
        } else if stays && is_unapplied(clone) {
            let waiting = Waiting { key: clone.key(), reason: SyncWait::Reconciler };
            proposal.remarks.waiting.push(waiting);
        }
    }
    proposal
}

/// Whether its provider has yet to act on the last patch.
fn is_unapplied(clone: &Object) -> bool {
    let seen = clone.condition(READY).and_then(|ready| ready.observed_generation);
    seen.is_some() && seen < clone.generation()
}

fn clones<'a>(input: PlanInput<'a>, pool: &Key, template: &Object) -> Vec<&'a Object> {
    let kind = template.kind().cloned();
    let mut clones = Vec::new();
    for machine in input.live.machines(pool).iter().filter(|machine| !machine.is_terminating()) {
        let view = MachineView(machine);
        for key in view.infrastructure().into_iter().chain(view.bootstrap_config()) {
            if Some(&key.kind) == kind.as_ref()
                && let Some(clone) = input.live.get_as(&key, template.version())
            {
                clones.push(&**clone);
            }
        }
    }
    clones
}

fn difference(template: &Object, clone: &Object, in_template: &str) -> Option<FieldChange> {
    let pointer =
        in_template.strip_prefix("/spec/template").filter(|rest| rest.starts_with("/spec/"))?;
    let wanted = template.at(in_template);
    let present = clone.at(pointer);

    let differs = match (wanted, present) {
        (Some(wanted), Some(present)) => !is_within(wanted, present),
        (Some(wanted), None) => !is_zero(wanted),
        // A value that a webhook or the provider filled in would only come back.
        (None, Some(_)) => {
            let entries = clone.managed_fields();
            let owners = FieldOwners::of(&entries, "").at(clone.tree(), pointer);
            owners
                .others()
                .any(|manager| manager.starts_with("remuda") || manager.starts_with("capi-"))
        }
        (None, None) => false,
    };
    if !differs {
        return None;
    }
    Some(FieldChange { pointer: pointer.to_owned(), from: present.cloned(), to: wanted.cloned() })
}

/// Items of a list may have gained defaults. A map has to match, or a key could never be taken out.
fn is_within(wanted: &Value, present: &Value) -> bool {
    let covers = |(wanted, present): (&Value, &Value)| match wanted {
        Value::Object(fields) => {
            fields.iter().all(|(name, inner)| is_within(inner, &present[name]))
        }
        _ => is_within(wanted, present),
    };
    match (wanted, present) {
        (Value::Array(wanted), Value::Array(present)) => {
            wanted.len() == present.len() && wanted.iter().zip(present).all(covers)
        }
        _ => is_same(wanted, present),
    }
}

fn patch(
    input: PlanInput,
    pool: &Key,
    template: &Key,
    clone: &Object,
    fields: &[FieldChange],
) -> Change {
    let mut body = json!({"apiVersion": clone.api_version()});
    let fitting = fields.iter().try_for_each(|field| {
        body.try_put(&field.pointer, merge_patch(field.from.as_ref(), field.to.as_ref()))
    });
    let write = match fitting {
        Ok(()) => Write::Patch(clone.key(), body),
        Err(misfit) => Write::Unfit(clone.key(), misfit),
    };

    let origin = &input.desired.manifests[template].origin;
    Change {
        fields: shown(input.desired, template, clone, fields),
        place: fields.first().map(|it| origin.place(&format!("/spec/template{}", it.pointer))),
        ..Change::patch(Cause::InPlace, pool.clone(), Stage::BeforePools, write)
    }
}
