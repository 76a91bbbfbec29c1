//! Who has agreed to which removal. A consent is used once.
//!
//! A consent that fits becomes a grant for each removal that it covers, and is then spent. The
//! grants outlive it until their removals are made, so a crash halfway needs no second consent.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::inventory::Inventory;
use super::objection::{Case, Gravity};
use crate::desired::config::Config;
use crate::object::digest::digest;
use crate::object::event::event;
use crate::object::{Key, Object};
use crate::plan::PlanInput;
use crate::plan::records::ledger::Ledger;
use crate::plan::records::rollout::Consent;

/// An object and the size that Git gives it, which is 0 for one that it has dropped.
pub type Claim = String;

pub fn claim(object: &Key, to: u32) -> Claim {
    format!("{} {} {to}", object.kind, object.path())
}

fn shrink_entry(pool: &Key, to: u32) -> String {
    format!("allowShrink {} {to}", pool.path())
}

fn delete_entry(cluster: &Key) -> String {
    format!("allowDelete {}", cluster.path())
}

/// An entry of `allowShrink` is for the shrink that is asked for when it is first seen.
pub fn spent_by(config: &Config) -> BTreeSet<String> {
    config.shrinking_pools().map(|(pool, to)| shrink_entry(&pool, to)).collect()
}

/// It depends on nothing but the claims, so it is the same in a preview and in the agent.
fn code<'a>(cases: impl IntoIterator<Item = &'a Case>) -> String {
    let claims: BTreeSet<&Claim> = cases.into_iter().map(|case| &case.claim).collect();
    digest(&json!(claims), 8)
}

/// The cases that an approval can lift, by gravity and by what else `apart` gives.
fn groups<'a, T: Ord>(
    cases: &'a [Case],
    apart: impl Fn(&'a Case) -> T,
) -> BTreeMap<(Gravity, T), Vec<&'a Case>> {
    let mut groups: BTreeMap<(Gravity, T), Vec<&Case>> = BTreeMap::new();
    for case in cases {
        if let Some(gravity) = case.objection.gravity() {
            groups.entry((gravity, apart(case))).or_default().push(case);
        }
    }
    groups
}

pub fn codes(cases: &[Case]) -> BTreeMap<Gravity, String> {
    groups(cases, |_| ()).into_iter().map(|((gravity, ()), all)| (gravity, code(all))).collect()
}

pub struct Consents {
    granted: BTreeSet<Claim>,
    /// The codes that have lifted a hold in this plan.
    redeemed: BTreeSet<String>,
    /// For the history, by the object that loses machines.
    pub(super) given: BTreeMap<Key, Consent>,
}

impl Consents {
    pub(super) fn of(input: PlanInput, inventories: &[Inventory]) -> Self {
        let mut granted = input.record.ledger.granted.clone();
        let mut given = BTreeMap::new();
        for resize in inventories.iter().flat_map(Inventory::shrinking) {
            if input.desired.config.allows_shrink(&resize.pool, resize.to)
                && !Self::is_shrink_spent(input, &resize.pool, resize.to)
            {
                granted.insert(resize.claim());
                given.insert(resize.object.clone(), Consent::in_git(input.desired, "allowShrink"));
            }
        }
        Self { granted, redeemed: BTreeSet::new(), given }
    }

    pub(super) fn is_shrink_spent(input: PlanInput, pool: &Key, to: u32) -> bool {
        input.desired.config.allows_shrink(pool, to)
            && input.record.ledger.spent.contains(&shrink_entry(pool, to))
    }

    /// Whether `allowDelete` names the Cluster, and did not already while there was none.
    pub fn allows_delete(input: PlanInput, cluster: &Key) -> bool {
        input.desired.config.allows_delete(cluster)
            && !input.record.ledger.spent.contains(&delete_entry(cluster))
    }

    pub(super) fn covers(&self, claim: &Claim) -> bool {
        self.granted.contains(claim)
    }

    /// Grants the cases that have an approval, and returns an Event for each.
    ///
    /// A preview does not see what is held in other clusters, so one cluster's code counts too.
    pub(super) fn redeem(&mut self, input: PlanInput, cases: &[Case]) -> Vec<Object> {
        let of_fleet = groups(cases, |_| ()).into_values();
        let of_clusters = groups(cases, |case| &case.cluster).into_values();

        let mut events = Vec::new();
        for group in of_fleet.chain(of_clusters) {
            let code = code(group.iter().copied());
            let Some(approver) = approver(input, &code) else { continue };
            for case in group {
                if self.granted.insert(case.claim.clone()) {
                    events.push(news(input, case, &code, &approver));
                    let consent = Consent { what: format!("approve {code}"), by: approver.clone() };
                    self.given.insert(written(input, case).clone(), consent);
                }
            }
            self.redeemed.insert(code);
        }
        events
    }

    /// `pending` are the removals that Git asks for, and that are yet to be made.
    pub(super) fn ledger(self, input: PlanInput, pending: &BTreeSet<Claim>) -> Ledger {
        let config = &input.desired.config;
        let before = &input.record.ledger;

        let mut spent = spent_by(config);
        for cluster in config.doomed_clusters() {
            if input.live.get(&cluster).is_none() || !Self::allows_delete(input, &cluster) {
                spent.insert(delete_entry(&cluster));
            }
        }
        let codes = config.approve.iter().filter(|code| before.has_spent_approval(code));
        spent.extend(codes.map(|code| Ledger::approval_entry(code)));

        let mut approvals = before.approvals.clone();
        approvals.retain(|_, approval| approval.until > input.now);
        Ledger { granted: &self.granted & pending, spent, approvals, ..Ledger::default() }
            .spending(&self.redeemed, config)
    }
}

/// Who has approved a code that is not yet used up.
pub fn approver(input: PlanInput, code: &str) -> Option<String> {
    let ledger = &input.record.ledger;
    let is_in_git = input.desired.config.approve.iter().any(|listed| listed == code);
    if is_in_git && !ledger.has_spent_approval(code) {
        return Some(Consent::in_git(input.desired, code).by);
    }
    ledger.approvals.get(code).filter(|it| it.until > input.now).map(|it| it.by.clone())
}

/// A pool of a topology has no object of that name.
fn written<'a>(input: PlanInput, case: &'a Case) -> &'a Key {
    case.cluster.as_ref().filter(|_| input.live.get(&case.object).is_none()).unwrap_or(&case.object)
}

fn news(input: PlanInput, case: &Case, code: &str, approver: &str) -> Object {
    let message = format!("The hold on {} is lifted by {approver}, with {code}", case.object);
    let live = input.live.get(written(input, case)).map(|live| (**live).clone());
    let about = live.unwrap_or_else(|| Object::new(&case.object, "v1"));
    event(&about, false, "Approved", &message, input.now)
}
