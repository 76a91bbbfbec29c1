//! The codes that a person is asked for, each with the machines that it concerns.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Serialize;

use super::{Records, changes, pool};
use crate::api::types::git_sync::{self, Subject};
use crate::desired::Commit;
use crate::live::Live;
use crate::object::{Key, Kind, kinds};
use crate::plan::records::rollout::Edit;

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    #[serde(flatten)]
    pub asked: git_sync::Approval,
    /// Those that ask for what a stage is to let in.
    commits: Vec<Commit>,
    causes: Vec<Edit>,
    /// Who has given it, until the agent has noticed.
    given_by: Option<String>,
    /// What else its stage waits for.
    waits: Vec<String>,
}

pub fn all(records: &Records, live: &Live, now: Timestamp) -> Vec<Approval> {
    let approval = |asked: &git_sync::Approval| {
        let mut asked = asked.clone();
        for subject in asked.subjects.iter_mut().filter(|it| it.remove.is_none()) {
            name_machines(subject, records, live, now);
        }

        let given = records.record.ledger.approvals.get(&asked.code).filter(|it| it.until > now);
        let stage = records.stage(asked.stage.as_deref());
        let subjects: BTreeSet<Key> = asked.subjects.iter().map(key_of).collect();
        let queued =
            records.record.history.open.iter().filter(|it| it.is_pending() && stage.is_some());
        let own = queued.filter(|it| subjects.contains(&it.subject));
        let commits: BTreeMap<&String, &Commit> =
            own.clone().flat_map(|it| &it.commit).map(|it| (&it.id, it)).collect();
        Approval {
            commits: commits.into_values().cloned().collect(),
            causes: changes::causes(own),
            given_by: given.map(|it| it.by.clone()),
            waits: stage.map(|it| it.waits.clone()).unwrap_or_default(),
            asked,
        }
    };
    records.sync.outlook.iter().flat_map(|outlook| &outlook.approvals).map(approval).collect()
}

fn key_of(subject: &Subject) -> Key {
    let (namespace, _) = subject.cluster.split_once('/').unwrap_or_default();
    Kind::parse(&subject.kind).key(namespace, &subject.name)
}

/// A held removal has no forecast. Where its victims cannot be told, all its machines are concerned.
fn name_machines(subject: &mut Subject, records: &Records, live: &Live, now: Timestamp) {
    let key = key_of(subject);
    let Some(object) = live.get(&key) else { return };

    let victims = subject
        .size
        .and_then(|size| pool::on_shrinking(object, size, live, records.dialect(), now));
    subject.machines = match victims {
        Some(victims) => {
            subject.remove = u32::try_from(victims.len()).ok();
            victims.into_iter().map(|it| it.machine).collect()
        }
        None if key.kind == kinds::MACHINE => vec![key.name],
        None if key.kind == kinds::CLUSTER => {
            live.members_of_kind(&key, kinds::MACHINE).map(|it| it.name().to_owned()).collect()
        }
        None => live.machines(&key).iter().map(|it| it.name().to_owned()).collect(),
    };
}
