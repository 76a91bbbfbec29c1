//! Flux's Kustomizations and HelmReleases.
//! One that points into this repository is replaced by what it makes.

mod exemptions;
mod kustomization;
mod release;
mod source;

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use self::source::{Identity, identify};
use super::parts::{Part, Reader, Used};
use crate::desired::Manifest;
use crate::object::{Json, Key, Kind, Object, kinds};
use crate::source::{Entry, path};
use crate::text::Variables;
use crate::text::problem::Problem;

const KUSTOMIZATION: Kind = Kind::fixed("kustomize.toolkit.fluxcd.io", "Kustomization");
const RELEASE: Kind = Kind::fixed("helm.toolkit.fluxcd.io", "HelmRelease");
const REPOSITORY: Kind = Kind::fixed("source.toolkit.fluxcd.io", "GitRepository");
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
struct Inputs(BTreeMap<Key, Object>);

pub fn resolve(reader: Reader, mut parts: Vec<Part>) -> Vec<Part> {
    let (mut inputs, mut pending, mut own) = (Inputs::default(), Vec::new(), Part::default());
    let mut done: BTreeMap<Key, Manifest> = BTreeMap::new();
    parts.iter_mut().for_each(|part| sort_out(reader, part, &mut inputs, &mut pending));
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
        let mut made = expand(reader, &manifest, &inputs, &mut used);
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
    for manifest in &part.manifests {
        if [kinds::SECRET, kinds::CONFIG_MAP, REPOSITORY]
            .iter()
            .any(|kind| manifest.object.is(kind))
        {
            inputs.0.insert(key(&manifest.object), manifest.object.clone());
        }
        part.findings.errors.extend(argo_refusal(reader, manifest));
    }
    let is_flux = |manifest: &mut Manifest| {
        manifest.object.is(&KUSTOMIZATION) || manifest.object.is(&RELEASE)
    };
    pending.extend(
        part.manifests.extract_if(.., is_flux).map(|manifest| (part.path.clone(), manifest)),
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
        let mut needs = ["/spec/postBuild/substituteFrom", "/spec/valuesFrom"]
            .into_iter()
            .flat_map(|at| object.items(at));
        needs.all(|need| inputs.data(object, need).is_some())
    };
    let outer = || (0..pending.len()).filter(is_outer);
    outer().find(is_ready).or_else(|| outer().next()).or((!pending.is_empty()).then_some(0))
}

fn expand(reader: Reader, manifest: &Manifest, inputs: &Inputs, used: &mut Used) -> Part {
    let (object, mut part) = (&manifest.object, Part::default());
    let found = folder(reader, manifest, inputs);
    used.0.extend(found.clone());
    if is_left_to_flux(reader, manifest, inputs) {
        if let Some(folder) = found.filter(|_| object.is(&KUSTOMIZATION)) {
            reader.survey(&folder, used, &mut super::Findings::default());
        } else if object["spec"]["kubeConfig"].is_null() {
            let message = "it points outside this repository, so it is applied for Flux to carry out, and no preview shows what it makes";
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
            "Remuda does not carry out `spec.{field}`; remove it, or list the file and its folder in .remudaignore"
        );
        part.findings.errors.push(manifest.problem(&format!("/spec/{field}"), message));
    }
    match object.is(&RELEASE) {
        true => release::expand(reader, manifest, &folder, inputs, used, &mut part),
        false => kustomization::expand(reader, manifest, &folder, inputs, used, &mut part),
    }
    part.manifests.iter_mut().for_each(|made| exemptions::pass_on(object, &mut made.object));
    part.findings.kustomizations.extend(object.is(&KUSTOMIZATION).then(|| key(object).path()));
    part
}

/// Where an object names its source, and its folder in that.
fn pointers(object: &Object) -> (&'static str, &'static str) {
    match object.is(&RELEASE) {
        true => ("/spec/chart/spec/sourceRef", "/spec/chart/spec/chart"),
        false => ("/spec/sourceRef", "/spec/path"),
    }
}

/// It is for another cluster, or from another repository.
fn is_left_to_flux(reader: Reader, manifest: &Manifest, inputs: &Inputs) -> bool {
    let object = &manifest.object;
    let is_own =
        source(reader, object, inputs).is_some_and(|(_, identity)| identity == Identity::Own);
    !object["spec"]["kubeConfig"].is_null() || !is_own && folder(reader, manifest, inputs).is_none()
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
    let spec = object.at("/spec/template/spec").unwrap_or(&object["spec"]);
    let sources = spec.items("/sources").iter().chain(spec.get("source"));
    let is_ours = |path: &&str| path.contains("{{") || in_repository(reader, path).is_some();
    let is_application = object.api_version().starts_with("argoproj.io/")
        && object.kind().name.starts_with("Application");
    let path = sources
        .filter(|_| is_application)
        .filter_map(|source| source.text("/path"))
        .find(is_ours)?;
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
    /// The data of the Secret or ConfigMap that `reference` names.
    fn data(&self, user: &Object, reference: &Value) -> Option<Variables> {
        let source = self.0.get(
            &Kind::new("", reference.text("/kind")?)
                .key(&key(user).namespace, reference.text("/name")?),
        )?;
        let entries = |at: &'static str| {
            source
                .entries(at)
                .filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())))
        };
        let decoded = |(name, text): (String, String)| {
            let bytes = BASE64_STANDARD.decode(&text).ok().filter(|_| source.is(&kinds::SECRET));
            (name, bytes.map_or(text, |bytes| String::from_utf8_lossy(&bytes).into_owned()))
        };
        Some(entries("/data").map(decoded).chain(entries("/stringData")).collect())
    }
}
