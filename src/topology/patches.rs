//! A class's patches, applied to the templates of one slot.

use std::collections::BTreeSet;

use json_patch::PatchOperation;
use serde_json::{Value, json};

use super::blueprint::Pattern;
use super::objects::without_empties;
use super::template::{self, Failure};
use super::variables::VARIABLES;
use super::{Blueprint, Slot, Stall};
use crate::api::convert;
use crate::object::digest::digest;
use crate::object::json::{child, from_dotted, leaves};
use crate::object::{Json, Key, Object, names};

/// What went into the objects of a slot.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    /// The pointer of its part of the class.
    pub section: String,
    pub templates: BTreeSet<Key>,
    /// By their place in the class, whether or not they are enabled.
    pub patches: BTreeSet<usize>,
    pub doubts: Vec<Doubt>,
}

/// A patch that was left out, because Remuda cannot run it.
#[derive(Clone, Debug, PartialEq)]
pub struct Doubt {
    pub reason: String,
    /// A digest of all that it can read. While that stays the same, so does what it writes.
    pub inputs: String,
}

impl Trace {
    /// The names of the patches that reach the slot and mention this variable.
    pub fn readers<'a>(&self, class: &'a Object, variable: &str) -> Vec<&'a str> {
        let patches =
            self.patches.iter().filter_map(|index| class.items("/spec/patches").get(*index));
        patches
            .filter(|patch| may_read(patch, variable))
            .filter_map(|it| it.text("/name"))
            .collect()
    }
}

fn may_read(patch: &Value, name: &str) -> bool {
    let is_expression = |at: &str| at == "/enabledIf" || at.contains("/valueFrom/");
    let has_word = |text: &str| {
        text.split(|letter: char| !letter.is_alphanumeric() && !"_-".contains(letter))
            .any(|word| word == name)
            || template::reads_everything(text)
    };
    patch.has("/external") || leaves(patch, has_word).iter().any(|(at, _)| is_expression(at))
}

pub struct Patcher<'a> {
    class: &'a Object,
    cluster: &'a Object,
    slot: &'a Slot,
    worker_class: &'a str,
    /// The variables by name, `builtin` among them.
    data: Value,
    pub trace: Trace,
}

impl<'a> Patcher<'a> {
    pub fn new(
        blueprint: &Blueprint<'a>,
        cluster: &'a Object,
        slot: &'a Slot,
        entry: &'a Value,
        mut builtins: Value,
    ) -> Self {
        let mut data = json!({});
        for variable in cluster.items(VARIABLES).iter().chain(entry.items("/variables/overrides")) {
            data[variable.text("/name").unwrap_or_default()] = variable["value"].clone();
        }
        builtins["cluster"] = cluster_builtins(cluster);
        data["builtin"] = builtins;

        let worker_class = entry.text("/class").unwrap_or_default();
        Self { class: blueprint.class, cluster, slot, worker_class, data, trace: Trace::default() }
    }

    pub fn apply(&mut self, pattern: &Pattern) -> Result<Object, Stall> {
        self.trace.templates.insert(pattern.template.key());
        let mut template = pattern.template.clone();
        let is_converted = template.api_version() != pattern.api_version
            && convert::as_patches_see_v1beta1(&mut template, pattern.api_version);

        for (index, patch) in self.class.items("/spec/patches").iter().enumerate() {
            let selects = |(_, it): &(usize, &Value)| self.selects(&it["selector"], pattern);
            let definitions: Vec<(usize, &Value)> =
                patch.items("/definitions").iter().enumerate().filter(selects).collect();
            let is_external = patch.has("/external/generatePatchesExtension");
            if definitions.is_empty() && !is_external {
                continue;
            }

            self.trace.patches.insert(index);
            let name = patch.text("/name").unwrap_or_default();
            let mut patched = template.clone();
            match self.run(patch, &definitions, &mut patched, is_converted) {
                Ok(true) if is_external => {
                    self.doubt(patch, &template, format!("the patch `{name}` is an extension's"))
                }
                Ok(_) => template = patched,
                Err((_, Failure::Unsupported(what))) => {
                    self.doubt(
                        patch,
                        &template,
                        format!("the patch `{name}` uses {what}, which Remuda lacks"),
                    );
                }
                Err((at, failure)) => {
                    let message = format!(
                        "the patch `{name}` fails for {} of {}: {failure}",
                        self.slot,
                        self.cluster.identity()
                    );
                    return Err(Stall::new(
                        self.class,
                        &format!("/spec/patches/{index}{at}"),
                        message,
                    ));
                }
            }
        }

        if is_converted {
            // A strategy that is there already has the place that v1beta2 gives it.
            let rollout = template.cut("/spec/template/spec/rollout");
            let states_its_own = template.has("/spec/template/spec/rolloutStrategy");
            convert::to_v1beta2(&mut template);
            if let Some(rollout) = rollout.filter(|_| !states_its_own) {
                template.put("/spec/template/spec/rollout", rollout);
            }
        }
        // Nothing else of a patched template is kept.
        let mut kept = pattern.template.clone();
        for at in ["/spec/template/spec", "/spec/template/metadata"] {
            template.at(at).into_iter().for_each(|part| kept.put(at, part.clone()));
        }
        Ok(kept)
    }

    fn selects(&self, selector: &Value, pattern: &Pattern) -> bool {
        let resources = &selector["matchResources"];
        let fits = |name: &str| {
            name == self.worker_class
                || name.strip_prefix('*').is_some_and(|end| self.worker_class.ends_with(end))
                || name.strip_suffix('*').is_some_and(|start| self.worker_class.starts_with(start))
        };
        let names_it = |at: &str| resources.items(at).iter().filter_map(Value::as_str).any(fits);

        selector["apiVersion"] == pattern.api_version
            && selector["kind"] == *pattern.template.kind().name
            && match self.slot {
                Slot::Infrastructure => resources.flag("/infrastructureCluster"),
                Slot::ControlPlane => resources.flag("/controlPlane"),
                Slot::Deployment(_) => names_it("/machineDeploymentClass/names"),
                Slot::MachinePool(_) => names_it("/machinePoolClass/names"),
            }
    }

    /// Returns whether the patch is enabled. A failure comes with its pointer into the patch.
    fn run(
        &self,
        patch: &Value,
        definitions: &[(usize, &Value)],
        template: &mut Object,
        makes_parents: bool,
    ) -> Result<bool, (String, Failure)> {
        if let Some(condition) = patch.text("/enabledIf").filter(|text| !text.is_empty()) {
            let answer = template::value(condition, &self.data);
            if answer.map_err(|failure| ("/enabledIf".to_owned(), failure))? != true {
                return Ok(false);
            }
        }

        for (outer, definition) in definitions {
            for (inner, operation) in definition.items("/jsonPatches").iter().enumerate() {
                let place =
                    |failure| (format!("/definitions/{outer}/jsonPatches/{inner}"), failure);
                let value = self.value(operation).map_err(place)?;
                template
                    .edit(|tree| operate(tree, operation, value, makes_parents))
                    .map_err(place)?;
            }
        }
        Ok(true)
    }

    fn value(&self, operation: &Value) -> Result<Value, Failure> {
        if let Some(text) = operation.text("/valueFrom/template") {
            return template::value(text, &self.data);
        }
        let Some(path) = operation.text("/valueFrom/variable") else {
            return Ok(operation["value"].clone());
        };
        self.data.at(&from_dotted(path)).cloned().ok_or_else(|| {
            Failure::Wrong(format!("the variable `{path}` is not set; set it, or add `enabledIf`"))
        })
    }

    fn doubt(&mut self, patch: &Value, template: &Object, reason: String) {
        let mut data = self.data.clone();
        if let Some(variables) = data.as_object_mut() {
            variables.retain(|name, _| may_read(patch, name));
        }
        let owners: Vec<String> = data.entries("/builtin").map(|(name, _)| name.clone()).collect();
        for field in
            ["replicas", "metadata", "topology"].into_iter().filter(|it| !may_read(patch, it))
        {
            for owner in &owners {
                data.cut(&format!("/builtin/{owner}/{field}"));
            }
        }
        // It follows from the rest, and the name of the class from its revision.
        for at in ["class", "classRef"] {
            data.cut(&format!("/builtin/cluster/topology/{at}"));
        }
        for name in names::BOOKKEEPING {
            data.cut(&child("/builtin/cluster/metadata/annotations", name));
        }

        let inputs = digest(&json!([patch, without_empties(data), template.spec()]), 16);
        self.trace.doubts.push(Doubt { reason, inputs });
    }
}

fn operate(
    tree: &mut Value,
    operation: &Value,
    value: Value,
    makes_parents: bool,
) -> Result<(), Failure> {
    let path = operation.text("/path").unwrap_or_default();
    if makes_parents
        && operation["op"] == "add"
        && let Some((parent, last)) = path.rsplit_once('/')
        && !tree.has(parent)
        && !matches!(last, "-" | "0")
    {
        // At v1beta1 a server fills in empty maps that v1beta2 leaves out.
        tree.try_put(parent, json!({})).ok();
    }

    let wrong = |cause: &str| Failure::Wrong(format!("{path} {cause}"));
    if !path.starts_with("/spec")
        || !["add", "replace", "remove"].iter().any(|it| operation["op"] == *it)
    {
        return Err(wrong("is not patched by add, replace or remove below /spec; correct that"));
    }
    let step = json!({"op": operation["op"], "path": path, "value": value});
    let step: PatchOperation =
        serde_json::from_value(step).map_err(|_| wrong("is no JSON pointer"))?;
    json_patch::patch_unsafe(tree, &[step]).map_err(|_| match operation.text("/op") {
        Some("add") => wrong("has no parent in the template; write an empty one there"),
        _ => wrong("is not in the template; write it there, or use `add`"),
    })
}

fn cluster_builtins(cluster: &Object) -> Value {
    let class = cluster.value("/spec/topology/classRef");
    let namespace = class.text("/namespace").unwrap_or(cluster.namespace());
    let network = cluster.value("/spec/clusterNetwork");
    let mut builtins = json!({
        "name": cluster.name(),
        "namespace": cluster.namespace(),
        "uid": cluster.uid(),
        "metadata": {
            "labels": cluster.value("/metadata/labels"),
            "annotations": cluster.value("/metadata/annotations"),
        },
        "topology": {
            "version": cluster.value("/spec/topology/version"),
            "class": class["name"],
            "classNamespace": namespace,
            "classRef": {"name": class["name"], "namespace": namespace},
        },
        "network": {
            "serviceDomain": network["serviceDomain"],
            "services": network["services"]["cidrBlocks"],
            "pods": network["pods"]["cidrBlocks"],
        },
    });
    builtins["metadata"]["labels"][names::CLUSTER_NAME] = json!(cluster.name());
    builtins["metadata"]["labels"][names::TOPOLOGY_OWNED] = json!("");
    builtins.cut(&child("/metadata/annotations", names::LAST_APPLIED));
    without_empties(builtins)
}
