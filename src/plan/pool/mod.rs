//! Every sort of object that has machines, behind one type: its size, what starts a rollout,
//! whether it is rolling, and its forecast.
//!
//! No other step asks what sort a pool is.
//! A new sort is a variant of [`PoolKind`], and the compiler then asks for each answer.

mod edits;
mod kubeadm;
mod opaque;
mod providers;
pub mod workers;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

pub use self::edits::Edit;
use self::providers::Effect;
use super::forecast::victim_marks::Marks;
use super::forecast::{Context, later};
use super::{PlanInput, PoolForecast, SyncWait};
use crate::api::contract;
use crate::api::view::{ClusterView, ControlPlaneView, PoolView};
use crate::fleet::Triggers;
use crate::fleet::control_plane::staleness;
use crate::object::json::dotted;
use crate::object::reference::{Reference, Role, references};
use crate::object::{Json, Key, Object, kinds};

/// Where control planes had their template before Cluster API's v1beta2.
const FORMER_TEMPLATE: &str = "/spec/machineTemplate/infrastructureRef";

const TOPOLOGY_TRIGGERS: [&str; 3] =
    ["/spec/topology/version", "/spec/topology/classRef", "/spec/topology/variables"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PoolKind {
    Deployment,
    /// A MachineSet that stands alone. It never replaces its machines.
    Set,
    /// A Machine that stands alone.
    Machine,
    Kubeadm,
    /// Another provider's, which keeps Cluster API's contract for its status.
    ControlPlane,
    /// Of another API group, and so known for one only by what it is made from or by its Cluster.
    ForeignControlPlane,
    MachinePool,
    /// A Cluster whose pools come from a ClusterClass.
    Topology,
}

impl PoolKind {
    pub fn of(object: &Object) -> Option<Self> {
        let kind = &object.identity().kind;
        let has_template = || references(object).iter().any(|used| used.role == Role::Template);

        Some(match kind {
            _ if *kind == kinds::MACHINE_DEPLOYMENT => Self::Deployment,
            _ if *kind == kinds::MACHINE_SET => Self::Set,
            _ if *kind == kinds::MACHINE => Self::Machine,
            _ if *kind == kinds::KUBEADM_CONTROL_PLANE => Self::Kubeadm,
            _ if *kind == kinds::MACHINE_POOL => Self::MachinePool,
            _ if kind.is_control_plane() => Self::ControlPlane,
            _ if kind.name.ends_with("ControlPlane") && has_template() => Self::ForeignControlPlane,
            _ if ClusterView(object).has_topology() => Self::Topology,
            _ => return None,
        })
    }

    /// Pointers to the fields whose change may start a rollout, or let one go on.
    /// A sort that has none is not paced.
    pub fn trigger_fields(self) -> Vec<&'static str> {
        match self {
            Self::Deployment | Self::MachinePool => {
                [&Triggers::FIELDS[..], &[PoolView::ROLLOUT, PoolView::PAUSED]].concat()
            }
            Self::Kubeadm | Self::ControlPlane | Self::ForeignControlPlane => {
                [&staleness::FIELDS[..], &[FORMER_TEMPLATE]].concat()
            }
            Self::Topology => TOPOLOGY_TRIGGERS.to_vec(),
            Self::Set | Self::Machine => Vec::new(),
        }
    }

    pub fn is_paced(self) -> bool {
        !self.trigger_fields().is_empty()
    }
}

/// The values that an object has in its sort's trigger fields, by pointer.
pub fn triggers(object: &Object) -> BTreeMap<String, Value> {
    let fields = PoolKind::of(object).map(PoolKind::trigger_fields).unwrap_or_default();
    fields.into_iter().filter_map(|at| Some((at.to_owned(), object.at(at)?.clone()))).collect()
}

/// The Kubernetes version that a pool asks for.
pub fn version(pool: &Object) -> Option<&str> {
    ControlPlaneView(pool).version().or(PoolView(pool).machine_version())
}

/// One pool, as it is and as the plan leaves it.
pub struct PlannedPool<'a> {
    pub kind: PoolKind,
    /// `None` for a pool that is new.
    pub current: Option<&'a Object>,
    /// As the server will hold it once it is applied.
    pub outcome: &'a Object,
    /// The name of its Cluster, or empty.
    pub cluster: &'a str,
    /// The objects that a MachinePool is made of, each as it is and as it will be.
    parts: Vec<(Option<&'a Object>, &'a Object)>,
}

#[derive(Default)]
pub struct Motion {
    pub is_rolling: bool,
    /// It would be rolling once it is applied.
    pub would_roll: bool,
}

impl<'a> PlannedPool<'a> {
    pub fn new(
        input: PlanInput<'a>,
        kind: PoolKind,
        outcome: &'a Object,
        cluster: Option<&'a Key>,
        outcome_of: impl Fn(&Key) -> Option<&'a Object>,
    ) -> Self {
        let live =
            |like: &Object| input.live.get_as(like.identity(), like.version()).map(Arc::as_ref);
        let is_part = |it: &&Reference| kind == PoolKind::MachinePool && it.role == Role::Required;
        let parts = references(outcome).iter().filter(is_part).filter_map(|part| {
            outcome_of(&part.target).or(input.live.get(&part.target).map(Arc::as_ref))
        });

        Self {
            kind,
            current: live(outcome),
            outcome,
            cluster: cluster.map_or("", |cluster| &cluster.name),
            parts: parts.map(|part| (live(part), part)).collect(),
        }
    }

    pub fn key(&self) -> &'a Key {
        self.outcome.identity()
    }

    pub fn motion(&self, input: PlanInput) -> Motion {
        let Some(current) = self.current else { return Motion::default() };
        let motion = match self.kind {
            PoolKind::Deployment => workers::motion(input, current, self.outcome),
            PoolKind::Kubeadm => kubeadm::motion(input, current, self),
            PoolKind::ControlPlane => return opaque::control_plane_motion(input, current, self),
            PoolKind::ForeignControlPlane | PoolKind::MachinePool | PoolKind::Topology => {
                return opaque::reported_motion(input, current, self);
            }
            PoolKind::Set | PoolKind::Machine => Motion::default(),
        };
        Motion { would_roll: motion.would_roll || !self.risky_edits().is_empty(), ..motion }
    }

    /// Whether its turn has to be timed, because its provider may show no rollout.
    pub fn needs_a_clock(&self) -> bool {
        !matches!(self.kind, PoolKind::Deployment | PoolKind::Kubeadm)
            && !self.risky_edits().is_empty()
    }

    pub fn is_on_the_clock(&self, input: PlanInput) -> bool {
        self.current.is_some_and(|current| opaque::keeps_its_turn(input, current))
    }

    fn edits(&self) -> Vec<Edit> {
        edits::of(self)
    }

    /// The edits that may replace machines, besides those that the reconcilers' own functions judge.
    pub fn risky_edits(&self) -> Vec<Edit> {
        self.edits().into_iter().filter(|edit| edit.effect >= Effect::MayReplace).collect()
    }

    /// For a control plane, whether it is made from a machine template.
    fn has_machines(&self) -> bool {
        references(self.outcome).iter().any(|used| used.role == Role::Template)
    }

    fn add_bound(&self, forecast: &mut PoolForecast) {
        if let Some((current, edit)) = self.current.zip(self.risky_edits().first()) {
            let size = PoolView(current).replicas();
            let field = dotted(&edit.pointer);
            let note = format!("Remuda has no rule for {field}, which may replace machines");
            forecast.may_replace(size.saturating_sub(forecast.remove), size, note);
        }
    }

    /// `None` if no machine is touched.
    pub fn forecast(
        &self,
        input: PlanInput,
        context: &Context,
        marks: &Marks,
    ) -> Option<PoolForecast> {
        let changes = &context.changes;
        let mut start = PoolForecast::new(self.key(), self.cluster);
        if self.key().kind.is_pool() {
            start.update_in_place = input.world.updated_in_place(input, self, changes);
        }

        let mut forecast = match self.kind {
            PoolKind::Deployment | PoolKind::Set => workers::forecast(input, self, marks, start),
            PoolKind::Kubeadm => kubeadm::forecast(input, self, changes, start),
            PoolKind::ControlPlane | PoolKind::ForeignControlPlane => {
                opaque::forecast_control_plane(input, self, changes, start)
            }
            PoolKind::MachinePool => opaque::forecast_by_provider(input, self, start),
            PoolKind::Topology => opaque::forecast(self, context, start),
            PoolKind::Machine if self.current.is_none() => {
                PoolForecast { create: 1, max_total: 1, ..start }
            }
            PoolKind::Machine => start,
        };
        self.add_bound(&mut forecast);
        later::add(input, self, context, &mut forecast);
        Some(input.world.qualify(input, self, changes, forecast))
            .filter(PoolForecast::may_touch_machines)
    }

    /// Whether Git lifts its Cluster's pause, or its own by annotation.
    pub fn is_released(&self, input: PlanInput) -> bool {
        let Some(current) = self.current else { return false };
        let cluster = kinds::CLUSTER.key(self.outcome.namespace(), self.cluster);
        let live = input.live.get(&cluster).map(Arc::as_ref);
        contract::is_paused(current, live)
            && !contract::is_paused(self.outcome, input.desired.get(&cluster).or(live))
    }

    /// Whether it is new, or its spec changes.
    fn is_edited(&self, changes: &super::forecast::Changes) -> bool {
        self.current.is_none()
            || changes.get(self.key()).is_some_and(|change| change.touches("/spec"))
    }
}

/// What a live pool has yet to do. A topology's progress is its Cluster's.
pub fn progress(input: PlanInput, pool: &Object) -> Option<SyncWait> {
    match PoolKind::of(pool)? {
        PoolKind::Deployment | PoolKind::Set => workers::progress(input, pool),
        PoolKind::Kubeadm | PoolKind::ControlPlane => opaque::control_plane_progress(pool),
        PoolKind::ForeignControlPlane
        | PoolKind::MachinePool
        | PoolKind::Topology
        | PoolKind::Machine => None,
    }
}
