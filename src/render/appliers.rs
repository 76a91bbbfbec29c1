//! Replaces the objects of Flux and Argo CD that point into this repository by what they make.
//!
//! They go in waves, outer ones first, since those patch the inner ones and give them their values.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use rayon::prelude::*;

use super::inputs::{Inputs, key};
use super::parts::{Part, Reader, Used};
use super::{argo, flux};
use crate::desired::Manifest;
use crate::object::{Key, Object, kinds};
use crate::source::path;

const MAX_OBJECTS: usize = 10_000;

/// What one of them comes to.
#[derive(Default)]
pub struct Expansion {
    pub part: Part,
    /// What is applied as it is, for its own controller.
    pub kept: Vec<Manifest>,
    /// The paths that nothing else is to read on its own.
    pub used: Used,
}

struct Pending {
    /// That of the part which it came in.
    path: Option<String>,
    inputs: Arc<BTreeSet<String>>,
    manifest: Manifest,
}

#[derive(Default)]
struct Resolver {
    inputs: Inputs,
    parts: Vec<Part>,
    pending: Vec<Pending>,
    done: BTreeMap<Key, Manifest>,
}

fn is_flux(object: &Object) -> bool {
    object.is(&kinds::FLUX_KUSTOMIZATION) || object.is(&kinds::FLUX_RELEASE)
}

fn is_applier(object: &Object) -> bool {
    is_flux(object)
        || object.is(&kinds::ARGO_APPLICATION)
        || object.is(&kinds::ARGO_APPLICATION_SET)
}

pub fn parts(reader: Reader) -> Vec<Part> {
    let Resolver { inputs, parts, .. } = Resolver::default().run(reader);

    // What one looked for may have been made by a later one, and Git counts before the cluster.
    let missed: BTreeSet<&Key> = parts.iter().flat_map(|part| &part.findings.missed).collect();
    match inputs.only(&missed) {
        Some(inputs) => Resolver { inputs, ..Resolver::default() }.run(reader).parts,
        None => parts,
    }
}

impl Resolver {
    fn run(mut self, reader: Reader) -> Self {
        let includes = reader.config.includes();
        let read = includes
            .par_iter()
            .enumerate()
            .map(|(index, it)| reader.snapshot.trace(|| reader.include(it, index)).0);
        for part in read.collect::<Vec<Vec<Part>>>().into_iter().flatten() {
            self.add(part);
        }

        while let Some(Pending { manifest, .. }) = self.pending.first() {
            if self.done.len() + self.pending.len() > MAX_OBJECTS {
                let message = format!(
                    "there are over {MAX_OBJECTS} objects of Flux and Argo CD, which is the limit; narrow the source"
                );
                self.fail(manifest.problem("", message));
                break;
            }

            let wave = self.next_wave(reader);
            let expand = |pending: &Pending| {
                let is_new = !self.done.contains_key(&key(&pending.manifest.object));
                is_new.then(|| expand(reader, pending, &self.inputs))
            };
            let expansions: Vec<Option<Expansion>> = wave.par_iter().map(expand).collect();

            let mut used = Used::default();
            for (Pending { path, manifest, .. }, expansion) in wave.into_iter().zip(expansions) {
                if !path.is_some_and(|path| used.covers(&path)) {
                    self.finish(manifest, expansion, &mut used);
                }
            }
            let is_free =
                |path: &Option<String>| !path.as_ref().is_some_and(|path| used.covers(path));
            self.parts.retain(|part| is_free(&part.path));
            self.pending.retain(|pending| is_free(&pending.path));
        }
        self
    }

    fn fail(&mut self, problem: crate::text::Problem) {
        self.parts.push_mut(Part::default()).findings.errors.push(problem);
    }

    fn add(&mut self, mut part: Part) {
        let is_wanted = |it: &Manifest| Inputs::takes(&it.object) || is_applier(&it.object);
        if part.manifests.iter().any(is_wanted) {
            let paths = Arc::new(part.inputs.clone());
            for manifest in part.manifests.iter().filter(|it| Inputs::takes(&it.object)) {
                self.inputs.insert(&manifest.object, &paths);
            }
            let appliers = part.manifests.extract_if(.., |it| is_applier(&it.object));
            self.pending.extend(appliers.map(|manifest| Pending {
                path: part.path.clone(),
                inputs: paths.clone(),
                manifest,
            }));
        }
        self.parts.push(part);
    }

    /// Those that are in no other's folder, and among them those whose inputs have been read.
    fn next_wave(&mut self, reader: Reader) -> Vec<Pending> {
        let folders = |Pending { manifest, .. }: &Pending| -> BTreeSet<String> {
            match is_flux(&manifest.object) {
                true => flux::folder(reader, manifest, &self.inputs).into_iter().collect(),
                false => argo::folders(reader, manifest),
            }
        };
        let folders: Vec<BTreeSet<String>> = self.pending.iter().map(folders).collect();
        let mut holders = HashMap::<&str, usize>::new();
        for folder in folders.iter().flatten() {
            *holders.entry(folder).or_default() += 1;
        }

        let rank = |(pending, own): (&Pending, &BTreeSet<String>)| {
            let is_held = |folder: &str| {
                holders.get(folder).is_some_and(|count| *count > own.contains(folder).into())
            };
            let is_inner = path::ancestors(pending.manifest.origin.file()).any(is_held);
            (is_inner, !flux::is_ready(&pending.manifest.object, &self.inputs))
        };
        let ranks: Vec<(bool, bool)> = self.pending.iter().zip(&folders).map(rank).collect();
        let first = ranks.iter().min();
        let mut ranks = ranks.iter();
        self.pending.extract_if(.., |_| ranks.next() == first).collect()
    }

    fn finish(&mut self, manifest: Manifest, expansion: Option<Expansion>, used: &mut Used) {
        let key = key(&manifest.object);
        if let Some(first) = self.done.get(&key) {
            // The Kustomization of `flux bootstrap` is among what it makes, and so is an app of apps.
            if first.object != manifest.object
                && first.origin.place("") != manifest.origin.place("")
            {
                self.fail(manifest.conflict_with(first));
            }
        } else if let Some(mut expansion) = expansion {
            used.0.append(&mut expansion.used.0);
            if !expansion.kept.is_empty() {
                let inputs = expansion.part.inputs.clone();
                self.parts.push(Part { manifests: expansion.kept, inputs, ..Part::default() });
            }
            self.add(expansion.part);
            self.done.insert(key, manifest);
        }
    }
}

fn expand(
    reader: Reader,
    Pending { manifest, inputs: behind, .. }: &Pending,
    inputs: &Inputs,
) -> Expansion {
    let reader = Reader { maker: Some(&manifest.object), ..reader };
    let (mut expansion, paths) = reader.snapshot.trace(|| match is_flux(&manifest.object) {
        true => flux::expand(reader, manifest, inputs),
        false => argo::expand(reader, manifest),
    });
    let own = key(&manifest.object);
    let errors = &mut expansion.part.findings.errors;
    if !is_flux(&manifest.object) && errors.iter().any(|error| error.object.is_none()) {
        let message = format!(
            "what it makes cannot be read, as the other errors say; if that is no part of a cluster, \
             leave it to Argo CD by listing {} under makesNoMachines in remuda.yaml",
            own.path()
        );
        errors.push(manifest.problem("", message));
    }
    expansion.part.inputs = paths.into_iter().chain(behind.iter().cloned()).collect();
    expansion
}
