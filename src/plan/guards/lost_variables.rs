//! A variable that has lost its value stops the change.
//! Its default, or its very text, would make another fleet.

use std::collections::{BTreeMap, BTreeSet};

use crate::object::Kind;
use crate::plan::records::declared::Declared;
use crate::plan::{Plan, PlanInput, Targets};

pub fn check(
    PlanInput { desired, live, agent, is_offline, .. }: PlanInput,
    targets: &Targets,
    plan: &mut Plan,
) {
    // A variable may have been part of a name, or of a template, so a new object answers for those
    // that it supplants.
    let mut supplanted: BTreeMap<&Kind, BTreeSet<String>> = BTreeMap::new();
    for (key, object) in
        live.all().filter(|(key, object)| agent.owns(object) && !targets.contains_key(key))
    {
        supplanted.entry(&key.kind).or_default().extend(Declared::of(object).variables);
    }
    for (key, target) in targets {
        let mut before = match live.get(key) {
            Some(current) => Declared::of(current).variables,
            None => supplanted.get(&key.kind).cloned().unwrap_or_default(),
        };
        before.retain(|name| !desired.given.contains_key(name));
        if before.is_empty() {
            continue;
        }
        let manifest = &desired.manifests[&target.declared];
        for name in before.intersection(&manifest.unset_variables()) {
            let message = format!(
                "it was last applied with a value for the variable {name}, which now has none; \
                 supply it with --var or --var-file, or give `--var {name}=` once to do without it"
            );
            plan.errors.push(manifest.problem("", message));
        }
    }
    for unread in &desired.unread {
        let may_exist =
            live.get(&unread.source).is_some() || !live.listed.contains(&unread.source.kind);
        if may_exist && !is_offline { &mut plan.errors } else { &mut plan.warnings }
            .push(unread.problem.clone());
    }
}
