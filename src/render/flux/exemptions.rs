//! What a Flux object says to leave alone is marked so on each object that it makes, where the mark
//! outlasts it.

use serde_json::Value;

use crate::object::{Json, Key, Object, exemption, names};
use crate::render::inputs::key;

pub fn pass_on(flux: &Object, made: &mut Object) {
    let spec = flux.spec();
    if flux.flag("/spec/suspend") {
        made.annotate(exemption::FLUX_RECONCILE, "disabled");
    } else if made.kind().is_template() {
        return;
    } else if spec["prune"] == false {
        made.annotate(exemption::FLUX_PRUNE, "disabled");
    } else if spec["deletionPolicy"] == "Orphan" {
        made.annotate(names::OUTLIVES, &key(flux).path());
    }

    if matches!(spec["driftDetection"]["mode"].as_str(), Some("disabled" | "warn")) {
        made.annotate(exemption::FLUX_DRIFT, "disabled");
    }
    let rules = spec
        .items("/driftDetection/ignore")
        .iter()
        .filter(|rule| may_select(&rule["target"], made));
    let paths: Vec<&Value> = rules.flat_map(|rule| rule.items("/paths")).collect();
    if paths.iter().any(|path| *path == "") {
        made.annotate(exemption::FLUX_DRIFT, "disabled");
    } else if !paths.is_empty() {
        made.annotate(names::DRIFT_IGNORED, &serde_json::json!(paths).to_string());
    }
}

/// Selectors of labels and annotations are taken to match, which leaves more drift alone and
/// overwrites nothing.
fn may_select(target: &Value, object: &Object) -> bool {
    let Key { kind, namespace, name } = object.identity();
    let facts = [
        ("group", &*kind.group),
        ("version", object.version()),
        ("kind", &kind.name),
        ("namespace", namespace),
        ("name", name),
    ];
    facts.into_iter().all(|(field, fact)| {
        let pattern = target[field].as_str().filter(|pattern| !pattern.is_empty());
        pattern
            .and_then(|pattern| regex::Regex::new(&format!("^(?:{pattern})$")).ok())
            .is_none_or(|it| it.is_match(fact))
    })
}
