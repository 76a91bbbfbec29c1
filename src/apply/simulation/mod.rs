//! Seeded histories of commits, rendered from real files and planned against a model of pools.
//!
//! The model is written from Cluster API's rules, and shares no code with the forecast.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use rayon::prelude::*;
use serde_json::{Value, json};

use self::commits::{Fate, Git};
use crate::api::crd;
use crate::desired::{Desired, PassedOver};
use crate::live::{Catalog, Live, Resource};
use crate::object::json::overlay;
use crate::object::{Json, Key, Object, Write, kinds, names};
use crate::plan::{Agent, Certainty, Dirty, Plan, PlanInput, Record, plan};
use crate::render::{Options, render};
use crate::source::Source;

#[path = "../../../tests/harness/commits.rs"]
mod commits;
#[allow(dead_code, reason = "the integration tests use the rest")]
#[path = "../../../tests/harness/edits.rs"]
mod edits;
mod incremental;
mod stages;

/// Machines that were made from one template.
#[derive(Clone)]
struct Generation {
    template: Value,
    born: Timestamp,
    count: u32,
}

#[derive(Default)]
struct Fleet {
    objects: BTreeMap<Key, Object>,
    /// By pool, oldest first.
    machines: BTreeMap<Key, Vec<Generation>>,
    record: Record,
    now: Timestamp,
    fates: BTreeMap<String, Fate>,
    sizes: BTreeMap<String, u32>,
}

static CATALOG: std::sync::LazyLock<Arc<Catalog>> = std::sync::LazyLock::new(|| {
    let own = CRDS.iter().flat_map(|it| crd::served(&Object::from(it.clone())));
    let served = own.chain([kinds::SECRET, kinds::NAMESPACE].map(|kind| (kind, "v1".to_owned())));
    let resource = |(kind, version)| Resource {
        namespaced: kind != kinds::NAMESPACE,
        kind,
        version,
        plural: String::new(),
    };
    Arc::new(served.map(resource).collect())
});

/// Takes a rule away from the planner, while the judge goes on believing in it.
type Sabotage = fn(&mut Value, &mut Record);

fn is_outdated(generation: &Generation, pool: &Object, now: Timestamp) -> bool {
    let differs = |field: &&str| {
        let [old, new] =
            [&generation.template, pool.value("/spec/template")].map(|it| &it["spec"][field]);
        old != new && ![old, new].iter().all(|it| it.is_null() || *it == "")
    };
    ["version", "failureDomain", "bootstrap", "infrastructureRef"].iter().any(differs)
        || pool.time("/spec/rollout/after").is_some_and(|at| generation.born < at && at <= now)
}

impl Fleet {
    fn pools(&self) -> Vec<Object> {
        self.objects.values().filter(|it| it.is(&kinds::MACHINE_DEPLOYMENT)).cloned().collect()
    }

    fn live(&self) -> Live {
        let mut objects: Vec<Object> = self.objects.values().cloned().collect();
        objects.push(Object::new(&kinds::NAMESPACE.key("", "default"), "v1"));
        for pool in self.pools() {
            for (index, generation) in
                self.machines.get(pool.identity()).iter().copied().flatten().enumerate()
            {
                let child = |kind: crate::object::Kind, name: String, owner: &Object| {
                    let mut child = Object::new(&kind.key("default", &name), kinds::CORE_VERSION);
                    child.put("/metadata/creationTimestamp", json!(generation.born));
                    child.set_label(names::CLUSTER_NAME, pool.text("/spec/clusterName").unwrap());
                    child.set_owner(owner, true);
                    child
                };
                let mut set = child(kinds::MACHINE_SET, format!("{}-{index}", pool.name()), &pool);
                set.put(
                    "/spec",
                    json!({"replicas": generation.count, "template": generation.template}),
                );
                for number in 0..generation.count {
                    let mut machine =
                        child(kinds::MACHINE, format!("{}-{number}", set.name()), &set);
                    let available = json!({"type": "Available", "status": "True", "lastTransitionTime": self.now});
                    machine.put(
                        "/status",
                        json!({"nodeRef": {"name": "n"}, "conditions": [available]}),
                    );
                    objects.push(machine);
                }
                objects.push(set);
            }
        }

        let mut live = Live::from_iter(objects);
        live.catalog = CATALOG.clone();
        live
    }

    fn sync(&mut self, desired: &Desired) -> Plan {
        let (agent, live) = (Agent::default(), self.live());
        let plan =
            plan(PlanInput::new(desired, &live, &agent, &self.record, self.now), &Dirty::All);
        for write in plan.changes.iter().chain(&plan.unrecorded).flat_map(|it| &it.writes) {
            match write {
                Write::Apply(object) => drop(self.objects.insert(object.key(), object.clone())),
                Write::Delete { key, .. } => drop(self.objects.remove(key)),
                Write::Patch(key, patch) => {
                    self.objects
                        .entry(key.clone())
                        .and_modify(|it| it.edit(|it| overlay(it, patch)));
                }
                _ => panic!("{write:?}"),
            }
        }
        if plan.errors.is_empty() || !plan.changes.is_empty() {
            self.record = Record::read(&plan.record.stored(&agent)).unwrap();
        }
        plan
    }

    /// Takes every pool to rest. Returns the clusters that roll.
    fn reconcile(&mut self) -> BTreeSet<Key> {
        let mut rolling = BTreeSet::new();
        for (key, generations) in
            self.machines.extract_if(.., |key, _| !self.objects.contains_key(key))
        {
            self.fates.entry(key.name).or_default().removed +=
                generations.iter().map(|it| it.count).sum::<u32>();
        }

        for pool in self.pools() {
            let cluster = pool.cluster().unwrap();
            let generations = self.machines.entry(pool.key()).or_default();
            let is_paused = pool.flag("/spec/paused");
            if self.objects.get(&cluster).is_none_or(|it| it.flag("/spec/paused"))
                || is_paused && generations.len() != 1
            {
                continue;
            }

            let fate = self.fates.entry(pool.name().to_owned()).or_default();
            let count = |all: &[Generation]| all.iter().map(|it| it.count).sum::<u32>();
            let (before, size) = (count(generations), pool.count("/spec/replicas").unwrap_or(1));
            let is_stale = |it: &Generation| is_outdated(it, &pool, self.now);
            generations.sort_by_key(|it| !is_stale(it));
            if !is_paused && pool.text("/spec/rollout/strategy/type") != Some("OnDelete") {
                generations.retain(|it| !is_stale(it));
            }
            if count(generations) < before.min(size) {
                fate.has_rolled = true;
                rolling.insert(cluster);
            }

            let mut surplus = count(generations).saturating_sub(size);
            for generation in generations.iter_mut() {
                let taken = surplus.min(generation.count);
                generation.count -= taken;
                surplus -= taken;
            }
            let kept = count(generations);
            fate.removed += before - kept;
            match generations.last_mut() {
                Some(last) if is_paused || !is_stale(last) => last.count += size - kept,
                _ => generations.push(Generation {
                    template: pool.value("/spec/template").clone(),
                    born: self.now,
                    count: size - kept,
                }),
            }
            generations.retain(|it| it.count > 0);
        }
        rolling
    }

    fn note_sizes(&mut self, side: usize) {
        for pool in self.pools() {
            let fate = self.fates.entry(pool.name().to_owned()).or_default();
            fate.cluster = pool.cluster().unwrap().name;
            fate.sizes[side] = Some(pool.count("/spec/replicas").unwrap_or(1));
        }
    }

    /// Returns whether the commit is sound.
    fn follow(&mut self, desired: &Desired, git: &Git) -> Result<bool, String> {
        // What was booked has been judged when it was written.
        self.reconcile();
        self.fates.clear();
        self.note_sizes(0);
        let booking = |pool: &Object| Some((pool.key(), pool.time("/spec/rollout/after")?));
        let booked: Vec<(Key, Timestamp)> = self.pools().iter().filter_map(booking).collect();

        let mut last = self.sync(desired);
        for pool in &last.pools {
            let most = if pool.certainty == Certainty::Unknown { u32::MAX } else { pool.remove };
            self.fates.entry(pool.key.name.clone()).or_default().previewed = most;
        }
        for round in 0.. {
            assert!(round < 20, "it does not come to rest");
            let is_quiet = last.changes.is_empty();
            if !is_quiet {
                // This pass finds the rollouts under way.
                self.sync(desired);
            }
            let rolling = self.reconcile().len() as u64;
            if Some(rolling) > git.settings["rollouts"]["maxClusters"].as_u64() {
                return Err(format!("{rolling} clusters rolled at once"));
            }
            if is_quiet && rolling == 0 {
                break;
            }
            last = self.sync(desired);
        }

        for (key, time) in self.pools().iter().filter_map(booking) {
            let is_new = time > self.now && !booked.contains(&(key.clone(), time));
            let rolls = self.objects[&key].text("/spec/rollout/strategy/type") != Some("OnDelete");
            if is_new && rolls && git.is_closed(time) {
                return Err(format!("{key} is booked outside its window"));
            }
        }
        self.note_sizes(1);
        git.fault(&self.fates, &mut self.sizes, self.now).map_or(Ok(last.errors.is_empty()), Err)
    }
}

static CRDS: std::sync::LazyLock<Vec<Value>> =
    std::sync::LazyLock::new(|| crd::all().iter().map(|crd| crd.tree().clone()).collect());

/// Returns how many machines it removed.
fn history(seed: u64, sabotage: Sabotage) -> Result<u32, String> {
    let (mut random, folder) = (Rng::with_seed(seed), tempfile::tempdir().unwrap());
    let path = folder.path().to_str().unwrap();
    let source = Source::new(path, None, None, || unreachable!(), Default::default()).unwrap();
    let mut fleet = Fleet { now: "2030-01-07T12:00:00Z".parse().unwrap(), ..Fleet::default() };
    let mut git = Git::new(fleet.now);
    let (mut sound, mut story, mut removed) = (git.clone(), Vec::new(), 0);

    for commit in 0..6 {
        let mut settings = git.settings.clone();
        sabotage(&mut settings, &mut fleet.record);
        git.write(folder.path(), &settings);
        let is_sound = match render(&source.fetch().unwrap(), &Options::default()) {
            Ok(desired) => fleet.follow(&desired, &git),
            Err(problems) if commit == 0 => panic!("{problems}"),
            Err(_) => Ok(false),
        };
        if is_sound.map_err(|fault| format!("{fault}; seed {seed}, after {story:#?}"))? {
            sound = git.clone();
        } else if random.u8(0..4) > 0 {
            git = sound.clone();
            story.push("revert".to_owned());
        }
        removed += fleet.fates.values().map(|fate| fate.removed).sum::<u32>();

        fleet.now += SignedDuration::from_mins(random.choice([5, 90, 1500]).unwrap());
        story.push(format!("commit at {}", fleet.now));
        for _ in 0..random.u8(1..4) {
            story.push(git.edit(&mut random, &CRDS, fleet.now));
        }
    }
    Ok(removed)
}

#[test]
fn no_history_removes_a_machine_beyond_its_preview_its_window_or_a_limit() {
    let count = std::env::var("PROPTEST_CASES").map_or(120, |cases| cases.parse().unwrap());
    // A pool without `replicas` is renamed in the last one.
    let seeds = (0..count).into_par_iter().chain([861]);
    let results: Vec<_> = seeds.map(|seed| history(seed, |_, _| ())).collect();
    let faults: Vec<&String> = results.iter().filter_map(|it| it.as_ref().err()).collect();
    assert!(
        faults.is_empty(),
        "{} faults: {}",
        faults.len(),
        faults.iter().take(5).map(|it| it.as_str()).collect::<Vec<_>>().join("\n")
    );
    assert!(u64::from(results.iter().flatten().sum::<u32>()) > count, "few machines were removed");
}

#[test]
fn each_rule_that_is_taken_out_is_noticed() {
    let sabotages: [(&str, Sabotage); 4] = [
        ("outside its window", |settings, _| settings["rollouts"]["windows"] = json!([])),
        ("rolled at once", |settings, _| settings["rollouts"]["maxClusters"] = json!(9)),
        ("limit on loss", |settings, _| settings["maxShrink"] = json!({"percent": 100})),
        ("unread file", |_, record| {
            let file = |name: &str| {
                PassedOver { file: name.to_owned(), objects: BTreeSet::new() }.fingerprint()
            };
            record.ledger.passed_over.extend(["x-a.yaml", "x-b.yaml"].map(file));
        }),
    ];
    for (fault, sabotage) in sabotages {
        let is_caught = |seed| history(seed, sabotage).is_err_and(|found| found.contains(fault));
        assert!((0..500).any(is_caught), "{fault}");
    }
}
