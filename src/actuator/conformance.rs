//! Takes an actuator through an instance's life, and names each clause of the contract that it
//! breaks.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::Port;
use super::driver::new_identity;
use super::protocol::{Abilities, Boot, FailureKind, Instance, Operation, Request, Role, State};
use crate::api::types::actuated::Policy;

const SUFFIX: &str = "-stopped";

pub struct Trial<'a> {
    port: &'a Port,
    base: Request,
    /// For an instance to start, stop or go.
    patience: Duration,
    abilities: Abilities,
    /// Every create that may have made an instance, until that is seen to have been deleted.
    made: Vec<Request>,
    tell: &'a dyn Fn(String),
}

/// Returns whether every clause holds.
/// It stops at the first that does not, since the later ones build on it.
pub async fn run(port: &Port, base: Request, patience: Duration, tell: &dyn Fn(String)) -> bool {
    let base = Request {
        name: "remuda-conformance".to_owned(),
        cluster: "conformance/conformance".to_owned(),
        ..base
    };
    let mut trial =
        Trial { port, base, patience, abilities: Abilities::default(), made: Vec::new(), tell };
    let outcome = trial.clauses().await;
    if let Err(error) = &outcome {
        tell(format!("FAIL {error:#}"));
    }

    for request in &trial.made {
        if let Err(error) = trial.clear_away(request).await {
            let id = request.provider_id.as_ref().map(|id| format!(" ({id})")).unwrap_or_default();
            tell(format!(
                "may have left the instance with the identity {}{id}: {error:#}; delete it by hand",
                request.identity
            ));
        }
    }
    outcome.is_ok()
}

impl Trial<'_> {
    fn judge<T>(&self, clause: &str, outcome: Result<T>) -> Result<T> {
        outcome.inspect(|_| (self.tell)(format!("ok   {clause}"))).context(clause.to_owned())
    }

    /// An actuator that breaks a clause may well be wrong about absence too, so that alone is not
    /// believed.
    async fn clear_away(&self, request: &Request) -> Result<()> {
        let found = self.until(request, self.delay(), |it| it.state != State::Absent).await;
        ensure!(
            self.abilities.disposals.contains(&Policy::Delete),
            "the actuator has no disposal Delete"
        );

        let seen = self.port.instance(Operation::Observe, request).await?;
        let request = Request {
            provider_id: request.provider_id.clone().or(seen.provider_id),
            ..request.clone()
        };
        self.port.call(Operation::Delete, &request).await?;
        found.context("it could not be found")?;
        self.until(&request, self.patience, |it| it.state == State::Absent).await
    }

    async fn clauses(&mut self) -> Result<()> {
        let described = self.port.describe(&self.base).await.map_err(anyhow::Error::from).and_then(
            |abilities| {
                ensure!(!abilities.disposals.is_empty(), "it declares no disposal");
                Ok(abilities)
            },
        );
        self.abilities = self.judge("A1 describe declares the actuator's abilities", described)?;

        let unknown = Request { identity: new_identity(), ..self.base.clone() };
        self.judge(
            "A2 observe says absent for an identity that was never created",
            self.is_absent(&unknown).await,
        )?;

        let created = self.create().await;
        let request =
            self.judge("A3 create gives an instance that is starting or running", created)?;
        self.judge(
            "A4 observe finds it by its identity alone, within the listing delay",
            self.is_found(&request).await,
        )?;
        self.judge(
            "A5 it comes to run",
            self.until(&request, self.patience, |it| it.state == State::Running).await,
        )?;

        self.judge(
            "A6 an instance of the same name is not taken for it",
            self.is_absent(&unknown).await,
        )?;

        if self.port.role == Role::Machine {
            let listed = self.listed(&request, |it| it.is_some_and(|it| !it.released)).await;
            self.judge("A7 list has it once, with its identity and cluster", listed)?;
            if !self.abilities.in_place.is_empty() {
                let updated = self
                    .twice(Operation::Update, &request, |it| {
                        it.state == State::Running && it.provider_id == request.provider_id
                    })
                    .await;
                self.judge("A8 update can be repeated, and keeps the instance", updated)?;
            }
        }

        let mut first = Some(request);
        for policy in self.abilities.disposals.clone() {
            if self.port.role == Role::Machine || policy == Policy::Delete {
                let request = match first.take() {
                    Some(request) => request,
                    None => self.another().await.context("A3 create gives a second instance")?,
                };
                self.dispose(policy, request.clone()).await?;
                self.made
                    .retain(|made| policy != Policy::Delete || made.identity != request.identity);
            }
        }
        Ok(())
    }

    async fn dispose(&self, policy: Policy, request: Request) -> Result<()> {
        let request = Request {
            suffix: if policy == Policy::Stop { Some(SUFFIX.to_owned()) } else { None },
            ..request
        };
        let name = format!("{}{SUFFIX}", request.name);

        let (clause, outcome) = match policy {
            Policy::Delete => (
                "A9 delete can be repeated, and ends in absent",
                self.twice(Operation::Delete, &request, |it| it.state == State::Absent).await,
            ),
            Policy::Stop => (
                "A10 stop can be repeated, and leaves it stopped, released and with the suffix \
                 once",
                self.twice(Operation::Stop, &request, |it| {
                    it.state == State::Stopped && it.released && it.name.as_ref() == Some(&name)
                })
                .await,
            ),
            Policy::Retain => (
                "A11 retain can be repeated, and leaves it running and released",
                self.twice(Operation::Retain, &request, |it| {
                    it.state == State::Running && it.released
                })
                .await,
            ),
        };
        self.judge(clause, outcome)?;

        if self.port.role == Role::Machine {
            let is_no_orphan = |it: Option<&Instance>| {
                it.is_none_or(|it| it.released || it.state == State::Absent)
            };
            self.judge(
                &format!("A12 after {policy:?}, list shows it released or not at all"),
                self.listed(&request, is_no_orphan).await,
            )?;
        }
        Ok(())
    }

    async fn create(&mut self) -> Result<Request> {
        let request = Request { identity: new_identity(), ..self.base.clone() };
        let boot = Boot {
            user_data: BASE64_STANDARD.encode("#cloud-config\n"),
            format: "cloud-config".to_owned(),
            ..Boot::default()
        };
        let boot = if self.port.role == Role::Machine { Some(boot) } else { None };
        let created =
            self.port.instance(Operation::Create, &Request { boot, ..request.clone() }).await;
        if created.as_ref().err().is_none_or(|failure| failure.kind == FailureKind::Retry) {
            let provider_id =
                created.as_ref().ok().and_then(|instance| instance.provider_id.clone());
            self.made.push(Request { provider_id, ..request.clone() });
        }

        let instance = created?;
        ensure!(
            matches!(instance.state, State::Starting | State::Running),
            "it is {:?}",
            instance.state
        );
        Ok(Request { provider_id: instance.provider_id, ..request })
    }

    async fn another(&mut self) -> Result<Request> {
        let request = self.create().await?;
        self.until(&request, self.patience, |it| it.state == State::Running).await.map(|()| request)
    }

    async fn is_absent(&self, request: &Request) -> Result<()> {
        self.until(request, Duration::ZERO, |it| it.state == State::Absent).await
    }

    async fn is_found(&self, request: &Request) -> Result<()> {
        let is_it =
            |it: &Instance| it.state != State::Absent && it.provider_id == request.provider_id;
        self.until(&Request { provider_id: None, ..request.clone() }, self.delay(), is_it).await
    }

    fn delay(&self) -> Duration {
        Duration::from_secs(self.abilities.listing_delay_seconds.into())
    }

    async fn twice(
        &self,
        operation: Operation,
        request: &Request,
        holds: impl Fn(&Instance) -> bool,
    ) -> Result<()> {
        for _ in 0..2 {
            self.port.call(operation, request).await?;
            self.until(request, self.patience, &holds).await?;
        }
        Ok(())
    }

    async fn until(
        &self,
        request: &Request,
        patience: Duration,
        holds: impl Fn(&Instance) -> bool,
    ) -> Result<()> {
        poll(patience, async || {
            let seen = self.port.instance(Operation::Observe, request).await?;
            if holds(&seen) {
                return Ok(None);
            }
            Ok(Some(format!(
                "observe says {:?}, released {}, name {:?}, providerID {:?}",
                seen.state, seen.released, seen.name, seen.provider_id
            )))
        })
        .await
    }

    async fn listed(
        &self,
        request: &Request,
        holds: impl Fn(Option<&Instance>) -> bool,
    ) -> Result<()> {
        poll(self.delay(), async || {
            let mut all = self.port.list(&self.base).await?;
            all.retain(|it| it.identity.as_ref() == Some(&request.identity));
            let is_whole = all.iter().all(|it| {
                it.provider_id == request.provider_id
                    && it.cluster.as_ref() == Some(&request.cluster)
            });
            if all.len() <= 1 && is_whole && holds(all.first()) {
                return Ok(None);
            }
            Ok(Some(format!("list has {} such, and not as they should be", all.len())))
        })
        .await
    }
}

/// `look` gives what is still amiss. The last look starts after the time is up.
async fn poll(patience: Duration, look: impl AsyncFn() -> Result<Option<String>>) -> Result<()> {
    let start = Instant::now();
    loop {
        let is_last = start.elapsed() >= patience;
        match look().await? {
            None => return Ok(()),
            Some(amiss) if is_last => bail!(amiss),
            Some(_) => {
                tokio::time::sleep(
                    (start.elapsed() / 4).clamp(Duration::from_millis(50), Duration::from_secs(5)),
                )
                .await
            }
        }
    }
}
