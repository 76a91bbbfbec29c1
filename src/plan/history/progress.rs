//! A rollout that is under way: which machines have come and gone, and whether it is over or stuck.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;

use crate::api::contract;
use crate::api::view::{MachineView, PoolView};
use crate::fleet::{Machine, diagnosis};
use crate::object::condition::UP_TO_DATE;
use crate::object::{Json, Key, Object, kinds};
use crate::plan::PlanInput;
use crate::plan::pacing::{Fleet, Standing};
use crate::plan::records::rollout::{
    PoolHistory, Progress, Rollout, Sort, Stall, StallReason, State,
};

const MAX_MESSAGE_CHARS: usize = 300;

/// What a pool has now.
pub struct Members {
    pub machines: Vec<Arc<Object>>,
    /// Where its provider makes no Machines.
    nodes: Vec<String>,
}

impl Members {
    /// `known` machines are found even if their pool has gone before them.
    pub fn of<'a>(input: PlanInput, pool: &Key, known: impl Iterator<Item = &'a String>) -> Self {
        let live = input.live.get(pool);
        let machines = match live {
            Some(machine) if machine.is(&kinds::MACHINE) => vec![machine.clone()],
            Some(_) => input.live.machines(pool),
            None => {
                let keys = known.map(|name| kinds::MACHINE.key(&pool.namespace, name));
                keys.filter_map(|key| input.live.get(&key).cloned()).collect()
            }
        };
        let nodes =
            live.filter(|_| machines.is_empty()).map_or(&[][..], |it| it.items("/status/nodeRefs"));
        let nodes = nodes.iter().filter_map(|node| node.text("/name")).map(str::to_owned).collect();
        Self { machines, nodes }
    }

    /// Without those that are being deleted.
    pub fn staying(&self) -> BTreeSet<String> {
        self.names(|machine| !machine.is_terminating())
    }

    fn names(&self, test: impl Fn(&Object) -> bool) -> BTreeSet<String> {
        let machines = self.machines.iter().filter(|machine| test(machine));
        machines.map(|machine| machine.name().to_owned()).chain(self.nodes.clone()).collect()
    }
}

pub fn size(input: PlanInput, pool: &Key) -> usize {
    let live = input.live.get(pool).filter(|pool| !pool.is_terminating());
    live.map_or(0, |pool| PoolView(pool).replicas() as usize)
}

pub fn advance(input: PlanInput, fleet: &Fleet, rollout: &mut Rollout) {
    let mut replaced = 0;
    let mut is_settled = true;
    let mut suspects = Vec::new();
    for pool in &mut rollout.pools {
        let members = Members::of(input, &pool.key, pool.before.iter().chain(&pool.created));
        let look = look(pool, &members, size(input, &pool.key));
        replaced += look.replaced;
        is_settled &= look.is_settled;
        suspects.extend(suspect(pool, &members));
    }
    if replaced > rollout.progress.replaced {
        rollout.progress = Progress { replaced, at: input.now };
    }

    if is_paused(input, fleet, rollout) {
        rollout.paused.get_or_insert(input.now);
        return;
    }
    if let Some(paused) = rollout.paused.take() {
        let at = rollout.progress.at;
        rollout.progress.at = input.now - paused.max(at).duration_since(at);
    }

    let is_rolling = match fleet.candidate(&rollout.cluster, &rollout.subject) {
        _ if rollout.sort == Sort::Deletion => false,
        Some(_) if rollout.sort == Sort::ScaleDown && rollout.subject.kind != kinds::CLUSTER => {
            false
        }
        Some(pool) => pool.is_rolling || pool.is_replacing,
        None => fleet.standing(&rollout.cluster) == Standing::Broken,
    };
    rollout.stall = None;
    if rollout.state == State::Rolling && is_settled && !is_rolling {
        rollout.state = State::Finished;
        rollout.ended = Some(input.now);
    } else if deadline(input, rollout) <= input.now {
        let first =
            suspects.into_iter().min_by_key(|stall| stall.reason != StallReason::NotDeleted);
        let mut stall = first.unwrap_or_else(|| without_a_suspect(input, rollout));
        stall.message = shown(input, &stall.message);
        rollout.stall = Some(stall);
    }
}

struct Look {
    replaced: usize,
    is_settled: bool,
}

/// Notes who has come and gone.
fn look(pool: &mut PoolHistory, members: &Members, size: usize) -> Look {
    let present = members.names(|_| true);
    let staying = members.staying();
    let available = members.names(|machine| Machine::of(machine).is_available());
    let is_outdated =
        |machine: &&Arc<Object>| machine.is_false(UP_TO_DATE) && MachineView(machine).has_joined();
    let outdated = members.machines.iter().filter(is_outdated).map(|it| it.name().to_owned());

    pool.created.extend(staying.difference(&pool.before).cloned());
    pool.outdated.extend(outdated.filter(|name| pool.created.contains(name)));
    pool.removed =
        pool.before.union(&pool.created).filter(|it| !present.contains(*it)).cloned().collect();

    // Remediation removes machines too, so one counts only if another has become available for it.
    let old = &pool.before | &pool.outdated;
    let gone = old.difference(&present).count();
    let fresh = available.difference(&old).count() + pool.outdated.len();
    let has_all_successors = fresh >= size.min(pool.forecast.create as usize);

    let kept = pool.before.intersection(&staying).count();
    let target = (pool.before.len() + pool.forecast.create as usize)
        .saturating_sub(pool.forecast.remove as usize);
    let is_whole = kept + available.difference(&pool.before).count() >= size.min(target);
    let is_deleting = old.iter().any(|name| present.contains(name) && !staying.contains(name));
    Look {
        replaced: if has_all_successors { gone } else { gone.min(fresh) },
        is_settled: pool.before.is_empty() || is_whole && kept <= size && !is_deleting,
    }
}

fn is_paused(input: PlanInput, fleet: &Fleet, rollout: &Rollout) -> bool {
    let cluster = input.live.get(&rollout.cluster).map(Arc::as_ref);
    let keys = rollout.pools.iter().map(|pool| &pool.key).chain([&rollout.subject]);
    let mut pools = keys.filter_map(|key| input.live.get(key));
    // `spec.paused` stops a rollout, and lets a scale-down go on.
    let stops = |pool: &Object| rollout.sort != Sort::ScaleDown && PoolView(pool).is_paused();
    fleet.is_paused(&rollout.cluster) && rollout.sort != Sort::ScaleDown
        || pools.any(|pool| contract::is_paused(pool, cluster) || stops(pool))
}

/// The machine that most likely holds a pool up.
fn suspect(pool: &PoolHistory, members: &Members) -> Option<Stall> {
    let is_old = |machine: &Object| pool.before.contains(machine.name());
    let rank = |machine: &&Arc<Object>| match (machine.is_terminating(), is_old(machine)) {
        (true, true) => 0,
        (false, false) => 1,
        (true, false) => 2,
        (false, true) => 3,
    };
    let machine =
        members.machines.iter().filter(|it| !Machine::of(it).is_available()).min_by_key(rank)?;

    let reason = if machine.is_terminating() && is_old(machine) {
        StallReason::NotDeleted
    } else if MachineView(machine).has_joined() {
        StallReason::NotAvailable
    } else {
        StallReason::NotJoined
    };
    let message = diagnosis::reason(machine).unwrap_or_default();
    Some(Stall {
        pool: pool.key.clone(),
        machine: Some(machine.name().to_owned()),
        reason,
        message,
    })
}

fn without_a_suspect(input: PlanInput, rollout: &Rollout) -> Stall {
    let keys = rollout.pools.iter().map(|pool| &pool.key).chain([&rollout.subject]);
    let mut said = keys.filter_map(|key| Some((key, diagnosis::reason(input.live.get(key)?)?)));
    let (pool, message) = said.next().unwrap_or((&rollout.subject, String::new()));
    Stall { pool: pool.clone(), machine: None, reason: StallReason::NoProgress, message }
}

/// A condition's message, on one line and fit to be stored.
pub fn shown(input: PlanInput, message: &str) -> String {
    let concealed = input.desired.conceal(message);
    let words: Vec<&str> = concealed.split_whitespace().filter(|word| *word != "*").collect();
    words.join(" ").chars().take(MAX_MESSAGE_CHARS).collect()
}

fn deadline(input: PlanInput, rollout: &Rollout) -> Timestamp {
    let length = input.desired.config.rollouts.progress_deadline;
    rollout.progress.at.saturating_add(length).unwrap_or(Timestamp::MAX)
}

pub fn next_look(input: PlanInput, rollout: &Rollout) -> Option<Timestamp> {
    let is_running = rollout.is_under_way() && rollout.paused.is_none();
    Some(deadline(input, rollout)).filter(|time| is_running && *time > input.now)
}
