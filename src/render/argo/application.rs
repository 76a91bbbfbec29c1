//! What one Application makes of its sources.

use std::collections::BTreeSet;

use serde_json::Value;

use super::source::{self, Location, Source};
use super::{exemptions, files, helm, kustomize};
use crate::desired::Manifest;
use crate::object::digest::digest;
use crate::object::json::{is_zero, overlay};
use crate::object::{Json, Key, Object};
use crate::plan::dependencies::appliers::targets_another_cluster;
use crate::render::appliers::Expansion;
use crate::render::helm::{self as charts, Chart};
use crate::render::inputs::key;
use crate::render::kustomize::FILE_NAMES;
use crate::render::parts::{Part, Reader, Staged, Used};
use crate::render::walk::{Manner, Walker};
use crate::render::{Findings, decode, read_text};
use crate::source::{MAX_FILE_BYTES, path};
use crate::text::Problem;

const SKIP_FILE: &str = "+argocd:skip-file-rendering";

/// One source that is being rendered.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub reader: Reader<'a>,
    pub application: &'a Manifest,
    pub source: &'a Source,
    /// All of the Application's.
    pub sources: &'a [Source],
}

impl Site<'_> {
    /// `pointer` is inside the source.
    pub fn fault(&self, pointer: &str, message: impl Into<String>) -> Problem {
        self.application.problem(&format!("{}{pointer}", self.source.pointer), message)
    }
}

pub fn is_for_management(reader: Reader, application: &Object) -> bool {
    let mut destinations = ["/spec/destination/server", "/spec/destination/name"]
        .into_iter()
        .filter_map(|at| application.text(at));
    !targets_another_cluster(application)
        || destinations.any(|it| reader.config.is_management_cluster(it))
}

/// For an object that is left to Argo CD with these paths. If they hold anything of Cluster API's,
/// its destination may well be the management cluster under another name.
pub fn doubt_destination(
    reader: Reader,
    kept: &mut Manifest,
    used: &Used,
    findings: &mut Findings,
) {
    let files =
        used.0.iter().flat_map(|path| files::tracked(reader.snapshot, path).unwrap_or_default());
    let texts: Vec<String> =
        files.filter_map(|file| decode(&reader.snapshot.peek(&file, MAX_FILE_BYTES)?)).collect();
    if texts.iter().any(|text| text.contains("cluster.x-k8s.io/v"))
        && !reader.config.makes_no_machines(&key(&kept.object))
    {
        let message = "it is left to Argo CD, and its files have objects of Cluster API; if its \
                       destination is the management cluster, list that under `managementCluster` in \
                       remuda.yaml, or else list this under makesNoMachines";
        findings.warnings.push(kept.problem("", message));
        kept.unseen_inputs =
            Some(digest(&serde_json::json!([kept.unseen_inputs, kept.object, texts]), 16));
    }
}

pub fn is_for_remuda(reader: Reader, application: &Object) -> bool {
    is_for_management(reader, application) && !reader.config.makes_no_machines(&key(application))
}

pub fn expand(reader: Reader, manifest: &Manifest) -> Expansion {
    let reader = Reader { maker: Some(&manifest.object), ..reader };
    let sources = source::all(reader, &manifest.object);
    let is_here = |source: &Source| match &source.location {
        Location::Folder(_) | Location::Missing(_) => true,
        Location::Doubtful(..) => source.settings.has("/path"),
        Location::Chart(address) => reader.may_fetch(address),
        Location::Values | Location::Foreign => false,
    };
    if !is_for_remuda(reader, &manifest.object) || !sources.iter().any(is_here) {
        return leave(reader, manifest, &sources);
    }

    let mut expansion = Expansion::default();
    let Expansion { part, used, .. } = &mut expansion;
    let namespace = manifest.object.text("/spec/destination/namespace").filter(|it| !it.is_empty());
    for source in &sources {
        let mut made = Part::default();
        let outcome = build(
            Site { reader, application: manifest, source, sources: &sources },
            used,
            &mut made,
        );
        made.findings.attempt(outcome);
        for object in made
            .manifests
            .iter_mut()
            .map(|it| &mut it.object)
            .filter(|it| it.namespace().is_empty())
        {
            object.put("/metadata/namespace", namespace.unwrap_or("default"));
        }

        // A later source's object takes the place of an earlier one's.
        let later: BTreeSet<&Key> = made.manifests.iter().map(|it| it.object.identity()).collect();
        part.manifests.retain(|it| !later.contains(it.object.identity()));
        part.absorb(made);
    }

    exemptions::pass_on(manifest, part);
    part.note_maker(key(&manifest.object));
    expansion
}

/// Its folders are Argo CD's to read, and hold nothing for the management cluster.
fn leave(reader: Reader, manifest: &Manifest, sources: &[Source]) -> Expansion {
    let mut expansion = Expansion::default();
    let mut values = Vec::new();
    for source in sources {
        if let Location::Folder(folder) | Location::Doubtful(_, folder) = &source.location
            && path::below(folder, manifest.origin.file()).is_none()
        {
            expansion.used.0.insert(folder.clone());
            reader.survey(folder, &mut expansion.used, &mut Findings::default());
        }
        values.extend(helm::files_in_repository(Site {
            reader,
            application: manifest,
            source,
            sources,
        }));
    }

    let mut kept = manifest.clone();
    if is_for_remuda(reader, &manifest.object) {
        let flag = sources.iter().find_map(|source| match &source.location {
            Location::Chart(address) => {
                Some(format!("; to render its chart, add {}", address.flag()))
            }
            _ => None,
        });
        let message = format!(
            "it points outside this repository, so it is applied for Argo CD to carry out, and no \
             preview shows what it makes{}",
            flag.unwrap_or_default()
        );
        expansion.part.findings.warnings.push(manifest.problem("", message));

        let text =
            |file: &String| reader.snapshot.peek(file, MAX_FILE_BYTES).and_then(|it| decode(&it));
        kept.unseen_inputs = Some(digest(&values.iter().map(text).collect(), 16));
    }
    expansion.used.0.extend(values);
    if !is_for_management(reader, &manifest.object) {
        doubt_destination(reader, &mut kept, &expansion.used, &mut expansion.part.findings);
    }
    expansion.kept.push(kept);
    expansion
}

fn build(site: Site, used: &mut Used, part: &mut Part) -> Result<(), Problem> {
    let Site { reader, source, .. } = site;
    let folder = match &source.location {
        Location::Folder(folder) => folder,
        Location::Chart(address) => {
            let chart = Chart::fetch(reader, address.clone(), |message| site.fault("", message));
            return helm::render(site, &source.settings, chart, used, part);
        }
        Location::Values => return Ok(()),
        Location::Missing(cause) => return Err(site.fault("/path", cause)),
        Location::Doubtful(doubt, folder) => {
            used.0.extend(Some(folder.clone()).filter(|it| !it.is_empty()));
            let url = source.settings.text("/repoURL").unwrap_or_default();
            let revision = source::revision(&source.settings, "targetRevision");
            return Err(site.fault("/repoURL", source::explain(*doubt, url, &revision)));
        }
        Location::Foreign => {
            let message = "this source is another repository, which Remuda does not fetch; bring its \
                           files here, or leave the Application to Argo CD under makesNoMachines";
            return Err(site.fault("/repoURL", message));
        }
    };
    used.0.insert(folder.clone());

    let settings = with_overrides(site, folder)?;
    let has = |name: &str| reader.snapshot.is_file(&path::child(folder, name));
    // Argo CD drops settings that say nothing, and then goes by the folder's files.
    let is_stated = |it: &&str| match *it {
        "plugin" => settings[it].is_object(),
        _ => settings[it].entries("").any(|(_, value)| !is_zero(value)),
    };
    let stated = ["plugin", "helm", "kustomize", "directory"].into_iter().find(is_stated);
    match stated {
        Some("plugin") => Err(site.fault("/plugin", "Remuda runs no plugin of Argo CD's; commit its output, or leave the Application to Argo CD under makesNoMachines")),
        _ if stated.map_or(has(charts::FILE_NAME), |it| it == "helm") => helm::render(site, &settings, Chart::stage(reader, folder), used, part),
        _ if stated.map_or(FILE_NAMES.into_iter().any(has), |it| it == "kustomize") => {
            kustomize::build(site, &settings["kustomize"], folder, used, part);
            Ok(())
        }
        _ => directory(site, &settings["directory"], folder, part),
    }
}

/// Argo CD's image updater writes these files.
fn with_overrides(site: Site, folder: &str) -> Result<Value, Problem> {
    let snapshot = site.reader.snapshot;
    let mut settings = site.source.settings.clone();
    let names = [
        ".argocd-source.yaml".to_owned(),
        format!(".argocd-source-{}.yaml", site.application.object.name()),
    ];
    for file in names.iter().map(|name| path::child(folder, name)).filter(|it| snapshot.is_file(it))
    {
        overlay(
            &mut settings,
            &crate::desired::Origin::parse(&file, &read_text(snapshot, &file)?)?.0,
        );
    }
    Ok(settings)
}

fn directory(site: Site, settings: &Value, folder: &str, part: &mut Part) -> Result<(), Problem> {
    let reader = site.reader;
    let pattern = |field: &str| {
        let text = settings[field].as_str().filter(|text| !text.is_empty());
        text.map(|text| files::pattern(&text.replace("**", "*"), true))
            .transpose()
            .map_err(|it| site.fault("/directory", it))
    };
    let (include, exclude) = (pattern("include")?, pattern("exclude")?);

    let manner = Manner::Files { recurses: settings.flag("/recurse") };
    let mut staged = Vec::new();
    for (file, _) in
        Walker::new(reader.snapshot, &mut part.findings).in_manner(manner).items(folder)
    {
        let relative = path::below(folder, &file).unwrap_or(path::split(&file).1);
        if file == reader.config.file
            || include.as_ref().is_some_and(|it| !it.is_match(relative))
            || exclude.as_ref().is_some_and(|it| it.is_match(relative))
        {
            continue;
        }
        if file.ends_with(".jsonnet") {
            return Err(site.fault(
                "/path",
                format!(
                    "Remuda runs no Jsonnet, and {file} is that; commit its output, or exclude it"
                ),
            ));
        }
        if read_text(reader.snapshot, &file).is_ok_and(|text| text.contains(SKIP_FILE)) {
            continue;
        }
        staged.push(Staged::file(file));
    }
    reader.build_all(staged, None).into_iter().for_each(|made| part.absorb(made));
    Ok(())
}
