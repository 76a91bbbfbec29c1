//! Charts in the repository, rendered by the real helm.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

use super::parts::Reader;
use super::program::Sandbox;
use super::{Findings, documents, read_bytes, read_text};
use crate::desired::substitution::Substitution;
use crate::desired::{Manifest, Origin};
use crate::object::{Json, Object, names};
use crate::source::{Entry, path};
use crate::text::problem::Problem;
use crate::text::secrecy::scrub;
use crate::text::{Variables, yaml};

pub const FILE_NAME: &str = "Chart.yaml";
const VALUES: &str = "chart/values.yaml";
const MAX_DEPTH: usize = 16;

pub struct Chart<'a> {
    reader: Reader<'a>,
    folder: String,
    /// The folders of the charts that it depends on.
    pub used: BTreeSet<String>,
    metadata: Value,
    files: Vec<(String, Vec<u8>)>,
    findings: Findings,
}

pub struct Release {
    pub name: String,
    pub namespace: String,
    /// Later ones win.
    pub values: Vec<Value>,
    /// The chart's own `values.yaml` is left out.
    pub replaces_defaults: bool,
    /// What variables, and values out of a Secret, did to `values`.
    pub substitution: Substitution,
}

impl<'a> Chart<'a> {
    pub fn stage(reader: Reader<'a>, folder: &str) -> Self {
        let (used, files, findings) = Default::default();
        let mut chart = Self {
            reader,
            folder: folder.to_owned(),
            used,
            metadata: Value::Null,
            files,
            findings,
        };
        let metadata = chart.copy_chart(folder, "chart", 0);
        chart.metadata = chart.findings.attempt(metadata).unwrap_or_default();
        chart
    }

    /// Does what `helm dependency build` does for `file://`.
    /// Other dependencies have to be in `charts/`.
    fn copy_chart(&mut self, folder: &str, copy: &str, depth: usize) -> Result<Value, Problem> {
        let snapshot = self.reader.snapshot;
        let file = path::child(folder, FILE_NAME);
        let (metadata, origin) = Origin::parse(&file, &read_text(snapshot, &file)?)?;
        self.copy(folder, copy, depth)?;
        let mut seen = BTreeSet::new();

        for (index, dependency) in metadata.items("/dependencies").iter().enumerate() {
            let name = dependency.text("/name").unwrap_or_default();
            let fault = |message: String| {
                Problem::at(origin.place(&format!("/dependencies/{index}")), message)
            };
            let local = dependency.text("/repository").and_then(|url| url.strip_prefix("file://"));
            let found =
                local.and_then(|relative| snapshot.resolve(&path::join(folder, relative)?).ok()?);
            let vendored = format!("{copy}/charts/{name}");
            let is_vendored =
                self.files.iter().filter_map(|(file, _)| file.strip_prefix(&vendored)).any(
                    |rest| rest.starts_with('/') || rest.starts_with('-') && rest.ends_with(".tgz"),
                );

            self.used.extend(found.iter().map(|(real, _)| real.clone()));
            match found {
                _ if is_vendored || !seen.insert(name) => {}
                Some((real, Entry::Folder)) => drop(self.copy_chart(
                    &real,
                    &format!("{copy}/charts/local-{index}"),
                    depth + 1,
                )?),
                _ => {
                    return Err(fault(format!(
                        "the chart {name} is not in the repository, and Remuda downloads none; \
                         run `helm dependency build`, and commit charts/"
                    )));
                }
            }
        }
        Ok(metadata)
    }

    fn copy(&mut self, from: &str, to: &str, depth: usize) -> Result<(), Problem> {
        let snapshot = self.reader.snapshot;
        let fault = |error: anyhow::Error| Problem::in_file(from, format!("{error:#}"));
        if depth > MAX_DEPTH {
            return Err(Problem::in_file(
                from,
                format!("a chart goes in a circle here, or more than {MAX_DEPTH} deep; flatten it"),
            ));
        }

        match snapshot.resolve(from).map_err(fault)? {
            Some((real, Entry::Folder)) => {
                for name in snapshot.list(&real).map_err(fault)?.keys().filter(|name| {
                    !name.starts_with("._")
                        && !["", ".", ".."].contains(&name.as_str())
                        && !name.contains('/')
                }) {
                    self.copy(&path::child(&real, name), &format!("{to}/{name}"), depth + 1)?;
                }
            }
            _ => self.files.push((to.to_owned(), read_bytes(snapshot, from)?)),
        }
        Ok(())
    }

    /// Variables reach a chart through its values, and never its templates or their output.
    pub fn default_release(
        &self,
        files: &[String],
        variables: Option<&Variables>,
        findings: &mut Findings,
    ) -> Release {
        let defaults = path::child(&self.folder, "values.yaml");
        let own = if variables.is_some() && self.reader.snapshot.is_file(&defaults) {
            Some(defaults)
        } else {
            None
        };
        let read = |file: &String| {
            let text = findings.attempt(read_text(self.reader.snapshot, file))?;
            documents::values(file, &text, variables, findings)
        };
        let read: Vec<Manifest> = own.iter().chain(files).filter_map(read).collect();

        let mut substitution = Substitution::default();
        for values in &read {
            substitution.absorb_values(values);
        }

        Release {
            substitution,
            name: self.metadata.text("/name").unwrap_or_default().to_owned(),
            namespace: "default".to_owned(),
            replaces_defaults: own.is_some(),
            values: read.into_iter().map(|values| values.object.into()).collect(),
        }
    }

    pub fn render(mut self, release: &Release, findings: &mut Findings) -> Vec<Manifest> {
        let file = path::child(&self.folder, FILE_NAME);
        findings.absorb(std::mem::take(&mut self.findings));
        if self.metadata["type"] == "library"
            || !findings.errors.is_empty()
            || !findings.missing.is_empty()
        {
            findings.skipped.insert(file);
            return Vec::new();
        }

        let output =
            self.template(release).map_err(|error| Problem::in_file(&file, format!("{error:#}")));
        let mut manifests = Vec::new();
        let substitution = self.substitution(release);
        for chunk in yaml::split(&findings.attempt(output).unwrap_or_default()) {
            let source = chunk
                .text
                .lines()
                .find_map(|line| line.strip_prefix("# Source: ")?.split_once('/'));
            let template =
                source.map_or(file.clone(), |(_, inside)| path::child(&self.folder, inside));

            // The lines of the output are not those of the template, and may hold a secret value.
            let mut own = Findings::default();
            let read =
                documents::read(&template, chunk.text, None, &self.reader.options.keys, &mut own);
            findings.errors.extend(
                own.errors.into_iter().map(|error| Problem::in_file(&template, error.message)),
            );

            for mut manifest in read {
                manifest.origin = Origin::file_only(&template);
                manifest.origin.substitution.clone_from(&substitution);
                if !manifest.object.has("/metadata/namespace") {
                    manifest.object.put("/metadata/namespace", release.namespace.as_str());
                }
                match manifest.object.annotation("helm.sh/hook") {
                    Some(hook) if hook.starts_with("test") => {}
                    Some(_) => findings.warnings.push(
                        manifest.problem("", "Remuda runs no Helm hooks, so this is left out"),
                    ),
                    None => manifests.push(manifest),
                }
            }
        }
        manifests
    }

    /// Nothing tells which of a chart's objects a value has reached, or in what shape.
    fn substitution(&self, release: &Release) -> Option<Arc<Substitution>> {
        let mut substitution =
            Some(release.substitution.clone()).filter(Substitution::names_variables)?;
        let sources = self.files.iter().filter(|(file, _)| file.starts_with("chart/"));
        for text in sources.filter_map(|(_, bytes)| str::from_utf8(bytes).ok()) {
            substitution.note_source(text);
        }
        Some(substitution.into())
    }

    fn template(&mut self, release: &Release) -> anyhow::Result<String> {
        anyhow::ensure!(
            names::is_dns_subdomain(&release.name) && names::is_dns_label(&release.namespace),
            "a release's name and namespace take lower-case letters, digits and `-`; correct them"
        );
        self.files.retain(|(file, _)| !release.replaces_defaults || file != VALUES);

        let files: Vec<String> =
            (0..release.values.len()).map(|index| format!("values-{index}.yaml")).collect();
        self.files.extend(
            files
                .iter()
                .cloned()
                .zip(release.values.iter().map(|values| yaml::emit(values).into_bytes())),
        );

        // A values schema can name URLs and files, which helm would then read.
        let mut arguments =
            vec!["template", &release.name, "./chart", "--namespace", &release.namespace];
        arguments.extend(["--include-crds", "--skip-schema-validation"]);
        arguments.extend(files.iter().flat_map(|file| ["--values", file]));
        let sandbox = Sandbox::with(&self.files)?;
        let values = Object::from(json!({"spec": release.values}));
        let run = || sandbox.run("helm", &arguments, |message| scrub(message, &values));
        let output = run()?;
        anyhow::ensure!(
            output == run()?,
            "the chart renders differently each time, which would change the fleet at every sync; \
             give values in place of functions such as randAlphaNum, genCA and now"
        );
        Ok(output)
    }
}
