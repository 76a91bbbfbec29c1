//! A set's Machines: made, kept in step with it, and removed.

use serde_json::json;

use super::sets::MUTABLE;
use super::{Branch, Family};
use crate::api::types::pool::Order;
use crate::api::view::PoolView;
use crate::controllers::inherit::inherit;
use crate::controllers::machine_naming;
use crate::fleet::scale::{self, ScaleStep};
use crate::object::digest::digest;
use crate::object::{Json, Key, Object, Write, edit, kinds, names};
use crate::reconcile::{Decision, Probe};

/// Where a machine's spec refers to what is cloned from a template.
pub const REFERENCES: [&str; 2] = ["/bootstrap/configRef", "/infrastructureRef"];

pub fn step(family: &Family, index: usize, decision: &mut Decision) {
    let Branch { set, machines, obstacle } = &family.branches[index];
    let source: &Object = if family.is_deployment() { set } else { &family.wanted };
    decision.writes.extend(machines.iter().filter_map(|machine| propagation(source, machine)));
    if !decision.writes.is_empty() {
        return;
    }

    match scale::step(&family.pool, index, family.now) {
        ScaleStep::Create(count)
            if obstacle.is_none()
                && (family.is_deployment() || !set.is_switched_on(names::DISABLE_CREATE)) =>
        {
            // The names follow from the set as it was read, so that a create whose answer was lost
            // cannot happen twice.
            let cluster = set.text("/spec/clusterName").unwrap_or_default();
            let name = |index: u32| {
                let random = digest(&json!([set.uid(), set.resource_version(), index]), 5);
                machine_naming::name(set, source, cluster, &random).ok()
            };
            let keys = (0..).map_while(name).map(|name| kinds::MACHINE.key(set.namespace(), &name));
            let free =
                keys.filter(|key| family.live.is_unused(key, &set.key())).take(count as usize);
            decision.writes.extend(free.map(|key| Write::Create(new_machine(&key, set, source))));
        }
        ScaleStep::Remove(victims) => {
            confirm(family, decision);
            for (victim, reason) in victims {
                let machine = &machines[victim];
                decision.delete(machine);
                decision.event(
                    family.stored,
                    false,
                    "SuccessfulDelete",
                    &format!("Deleted machine {}: {reason}", machine.name()),
                    family.now,
                );
            }
        }
        ScaleStep::Create(_) | ScaleStep::Rest => {}
    }
}

/// A mark or a failure that the cache has yet to hear of changes who goes.
pub fn confirm(family: &Family, decision: &mut Decision) {
    decision.probes.push(Probe::Object(family.stored.key()));
    let Some(cluster) = family.stored.cluster() else { return };
    decision.probes.push(Probe::Members(kinds::MACHINE, cluster.clone()));
    if family.pool.policy.order == Order::LeastLoaded {
        decision.probes.push(Probe::Survey(cluster));
    }
}

pub fn propagation(set: &Object, machine: &Object) -> Option<Write> {
    edit::patch(machine, |machine| shape(set, machine))
}

fn shape(set: &Object, machine: &mut Object) {
    let mut metadata = PoolView(set).machine_metadata().clone();
    metadata["labels"][names::CLUSTER_NAME] = set.value("/spec/clusterName").clone();
    metadata["labels"][names::SET_NAME] = json!(names::label_value(set.name()));
    inherit(machine, &metadata);
    for field in MUTABLE {
        machine.mirror(&format!("/spec/{field}"), PoolView(set).machine_spec().get(field));
    }
}

/// It names objects that do not exist yet.
/// Its own reconciler clones them, so that they have an owner from birth.
fn new_machine(key: &Key, set: &Object, source: &Object) -> Object {
    let mut machine = Object::new(key, kinds::CORE_VERSION);
    machine.put("/spec", PoolView(source).machine_spec().clone());
    for at in REFERENCES {
        if let Some(kind) = machine
            .text(&format!("/spec{at}/kind"))
            .and_then(|kind| kind.strip_suffix("Template"))
            .map(str::to_owned)
        {
            machine.put(&format!("/spec{at}/kind"), kind);
            machine.put(&format!("/spec{at}/name"), key.name.as_str());
        }
    }

    shape(source, &mut machine);
    machine.set_owner(set, true);
    machine.add_finalizer(names::MACHINE_FINALIZER);
    machine
}
