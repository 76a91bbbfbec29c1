//! Seeded commits that edit any field, file or setting of a small fleet, and a judge of what they
//! then do to machines. The simulation and the test on a real server share both.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use fastrand::Rng;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::edits;

const INFRASTRUCTURE: &str = "infrastructure.cluster.x-k8s.io";

#[derive(Clone, Copy, PartialEq)]
enum Visibility {
    Read,
    Moved,
    Renamed,
    Ignored,
    Emptied,
}

#[derive(Clone)]
pub struct Git {
    files: BTreeMap<String, (Visibility, Vec<Value>)>,
    pub settings: Value,
    /// The day on which the window is open, if there is one.
    day: String,
}

/// What became of one pool between a commit and rest.
#[derive(Clone, Debug, Default)]
pub struct Fate {
    pub cluster: String,
    /// `None` while there is no such pool.
    pub sizes: [Option<u32>; 2],
    pub removed: u32,
    /// A rollout of its machines was started.
    pub has_rolled: bool,
    /// The most that the preview had it lose.
    pub previewed: u32,
}

fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn cluster(name: &str) -> Vec<Value> {
    let plane = "controlplane.cluster.x-k8s.io";
    let parts = json!({
        "infrastructureRef": {"apiGroup": INFRASTRUCTURE, "kind": "SimCluster", "name": name},
        "controlPlaneRef": {"apiGroup": plane, "kind": "SimControlPlane", "name": name},
    });
    vec![
        object("cluster.x-k8s.io/v1beta2", "Cluster", name, parts),
        object(&format!("{INFRASTRUCTURE}/v1alpha1"), "SimCluster", name, json!({})),
        object(
            &format!("{plane}/v1alpha1"),
            "SimControlPlane",
            name,
            json!({"version": "v1.34.9"}),
        ),
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": {"value": "x"}}),
    ]
}

fn pool(cluster: &str, name: &str, replicas: u32) -> Vec<Value> {
    let machine = json!({
        "clusterName": cluster, "version": "v1.34.3", "bootstrap": {"dataSecretName": cluster},
        "infrastructureRef": {"apiGroup": INFRASTRUCTURE, "kind": "SimMachineTemplate", "name": name},
    });
    let spec = json!({"clusterName": cluster, "replicas": replicas, "template": {"spec": machine}});
    let template = json!({"template": {"spec": {"image": "first", "bootSeconds": 0}}});
    vec![
        object("cluster.x-k8s.io/v1beta2", "MachineDeployment", name, spec),
        object(&format!("{INFRASTRUCTURE}/v1alpha1"), "SimMachineTemplate", name, template),
    ]
}

fn weekday(time: Timestamp) -> String {
    format!("{:?}", time.to_zoned(TimeZone::UTC).weekday())
}

impl Git {
    pub fn new(now: Timestamp) -> Self {
        let files = [
            ("x", cluster("x")),
            ("x-a", pool("x", "x-a", 4)),
            ("x-b", pool("x", "x-b", 1)),
            ("z", cluster("z")),
            ("z-a", pool("z", "z-a", 2)),
        ];
        Self {
            files: files.map(|(name, all)| (name.to_owned(), (Visibility::Read, all))).into(),
            settings: json!({"maxShrink": {"machines": 1}, "rollouts": {"maxClusters": 1}}),
            day: weekday(now + SignedDuration::from_hours(72)),
        }
    }

    /// Makes one edit, and says which. `crds` are Remuda's.
    pub fn edit(&mut self, random: &mut Rng, crds: &[Value], now: Timestamp) -> String {
        let pools: Vec<String> = self.files.keys().filter(|it| it.contains('-')).cloned().collect();
        let file = match random.choice(pools) {
            Some(pool) if random.u8(0..6) > 0 => pool,
            _ => random.choice(self.files.keys()).cloned().unwrap_or_default(),
        };
        let what = match random.u8(0..12) {
            0..2 => self.edit_settings(random, &file),
            _ if file.is_empty() => "nothing".to_owned(),
            2..4 => self.edit_file(random, &file),
            4..8 if file.contains('-') => self.edit_pool(random, &file, now),
            _ => self.edit_any_field(random, &file, crds),
        };
        format!("{file}: {what}")
    }

    fn edit_settings(&mut self, random: &mut Rng, file: &str) -> String {
        let window = json!([{"days": [self.day], "start": "00:00", "end": "24:00"}]);
        let consent = json!([{"pool": format!("default/{file}"), "to": random.u32(0..2)}]);
        let settings = &mut self.settings;
        match random.u8(0..9) {
            0..4 => settings["rollouts"]["windows"] = window,
            4 => settings["rollouts"]["windows"] = json!([]),
            5 => settings["rollouts"]["maxClusters"] = json!(random.u8(1..3)),
            6 => settings["rollouts"]["maxPoolsPerCluster"] = json!(random.u8(1..3)),
            7 => settings["maxShrink"]["machines"] = json!(random.u8(1..4)),
            _ => settings["allowShrink"] = consent,
        }
        settings.to_string()
    }

    fn edit_file(&mut self, random: &mut Rng, file: &str) -> String {
        use Visibility::*;
        let Some(&visibility) = [Read, Moved, Renamed, Ignored, Emptied].get(random.usize(0..6))
        else {
            self.files.remove(file);
            return "deleted".to_owned();
        };
        self.files.get_mut(file).unwrap().0 = visibility;
        format!("visibility {}", visibility as u8)
    }

    fn edit_pool(&mut self, random: &mut Rng, file: &str, now: Timestamp) -> String {
        let [pool, template] = &mut self.files.get_mut(file).unwrap().1[..] else { panic!() };
        let number = random.u32(0..6);
        let after = now + SignedDuration::from_hours(random.i64(0..3) * 20);
        let (spec, choice) = (&mut pool["spec"], random.u8(0..12));
        match choice {
            0..3 => template["spec"]["template"]["spec"]["image"] = json!(format!("i{number}")),
            3..6 => spec["replicas"] = json!(number),
            6 => spec["template"]["spec"]["version"] = json!(format!("v1.34.{number}")),
            7 => spec["rollout"]["after"] = json!(format!("{after:.0}")),
            8 => spec["paused"] = json!(random.bool()),
            9 => {
                spec["rollout"]["strategy"] =
                    json!({"type": random.choice(["OnDelete", "RollingUpdate"])})
            }
            _ => pool["metadata"]["name"] = json!(format!("{file}{number}")),
        }
        format!("edit {choice} with {number}")
    }

    fn edit_any_field(&mut self, random: &mut Rng, file: &str, crds: &[Value]) -> String {
        let objects = &mut self.files.get_mut(file).unwrap().1;
        let index = random.usize(..objects.len());
        let object = &mut objects[index];
        let Some(crd) = crds.iter().find(|crd| crd["spec"]["names"]["kind"] == object["kind"])
        else {
            object["stringData"]["value"] = json!(random.u32(..).to_string());
            return "the Secret".to_owned();
        };

        let root = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        let pointer = random.choice(edits::fields(root)).unwrap();
        let schema = edits::schema_at(root, &pointer);
        let name = pointer.rsplit('/').find(|step| *step != "0").unwrap();
        let value = edits::sample(schema, name, random.usize(0..3));
        // `with` cannot lead through an empty list.
        if pointer
            .match_indices("/0")
            .any(|(end, _)| object.pointer(&pointer[..end]) == Some(&json!([])))
        {
            return "nothing".to_owned();
        }
        *object = match random.u8(0..6) {
            0 => edits::without(object, &pointer),
            1 => edits::with(root, object, &pointer, edits::zero(schema)),
            _ => edits::with(root, object, &pointer, value),
        };
        format!("{} {pointer} = {:?}", object["kind"], object.pointer(&pointer))
    }

    /// Replaces all that `folder` holds, but for a repository's own files.
    pub fn write(&self, folder: &Path, settings: &Value) {
        for entry in folder.read_dir().unwrap().map(Result::unwrap) {
            if entry.file_type().unwrap().is_file() {
                std::fs::remove_file(entry.path()).unwrap();
            }
        }

        let write = |name: &str, text: String| std::fs::write(folder.join(name), text).unwrap();
        let mut ignored = String::new();
        for (name, (visibility, objects)) in &self.files {
            let documents = objects.iter().map(|it| serde_yaml::to_string(it).unwrap());
            let text = documents.collect::<Vec<String>>().join("---\n");
            match visibility {
                Visibility::Read | Visibility::Ignored => write(&format!("{name}.yaml"), text),
                Visibility::Moved => write(&format!("moved-{name}.yml"), text),
                Visibility::Renamed => write(&format!("{name}.yaml.bak"), text),
                Visibility::Emptied => write(&format!("{name}.yaml"), String::new()),
            }
            if *visibility == Visibility::Ignored {
                ignored += &format!("{name}.yaml\n");
            }
        }
        write(".remudaignore", ignored);

        let mut settings = settings.clone();
        settings["apiVersion"] = json!("remuda.dev/v1alpha1");
        settings["kind"] = json!("Config");
        write("remuda.yaml", serde_yaml::to_string(&settings).unwrap());
    }

    pub fn is_closed(&self, time: Timestamp) -> bool {
        self.settings["rollouts"]["windows"][0].is_object() && weekday(time) != self.day
    }

    fn unread_pools(&self) -> BTreeSet<&str> {
        let is_read = |it: &Visibility| matches!(it, Visibility::Read | Visibility::Moved);
        let unread = self.files.values().filter(|(visibility, _)| !is_read(visibility));
        unread.filter_map(|(_, objects)| objects[0]["metadata"]["name"].as_str()).collect()
    }

    /// The first promise that these fates, by pool, break. `sizes` remembers, for each cluster with a
    /// shrink that waits, the least that it has had since: what grows meanwhile makes up for that.
    pub fn fault(
        &self,
        fates: &BTreeMap<String, Fate>,
        sizes: &mut BTreeMap<String, u32>,
        now: Timestamp,
    ) -> Option<String> {
        let earlier = std::mem::take(sizes);
        for (name, fate) in fates {
            let siblings = || fates.values().filter(|other| other.cluster == fate.cluster);
            let total = |side: usize| siblings().filter_map(|it| it.sizes[side]).sum::<u32>();
            let is_deleted = matches!(fate.sizes, [Some(_), None]);
            let is_renamed =
                is_deleted && siblings().any(|it| matches!(it.sizes, [None, Some(1..)]));

            let start = total(0).min(earlier.get(&fate.cluster).copied().unwrap_or(u32::MAX));
            let mut in_git = self.files.values().map(|(_, objects)| &objects[0]);
            let declared = in_git.find(|it| it["metadata"]["name"] == **name);
            if fate.sizes[1].map(u64::from)
                > declared.map_or(Some(0), |it| it["spec"]["replicas"].as_u64())
            {
                sizes.insert(fate.cluster.clone(), start);
            }

            let loss = start.saturating_sub(total(1));
            let most = self.settings["maxShrink"]["machines"].as_u64().unwrap() as u32;
            let is_over = loss > most && loss * 2 > start || loss > 0 && total(1) == 0;

            let consent = json!([{"pool": format!("default/{name}"), "to": 0}]);
            let is_unread =
                self.unread_pools().contains(&**name) && self.settings["allowShrink"] != consent;

            let checks = [
                (fate.removed > fate.previewed, "lost more than its preview said"),
                (is_deleted && is_unread, "went with an unread file"),
                (is_over && self.settings["allowShrink"].is_null(), "is past the limit on loss"),
                (
                    (fate.has_rolled || is_renamed && fate.removed > 0) && self.is_closed(now),
                    "rolled outside its window",
                ),
            ];
            if let Some((_, fault)) = checks.iter().find(|(is_broken, _)| *is_broken) {
                return Some(format!("{name} {fault}: {fate:?}"));
            }
        }
        None
    }
}
