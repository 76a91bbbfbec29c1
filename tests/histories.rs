//! Seeded commits of any field, file and setting, carried out on a real server.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::harness::commits::{Fate, Git};
use crate::harness::*;

fn pool_of(object: &Value) -> String {
    object["metadata"]["labels"]["cluster.x-k8s.io/deployment-name"].as_str().unwrap().to_owned()
}

fn note_sizes(lab: &Lab, fates: &mut BTreeMap<String, Fate>, side: usize) {
    for pool in lab.list("MachineDeployment").iter().filter(|pool| !is_deleting(pool)) {
        let fate = fates.entry(name(pool)).or_default();
        fate.cluster = pool["spec"]["clusterName"].as_str().unwrap().to_owned();
        fate.sizes[side] = pool["spec"]["replicas"].as_u64().map(|size| size as u32);
    }
}

/// Returns the fates, and whether the commit is sound.
fn follow(lab: &Lab, repository: &Repository) -> (BTreeMap<String, Fate>, bool) {
    let mut fates = BTreeMap::new();
    note_sizes(lab, &mut fates, 0);
    let preview = lab.remuda(&["plan", repository.path(), "-o", "json"]);
    let preview: Value = serde_json::from_str(&preview.out).unwrap_or_default();
    for pool in preview["pools"].as_array().into_iter().flatten() {
        let most = pool["remove"].as_u64().filter(|_| pool["certainty"] != "unknown");
        let fate = fates.entry(pool["name"].as_str().unwrap().to_owned()).or_default();
        fate.previewed = most.map_or(u32::MAX, |most| most as u32);
    }

    let (machines, sets) = (lab.list("Machine"), lab.list("MachineSet"));
    // Some edits make machines that never join.
    lab.remuda(&["sync", repository.path(), "--wait", "--timeout=15s"]);
    let left = lab.list("Machine");
    for machine in machines.iter().filter(|machine| !is_deleting(machine)) {
        if !left.iter().any(|it| name(it) == name(machine) && !is_deleting(it)) {
            fates.entry(pool_of(machine)).or_default().removed += 1;
        }
    }

    for set in lab.list("MachineSet") {
        let pool = pool_of(&set);
        let former: Vec<&Value> = sets.iter().filter(|it| pool_of(it) == pool).collect();
        let members: Vec<&Value> = machines.iter().filter(|it| pool_of(it) == pool).collect();
        // A rollout that is under way may be mended at any time.
        let was_at_rest = former.len() == 1 && members.iter().all(|it| is_available(it));
        let fate = fates.entry(pool).or_default();
        let is_new = former.iter().all(|it| name(it) != name(&set));
        fate.has_rolled |=
            was_at_rest && is_new && set["spec"]["replicas"] != 0 && fate.removed > 0;
    }
    note_sizes(lab, &mut fates, 1);
    (fates, preview["errors"] == serde_json::json!([]))
}

#[test]
fn no_history_removes_a_machine_beyond_its_preview_its_window_or_a_limit() {
    let printed = remuda(&["install", "--print"]).exits(0).out;
    let documents = serde_yaml::Deserializer::from_str(&printed);
    let crds: Vec<Value> = documents.map(|it| Value::deserialize(it).unwrap()).collect();
    let count = std::env::var("REMUDA_TEST_HISTORIES").map_or(2, |count| count.parse().unwrap());

    let mut removed = 0;
    for seed in 0..count {
        let (lab, repository) = (Lab::standalone(), Repository::of(&[]));
        let _agent = lab.agent(&[]);
        let (mut random, mut git) = (fastrand::Rng::with_seed(seed), Git::new(Timestamp::now()));
        let (mut sound, mut story, mut sizes) = (git.clone(), Vec::new(), BTreeMap::new());
        for _ in 0..5 {
            git.write(repository.path().as_ref(), &git.settings);
            let (fates, is_sound) = follow(&lab, &repository);
            assert_eq!(
                git.fault(&fates, &mut sizes, Timestamp::now()),
                None,
                "seed {seed}, after {story:#?}"
            );
            removed += fates.values().map(|fate| fate.removed).sum::<u32>();

            if is_sound {
                sound = git.clone();
            } else {
                git = sound.clone();
                story.push("revert".to_owned());
            }
            for _ in 0..random.u8(1..4) {
                story.push(git.edit(&mut random, &crds, Timestamp::now()));
            }
        }
    }
    edits::report(&format!("{count} histories removed {removed} machines"));
    assert!(removed > 0);
}
