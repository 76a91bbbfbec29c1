//! Slows remediation down while the replacements fail too.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::object::{Object, names};

const FIRST_DELAY: SignedDuration = SignedDuration::from_secs(10);
const LONGEST_DELAY: SignedDuration = SignedDuration::from_mins(30);
/// A machine that lasts this long was a good replacement, and a streak this old is over.
const PROOF: SignedDuration = SignedDuration::from_hours(2);

/// A run of remediations, recorded on whatever controls the machines.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Streak {
    since: Timestamp,
    last: Timestamp,
    /// How many times replacements have been replaced.
    retries: u32,
}

impl Streak {
    pub fn of(owner: &Object, now: Timestamp) -> Option<Self> {
        let streak: Self = serde_json::from_str(owner.annotation(names::REMEDIATIONS)?).ok()?;
        Some(streak).filter(|streak| now.duration_since(streak.last) < PROOF)
    }

    fn has_made(self, machine: &Object, now: Timestamp) -> bool {
        // Creation times are whole seconds.
        machine.created().is_some_and(|created| {
            created.as_second() >= self.since.as_second() && now.duration_since(created) < PROOF
        })
    }

    /// When `machine` may be replaced, if not now. One that a person has marked never waits.
    pub fn delays(self, machine: &Object, now: Timestamp) -> Option<Timestamp> {
        if !self.has_made(machine, now) || machine.annotation(names::REMEDIATE).is_some() {
            return None;
        }
        let delay = FIRST_DELAY.saturating_mul(2_i32.saturating_pow(self.retries));
        self.last.checked_add(delay.min(LONGEST_DELAY)).ok().filter(|due| *due > now)
    }

    /// Records on `owner` that these machines are being replaced.
    pub fn note(owner: &mut Object, machines: &[&Object], now: Timestamp) {
        let next = match Self::of(owner, now) {
            None => Self { since: now, last: now, retries: 0 },
            Some(streak) if machines.iter().any(|machine| streak.has_made(machine, now)) => {
                Self { last: now, retries: streak.retries.saturating_add(1), ..streak }
            }
            Some(streak) => streak,
        };
        owner.annotate(names::REMEDIATIONS, &serde_json::json!(next).to_string());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn at(seconds: i64) -> Timestamp {
        Timestamp::from_second(seconds).unwrap()
    }

    fn machine(created: Timestamp) -> Object {
        Object::from(json!({"metadata": {"creationTimestamp": created}}))
    }

    #[test]
    fn each_failed_replacement_waits_twice_as_long_and_other_machines_not_at_all() {
        let (mut owner, old, mut now) = (Object::from(json!({})), machine(at(0)), at(100));
        Streak::note(&mut owner, &[&old], now);

        let mut waits = Vec::new();
        for _ in 0..10 {
            let (streak, replacement) = (Streak::of(&owner, now).unwrap(), machine(now));
            assert_eq!(streak.delays(&old, now), None);
            let due = streak.delays(&replacement, now).unwrap();
            waits.push(due.duration_since(now).as_secs());
            now = due;
            assert_eq!(streak.delays(&replacement, now), None);
            Streak::note(&mut owner, &[&replacement], now);
        }
        assert_eq!(waits, [10, 20, 40, 80, 160, 320, 640, 1280, 1800, 1800]);
        assert_eq!(Streak::of(&owner, now + PROOF), None);
    }
}
