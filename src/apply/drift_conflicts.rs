//! Notices drift that another writer keeps bringing back.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use crate::object::Key;
use crate::process::backoff::Backoff;

/// This many corrections of the same fields within `SPAN` are a conflict.
const ROUNDS: usize = 5;
const SPAN: SignedDuration = SignedDuration::from_secs(60);
const COOLDOWN: Backoff = Backoff::new(Duration::from_secs(60), Duration::from_mins(30));

#[derive(Default)]
pub struct DriftConflicts(BTreeMap<(Key, Vec<String>), Conflict>);

struct Conflict {
    corrections: Vec<Timestamp>,
    cooldown: Backoff,
    cooldown_end: Timestamp,
}

impl DriftConflicts {
    pub fn note(&mut self, key: &Key, fields: Vec<String>, now: Timestamp) {
        self.0.retain(|_, conflict| {
            conflict.corrections.retain(|time| now.duration_since(*time) < SPAN);
            !conflict.corrections.is_empty() || now < conflict.cooldown_end + SPAN
        });

        let conflict = self.0.entry((key.clone(), fields)).or_insert(Conflict {
            corrections: Vec::new(),
            cooldown: COOLDOWN,
            cooldown_end: Timestamp::MIN,
        });
        conflict.corrections.push(now);
        if conflict.corrections.len() >= ROUNDS {
            conflict.corrections.clear();
            conflict.cooldown_end = now + conflict.cooldown.next_delay();
        }
    }

    fn cooldowns(&self, now: Timestamp) -> impl Iterator<Item = (&Key, Timestamp)> {
        let ends = self.0.iter().map(|((key, _), conflict)| (key, conflict.cooldown_end));
        ends.filter(move |(_, end)| now < *end)
    }

    pub fn contested(&self, now: Timestamp) -> BTreeSet<Key> {
        self.cooldowns(now).map(|(key, _)| key.clone()).collect()
    }

    pub fn next_cooldown_end(&self, now: Timestamp) -> Option<Timestamp> {
        self.cooldowns(now).map(|(_, end)| end).min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_quick_repeats_are_a_conflict_and_each_cooldown_is_longer() {
        let (mut drift_conflicts, key) =
            (DriftConflicts::default(), crate::object::kinds::SECRET.key("a", "b"));
        let at = |second: i64| Timestamp::from_second(second).unwrap();
        let mut cooldown_after = |seconds: [i64; 5]| {
            seconds.into_iter().for_each(|second| drift_conflicts.note(&key, vec![], at(second)));
            drift_conflicts.next_cooldown_end(at(seconds[4])).map(Timestamp::as_second)
        };
        assert_eq!(cooldown_after([0, 20, 40, 60, 80]), None);
        assert_eq!(cooldown_after([200; 5]), Some(260));
        assert_eq!(cooldown_after([260; 5]), Some(380));
        assert_eq!(cooldown_after([1000; 5]), Some(1060));
    }
}
