//! Every call to an actuator goes through here: a deadline, a bound on how many, and no secret in
//! what comes back.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::future::BoxFuture;
use serde_json::json;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::Instant;

use super::protocol::{
    Abilities, Failure, FailureKind, Instance, Operation, Reply, Request, Role, State,
};
use super::{Answer, ClusterActuator, MachineActuator};
use crate::object::Object;
use crate::text::secrecy::scrub;

const MAX_CALLS: usize = 16;
const MAX_MESSAGE_CHARS: usize = 600;
const THROTTLE: u32 = 5;

type Dispatch = dyn Fn(Operation, Request) -> BoxFuture<'static, Answer<Reply>> + Send + Sync;

#[derive(Clone)]
pub struct Port {
    pub role: Role,
    pub deadline: Duration,
    dispatch: Arc<Dispatch>,
    calls: Arc<Semaphore>,
    /// A provider that throttles one call means all of them.
    throttled_until: Arc<Mutex<Instant>>,
}

/// The right to make one call.
pub struct Turn<'a> {
    _slot: Option<SemaphorePermit<'a>>,
    ends: Instant,
}

async fn common(
    actuator: &impl ClusterActuator,
    operation: Operation,
    request: &Request,
) -> Answer<Reply> {
    let mut reply = Reply::default();
    match operation {
        Operation::Describe => reply.abilities = Some(actuator.describe(request).await?),
        Operation::Observe => reply.instance = Some(actuator.observe(request).await?),
        Operation::Create => reply.instance = Some(actuator.create(request).await?),
        Operation::Delete => actuator.delete(request).await?,
        _ => return Err(Failure::permanent(format!("{operation:?} is only for machines"))),
    }
    Ok(reply)
}

impl Port {
    pub fn of_clusters(actuator: Arc<impl ClusterActuator>, deadline: Duration) -> Self {
        Self::new(Role::Cluster, deadline, move |operation, request| {
            let actuator = actuator.clone();
            Box::pin(async move { common(&*actuator, operation, &request).await })
        })
    }

    pub fn of_machines(actuator: Arc<impl MachineActuator>, deadline: Duration) -> Self {
        Self::new(Role::Machine, deadline, move |operation, request| {
            let actuator = actuator.clone();
            Box::pin(async move {
                let mut reply = Reply::default();
                match operation {
                    Operation::Update => actuator.update(&request).await?,
                    Operation::Stop => actuator.stop(&request).await?,
                    Operation::Retain => actuator.retain(&request).await?,
                    Operation::List => reply.instances = Some(actuator.list(&request).await?),
                    _ => return common(&*actuator, operation, &request).await,
                }
                Ok(reply)
            })
        })
    }

    fn new(
        role: Role,
        deadline: Duration,
        dispatch: impl Fn(Operation, Request) -> BoxFuture<'static, Answer<Reply>>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        let calls = Semaphore::new(MAX_CALLS).into();
        let throttled_until = Mutex::new(Instant::now()).into();
        Self { role, deadline, dispatch: Arc::new(dispatch), calls, throttled_until }
    }

    pub async fn call(&self, operation: Operation, request: &Request) -> Answer<Reply> {
        self.call_in(self.turn().await, operation, request).await
    }

    /// Waits for a free slot, and for the end of any throttling.
    /// The deadline of the call counts from here.
    pub async fn turn(&self) -> Turn<'_> {
        let slot = self.calls.acquire().await.ok();
        loop {
            let until = *self.throttled_until();
            if until <= Instant::now() {
                break;
            }
            tokio::time::sleep_until(until).await;
        }
        Turn { _slot: slot, ends: Instant::now() + self.deadline }
    }

    fn throttled_until(&self) -> MutexGuard<'_, Instant> {
        self.throttled_until.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn call_in(
        &self,
        turn: Turn<'_>,
        operation: Operation,
        request: &Request,
    ) -> Answer<Reply> {
        if !crate::process::leadership::is_leader() {
            return Err(Failure::retry(crate::process::leadership::NOT_LEADER));
        }
        let late = || {
            Failure::retry(format!("no answer in {}", humantime::format_duration(self.deadline)))
        };
        if turn.ends <= Instant::now() {
            return Err(late());
        }

        let call = (self.dispatch)(operation, Request { role: self.role, ..request.clone() });
        let answer = tokio::time::timeout_at(turn.ends, call).await.map_err(|_| late()).flatten();
        let name = format!("{operation:?}").to_lowercase();
        let result = answer
            .as_ref()
            .map_or_else(|failure| format!("{:?}", failure.kind).to_lowercase(), |_| "ok".into());
        crate::process::metrics::ACTUATOR_CALLS
            .get_or_create(&vec![("operation", name.clone()), ("result", result)])
            .inc();

        let hide = |message: &str| -> String {
            let values = json!([
                request.credentials,
                request.boot.as_ref().map(|boot| &boot.user_data),
                request.booted_with
            ]);
            let secret =
                Object::from(json!({"apiVersion": "v1", "kind": "Secret", "data": values}));
            scrub(message, &secret).chars().take(MAX_MESSAGE_CHARS).collect()
        };

        let mut reply = answer.map_err(|failure| {
            if failure.kind == FailureKind::Throttled {
                let seconds = failure.retry_after_seconds.unwrap_or(THROTTLE).min(600);
                let mut until = self.throttled_until();
                *until = (*until).max(Instant::now() + Duration::from_secs(seconds.into()));
            }
            Failure { message: format!("{name} failed: {}", hide(&failure.message)), ..failure }
        })?;

        for instance in reply.instance.iter_mut().chain(reply.instances.iter_mut().flatten()) {
            instance.message = instance.message.as_deref().map(hide);
            let has_id = instance.provider_id.as_ref().is_some_and(|id| !id.is_empty());
            if self.role == Role::Machine && instance.state != State::Absent && !has_id {
                return Err(Failure::retry(
                    "the actuator gave an instance without a providerID; mend the actuator",
                ));
            }
        }
        Ok(reply)
    }

    pub async fn describe(&self, request: &Request) -> Answer<Abilities> {
        Ok(self.call(Operation::Describe, request).await?.abilities.unwrap_or_default())
    }

    /// For observe and create.
    pub async fn instance(&self, operation: Operation, request: &Request) -> Answer<Instance> {
        self.call(operation, request).await?.into_instance()
    }

    pub async fn list(&self, request: &Request) -> Answer<Vec<Instance>> {
        Ok(self.call(Operation::List, request).await?.instances.unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_short_throttle_does_not_end_a_longer_one() {
        let port = Port::new(Role::Machine, Duration::from_secs(60), |operation, _| {
            let retry_after_seconds = Some(if operation == Operation::List { 500 } else { 1 });
            Box::pin(async move {
                Err(Failure {
                    kind: FailureKind::Throttled,
                    retry_after_seconds,
                    ..Failure::retry("a")
                })
            })
        });
        let (started, turns) = (Instant::now(), [port.turn().await, port.turn().await]);
        for (turn, operation) in turns.into_iter().zip([Operation::List, Operation::Observe]) {
            assert!(port.call_in(turn, operation, &Request::default()).await.is_err());
        }
        assert!(*port.throttled_until() >= started + Duration::from_secs(500));
    }
}
