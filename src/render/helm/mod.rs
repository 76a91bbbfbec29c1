//! Charts, rendered by the real helm. This file gathers a chart's files, and `release` renders them.

mod answers;
mod archive;
mod calls;
mod lock;
mod release;
mod setting;

use std::collections::BTreeSet;

use serde_json::{Value, json};

pub use self::release::Release;
pub use self::setting::Setting;
use super::parts::Reader;
use super::{Findings, decode, documents, read_bytes, read_text};
use crate::charts::Address;
use crate::desired::charts::Fetched;
use crate::desired::{Manifest, Origin};
use crate::object::Json;
use crate::source::{Entry, path};
use crate::text::problem::Problem;
use crate::text::yaml;

pub const FILE_NAME: &str = "Chart.yaml";
const METADATA: &str = "chart/Chart.yaml";
const VALUES: &str = "chart/values.yaml";
const MAX_DEPTH: usize = 16;

type Files = Vec<(String, Vec<u8>)>;

pub struct Chart<'a> {
    reader: Reader<'a>,
    /// Its path in the repository, or the name of its archive.
    folder: String,
    /// The folders of the charts that it depends on.
    pub used: BTreeSet<String>,
    metadata: Value,
    /// They are below `chart/`.
    files: Files,
    /// What takes the place of its `values.yaml`.
    defaults: Option<Vec<Manifest>>,
    /// For one from elsewhere.
    fetched: Option<Fetched>,
    pub findings: Findings,
}

impl Reader<'_> {
    pub fn may_fetch(self, address: &Address) -> bool {
        self.options.charts.as_ref().is_some_and(|charts| charts.allows(address))
    }
}

impl<'a> Chart<'a> {
    fn new(reader: Reader<'a>, folder: String) -> Self {
        let (used, metadata, files, defaults, fetched, findings) = Default::default();
        Self { reader, folder, used, metadata, files, defaults, fetched, findings }
    }

    /// `path` is a folder or an archive in the repository.
    pub fn stage(reader: Reader<'a>, path: &str) -> Self {
        let mut chart = Self::new(reader, path.to_owned());
        let metadata = if reader.snapshot.is_file(path) && path.ends_with(".tgz") {
            read_bytes(reader.snapshot, path).and_then(|bytes| chart.unpack(&bytes))
        } else {
            chart.copy_chart(path, "chart", 0)
        };
        chart.metadata = chart.findings.attempt(metadata).unwrap_or_default();
        chart
    }

    /// `fault` says where it is named.
    pub fn fetch(reader: Reader<'a>, address: Address, fault: impl Fn(String) -> Problem) -> Self {
        let mut chart = Self::new(reader, String::new());
        let metadata = chart.download(address).map_err(fault).and_then(|(name, bytes, fetched)| {
            (chart.folder, chart.fetched) = (name, Some(fetched));
            chart.unpack(&bytes)
        });
        chart.metadata = chart.findings.attempt(metadata).unwrap_or_default();
        chart
    }

    /// Gives a name for its archive too.
    fn download(&mut self, wanted: Address) -> Result<(String, Vec<u8>, Fetched), String> {
        let Some(charts) = self.reader.options.charts.as_ref().filter(|it| it.allows(&wanted))
        else {
            return Err(format!(
                "the chart {} is not in the repository; commit it, or add {}",
                wanted.name,
                wanted.flag()
            ));
        };
        let (address, digest) = lock::resolve(wanted, &self.reader.config.charts)?;
        let archive =
            charts.fetch(&address, digest.as_deref()).map_err(|error| format!("{error:#}"))?;

        let fetched = Fetched { digest: archive.digest, is_locked: digest.is_some() };
        self.findings.charts.insert(address.to_string(), fetched.clone());
        let name = format!("{}-{}.tgz", path::split(&address.name).1, address.version);
        Ok((name.replace('/', "-"), archive.bytes.to_vec(), fetched))
    }

    fn unpack(&mut self, bytes: &[u8]) -> Result<Value, Problem> {
        let files = archive::unpack(bytes, &mut archive::Budget::default());
        self.files = files.map_err(|error| Problem::in_file(&self.folder, format!("{error:#}")))?;
        // It was heeded when the chart was packed.
        self.files.retain(|(name, _)| name != "chart/.helmignore");
        let text = self.text(METADATA).ok_or_else(|| {
            Problem::in_file(
                &self.folder,
                "this archive has no Chart.yaml; make it with `helm package`",
            )
        })?;
        Ok(Origin::parse(&path::child(&self.folder, FILE_NAME), &text)?.0)
    }

    fn text(&self, file: &str) -> Option<String> {
        decode(&self.files.iter().find(|(name, _)| name == file)?.1)
    }

    /// Whether Git states its digest. One that could not be fetched has its error already.
    pub fn is_pinned(&self) -> bool {
        self.fetched.as_ref().is_none_or(|fetched| fetched.is_locked)
    }

    /// As Flux does to the chart of an OCIRepository. Its templates can see that.
    pub fn add_digest_to_version(&mut self) {
        let Some((fetched, version)) = self.fetched.as_ref().zip(self.metadata.text("/version"))
        else {
            return;
        };
        let plain = version.trim_start_matches('v').split('+').next().unwrap_or_default();
        self.metadata["version"] =
            json!(format!("{plain}+{:.12}", fetched.digest.trim_start_matches("sha256:")));
        self.files.retain(|(name, _)| name != METADATA);
        self.files.push((METADATA.to_owned(), yaml::emit(&self.metadata).into_bytes()));
    }

    pub fn replace_defaults(&mut self, defaults: Vec<Manifest>) {
        self.defaults = Some(defaults);
    }

    /// With none, its `values.yaml` stays in force.
    pub fn take_defaults_from(&mut self, files: &[String], ignores_missing: bool) {
        let read = |file: &String| self.values_file(file, ignores_missing);
        let defaults = files.iter().filter_map(read).collect();
        self.defaults = Some(defaults).filter(|_| !files.is_empty());
    }

    /// A file of values inside the chart.
    pub fn values_file(&mut self, file: &str, may_be_missing: bool) -> Option<Manifest> {
        let name = path::child(&self.folder, file);
        let Some(text) = path::join("chart", file).and_then(|file| self.text(&file)) else {
            if !may_be_missing && self.findings.errors.is_empty() {
                self.findings.errors.push(Problem::in_file(
                    &name,
                    "the chart has no such file of values; correct its name",
                ));
            }
            return None;
        };
        documents::values(&name, &text, None, &self.reader.options.keys, &mut self.findings)
    }

    /// Does what `helm dependency build` does.
    fn copy_chart(&mut self, folder: &str, copy: &str, depth: usize) -> Result<Value, Problem> {
        let snapshot = self.reader.snapshot;
        let file = path::child(folder, FILE_NAME);
        let (metadata, origin) = Origin::parse(&file, &read_text(snapshot, &file)?)?;
        self.copy(folder, copy, depth)?;
        let committed = self.files.len();
        let mut seen = BTreeSet::new();

        // Charts of the first API version list them apart.
        let apart = path::child(folder, "requirements.yaml");
        let (listing, origin, lock_file) = match snapshot.is_file(&apart) {
            true => Origin::parse(&apart, &read_text(snapshot, &apart)?)
                .map(|(tree, origin)| (tree, origin, "requirements.lock"))?,
            false => (metadata.clone(), origin, "Chart.lock"),
        };

        for (index, dependency) in listing.items("/dependencies").iter().enumerate() {
            let [name, repository] =
                ["/name", "/repository"].map(|at| dependency.text(at).unwrap_or_default());
            let fault = |message: String| {
                Problem::at(origin.place(&format!("/dependencies/{index}")), message)
            };
            let local = repository.strip_prefix("file://");
            let found =
                local.and_then(|relative| snapshot.resolve(&path::join(folder, relative)?).ok()?);
            let vendored = format!("{copy}/charts/{name}");
            let is_vendored = self.files[..committed]
                .iter()
                .filter_map(|(file, _)| file.strip_prefix(&vendored))
                .any(|rest| {
                    let version = rest.strip_prefix('-').and_then(|rest| rest.strip_suffix(".tgz"));
                    rest.starts_with('/') || version.is_some_and(lock::is_exact)
                });
            let version = dependency
                .get("version")
                .map_or_else(String::new, crate::topology::template::printed);

            self.used.extend(found.iter().map(|(real, _)| real.clone()));
            match found {
                _ if is_vendored
                    || !seen.insert((name, local.is_none().then(|| version.clone()))) => {}
                Some((real, Entry::Folder)) => drop(self.copy_chart(
                    &real,
                    &format!("{copy}/charts/local-{index}"),
                    depth + 1,
                )?),
                None if ["https://", "http://", "oci://"]
                    .iter()
                    .any(|it| repository.starts_with(it)) =>
                {
                    let wanted = Address::new(repository, name, &version);
                    let lock = self.text(&format!("{copy}/{lock_file}")).unwrap_or_default();
                    let (name, bytes, _) =
                        self.download(lock::of_dependency(wanted, &lock)).map_err(fault)?;
                    let file = format!("{copy}/charts/{name}");
                    if self.files.iter().all(|(other, _)| *other != file) {
                        self.files.push((file, bytes));
                    }
                }
                _ => {
                    return Err(fault(format!(
                        "the chart {name} is not in the repository; correct its path, give its \
                         repository's URL, or commit it in charts/"
                    )));
                }
            }
        }
        Ok(metadata)
    }

    fn copy(&mut self, from: &str, to: &str, depth: usize) -> Result<(), Problem> {
        let snapshot = self.reader.snapshot;
        let fault = |error: anyhow::Error| Problem::in_file(from, format!("{error:#}"));
        if depth > MAX_DEPTH {
            return Err(Problem::in_file(
                from,
                format!("a chart goes in a circle here, or more than {MAX_DEPTH} deep; flatten it"),
            ));
        }

        match snapshot.resolve(from).map_err(fault)? {
            Some((real, Entry::Folder)) => {
                for name in snapshot.list(&real).map_err(fault)?.keys().filter(|name| {
                    !name.starts_with("._")
                        && !["", ".", ".."].contains(&name.as_str())
                        && !name.contains('/')
                }) {
                    self.copy(&path::child(&real, name), &format!("{to}/{name}"), depth + 1)?;
                }
            }
            _ => self.files.push((to.to_owned(), read_bytes(snapshot, from)?)),
        }
        Ok(())
    }
}
