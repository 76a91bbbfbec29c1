//! An Application's `kustomize` settings, which edit the overlay's own kustomization.

use serde_json::{Map, Value, json};

use super::application::Site;
use super::environment;
use crate::object::Json;
use crate::render::kustomize::Overlay;
use crate::render::parts::{Part, Used};
use crate::source::path;
use crate::text::Problem;

pub fn build(site: Site, settings: &Value, folder: &str, used: &mut Used, part: &mut Part) {
    let overlay = Overlay::edited(site.reader, folder, |kustomization| {
        edit(site, settings, folder, kustomization)
    });
    used.0.extend(overlay.used.iter().cloned());
    part.manifests = overlay.build(None, &mut part.findings);
}

fn edit(
    site: Site,
    settings: &Value,
    folder: &str,
    mut kustomization: Value,
) -> Result<Value, Problem> {
    for field in ["namePrefix", "nameSuffix", "namespace"] {
        if settings[field].as_str().is_some_and(|text| !text.is_empty()) {
            kustomization[field] = settings[field].clone();
        }
    }

    for text in settings.items("/images").iter().filter_map(Value::as_str) {
        set_by_name(&mut kustomization, "images", image(&environment::expand(site, text)?));
    }
    for entry in settings.items("/replicas") {
        let count = entry["count"].as_u64().or_else(|| entry.text("/count")?.parse().ok());
        let count = count.ok_or_else(|| {
            site.fault("/kustomize/replicas", "give each a whole number as its `count`")
        })?;
        set_by_name(&mut kustomization, "replicas", json!({"name": entry["name"], "count": count}));
    }

    let pairs = |field: &str, expands: bool| -> Result<Map<String, Value>, Problem> {
        let pair = |(name, value): (&String, &Value)| match value.as_str().filter(|_| expands) {
            Some(text) => Ok((name.clone(), environment::expand(site, text)?.into())),
            None => Ok((name.clone(), value.clone())),
        };
        settings[field].entries("").map(pair).collect()
    };
    let labels = pairs("commonLabels", true)?;
    if settings.flag("/labelWithoutSelector") && !labels.is_empty() {
        append(
            &mut kustomization,
            "labels",
            [json!({"pairs": labels, "includeTemplates": settings.flag("/labelIncludeTemplates")})],
        );
    } else {
        merge(&mut kustomization, "commonLabels", labels);
    }
    merge(
        &mut kustomization,
        "commonAnnotations",
        pairs("commonAnnotations", settings.flag("/commonAnnotationsEnvsubst"))?,
    );

    append(&mut kustomization, "patches", settings.items("/patches").iter().cloned());
    let is_wanted = |entry: &&Value| {
        let found =
            site.reader.snapshot.resolve(&path::child(folder, entry.as_str().unwrap_or_default()));
        let is_missing = settings.flag("/ignoreMissingComponents") && matches!(found, Ok(None));
        !is_missing && !kustomization.items("/components").contains(entry)
    };
    let components: Vec<Value> =
        settings.items("/components").iter().filter(is_wanted).cloned().collect();
    append(&mut kustomization, "components", components);
    Ok(kustomization)
}

fn append(kustomization: &mut Value, field: &str, more: impl IntoIterator<Item = Value>) {
    let all: Vec<Value> = kustomization[field].items("").iter().cloned().chain(more).collect();
    kustomization[field] = if all.is_empty() { Value::Null } else { all.into() };
}

fn merge(kustomization: &mut Value, field: &str, more: Map<String, Value>) {
    if !more.is_empty() {
        let own = kustomization[field].as_object().cloned().unwrap_or_default();
        kustomization[field] = own.into_iter().chain(more).collect();
    }
}

fn set_by_name(kustomization: &mut Value, field: &str, entry: Value) {
    if let Some(entries) = kustomization[field].as_array_mut() {
        entries.retain(|other| other["name"] != entry["name"]);
    }
    append(kustomization, field, [entry]);
}

/// From `[NAME=]IMAGE[:TAG][@DIGEST]`.
fn image(text: &str) -> Value {
    let (old, new) = text.split_once('=').map_or((None, text), |(old, new)| (Some(old), new));
    let (new, digest) =
        new.split_once('@').map_or((new, None), |(new, digest)| (new, Some(digest)));
    let tagged = new.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let (new, tag) = tagged.map_or((new, None), |(new, tag)| (new, Some(tag)));
    json!({"name": old.unwrap_or(new), "newName": old.map(|_| new), "newTag": tag, "digest": digest})
}
