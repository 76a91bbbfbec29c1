//! KubeadmConfigs: each machine's bootstrap data, made once, and its token, kept alive until it has
//! joined.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use jiff::Timestamp;
use serde_json::json;

use super::workload::Workloads;
use crate::api::contract;
use crate::api::types::kubeadm::{ConfigStatus, DataCreated};
use crate::kubeadm::cloud_config::Role;
use crate::kubeadm::{cloud_config, credentials, settings, token};
use crate::live::Live;
use crate::object::condition::Conditions;
use crate::object::{Json, Key, Object, Write, edit, kinds, names, reference};
use crate::reconcile::{Controller, Decision, Next, Runner};

const DISCOVERY: &str = "/spec/joinConfiguration/discovery/bootstrapToken";
const RETRY: Duration = Duration::from_secs(3);

pub struct Configs {
    runner: Runner,
    workloads: Arc<Workloads>,
    /// Held while a machine is chosen to run `kubeadm init`, until its data is stored.
    election: tokio::sync::Mutex<()>,
    /// The UID of each config that has been seen.
    /// One that was never seen may be about to be restored.
    seen: Mutex<BTreeMap<Key, String>>,
}

impl Controller for Configs {
    fn affected(&self, changed: &Object, live: &Live) -> Vec<Key> {
        match changed.kind() {
            kind if kind == kinds::KUBEADM_CONFIG => vec![changed.key()],
            kind if kind == kinds::MACHINE => Vec::from_iter(
                config_of(changed).filter(|_| changed["status"]["nodeRef"].is_null()),
            ),
            kind if kind == kinds::CLUSTER => {
                let cluster = changed.key();
                let waiting = live.members(&cluster).filter(|it| {
                    it.is(&kinds::KUBEADM_CONFIG) && contract::data_secret(it).is_none()
                });
                waiting.map(|config| config.key()).collect()
            }
            _ => Vec::new(),
        }
    }

    async fn reconcile(&self, key: &Key) -> Result<Next> {
        let cache = &self.runner.cache;
        let Some(config) = cache.read(|live| live.get(key).cloned()) else {
            return self.clear_away(key).await;
        };
        self.seen
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(key.clone(), config.uid().to_owned());
        let family = cache.read(|live| {
            let machine = live.get(&config.owners().find(|owner| owner.kind == kinds::MACHINE)?)?;
            Some((machine.clone(), live.get(&machine.cluster()?)?.clone()))
        });
        let Some((machine, cluster)) =
            family.filter(|(machine, _)| !machine.is_terminating() && !config.is_terminating())
        else {
            return Ok(None);
        };
        if contract::is_paused(&config, Some(&cluster)) {
            return Ok(Some(RETRY));
        }
        let has_data = || {
            cache.read(|live| live.get(&data_of(key)).is_some())
                || machine.text("/spec/bootstrap/dataSecretName").is_some()
        };
        let is_joining = machine["status"]["nodeRef"].is_null();
        let outcome = match has_data() {
            false => self.make_data(&config, &machine, &cluster).await,
            true if is_joining => self.extend_token(&config, &cluster).await,
            true => Ok(()),
        };
        let (has_data, lack) = (has_data(), outcome.err().map(|error| format!("{error:#}")));
        let decide = |live: &Live, now: Timestamp| {
            let Some(config) = live.get(key) else { return Decision::default() };
            let mut conditions = Conditions::of(config, now);
            conditions.require("Ready", "Ready", lack.as_deref().filter(|_| !has_data));
            let (initialization, data_secret_name) =
                (DataCreated { data_secret_created: has_data }, has_data.then(|| key.name.clone()));
            let status =
                ConfigStatus { initialization, data_secret_name, conditions: conditions.finish() };
            let again = if lack.is_some() {
                Some(RETRY)
            } else {
                is_joining.then_some(token::EXTEND_EVERY)
            };
            Decision {
                writes: Vec::from_iter(edit::status(config, &status)),
                again,
                ..Decision::default()
            }
        };
        self.runner.act(key, decide).await
    }
}

fn config_of(machine: &Object) -> Option<Key> {
    reference::target(machine, "/spec/bootstrap/configRef")
        .filter(|key| key.kind == kinds::KUBEADM_CONFIG)
}

fn data_of(config: &Key) -> Key {
    kinds::SECRET.key(&config.namespace, &config.name)
}

/// A cluster that lost its status in a move looks new, so what counts is whether any other machine
/// has had its data.
fn role(machine: &Object, cluster: &Object, live: &Live) -> Option<Role> {
    let is_member = |machine: &Object| {
        machine.is(&kinds::MACHINE) && machine.label(names::CONTROL_PLANE).is_some()
    };
    if cluster.flag("/status/initialization/controlPlaneInitialized") {
        return Some(if is_member(machine) { Role::ControlPlane } else { Role::Worker });
    }
    let has_data = |other: &Object| {
        other.text("/spec/bootstrap/dataSecretName").is_some()
            || config_of(other).is_some_and(|it| live.get(&data_of(&it)).is_some())
    };
    (is_member(machine)
        && !live.members(&cluster.key()).any(|other| is_member(other) && has_data(other)))
    .then_some(Role::First)
}

impl Configs {
    pub fn new(runner: Runner, workloads: Arc<Workloads>) -> Self {
        Self { runner, workloads, election: tokio::sync::Mutex::default(), seen: Mutex::default() }
    }

    async fn make_data(&self, config: &Object, machine: &Object, cluster: &Object) -> Result<()> {
        let (cache, mut config) = (&self.runner.cache, config.clone());
        ensure!(
            cluster.flag("/status/initialization/infrastructureProvisioned"),
            "waiting for the cluster's infrastructure"
        );
        let election = self.election.lock().await;
        let role = cache
            .read(|live| role(machine, cluster, live))
            .context("waiting for the control plane to be initialized")?;
        let _election = (role == Role::First).then_some(election);
        if role == Role::First {
            let plane = reference::target(cluster, "/spec/controlPlaneRef")
                .and_then(|key| cache.read(|live| live.get(&key).cloned()));
            credentials::provide(
                cache,
                cluster,
                plane.as_deref().unwrap_or(cluster),
                &config["spec"],
            )
            .await?;
        } else {
            let hash = credentials::authority(cache, &cluster.key(), "ca")?.public_key_hash()?;
            let mut discovery = json!({"token": token::generate()?, "apiServerEndpoint": settings::endpoint(cluster)?, "caCertHashes": [hash]});
            crate::object::json::overlay(
                &mut discovery,
                config.at(DISCOVERY).unwrap_or(&json!({})),
            );
            // On record before it is valid, so that a crash leaves no token that nobody knows.
            if let Some(write) =
                edit::patch(&config, |config| config.put(DISCOVERY, discovery.clone()))
            {
                cache.write(&write, self.runner.manager).await?;
            }
            config.put(DISCOVERY, discovery);
            self.extend_token(&config, cluster).await?;
        }
        let version = machine.text("/spec/version").unwrap_or_default();
        let data = cache
            .read(|live| cloud_config::render(&config["spec"], role, cluster, version, live))?;
        let secret = credentials::secret(
            &data_of(&config.key()),
            cluster,
            &config,
            &[("value", &data), ("format", "cloud-config")],
        );
        Ok(cache.write(&Write::Create(secret), self.runner.manager).await?)
    }

    async fn extend_token(&self, config: &Object, cluster: &Object) -> Result<()> {
        let Some(token) = config.text(&format!("{DISCOVERY}/token")) else { return Ok(()) };
        let workload = self
            .workloads
            .get(&cluster.key())
            .map_err(|outage| anyhow!("the cluster is unreachable: {}", outage.cause))?;
        token::extend(&workload.server, token).await
    }

    async fn clear_away(&self, key: &Key) -> Result<Next> {
        let seen = || self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        let uid = seen().get(key).cloned();
        let is_its = |secret: &Arc<Object>| {
            secret
                .items("/metadata/ownerReferences")
                .iter()
                .any(|owner| owner.text("/uid") == uid.as_deref())
        };
        if let Some(secret) =
            self.runner.cache.read(|live| live.get(&data_of(key)).cloned()).filter(is_its)
        {
            self.runner.cache.write(&Write::delete(&secret), self.runner.manager).await?;
        }
        seen().remove(key);
        Ok(None)
    }
}
