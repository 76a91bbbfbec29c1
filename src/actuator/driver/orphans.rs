//! Finds instances that no Machine owns.
//! Removing them is opt-in, late, and only from complete lists.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use super::intent::{Intent, brand};
use super::subject;
use crate::actuator::Port;
use crate::actuator::protocol::{Instance, Operation, Request, State};
use crate::api::contract;
use crate::api::types::actuated::{Disposal, Policy};
use crate::client::Cache;
use crate::live::Live;
use crate::object::event::event;
use crate::object::{Json, Kind, Object, Write, kinds};
use crate::text::printable;

const EVERY: Duration = Duration::from_secs(600);

struct Sweeper {
    cache: Cache,
    kind: Kind,
    port: Port,
    grace: Option<Duration>,
    /// By provider ID, since when.
    suspects: BTreeMap<String, Instant>,
    /// The identities that objects here have had.
    /// They prove an instance to be ours where it has no brand.
    known: BTreeSet<String>,
}

/// An instance, the request that listed it, and the disposal that keeps the most of those that may
/// be meant for it.
struct Sighting {
    instance: Instance,
    request: Request,
    policy: Policy,
}

/// By provider ID.
type Sightings = BTreeMap<String, Sighting>;

pub async fn watch_for(cache: Cache, kind: Kind, port: Port, grace: Option<Duration>) {
    let mut sweeper =
        Sweeper { cache, kind, port, grace, suspects: BTreeMap::new(), known: BTreeSet::new() };
    loop {
        if let Err(error) = sweeper.sweep().await {
            tracing::warn!(
                "cannot look for orphaned {} instances: {}",
                sweeper.kind.name,
                printable(&format!("{error:#}"))
            );
        }
        tokio::time::sleep(
            grace.map_or(EVERY, |grace| (grace / 2).clamp(Duration::from_millis(200), EVERY)),
        )
        .await;
    }
}

/// One request for each different template, since each may lead to another account or region.
///
/// Also the disposal that keeps the most among the templates that cannot be asked.
/// Any instance may be theirs.
fn scopes(live: &Live, kind: &Kind) -> (Vec<(Request, Policy)>, Policy) {
    let mut scopes = BTreeMap::new();
    let mut unasked = Policy::Delete;
    let templates = live.of_kind(&Kind::new(&kind.group, &format!("{}Template", kind.name)));
    for template in templates.filter(|template| live.scope.has_namespace(template.namespace())) {
        let spec = template.value("/spec/template/spec");
        let policy =
            spec.typed::<Disposal>("/disposal").map_or(Policy::Retain, |disposal| disposal.policy);
        match subject::request(spec, template.namespace(), live) {
            Ok(request) => {
                let alike =
                    json!([request.program, request.parameters, request.credentials, policy])
                        .to_string();
                scopes.insert(alike, (request, policy));
            }
            Err(_) if keeps_more(policy, unasked) => unasked = policy,
            Err(_) => {}
        }
    }
    (scopes.into_values().collect(), unasked)
}

fn keeps_more(one: Policy, other: Policy) -> bool {
    one as u8 > other as u8
}

impl Sweeper {
    async fn sweep(&mut self) -> Result<()> {
        let mut found = Sightings::new();
        let (scopes, unasked) = self.cache.read(|live| scopes(live, &self.kind));
        for (request, policy) in scopes {
            let listed = self.port.list(&request).await?.into_iter();
            for instance in listed
                .filter(|it| !it.released && !matches!(it.state, State::Absent | State::Deleting))
            {
                // Its Machine would not be listed.
                let namespace = instance.cluster.as_deref().and_then(|path| path.split_once('/'));
                if namespace
                    .is_some_and(|(it, _)| !self.cache.read(|live| live.scope.has_namespace(it)))
                {
                    continue;
                }
                let id = instance.provider_id.clone().unwrap_or_default();
                if found.get(&id).is_none_or(|other| keeps_more(policy, other.policy)) {
                    found.insert(id, Sighting { instance, request: request.clone(), policy });
                }
            }
        }

        let listed: BTreeSet<&String> =
            found.values().filter_map(|it| it.instance.identity.as_ref()).collect();
        self.known.retain(|identity| listed.contains(identity));
        self.cache.clone().read(|live| self.drop_owned(live, &mut found))?;
        let fresh = self.cache.afresh();
        if !found.is_empty() {
            // Listed after the instances, so that an owner cannot be newer than the list.
            fresh.follow_kinds(&[self.kind.clone(), kinds::MACHINE, kinds::CLUSTER]).await?;
            fresh.read(|live| self.drop_owned(live, &mut found))?;
        }

        self.suspects.retain(|id, _| found.contains_key(id));
        for (id, mut orphan) in found {
            if keeps_more(unasked, orphan.policy) {
                orphan.policy = Policy::Retain;
            }
            self.attend(&fresh, id, orphan).await;
        }
        Ok(())
    }

    fn drop_owned(&mut self, live: &Live, found: &mut Sightings) -> Result<()> {
        let mut pending = BTreeSet::new();
        for owner in live.of_kind(&self.kind).chain(live.of_kind(&kinds::MACHINE)) {
            let identity = Intent::of(owner).map(|intent| intent.map(|intent| intent.identity));
            self.known.extend(identity.clone().ok().flatten());
            match contract::provider_id(owner) {
                Some(id) => drop(found.remove(id)),
                None => pending.extend(
                    identity.map_err(|damage| anyhow::anyhow!("{}: {damage}", owner.key()))?,
                ),
            }
        }

        found.retain(|_, it| {
            it.instance.identity.as_ref().is_some_and(|identity| !pending.contains(identity))
        });
        Ok(())
    }

    /// Whatever goes wrong with one orphan is said, and keeps no other from its turn.
    async fn attend(
        &mut self,
        fresh: &Cache,
        id: String,
        Sighting { instance, request, policy }: Sighting,
    ) {
        let path = instance.cluster.unwrap_or_default();
        let identity = instance.identity.unwrap_or_default();
        let key = path.split_once('/').map(|(namespace, name)| kinds::CLUSTER.key(namespace, name));
        let cluster = key.and_then(|key| fresh.read(|live| live.get(&key).cloned()));
        // A claim on a host is an annotation in this very management cluster.
        let is_made_here = self.kind == kinds::SSH_MACHINE
            || self.known.contains(&identity)
            || cluster
                .as_deref()
                .and_then(|cluster| brand(cluster).ok())
                .is_some_and(|brand| identity.ends_with(&brand));

        if !self.suspects.contains_key(&id) {
            let doubt = if is_made_here {
                ""
            } else {
                "; another installation may have made it, so it is never removed"
            };
            let message = format!(
                "the instance {id} of the cluster {path} belongs to no Machine here{doubt}"
            );
            self.tell(cluster.as_deref(), "OrphanFound", &message).await;
        }

        // Its Cluster may have moved to another management cluster, or be on its way here.
        let is_ours = is_made_here
            && cluster.as_ref().is_some_and(|cluster| {
                !contract::is_paused(cluster, Some(cluster))
                    && fresh.read(|live| live.may_reconcile(&cluster.key()))
            });
        let since = match self.suspects.get(&id) {
            Some(since) if is_ours => *since,
            _ => Instant::now(),
        };
        self.suspects.insert(id.clone(), since);

        let operation = match policy {
            _ if !is_ours || self.grace.is_none_or(|grace| since.elapsed() < grace) => return,
            Policy::Delete => Operation::Delete,
            Policy::Stop => Operation::Stop,
            Policy::Retain => return,
        };
        let name = instance.name.unwrap_or_default();
        let request =
            Request { identity, name, cluster: path, provider_id: Some(id.clone()), ..request };
        let (reason, message) = match self.port.call(operation, &request).await {
            Ok(_) => {
                ("OrphanRemoved", format!("the orphaned instance {id} got the disposal {policy:?}"))
            }
            Err(failure) => ("OrphanStays", format!("the orphaned instance {id} stays: {failure}")),
        };
        self.tell(cluster.as_deref(), reason, &message).await;
    }

    async fn tell(&self, cluster: Option<&Object>, reason: &str, message: &str) {
        tracing::warn!("{}", printable(message));
        if let Some(cluster) = cluster {
            let news = Write::Create(event(cluster, true, reason, message, Timestamp::now()));
            self.cache.server.write(&news, "remuda-orphans", false).await.ok();
        }
    }
}
