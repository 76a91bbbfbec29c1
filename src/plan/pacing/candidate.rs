//! What pacing needs to know of one pool.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::departure::{self, Departure};
use crate::api::version::minor;
use crate::api::view::{ControlPlaneView, MachineView, PoolView};
use crate::desired::RolloutLimits;
use crate::object::json::leaves;
use crate::object::managed_fields::FieldOwners;
use crate::object::{Json, Key, Object, kinds};
use crate::plan::PlanInput;
use crate::plan::diff::foreign_fields::restart_by_hand;
use crate::plan::pool::{self, Edit, PlannedPool, PoolKind, QUIET_TIME};
use crate::plan::records::admitted::Admitted;
use crate::plan::removal::Sizes;
use crate::plan::revision::Target;
use crate::plan::topology::Outlook;
use crate::topology::Slot;

/// A Cluster may be seen to be reconciled before its pools are seen to have changed.
const LAG_OF_WATCHES: SignedDuration = SignedDuration::from_secs(3);

#[derive(Clone, PartialEq)]
pub struct Candidate {
    pub key: Key,
    pub is_rolling: bool,
    /// Applying it would start a rollout that has not been admitted.
    pub is_due: bool,
    /// The change, if it starts a rollout or takes the place of one.
    pub departure: Option<Departure>,
    /// It has a departure that only stages hold back, as one that is rolling has.
    pub needs_no_turn: bool,
    /// Machines are being replaced, with a turn or without.
    pub is_replacing: bool,
    pub leap: Option<Leap>,
    /// What has to be pinned besides its triggers while it waits.
    pub edits: Vec<Edit>,
    /// The quiet time that ends its turn, if it gets one now and no status may show its rollout.
    pub clock: Option<SignedDuration>,
    /// A time that it has to wait for.
    pub not_before: Option<Timestamp>,
    pub is_on_the_clock: bool,
    wanted_minor: Option<u64>,
    /// The one that the live object asks for.
    applied_minor: Option<u64>,
    /// For a control plane, the lowest that it runs.
    running_minor: Option<u64>,
}

/// A change of minor version that a control plane cannot make.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Leap {
    pub from: u64,
    pub to: u64,
}

impl Candidate {
    /// `None` for a pool that is new.
    pub fn of(
        input: PlanInput,
        target: &Target,
        pool: &PlannedPool,
        sizes: &Sizes,
    ) -> Option<Self> {
        let current = pool.current?;
        let admitted = Admitted::of(current);
        let motion = pool.motion(input);

        let is_admitted =
            admitted.triggers.is_some() && admitted.triggers == target.admitted.triggers;
        // A rollout that someone started by hand is no turn, and lets no commit through.
        let is_overridden = || {
            is_overridden(input, current, &admitted)
                || restart_by_hand(input, &target.object, current).is_some()
        };
        let is_by_hand = admitted.held || !is_admitted && is_overridden();
        let is_on_the_clock = pool::keeps_its_turn(input, current);
        let machines = input.live.machines(pool.key());
        let is_giving_way =
            sizes.has_successors && machines.len() > PoolView(current).replicas() as usize;
        let is_rolling = motion.is_rolling && !is_by_hand || is_on_the_clock;

        // Where no machine has ever joined, a rollout disturbs nothing, and is most often the mend.
        let has_joined =
            machines.is_empty() || machines.iter().any(|machine| MachineView(machine).has_joined());

        let running = running_minors(input, current);
        let wanted_minor = pool::version(pool.outcome).and_then(minor);
        let applied_minor = pool::version(current).and_then(minor);
        let leap = match wanted_minor {
            Some(to) if wanted_minor != applied_minor => Leap::of(&running, to),
            _ => None,
        };
        let leap = leap.filter(|leap| leap.to > leap.from || !may_go_down(input, pool, current));
        let edits = pool.risky_edits();
        let is_new = !is_admitted || !edits.is_empty();
        let starts = motion.would_roll && is_new || sizes.is_replaced(pool.key());
        let is_frozen = sizes.frozen.contains(pool.key());
        let is_due = starts && !is_rolling && has_joined && !is_frozen;

        // Another pace or a pause changes no rollout, and a revert may leave no machine outdated.
        let overtakes = is_new && pool.disturbs() && !PoolView(pool.outcome).is_paused();
        let departs = if is_rolling { overtakes } else { starts } || leap.is_some();

        Some(Self {
            key: current.key(),
            // Giving way keeps a turn, and lets nothing else through.
            is_rolling: is_rolling || is_giving_way,
            is_due,
            departure: departs.then(|| Departure::of(input, target, pool, &admitted, &edits)),
            needs_no_turn: departs && !is_due && !is_frozen,
            is_replacing: motion.is_rolling,
            leap,
            edits,
            clock: Some(QUIET_TIME).filter(|_| pool.needs_a_clock()),
            not_before: None,
            is_on_the_clock,
            wanted_minor,
            applied_minor,
            running_minor: running.into_iter().min(),
        })
    }

    /// A pool that Git has dropped in favour of another. It rolls until its machines are gone.
    pub fn leaving(input: PlanInput, dropped: &Object, sizes: &Sizes) -> Option<Self> {
        let kind = dropped.kind();
        let is_due = sizes.is_replaced(dropped.identity());
        let is_rolling = dropped.is_terminating() && sizes.has_successors;
        if !kind.is_pool() || kind.is_control_plane() || !is_due && !is_rolling {
            return None;
        }

        let sides = [dropped.spec().clone(), Value::Null];
        let departure = is_due.then(|| Departure::between(input, dropped.identity(), sides));
        Some(Self { departure, ..Self::without_version(dropped.key(), is_rolling, is_due) })
    }

    /// A Cluster's pools take one turn together, since one write starts them all.
    pub fn of_topology(input: PlanInput, outlook: &Outlook, sizes: &Sizes) -> Option<Self> {
        let live = input.live.get(outlook.cluster.identity())?;
        let disturbed = outlook.disturbed(input);
        let moving = outlook.moving(input);
        let is_on_the_clock = pool::keeps_its_turn(input, live);
        let mut members = input.live.members(live.identity());
        let is_giving_way =
            sizes.has_successors && members.any(|it| it.kind().is_pool() && it.is_terminating());

        let is_rolling =
            !moving.is_empty() || outlook.is_pending(input) || is_on_the_clock || is_giving_way;
        let not_before = outlook.not_before(input.now).filter(|_| !disturbed.is_empty());
        let is_due = !disturbed.is_subset(&moving)
            || not_before.is_some()
            || sizes.is_replaced(live.identity());

        let is_silent = |slot: &&Slot| {
            let pool = outlook.pool(outlook.before.last.get(slot), &outlook.after.last[slot]);
            pool.is_some_and(|pool| pool.needs_a_clock())
        };
        let quiet = if disturbed.iter().any(is_silent) { QUIET_TIME } else { LAG_OF_WATCHES };
        let departs = is_due || outlook.is_edited && !outlook.replaced(input).is_empty();
        let departure = departs.then(|| {
            let sides =
                [outlook.former.clone(), departure::of_topology(&outlook.cluster, &outlook.class)];
            Departure::between(input, live.identity(), sides)
        });
        Some(Self {
            departure,
            needs_no_turn: departs && !is_due,
            is_replacing: !moving.is_empty(),
            clock: Some(quiet).filter(|_| !disturbed.is_empty()),
            is_on_the_clock,
            not_before,
            ..Self::without_version(live.key(), is_rolling, is_due)
        })
    }

    fn without_version(key: Key, is_rolling: bool, is_due: bool) -> Self {
        Self {
            key,
            is_rolling,
            is_due,
            departure: None,
            needs_no_turn: false,
            is_replacing: false,
            leap: None,
            edits: Vec::new(),
            clock: None,
            not_before: None,
            is_on_the_clock: false,
            wanted_minor: None,
            applied_minor: None,
            running_minor: None,
        }
    }

    pub fn wants_a_ruling(&self, limits: &RolloutLimits) -> bool {
        self.is_due || self.leap.is_some() || self.needs_no_turn && limits.is_staged()
    }

    pub fn is_control_plane(&self) -> bool {
        self.key.kind.is_control_plane()
    }

    /// A pool that is left alone starts nothing, but keeps its turn: a stall is the usual reason to
    /// suspend one.
    pub fn at_a_halt(&self) -> Self {
        Self { is_due: false, needs_no_turn: false, leap: None, ..self.clone() }
    }

    /// Whether `workers` are to follow this control plane to where it cannot go.
    pub fn strands(&self, workers: &Self) -> bool {
        self.leap.is_some()
            && workers.wanted_minor == self.wanted_minor
            && workers.wanted_minor != workers.applied_minor
    }

    /// Whether this control plane has yet to reach the version that `workers` want.
    pub fn is_behind(&self, workers: &Self) -> bool {
        let is_moving = self.is_rolling || self.wanted_minor != self.running_minor;
        is_moving && self.running_minor.is_some() && self.running_minor < workers.wanted_minor
    }
}

impl Leap {
    fn of(running: &[u64], to: u64) -> Option<Self> {
        let newest = *running.iter().max()?;
        let oldest = *running.iter().min()?;
        if to < newest {
            Some(Self { from: newest, to })
        } else if to > oldest.saturating_add(1) {
            Some(Self { from: oldest, to })
        } else {
            None
        }
    }
}

/// That etcd and the API server never go back is a rule for machines. Whoever hosts a control plane
/// has rules of their own, and Remuda's simulated one has kubeadm's.
fn may_go_down(input: PlanInput, pool: &PlannedPool, current: &Object) -> bool {
    pool.kind != PoolKind::Kubeadm
        && !current.is(&kinds::SIM_CONTROL_PLANE)
        && ControlPlaneView(current).template().is_none()
        && input.live.machines(pool.key()).is_empty()
}

/// Whether kubectl has replaced one of the admitted triggers.
/// What a server fills in does not count.
fn is_overridden(input: PlanInput, current: &Object, admitted: &Admitted) -> bool {
    let entries = current.managed_fields();
    let owners = FieldOwners::of(&entries, &input.agent.field_manager());

    admitted.triggers.iter().flatten().any(|(field, value)| {
        leaves(value, |_| true).into_iter().any(|(inner, text)| {
            let at = format!("{field}{inner}");
            current.text(&at) != Some(text) && owners.at(current.tree(), &at).is_by_hand()
        })
    })
}

/// Empty for what is no control plane.
fn running_minors(input: PlanInput, plane: &Object) -> Vec<u64> {
    if !plane.kind().is_control_plane() {
        return Vec::new();
    }
    let view = ControlPlaneView(plane);
    let machines = input.live.machines(plane.identity());

    // A move or a restore drops every status.
    let versions: Vec<&str> = if !machines.is_empty() {
        let joined = machines.iter().filter(|it| !it.has_status() || MachineView(it).has_joined());
        joined.filter_map(|machine| MachineView(machine).version()).collect()
    } else if plane.has_status() {
        view.reported_versions().into_iter().chain(view.reported_version()).collect()
    } else {
        Vec::from_iter(view.version())
    };
    versions.into_iter().filter_map(minor).collect()
}
