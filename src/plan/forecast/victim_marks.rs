//! Beside upstream, Remuda gets its choice of victims by marking them before it lowers `replicas`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Value, json};

use crate::api::types::pool::Order;
use crate::api::view::PoolView;
use crate::fleet::victims::{Policy, Rank};
use crate::fleet::{Dialect, Machine, Pool, Strategy};
use crate::object::event::event;
use crate::object::json::child;
use crate::object::{Json, Key, Object, Write, kinds, names};
use crate::plan::diff::changes::Outcomes;
use crate::plan::diff::foreign_fields::fixed_replicas;
use crate::plan::pool::workers;
use crate::plan::remarks::Remarks;
use crate::plan::world::Coverage;
use crate::plan::{Cause, Change, FieldChange, PlanInput, Stage};
use crate::text::Problem;

/// For each Machine that carries Remuda's mark or is about to: why, or `None` if the mark is taken
/// off.
pub type Marks = BTreeMap<Key, Option<Rank>>;

#[derive(Default)]
pub struct Victims {
    pub marks: Marks,
    pub changes: Vec<Change>,
    pub remarks: Remarks,
}

#[derive(Default)]
struct Choice {
    /// By the machine's name.
    victims: BTreeMap<String, Rank>,
    /// Why the user's wishes will not be met.
    warning: Option<&'static str>,
}

pub fn steer(input: PlanInput, outcomes: &Outcomes) -> Victims {
    let signature = format!("{}/{}", kinds::REMUDA_GROUP, input.agent.name());
    let mut victims = Victims::default();

    for (key, outcome) in outcomes {
        if !key.kind.is_worker_pool() || input.world.coverage(&kinds::MACHINE) == Coverage::OnlyGit
        {
            continue;
        }
        let machines = input.live.machines(key);
        let policy = Policy::of(outcome, Dialect::Remuda);
        victims.remarks.warnings.extend(unknown_names(input, key, &policy, &machines));

        let Some(current) = input.live.get(key) else { continue };
        let signed: BTreeSet<&str> = machines
            .iter()
            .filter(|machine| machine.annotation(names::DELETE_MACHINE) == Some(&signature))
            .map(|machine| machine.name())
            .collect();
        let choice = choose(input, current, outcome, &policy, &signed);
        if let Some(warning) = choice.warning {
            victims.remarks.warnings.push(input.desired.manifests[key].problem("", warning));
        }

        for machine in machines.iter().filter(|machine| !machine.is_terminating()) {
            let rank = choice.victims.get(machine.name()).copied();
            let is_signed = signed.contains(machine.name());
            let is_unmarked = machine.annotation(names::DELETE_MACHINE).is_none();

            // Someone else's mark is left as it is.
            if is_signed || is_unmarked && rank.is_some() {
                victims.marks.insert(machine.key(), rank);
                if rank.is_some() != is_signed {
                    victims.changes.push(change(input, current, machine, rank, &signature));
                }
            }
        }
    }
    victims
}

fn unknown_names(
    input: PlanInput,
    pool: &Key,
    policy: &Policy,
    machines: &[Arc<Object>],
) -> Vec<Problem> {
    let warning = |name: &String| {
        let pointer = child("/metadata/annotations", names::DELETE_MACHINES);
        let message = format!(
            "{} names {name}, which is none of its machines; correct it or take it out",
            names::DELETE_MACHINES
        );
        input.desired.manifests[pool].problem(&pointer, message)
    };
    let is_unknown = |name: &&String| !machines.iter().any(|machine| machine.name() == *name);
    policy.named.iter().filter(is_unknown).map(warning).collect()
}

/// `policy` is Remuda's, and `signed` are the machines that carry its mark.
fn choose(
    input: PlanInput,
    current: &Object,
    outcome: &Object,
    policy: &Policy,
    signed: &BTreeSet<&str>,
) -> Choice {
    if input.dialect() != Dialect::Upstream {
        return Choice::default();
    }
    let Some(pool) = workers::model(input, outcome, Some(current)) else {
        return Choice::default();
    };

    let living = pool.machines().filter(|machine| !machine.deleting);
    let staying: Vec<Machine> = living.map(|machine| unsigned(machine, signed)).collect();
    let has_wishes = !policy.named.is_empty()
        || matches!(policy.order, Order::Balanced | Order::LeastLoaded)
        || staying.iter().any(|machine| machine.protected || machine.node_marked);

    let mut choice = Choice::default();
    if fixed_replicas(outcome, Some(current), &input.desired.config).is_none()
        && outcome.annotation(names::AUTOSCALER_MAX).is_some()
    {
        if has_wishes {
            choice.warning = Some(
                "the autoscaler marks its own victims, and upstream follows those and not \
                 Remuda's order",
            );
        }
        return choice;
    }

    if pool.sets.iter().filter(|set| set.actual() > 0).count() > 1 {
        if has_wishes && PoolView(current).stated_replicas() > Some(pool.replicas) {
            choice.warning = Some(
                "it has two revisions, and upstream then takes from the old one whatever is \
                 marked; wait for the rollout to end",
            );
        }
        choice.victims = kept_through_rollout(input, &pool, policy, signed);
        return choice;
    }

    let surplus = staying.len().saturating_sub(pool.replicas as usize);
    let first = |policy: &Policy| -> BTreeMap<String, Rank> {
        let order = policy.sort(&staying, staying.iter()).into_iter().take(surplus);
        order.map(|index| (staying[index].name.clone(), policy.rank(&staying[index]))).collect()
    };
    let ours = first(policy);
    if has_wishes || !ours.keys().eq(first(&pool.policy).keys()) {
        choice.victims = ours;
    }
    choice
}

/// Marks from before a rollout began stay on machines that go in any case.
fn kept_through_rollout(
    input: PlanInput,
    pool: &Pool,
    policy: &Policy,
    signed: &BTreeSet<&str>,
) -> BTreeMap<String, Rank> {
    if pool.strategy == Strategy::OnDelete {
        return BTreeMap::new();
    }

    let current = pool.current(input.now);
    let old = pool.sets.iter().enumerate().filter(|(index, _)| current != Some(*index));
    old.flat_map(|(_, set)| &set.machines)
        .filter(|machine| signed.contains(machine.name.as_str()))
        .map(|machine| (machine.name.clone(), policy.rank(&unsigned(machine, signed))))
        .collect()
}

/// As it would be without Remuda's mark.
fn unsigned(machine: &Machine, signed: &BTreeSet<&str>) -> Machine {
    Machine { marked: machine.marked && !signed.contains(machine.name.as_str()), ..machine.clone() }
}

fn change(
    input: PlanInput,
    pool: &Object,
    machine: &Object,
    rank: Option<Rank>,
    signature: &str,
) -> Change {
    let mark = rank.map(|_| Value::from(signature));
    // The version keeps a mark that someone else has just made from being taken over.
    let metadata = json!({
        "resourceVersion": machine.resource_version(),
        "annotations": {names::DELETE_MACHINE: mark},
    });
    let write = Write::Patch(machine.key(), json!({"metadata": metadata}));

    let pointer = child("/metadata/annotations", names::DELETE_MACHINE);
    let news = |rank: Rank| {
        let message = format!("Marked machine {}: scale-down, {rank}", machine.name());
        event(pool, false, "MarkedForDeletion", &message, input.now)
    };
    Change {
        fields: vec![FieldChange { from: machine.at(&pointer).cloned(), to: mark, pointer }],
        event: rank.map(news),
        ..Change::patch(Cause::Victim, pool.key(), Stage::BeforePools, write)
    }
}
