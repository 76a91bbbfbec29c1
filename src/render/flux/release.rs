//! What a Flux HelmRelease makes of its chart.

use serde_json::{Value, json};

use crate::desired::{Manifest, sealed};
use crate::object::json::leaves;
use crate::object::{Json, Object};
use crate::render::helm::{Chart, Release, Setting};
use crate::render::inputs::{Data, Inputs, key, target};
use crate::render::parts::{Part, Reader, Used};
use crate::render::{Findings, documents, read_text};
use crate::text::problem::Problem;
use crate::text::yaml;

pub const FIELDS: &[&str] =
    &["chart", "chartRef", "releaseName", "targetNamespace", "values", "valuesFrom"];

pub fn in_repository<'a>(
    reader: Reader<'a>,
    release: &Object,
    path: &str,
    findings: &mut Findings,
) -> Chart<'a> {
    let mut chart = Chart::stage(reader, path);
    let files: Vec<String> = release.typed("/spec/chart/spec/valuesFiles").unwrap_or_default();
    let ignores_missing = release.flag("/spec/chart/spec/ignoreMissingValuesFiles");
    if !files.is_empty() {
        let read = |file: &String| {
            let text = findings.attempt(read_text(reader.snapshot, file))?;
            documents::values(file, &text, None, &reader.options.keys, findings)
        };
        let present = files.iter().filter(|file| reader.snapshot.is_file(file) || !ignores_missing);
        chart.replace_defaults(present.filter_map(read).collect());
    }
    chart
}

pub fn expand(
    reader: Reader,
    manifest: &Manifest,
    chart: Chart,
    inputs: &Inputs,
    used: &mut Used,
    part: &mut Part,
) {
    let object = &manifest.object;
    let findings = &mut part.findings;
    let namespace = object.text("/spec/targetNamespace");
    let default_name =
        namespace.map_or_else(|| object.name().to_owned(), |it| format!("{it}-{}", object.name()));
    let mut release = Release {
        name: object.text("/spec/releaseName").map_or(default_name, str::to_owned),
        namespace: namespace.map_or(key(object).namespace, str::to_owned),
        ..Release::default()
    };
    release.substitution.absorb_values(manifest);

    // A value for one path wins over the inline ones, which win over whole files.
    for (index, source) in object.items("/spec/valuesFrom").iter().enumerate() {
        let fault =
            |message: String| manifest.problem(&format!("/spec/valuesFrom/{index}"), message);
        let Some((name, text)) = read(reader, object, source, inputs, findings, fault) else {
            continue;
        };

        let is_secret = source["kind"] == "Secret";
        if text.contains(sealed::PLACEHOLDER) {
            findings
                .errors
                .push(fault(format!("these values are encrypted; {}", sealed::KEY_ADVICE)));
        } else if let Some(path) = source.text("/targetPath").filter(|path| !path.is_empty()) {
            let setting = setting(path, &text, source.flag("/literal"));
            findings.confidential.extend(
                [text.trim().to_owned(), setting.value.clone()].into_iter().filter(|_| is_secret),
            );
            release.settings.push(setting);
        } else {
            let tree = yaml::parse(&text).map_err(|error| {
                fault(format!("line {} of these values: {}", error.line, error.fault))
            });
            let layer = findings.attempt(tree).flatten().map_or(json!({}), yaml::Node::into_value);
            findings
                .confidential
                .extend(leaves(&layer, |_| is_secret).into_iter().map(|(_, text)| text.to_owned()));
            release.values.push(layer);
        }
        if is_secret {
            release.substitution.values.insert(name, text);
        }
    }
    release.values.extend(object.spec().get("values").cloned());

    used.0.extend(chart.used.iter().cloned());
    part.manifests = chart.render(&release, findings);
}

/// A name for the text that an entry of `valuesFrom` means, and that text.
fn read(
    reader: Reader,
    release: &Object,
    source: &Value,
    inputs: &Inputs,
    findings: &mut Findings,
    fault: impl Fn(String) -> Problem,
) -> Option<(String, String)> {
    let Some(holder) = target(release, source) else {
        findings.errors.push(fault("give it a `kind` and a `name`".to_owned()));
        return None;
    };
    let (name, field) = (&holder.name, source.text("/valuesKey").unwrap_or("values.yaml"));
    let data = inputs.data(reader, &holder, findings);
    let lack = match &data {
        Data::InGit(entries) | Data::InCluster(entries) => match entries.get(field) {
            Some(text) => return Some((format!("{name}.{field}"), text.clone())),
            None => "without that key".to_owned(),
        },
        lacking => lacking.lack(),
    };

    let problem =
        fault(format!("its values come from `{field}` of {name}, which is {lack}; commit that"));
    match data {
        _ if !source.flag("/optional") => findings.errors.push(problem),
        // An agent with more rights would read it.
        Data::Unknown(Some(_)) => findings.errors.push(problem),
        Data::Absent => {}
        _ => findings.warnings.push(problem),
    }
    None
}

/// Flux reads it as `helm --set` does, and in quotes as `--set-string` does.
fn setting(path: &str, text: &str, is_literal: bool) -> Setting {
    let is_quoted =
        ['"', '\''].iter().any(|quote| text.starts_with(*quote) && text.ends_with(*quote));
    match text {
        _ if is_literal => Setting::literal(path, text),
        _ if is_quoted => Setting::parsed(path, text.trim_matches(['"', '\'']), true),
        _ => Setting::parsed(path, text, false),
    }
}
