//! Labels and annotations that flow from a parent to its children, and go when the parent drops
//! them.

use serde_json::{Map, Value, json};

use crate::object::json::child;
use crate::object::{Json, Object, names};

const MAPS: [&str; 2] = ["labels", "annotations"];
/// These never go, so they need no record.
const PERMANENT: &[&str] =
    &[names::CLUSTER_NAME, names::DEPLOYMENT_NAME, names::SET_NAME, names::TEMPLATE_HASH];

fn record(object: &Object) -> Value {
    object
        .annotation(names::INHERITED)
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_default()
}

/// `metadata` has the `labels` and `annotations` that `object` should have from its parent.
pub fn inherit(object: &mut Object, metadata: &Value) {
    let before = record(object);
    let mut after = Map::new();
    for map in MAPS {
        let at = format!("/metadata/{map}");
        let had = before[map].items("").iter().filter_map(Value::as_str);
        for name in had.filter(|name| metadata[map].get(name).is_none()) {
            object.cut(&child(&at, name));
        }

        for (name, value) in metadata[map].entries("") {
            object.put(&child(&at, name), value.clone());
        }
        let names: Vec<&String> = metadata[map]
            .entries("")
            .map(|(name, _)| name)
            .filter(|name| !PERMANENT.contains(&name.as_str()))
            .collect();
        if !names.is_empty() {
            after.insert(map.to_owned(), json!(names));
        }
    }

    if after.is_empty() {
        object.cut(&child("/metadata/annotations", names::INHERITED));
    } else {
        object.annotate(names::INHERITED, &Value::Object(after).to_string());
    }
}

/// What `object` has from its own parent, to be handed on.
pub fn heritage(object: &Object) -> Value {
    let record = record(object);
    let mut metadata = json!({});
    for map in MAPS {
        let is_inherited = |name: &str| {
            PERMANENT.contains(&name) || record[map].items("").iter().any(|other| other == name)
        };
        for (name, value) in
            object.value("/metadata")[map].entries("").filter(|(name, _)| is_inherited(name))
        {
            metadata[map][name] = value.clone();
        }
    }
    metadata
}
