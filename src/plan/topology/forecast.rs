//! What becomes of a topology's machines: each pool is forecast as any other, from what is rendered
//! for it.

use super::{Classes, Outlook, Sight, causes};
use crate::api::view::{ClusterView, PoolView};
use crate::fleet::{Dialect, Strategy};
use crate::object::json::{changed, dotted};
use crate::object::{Object, kinds};
use crate::plan::forecast::victim_marks::Marks;
use crate::plan::forecast::{Context, deletions};
use crate::plan::remarks::Remarks;
use crate::plan::world::Coverage;
use crate::plan::{Action, Certainty, PlanInput, PoolForecast};
use crate::text::Problem;
use crate::text::plural::abridged;
use crate::topology::{Group, Part, Slot, Stall, merge};

const MOST_FIELDS: usize = 5;

pub fn pools(input: PlanInput, outlook: &Outlook, context: &Context) -> Vec<PoolForecast> {
    let Outlook { cluster, current, after, .. } = outlook;
    let kept = after
        .last
        .iter()
        .filter_map(|(slot, group)| Some((slot, pool(input, outlook, slot, group, context)?)));
    let dropped = current.iter().filter(|(slot, _)| !after.last.contains_key(slot));
    let dropped =
        dropped.filter(|(slot, _)| slot.workers().is_some()).filter_map(|(slot, group)| {
            let pool = group.get(&Part::Main)?;
            Some((slot, deletions::emptied(input, pool, pool)))
        });

    let mut pools = Vec::new();
    for (slot, mut forecast) in kept.chain(dropped).filter(|(_, it)| it.may_touch_machines()) {
        causes::add(input, outlook, slot, context, &mut forecast);
        if input.world.observed(&forecast.key).is_none() {
            forecast.key.name = slot.label(cluster.name());
        }
        pools.push(forecast);
    }
    pools
}

fn pool(
    input: PlanInput,
    outlook: &Outlook,
    slot: &Slot,
    after: &Group,
    context: &Context,
) -> Option<PoolForecast> {
    let current = outlook.current.get(slot);
    // It is applied, and its controller has not come round to it.
    if current.is_none() && outlook.before.last.get(slot) == Some(after) {
        return None;
    }

    let pool = outlook.pool(current, after)?;
    let mut forecast = pool.forecast(input, context, &Marks::new());
    let Some(current) = current else { return Some(forecast) };
    let size = PoolView(pool.outcome).replicas();
    let rolls = forecast.remove > 0 && Strategy::of(pool.outcome) != Ok(Strategy::OnDelete);

    let versions = outlook.after.upgrades.get(slot).map_or(&[][..], Vec::as_slice);
    if rolls && versions.len() > 1 {
        let more = size.saturating_mul(versions.len() as u32 - 1);
        forecast.create = forecast.create.saturating_add(more);
        forecast.remove = forecast.remove.saturating_add(more);
        forecast.notes.push(format!("it rolls once for each of {}", versions.join(", ")));
    }
    if let Some(echoes) = outlook.after.echoes.get(slot).filter(|_| rolls) {
        let note = "a patch reads the name of a template that is rotated, so it rolls again";
        forecast.may_replace(size.saturating_mul(*echoes), size, note.to_owned());
    }
    if rolls
        && versions.is_empty()
        && input.dialect() == Dialect::Upstream
        && only_drops_fields(current, after)
    {
        forecast.doubt(
            Certainty::AtMost,
            "a webhook may put back the fields that go, and then nothing rolls",
        );
    }

    let has_machines = slot.workers().is_some() || after.contains_key(&Part::Infrastructure);
    if let Some(doubt) = outlook.doubts(slot).first().filter(|_| has_machines) {
        let note = format!("{}, and may replace machines", doubt.reason);
        match pool.current.and_then(|it| input.world.census(it).size(it)) {
            Some(size) => forecast.may_replace(size.saturating_sub(forecast.remove), size, note),
            None => forecast.doubt(Certainty::Unknown, note),
        }
    }
    Some(forecast)
}

/// Whether its templates are rotated for no other reason.
fn only_drops_fields(current: &Group, after: &Group) -> bool {
    let pairs = [Part::Bootstrap, Part::Infrastructure]
        .map(|part| current.get(&part).zip(after.get(&part)));
    let rotated: Vec<(&Object, &Object)> =
        pairs.into_iter().flatten().filter(|(old, new)| old.name() != new.name()).collect();
    !rotated.is_empty() && rotated.iter().all(|(old, new)| merge::covers(old.spec(), new.spec()))
}

/// The topology's own edit of its infrastructure object, which no file in Git shows.
pub fn infrastructure_edit(outlook: &Outlook) -> Option<Problem> {
    let [old, new] = [&outlook.before, &outlook.after]
        .map(|it| it.last.get(&Slot::Infrastructure)?.get(&Part::Main));
    let (old, new) = old.zip(new)?;
    let fields: Vec<String> =
        changed(old.tree(), new.tree(), "/spec").iter().map(|at| dotted(at)).collect();
    let message = format!(
        "its {} is edited in place: {}",
        new.kind().name,
        abridged(&fields, MOST_FIELDS, ", ")
    );
    if fields.is_empty() { None } else { Some(Problem::about(outlook.cluster.identity(), message)) }
}

/// What edited classes do to the Clusters that this source does not have.
pub fn of_outsiders(
    input: PlanInput,
    classes: &Classes,
    context: &Context,
) -> (Vec<PoolForecast>, Remarks) {
    let mut all = Vec::new();
    let mut remarks = Remarks::default();
    let is_outside = |cluster: &&Object| {
        input.desired.get(cluster.identity()).is_none() && !cluster.is_terminating()
    };
    for cluster in input.live.of_kind(&kinds::CLUSTER).map(|it| &**it).filter(is_outside) {
        let Some(class) = ClusterView(cluster).class() else { continue };
        let blueprint = classes.eventual(input, cluster);
        let mut keys = blueprint.iter().flat_map(|it| it.templates.keys().copied()).chain([&class]);
        let Some(change) =
            keys.find_map(|key| context.changes.get(key).filter(|it| it.touches("/spec")))
        else {
            continue;
        };
        if context.changes.get(cluster.identity()).is_some_and(|it| it.action == Action::Delete) {
            continue;
        }

        let note = "its Cluster is outside this source, so it takes no turn and no window";
        // Its pools are not listed there.
        let is_in_sight = input.live.has_listed(&kinds::MACHINE_DEPLOYMENT, cluster.namespace())
            || input.live.scope.has_namespace(cluster.namespace());
        match if is_in_sight { Outlook::of(input, blueprint, cluster) } else { Sight::Unseen } {
            Sight::Seen(outlook) => {
                let noted = |mut pool: PoolForecast| {
                    pool.notes.push(note.to_owned());
                    pool
                };
                all.extend(pools(input, &outlook, context).into_iter().map(noted));
            }
            Sight::Unseen => {
                let pool = all.push_mut(PoolForecast::new(cluster.identity(), cluster.name()));
                pool.doubt(Certainty::Unknown, note);
            }
            Sight::Stalls { stall, .. } => {
                let message = format!("it would stall {}: {}", cluster.identity(), stall.message);
                remarks.errors.extend(
                    input.desired.manifests.get(&change.declared).map(|it| it.problem("", message)),
                );
            }
        }
    }

    all.extend(classes_of_the_unseen(input, context));
    (all, remarks)
}

/// The edited classes that may have Clusters which cannot be seen.
fn classes_of_the_unseen(input: PlanInput, context: &Context) -> Vec<PoolForecast> {
    let is_edited = |class: &&Object| {
        let change = context.changes.get(class.identity());
        change.is_some_and(|it| it.action == Action::Update && it.touches("/spec"))
    };
    let unknown = |class: &Object| {
        let uses_it =
            |cluster: &Object| ClusterView(cluster).class().as_ref() == Some(class.identity());
        let note = if input.live.confined.contains(&kinds::CLUSTER) {
            "Clusters outside --namespaces may use it, and there is no right to list those"
        } else if input.world.coverage(&kinds::CLUSTER) == Coverage::OnlyGit
            && !input.desired.of_kind(&kinds::CLUSTER).any(uses_it)
        {
            "it is edited in place, and its Clusters are not in this source"
        } else {
            return None;
        };
        let mut forecast = PoolForecast::new(class.identity(), "");
        forecast.doubt(Certainty::Unknown, note);
        Some(forecast)
    };
    input.desired.of_kind(&kinds::CLUSTER_CLASS).filter(is_edited).filter_map(unknown).collect()
}

/// It is about `cluster`, which it holds back, and stands at the line that is at fault.
pub fn problem(input: PlanInput, cluster: &Object, stall: &Stall) -> Problem {
    let in_git = input.desired.get(cluster.identity()).and_then(|it| ClusterView(it).class());
    let culprit = if stall.object == cluster.key() { Some(cluster.key()) } else { in_git };
    let manifest = culprit.and_then(|key| input.desired.manifests.get(&key));
    Problem {
        place: manifest.map(|it| it.origin.place(&stall.pointer)),
        ..Problem::about(cluster.identity(), &stall.message)
    }
}
