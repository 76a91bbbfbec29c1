//! What a change does to a control plane's machines.

use crate::api::types::pool::MAX_REPLICAS;
use crate::fleet::control_plane::{self, Member, Plane, staleness};
use crate::object::{Json, Object, kinds, names, reference};
use crate::plan::diff::changes::Outcomes;
use crate::plan::{Certainty, Change, Outlook, Plan, Removal, Scene};

pub fn is_hosted(plane: &Object) -> bool {
    plane.is(&kinds::SIM_CONTROL_PLANE) || plane.flag("/status/externalManagedControlPlane")
}

/// A KubeadmControlPlane as it will be once `outcome` is applied, with the machines that it has today.
pub fn model(scene: Scene, outcome: &Object, cluster: &str) -> Plane {
    let cluster = scene.live.get(&kinds::CLUSTER.key(outcome.namespace(), cluster)).map(|cluster| &**cluster);
    let mut plane = Plane::of(outcome, cluster, scene.live, scene.record.dialect.unwrap_or_default(), scene.now);
    plane.replicas = plane.replicas.min(MAX_REPLICAS);
    if let Some(today) = scene.live.get(&outcome.key()).filter(|_| scene.is_offline) {
        let after = |plane: &Object| plane.time("/spec/rollout/after").filter(|after| *after <= scene.now);
        let is_outdated = today["spec"]["version"] != outcome["spec"]["version"]
            || reference::target(today, staleness::TEMPLATE) != reference::target(outcome, staleness::TEMPLATE)
            || after(outcome) > after(today)
            || !staleness::is_same_for_joiners(today, outcome);
        let size = today.count("/spec/replicas").unwrap_or(1).min(MAX_REPLICAS);
        plane.members = vec![Member { is_outdated, is_sound: true, ..Member::default() }; size as usize];
    }
    plane
}

/// Returns whether any machine may be affected.
pub fn forecast(scene: Scene, outcome: &Object, change: Option<&Change>, outlook: &mut Outlook) -> bool {
    let is_new = scene.live.get(&outlook.key).is_none();
    let touches = |start: &str| change.iter().flat_map(|change| &change.fields).any(|it| it.pointer.starts_with(start));
    let is_changed = is_new || touches("/spec");
    if !outcome.is(&kinds::KUBEADM_CONTROL_PLANE) {
        outlook.certainty = Certainty::Unknown;
        outlook.notes.push("Remuda cannot tell what this kind's controller will create or replace".to_owned());
        return is_changed && !is_hosted(outcome);
    }
    let plane = model(scene, outcome, &outlook.cluster);
    if plane.members.is_empty() && !is_changed {
        return false;
    }
    let found = control_plane::forecast(plane);
    (outlook.create, outlook.remove) = (found.create, found.removals.len() as u32);
    let named = found.removals.into_iter().filter(|(name, _)| !name.is_empty());
    outlook.removals = named.map(|(machine, reason)| Removal { machine, reason: reason.to_string() }).collect();
    outlook.min_available = found.course.iter().map(|(_, available)| *available).min().unwrap_or_default();
    outlook.max_total = found.course.iter().map(|(total, _)| *total).max().unwrap_or_default();
    outlook.course = found.course;
    outlook.notes.extend(found.obstacle.map(|wait| format!("it goes no further while {wait}")));
    if found.is_left_to_chance {
        outlook.certainty = Certainty::AtMost;
        outlook.notes.push("upstream picks at random among equally full failure domains; mark the victims".to_owned());
    }
    if scene.is_offline && !is_new && outlook.remove == 0 && touches("/spec/kubeadmConfigSpec/initConfiguration") {
        (outlook.certainty, outlook.create, outlook.remove) = (Certainty::AtMost, outlook.create + 1, 1);
        outlook.max_total += 1;
        outlook.notes.push("the machine that ran `kubeadm init` may be replaced, if it is still there".to_owned());
    }
    outlook.create > 0 || outlook.remove > 0
}

/// No machine is replaced for it, so no forecast would tell.
pub fn warn_of_dns(scene: Scene, outcomes: &Outcomes, plan: &mut Plan) {
    const DNS: &str = "/spec/kubeadmConfigSpec/clusterConfiguration/dns";
    for (key, outcome) in outcomes.iter().filter(|(key, _)| key.kind == kinds::KUBEADM_CONTROL_PLANE) {
        let Some((today, dns)) = scene.live.get(key).zip(outcome.at(DNS)) else { continue };
        let message = match outcome.annotation(names::SKIP_COREDNS) {
            _ if today.at(DNS) == Some(dns) => continue,
            Some(_) => format!("CoreDNS stays as it is, because of the annotation {}", names::SKIP_COREDNS),
            None => "CoreDNS gets another image, so its Pods are restarted".to_owned(),
        };
        plan.warnings.push(scene.desired.manifests[key].problem(DNS, message));
    }
}
