//! What forbids new machines for now. It never stops a scale-down.

use std::fmt;

use super::machines::REFERENCES;
use crate::api::view::{ClusterView, ControlPlaneView, PoolView};
use crate::api::{contract, version};
use crate::controllers::machine_naming;
use crate::live::Live;
use crate::object::{Key, Object, edit, names, reference};
use crate::reconcile::Decision;

#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    Missing(String),
    NoTemplate(Key),
    Provisioning(Key),
    Upgrading(Key),
    Skew { workers: String, control_plane: String, is_kubeadm: bool },
}

impl fmt::Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing(lack) => write!(out, "{lack}"),
            Self::NoTemplate(key) => {
                write!(out, "{key} is no template; refer to a kind that ends in Template")
            }
            Self::Provisioning(plane) => write!(out, "{plane} is still being provisioned"),
            Self::Upgrading(plane) => write!(out, "{plane} is being upgraded"),
            Self::Skew { workers, control_plane, is_kubeadm } => {
                let rule = if *is_kubeadm {
                    "kubeadm needs the same minor version"
                } else {
                    "they may be up to three minor versions older"
                };
                write!(
                    out,
                    "machines at {workers} cannot join a control plane at {control_plane}; {rule}"
                )
            }
        }
    }
}

pub fn templates(pool: &Object) -> impl Iterator<Item = Key> {
    REFERENCES
        .into_iter()
        .filter_map(|at| reference::target(pool, &format!("/spec/template/spec{at}")))
}

pub fn check(
    pool: &Object,
    cluster: Option<&Object>,
    live: &Live,
    decision: &mut Decision,
) -> Option<Obstacle> {
    let Some(cluster) = cluster else {
        return Some(Obstacle::Missing(format!("{} does not exist", pool.cluster()?)));
    };
    if let Err(fault) = machine_naming::name(pool, pool, cluster.name(), "00000") {
        return Some(Obstacle::Missing(fault));
    }
    let mut skipped = pool.annotation(names::SKIP_PREFLIGHT).map(str::to_owned);
    for key in templates(pool) {
        let found = decision.find(live, &key);
        let Some(template) = found.object() else { return found.lack().map(Obstacle::Missing) };
        if !key.kind.is_template() {
            return Some(Obstacle::NoTemplate(key));
        }
        skipped = skipped.or(template.annotation(names::SKIP_PREFLIGHT).map(str::to_owned));
        // `clusterctl move` finds a template through its owner. Nothing else waits for that.
        if !cluster.is_terminating() && !decision.summaries.iter().any(|write| write.key() == key) {
            decision
                .summaries
                .extend(edit::patch(template, |template| template.set_owner(cluster, false)));
        }
    }

    let applies = |check: &str| {
        !skipped
            .iter()
            .flat_map(|list| list.split(','))
            .any(|name| [check, "All"].contains(&name.trim()))
    };
    let key = ClusterView(cluster).control_plane()?;
    let found = decision.find(live, &key);

    let wants_stable = applies("ControlPlaneIsStable");
    let Some(plane) = found.object() else {
        return if wants_stable { found.lack().map(Obstacle::Missing) } else { None };
    };

    let view = ControlPlaneView(plane);
    let control_plane = view.version()?;
    if wants_stable && view.reported_version().is_none() && view.reported_versions().is_empty() {
        return Some(Obstacle::Provisioning(key));
    }
    if wants_stable && contract::is_upgrading(plane) {
        return Some(Obstacle::Upgrading(key));
    }

    let workers = PoolView(pool).machine_version()?;
    let lag = version::parse(control_plane)?.minor.checked_sub(version::parse(workers)?.minor);
    let is_kubeadm = applies("KubeadmVersionSkew")
        && templates(pool).any(|key| key.kind.name == "KubeadmConfigTemplate");
    if is_kubeadm && lag != Some(0)
        || applies("KubernetesVersionSkew") && lag.is_none_or(|lag| lag > version::MAX_KUBELET_LAG)
    {
        let workers = workers.to_owned();
        return Some(Obstacle::Skew {
            workers,
            control_plane: control_plane.to_owned(),
            is_kubeadm,
        });
    }
    None
}
