//! A Machine's bootstrap and infrastructure objects.

use std::time::Duration;

use crate::api::contract;
use crate::api::view::MachineView;
use crate::controllers::inherit::{heritage, inherit};
use crate::controllers::pool::REFERENCES;
use crate::live::Live;
use crate::object::{Json, Key, Object, Write, edit, kinds, names, reference};
use crate::reconcile::{Decision, Found, Probe};

/// The bootstrap object, then the infrastructure.
pub type Parts<'a> = [Option<Found<'a>>; 2];

pub fn keys(machine: &Object) -> [Option<Key>; 2] {
    [MachineView(machine).bootstrap_config(), MachineView(machine).infrastructure()]
}

pub fn assemble(machine: &Object, parts: &Parts, live: &Live, decision: &mut Decision) {
    // A part that has done its work and is gone is not made again: that would be a second server
    // under one name.
    let is_spent =
        [MachineView(machine).data_secret().is_some(), contract::provider_id(machine).is_some()];
    for ((part, at), is_spent) in parts.iter().zip(REFERENCES).zip(is_spent) {
        match part {
            Some(Found::Absent(key)) if !is_spent => clone(machine, key, at, live, decision),
            Some(Found::Present(part)) if !belongs_elsewhere(part, machine) => {
                decision.writes.extend(edit::patch(part, |part| claim(part, machine)));
            }
            _ => {}
        }
    }

    let [bootstrap, infrastructure] = parts
        .each_ref()
        .map(|part| part.as_ref()?.object().filter(|part| !belongs_elsewhere(part, machine)));
    decision.writes.extend(edit::patch(machine, |machine| {
        if MachineView(machine).data_secret().is_none()
            && let Some(name) = bootstrap.and_then(contract::data_secret)
        {
            machine.put(MachineView::DATA_SECRET, name);
        }
        if let Some(id) = infrastructure
            .filter(|part| contract::is_provisioned(part))
            .and_then(contract::provider_id)
        {
            machine.put("/spec/providerID", id);
        }
    }));
}

pub fn belongs_elsewhere(part: &Object, machine: &Object) -> bool {
    part.controller().is_some_and(|owner| owner.kind == kinds::MACHINE && owner != machine.key())
}

fn claim(part: &mut Object, machine: &Object) {
    if part.controller().is_some_and(|owner| owner != machine.key()) {
        // A set or a control plane held it until the Machine existed.
        let others = part
            .items("/metadata/ownerReferences")
            .iter()
            .filter(|owner| !owner.flag("/controller"));
        let others: Vec<serde_json::Value> = others.cloned().collect();
        part.put("/metadata/ownerReferences", others);
    }
    part.set_owner(machine, true);
    inherit(part, &heritage(machine));
    part.set_label(names::CLUSTER_NAME, MachineView(machine).cluster_name());
}

fn clone(machine: &Object, key: &Key, at: &str, live: &Live, decision: &mut Decision) {
    let set = machine
        .controller()
        .filter(|set| set.kind == kinds::MACHINE_SET)
        .and_then(|set| live.get(&set));
    let source = set.and_then(|set| reference::target(set, &format!("/spec/template/spec{at}")));
    let Some(source) = source.filter(|source| source.kind.cloned().as_ref() == Some(&key.kind))
    else {
        return;
    };

    let found = decision.find(live, &source);
    let Some(template) = found.object() else { return decision.wake_in(Duration::from_secs(5)) };
    let mut part = contract::clone_for(template, key);
    claim(&mut part, machine);
    // A Machine that is in truth being deleted must not get a server.
    decision.probes.push(Probe::Object(machine.key()));
    decision.writes.push(Write::Create(part));
}
