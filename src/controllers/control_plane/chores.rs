//! Work in the control plane's own cluster: etcd's membership, kubeadm's settings, kube-proxy and
//! CoreDNS.

use std::fmt;

use anyhow::Result;
use serde_json::json;

use super::Family;
use super::observation::WorkloadState;
use crate::api::contract;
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
    let membership =
        view.roster.as_ref().ok().and_then(|roster| membership(family, roster, silences));
    let is_up = contract::is_initialized(family.stored);
    membership.or_else(|| {
        [settings, proxy, dns].into_iter().filter(|_| is_up).find_map(|chore| chore(family, view))
    })
}

/// It has been drained, and no other hook still needs it.
pub fn is_at_the_hook(machine: &Object) -> bool {
    let mut hooks = machine
        .entries("/metadata/annotations")
        .filter(|(name, _)| name.starts_with(names::PRE_TERMINATE_HOOK));
    let is_waiting = machine
        .condition("Deleting")
        .is_some_and(|deleting| deleting.reason == "WaitingForPreTerminateHook");
    machine.is_terminating() && is_waiting && hooks.all(|(name, _)| name == names::ETCD_HOOK)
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
    staying.sort_by_key(|machine| std::cmp::Reverse(machine.time("/metadata/creationTimestamp")));
    let heirs: Vec<&Peer> = staying.iter().filter_map(|machine| roster.peer_of(machine)).collect();
    let leaving = family
        .machines
        .iter()
        .filter(|machine| is_at_the_hook(machine))
        .filter_map(|machine| roster.peer_of(machine));
    // A joining machine's member cannot always be told yet, and a healthy one may have a Machine
    // that is being restored.
    let is_anyone_joining =
        family.machines.iter().any(|machine| machine["status"]["nodeRef"].is_null());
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
    let wanted = settings::of_cluster(
        &family.wanted["spec"]["kubeadmConfigSpec"],
        family.cluster,
        family.wanted.text("/spec/version")?,
    )
    .ok()?;
    let (map, digest) = (view.settings.as_ref()?, digest(&wanted, 12));
    let plane = super::machines::model(family);
    let is_growing = plane.members.len() < plane.replicas as usize
        || plane.members.iter().any(|member| member.is_outdated);
    let patch = json!({"metadata": {"annotations": {DIGEST: digest}}, "data": {"ClusterConfiguration": crate::text::yaml::emit(&wanted)}});
    (is_growing && map.annotation(DIGEST) != Some(&digest))
        .then(|| Chore::Settings(Write::Patch(map.key(), patch)))
}

/// It may be no newer than any API server.
fn proxy(family: &Family, view: &WorkloadState) -> Option<Chore> {
    let (set, version) = (view.proxy.as_ref()?, family.wanted.text("/spec/version")?);
    let is_due = family.stored.annotation(names::SKIP_KUBE_PROXY).is_none()
        && family.machines.iter().all(|it| it["spec"]["version"] == version);
    let index = set
        .items("/spec/template/spec/containers")
        .iter()
        .position(|container| container["name"] == "kube-proxy")?;
    let pointer = format!("/spec/template/spec/containers/{index}/image");
    let (repository, _) = set.text(&pointer)?.rsplit_once("/kube-proxy")?;
    let repository = family
        .wanted
        .text("/spec/kubeadmConfigSpec/clusterConfiguration/imageRepository")
        .unwrap_or(repository);
    edit::patch(set, |set| {
        set.put(&pointer, format!("{repository}/kube-proxy:{}", version.replace('+', "_")))
    })
    .filter(|_| is_due)
    .map(Chore::Proxy)
}

/// After the machines, so that a rollout and a restart of the cluster's DNS do not coincide.
fn dns(family: &Family, view: &WorkloadState) -> Option<Chore> {
    let (deployment, version) = (view.dns.as_ref()?, family.wanted.text("/spec/version")?);
    let is_due = family.stored.annotation(names::SKIP_COREDNS).is_none()
        && family.machines.iter().all(|it| it["spec"]["version"] == version);
    let containers = deployment.items("/spec/template/spec/containers");
    let index = containers.iter().position(|container| container["name"] == "coredns")?;
    let pointer = format!("/spec/template/spec/containers/{index}/image");
    let image =
        coredns::image(&family.wanted["spec"]["kubeadmConfigSpec"], deployment.text(&pointer)?)?;
    edit::patch(deployment, |deployment| deployment.put(&pointer, image))
        .filter(|_| is_due)
        .map(Chore::Dns)
}
