//! Where one Cluster's topology ends with a change, and where it would end without.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Classes;
use crate::api::schema::Fault;
use crate::api::view::{ClusterView, MachineView, PoolView};
use crate::desired::Desired;
use crate::object::condition::TOPOLOGY_RECONCILED;
use crate::object::{Json, Key, Object, kinds};
use crate::plan::PlanInput;
use crate::plan::pacing::departure;
use crate::plan::pool::PlannedPool;
use crate::text::Problem;
use crate::topology::variables::{self, VARIABLES};
use crate::topology::{self, Blueprint, Course, Doubt, Group, Part, Slot, Stall, State};

pub enum Sight {
    Seen(Box<Outlook>),
    /// Its class, or a template of that, is neither in Git nor to be read.
    Unseen,
    Stalls {
        stall: Stall,
        is_news: bool,
    },
}

pub struct Outlook {
    /// As it will be, with its defaults.
    pub cluster: Object,
    pub class: Object,
    pub current: State,
    pub before: Course,
    pub after: Course,
    /// Whether the Cluster, its class or a template is edited.
    pub is_edited: bool,
    /// What the topology and its class say today, if they are edited.
    pub former: Value,
}

pub struct Patched {
    cluster: Key,
    pub object: Object,
}

impl Patched {
    /// Faults that a schema finds in it, as errors of its Cluster.
    pub fn problems(&self, desired: &Desired, faults: Vec<Fault>) -> Vec<Problem> {
        let Some(manifest) = desired.manifests.get(&self.cluster) else { return Vec::new() };
        let kind = self.object.kind().name;
        // A server drops a null, and a webhook may fill an empty map.
        let faults = faults.into_iter().filter(|it| {
            let value = self.object.value(&it.pointer);
            it.pointer.starts_with("/spec") && !value.is_null() && *value != json!({})
        });
        let problem = |Fault { message, .. }| {
            let cause = format!("its class makes a {kind} that would be refused: {message}");
            manifest.problem(ClusterView::TOPOLOGY, format!("{cause}; correct the patch"))
        };
        faults.map(problem).collect()
    }
}

impl Outlook {
    /// `outcome` is the Cluster as it will be, and `blueprint` its class.
    pub fn of(input: PlanInput, blueprint: Option<Blueprint>, outcome: &Object) -> Sight {
        let Some(blueprint) = blueprint else { return Sight::Unseen };
        let live = input.live.get(outcome.identity()).map(Arc::as_ref);
        let current = live.map(|live| topology::current(live, input.live)).unwrap_or_default();
        let is_reconciled = live.is_some_and(is_reconciled);

        let former = live.and_then(|live| {
            let blueprint = Classes::live(input, live)?;
            Some((variables::defaulted(&blueprint, live), blueprint))
        });
        let mut earlier = Default::default();
        let mut before = None;
        if let Some((cluster, blueprint)) = &former {
            earlier = Course::renderings(blueprint, cluster, &current, is_reconciled);
            let checked = variables::check(blueprint, cluster, None);
            before = checked
                .and_then(|()| Course::of(blueprint, cluster, &current, earlier.clone()))
                .ok();
        }

        let earlier_cluster = former.as_ref().map(|(cluster, _)| cluster);
        let outcome = match live.zip(earlier_cluster) {
            Some((live, defaulted)) => with_former_defaults(&blueprint, outcome, live, defaulted),
            None => outcome.clone(),
        };
        let cluster = variables::defaulted(&blueprint, &outcome);
        let is_edited =
            former.as_ref().is_none_or(|(old, class)| !is_alike(old, class, &cluster, &blueprint));

        let mut start = current.clone();
        for (slot, group) in before.iter().flat_map(|before| &before.last) {
            if !start.contains_key(slot) {
                earlier.extend(group.values().map(|it| (it.key(), it.spec().clone())));
                start.insert(slot.clone(), group.clone());
            }
        }
        let after = match before.clone().filter(|_| !is_edited) {
            Some(unchanged) => Ok(unchanged),
            None => variables::check(&blueprint, &cluster, earlier_cluster)
                .and_then(|()| Course::of(&blueprint, &cluster, &start, earlier)),
        };

        match after {
            Ok(after) => {
                let before = before.unwrap_or_else(|| Course { last: start, ..Course::default() });
                let class = blueprint.class.clone();
                let former = former
                    .filter(|_| is_edited)
                    .map_or(Value::Null, |(old, it)| departure::of_topology(&old, it.class));
                Sight::Seen(Box::new(Self {
                    cluster,
                    class,
                    current,
                    before,
                    after,
                    is_edited,
                    former,
                }))
            }
            // Its controller manages what Remuda does not, so Remuda's verdict is worth nothing.
            Err(_) if before.is_none() && is_reconciled => Sight::Unseen,
            Err(stall) => Sight::Stalls { stall, is_news: is_edited },
        }
    }

    pub fn pool<'a>(
        &'a self,
        before: Option<&'a Group>,
        after: &'a Group,
    ) -> Option<PlannedPool<'a>> {
        PlannedPool::of_topology(before, after, self.cluster.name())
    }

    /// The patches that Remuda cannot run, and whose inputs change.
    pub fn doubts(&self, slot: &Slot) -> Vec<&Doubt> {
        let [old, new] = [&self.before, &self.after]
            .map(|it| it.traces.get(slot).map_or(&[][..], |it| &it.doubts));
        let changed = new
            .iter()
            .filter(|it| !old.contains(it))
            .chain(old.iter().filter(|it| !new.contains(it)));
        changed.filter(|_| self.before.last.contains_key(slot)).collect()
    }

    /// The pools whose machines the change may replace.
    pub fn disturbed(&self, input: PlanInput) -> BTreeSet<&Slot> {
        // Where no machine has ever joined, a rollout disturbs nothing, and is most often the mend.
        let has_joined = |slot: &Slot| {
            let pool = self.current.get(slot).and_then(|group| group.get(&Part::Main));
            let machines =
                pool.map(|pool| input.live.machines(pool.identity())).unwrap_or_default();
            machines.is_empty() || machines.iter().any(|machine| MachineView(machine).has_joined())
        };
        self.replaced(input).into_iter().filter(|slot| has_joined(slot)).collect()
    }

    /// Those, and the pools whose machines have never joined.
    pub fn replaced(&self, input: PlanInput) -> BTreeSet<&Slot> {
        let is_disturbed = |(slot, after): &(&Slot, &Group)| {
            let pool = self.before.last.get(slot).and_then(|before| self.pool(Some(before), after));
            pool.is_some_and(|pool| pool.disturbs() || !self.doubts(slot).is_empty())
        };

        let live = input.world.observed(self.cluster.identity());
        if self.current.is_empty() && live.is_some_and(|live| !live.has_status()) {
            return BTreeSet::new();
        }
        self.after.last.iter().filter(is_disturbed).map(|(slot, _)| slot).collect()
    }

    /// The pools that are replacing machines, or wait for their version in an upgrade.
    pub fn moving(&self, input: PlanInput) -> BTreeSet<&Slot> {
        let is_rolling = |group: &Group| {
            self.pool(Some(group), group).is_some_and(|it| it.motion(input).is_rolling)
        };
        let is_moving = |(slot, group): &(&Slot, &Group)| {
            is_rolling(group) || self.before.upgrades.contains_key(slot)
        };
        self.current.iter().filter(is_moving).map(|(slot, _)| slot).collect()
    }

    /// Whether a controller that has reported on the Cluster has yet to write what it says.
    pub fn is_pending(&self, input: PlanInput) -> bool {
        let Some(live) = input.world.observed(self.cluster.identity()) else { return false };
        live.condition(TOPOLOGY_RECONCILED).is_some_and(|condition| {
            condition.observed_generation < live.generation() || self.before.last != self.current
        })
    }

    /// The latest `rollout.after` that the change brings, if it is yet to come.
    pub fn not_before(&self, now: Timestamp) -> Option<Timestamp> {
        let time = |group: &Group| PoolView(group.get(&Part::Main)?).rollout_after();
        let new = self.after.last.iter().filter_map(|(slot, group)| {
            time(group)
                .filter(|it| self.before.last.get(slot).is_some_and(|old| time(old) != Some(*it)))
        });
        new.max().filter(|time| *time > now)
    }

    /// What an edit makes of the class's templates. A patch may have put anything into these.
    pub fn patched(&self) -> Vec<Patched> {
        let mut patched = Vec::new();
        for (slot, group) in self.after.last.iter().filter(|_| self.is_edited) {
            for (part, object) in group {
                let former = self.before.last.get(slot).and_then(|group| group.get(part));
                if object.kind().group != kinds::CORE_GROUP && former != Some(object) {
                    patched.push(Patched { cluster: self.cluster.key(), object: object.clone() });
                }
            }
        }
        patched
    }

    /// Whether an edit leaves every object of the topology as it is.
    pub fn renders_the_same(&self) -> bool {
        let is_sure = self.after.last.keys().all(|slot| self.doubts(slot).is_empty());
        self.is_edited
            && is_sure
            && !self.before.last.is_empty()
            && self.before.last == self.after.last
    }
}

fn is_reconciled(cluster: &Object) -> bool {
    cluster.is_true(TOPOLOGY_RECONCILED)
        && cluster
            .condition(TOPOLOGY_RECONCILED)
            .is_some_and(|it| it.observed_generation == cluster.generation())
}

fn is_alike(old: &Object, old_class: &Blueprint, new: &Object, new_class: &Blueprint) -> bool {
    let spec = |object: &&Object| object.spec().clone();
    let notes = |cluster: &Object| {
        let entries = cluster.entries("/metadata/annotations");
        let own =
            entries.filter(|(name, _)| !crate::object::names::BOOKKEEPING.contains(&name.as_str()));
        own.map(|(name, value)| (name.clone(), value.clone())).collect::<Vec<_>>()
    };
    old.spec() == new.spec()
        && old.value("/metadata/labels") == new.value("/metadata/labels")
        && notes(old) == notes(new)
        && old_class.class.spec() == new_class.class.spec()
        && old_class.templates.values().map(spec).eq(new_class.templates.values().map(spec))
}

/// A default is written into the Cluster once, so a new default in the class does not reach it.
fn with_former_defaults(
    blueprint: &Blueprint,
    outcome: &Object,
    live: &Object,
    defaulted: &Object,
) -> Object {
    let mut values = outcome.items(VARIABLES).to_vec();
    for former in defaulted.items(VARIABLES) {
        let is_it = |value: &&serde_json::Value| value["name"] == former["name"];
        let is_untouched = live.items(VARIABLES).iter().find(is_it) == values.iter().find(is_it);
        if is_untouched
            && variables::is_defined(blueprint, former.text("/name").unwrap_or_default())
        {
            match values.iter().position(|value| is_it(&value)) {
                Some(index) => values[index] = former.clone(),
                None => values.push(former.clone()),
            }
        }
    }

    let mut outcome = outcome.clone();
    if !values.is_empty() {
        outcome.put(VARIABLES, values);
    }
    outcome
}
