//! Which etcd member may leave, and how, without losing quorum.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use crate::api::view::MachineView;
use crate::object::{Json, Object, names};

const LONG_SILENCE: SignedDuration = SignedDuration::from_secs(30);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Peer {
    pub id: String,
    /// Its Node's name. Empty for a member that has been added and has never started.
    pub name: String,
    pub hosts: Vec<String>,
    /// Some Machine's Node has its name.
    pub has_node: bool,
    pub is_learner: bool,
    pub is_healthy: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Roster {
    pub peers: Vec<Peer>,
    /// An ID.
    pub leader: String,
}

/// `from` and `through` name the member that is asked.
#[derive(Clone, Debug, PartialEq)]
pub enum Departure {
    MoveLeader { from: String, to: String },
    Remove { id: String, through: String },
}

/// By ID, since when each member has failed every probe. One failure may be only the API server's.
#[derive(Default)]
pub struct Silences(BTreeMap<String, Timestamp>);

impl Silences {
    pub fn after(&self, roster: &Roster, now: Timestamp) -> Self {
        let silent = roster.peers.iter().filter(|peer| !peer.is_healthy);
        Self(
            silent
                .map(|peer| (peer.id.clone(), self.0.get(&peer.id).copied().unwrap_or(now)))
                .collect(),
        )
    }

    pub fn is_long(&self, peer: &Peer, now: Timestamp) -> bool {
        self.0.get(&peer.id).is_some_and(|since| now.duration_since(*since) >= LONG_SILENCE)
    }
}

impl Roster {
    /// A machine whose join broke off has no Node, but may well have a member.
    pub fn peer_of(&self, machine: &Object) -> Option<&Peer> {
        let addresses = || {
            machine.items("/status/addresses").iter().filter_map(|address| address.text("/address"))
        };
        self.peers.iter().find(|peer| match MachineView(machine).node_name() {
            Some(node) => peer.name == node,
            // A cloned host may have the name of a running one.
            None => {
                !peer.has_node
                    && addresses().any(|address| {
                        address == peer.name || peer.hosts.iter().any(|host| host == address)
                    })
            }
        })
    }

    pub fn has_quorum(&self) -> bool {
        self.has_quorum_without(None)
    }

    fn has_quorum_without(&self, id: Option<&str>) -> bool {
        let voters =
            || self.peers.iter().filter(|peer| !peer.is_learner && Some(peer.id.as_str()) != id);
        voters().filter(|peer| peer.is_healthy).count() > voters().count() / 2
    }

    /// The next step in taking a member out, if that is safe now. `staying` may become the leader.
    pub fn departure(&self, leaving: &Peer, staying: &[&Peer]) -> Option<Departure> {
        let is_fit = |peer: &&Peer| peer.id != leaving.id && peer.is_healthy && !peer.is_learner;
        let heir = staying.iter().copied().chain(&self.peers).find(is_fit)?;
        if !self.has_quorum() || !self.has_quorum_without(Some(&leaving.id)) {
            None
        } else if leaving.id == self.leader && leaving.is_healthy {
            Some(Departure::MoveLeader { from: leaving.name.clone(), to: heir.id.clone() })
        } else {
            Some(Departure::Remove { id: leaving.id.clone(), through: heir.name.clone() })
        }
    }

    /// The one of the machines that a health check has given up on which may go now.
    pub fn remediation<'a>(
        &self,
        machines: &[&'a Object],
        replicas: u32,
        is_condemned: impl Fn(&Object) -> bool,
    ) -> Option<&'a Object> {
        let is_joining = |machine: &Object| !MachineView(machine).has_joined();
        let is_busy = machines.iter().any(|machine| {
            machine.is_terminating() || is_joining(machine) && !is_condemned(machine)
        });

        // A second sound copy of the data is not given up before the first has been replaced.
        let is_spare = |peer: &Peer| !peer.is_healthy || machines.len() >= replicas as usize;
        let can_go = |machine: &&Object| {
            self.peer_of(machine).map_or(self.has_quorum(), |peer| {
                is_spare(peer) && self.departure(peer, &[]).is_some()
            })
        };
        let due = machines
            .iter()
            .copied()
            .filter(|machine| machines.len() > 1 && !is_busy && is_condemned(machine))
            .filter(can_go);

        due.min_by_key(|machine| {
            let has_healthy_member = self.peer_of(machine).is_some_and(|peer| peer.is_healthy);
            (
                machine.annotation(names::REMEDIATE).is_none(),
                !is_joining(machine),
                has_healthy_member,
                machine.created(),
            )
        })
    }
}
