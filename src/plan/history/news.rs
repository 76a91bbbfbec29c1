//! Turns what has happened to rollouts into notices: one for each change in the state of a commit's
//! rollouts in one stage, however many clusters that has.

use std::collections::{BTreeMap, BTreeSet};

use super::{Admission, Followed};
use crate::object::event::event;
use crate::plan::PlanInput;
use crate::plan::pacing::{Obstacle, Standing};
use crate::plan::records::history::{Batch, History, MOST_DETAILS, Notice, NoticeKind};
use crate::plan::records::rollout::{Rollout, Sort};
use crate::plan::remarks::Remarks;
use crate::text::Problem;
use crate::text::plural::{abridged, counted};

const MOST_CLUSTERS: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Happening {
    Overtaken,
    Started,
    Stalled,
    Recovered,
    Finished,
}

pub fn tell(input: PlanInput, admission: &Admission, followed: &mut Followed) -> Remarks {
    let Followed { history, happenings, .. } = followed;
    let mut groups = BTreeMap::<(Happening, String), Vec<&Rollout>>::new();
    for (happening, rollout) in happenings.iter() {
        groups.entry((*happening, rollout.batch())).or_default().push(rollout);
    }

    let mut teller = Teller { input, history };
    for ((happening, _), rollouts) in &groups {
        teller.report(*happening, rollouts);
    }
    teller.ask(admission);
    teller.close_batches(admission);

    happenings.iter().map(|(happening, rollout)| remarks(input, *happening, rollout)).collect()
}

fn remarks(input: PlanInput, happening: Happening, rollout: &Rollout) -> Remarks {
    let warn = |reason: &str, message: &str| {
        let cluster = input.world.observed(&rollout.cluster)?;
        Some(event(cluster, true, reason, message, input.now))
    };

    let mut remarks = Remarks::default();
    if let Some(stall) = rollout.stall.as_ref().filter(|_| happening == Happening::Stalled) {
        remarks.events.extend(warn("RolloutStalled", &stall.to_string()));
    }
    for difference in rollout.differences().filter(|_| happening == Happening::Finished) {
        remarks.events.extend(warn("ForecastMissed", &difference));
        remarks.warnings.push(Problem::about(&rollout.cluster, difference));
    }
    remarks
}

struct Teller<'a> {
    input: PlanInput<'a>,
    history: &'a mut History,
}

fn clusters<'a>(rollouts: impl IntoIterator<Item = &'a Rollout>) -> BTreeSet<String> {
    rollouts.into_iter().map(|rollout| rollout.cluster.path()).collect()
}

fn listed(clusters: BTreeSet<String>) -> String {
    abridged(&Vec::from_iter(clusters), MOST_CLUSTERS, ", ")
}

fn describe(rollout: &Rollout) -> String {
    let count: u32 = rollout.pools.iter().map(|pool| pool.forecast.remove).sum();
    let machines = counted(count as usize, "machine");
    match rollout.sort {
        Sort::Rollout => format!("{} replaces {machines}", rollout.subject),
        Sort::Unasked => {
            format!("{} replaces {machines}, which no new commit asks for", rollout.subject)
        }
        Sort::ScaleDown => format!("{} is scaled down", rollout.subject),
        Sort::Deletion => format!("{} is deleted, with {machines}", rollout.subject),
    }
}

impl Teller<'_> {
    fn batch(&mut self, rollout: &Rollout) -> &mut Batch {
        let batches = &mut self.history.batches;
        let id = rollout.batch();
        let index = batches.iter().position(|batch| batch.id == id).unwrap_or_else(|| {
            let (commit, stage) = (rollout.commit.clone(), rollout.stage.clone());
            batches.push(Batch { id, commit, stage, ..Batch::default() });
            batches.len() - 1
        });
        &mut batches[index]
    }

    fn notice(
        &self,
        batch: &Batch,
        kind: NoticeKind,
        summary: &str,
        details: Vec<String>,
    ) -> Notice {
        let conceal = |text: &str| self.input.desired.conceal(text);
        let details: Vec<String> = details.iter().map(|line| conceal(line)).collect();
        let notice = Notice::new(kind, conceal(summary), self.input.now).with_details(&details);
        Notice { commit: batch.commit.clone(), stage: batch.stage.clone(), ..notice }
    }

    /// `rollouts` are of one batch.
    fn report(&mut self, happening: Happening, rollouts: &[&Rollout]) {
        let places = listed(clusters(rollouts.iter().copied()));
        let each = |line: fn(&Rollout) -> String| rollouts.iter().map(|it| line(it)).collect();
        let batch = self.batch(rollouts[0]);

        let (kind, summary, details) = match happening {
            Happening::Started if !std::mem::replace(&mut batch.has_started, true) => {
                (NoticeKind::Started, format!("A rollout has started in {places}"), each(describe))
            }
            Happening::Stalled => {
                let why =
                    |it: &Rollout| it.stall.as_ref().map(ToString::to_string).unwrap_or_default();
                (NoticeKind::Stalled, format!("A rollout is stalled in {places}"), each(why))
            }
            Happening::Recovered => {
                let what = |it: &Rollout| format!("{} is no longer stalled", it.subject);
                (NoticeKind::Recovered, format!("A rollout has recovered in {places}"), each(what))
            }
            Happening::Finished => return rollouts.iter().for_each(|it| batch.count(it)),
            Happening::Overtaken => return batch.is_overtaken = true,
            Happening::Started => return,
        };
        let batch = batch.clone();
        self.history.tell(self.notice(&batch, kind, &summary, details));
    }

    /// Once nothing but an approval is missing.
    fn ask(&mut self, admission: &Admission) {
        let mut waiting = BTreeMap::<&str, Vec<Rollout>>::new();
        for rollout in self.history.open.iter().filter(|it| it.is_staged() && it.is_pending()) {
            let mut rulings = admission.turns.get(&rollout.cluster).into_iter().flatten();
            let ruling = rulings.find(|ruling| ruling.pool == rollout.subject);
            if let Some(Obstacle::Approval { code, .. }) =
                ruling.and_then(|it| it.obstacle.as_ref())
                && !self.history.batches.iter().any(|batch| batch.asked.as_ref() == Some(code))
            {
                waiting.entry(code).or_default().push(rollout.clone());
            }
        }

        for (code, rollouts) in waiting {
            let batch = self.batch(&rollouts[0]);
            batch.asked = Some(code.to_owned());
            let batch = batch.clone();

            let summary = format!("A rollout needs approval for {}", listed(clusters(&rollouts)));
            let details =
                vec![format!("Run `remuda approve {code}`; `remuda plan` shows the machines.")];
            let notice = self.notice(&batch, NoticeKind::NeedsApproval, &summary, details);
            self.history.tell(Notice { approval: Some(code.to_owned()), ..notice });
        }
    }

    /// A suspended cluster catches up in a batch of its own.
    fn close_batches(&mut self, admission: &Admission) {
        let is_unfinished = |rollout: &&Rollout| {
            rollout.is_under_way()
                || rollout.is_pending()
                    && admission.fleet.standing(&rollout.subject) != Standing::Skipped
        };
        let going: BTreeSet<String> =
            self.history.open.iter().filter(is_unfinished).map(Rollout::batch).collect();
        let over: Vec<Batch> =
            self.history.batches.extract_if(.., |it| !going.contains(&it.id)).collect();

        for batch in over.into_iter().filter(|batch| !batch.clusters.is_empty()) {
            let Batch { removed, created, .. } = batch;
            let mut details = vec![format!("Machines: {removed} removed, {created} created.")];
            details.extend(
                batch.is_overtaken.then(|| "A later commit has overtaken the rest.".to_owned()),
            );
            details.extend(batch.differences.iter().map(|it| format!("Not as forecast: {it}")));

            let summary = format!("A rollout has finished in {}", listed(batch.clusters.clone()));
            self.history.tell(self.notice(&batch, NoticeKind::Finished, &summary, details));
        }
    }
}

impl Batch {
    fn count(&mut self, finished: &Rollout) {
        self.clusters.insert(finished.cluster.path());
        for pool in &finished.pools {
            self.removed += pool.removed.len();
            self.created += pool.created.len();
        }
        self.differences.extend(finished.differences());
        self.differences.truncate(MOST_DETAILS);
    }
}
