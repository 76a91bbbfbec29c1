//! A plan for programs. Fields may be added, but never removed or given another meaning.

use serde_json::{Value, json};

use crate::api::json::dotted;
use crate::api::{Key, Problem};
use crate::plan::Plan;

fn about(key: &Key, mut fields: Value) -> Value {
    for (name, value) in
        [("group", &*key.kind.group), ("kind", &key.kind.name), ("namespace", &key.namespace), ("name", &key.name)]
    {
        fields[name] = json!(value);
    }
    fields
}

fn problem(problem: &Problem) -> Value {
    let place = problem.place.as_ref();
    json!({"message": problem.summary(), "file": place.map(|place| &place.file), "line": place.and_then(|place| place.line)})
}

pub fn plan(plan: &Plan) -> Value {
    let objects = plan.changes.iter().map(|change| {
        let fields = change.fields.iter().map(|field| json!({"path": dotted(&field.pointer), "from": field.from, "to": field.to}));
        let place = change.place.as_ref();
        about(&change.key, json!({
            "action": change.action, "cause": change.cause, "replaces": change.replaces.as_ref().map(|old| &old.name),
            "fields": fields.collect::<Value>(), "file": place.map(|place| &place.file), "line": place.and_then(|place| place.line),
        }))
    });
    let pools = plan.pools.iter().map(|pool| {
        about(
            &pool.key,
            json!({
                "cluster": pool.cluster, "certainty": pool.certainty, "create": pool.create, "remove": pool.remove,
                "removals": pool.removals, "updateInPlace": pool.update_in_place, "leftBehind": pool.left_behind,
                "minAvailable": pool.min_available, "maxTotal": pool.max_total, "notes": pool.notes,
                "drain": pool.drain,
                "causes": pool.causes.iter().map(|cause| {
                    let place = cause.place.as_ref();
                    json!({"kind": cause.kind, "path": cause.field, "file": place.map(|it| &it.file), "line": place.and_then(|it| it.line)})
                }).collect::<Value>(),
            }),
        )
    });
    let held = plan.held.iter().map(|hold| {
        let (namespace, name) = hold.cluster.as_ref().map_or(("", ""), |cluster| (&cluster.namespace, &cluster.name));
        json!({"guard": hold.guard, "cluster": name, "namespace": namespace, "message": hold.message})
    });
    json!({
        "version": 1,
        "objects": objects.collect::<Value>(),
        "pools": pools.collect::<Value>(),
        "held": held.collect::<Value>(),
        "waiting": plan.waiting.iter().map(|waiting| about(&waiting.key, json!({"message": waiting.reason.to_string()}))).collect::<Value>(),
        "warnings": plan.warnings.iter().map(problem).collect::<Value>(),
        "errors": plan.errors.iter().map(problem).collect::<Value>(),
    })
}
