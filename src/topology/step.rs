//! One pass over a topology: the objects that it should have now.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::objects::Maker;
use super::{Blueprint, Group, Pace, Part, Slot, Stall, State, Trace, merge, naming, upgrade};
use crate::object::Object;
use crate::object::json::child;

#[derive(Default)]
pub struct Step {
    /// A template whose content has changed has a new name.
    pub wanted: State,
    /// These wait for their version, and nothing else reaches them meanwhile.
    pub pending: BTreeSet<Slot>,
    pub traces: BTreeMap<Slot, Trace>,
}

/// `cluster` has its defaults. `earlier` gives the spec that was last rendered for a live template,
/// and is told what is rendered for it now.
pub fn advance(
    blueprint: &Blueprint,
    cluster: &Object,
    current: &State,
    pace: &Pace,
    earlier: impl Fn(&Object, &Object) -> Option<Value>,
) -> Result<Step, Stall> {
    let versions = upgrade::versions(blueprint, cluster, current, pace)?;
    let mut step = Step::default();
    for place @ (slot, _) in &Slot::all(cluster) {
        let present = current.get(slot);
        let version = versions.get(slot).map_or("", String::as_str);
        let maker = Maker::new(blueprint, cluster, place, present, version)?;
        if !versions.contains_key(slot) {
            step.pending.insert(slot.clone());
            continue;
        }

        let (mut group, trace) = maker.make()?;
        if let Some(present) = present {
            rotate(slot, cluster, present, &mut group, &earlier);
        }
        if !group.is_empty() {
            step.wanted.insert(slot.clone(), group);
            step.traces.insert(slot.clone(), trace);
        }
    }
    Ok(step)
}

fn rotate(
    slot: &Slot,
    cluster: &Object,
    present: &Group,
    group: &mut Group,
    earlier: &impl Fn(&Object, &Object) -> Option<Value>,
) {
    for part in [Part::Bootstrap, Part::Infrastructure] {
        let Some((live, wanted)) = present.get(&part).zip(group.get_mut(&part)) else { continue };
        if !wanted.kind().is_template()
            || wanted.identity() != live.identity()
            || merge::spec(live, wanted, earlier(live, wanted).as_ref()) == *live.spec()
        {
            continue;
        }

        let random = naming::suffix(&json!([live.name(), wanted.spec()]));
        let name = naming::with_stem(&slot.label(cluster.name()), &random);
        wanted.put("/metadata/name", name.as_str());
        if let Some(main) = group.get_mut(&Part::Main)
            && let Some(at) = slot.reference(main, part)
        {
            main.put(&child(at, "name"), name);
        }
    }
}
