//! Where a topology ends, found by repeating its controller's pass while every rollout succeeds.

use std::collections::BTreeMap;

use serde_json::Value;

use super::objects::Maker;
use super::{Blueprint, Group, Pace, Part, Slot, Stall, State, Trace, advance, merge};
use crate::object::{Json, Key, Object};

/// A template may follow the name of another, which follows a third. More is a circle.
const MOST_ECHOES_IN_A_ROW: u32 = 4;

/// The spec that was last rendered for each object, where that is known.
pub type Renderings = BTreeMap<Key, Value>;

#[derive(Clone, Default)]
pub struct Course {
    pub last: State,
    pub traces: BTreeMap<Slot, Trace>,
    /// The versions that each slot is taken to, in order.
    pub upgrades: BTreeMap<Slot, Vec<String>>,
    /// How often each slot changes once more, because a patch reads a name that has changed.
    pub echoes: BTreeMap<Slot, u32>,
}

impl Course {
    /// `cluster` has its defaults.
    pub fn of(
        blueprint: &Blueprint,
        cluster: &Object,
        start: &State,
        mut earlier: Renderings,
    ) -> Result<Self, Stall> {
        let mut course = Self { last: start.clone(), ..Self::default() };
        let mut in_a_row = BTreeMap::<Slot, u32>::new();
        loop {
            let recall = |live: &Object, _: &Object| earlier.get(live.identity()).cloned();
            let step = advance(blueprint, cluster, &course.last, &Pace::default(), recall)?;
            let previous = course.last.clone();
            let mut next = previous.clone();
            next.retain(|slot, _| step.pending.contains(slot));

            for (slot, wanted) in &step.wanted {
                let before = previous.get(slot);
                let group = applied(before, wanted, &earlier);
                if let Some(before) = before.filter(|before| **before != group) {
                    let count = in_a_row.entry(slot.clone()).or_default();
                    course.note(slot, before, &group, count);
                    if *count > MOST_ECHOES_IN_A_ROW {
                        return Err(endless(blueprint, cluster, slot));
                    }
                }
                next.insert(slot.clone(), group);
            }

            let rendered = step.wanted.values().flat_map(Group::values);
            earlier.extend(rendered.map(|object| (object.key(), object.spec().clone())));
            course.traces.extend(step.traces);
            if next == course.last {
                return Ok(course);
            }
            course.last = next;
        }
    }

    /// `count` is how often the slot has changed at its version.
    fn note(&mut self, slot: &Slot, before: &Group, after: &Group, count: &mut u32) {
        let [old, new] = [before, after].map(|it| it.get(&Part::Main)?.text(slot.version()));
        if let Some(version) = new.filter(|_| old != new) {
            self.upgrades.entry(slot.clone()).or_default().push(version.to_owned());
            *count = 0;
        } else if *count > 0 {
            *self.echoes.entry(slot.clone()).or_default() += 1;
        }
        *count += 1;
    }

    /// What `blueprint` and `cluster` have rendered for the objects of `state`. Unless the topology
    /// `is_reconciled`, that is known only where the live object agrees.
    pub fn renderings(
        blueprint: &Blueprint,
        cluster: &Object,
        state: &State,
        is_reconciled: bool,
    ) -> Renderings {
        let mut renderings = Renderings::new();
        for place @ (slot, _) in &Slot::all(cluster) {
            let Some(present) = state.get(slot) else { continue };
            let version = present.get(&Part::Main).and_then(|it| it.text(slot.version()));
            let maker =
                Maker::new(blueprint, cluster, place, Some(present), version.unwrap_or_default());
            let Ok((group, trace)) = maker.and_then(|maker| maker.make()) else { continue };

            for (part, wanted) in group {
                let agrees = |live: &Object| merge::spec(live, &wanted, None) == *live.spec();
                if is_reconciled
                    || !trace.doubts.is_empty()
                    || present.get(&part).is_some_and(agrees)
                {
                    renderings.insert(wanted.key(), wanted.spec().clone());
                }
            }
        }
        renderings
    }
}

/// Only specs are followed. Labels and annotations are the rendered ones.
fn applied(before: Option<&Group>, wanted: &Group, earlier: &Renderings) -> Group {
    let apply = |(part, wanted): (&Part, &Object)| {
        let live =
            before.and_then(|it| it.get(part)).filter(|it| it.identity() == wanted.identity());
        let Some(live) = live else { return (*part, wanted.clone()) };

        let mut object = live.clone();
        let spec = merge::spec(live, wanted, earlier.get(live.identity()));
        if spec != *live.spec() {
            object.put("/spec", spec);
            object.put("/apiVersion", wanted.api_version());
            for at in ["/metadata/labels", "/metadata/annotations"] {
                object.mirror(at, wanted.at(at));
            }
        }
        (*part, object)
    };
    wanted.iter().map(apply).collect()
}

fn endless(blueprint: &Blueprint, cluster: &Object, slot: &Slot) -> Stall {
    let message = format!(
        "{slot} of {} would be replaced for ever: a patch writes the name of a template into that \
         template, or two into each other; take that out",
        cluster.identity()
    );
    Stall::new(blueprint.class, "/spec/patches", message)
}
