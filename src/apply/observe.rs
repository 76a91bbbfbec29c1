//! Gathers what a plan depends on.

use std::collections::BTreeSet;

use anyhow::{Context, Result, anyhow};
use futures::future::join_all;
use jiff::Timestamp;

use super::{Syncer, install};
use crate::client::Cache;
use crate::desired::Desired;
use crate::live::{Live, Resource};
use crate::object::{Key, Kind, Object, kinds};
use crate::plan;
use crate::plan::guards::{hand_over, live_checks};
use crate::plan::{Action, Plan, PlanInput, Record, Restrictions};
use crate::text::Problem;

pub struct Observed {
    pub plan: Plan,
    pub live: Live,
    /// The record as the server has it.
    pub stored: Option<Object>,
}

impl Syncer {
    pub(super) async fn observe(
        &self,
        cache: &Cache,
        desired: &mut Desired,
        refusals: &[Problem],
    ) -> Result<Observed> {
        let (record, stored) = self.read_record().await?;
        cache.follow(&self.resources(cache, desired, &record).await?).await?;
        self.follow_predecessors(cache, desired).await;
        let mut live = cache.read(Live::clone);
        let mut plan = self.decide_fully(cache, desired, &mut live, &record, refusals).await?;
        // An agent asks only before it writes, and only where the answer picks the victims.
        let clusters: Vec<&Key> =
            plan.draining.iter().filter(|(_, picks)| **picks).map(|(key, _)| key).collect();
        if !clusters.is_empty() && !plan.changes.is_empty() {
            let ask = async |cluster: &Key| {
                if let Err(error) = cache.survey(cluster).await {
                    tracing::warn!(
                        "{cluster}: cannot see its Nodes, so machines are chosen without them: {error:#}"
                    );
                }
            };
            join_all(clusters.into_iter().map(ask)).await;
            let tenancies = std::mem::take(&mut live.tenancies);
            live = cache.read(Live::clone);
            live.tenancies = tenancies;
            plan = self.decide(desired, &live, &record, refusals);
        }
        validate(&mut plan, desired, &live);
        Ok(Observed { plan, live, stored })
    }

    /// Only a first plan tells which schemas and namespaces matter.
    /// Asks about those, and plans again if that is news.
    pub(super) async fn decide_fully(
        &self,
        cache: &Cache,
        desired: &Desired,
        live: &mut Live,
        record: &Record,
        refusals: &[Problem],
    ) -> Result<Plan> {
        let mut plan = self.decide(desired, live, record, refusals);
        let held = plan
            .differing
            .iter()
            .filter_map(|key| desired.get(key))
            .filter(|it| live.schema(it).is_none());
        let changing = plan.checked.iter().filter_map(|key| desired.get(key)).chain(held);
        let resources = changing
            .filter_map(|object| live.catalog.at(&object.kind(), object.version()))
            .collect();
        let mut is_news =
            cache.learn_schemas(resources).await.context("cannot read the server's schemas")?;
        live.schemas = cache.read(|live| live.schemas.clone());
        is_news &= plan.eventual_changes().any(|change| change.action != Action::Create)
            || !plan.held.is_empty();
        for namespace in &plan.vacating {
            live.tenancies.insert(namespace.clone(), cache.look_through(namespace).await);
        }
        if is_news || !plan.vacating.is_empty() {
            plan = self.decide(desired, live, record, refusals);
        }
        Ok(plan)
    }

    pub(super) async fn read_record(&self) -> Result<(Record, Option<Object>)> {
        let stored = self
            .cache
            .server
            .get(&Record::key(&self.agent))
            .await
            .context("cannot read the agent's record")?;
        let mut record = stored
            .as_ref()
            .map(Record::read)
            .transpose()
            .map_err(|message| anyhow!(message))?
            .unwrap_or_default();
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
        let (mut catalog, scope) = cache.read(|live| (live.catalog.clone(), live.scope.clone()));
        if cache.is_watching()
            && desired
                .objects()
                .any(|object| catalog.at(&object.kind(), object.version()).is_none())
        {
            catalog = cache.discover().await?;
        }
        desired.rescope(|key| catalog.scoped(key));
        let with_nulls = desired.manifests.values().filter(|manifest| !manifest.nulls.is_empty());
        let unknown = cache.read(|live| {
            let objects = with_nulls
                .map(|manifest| &manifest.object)
                .filter(|object| live.schema(object).is_none());
            objects.filter_map(|object| catalog.at(&object.kind(), object.version())).collect()
        });
        cache.learn_schemas(unknown).await.context("cannot read the server's schemas")?;
        cache.read(|live| desired.restore_nulls(|object| live.layout(object)));
        Ok(plan::resources_to_follow(desired, record, &catalog, &scope))
    }

    /// Without the right to, whatever carries another applier's marks is taken to be still that
    /// one's.
    pub(super) async fn follow_predecessors(&self, cache: &Cache, desired: &Desired) {
        let is_helms = |key: &Key, live: &Live| {
            live.get(key).is_some_and(|it| hand_over::helm_release(it).is_some())
        };
        let has_release =
            cache.read(|live| desired.manifests.keys().any(|key| is_helms(key, live)));
        let stores = hand_over::HELM_STORES.into_iter().filter(|_| has_release);
        let sources = desired.unread.iter().map(|unread| unread.source.kind.clone());
        for kind in
            hand_over::APPLIERS.into_iter().chain(stores).chain(sources).collect::<BTreeSet<Kind>>()
        {
            cache.follow(&cache.server.resource(&kind, None).into_iter().collect()).await.ok();
        }
    }

    pub(super) fn decide(
        &self,
        desired: &Desired,
        live: &Live,
        record: &Record,
        refusals: &[Problem],
    ) -> Plan {
        let (agent, now, only_reports_drift) =
            (&self.agent, Timestamp::now(), self.only_reports_drift);
        let restrictions = &Restrictions {
            only_reports_drift,
            contested: self.memory().drift_conflicts.contested(now),
            refusals: refusals.to_vec(),
        };
        tokio::task::block_in_place(|| {
            plan::plan(PlanInput {
                desired,
                live,
                agent,
                record,
                restrictions,
                now,
                is_offline: false,
            })
        })
    }
}

/// A new CRD's schema is published late. The dry run then finds the same faults, with less to say.
pub(super) fn validate(plan: &mut Plan, desired: &Desired, live: &Live) {
    // A commit that changes a CRD is judged by the new schema, which only the server will have.
    if !plan
        .changes
        .iter()
        .any(|change| change.key.kind == kinds::CRD && live.get(&change.key).is_some())
    {
        plan.add_errors_and_withhold(live_checks::against_schemas(
            plan,
            desired,
            live,
            plan.record.dialect.unwrap_or_default(),
        ));
    }
}
