//! What the driver does next with one instance. Pure.

use std::collections::BTreeSet;
use std::fmt;

use crate::actuator::protocol::{Abilities, Instance, Operation, State};
use crate::api::types::actuated::Policy;

pub struct Facts<'a> {
    pub instance: &'a Instance,
    pub abilities: &'a Abilities,
    /// Set once the object is being deleted.
    pub disposal: Option<Policy>,
    /// An instance has been seen, so another would be a second server under one name.
    pub has_existed: bool,
    /// Every create so far has had the time to show.
    pub is_absence_sure: bool,
    pub obstacle: Option<&'a str>,
    pub changed: BTreeSet<String>,
}

#[derive(Debug, PartialEq)]
pub enum InstanceStep {
    Call(Operation),
    /// The object may go.
    Release,
    Wait(InstanceWait),
    Ready,
}

#[derive(Debug, PartialEq)]
pub enum InstanceWait {
    Obstacle(String),
    Listing,
    Starting,
    Disposal,
    Gone,
    Down(State),
    Unsupported(Policy),
    /// It runs, but not with these parameters.
    Fixed(Vec<String>),
}

impl fmt::Display for InstanceWait {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Obstacle(obstacle) => write!(out, "{obstacle}"),
            Self::Listing => write!(out, "the instance may exist, and is not listed yet"),
            Self::Starting => write!(out, "the instance is starting"),
            Self::Disposal => write!(out, "the instance is on its way out"),
            Self::Gone => {
                write!(out, "the instance is gone; delete the Machine to have it replaced")
            }
            Self::Down(state) => {
                write!(out, "the instance is {}", format!("{state:?}").to_lowercase())
            }
            Self::Unsupported(policy) => {
                write!(out, "the actuator has no disposal {policy:?}; choose another")
            }
            Self::Fixed(names) => {
                write!(
                    out,
                    "the actuator cannot change {} in place; take it out of `inPlace`",
                    names.join(", ")
                )
            }
        }
    }
}

pub fn step(facts: &Facts) -> InstanceStep {
    let Facts { instance, abilities, .. } = facts;
    let state = instance.state;
    if state == State::Absent && !facts.is_absence_sure {
        return InstanceStep::Wait(InstanceWait::Listing);
    }
    if let Some(policy) = facts.disposal {
        return match (policy, state) {
            (_, State::Absent) => InstanceStep::Release,
            (_, State::Deleting) => InstanceStep::Wait(InstanceWait::Disposal),
            // Never another disposal in its place: Delete cannot be taken back.
            _ if !abilities.disposals.contains(&policy) => {
                InstanceStep::Wait(InstanceWait::Unsupported(policy))
            }
            (Policy::Delete, _) => InstanceStep::Call(Operation::Delete),
            (Policy::Stop, State::Stopped | State::Failed) | (Policy::Retain, _)
                if instance.released =>
            {
                InstanceStep::Release
            }
            (Policy::Stop, _) => InstanceStep::Call(Operation::Stop),
            (Policy::Retain, _) => InstanceStep::Call(Operation::Retain),
        };
    }

    let (live, fixed): (Vec<String>, Vec<String>) =
        facts.changed.iter().cloned().partition(|name| abilities.in_place.contains(name));
    match (state, facts.obstacle) {
        _ if instance.released => InstanceStep::Wait(InstanceWait::Gone),
        (State::Absent, _) if facts.has_existed => InstanceStep::Wait(InstanceWait::Gone),
        (State::Absent, Some(obstacle)) => {
            InstanceStep::Wait(InstanceWait::Obstacle(obstacle.to_owned()))
        }
        (State::Absent, None) => InstanceStep::Call(Operation::Create),
        (State::Starting, _) => InstanceStep::Wait(InstanceWait::Starting),
        (State::Running, _) if !fixed.is_empty() => InstanceStep::Wait(InstanceWait::Fixed(fixed)),
        (State::Running, _) if !live.is_empty() => InstanceStep::Call(Operation::Update),
        (State::Running, _) => InstanceStep::Ready,
        (State::Stopped | State::Failed | State::Deleting, _) => {
            InstanceStep::Wait(InstanceWait::Down(state))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_facts_lead_to_a_call_outside_its_preconditions() {
        let states = [
            State::Absent,
            State::Starting,
            State::Running,
            State::Stopped,
            State::Failed,
            State::Deleting,
        ];
        let disposals = [None, Some(Policy::Delete), Some(Policy::Stop), Some(Policy::Retain)];
        let abilities = Abilities {
            in_place: vec!["size".into()],
            disposals: disposals.into_iter().flatten().collect(),
            ..Abilities::default()
        };
        let mut calls = BTreeSet::new();
        for (state, disposal) in
            states.into_iter().flat_map(|state| disposals.map(|disposal| (state, disposal)))
        {
            for bits in 0..64 {
                let bit = |index: u8| bits >> index & 1 == 1;
                let instance = Instance { state, released: bit(0), ..Instance::default() };
                let changed = [bit(4).then_some("size"), bit(5).then_some("image")]
                    .into_iter()
                    .flatten()
                    .map(str::to_owned)
                    .collect();
                let obstacle = bit(3).then_some("a");
                let facts = Facts {
                    instance: &instance,
                    abilities: &abilities,
                    disposal,
                    has_existed: bit(1),
                    is_absence_sure: bit(2),
                    obstacle,
                    changed,
                };
                let step = step(&facts);
                let is_allowed = match step {
                    InstanceStep::Call(Operation::Create) => {
                        state == State::Absent && bit(2) && !bit(1) && !bit(3) && disposal.is_none()
                    }
                    InstanceStep::Call(Operation::Update) => {
                        state == State::Running && bit(4) && !bit(5) && !bit(0)
                    }
                    InstanceStep::Call(operation) => {
                        format!("{disposal:?}") == format!("Some({operation:?})")
                    }
                    InstanceStep::Release => {
                        disposal.is_some()
                            && (state == State::Absent && bit(2)
                                || bit(0) && disposal != Some(Policy::Delete))
                    }
                    InstanceStep::Ready => state == State::Running && !bit(0),
                    InstanceStep::Wait(_) => true,
                };
                assert!(is_allowed, "{step:?} for {state:?}, {disposal:?}, {bits:06b}");
                calls.extend(matches!(step, InstanceStep::Call(_)).then(|| format!("{step:?}")));
            }
        }
        assert_eq!(calls.len(), 5);
    }
}
