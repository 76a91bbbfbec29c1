//! Overlays, built by the real kustomize.
//!
//! It runs on a copy of the files that the overlay names, so it can read nothing else.

mod paths;
mod stage;

pub use self::stage::{FILE_NAMES, Overlay};
use super::job::{Input, Output};
use super::program::Sandbox;
use super::substitute::substitute;
use super::{Findings, documents, sops};
use crate::desired::{Manifest, Origin};
use crate::object::Json;
use crate::text::Variables;
use crate::text::problem::Problem;
use crate::text::secrecy::scrub;

const ORIGIN: &str = "/metadata/annotations/config.kubernetes.io~1origin";

impl Overlay<'_> {
    /// Variables are substituted afterwards, as Flux does it.
    pub fn build(
        mut self,
        variables: Option<&Variables>,
        findings: &mut Findings,
    ) -> Vec<Manifest> {
        let is_sound = self.findings.errors.is_empty();
        findings.absorb(std::mem::take(&mut self.findings));
        if !is_sound {
            return Vec::new();
        }
        let Some((folder, top)) = &self.top else { return Vec::new() };

        let tidy = |text: &str| {
            self.secrets.iter().fold(self.with_real_paths(text), |text, it| scrub(&text, it))
        };
        let input =
            Input { files: &self.files, arguments: std::slice::from_ref(folder), variables };
        let output = self.reader.output_of(&input, findings, || {
            let text = Sandbox::with(&self.files)?.run("kustomize", &["build", folder], tidy)?;
            Ok(Output { text, is_repeatable: true })
        });
        let output = findings
            .attempt(output.map_err(|error| Problem::in_file(top.file(), format!("{error:#}"))));
        let mut built = Findings::default();
        let mut manifests = documents::read(
            "",
            &output.unwrap_or_default(),
            None,
            &sops::Keys::default(),
            &mut built,
        );

        findings.errors.extend(
            built.errors.into_iter().map(|error| Problem::in_file(top.file(), error.message)),
        );

        for manifest in &mut manifests {
            let note = manifest.object.cut(ORIGIN).unwrap_or_default();
            if *manifest.object.value("/metadata/annotations") == serde_json::json!({}) {
                manifest.object.cut("/metadata/annotations");
            }
            manifest.origin =
                self.origin_of(note.as_str().unwrap_or_default()).unwrap_or(top).clone();
            if let Some(variables) = variables {
                substitute(manifest, variables, &self.quoting, findings);
            }
        }
        manifests
    }

    fn origin_of(&self, staged: &str) -> Option<&Origin> {
        let (_, rest) = staged.rsplit_once(stage::MARK)?;
        self.origins
            .get(rest.split(|next: char| !next.is_ascii_digit()).next()?.parse::<usize>().ok()?)
    }

    fn with_real_paths(&self, message: &str) -> String {
        let is_gap = |next: char| next.is_whitespace() || "'\":".contains(next);
        let real = |word: &str| match self.origin_of(word) {
            Some(origin) => {
                format!("{}{}", origin.file(), &word[word.trim_end_matches(is_gap).len()..])
            }
            None => word.to_owned(),
        };
        message.split_inclusive(is_gap).map(real).collect()
    }
}
