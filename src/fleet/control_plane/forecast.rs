//! What a control plane will do, found by taking its steps until none is left.

use super::{Member, Plane, PlaneStep, PlaneWait, Reason, step};
use crate::fleet::{Dialect, Health, Machine};

#[derive(Debug, Default, PartialEq)]
pub struct Forecast {
    pub create: u32,
    pub removals: Vec<(String, Reason)>,
    /// Machines in all and available ones, after each step.
    pub course: Vec<(u32, u32)>,
    /// Upstream may as well remove other machines.
    pub is_left_to_chance: bool,
    /// A member that has joined and is unhealthy. The steps after it assume that it recovers.
    pub obstacle: Option<PlaneWait>,
}

pub fn forecast(mut plane: Plane) -> Forecast {
    let mut forecast = Forecast::default();
    loop {
        forecast.course.push((
            plane.members.len() as u32,
            plane.count(|member| member.machine.is_available()),
        ));
        match step(&plane) {
            PlaneStep::Done => break,
            PlaneStep::Create(domain) => {
                let machine = Machine { domain, health: Health::Starting, ..Machine::default() };
                plane.members.push(Member { machine, ..Member::default() });
                forecast.create += 1;
            }
            PlaneStep::Remove(victim) => {
                let machine = &mut plane.members[victim.index].machine;
                machine.deleting = true;
                forecast.removals.push((machine.name.clone(), victim.reason));
                // Every outdated machine goes in the end, so among those chance decides only the
                // order.
                let is_choice = matches!(
                    victim.reason,
                    Reason::Surplus | Reason::Marked { is_outdated: false }
                );
                forecast.is_left_to_chance |=
                    victim.is_tied && is_choice && plane.policy.dialect == Dialect::Upstream;
            }
            PlaneStep::Wait(PlaneWait::Deleting(_)) => {
                plane.members.retain(|member| !member.machine.deleting)
            }
            PlaneStep::Wait(PlaneWait::Unsound(name)) => {
                for member in plane.members.iter_mut().filter(|member| member.machine.name == name)
                {
                    if member.machine.health != Health::Starting && !member.is_sound {
                        forecast.obstacle.get_or_insert(PlaneWait::Unsound(name.clone()));
                    }
                    member.is_sound = true;
                    member.machine.health = Health::Available;
                }
            }
        }
    }

    forecast.course.push((
        plane.members.len() as u32,
        plane.count(|it| it.machine.is_available() || !it.is_sound),
    ));
    forecast.course.dedup();
    forecast
}
