//! Flux's Kustomizations and HelmReleases.
//! One that points into this repository is replaced by what it makes.

mod exemptions;
mod kustomization;
mod release;
mod source;

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use self::source::{Identity, identify};
use super::parts::{Part, Reader, Used};
use crate::desired::Manifest;
use crate::object::kinds::{FLUX_KUSTOMIZATION as KUSTOMIZATION, FLUX_RELEASE as RELEASE};
use crate::object::{Json, Key, Kind, Object, kinds};
use crate::source::{Entry, path};
use crate::text::Variables;
use crate::text::problem::Problem;

const REPOSITORY: Kind = Kind::fixed("source.toolkit.fluxcd.io", "GitRepository");
const DATA_SOURCES: [&str; 2] = ["/spec/postBuild/substituteFrom", "/spec/valuesFrom"];
const MAX_OBJECTS: usize = 10_000;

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
    "wait",
    "waitStrategy",
];

/// The Secrets, ConfigMaps and GitRepositories that have been read so far.
#[derive(Default)]
struct Inputs {
    objects: BTreeMap<Key, Object>,
    /// The paths behind each of those, and behind each Kustomization and HelmRelease.
    paths: BTreeMap<Key, BTreeSet<String>>,
}

pub fn resolve(reader: Reader, mut parts: Vec<Part>) -> Vec<Part> {
    let mut inputs = Inputs::default();
    let mut pending = Vec::new();
    let mut own = Part::default();
    let mut done: BTreeMap<Key, Manifest> = BTreeMap::new();
    for part in &mut parts {
        sort_out(reader, part, &mut inputs, &mut pending);
    }

    while let Some(index) = next(reader, &pending, &inputs) {
        let (_, manifest) = pending.remove(index);
        let key = key(&manifest.object);
        if let Some(first) = done.get(&key) {
            // The Kustomization of `flux bootstrap` is among what it makes.
            if first.origin.place("") != manifest.origin.place("")
                && first.object != manifest.object
            {
                let message = format!(
                    "it is also declared at {}; remove or rename one",
                    first.origin.place("")
                );
                own.findings.errors.push(manifest.problem("", message));
            }
            continue;
        }

        if done.len() == MAX_OBJECTS {
            let message = format!(
                "there are over {MAX_OBJECTS} Flux objects, which is the limit; narrow the source"
            );
            own.findings.errors.push(manifest.problem("", message));
            break;
        }

        let mut used = Used::default();
        let (mut made, paths) =
            reader.snapshot.trace(|| expand(reader, &manifest, &inputs, &mut used));
        made.inputs = paths.into_iter().chain(inputs.paths_behind(&manifest.object)).collect();

        let is_claimed =
            |path: &Option<String>| path.as_ref().is_some_and(|path| used.covers(path));
        parts.retain(|part| !is_claimed(&part.path));
        pending.retain(|(path, _)| !is_claimed(path));
        // One that is left to Flux is applied as it is.
        let kept = made.manifests.extract_if(.., |other| {
            other.object == manifest.object && is_left_to_flux(reader, &manifest, &inputs)
        });
        own.manifests.extend(kept);
        sort_out(reader, &mut made, &mut inputs, &mut pending);
        parts.push(made);
        done.insert(key, manifest);
    }
    parts.push(own);
    parts
}

type Pending = Vec<(Option<String>, Manifest)>;

fn sort_out(reader: Reader, part: &mut Part, inputs: &mut Inputs, pending: &mut Pending) {
    let is_flux = |object: &Object| object.is(&KUSTOMIZATION) || object.is(&RELEASE);
    for manifest in &part.manifests {
        let object = &manifest.object;
        let is_input = [kinds::SECRET, kinds::CONFIG_MAP, REPOSITORY].contains(&object.kind());
        if is_input {
            inputs.objects.insert(key(object), object.clone());
        }
        if is_input || is_flux(object) {
            inputs.paths.insert(key(object), part.inputs.clone());
        }
        part.findings.errors.extend(argo_refusal(reader, manifest));
    }

    pending.extend(
        part.manifests
            .extract_if(.., |it| is_flux(&it.object))
            .map(|manifest| (part.path.clone(), manifest)),
    );
}

/// Outer ones first, since they patch the inner ones; then those whose variables and values have
/// been read.
fn next(reader: Reader, pending: &Pending, inputs: &Inputs) -> Option<usize> {
    let folders: Vec<Option<String>> =
        pending.iter().map(|(_, manifest)| folder(reader, manifest, inputs)).collect();
    let is_outer = |index: &usize| {
        let holds =
            |folder: &String| path::below(folder, pending[*index].1.origin.file()).is_some();
        !folders
            .iter()
            .enumerate()
            .any(|(other, folder)| other != *index && folder.as_ref().is_some_and(holds))
    };

    let is_ready = |index: &usize| {
        let object = &pending[*index].1.object;
        let mut needs = DATA_SOURCES.into_iter().flat_map(|at| object.items(at));
        needs.all(|need| inputs.data(object, need).is_some())
    };
    let outer = || (0..pending.len()).filter(is_outer);
    outer().find(is_ready).or_else(|| outer().next()).or((0..pending.len()).next())
}

fn expand(reader: Reader, manifest: &Manifest, inputs: &Inputs, used: &mut Used) -> Part {
    let object = &manifest.object;
    let mut part = Part::default();
    let found = folder(reader, manifest, inputs);
    used.0.extend(found.clone());

    if is_left_to_flux(reader, manifest, inputs) {
        if let Some(folder) = found
            && object.is(&KUSTOMIZATION)
        {
            reader.survey(&folder, used, &mut super::Findings::default());
        } else if !object.has("/spec/kubeConfig") {
            let message = "it points outside this repository, so it is applied for Flux to carry out, and no \
                 preview shows what it makes";
            part.findings.warnings.push(manifest.problem("", message));
        }
        part.manifests.push(manifest.clone());
        return part;
    }

    let Some(folder) = found else {
        part.findings.errors.push(manifest.problem(
            pointers(object).1,
            "there is no such folder in the repository; correct the path",
        ));
        return part;
    };

    if let Some((source, Identity::Doubtful(doubt))) = source(reader, object, inputs) {
        part.findings.errors.push(manifest.problem(pointers(object).0, doubt.explain(&source)));
        return part;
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

    if object.is(&RELEASE) {
        release::expand(reader, manifest, &folder, inputs, used, &mut part)
    } else {
        kustomization::expand(reader, manifest, &folder, inputs, used, &mut part)
    }

    for made in &mut part.manifests {
        exemptions::pass_on(object, &mut made.object);
    }
    if object.is(&KUSTOMIZATION) {
        part.findings.kustomizations.insert(key(object).path());
    }
    part
}

/// Where an object names its source, and its folder in that.
fn pointers(object: &Object) -> (&'static str, &'static str) {
    if object.is(&RELEASE) {
        ("/spec/chart/spec/sourceRef", "/spec/chart/spec/chart")
    } else {
        ("/spec/sourceRef", "/spec/path")
    }
}

/// It is for another cluster, or from another repository.
fn is_left_to_flux(reader: Reader, manifest: &Manifest, inputs: &Inputs) -> bool {
    let object = &manifest.object;
    let is_own =
        source(reader, object, inputs).is_some_and(|(_, identity)| identity == Identity::Own);
    object.has("/spec/kubeConfig") || !is_own && folder(reader, manifest, inputs).is_none()
}

/// `None` for a source that is no GitRepository.
fn source(reader: Reader, object: &Object, inputs: &Inputs) -> Option<(Key, Identity)> {
    let source =
        object.at(pointers(object).0).filter(|source| source["kind"] == *REPOSITORY.name)?;
    let named = REPOSITORY
        .key(source.text("/namespace").unwrap_or(&key(object).namespace), source.text("/name")?);
    let identity = identify(reader, &named, inputs);
    Some((named, identity))
}

/// The folder of this repository that it means, or may mean.
fn folder(reader: Reader, manifest: &Manifest, inputs: &Inputs) -> Option<String> {
    let object = &manifest.object;
    source(reader, object, inputs).filter(|(_, identity)| *identity != Identity::Foreign)?;
    in_repository(reader, object.text(pointers(object).1).unwrap_or_default())
}

fn in_repository(reader: Reader, path: &str) -> Option<String> {
    match reader.snapshot.resolve(path) {
        Ok(Some((real, Entry::Folder))) => Some(real),
        _ => None,
    }
}

fn argo_refusal(reader: Reader, manifest: &Manifest) -> Option<Problem> {
    let object = &manifest.object;
    if !object.api_version().starts_with("argoproj.io/")
        || !object.kind().name.starts_with("Application")
    {
        return None;
    }

    let spec = object.at("/spec/template/spec").unwrap_or(object.spec());
    let sources = spec.items("/sources").iter().chain(spec.get("source"));
    let is_ours = |path: &&str| path.contains("{{") || in_repository(reader, path).is_some();
    let path = sources.filter_map(|source| source.text("/path")).find(is_ours)?;
    let message = format!(
        "Argo CD would build {path} with settings that Remuda does not read; \
         name the folder under `include` in remuda.yaml, and leave this file out"
    );
    Some(manifest.problem("", message))
}

fn key(object: &Object) -> Key {
    object.kind().key(
        if object.namespace().is_empty() { "default" } else { object.namespace() },
        object.name(),
    )
}

impl Inputs {
    /// Those of a Flux object itself, and of the objects that it names.
    fn paths_behind(&self, object: &Object) -> Vec<String> {
        let own = key(object);
        let lists = DATA_SOURCES.into_iter().flat_map(|at| object.items(at));
        let named = lists.chain(object.at(pointers(object).0)).filter_map(|reference| {
            let name = reference.text("/kind")?;
            let kind = if name == REPOSITORY.name { REPOSITORY } else { Kind::new("", name) };
            let namespace = reference.text("/namespace").unwrap_or(&own.namespace);
            Some(kind.key(namespace, reference.text("/name")?))
        });

        let keys = named.chain([own.clone()]);
        keys.filter_map(|key| self.paths.get(&key)).flatten().cloned().collect()
    }

    /// The data of the Secret or ConfigMap that `reference` names.
    fn data(&self, user: &Object, reference: &Value) -> Option<Variables> {
        let source = self.objects.get(
            &Kind::new("", reference.text("/kind")?)
                .key(&key(user).namespace, reference.text("/name")?),
        )?;
        let entries = |at: &'static str| {
            source
                .entries(at)
                .filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())))
        };

        let decoded = |(name, text): (String, String)| match BASE64_STANDARD.decode(&text) {
            Ok(bytes) if source.is(&kinds::SECRET) => {
                (name, String::from_utf8_lossy(&bytes).into_owned())
            }
            _ => (name, text),
        };
        Some(entries("/data").map(decoded).chain(entries("/stringData")).collect())
    }
}
