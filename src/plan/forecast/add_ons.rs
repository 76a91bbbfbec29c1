//! Edits of an add-on that the clusters which have it already will never get.

use super::Changes;
use crate::object::{Json, Kind, kinds};
use crate::plan::unit::Unit;
use crate::plan::{Action, Cause, PlanInput};
use crate::text::Problem;

pub fn warnings(input: PlanInput, unit: &Unit, changes: &Changes) -> Vec<Problem> {
    let mut warnings = Vec::new();
    for set in unit.manifests.iter().map(|manifest| &manifest.object) {
        if !set.is(&kinds::RESOURCE_SET)
            || set.text("/spec/strategy") == Some("Reconcile")
            || input.live.get(set.identity()).is_none()
        {
            continue;
        }

        for resource in set.items("/spec/resources") {
            let text = |pointer: &str| resource.text(pointer).unwrap_or_default();
            let source = Kind::new("", text("/kind")).key(set.namespace(), text("/name"));
            if let Some(change) = changes.get(&source)
                && change.action == Action::Update
                && change.cause != Cause::Drift
                && change.touches("/data")
            {
                let message = format!(
                    "clusters that {} has delivered it to keep the old content; only a set with \
                     `strategy: Reconcile` delivers an edit",
                    set.key()
                );
                warnings.push(input.desired.manifests[&change.declared].problem("", message));
            }
        }
    }
    warnings
}
