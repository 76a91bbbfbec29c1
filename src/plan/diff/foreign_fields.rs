//! Fields that belong to someone else once an object exists.

use jiff::SignedDuration;

use crate::api::contract;
use crate::api::view::PoolView;
use crate::desired::config::Config;
use crate::object::json::{is_zero, steps};
use crate::object::key::split_api_version;
use crate::object::managed_fields::FieldOwners;
use crate::object::{Json, Key, Kind, Object, kinds, names};
use crate::plan::PlanInput;

const ENDPOINT: &str = "/spec/controlPlaneEndpoint";

/// What Metal3's provider sets on a host that it has claimed.
/// Git's values for a spare host would power it off.
const OF_CLAIMED_HOSTS: [&str; 3] =
    ["/spec/online", "/spec/automatedCleaningMode", "/spec/consumerRef"];

/// The annotation which says that the count is a controller's.
fn scaler_mark(pool: &Object) -> Option<&'static str> {
    // Upstream knows only this one word for off.
    if pool.annotation(names::REPLICAS_MANAGED_BY).is_some_and(|value| value != "false") {
        Some(names::REPLICAS_MANAGED_BY)
    } else if PoolView(pool).autoscaler_range().is_some() {
        Some(names::AUTOSCALER_MAX)
    } else {
        None
    }
}

/// What has claimed a BareMetalHost.
pub fn consumer(host: &Object) -> Option<Key> {
    let claim = host.value("/spec/consumerRef");
    if !host.is(&kinds::BARE_METAL_HOST) || is_zero(claim) {
        return None;
    }

    let text = |pointer: &str| claim.text(pointer).unwrap_or_default();
    let kind = Kind::new(split_api_version(text("/apiVersion")).0, text("/kind"));
    Some(kind.key(claim.text("/namespace").unwrap_or(host.namespace()), text("/name")))
}

/// The count that Git insists on.
pub fn fixed_replicas(wanted: &Object, live: Option<&Object>, config: &Config) -> Option<u32> {
    let is_foreign = find(wanted, live, config).iter().any(|at| at == PoolView::REPLICAS);
    if wanted.kind().is_pool() && !is_foreign { PoolView(wanted).stated_replicas() } else { None }
}

pub fn find(wanted: &Object, live: Option<&Object>, config: &Config) -> Vec<String> {
    let kind = wanted.kind();
    let mut pointers = config.ignored(&kind);
    // Annotations that we put there go with this apply if Git has dropped them.
    let stays_marked = |live: &Object| {
        let entries = live.managed_fields();
        let annotations = FieldOwners::of(&entries, "").field("metadata").field("annotations");
        let is_ours = |mark: &str| {
            annotations.field(mark).others().any(|manager| manager.starts_with("remuda"))
        };
        !live.uid().is_empty() && scaler_mark(live).is_some_and(|mark| !is_ours(mark))
    };
    let is_scaled = || {
        scaler_mark(wanted).is_some()
            || live.filter(|live| scaler_mark(live).is_some()).is_some_and(stays_marked)
    };
    if kind.is_pool() && (wanted.at(PoolView::REPLICAS).is_none() || is_scaled()) {
        pointers.push(PoolView::REPLICAS.to_owned());
    }

    if live.and_then(consumer).is_some() {
        pointers.extend(OF_CLAIMED_HOSTS.map(str::to_owned));
    }
    pointers
}

/// The pointer of a `rollout.after` that someone has set by hand, while it has machines to replace.
/// Taking it back halfway would leave two sets of one revision, or replace the new machines.
pub fn restart_by_hand(input: PlanInput, wanted: &Object, live: &Object) -> Option<String> {
    let after = PoolView(live).rollout_after()?;
    // `clusterctl alpha rollout restart` goes by its own clock.
    let has_come = after.duration_since(input.now) < SignedDuration::from_mins(1);
    let machines = input.live.machines(live.identity());
    let is_under_way = has_come && machines.iter().any(|machine| machine.created() < Some(after));

    let entries = live.managed_fields();
    let owners = FieldOwners::of(&entries, &input.agent.field_manager());
    let is_by_hand = PoolView(wanted).rollout_after() < Some(after)
        && !owners.at(live.tree(), PoolView::AFTER).is_ours();
    if is_under_way && is_by_hand { Some(PoolView::AFTER.to_owned()) } else { None }
}

/// The fields whose drift a HelmRelease says to ignore.
/// A commit still sets them, as an upgrade of the release would.
pub fn drift_ignored(wanted: &Object) -> Vec<String> {
    wanted
        .annotation(names::DRIFT_IGNORED)
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_default()
}

/// Leaves the foreign fields as they are live.
/// Returns whether the object now holds values that were read from there.
pub fn keep(wanted: &mut Object, live: &Object, pointers: &[String], manager: &str) -> bool {
    let mut pointers: Vec<&str> = pointers.iter().map(String::as_str).collect();
    if wanted.kind().is_cluster_api()
        && contract::endpoint(wanted).is_none()
        && contract::endpoint(live).is_some()
    {
        pointers.push(ENDPOINT);
    }
    if pointers.is_empty() {
        return false;
    }

    let entries = live.managed_fields();
    let owners = FieldOwners::of(&entries, manager);
    let mut carries = false;
    for pointer in pointers {
        let is_in_list = steps(pointer).any(|step| step.parse::<usize>().is_ok());
        // An apply that omits a field of ours deletes it, and a pool would fall to one machine.
        let would_go =
            is_in_list || !owners.is_tracked || owners.at(live.tree(), pointer).is_ours_by_name();
        match live.at(pointer) {
            Some(value) if would_go => {
                // Where Git has dropped the item that it is in, it goes with that.
                carries |= wanted.try_put(pointer, value.clone()).is_ok();
            }
            _ => drop(wanted.cut(pointer)),
        }
    }
    carries
}
