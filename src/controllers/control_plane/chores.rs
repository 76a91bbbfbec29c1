//! Work in the control plane's own cluster: etcd's membership, kubeadm's settings, kube-proxy and
//! CoreDNS.

use std::fmt;

use anyhow::Result;
use serde_json::json;

use super::Family;
use super::observation::WorkloadState;
use crate::api::contract;
use crate::api::view::{ControlPlaneView, MachineView};
use crate::client::Server;
use crate::fleet::control_plane::quorum::{Departure, Peer, Roster, Silences};
use crate::kubeadm::etcd::Etcd;
use crate::kubeadm::{coredns, settings};
use crate::object::digest::digest;
use crate::object::{Json, Object, Write, edit, names};

const MANAGER: &str = "remuda-control-plane";

pub enum Chore {
    Etcd(String, Departure),
    Settings(Write),
    Proxy(Write),
    Dns(Write),
}

impl fmt::Display for Chore {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Etcd(name, Departure::MoveLeader { .. }) => {
                write!(out, "moving etcd's leadership off {name}")
            }
            Self::Etcd(name, Departure::Remove { .. }) => {
                write!(out, "removing the etcd member {name}")
            }
            Self::Settings(_) => write!(out, "updating kubeadm-config"),
            Self::Proxy(_) => write!(out, "updating kube-proxy"),
            Self::Dns(_) => write!(out, "updating CoreDNS"),
        }
    }
}

impl Chore {
    pub async fn carry_out(&self, workload: &Server, etcd: &Etcd) -> Result<()> {
        match self {
            Self::Etcd(_, departure) => etcd.carry_out(workload, departure).await,
            Self::Settings(write) => {
                match workload.write(&Write::Create(kubelet_access()), MANAGER, false).await {
                    Err(error) if !error.is_conflict() => Err(error.into()),
                    _ => Ok(workload.write(write, MANAGER, false).await.map(drop)?),
                }
            }
            Self::Proxy(write) | Self::Dns(write) => {
                Ok(workload.write(write, MANAGER, false).await.map(drop)?)
            }
        }
    }
}

/// Newer kubeadm gives API servers a narrower certificate for kubelets, and grants this only at
/// `init` and `upgrade`.
fn kubelet_access() -> Object {
    const RBAC: &str = "rbac.authorization.k8s.io";
    let mut binding = Object::new(
        &crate::object::Kind::fixed(RBAC, "ClusterRoleBinding")
            .key("", "kubeadm:apiserver-kubelet-client"),
        "v1",
    );
    binding.put(
        "/roleRef",
        json!({"apiGroup": RBAC, "kind": "ClusterRole", "name": "system:kubelet-api-admin"}),
    );
    binding.put("/subjects", json!([{"kind": "User", "name": "kube-apiserver-kubelet-client"}]));
    binding
}

pub fn due(family: &Family, view: &WorkloadState, silences: &Silences) -> Option<Chore> {
    if let Ok(roster) = &view.roster
        && let Some(chore) = membership(family, roster, silences)
    {
        return Some(chore);
    }
    if !contract::is_initialized(family.stored) {
        return None;
    }
    settings(family, view).or_else(|| proxy(family, view)).or_else(|| dns(family, view))
}

/// It has been drained, and no other hook still needs it.
pub fn is_at_the_hook(machine: &Object) -> bool {
    let view = MachineView(machine);
    machine.is_terminating()
        && view.is_at_pre_terminate_hook()
        && view.hooks(names::PRE_TERMINATE_HOOK).iter().all(|name| *name == names::ETCD_HOOK)
}

pub fn strangers<'a>(family: &Family, roster: &'a Roster) -> impl Iterator<Item = &'a Peer> {
    roster
        .peers
        .iter()
        .filter(|peer| !family.machines.iter().any(|machine| roster.peer_of(machine) == Some(peer)))
}

fn membership(family: &Family, roster: &Roster, silences: &Silences) -> Option<Chore> {
    let mut staying: Vec<&Object> = family
        .machines
        .iter()
        .filter(|machine| !machine.is_terminating())
        .map(|it| &**it)
        .collect();
    staying.sort_by_key(|machine| std::cmp::Reverse(machine.created()));

    let heirs: Vec<&Peer> = staying.iter().filter_map(|machine| roster.peer_of(machine)).collect();
    let leaving = family
        .machines
        .iter()
        .filter(|machine| is_at_the_hook(machine))
        .filter_map(|machine| roster.peer_of(machine));

    // A joining machine's member cannot always be told yet, and a healthy one may have a Machine
    // that is being restored.
    let is_anyone_joining =
        family.machines.iter().any(|machine| !MachineView(machine).has_joined());
    let abandoned = strangers(family, roster)
        .filter(|peer| silences.is_long(peer, family.now) && !is_anyone_joining);
    leaving
        .chain(abandoned)
        .find_map(|peer| Some(Chore::Etcd(peer.name.clone(), roster.departure(peer, &heirs)?)))
}

/// Only a control-plane machine that is about to join reads them, so a cluster at rest keeps what
/// it has.
fn settings(family: &Family, view: &WorkloadState) -> Option<Chore> {
    const DIGEST: &str = "remuda.dev/settings";
    let model = super::machines::model(family);
    let is_growing = model.members.len() < model.replicas as usize
        || model.members.iter().any(|member| member.is_outdated);

    let plane = ControlPlaneView(&family.wanted);
    let wanted =
        settings::of_cluster(plane.kubeadm_config(), family.cluster, plane.version()?).ok()?;
    let digest = digest(&wanted, 12);
    let map = view.settings.as_ref()?;
    if !is_growing || map.annotation(DIGEST) == Some(&digest) {
        return None;
    }

    let patch = json!({
        "metadata": {"annotations": {DIGEST: digest}},
        "data": {"ClusterConfiguration": crate::text::yaml::emit(&wanted)},
    });
    Some(Chore::Settings(Write::Patch(map.key(), patch)))
}

/// It may be no newer than any API server.
fn proxy(family: &Family, view: &WorkloadState) -> Option<Chore> {
    let version = reached_version(family)?;
    if family.stored.annotation(names::SKIP_KUBE_PROXY).is_some() {
        return None;
    }

    let set = view.proxy.as_ref()?;
    let pointer = image_pointer(set, "kube-proxy")?;
    let (current, _) = set.text(&pointer)?.rsplit_once("/kube-proxy")?;
    let config = ControlPlaneView(&family.wanted).kubeadm_config();
    let repository = config.text("/clusterConfiguration/imageRepository").unwrap_or(current);
    let image = format!("{repository}/kube-proxy:{}", version.replace('+', "_"));
    edit::patch(set, |set| set.put(&pointer, image)).map(Chore::Proxy)
}

/// After the machines, so that a rollout and a restart of the cluster's DNS do not coincide.
fn dns(family: &Family, view: &WorkloadState) -> Option<Chore> {
    if reached_version(family).is_none() || family.stored.annotation(names::SKIP_COREDNS).is_some()
    {
        return None;
    }

    let deployment = view.dns.as_ref()?;
    let pointer = image_pointer(deployment, "coredns")?;
    let config = ControlPlaneView(&family.wanted).kubeadm_config();
    let image = coredns::image(config, deployment.text(&pointer)?)?;
    edit::patch(deployment, |deployment| deployment.put(&pointer, image)).map(Chore::Dns)
}

/// The control plane's version, once every machine has it.
fn reached_version<'a>(family: &'a Family) -> Option<&'a str> {
    let wanted = ControlPlaneView(&family.wanted).version();
    if family.machines.iter().all(|it| MachineView(it).version() == wanted) { wanted } else { None }
}

fn image_pointer(workload: &Object, container: &str) -> Option<String> {
    const CONTAINERS: &str = "/spec/template/spec/containers";
    let index = workload.items(CONTAINERS).iter().position(|it| it["name"] == container)?;
    Some(format!("{CONTAINERS}/{index}/image"))
}
