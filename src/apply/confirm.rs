//! Confirms the collection of old revisions, which ends every rollout, without listing the fleet.

use std::collections::BTreeSet;

use anyhow::Result;
use futures::future::try_join_all;

use super::Syncer;
use super::observe::Observed;
use crate::desired::Desired;
use crate::object::{Key, Kind, kinds};
use crate::plan::{Cause, Dirty};
use crate::text::Problem;

impl Syncer {
    /// Only what is in a template's own namespace can name it, so only that is listed anew.
    /// `None` if anything else is to be deleted.
    pub(super) async fn confirm_nearby<'a>(
        &self,
        first: Observed<'a>,
        desired: &'a Desired,
        dirty: &Dirty<'_>,
        refusals: &[Problem],
    ) -> Result<Option<Observed<'a>>> {
        let is_revision = |cause: Cause, key: &Key| {
            cause == Cause::Superseded && key.kind.is_template() && !key.namespace.is_empty()
        };
        if !self.cache.is_watching()
            || !first.plan.deletions().all(|it| is_revision(it.cause, &it.key))
        {
            return Ok(None);
        }
        let doomed: BTreeSet<Key> = first.plan.deletions().map(|it| it.key.clone()).collect();
        drop(first);

        // A kind that has just been installed may use them too, and is followed from here on.
        let catalog = self.cache.discover().await?;
        let has_references = |kind: &&Kind| {
            ![kinds::SECRET, kinds::CONFIG_MAP].contains(kind)
                && catalog.preferred(kind).is_some_and(|it| it.namespaced)
        };
        let users: Vec<Kind> =
            self.cache.read(|live| live.listed.iter().filter(has_references).cloned().collect());
        let namespaces: BTreeSet<&str> = doomed.iter().map(|key| &*key.namespace).collect();
        let lists = namespaces.iter().flat_map(|namespace| {
            users.iter().map(|kind| self.cache.refresh_all(kind, namespace, None))
        });
        try_join_all(Vec::from_iter(lists)).await?;

        // One that became unused meanwhile was decided on after the lists had started.
        let second = self.observe(&self.cache, desired, dirty, refusals).await?;
        let is_confirmed = second.plan.deletions().all(|it| doomed.contains(&it.key));
        Ok(is_confirmed.then_some(second))
    }
}
