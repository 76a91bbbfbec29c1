//! What Flux or Argo CD will make of a change is unknown, unless something shows that no machine
//! comes from there.

use super::Context;
use crate::object::{Key, Object};
use crate::plan::dependencies::appliers::{is_applier, made_by, reads, targets_another_cluster};
use crate::plan::draft::Draft;
use crate::plan::{Action, Certainty, Change, PlanInput, PoolForecast};

pub fn forecast(input: PlanInput, draft: &Draft, context: &Context) -> Vec<PoolForecast> {
    let dropped = draft.prunable.iter().copied();
    let appliers = draft.diff.outcomes.values().chain(dropped).filter(|it| is_applier(&it.kind()));

    let mut forecasts = Vec::new();
    for applier in appliers {
        let key = applier.identity();
        let matters = |change: &&&Change| {
            let is_edit = change.action != Action::Update
                || change.fields.iter().any(|field| !field.pointer.starts_with("/metadata"));
            is_edit && (change.key == *key || reads(applier, &change.key))
        };

        if let Some(change) = context.changes.values().find(matters)
            && !makes_no_machines(input, applier)
        {
            let note = format!(
                "{} changes, and Remuda cannot see what this makes; if that is no part of a \
                 cluster, list {} under makesNoMachines in remuda.yaml",
                change.declared,
                key.path()
            );
            let mut forecast = PoolForecast::new(key, "");
            forecast.doubt(Certainty::Unknown, note);
            forecasts.push(forecast);
        }
    }
    forecasts
}

fn makes_no_machines(input: PlanInput, applier: &Object) -> bool {
    let key = applier.identity();
    let was_elsewhere = input.live.get(key).is_none_or(|live| targets_another_cluster(live));
    let is_part_of_a_cluster = |made: &Key| made.kind.is_cluster_api();

    input.desired.config.makes_no_machines(key)
        || targets_another_cluster(applier) && was_elsewhere
        || input.world.observed(key).is_some()
            && !made_by(input, key).iter().any(is_part_of_a_cluster)
}
