//! Finds instances that no Machine owns. Removing them is opt-in, late, and only from complete lists.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use super::intent::Intent;
use super::subject;
use crate::actuator::Port;
use crate::actuator::protocol::{Instance, Operation, Request, State};
use crate::api::actuated::{Disposal, Policy};
use crate::api::event::event;
use crate::api::{Json, Kind, Object, contract, kinds};
use crate::live::{Cache, Live, Write};

const EVERY: Duration = Duration::from_secs(600);

/// By provider ID, since when.
type Suspects = BTreeMap<String, Instant>;

pub async fn watch_for(cache: Cache, kind: Kind, port: Port, grace: Option<Duration>) {
    let mut suspects = Suspects::new();
    loop {
        if let Err(error) = sweep(&cache, &kind, &port, grace, &mut suspects).await {
            tracing::warn!("cannot look for orphaned {} instances: {error:#}", kind.name);
        }
        tokio::time::sleep(grace.map_or(EVERY, |grace| (grace / 2).clamp(Duration::from_millis(200), EVERY))).await;
    }
}

/// One request for each different template, since each may lead to another account or region.
fn scopes(live: &Live, kind: &Kind) -> Vec<(Request, Policy)> {
    let scope = |template: &Object| {
        let spec = &template["spec"]["template"]["spec"];
        let request = subject::request(spec, template.namespace(), live).ok()?;
        let policy = spec.typed::<Disposal>("/disposal").unwrap_or_default().policy;
        Some((json!([request.program, request.parameters, request.credentials, policy]).to_string(), (request, policy)))
    };
    let templates = live.of_kind(&Kind::new(&kind.group, &format!("{}Template", kind.name)));
    templates
        .filter(|template| live.remit.has_namespace(template.namespace()))
        .filter_map(|template| scope(template))
        .collect::<BTreeMap<String, _>>()
        .into_values()
        .collect()
}

fn unowned(live: &Live, kind: &Kind, found: &mut BTreeMap<String, (Instance, Request, Policy)>) {
    let mut pending = BTreeSet::new();
    for owner in live.of_kind(kind).chain(live.of_kind(&kinds::MACHINE)) {
        match contract::provider_id(owner) {
            Some(id) => drop(found.remove(id)),
            None => pending.extend(Intent::of(owner).map(|intent| intent.identity)),
        }
    }
    found.retain(|_, (instance, ..)| instance.identity.as_ref().is_some_and(|identity| !pending.contains(identity)));
}

async fn sweep(
    cache: &Cache,
    kind: &Kind,
    port: &Port,
    grace: Option<Duration>,
    suspects: &mut Suspects,
) -> Result<()> {
    let mut found: BTreeMap<String, (Instance, Request, Policy)> = BTreeMap::new();
    for (request, policy) in cache.read(|live| scopes(live, kind)) {
        let live = port
            .list(&request)
            .await?
            .into_iter()
            .filter(|it| !it.released && !matches!(it.state, State::Absent | State::Deleting));
        for instance in live {
            // Where templates disagree, the disposal that keeps the most wins.
            let id = instance.provider_id.clone().unwrap_or_default();
            if found.get(&id).is_none_or(|(.., other)| (*other as u8) < policy as u8) {
                found.insert(id, (instance, request.clone(), policy));
            }
        }
    }
    cache.read(|live| unowned(live, kind, &mut found));
    let fresh = cache.afresh();
    if !found.is_empty() {
        // Listed after the instances, so that an owner cannot be newer than the list.
        fresh.follow_kinds(&[kind.clone(), kinds::MACHINE, kinds::CLUSTER]).await?;
        fresh.read(|live| unowned(live, kind, &mut found));
    }
    suspects.retain(|id, _| found.contains_key(id));
    for (id, (instance, request, policy)) in found {
        let path = instance.cluster.clone().unwrap_or_default();
        let key = path.split_once('/').map(|(namespace, name)| kinds::CLUSTER.key(namespace, name));
        let cluster = key.and_then(|key| fresh.read(|live| live.get(&key).cloned()));
        let tell = async |reason: &str, message: String| {
            tracing::warn!("{}", crate::report::printable(&message));
            if let Some(cluster) = &cluster {
                cache
                    .server
                    .write(
                        &Write::Create(event(cluster, true, reason, &message, Timestamp::now())),
                        "remuda-orphans",
                        false,
                    )
                    .await
                    .ok();
            }
        };
        if !suspects.contains_key(&id) {
            tell("OrphanFound", format!("the instance {id} of the cluster {path} belongs to no Machine here")).await;
        }
        // Its Cluster may have moved to another management cluster, or be on its way here.
        let is_ours = cluster.as_ref().is_some_and(|cluster| {
            !contract::is_paused(cluster, Some(cluster)) && fresh.read(|live| live.may_reconcile(&cluster.key()))
        });
        let since = suspects
            .entry(id.clone())
            .and_modify(|since| *since = if is_ours { *since } else { Instant::now() })
            .or_insert_with(Instant::now);
        let operation = match policy {
            _ if !is_ours || grace.is_none_or(|grace| since.elapsed() < grace) => continue,
            Policy::Delete => Operation::Delete,
            Policy::Stop => Operation::Stop,
            Policy::Retain => continue,
        };
        let (identity, name) = (instance.identity.unwrap_or_default(), instance.name.unwrap_or_default());
        port.call(operation, &Request { identity, name, cluster: path, provider_id: Some(id.clone()), ..request })
            .await?;
        tell("OrphanRemoved", format!("the orphaned instance {id} got the disposal {policy:?}")).await;
    }
    Ok(())
}
