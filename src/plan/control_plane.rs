//! Bounds on what a change does to a control plane's machines.

use super::{Certainty, Change, Outlook, Removal, Scene};
use crate::api::{Json, Object, kinds};
use crate::fleet::Machine;

/// The fields of a KubeadmControlPlane whose change can replace its machines.
const TRIGGERS: &[&str] = &[
    "/spec/version",
    "/spec/kubeadmConfigSpec",
    "/spec/machineTemplate/spec/infrastructureRef",
    "/spec/rollout/after",
    "/spec/rollout/before",
];

/// Returns whether any machine may be affected.
pub fn forecast(
    scene: Scene,
    outcome: &Object,
    today: Option<&Object>,
    change: Option<&Change>,
    outlook: &mut Outlook,
) -> bool {
    let fields = change.iter().flat_map(|change| &change.fields);
    let changed: Vec<&str> = fields.map(|field| field.pointer.as_str()).filter(|at| at.starts_with("/spec")).collect();
    let is_hosted = outcome.is(&kinds::SIM_CONTROL_PLANE) || outcome.flag("/status/externalManagedControlPlane");
    if is_hosted || today.is_some() && changed.is_empty() {
        return false;
    }
    if outlook.key.kind.name != "KubeadmControlPlane" {
        outlook.certainty = Certainty::Unknown;
        outlook.notes.push("Remuda cannot tell what this kind's controller will create or replace".to_owned());
        return true;
    }
    let size = |plane: &Object| plane.count("/spec/replicas").unwrap_or(1);
    let machines = scene.live.machines(&outlook.key);
    let (existing, available) = match today.filter(|_| scene.is_offline) {
        Some(today) => (size(today), size(today)),
        None => (
            machines.len() as u32,
            machines.iter().filter(|machine| Machine::of(machine).is_available()).count() as u32,
        ),
    };
    let wanted = size(outcome);
    let rolls = existing > 0
        && changed.iter().any(|at| TRIGGERS.iter().any(|trigger| at.starts_with(trigger) || trigger.starts_with(at)));
    let surge = outcome.count("/spec/rollout/strategy/rollingUpdate/maxSurge").unwrap_or(1).min(1);
    if rolls {
        outlook.certainty = Certainty::AtMost;
        (outlook.create, outlook.remove) = (wanted, existing);
        outlook.min_available = available.min((wanted.saturating_add(surge)).saturating_sub(1));
        outlook.max_total = existing.max(wanted.saturating_add(surge));
        let outdated = |machine: &std::sync::Arc<Object>| Removal {
            machine: machine.name().to_owned(),
            reason: "outdated".to_owned(),
        };
        outlook.removals = machines.iter().map(outdated).collect();
    } else {
        (outlook.create, outlook.remove) = (wanted.saturating_sub(existing), existing.saturating_sub(wanted));
        (outlook.min_available, outlook.max_total) = (available.saturating_sub(outlook.remove), existing.max(wanted));
        if outlook.remove > 0 {
            outlook.certainty = Certainty::AtMost;
            outlook.notes.push("the control plane's own controller picks which machines go".to_owned());
        }
    }
    outlook.create > 0 || outlook.remove > 0
}
