//! A Cluster's variables: their defaults, and whether they fit their class's schemas.

use std::collections::{BTreeMap, BTreeSet};

use kube_cel::{ErrorKind, Validator};
use serde_json::{Value, json};

use super::{Blueprint, Slot, Stall};
use crate::api::schema::Schema;
use crate::object::{Json, Object};
use crate::text::problem::suggestion;

pub const VARIABLES: &str = "/spec/topology/variables";
const SCHEMA: &str = "/schema/openAPIV3Schema";

/// CEL's crate counts no cost, so a rule that might run long is left to the server.
const MOST_CEL_STEPS: f64 = 1e6;

/// The pointers of its lists of values: the Cluster's own, then each pool's overrides.
fn lists(cluster: &Object) -> Vec<String> {
    let overrides =
        Slot::all(cluster).into_iter().map(|(_, at)| format!("{at}/variables/overrides"));
    [VARIABLES.to_owned()].into_iter().chain(overrides).collect()
}

/// The Cluster as a topology controller stores it.
pub fn defaulted(blueprint: &Blueprint, cluster: &Object) -> Object {
    let mut cluster = cluster.clone();
    for list in lists(&cluster) {
        let mut values = cluster.items(&list).to_vec();
        for (name, definition) in blueprint.variables() {
            let schema = definition.value(SCHEMA);
            if list == VARIABLES
                && schema.has("/default")
                && !values.iter().any(|value| value["name"] == name)
            {
                values.push(json!({"name": name, "value": schema["default"]}));
            }
            for value in values.iter_mut().filter(|value| value["name"] == name) {
                value["value"] = kube_cel::apply_defaults(schema, &value["value"]);
            }
        }
        if values != cluster.items(&list) {
            cluster.put(&list, values);
        }
    }
    cluster
}

/// Whether the class has this variable, or an extension of it may have.
pub fn is_defined(blueprint: &Blueprint, name: &str) -> bool {
    let discovers = |patch: &Value| patch.has("/external/discoverVariablesExtension");
    blueprint.variables().any(|(known, _)| known == name)
        || !blueprint.class.has("/status/variables")
            && blueprint.class.items("/spec/patches").iter().any(discovers)
}

/// `cluster` has its defaults. `earlier` is what it replaces, for the rules that use `oldSelf`.
pub fn check(
    blueprint: &Blueprint,
    cluster: &Object,
    earlier: Option<&Object>,
) -> Result<(), Stall> {
    let definitions: BTreeMap<&str, &Value> = blueprint.variables().collect();
    let own = |cluster: &Object, name: &str| -> Option<Value> {
        Some(cluster.items(VARIABLES).iter().find(|it| it["name"] == name)?["value"].clone())
    };

    for list in lists(cluster) {
        let mut seen = BTreeSet::new();
        for (index, variable) in cluster.items(&list).iter().enumerate() {
            let name = variable.text("/name").unwrap_or_default();
            let old = earlier.filter(|_| list == VARIABLES).and_then(|it| own(it, name));
            let fault = match definitions.get(name) {
                _ if !seen.insert(name) => Some("it is given twice; remove one".to_owned()),
                Some(it) => misfit(it.value(SCHEMA), &variable["value"], old.as_ref()),
                None if is_defined(blueprint, name) => None,
                None => {
                    let near = suggestion(name, definitions.keys().copied());
                    let mend =
                        if near.is_empty() { "; define it there, or remove it" } else { &near };
                    Some(format!("its ClusterClass has none of that name{mend}"))
                }
            };
            if let Some(fault) = fault {
                let message = format!("the variable `{name}`: {fault}");
                return Err(Stall::new(cluster, &format!("{list}/{index}"), message));
            }
        }
    }

    let is_missing =
        |(name, it): &(&&str, &&Value)| it.flag("/required") && own(cluster, name).is_none();
    match definitions.iter().find(is_missing) {
        Some((name, _)) => {
            let message = format!("its ClusterClass requires the variable `{name}`; add it");
            Err(Stall::new(cluster, VARIABLES, message))
        }
        None => Ok(()),
    }
}

fn misfit(schema: &Value, value: &Value, old: Option<&Value>) -> Option<String> {
    // Under a name, so that the messages have one, and the value is not taken for a resource.
    let schema = json!({"type": "object", "properties": {"value": schema}});
    let [new, old] = [Some(value), old].map(|it| it.map(|it| json!({"value": it})));
    let new = Object::from(new?);
    if let Some(fault) = Schema::complete(&schema).with_patterns().check(&new).into_iter().next() {
        return Some(fault.message);
    }
    if !is_cheap(&schema, new.tree()) {
        return None;
    }

    let errors = Validator::new().validate(&schema, new.tree(), old.as_ref()).err()?.into_vec();
    let broken = errors.into_iter().find(|error| error.kind == ErrorKind::ValidationFailure)?;
    // A rule's own message may quote the value.
    Some(format!("`{}` breaks the rule `{}`", broken.field_path, broken.rule.trim()))
}

/// Each macro in a rule may loop over all of the value, or over a list that the rule spells out.
fn is_cheap(schema: &Value, value: &Value) -> bool {
    let rules = crate::object::json::leaves(schema, |_| true);
    let size = value.to_string().len() as f64;
    let steps = |rule: &str| {
        let macros = [".all(", ".exists(", ".exists_one(", ".map(", ".filter("];
        let spaceless: String = rule.split_whitespace().collect();
        let loops: usize = macros.iter().map(|name| spaceless.matches(name).count()).sum();
        let items = size / 2.0 + rule.matches(',').count() as f64;
        if rule.contains("lists.range") { f64::MAX } else { items.powi(loops as i32) }
    };
    let is_cel = |at: &str| at.ends_with("/rule") || at.ends_with("/messageExpression");
    rules
        .iter()
        .filter(|(at, _)| is_cel(at))
        .all(|(_, rule)| rule.len() <= 4096 && steps(rule) <= MOST_CEL_STEPS)
}
