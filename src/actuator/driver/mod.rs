//! Serves the provider contract for one kind, and owns all that is hard: intent, retries and time.
//!
//! The intent to create is on the object before the call is made, so a crash or a lost reply never
//! makes a second instance.

mod intent;
mod orphans;
mod pace;
mod status;
mod step;
mod subject;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use tokio::task::JoinSet;

use self::intent::Intent;
pub use self::intent::new_identity;
use self::pace::Pace;
use self::status::Outcome;
use self::step::{Facts, InstanceStep, InstanceWait, step};
use self::subject::Subject;
use super::protocol::{
    Abilities, Failure, FailureKind, Instance, Operation, Reply, Request, Role, State,
};
use super::{Port, Settings};
use crate::api::contract;
use crate::client::Cache;
use crate::live::Live;
use crate::object::{Json, Key, Kind, Object, Write, edit, kinds, names, reference};
use crate::reconcile::{Controller, Decision, Next, Probe, Runner, spawn};

const STARTUP_SECONDS: u32 = 600;

pub fn start(
    cache: &Cache,
    tasks: &mut JoinSet<()>,
    (kind, manager): (Kind, &'static str),
    port: Port,
    settings: Settings,
) {
    if port.role == Role::Machine {
        tasks.spawn(orphans::watch_for(
            cache.clone(),
            kind.clone(),
            port.clone(),
            settings.orphan_grace,
        ));
    }

    let runner = Runner::new(cache.clone(), manager);
    let started = if settings.follows_silence { None } else { Some(Timestamp::now()) };
    spawn(
        tasks,
        cache,
        None,
        Driver {
            runner,
            kind,
            port,
            started,
            memories: Mutex::default(),
            replaced: Mutex::default(),
        },
    );
}

struct Driver {
    runner: Runner,
    kind: Kind,
    port: Port,
    /// Since when no other process can have been calling.
    started: Option<Timestamp>,
    memories: Mutex<BTreeMap<Key, Memory>>,
    /// For each Cluster, the last Machine that was given up on, and when.
    replaced: Mutex<BTreeMap<Key, (Key, Timestamp)>>,
}

/// What only shortens waits, and so may be lost.
#[derive(Clone, Default)]
struct Memory {
    /// This process's attempts that may be on record, each with the time from which an absent
    /// instance proves that it made none.
    attempts: BTreeMap<Timestamp, Timestamp>,
    /// The latest outcome, for which state of the object, and until when it stands.
    latest: Option<(Arc<Outcome>, Stamp, Timestamp)>,
    pace: Pace,
}

/// What in an object calls for a new look at its instance.
type Stamp = (String, serde_json::Value, bool, bool);

impl Controller for Driver {
    fn affected(&self, changed: &Object, live: &Live) -> Vec<Key> {
        let own = |owner: &Object| {
            reference::target(owner, "/spec/infrastructureRef").filter(|key| key.kind == self.kind)
        };
        let is_busy = |resource: &&Arc<Object>| {
            resource.is(&self.kind)
                && (resource.is_terminating() || !contract::is_provisioned(resource))
        };

        if changed.is(&self.kind) {
            vec![changed.key()]
        } else if changed.is(&kinds::MACHINE) && contract::provider_id(changed).is_none() {
            // Once the instance runs, its Machine has nothing more to say.
            Vec::from_iter(own(changed))
        } else if changed.is(&kinds::CLUSTER) {
            live.members(&changed.key())
                .filter(is_busy)
                .map(|member| member.key())
                .chain(own(changed))
                .collect()
        } else {
            Vec::new()
        }
    }

    async fn reconcile(&self, key: &Key) -> Result<Next> {
        let cache = &self.runner.cache;
        let Some(subject) = cache.read(|live| Subject::of(key, self.port.role, live)) else {
            self.memories().remove(key);
            return Ok(None);
        };

        let resource = &*subject.resource;
        if contract::is_paused(resource, subject.cluster.as_deref()) {
            return Ok(Some(Duration::from_secs(5)));
        }
        if resource.annotation(names::MANAGED_ELSEWHERE).is_some()
            || resource.is_terminating() && !resource.has_finalizer(names::ACTUATOR_FINALIZER)
        {
            return Ok(None);
        }

        let mut memory = self.memories().get(key).cloned().unwrap_or_default();
        let mut spec = resource.spec().clone();
        spec.cut("/providerID");
        let stamp =
            (resource.uid().to_owned(), spec, resource.is_terminating(), subject.boot.is_ok());

        let (outcome, until) = match memory.latest.take() {
            // Our own writes bring us here too, and must not become calls.
            Some((outcome, seen, until)) if seen == stamp && Timestamp::now() < until => {
                (outcome, until)
            }
            before => {
                if before.is_none_or(|(_, seen, _)| seen != stamp) {
                    memory.pace = Pace::default();
                }
                let outcome = self.advance(&subject, &mut memory).await;
                self.memories().insert(key.clone(), memory.clone());
                let outcome = outcome?;
                if let Err(failure) = &outcome {
                    tracing::warn!("{key}: {}", crate::text::printable(&failure.message));
                }
                let pause = memory.pace.pause(&outcome);
                (Arc::new(outcome), Timestamp::now() + pause)
            }
        };
        memory.latest = Some((outcome.clone(), stamp, until));

        self.memories().insert(key.clone(), memory);
        let gives_up = self.gives_up(&subject, &outcome);
        let decide = |live: &Live, now: Timestamp| {
            let Some(current) = live.get(key).filter(|current| current.uid() == resource.uid())
            else {
                return Decision::default();
            };

            let mut decision = match &*outcome {
                Ok((_, InstanceStep::Release)) => Decision {
                    writes: Vec::from_iter(edit::release(current, names::ACTUATOR_FINALIZER)),
                    ..Decision::default()
                },
                _ => status::report(current, subject.cluster.as_deref(), &outcome, now),
            };

            if gives_up && let Some(machine) = &subject.machine {
                decision.probes.push(Probe::Object(machine.key()));
                decision.delete(machine);
                decision.event(
                    machine,
                    true,
                    "NeverStarted",
                    "Deleted, because its instance did not start in time",
                    now,
                );
            }
            decision.wake_at(until.max(now), now);
            decision
        };
        self.runner.act(key, decide).await
    }
}

impl Driver {
    fn memories(&self) -> MutexGuard<'_, BTreeMap<Key, Memory>> {
        self.memories.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Observes, and makes at most one call that changes anything.
    /// The outer error is the API server's.
    async fn advance(&self, subject: &Subject, memory: &mut Memory) -> Result<Outcome> {
        let mut request = match &subject.request {
            Ok(request) => request.clone(),
            Err(lack) => return Ok(Err(Failure::retry(lack))),
        };

        if let Err(obstacle) = &subject.boot
            && subject.intent.is_none()
            && !subject.resource.is_terminating()
        {
            return Ok(Ok((
                Instance::default(),
                InstanceStep::Wait(InstanceWait::Obstacle(obstacle.clone())),
            )));
        }

        if request.identity.is_empty() {
            request.identity = match &subject.cluster {
                Some(cluster) if self.port.role == Role::Machine => {
                    let brand = match intent::brand(cluster) {
                        Ok(brand) => brand,
                        Err(damage) => return Ok(Err(Failure::retry(damage))),
                    };
                    self.record_brand(cluster, &brand).await?;
                    intent::branded_identity(&brand)
                }
                _ => new_identity(),
            };
        }

        let asked_at = Timestamp::now();
        let seen = async {
            Ok((
                self.port.describe(&request).await?,
                self.port.instance(Operation::Observe, &request).await?,
            ))
        };
        let (abilities, instance): (Abilities, Instance) = match seen.await {
            Ok(seen) => seen,
            Err(failure) => return Ok(Err(failure)),
        };
        let delay = SignedDuration::from_secs(abilities.listing_delay_seconds.into());

        let resource = &subject.resource;
        let facts = Facts {
            instance: &instance,
            abilities: &abilities,
            disposal: if resource.is_terminating() {
                Some(subject.lifecycle.disposal.clone().unwrap_or_default().policy)
            } else {
                None
            },
            has_existed: request.provider_id.is_some() || contract::is_provisioned(resource),
            is_absence_sure: subject
                .intent
                .as_ref()
                .is_none_or(|intent| self.shows_by(intent, memory, delay) <= asked_at),
            obstacle: subject.boot.as_ref().err().map(String::as_str),
            changed: match &subject.intent {
                Some(intent) if self.port.role == Role::Machine => {
                    intent.changed(&request.parameters)
                }
                _ => [].into(),
            },
        };
        let operation = match step(&facts) {
            InstanceStep::Call(operation) => operation,
            other => return Ok(Ok((instance, other))),
        };

        let identity = request.identity.clone();
        let name = request.name.clone();
        let parameters = intent::digests(&request.parameters);
        // The turn comes before the intent.
        // A successor counts a create's deadline from that, and knows of no queue.
        let turn = self.port.turn().await;
        let fresh = Intent { identity, name, attempted_at: Timestamp::now(), parameters };

        let after = if operation == Operation::Create {
            // A write that fails may yet have taken effect, and then stands for a call that was
            // never made.
            memory.attempts.insert(fresh.attempted_at, fresh.attempted_at);
            self.record(resource, &fresh).await?;
            let request = Request { boot: subject.boot.clone().ok().flatten(), ..request };
            let created =
                self.port.call_in(turn, operation, &request).await.and_then(Reply::into_instance);
            let made_nothing =
                created.as_ref().is_err_and(|failure| failure.kind != FailureKind::Retry);
            let sure_at =
                Timestamp::now() + if made_nothing { SignedDuration::ZERO } else { delay };
            memory.attempts = [(fresh.attempted_at, sure_at)].into();
            created.map(|instance| (instance, false))
        } else {
            // The instance that was seen, should a twin share its identity.
            request.provider_id = request.provider_id.or(instance.provider_id.clone());
            if let Err(failure) = self.port.call_in(turn, operation, &request).await {
                return Ok(Err(failure));
            }
            if operation == Operation::Update
                && let Some(intent) = &subject.intent
            {
                self.record(resource, &Intent { attempted_at: intent.attempted_at, ..fresh })
                    .await?;
            }

            self.port
                .instance(Operation::Observe, &request)
                .await
                .map(|instance| (instance, operation == Operation::Delete))
        };

        Ok(after.map(|(instance, is_absence_sure)| {
            let next = match step(&Facts {
                instance: &instance,
                is_absence_sure,
                changed: [].into(),
                ..facts
            }) {
                InstanceStep::Call(_) => InstanceStep::Wait(InstanceWait::Disposal),
                other => other,
            };
            (instance, next)
        }))
    }

    /// It insists on the version that was read, so no call follows from a stale object.
    async fn record(&self, resource: &Object, intent: &Intent) -> Result<()> {
        match edit::patch(resource, |resource| intent.record(resource)) {
            Some(write) => Ok(self.runner.cache.write(&write, self.runner.manager).await?),
            None => Ok(()),
        }
    }

    /// Every machine of a Cluster writes the same value, so there is no race to guard against.
    async fn record_brand(&self, cluster: &Object, brand: &str) -> Result<()> {
        if cluster.annotation(names::BRAND).is_none() {
            let patch = serde_json::json!({"metadata": {"annotations": {names::BRAND: brand}}});
            self.runner
                .cache
                .write(&Write::Patch(cluster.key(), patch), self.runner.manager)
                .await?;
        }
        Ok(())
    }

    /// By when the instance of the latest create is listed, if there is one.
    fn shows_by(&self, intent: &Intent, memory: &Memory, delay: SignedDuration) -> Timestamp {
        match memory.attempts.get(&intent.attempted_at) {
            Some(sure_at) => *sure_at,
            // A call dies with the agent that made it.
            None if let Some(started) =
                self.started.filter(|started| intent.attempted_at < *started) =>
            {
                started + delay
            }
            None => intent
                .attempted_at
                .saturating_add(self.port.deadline)
                .and_then(|end| end.saturating_add(delay))
                .unwrap_or(Timestamp::MAX),
        }
    }

    /// Whether to delete a Machine whose instance never ran.
    /// A cluster loses at most ten in one timeout.
    fn gives_up(&self, subject: &Subject, outcome: &Outcome) -> bool {
        let is_stuck = matches!(
            outcome,
            Ok((
                _,
                InstanceStep::Wait(
                    InstanceWait::Starting
                        | InstanceWait::Down(State::Failed | State::Stopped)
                        | InstanceWait::Gone
                )
            )) | Err(Failure { is_the_instances: true, .. })
        );
        let machine = subject.machine.as_ref().filter(|machine| {
            is_stuck && !machine.is_terminating() && machine.controller().is_some()
        });

        // A move or a restore drops the status, but the Machine keeps the ID of an instance that
        // ran.
        let machine = machine.filter(|machine| {
            contract::provider_id(machine).is_none() && !contract::is_provisioned(&subject.resource)
        });
        let Some(((cluster, machine), intent)) =
            machine.and_then(|it| Some((it.cluster()?, it.key()))).zip(subject.intent.as_ref())
        else {
            return false;
        };

        let timeout = SignedDuration::from_secs(
            subject.lifecycle.startup_timeout_seconds.unwrap_or(STARTUP_SECONDS).into(),
        );
        let mut replaced = self.replaced.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Timestamp::now();
        let is_due = !timeout.is_zero()
            && now.duration_since(intent.attempted_at) >= timeout
            // A deletion that failed keeps its turn.
            && replaced.get(&cluster).is_none_or(|(last, at)| *last == machine || now.duration_since(*at) >= timeout / 10);
        if is_due {
            replaced.insert(cluster, (machine, now));
        }
        is_due
    }
}
