//! The edits to a pool that Remuda cannot step through, each with what it may do to machines.

use super::providers::{Effect, Provider};
use super::{PlannedPool, PoolKind};
use crate::api::view::{ControlPlaneView, PoolView};
use crate::object::json::{changed, is_within, steps};
use crate::object::{Key, Object, reference};

const INFRASTRUCTURE: &str = "/spec/template/spec/infrastructureRef";
const BOOTSTRAP: &str = "/spec/template/spec/bootstrap";

/// Maps, each with the fields of which Remuda knows whether they start a rollout.
/// Whatever is in a kubeadm configuration or a template is compared whole.
type Known = [(&'static str, &'static str); 2];

const OF_MACHINES: (&str, &str) = (
    "/spec/template/spec",
    "bootstrap clusterName deletion failureDomain infrastructureRef minReadySeconds providerID \
     readinessGates taints version",
);

const OF_DEPLOYMENTS: Known = [
    (
        "/spec",
        "clusterName deletion machineNaming paused remediation replicas rollout selector template",
    ),
    OF_MACHINES,
];

const OF_MACHINE_POOLS: Known =
    [("/spec", "clusterName providerIDList replicas template"), OF_MACHINES];

const OF_KUBEADM: Known = [
    (
        "/spec",
        "kubeadmConfigSpec machineNaming machineTemplate remediation replicas rollout version",
    ),
    ("/spec/machineTemplate/spec", "deletion infrastructureRef readinessGates taints"),
];

#[derive(Clone, PartialEq)]
pub struct Edit {
    /// The pool, or one of the two objects that a MachinePool is made of.
    pub object: Key,
    pub pointer: String,
    pub effect: Effect,
}

/// Without the harmless ones.
pub fn of(pool: &PlannedPool) -> Vec<Edit> {
    let Some(current) = pool.current else { return Vec::new() };
    let own = |effect: &dyn Fn(&str) -> Effect| between(current, pool.outcome, effect);

    let mut edits = match pool.kind {
        PoolKind::Deployment => own(&|at| unless_known(OF_DEPLOYMENTS, at)),
        PoolKind::Kubeadm => own(&|at| unless_known(OF_KUBEADM, at)),
        PoolKind::MachinePool => of_machine_pool(pool, current),
        PoolKind::ControlPlane | PoolKind::ForeignControlPlane if pool.has_machines() => {
            let provider = Provider::of(pool.outcome);
            own(&|at| {
                let effect = if at == ControlPlaneView::VERSION {
                    provider.on_version(pool.outcome)
                } else {
                    provider.on_field(at)
                };
                provider.tempered(pool.outcome, effect)
            })
        }
        _ => Vec::new(),
    };
    edits.retain(|edit| edit.effect > Effect::Harmless);
    edits
}

fn between(before: &Object, after: &Object, effect: &dyn Fn(&str) -> Effect) -> Vec<Edit> {
    let edit = |pointer: String| Edit { object: after.key(), effect: effect(&pointer), pointer };
    changed(before.tree(), after.tree(), "/spec").into_iter().map(edit).collect()
}

/// A field that a newer Cluster API adds may replace machines, for all Remuda knows.
fn unless_known(known: Known, pointer: &str) -> Effect {
    let is_strange = known.iter().any(|(map, fields)| {
        let field = pointer.strip_prefix(map).and_then(|rest| steps(rest).next());
        field.is_some_and(|field| !fields.split(' ').any(|known| known == field))
    });
    if is_strange { Effect::MayReplace } else { Effect::Harmless }
}

fn of_machine_pool(pool: &PlannedPool, current: &Object) -> Vec<Edit> {
    let key = reference::target(pool.outcome, INFRASTRUCTURE);
    let is_infrastructure = |part: &Object| Some(part.identity()) == key.as_ref();
    let mut outcomes = pool.parts.iter().map(|(_, outcome)| *outcome);
    // Without its provider's object, no row applies.
    let infrastructure = outcomes.find(|part| is_infrastructure(part)).unwrap_or(pool.outcome);
    let provider = Provider::of(infrastructure);
    let [on_other_bootstrap, on_other_content] = provider.bootstrap;

    let mut edits = between(current, pool.outcome, &|at| match at {
        PoolView::MACHINE_VERSION => provider.on_version(infrastructure),
        _ if is_within(at, BOOTSTRAP) => on_other_bootstrap,
        _ => unless_known(OF_MACHINE_POOLS, at),
    });
    for (before, after) in &pool.parts {
        let effect = |at: &str| {
            if is_infrastructure(after) { provider.on_field(at) } else { on_other_content }
        };
        edits.extend(before.iter().flat_map(|before| between(before, after, &effect)));
    }
    for edit in &mut edits {
        edit.effect = provider.tempered(infrastructure, edit.effect);
    }

    // The former object goes, and its instances with it.
    if reference::target(current, INFRASTRUCTURE) != key {
        let pointer = INFRASTRUCTURE.to_owned();
        edits.push(Edit { object: current.key(), pointer, effect: Effect::MayReplace });
    }
    edits
}
