//! The page behind `/metrics`.

use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use super::Shared;
use crate::api::types::git_sync::Stalled;
use crate::live::Live;
use crate::object::condition::{ConditionStatus, ROLLING_OUT};
use crate::object::{Json, Key, Object, kinds};
use crate::plan::records::rollout::Stall;
use crate::process::metrics::{self, Labels};

type Samples = Vec<(Labels, i64)>;

pub fn page(shared: &Shared) -> Result<String, std::fmt::Error> {
    let sync_status = shared.sync_status.borrow().clone();
    let cache = shared.cache.borrow().clone();
    let (machines, rollouts) = cache
        .as_ref()
        .map(|cache| cache.read(|live| (machines(live), rollouts(live))))
        .unwrap_or_default();
    let plain = |value: Option<i64>| Vec::from_iter(value.map(|value| (Labels::new(), value)));
    let revision =
        sync_status.commit.iter().map(|commit| (vec![("commit", commit.id.clone())], 1)).collect();

    let read_at = if cache.is_some() { *shared.read_at.borrow() } else { None };
    let gauges: [(&str, &str, Samples); 9] = [
        ("leader", "Whether this process leads", plain(Some(cache.is_some().into()))),
        ("revision_info", "The latest commit that was fetched", revision),
        (
            "revision_timestamp_seconds",
            "When it was committed",
            plain(sync_status.commit.as_ref().map(|commit| commit.seconds)),
        ),
        (
            "source_read_timestamp_seconds",
            "When the source was last fetched and read",
            plain(read_at.map(|it| it.as_second())),
        ),
        (
            "sync_errors",
            "Errors in the source or the latest pass",
            plain(Some(sync_status.errors.len() as i64)),
        ),
        (
            "held_changes",
            "Changes that a guard holds back",
            sync_status.held.iter().map(|it| (vec![("guard", it.guard().name())], 1)).collect(),
        ),
        (
            "rollout_stalled",
            "Rollouts that have passed their progress deadline",
            sync_status.stalls.iter().map(stall).collect(),
        ),
        ("machines", "Machines by phase", machines),
        (
            "rollout_step_timestamp_seconds",
            "When a pool that is rolling last made or began to delete a machine",
            rollouts,
        ),
    ];

    let mut registry = metrics::registry();
    for (name, help, samples) in gauges {
        let family: Family<Labels, Gauge> = Family::default();
        for (labels, value) in samples {
            family.get_or_create(&labels).inc_by(value);
        }
        registry.register(name, help, family);
    }
    let mut page = String::new();
    prometheus_client::encoding::text::encode(&mut page, &registry).map(|()| page)
}

fn stall((cluster, stall): &(Key, Stall)) -> (Labels, i64) {
    let Stalled { pool, machine, reason, .. } = stall.published(cluster);
    let labels = vec![
        ("namespace", cluster.namespace.clone()),
        ("cluster", cluster.name.clone()),
        ("pool", pool),
        ("machine", machine.unwrap_or_default()),
        ("reason", reason),
    ];
    (labels, 1)
}

fn machines(live: &Live) -> Samples {
    // The encoder does not escape a label's value.
    let phase = |machine: &Object| {
        machine
            .text("/status/phase")
            .unwrap_or("Pending")
            .replace(|it: char| !it.is_alphanumeric(), "")
    };
    live.of_kind(&kinds::MACHINE)
        .filter(|it| live.scope.has_namespace(it.namespace()))
        .map(|it| (vec![("phase", phase(it))], 1))
        .collect()
}

fn rollouts(live: &Live) -> Samples {
    let pools = live
        .all()
        .filter(|(key, _)| key.kind.is_pool() && live.scope.has_namespace(&key.namespace));
    let rolling = pools.filter(|(_, pool)| pool.value("/spec/rollout/strategy/type") != "OnDelete");
    let rolling = rolling.filter_map(|(key, pool)| {
        Some((key, pool.condition(ROLLING_OUT).filter(|it| it.status == ConditionStatus::True)?))
    });

    let sample = |(key, condition): (&Key, crate::object::condition::Condition)| {
        let times = |machine: &Object| {
            ["/metadata/creationTimestamp", "/metadata/deletionTimestamp"]
                .map(|at| machine.time(at))
        };
        let latest = live
            .machines(key)
            .iter()
            .flat_map(|machine| times(machine))
            .flatten()
            .fold(condition.last_transition_time, Ord::max);

        (
            vec![
                ("namespace", key.namespace.clone()),
                ("kind", key.kind.name.to_string()),
                ("pool", key.name.clone()),
            ],
            latest.as_second(),
        )
    };
    rolling.map(sample).collect()
}
