//! A control plane's Machines: made, kept in step with it, and removed.

use std::fmt;

use serde_json::{Value, json};

use super::observation::Observation;
use super::{Family, chores};
use crate::api::contract;
use crate::api::view::{ControlPlaneView, MachineView};
use crate::controllers::inherit::inherit;
use crate::controllers::machine_naming;
use crate::fleet::backoff::Streak;
use crate::fleet::control_plane::{COMPONENTS, Plane, PlaneStep};
use crate::fleet::{Dialect, control_plane};
use crate::object::digest::digest;
use crate::object::json::child;
use crate::object::{Json, Key, Kind, Object, Write, edit, kinds, names};
use crate::reconcile::{Decision, Found, Probe};

pub enum ReconcileWait {
    Groundwork(String),
    FirstMachine,
    Unreachable(String),
    Chore(String),
    Stranger(String),
    Quorum(String),
    Backoff(String, jiff::Timestamp),
    Members(control_plane::PlaneWait),
    Acting,
}

impl fmt::Display for ReconcileWait {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Groundwork(text) | Self::Chore(text) => write!(out, "{text}"),
            Self::FirstMachine => {
                write!(out, "waiting for the first machine to run `kubeadm init`")
            }
            Self::Unreachable(cause) => {
                write!(out, "nothing changes while the cluster cannot be seen: {cause}")
            }
            Self::Stranger(name) => {
                write!(
                    out,
                    "the etcd member `{name}` has no Machine; restore that, or remove the member"
                )
            }
            Self::Quorum(name) => {
                write!(out, "{name} stays for now, since etcd could not do without it")
            }
            Self::Backoff(name, time) => {
                write!(out, "the replacement {name} has failed too, and is replaced at {time:.0}")
            }
            Self::Members(wait) => write!(out, "{wait}"),
            Self::Acting => write!(out, "taking the next step"),
        }
    }
}

pub fn model(family: &Family) -> Plane {
    Plane::of(&family.wanted, Some(family.cluster), family.live, Dialect::Remuda, family.now)
}

pub fn unhook(machine: &Object) -> Option<Write> {
    edit::patch(machine, |machine| {
        drop(machine.cut(&child("/metadata/annotations", names::ETCD_HOOK)))
    })
}

pub fn keep_in_step(family: &Family, decision: &mut Decision) {
    for machine in &family.machines {
        decision.writes.extend(edit::patch(machine, |machine| shape(family, machine)));
        if !machine.is_terminating()
            && contract::provider_id(machine).is_none()
            && family.is_active()
        {
            make_parts(family, machine, decision);
        }
    }
}

pub fn step(
    family: &Family,
    observation: &Observation,
    decision: &mut Decision,
) -> Option<ReconcileWait> {
    let plane = model(family);
    // `kubeadm init` has failed there, whether or not the server runs.
    // There is no etcd to look after.
    if let [first] = &family.machines[..]
        && !MachineView(first).has_joined()
        && !contract::is_initialized(family.stored)
    {
        if first.is_terminating() {
            decision.writes.extend(unhook(first));
        } else if MachineView(first).is_condemned() {
            return remediate(family, first, "it never initialized the cluster", decision);
        }
    }

    if !family.has_ever_run() {
        if family.machines.is_empty()
            && let Some(refusal) = create(family, plane.next_domain(), decision)
        {
            return Some(refusal);
        }
        return Some(ReconcileWait::FirstMachine);
    }

    let view = match observation {
        Observation::Unreachable(cause) => return Some(ReconcileWait::Unreachable(cause.clone())),
        Observation::Seen(view) => view,
    };
    let roster = match (&view.roster, &view.chore) {
        (_, Some(chore)) => return Some(ReconcileWait::Chore(chore.clone())),
        _ if !contract::is_initialized(family.stored) => return Some(ReconcileWait::FirstMachine),
        (Err(cause), _) => return Some(ReconcileWait::Unreachable(cause.clone())),
        (Ok(roster), _) => roster,
    };

    let machines: Vec<&Object> = family.machines.iter().map(|machine| &**machine).collect();
    let (members, done): (Vec<&Object>, _) = machines
        .iter()
        .filter(|it| chores::is_at_the_hook(it))
        .partition(|it| roster.peer_of(it).is_some());
    decision.writes.extend(done.into_iter().filter_map(unhook));

    // Someone has deleted every machine. The last member stays until another has the data.
    if machines.len() == 1 && members.len() == 1 {
        return create(family, plane.next_domain(), decision)
            .or(Some(ReconcileWait::Quorum(members[0].name().to_owned())));
    }
    if let Some(member) = members.first() {
        return Some(ReconcileWait::Quorum(member.name().to_owned()));
    }

    // Nothing is removed unless its replacement can be made.
    let lack = ControlPlaneView(&family.wanted)
        .template()
        .and_then(|it| decision.find(family.live, &it).lack());
    if let Some(lack) = lack {
        return Some(ReconcileWait::Groundwork(lack));
    }
    if let Some(machine) =
        roster.remediation(&machines, plane.replicas, |it| MachineView(it).is_condemned())
    {
        let cause = MachineView(machine).diagnosis();
        return remediate(family, machine, &cause, decision);
    }

    match (control_plane::step(&plane), chores::strangers(family, roster).next()) {
        (PlaneStep::Wait(wait), _) => Some(ReconcileWait::Members(wait)),
        (_, Some(stranger)) => Some(ReconcileWait::Stranger(stranger.name.clone())),
        (PlaneStep::Create(domain), _) => {
            create(family, domain, decision).or(Some(ReconcileWait::Acting))
        }
        (PlaneStep::Remove(victim), _) => remove(
            family,
            machines[victim.index],
            "SuccessfulDelete",
            &victim.reason.to_string(),
            decision,
        ),
        (PlaneStep::Done, _) => {
            let unsound = plane.members.iter().find(|member| !member.is_sound);
            unsound.map(|member| {
                ReconcileWait::Members(control_plane::PlaneWait::Unsound(
                    member.machine.name.clone(),
                ))
            })
        }
    }
}

fn confirm(family: &Family, decision: &mut Decision) {
    decision.probes.extend([
        Probe::Object(family.stored.key()),
        Probe::Members(kinds::MACHINE, family.cluster.key()),
    ]);
}

fn remediate(
    family: &Family,
    machine: &Object,
    cause: &str,
    decision: &mut Decision,
) -> Option<ReconcileWait> {
    let Family { stored, now, .. } = *family;
    if let Some(time) = Streak::of(stored, now).and_then(|streak| streak.delays(machine, now)) {
        decision.wake_at(time, now);
        return Some(ReconcileWait::Backoff(machine.name().to_owned(), time));
    }
    decision.writes.extend(edit::patch(stored, |plane| Streak::note(plane, &[machine], now)));
    remove(family, machine, "Remediated", cause, decision)
}

fn remove(
    family: &Family,
    machine: &Object,
    reason: &str,
    cause: &str,
    decision: &mut Decision,
) -> Option<ReconcileWait> {
    confirm(family, decision);
    decision.delete(machine);
    decision.event(
        family.stored,
        reason == "Remediated",
        reason,
        &format!("Deleted machine {}: {cause}", machine.name()),
        family.now,
    );
    Some(ReconcileWait::Acting)
}

/// Returns why it cannot.
fn create(
    family: &Family,
    domain: Option<String>,
    decision: &mut Decision,
) -> Option<ReconcileWait> {
    let Family { stored, wanted, .. } = family;
    let template = ControlPlaneView(wanted).template()?;
    let kind = match (decision.find(family.live, &template).lack(), template.kind.cloned()) {
        (None, Some(kind)) => kind,
        (lack, _) => {
            return Some(ReconcileWait::Groundwork(
                lack.unwrap_or_else(|| format!("{template} is no template")),
            ));
        }
    };

    // The name follows from what was read, so that a create whose answer was lost cannot happen
    // twice.
    let others: Vec<&str> = family.machines.iter().map(|machine| machine.name()).collect();
    let candidate = |index: u32| {
        let suffix = digest(&json!([stored.uid(), stored.resource_version(), others, index]), 5);
        let name = machine_naming::name(stored, wanted, family.cluster.name(), &suffix)?;
        Ok(kinds::MACHINE.key(stored.namespace(), &name))
    };
    if let Err(fault) = candidate(0) {
        return Some(ReconcileWait::Groundwork(fault));
    }
    let key = (0..)
        .map_while(|index| candidate(index).ok())
        .find(|key| family.live.is_unused(key, &stored.key()))?;
    let mut machine = Object::new(&key, kinds::CORE_VERSION);
    let name = &key.name;
    let reference = |kind: &Kind| json!({"apiGroup": kind.group, "kind": kind.name, "name": name});
    let spec = json!({
        "clusterName": family.cluster.name(),
        "version": ControlPlaneView(wanted).version(),
        "bootstrap": {"configRef": reference(&kinds::KUBEADM_CONFIG)},
        "infrastructureRef": reference(&kind),
    });
    machine.put("/spec", spec);

    if let Some(domain) = domain {
        machine.put("/spec/failureDomain", domain);
    }
    machine.add_finalizer(names::MACHINE_FINALIZER);
    shape(family, &mut machine);
    confirm(family, decision);
    decision.writes.push(Write::Create(machine));
    None
}

fn shape(family: &Family, machine: &mut Object) {
    let template = family.wanted.value("/spec/machineTemplate");
    let mut metadata = template["metadata"].clone();
    metadata["labels"][names::CLUSTER_NAME] = json!(family.cluster.name());
    metadata["labels"][names::CONTROL_PLANE] = json!("");
    metadata["labels"][names::CONTROL_PLANE_NAME] = json!(names::label_value(family.stored.name()));
    inherit(machine, &metadata);
    machine.set_owner(family.stored, true);
    machine.mirror("/spec/deletion", template["spec"].get("deletion"));
    machine.mirror("/spec/taints", template["spec"].get("taints"));

    let gates = COMPONENTS.iter().map(|name| json!({"conditionType": name}));
    machine.put(
        "/spec/readinessGates",
        gates.chain(template.items("/spec/readinessGates").iter().cloned()).collect::<Value>(),
    );
    if !machine.is_terminating() {
        machine.annotate(names::ETCD_HOOK, "");
    }
}

/// After the Machine, so that each has an owner from birth.
fn make_parts(family: &Family, machine: &Object, decision: &mut Decision) {
    let view = MachineView(machine);
    let mut parts = Vec::new();
    if let Some(key) = view.bootstrap_config()
        && matches!(decision.find(family.live, &key), Found::Absent(_))
        && view.data_secret().is_none()
    {
        parts.push(new_config(family, &key));
    }
    if let Some(key) = view.infrastructure()
        && matches!(decision.find(family.live, &key), Found::Absent(_))
        && let Some(template) = ControlPlaneView(&family.wanted).template()
        && template.kind.cloned().as_ref() == Some(&key.kind)
        && let Found::Present(template) = decision.find(family.live, &template)
    {
        parts.push(contract::clone_for(template, &key));
    }

    for mut part in parts {
        part.set_owner(machine, true);
        part.set_label(names::CLUSTER_NAME, family.cluster.name());
        // A Machine that is in truth being deleted must not get a server.
        decision.probes.push(Probe::Object(machine.key()));
        decision.writes.push(Write::Create(part));
    }
}

/// With only the half of the configuration that this machine will run.
fn new_config(family: &Family, key: &Key) -> Object {
    const AS_MEMBER: &str = "/spec/joinConfiguration/controlPlane";
    let spec = family.wanted.at(ControlPlaneView::KUBEADM_CONFIG).cloned();
    let mut config = Object::new(key, kinds::CORE_VERSION);
    config.put("/spec", spec.unwrap_or(json!({})));

    if family.has_ever_run() {
        config.cut("/spec/initConfiguration");
        if config.at(AS_MEMBER).is_none() {
            config.put(AS_MEMBER, json!({}));
        }
    } else {
        config.cut("/spec/joinConfiguration");
    }
    config
}
