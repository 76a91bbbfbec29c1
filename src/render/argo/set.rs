//! An ApplicationSet, as the Applications that it stands for.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::{Value, json};

use super::generators::{self, Generators, Lack, MOST_APPLICATIONS};
use super::source::{self, Location};
use super::template::{Parameters, Templating, merge};
use super::{application, files};
use crate::desired::Manifest;
use crate::object::digest::digest;
use crate::object::json::{is_zero, overlay};
use crate::object::{Json, Object, kinds};
use crate::render::appliers::Expansion;
use crate::render::identity::Identity;
use crate::render::inputs::key;
use crate::render::parts::{Reader, Used};
use crate::source::path;
use crate::text::yaml;

const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";

pub fn generate(reader: Reader, set: &Manifest, used: &mut Used) -> Result<Vec<Manifest>, Lack> {
    let templating = Templating::of(&set.object);
    let mut generators = Generators { reader, templating, used };
    let mut applications = Vec::new();
    let mut names = BTreeSet::new();

    for generator in set.object.items("/spec/generators") {
        let mut template =
            set.object.value("/spec/template").as_object().cloned().unwrap_or_default();
        if let Some((_, settings)) = generators::named(generator) {
            merge(&mut template, &stated(&settings["template"]));
        }
        let template = Value::from(template);

        for parameters in generators.run(generator, &Parameters::new())? {
            let object = application_of(&set.object, &template, templating, &parameters)?;
            if !names.insert(object.name().to_owned()) {
                return Err(format!(
                    "it makes the Application {} twice; give each its own name",
                    object.name()
                )
                .into());
            }
            if names.len() > MOST_APPLICATIONS {
                return Err(format!(
                    "it makes over {MOST_APPLICATIONS} Applications, which is the limit"
                )
                .into());
            }
            applications.push(Manifest::new(object, set.origin.within("/spec/template")));
        }
    }
    Ok(applications)
}

/// A generator's own template counts only where it is not empty.
fn stated(template: &Value) -> Parameters {
    let field = |(name, value): (&String, &Value)| {
        let value = if value.is_object() { stated(value).into() } else { value.clone() };
        Some((name.clone(), value)).filter(|(_, value)| !is_zero(value))
    };
    template.entries("").filter_map(field).collect()
}

fn application_of(
    set: &Object,
    template: &Value,
    templating: Templating,
    parameters: &Parameters,
) -> Result<Object, String> {
    let mut tree = templating.tree(template, parameters)?;
    if let Some(patch) = set.text("/spec/templatePatch") {
        let patch = yaml::parse(&templating.text(patch, parameters)?);
        let patch = patch.map_err(|error| {
            format!("line {} of what its templatePatch makes: {}", error.line, error.fault)
        })?;
        let mut patch = patch.map_or(json!({}), yaml::Node::into_value);
        // Argo CD lets no patch change it.
        patch.cut("/spec/project");
        overlay(&mut tree, &patch);
    }

    let name = tree.text("/metadata/name").filter(|name| !name.is_empty());
    let name = name.ok_or("its template gives an Application no name; set metadata.name")?;
    let mut application =
        Object::new(&kinds::ARGO_APPLICATION.key(&key(set).namespace, name), set.version());
    for pointer in ["/metadata/labels", "/metadata/annotations", "/metadata/finalizers", "/spec"] {
        application.mirror(pointer, tree.at(pointer));
    }
    if !set.flag("/spec/syncPolicy/preserveResourcesOnDeletion")
        && !tree.has("/metadata/finalizers")
    {
        application.put("/metadata/finalizers", json!([FINALIZER]));
    }
    Ok(application)
}

pub fn expand(reader: Reader, set: &Manifest) -> Expansion {
    let mut whole = Expansion::default();
    let template = Object::from(json!({"spec": set.object.value("/spec/template/spec")}));
    let is_left = reader.config.makes_no_machines(&key(&set.object));

    let applications = match generate(reader, set, &mut whole.used) {
        Ok(applications) if !is_left => applications,
        Err(lack) if !is_left && is_to_be_rendered(reader, &template, &lack) => {
            let message = match lack {
                Lack::Wrong(message) => message,
                Lack::Outside(lack) => format!(
                    "its generator {lack}, so Remuda cannot tell what it makes for the management \
                     cluster; use `list` or `git`, or leave it to Argo CD under makesNoMachines"
                ),
            };
            whole.part.findings.errors.push(set.problem("/spec/generators", message));
            whole.used.0.extend(possible_folders(reader, set, &template));
            return whole;
        }
        outcome => {
            let sources = outcome.iter().flatten().flat_map(|it| source::all(reader, &it.object));
            let folders = sources.filter_map(|it| {
                if let Location::Folder(folder) = it.location { Some(folder) } else { None }
            });
            let folders: Vec<String> =
                folders.chain(possible_folders(reader, set, &template)).collect();
            whole.used.0.extend(
                folders.into_iter().filter(|it| path::below(it, set.origin.file()).is_none()),
            );
            let mut kept = set.clone();
            application::doubt_destination(
                reader,
                &mut kept,
                &whole.used,
                &mut whole.part.findings,
            );
            whole.kept.push(kept);
            return whole;
        }
    };

    let expand = |it: &Manifest| reader.snapshot.trace(|| application::expand(reader, it));
    let expansions: Vec<(Expansion, BTreeSet<String>)> =
        applications.par_iter().map(expand).collect();
    for (mut expansion, paths) in expansions {
        // An edit is then cited where this Application has it, and not where another does.
        let own = Arc::new(paths.iter().cloned().chain([set.origin.file().to_owned()]).collect());
        expansion.part.manifests.iter_mut().for_each(|made| made.inputs = Arc::clone(&own));
        reader.snapshot.note(paths);
        whole.used.0.append(&mut expansion.used.0);
        whole.kept.append(&mut expansion.kept);
        whole.part.absorb(expansion.part);
    }

    let makes_nothing_here = whole.kept.len() == applications.len()
        && (!applications.is_empty()
            || !is_to_be_rendered(reader, &template, &Lack::Outside(String::new())));
    if makes_nothing_here {
        let unseen =
            whole.kept.iter().filter_map(|it| Some(json!([it.unseen_inputs.as_ref()?, it.object])));
        let unseen_inputs = Some(digest(&unseen.collect(), 16));
        whole.kept = vec![Manifest { unseen_inputs, ..set.clone() }];
    } else {
        whole.part.findings.carried_out.insert(key(&set.object));
    }
    whole
}

/// By its template alone. A destination that is a parameter counts only where Git would give it.
fn is_to_be_rendered(reader: Reader, template: &Object, lack: &Lack) -> bool {
    let is_open = |at: &str| template.text(at).is_some_and(|text| text.contains("{{"));
    let is_elsewhere =
        match is_open("/spec/destination/server") || is_open("/spec/destination/name") {
            true => matches!(lack, Lack::Outside(_)),
            false => !application::is_for_management(reader, template),
        };
    let may_be_here = |source: source::Source| match &source.location {
        Location::Chart(address) => reader.may_fetch(address),
        Location::Values => false,
        _ => {
            let url = source.settings.text("/repoURL").unwrap_or_default();
            url.contains("{{") || source::identify(reader, url, "") != Identity::Foreign
        }
    };
    !is_elsewhere && source::all(reader, template).into_iter().any(may_be_here)
}

/// The folders of this repository that it may give to Argo CD, where its Applications are not known.
fn possible_folders(reader: Reader, set: &Manifest, template: &Object) -> Vec<String> {
    let is_own = |settings: &Value| {
        source::identify(reader, settings.text("/repoURL").unwrap_or_default(), "")
            != Identity::Foreign
    };
    let mut patterns: Vec<String> = Vec::new();
    let mut pending: Vec<&Value> = set.object.items("/spec/generators").iter().collect();
    while let Some(generator) = pending.pop() {
        let Some((_, settings)) = generators::named(generator) else { continue };
        pending.extend(settings.items("/generators"));
        let listed = settings.items("/directories").iter().filter(|_| is_own(settings));
        patterns.extend(listed.filter_map(|it| it.text("/path")).map(str::to_owned));
    }
    let sources = source::all(reader, template).into_iter().filter(|it| is_own(&it.settings));
    patterns.extend(sources.filter_map(|it| it.settings.text("/path").map(str::to_owned)));

    let open = |pattern: &String| {
        let mut pieces = pattern.trim_start_matches("./").trim_end_matches('/').split("{{");
        let start = pieces.next().filter(|start| !start.is_empty())?.to_owned();
        Some(pieces.fold(start, |all, piece| {
            format!("{all}*{}", piece.split_once("}}").map_or("", |it| it.1))
        }))
    };
    patterns
        .iter()
        .filter_map(open)
        .flat_map(|it| files::folders(reader.snapshot, &it).unwrap_or_default())
        .collect()
}
