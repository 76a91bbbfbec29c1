//! Seeded histories of a fleet with three stages: commits, bad images, reverts, outages, suspensions,
//! autoscaling and crashes. The judge goes by the model's own diary, and not by Remuda's history.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use rayon::prelude::*;
use serde_json::json;

use super::Fleet;
use crate::desired::config::Config;
use crate::desired::{Commit, Desired};
use crate::object::{Json, Key, Object, kinds, names};
use crate::plan::records::ledger::Approval;
use crate::plan::{Guard, Plan};

const TICK: SignedDuration = SignedDuration::from_mins(5);
/// In ticks.
const SOAK: usize = 3;
/// A pool's cluster is its first two letters, and its stage the first. The names sort against the order.
const POOLS: [&str; 6] = ["z1a", "z1b", "z2a", "m1a", "a1a", "a2a"];
const STAGES: &str = "[{name: z, selector: {in: z}, soak: 15m}, {name: m, selector: {in: m}, soak: 15m}, {name: a, approval: true}]";

fn stage(pool: &str) -> usize {
    "zma".find(&pool[..1]).unwrap()
}

#[derive(Default)]
struct World {
    fleet: Fleet,
    settings: String,
    /// What each commit asks of each pool.
    commits: Vec<BTreeMap<&'static str, String>>,
    tick: usize,
    /// By pool and commit, the tick since which it has been whole on that commit's image.
    done: BTreeMap<(&'static str, usize), usize>,
    outages: BTreeSet<(String, usize)>,
    down: BTreeSet<String>,
    /// The commit at which the last approval was given.
    approved: usize,
    born: u32,
    starts: usize,
}

fn key(kind: crate::object::Kind, name: &str) -> Key {
    kind.key("default", name)
}

impl World {
    fn desired(&self) -> Desired {
        let mut text = String::new();
        for (pool, image) in self.commits.last().unwrap() {
            let (cluster, stage) = (&pool[..2], &pool[..1]);
            if pool.ends_with('a') {
                text += &format!(
                    "---\n{{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {{name: {cluster}, labels: {{in: {stage}}}}}, spec: {{paused: false}}}}\n"
                );
            }
            text += &format!(
                "---\n{{apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: SimMachineTemplate, metadata: {{name: {pool}}}, spec: {{template: {{spec: {{image: {image}}}}}}}}}\n\
                 ---\n{{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, metadata: {{name: {pool}}}, spec: {{clusterName: {cluster}, template: {{spec: {{clusterName: {cluster}, \
                 bootstrap: {{dataSecretName: s}}, infrastructureRef: {{apiGroup: infrastructure.cluster.x-k8s.io, kind: SimMachineTemplate, name: {pool}}}}}}}}}}}\n"
            );
        }
        let commit = Commit {
            id: self.commits.len().to_string(),
            subject: String::new(),
            author: String::new(),
            seconds: 0,
        };
        Desired {
            config: Config::parse("remuda.yaml", &self.settings).unwrap(),
            commit: Some(commit),
            ..Desired::from_yaml(&text)
        }
    }

    fn image_of(&self, user: &Object) -> String {
        let template = key(
            kinds::SIM_MACHINE_TEMPLATE,
            user.text("/spec/template/spec/infrastructureRef/name").unwrap(),
        );
        self.fleet.objects[&template].text("/spec/template/spec/image").unwrap().to_owned()
    }

    fn applied(&self, pool: &str) -> Option<String> {
        self.fleet.objects.get(&key(kinds::MACHINE_DEPLOYMENT, pool)).map(|it| self.image_of(it))
    }

    fn children(&self, owner: &Key) -> Vec<Object> {
        self.fleet
            .objects
            .values()
            .filter(|it| it.controller().as_ref() == Some(owner))
            .cloned()
            .collect()
    }

    fn add(&mut self, kind: crate::object::Kind, owner: &Object) -> &mut Object {
        self.born += 1;
        let mut child = Object::new(
            &key(kind, &format!("{}-{}", owner.name(), self.born)),
            kinds::CORE_VERSION,
        );
        child.put("/metadata/creationTimestamp", json!(self.fleet.now));
        child.set_label(names::CLUSTER_NAME, &owner.name()[..2]);
        child.set_owner(owner, true);
        self.fleet.objects.entry(child.key()).or_insert(child)
    }

    fn set_conditions(&mut self, object: &Key, wanted: &[(&str, bool)]) {
        let now = self.fleet.now;
        let object = self.fleet.objects.get_mut(object).unwrap();
        let condition = |(name, holds): &(&str, bool)| {
            let since = object
                .condition(name)
                .filter(|_| object.is_true(name) == *holds)
                .map_or(now, |it| it.last_transition_time);
            json!({"type": name, "status": if *holds { "True" } else { "False" }, "lastTransitionTime": since})
        };
        let conditions: Vec<_> = wanted.iter().map(condition).collect();
        object.put("/status/conditions", conditions);
    }

    /// One step of a rolling update with a surge of one. Returns whether the pool is whole on its
    /// template, and whether it has enough available machines.
    fn step(&mut self, pool: &Object) -> (bool, bool) {
        let template = pool.value("/spec/template");
        let size = pool.count("/spec/replicas").unwrap_or(1) as usize;
        let (own, others): (Vec<Object>, Vec<Object>) = self
            .children(pool.identity())
            .into_iter()
            .partition(|set| set.value("/spec/template") == template);
        let set = own.into_iter().next().unwrap_or_else(|| {
            let set = self.add(kinds::MACHINE_SET, pool);
            set.put("/spec/template", template.clone());
            set.clone()
        });

        let new = self.children(set.identity());
        let mut old: Vec<Object> =
            others.iter().flat_map(|it| self.children(it.identity())).collect();
        old.sort_by_key(Object::has_status);
        let booting = new.iter().find(|it| !it.has_status());
        if let Some(machine) = booting.filter(|_| !self.image_of(pool).starts_with("bad")) {
            self.set_conditions(machine.identity(), &[("Available", true)]);
            self.fleet
                .objects
                .get_mut(machine.identity())
                .unwrap()
                .put("/status/nodeRef", json!({"name": "n"}));
        } else if let Some(doomed) = old
            .iter()
            .chain(&new)
            .next()
            .filter(|_| new.len() + old.len() > size && booting.is_none())
        {
            self.fleet.objects.remove(doomed.identity());
        } else if new.len() < size && new.len() + old.len() <= size {
            self.add(kinds::MACHINE, &set);
        }

        let mut available = 0;
        for mut each in others.into_iter().chain([set.clone()]) {
            let machines = self.children(each.identity());
            available += machines.iter().filter(|it| it.has_status()).count();
            each.put("/spec/replicas", machines.len());
            if machines.is_empty() && each.key() != set.key() {
                self.fleet.objects.remove(each.identity());
            } else {
                self.fleet.objects.insert(each.key(), each);
            }
        }
        let has_old = self.children(pool.identity()).len() > 1;
        (
            !has_old && self.children(set.identity()).iter().any(Object::has_status),
            available >= size,
        )
    }

    fn reconcile(&mut self) {
        let mut short = BTreeSet::new();
        for name in POOLS {
            let pool = self.fleet.objects[&key(kinds::MACHINE_DEPLOYMENT, name)].clone();
            let (is_whole, has_enough) = self.step(&pool);
            short.extend((!has_enough).then_some(&name[..2]));

            let image = self.image_of(&pool);
            for commit in
                (0..self.commits.len()).filter(|it| is_whole && self.commits[*it][name] == image)
            {
                // A commit that asks for what the pool has never left needs no new soak.
                let unbroken = (0..commit)
                    .filter(|it| self.commits[*it][name] == image)
                    .find_map(|it| self.done.get(&(name, it)));
                let since = unbroken.copied().unwrap_or(self.tick);
                self.done.entry((name, commit)).or_insert(since);
            }
        }
        for cluster in POOLS.map(|pool| &pool[..2]) {
            let (is_up, has_workers) = (!self.down.contains(cluster), !short.contains(cluster));
            let conditions = [
                ("Available", is_up && has_workers),
                ("ControlPlaneAvailable", is_up),
                ("WorkersAvailable", has_workers),
            ];
            self.set_conditions(&key(kinds::CLUSTER, cluster), &conditions);
            self.outages.extend((!is_up).then(|| (cluster.to_owned(), self.tick)));
        }
    }

    /// The commit since which Git, as of `commit`, has asked the pool for the same image.
    fn asked_since(&self, pool: &str, commit: usize) -> usize {
        (0..=commit)
            .rev()
            .take_while(|it| self.commits[*it][pool] == self.commits[commit][pool])
            .last()
            .unwrap()
    }

    fn judge_start(&self, pool: &'static str) -> Result<(), String> {
        let head = self.commits.len() - 1;
        let commit = self.asked_since(pool, head);
        let image = &self.commits[head][pool];
        if self
            .done
            .keys()
            .any(|(own, earlier)| *own == pool && self.commits[*earlier][pool] == *image)
        {
            return Ok(());
        }
        if stage(pool) == 2 && self.approved < commit {
            return Err(format!("{pool} started without approval"));
        }

        for earlier in POOLS.into_iter().filter(|it| stage(it) < stage(pool)) {
            let cluster = &self.fleet.objects[&key(kinds::CLUSTER, &earlier[..2])];
            let owed = self.asked_since(earlier, commit);
            let is_healthy =
                |tick: usize| !self.outages.contains(&(cluster.name().to_owned(), tick));
            let has_soaked = |since: &usize| {
                (*since..=self.tick.saturating_sub(SOAK))
                    .any(|start| (start..start + SOAK).all(is_healthy))
            };
            let is_proven = owed == 0
                || (owed..=head)
                    .filter_map(|it| self.done.get(&(earlier, it)))
                    .any(|it| *it < 10 || has_soaked(it));
            if !is_proven && cluster.annotation(names::SUSPEND).is_none() {
                return Err(format!(
                    "{pool} is out of order: it got {image} before {earlier} had soaked"
                ));
            }
        }
        Ok(())
    }

    /// `crashes`: the agent dies once it has noted what it is about to do.
    fn pass(&mut self, desired: &Desired, crashes: bool) -> Result<Plan, String> {
        let (objects, before) = (self.fleet.objects.clone(), POOLS.map(|pool| self.applied(pool)));
        let plan = self.fleet.sync(desired);
        self.fleet.record.history.closed.clear();
        assert_eq!(plan.errors, []);
        if crashes {
            self.fleet.objects = objects;
        }
        for (pool, before) in POOLS.into_iter().zip(before) {
            if before.is_some() && before != self.applied(pool) {
                self.starts += 1;
                self.judge_start(pool)?;
            }
        }
        Ok(plan)
    }

    fn run_tick(
        &mut self,
        desired: &Desired,
        approves: bool,
        crashes: bool,
    ) -> Result<Plan, String> {
        self.tick += 1;
        self.fleet.now += TICK;
        if crashes {
            self.pass(desired, true)?;
        }
        self.pass(desired, false)?;
        self.reconcile();
        let plan = self.pass(desired, false)?;
        for hold in plan.held.iter().filter(|hold| approves && hold.guard() == Guard::Approval) {
            let approval = Approval { by: "someone".into(), until: self.fleet.now + TICK * 2 };
            self.fleet
                .record
                .ledger
                .approvals
                .insert(hold.approval().unwrap().to_owned(), approval);
            self.approved = self.commits.len() - 1;
        }
        Ok(plan)
    }

    fn commit(&mut self, quality: &str, is_meant: impl Fn(&str) -> bool) {
        let mut images = self.commits.last().cloned().unwrap_or_default();
        let image = format!("{quality}{}", self.commits.len());
        images.extend(
            POOLS.into_iter().filter(|pool| is_meant(pool)).map(|pool| (pool, image.clone())),
        );
        self.commits.push(images);
    }

    fn suspend(&mut self, cluster: &str, is_on: bool) {
        let object = self.fleet.objects.get_mut(&key(kinds::CLUSTER, cluster)).unwrap();
        let pointer = crate::object::json::child("/metadata/annotations", names::SUSPEND);
        object.mirror(&pointer, is_on.then_some(&json!("true")));
    }

    fn disturb(&mut self, random: &mut Rng) -> String {
        let pool = random.choice(POOLS).unwrap();
        let choice = random.u8(0..9);
        match choice {
            0 | 1 => self.commit("good", |_| true),
            2 => self.commit("bad", |_| true),
            3 => self.commit("good", |other| stage(other) == stage(pool)),
            4 => self.commits.push(self.commits[self.commits.len().saturating_sub(2)].clone()),
            5 => self.suspend(&pool[..2], random.bool()),
            6 => drop(self.down.insert(pool[..2].to_owned())),
            7 => self.down.clear(),
            _ => self
                .fleet
                .objects
                .get_mut(&key(kinds::MACHINE_DEPLOYMENT, pool))
                .unwrap()
                .put("/spec/replicas", random.u32(1..3)),
        }
        format!("{}: {choice} on {pool}", self.tick)
    }
}

/// Returns how many rollouts it started.
fn history(seed: u64, stages: &str) -> Result<usize, String> {
    let mut random = Rng::with_seed(seed);
    let settings = format!("rollouts: {{maxClusters: {}, stages: {stages}}}", random.u8(1..4));
    let mut world = World { settings, ..World::default() };
    world.fleet.now = Timestamp::from_second(1_900_000_000).unwrap();
    world.commit("good", |_| true);
    let mut story = Vec::new();

    let mut desired = world.desired();
    let outcome = (|| {
        for tick in 0..60 {
            if tick >= 10 && random.u8(0..4) == 0 {
                story.push(world.disturb(&mut random));
                desired = world.desired();
            }
            world.run_tick(&desired, random.bool(), tick >= 10 && random.u8(0..5) == 0)?;
        }

        world.down.clear();
        POOLS.iter().for_each(|pool| world.suspend(&pool[..2], false));
        world.commit("good", |_| true);
        desired = world.desired();
        let mut holds = String::new();
        for _ in 0..120 {
            let plan = world.run_tick(&desired, true, false)?;
            let head = world.commits.len() - 1;
            if plan.record.history.open.is_empty()
                && POOLS.iter().all(|it| world.done.contains_key(&(it, head)))
            {
                return Ok(world.starts);
            }
            holds = plan.held.iter().map(|hold| format!("{hold}\n")).collect();
        }
        Err(format!("deadlock: {holds}"))
    })();
    outcome
        .map_err(|fault| format!("{fault}, at tick {}; seed {seed}, after {story:?}", world.tick))
}

#[test]
fn no_history_deadlocks_or_takes_a_stage_out_of_order() {
    let count = std::env::var("PROPTEST_CASES").map_or(6, |cases| cases.parse().unwrap());
    let results: Vec<_> = (0..count).into_par_iter().map(|seed| history(seed, STAGES)).collect();
    let faults: Vec<&str> =
        results.iter().filter_map(|it| it.as_ref().err()).map(String::as_str).collect();
    assert!(
        faults.is_empty(),
        "{} faults:\n{}",
        faults.len(),
        faults[..faults.len().min(6)].join("\n")
    );
    assert!(results.iter().flatten().sum::<usize>() as u64 > 8 * count, "few rollouts started");
}

#[test]
fn a_soak_or_an_approval_that_is_taken_out_is_noticed() {
    for (rule, fault) in [(", soak: 15m", "out of order"), (", approval: true", "without approval")]
    {
        let is_caught =
            |seed| history(seed, &STAGES.replace(rule, "")).is_err_and(|it| it.contains(fault));
        assert!((0..20).any(is_caught), "{rule}");
    }
}
