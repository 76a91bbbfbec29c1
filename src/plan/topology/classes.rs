//! Chooses the live class of every Cluster.
//!
//! A revision is called `NAME-DIGEST`. The name in Git always exists, for Clusters outside this
//! source, and takes new content once none of the source's Clusters needs the old.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Outlook, Sight};
use crate::api::view::ClusterView;
use crate::object::digest::digest;
use crate::object::reference::references;
use crate::object::{Json, Key, Object, kinds, names};
use crate::plan::PlanInput;
use crate::plan::diff::changes::{self, Outcomes};
use crate::plan::revision::{Revision, Target, Targets};
use crate::topology::Blueprint;
use crate::topology::variables::{self, VARIABLES};

#[derive(Default)]
pub struct Classes {
    /// Classes and their templates as they will be, by their live names.
    outcomes: Outcomes,
    /// The classes that keep their live content for now.
    held: BTreeSet<Key>,
}

impl Classes {
    /// Adds the revisions that are needed to `targets`, and points the Clusters there at them.
    pub fn bind(input: PlanInput, targets: &mut Targets) -> Self {
        let declared: Vec<Target> =
            targets.values().filter(|it| it.object.is(&kinds::CLUSTER_CLASS)).cloned().collect();
        let live = input.live.of_kind(&kinds::CLUSTER_CLASS).map(Arc::as_ref);
        let mut involved = Targets::new();
        for class in declared.iter().map(|it| &it.object).chain(live) {
            let keys = references(class).iter().map(|it| &it.target).chain([class.identity()]);
            involved.extend(keys.filter_map(|key| Some((key.clone(), targets.get(key)?.clone()))));
        }

        let outcomes = changes::compare(input, &involved).outcomes;
        let mut classes = Self { outcomes, held: BTreeSet::new() };
        let mut users = BTreeMap::<Key, Vec<&Key>>::new();
        for cluster in input.desired.of_kind(&kinds::CLUSTER) {
            ClusterView(cluster)
                .class()
                .into_iter()
                .for_each(|it| users.entry(it).or_default().push(cluster.identity()));
        }
        for class in &declared {
            classes.revise(
                input,
                class,
                users.get(&class.declared).map_or(&[], Vec::as_slice),
                targets,
            );
        }

        for cluster in users.values().flatten() {
            if let Some(target) = targets.get_mut(*cluster) {
                target.shed = classes.stale_variables(input, &target.object);
            }
        }
        classes
    }

    fn revise(&mut self, input: PlanInput, class: &Target, users: &[&Key], targets: &mut Targets) {
        let name = &class.declared;
        let Some(outcome) = self.outcomes.get(name).cloned() else { return };
        let is_edited = input.live.get(name).is_some_and(|live| live.spec() != outcome.spec());
        let revision =
            name.renamed(&names::with_suffix(&name.name, &digest(class.object.spec(), 10)));

        let used = |cluster: &Key| ClusterView(input.live.get(cluster)?).class();
        let is_revision = |key: &Key| {
            let record = input.live.get(key).and_then(|live| Revision::of(live));
            record.is_some_and(|record| key.renamed(&record.template) == *name)
        };
        let is_at_risk = |cluster: &&Key| {
            used(cluster).as_ref() == Some(name)
                && input.live.get(cluster).is_some_and(|live| !self.is_harmless(input, live))
        };
        let is_behind =
            |cluster: &&Key| used(cluster).is_some_and(|it| it != revision && is_revision(&it));
        let is_held = is_edited && (users.iter().any(is_behind) || users.iter().any(is_at_risk));

        for cluster in users {
            let former = used(cluster).filter(|it| it == name || is_revision(it));
            let stays_on_revisions = former.as_ref().is_some_and(|it| it != name);
            let Some(target) = targets.get_mut(*cluster).filter(|_| is_held || stays_on_revisions)
            else {
                continue;
            };
            target.object.put(ClusterView::CLASS_NAME, revision.name.as_str());
            targets.entry(revision.clone()).or_insert_with(|| {
                let mut copy = class.clone();
                copy.object.put("/metadata/name", revision.name.as_str());
                let record = Revision::of_class(&class.object);
                Target {
                    revision: Some(record),
                    replaces: former.filter(|it| *it != revision),
                    ..copy
                }
            });
        }

        let mut copy = outcome;
        copy.put("/metadata/name", revision.name.as_str());
        self.outcomes.insert(revision, copy);
        if is_held {
            self.held.insert(name.clone());
        }
    }

    /// Whether the live Cluster could have its class edited under it at any time.
    fn is_harmless(&self, input: PlanInput, live: &Object) -> bool {
        matches!(Outlook::of(input, self.eventual(input, live), live), Sight::Seen(it) if it.disturbed(input).is_empty())
    }

    /// Those that an earlier class put into the live Cluster as defaults, and that would stall it now.
    fn stale_variables(&self, input: PlanInput, cluster: &Object) -> Vec<String> {
        let Some((blueprint, live)) =
            self.blueprint(input, cluster).zip(input.live.get(cluster.identity()))
        else {
            return Vec::new();
        };
        let is_stale = |name: &&str| {
            !variables::is_defined(&blueprint, name)
                && !cluster.items(VARIABLES).iter().any(|it| it["name"] == **name)
        };
        let names = live.items(VARIABLES).iter().filter_map(|it| it.text("/name"));
        names.filter(is_stale).map(str::to_owned).collect()
    }

    pub fn holds(&self, class: &Key) -> bool {
        self.held.contains(class)
    }

    /// The class that `cluster` names, as it is after this pass.
    pub fn blueprint<'a>(
        &'a self,
        input: PlanInput<'a>,
        cluster: &Object,
    ) -> Option<Blueprint<'a>> {
        let class = ClusterView(cluster).class()?;
        if self.holds(&class) { Self::live(input, cluster) } else { self.eventual(input, cluster) }
    }

    /// As it is once every Cluster has had its turn.
    pub fn eventual<'a>(&'a self, input: PlanInput<'a>, cluster: &Object) -> Option<Blueprint<'a>> {
        let find = |key: &Key| self.outcomes.get(key).or(input.live.get(key).map(Arc::as_ref));
        Blueprint::of(find(&ClusterView(cluster).class()?)?, find).ok()
    }

    pub fn live<'a>(input: PlanInput<'a>, cluster: &Object) -> Option<Blueprint<'a>> {
        let class = input.live.get(&ClusterView(cluster).class()?)?;
        let find = |key: &Key| {
            let version = declared_version(input, key);
            version.map_or(input.live.get(key), |it| input.live.get_as(key, it)).map(Arc::as_ref)
        };
        Blueprint::of(class, find).ok()
    }
}

/// The version at which Git has the templates of this kind, which is the one that outcomes have.
fn declared_version<'a>(input: PlanInput<'a>, key: &Key) -> Option<&'a str> {
    input.desired.of_kind(&key.kind).next().map(Object::version)
}
