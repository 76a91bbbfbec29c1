//! Runs one reconciler: never twice at once for a key, with a bound on how many, and back-off after
//! failures.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::task::JoinSet;
use tokio::time::Instant;
use tracing::Instrument;

use crate::client::{ApiError, Cache, CacheEvent};
use crate::live::Live;
use crate::object::{Key, Object};
use crate::process::backoff::Backoff;

const WORKERS: usize = 32;
const RESUME_CHECK: Duration = Duration::from_secs(2);
const FIRST_RETRY: Duration = Duration::from_millis(50);
const LAST_RETRY: Duration = Duration::from_secs(30);
/// Losing this many races in a row is routine: the next look has fresher facts.
const ROUTINE_RACES: u32 = 5;

/// When to reconcile again even if nothing changes.
pub type Next = Option<Duration>;

pub trait Controller: Send + Sync + 'static {
    /// The keys to reconcile when `changed` changes, appears or goes.
    fn affected(&self, changed: &Object, live: &Live) -> Vec<Key>;

    fn reconcile(&self, key: &Key) -> impl Future<Output = Result<Next>> + Send;
}

/// `nudges` brings objects that are to count as changed, although the cache shows no change.
pub fn spawn(
    tasks: &mut JoinSet<()>,
    cache: &Cache,
    nudges: Option<UnboundedReceiver<Arc<Object>>>,
    controller: impl Controller,
) {
    tasks.spawn(run(cache.clone(), nudges.unwrap_or_else(|| unbounded_channel().1), controller));
}

#[derive(Default)]
struct Queue {
    order: VecDeque<Key>,
    due: BTreeSet<Key>,
    running: BTreeSet<Key>,
    alarms: BTreeSet<(Instant, Key)>,
    alarm_of: BTreeMap<Key, Instant>,
    backoffs: BTreeMap<Key, Backoff>,
}

impl Queue {
    fn add(&mut self, key: Key) {
        if self.due.insert(key.clone()) && !self.running.contains(&key) {
            self.order.push_back(key);
        }
    }

    fn start(&mut self) -> Option<Key> {
        if self.running.len() >= WORKERS {
            return None;
        }

        let key = self.order.pop_front()?;
        self.due.remove(&key);
        self.running.insert(key.clone());
        if let Some(time) = self.alarm_of.remove(&key) {
            self.alarms.remove(&(time, key.clone()));
        }
        Some(key)
    }

    fn finish(&mut self, key: Key, result: Result<Next>) {
        self.running.remove(&key);
        let next = match result {
            Ok(next) => {
                self.backoffs.remove(&key);
                next
            }
            Err(error) => Some(self.fail(&key, &error)),
        };

        if self.due.contains(&key) {
            self.order.push_back(key);
        } else if let Some(time) = next.and_then(|delay| Instant::now().checked_add(delay)) {
            self.alarm_of.insert(key.clone(), time);
            self.alarms.insert((time, key));
        }
    }

    /// Returns the delay before the next attempt.
    fn fail(&mut self, key: &Key, error: &anyhow::Error) -> Duration {
        let backoff =
            self.backoffs.entry(key.clone()).or_insert(Backoff::new(FIRST_RETRY, LAST_RETRY));
        let is_race = error
            .downcast_ref::<ApiError>()
            .is_some_and(|error| error.is_conflict() || error.is_not_found());

        if is_race && backoff.failures() < ROUTINE_RACES {
            tracing::debug!("{key}: {error:#}");
        } else {
            tracing::warn!("{key}: {error:#}");
        }
        backoff.next_delay()
    }

    fn next_alarm(&self) -> Option<Instant> {
        self.alarms.first().map(|(time, _)| *time)
    }

    fn ring(&mut self) {
        if let Some((_, key)) = self.alarms.pop_first() {
            self.add(key);
        }
    }
}

async fn run(
    cache: Cache,
    mut nudges: UnboundedReceiver<Arc<Object>>,
    controller: impl Controller,
) {
    let mut changes = cache.subscribe();
    let mut queue = Queue::default();
    let mut work = FuturesUnordered::new();
    let note = |queue: &mut Queue, object: &Object| {
        for key in cache.read(|live| controller.affected(object, live)) {
            queue.add(key);
        }
    };
    let note_change = |queue: &mut Queue, change: CacheEvent| {
        for object in change.objects() {
            note(queue, object);
        }
    };

    loop {
        while let Ok(change) = changes.try_recv() {
            note_change(&mut queue, change);
        }
        while let Some(key) = queue.start() {
            work.push(attempt(&cache, &controller, key));
        }

        let alarm = queue.next_alarm();
        let ringing = tokio::time::sleep_until(alarm.unwrap_or_else(Instant::now));
        tokio::select! {
            Some(change) = changes.recv() => note_change(&mut queue, change),
            Some(object) = nudges.recv() => note(&mut queue, &object),
            Some((key, result)) = work.next() => queue.finish(key, result),
            () = ringing, if alarm.is_some() => queue.ring(),
            else => return,
        }
    }
}

async fn attempt(cache: &Cache, controller: &impl Controller, key: Key) -> (Key, Result<Next>) {
    let result = if cache.read(|live| live.may_reconcile(&key)) {
        let span = tracing::debug_span!("reconcile", object = %key);
        controller.reconcile(&key).instrument(span).await
    } else if cache.read(|live| live.scope.has_namespace(&key.namespace)) {
        Ok(Some(RESUME_CHECK))
    } else {
        Ok(None)
    };
    (key, result)
}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;

    use super::*;
    use crate::object::kinds;

    fn key(index: usize) -> Key {
        kinds::MACHINE.key("a", &index.to_string())
    }

    #[test]
    fn a_key_never_runs_twice_at_once_and_a_change_meanwhile_is_not_lost() {
        let mut queue = Queue::default();
        queue.add(key(0));
        queue.add(key(0));
        assert_eq!([queue.start(), queue.start()], [Some(key(0)), None]);

        queue.add(key(0));
        assert_eq!(queue.start(), None);
        queue.finish(key(0), Ok(None));
        assert_eq!([queue.start(), queue.start()], [Some(key(0)), None]);
    }

    #[test]
    fn only_so_many_run_at_once() {
        let mut queue = Queue::default();
        (0..=WORKERS).for_each(|index| queue.add(key(index)));
        assert_eq!(std::iter::from_fn(|| queue.start()).count(), WORKERS);

        queue.finish(key(0), Ok(None));
        assert_eq!(queue.start(), Some(key(WORKERS)));
    }

    #[tokio::test(start_paused = true)]
    async fn failures_back_off_until_one_attempt_succeeds() {
        let mut queue = Queue::default();
        let mut delay_after = |result: Result<Next>| {
            queue.add(key(0));
            let key = queue.start().unwrap();
            queue.finish(key, result);
            assert!(queue.alarms.len() <= 1, "an earlier alarm is left");
            queue.next_alarm().map(|time| (time - Instant::now()).as_millis())
        };

        let delays: Vec<_> = (0..12).map(|_| delay_after(Err(anyhow!("no"))).unwrap()).collect();
        assert_eq!([delays[0], delays[1], delays[11]], [50, 100, 30_000]);
        assert_eq!(delay_after(Ok(Some(Duration::from_secs(7)))), Some(7_000));
        assert_eq!(delay_after(Ok(None)), None);
        assert_eq!(delay_after(Err(anyhow!("no"))), Some(50));
    }
}
