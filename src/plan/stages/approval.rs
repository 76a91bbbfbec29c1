//! A stage's approval. Its code is made from the pools that wait and what Git asks of them, so it
//! lapses when that changes.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::json;

use crate::object::Key;
use crate::object::digest::digest;
use crate::plan::PlanInput;
use crate::plan::pacing::Fleet;
use crate::plan::records::rollout::{Consent, Rollout};
use crate::plan::removal::approver;

pub fn is_needed(fleet: &Fleet, rollout: &Rollout) -> bool {
    rollout.is_staged()
        && rollout.is_pending()
        && !rollout.is_approved
        && !rollout.is_revert
        && fleet.stage_of(&rollout.cluster).approval
}

/// The rollouts that need approval, as indices by code. `apart` splits those of one stage further.
fn groups<T: Ord>(
    fleet: &Fleet,
    open: &[Rollout],
    apart: impl Fn(&Rollout) -> T,
) -> Vec<(String, Vec<usize>)> {
    let mut groups = BTreeMap::<(usize, T), Vec<usize>>::new();
    for (index, rollout) in open.iter().enumerate().filter(|(_, it)| is_needed(fleet, it)) {
        groups.entry((fleet.place_of(&rollout.cluster), apart(rollout))).or_default().push(index);
    }

    let with_code = |members: Vec<usize>| {
        let claims: BTreeSet<(&Key, &String)> =
            members.iter().map(|it| (&open[*it].subject, &open[*it].change)).collect();
        (digest(&json!(claims), 8), members)
    };
    groups.into_values().map(with_code).collect()
}

/// By the place of the stage, and by when the change was first seen. A pull request's changes are
/// first seen together, so it shows the code that the agent will ask for.
pub fn codes(fleet: &Fleet, open: &[Rollout]) -> BTreeMap<(usize, Timestamp), String> {
    let with_key = |(code, members): (String, Vec<usize>)| {
        let first = &open[members[0]];
        ((fleet.place_of(&first.cluster), first.seen), code)
    };
    groups(fleet, open, |rollout| rollout.seen).into_iter().map(with_key).collect()
}

/// Returns the codes that it has used. The agent may have fetched several pull requests at once, or
/// the commits of one apart, so the codes of one commit and of the whole stage count too.
pub fn redeem(input: PlanInput, fleet: &Fleet, open: &mut [Rollout]) -> BTreeSet<String> {
    let mut redeemed = BTreeSet::new();
    let candidates = [
        groups(fleet, open, |rollout| rollout.seen),
        groups(fleet, open, Rollout::batch),
        groups(fleet, open, |_| ()),
    ];
    for (code, members) in candidates.into_iter().flatten() {
        let Some(by) = approver(input, &code) else { continue };
        for index in members {
            let rollout = &mut open[index];
            if !std::mem::replace(&mut rollout.is_approved, true) {
                rollout
                    .consents
                    .insert(0, Consent { what: format!("approve {code}"), by: by.clone() });
            }
        }
        redeemed.insert(code);
    }
    redeemed
}
