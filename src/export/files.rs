//! A live fleet as the files of a repository.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::api::view::ClusterView;
use crate::live::Live;
use crate::object::json::child;
use crate::object::managed_fields::FieldOwners;
use crate::object::normalize::normalize;
use crate::object::reference::{Role, references};
use crate::object::{Json, Key, Object, exemption, kinds, names};
use crate::plan::Agent;
use crate::plan::records::owner::owner;
use crate::plan::revision::Revision;
use crate::topology::variables::VARIABLES;

/// By path: a file for each cluster, and one for what a namespace's clusters share.
///
/// What is ejected is for other tools to apply.
/// They would wipe a Secret that has no values, so it has none at all.
pub fn files(live: &Live, agent: &Agent, is_ejected: bool) -> BTreeMap<String, Vec<Object>> {
    let mut users = gather(live, agent);
    let classes = if is_ejected { BTreeMap::new() } else { current_classes(live, &users) };
    users.retain(|key, _| !classes.contains_key(key));
    let names = if is_ejected { BTreeMap::new() } else { names_in_git(live, &users) };
    let mut files: BTreeMap<String, Vec<Object>> = BTreeMap::new();
    for (key, clusters) in users.iter().filter(|(key, _)| !is_ejected || key.kind != kinds::SECRET)
    {
        let Some(mut object) = live.get(key).map(|live| as_written(live, agent, is_ejected)) else {
            continue;
        };
        for reference in
            references(&object.clone()).iter().filter(|reference| reference.role == Role::Template)
        {
            if let Some(name) = names.get(&reference.target) {
                object.put(&reference.pointer, name.as_str());
            }
        }

        if let Some(name) = ClusterView(&object).class().and_then(|class| classes.get(&class)) {
            object.put(ClusterView::CLASS_NAME, name.as_str());
        }
        if let Some(name) = names.get(key) {
            object.put("/metadata/name", name.as_str());
        }
        let path = match Vec::from_iter(clusters)[..] {
            [only] => format!("{}.yaml", only.path()),
            // This sorts before the others, so that kubectl makes Namespaces first.
            _ if key.namespace.is_empty() => "0_shared.yaml".to_owned(),
            _ => format!("{}/0_shared.yaml", key.namespace),
        };
        files.entry(path).or_default().push(object);
    }
    files
}

/// What a person would have written, each with the Clusters that it serves.
fn gather(live: &Live, agent: &Agent) -> BTreeMap<Key, BTreeSet<Key>> {
    let is_made = |object: &Object| {
        let is_by_controller =
            object.controller().is_some_and(|parent| parent.kind != kinds::CLUSTER);
        is_by_controller
            || object.label(names::TOPOLOGY_OWNED).is_some() && !object.is(&kinds::CLUSTER)
    };
    let is_free = |object: &Object| owner(object).is_none() && !is_made(object);

    let is_root = |object: &Object| match object.kind() {
        _ if agent.owns(object) => Revision::of(object).is_none(),
        kind if kind.name == "ClusterResourceSet" => is_free(object),
        kind => {
            kind.group == kinds::CORE_GROUP
                && is_free(object)
                && object.cluster().is_some_and(|it| live.get(&it).is_some())
        }
    };
    let roots = live.all().filter(|(_, object)| is_root(object) && !object.is_terminating());
    let mut pending: Vec<(Key, Option<Key>)> =
        roots.map(|(key, object)| (key.clone(), object.cluster())).collect();

    let mut users: BTreeMap<Key, BTreeSet<Key>> = BTreeMap::new();
    while let Some((key, cluster)) = pending.pop() {
        let Some(object) = live.get(&key).filter(|object| agent.owns(object) || is_free(object))
        else {
            continue;
        };

        let is_new = !users.contains_key(&key);
        let clusters = users.entry(key.clone()).or_default();
        if cluster.clone().is_some_and(|cluster| clusters.insert(cluster)) || is_new {
            let targets = references(object)
                .iter()
                .filter(|it| it.pointer.starts_with("/spec") && it.target.kind != kinds::CLUSTER);
            pending.extend(
                targets.map(|reference| {
                    (live.catalog.scoped(reference.target.clone()), cluster.clone())
                }),
            );
            if key.namespace != "default" {
                pending.push((kinds::NAMESPACE.key("", &key.namespace), None));
            }
        }
    }
    users
}

/// The revisions of classes that have the content of the class which Git names, with that name.
fn current_classes(live: &Live, exported: &BTreeMap<Key, BTreeSet<Key>>) -> BTreeMap<Key, String> {
    let name = |key: &Key| {
        let revision = live.get(key)?;
        let class = live.get(&key.renamed(&Revision::of(revision)?.template))?;
        Some((key.clone(), class.name().to_owned())).filter(|_| class.spec() == revision.spec())
    };
    exported.keys().filter(|key| key.kind == kinds::CLUSTER_CLASS).filter_map(name).collect()
}

/// Where two revisions of one template are in use, both keep their live names.
fn names_in_git(live: &Live, exported: &BTreeMap<Key, BTreeSet<Key>>) -> BTreeMap<Key, String> {
    let mut claims: BTreeMap<Key, Vec<&Key>> = BTreeMap::new();
    for key in exported.keys() {
        let name = live
            .get(key)
            .and_then(|object| Revision::of(object))
            .map_or(key.name.clone(), |record| record.template);
        claims.entry(key.renamed(&name)).or_default().push(key);
    }

    claims
        .into_iter()
        .filter(|(_, keys)| keys.len() == 1)
        .map(|(declared, keys)| (keys[0].clone(), declared.name))
        .collect()
}

fn as_written(live: &Object, agent: &Agent, is_ejected: bool) -> Object {
    let entries = live.managed_fields();
    let owners = FieldOwners::of(&entries, &agent.field_manager());
    let mut object = Object::new(&live.key(), live.version());
    // kubectl removes whatever it once applied and is not given again.
    let is_wanted = |owners: &FieldOwners| {
        owners.is_ours() || owners.is_authored() && (is_ejected || !agent.owns(live))
    };

    // Some tool that Remuda does not know made it, so nothing tells its fields from a controller's.
    let is_unknown = !is_wanted(&owners);
    let mut fields =
        if is_unknown { live.tree().clone() } else { extract(live.tree(), &owners, &is_wanted) };
    let metadata = fields.cut("/metadata").unwrap_or_default();
    for (name, value) in fields.entries("") {
        object.put(&child("", name), value.clone());
    }

    for map in ["labels", "annotations"] {
        let is_tools = |name: &str| {
            name.contains(".toolkit.fluxcd.io/name")
                || name.starts_with("argocd.argoproj.io/tracking")
        };
        for (name, value) in
            metadata[map].entries("").filter(|(name, _)| agent.owns(live) || !is_tools(name))
        {
            object.put(&child(&format!("/metadata/{map}"), name), value.clone());
        }
    }

    for name in [
        names::REMEDIATIONS,
        names::RESUMED,
        names::EXPEDITE,
        names::EXPEDITED,
        names::ROLLOUTS,
        names::ROLLOUTS_PAUSED,
    ] {
        object.cut(&child("/metadata/annotations", name));
    }
    // Remuda names a class's default only to keep it.
    let mut variables = object.items(VARIABLES).to_vec();
    variables.retain(|variable| variable.get("value").is_some());
    object.mirror(VARIABLES, Some(&json!(variables)).filter(|_| !variables.is_empty()));

    if live.is(&kinds::SECRET) {
        object.cut("/data");
        object.annotate(exemption::FLUX_RECONCILE, "disabled");
    }

    // A server stores a null only where it means something.
    for pointer in
        normalize(&mut object).into_iter().filter(|pointer| !pointer.contains("/metadata/"))
    {
        object.put(&pointer, Value::Null);
    }

    if *object.value("/metadata/annotations") == json!({}) {
        object.cut("/metadata/annotations");
    }
    object
}

fn extract(
    value: &Value,
    owners: &FieldOwners,
    is_wanted: &impl Fn(&FieldOwners) -> bool,
) -> Value {
    let keep = |inner: &Value, owners: FieldOwners| {
        if is_wanted(&owners) { Some(extract(inner, &owners, is_wanted)) } else { None }
    };
    match value {
        Value::Object(fields) => fields
            .iter()
            .filter_map(|(name, inner)| Some((name.clone(), keep(inner, owners.field(name))?)))
            .collect(),
        Value::Array(items) => {
            items.iter().filter_map(|item| keep(item, owners.item(item))).collect()
        }
        _ => value.clone(),
    }
}
