//! A field that a newer Cluster API adds to a pool may replace its machines, for all Remuda knows.

use super::Changes;
use crate::api::view::PoolView;
use crate::object::json::{dotted, steps};
use crate::plan::PoolForecast;
use crate::plan::pool::{PlannedPool, PoolKind};

/// Maps, each with the fields of which the forecast knows whether they start a rollout.
/// Whatever is in a kubeadm configuration or a template is compared whole.
type Known = [(&'static str, &'static str); 2];

const OF_DEPLOYMENTS: Known = [
    (
        "/spec",
        "clusterName deletion machineNaming paused remediation replicas rollout selector template",
    ),
    (
        "/spec/template/spec",
        "bootstrap clusterName deletion failureDomain infrastructureRef minReadySeconds providerID \
         readinessGates taints version",
    ),
];

const OF_KUBEADM: Known = [
    (
        "/spec",
        "kubeadmConfigSpec machineNaming machineTemplate remediation replicas rollout version",
    ),
    ("/spec/machineTemplate/spec", "deletion infrastructureRef readinessGates taints"),
];

pub fn add(pool: &PlannedPool, changes: &Changes, forecast: &mut PoolForecast) {
    let known = match pool.kind {
        PoolKind::Deployment => OF_DEPLOYMENTS,
        PoolKind::Kubeadm => OF_KUBEADM,
        _ => return,
    };
    let (Some(current), Some(change)) = (pool.current, changes.get(pool.key())) else { return };

    let is_strange = |pointer: &&String| {
        known.iter().any(|(map, fields)| {
            let field = pointer.strip_prefix(map).and_then(|rest| steps(rest).next());
            field.is_some_and(|field| !fields.split(' ').any(|known| known == field))
        })
    };
    if let Some(pointer) = change.fields.iter().map(|field| &field.pointer).find(is_strange) {
        let size = PoolView(current).replicas();
        let note =
            format!("Remuda has no rule for {}, which may replace machines", dotted(pointer));
        forecast.may_replace(size.saturating_sub(forecast.remove), size, note);
    }
}
