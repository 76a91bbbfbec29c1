//! A variable that has lost its value stops the change.
//! Its default, or its very text, would make another fleet.

use std::collections::{BTreeMap, BTreeSet};

use crate::object::Kind;
use crate::plan::PlanInput;
use crate::plan::records::declared::Declared;
use crate::plan::remarks::Remarks;
use crate::plan::unit::Unit;
use crate::plan::world::Coverage;

pub fn check(input: PlanInput, units: &[Unit]) -> Remarks {
    // A variable may have been part of a name, or of a template, so a new object answers for those
    // that it supplants.
    let mut supplanted: BTreeMap<Kind, BTreeSet<String>> = BTreeMap::new();
    for object in units.iter().flat_map(|unit| &unit.dropped) {
        supplanted.entry(object.kind()).or_default().extend(Declared::of(object).variables);
    }

    let mut errors = Vec::new();
    for (key, target) in units.iter().flat_map(|unit| &unit.targets) {
        let mut before = match input.live.get(key) {
            Some(current) => Declared::of(current).variables,
            None => supplanted.get(&key.kind).cloned().unwrap_or_default(),
        };
        before.retain(|name| !input.desired.given.contains_key(name));
        if before.is_empty() {
            continue;
        }

        let manifest = &input.desired.manifests[&target.declared];
        for name in before.intersection(&manifest.unset_variables()) {
            let message = format!(
                "it was last applied with a value for the variable {name}, which now has none; \
                 supply it with --var or --var-file, or give `--var {name}=` once to do without it"
            );
            errors.push(manifest.problem("", message));
        }
    }
    Remarks::errors(errors)
}

/// Optional sources of variables that are not in Git. Where one exists, Flux would have read it.
pub fn unread(input: PlanInput, _: &[Unit]) -> Remarks {
    let mut remarks = Remarks::default();
    for unread in &input.desired.unread {
        let may_exist = input.world.observed(&unread.source).is_some()
            || input.world.coverage(&unread.source.kind) == Coverage::Unlisted
            || input.live.confined.contains(&unread.source.kind)
                && !input.live.scope.has_namespace(&unread.source.namespace);
        if may_exist {
            remarks.errors.push(unread.problem.clone());
        } else {
            remarks.warnings.push(unread.problem.clone());
        }
    }
    remarks
}
