//! Beside upstream, Remuda gets its choice of victims by marking them before it lowers `replicas`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::api::types::pool::Order;
use crate::fleet::victims::{Policy, Rank};
use crate::fleet::{Dialect, Machine, Pool};
use crate::object::event::event;
use crate::object::json::child;
use crate::object::{Json, Key, Object, Write, kinds, names};
use crate::plan::diff::changes::{MARK_STAGE, Outcomes};
use crate::plan::diff::foreign_fields::fixed_replicas;
use crate::plan::{Action, Cause, Change, FieldChange, Plan, PlanInput, forecast};
use crate::text::problem::Problem;

/// For each Machine that carries Remuda's mark or is about to: why, or `None` if the mark is taken
/// off.
pub type Marks = BTreeMap<Key, Option<Rank>>;

pub fn steer(input: PlanInput, outcomes: &Outcomes, plan: &mut Plan) -> Marks {
    let mut marks = Marks::new();
    for (key, outcome) in
        outcomes.iter().filter(|(key, _)| key.kind.is_worker_pool() && !input.is_offline)
    {
        let (machines, policy) = (input.live.machines(key), Policy::of(outcome, Dialect::Remuda));
        let manifest = &input.desired.manifests[key];
        for name in policy
            .named
            .iter()
            .filter(|name| !machines.iter().any(|machine| machine.name() == *name))
        {
            let message = format!(
                "{} names {name}, which is none of its machines; correct it or take it out",
                names::DELETE_MACHINES
            );
            plan.warnings.push(
                manifest.problem(&child("/metadata/annotations", names::DELETE_MACHINES), message),
            );
        }
        let Some(current) = input.live.get(key) else { continue };
        let signature = format!("{}/{}", kinds::REMUDA_GROUP, input.agent.name());
        let is_signed =
            |machine: &Object| machine.annotation(names::DELETE_MACHINE) == Some(&signature);
        let signed: BTreeSet<&str> = machines
            .iter()
            .filter(|machine| is_signed(machine))
            .map(|machine| machine.name())
            .collect();
        let chosen = match forecast::pool(input, outcome, Some(current))
            .filter(|pool| pool.policy.dialect == Dialect::Upstream)
        {
            Some(pool) => {
                choose(input, &pool, &policy, &signed, (outcome, current), &mut plan.warnings)
            }
            None => BTreeMap::new(),
        };
        for machine in machines.iter().filter(|machine| !machine.is_terminating()) {
            let rank = chosen.get(machine.name()).copied();
            let is_foreign =
                machine.annotation(names::DELETE_MACHINE).is_some() && !is_signed(machine);
            if is_foreign || rank.is_none() && !is_signed(machine) {
                continue;
            }
            marks.insert(machine.key(), rank);
            if rank.is_some() != is_signed(machine) {
                plan.changes.push(change(input, current, machine, rank, &signature));
            }
        }
    }
    marks
}

fn choose(
    input: PlanInput,
    pool: &Pool,
    policy: &Policy,
    signed: &BTreeSet<&str>,
    (outcome, current): (&Object, &Object),
    warnings: &mut Vec<Problem>,
) -> BTreeMap<String, Rank> {
    let unsigned = |machine: &Machine| Machine {
        marked: machine.marked && !signed.contains(machine.name.as_str()),
        ..machine.clone()
    };
    let staying: Vec<Machine> =
        pool.machines().filter(|machine| !machine.deleting).map(unsigned).collect();
    let has_wishes = !policy.named.is_empty()
        || matches!(policy.order, Order::Balanced | Order::LeastLoaded)
        || staying.iter().any(|machine| machine.protected || machine.node_marked);
    let mut warn = |message: &str| {
        warnings.extend(
            has_wishes.then(|| input.desired.manifests[&outcome.key()].problem("", message)),
        )
    };
    if fixed_replicas(outcome, Some(current), &input.desired.config).is_none()
        && outcome.annotation(names::AUTOSCALER_MAX).is_some()
    {
        warn(
            "the autoscaler marks its own victims, and upstream follows those and not Remuda's order",
        );
        return BTreeMap::new();
    }
    if pool.sets.iter().filter(|set| set.actual() > 0).count() > 1 {
        if current["spec"]["replicas"].as_u64() > Some(pool.replicas.into()) {
            warn(
                "it has two revisions, and upstream then takes from the old one whatever is marked; wait for the rollout to end",
            );
        }
        // Marks from before a rollout began stay on machines that go in any case.
        let old = pool
            .sets
            .iter()
            .enumerate()
            .filter(|(index, _)| pool.current(input.now) != Some(*index));
        let kept = old
            .flat_map(|(_, set)| &set.machines)
            .filter(|machine| signed.contains(machine.name.as_str()));
        let kept = kept.filter(|_| pool.strategy != crate::fleet::Strategy::OnDelete);
        return kept
            .map(|machine| (machine.name.clone(), policy.rank(&unsigned(machine))))
            .collect();
    }
    let surplus = staying.len().saturating_sub(pool.replicas as usize);
    let first = |policy: &Policy| -> BTreeMap<String, Rank> {
        let order = policy.sort(&staying, staying.iter()).into_iter().take(surplus);
        order.map(|index| (staying[index].name.clone(), policy.rank(&staying[index]))).collect()
    };
    let ours = first(policy);
    if has_wishes || !ours.keys().eq(first(&pool.policy).keys()) { ours } else { BTreeMap::new() }
}

fn change(
    input: PlanInput,
    pool: &Object,
    machine: &Object,
    rank: Option<Rank>,
    signature: &str,
) -> Change {
    let (key, mark) = (machine.key(), rank.map(|_| Value::from(signature)));
    // The version keeps a mark that someone else has just made from being taken over.
    let metadata = json!({"resourceVersion": machine.resource_version(), "annotations": {names::DELETE_MACHINE: mark}});
    let pointer = child("/metadata/annotations", names::DELETE_MACHINE);
    let news = |rank: Rank| {
        event(
            pool,
            false,
            "MarkedForDeletion",
            &format!("Marked machine {}: scale-down, {rank}", key.name),
            input.now,
        )
    };
    Change {
        action: Action::Update,
        cause: Cause::Victim,
        declared: pool.key(),
        replaces: None,
        fields: vec![FieldChange { from: machine.at(&pointer).cloned(), to: mark, pointer }],
        place: None,
        stage: MARK_STAGE,
        writes: vec![Write::Patch(key.clone(), json!({"metadata": metadata}))],
        event: rank.map(news),
        key,
    }
}
