//! Machines: ties the providers' objects and the Node together, and takes them apart in order.
//!
//! The finalizer stays until both parts are gone, so no server outlives its Machine.

mod drain;
mod node;
mod parts;
mod status;
mod teardown;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use self::teardown::{Attempts, Chore};
use super::workload::{NodeView, Workloads};
use crate::api::contract;
use crate::api::view::MachineView;
use crate::client::Cache;
use crate::fleet::eviction::Rules;
use crate::live::Live;
use crate::object::{Key, Object, Write, edit, kinds, names};
use crate::reconcile::{Controller, Decision, Next, Runner};

/// Pods, budgets and volumes are not watched.
const CHORE_RETRY: Duration = Duration::from_secs(2);

pub struct Machines {
    runner: Runner,
    workloads: Arc<Workloads>,
    /// See [`Attempts::node_failed_at`].
    node_failures: Mutex<BTreeMap<Key, Timestamp>>,
}

impl Controller for Machines {
    fn affected(&self, changed: &Object, live: &Live) -> Vec<Key> {
        let key = changed.key();
        let kind = changed.kind();
        let machines = if kind == kinds::MACHINE {
            return vec![key];
        } else if kind.is_worker_pool() {
            live.machines(&key)
        } else if kind == kinds::CLUSTER {
            live.members_of_kind(&key, kinds::MACHINE).cloned().collect()
        } else if let Some(machine) =
            changed.controller().filter(|owner| owner.kind == kinds::MACHINE)
        {
            return vec![machine];
        } else if kind.group.is_empty()
            || kind.group == kinds::CORE_GROUP
            || kind.is_template()
            || kind.is_control_plane()
        {
            Vec::new()
        } else {
            // Made by hand, or by a control plane that has yet to hand it over.
            live.of_kind(&kinds::MACHINE)
                .filter(|machine| parts::keys(machine).contains(&Some(key.clone())))
                .cloned()
                .collect()
        };
        machines.iter().map(|machine| machine.key()).collect()
    }

    async fn reconcile(&self, key: &Key) -> Result<Next> {
        let cache = &self.runner.cache;
        let Some(machine) = cache.read(|live| live.get(key).cloned()) else {
            self.node_failures().remove(key);
            return Ok(None);
        };
        let Some(cluster) = machine.cluster() else { return Ok(None) };
        let workload = self.workloads.get(&cluster);
        let server = cache.read(|live| {
            let server = live.get(&MachineView(&machine).infrastructure()?)?;
            if parts::belongs_elsewhere(server, &machine) { None } else { Some(server.clone()) }
        });
        let server = server.as_deref();
        let is_paused = cache.read(|live| contract::is_paused(&machine, live.cluster_of(&machine)));
        let is_leaving = machine.is_terminating() && !is_paused;

        // A kubelet can join before its provider calls the server provisioned, and its Node then
        // has to be cleared too.
        let stand_in = if machine.is_terminating() { server } else { None };
        let view = NodeView::of(&machine, stand_in, &workload);

        let mut attempts = Attempts::default();
        let mut synced = Ok(());
        if is_leaving {
            attempts = self.do_chores(&machine, &view, workload.as_ref().ok()).await;
        } else if !is_paused
            && let Ok(workload) = &workload
            && let Some(node) = view.node()
        {
            let is_outdated =
                cache.read(|live| status::outdatedness(&machine, live, Timestamp::now()).is_some());
            if let Some(write) =
                edit::patch(node, |it| node::sync(it, &machine, server, is_outdated))
            {
                synced = workload.write(&write, self.runner.manager).await;
            }
        }

        // Its Node has to be found again, or for the first time, when the server has gone.
        let leaving_id = if is_leaving { server.and_then(contract::provider_id) } else { None };
        let decide = |live: &Live, now: Timestamp| match live.get(key) {
            // What was observed above is about this version. A newer one brings another look.
            Some(current) if current.resource_version() == machine.resource_version() => {
                decide(current, live, &view, leaving_id, &attempts, now)
            }
            _ => Decision::default(),
        };
        let next = self.runner.act(key, decide).await?;

        // A move takes the finalizer off too, and its Nodes have to stay.
        let is_held = |machine: &Arc<Object>| machine.has_finalizer(names::MACHINE_FINALIZER);
        if is_leaving
            && is_held(&machine)
            && !cache.read(|live| live.get(key).is_some_and(is_held))
            && let Some(id) = contract::provider_id(&machine)
        {
            self.workloads.stragglers.expect(&cluster, id);
        }
        synced?;
        Ok(next)
    }
}

impl Machines {
    pub fn new(runner: Runner, workloads: Arc<Workloads>) -> Self {
        Self { runner, workloads, node_failures: Mutex::default() }
    }

    fn node_failures(&self) -> MutexGuard<'_, BTreeMap<Key, Timestamp>> {
        self.node_failures.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tries each chore that is due, until one is held up or none is left.
    async fn do_chores(
        &self,
        machine: &Object,
        view: &NodeView,
        workload: Option<&Cache>,
    ) -> Attempts {
        let key = machine.identity();
        let node_failed_at = self.node_failures().get(key).copied();
        let mut attempts = Attempts { node_failed_at, ..Attempts::default() };

        let cache = &self.runner.cache;
        while let Some(chore) =
            cache.read(|live| teardown::due(machine, live, view, &attempts, Timestamp::now()))
        {
            let outcome = match workload.zip(view.node()) {
                Some((workload, node)) => self.carry_out(chore, machine, workload, node).await,
                None => Ok(view.lack()),
            };
            let obstacle = outcome.unwrap_or_else(|error| Some(format!("{error:#}")));
            if chore == Chore::DeleteNode && obstacle.is_some() {
                self.node_failures().entry(key.clone()).or_insert_with(Timestamp::now);
            }
            attempts.obstacles.insert(chore, obstacle);
        }
        attempts
    }

    /// Returns what is still in the way.
    async fn carry_out(
        &self,
        chore: Chore,
        machine: &Object,
        workload: &Cache,
        node: &Object,
    ) -> Result<Option<String>> {
        let rules = self.runner.cache.read(|live| Rules::of(machine, live));
        match chore {
            Chore::Drain => drain::drain(workload, node, &rules, self.runner.manager).await,
            Chore::Detach => drain::attached_volumes(&workload.server, node, &rules).await,
            Chore::DeleteNode => Ok(workload
                .write(&Write::delete(node), self.runner.manager)
                .await
                .map(|()| None)?),
        }
    }
}

fn decide(
    machine: &Object,
    live: &Live,
    view: &NodeView,
    leaving_id: Option<&str>,
    attempts: &Attempts,
    now: Timestamp,
) -> Decision {
    let cluster = live.cluster_of(machine);
    let is_paused = contract::is_paused(machine, cluster);
    let first_touch = edit::patch(machine, |machine| {
        machine.add_finalizer(names::MACHINE_FINALIZER);
        if let Some(id) = leaving_id
            && contract::provider_id(machine).is_none()
        {
            machine.put("/spec/providerID", id);
        }
        if let Some(cluster) = cluster
            && !is_paused
            && !machine.is_terminating()
        {
            machine.join(cluster);
        }
    });
    if let Some(write) = first_touch {
        return Decision::write(write);
    }

    if is_paused {
        return super::paused(machine, now);
    }
    let mut decision = Decision::default();
    let found = parts::keys(machine).map(|key| key.map(|key| decision.find(live, &key)));
    let mut stage = None;
    if machine.is_terminating() {
        stage = Some(teardown::advance(machine, live, view, attempts, now, &mut decision));
    }

    match &stage {
        Some(teardown::Stage::Done) => return decision,
        Some(teardown::Stage::Chore(..)) => decision.wake_in(CHORE_RETRY),
        Some(_) => {}
        None => parts::assemble(machine, &found, live, &mut decision),
    }

    if !decision.writes.iter().any(|write| write.key() == machine.key()) {
        status::report(machine, &found, live, view, stage.as_ref(), now, &mut decision);
    }
    decision
}
