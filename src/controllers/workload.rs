//! A connection to each workload cluster, through its kubeconfig Secret, with a cache of its Nodes.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::{AbortHandle, JoinSet};

use super::stragglers::Stragglers;
use crate::api::contract;
use crate::api::view::MachineView;
use crate::client::{Cache, kubeconfig};
use crate::object::{Json, Key, Object, kinds};
use crate::process::backoff::Backoff;

const FIRST_RETRY: Duration = Duration::from_millis(200);
const PROBE_EVERY: Duration = Duration::from_secs(5);
const PROBE_DEADLINE: Duration = Duration::from_secs(5);

#[derive(Clone, Debug)]
pub struct Outage {
    pub since: Timestamp,
    pub cause: String,
}

/// What is known of one machine's Node.
#[derive(Clone, Debug)]
pub enum NodeView {
    Unreachable(Outage),
    Absent,
    Ambiguous,
    Present(Arc<Object>),
}

impl NodeView {
    /// `server` is the machine's infrastructure, whose ID stands in while the Machine has none.
    pub fn of(machine: &Object, server: Option<&Object>, workload: &Result<Cache, Outage>) -> Self {
        let id = contract::provider_id(machine).or_else(|| contract::provider_id(server?));
        let nodes = match workload {
            Err(outage) => return Self::Unreachable(outage.clone()),
            Ok(cache) => cache.read(|live| id.map(|id| live.with_provider_id(id, &kinds::NODE))),
        };

        match nodes.as_deref() {
            None | Some([]) => Self::Absent,
            Some([node]) => Self::Present(node.clone()),
            Some(twins) => {
                let known =
                    twins.iter().find(|node| MachineView(machine).node_name() == Some(node.name()));
                known.cloned().map_or(Self::Ambiguous, Self::Present)
            }
        }
    }

    /// Why it is not known whether there is a Node, or which.
    pub fn lack(&self) -> Option<String> {
        match self {
            Self::Unreachable(outage) => {
                Some(format!("the cluster is unreachable: {}", outage.cause))
            }
            Self::Ambiguous => {
                Some("several Nodes have its provider ID; delete the stale ones".to_owned())
            }
            Self::Absent | Self::Present(_) => None,
        }
    }

    pub fn node(&self) -> Option<&Object> {
        match self {
            Self::Present(node) => Some(node),
            _ => None,
        }
    }
}

pub struct Workloads {
    management: Cache,
    pub stragglers: Stragglers,
    started: Timestamp,
    states: Mutex<BTreeMap<Key, Result<Cache, Outage>>>,
    subscribers: Mutex<Vec<UnboundedSender<Arc<Object>>>>,
}

impl Workloads {
    pub fn new(management: Cache) -> Self {
        Self {
            management,
            stragglers: Stragglers::default(),
            started: Timestamp::now(),
            states: Mutex::default(),
            subscribers: Mutex::default(),
        }
    }

    /// Brings each Machine or MachinePool whose Node has changed, or whose cluster has come or gone.
    pub fn subscribe(&self) -> UnboundedReceiver<Arc<Object>> {
        let (sender, receiver) = unbounded_channel();
        self.subscribers.lock().unwrap_or_else(PoisonError::into_inner).push(sender);
        receiver
    }

    fn states(&self) -> MutexGuard<'_, BTreeMap<Key, Result<Cache, Outage>>> {
        self.states.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get(&self, cluster: &Key) -> Result<Cache, Outage> {
        let waiting = || Outage {
            since: self.started,
            cause: format!("waiting for {}", contract::kubeconfig_secret(cluster)),
        };
        self.states().get(cluster).cloned().unwrap_or_else(|| Err(waiting()))
    }

    pub async fn run(self: Arc<Self>) {
        let mut changes = self.management.subscribe();
        let mut tasks = JoinSet::new();
        let mut links: BTreeMap<Key, (Arc<Object>, AbortHandle)> = BTreeMap::new();
        while let Some(change) = changes.recv().await {
            let is_ours = |cluster: &Key| {
                self.management.read(|live| live.scope.has_namespace(&cluster.namespace))
            };
            let Some(cluster) =
                change.objects().find_map(|object| concerned(object)).filter(is_ours)
            else {
                continue;
            };

            let secret = self.management.read(|live| {
                live.get(&cluster).and(live.get(&contract::kubeconfig_secret(&cluster))).cloned()
            });
            let exists = self.management.read(|live| live.get(&cluster).is_some());
            let linked = links.get(&cluster).map(|(secret, _)| secret.value("/data"));
            if exists && secret.as_ref().map(|secret| secret.value("/data")) == linked {
                continue;
            }

            if let Some((_, task)) = links.remove(&cluster) {
                task.abort();
            }
            match secret {
                Some(secret) => {
                    let task = tasks.spawn(self.clone().link(cluster.clone(), secret.clone()));
                    links.insert(cluster, (secret, task));
                }
                None if exists => self.lose(&cluster, "its kubeconfig Secret is gone".into()),
                None => {
                    self.states().remove(&cluster);
                    self.stragglers.forget(&cluster);
                }
            }
            while tasks.try_join_next().is_some() {}
        }
    }

    async fn link(self: Arc<Self>, cluster: Key, secret: Arc<Object>) {
        let mut backoff = Backoff::new(FIRST_RETRY, PROBE_EVERY * 2);
        loop {
            let Err(error) = self.hold(&cluster, &secret, &mut backoff).await;
            self.lose(&cluster, format!("{error:#}"));
            tokio::time::sleep(backoff.next_delay()).await;
        }
    }

    /// Returns only when the connection is lost. The next one starts from a fresh list of Nodes.
    async fn hold(
        &self,
        cluster: &Key,
        secret: &Object,
        backoff: &mut Backoff,
    ) -> Result<std::convert::Infallible> {
        let cache = Cache::watching(kubeconfig::connect(secret).await?);
        let mut nodes = cache.subscribe();
        cache.follow_kinds(&[kinds::NODE]).await?;
        backoff.reset();
        self.states().insert(cluster.clone(), Ok(cache.clone()));
        self.nudge_all(cluster);

        let forward = async {
            while let Some(change) = nodes.recv().await {
                let ids = change.objects().filter_map(|node| contract::provider_id(node));
                self.nudge(self.management.read(|live| {
                    let machines = ids.flat_map(|id| live.with_provider_id(id, &kinds::MACHINE));
                    machines
                        .chain(live.members_of_kind(cluster, kinds::MACHINE_POOL).cloned())
                        .collect()
                }));
            }
        };

        let probe = async {
            while tokio::time::timeout(PROBE_DEADLINE, cache.server.is_ready()).await == Ok(true) {
                self.stragglers.sweep(cluster, &self.management, &cache).await;
                tokio::time::sleep(PROBE_EVERY).await;
            }
        };
        tokio::select! { () = forward => {}, () = probe => {} }
        anyhow::bail!("its API server at {} does not answer", cache.server.url())
    }

    fn lose(&self, cluster: &Key, cause: String) {
        let before = self.states().get(cluster).cloned().and_then(Result::err);
        if before.as_ref().is_none_or(|outage| outage.cause != cause) {
            tracing::warn!("{cluster} is unreachable: {cause}");
            let since = before.map_or_else(Timestamp::now, |outage| outage.since);
            self.states().insert(cluster.clone(), Err(Outage { since, cause }));
            self.nudge_all(cluster);
        }
    }

    fn nudge_all(&self, cluster: &Key) {
        let has_nodes = |it: &&Arc<Object>| it.is(&kinds::MACHINE) || it.is(&kinds::MACHINE_POOL);
        self.nudge(
            self.management.read(|live| live.members(cluster).filter(has_nodes).cloned().collect()),
        );
    }

    fn nudge(&self, machines: Vec<Arc<Object>>) {
        let mut subscribers = self.subscribers.lock().unwrap_or_else(PoisonError::into_inner);
        subscribers.retain(|subscriber| {
            machines.iter().all(|machine| subscriber.send(machine.clone()).is_ok())
        });
    }
}

fn concerned(object: &Object) -> Option<Key> {
    if object.is(&kinds::SECRET) {
        Some(kinds::CLUSTER.key(object.namespace(), object.name().strip_suffix("-kubeconfig")?))
    } else if object.is(&kinds::CLUSTER) {
        Some(object.key())
    } else {
        None
    }
}
