//! Carries a template's in-place fields to the machines that were cloned from it.

use serde_json::{Value, json};

use super::changes::{IN_PLACE_STAGE, Outcomes};
use super::fields::is_same;
use crate::fleet::Strategy;
use crate::object::managed_fields::FieldOwners;
use crate::object::reference::{Role, references};
use crate::object::{Json, Key, Object, Write, kinds, names, reference};
use crate::plan::masking::shown;
use crate::plan::{
    Action, Cause, Change, FieldChange, Plan, PlanInput, SyncWait, Targets, Waiting,
};

pub fn propagate(input: PlanInput, targets: &Targets, outcomes: &Outcomes, plan: &mut Plan) {
    for (key, pool) in outcomes.iter().filter(|(key, _)| key.kind.is_pool()) {
        // Machines that a rollout is about to replace are not worth disturbing.
        let keeps_outdated =
            key.kind == kinds::MACHINE_SET || Strategy::of(pool) == Ok(Strategy::OnDelete);
        let used = references(pool).iter().filter(|reference| reference.role == Role::Template);
        for (template, target) in
            used.filter_map(|used| outcomes.get(&used.target).zip(targets.get(&used.target)))
        {
            let pointers = input.desired.config.in_place(&template.kind());
            if pointers.is_empty() {
                continue;
            }
            for clone in clones(input, key, template) {
                let stays = keeps_outdated
                    || clone.annotation(names::CLONED_FROM_NAME) == Some(template.name());
                // These two matter most to a machine that is about to go.
                let reaches = |at: &&String| {
                    stays || at.ends_with("/disposal") || at.ends_with("/credentialsSecretName")
                };
                let fields: Vec<FieldChange> = pointers
                    .iter()
                    .filter(reaches)
                    .filter_map(|at| difference(template, &clone, at))
                    .collect();
                if let Some(first) = fields.first() {
                    let origin = &input.desired.manifests[&target.declared].origin;
                    let place = Some(origin.place(&format!("/spec/template{}", first.pointer)));
                    plan.changes.push(Change {
                        place,
                        ..patch(input, key, &target.declared, &clone, &fields)
                    });
                } else if stays
                    && clone
                        .condition("Ready")
                        .and_then(|ready| ready.observed_generation)
                        .is_some_and(|seen| Some(seen) < clone.generation())
                {
                    plan.waiting.push(Waiting { key: clone.key(), reason: SyncWait::Reconciler });
                }
            }
        }
    }
}

fn clones(input: PlanInput, pool: &Key, template: &Object) -> Vec<Object> {
    let machines = input.live.machines(pool);
    let staying = machines.iter().filter(|machine| !machine.is_terminating());
    let parts = staying.flat_map(|machine| {
        ["/spec/infrastructureRef", "/spec/bootstrap/configRef"]
            .map(|at| reference::target(machine, at))
    });
    let keys = parts.flatten().filter(|key| Some(&key.kind) == template.kind().cloned().as_ref());
    keys.filter_map(|key| input.live.get_as(&key, template.version()))
        .map(|clone| (**clone).clone())
        .collect()
}

fn difference(template: &Object, clone: &Object, in_template: &str) -> Option<FieldChange> {
    let pointer =
        in_template.strip_prefix("/spec/template").filter(|rest| rest.starts_with("/spec/"))?;
    let (wanted, present) = (template.at(in_template), clone.at(pointer));
    let differs = match (wanted, present) {
        (Some(wanted), Some(present)) => !is_within(wanted, present),
        (Some(wanted), None) => !crate::object::json::is_zero(wanted),
        // A value that a webhook or the provider filled in would only come back.
        (None, Some(_)) => {
            let entries = clone.managed_fields();
            let owners = FieldOwners::of(&entries, "").at(clone, pointer);
            owners
                .others()
                .any(|manager| manager.starts_with("remuda") || manager.starts_with("capi-"))
        }
        (None, None) => false,
    };
    differs.then(|| FieldChange {
        pointer: pointer.to_owned(),
        from: present.cloned(),
        to: wanted.cloned(),
    })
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
    for field in fields {
        body.put(
            &field.pointer,
            crate::object::json::merge_patch(field.from.as_ref(), field.to.as_ref()),
        );
    }
    let key = clone.key();
    Change {
        action: Action::Update,
        cause: Cause::InPlace,
        declared: pool.clone(),
        replaces: None,
        event: None,
        fields: shown(input.desired, template, clone, fields),
        place: None,
        stage: IN_PLACE_STAGE,
        writes: vec![Write::Patch(key.clone(), body)],
        key,
    }
}
