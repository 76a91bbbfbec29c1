//! The objects of one slot, as its class and its entry in the Cluster describe them.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::blueprint::Pattern;
use super::patches::{Patcher, Trace};
use super::{Blueprint, Group, Part, Slot, Stall, naming};
use crate::api::contract;
use crate::object::json::{child, is_zero};
use crate::object::{Json, Key, Kind, Object, kinds, names, reference};

const MAPS: [&str; 2] = ["labels", "annotations"];
const TIMEOUTS: [&str; 3] = ["nodeDrain", "nodeVolumeDetach", "nodeDeletion"];

/// They steer upgrades, and are not handed on.
const STEERING: [&str; 2] = [names::DEFER_UPGRADE, names::HOLD_UPGRADES];

pub struct Maker<'a> {
    blueprint: &'a Blueprint<'a>,
    cluster: &'a Object,
    slot: &'a Slot,
    /// The slot's part of the Cluster, and of the class.
    entry: &'a Value,
    section: String,
    patterns: BTreeMap<Part, Pattern<'a>>,
    current: Option<&'a Group>,
    version: &'a str,
}

impl<'a> Maker<'a> {
    pub fn new(
        blueprint: &'a Blueprint<'a>,
        cluster: &'a Object,
        (slot, entry): &'a (Slot, String),
        current: Option<&'a Group>,
        version: &'a str,
    ) -> Result<Self, Stall> {
        let section = blueprint.section(cluster, slot, entry)?;
        let patterns = blueprint.patterns(slot, &section);
        let entry = cluster.value(entry);
        Ok(Self { blueprint, cluster, slot, entry, section, patterns, current, version })
    }

    /// Templates still have today's names. It is empty where the class has nothing for the slot.
    pub fn make(&self) -> Result<(Group, Trace), Stall> {
        let mut keys = BTreeMap::new();
        for (part, pattern) in &self.patterns {
            keys.insert(*part, self.key(*part, self.made_kind(*part, pattern.template))?);
        }
        if let Some((kind, ..)) = self.slot.workers() {
            keys.insert(Part::Main, self.key(Part::Main, kind)?);
        }
        let Some(main) = keys.get(&Part::Main) else { return Ok(Default::default()) };

        let mut patcher =
            Patcher::new(self.blueprint, self.cluster, self.slot, self.entry, self.builtins(&keys));
        let mut group = Group::new();
        for (part, pattern) in &self.patterns {
            let patched = patcher.apply(pattern)?;
            group.insert(*part, self.instance(&keys[part], &patched));
        }

        match self.slot {
            Slot::Infrastructure => {}
            Slot::ControlPlane => self.shape_control_plane(&mut group),
            _ => drop(group.insert(Part::Main, self.pool(main, &keys))),
        }
        group.extend(self.health_check(main, &group).map(|check| (Part::HealthCheck, check)));
        Ok((group, Trace { section: self.section.clone(), ..patcher.trace }))
    }

    fn class(&self) -> &'a Value {
        self.blueprint.class.value(&self.section)
    }

    /// The Cluster's word, or else the class's.
    fn setting(&self, pointer: &str) -> Option<&'a Value> {
        [self.entry, self.class()]
            .into_iter()
            .find_map(|side| side.at(pointer).filter(|it| *it != ""))
    }

    fn made_kind(&self, part: Part, template: &Object) -> Kind {
        let is_object = part == Part::Main || matches!(self.slot, Slot::MachinePool(_));
        template.kind().cloned().filter(|_| is_object).unwrap_or(template.kind())
    }

    fn key(&self, part: Part, kind: Kind) -> Result<Key, Stall> {
        let main = self.current.and_then(|group| group.get(&Part::Main));
        let known = match self.slot.reference(main.unwrap_or(self.cluster), part) {
            Some(at) => main.and_then(|main| reference::target(main, at)),
            None => main.map(Object::key),
        };
        match known {
            Some(known) if known.kind == kind => return Ok(known),
            Some(known) if part != Part::Bootstrap => {
                let message = format!(
                    "{} of {} is built on {}, and cannot change to {kind}; keep that kind",
                    self.slot,
                    self.cluster.identity(),
                    known.kind
                );
                return Err(Stall::new(self.blueprint.class, &self.section, message));
            }
            _ => {}
        }

        let cluster = self.cluster.name();
        let stem = self.slot.label(cluster);
        let seed = json!([self.cluster.uid(), stem, self.slot.section(), part as u8]);
        let random = naming::suffix(&seed);
        let name = match self.class().text("/naming/template").filter(|_| part == Part::Main) {
            None => naming::with_stem(&stem, &random),
            Some(text) => {
                let mut data = json!({"cluster": {"name": cluster}});
                if let Some((_, _, name)) = self.slot.workers() {
                    data[self.builtin_name()] = json!({"topologyName": name});
                }
                naming::from_template(text, data, &random).map_err(|cause| {
                    let at = format!("{}/naming/template", self.section);
                    Stall::new(self.blueprint.class, &at, format!("this gives no name: {cause}"))
                })?
            }
        };
        Ok(kind.key(self.cluster.namespace(), &name))
    }

    fn builtin_name(&self) -> &'static str {
        self.slot.section().trim_end_matches('s')
    }

    /// The labels that every object of the slot has.
    fn marks(&self) -> Vec<(&'static str, &'a str)> {
        let own = self.slot.workers().map(|(_, label, name)| (label, name));
        [(names::CLUSTER_NAME, self.cluster.name()), (names::TOPOLOGY_OWNED, "")]
            .into_iter()
            .chain(own)
            .collect()
    }

    /// For the main object and its machines.
    fn metadata(&self) -> Value {
        let mut metadata = json!({"labels": {}, "annotations": {}});
        for side in [self.class(), self.entry] {
            lay_over(&mut metadata, &side["metadata"]);
        }
        for (label, value) in self.marks() {
            metadata["labels"][label] = json!(value);
        }
        if self.slot.workers().is_some() {
            for name in STEERING {
                metadata.cut(&child("/annotations", name));
            }
        }
        without_empties(metadata)
    }

    fn builtins(&self, keys: &BTreeMap<Part, Key>) -> Value {
        let name = |part: Part| keys.get(&part).map(|key| json!({"name": key.name}));
        let mut metadata = self.metadata();
        let mut own = json!({"name": keys[&Part::Main].name, "version": self.version});
        if let Some((_, _, pool)) = self.slot.workers() {
            own["topologyName"] = json!(pool);
            own["class"] = self.entry["class"].clone();
            own["bootstrap"] = json!({"configRef": name(Part::Bootstrap)});
            own["infrastructureRef"] = json!(name(Part::Infrastructure));
        } else if let Some(pattern) = self.patterns.get(&Part::Main) {
            let mut unpatched = self.instance(&keys[&Part::Main], pattern.template);
            unpatched.edit(|tree| lay_over(&mut tree["metadata"], &metadata));
            metadata = MAPS
                .into_iter()
                .map(|map| (map, unpatched.value("/metadata")[map].clone()))
                .collect();
            own["machineTemplate"] = json!({"infrastructureRef": name(Part::Infrastructure)});
        }

        own["metadata"] = metadata;
        let mut own = without_empties(own);
        if let Some(replicas) = self.entry.get("replicas") {
            own["replicas"] = replicas.clone();
        }
        if *self.slot == Slot::Infrastructure {
            json!({})
        } else {
            json!({self.builtin_name(): own})
        }
    }

    /// A copy of the template, or the object that it describes.
    fn instance(&self, key: &Key, template: &Object) -> Object {
        let mut object = contract::clone_for(template, key);
        if key.kind == template.kind() {
            object = Object::new(key, template.version());
            object.mirror("/spec", template.at("/spec"));
            object.edit(|tree| lay_over(&mut tree["metadata"], template.value("/metadata")));
            for name in names::BOOKKEEPING.into_iter().chain([names::LAST_APPLIED]) {
                object.cut(&child("/metadata/annotations", name));
            }
            object.annotate(names::CLONED_FROM_NAME, template.name());
            object.annotate(names::CLONED_FROM_KIND, &template.kind().to_string());
        }
        // An empty one would wipe what a provider has filled in.
        for at in ["/spec/controlPlaneEndpoint/host", "/spec/controlPlaneEndpoint/port"] {
            if object.at(at).is_some_and(is_zero) {
                object.cut(at);
            }
        }
        for (label, value) in self.marks() {
            object.set_label(label, value);
        }
        object
    }

    fn shape_control_plane(&self, group: &mut Group) {
        let template = group.get(&Part::Infrastructure).cloned();
        let Some(plane) = group.get_mut(&Part::Main) else { return };
        let is_former = self.has_former_contract(plane);
        let machine =
            if is_former { "/spec/machineTemplate" } else { "/spec/machineTemplate/spec" };

        // A template's own labels or annotations take the place of the others, as upstream has it.
        let metadata = self.metadata();
        let own = self.patterns[&Part::Main].template.value("/spec/template/metadata");
        for map in MAPS.into_iter().filter(|map| own[map].is_null()) {
            for (name, value) in metadata[map].entries("") {
                plane.put(&child(&format!("/metadata/{map}"), name), value.clone());
            }
        }

        plane.put("/spec/version", self.version);
        let mut set = |at: &str, value: Option<&Value>| {
            value.into_iter().for_each(|it| plane.put(at, it.clone()))
        };
        set("/spec/replicas", self.entry.get("replicas"));
        set("/spec/rollout/after", self.entry.at("/rollout/after"));
        for field in ["readinessGates", "taints"] {
            set(&child(machine, field), self.setting(&child("", field)));
        }
        for timeout in TIMEOUTS {
            let at = format!("/deletion/{timeout}TimeoutSeconds");
            let seconds = self.setting(&at);
            if is_former {
                let duration = seconds.and_then(Value::as_u64).map(|it| json!(go_duration(it)));
                set(&format!("{machine}/{timeout}Timeout"), duration.as_ref());
            } else {
                set(&format!("{machine}{at}"), seconds);
            }
        }

        let Some(template) = template else { return };
        let mut link = link(template.identity());
        if is_former {
            link.cut("/apiGroup");
            link["apiVersion"] = json!(template.api_version());
            link["namespace"] = json!(template.namespace());
        }
        plane.put(&child(machine, "infrastructureRef"), link);
        let unpatched = self.patterns[&Part::Main].template;
        let mut of_machines = json!({});
        lay_over(&mut of_machines, unpatched.value("/spec/template/spec/machineTemplate/metadata"));
        lay_over(&mut of_machines, &metadata);
        plane.put("/spec/machineTemplate/metadata", of_machines);
    }

    /// Whether the control plane has its machines' settings where the v1beta1 contract put them.
    fn has_former_contract(&self, plane: &Object) -> bool {
        let live = self.current.and_then(|group| group.get(&Part::Main));
        match live
            .filter(|live| live.version() == plane.version() && live.has("/spec/machineTemplate"))
        {
            Some(live) => !live.has("/spec/machineTemplate/spec"),
            None => plane.version() != "v1beta2" || plane.kind().name == "KThreesControlPlane",
        }
    }

    fn pool(&self, key: &Key, keys: &BTreeMap<Part, Key>) -> Object {
        let metadata = self.metadata();
        let link = |part: Part| keys.get(&part).map(link);
        let mut spec = without_empties(json!({
            "clusterName": self.cluster.name(),
            "template": {"metadata": metadata, "spec": {
                "clusterName": self.cluster.name(),
                "version": self.version,
                "bootstrap": {"configRef": link(Part::Bootstrap)},
                "infrastructureRef": link(Part::Infrastructure),
            }},
        }));

        let timeouts = TIMEOUTS.map(|timeout| format!("/deletion/{timeout}TimeoutSeconds"));
        let plain = ["/minReadySeconds", "/taints", "/readinessGates", "/failureDomain"];
        let of_machines = timeouts.iter().map(String::as_str).chain(plain);
        let mut settings: Vec<(String, Option<&Value>)> =
            of_machines.map(|at| (format!("/template/spec{at}"), self.setting(at))).collect();
        // `rollout` is taken whole, so a time alone discards the class's strategy.
        let rollout =
            self.entry.get("rollout").filter(|it| !is_zero(it)).or(self.class().get("rollout"));
        let others = [
            ("/replicas", self.entry.get("replicas")),
            ("/rollout", rollout),
            ("/failureDomains", self.setting("/failureDomains")),
            ("/deletion/order", self.setting("/deletion/order")),
            ("/remediation/maxInFlight", self.setting("/healthCheck/remediation/maxInFlight")),
        ];
        settings.extend(others.map(|(at, value)| (at.to_owned(), value)));

        let mut pool = Object::new(key, kinds::CORE_VERSION);
        pool.edit(|tree| lay_over(&mut tree["metadata"], &metadata));
        if key.kind == kinds::MACHINE_DEPLOYMENT {
            spec["selector"] = json!({"matchLabels": BTreeMap::from_iter(self.marks())});
        }
        pool.put("/spec", spec);
        for (at, value) in settings {
            value.into_iter().for_each(|value| pool.put(&format!("/spec{at}"), value.clone()));
        }
        pool
    }

    fn health_check(&self, target: &Key, group: &Group) -> Option<Object> {
        let own_label = match self.slot {
            Slot::ControlPlane if group.contains_key(&Part::Infrastructure) => {
                (names::CONTROL_PLANE, "")
            }
            Slot::Deployment(name) => (names::TOPOLOGY_DEPLOYMENT, name.as_str()),
            _ => return None,
        };
        let is_defined =
            |it: &&Value| ["checks", "remediation"].iter().any(|part| !is_zero(&it[part]));
        let settings = [self.entry, self.class()]
            .map(|side| &side["healthCheck"])
            .into_iter()
            .find(is_defined)?;
        if self.entry.value("/healthCheck/enabled") == false {
            return None;
        }

        let labels = BTreeMap::from([own_label, (names::TOPOLOGY_OWNED, "")]);
        let mut check = Object::new(
            &kinds::HEALTH_CHECK.key(&target.namespace, &target.name),
            kinds::CORE_VERSION,
        );
        check.set_label(names::TOPOLOGY_OWNED, "");
        check.set_label(names::CLUSTER_NAME, self.cluster.name());
        check.put(
            "/spec",
            json!({"clusterName": self.cluster.name(), "selector": {"matchLabels": labels}}),
        );
        for at in ["/checks", "/remediation/triggerIf", "/remediation/templateRef"] {
            check.mirror(&format!("/spec{at}"), settings.at(at));
        }
        if !check.has("/spec/checks/nodeStartupTimeoutSeconds") {
            check.put("/spec/checks/nodeStartupTimeoutSeconds", 600);
        }
        Some(check)
    }
}

pub fn link(key: &Key) -> Value {
    json!({"apiGroup": key.kind.group, "kind": key.kind.name, "name": key.name})
}

/// Adds the labels and annotations of `top` to those of `metadata`.
fn lay_over(metadata: &mut Value, top: &Value) {
    for map in MAPS {
        for (name, value) in top[map].entries("") {
            metadata[map][name] = value.clone();
        }
    }
}

/// Without nulls, and the maps that hold nothing else.
pub fn without_empties(value: Value) -> Value {
    let Value::Object(fields) = value else { return value };
    let inner = fields.into_iter().map(|(name, inner)| (name, without_empties(inner)));
    let is_said =
        |inner: &Value| !inner.is_null() && inner.as_object().is_none_or(|it| !it.is_empty());
    inner.filter(|(_, inner)| is_said(inner)).collect::<Map<String, Value>>().into()
}

fn go_duration(seconds: u64) -> String {
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, 0, seconds) => format!("{seconds}s"),
        (0, minutes, seconds) => format!("{minutes}m{seconds}s"),
        (hours, minutes, seconds) => format!("{hours}h{minutes}m{seconds}s"),
    }
}
