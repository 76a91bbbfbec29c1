//! The objects of one topology, by the place that each has in it.

use std::collections::BTreeMap;
use std::fmt;

use crate::api::view::ClusterView;
use crate::live::Live;
use crate::object::{Json, Key, Kind, Object, kinds, names, reference};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    Infrastructure,
    ControlPlane,
    Deployment(String),
    MachinePool(String),
}

/// In the order in which they are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Bootstrap,
    Infrastructure,
    Main,
    HealthCheck,
}

pub type Group = BTreeMap<Part, Object>;
pub type State = BTreeMap<Slot, Group>;

impl Slot {
    /// Those of a Cluster's topology, each with the pointer of its entry there.
    pub fn all(cluster: &Object) -> Vec<(Self, String)> {
        let mut slots = vec![
            (Self::Infrastructure, "/spec/topology/infrastructure".to_owned()),
            (Self::ControlPlane, "/spec/topology/controlPlane".to_owned()),
        ];
        for slot in [Self::Deployment, Self::MachinePool] {
            let list = format!("/spec/topology/workers/{}", slot(String::new()).section());
            for (index, item) in cluster.items(&list).iter().enumerate() {
                let name = item.text("/name").unwrap_or_default().to_owned();
                slots.push((slot(name), format!("{list}/{index}")));
            }
        }
        slots
    }

    /// What Clusters and classes call its part of them.
    pub fn section(&self) -> &'static str {
        match self {
            Self::Infrastructure => "infrastructure",
            Self::ControlPlane => "controlPlane",
            Self::Deployment(_) => "machineDeployments",
            Self::MachinePool(_) => "machinePools",
        }
    }

    /// A worker pool's kind, the label that has its name, and that name.
    pub fn workers(&self) -> Option<(Kind, &'static str, &str)> {
        match self {
            Self::Deployment(name) => {
                Some((kinds::MACHINE_DEPLOYMENT, names::TOPOLOGY_DEPLOYMENT, name))
            }
            Self::MachinePool(name) => Some((kinds::MACHINE_POOL, names::TOPOLOGY_POOL, name)),
            Self::Infrastructure | Self::ControlPlane => None,
        }
    }

    /// Where its main object refers to `part`.
    pub fn reference(&self, main: &Object, part: Part) -> Option<&'static str> {
        const FORMER: &str = "/spec/machineTemplate/infrastructureRef";
        match (self, part) {
            (Self::Infrastructure, _) | (_, Part::Main | Part::HealthCheck) => None,
            (Self::ControlPlane, Part::Bootstrap) => None,
            (Self::ControlPlane, _) if main.has(FORMER) => Some(FORMER),
            (Self::ControlPlane, _) => Some("/spec/machineTemplate/spec/infrastructureRef"),
            (_, Part::Bootstrap) => Some("/spec/template/spec/bootstrap/configRef"),
            (_, Part::Infrastructure) => Some("/spec/template/spec/infrastructureRef"),
        }
    }

    /// The pointer of its Kubernetes version.
    pub fn version(&self) -> &'static str {
        if self.workers().is_some() { "/spec/template/spec/version" } else { "/spec/version" }
    }

    /// Its name for people, where the real one has a random part.
    pub fn label(&self, cluster: &str) -> String {
        self.workers().map_or(cluster.to_owned(), |(_, _, name)| format!("{cluster}-{name}"))
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Infrastructure => write!(out, "the infrastructure"),
            Self::ControlPlane => write!(out, "the control plane"),
            Self::Deployment(name) | Self::MachinePool(name) => write!(out, "the pool {name}"),
        }
    }
}

/// What a server has of a Cluster's topology. Pools that are being deleted are no part of it.
pub fn current(cluster: &Object, live: &Live) -> State {
    let members = live.members(cluster.identity()).filter(|it| !it.is_terminating());
    let owned: Vec<&Object> =
        members.map(|it| &**it).filter(|it| it.label(names::TOPOLOGY_OWNED).is_some()).collect();
    // The objects are made before the Cluster refers to them.
    let find = |key: Option<Key>, is_it: fn(&Kind) -> bool| match key {
        Some(key) => live.get(&key).map(|it| &**it),
        None => owned.iter().copied().find(|it| is_it(&it.kind())),
    };

    let view = ClusterView(cluster);
    let is_infrastructure = |kind: &Kind| kind.name.ends_with("Cluster") && *kind != kinds::CLUSTER;
    let mut mains = vec![
        (Slot::Infrastructure, find(view.infrastructure(), is_infrastructure)),
        (Slot::ControlPlane, find(view.control_plane(), Kind::is_control_plane)),
    ];
    for object in &owned {
        let name = |label: &str| object.label(label).unwrap_or_default().to_owned();
        if object.is(&kinds::MACHINE_DEPLOYMENT) {
            mains.push((Slot::Deployment(name(names::TOPOLOGY_DEPLOYMENT)), Some(object)));
        } else if object.is(&kinds::MACHINE_POOL) {
            mains.push((Slot::MachinePool(name(names::TOPOLOGY_POOL)), Some(object)));
        }
    }
    mains
        .into_iter()
        .filter_map(|(slot, main)| Some((slot.clone(), group(&slot, main?, live))))
        .collect()
}

fn group(slot: &Slot, main: &Object, live: &Live) -> Group {
    let mut group = Group::from([(Part::Main, main.clone())]);
    for part in [Part::Bootstrap, Part::Infrastructure] {
        let key = slot.reference(main, part).and_then(|at| reference::target(main, at));
        group.extend(key.and_then(|key| live.get(&key)).map(|it| (part, Object::clone(it))));
    }

    let check = live.get(&kinds::HEALTH_CHECK.key(main.namespace(), main.name()));
    let is_its = *slot != Slot::Infrastructure && !main.is(&kinds::MACHINE_POOL);
    let check = check.filter(|it| is_its && it.label(names::TOPOLOGY_OWNED).is_some());
    group.extend(check.map(|it| (Part::HealthCheck, Object::clone(it))));
    group
}
