//! MachinePools. The provider makes, picks and replaces the instances. This ties its objects in,
//! and keeps Nodes and Machines in step with its list.

mod members;

use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;

use super::workload::Workloads;
use crate::api::contract;
use crate::api::types::machine::{MachineInitialization, NodeRef};
use crate::api::types::machine_pool::MachinePoolStatus;
use crate::api::types::pool::Counts;
use crate::api::view::PoolView;
use crate::live::Live;
use crate::object::condition::{Conditions, DELETING, READY};
use crate::object::{Json, Key, Object, Write, edit, kinds, names, reference};
use crate::reconcile::{Controller, Decision, Next, Runner};

const BOOTSTRAP: &str = "/spec/template/spec/bootstrap/configRef";
const INFRASTRUCTURE: &str = "/spec/template/spec/infrastructureRef";
const DATA_SECRET: &str = "/spec/template/spec/bootstrap/dataSecretName";
const PROVIDER_IDS: &str = "/spec/providerIDList";

pub struct MachinePools {
    pub runner: Runner,
    pub workloads: Arc<Workloads>,
}

impl Controller for MachinePools {
    fn affected(&self, changed: &Object, live: &Live) -> Vec<Key> {
        let concerns = |pool: &&Arc<Object>| {
            let uses_it = [BOOTSTRAP, INFRASTRUCTURE]
                .iter()
                .any(|at| reference::target(pool, at) == Some(changed.key()));
            uses_it || changed.cluster().is_some() && changed.cluster() == pool.cluster()
        };
        let pools = live.in_namespace(&kinds::MACHINE_POOL, changed.namespace());
        pools.filter(concerns).map(|pool| pool.key()).collect()
    }

    async fn reconcile(&self, key: &Key) -> Result<Next> {
        let cache = &self.runner.cache;
        let Some(pool) = cache.read(|live| live.get(key).cloned()) else { return Ok(None) };
        let Some(cluster) = pool.cluster() else { return Ok(None) };
        let is_paused =
            cache.read(|live| contract::is_paused(&pool, live.get(&cluster).map(Arc::as_ref)));

        let mut nodes = None;
        if let Some(workload) = self.workloads.get(&cluster).ok().filter(|_| !is_paused) {
            let has_machines = !cache.read(|live| live.machines(key)).is_empty();
            let is_empty = cache.read(|live| is_taken_apart(&pool, live));
            let (writes, found) =
                workload.read(|live| members::nodes(&pool, live, has_machines, is_empty));
            for write in &writes {
                workload.write(write, self.runner.manager).await?;
            }
            nodes = Some(found);
        }

        let decide = |live: &Live, now: Timestamp| match live.get(key) {
            // What was observed above is about this version. A newer one brings another look.
            Some(current) if current.resource_version() == pool.resource_version() => {
                decide(current, live, nodes.as_deref(), now)
            }
            _ => Decision::default(),
        };
        self.runner.act(key, decide).await
    }
}

/// Whether it is being deleted, and its provider has taken its instances away.
fn is_taken_apart(pool: &Object, live: &Live) -> bool {
    let is_gone = |key: Key| live.listed.contains(&key.kind) && live.get(&key).is_none();
    pool.is_terminating() && reference::target(pool, INFRASTRUCTURE).is_none_or(is_gone)
}

/// `nodes` is `None` while the cluster cannot be reached.
fn decide(pool: &Object, live: &Live, nodes: Option<&[Arc<Object>]>, now: Timestamp) -> Decision {
    let cluster = live.cluster_of(pool);
    if contract::is_paused(pool, cluster) {
        return super::paused(pool, now);
    }
    let mut decision = Decision::default();
    let keys = [BOOTSTRAP, INFRASTRUCTURE].map(|at| reference::target(pool, at));
    if pool.is_terminating() {
        tear_down(pool, &keys, live, nodes, &mut decision);
        return decision;
    }

    let found = keys.map(|key| key.map(|key| decision.find(live, &key)));
    let [bootstrap, infrastructure] = found.each_ref().map(|part| part.as_ref()?.object());
    for part in [bootstrap, infrastructure].into_iter().flatten() {
        decision.writes.extend(edit::patch(part, |part| {
            part.set_label(names::CLUSTER_NAME, pool.text("/spec/clusterName").unwrap_or_default());
            part.set_owner(pool, true);
        }));
    }

    let provisioned = infrastructure.filter(|it| contract::is_provisioned(it));
    let own = edit::patch(pool, |pool| {
        pool.add_finalizer(names::POOL_FINALIZER);
        cluster.into_iter().for_each(|cluster| pool.join(cluster));
        if let Some(name) = bootstrap.and_then(contract::data_secret) {
            pool.put(DATA_SECRET, name);
        }
        // An empty list beside a count is a provider that has not looked yet, and deletes no Node.
        let is_sure = |it: &&Object| {
            !it.items(PROVIDER_IDS).is_empty()
                || PoolView(it).reported_replicas().unwrap_or_default() == 0
        };
        if let Some(source) = provisioned.filter(is_sure) {
            pool.mirror(PROVIDER_IDS, source.at(PROVIDER_IDS));
        }
    });
    if let Some(write) = own {
        decision.writes.push(write);
        return decision;
    }

    if let Some(infrastructure) = infrastructure {
        members::machines(pool, infrastructure, live, &mut decision);
    }
    let lack = found.iter().flatten().find_map(|part| part.lack());
    decision.summaries.extend(status(pool, provisioned, lack, nodes, now));
    decision
}

fn tear_down(
    pool: &Object,
    parts: &[Option<Key>; 2],
    live: &Live,
    nodes: Option<&[Arc<Object>]>,
    decision: &mut Decision,
) {
    let left = parts.iter().flatten().filter(|key| !decision.dispose(live, key)).count();
    let machines = live.machines(pool.identity());
    for machine in machines.iter().filter(|_| left == 0) {
        decision.delete(machine);
    }
    // Nobody can delete the Nodes of a cluster that cannot be reached, and it may be gone for good.
    if left == 0 && machines.is_empty() && nodes.is_none_or(<[Arc<Object>]>::is_empty) {
        decision.writes.extend(edit::release(pool, names::POOL_FINALIZER));
    }
}

fn status(
    pool: &Object,
    provisioned: Option<&Object>,
    lack: Option<String>,
    nodes: Option<&[Arc<Object>]>,
    now: Timestamp,
) -> Option<Write> {
    let wanted = PoolView(pool).replicas();
    let replicas = provisioned.and_then(|it| PoolView(it).reported_replicas()).unwrap_or_default();
    let is_ready = |node: &&Arc<Object>| {
        node.items("/status/conditions")
            .iter()
            .any(|it| it["type"] == READY && it["status"] == "True")
    };
    let ready = match nodes {
        Some(nodes) => nodes.iter().filter(is_ready).count() as u32,
        None => PoolView(pool).ready_replicas().unwrap_or_default(),
    };
    let names: Vec<&str> = match nodes {
        Some(nodes) => nodes.iter().map(|node| node.name()).collect(),
        None => pool.items("/status/nodeRefs").iter().filter_map(|it| it.text("/name")).collect(),
    };

    let mut conditions = Conditions::of(pool, now);
    let waiting = Some("waiting for its provider".to_owned()).filter(|_| provisioned.is_none());
    conditions.require("InfrastructureReady", "Ready", lack.or(waiting).as_deref());
    conditions.activity(DELETING, None);
    conditions.activity("Paused", None);

    let phase = match ready.cmp(&wanted) {
        _ if provisioned.is_none() => "Provisioning",
        std::cmp::Ordering::Less => "ScalingUp",
        std::cmp::Ordering::Equal => "Running",
        std::cmp::Ordering::Greater => "ScalingDown",
    };
    let status = MachinePoolStatus {
        phase: phase.to_owned(),
        initialization: MachineInitialization {
            bootstrap_data_secret_created: pool.has(DATA_SECRET),
            infrastructure_provisioned: provisioned.is_some(),
        },
        node_refs: names.into_iter().map(|name| NodeRef { name: name.to_owned() }).collect(),
        // Only its provider knows which instances are outdated.
        counts: Counts {
            replicas,
            ready_replicas: ready,
            available_replicas: ready,
            up_to_date_replicas: replicas,
        },
        conditions: conditions.finish(),
        observed_generation: pool.generation(),
    };
    edit::status(pool, &status)
}
