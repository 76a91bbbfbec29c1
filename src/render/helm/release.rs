//! One run of `helm template`, with its values.

use std::cell::Cell;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::answers::{self, Answers, Calls};
use super::{Chart, FILE_NAME, Setting, VALUES};
use crate::desired::substitution::Substitution;
use crate::desired::{Manifest, Origin};
use crate::object::{Json, Object, names};
use crate::render::job::{Input, Output};
use crate::render::program::Sandbox;
use crate::render::{Findings, documents, read_text};
use crate::source::path;
use crate::text::problem::Problem;
use crate::text::secrecy::scrub;
use crate::text::{Variables, yaml};

const MOST_LOOKUPS: usize = 50;

#[derive(Default)]
pub struct Release {
    pub name: String,
    pub namespace: String,
    /// Later ones win.
    pub values: Vec<Value>,
    /// These win over all the values.
    pub settings: Vec<Setting>,
    /// The chart's own `values.yaml` is left out.
    pub replaces_defaults: bool,
    pub skips_crds: bool,
    /// These two take the place of the cluster's answers.
    pub kube_version: Option<String>,
    pub api_versions: Vec<String>,
    /// What variables, and values out of a Secret, did to `values`.
    pub substitution: Substitution,
}

impl Release {
    pub fn add_values(&mut self, values: Manifest) {
        self.substitution.absorb_values(&values);
        self.values.push(values.object.into());
    }
}

impl Chart<'_> {
    /// Variables reach a chart through its values, and never its templates or their output.
    pub fn default_release(
        &self,
        files: &[String],
        variables: Option<&Variables>,
        findings: &mut Findings,
    ) -> Release {
        let own = self.text(VALUES).filter(|_| {
            variables.is_some()
                && self.reader.snapshot.is_file(&path::child(&self.folder, "values.yaml"))
        });
        let mut release = Release {
            name: self.metadata.text("/name").unwrap_or_default().to_owned(),
            namespace: "default".to_owned(),
            replaces_defaults: own.is_some(),
            ..Release::default()
        };

        let own = own.map(|_| path::child(&self.folder, "values.yaml"));
        for file in own.iter().chain(files) {
            let text = findings.attempt(read_text(self.reader.snapshot, file));
            let keys = &self.reader.options.keys;
            if let Some(values) =
                text.and_then(|text| documents::values(file, &text, variables, keys, findings))
            {
                release.add_values(values);
            }
        }
        release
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

        let substitution = self.substitution(release);
        let output = self
            .template(release, findings)
            .map_err(|error| Problem::in_file(&file, format!("{error:#}")));
        let mut manifests = Vec::new();
        for chunk in yaml::split(&findings.attempt(output).unwrap_or_default()) {
            let source = chunk
                .text
                .lines()
                .find_map(|line| line.strip_prefix("# Source: ")?.split_once('/'));
            let template =
                source.map_or(file.clone(), |(_, inside)| path::child(&self.folder, inside));

            // The lines of the output are not those of the template, and may hold a secret value.
            let mut own = Findings::default();
            let keys = &self.reader.options.keys;
            let mut read = documents::read(&template, chunk.text, None, keys, &mut own);
            // A chart that sets a label twice installs all the same, and may not be the user's to mend.
            if !own.errors.is_empty()
                && let Ok(Some(tree)) = yaml::parse_leniently(chunk.text)
            {
                own = Findings::default();
                read = documents::read(
                    &template,
                    &yaml::emit(&tree.into_value()),
                    None,
                    keys,
                    &mut own,
                );
            }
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
        let mut substitution = release.substitution.clone();
        self.defaults.iter().flatten().for_each(|values| substitution.absorb_values(values));
        if !substitution.names_variables() {
            return None;
        }
        let sources = self.files.iter().filter(|(file, _)| file.starts_with("chart/"));
        for text in sources.filter_map(|(_, bytes)| str::from_utf8(bytes).ok()) {
            substitution.note_source(text);
        }
        Some(substitution.into())
    }

    fn template(&mut self, release: &Release, findings: &mut Findings) -> Result<Arc<str>> {
        ensure!(
            names::is_dns_subdomain(&release.name) && names::is_dns_label(&release.namespace),
            "a release's name and namespace take lower-case letters, digits and `-`; correct them"
        );
        let replaces_defaults = release.replaces_defaults || self.defaults.is_some();
        self.files.retain(|(file, _)| !replaces_defaults || file != VALUES);

        let management = self.reader.options.management.as_deref();
        let mut calls = Calls::default();
        let knows_apis = management.is_some() && release.api_versions.is_empty();
        let is_redirected = calls.redirect(&mut self.files, knows_apis, 0)?;

        // A values schema can name URLs and files, which helm would then read.
        let fixed = [
            "template",
            &release.name,
            "./chart",
            "--namespace",
            &release.namespace,
            "--skip-schema-validation",
        ];
        let mut arguments = Vec::from(fixed.map(str::to_owned));
        arguments.extend((!release.skips_crds).then(|| "--include-crds".to_owned()));
        let defaults = self.defaults.iter().flatten().map(|it| it.object.tree());
        for (index, values) in defaults.chain(&release.values).enumerate() {
            calls.note_values("its values", values);
            self.files.push((format!("values-{index}.yaml"), yaml::emit(values).into_bytes()));
            arguments.push(format!("--values=values-{index}.yaml"));
        }
        for setting in &release.settings {
            calls.note_text("its values", &setting.value);
            arguments.push(setting.argument(&mut self.files)?);
        }
        calls.check()?;

        let (mut version, mut apis) = (release.kube_version.clone(), release.api_versions.clone());
        if calls.asks_capabilities && (version.is_none() || apis.is_empty()) {
            if let Some(management) = management {
                let real =
                    management.capabilities().context("cannot answer the chart's .Capabilities")?;
                version.get_or_insert(real.0);
                apis = if apis.is_empty() { real.1 } else { apis };
            } else {
                let message = "without a cluster, the chart's .Capabilities are helm's defaults, so a sync may render it differently";
                findings
                    .warnings
                    .push(Problem::in_file(&path::child(&self.folder, FILE_NAME), message));
            }
        }
        arguments.extend(version.map(|version| format!("--kube-version={version}")));
        arguments.extend(apis.iter().map(|api| format!("--api-versions={api}")));

        let answers = is_redirected
            .then(|| Answers { apis: apis.into_iter().collect(), ..Answers::default() });
        findings.has_asked_the_cluster |=
            is_redirected || calls.asks_capabilities && management.is_some();
        let input = Input { files: &self.files, arguments: &arguments, variables: None };
        self.reader.output_of(&input, findings, || {
            self.run(release, &arguments, answers, calls.may_be_unstable)
        })
    }

    fn run(
        &self,
        release: &Release,
        arguments: &[String],
        mut answers: Option<Answers>,
        may_be_unstable: bool,
    ) -> Result<Output> {
        let sandbox = Sandbox::with(&self.files)?;
        let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
        let settings: Vec<&String> =
            release.settings.iter().map(|setting| &setting.value).collect();
        let values = Object::from(json!({"spec": release.values}));
        let single =
            Object::from(json!({"apiVersion": "v1", "kind": "Secret", "stringData": settings}));
        let asked = Cell::new(None);
        let run = || {
            sandbox.run("helm", &arguments, |message| {
                asked.set(answers::question(message));
                scrub(&scrub(message, &values), &single)
            })
        };

        for lookups in 0..=MOST_LOOKUPS {
            answers.iter().try_for_each(|it| sandbox.write(answers::FILE, &it.templates()))?;
            let outcome = run();
            let Some(((spelt, question), answers)) = asked.take().zip(answers.as_mut()) else {
                let output = outcome?;
                ensure!(
                    !may_be_unstable || output == run()?,
                    "the chart renders differently each time, which would change the fleet at every \
                     sync; give values in place of functions such as randAlphaNum, genCA and now"
                );
                return Ok(Output { text: output, is_repeatable: lookups == 0 });
            };

            let question = question
                .context("the chart calls `lookup` with something other than four strings")?;
            let call = format!(
                "the chart calls `lookup {}`",
                question.each_ref().map(|it| format!("{it:?}")).join(" ")
            );
            let Some(management) = &self.reader.options.management else {
                bail!(
                    "{call}, which needs a cluster; plan without --offline, or give the chart a value in its place"
                );
            };
            answers.lookups.insert(spelt, management.lookup(&question).context(call)?);
        }
        bail!("the chart calls `lookup` for over {MOST_LOOKUPS} objects, which is the limit")
    }
}
