//! How long an outcome stands before the actuator is called again.

use std::time::Duration;

use super::status::Outcome;
use super::step::{InstanceStep, InstanceWait};
use crate::actuator::protocol::{Failure, FailureKind};

/// Instances cannot be watched.
const RECHECK: Duration = Duration::from_secs(120);

/// Waits and failures since the instance was last as it should be.
/// A long wait is no reason to sit out a first failure.
#[derive(Clone, Copy, Default)]
pub struct Pace {
    waits: u32,
    failures: u32,
}

impl Pace {
    pub fn pause(&mut self, outcome: &Outcome) -> Duration {
        let count = if outcome.is_ok() { &mut self.waits } else { &mut self.failures };
        let before = std::mem::replace(count, (*count + 1).min(40));
        let growing = |first: u64, factor: f64, most: u64| {
            let pause = Duration::from_millis(first)
                .mul_f64(factor.powi(before as i32))
                .min(Duration::from_secs(most));
            pause.mul_f64(1.0 + fastrand::f64() / 5.0)
        };

        match outcome {
            Ok((_, InstanceStep::Wait(InstanceWait::Obstacle(_)))) => growing(500, 1.5, 5),
            Ok((
                _,
                InstanceStep::Wait(
                    InstanceWait::Starting | InstanceWait::Listing | InstanceWait::Disposal,
                ),
            )) => growing(150, 1.3, 10),
            Ok((_, InstanceStep::Wait(_))) => growing(1000, 1.5, 60),
            Ok(_) => {
                *self = Self::default();
                RECHECK.mul_f64(0.5 + fastrand::f64())
            }
            Err(Failure { retry_after_seconds: Some(seconds), .. }) => {
                Duration::from_secs((*seconds).clamp(1, 600).into())
            }
            Err(failure) => match failure.kind {
                FailureKind::Retry | FailureKind::Throttled => growing(250, 2.0, 60),
                FailureKind::OutOfCapacity => growing(10_000, 2.0, 300),
                FailureKind::Permanent => growing(60_000, 2.0, 600),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::actuator::protocol::Instance;

    #[test]
    fn failures_back_off_by_their_own_count_until_the_instance_is_ready() {
        let mut pace = Pace::default();
        let mut failure_after = |step: fn() -> InstanceStep| {
            (0..20).for_each(|_| _ = pace.pause(&Ok((Instance::default(), step()))));
            pace.pause(&Err(Failure::retry("a"))).as_millis() / 250
        };
        let starting = || InstanceStep::Wait(InstanceWait::Starting);
        assert_eq!(
            [
                failure_after(starting),
                failure_after(starting),
                failure_after(|| InstanceStep::Ready)
            ],
            [1, 2, 1]
        );
    }
}
