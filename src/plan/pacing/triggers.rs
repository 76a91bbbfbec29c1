//! The fields of a pool whose change starts a rollout.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::object::reference::{Role, references};
use crate::object::{Json, Object, kinds};
use crate::plan::records::admitted::Admitted;
use crate::plan::{PlanInput, Target, Targets};

/// Annotations hold 256 KiB in all. Without a record, a held pool is pinned to its live values.
const MAX_RECORD_BYTES: usize = 64 << 10;

const OF_WORKERS: &[&str] = &[
    "/spec/template/spec/version",
    "/spec/template/spec/bootstrap",
    "/spec/template/spec/infrastructureRef",
    "/spec/template/spec/failureDomain",
    "/spec/rollout",
    "/spec/paused",
];

const OF_CONTROL_PLANES: &[&str] = &[
    "/spec/version",
    "/spec/kubeadmConfigSpec",
    "/spec/machineTemplate/spec/infrastructureRef",
    "/spec/machineTemplate/infrastructureRef",
    "/spec/rollout",
];

const OF_TOPOLOGIES: &[&str] =
    &["/spec/topology/version", "/spec/topology/classRef", "/spec/topology/variables"];

pub fn is_paced(object: &Object) -> bool {
    !pointers(object).is_empty()
}

fn pointers(pool: &Object) -> &'static [&'static str] {
    match pool.kind() {
        kind if kind == kinds::MACHINE_DEPLOYMENT || kind == kinds::MACHINE_POOL => OF_WORKERS,
        kind if kind == kinds::CLUSTER && !pool["spec"]["topology"].is_null() => OF_TOPOLOGIES,
        kind if kind.is_control_plane() => OF_CONTROL_PLANES,
        // Of another group, and so known for a control plane only by what it is made from.
        kind if kind.name.ends_with("ControlPlane")
            && references(pool).iter().any(|it| it.role == Role::Template) =>
        {
            OF_CONTROL_PLANES
        }
        _ => &[],
    }
}

pub fn of(pool: &Object) -> BTreeMap<String, Value> {
    pointers(pool).iter().filter_map(|at| Some(((*at).to_owned(), pool.at(at)?.clone()))).collect()
}

pub fn record(targets: &mut Targets) {
    for target in targets.values_mut().filter(|target| is_paced(&target.object)) {
        target.admitted.triggers =
            Some(of(&target.object)).filter(|all| json!(all).to_string().len() <= MAX_RECORD_BYTES);
    }
}

pub fn are_admitted(target: &Target, current: &Object) -> bool {
    target.admitted.triggers.is_some() && Admitted::of(current).triggers == target.admitted.triggers
}

pub fn pin(input: PlanInput, target: &mut Target, is_rolling: bool) {
    let Some(current) = input.live.get_as(&target.object.key(), target.object.version()) else {
        return;
    };
    let before = Admitted::of(current);
    // A control plane that was upgraded by hand is never taken back down.
    let is_current =
        |all: &BTreeMap<String, Value>| all.get("/spec/version") == current.at("/spec/version");
    let values = before.triggers.clone().filter(is_current).unwrap_or_else(|| of(current));
    for pointer in pointers(current) {
        target.object.mirror(pointer, values.get(*pointer));
    }
    // An empty digest matches nothing, so a change to what bootstrap reads is not forgotten
    // meanwhile.
    let inputs = target.admitted.inputs.as_ref().map(|_| before.inputs.clone().unwrap_or_default());
    target.admitted =
        Admitted { replicas: target.admitted.replicas, inputs, held: !is_rolling, ..before };
}
