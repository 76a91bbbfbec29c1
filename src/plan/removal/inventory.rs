//! Every count of machines that one unit declares, before and after the commit.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::consent::{Claim, claim};
use crate::api::view::{ClusterView, MachineView, PoolView};
use crate::fleet::victims::Policy;
use crate::fleet::{Dialect, Machine};
use crate::object::{Json, Key, Kind, Object, kinds, names};
use crate::plan::diff::foreign_fields::fixed_replicas;
use crate::plan::records::admitted::Admitted;
use crate::plan::unit::Unit;
use crate::plan::world::Coverage;
use crate::plan::{PlanInput, prune};

pub const TOPOLOGY_MEMBERS: &str = "/spec/topology/controlPlane/replicas";

/// Each list of a topology's pools, their kind, and the label by which upstream names the item.
const TOPOLOGY_POOLS: [(&str, Kind, &str); 2] = [
    (
        "/spec/topology/workers/machineDeployments",
        kinds::MACHINE_DEPLOYMENT,
        names::TOPOLOGY_DEPLOYMENT,
    ),
    ("/spec/topology/workers/machinePools", kinds::MACHINE_POOL, names::TOPOLOGY_POOL),
];

#[derive(Clone)]
pub struct Resize {
    /// A topology's pool is called after its Cluster and its item, and its control plane is the
    /// Cluster.
    pub pool: Key,
    /// The object that states the count.
    pub object: Key,
    pub count: Count,
    pub is_control_plane: bool,
    pub from: u32,
    pub to: u32,
    pub available: u32,
    /// A victim that Git newly names, and that is none of its machines.
    pub misnamed: Option<String>,
}

/// Where the count stands.
#[derive(Clone, PartialEq)]
pub enum Count {
    Replicas,
    /// The object is a lone Machine, or Git has dropped it.
    Existence,
    TopologyMembers,
    TopologyItem {
        list: &'static str,
        name: String,
    },
}

#[derive(Default)]
pub struct Inventory {
    pub cluster: Option<Key>,
    pub resizes: Vec<Resize>,
    /// The counts that Git insists on.
    pub fixed: BTreeMap<Key, u32>,
}

impl Resize {
    fn new(input: PlanInput, object: &Object, count: Count, from: u32, to: u32) -> Self {
        Self {
            pool: object.key(),
            object: object.key(),
            count,
            is_control_plane: object.kind().is_control_plane()
                || object.is(&kinds::MACHINE) && MachineView(object).is_control_plane(),
            from,
            to,
            available: available(input, object.identity()),
            misnamed: None,
        }
    }

    pub fn claim(&self) -> Claim {
        claim(&self.pool, self.to)
    }

    pub fn shrinks(&self) -> bool {
        self.to < self.from
    }
}

impl Inventory {
    pub fn of(input: PlanInput, unit: &Unit) -> Self {
        let mut inventory = Self::default();
        for (key, target) in &unit.targets {
            let wanted = &target.object;
            let current = input.live.get(key).map(|current| &**current);
            if key.kind.is_pool() {
                inventory.add_pool(input, wanted, current);
            } else if key.kind == kinds::MACHINE {
                let from = current.is_some().into();
                inventory.resizes.push(Resize::new(input, wanted, Count::Existence, from, 1));
            } else if let Some(current) = current
                && ClusterView(wanted).has_topology()
            {
                inventory.resizes.extend(of_topology(input, wanted, current));
            }
        }

        // A teardown has its own guard. Until it starts, the pools that Git still has are judged.
        let is_leaving = unit.cluster().is_some_and(|cluster| !stays(input, cluster));
        for dropped in unit.dropped.iter().filter(|it| !it.is_terminating()) {
            let from = match dropped.kind() {
                kind if kind.is_pool() => admitted_size(dropped),
                kind if kind == kinds::MACHINE => 1,
                _ => continue,
            };
            let to = if is_leaving || prune::is_exempt(input.desired, dropped) { from } else { 0 };
            inventory.resizes.push(Resize::new(input, dropped, Count::Existence, from, to));
        }

        inventory.cluster = unit.cluster().cloned();
        inventory
    }

    fn add_pool(&mut self, input: PlanInput, wanted: &Object, current: Option<&Object>) {
        let resize = |from: u32, to: u32| Resize::new(input, wanted, Count::Replicas, from, to);
        if let Some(to) = fixed_replicas(wanted, current, &input.desired.config) {
            self.fixed.insert(wanted.key(), to);
            let misnamed = current.and_then(|current| misnamed_victim(input, wanted, current));
            self.resizes.push(Resize { misnamed, ..resize(current.map_or(0, admitted_size), to) });
            return;
        }

        // Someone else's count stays as it is, and is part of the cluster's size.
        let running = current.and_then(|current| PoolView(current).stated_replicas());
        let to = running.unwrap_or_else(|| size_on_a_server(wanted));
        self.resizes.push(resize(if current.is_some() { to } else { 0 }, to));
    }

    pub fn shrinking(&self) -> impl Iterator<Item = &Resize> {
        self.resizes.iter().filter(|resize| resize.shrinks())
    }

    pub fn claims(&self) -> impl Iterator<Item = Claim> {
        self.shrinking().map(Resize::claim)
    }
}

fn stays(input: PlanInput, cluster: &Key) -> bool {
    match input.live.get(cluster) {
        _ if input.desired.get(cluster).is_some() => true,
        Some(live) => !input.agent.owns(live),
        // It is another repository's.
        None => input.world.coverage(&kinds::CLUSTER) == Coverage::OnlyGit,
    }
}

/// Measuring from the admitted count lets drift be undone, however far it went.
fn admitted_size(pool: &Object) -> u32 {
    Admitted::of(pool).replicas.unwrap_or_else(|| size_on_a_server(pool))
}

fn size_on_a_server(pool: &Object) -> u32 {
    let least = PoolView(pool).autoscaler_range().map(|(least, _)| least);
    let default = u32::from(!pool.kind().is_control_plane());
    PoolView(pool).stated_replicas().or(least).unwrap_or(default)
}

fn available(input: PlanInput, key: &Key) -> u32 {
    let Some(live) = input.world.observed(key) else { return 0 };
    if live.is(&kinds::MACHINE) {
        return Machine::of(live).is_available().into();
    }

    let machines = input.live.machines(key);
    if live.is(&kinds::MACHINE_POOL) || machines.is_empty() {
        return PoolView(live).ready_replicas().unwrap_or_default();
    }
    machines.iter().filter(|machine| Machine::of(machine).is_available()).count() as u32
}

fn misnamed_victim(input: PlanInput, wanted: &Object, current: &Object) -> Option<String> {
    input.world.observed(current.identity())?;
    let named = |pool: &Object| BTreeSet::from_iter(Policy::of(pool, Dialect::Remuda).named);
    let is_unknown = |name: &&String| {
        !input.live.machines(current.identity()).iter().any(|machine| machine.name() == *name)
    };
    named(wanted).difference(&named(current)).find(is_unknown).cloned()
}

fn of_topology(input: PlanInput, wanted: &Object, current: &Object) -> Vec<Resize> {
    let part = |count: Count, from: u32, to: u32| Resize::new(input, wanted, count, from, to);
    let mut resizes = Vec::new();
    if let Some((from, to)) = current.count(TOPOLOGY_MEMBERS).zip(wanted.count(TOPOLOGY_MEMBERS)) {
        resizes.push(Resize { is_control_plane: true, ..part(Count::TopologyMembers, from, to) });
    }

    for (list, kind, label) in TOPOLOGY_POOLS {
        let items = current.items(list).iter().chain(wanted.items(list));
        for name in BTreeSet::from_iter(items.filter_map(|item| item.text("/name"))) {
            let mut made = input.live.members_of_kind(current.identity(), kind.clone());
            let made = made.find(|pool| pool.label(label) == Some(name));

            // An item without a count is the autoscaler's.
            let running = made.map_or(1, |pool| PoolView(pool).replicas());
            let size = |item: &Value, or: u32| item.count("/replicas").unwrap_or(or);
            let from = topology_item(current, list, name).map_or(0, |item| size(item, running));
            let unstated = if from > 0 { from } else { running };
            let to = topology_item(wanted, list, name).map_or(0, |item| size(item, unstated));

            resizes.push(Resize {
                pool: kind.key(wanted.namespace(), &format!("{}-{name}", wanted.name())),
                available: made.map_or(0, |pool| available(input, pool.identity())),
                ..part(Count::TopologyItem { list, name: name.to_owned() }, from, to)
            });
        }
    }
    resizes
}

pub fn topology_item<'a>(cluster: &'a Object, list: &str, name: &str) -> Option<&'a Value> {
    cluster.items(list).iter().find(|item| item["name"] == name)
}
