//! What a change does to a control plane's machines.

use crate::api::types::pool::MAX_REPLICAS;
use crate::fleet::control_plane::{self, Member, Plane, staleness};
use crate::object::{Json, Object, kinds, names, reference};
use crate::plan::diff::changes::Outcomes;
use crate::plan::{Certainty, Change, Plan, PlanInput, PoolForecast, Removal};

pub fn is_hosted(plane: &Object) -> bool {
    plane.is(&kinds::SIM_CONTROL_PLANE) || plane.flag("/status/externalManagedControlPlane")
}

/// A KubeadmControlPlane as it will be once `outcome` is applied, with the machines that it has
/// today.
pub fn model(input: PlanInput, outcome: &Object, cluster: &str) -> Plane {
    let cluster =
        input.live.get(&kinds::CLUSTER.key(outcome.namespace(), cluster)).map(|cluster| &**cluster);
    let mut plane = Plane::of(
        outcome,
        cluster,
        input.live,
        input.record.dialect.unwrap_or_default(),
        input.now,
    );
    plane.replicas = plane.replicas.min(MAX_REPLICAS);
    if let Some(current) = input.live.get(&outcome.key()).filter(|_| input.is_offline) {
        let after =
            |plane: &Object| plane.time("/spec/rollout/after").filter(|after| *after <= input.now);
        let is_outdated = current["spec"]["version"] != outcome["spec"]["version"]
            || reference::target(current, staleness::TEMPLATE)
                != reference::target(outcome, staleness::TEMPLATE)
            || after(outcome) > after(current)
            || !staleness::is_same_for_joiners(current, outcome);
        let size = current.count("/spec/replicas").unwrap_or(1).min(MAX_REPLICAS);
        plane.members =
            vec![Member { is_outdated, is_sound: true, ..Member::default() }; size as usize];
    }
    plane
}

/// Returns whether any machine may be affected.
pub fn forecast(
    input: PlanInput,
    outcome: &Object,
    change: Option<&Change>,
    pool_forecast: &mut PoolForecast,
) -> bool {
    let is_new = input.live.get(&pool_forecast.key).is_none();
    let touches = |start: &str| {
        change.iter().flat_map(|change| &change.fields).any(|it| it.pointer.starts_with(start))
    };
    let is_changed = is_new || touches("/spec");
    if !outcome.is(&kinds::KUBEADM_CONTROL_PLANE) {
        pool_forecast.certainty = Certainty::Unknown;
        pool_forecast.notes.push(
            "Remuda cannot tell what this kind's controller will create or replace".to_owned(),
        );
        return is_changed && !is_hosted(outcome);
    }
    let plane = model(input, outcome, &pool_forecast.cluster);
    if plane.members.is_empty() && !is_changed {
        return false;
    }
    let found = control_plane::forecast(plane);
    (pool_forecast.create, pool_forecast.remove) = (found.create, found.removals.len() as u32);
    let named = found.removals.into_iter().filter(|(name, _)| !name.is_empty());
    pool_forecast.removals =
        named.map(|(machine, reason)| Removal { machine, reason: reason.to_string() }).collect();
    pool_forecast.min_available =
        found.course.iter().map(|(_, available)| *available).min().unwrap_or_default();
    pool_forecast.max_total =
        found.course.iter().map(|(total, _)| *total).max().unwrap_or_default();
    pool_forecast.course = found.course;
    pool_forecast
        .notes
        .extend(found.obstacle.map(|wait| format!("it goes no further while {wait}")));
    if found.is_left_to_chance {
        pool_forecast.certainty = Certainty::AtMost;
        pool_forecast.notes.push(
            "upstream picks at random among equally full failure domains; mark the victims"
                .to_owned(),
        );
    }
    if input.is_offline
        && !is_new
        && pool_forecast.remove == 0
        && touches("/spec/kubeadmConfigSpec/initConfiguration")
    {
        (pool_forecast.certainty, pool_forecast.create, pool_forecast.remove) =
            (Certainty::AtMost, pool_forecast.create + 1, 1);
        pool_forecast.max_total += 1;
        pool_forecast.notes.push(
            "the machine that ran `kubeadm init` may be replaced, if it is still there".to_owned(),
        );
    }
    pool_forecast.create > 0 || pool_forecast.remove > 0
}

/// No machine is replaced for it, so no forecast would tell.
pub fn warn_of_dns(input: PlanInput, outcomes: &Outcomes, plan: &mut Plan) {
    const DNS: &str = "/spec/kubeadmConfigSpec/clusterConfiguration/dns";
    for (key, outcome) in
        outcomes.iter().filter(|(key, _)| key.kind == kinds::KUBEADM_CONTROL_PLANE)
    {
        let Some((current, dns)) = input.live.get(key).zip(outcome.at(DNS)) else { continue };
        let message = match outcome.annotation(names::SKIP_COREDNS) {
            _ if current.at(DNS) == Some(dns) => continue,
            Some(_) => {
                format!("CoreDNS stays as it is, because of the annotation {}", names::SKIP_COREDNS)
            }
            None => "CoreDNS gets another image, so its Pods are restarted".to_owned(),
        };
        plan.warnings.push(input.desired.manifests[key].problem(DNS, message));
    }
}
