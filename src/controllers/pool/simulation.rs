//! Runs the pool reconciler's own decisions through seeded histories of stale reads, failed writes
//! and crashes.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use fastrand::Rng;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::decide;
use crate::fleet::forecast::forecast;
use crate::fleet::{Dialect, Machine, Pool, Set};
use crate::live::Live;
use crate::object::json::overlay;
use crate::object::{Json, Key, Kind, Object, Write, kinds, names};
use crate::reconcile::Probe;

const NOW: Timestamp = Timestamp::UNIX_EPOCH;

type News = (Key, Option<Arc<Object>>);

struct World {
    condition_status: Live,
    cache: Live,
    /// For each kind, the changes that its watch has yet to bring.
    unseen: BTreeMap<Kind, VecDeque<News>>,
    /// What the cache knows of each object, so that it never goes back.
    known: BTreeMap<Key, u64>,
    versions: BTreeMap<Key, u64>,
    clock: u64,
    rng: Rng,
    /// One write in this many fails, before or after it takes effect. 0 for none.
    failures: u32,
    created: u32,
    removed: BTreeSet<String>,
}

fn pool_key() -> Key {
    kinds::MACHINE_DEPLOYMENT.key("n", "p")
}

impl World {
    fn store(&mut self, key: Key, object: Option<Object>) {
        self.clock += 1;
        let object = object.map(|mut object| {
            object.put("/metadata/resourceVersion", json!(self.clock.to_string()));
            if object.uid().is_empty() {
                object.put("/metadata/uid", json!(self.clock.to_string()));
                object.put(
                    "/metadata/creationTimestamp",
                    json!(Timestamp::from_second(self.clock as i64).unwrap()),
                );
            }
            Arc::new(object)
        });
        self.condition_status.remove(&key);
        object.iter().for_each(|object| drop(self.condition_status.insert(object.clone())));
        self.versions.insert(key.clone(), self.clock);
        self.unseen.entry(key.kind.clone()).or_default().push_back((key, object));
    }

    fn edit(&mut self, key: &Key, patch: &Value) {
        let mut object = Object::clone(self.condition_status.get(key).unwrap());
        object.edit(|tree| overlay(tree, patch));
        let is_gone = object.is_terminating() && object.items("/metadata/finalizers").is_empty();
        self.store(key.clone(), (!is_gone).then_some(object));
    }

    fn learn(&mut self, key: &Key, object: Option<Arc<Object>>, version: u64) {
        if self.known.get(key).is_none_or(|known| *known < version) {
            self.known.insert(key.clone(), version);
            match object {
                Some(object) => self.cache.insert(object),
                None => self.cache.remove(key),
            };
        }
    }

    fn refresh(&mut self, is_meant: impl Fn(&Key) -> bool) {
        for (key, version) in self.versions.clone().into_iter().filter(|(key, _)| is_meant(key)) {
            self.learn(&key, self.condition_status.get(&key).cloned(), version);
        }
    }

    fn deliver(&mut self, kind: &Kind) {
        if let Some((key, object)) = self.unseen.get_mut(kind).and_then(VecDeque::pop_front) {
            let version = object
                .as_ref()
                .map_or(self.versions[&key], |object| object.resource_version().parse().unwrap());
            let object = object.or(self.condition_status.get(&key).cloned());
            self.learn(&key, object, version);
        }
    }

    /// Whether the reconciler hears that it worked.
    fn write(&mut self, write: &Write) -> bool {
        let (key, luck) =
            (write.key(), if self.failures == 0 { 2 } else { self.rng.u32(0..2 * self.failures) });
        let present = self.condition_status.get(&key).cloned();
        let is_taken = match (write, &present) {
            _ if luck == 0 => return false,
            (Write::Create(object), None) => {
                self.created += u32::from(key.kind == kinds::MACHINE);
                self.store(key.clone(), Some(object.clone()));
                true
            }
            (Write::Patch(_, patch) | Write::Status(_, patch), Some(object))
                if patch["metadata"]["resourceVersion"] == object.resource_version() =>
            {
                self.edit(&key, patch);
                true
            }
            (Write::Delete { uid, .. }, Some(object)) if uid == object.uid() => {
                self.removed.extend((key.kind == kinds::MACHINE).then(|| key.name.clone()));
                self.edit(&key, &json!({"metadata": {"deletionTimestamp": NOW}}));
                true
            }
            _ => false,
        };
        // With a lost answer, the cache learns nothing.
        if luck != 1 {
            self.refresh(|other| *other == key);
        }
        is_taken && luck != 1
    }

    /// As `Runner::act` does it. Returns whether there was anything to write.
    fn reconcile(&mut self, with_status: bool) -> bool {
        let mut decision = decide(&pool_key(), &self.cache, NOW);
        let mut probed = BTreeSet::new();
        while !decision.writes.is_empty()
            && !decision.probes.iter().all(|probe| probed.contains(probe))
        {
            let before = self.known.clone();
            for probe in &decision.probes {
                match probe {
                    Probe::Object(key) => self.refresh(|other| other == key),
                    Probe::All(kind, _) | Probe::Members(kind, _) => {
                        self.refresh(|other| other.kind == *kind)
                    }
                    Probe::Kind(_) | Probe::Survey(_) => {}
                }
                probed.insert(probe.clone());
            }
            if self.known != before {
                decision = decide(&pool_key(), &self.cache, NOW);
            }
        }
        let writes = if decision.writes.is_empty() && with_status {
            decision.summaries
        } else {
            decision.writes
        };
        writes.iter().all(|write| self.write(write));
        !writes.is_empty()
    }

    /// A machine joins, or finishes draining.
    fn progress(&mut self) -> bool {
        let is_busy = |machine: &&Arc<Object>| machine.is_terminating() || !machine.has_status();
        let busy: Vec<Arc<Object>> =
            self.condition_status.of_kind(&kinds::MACHINE).filter(is_busy).cloned().collect();
        let Some(machine) = self.rng.choice(busy) else { return false };
        let available = json!({"type": "Available", "status": "True", "lastTransitionTime": NOW});
        let patch = match machine.is_terminating() {
            true => json!({"metadata": {"finalizers": null}}),
            false => json!({"status": {"nodeRef": {"name": "n"}, "conditions": [available]}}),
        };
        self.edit(&machine.key(), &patch);
        true
    }

    fn model(&self) -> Pool {
        let sets = self.condition_status.children(&pool_key(), &kinds::MACHINE_SET);
        let sets = sets
            .iter()
            .map(|set| Set::of(set, &self.condition_status.children(&set.key(), &kinds::MACHINE)));
        Pool::of(self.condition_status.get(&pool_key()).unwrap(), sets.collect(), Dialect::Remuda)
            .unwrap()
    }

    /// Calls `check` with the counts of all and of available machines, after every step.
    fn run(&mut self, check: impl Fn(u32, u32)) {
        for _ in 0..5000 {
            let is_current = self.unseen.values().all(VecDeque::is_empty);
            match self.rng.u8(0..10) {
                0..2 => {
                    let has_acted = self.reconcile(false);
                    if !has_acted && is_current && !self.progress() {
                        return;
                    }
                }
                2..4 => drop(self.progress()),
                4..6 => self.deliver(&kinds::MACHINE),
                6..8 => self.deliver(&kinds::MACHINE_SET),
                8 => self.deliver(&kinds::MACHINE_DEPLOYMENT),
                // A restart lists everything anew.
                _ if self.rng.u8(0..4) == 0 || self.failures == 0 => {
                    self.refresh(|_| true);
                    self.unseen.clear();
                }
                _ => {}
            }
            let machines = || self.condition_status.of_kind(&kinds::MACHINE);
            let available =
                machines().filter(|machine| !machine.is_terminating() && machine.has_status());
            check(machines().count() as u32, available.count() as u32);
        }
        panic!("it does not come to rest");
    }
}

fn world(seed: u64) -> World {
    let mut rng = Rng::with_seed(seed);
    let surge = rng.u32(0..3);
    let strategy = json!({"rollingUpdate": {"maxSurge": surge, "maxUnavailable": rng.u32(u32::from(surge == 0)..2)}});
    let mut pool = Object::new(&pool_key(), kinds::CORE_VERSION);
    let reference = json!({"apiGroup": "example.com", "kind": "XTemplate", "name": "t"});
    let machine = json!({"clusterName": "c", "bootstrap": {"dataSecretName": "old"}, "infrastructureRef": reference});
    pool.put("/spec", json!({"clusterName": "c", "replicas": rng.u32(1..5), "rollout": {"strategy": strategy}, "template": {"spec": machine}}));
    let (condition_status, cache, unseen, known, versions, removed) = Default::default();
    let mut world = World {
        condition_status,
        cache,
        unseen,
        known,
        versions,
        clock: 0,
        rng,
        failures: 0,
        created: 0,
        removed,
    };
    let template = Kind::new("example.com", "XTemplate");
    world.cache.listed.insert(template.clone());
    for object in [
        Object::new(&kinds::CLUSTER.key("n", "c"), kinds::CORE_VERSION),
        Object::new(&template.key("n", "t"), "v1"),
        pool,
    ] {
        world.store(object.key(), Some(object));
    }
    world.refresh(|_| true);
    world.unseen.clear();
    while world.reconcile(false) || world.progress() {
        world.refresh(|_| true);
    }
    world
}

fn history(seed: u64) {
    let mut world = world(seed);
    let (start, machines) = (world.model(), world.condition_status.machines(&pool_key()));
    assert!(
        start.machines().all(Machine::is_available) && start.total() == start.replicas,
        "seed {seed}"
    );
    if world.rng.bool() {
        let marked = world.rng.choice(machines).unwrap().key();
        world.edit(&marked, &json!({"metadata": {"annotations": {names::DELETE_MACHINE: ""}}}));
    }
    let (data, replicas) =
        (if world.rng.u8(0..3) == 0 { "old" } else { "new" }, world.rng.u32(0..5));
    world.edit(
        &pool_key(),
        &json!({"spec": {"replicas": replicas, "template": {"spec": {"bootstrap": {"dataSecretName": data}}}}}),
    );
    let (edited, promised) = (world.model(), forecast(world.model(), NOW));
    (world.failures, world.created) = (6, 0);
    world.run(|total, available| {
        assert!(
            total <= start.total().max(edited.ceiling()) && total <= promised.max_total,
            "seed {seed} passes the ceiling"
        );
        assert!(
            available >= start.total().min(edited.floor()) && available >= promised.min_available,
            "seed {seed} passes the floor"
        );
    });
    let named: BTreeSet<String> = promised.removals.into_iter().map(|(name, _)| name).collect();
    assert_eq!((world.created, &world.removed), (promised.create, &named), "seed {seed}");
    assert_eq!((world.model().total(), world.model().sets.len()), (replicas, 1), "seed {seed}");
    world.failures = 0;
    assert!(!(0..4).all(|_| world.reconcile(true)), "seed {seed} goes on writing");
}

#[test]
fn every_history_keeps_the_limits_does_what_was_forecast_and_ends_quiet() {
    std::thread::scope(|scope| {
        (0..2).for_each(|half| drop(scope.spawn(move || (half..2000).step_by(2).for_each(history))))
    });
}

#[test]
fn a_machine_that_goes_before_its_set_has_counted_it_is_replaced_under_a_new_name() {
    let mut world = world(1);
    let mut names: BTreeSet<Key> =
        world.condition_status.machines(&pool_key()).iter().map(|machine| machine.key()).collect();
    let size = names.len();
    for round in 1..=3 {
        let newest = world
            .condition_status
            .machines(&pool_key())
            .into_iter()
            .max_by_key(|it| it.time("/metadata/creationTimestamp"));
        world.edit(&newest.unwrap().key(), &json!({"metadata": {"deletionTimestamp": NOW}}));
        world.run(|_, _| {});
        names.extend(
            world.condition_status.machines(&pool_key()).iter().map(|machine| machine.key()),
        );
        assert_eq!(names.len(), size + round);
    }
}
