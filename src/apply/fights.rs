//! Notices drift that another writer keeps bringing back.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use crate::object::Key;

/// This many corrections of the same fields within `SPAN` are a fight.
const ROUNDS: usize = 5;
const SPAN: SignedDuration = SignedDuration::from_secs(60);
const FIRST_TRUCE: SignedDuration = SignedDuration::from_secs(60);
const LAST_TRUCE: SignedDuration = SignedDuration::from_mins(30);

#[derive(Default)]
pub struct Fights(BTreeMap<(Key, Vec<String>), Fight>);

#[derive(Default)]
struct Fight {
    corrections: Vec<Timestamp>,
    /// Its end and its length.
    truce: Option<(Timestamp, SignedDuration)>,
}

impl Fights {
    pub fn note(&mut self, key: &Key, fields: Vec<String>, now: Timestamp) {
        self.0.retain(|_, fight| {
            fight.corrections.retain(|time| now.duration_since(*time) < SPAN);
            !fight.corrections.is_empty() || fight.truce.is_some_and(|(end, _)| now < end + SPAN)
        });
        let fight = self.0.entry((key.clone(), fields)).or_default();
        fight.corrections.push(now);
        if fight.corrections.len() >= ROUNDS {
            let length = fight.truce.map_or(FIRST_TRUCE, |(_, last)| (last * 2).min(LAST_TRUCE));
            *fight = Fight { corrections: Vec::new(), truce: Some((now + length, length)) };
        }
    }

    fn truces(&self, now: Timestamp) -> impl Iterator<Item = (&Key, Timestamp)> {
        self.0.iter().filter_map(move |((key, _), fight)| Some((key, fight.truce.filter(|(end, _)| now < *end)?.0)))
    }

    pub fn contested(&self, now: Timestamp) -> BTreeSet<Key> {
        self.truces(now).map(|(key, _)| key.clone()).collect()
    }

    pub fn next_truce_end(&self, now: Timestamp) -> Option<Timestamp> {
        self.truces(now).map(|(_, end)| end).min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_quick_repeats_are_a_fight_and_each_truce_is_longer() {
        let (mut fights, key) = (Fights::default(), crate::object::kinds::SECRET.key("a", "b"));
        let at = |second: i64| Timestamp::from_second(second).unwrap();
        let mut truce_after = |seconds: [i64; 5]| {
            seconds.into_iter().for_each(|second| fights.note(&key, vec![], at(second)));
            fights.next_truce_end(at(seconds[4])).map(Timestamp::as_second)
        };
        assert_eq!(truce_after([0, 20, 40, 60, 80]), None);
        assert_eq!(truce_after([200; 5]), Some(260));
        assert_eq!(truce_after([260; 5]), Some(380));
        assert_eq!(truce_after([1000; 5]), Some(1060));
    }
}
