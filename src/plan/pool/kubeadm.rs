//! KubeadmControlPlanes, whose reconciler's steps Remuda can take itself.

use super::{Motion, PlannedPool};
use crate::fleet::control_plane;
use crate::object::Object;
use crate::plan::{Certainty, PlanInput, PoolForecast, Removal};

pub fn motion(input: PlanInput, current: &Object, pool: &PlannedPool) -> Motion {
    let before = input.world.plane(input, current, pool.cluster).members;
    let after = input.world.plane(input, pool.outcome, pool.cluster).members;
    Motion {
        is_rolling: before.iter().any(|member| member.is_outdated || member.machine.deleting),
        would_roll: after.iter().any(|member| member.is_outdated),
    }
}

pub fn forecast(input: PlanInput, pool: &PlannedPool, mut forecast: PoolForecast) -> PoolForecast {
    let plane = input.world.plane(input, pool.outcome, pool.cluster);
    if plane.members.is_empty() && !pool.is_edited() && !pool.is_released(input) {
        return forecast;
    }

    let found = control_plane::forecast(plane);
    forecast.create = found.create;
    forecast.remove = found.removals.len() as u32;
    for (machine, reason) in found.removals {
        if !machine.is_empty() {
            forecast.removals.push(Removal { machine, reason: reason.to_string() });
        }
    }

    let steps = found.course.iter();
    forecast.min_available = steps.clone().map(|(_, available)| *available).min().unwrap_or(0);
    forecast.max_total = steps.map(|(total, _)| *total).max().unwrap_or(0);
    forecast.course = found.course;

    if let Some(wait) = found.obstacle {
        forecast.notes.push(format!("it goes no further while {wait}"));
    }
    if found.is_left_to_chance {
        let note = "upstream picks at random among equally full failure domains; mark the victims";
        forecast.doubt(Certainty::AtMost, note);
    }
    forecast
}
