//! KubeadmConfigs: each machine's bootstrap data, made once, and its token, kept alive until it has
//! joined.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, anyhow};
use jiff::Timestamp;
use serde_json::json;

use super::workload::Workloads;
use crate::api::contract;
use crate::api::types::kubeadm::{ConfigStatus, DataCreated};
use crate::api::view::{ClusterView, MachineView};
use crate::kubeadm::cloud_config::Role;
use crate::kubeadm::{cloud_config, credentials, settings, token};
use crate::live::Live;
use crate::object::condition::{Conditions, READY};
use crate::object::json::overlay;
use crate::object::{Json, Key, Object, Write, edit, kinds};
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
        if changed.is(&kinds::KUBEADM_CONFIG) {
            vec![changed.key()]
        } else if changed.is(&kinds::MACHINE) && !MachineView(changed).has_joined() {
            Vec::from_iter(config_of(changed))
        } else if changed.is(&kinds::CLUSTER) {
            let configs = live.members_of_kind(changed.identity(), kinds::KUBEADM_CONFIG);
            configs.filter(|it| contract::data_secret(it).is_none()).map(|it| it.key()).collect()
        } else {
            Vec::new()
        }
    }

    async fn reconcile(&self, key: &Key) -> Result<Next> {
        let cache = &self.runner.cache;
        let Some(config) = cache.read(|live| live.get(key).cloned()) else {
            return self.clear_away(key).await;
        };
        self.seen().insert(key.clone(), config.uid().to_owned());

        let family = cache.read(|live| {
            let machine = live.get(&config.owners().find(|owner| owner.kind == kinds::MACHINE)?)?;
            Some((machine.clone(), live.cluster_of(machine)?.clone()))
        });
        let Some((machine, cluster)) = family else { return Ok(None) };
        if machine.is_terminating() || config.is_terminating() {
            return Ok(None);
        }
        if contract::is_paused(&config, Some(&cluster)) {
            return Ok(Some(RETRY));
        }

        let has_data = || {
            cache.read(|live| live.get(&data_of(key)).is_some())
                || MachineView(&machine).data_secret().is_some()
        };
        let is_joining = !MachineView(&machine).has_joined();
        let obstacle = if !has_data() {
            self.make_data(&config, &machine, &cluster).await.err()
        } else if is_joining {
            self.extend_token(&config, &cluster).await.err().map(ConfigWait::Failed)
        } else {
            None
        };

        let has_data = has_data();
        let again = match obstacle {
            Some(_) => Some(RETRY),
            None if is_joining => Some(token::EXTEND_EVERY),
            None => None,
        };
        let decide = |live: &Live, now: Timestamp| match live.get(key) {
            Some(config) => Decision { again, ..report(config, has_data, obstacle.as_ref(), now) },
            None => Decision::default(),
        };
        self.runner.act(key, decide).await
    }
}

/// Why a machine has no data yet, or why its token was not extended.
#[derive(Debug, thiserror::Error)]
enum ConfigWait {
    #[error("waiting for the cluster's infrastructure")]
    Infrastructure,
    #[error("waiting for the control plane to be initialized")]
    ControlPlane,
    #[error("{0:#}")]
    Failed(#[from] anyhow::Error),
}

fn report(config: &Object, has_data: bool, wait: Option<&ConfigWait>, now: Timestamp) -> Decision {
    let mut status = ConfigStatus {
        initialization: DataCreated { data_secret_created: has_data },
        data_secret_name: None,
        conditions: Vec::new(),
    };
    let mut conditions = Conditions::of(config, now);
    if has_data {
        status.data_secret_name = Some(config.name().to_owned());
        conditions.require(READY, "Ready", None);
    } else {
        conditions.require(READY, "Ready", wait.map(ConfigWait::to_string).as_deref());
    }

    status.conditions = conditions.finish();
    Decision { writes: Vec::from_iter(edit::status(config, &status)), ..Decision::default() }
}

fn config_of(machine: &Object) -> Option<Key> {
    MachineView(machine).bootstrap_config().filter(|key| key.kind == kinds::KUBEADM_CONFIG)
}

fn data_of(config: &Key) -> Key {
    kinds::SECRET.key(&config.namespace, &config.name)
}

/// A cluster that lost its status in a move looks new, so what counts is whether any other machine
/// has had its data.
fn role(machine: &Object, cluster: &Object, live: &Live) -> Option<Role> {
    let is_member = MachineView(machine).is_control_plane();
    if ClusterView(cluster).is_control_plane_initialized() {
        return Some(if is_member { Role::ControlPlane } else { Role::Worker });
    }

    let has_data = |other: &Object| {
        MachineView(other).data_secret().is_some()
            || config_of(other).is_some_and(|it| live.get(&data_of(&it)).is_some())
    };
    let mut members =
        live.members(cluster.identity()).filter(|it| MachineView(it).is_control_plane());
    if is_member && !members.any(|other| has_data(other)) { Some(Role::First) } else { None }
}

impl Configs {
    pub fn new(runner: Runner, workloads: Arc<Workloads>) -> Self {
        Self { runner, workloads, election: tokio::sync::Mutex::default(), seen: Mutex::default() }
    }

    fn seen(&self) -> MutexGuard<'_, BTreeMap<Key, String>> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn make_data(
        &self,
        config: &Object,
        machine: &Object,
        cluster: &Object,
    ) -> Result<(), ConfigWait> {
        let cache = &self.runner.cache;
        if !ClusterView(cluster).is_infrastructure_provisioned() {
            return Err(ConfigWait::Infrastructure);
        }

        let election = self.election.lock().await;
        let role =
            cache.read(|live| role(machine, cluster, live)).ok_or(ConfigWait::ControlPlane)?;
        let config = if role == Role::First {
            let plane =
                cache.read(|live| live.get(&ClusterView(cluster).control_plane()?).cloned());
            let owner = plane.as_deref().unwrap_or(cluster);
            credentials::provide(cache, cluster, owner, config.spec()).await?;
            config.clone()
        } else {
            drop(election);
            self.with_token(config, cluster).await?
        };
        Ok(self.store_data(&config, machine, cluster, role).await?)
    }

    /// Returns the config with all that a machine needs to join.
    async fn with_token(&self, config: &Object, cluster: &Object) -> Result<Object> {
        let cache = &self.runner.cache;
        let hash = credentials::authority(cache, cluster.identity(), "ca")?.public_key_hash()?;
        let mut discovery = json!({
            "token": token::generate()?,
            "apiServerEndpoint": settings::endpoint(cluster)?,
            "caCertHashes": [hash],
        });
        overlay(&mut discovery, config.at(DISCOVERY).unwrap_or(&json!({})));
        let mut completed = config.clone();
        completed.put(DISCOVERY, discovery);

        // On record before it is valid, so that a crash leaves no token that nobody knows.
        if let Some(write) = edit::patch(config, |config| config.clone_from(&completed)) {
            cache.write(&write, self.runner.manager).await?;
        }
        self.extend_token(&completed, cluster).await?;
        Ok(completed)
    }

    async fn store_data(
        &self,
        config: &Object,
        machine: &Object,
        cluster: &Object,
        role: Role,
    ) -> Result<()> {
        let cache = &self.runner.cache;
        let version = MachineView(machine).version().unwrap_or_default();
        let data =
            cache.read(|live| cloud_config::render(config.spec(), role, cluster, version, live))?;

        let values = [("value", data.as_str()), ("format", "cloud-config")];
        let secret = credentials::secret(&data_of(config.identity()), cluster, config, &values);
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
        let uid = self.seen().get(key).cloned();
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
        self.seen().remove(key);
        Ok(None)
    }
}
