//! Clusters: ties the providers' objects in, fills the endpoint, sums up, and tears down in order.
//!
//! A part that another Cluster is built on is neither claimed nor deleted.

mod status;
mod teardown;

use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use crate::api::contract;
use crate::api::types::cluster::Endpoint;
use crate::api::view::ClusterView;
use crate::live::Live;
use crate::object::condition::is_midway;
use crate::object::{Json, Key, Object, edit, names};
use crate::reconcile::{Controller, Decision, Found, Next, Runner};

pub struct Clusters {
    pub runner: Runner,
}

impl Controller for Clusters {
    fn affected(&self, changed: &Object, live: &Live) -> Vec<Key> {
        live.built_on(changed.identity())
            .map(|cluster| cluster.key())
            .chain(changed.cluster())
            .collect()
    }

    async fn reconcile(&self, key: &Key) -> Result<Next> {
        self.runner
            .act(key, |live, now| {
                live.get(key).map_or_else(Decision::default, |cluster| decide(cluster, live, now))
            })
            .await
    }
}

fn decide(cluster: &Object, live: &Live, now: Timestamp) -> Decision {
    if let Some(write) = edit::patch(cluster, |it| it.add_finalizer(names::CLUSTER_FINALIZER)) {
        return Decision::write(write);
    }
    if contract::is_paused(cluster, Some(cluster)) {
        return super::paused(cluster, now);
    }

    let mut decision = Decision::default();
    let parts = Parts {
        infrastructure: ClusterView(cluster).infrastructure().map(|key| decision.find(live, &key)),
        control_plane: ClusterView(cluster).control_plane().map(|key| decision.find(live, &key)),
    };
    for part in parts.infrastructure().into_iter().chain(parts.control_plane()) {
        if !is_anothers(cluster, part.identity(), live) {
            // Providers wait for this owner, even where another tool controls their object.
            decision.writes.extend(edit::patch(part, |part| {
                part.set_label(names::CLUSTER_NAME, cluster.name());
                part.set_owner(cluster, false);
            }));
        }
    }

    let mut wait = None;
    if cluster.is_terminating() {
        wait = teardown::step(cluster, live, &mut decision);
        if wait.is_none() {
            decision.writes.extend(edit::release(cluster, names::CLUSTER_FINALIZER));
            return decision;
        }
    } else if contract::endpoint(cluster).is_none()
        && let Some(endpoint) = parts.endpoint()
    {
        let fill =
            |cluster: &mut Object| cluster.put("/spec/controlPlaneEndpoint", json!(endpoint));
        decision.writes.extend(edit::patch(cluster, fill));
        return decision;
    }

    let status = status::of(cluster, live, &parts, wait.as_ref(), now);
    decision.is_midway = is_midway(cluster, &status.conditions);
    // Providers wait for these two, so they do not wait for the counters.
    if json!(status.initialization) != *cluster.value("/status/initialization") {
        decision.writes.extend(edit::status(cluster, &status));
    } else {
        decision.summaries.extend(edit::status(cluster, &status));
    }
    decision
}

/// What a Cluster is built on. Each is `None` where it names no such object.
struct Parts<'a> {
    infrastructure: Option<Found<'a>>,
    control_plane: Option<Found<'a>>,
}

impl Parts<'_> {
    fn infrastructure(&self) -> Option<&Object> {
        self.infrastructure.as_ref()?.object()
    }

    fn control_plane(&self) -> Option<&Object> {
        self.control_plane.as_ref()?.object()
    }

    fn endpoint(&self) -> Option<Endpoint> {
        let infrastructure = self.infrastructure().filter(|it| contract::is_provisioned(it));
        let control_plane = self.control_plane().filter(|it| contract::is_initialized(it));
        infrastructure.into_iter().chain(control_plane).find_map(contract::endpoint)
    }
}

/// Of the Clusters that name one object, it belongs to the oldest of those that stay, or else to
/// the oldest.
fn is_anothers(cluster: &Object, part: &Key, live: &Live) -> bool {
    let claim = |user: &&Arc<Object>| (user.is_terminating(), user.created(), user.key());
    let first = live.built_on(part).min_by_key(claim);
    first.is_some_and(|first| first.identity() != cluster.identity())
}
