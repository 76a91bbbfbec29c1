//! Empties a Node through evictions, so that disruption budgets apply.

use std::collections::BTreeSet;

use anyhow::Result;
use futures::future::join_all;
use jiff::Timestamp;
use kube::api::ListParams;
use serde_json::json;

use crate::client::{ApiError, Cache, Server};
use crate::fleet::eviction::{Fate, Rules, fate, is_unreachable};
use crate::object::{Json, Key, Kind, Object, edit, kinds};
use crate::text::plural::abridged;

const DAEMON_SET: Kind = Kind::fixed("apps", "DaemonSet");
const ATTACHMENT: Kind = Kind::fixed("storage.k8s.io", "VolumeAttachment");
const VOLUME: Kind = Kind::fixed("", "PersistentVolume");
const MAX_NAMED: usize = 3;

struct Occupant {
    pod: Object,
    fate: Fate,
    order: i32,
}

async fn occupants(
    server: &Server,
    node: &Object,
    rules: &Rules,
) -> Result<Vec<Occupant>, ApiError> {
    let pods = server
        .find(
            &kinds::POD,
            "",
            ListParams::default().fields(&format!("spec.nodeName={}", node.name())),
        )
        .await?;
    let owners: BTreeSet<Key> = pods
        .iter()
        .filter_map(Object::controller)
        .filter(|owner| owner.kind == DAEMON_SET)
        .collect();

    let mut daemon_sets = BTreeSet::new();
    for key in owners {
        if server.get(&key).await?.is_some() {
            daemon_sets.insert(key);
        }
    }

    let mut namespaces = Vec::new();
    if rules.need_namespaces() {
        namespaces = server.find(&kinds::NAMESPACE, "", ListParams::default()).await?;
    }
    let with_fate = |pod: Object| {
        let rule = rules.on(&pod, &namespaces);
        let fate = fate(&pod, node, rule, |owner| daemon_sets.contains(owner), Timestamp::now());
        Occupant { pod, fate, order: rule.and_then(|rule| rule.order).unwrap_or_default() }
    };
    Ok(pods.into_iter().map(with_fate).collect())
}

/// Returns what is still in the way.
pub async fn drain(
    workload: &Cache,
    node: &Object,
    rules: &Rules,
    manager: &str,
) -> Result<Option<String>> {
    if let Some(write) = edit::patch(node, |node| node.put("/spec/unschedulable", true)) {
        workload.write(&write, manager).await?;
    }

    let server = &workload.server;
    let occupants = occupants(server, node, rules).await?;
    let due = occupants.iter().filter(|it| it.fate != Fate::Stays).map(|it| it.order).min();
    let batch = occupants.iter().filter(|it| Some(it.order) == due);
    let attempts = batch.map(|it| clear(server, node, &it.pod, &it.fate));
    Ok(summary(join_all(attempts).await.into_iter().flatten().collect()))
}

/// Returns why the Pod is still in the way.
async fn clear(server: &Server, node: &Object, pod: &Object, fate: &Fate) -> Option<String> {
    let key = pod.identity();
    match fate {
        Fate::Stays => return None,
        Fate::Finishes => return Some(format!("{key} has yet to finish")),
        Fate::Leaving => return Some(format!("{key} is shutting down")),
        Fate::Evicted => {}
    }

    let mut eviction = json!({
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": key.name, "namespace": key.namespace},
        // A Pod of the same name may have come back on another Node.
        "deleteOptions": {"preconditions": {"uid": pod.uid()}},
    });
    if is_unreachable(node) {
        eviction["deleteOptions"]["gracePeriodSeconds"] = json!(1);
    }

    match server.post(key, "eviction", &eviction).await {
        Ok(_) => Some(format!("{key} is shutting down")),
        Err(error) if error.is_not_found() => None,
        Err(error) => {
            let cause = error.causes().first().map_or(error.to_string(), |it| it.message.clone());
            Some(format!("{key} cannot be evicted: {cause}"))
        }
    }
}

/// The volumes of Pods that stay on the Node never detach, and are not waited for.
pub async fn attached_volumes(
    server: &Server,
    node: &Object,
    rules: &Rules,
) -> Result<Option<String>> {
    if is_unreachable(node) {
        return Ok(None);
    }
    let mut attachments = server.find(&ATTACHMENT, "", ListParams::default()).await?;
    attachments.retain(|attachment| {
        attachment.value("/spec/nodeName") == node.name() && attachment.flag("/status/attached")
    });

    let by_volume = attachments.iter().map(|attachment| {
        attachment.text("/spec/source/persistentVolumeName").unwrap_or(attachment.name())
    });
    let by_handle =
        node.items("/status/volumesAttached").iter().filter_map(|volume| volume.text("/name"));
    let mut attached: BTreeSet<String> = by_volume.chain(by_handle).map(str::to_owned).collect();
    if attached.is_empty() {
        return Ok(None);
    }

    let mut claims = BTreeSet::new();
    for Occupant { pod, .. } in
        occupants(server, node, rules).await?.iter().filter(|it| it.fate == Fate::Stays)
    {
        let names = pod
            .items("/spec/volumes")
            .iter()
            .filter_map(|volume| volume.text("/persistentVolumeClaim/claimName"));
        claims.extend(names.map(|name| (pod.namespace().to_owned(), name.to_owned())));
    }

    let mut volumes = Vec::new();
    if !claims.is_empty() {
        volumes = server.find(&VOLUME, "", ListParams::default()).await?;
    }
    for volume in volumes {
        let text = |pointer: &str| volume.text(pointer).unwrap_or_default().to_owned();
        if claims.contains(&(text("/spec/claimRef/namespace"), text("/spec/claimRef/name"))) {
            attached.remove(volume.name());
            attached.remove(&format!(
                "kubernetes.io/csi/{}^{}",
                text("/spec/csi/driver"),
                text("/spec/csi/volumeHandle")
            ));
        }
    }
    Ok(summary(attached.into_iter().map(|volume| format!("{volume} is attached")).collect()))
}

fn summary(obstacles: Vec<String>) -> Option<String> {
    if obstacles.is_empty() { None } else { Some(abridged(&obstacles, MAX_NAMED, "; ")) }
}
