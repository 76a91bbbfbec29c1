//! What a reconciler's pure half hands to its acting half.

use std::time::Duration;

use jiff::Timestamp;

use crate::live::Live;
use crate::object::event::event;
use crate::object::{Key, Kind, Object, Write};

#[derive(Debug, Default)]
pub struct Decision {
    /// Read past the cache before anything is written; the decision is then made again.
    pub probes: Vec<Probe>,
    /// In order, stopping at the first failure.
    pub writes: Vec<Write>,
    /// A parent's counters, which may wait a moment for more to change.
    pub summaries: Vec<Write>,
    /// The summaries only tell the steps of something that is known to be under way, and may wait
    /// longer.
    pub is_midway: bool,
    /// Sent after the writes; a failure is ignored.
    pub events: Vec<Object>,
    /// When to look again even if nothing changes.
    pub again: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Probe {
    /// Start watching a kind that a reference has named.
    Kind(Kind),
    Object(Key),
    /// Every object of a kind in a namespace.
    All(Kind, String),
    /// Every object of a kind that has a Cluster's label.
    Members(Kind, Key),
    /// What runs on each Node of a Cluster.
    Survey(Key),
}

/// A referenced object. Unknown is not absent.
pub enum Found<'a> {
    Unknown(Kind),
    Absent(Key),
    Present(&'a Object),
}

impl Found<'_> {
    pub fn object(&self) -> Option<&Object> {
        match self {
            Self::Present(object) => Some(object),
            _ => None,
        }
    }

    pub fn lack(&self) -> Option<String> {
        match self {
            Self::Unknown(kind) => {
                Some(format!("the server does not serve {kind}; install its provider"))
            }
            Self::Absent(key) => Some(format!("{key} does not exist")),
            Self::Present(_) => None,
        }
    }
}

impl Decision {
    pub fn write(write: Write) -> Self {
        Self { writes: vec![write], ..Self::default() }
    }

    pub fn find<'a>(&mut self, live: &'a Live, key: &Key) -> Found<'a> {
        if !live.has_listed(&key.kind, &key.namespace) {
            self.probes.push(Probe::Kind(key.kind.clone()));
            self.wake_in(Duration::from_secs(10));
            return Found::Unknown(key.kind.clone());
        }
        live.get(key).map_or_else(|| Found::Absent(key.clone()), |object| Found::Present(object))
    }

    /// Deletes the object, and tells whether it is gone, which has then to be confirmed.
    pub fn dispose(&mut self, live: &Live, key: &Key) -> bool {
        match self.find(live, key) {
            Found::Unknown(_) => false,
            Found::Absent(key) => {
                self.probes.push(Probe::Object(key));
                true
            }
            Found::Present(object) => {
                self.delete(object);
                false
            }
        }
    }

    pub fn delete(&mut self, object: &Object) {
        if !object.is_terminating() {
            self.writes.push(Write::delete(object));
        }
    }

    pub fn wake_in(&mut self, delay: Duration) {
        self.again = Some(self.again.map_or(delay, |earlier| earlier.min(delay)));
    }

    pub fn wake_at(&mut self, time: Timestamp, now: Timestamp) {
        if let Ok(delay) = Duration::try_from(time.duration_since(now)) {
            self.wake_in(delay + Duration::from_millis(10));
        }
    }

    pub fn event(
        &mut self,
        about: &Object,
        is_warning: bool,
        reason: &str,
        message: &str,
        now: Timestamp,
    ) {
        self.events.push(event(about, is_warning, reason, message, now));
    }
}
