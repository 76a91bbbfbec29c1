//! What a control plane's own cluster says of it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use kube::api::ListParams;

use crate::api::view::MachineView;
use crate::client::Server;
use crate::fleet::control_plane::quorum::Roster;
use crate::kubeadm::etcd::Etcd;
use crate::object::condition::READY;
use crate::object::{Kind, Object, kinds};

const DEADLINE: Duration = Duration::from_secs(10);

pub enum Observation {
    Unreachable(String),
    Seen(Box<WorkloadState>),
}

pub struct WorkloadState {
    /// The ConfigMap from which joining machines take the cluster's settings.
    pub settings: Option<Object>,
    pub proxy: Option<Object>,
    pub dns: Option<Object>,
    /// The names of the static Pods that are ready.
    pub ready: BTreeSet<String>,
    pub roster: Result<Roster, String>,
    /// A chore that this pass has attempted, after which the rest is out of date.
    pub chore: Option<String>,
}

impl Observation {
    pub fn view(&self) -> Option<&WorkloadState> {
        match self {
            Self::Seen(view) => Some(view),
            Self::Unreachable(_) => None,
        }
    }
}

pub async fn look(
    workload: &Server,
    etcd: &Etcd,
    machines: &[Arc<Object>],
) -> Result<WorkloadState> {
    let nodes = machines
        .iter()
        .filter_map(|machine| MachineView(machine).node_name())
        .map(str::to_owned)
        .collect();
    let keys = [
        kinds::CONFIG_MAP.key("kube-system", "kubeadm-config"),
        Kind::fixed("apps", "DaemonSet").key("kube-system", "kube-proxy"),
        Kind::fixed("apps", "Deployment").key("kube-system", "coredns"),
    ];

    let static_pods = async {
        workload
            .find(&kinds::POD, "kube-system", ListParams::default().labels("tier=control-plane"))
            .await
    };

    let objects = async {
        tokio::try_join!(
            workload.get(&keys[0]),
            workload.get(&keys[1]),
            workload.get(&keys[2]),
            static_pods
        )
    };
    let (settings, proxy, dns, pods) = tokio::time::timeout(DEADLINE, objects)
        .await
        .context("its API server does not answer")??;

    let ready =
        pods.iter().filter(|pod| pod.is_true(READY)).map(|it| it.name().to_owned()).collect();
    let roster = etcd.roster(workload, nodes).await.map_err(|error| format!("{error:#}"));
    Ok(WorkloadState { settings, proxy, dns, ready, roster, chore: None })
}
