//! Argo CD's Applications and ApplicationSets.
//!
//! One that is for the management cluster, and points into this repository or at an allowed chart,
//! is replaced by what it makes. Any other is applied as it is, for Argo CD.

mod application;
mod environment;
mod exemptions;
mod files;
mod generators;
mod helm;
mod kustomize;
mod set;
mod source;
mod template;

use std::collections::BTreeSet;

use self::source::Location;
use super::appliers::Expansion;
use super::parts::Reader;
use crate::desired::Manifest;
use crate::object::kinds;

/// Those of this repository that it reads.
pub fn folders(reader: Reader, manifest: &Manifest) -> BTreeSet<String> {
    let applications = match manifest.object.is(&kinds::ARGO_APPLICATION_SET) {
        true => set::generate(reader, manifest, &mut Default::default()).unwrap_or_default(),
        false => vec![manifest.clone()],
    };
    let own = applications.iter().filter(|it| application::is_for_remuda(reader, &it.object));
    let sources = own.flat_map(|application| source::all(reader, &application.object));
    let folder = |source: source::Source| match source.location {
        Location::Folder(folder) => Some(folder),
        _ => None,
    };
    sources.filter_map(folder).collect()
}

pub fn expand(reader: Reader, manifest: &Manifest) -> Expansion {
    if manifest.object.is(&kinds::ARGO_APPLICATION_SET) {
        set::expand(reader, manifest)
    } else {
        application::expand(reader, manifest)
    }
}

/// Those of the `implied` that nothing has `declared`, each once.
pub fn namespaces(mut implied: Vec<Manifest>, declared: &[Manifest]) -> Vec<Manifest> {
    let declared = declared.iter().map(|it| &it.object).filter(|it| it.is(&kinds::NAMESPACE));
    let mut known: BTreeSet<String> = declared.map(|it| it.name().to_owned()).collect();
    implied.retain(|it| known.insert(it.object.name().to_owned()));
    implied
}
