//! A kubeadm control plane's steps: one machine at a time, spread over failure domains.
//!
//! The reconciler takes these steps and the preview plays them to the end, so the two name the same
//! machines.

mod forecast;
pub mod quorum;
pub mod staleness;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::fmt;

use jiff::Timestamp;

pub use self::forecast::forecast;
use super::victims::Policy;
use super::{Dialect, Machine};
use crate::api::contract;
use crate::api::view::{MachineView, PoolView};
use crate::live::Live;
use crate::object::condition::ConditionStatus;
use crate::object::{Json, Object};

/// The conditions in which a control plane's reconciler reports on each of its machines.
pub const COMPONENTS: [&str; 5] = [
    "APIServerPodHealthy",
    "ControllerManagerPodHealthy",
    "SchedulerPodHealthy",
    "EtcdPodHealthy",
    "EtcdMemberHealthy",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Member {
    pub machine: Machine,
    pub is_outdated: bool,
    /// It has a Node, and nothing is wrong with its components.
    pub is_sound: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plane {
    pub replicas: u32,
    pub surge: u32,
    pub domains: Vec<String>,
    pub policy: Policy,
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PlaneStep {
    /// In this failure domain.
    Create(Option<String>),
    Remove(Victim),
    Wait(PlaneWait),
    Done,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Victim {
    pub index: usize,
    pub reason: Reason,
    /// Another failure domain was as full, and upstream picks among those at random.
    pub is_tied: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    Marked { is_outdated: bool },
    OutdatedAndUnsound,
    Outdated,
    Surplus,
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Marked { is_outdated: true } => "outdated, marked for deletion",
            Self::Marked { .. } => "marked for deletion",
            Self::OutdatedAndUnsound => "outdated, unhealthy",
            Self::Outdated => "outdated",
            Self::Surplus => "scale-down, oldest in the fullest failure domain",
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum PlaneWait {
    Deleting(String),
    Unsound(String),
}

impl fmt::Display for PlaneWait {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Deleting(name) => write!(out, "waiting for {name} to be deleted"),
            Self::Unsound(name) => write!(out, "waiting for {name} to be a healthy member"),
        }
    }
}

impl Plane {
    /// `plane` is the object as it is or as it will be. The machines are the live ones.
    pub fn of(
        plane: &Object,
        cluster: Option<&Object>,
        live: &Live,
        dialect: Dialect,
        now: Timestamp,
    ) -> Self {
        let member = |machine: &std::sync::Arc<Object>| {
            let is_amiss = |name: &&str| {
                machine.condition(name).is_some_and(|it| it.status != ConditionStatus::True)
            };
            Member {
                machine: Machine {
                    domain: machine.text("/spec/failureDomain").map(str::to_owned),
                    ..Machine::of(machine)
                },
                is_outdated: staleness::of(machine, plane, live, now).is_some(),
                is_sound: MachineView(machine).has_joined() && !COMPONENTS.iter().any(is_amiss),
            }
        };

        let domains = cluster.map(contract::failure_domains).unwrap_or_default().into_iter();
        Self {
            replicas: PoolView(plane).replicas(),
            surge: plane.count("/spec/rollout/strategy/rollingUpdate/maxSurge").unwrap_or(1).min(1),
            domains: domains
                .filter(|domain| domain.control_plane == Some(true))
                .map(|domain| domain.name)
                .collect(),
            policy: Policy::of(plane, dialect),
            members: live.machines(&plane.key()).iter().map(member).collect(),
        }
    }

    pub fn count(&self, test: impl Fn(&Member) -> bool) -> u32 {
        self.members.iter().filter(|member| test(member)).count() as u32
    }

    /// The domain with the fewest machines that are up to date, and then with the fewest of any
    /// kind.
    pub fn next_domain(&self) -> Option<String> {
        let crowding = |domain: &&String| {
            let is_there = |member: &Member| {
                member.machine.domain.as_ref() == Some(*domain) && !member.machine.deleting
            };
            (
                self.count(|member| is_there(member) && !member.is_outdated),
                self.count(is_there),
                (*domain).clone(),
            )
        };
        self.domains.iter().min_by_key(crowding).cloned()
    }

    fn reason(&self, member: &Member) -> (u8, Reason) {
        let machine = &member.machine;
        let is_ours = self.policy.dialect == Dialect::Remuda;
        let is_marked = machine.marked
            || is_ours && (machine.node_marked || self.policy.named.contains(&machine.name));
        match member.is_outdated {
            is_outdated if is_marked => (u8::from(!is_outdated), Reason::Marked { is_outdated }),
            true if !member.is_sound => (2, Reason::OutdatedAndUnsound),
            true => (3, Reason::Outdated),
            false => (4 + u8::from(is_ours && machine.protected), Reason::Surplus),
        }
    }

    fn victim(&self) -> Option<Victim> {
        let (group, reason) = self
            .members
            .iter()
            .map(|member| self.reason(member))
            .min_by_key(|(group, _)| *group)?;
        let is_candidate = |member: &Member| self.reason(member).0 == group;
        // A machine outside the cluster's domains goes before any inside them.
        let fullness = |member: &Member| match member
            .machine
            .domain
            .as_ref()
            .filter(|it| self.domains.contains(it))
        {
            None => (u32::MAX, 0),
            domain => {
                let is_there = |other: &Member| other.machine.domain.as_ref() == domain;
                (self.count(|other| is_there(other) && is_candidate(other)), self.count(is_there))
            }
        };

        let candidates =
            || self.members.iter().enumerate().filter(|(_, member)| is_candidate(member));
        let (index, chosen) = candidates().min_by_key(|(_, member)| {
            (
                Reverse(fullness(member)),
                member.machine.created.unwrap_or(Timestamp::MAX),
                &member.machine.name,
            )
        })?;
        let rivals = |other: &Member| {
            other.machine.domain != chosen.machine.domain && fullness(other) == fullness(chosen)
        };
        Some(Victim {
            index,
            reason,
            is_tied: fullness(chosen).0 != u32::MAX && candidates().any(|(_, it)| rivals(it)),
        })
    }
}

pub fn step(plane: &Plane) -> PlaneStep {
    if let Some(member) = plane.members.iter().find(|member| member.machine.deleting) {
        return PlaneStep::Wait(PlaneWait::Deleting(member.machine.name.clone()));
    }
    let count = plane.members.len() as u32;
    let is_rolling = plane.members.iter().any(|member| member.is_outdated);
    let victim =
        match count < plane.replicas.saturating_add(if is_rolling { plane.surge } else { 0 }) {
            true => None,
            false if count == plane.replicas && !is_rolling => return PlaneStep::Done,
            false => plane.victim(),
        };
    let mut staying = plane
        .members
        .iter()
        .enumerate()
        .filter(|(index, _)| victim.is_none_or(|it| it.index != *index));
    match (staying.find(|(_, member)| !member.is_sound), victim) {
        (Some((_, member)), _) => PlaneStep::Wait(PlaneWait::Unsound(member.machine.name.clone())),
        (None, Some(victim)) => PlaneStep::Remove(victim),
        (None, None) => PlaneStep::Create(plane.next_domain()),
    }
}
