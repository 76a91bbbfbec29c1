//! Notes each rollout and scale-down that this plan starts, with its forecast and its causes.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::news::Happening;
use super::progress::Members;
use super::queue::Ages;
use super::{Followed, shape};
use crate::object::json::dotted;
use crate::object::{Key, kinds, names};
use crate::plan::finish::Finished;
use crate::plan::pacing::{self, Fleet, Standing, Turns};
use crate::plan::records::rollout::{
    Consent, Edit, Forecast, PoolHistory, Progress, Rollout, Sort, State,
};
use crate::plan::{Action, Cause, Certainty, Change, FieldChange, PlanInput, PoolForecast};

const MAX_VALUE_BYTES: usize = 100;

/// What the plan has decided.
pub struct Admission<'a> {
    pub fleet: &'a Fleet<'a>,
    pub turns: &'a Turns,
    pub finished: &'a [Finished],
    pub forecasts: &'a [PoolForecast],
    /// To removals, by the object that loses machines.
    pub consents: &'a BTreeMap<Key, Consent>,
}

struct Beginnings<'a> {
    input: PlanInput<'a>,
    admission: &'a Admission<'a>,
    /// Those of pools that lose machines, by subject.
    forecasts: BTreeMap<Key, Vec<&'a PoolForecast>>,
    /// Those that are made now.
    changes: BTreeMap<&'a Key, &'a Change>,
    deferred: BTreeSet<&'a Key>,
    /// Of those that are made now or later, by the object in Git.
    fields: BTreeMap<&'a Key, Vec<&'a FieldChange>>,
}

pub fn note(input: PlanInput, admission: &Admission, followed: &mut Followed) {
    let units = admission.finished.iter();
    let mut this = Beginnings {
        input,
        admission,
        forecasts: BTreeMap::new(),
        changes: units
            .clone()
            .flat_map(|it| &it.changes)
            .filter(|it| it.cause != Cause::Expedite)
            .map(|it| (&it.key, it))
            .collect(),
        deferred: units.flat_map(|it| &it.deferred).map(|it| &it.key).collect(),
        fields: BTreeMap::new(),
    };
    let deferred = admission.finished.iter().flat_map(|it| &it.deferred);
    for change in this.changes.values().copied().chain(deferred) {
        this.fields.entry(&change.declared).or_default().extend(&change.fields);
    }
    for forecast in admission.forecasts.iter().filter(|it| it.remove > 0) {
        this.forecasts.entry(this.subject_of(forecast)).or_default().push(forecast);
    }

    let open = &mut followed.history.open;
    for rollout in open.iter_mut().filter(|it| it.is_staged() && it.is_pending()) {
        let starts = admission.fleet.starts(admission.turns, &rollout.cluster, &rollout.subject);
        match rollout.state {
            State::Queued if starts => this.begin_rollout(rollout),
            State::Queued => this.explain(rollout, this.forecasts_of(&rollout.subject)),
            State::Starting if !starts => take_back(rollout),
            _ => {}
        }
    }

    let ages = Ages::of(open);
    let subjects = |test: fn(&Rollout) -> bool| -> BTreeSet<Key> {
        open.iter().filter(|it| test(it)).map(|it| it.subject.clone()).collect()
    };
    let (starting, under_way) =
        (subjects(|it| it.state == State::Starting), subjects(Rollout::is_under_way));
    for (subject, forecasts) in this.forecasts.iter().filter(|(it, _)| !starting.contains(it)) {
        let cluster = cluster_of(forecasts[0]);
        if let Some(removal) = this.removal(&cluster, subject, &ages) {
            open.push(removal);
        } else if !under_way.contains(subject)
            && let Some(unasked) = this.unasked(&cluster, subject)
        {
            followed.happenings.push((Happening::Started, unasked.clone()));
            open.push(unasked);
        }
    }
}

fn cluster_of(forecast: &PoolForecast) -> Key {
    kinds::CLUSTER.key(&forecast.key.namespace, &forecast.cluster)
}

pub fn take_back(rollout: &mut Rollout) {
    rollout.state = State::Queued;
    rollout.started = None;
    rollout.stall = None;
    rollout.paused = None;
    rollout.pools.clear();
    // What is left is the approval, which comes first.
    rollout.consents.truncate(rollout.is_approved.into());
}

impl Beginnings<'_> {
    fn is_deleted(&self, key: &Key) -> bool {
        self.changes.get(key).is_some_and(|change| change.action == Action::Delete)
    }

    fn subject_of(&self, forecast: &PoolForecast) -> Key {
        let live = self.input.live.get(&forecast.key);
        let cluster = cluster_of(forecast);
        if self.is_deleted(&cluster)
            || live.is_some_and(|it| it.label(names::TOPOLOGY_OWNED).is_some())
        {
            cluster
        } else {
            forecast.key.clone()
        }
    }

    fn forecasts_of(&self, subject: &Key) -> &[&PoolForecast] {
        self.forecasts.get(subject).map_or(&[], Vec::as_slice)
    }

    fn begin_rollout(&self, rollout: &mut Rollout) {
        let subject = rollout.subject.clone();
        self.begin(rollout, self.forecasts_of(&subject));
        rollout.consents.extend(pacing::expedited_by(self.input, &rollout.cluster));
    }

    fn begin(&self, rollout: &mut Rollout, forecasts: &[&PoolForecast]) {
        let now = self.input.now;
        rollout.state = State::Starting;
        rollout.started = Some(now);
        rollout.progress = Progress { replaced: 0, at: now };
        rollout.consents.extend(self.admission.consents.get(&rollout.subject).cloned());

        self.explain(rollout, forecasts);
        rollout.pools.extend(forecasts.iter().map(|forecast| self.pool(forecast)));
        if rollout.pools.is_empty() {
            rollout.pools.push(self.pool(&PoolForecast::new(&rollout.subject, "")));
        }
    }

    /// The first causes are kept. A template's revision is made at once, so by the time of a later
    /// turn all that is left to see is the pool's reference to it.
    fn explain(&self, rollout: &mut Rollout, forecasts: &[&PoolForecast]) {
        if !rollout.causes.is_empty() {
            return;
        }
        for edit in forecasts.iter().flat_map(|forecast| self.causes(forecast)) {
            if !rollout.causes.contains(&edit) {
                rollout.causes.push(edit);
            }
        }
    }

    fn pool(&self, forecast: &PoolForecast) -> PoolHistory {
        let PoolForecast { key, certainty, create, remove, .. } = forecast.clone();
        let removals: Vec<String> = forecast.removals.iter().map(|it| it.machine.clone()).collect();
        let mut before = Members::of(self.input, &key, std::iter::empty()).staying();
        before.extend(removals.iter().cloned());

        let [outdated, created, removed] = Default::default();
        let forecast = Forecast { certainty, create, remove, removals };
        PoolHistory { key, forecast, before, outdated, created, removed }
    }

    fn causes(&self, forecast: &PoolForecast) -> Vec<Edit> {
        let conceal = |text: &str| self.input.desired.conceal(text);
        let short = |value: &Option<Value>| {
            value.clone().filter(|it| it.to_string().len() <= MAX_VALUE_BYTES)
        };
        let edits = forecast.causes.iter().map(|cause| {
            let mut fields = self.fields.get(&cause.declared).into_iter().flatten();
            let field = fields.find(|field| dotted(&field.pointer) == cause.field);
            Edit {
                kind: cause.kind.clone(),
                path: conceal(&cause.field),
                from: field.and_then(|field| short(&field.from)),
                to: field.and_then(|field| short(&field.to)),
                place: cause.place.as_ref().map(ToString::to_string),
            }
        });
        edits.collect()
    }

    fn removal(&self, cluster: &Key, subject: &Key, ages: &Ages) -> Option<Rollout> {
        let change = self.changes.get(subject).filter(|change| change.cause != Cause::Replaced)?;
        let is_size =
            |pointer: &str| pointer.ends_with("/replicas") || pointer.contains("/workers");
        let sort = match change.action {
            Action::Delete => Sort::Deletion,
            _ if change.fields.iter().any(|field| is_size(&field.pointer)) => Sort::ScaleDown,
            _ => return None,
        };

        // A forecast is of the eventual outcome, and so may have a rollout in it.
        let own_part = |forecast: &PoolForecast| {
            let mut part = forecast.clone();
            if forecast.create > 0 {
                part.causes.retain(|cause| cause.field.ends_with("replicas"));
                part.removals.clear();
                part.certainty = Certainty::AtMost;
            }
            if self.deferred.contains(subject) {
                (part.create, part.remove) = (0, part.remove - part.create);
            }
            part
        };
        let shrinking =
            self.forecasts_of(subject).iter().copied().filter(|it| it.remove > it.create);
        let parts: Vec<PoolForecast> = shrinking.map(own_part).collect();
        if parts.is_empty() {
            return None;
        }

        let commit = shape::origin(self.input.desired, subject, |shape| shape.size);
        let commit = commit.filter(|_| change.cause != Cause::Drift);
        let seen = ages.seen(commit.as_ref(), self.input.now);
        let mut removal = Rollout { commit, ..Rollout::new(sort, cluster, subject, seen) };
        self.begin(&mut removal, &Vec::from_iter(&parts));
        if subject == cluster && self.input.desired.config.allows_delete(cluster) {
            removal.consents.push(Consent::in_git(self.input.desired, "allowDelete"));
        }
        Some(removal)
    }

    fn unasked(&self, cluster: &Key, subject: &Key) -> Option<Rollout> {
        let fleet = self.admission.fleet;
        if !fleet.candidate(cluster, subject)?.is_replacing
            || fleet.standing(cluster) != Standing::Sound
        {
            return None;
        }

        let mut rollout = Rollout::new(Sort::Unasked, cluster, subject, self.input.now);
        self.begin(&mut rollout, self.forecasts_of(subject));
        rollout.state = State::Rolling;
        rollout.causes.clear();
        // It was under way before anyone forecast it.
        rollout.pools.iter_mut().for_each(|pool| pool.forecast.certainty = Certainty::Unknown);
        Some(rollout)
    }
}
