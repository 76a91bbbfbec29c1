//! What the provider contract has a provider object say.

use jiff::Timestamp;
use serde_json::json;

use super::step::{InstanceStep, InstanceWait};
use crate::actuator::protocol::{Failure, FailureKind, Instance, State};
use crate::api::contract;
use crate::api::types::cluster::FailureDomain;
use crate::api::types::machine::Address;
use crate::api::types::provider::{InfrastructureStatus, Provisioned};
use crate::object::condition::{ConditionStatus, Conditions, READY};
use crate::object::json::is_zero;
use crate::object::{Json, Object, edit};
use crate::reconcile::Decision;

pub type Outcome = Result<(Instance, InstanceStep), Failure>;

/// The spec comes first, because Cluster API reads it once the status says provisioned.
pub fn report(
    resource: &Object,
    cluster: Option<&Object>,
    outcome: &Outcome,
    now: Timestamp,
) -> Decision {
    let instance =
        outcome.as_ref().ok().map(|(instance, _)| instance).filter(|it| it.state != State::Absent);
    if let Some(write) = instance
        .and_then(|instance| edit::patch(resource, |resource| fill(resource, cluster, instance)))
    {
        return Decision::write(write);
    }

    let mut conditions = Conditions::of(resource, now);
    let was_ready = resource.is_true(READY);
    let detail = instance
        .and_then(|it| it.message.as_ref())
        .map_or_else(String::new, |message| format!(": {message}"));

    let (is_running, trouble) = match outcome {
        Ok((_, InstanceStep::Wait(wait @ InstanceWait::Fixed(_)))) => {
            (true, Some(("CannotUpdate", wait.to_string())))
        }
        Ok((_, InstanceStep::Wait(wait))) => {
            conditions.require(READY, "Ready", Some(&format!("{wait}{detail}")));
            (false, None)
        }
        Ok((instance, _)) => (instance.state == State::Running && !resource.is_terminating(), None),
        Err(failure) => {
            let reason = match failure.kind {
                FailureKind::Retry => "Retrying",
                FailureKind::Throttled => "Throttled",
                FailureKind::OutOfCapacity => "OutOfCapacity",
                FailureKind::Permanent => "Refused",
            };
            // A provider that cannot be asked says nothing of a machine that runs.
            if !was_ready || resource.is_terminating() {
                conditions.set(READY, ConditionStatus::False, reason, &failure.message);
            }
            (false, Some((reason, failure.message.clone())))
        }
    };
    if is_running {
        conditions.require(READY, "Ready", None);
    }

    match &trouble {
        Some((reason, message)) => {
            conditions.set("ActuatorHealthy", ConditionStatus::False, reason, message);
        }
        None => conditions.remove("ActuatorHealthy"),
    }

    let named = resource
        .typed::<Vec<String>>("/spec/failureDomains")
        .ok()
        .or(instance.map(|it| it.failure_domains.clone()));
    let domain = |name: String| FailureDomain { name, control_plane: Some(true), attributes: None };

    let status = InfrastructureStatus {
        initialization: Provisioned {
            provisioned: is_running || contract::is_provisioned(resource),
        },
        addresses: instance
            .map(|it| Address::admissible(&it.addresses))
            .or_else(|| resource.typed("/status/addresses").ok()),
        failure_domain: instance
            .and_then(|it| it.failure_domain.clone())
            .or_else(|| resource.typed("/status/failureDomain").ok()),
        failure_domains: named
            .map(|names| names.into_iter().map(domain).collect())
            .or_else(|| resource.typed("/status/failureDomains").ok()),
        conditions: conditions.finish(),
    };

    let mut decision = Decision::default();
    if is_running { &mut decision.writes } else { &mut decision.summaries }
        .extend(edit::status(resource, &status));
    decision
}

fn fill(resource: &mut Object, cluster: Option<&Object>, instance: &Instance) {
    if resource.kind().name.ends_with("Machine") {
        if let Some(id) = instance.provider_id.as_deref()
            && contract::provider_id(resource).is_none()
        {
            resource.put("/spec/providerID", id);
        }
        return;
    }
    for field in ["host", "port"] {
        let pointer = format!("/spec/controlPlaneEndpoint/{field}");
        let given = [Some(&*resource), cluster]
            .into_iter()
            .flatten()
            .filter_map(|source| source.at(&pointer).cloned());
        let value =
            given.chain([json!(instance.endpoint)[field].take()]).find(|value| !is_zero(value));
        if let Some(value) = value {
            resource.put(&pointer, value);
        }
    }
}
