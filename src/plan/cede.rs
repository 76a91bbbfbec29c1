//! Fields that belong to someone else once an object exists.

use super::fields::Holders;
use crate::api::json::steps;
use crate::api::{Json, Object, contract, names};
use crate::render::config::Config;

pub const REPLICAS: &str = "/spec/replicas";
const ENDPOINT: &str = "/spec/controlPlaneEndpoint";

/// The bounds within which the autoscaler sizes a pool.
pub fn autoscaler_range(pool: &Object) -> Option<(u32, u32)> {
    let bound = |name: &str| pool.annotation(name)?.trim().parse().ok();
    bound(names::AUTOSCALER_MIN).zip(bound(names::AUTOSCALER_MAX))
}

/// The count that Git insists on.
pub fn fixed_replicas(wanted: &Object, live: Option<&Object>, config: &Config) -> Option<u32> {
    let is_ceded = ceded(wanted, live, config).iter().any(|pointer| pointer == REPLICAS);
    wanted.count(REPLICAS).filter(|_| wanted.kind().is_pool() && !is_ceded)
}

pub fn ceded(wanted: &Object, live: Option<&Object>, config: &Config) -> Vec<String> {
    let kind = wanted.kind();
    let mut pointers = config.ignored(&kind);
    // Annotations that we put there go with this apply if Git has dropped them.
    let by_hand = |live: &Object| {
        let entries = live.managed_fields();
        let holders = Holders::of(&entries, "").field("metadata").field("annotations").field(names::AUTOSCALER_MIN);
        holders.is_tracked && !holders.others().any(|manager| manager.starts_with("remuda"))
    };
    let is_autoscaled = autoscaler_range(wanted).is_some()
        || live.is_some_and(|live| autoscaler_range(live).is_some() && by_hand(live));
    if kind.is_pool() && (is_autoscaled || wanted.at(REPLICAS).is_none()) {
        pointers.push(REPLICAS.to_owned());
    }
    pointers
}

/// Leaves the ceded fields as they are live. Returns whether the object now holds values that were read from there.
pub fn cede(wanted: &mut Object, live: &Object, pointers: &[String], manager: &str) -> bool {
    let is_filled_in = contract::endpoint(wanted).is_none() && contract::endpoint(live).is_some();
    let endpoint = (is_filled_in && wanted.kind().is_cluster_api()).then_some(ENDPOINT);
    if pointers.is_empty() && endpoint.is_none() {
        return false;
    }
    let entries = live.managed_fields();
    let holders = Holders::of(&entries, manager);
    let mut carries = false;
    for pointer in pointers.iter().map(String::as_str).chain(endpoint) {
        let is_in_list = steps(pointer).any(|step| step.parse::<usize>().is_ok());
        // An apply that omits a field of ours deletes it, and a pool would fall to one machine.
        let would_go = is_in_list || !holders.is_tracked || holders.at(live, pointer).is_ours_by_name();
        match live.at(pointer).filter(|_| would_go) {
            Some(value) => {
                wanted.put(pointer, value.clone());
                carries = true;
            }
            None => drop(wanted.cut(pointer)),
        }
    }
    carries
}
