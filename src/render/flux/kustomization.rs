//! What a Flux Kustomization makes of its folder.

use serde_json::{Value, json};

use super::Inputs;
use crate::api::Json;
use crate::render::kustomize::Overlay;
use crate::render::parts::{Part, Prepared, Reader, Used};
use crate::render::{Findings, Manifest, Variables, documents, read_text};
use crate::source::path;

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

pub fn expand(reader: Reader, manifest: &Manifest, folder: &str, inputs: &Inputs, used: &mut Used, part: &mut Part) {
    let spec = &manifest.object["spec"];
    let variables = variables(reader, manifest, inputs, &mut part.findings);
    let variables = (!variables.is_empty()).then_some(&variables);
    let mut settings = json!({});
    for field in ["images", "namePrefix", "nameSuffix", "patches", "targetNamespace"] {
        spec.get(field).into_iter().for_each(|value| settings[field.replace("targetN", "n")] = value.clone());
    }
    if let Some(components) = spec["components"].as_array() {
        settings["components"] =
            components.iter().filter_map(Value::as_str).map(|it| path::child(folder, it)).collect();
    }
    if settings == json!({}) {
        for mut made in reader.below(folder, variables, used) {
            part.manifests.append(&mut made.manifests);
            part.findings.absorb(made.findings);
        }
    } else {
        let items = reader.survey(folder, used, &mut part.findings).into_iter();
        let resources = items.filter(|(path, item)| is_resource(reader, path, item)).map(|(path, _)| path);
        settings["resources"] = resources.collect();
        let overlay = Overlay::of_settings(reader, settings, &manifest.origin);
        used.0.extend(overlay.used.iter().cloned());
        part.manifests = overlay.build(variables, &mut part.findings);
    }
    for made in &mut part.manifests {
        for map in ["labels", "annotations"] {
            for (name, value) in spec["commonMetadata"][map].entries("") {
                made.object.put(&crate::api::json::child(&format!("/metadata/{map}"), name), value.clone());
            }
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
        Prepared::Chart(_) => false,
    }
}

fn variables(reader: Reader, manifest: &Manifest, inputs: &Inputs, findings: &mut Findings) -> Variables {
    let (object, mut variables) = (&manifest.object, reader.options.variables.clone());
    for (index, source) in object.items("/spec/postBuild/substituteFrom").iter().enumerate() {
        let Some(data) = inputs.data(object, source) else {
            let name = source.text("/name").unwrap_or_default();
            let message = format!(
                "its variables come from {name}, which is not in Git; commit that, or pass them with --var-file"
            );
            let is_needed = !source.flag("/optional") && reader.options.variables.is_empty();
            let problems = if is_needed { &mut findings.errors } else { &mut findings.warnings };
            problems.push(manifest.problem(&format!("/spec/postBuild/substituteFrom/{index}"), message));
            continue;
        };
        findings.confidential.extend(data.values().filter(|_| source["kind"] == "Secret").cloned());
        // Flux takes line breaks out of these.
        variables.extend(data.into_iter().map(|(name, value)| (name, value.replace('\n', ""))));
    }
    for (name, value) in object.entries("/spec/postBuild/substitute") {
        match value.as_str() {
            Some(text) => drop(variables.insert(name.clone(), text.replace('\n', ""))),
            None => {
                let at = crate::api::json::child("/spec/postBuild/substitute", name);
                findings
                    .errors
                    .push(manifest.problem(&at, format!("the value of {name} must be a string; put it in quotes")));
            }
        }
    }
    variables
}
