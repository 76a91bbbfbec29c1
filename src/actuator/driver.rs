//! Serves the provider contract for one actuator's machines.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::{Birth, Instance, MachineActuator, Request, State};
use crate::api::condition::Conditions;
use crate::api::sim::{InfrastructureStatus, Provisioned};
use crate::api::{Json, Key, Object, contract, kinds, names, reference};
use crate::controllers::{Controller, Decision, Next, Runner, edit};
use crate::live::Live;

/// Instances cannot be watched.
const RECHECK: Duration = Duration::from_secs(60);
const SOON: Duration = Duration::from_secs(1);

pub struct Driver<A> {
    pub runner: Runner,
    pub actuator: A,
}

struct Subject {
    resource: Arc<Object>,
    machine: Option<Arc<Object>>,
    cluster: Option<Arc<Object>>,
    /// Why no instance may be created yet.
    obstacle: Option<String>,
}

impl Subject {
    fn of(key: &Key, live: &Live) -> Option<Self> {
        let resource = live.get(key)?.clone();
        let machine =
            resource.owners().find(|owner| owner.kind == kinds::MACHINE).and_then(|owner| live.get(&owner)).cloned();
        let cluster = machine.as_ref().unwrap_or(&resource).cluster().and_then(|cluster| live.get(&cluster)).cloned();
        let data = machine.as_ref().and_then(|machine| machine.text("/spec/bootstrap/dataSecretName"));
        let obstacle = match (&machine, &cluster, data.map(|name| kinds::SECRET.key(&key.namespace, name))) {
            (None, ..) => Some("waiting for its Machine".to_owned()),
            (Some(machine), ..) if machine.is_terminating() => Some("its Machine is being deleted".to_owned()),
            (_, cluster, _)
                if !cluster
                    .as_ref()
                    .is_some_and(|cluster| cluster.flag("/status/initialization/infrastructureProvisioned")) =>
            {
                Some("waiting for the cluster's infrastructure".to_owned())
            }
            (.., None) => Some("waiting for bootstrap data".to_owned()),
            (.., Some(secret)) => live.get(&secret).is_none().then(|| format!("{secret} does not exist")),
        };
        Some(Self { resource, machine, cluster, obstacle })
    }
}

impl<A: MachineActuator> Controller for Driver<A> {
    fn affected(&self, changed: &Object, live: &Live) -> Vec<Key> {
        let resource =
            |machine: &Object| reference::target(machine, "/spec/infrastructureRef").filter(|key| key.kind == A::KIND);
        if changed.is(&A::KIND) {
            vec![changed.key()]
        } else if changed.is(&kinds::MACHINE) {
            // Once the instance runs, its Machine has nothing more to say.
            Vec::from_iter(resource(changed).filter(|_| contract::provider_id(changed).is_none()))
        } else if changed.is(&kinds::CLUSTER) {
            let is_busy = |resource: &Object| {
                resource.is_terminating() || resource.is_unobserved() || !contract::is_provisioned(resource)
            };
            live.members(&changed.key())
                .filter(|member| member.is(&A::KIND) && is_busy(member))
                .map(|member| member.key())
                .collect()
        } else {
            Vec::new()
        }
    }

    async fn reconcile(&self, key: &Key) -> Result<Next> {
        let (cache, manager) = (&self.runner.cache, self.runner.manager);
        let Some(subject) = cache.read(|live| Subject::of(key, live)) else { return Ok(None) };
        let resource = &*subject.resource;
        if contract::is_paused(resource, subject.cluster.as_deref()) {
            return Ok(Some(SOON));
        }
        let recorded = resource.annotation(names::IDENTITY).filter(|identity| names::is_dns_label(identity));
        if resource.is_terminating() {
            if let Some(request) = recorded.map(|identity| Request { identity, resource })
                && self.actuator.observe(&request).await?.is_some()
            {
                self.actuator.delete(&request).await?;
                if self.actuator.observe(&request).await?.is_some() {
                    return Ok(Some(SOON));
                }
            }
            if let Some(write) = edit::release(resource, names::ACTUATOR_FINALIZER) {
                cache.write(&write, manager).await?;
            }
            return Ok(None);
        }
        let identity = recorded.map_or_else(|| format!("{:016x}", fastrand::u64(..)), str::to_owned);
        let intent = edit::patch(resource, |resource| {
            resource.annotate(names::IDENTITY, &identity);
            resource.add_finalizer(names::ACTUATOR_FINALIZER);
        });
        if let Some(write) = intent {
            return Ok(cache.write(&write, manager).await.map(|()| None)?);
        }
        let outcome = self.converge(&Request { identity: &identity, resource }, &subject).await;
        let report = |live: &Live, now: Timestamp| match live.get(key) {
            Some(current) if current.resource_version() == resource.resource_version() => {
                report(&subject, &outcome, now)
            }
            _ => Decision::default(),
        };
        let next = self.runner.act(key, report).await?;
        outcome.map(|_| next)
    }
}

impl<A: MachineActuator> Driver<A> {
    async fn converge(&self, request: &Request<'_>, subject: &Subject) -> Result<Option<Instance>> {
        let has_run = contract::provider_id(request.resource).is_some();
        match (self.actuator.observe(request).await?, &subject.machine, &subject.cluster) {
            (None, Some(machine), Some(cluster)) if !has_run && subject.obstacle.is_none() => {
                self.actuator.create(request, &Birth { machine, cluster }).await?;
            }
            (Some(instance), ..) if instance.is_behind => self.actuator.update(request).await?,
            (seen, ..) => return Ok(seen),
        }
        self.actuator.observe(request).await
    }
}

fn report(subject: &Subject, outcome: &Result<Option<Instance>>, now: Timestamp) -> Decision {
    let resource = &*subject.resource;
    let instance = outcome.as_ref().ok().and_then(Option::as_ref);
    if let Some(write) = instance.and_then(|instance| {
        edit::patch(resource, |resource| resource.put("/spec/providerID", instance.provider_id.as_str()))
    }) {
        return Decision::write(write);
    }
    let (lack, again) = match (outcome, instance.map(|instance| instance.state)) {
        (Err(error), _) => (Some(format!("{error:#}")), RECHECK),
        (_, Some(State::Running)) => (None, RECHECK),
        (_, Some(State::Starting(left))) => (Some("the instance is starting".to_owned()), left),
        (_, Some(State::Stopped)) => (Some("the instance is stopped".to_owned()), RECHECK),
        (_, None) if contract::provider_id(resource).is_some() => {
            (Some("the instance is gone; delete the Machine to have it replaced".to_owned()), RECHECK)
        }
        (_, None) => (subject.obstacle.clone().or(Some("the instance is not listed yet".to_owned())), SOON),
    };
    let mut conditions = Conditions::of(resource, now);
    conditions.require("Ready", "Ready", lack.as_deref());
    let status = InfrastructureStatus {
        initialization: Provisioned { provisioned: lack.is_none() || contract::is_provisioned(resource) },
        addresses: instance
            .map(|instance| instance.addresses.clone())
            .or_else(|| resource.typed("/status/addresses").ok()),
        failure_domain: instance
            .and_then(|instance| instance.failure_domain.clone())
            .or_else(|| resource.typed("/status/failureDomain").ok()),
        conditions: conditions.finish(),
        ..InfrastructureStatus::default()
    };
    let mut decision = Decision { again: Some(again), ..Decision::default() };
    if lack.is_none() { &mut decision.writes } else { &mut decision.summaries }.extend(edit::status(resource, &status));
    decision
}
