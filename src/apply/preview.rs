//! A plan that is only shown.
//! It needs the rights to get and list, and does without Secrets if it must.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use futures::future::join_all;
use jiff::Timestamp;

use super::Syncer;
use crate::desired::Desired;
use crate::live::{Live, Resource};
use crate::object::{Key, kinds};
use crate::plan::{self, Change, Plan};
use crate::text::Problem;

const MAX_NAMED: usize = 5;

impl Syncer {
    /// Lists what any preview will need, which can be done while the source is being read.
    /// Failures show later.
    pub async fn list_ahead(&self) -> BTreeSet<Resource> {
        let Ok((record, _)) = self.read_record().await else { return BTreeSet::new() };
        let mut resources =
            self.resources(&self.cache, &mut Desired::default(), &record).await.unwrap_or_default();
        resources.retain(|resource| resource.kind != kinds::SECRET);
        self.cache.follow(&resources).await.map_or_else(|_| BTreeSet::new(), |()| resources)
    }

    /// With `asks_admission`, every write is also sent as a dry run, which needs the right to make
    /// it.
    pub async fn preview(
        &self,
        desired: &mut Desired,
        mut base: Option<Desired>,
        listed_ahead: &BTreeSet<Resource>,
        asks_admission: bool,
    ) -> Result<Plan> {
        let (record, _) = self.read_record().await?;
        let mut resources = BTreeSet::new();
        for desired in base.iter_mut().chain([&mut *desired]) {
            resources.append(&mut self.resources(&self.cache, desired, &record).await?);
        }
        resources.retain(|resource| !listed_ahead.contains(resource));
        let (secrets, others): (BTreeSet<Resource>, _) =
            resources.into_iter().partition(|it| it.kind == kinds::SECRET);
        let (secrets, others) =
            tokio::join!(self.cache.follow(&secrets), self.cache.follow(&others));
        others?;
        let is_blind = secrets.as_ref().is_err_and(|error| error.code() == Some(403));
        secrets.or_else(|error| if is_blind { Ok(()) } else { Err(error) })?;
        self.follow_predecessors(&self.cache, desired).await;

        let mut live = self.cache.read(Live::clone);
        if is_blind {
            let imagined =
                plan::imagine(base.as_ref().unwrap_or(desired), &self.agent, Timestamp::now());
            imagined
                .into_iter()
                .filter(|object| object.is(&kinds::SECRET))
                .for_each(|it| drop(live.insert(Arc::new(it))));
        }
        let mut plan = self.decide_fully(&self.cache, desired, &mut live, &record, &[]).await?;
        // A cluster that cannot be asked is planned without the answer.
        if join_all(plan.draining.keys().map(|cluster| self.cache.survey(cluster)))
            .await
            .iter()
            .any(Result::is_ok)
        {
            live.surveys = self.cache.read(|live| live.surveys.clone());
            plan = self.decide(desired, &live, &record, &[]);
        }
        super::observe::validate(&mut plan, desired, &live);
        if let Some(base) = &base {
            plan.compare_with_base(self.decide(base, &live, &record, &[]));
            plan.mark_unknown_ciphertext(desired, base);
        }
        if is_blind {
            let mend = if base.is_some() {
                "they are taken to be as the base has them"
            } else {
                "give --base to see their changes"
            };
            let unread = desired.manifests.keys().filter(|key| key.kind == kinds::SECRET);
            plan.warnings.extend(listed(unread).map(|them| {
                Problem::general(format!(
                    "no right to read Secrets, so these were not compared with the cluster's: {them}; {mend}"
                ))
            }));
        }
        if asks_admission {
            let ground = super::execute::Ground::of(&plan, desired, &live);
            let can_ask = |change: &Change| ground.bears(change) && change.writes.len() == 1;
            let unasked = listed(
                plan.changes.iter().filter(|change| !can_ask(change)).map(|change| &change.key),
            );
            plan.warnings.extend(unasked.map(|them| {
                Problem::general(format!(
                    "admission was not asked about these, which depend on an earlier write: {them}"
                ))
            }));
            let refusals = self
                .dry_run(desired, plan.eventual_changes().filter(|change| can_ask(change)))
                .await;
            plan.add_errors_and_withhold(refusals);
        }
        Ok(plan)
    }
}

fn listed<'a>(keys: impl Iterator<Item = &'a Key>) -> Option<String> {
    let mut names: Vec<String> = keys.map(Key::to_string).collect();
    let more = names.len().saturating_sub(MAX_NAMED);
    names.truncate(MAX_NAMED);
    names.extend((more > 0).then(|| format!("and {more} more")));
    (!names.is_empty()).then(|| names.join(", "))
}
