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
pub use self::opaque::{QUIET_TIME, keeps_its_turn};
use self::providers::Effect;
use super::forecast::victim_marks::Marks;
use super::forecast::{Context, later};
use super::{Certainty, PlanInput, PoolForecast, SyncWait};
use crate::api::contract;
use crate::api::view::{ClusterView, ControlPlaneView, PoolView};
use crate::fleet::control_plane::staleness;
use crate::fleet::{Strategy, Triggers};
use crate::object::json::dotted;
use crate::object::reference::{Reference, Role, references};
use crate::object::{Json, Key, Object, kinds};
use crate::topology::{Group, Part};

/// Where control planes had their template before Cluster API's v1beta2.
const FORMER_TEMPLATE: &str = "/spec/machineTemplate/infrastructureRef";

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
            Self::Topology => vec![ClusterView::TOPOLOGY],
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
    /// The MachineHealthCheck that a topology newly renders for it.
    pub health_check: Option<&'a Object>,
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
            health_check: None,
        }
    }

    /// `None` for the group of a Cluster's infrastructure.
    pub fn of_topology(
        before: Option<&'a Group>,
        after: &'a Group,
        cluster: &'a str,
    ) -> Option<Self> {
        let outcome = after.get(&Part::Main)?;
        let former = |part: Part| before.and_then(|group| group.get(&part));
        let foreign = after.get(&Part::Infrastructure).map(|_| PoolKind::ForeignControlPlane);
        let kind = PoolKind::of(outcome).or(foreign)?;

        let parts = [Part::Bootstrap, Part::Infrastructure]
            .into_iter()
            .filter(|_| kind == PoolKind::MachinePool);
        let is_news =
            |check: &&Object| former(Part::HealthCheck).is_none_or(|it| it.spec() != check.spec());
        Some(Self {
            kind,
            current: former(Part::Main),
            outcome,
            cluster,
            parts: parts.filter_map(|part| Some((former(part), after.get(&part)?))).collect(),
            health_check: after.get(&Part::HealthCheck).filter(is_news),
        })
    }

    /// Whether the step from `current` to `outcome` would replace machines that are up to date.
    pub fn disturbs(&self) -> bool {
        let Some(current) = self.current else { return false };
        let [old, new] = [current, self.outcome];
        let rolls = |pool: &Object| Strategy::of(pool) != Ok(Strategy::OnDelete);
        let differs = |at: &str| old.at(at) != new.at(at);
        let is_restarted = PoolView(new).rollout_after() > PoolView(old).rollout_after();

        !self.risky_edits().is_empty()
            || match self.kind {
                PoolKind::Deployment => {
                    rolls(new)
                        && (Triggers::of(old) != Triggers::of(new) || !rolls(old) || is_restarted)
                }
                PoolKind::Kubeadm => {
                    let fields =
                        staleness::FIELDS.into_iter().filter(|at| *at != PoolView::ROLLOUT);
                    is_restarted || fields.chain(["/spec/rollout/before"]).any(differs)
                }
                _ => version(old) != version(new),
            }
    }

    /// The pool or one of its parts, as it is and as it will be.
    pub fn sides(&self, key: &Key) -> [Option<&'a Object>; 2] {
        let mut all = self.parts.iter().copied().chain([(self.current, self.outcome)]);
        all.find(|(_, after)| after.identity() == key)
            .map_or([None; 2], |(before, after)| [before, Some(after)])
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

    pub fn forecast(&self, input: PlanInput, context: &Context, marks: &Marks) -> PoolForecast {
        let changes = &context.changes;
        let mut start = PoolForecast::new(self.key(), self.cluster);
        if self.key().kind.is_pool() {
            start.update_in_place = input.world.updated_in_place(input, self, changes);
        }

        let mut forecast = match self.kind {
            PoolKind::Deployment | PoolKind::Set => workers::forecast(input, self, marks, start),
            PoolKind::Kubeadm => kubeadm::forecast(input, self, start),
            PoolKind::ControlPlane | PoolKind::ForeignControlPlane => {
                opaque::forecast_control_plane(input, self, start)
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
        in_place_updates(input, &mut forecast);
        input.world.qualify(input, self, forecast)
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
    fn is_edited(&self) -> bool {
        self.current.is_none_or(|current| current.spec() != self.outcome.spec())
    }
}

/// A runtime extension may update machines that would otherwise be replaced.
fn in_place_updates(input: PlanInput, forecast: &mut PoolForecast) {
    let handlers =
        input.live.of_kind(&kinds::EXTENSION_CONFIG).flat_map(|it| it.items("/status/handlers"));
    let mut hooks = handlers.filter_map(|handler| handler.text("/requestHook/hook"));
    if forecast.remove > 0
        && forecast.create > 0
        && hooks.any(|hook| hook.starts_with("CanUpdateMachine"))
    {
        forecast.doubt(Certainty::AtMost, "an extension may update them in place");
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
