//! Gathers what a plan depends on.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, anyhow};
use futures::future::join_all;
use jiff::Timestamp;
use serde_json::Value;

use super::{Syncer, install};
use crate::api::{Key, Kind, Object, Problem, kinds};
use crate::live::{Cache, Live, Resource};
use crate::plan::{self, Plan, Record, Restraint, Scene, check};
use crate::render::Desired;

pub struct Observed {
    pub plan: Plan,
    pub live: Live,
    /// The record as the server has it.
    pub stored: Option<Object>,
}

impl Syncer {
    pub(super) async fn observe(&self, cache: &Cache, desired: &mut Desired, refusals: &[Problem]) -> Result<Observed> {
        let (record, stored) = self.read_record().await?;
        cache.follow(&self.resources(cache, desired, &record).await?).await?;
        self.follow_predecessors(cache).await;
        let mut live = cache.read(Live::clone);
        let mut plan = self.decide(desired, &live, &record, refusals);
        // An agent asks only before it writes, and only where the answer picks the victims.
        let clusters: Vec<&Key> = plan.draining.iter().filter(|(_, picks)| **picks).map(|(key, _)| key).collect();
        if !clusters.is_empty() && !plan.changes.is_empty() {
            let ask = async |cluster: &Key| {
                if let Err(error) = cache.survey(cluster).await {
                    tracing::warn!("{cluster}: cannot see its Nodes, so machines are chosen without them: {error:#}");
                }
            };
            join_all(clusters.into_iter().map(ask)).await;
            live = cache.read(Live::clone);
            plan = self.decide(desired, &live, &record, refusals);
        }
        if !plan.changes.is_empty() || !plan.errors.is_empty() {
            self.validate(&mut plan, desired, &live).await;
        }
        Ok(Observed { plan, live, stored })
    }

    pub(super) async fn read_record(&self) -> Result<(Record, Option<Object>)> {
        let stored =
            self.cache.server.get(&Record::key(&self.agent)).await.context("cannot read the agent's record")?;
        let mut record =
            stored.as_ref().map(Record::read).transpose().map_err(|message| anyhow!(message))?.unwrap_or_default();
        record.dialect = Some(match self.dialect.or(record.dialect) {
            Some(dialect) => dialect,
            None => install::dialect_of_crds(&self.cache.server).await?,
        });
        Ok((record, stored))
    }

    /// Also settles which of the objects have no namespace.
    pub(super) async fn resources(
        &self,
        cache: &Cache,
        desired: &mut Desired,
        record: &Record,
    ) -> Result<BTreeSet<Resource>> {
        let (mut catalog, remit) = cache.read(|live| (live.catalog.clone(), live.remit.clone()));
        if cache.is_watching() && desired.objects().any(|object| catalog.at(&object.kind(), object.version()).is_none())
        {
            catalog = cache.discover().await?;
        }
        desired.rescope(|key| catalog.scoped(key));
        Ok(plan::resources_to_follow(desired, record, &catalog, &remit))
    }

    /// Without the right to, whatever carries Flux's labels is taken to be still Flux's.
    pub(super) async fn follow_predecessors(&self, cache: &Cache) {
        for kind in [kinds::FLUX_KUSTOMIZATION, kinds::FLUX_RELEASE] {
            cache.follow(&cache.server.resource(&kind, None).into_iter().collect()).await.ok();
        }
    }

    pub(super) fn decide(&self, desired: &Desired, live: &Live, record: &Record, refusals: &[Problem]) -> Plan {
        let (agent, now, only_reports_drift) = (&self.agent, Timestamp::now(), self.only_reports_drift);
        let restraint = &Restraint {
            only_reports_drift,
            contested: self.memory().fights.contested(now),
            refusals: refusals.to_vec(),
        };
        tokio::task::block_in_place(|| {
            plan::plan(Scene { desired, live, agent, record, restraint, now, is_offline: false })
        })
    }

    pub(super) async fn validate(&self, plan: &mut Plan, desired: &Desired, live: &Live) {
        // A commit that changes a CRD is judged by the new schema, which only the server will have.
        if plan.changes.iter().any(|change| change.key.kind == kinds::CRD && live.get(&change.key).is_some()) {
            return;
        }
        let objects = plan.checked.iter().filter_map(|key| desired.get(key));
        let resources: BTreeSet<&Resource> =
            objects.filter_map(|object| live.catalog.at(&object.kind(), object.version())).collect();
        let mut groups: BTreeMap<(String, String), Vec<&Kind>> = BTreeMap::new();
        for resource @ Resource { kind, version, .. } in resources {
            groups.entry((kind.api_version(version), resource.root())).or_default().push(kind);
        }
        // A new CRD's schema is published late. The dry run then finds the same faults, with less to say.
        let fetch = async |((api_version, root), kinds): ((String, String), Vec<&Kind>)| {
            Some((api_version, self.cache.server.schemas(&root, &kinds).await.ok()?))
        };
        let documents: BTreeMap<String, Value> =
            join_all(groups.into_iter().map(fetch)).await.into_iter().flatten().collect();
        plan.refuse(check::against_schemas(plan, desired, &documents, plan.record.dialect.unwrap_or_default()));
    }
}
