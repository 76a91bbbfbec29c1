//! What a Flux HelmRelease makes of its chart.

use serde_json::{Value, json};

use super::Inputs;
use crate::desired::substitution::Substitution;
use crate::desired::{Manifest, sealed};
use crate::object::Json;
use crate::object::json::{from_dotted, leaves};
use crate::render::helm::{Chart, Release};
use crate::render::parts::{Part, Reader, Used};
use crate::render::{documents, read_text};
use crate::text::problem::Problem;
use crate::text::yaml;

pub const FIELDS: &[&str] = &["chart", "releaseName", "targetNamespace", "values", "valuesFrom"];

pub fn expand(
    reader: Reader,
    manifest: &Manifest,
    folder: &str,
    inputs: &Inputs,
    used: &mut Used,
    part: &mut Part,
) {
    let object = &manifest.object;
    let findings = &mut part.findings;
    let files = object.items("/spec/chart/spec/valuesFiles");
    let mut values = Vec::new();
    for file in files.iter().filter_map(Value::as_str) {
        if reader.snapshot.is_file(file)
            || !object.flag("/spec/chart/spec/ignoreMissingValuesFiles")
        {
            let text = findings.attempt(read_text(reader.snapshot, file));
            values.extend(
                text.and_then(|text| documents::values(file, &text, None, findings))
                    .map(|it| it.object.into()),
            );
        }
    }

    // A value for one path wins over the inline ones, which win over whole files.
    let mut single = Vec::new();
    let mut substitution = Substitution::default();
    substitution.absorb_values(manifest);

    for (index, source) in object.items("/spec/valuesFrom").iter().enumerate() {
        let fault =
            |message: String| manifest.problem(&format!("/spec/valuesFrom/{index}"), message);
        let name = source.text("/name").unwrap_or_default();
        let key = source.text("/valuesKey").unwrap_or("values.yaml");
        let Some(text) = inputs.data(object, source).and_then(|mut data| data.remove(key)) else {
            let problems = if source.flag("/optional") {
                &mut findings.warnings
            } else {
                &mut findings.errors
            };
            problems.push(fault(format!(
                "its values come from `{key}` of {name}, which is not in Git; commit that"
            )));
            continue;
        };

        let layers = if source["targetPath"].is_null() { &mut values } else { &mut single };
        let layer = findings.attempt(layer(&text, source.text("/targetPath"), fault));
        let strings = layer.iter().flat_map(|layer| leaves(layer, |_| source["kind"] == "Secret"));
        findings.confidential.extend(strings.map(|(_, text)| text.to_owned()));
        layers.extend(layer);
        if source["kind"] == "Secret" {
            substitution.values.insert(format!("{name}.{key}"), text);
        }
    }

    values.extend(object.spec().get("values").cloned().into_iter().chain(single));
    let target = object.text("/spec/targetNamespace");
    let default_name = target
        .map_or_else(|| object.name().to_owned(), |target| format!("{target}-{}", object.name()));
    let release = Release {
        name: object.text("/spec/releaseName").map_or(default_name, str::to_owned),
        namespace: target.map_or(super::key(object).namespace, str::to_owned),
        replaces_defaults: !files.is_empty(),
        values,
        substitution,
    };
    let chart = Chart::stage(reader, folder);
    used.0.extend(chart.used.iter().cloned());
    part.manifests = chart.render(&release, findings);
}

fn layer(
    text: &str,
    target: Option<&str>,
    fault: impl Fn(String) -> Problem,
) -> Result<Value, Problem> {
    if text.contains(sealed::PLACEHOLDER) {
        return Err(fault(format!("these values are encrypted; {}", sealed::KEY_ADVICE)));
    }
    let Some(target) = target else {
        let tree = yaml::parse(text).map_err(|error| {
            fault(format!("line {} of these values: {}", error.line, error.fault))
        })?;
        return Ok(tree.map_or(json!({}), yaml::Node::into_value));
    };

    if target.contains(['[', '\\']) {
        return Err(fault(
            "Remuda reads a targetPath of plain names only; give whole values instead".to_owned(),
        ));
    }

    // As `helm --set` types it.
    let typed = serde_json::from_str(text)
        .ok()
        .filter(|value: &Value| value.is_i64() || value.is_boolean() || value.is_string());
    let mut layer = json!({});
    layer
        .try_put(&from_dotted(target), typed.unwrap_or(text.into()))
        .map_err(|misfit| fault(misfit.to_string()))?;
    Ok(layer)
}
