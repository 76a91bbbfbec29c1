//! The fleet as a tree.

use std::sync::Arc;

use serde::Serialize;

use crate::api::contract;
use crate::api::types::git_sync::GitSyncStatus;
use crate::api::view::{ClusterView, ControlPlaneView, MachineView, PoolView};
use crate::live::Live;
use crate::object::condition::{
    AVAILABLE, ConditionStatus, DELETING, READY, ROLLING_OUT, SCALING_DOWN, SCALING_UP, UP_TO_DATE,
};
use crate::object::{Json, Object, kinds};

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
        (DELETING, ConditionStatus::True),
        (ROLLING_OUT, ConditionStatus::True),
        (SCALING_UP, ConditionStatus::True),
        (SCALING_DOWN, ConditionStatus::True),
        (AVAILABLE, ConditionStatus::False),
    ];
    let trouble = troubles.into_iter().find_map(|(name, status)| {
        object.condition(name).filter(|condition| condition.status == status)
    });
    let Some(trouble) = trouble else {
        let silence = "no reconciler has reported on it yet";
        return if object.has_status() { None } else { Some(silence.to_owned()) };
    };
    if !trouble.message.is_empty() {
        return Some(trouble.message);
    }

    // Upstream leaves a Machine's `Available` without a message, and explains in `Ready`.
    match object.condition(READY) {
        Some(ready) if !object.is_true(READY) && !ready.message.is_empty() => Some(ready.message),
        _ => Some(trouble.reason),
    }
}

impl Summary {
    fn of(object: &Object) -> Self {
        let versions = ["/status/version", "/spec/version", "/spec/template/spec/version"];
        Self {
            kind: object.kind().name.into_owned(),
            name: object.name().to_owned(),
            phase: object.text("/status/phase").map(str::to_owned),
            version: versions.into_iter().find_map(|at| object.text(at)).map(str::to_owned),
            available: object.is_true(AVAILABLE),
            reason: reason(object),
        }
    }

    fn line(&self, name: &str, mut facts: Vec<String>) -> String {
        facts.extend(self.version.clone());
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
        node: MachineView(&object).node_name().map(str::to_owned),
        outdated: object.is_false(UP_TO_DATE),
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

    fn tree(&self) -> String {
        let Summary { kind, name, available, .. } = &self.summary;
        let mut facts = Vec::new();
        if let Some(replicas) = self.replicas {
            facts.push(format!("{}/{replicas} available", self.available_replicas));
        } else if *available {
            facts.push("available".to_owned());
        }
        if self.outdated_replicas > 0 {
            facts.push(format!("{} {} outdated", self.progress(), self.outdated_replicas));
        }

        let line = self.summary.line(&format!("{kind} {name}"), facts);
        nest(line, self.machines.iter().map(Machine::line).collect())
    }
}

impl Machine {
    fn line(&self) -> String {
        let mut facts = Vec::from_iter(self.summary.phase.clone());
        if self.outdated {
            facts.push("outdated".to_owned());
        }
        self.summary.line(&self.summary.name, facts)
    }
}

impl Cluster {
    fn tree(&self) -> String {
        let Self { summary, namespace, simulated, suspended, pools, machines } = self;
        let mut facts = Vec::from_iter(summary.phase.clone());
        for (holds, word) in
            [(summary.available, "available"), (*simulated, "simulated"), (*suspended, "suspended")]
        {
            if holds {
                facts.push(word.to_owned());
            }
        }

        let line = summary.line(&format!("Cluster {namespace}/{}", summary.name), facts);
        nest(line, pools.iter().map(Pool::tree).chain(machines.iter().map(Machine::line)).collect())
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
            let plane = ClusterView(object).control_plane().and_then(|plane| live.get(&plane));
            let top = || {
                live.members(&key)
                    .filter(|member| member.controller().is_none_or(|parent| parent == key))
            };
            let workers =
                top().filter(|member| member.kind().is_pool() && !member.kind().is_control_plane());

            Cluster {
                summary: Summary::of(object),
                namespace: key.namespace.clone(),
                simulated: ClusterView(object)
                    .infrastructure()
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
        let byline = match (&self.sync.subject, &self.sync.author) {
            (Some(subject), Some(author)) if self.sync.commit == self.commit => {
                format!(": {subject} ({author})")
            }
            _ => String::new(),
        };
        let mut lines = Vec::from_iter(
            self.commit.as_ref().map(|commit| format!("At commit {commit:.8}{byline}")),
        );
        lines.extend(self.sync.errors.iter().map(|error| format!("error: {error}")));

        lines.extend(self.sync.held.iter().map(|hold| format!("held: {}", hold.message)));
        if self.clusters.is_empty() {
            lines.push("No clusters.".to_owned());
        }
        lines.extend(self.clusters.iter().map(Cluster::tree));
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
