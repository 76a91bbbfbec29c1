//! An Application's `helm` settings. Files of values come first, then inline ones, then parameters.

use serde_json::{Value, json};

use super::application::Site;
use super::source::Location;
use super::{environment, files};
use crate::object::Json;
use crate::render::helm::{Chart, Release, Setting};
use crate::render::parts::{Part, Used};
use crate::render::{documents, read_text};
use crate::source::path;
use crate::text::{Problem, yaml};
use crate::topology::template::printed;

/// What the plugin helm-secrets reads.
const SECRET_SCHEME: &str = "secrets://";

enum File {
    InRepository(String),
    InChart(String),
}

fn locate(site: Site, written: &str) -> Result<File, Problem> {
    let fault = |message: &str| {
        site.fault("/helm", format!("{} {message}", crate::charts::without_login(written)))
    };
    let written = written.strip_prefix(SECRET_SCHEME).unwrap_or(written);
    if written.contains("://") {
        return Err(fault(
            "is not in the repository, and Remuda fetches no values; commit the file",
        ));
    }

    let (first, rest) = written.split_once('/').unwrap_or_default();
    let named = |it: &&super::source::Source| {
        first.strip_prefix('$').is_some_and(|name| it.settings["ref"] == name)
    };
    let (folder, relative) =
        match (site.sources.iter().find(named).map(|it| &it.location), &site.source.location) {
            (Some(Location::Values | Location::Folder(_) | Location::Doubtful(..)), _) => {
                ("", rest)
            }
            (Some(_), _) => {
                return Err(fault(
                    "is in another repository, which Remuda does not fetch; commit it here",
                ));
            }
            (None, Location::Folder(_)) if written.starts_with('/') => ("", written),
            (None, Location::Folder(folder)) => (folder.as_str(), written),
            (None, _) => {
                return Ok(File::InChart(environment::expand(
                    site,
                    written.trim_start_matches('/'),
                )?));
            }
        };
    let file = path::join(folder, environment::expand(site, relative)?.trim_start_matches('/'));
    file.map(File::InRepository).ok_or_else(|| fault("leaves the repository; correct the path"))
}

/// In their order, and each once. One that is also named keeps that place.
fn value_files(site: Site, settings: &Value) -> Result<Vec<File>, Problem> {
    let entries = settings.items("/valueFiles").iter().filter_map(Value::as_str);
    let named: Vec<File> = entries.map(|it| locate(site, it)).collect::<Result<_, _>>()?;
    let has = |files: &[File], file: &str| {
        files.iter().any(|it| matches!(it, File::InRepository(other) if other == file))
    };

    let mut all = Vec::new();
    for file in &named {
        match file {
            File::InRepository(text) if files::is_pattern(text) => {
                let matches = files::globbed(site.reader.snapshot, text)
                    .map_err(|it| site.fault("/helm", it))?;
                if matches.is_empty() && !settings.flag("/ignoreMissingValueFiles") {
                    return Err(site
                        .fault("/helm/valueFiles", format!("no file matches {text}; correct it")));
                }
                let new: Vec<String> =
                    matches.into_iter().filter(|it| !has(&named, it) && !has(&all, it)).collect();
                all.extend(new.into_iter().map(File::InRepository));
            }
            File::InRepository(file) if has(&all, file) => {}
            File::InRepository(file) => all.push(File::InRepository(file.clone())),
            File::InChart(file) => all.push(File::InChart(file.clone())),
        }
    }
    Ok(all)
}

/// The files of values and of parameters that it reads from here.
pub fn files_in_repository(site: Site) -> Vec<String> {
    let settings = &site.source.settings["helm"];
    let parameters = settings
        .items("/fileParameters")
        .iter()
        .filter_map(|it| locate(site, it.text("/path")?).ok());
    let path = |file: File| match file {
        File::InRepository(file) => Some(file),
        File::InChart(_) => None,
    };
    value_files(site, settings)
        .unwrap_or_default()
        .into_iter()
        .chain(parameters)
        .filter_map(path)
        .collect()
}

pub fn render(
    site: Site,
    source: &Value,
    mut chart: Chart,
    used: &mut Used,
    part: &mut Part,
) -> Result<(), Problem> {
    let (settings, application, snapshot) =
        (&source["helm"], &site.application.object, site.reader.snapshot);
    let stated = |field: &str| settings[field].as_str().filter(|text| !text.is_empty());
    let namespace = stated("namespace").or(application.text("/spec/destination/namespace"));
    let mut release = Release {
        name: stated("releaseName").unwrap_or(application.name()).to_owned(),
        namespace: namespace.filter(|it| !it.is_empty()).unwrap_or("default").to_owned(),
        skips_crds: settings.flag("/skipCrds"),
        kube_version: stated("kubeVersion").map(str::to_owned),
        api_versions: settings.typed("/apiVersions").unwrap_or_default(),
        ..Release::default()
    };
    release.substitution.absorb_values(site.application);
    used.0.extend(chart.used.iter().cloned());

    let may_be_missing = settings.flag("/ignoreMissingValueFiles");
    for file in value_files(site, settings)? {
        let values = match file {
            File::InChart(file) => chart.values_file(&file, may_be_missing),
            File::InRepository(file)
                if may_be_missing && matches!(snapshot.resolve(&file), Ok(None)) =>
            {
                None
            }
            File::InRepository(file) => {
                used.0.insert(file.clone());
                documents::values(
                    &file,
                    &read_text(snapshot, &file)?,
                    None,
                    &site.reader.options.keys,
                    &mut part.findings,
                )
            }
        };
        values.into_iter().for_each(|values| release.add_values(values));
    }

    // Argo CD does not merge the two.
    release.values.push(
        match (settings.get("valuesObject").filter(|it| it.is_object()), stated("values")) {
            (Some(values), _) => values.clone(),
            (None, text) => {
                let tree = yaml::parse(text.unwrap_or_default());
                let tree = tree.map_err(|error| {
                    site.fault(
                        "/helm/values",
                        format!("line {} of these values: {}", error.line, error.fault),
                    )
                })?;
                tree.map_or(json!({}), yaml::Node::into_value)
            }
        },
    );

    let parameters = settings.items("/parameters");
    for (index, parameter) in parameters.iter().enumerate() {
        if parameters[index + 1..].iter().all(|later| later["name"] != parameter["name"]) {
            let value = environment::expand(
                site,
                &parameter.get("value").map_or_else(String::new, printed),
            )?;
            let name = parameter.text("/name").unwrap_or_default();
            release.settings.push(Setting::parsed(
                name,
                &with_escaped_commas(&value),
                parameter.flag("/forceString"),
            ));
        }
    }
    for parameter in settings.items("/fileParameters") {
        let File::InRepository(file) = locate(site, parameter.text("/path").unwrap_or_default())?
        else {
            return Err(site.fault(
                "/helm/fileParameters",
                "Remuda reads these only from the repository; commit the file",
            ));
        };
        release.settings.push(Setting::literal(
            parameter.text("/name").unwrap_or_default(),
            &read_text(snapshot, &file)?,
        ));
        used.0.insert(file);
    }

    part.manifests = chart.render(&release, &mut part.findings);
    Ok(())
}

/// Unless it is a list.
fn with_escaped_commas(value: &str) -> String {
    if value.starts_with('{') && value.ends_with('}') {
        value.to_owned()
    } else {
        value.replace("\\,", ",").replace(',', "\\,")
    }
}
