//! Flux's Kustomizations and HelmReleases.
//! One that points into this repository, or at an allowed chart, is replaced by what it makes.

mod exemptions;
mod kustomization;
mod release;
mod remote;
mod source;

use self::source::{explain, identify};
use super::Findings;
use super::appliers::Expansion;
use super::identity::Identity;
use super::inputs::{GIT_REPOSITORY, Inputs, key, target};
use super::parts::Reader;
use crate::desired::Manifest;
use crate::object::kinds::{FLUX_KUSTOMIZATION as KUSTOMIZATION, FLUX_RELEASE as RELEASE};
use crate::object::{Json, Key, Object};
use crate::source::Entry;

const DATA_SOURCES: [&str; 2] = ["/spec/postBuild/substituteFrom", "/spec/valuesFrom"];

/// Fields that say when and as whom Flux applies, and not what.
const HARMLESS: &[&str] = &[
    "decryption",
    "deletionPolicy",
    "dependsOn",
    "driftDetection",
    "force",
    "healthCheckExprs",
    "healthChecks",
    "install",
    "interval",
    "maxHistory",
    "persistentClient",
    "prune",
    "retryInterval",
    "rollback",
    "serviceAccountName",
    "storageNamespace",
    "suspend",
    "test",
    "timeout",
    "uninstall",
    "upgrade",
    "validation",
    "wait",
    "waitStrategy",
];

/// Whether Git has given the variables, the values and the chart's repository that it names.
pub fn is_ready(object: &Object, inputs: &Inputs) -> bool {
    let needs = DATA_SOURCES.into_iter().flat_map(|at| object.items(at));
    let mut keys = needs.filter_map(|need| target(object, need)).chain(remote::source(object));
    keys.all(|key| inputs.get(&key).is_some())
}

pub fn expand(reader: Reader, manifest: &Manifest, inputs: &Inputs) -> Expansion {
    let object = &manifest.object;
    let mut expansion = Expansion::default();
    let Expansion { part, kept, used } = &mut expansion;
    let found = folder(reader, manifest, inputs);
    used.0.extend(found.clone());

    let source = source(reader, object, inputs);
    if let Some((source, _)) = &source {
        // Its URL and ref decide what is read.
        inputs.read(reader, source, &mut Findings::default());
    }
    let is_own = source.as_ref().is_some_and(|(_, identity)| *identity == Identity::Own);
    let remote = remote::chart(reader, object, inputs, &mut part.findings);
    let is_allowed = remote.as_ref().is_some_and(|remote| reader.may_fetch(&remote.address));

    if object.has("/spec/kubeConfig") || !is_own && found.is_none() && !is_allowed {
        if let Some(folder) = found
            && object.is(&KUSTOMIZATION)
        {
            reader.survey(&folder, used, &mut Findings::default());
        } else if !object.has("/spec/kubeConfig") {
            let mend = remote.map_or_else(String::new, |it| {
                format!("; to render its chart, add {}", it.address.flag())
            });
            let message = format!(
                "it points outside this repository, so it is applied for Flux to carry out, and no \
                 preview shows what it makes{mend}"
            );
            part.findings.warnings.push(manifest.problem("", message));
        }
        kept.push(manifest.clone());
        return expansion;
    }

    if let Some((source, Identity::Doubtful(doubt))) = source.filter(|_| found.is_some()) {
        part.findings.errors.push(manifest.problem(pointers(object).0, explain(doubt, &source)));
        return expansion;
    }

    let known = if object.is(&RELEASE) { release::FIELDS } else { kustomization::FIELDS };
    for (field, _) in object
        .entries("/spec")
        .filter(|(field, _)| !known.iter().chain(HARMLESS).any(|known| known == field))
    {
        let message = format!(
            "Remuda does not carry out `spec.{field}`; remove it, or list the file and its folder \
             in .remudaignore"
        );
        part.findings.errors.push(manifest.problem(&format!("/spec/{field}"), message));
    }

    match (remote, found) {
        (Some(remote), _) => {
            release::expand(reader, manifest, remote.fetch(reader, manifest), inputs, used, part)
        }
        (None, Some(path)) if object.is(&RELEASE) => {
            let chart = release::in_repository(reader, object, &path, &mut part.findings);
            release::expand(reader, manifest, chart, inputs, used, part)
        }
        (None, Some(folder)) => {
            kustomization::expand(reader, manifest, &folder, inputs, used, part)
        }
        (None, None) => {
            let message = "there is no such folder in the repository; correct the path";
            part.findings.errors.push(manifest.problem(pointers(object).1, message))
        }
    }

    for made in &mut part.manifests {
        exemptions::pass_on(object, &mut made.object);
    }
    part.note_maker(key(object));
    expansion
}

/// Where an object names its source, and its folder in that.
fn pointers(object: &Object) -> (&'static str, &'static str) {
    if object.is(&RELEASE) {
        ("/spec/chart/spec/sourceRef", "/spec/chart/spec/chart")
    } else {
        ("/spec/sourceRef", "/spec/path")
    }
}

/// `None` for a source that is no GitRepository.
fn source(reader: Reader, object: &Object, inputs: &Inputs) -> Option<(Key, Identity)> {
    let named =
        target(object, object.at(pointers(object).0)?).filter(|it| it.kind == GIT_REPOSITORY)?;
    let identity = identify(reader, &named, inputs);
    Some((named, identity))
}

/// The folder of this repository, or the packaged chart in it, that it means or may mean.
pub fn folder(reader: Reader, manifest: &Manifest, inputs: &Inputs) -> Option<String> {
    let object = &manifest.object;
    source(reader, object, inputs).filter(|(_, identity)| *identity != Identity::Foreign)?;
    let (real, entry) =
        reader.snapshot.resolve(object.text(pointers(object).1).unwrap_or_default()).ok()??;
    (entry == Entry::Folder || object.is(&RELEASE) && real.ends_with(".tgz")).then_some(real)
}
