//! Reads what is below a path: plain files, kustomize overlays and Helm charts, each of them once.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::helm::{Chart, Release};
use super::kustomize::Overlay;
use super::walk::{Item, Walker};
use super::{Findings, Options, documents, read_text};
use crate::desired::Manifest;
use crate::desired::config::{Config, Include};
use crate::source::{Snapshot, path};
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
    pub manifests: Vec<Manifest>,
    pub findings: Findings,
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

/// An item whose inputs are known, and which has yet to be built.
pub enum Prepared<'a> {
    File,
    Overlay(Box<Overlay<'a>>),
    Chart(Box<Chart<'a>>),
}

impl Prepared<'_> {
    fn inputs(&self) -> impl Iterator<Item = String> {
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
        let variables = is_on.then_some(&variables);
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
        let chart = Chart::stage(self, &start);
        let mut release = chart.default_release(&files, variables, &mut own.findings);
        release.name = helm.release.clone().unwrap_or(release.name);
        release.namespace = helm.namespace.clone().unwrap_or(release.namespace);
        own.manifests = chart.render(&release, &mut own.findings);
        vec![own]
    }

    pub fn below(self, start: &str, variables: Option<&Variables>, used: &mut Used) -> Vec<Part> {
        let (mut parts, mut texts) = (Vec::new(), Vec::new());
        let mut walk = Part { path: Some(start.to_owned()), ..Part::default() };
        for (path, prepared) in self.survey(start, used, &mut walk.findings) {
            let (mut findings, mut text) = (Findings::default(), None);
            let manifests = match prepared {
                _ if self.snapshot.is_exhausted() && parts.last().is_some_and(has_errors) => break,
                Prepared::File => {
                    text = findings.attempt(read_text(self.snapshot, &path));
                    Vec::new()
                }
                Prepared::Overlay(overlay) => overlay.build(variables, &mut findings),
                Prepared::Chart(chart) => {
                    let release: Release = chart.default_release(&[], variables, &mut findings);
                    chart.render(&release, &mut findings)
                }
            };
            parts.push(Part { path: Some(path), manifests, findings });
            texts.push(text);
        }
        let keys = &self.options.keys;
        parts.par_iter_mut().zip(texts).for_each(|(Part { path, manifests, findings }, text)| {
            if let Some((path, text)) = path.as_ref().zip(text) {
                *manifests = documents::read(path, &text, variables, keys, findings);
            }
        });
        parts.push(walk);
        parts
    }

    /// The items below `start`, without those that another is made from.
    pub fn survey(
        self,
        start: &str,
        used: &mut Used,
        findings: &mut Findings,
    ) -> Vec<(String, Prepared<'a>)> {
        let prepare = |(path, item): (String, Item)| {
            let prepared = match item {
                Item::File => Prepared::File,
                Item::Overlay => Prepared::Overlay(Overlay::stage(self, &path).into()),
                Item::Chart => Prepared::Chart(Chart::stage(self, &path).into()),
            };
            (path, prepared)
        };
        let found = Walker::new(self.snapshot, findings).items(start);
        let mut items: Vec<_> =
            found.into_iter().filter(|(path, _)| *path != self.config.file).map(prepare).collect();
        let by_any: BTreeSet<String> = items.iter().flat_map(|(_, item)| item.inputs()).collect();
        // Only what is itself used by nothing counts, so that overlays in a circle do not hide each
        // other's error.
        let roots = items.iter().filter(|(path, _)| !by_any.contains(path));
        let inputs: BTreeSet<String> = roots.flat_map(|(_, item)| item.inputs()).collect();
        items.retain(|(path, _)| !inputs.contains(path));
        used.0.extend(inputs);
        items
    }
}

fn has_errors(part: &Part) -> bool {
    !part.findings.errors.is_empty()
}
