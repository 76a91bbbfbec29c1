//! Reads what is below a path: plain files, kustomize overlays and Helm charts, each of them once.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::helm::{Chart, Release};
use super::kustomize::Overlay;
use super::walk::{Item, Walker};
use super::{Findings, Options, decode, documents, read_text};
use crate::desired::config::{Config, Include};
use crate::desired::{Manifest, sealed};
use crate::object::digest::digest;
use crate::object::kinds;
use crate::source::{MAX_FILE_BYTES, Snapshot, path};
use crate::text::Variables;
use crate::text::problem::Problem;

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub snapshot: &'a Snapshot,
    pub options: &'a Options,
    pub config: &'a Config,
}

/// What one file, overlay or chart gave.
/// A Flux object may yet claim its path, and then none of it counts.
#[derive(Default)]
pub struct Part {
    /// `None` for what nothing can claim.
    pub path: Option<String>,
    /// The paths that it depends on, as [`Snapshot::trace`] gives them.
    pub inputs: BTreeSet<String>,
    pub manifests: Vec<Manifest>,
    pub findings: Findings,
}

impl Part {
    /// Without the key, only the ciphertext tells that a patch or a generator's file was edited.
    pub fn note_encrypted_inputs(&mut self, snapshot: &Snapshot) {
        if !self.manifests.iter().any(|manifest| manifest.object.is(&kinds::SECRET)) {
            return;
        }

        let is_source = |file: &&String| self.manifests.iter().any(|it| it.origin.file() == *file);
        let others = self.inputs.iter().filter(|file| !is_source(file));
        let texts = others.filter_map(|file| decode(&snapshot.peek(file, MAX_FILE_BYTES)?));
        let encrypted: Vec<String> = texts.filter(|text| sealed::is_ciphertext(text)).collect();
        if encrypted.is_empty() {
            return;
        }

        let digest = digest(&encrypted.into(), 16);
        for manifest in &mut self.manifests {
            manifest.encrypted_inputs = Some(digest.clone());
        }
    }
}

/// The files and folders that something is made from.
#[derive(Default)]
pub struct Used(pub BTreeSet<String>);

impl Used {
    pub fn covers(&self, path: &str) -> bool {
        let above = path.match_indices('/').map(|(end, _)| &path[..end]);
        above.chain(["", path]).any(|folder| self.0.contains(folder))
    }
}

/// A file, overlay or chart that has been found, and has yet to be built.
pub struct Staged<'a> {
    pub path: String,
    pub prepared: Prepared<'a>,
    inputs: BTreeSet<String>,
}

/// A source format is a variant here, and one of [`Item`], by which the walk recognizes it.
pub enum Prepared<'a> {
    File,
    Overlay(Box<Overlay<'a>>),
    Chart(Box<Chart<'a>>),
}

impl Prepared<'_> {
    /// The other items that it is made from.
    fn used(&self) -> impl Iterator<Item = String> {
        let used = match self {
            Self::File => None,
            Self::Overlay(overlay) => Some(&overlay.used),
            Self::Chart(chart) => Some(&chart.used),
        };
        used.into_iter().flatten().cloned()
    }
}

impl<'a> Reader<'a> {
    pub fn include(self, include: &Include) -> Vec<Part> {
        let mut variables = self.options.variables.clone();
        variables.extend(include.variables.clone().unwrap_or_default());
        let is_on =
            !variables.is_empty() || include.variables.is_some() || self.options.has_variable_file;
        let variables = if is_on { Some(&variables) } else { None };

        let mut own = Part::default();
        let inside = |relative: &String| {
            path::join(&self.snapshot.path, relative).ok_or_else(|| {
                let message =
                    format!("include: {relative} leaves the repository; give a path inside it");
                Problem::in_file(&self.config.file, message)
            })
        };
        let Some(start) = own.findings.attempt(inside(&include.path)) else { return vec![own] };
        let Some(helm) = &include.helm else {
            return self.below(&start, variables, &mut Used::default());
        };

        let files: Vec<String> =
            helm.values.iter().filter_map(|file| own.findings.attempt(inside(file))).collect();
        let (manifests, inputs) = self.snapshot.trace(|| {
            let chart = Chart::stage(self, &start);
            let mut release = chart.default_release(&files, variables, &mut own.findings);
            release.name = helm.release.clone().unwrap_or(release.name);
            release.namespace = helm.namespace.clone().unwrap_or(release.namespace);
            chart.render(&release, &mut own.findings)
        });
        vec![Part { manifests, inputs, ..own }]
    }

    pub fn below(self, start: &str, variables: Option<&Variables>, used: &mut Used) -> Vec<Part> {
        let mut walk = Part { path: Some(start.to_owned()), ..Part::default() };
        let mut built: Vec<(Part, Option<String>)> = Vec::new();
        for staged in self.survey(start, used, &mut walk.findings) {
            if self.snapshot.is_exhausted() && built.last().is_some_and(|(it, _)| has_errors(it)) {
                break;
            }
            built.push(self.build(staged, variables));
        }

        // Only the snapshot is tied to this thread.
        let keys = &self.options.keys;
        let parse = |(mut part, text): (Part, Option<String>)| {
            if let Some((path, text)) = part.path.as_ref().zip(text) {
                part.manifests = documents::read(path, &text, variables, keys, &mut part.findings);
            }
            part
        };
        built.into_par_iter().map(parse).chain([walk]).collect()
    }

    /// For a plain file it returns the text too, which is yet to be parsed.
    fn build(self, staged: Staged, variables: Option<&Variables>) -> (Part, Option<String>) {
        let Staged { path, prepared, mut inputs } = staged;
        let mut findings = Findings::default();
        let mut text = None;

        let (manifests, more) = self.snapshot.trace(|| match prepared {
            Prepared::File => {
                text = findings.attempt(read_text(self.snapshot, &path));
                Vec::new()
            }
            Prepared::Overlay(overlay) => overlay.build(variables, &mut findings),
            Prepared::Chart(chart) => {
                let release: Release = chart.default_release(&[], variables, &mut findings);
                chart.render(&release, &mut findings)
            }
        });
        inputs.extend(more);
        (Part { path: Some(path), inputs, manifests, findings }, text)
    }

    /// The items below `start`, without those that another is made from.
    pub fn survey(self, start: &str, used: &mut Used, findings: &mut Findings) -> Vec<Staged<'a>> {
        let prepare = |(path, item): (String, Item)| {
            let (prepared, inputs) = self.snapshot.trace(|| match item {
                Item::File => Prepared::File,
                Item::Overlay => Prepared::Overlay(Overlay::stage(self, &path).into()),
                Item::Chart => Prepared::Chart(Chart::stage(self, &path).into()),
            });
            Staged { path, prepared, inputs }
        };
        let walked = Walker::new(self.snapshot, findings).items(start);
        let mut items: Vec<Staged> =
            walked.into_iter().filter(|(path, _)| *path != self.config.file).map(prepare).collect();

        // Only what is itself used by nothing counts, so that overlays in a circle do not hide each
        // other's error.
        let by_any: BTreeSet<String> = items.iter().flat_map(|it| it.prepared.used()).collect();
        let roots = items.iter().filter(|item| !by_any.contains(&item.path));
        let by_roots: BTreeSet<String> = roots.flat_map(|item| item.prepared.used()).collect();

        items.retain(|item| !by_roots.contains(&item.path));
        used.0.extend(by_roots);
        items
    }
}

fn has_errors(part: &Part) -> bool {
    !part.findings.errors.is_empty()
}
