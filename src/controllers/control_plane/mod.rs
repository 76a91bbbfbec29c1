//! KubeadmControlPlanes. `fleet::control_plane` decides who comes and goes; this looks, and acts.
//!
//! No machine comes or goes while the cluster cannot be seen, and no member leaves etcd if that
//! would cost its quorum.

mod chores;
mod machines;
mod observation;
mod status;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use self::observation::Observation;
use super::workload::Workloads;
use crate::api::contract;
use crate::api::view::{ClusterView, ControlPlaneView};
use crate::fleet::control_plane::quorum::Silences;
use crate::kubeadm::etcd::Etcd;
use crate::kubeadm::{credentials, settings};
use crate::live::Live;
use crate::object::normalize::normalize;
use crate::object::{Key, Object, edit, kinds, names};
use crate::reconcile::{Controller, Decision, Next, Probe, Runner};

/// Pods and etcd are not watched.
const WHILE_BUSY: Duration = Duration::from_secs(3);
const AT_REST: Duration = Duration::from_secs(60);

pub struct Planes {
    runner: Runner,
    workloads: Arc<Workloads>,
    clients: Mutex<BTreeMap<Key, (Etcd, MadeFor)>>,
    silences: Mutex<BTreeMap<Key, Silences>>,
}

/// The authority of a client's certificate, and the day.
type MadeFor = (String, i64);

/// A control plane with all that its decisions read.
struct Family<'a> {
    live: &'a Live,
    now: Timestamp,
    stored: &'a Object,
    /// With the defaults that upstream's webhook would have given it.
    wanted: Object,
    cluster: &'a Object,
    machines: Vec<Arc<Object>>,
}

impl<'a> Family<'a> {
    fn of(key: &Key, live: &'a Live, now: Timestamp) -> Option<Self> {
        let stored = live.get(key)?;
        let cluster = live.get(&stored.owners().find(|owner| owner.kind == kinds::CLUSTER)?)?;
        let mut wanted = Object::clone(stored);
        normalize(&mut wanted);
        Some(Self { live, now, stored, wanted, cluster, machines: live.machines(key) })
    }

    fn is_active(&self) -> bool {
        let is_named = ClusterView(self.cluster).control_plane() == Some(self.stored.key());
        let is_ending = self.stored.is_terminating() || self.cluster.is_terminating();
        is_named
            && !is_ending
            && !contract::is_paused(self.stored, Some(self.cluster))
            && self.stored.has_finalizer(names::PLANE_FINALIZER)
    }

    /// A move drops every status, but a Machine keeps the ID of a server that ran.
    fn has_ever_run(&self) -> bool {
        let is_up = contract::is_initialized(self.stored)
            || ClusterView(self.cluster).is_control_plane_initialized();
        is_up || self.machines.iter().any(|machine| contract::provider_id(machine).is_some())
    }
}

impl Controller for Planes {
    fn affected(&self, changed: &Object, _: &Live) -> Vec<Key> {
        let key = match changed.kind() {
            kind if kind == kinds::CLUSTER => ClusterView(changed).control_plane(),
            kind if kind == kinds::MACHINE || kind == kinds::SECRET => changed.controller(),
            _ => Some(changed.key()),
        };
        Vec::from_iter(key.filter(|key| key.kind == kinds::KUBEADM_CONTROL_PLANE))
    }

    async fn reconcile(&self, key: &Key) -> Result<Next> {
        let cache = &self.runner.cache;
        let active = cache.read(|live| {
            let family = Family::of(key, live, Timestamp::now()).filter(Family::is_active)?;
            Some((family.stored.clone(), family.cluster.clone()))
        });
        // A pass that does not get to probe the members starts the count afresh.
        let silences = self.silences().remove(key).unwrap_or_default();

        let observation = if let Some((plane, cluster)) = &active {
            self.attend(plane, cluster, &silences).await
        } else {
            self.clients().remove(key);
            Err(Groundwork::Cluster)
        };

        let decide = |live: &Live, now: Timestamp| {
            // What was seen is about this spec. A newer one brings another look.
            let is_same = active.as_ref().is_none_or(|(plane, _)| {
                live.get(key).is_some_and(|it| it.generation() == plane.generation())
            });
            if is_same { decide(key, live, observation.as_ref(), now) } else { Decision::default() }
        };
        self.runner.act(key, decide).await
    }
}

/// Why the cluster was not even looked at.
#[derive(Debug, thiserror::Error)]
enum Groundwork {
    #[error("waiting for its Cluster")]
    Cluster,
    #[error("waiting for the cluster's infrastructure")]
    Infrastructure,
    #[error("{0:#}")]
    Failed(#[from] anyhow::Error),
}

impl Planes {
    pub fn new(runner: Runner, workloads: Arc<Workloads>) -> Self {
        Self { runner, workloads, clients: Mutex::default(), silences: Mutex::default() }
    }

    fn silences(&self) -> MutexGuard<'_, BTreeMap<Key, Silences>> {
        self.silences.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn clients(&self) -> MutexGuard<'_, BTreeMap<Key, (Etcd, MadeFor)>> {
        self.clients.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// All that is not a write to the management cluster's pools: credentials, a look, and at most
    /// one chore.
    async fn attend(
        &self,
        plane: &Object,
        cluster: &Object,
        before: &Silences,
    ) -> Result<Observation, Groundwork> {
        let cache = &self.runner.cache;
        let key = plane.key();
        if !ClusterView(cluster).is_infrastructure_provisioned() {
            return Err(Groundwork::Infrastructure);
        }
        settings::supported_minor(ControlPlaneView(plane).version().unwrap_or_default())?;
        credentials::provide(cache, cluster, plane, ControlPlaneView(plane).kubeadm_config())
            .await?;

        let workload = match self.workloads.get(&cluster.key()) {
            Ok(workload) => workload.server,
            Err(outage) => return Ok(Observation::Unreachable(outage.cause)),
        };
        let etcd = self.etcd(&key, &cluster.key())?;
        let machines = cache.read(|live| live.machines(&key));
        let mut view = match observation::look(&workload, &etcd, &machines).await {
            Ok(view) => view,
            Err(error) => return Ok(Observation::Unreachable(format!("{error:#}"))),
        };

        let now = Timestamp::now();
        let silences =
            view.roster.as_ref().map(|roster| before.after(roster, now)).unwrap_or_default();
        let due = cache.read(|live| {
            chores::due(&Family::of(&key, live, now).filter(Family::is_active)?, &view, &silences)
        });
        self.silences().insert(key.clone(), silences);

        if let Some(chore) = due {
            tracing::info!("{key}: {chore}");
            // The next look shows what came of it.
            view.chore = Some(match chore.carry_out(&workload, &etcd).await {
                Ok(()) => chore.to_string(),
                Err(error) => format!("{chore}: {error:#}"),
            });
        }
        Ok(Observation::Seen(view.into()))
    }

    fn etcd(&self, plane: &Key, cluster: &Key) -> Result<Etcd> {
        let authority = credentials::authority(&self.runner.cache, cluster, "etcd")?;
        let stamp = (authority.certificate.clone(), Timestamp::now().as_second() / 86_400);
        let mut clients = self.clients();
        if let Some((client, made_for)) = clients.get(plane)
            && *made_for == stamp
        {
            return Ok(client.clone());
        }

        let client = Etcd::new(&authority)?;
        clients.insert(plane.clone(), (client.clone(), stamp));
        Ok(client)
    }
}

fn decide(
    key: &Key,
    live: &Live,
    observation: Result<&Observation, &Groundwork>,
    now: Timestamp,
) -> Decision {
    let mut decision = Decision::default();
    let Some(stored) = live.get(key) else { return decision };
    let family = Family::of(key, live, now);
    if contract::is_paused(stored, family.as_ref().map(|family| family.cluster)) {
        return super::paused(stored, now);
    }
    if stored.is_terminating() {
        tear_down(stored, live, &mut decision);
        return decision;
    }

    if let Some(write) = edit::patch(stored, |plane| plane.add_finalizer(names::PLANE_FINALIZER)) {
        return Decision::write(write);
    }
    let Some(family) = family else { return decision };
    machines::keep_in_step(&family, &mut decision);
    if let Ok(observation) = observation
        && decision.writes.is_empty()
    {
        for machine in &family.machines {
            decision.writes.extend(status::of_machine(&family, machine, observation));
        }
    }

    // The step reads the conditions that those writes set.
    if decision.writes.is_empty() {
        let wait = match observation {
            Ok(observation) => machines::step(&family, observation, &mut decision),
            Err(lack) => Some(machines::ReconcileWait::Groundwork(lack.to_string())),
        };
        decision.wake_in(if wait.is_some() { WHILE_BUSY } else { AT_REST });
        status::report(&family, observation.ok(), wait, &mut decision);
    }
    decision
}

/// Workers need the control plane to be drained, so they go first. Then all members go together.
fn tear_down(plane: &Object, live: &Live, decision: &mut Decision) {
    let cluster = plane.cluster();
    let members = || cluster.iter().flat_map(|cluster| live.members(cluster));
    let machines = live.machines(&plane.key());
    decision.wake_in(WHILE_BUSY);

    if machines.is_empty() || plane.has_finalizer("orphan") {
        decision.probes.push(Probe::All(kinds::MACHINE, plane.namespace().to_owned()));
        let is_its = |it: &&Arc<Object>| {
            it.annotation(names::GENERATED).is_some() && it.controller() == Some(plane.key())
        };
        if machines.is_empty() {
            for secret in members().filter(is_its) {
                decision.delete(secret);
            }
        }
        decision.writes.extend(edit::release(plane, names::PLANE_FINALIZER));
    } else if !members()
        .any(|it| it.is(&kinds::MACHINE) && it.label(names::CONTROL_PLANE).is_none())
    {
        for machine in &machines {
            decision.writes.extend(machines::unhook(machine));
            decision.delete(machine);
        }
    }
}
