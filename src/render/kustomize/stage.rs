//! Copies what an overlay reads, and nothing else, rewriting each path to lead to the copy.
//!
//! Every file is put below the kustomization that names it. So `../base/x.yaml` works as under
//! Flux, while kustomize's own rule, that files come from below the kustomization, stays switched
//! on.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::paths::{self, Use};
use crate::desired::Origin;
use crate::object::{Json, Object};
use crate::render::parts::Reader;
use crate::render::substitute::Quoting;
use crate::render::{Findings, documents, read_bytes, read_text, sops};
use crate::source::{Entry, path};
use crate::text::problem::Problem;
use crate::text::yaml;

pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// With an index into `origins`, the name of a folder in the copy.
pub(super) const MARK: &str = "remuda-staged-";
const MAX_DEPTH: usize = 32;

pub struct Overlay<'a> {
    pub(super) reader: Reader<'a>,
    /// The files and the other kustomizations' folders that it reads.
    pub used: BTreeSet<String>,
    /// The folder of the copy to build. `None` for a Component, which builds nothing alone.
    pub(super) top: Option<(String, Origin)>,
    pub(super) files: Vec<(String, Vec<u8>)>,
    pub(super) origins: Vec<Origin>,
    pub(super) quoting: Quoting,
    /// Holds whatever kustomize must not be heard quoting.
    pub(super) secrets: Vec<Object>,
    pub(super) findings: Findings,
    /// Each kustomization's copy; `None` while it is being made.
    copies: BTreeMap<String, Option<String>>,
}

/// The kustomization whose paths are being rewritten.
#[derive(Clone, Copy)]
struct Site<'a> {
    folder: &'a str,
    copy: &'a str,
    origin: &'a Origin,
}

impl<'a> Overlay<'a> {
    fn new(reader: Reader<'a>) -> Self {
        Self {
            reader,
            used: BTreeSet::new(),
            top: None,
            files: Vec::new(),
            origins: Vec::new(),
            quoting: Quoting::default(),
            secrets: Vec::new(),
            findings: Findings::default(),
            copies: BTreeMap::new(),
        }
    }

    pub fn stage(reader: Reader<'a>, folder: &str) -> Self {
        Self::edited(reader, folder, Ok)
    }

    /// `edit` changes its own kustomization first.
    pub fn edited(
        reader: Reader<'a>,
        folder: &str,
        edit: impl FnOnce(Value) -> Result<Value, Problem>,
    ) -> Self {
        let mut overlay = Self::new(reader);
        overlay.copies.insert(folder.to_owned(), None);
        match overlay.load(folder).and_then(|(settings, origin)| Ok((edit(settings)?, origin))) {
            Ok((settings, origin)) if settings["kind"] == "Component" => {
                overlay.settings(folder, settings, &origin);
                overlay.findings.skipped.insert(origin.file().to_owned());
            }
            Ok((settings, origin)) => overlay.crown(folder, settings, origin),
            Err(problem) => overlay.findings.errors.push(problem),
        }
        overlay
    }

    /// A kustomization that is in no file, with paths from the root of the repository.
    pub fn of_settings(reader: Reader<'a>, settings: Value, origin: &Origin) -> Self {
        let mut overlay = Self::new(reader);
        overlay.quoting.learn(&origin.document.written);
        overlay.crown("", settings, origin.clone());
        overlay
    }

    pub fn is_component(&self) -> bool {
        self.top.is_none() && self.findings.errors.is_empty()
    }

    fn crown(&mut self, folder: &str, mut settings: Value, origin: Origin) {
        let wanted = [settings.items("/buildMetadata"), &[json!("originAnnotations")]].concat();
        if let Err(misfit) = settings.try_put("/buildMetadata", wanted) {
            self.findings.errors.push(Problem::at(origin.place(""), misfit.to_string()));
        }
        self.top = Some((self.settings(folder, settings, &origin), origin));
    }

    fn load(&mut self, folder: &str) -> Result<(Value, Origin), Problem> {
        let snapshot = self.reader.snapshot;
        let file = FILE_NAMES
            .map(|name| path::child(folder, name))
            .into_iter()
            .find(|file| snapshot.is_file(file));
        let file = file.ok_or_else(|| {
            Problem::in_file(folder, "an overlay uses this folder; add a kustomization.yaml")
        })?;
        let text = read_text(snapshot, &file)?;
        self.quoting.learn(&text);

        let (settings, origin) = Origin::parse(&file, &text)?;
        // kustomize refuses it too, but not the copy, to which settings are added.
        let says = |(name, value): (&String, &Value)| {
            name != "apiVersion" && name != "kind" && !value.is_null() && value != ""
        };
        if !settings.entries("").any(says) {
            return Err(Problem::in_file(
                &file,
                "this kustomization is empty; list its resources, or write `resources: []`",
            ));
        }
        Ok((settings, origin))
    }

    fn slot(&mut self, origin: &Origin) -> String {
        self.origins.push(origin.clone());
        format!("{MARK}{}", self.origins.len() - 1)
    }

    fn settings(&mut self, folder: &str, mut settings: Value, origin: &Origin) -> String {
        let copy = self.slot(origin);
        let generators = settings.items("/secretGenerator").iter();
        let literals =
            generators.flat_map(|generator| generator.items("/literals")).filter_map(Value::as_str);
        for literal in literals {
            self.hide(literal);
        }
        self.rewrite(Site { folder, copy: &copy, origin }, &mut settings);
        self.files.push((format!("{copy}/{}", FILE_NAMES[0]), yaml::emit(&settings).into_bytes()));
        copy
    }

    fn hide(&mut self, text: &str) {
        let values: Vec<&str> = text
            .lines()
            .map(|line| line.split_once('=').map_or(line, |(_, value)| value))
            .collect();
        self.secrets.push(Object::from(
            json!({"apiVersion": "v1", "kind": "Secret", "stringData": values}),
        ));
    }

    fn rewrite(&mut self, site: Site, settings: &mut Value) {
        for (pointer, usage) in paths::find(settings) {
            let Some(value) = settings.pointer_mut(&pointer) else { continue };
            let result = match (usage, &*value) {
                (Use::Helm, _) => Err(site.fault(
                    &pointer,
                    "kustomize may not run Helm here; use a HelmRelease, or `helm` under `include`",
                )),
                (Use::Resources | Use::Plugins, Value::Array(entries)) => {
                    let mut copies = Vec::new();
                    for (index, entry) in entries
                        .iter()
                        .enumerate()
                        .filter_map(|(index, it)| Some((index, it.as_str()?)))
                    {
                        let at = format!("{pointer}/{index}");
                        let staged = if usage == Use::Resources {
                            self.resource(site, &at, entry)
                        } else {
                            self.plugins(site, &at, entry)
                        };
                        copies.extend(self.findings.attempt(staged).unwrap_or_default());
                    }
                    Ok(json!(copies))
                }
                (Use::Patch, Value::String(inline))
                    if pointer.starts_with("/patchesStrategicMerge/")
                        && inline.trim().contains('\n') =>
                {
                    Ok(json!(self.keep(
                        site,
                        site.origin,
                        "patch.yaml",
                        inline.clone().into_bytes()
                    )))
                }
                (Use::Patch, Value::String(entry)) if !entry.is_empty() => {
                    self.patch(site, &pointer, entry).map(Value::from)
                }
                (Use::Data, Value::String(entry)) if !entry.is_empty() => {
                    self.data(site, &pointer, entry).map(Value::from)
                }
                _ => continue,
            };
            *value = self.findings.attempt(result).unwrap_or_default();
        }
    }

    fn locate(
        &mut self,
        site: Site,
        pointer: &str,
        entry: &str,
    ) -> Result<(String, Entry), Problem> {
        if entry.contains("://") || entry.starts_with("git@") || entry.starts_with("github.com/") {
            let message = "this is remote, and Remuda fetches nothing for kustomize; commit the files to the \
                 repository";
            // The line may hold a password.
            return Err(Problem::at(
                crate::text::problem::Place { excerpt: None, ..site.origin.place(pointer) },
                message,
            ));
        }

        if entry.starts_with('/') {
            return Err(site.fault(
                pointer,
                &format!("{entry} leads out of the repository; give a relative path"),
            ));
        }

        let found = self.reader.snapshot.resolve(&path::child(site.folder, entry));
        let found = found.map_err(|error| site.fault(pointer, &format!("{entry}: {error:#}")))?;
        let found = found.ok_or_else(|| {
            site.fault(pointer, &format!("there is no {entry}; correct the path"))
        })?;
        self.used.insert(found.0.clone());
        Ok(found)
    }

    fn keep(&mut self, site: Site, origin: &Origin, name: &str, bytes: Vec<u8>) -> String {
        let staged = format!("{}/{name}", self.slot(origin));
        self.files.push((format!("{}/{staged}", site.copy), bytes));
        staged
    }

    fn resource(&mut self, site: Site, pointer: &str, entry: &str) -> Result<Vec<String>, Problem> {
        let (real, Entry::Folder) = self.locate(site, pointer, entry)? else {
            // One file for each document, so that kustomize can tell which one an object came from.
            let documents = self.documents(site, pointer, entry)?.into_iter();
            return Ok(documents
                .map(|(text, origin)| self.keep(site, &origin, "object.yaml", text.into_bytes()))
                .collect());
        };

        let depth = self.copies.values().filter(|copy| copy.is_none()).count();
        let copy = match self.copies.get(&real) {
            Some(Some(copy)) => copy.clone(),
            None if depth < MAX_DEPTH => {
                let (settings, origin) = self.load(&real)?;
                self.copies.insert(real.clone(), None);
                let copy = self.settings(&real, settings, &origin);
                self.copies.insert(real, Some(copy.clone()));
                copy
            }
            _ => {
                let message = format!(
                    "overlays use each other in a circle, or more than {MAX_DEPTH} deep; remove \
                     this"
                );
                return Err(site.fault(pointer, &message));
            }
        };
        Ok(vec![format!("../{copy}")])
    }

    /// As they are written, unless they had to be decrypted.
    fn documents(
        &mut self,
        site: Site,
        pointer: &str,
        entry: &str,
    ) -> Result<Vec<(String, Origin)>, Problem> {
        let (file, _) = self.locate(site, pointer, entry)?;
        let text = read_text(self.reader.snapshot, &file)?;
        self.quoting.learn(&text);
        let found = documents::trees(&file, &text, &self.reader.options.keys, &mut self.findings);
        let staged = found.into_iter().map(|(tree, origin, is_encrypted)| {
            let text =
                if is_encrypted { yaml::emit(&tree) } else { origin.document.written.to_string() };
            self.secrets.push(Object::from(tree));
            (text, origin)
        });
        Ok(staged.collect())
    }

    fn patch(&mut self, site: Site, pointer: &str, entry: &str) -> Result<String, Problem> {
        let (texts, origins): (Vec<String>, Vec<Origin>) =
            self.documents(site, pointer, entry)?.into_iter().unzip();
        Ok(self.keep(
            site,
            origins.first().unwrap_or(site.origin),
            "patch.yaml",
            texts.join("\n---\n").into_bytes(),
        ))
    }

    fn data(&mut self, site: Site, pointer: &str, entry: &str) -> Result<String, Problem> {
        let (key, relative) = entry.split_at(entry.find('=').map_or(0, |at| at + 1));
        let (file, _) = self.locate(site, pointer, relative)?;
        let mut bytes = read_bytes(self.reader.snapshot, &file)?;
        if !pointer.starts_with("/configMapGenerator") {
            let opened = sops::open_file(&file, &bytes, &self.reader.options.keys);
            bytes = opened
                .map_err(|fault| Problem::in_file(&file, fault.to_string()))?
                .unwrap_or(bytes);
            self.hide(&String::from_utf8_lossy(&bytes));
        }
        // The file's own name is the default key.
        Ok(format!("{key}{}", self.keep(site, site.origin, path::split(relative).1, bytes)))
    }

    fn plugins(&mut self, site: Site, pointer: &str, entry: &str) -> Result<Vec<String>, Problem> {
        let text = if entry.trim().contains('\n') {
            entry.to_owned()
        } else {
            match self.locate(site, pointer, entry)? {
                (_, Entry::Folder) => {
                    return Err(site.fault(pointer, "name the plugins' files here, not a folder"));
                }
                (file, _) => read_text(self.reader.snapshot, &file)?,
            }
        };

        let mut copies = Vec::new();
        for chunk in yaml::split(&text) {
            let tree = yaml::parse(chunk.text)
                .map_err(|error| site.fault(pointer, &error.fault.to_string()))?;
            let Some(mut plugin) = tree.map(yaml::Node::into_value) else { continue };
            let kind = plugin.text("/kind").unwrap_or_default();
            if plugin["apiVersion"] != "builtin"
                || kind.starts_with("Helm")
                || kind.ends_with("List")
            {
                let message = format!(
                    "Remuda runs no kustomize plugin, and {kind} is one; commit its output instead"
                );
                return Err(site.fault(pointer, &message));
            }

            self.rewrite(site, &mut plugin);
            copies.push(self.keep(
                site,
                site.origin,
                "plugin.yaml",
                yaml::emit(&plugin).into_bytes(),
            ));
        }
        Ok(copies)
    }
}

impl Site<'_> {
    fn fault(&self, pointer: &str, message: &str) -> Problem {
        Problem::at(self.origin.place(pointer), message)
    }
}
