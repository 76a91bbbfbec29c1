//! `examples/clusterclass` with a richer class, and seeded edits of it.

use fastrand::Rng;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Repository;

pub struct ClassFleet {
    pub repository: Repository,
    /// The class, its templates and its Secret, and then the Clusters.
    objects: Vec<Value>,
    edits: u32,
}

pub fn documents(text: &str) -> Vec<Value> {
    let all = serde_yaml::Deserializer::from_str(text).map(|it| Value::deserialize(it).unwrap());
    all.filter(|it| !it.is_null()).collect()
}

fn variable(name: &str, schema: Value) -> Value {
    json!({"name": name, "required": false, "schema": {"openAPIV3Schema": schema}})
}

/// It sets one field of the machines of these worker classes.
pub fn patch(name: &str, classes: &str, field: &str, template: &str) -> Value {
    let selector = json!({
        "apiVersion": "infrastructure.cluster.x-k8s.io/v1alpha1", "kind": "SimMachineTemplate",
        "matchResources": {"machineDeploymentClass": {"names": [classes]}},
    });
    let step = json!({"op": "add", "path": format!("/spec/template/spec/{field}"), "valueFrom": {"template": template}});
    json!({"name": name, "definitions": [{"selector": selector, "jsonPatches": [step]}]})
}

/// Sets an item of a list by its name, or with null takes it out.
fn set_named(owner: &mut Value, list: &str, name: &str, item: Value) {
    let mut items = owner[list].as_array().cloned().unwrap_or_default();
    match items.iter().position(|it| it["name"] == name) {
        Some(index) if item.is_null() => drop(items.remove(index)),
        Some(index) => items[index] = item,
        None => items.extend(Some(item).filter(|it| !it.is_null())),
    }
    owner[list] = json!(items);
    if items.is_empty() {
        owner.as_object_mut().unwrap().remove(list);
    }
}

impl ClassFleet {
    pub fn of(clusters: &[&str]) -> Self {
        let class = include_str!("../../examples/clusterclass/class.yaml");
        let mut objects = documents(
            &class.replace("Seconds: 1", "Seconds: 0").replace("Seconds: 2", "Seconds: 0"),
        );
        let spec = &mut objects[0]["spec"];
        let mut large = spec["workers"]["machineDeployments"][0].clone();
        large["class"] = json!("large");
        spec["workers"]["machineDeployments"].as_array_mut().unwrap().push(large);

        let disk = json!({"type": "object", "properties": {"size": {"type": "integer", "default": 4}, "kind": {"type": "string"}}});
        for (name, schema) in
            [("disk", disk), ("note", json!({"type": "string", "default": "none"}))]
        {
            set_named(spec, "variables", name, variable(name, schema));
        }
        let mut memory =
            patch("memory", "*", "memory", r#"{{ printf "%.0fGi" .disk.size | quote }}"#);
        memory["enabledIf"] = json!("{{ if .disk }}true{{ end }}");
        set_named(spec, "patches", "memory", memory);
        set_named(spec, "patches", "large", patch("large", "lar*", "cpus", "{{ mul .cpus 4 }}"));

        let pool = json!({"class": "worker", "name": "general", "replicas": 1});
        let topology = json!({"classRef": {"name": "standard"}, "version": "v1.31.0", "workers": {"machineDeployments": [pool]}});
        objects.extend(clusters.iter().map(|name| {
            json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster", "metadata": {"name": name}, "spec": {"topology": topology}})
        }));
        let fleet = Self { repository: Repository::of(&[]), objects, edits: 0 };
        fleet.save().commit();
        fleet
    }

    pub fn object(&mut self, kind: &str, name: &str) -> &mut Value {
        self.objects
            .iter_mut()
            .find(|it| it["kind"] == kind && it["metadata"]["name"] == name)
            .unwrap()
    }

    pub fn class(&mut self) -> &mut Value {
        &mut self.objects[0]["spec"]
    }

    pub fn set_image(&mut self, image: &str) -> &Repository {
        self.object("SimMachineTemplate", "standard")["spec"]["template"]["spec"]["image"] =
            json!(image);
        self.save()
    }

    pub fn save(&self) -> &Repository {
        let texts: Vec<String> =
            self.objects.iter().map(|it| serde_yaml::to_string(it).unwrap()).collect();
        self.repository.write("fleet.yaml", texts.join("---\n"))
    }

    /// Each number up to [`Self::SORTS`] is another sort of edit. Returns its name.
    pub fn edit(&mut self, sort: u32, cluster: &str, random: &mut Rng) -> &'static str {
        self.edits += 1;
        let name = match sort {
            0..10 => self.edit_class(sort, random),
            _ => self.edit_cluster(sort - 10, cluster, random),
        };
        self.save();
        name
    }

    pub const SORTS: u32 = 24;

    fn edit_class(&mut self, sort: u32, random: &mut Rng) -> &'static str {
        let (count, number) = (self.edits, random.u32(1..9));
        let template = |fleet: &mut Self, kind: &str, at: &str, field: &str, value: Value| {
            fleet.object(kind, "standard")["spec"]["template"][at][field] = value;
        };
        let toggle = |spec: &mut Value, list: &str, item: Value| {
            let name = item["name"].as_str().unwrap().to_owned();
            let is_there = spec[list].as_array().unwrap().iter().any(|it| it["name"] == name);
            set_named(spec, list, &name, if is_there { Value::Null } else { item });
        };
        let worker = random.usize(0..2);
        match sort {
            0 => template(
                self,
                "SimMachineTemplate",
                "spec",
                "image",
                json!(format!("image-{count}")),
            ),
            1 => template(
                self,
                "SimMachineTemplate",
                "metadata",
                "labels",
                json!({"edit": format!("e{count}")}),
            ),
            2 => template(
                self,
                "SimControlPlaneTemplate",
                "spec",
                "upgradeSeconds",
                json!(number % 2),
            ),
            3 => template(
                self,
                "ScriptConfigTemplate",
                "metadata",
                "annotations",
                json!({"edit": format!("e{count}")}),
            ),
            4 => {
                self.class()["variables"][0]["schema"]["openAPIV3Schema"]["default"] = json!(number)
            }
            5 => toggle(
                self.class(),
                "variables",
                variable("note", json!({"type": "string", "default": "again"})),
            ),
            6 => toggle(
                self.class(),
                "patches",
                patch(
                    "count",
                    "worker",
                    "startupTimeoutSeconds",
                    "{{ add 600 .builtin.machineDeployment.replicas }}",
                ),
            ),
            7 => toggle(
                self.class(),
                "patches",
                patch(
                    "version",
                    "*",
                    "image",
                    r#"k8s-{{ .builtin.machineDeployment.version | trimPrefix "v" }}"#,
                ),
            ),
            8 => {
                self.class()["workers"]["machineDeployments"][worker]["metadata"] =
                    json!({"labels": {"edit": format!("e{count}")}})
            }
            _ => {
                self.class()["workers"]["machineDeployments"][worker]["healthCheck"] =
                    json!({"checks": {"nodeStartupTimeoutSeconds": 600 + count}})
            }
        }
        [
            "image",
            "machines' metadata",
            "control plane's template",
            "bootstrap template",
            "default",
            "defaulted variable",
            "patch on replicas",
            "patch on the version",
            "class's labels",
            "health check",
        ][sort as usize]
    }

    fn edit_cluster(&mut self, sort: u32, cluster: &str, random: &mut Rng) -> &'static str {
        let (count, number) = (self.edits, random.u32(1..9));
        let topology = &mut self.object("Cluster", cluster)["spec"]["topology"];
        let version: Vec<u32> = topology["version"].as_str().unwrap()[1..]
            .split('.')
            .map(|it| it.parse().unwrap())
            .collect();
        let mut pools = topology["workers"]["machineDeployments"].as_array().unwrap().clone();
        let index = random.usize(..pools.len());
        let pool = &mut pools[index];
        let replicas = pool["replicas"].as_u64().unwrap();
        let disk = if random.bool() {
            json!({"kind": format!("k{count}")})
        } else {
            json!({"size": number})
        };
        match sort {
            0 => set_named(topology, "variables", "cpus", json!({"name": "cpus", "value": number})),
            1 => set_named(topology, "variables", "disk", json!({"name": "disk", "value": disk})),
            2 => set_named(topology, "variables", "disk", Value::Null),
            3 => topology["version"] = json!(format!("v1.{}.{}", version[1], version[2] + 1)),
            4 => topology["version"] = json!(format!("v1.{}.0", version[1] + 1)),
            5 => pool["replicas"] = json!(replicas % 3 + 1),
            6 => pool["replicas"] = json!((replicas + 1) % 3 + 1),
            7 => pool["variables"] = json!({"overrides": [{"name": "cpus", "value": number}]}),
            8 => {
                pool["failureDomain"] =
                    json!(if pool["failureDomain"] == "north" { "south" } else { "north" })
            }
            9 => pool["class"] = json!(if pool["class"] == "large" { "worker" } else { "large" }),
            10 => pool["name"] = json!(format!("pool-{count}")),
            11 => pool["deletion"] = json!({"order": "Oldest", "nodeDrainTimeoutSeconds": number}),
            12 => pool["metadata"] = json!({"labels": {"own": format!("e{count}")}}),
            _ if pools.len() > 1 => drop(pools.remove(index)),
            _ => pools
                .push(json!({"class": "large", "name": format!("pool-{count}"), "replicas": 1})),
        }
        topology["workers"]["machineDeployments"] = json!(pools);
        [
            "variable",
            "nested variable",
            "variable unset",
            "patch version",
            "minor version",
            "replicas",
            "other replicas",
            "override",
            "failure domain",
            "worker class",
            "pool's name",
            "deletion",
            "pool's labels",
            "pool added or dropped",
        ][sort as usize]
    }
}
