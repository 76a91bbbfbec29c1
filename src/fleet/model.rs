//! What decisions need to know of pools, sets and machines, read from their objects.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::strategy::{self, Strategy};
use super::victims::Policy;
use crate::api::view::{MachineView, PoolView};
use crate::live::survey::{Occupancy, Survey};
use crate::object::condition::{AVAILABLE, HEALTH_CHECK_SUCCEEDED, NODE_HEALTHY, READY};
use crate::object::{Json, Object, kinds, names};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Dialect {
    /// Decide as Cluster API's own controllers do.
    Upstream,
    /// Decide as Remuda's reconcilers do.
    #[default]
    Remuda,
}

/// The fields of a machine template whose change replaces machines.
#[derive(Clone, Debug, PartialEq)]
pub struct Triggers(pub Value);

impl Triggers {
    pub const FIELDS: [&str; 4] = [
        PoolView::MACHINE_VERSION,
        "/spec/template/spec/bootstrap",
        "/spec/template/spec/infrastructureRef",
        "/spec/template/spec/failureDomain",
    ];

    /// The names of MachineSets are made from this value.
    pub fn of(pool: &Object) -> Self {
        let [version, bootstrap, infrastructure, domain] = Self::FIELDS.map(|at| pool.value(at));
        let text = |field: &Value| field.as_str().unwrap_or_default().to_owned();
        let reference = |field: &Value| json!([field["apiGroup"], field["kind"], field["name"]]);

        let bootstrap = match (&bootstrap["configRef"], &bootstrap["dataSecretName"]) {
            (Value::Null, secret) => secret.clone(),
            (config, Value::Null) => reference(config),
            (config, secret) => json!([reference(config), secret]),
        };
        Self(json!([text(version), bootstrap, reference(infrastructure), text(domain)]))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Health {
    #[default]
    Available,
    /// Has no Node yet.
    Starting,
    /// Ready, but not yet for `minReadySeconds`.
    Warming,
    /// Has a Node that nothing says is unhealthy, but is not ready.
    Unready,
    Unhealthy,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Machine {
    /// Empty for a machine that exists only in a forecast.
    pub name: String,
    pub created: Option<Timestamp>,
    pub health: Health,
    pub deleting: bool,
    pub marked: bool,
    pub updating: bool,
    pub node_marked: bool,
    pub protected: bool,
    pub domain: Option<String>,
    pub node: Option<String>,
    /// Known only after a survey of its cluster.
    pub occupancy: Option<Occupancy>,
}

impl Machine {
    pub fn of(machine: &Object) -> Self {
        let health = if !MachineView(machine).has_joined() {
            Health::Starting
        } else if [NODE_HEALTHY, HEALTH_CHECK_SUCCEEDED].iter().any(|name| machine.is_false(name)) {
            Health::Unhealthy
        } else if machine.is_true(AVAILABLE) {
            Health::Available
        } else if machine.is_true(READY) {
            Health::Warming
        } else {
            Health::Unready
        };
        Self {
            name: machine.name().to_owned(),
            created: machine.created(),
            health,
            deleting: machine.is_terminating(),
            marked: machine.annotation(names::DELETE_MACHINE).is_some(),
            updating: machine.annotation(names::UPDATE_IN_PROGRESS).is_some(),
            node_marked: machine.is_true(names::NODE_MARKED),
            protected: machine.is_switched_on(names::PROTECT)
                || machine.is_true(names::NODE_PROTECTED),
            domain: MachineView(machine).failure_domain().map(str::to_owned),
            node: MachineView(machine).node_name().map(str::to_owned),
            occupancy: None,
        }
    }

    pub fn is_available(&self) -> bool {
        self.health == Health::Available && !self.deleting
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Set {
    pub name: String,
    pub created: Option<Timestamp>,
    pub triggers: Triggers,
    pub replicas: u32,
    /// The pool's `replicas` when the set was last scaled, which tells a scale-down from a surge.
    pub sized_for: Option<u32>,
    pub machines: Vec<Machine>,
}

impl Set {
    pub fn of(set: &Object, machines: &[Arc<Object>]) -> Self {
        Self {
            name: set.name().to_owned(),
            // The server's clock may be behind that of the reconciler which made the set for
            // `rollout.after`.
            created: set
                .created()
                .max(set.annotation(names::NOT_BEFORE).and_then(|time| time.parse().ok())),
            triggers: if set.is_terminating() { Triggers(Value::Null) } else { Triggers::of(set) },
            replicas: if set.is_terminating() { 0 } else { PoolView(set).replicas() },
            sized_for: set.annotation(names::DESIRED_REPLICAS).and_then(|count| count.parse().ok()),
            machines: machines.iter().map(|machine| Machine::of(machine)).collect(),
        }
    }

    /// Machines that are being deleted count: they still exist.
    pub fn actual(&self) -> u32 {
        self.count(|_| true)
    }

    pub fn available(&self) -> u32 {
        self.count(Machine::is_available)
    }

    pub fn count(&self, test: impl Fn(&Machine) -> bool) -> u32 {
        self.machines.iter().filter(|machine| test(machine)).count() as u32
    }
}

/// A MachineDeployment, or a MachineSet that stands alone.
#[derive(Clone, Debug, PartialEq)]
pub struct Pool {
    pub replicas: u32,
    pub triggers: Triggers,
    pub strategy: Strategy,
    pub paused: bool,
    pub after: Option<Timestamp>,
    pub policy: Policy,
    /// Oldest first, then by name.
    pub sets: Vec<Set>,
}

impl Pool {
    pub fn of(
        pool: &Object,
        mut sets: Vec<Set>,
        dialect: Dialect,
    ) -> Result<Self, strategy::Error> {
        sets.sort_by(|one, other| (one.created, &one.name).cmp(&(other.created, &other.name)));
        if pool.is(&kinds::MACHINE_SET) {
            // A set that stands alone never replaces its machines.
            for set in &mut sets {
                set.triggers = Triggers::of(pool);
            }
        }

        Ok(Self {
            replicas: PoolView(pool).replicas(),
            triggers: Triggers::of(pool),
            strategy: Strategy::of(pool)?,
            paused: PoolView(pool).is_paused(),
            after: PoolView(pool).rollout_after(),
            policy: Policy::of(pool, dialect),
            sets,
        })
    }

    pub fn machines(&self) -> impl Iterator<Item = &Machine> {
        self.sets.iter().flat_map(|set| &set.machines)
    }

    pub fn weigh(&mut self, survey: &Survey) {
        for machine in self.sets.iter_mut().flat_map(|set| &mut set.machines) {
            machine.occupancy = machine.node.as_ref().and_then(|node| survey.get(node)).cloned();
            // Remuda's own reconcilers have fresher news of these, in the Machine's conditions.
            if self.policy.dialect == Dialect::Upstream
                && let Some(occupancy) = &machine.occupancy
            {
                machine.node_marked |= occupancy.is_marked;
                machine.protected |= occupancy.is_protected;
            }
        }
    }

    /// The set that new machines come from.
    pub fn current(&self, now: Timestamp) -> Option<usize> {
        let is_fresh =
            |set: &Set| self.after.is_none_or(|after| now < after || set.created >= Some(after));
        let matching = self
            .sets
            .iter()
            .enumerate()
            .filter(|(_, set)| set.triggers == self.triggers && is_fresh(set));
        matching.min_by_key(|(_, set)| std::cmp::Reverse(set.replicas)).map(|(index, _)| index)
    }

    pub fn total(&self) -> u32 {
        self.sets.iter().map(Set::actual).sum()
    }

    pub fn available(&self) -> u32 {
        self.sets.iter().map(Set::available).sum()
    }

    /// The fewest available machines that a rollout may leave.
    pub fn floor(&self) -> u32 {
        match self.strategy {
            Strategy::Rolling { unavailable, .. } => self.replicas.saturating_sub(unavailable),
            Strategy::OnDelete => 0,
        }
    }

    /// The most machines that a rollout may have, those being deleted included.
    pub fn ceiling(&self) -> u32 {
        match self.strategy {
            Strategy::Rolling { surge, .. } => self.replicas.saturating_add(surge),
            Strategy::OnDelete => self.replicas,
        }
    }
}
