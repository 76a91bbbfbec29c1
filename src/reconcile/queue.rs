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

use crate::client::{ApiError, Cache};
use crate::live::Live;
use crate::object::{Key, Object};

const WORKERS: usize = 32;
const RESUME_CHECK: Duration = Duration::from_secs(2);
const FIRST_RETRY: Duration = Duration::from_millis(50);
const LAST_RETRY: Duration = Duration::from_secs(30);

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
    failures: BTreeMap<Key, u32>,
}

impl Queue {
    fn add(&mut self, key: Key) {
        if self.due.insert(key.clone()) && !self.running.contains(&key) {
            self.order.push_back(key);
        }
    }

    fn start(&mut self) -> Option<Key> {
        let key = if self.running.len() < WORKERS { self.order.pop_front()? } else { return None };
        self.due.remove(&key);
        self.running.insert(key.clone());
        if let Some(time) = self.alarm_of.remove(&key) {
            self.alarms.remove(&(time, key.clone()));
        }
        Some(key)
    }

    fn finish(&mut self, key: Key, result: Result<Next>) {
        self.running.remove(&key);
        let failures = self.failures.remove(&key).unwrap_or_default();
        let next = result.unwrap_or_else(|error| {
            // Losing a race is routine, and the next look has fresher facts.
            let is_race = error
                .downcast_ref::<ApiError>()
                .is_some_and(|error| error.is_conflict() || error.is_not_found());
            if is_race && failures < 5 {
                tracing::debug!("{key}: {error:#}")
            } else {
                tracing::warn!("{key}: {error:#}")
            }
            self.failures.insert(key.clone(), failures + 1);
            Some((FIRST_RETRY * (1 << failures.min(16))).min(LAST_RETRY))
        });
        if self.due.contains(&key) {
            self.order.push_back(key);
        } else if let Some(time) = next.and_then(|delay| Instant::now().checked_add(delay)) {
            self.alarm_of.insert(key.clone(), time);
            self.alarms.insert((time, key));
        }
    }
}

async fn run(
    cache: Cache,
    mut nudges: UnboundedReceiver<Arc<Object>>,
    controller: impl Controller,
) {
    let (mut changes, mut queue, mut work) =
        (cache.subscribe(), Queue::default(), FuturesUnordered::new());
    let controller = &controller;
    let affected = |object: &Object| cache.read(|live| controller.affected(object, live));
    loop {
        while let Ok(change) = changes.try_recv() {
            change.objects().flat_map(|object| affected(object)).for_each(|key| queue.add(key));
        }
        while let Some(key) = queue.start() {
            let (is_ours, may) = cache
                .read(|live| (live.scope.has_namespace(&key.namespace), live.may_reconcile(&key)));
            work.push(async move {
                (
                    if may {
                        controller.reconcile(&key).await
                    } else {
                        Ok(is_ours.then_some(RESUME_CHECK))
                    },
                    key,
                )
            });
        }
        let alarm = queue.alarms.first().map(|(time, _)| *time);
        tokio::select! {
            Some(change) = changes.recv() => change.objects().flat_map(|object| affected(object)).for_each(|key| queue.add(key)),
            Some(object) = nudges.recv() => affected(&object).into_iter().for_each(|key| queue.add(key)),
            Some((result, key)) = work.next() => queue.finish(key, result),
            () = tokio::time::sleep_until(alarm.unwrap_or_else(Instant::now)), if alarm.is_some() => {
                queue.alarms.pop_first().into_iter().for_each(|(_, key)| queue.add(key));
            }
            else => return,
        }
    }
}
