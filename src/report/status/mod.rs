//! How the fleet stands, problems first. In JSON, fields may be added, but never removed or given
//! another meaning.

mod image;
mod table;
mod tree;

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

pub use self::image::kinds_with_images;
use crate::api::contract;
use crate::api::types::git_sync::GitSyncStatus;
use crate::api::view::{ClusterView, ControlPlaneView, MachineView, PoolView};
use crate::fleet::diagnosis::reason;
use crate::live::Live;
use crate::object::condition::{AVAILABLE, UP_TO_DATE};
use crate::object::{Json, Key, Object, kinds, names};
use crate::plan::Record;
use crate::plan::records::history::History;
use crate::plan::records::rollout::{Rollout, State};

/// The states of rollouts, the most urgent first.
const URGENCY: [&str; 6] = ["stalled", "unhealthy", "paused", "rolling", "soaking", "queued"];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fleet {
    version: u32,
    /// The last commit that was applied without errors.
    commit: Option<String>,
    /// Null if that cannot be told.
    agent_alive: Option<bool>,
    /// From the agent's GitSync object.
    sync: GitSyncStatus,
    clusters: Vec<Cluster>,
}

#[derive(Serialize)]
struct Cluster {
    #[serde(flatten)]
    summary: Summary,
    namespace: String,
    simulated: bool,
    suspended: bool,
    /// By `remuda pause`.
    paused: bool,
    stage: Option<String>,
    /// The most urgent state among its rollouts.
    rollout: Option<&'static str>,
    pools: Vec<Pool>,
    /// Those that belong to no pool.
    machines: Vec<Machine>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Pool {
    #[serde(flatten)]
    summary: Summary,
    replicas: Option<u32>,
    available_replicas: usize,
    outdated_replicas: usize,
    machines: Vec<Machine>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Machine {
    #[serde(flatten)]
    summary: Summary,
    node: Option<String>,
    outdated: bool,
}

#[derive(PartialEq, Serialize)]
pub(super) struct Summary {
    pub kind: String,
    pub name: String,
    pub phase: Option<String>,
    pub version: Option<String>,
    /// Of a Machine or a MachinePool, where its provider names one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    pub created: Option<Timestamp>,
    pub available: bool,
    pub reason: Option<String>,
}

impl Summary {
    pub fn of(object: &Object, live: &Live) -> Self {
        let versions = ["/status/version", "/spec/version", "/spec/template/spec/version"];
        Self {
            kind: object.kind().name.into_owned(),
            name: object.name().to_owned(),
            phase: object.text("/status/phase").map(str::to_owned),
            version: versions.into_iter().find_map(|at| object.text(at)).map(str::to_owned),
            image: image::of(object, live),
            created: object.created(),
            available: object.is_true(AVAILABLE),
            reason: reason(object),
        }
    }
}

fn machines(live: &Live, objects: impl IntoIterator<Item = Arc<Object>>) -> Vec<Machine> {
    let machine = |object: Arc<Object>| Machine {
        summary: Summary::of(&object, live),
        node: MachineView(&object).node_name().map(str::to_owned),
        outdated: object.is_false(UP_TO_DATE),
    };
    objects.into_iter().map(machine).collect()
}

/// A Cluster's pools, with its control plane first, and the machines that belong to none.
pub(super) fn parts<'a>(
    cluster: &Object,
    live: &'a Live,
) -> (Vec<&'a Arc<Object>>, Vec<Arc<Object>>) {
    let key = cluster.key();
    let plane = ClusterView(cluster).control_plane().and_then(|plane| live.get(&plane));
    let is_top = |member: &&Arc<Object>| member.controller().is_none_or(|parent| parent == key);

    let (mut pools, mut machines) = (Vec::from_iter(plane), Vec::new());
    for member in live.members(&key).filter(is_top) {
        if member.kind().is_pool() && !member.kind().is_control_plane() {
            pools.push(member);
        } else if member.is(&kinds::MACHINE) {
            machines.push(member.clone());
        }
    }
    (pools, machines)
}

pub(super) fn stage(history: &History, cluster: &Object) -> Option<String> {
    history.stages.iter().find(|(_, it)| it.matches(cluster)).map(|(name, _)| name.clone())
}

fn rollout_state(history: &History, cluster: &Key) -> Option<&'static str> {
    let state = |rollout: &Rollout| match super::history::state(rollout) {
        "finished" if rollout.ailment().is_some() => "unhealthy",
        _ if rollout.state == State::Finished && rollout.stall.is_none() && !rollout.is_proven => {
            "soaking"
        }
        other => other,
    };
    let states: Vec<&str> =
        history.open.iter().filter(|it| it.cluster == *cluster).map(state).collect();
    URGENCY.into_iter().find(|state| states.contains(state))
}

impl Cluster {
    fn path(&self) -> String {
        format!("{}/{}", self.namespace, self.summary.name)
    }

    fn all_machines(&self) -> impl Iterator<Item = &Machine> {
        self.pools.iter().flat_map(|pool| &pool.machines).chain(&self.machines)
    }

    fn runs(&self, image: &str) -> bool {
        let mut all = self
            .pools
            .iter()
            .map(|it| &it.summary)
            .chain(self.all_machines().map(|it| &it.summary));
        all.any(|summary| summary.image.as_ref().is_some_and(|own| own.contains(image)))
    }

    /// The lower, the sooner it is shown.
    fn rank(&self, sync: &GitSyncStatus) -> usize {
        let troubles = [
            matches!(self.rollout, Some("stalled" | "unhealthy")),
            !self.summary.available,
            self.all_machines().any(|machine| !machine.summary.available) && self.rollout.is_none(),
            self.paused || self.suspended || sync.held.iter().any(|it| it.cluster == self.path()),
            self.rollout.is_some(),
        ];
        troubles.iter().position(|has_it| *has_it).unwrap_or(troubles.len())
    }
}

impl Fleet {
    pub fn of(
        live: &Live,
        record: Record,
        mut sync: GitSyncStatus,
        agent_alive: Option<bool>,
    ) -> Self {
        let Record { commit, history, .. } = record;
        // The GitSync object has the fresher details, where its CRD is installed.
        if sync.stalled.is_empty() {
            let stall = |it: &Rollout| Some(it.stall.as_ref()?.published(&it.cluster));
            sync.stalled = history.open.iter().filter_map(stall).collect();
        }

        let pool = |object: &Arc<Object>| {
            let machines = machines(live, live.machines(&object.key()));
            let mut summary = Summary::of(object, live);
            if object.kind().is_control_plane() && contract::is_upgrading(object) {
                summary.reason.get_or_insert(format!(
                    "upgrading to {}",
                    ControlPlaneView(object).version().unwrap_or_default()
                ));
            }

            Pool {
                summary,
                replicas: PoolView(object).stated_replicas(),
                available_replicas: machines
                    .iter()
                    .filter(|machine| machine.summary.available)
                    .count(),
                outdated_replicas: machines.iter().filter(|machine| machine.outdated).count(),
                machines,
            }
        };

        let cluster = |object: &Arc<Object>| {
            let key = object.key();
            let (pools, lone) = parts(object, live);

            Cluster {
                summary: Summary::of(object, live),
                namespace: key.namespace.clone(),
                simulated: ClusterView(object)
                    .infrastructure()
                    .is_some_and(|part| part.kind == kinds::SIM_CLUSTER),
                suspended: object.is_switched_on(names::SUSPEND),
                paused: object.annotation(names::ROLLOUTS_PAUSED).is_some(),
                stage: stage(&history, object),
                rollout: rollout_state(&history, &key),
                pools: pools.into_iter().map(pool).collect(),
                machines: machines(live, lone),
            }
        };
        let mut clusters: Vec<Cluster> = live.of_kind(&kinds::CLUSTER).map(cluster).collect();
        clusters.sort_by_cached_key(|cluster| cluster.rank(&sync));
        Self { version: 1, commit, agent_alive, sync, clusters }
    }

    /// Keeps the clusters that are wanted and that run the image, and what is said of those.
    pub fn narrow(&mut self, is_wanted: impl Fn(&Key) -> bool, image: Option<&str>) {
        let is_left_out = |cluster: &mut Cluster| {
            !is_wanted(&kinds::CLUSTER.key(&cluster.namespace, &cluster.summary.name))
                || image.is_some_and(|image| !cluster.runs(image))
        };
        let left_out: BTreeSet<String> =
            self.clusters.extract_if(.., is_left_out).map(|it| it.path()).collect();
        self.sync.held.retain(|hold| !left_out.contains(&hold.cluster));
        self.sync.stalled.retain(|stall| !left_out.contains(&stall.cluster));
    }

    pub fn is_at_rest(&self) -> bool {
        let is_still = |cluster: &Cluster| {
            cluster
                .pools
                .iter()
                .map(|pool| &pool.summary)
                .chain([&cluster.summary])
                .all(|part| part.reason.is_none())
        };
        self.clusters.iter().all(is_still)
    }
}
