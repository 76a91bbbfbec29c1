//! Seeded histories of commits that resize, add and drop pools, carried out on an imagined server.
//!
//! The judge here knows only the sizes that the server has had, and when.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use proptest::test_runner::{Config as Runs, RngSeed};

use crate::api::view::PoolView;
use crate::desired::Desired;
use crate::desired::config::Config;
use crate::object::{Key, Object, Write};
use crate::plan::world::Imagined;
use crate::plan::{Action, Agent, Dirty, PlanInput, Record, plan};

/// By cluster and pool.
type Sizes = BTreeMap<(u8, u8), u32>;

/// `None` drops the pool. Otherwise it gets this percentage of its size, and so many more.
type Edit = Option<(u32, u32)>;

#[derive(Clone, Debug)]
struct Commit {
    minutes_later: i64,
    edits: Vec<((u8, u8), Edit)>,
}

fn commits() -> impl Strategy<Value = Vec<Commit>> {
    let size =
        proptest::option::weighted(0.85, (0..120_u32, prop_oneof![3 => Just(0), 1 => 0..40_u32]));
    let edits = proptest::collection::vec(((0..3_u8, 0..3_u8), size), 1..5);
    let minutes = prop_oneof![4 => 1..15_i64, 1 => 40..90_i64];
    let commit =
        (minutes, edits).prop_map(|(minutes_later, edits)| Commit { minutes_later, edits });
    proptest::collection::vec(commit, 1..7)
}

fn desired(git: &Sizes, settings: &str) -> Desired {
    let head = "---\napiVersion: cluster.x-k8s.io/v1beta2\nkind:";
    let clusters =
        (0..3).map(|cluster| format!("{head} Cluster\nmetadata: {{name: c{cluster}}}\n"));
    let pools = git.iter().map(|((cluster, pool), size)| {
        format!(
            "{head} MachineDeployment\nmetadata: {{name: p{cluster}{pool}}}\nspec: {{clusterName: c{cluster}, \
             replicas: {size}, template: {{spec: {{clusterName: c{cluster}, bootstrap: {{dataSecretName: s}}, \
             infrastructureRef: {{apiGroup: example.com, kind: XMachineTemplate, name: t}}}}}}}}\n"
        )
    });
    let text: String = clusters.chain(pools).collect();
    Desired { config: Config::parse("remuda.yaml", settings).unwrap(), ..Desired::from_yaml(&text) }
}

fn sizes(server: &BTreeMap<Key, Object>) -> Sizes {
    let pools = server.values().filter(|object| object.kind().is_pool());
    let place = |name: &[u8]| (name[1] - b'0', name[2] - b'0');
    pools.map(|pool| (place(pool.name().as_bytes()), PoolView(pool).replicas())).collect()
}

fn total(sizes: &Sizes, cluster: u8) -> u32 {
    sizes.iter().filter(|((of, _), _)| *of == cluster).map(|(_, size)| size).sum()
}

/// The first limit that going from the last of `past` to `now` breaks.
fn fault(past: &[(Timestamp, Sizes)], now: &Sizes, time: Timestamp) -> Option<String> {
    let (_, last) = past.last()?;
    let fall = |cluster: u8| total(last, cluster).saturating_sub(total(now, cluster));
    let losing: Vec<u8> = (0..3).filter(|cluster| fall(*cluster) > 0).collect();
    if losing.len() > 1 && losing.iter().map(|cluster| fall(*cluster)).sum::<u32>() > 25 {
        return Some("the fleet lost more than 25".to_owned());
    }

    // A state counts for an hour from when it ended.
    let ends = past.iter().skip(1).map(|(start, _)| *start).chain([time]);
    let recent = past.iter().zip(ends).filter(|(_, end)| time.duration_since(*end).as_mins() < 60);
    for ((_, earlier), _) in recent {
        for cluster in &losing {
            let [from, to] = [earlier, now].map(|sizes| total(sizes, *cluster));
            let loss = from.saturating_sub(to);
            if to == 0 || loss > 10 && loss * 2 > from {
                return Some(format!("cluster {cluster} went from {from} to {to}"));
            }
        }
    }
    None
}

fn run(commits: &[Commit], settings: &str) -> Result<(), String> {
    let mut git: Sizes =
        [((0, 0), 30), ((0, 1), 4), ((1, 0), 18), ((2, 0), 9), ((2, 1), 12)].into();
    let mut server = BTreeMap::<Key, Object>::new();
    let mut record = Record::default();
    let mut past: Vec<(Timestamp, Sizes)> = Vec::new();
    let mut time = Timestamp::UNIX_EPOCH;

    for commit in [&Commit { minutes_later: 0, edits: Vec::new() }].into_iter().chain(commits) {
        time += SignedDuration::from_mins(commit.minutes_later);
        for (pool, edit) in &commit.edits {
            let size = git.remove(pool).unwrap_or_default();
            git.extend(edit.map(|(percent, more)| (*pool, size * percent / 100 + more)));
        }

        let desired = desired(&git, settings);
        let world: Imagined = server.values().cloned().collect();
        let agent = Agent::default();
        let plan = plan(PlanInput::new(&desired, &world, &agent, &record, time), &Dirty::All);
        assert!(plan.errors.is_empty(), "{:?}", plan.errors);
        for change in &plan.changes {
            match change.writes.last() {
                _ if change.action == Action::Delete => server.remove(&change.key),
                Some(Write::Apply(object)) => server.insert(object.key(), object.clone()),
                _ => panic!("{} gets a patch", change.key),
            };
        }
        record = Record::read(&plan.record.stored(&agent))?;

        let now = sizes(&server);
        for (pool, before) in past.last().iter().flat_map(|(_, sizes)| sizes) {
            let name = format!("p{}{}", pool.0, pool.1);
            let said = plan.pools.iter().find(|it| it.key.name == name).map_or(0, |it| it.remove);
            if before.saturating_sub(now.get(pool).copied().unwrap_or_default()) > said {
                return Err(format!("{name} lost more than the {said} of its preview"));
            }
        }
        fault(&past, &now, time).map_or(Ok(()), Err)?;
        past.push((time, now));
    }
    Ok(())
}

fn runs() -> Runs {
    let cases = std::env::var("PROPTEST_CASES").map_or(400, |cases| cases.parse().unwrap());
    Runs { cases, rng_seed: RngSeed::Fixed(18), failure_persistence: None, ..Runs::default() }
}

proptest! {
    #![proptest_config(runs())]

    #[test]
    fn no_history_loses_more_than_its_previews_or_its_limits(commits in commits()) {
        prop_assert_eq!(run(&commits, ""), Ok(()));
    }
}

#[test]
fn the_judge_notices_a_limit_that_is_taken_out() {
    for settings in ["maxShrink: {percent: 99}", "maxShrink: {machines: 40}"] {
        let mut runner =
            proptest::test_runner::TestRunner::new(Runs { max_shrink_iters: 0, ..runs() });
        let found =
            runner.run(&commits(), |commits| run(&commits, settings).map_err(TestCaseError::fail));
        assert!(
            found.is_err_and(|error| error.to_string().contains("cluster")
                || error.to_string().contains("fleet")),
            "{settings}"
        );
    }
}
