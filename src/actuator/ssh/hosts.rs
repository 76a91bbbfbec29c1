//! Machines on hosts that exist.
//! An instance is a claim on an SshHost, and what has been deployed under it.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde_json::json;

use super::script::{Facts, quoted};
use super::{MANAGER, script, session};
use crate::actuator::protocol::{Abilities, Failure, FailureKind, Instance, Request, State};
use crate::actuator::{Answer, ClusterActuator, MachineActuator};
use crate::api::types::actuated::Policy;
use crate::api::types::machine::Address;
use crate::api::types::ssh::{HostSpec, SshMachineSpec};
use crate::api::view::MachineView;
use crate::client::Cache;
use crate::object::event::event;
use crate::object::json::child;
use crate::object::{Json, Object, Write, edit, kinds, names};
use crate::text::secrecy::{MASK, conceal, masked};

const RESET_SECONDS: u32 = 300;
const MAX_LOG_CHARS: usize = 550;

pub struct Hosts {
    cache: Cache,
    /// By identity, when this process first tried the reset.
    /// Time in which nobody tried does not count.
    resets: Mutex<BTreeMap<String, Instant>>,
}

/// What `host.sh` reports.
struct Report {
    hostname: String,
    phase: Phase,
    log: String,
}

#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Phase {
    Free,
    /// It runs a Node that is not this claim's.
    Foreign,
    DeployRunning,
    DeployDone,
    DeployFailed,
    ResetRunning,
    ResetDone,
    ResetFailed,
}

fn namespace(request: &Request) -> &str {
    request.cluster.split('/').next().unwrap_or_default()
}

fn spec(request: &Request) -> Answer<SshMachineSpec> {
    json!(request.parameters).typed("").map_err(|error| Failure::permanent(error.to_string()))
}

fn instance(host: &Object, state: State) -> Instance {
    let address = host.text("/spec/address").unwrap_or_default();
    let text = |name: &str| host.annotation(name).map(str::to_owned);
    let r#type =
        if address.parse::<std::net::IpAddr>().is_ok() { "InternalIP" } else { "InternalDNS" }
            .to_owned();

    Instance {
        state,
        provider_id: Some(format!(
            "ssh://{}/{}",
            host.key().path(),
            host.annotation(names::CLAIM).unwrap_or_default()
        )),
        addresses: vec![Address { r#type, address: address.to_owned() }],
        failure_domain: host.text("/spec/failureDomain").map(str::to_owned),
        identity: text(names::CLAIM),
        name: text(names::CLAIMED_BY),
        cluster: text(names::CLAIMED_FOR),
        ..Instance::default()
    }
}

impl Hosts {
    pub fn new(cache: Cache) -> Self {
        Self { cache, resets: Mutex::default() }
    }

    fn all(&self, request: &Request) -> Vec<Arc<Object>> {
        self.cache.read(|live| {
            live.of_kind(&kinds::SSH_HOST)
                .filter(|host| host.namespace() == namespace(request))
                .cloned()
                .collect()
        })
    }

    fn claimed(&self, request: &Request) -> Option<Arc<Object>> {
        self.all(request)
            .into_iter()
            .find(|host| host.annotation(names::CLAIM) == Some(&request.identity))
    }

    async fn ask(
        &self,
        host: &Object,
        function: &str,
        request: &Request,
        job: &str,
    ) -> Result<Report> {
        let spec: HostSpec = host.typed("/spec")?;
        let secret = kinds::SECRET.key(host.namespace(), &spec.key_secret_name);
        let key = self
            .cache
            .read(|live| live.get(&secret)?.secret_text("ssh-privatekey"))
            .with_context(|| format!("there is no {secret} with `ssh-privatekey`"))?;
        let call = format!(
            "{}\n{{ {function} {} {}; }}\n",
            include_str!("host.sh"),
            quoted(&request.identity),
            quoted(&BASE64_STANDARD.encode(job))
        );
        let output = tokio::task::spawn_blocking(move || session::run(&spec, &key, &call))
            .await?
            .with_context(|| host.key().to_string())?;
        let mut parts = output.splitn(3, '\n');
        let hostname =
            parts.next().map(str::to_lowercase).filter(|name| names::is_dns_subdomain(name));
        let understood = hostname.zip(parts.next().and_then(|word| json!(word).typed("").ok()));
        let (hostname, phase) = understood.with_context(|| {
            format!(
                "{} printed something unexpected; check its hostname and login scripts",
                host.key()
            )
        })?;
        Ok(Report {
            hostname,
            phase,
            log: self.fit_to_show(parts.next().unwrap_or_default(), request),
        })
    }

    fn fit_to_show(&self, log: &str, request: &Request) -> String {
        static KEYS_AND_TOKENS: LazyLock<Option<regex::Regex>> = LazyLock::new(|| {
            regex::Regex::new(r"\b[a-z0-9]{6}\.[a-z0-9]{16}\b|[A-Za-z0-9+/=]{60,}").ok()
        });
        let data = self.cache.read(|live| {
            let machine = live.get(
                &live
                    .get(&kinds::SSH_MACHINE.key(namespace(request), &request.name))?
                    .controller()?,
            )?;
            live.get(&kinds::SECRET.key(machine.namespace(), MachineView(machine).data_secret()?))?
                .secret_text("value")
        });
        let log = masked(
            &kinds::SSH_HOST,
            "",
            &conceal(log, &script::secrets(&data.unwrap_or_default())).into(),
        );
        let log = KEYS_AND_TOKENS
            .as_ref()
            .map(|pattern| pattern.replace_all(log.as_str().unwrap_or_default().trim(), MASK))
            .unwrap_or_default();
        log.chars().skip(log.chars().count().saturating_sub(MAX_LOG_CHARS)).collect()
    }

    /// The write insists on the version that was read, so two machines cannot both get the host.
    async fn claim(&self, host: &Object, request: &Request) -> Result<Option<Arc<Object>>> {
        let write = edit::patch(host, |host| {
            host.annotate(names::CLAIM, &request.identity);
            host.annotate(names::CLAIMED_BY, &request.name);
            host.annotate(names::CLAIMED_FOR, &request.cluster);
            host.add_finalizer(names::ACTUATOR_FINALIZER);
        });
        match self.cache.write(&write.context("it is claimed already")?, MANAGER).await {
            Err(error) if !error.is_conflict() => Err(error.into()),
            _ => Ok(self.claimed(request)),
        }
    }

    /// With a fault, the host is never used again until a person takes the annotation off.
    async fn let_go(&self, host: &Object, fault: Option<&str>) -> Result<()> {
        let write = edit::patch(host, |host| {
            for name in &[names::CLAIM, names::CLAIMED_BY, names::CLAIMED_FOR] {
                host.cut(&child("/metadata/annotations", name));
            }
            if let Some(fault) = fault {
                host.annotate(names::QUARANTINED, fault);
            }

            let others: Vec<_> = host
                .items("/metadata/finalizers")
                .iter()
                .filter(|it| *it != names::ACTUATOR_FINALIZER)
                .cloned()
                .collect();
            host.put("/metadata/finalizers", others);
        });
        self.cache.write(&write.context("it is free already")?, MANAGER).await?;

        if let Some(fault) = fault {
            let message = format!(
                "{fault}; clean it, remove /var/lib/remuda there, and then its annotation {}",
                names::QUARANTINED
            );
            tracing::warn!("{} is quarantined: {}", host.key(), crate::text::printable(&message));

            self.cache
                .server
                .write(
                    &Write::Create(event(host, true, "Quarantined", &message, Timestamp::now())),
                    MANAGER,
                    false,
                )
                .await
                .ok();
        }
        Ok(())
    }

    /// A host is asked before it is claimed, so one that is down holds no machine up.
    async fn find(&self, request: &Request, spec: &SshMachineSpec) -> Answer<Arc<Object>> {
        let domain = request.boot.as_ref().and_then(|boot| boot.failure_domain.as_deref());
        let mut hosts = self.all(request);
        hosts.retain(|host| {
            spec.could_claim(host)
                && domain.is_none_or(|domain| host.value("/spec/failureDomain") == domain)
        });

        let mut troubles = String::new();
        for few in hosts.chunks(8) {
            let reports = futures::future::join_all(
                few.iter().map(|host| self.ask(host, "report", request, "")),
            )
            .await;
            for (host, report) in few.iter().zip(reports) {
                match report {
                    Err(error) => troubles += &format!("; {error:#}"),
                    Ok(report) if report.phase != Phase::Free => {
                        troubles +=
                            &format!("; {} has Kubernetes or etcd on it already", host.key())
                    }
                    Ok(_) if let Some(claimed) = self.claim(host, request).await? => {
                        return Ok(claimed);
                    }
                    Ok(_) => {}
                }
            }
        }

        let place =
            domain.map_or_else(String::new, |domain| format!(" in the failure domain {domain}"));
        Err(Failure {
            kind: FailureKind::OutOfCapacity,
            retry_after_seconds: Some(5),
            ..Failure::retry(format!("no SshHost is free{place}{troubles}"))
        })
    }
}

fn observed(host: &Object, report: Report) -> Instance {
    let (state, message) = match report.phase {
        Phase::Free => return Instance::default(),
        Phase::DeployRunning => (State::Starting, None),
        Phase::DeployDone => (State::Running, None),
        Phase::DeployFailed => {
            (State::Failed, Some(format!("the log of {} ends: {}", host.name(), report.log)))
        }
        _ => (State::Failed, Some(format!("{} has been reset, or runs another Node", host.name()))),
    };
    let mut instance = Instance { message, ..instance(host, state) };
    instance.addresses.push(Address { r#type: "Hostname".to_owned(), address: report.hostname });
    instance
}

impl ClusterActuator for Hosts {
    async fn describe(&self, _: &Request) -> Answer<Abilities> {
        Ok(Abilities {
            disposals: vec![Policy::Delete],
            in_place: vec!["resetTimeoutSeconds".to_owned()],
            ..Abilities::default()
        })
    }

    /// A claim with nothing deployed yet is absent, so that create goes on with it.
    /// At a deletion the claim counts.
    async fn observe(&self, request: &Request) -> Answer<Instance> {
        match self.claimed(request) {
            None => Ok(Instance::default()),
            Some(host) if request.is_leaving => Ok(instance(&host, State::Stopped)),
            Some(host) => match self.ask(&host, "report", request, "").await {
                Ok(report) => Ok(observed(&host, report)),
                Err(error) => Err(Failure { is_the_instances: true, ..error.into() }),
            },
        }
    }

    async fn create(&self, request: &Request) -> Answer<Instance> {
        let spec = spec(request)?;
        let boot = request.boot.clone().unwrap_or_default();
        let data = BASE64_STANDARD
            .decode(&boot.user_data)
            .ok()
            .and_then(|bytes| String::from_utf8(bytes).ok())
            .unwrap_or_default();
        let install = spec.install_commands.clone().unwrap_or_default();
        let translate = |facts: &Facts| {
            script::deployment(&data, &install, facts)
                .map_err(|error| Failure::permanent(format!("{error:#}")))
        };
        translate(&Facts { hostname: "a", address: "a", provider_id: "a", version: "" })?;

        let host = match self.claimed(request) {
            Some(host) => host,
            None => self.find(request, &spec).await?,
        };
        let job = translate(&Facts {
            hostname: &self.ask(&host, "report", request, "").await?.hostname,
            address: host.text("/spec/address").unwrap_or_default(),
            provider_id: &instance(&host, State::Starting).provider_id.unwrap_or_default(),
            version: &boot.version.unwrap_or_default(),
        })?;
        Ok(observed(&host, self.ask(&host, "deploy", request, &job).await?))
    }

    async fn delete(&self, request: &Request) -> Answer<()> {
        let spec = spec(request)?;
        let Some(host) = self.claimed(request) else { return Ok(()) };
        if !request.is_leaving {
            // An orphan. Nothing says whose resetCommands would be the right ones.
            return Ok(self.let_go(&host, Some("its Machine has vanished")).await?);
        }

        let resets = || self.resets.lock().unwrap_or_else(PoisonError::into_inner);
        let limit = Duration::from_secs(spec.reset_timeout_seconds.unwrap_or(RESET_SECONDS).into());
        let is_overdue =
            resets().entry(request.identity.clone()).or_insert_with(Instant::now).elapsed() > limit;
        let fault = match self
            .ask(&host, "reset", request, &script::reset(&spec.reset_commands.unwrap_or_default()))
            .await
        {
            Ok(Report { phase: Phase::Free, .. }) => None,
            Ok(Report { phase: Phase::Foreign, .. }) => {
                Some("it runs a Node that Remuda did not put there".to_owned())
            }
            Ok(Report { phase: Phase::ResetFailed, log, .. }) => {
                Some(format!("its reset failed: {log}"))
            }
            Ok(Report { phase: Phase::ResetDone, .. }) => return Ok(()),
            Ok(_) if is_overdue => Some("its reset did not end in time".to_owned()),
            Ok(_) => return Ok(()),
            Err(error) if is_overdue && crate::process::leadership::is_leader() => {
                Some(format!("it could not be reset: {error:#}"))
            }
            Err(error) => return Err(Failure { retry_after_seconds: Some(5), ..error.into() }),
        };
        self.let_go(&host, fault.as_deref()).await?;
        resets().remove(&request.identity);
        Ok(())
    }
}

impl MachineActuator for Hosts {
    /// Its one in-place field is read at the reset.
    async fn update(&self, _: &Request) -> Answer<()> {
        Ok(())
    }

    async fn stop(&self, _: &Request) -> Answer<()> {
        Err(Failure::permanent("a host is only ever reset"))
    }

    async fn retain(&self, request: &Request) -> Answer<()> {
        self.stop(request).await
    }

    async fn list(&self, _: &Request) -> Answer<Vec<Instance>> {
        let is_claimed = |host: &&Arc<Object>| host.annotation(names::CLAIM).is_some();
        Ok(self.cache.read(|live| {
            live.of_kind(&kinds::SSH_HOST)
                .filter(is_claimed)
                .map(|host| instance(host, State::Running))
                .collect()
        }))
    }
}
