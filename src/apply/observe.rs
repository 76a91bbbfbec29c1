//! Gathers what a plan depends on.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, anyhow};
use futures::future::join_all;
use jiff::Timestamp;
use serde_json::Value;

use super::{Syncer, install};
use crate::api::{Object, kinds};
use crate::fleet::Dialect;
use crate::live::{Cache, Live, Resource};
use crate::plan::{self, Plan, Record, Scene, check};
use crate::render::Desired;

use crate::api::Key;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Preview,
    Sync,
}

pub struct Observed {
    pub plan: Plan,
    pub live: Live,
    /// The record as the server has it.
    pub stored: Option<Object>,
}

impl Syncer {
    pub(super) async fn observe(&self, cache: &Cache, desired: &mut Desired, purpose: Purpose) -> Result<Observed> {
        let mut catalog = cache.read(|live| live.catalog.clone());
        if cache.is_watching() && desired.objects().any(|object| catalog.at(&object.kind(), object.version()).is_none())
        {
            catalog = cache.discover().await?;
        }
        desired.rescope(|key| catalog.scoped(key));
        let stored = cache.server.get(&Record::key(&self.agent)).await.context("cannot read the agent's record")?;
        let mut record =
            stored.as_ref().map(Record::read).transpose().map_err(|message| anyhow!(message))?.unwrap_or_default();
        let dialect = match self.dialect.or(record.dialect) {
            Some(dialect) => dialect,
            None => install::dialect_of_crds(&cache.server).await,
        };
        record.dialect = Some(dialect);
        cache.follow(&plan::resources_to_follow(desired, &record, &catalog)).await?;
        let decide = || {
            let (live, now) = (cache.read(Live::clone), Timestamp::now());
            let scene = Scene { desired, live: &live, agent: &self.agent, record: &record, now, is_offline: false };
            (tokio::task::block_in_place(|| plan::plan(scene)), live)
        };
        let (mut plan, mut live) = decide();
        // An agent asks only before it writes, and only where the answer picks the victims.
        let is_due = |picks_victims: bool| purpose == Purpose::Preview || picks_victims && !plan.changes.is_empty();
        let clusters: Vec<&Key> =
            plan.draining.iter().filter(|(_, picks)| is_due(**picks)).map(|(key, _)| key).collect();
        if !clusters.is_empty() {
            // A cluster that cannot be asked is planned without the answer.
            join_all(clusters.into_iter().map(|cluster| cache.survey(cluster))).await;
            (plan, live) = decide();
        }
        self.validate(&mut plan, desired, &live, dialect).await;
        Ok(Observed { plan, live, stored })
    }

    async fn validate(&self, plan: &mut Plan, desired: &Desired, live: &Live, dialect: Dialect) {
        // A commit that changes a CRD is judged by the new schema, which only the server will have.
        if plan.changes.iter().any(|change| change.key.kind == kinds::CRD && live.get(&change.key).is_some()) {
            return;
        }
        let objects = plan.checked.iter().filter_map(|key| desired.get(key));
        let resources: BTreeSet<&Resource> =
            objects.filter_map(|object| live.catalog.at(&object.kind(), object.version())).collect();
        let groups: BTreeMap<String, &Resource> =
            resources.into_iter().map(|resource| (resource.kind.api_version(&resource.version), resource)).collect();
        // A new CRD's schema is published late. The dry run then finds the same faults, with less to say.
        let fetch = async |(api_version, resource): (String, &Resource)| {
            Some((api_version, self.cache.server.schemas(resource).await.ok()?))
        };
        let documents: BTreeMap<String, Value> =
            join_all(groups.into_iter().map(fetch)).await.into_iter().flatten().collect();
        plan.refuse(check::against_schemas(plan, desired, &documents, dialect));
    }
}
