//! What a Flux Kustomization makes of its folder.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::desired::{Manifest, Unread};
use crate::object::{Json, Key, kinds};
use crate::render::inputs::{Data, Inputs, target};
use crate::render::kustomize::Overlay;
use crate::render::parts::{Part, Prepared, Reader, Used};
use crate::render::{Findings, documents, read_text};
use crate::source::path;
use crate::text::{Problem, Variables};

pub const FIELDS: &[&str] = &[
    "commonMetadata",
    "components",
    "images",
    "namePrefix",
    "nameSuffix",
    "patches",
    "path",
    "postBuild",
    "sourceRef",
    "targetNamespace",
];

pub fn expand(
    reader: Reader,
    manifest: &Manifest,
    folder: &str,
    inputs: &Inputs,
    used: &mut Used,
    part: &mut Part,
) {
    let spec = manifest.object.spec();
    let read = |source: &Value| {
        let key = target(&manifest.object, source).unwrap_or_else(|| kinds::CONFIG_MAP.key("", ""));
        let data = inputs.data(reader, &key, &mut part.findings);
        (key, data)
    };
    let sources: Vec<(Key, Data)> =
        spec.items("/postBuild/substituteFrom").iter().map(read).collect();
    let variables = variables(reader, manifest, &sources, &mut part.findings);
    let is_always = spec["postBuild"]["substituteStrategy"] == "Always";
    let variables = if !variables.is_empty() || is_always || reader.options.has_variable_file {
        Some(&variables)
    } else {
        None
    };

    let mut settings = json!({});
    for field in ["images", "namePrefix", "nameSuffix", "patches", "targetNamespace"] {
        if let Some(value) = spec.get(field) {
            settings[field.replace("targetN", "n")] = value.clone();
        }
    }

    if let Some(components) = spec["components"].as_array() {
        settings["components"] =
            components.iter().filter_map(Value::as_str).map(|it| path::child(folder, it)).collect();
    }
    if settings == json!({}) {
        reader.below(folder, variables, used).into_iter().for_each(|made| part.absorb(made));
    } else {
        let items = reader.survey(folder, used, &mut part.findings).into_iter();
        let resources =
            items.filter(|it| is_resource(reader, &it.path, &it.prepared)).map(|it| it.path);
        settings["resources"] = resources.collect();
        let overlay = Overlay::of_settings(reader, settings, &manifest.origin);
        used.0.extend(overlay.used.iter().cloned());
        part.manifests = overlay.build(variables, &mut part.findings);
    }

    doubt_unread_sources(reader, manifest, sources, part);
    for made in &mut part.manifests {
        for map in ["labels", "annotations"] {
            for (name, value) in spec["commonMetadata"][map].entries("") {
                made.object.put(
                    &crate::object::json::child(&format!("/metadata/{map}"), name),
                    value.clone(),
                );
            }
        }
    }
}

/// Flux would read them from the cluster, and any variable that has no value here might have one
/// there.
fn doubt_unread_sources(
    reader: Reader,
    manifest: &Manifest,
    sources: Vec<(Key, Data)>,
    part: &mut Part,
) {
    let references = manifest.object.items("/spec/postBuild/substituteFrom").iter().enumerate();
    for ((index, source), (key, data)) in references.zip(sources) {
        match data {
            Data::InGit(_) | Data::InCluster(_) => continue,
            Data::Absent if source.flag("/optional") => continue,
            Data::Absent | Data::Unknown(_) => {}
        }
        let unset: BTreeSet<String> =
            part.manifests.iter().flat_map(Manifest::unset_variables).collect();
        let lack = match Vec::from_iter(unset).join(", ") {
            names if names.is_empty() => names,
            names => format!(", and may have a value for {names}"),
        };
        let message = format!(
            "its variables come from {}, which is {}{lack}; commit that, or pass them with \
             --var-file",
            key.name,
            data.lack()
        );
        let problem = manifest.problem(&format!("/spec/postBuild/substituteFrom/{index}"), message);

        let is_made_up_for = lack.is_empty()
            && (!reader.options.variables.is_empty() || reader.options.has_variable_file);
        match source.flag("/optional") {
            // About no one object, since it has to hold back all that the Kustomization makes.
            true if !lack.is_empty() => part
                .findings
                .unread
                .push(Unread { source: key, problem: Problem { object: None, ..problem } }),
            false if !is_made_up_for => part.findings.errors.push(problem),
            _ => part.findings.warnings.push(problem),
        }
    }
}

fn is_resource(reader: Reader, path: &str, item: &Prepared) -> bool {
    match item {
        Prepared::File => {
            let mut findings = Findings::default();
            let text = findings.attempt(read_text(reader.snapshot, path)).unwrap_or_default();
            documents::read(path, &text, None, &reader.options.keys, &mut findings);
            findings.skipped.is_empty() || !findings.errors.is_empty()
        }
        Prepared::Overlay(overlay) => !overlay.is_component(),
        Prepared::Chart(_) | Prepared::Kept(_) => false,
    }
}

fn variables(
    reader: Reader,
    manifest: &Manifest,
    sources: &[(Key, Data)],
    findings: &mut Findings,
) -> Variables {
    let object = &manifest.object;
    let mut variables = reader.options.variables.clone();
    for (key, source) in sources {
        let (Data::InGit(data) | Data::InCluster(data)) = source else { continue };
        // Flux takes line breaks out of these.
        for (name, value) in data.iter().map(|(name, value)| (name, value.replace('\n', ""))) {
            if key.kind == kinds::SECRET {
                findings.confidential.extend([data[name].clone(), value.clone()]);
            }
            // The operator's own stand in for the cluster's, also where there is no cluster.
            if matches!(source, Data::InGit(_)) || !reader.options.variables.contains_key(name) {
                variables.insert(name.clone(), value);
            }
        }
    }

    for (name, value) in object.entries("/spec/postBuild/substitute") {
        match value.as_str() {
            Some(text) => drop(variables.insert(name.clone(), text.replace('\n', ""))),
            None => {
                let at = crate::object::json::child("/spec/postBuild/substitute", name);
                findings.errors.push(manifest.problem(
                    &at,
                    format!("the value of {name} must be a string; put it in quotes"),
                ));
            }
        }
    }
    variables
}
