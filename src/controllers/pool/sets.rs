//! A deployment's sets: made, scaled, kept in step with it, and removed.

use serde_json::{Value, json};

use super::{Family, machines};
use crate::api::contract;
use crate::api::view::PoolView;
use crate::controllers::inherit::inherit;
use crate::fleet::rollout::{self, RolloutStep, RolloutWait};
use crate::live::Live;
use crate::object::digest::digest;
use crate::object::json::child;
use crate::object::{Json, Object, Write, edit, kinds, names};
use crate::reconcile::{Decision, Probe};

/// The fields of a machine's spec that change without a rollout.
pub const MUTABLE: [&str; 4] = ["minReadySeconds", "readinessGates", "deletion", "taints"];

pub fn step(family: &Family, decision: &mut Decision) -> Option<RolloutWait> {
    let mut sizes = Vec::new();
    let mut wait = None;
    match rollout::step(&family.pool, family.now) {
        RolloutStep::AddSet(replicas) => {
            decision
                .probes
                .push(Probe::All(kinds::MACHINE_SET, family.stored.namespace().to_owned()));
            decision.writes.push(Write::Create(new_set(family, replicas)));
            return None;
        }
        RolloutStep::Retire(indexes) => {
            decision.probes.push(Probe::All(kinds::MACHINE, family.stored.namespace().to_owned()));
            for index in indexes {
                decision.delete(&family.branches[index].set);
            }
            return None;
        }
        RolloutStep::Scale(changed) => sizes = changed,
        RolloutStep::Wait(reason) => wait = Some(reason),
        RolloutStep::Done => {}
    }

    for (index, branch) in family.branches.iter().enumerate() {
        let size = sizes.iter().find(|(changed, _)| *changed == index).map(|(_, size)| *size);
        decision.writes.extend(propagation(family, &branch.set, size));
    }
    wait
}

pub fn propagation(family: &Family, set: &Object, size: Option<u32>) -> Option<Write> {
    edit::patch(set, |set| shape(family, set, size))
}

fn shape(family: &Family, set: &mut Object, size: Option<u32>) {
    let wanted = &family.wanted;
    let mut template = PoolView(wanted).machine_metadata().clone();
    template["labels"][names::DEPLOYMENT_NAME] = json!(names::label_value(wanted.name()));
    if let Some(hash) = set.text(&child("/spec/template/metadata/labels", names::TEMPLATE_HASH)) {
        template["labels"][names::TEMPLATE_HASH] = json!(hash);
    }

    // An adopted set's selector has to go on matching its machines.
    for (name, value) in set.entries("/spec/selector/matchLabels") {
        template["labels"][name] = value.clone();
    }
    let is_own = |name: &str| {
        name.starts_with("remuda.dev/") || name.starts_with("machinedeployment.clusters.x-k8s.io/")
    };
    let annotations: Value = wanted
        .entries("/metadata/annotations")
        .filter(|(name, _)| !is_own(name))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect();
    inherit(set, &json!({"labels": template["labels"], "annotations": annotations}));

    set.put("/spec/template/metadata", template);
    let fields = MUTABLE.map(|field| format!("/spec/template/spec/{field}"));
    for pointer in
        fields.iter().map(String::as_str).chain(["/spec/deletion", "/spec/machineNaming"])
    {
        set.mirror(pointer, wanted.at(pointer));
    }

    if let Some(size) = size {
        set.put(PoolView::REPLICAS, size);
        set.annotate(names::DESIRED_REPLICAS, &family.pool.replicas.to_string());
        set.annotate(names::MAX_REPLICAS, &family.pool.ceiling().to_string());
    }
}

/// The name follows from the content, so that a create whose answer was lost cannot happen twice.
fn new_set(family: &Family, replicas: u32) -> Object {
    let Family { wanted, pool, live, now, .. } = family;
    let after = pool.after.filter(|after| after <= now);
    let candidate = |attempt: u32| {
        let hash = digest(&json!([wanted.name(), pool.triggers.0, after, attempt]), 6);
        (
            kinds::MACHINE_SET.key(wanted.namespace(), &names::with_suffix(wanted.name(), &hash)),
            hash,
        )
    };
    let (key, hash) = (0..)
        .map(candidate)
        .find(|(key, _)| live.get(key).is_none())
        .unwrap_or_else(|| candidate(0));
    let mut set = Object::new(&key, kinds::CORE_VERSION);
    for field in ["clusterName", "selector", "template"] {
        set.put(&format!("/spec/{field}"), wanted.spec()[field].clone());
    }

    set.put(&child("/spec/selector/matchLabels", names::TEMPLATE_HASH), hash);
    shape(family, &mut set, Some(replicas));
    let revisions = family
        .branches
        .iter()
        .filter_map(|branch| branch.set.annotation(names::SET_REVISION)?.parse::<u64>().ok());
    set.annotate(
        names::SET_REVISION,
        &revisions.max().unwrap_or_default().saturating_add(1).to_string(),
    );

    if let Some(after) = after {
        set.annotate(names::NOT_BEFORE, &after.to_string());
    }
    set.set_owner(family.stored, true);
    set.add_finalizer(names::SET_FINALIZER);
    set
}

pub fn tear_down(set: &Object, live: &Live, decision: &mut Decision) {
    if contract::is_paused(set, live.cluster_of(set)) {
        return;
    }
    let machines = live.children(&set.key(), &kinds::MACHINE);
    if machines.is_empty() || set.has_finalizer("orphan") {
        decision.probes.push(Probe::All(kinds::MACHINE, set.namespace().to_owned()));
        return decision.writes.extend(edit::release(set, names::SET_FINALIZER));
    }

    for machine in machines {
        if machine.is_terminating() {
            decision.writes.extend(machines::propagation(set, &machine))
        } else {
            decision.delete(&machine)
        }
    }
}
