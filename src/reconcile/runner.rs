//! Acts on decisions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use futures::future::{join_all, try_join_all};
use jiff::Timestamp;

use super::{Decision, Next, Probe};
use crate::client::{ApiError, Cache};
use crate::live::Live;
use crate::object::{Json, Key, Write, names};

/// Summaries wait until their object has been still for a moment, but not for ever.
struct Patience {
    still: Duration,
    overdue: Duration,
}

const USUAL: Patience =
    Patience { still: Duration::from_millis(400), overdue: Duration::from_secs(3) };
const MIDWAY: Patience =
    Patience { still: Duration::from_secs(3), overdue: Duration::from_secs(10) };
/// An object that goes while its summaries wait may get no other look.
const ABANDONED: Duration = Duration::from_mins(10);

const NEGLIGIBLE: Duration = Duration::from_millis(1);
const REST_FACTOR: u32 = 20;
const LONGEST_REST: Duration = Duration::from_millis(500);

pub struct Runner {
    pub cache: Cache,
    pub manager: &'static str,
    behind: Mutex<BTreeMap<Key, Backlog>>,
}

struct Backlog {
    since: Instant,
    changed: Instant,
    summaries: Vec<Write>,
}

impl Runner {
    pub fn new(cache: Cache, manager: &'static str) -> Self {
        Self { cache, manager, behind: Mutex::default() }
    }

    pub async fn act(
        &self,
        key: &Key,
        decide: impl Fn(&Live, Timestamp) -> Decision,
    ) -> Result<Next> {
        self.cache.read(|live| super::records::check(live, key))?;
        let mut probed = BTreeSet::new();
        let mut thought = Duration::ZERO;
        let mut decision = loop {
            let mut decision = self.cache.read(|live| {
                let started = Instant::now();
                let decision = decide(live, Timestamp::now());
                thought = started.elapsed();
                decision
            });
            // Nothing rests on a confirmation unless something is about to be written.
            let matters =
                |probe: &Probe| matches!(probe, Probe::Kind(_)) || !decision.writes.is_empty();
            let probes: Vec<Probe> = decision
                .probes
                .drain(..)
                .filter(|probe| matters(probe) && probed.insert(probe.clone()))
                .collect();
            if probes.is_empty() {
                break decision;
            }
            try_join_all(probes.iter().map(|probe| self.probe(probe))).await?;
        };

        // Creations do not depend on each other, and a large pool would otherwise wait on each in
        // turn.
        for run in decision
            .writes
            .chunk_by(|one, other| matches!((one, other), (Write::Create(_), Write::Create(_))))
        {
            join_all(run.iter().map(|write| self.cache.write(write, self.manager)))
                .await
                .into_iter()
                .collect::<Result<(), _>>()?;
        }

        for event in std::mem::take(&mut decision.events) {
            let message = event.text("/message").unwrap_or_default().to_owned();
            let sent = self.cache.server.write(&Write::Create(event), self.manager, false).await;
            // An Event's name follows from its content, so a conflict is news that was told.
            if !sent.is_err_and(|error| error.is_conflict()) {
                tracing::info!("{key}: {message}");
            }
        }

        match self.patience(key, &decision) {
            Some(delay) => decision.wake_in(delay),
            // A write may have overtaken the summaries, and its change brings another look.
            None if !decision.writes.is_empty() => {}
            None => {
                let summaries = decision.summaries.iter();
                try_join_all(summaries.map(|write| self.cache.write(write, self.manager))).await?;
            }
        }

        // Each machine's change brings a look at its whole pool, so the looks at a large one have
        // to grow rarer.
        if thought > NEGLIGIBLE {
            tokio::time::sleep((thought * REST_FACTOR).min(LONGEST_REST)).await;
        }
        Ok(decision.again)
    }

    fn patience(
        &self,
        key: &Key,
        Decision { summaries, is_midway, .. }: &Decision,
    ) -> Option<Duration> {
        let Patience { still, overdue } = if *is_midway { MIDWAY } else { USUAL };
        let mut behind = self.behind.lock().unwrap_or_else(PoisonError::into_inner);
        let before = behind.remove(key);
        if summaries.is_empty() {
            return None;
        }

        let now = Instant::now();
        let since = before.as_ref().map_or(now, |before| before.since);
        let changed = match before {
            Some(before) if before.summaries == *summaries => before.changed,
            _ => now,
        };
        let left = (changed + still).min(since + overdue).checked_duration_since(now)?;

        behind.retain(|_, backlog| now - backlog.since < ABANDONED);
        behind.insert(key.clone(), Backlog { since, changed, summaries: summaries.to_vec() });
        Some(left)
    }

    async fn probe(&self, probe: &Probe) -> Result<(), ApiError> {
        match probe {
            Probe::Kind(kind) => match self.cache.follow_kinds(std::slice::from_ref(kind)).await {
                Err(ApiError::UnknownKind(_)) => Ok(()),
                result => result,
            },
            Probe::Survey(cluster) => {
                if let Err(error) = self.cache.survey(cluster).await {
                    tracing::warn!(
                        "{cluster}: cannot count its Pods, so machines go by name: {error:#}"
                    );
                }
                Ok(())
            }
            Probe::Object(key) => self.cache.refresh(key).await.map(drop),
            Probe::All(kind, namespace) => self.cache.refresh_all(kind, namespace, None).await,
            Probe::Members(kind, cluster) => {
                self.cache
                    .refresh_all(
                        kind,
                        &cluster.namespace,
                        Some((names::CLUSTER_NAME, &cluster.name)),
                    )
                    .await
            }
        }
    }
}
