//! The fleet as a tree.

use std::sync::Arc;

use serde::Serialize;

use crate::api::contract;
use crate::api::types::git_sync::GitSyncStatus;
use crate::live::Live;
use crate::object::condition::{Condition, ConditionStatus};
use crate::object::{Json, Object, kinds, reference};

#[derive(Serialize)]
pub struct Fleet {
    version: u32,
    /// The last commit that was applied without errors.
    commit: Option<String>,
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

#[derive(Serialize)]
struct Summary {
    kind: String,
    name: String,
    phase: Option<String>,
    version: Option<String>,
    available: bool,
    reason: Option<String>,
}

/// The one reason why an object is not at rest.
pub fn reason(object: &Object) -> Option<String> {
    let troubles = [
        ("Paused", ConditionStatus::True),
        ("Deleting", ConditionStatus::True),
        ("RollingOut", ConditionStatus::True),
        ("ScalingUp", ConditionStatus::True),
        ("ScalingDown", ConditionStatus::True),
        ("Available", ConditionStatus::False),
    ];
    let trouble = troubles.into_iter().find_map(|(name, status)| {
        object.condition(name).filter(|condition| condition.status == status)
    });
    let silence =
        object["status"].is_null().then(|| "no reconciler has reported on it yet".to_owned());
    // Upstream leaves a Machine's `Available` without a message, and explains in `Ready`.
    let unready = object
        .condition("Ready")
        .filter(|ready| ready.status != ConditionStatus::True)
        .map(|ready| ready.message);
    let explain = |trouble: Condition| {
        [trouble.message]
            .into_iter()
            .chain(unready)
            .find(|message| !message.is_empty())
            .unwrap_or(trouble.reason)
    };
    trouble.map(explain).or(silence)
}

impl Summary {
    fn of(object: &Object) -> Self {
        let versions = ["/status/version", "/spec/version", "/spec/template/spec/version"];
        Self {
            kind: object.kind().name.into_owned(),
            name: object.name().to_owned(),
            phase: object.text("/status/phase").map(str::to_owned),
            version: versions.into_iter().find_map(|at| object.text(at)).map(str::to_owned),
            available: object.condition_status("Available") == ConditionStatus::True,
            reason: reason(object),
        }
    }

    fn line(&self, name: &str, facts: impl IntoIterator<Item = Option<String>>) -> String {
        let facts: Vec<String> =
            facts.into_iter().chain([self.version.clone()]).flatten().collect();
        let reason = self
            .reason
            .as_deref()
            .map_or_else(String::new, |reason| format!("  ({})", reason.replace('\n', " ")));
        format!("{name}  {}{reason}", facts.join(", "))
    }
}

fn machines(objects: impl IntoIterator<Item = Arc<Object>>) -> Vec<Machine> {
    let machine = |object: Arc<Object>| Machine {
        summary: Summary::of(&object),
        node: object.text("/status/nodeRef/name").map(str::to_owned),
        outdated: object.condition_status("UpToDate") == ConditionStatus::False,
    };
    objects.into_iter().map(machine).collect()
}

impl Pool {
    /// The share of its places that are filled by a machine which is up to date and available.
    fn progress(&self) -> String {
        const WIDTH: usize = 10;
        let done = self
            .machines
            .iter()
            .filter(|machine| !machine.outdated && machine.summary.available)
            .count();
        let filled = (done * WIDTH / self.replicas.unwrap_or(1).max(1) as usize).min(WIDTH);
        format!("[{}{}]", "█".repeat(filled), "░".repeat(WIDTH - filled))
    }
}

impl Fleet {
    pub fn of(live: &Live, commit: Option<String>, sync: GitSyncStatus) -> Self {
        let pool = |object: &Arc<Object>| {
            let machines = machines(live.machines(&object.key()));
            let mut summary = Summary::of(object);
            if object.kind().is_control_plane() && contract::is_upgrading(object) {
                summary.reason.get_or_insert(format!(
                    "upgrading to {}",
                    object.text("/spec/version").unwrap_or_default()
                ));
            }
            Pool {
                summary,
                replicas: object.count("/spec/replicas"),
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
            let plane = reference::target(object, "/spec/controlPlaneRef")
                .and_then(|plane| live.get(&plane));
            let top = || {
                live.members(&key)
                    .filter(|member| member.controller().is_none_or(|parent| parent == key))
            };
            let workers =
                top().filter(|member| member.kind().is_pool() && !member.kind().is_control_plane());
            Cluster {
                summary: Summary::of(object),
                namespace: key.namespace.clone(),
                simulated: reference::target(object, "/spec/infrastructureRef")
                    .is_some_and(|part| part.kind == kinds::SIM_CLUSTER),
                suspended: object.is_switched_on(crate::object::names::SUSPEND),
                pools: plane.into_iter().chain(workers).map(pool).collect(),
                machines: machines(top().filter(|member| member.is(&kinds::MACHINE)).cloned()),
            }
        };
        Self {
            version: 1,
            commit,
            sync,
            clusters: live.of_kind(&kinds::CLUSTER).map(cluster).collect(),
        }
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

    pub fn tree(&self) -> String {
        let leaf = |machine: &Machine| {
            machine.summary.line(
                &machine.summary.name,
                [machine.summary.phase.clone(), machine.outdated.then(|| "outdated".to_owned())],
            )
        };
        let branch = |pool: &Pool| {
            let count = pool
                .replicas
                .map(|replicas| format!("{}/{replicas} available", pool.available_replicas));
            let facts = [
                count.or(pool.summary.available.then(|| "available".to_owned())),
                (pool.outdated_replicas > 0)
                    .then(|| format!("{} {} outdated", pool.progress(), pool.outdated_replicas)),
            ];
            nest(
                pool.summary.line(&format!("{} {}", pool.summary.kind, pool.summary.name), facts),
                pool.machines.iter().map(leaf).collect(),
            )
        };
        let byline = self
            .sync
            .subject
            .as_ref()
            .zip(self.sync.author.as_ref())
            .filter(|_| self.sync.commit == self.commit);
        let byline =
            byline.map_or_else(String::new, |(subject, author)| format!(": {subject} ({author})"));
        let mut lines = Vec::from_iter(
            self.commit.as_ref().map(|commit| format!("At commit {commit:.8}{byline}")),
        );
        lines.extend(self.sync.errors.iter().map(|error| format!("error: {error}")));
        lines.extend(self.sync.held.iter().map(|hold| format!("held: {}", hold.message)));
        lines.extend(self.clusters.is_empty().then(|| "No clusters.".to_owned()));
        for Cluster { summary, namespace, simulated, suspended, pools, machines } in &self.clusters
        {
            let facts = [
                summary.phase.clone(),
                summary.available.then(|| "available".to_owned()),
                simulated.then(|| "simulated".to_owned()),
                suspended.then(|| "suspended".to_owned()),
            ];
            let children = pools.iter().map(branch).chain(machines.iter().map(leaf)).collect();
            lines.push(nest(
                summary.line(&format!("Cluster {namespace}/{}", summary.name), facts),
                children,
            ));
        }
        crate::text::printable(&lines.join("\n")) + "\n"
    }
}

fn nest(mut parent: String, children: Vec<String>) -> String {
    for (index, child) in children.iter().enumerate() {
        let (first, rest) = if index + 1 == children.len() {
            ("\n└─ ", "\n   ")
        } else {
            ("\n├─ ", "\n│  ")
        };
        parent += &format!("{first}{}", child.replace('\n', rest));
    }
    parent
}
