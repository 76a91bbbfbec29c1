//! Where each source of an Application is.

use serde_json::Value;

use crate::charts::Address;
use crate::object::{Json, Object};
use crate::render::identity::{self, Doubt, Identity};
use crate::render::parts::Reader;
use crate::source::Entry;

pub struct Source {
    /// Where it stands in the Application.
    pub pointer: String,
    pub settings: Value,
    pub location: Location,
}

pub enum Location {
    Folder(String),
    /// It is this repository, and only gives files to another source.
    Values,
    /// It is this repository, and its path is not there. This has the cause.
    Missing(String),
    Chart(Address),
    /// It may be this repository, which has its folder.
    Doubtful(Doubt, String),
    Foreign,
}

pub fn all(reader: Reader, application: &Object) -> Vec<Source> {
    let mut pointers: Vec<String> = (0..application.items("/spec/sources").len())
        .map(|it| format!("/spec/sources/{it}"))
        .collect();
    if pointers.is_empty() && application.has("/spec/source") {
        pointers.push("/spec/source".to_owned());
    }
    let source = |pointer: String| {
        let settings = application.value(&pointer).clone();
        Source { location: locate(reader, &settings), pointer, settings }
    };
    pointers.into_iter().map(source).collect()
}

/// YAML makes a number of a version such as 1.2.
pub fn revision(settings: &Value, field: &str) -> String {
    settings
        .get(field)
        .filter(|it| !it.is_null())
        .map_or_else(String::new, crate::topology::template::printed)
}

fn locate(reader: Reader, settings: &Value) -> Location {
    let url = settings.text("/repoURL").unwrap_or_default();
    let revision = revision(settings, "targetRevision");
    match settings.text("/chart").filter(|name| !name.is_empty()) {
        Some(name) if url.contains("://") => {
            return Location::Chart(Address::new(url, name, &revision));
        }
        Some(name) => {
            return Location::Chart(Address::new(&format!("oci://{url}"), name, &revision));
        }
        None if url.starts_with("oci://") => {
            return Location::Chart(Address::of_artifact(url, &revision));
        }
        None => {}
    }

    let path = settings.text("/path").unwrap_or_default();
    let is_values = path.is_empty() && settings.has("/ref");
    match (identify(reader, url, &revision), reader.snapshot.resolve(path)) {
        (Identity::Own, _) if is_values => Location::Values,
        (Identity::Own, Ok(Some((real, Entry::Folder)))) => Location::Folder(real),
        (Identity::Own, Err(error)) => Location::Missing(format!("{error:#}")),
        (Identity::Own, _) => Location::Missing(format!(
            "there is no folder {path} in the repository; correct the path"
        )),
        (Identity::Doubtful(doubt), Ok(Some((real, Entry::Folder)))) => {
            Location::Doubtful(doubt, real)
        }
        _ => Location::Foreign,
    }
}

pub fn identify(reader: Reader, url: &str, revision: &str) -> Identity {
    let names = &reader.snapshot.names;
    let is = |own: &str| identity::of_url(url, [own].into_iter()) == Identity::Own;
    let revision = identity::short_ref(revision);
    let listed: Vec<Option<&str>> =
        reader.config.own_urls().filter(|(own, _)| is(own)).map(|(_, name)| name).collect();

    let identity = if !listed.is_empty() || names.folder.as_deref().is_some_and(is) {
        Identity::Own
    } else {
        identity::of_url(url, names.urls.iter().map(String::as_str))
    };
    let is_followed = ["", "HEAD"].contains(&revision)
        || names.refs.iter().any(|own| identity::short_ref(own) == revision)
        || listed.contains(&Some(revision));
    if identity == Identity::Own && !is_followed {
        Identity::Doubtful(Doubt::Ref)
    } else {
        identity
    }
}

/// Why `url` at `revision` is not read from here, and how to change that.
pub fn explain(doubt: Doubt, url: &str, revision: &str) -> String {
    let url = crate::charts::without_login(url);
    let entry = if ["", "HEAD"].contains(&revision) { url } else { format!("{url}#{revision}") };
    format!(
        "its source {doubt}; if it is to be read from here, add {entry} to `gitRepositories` in \
         remuda.yaml, or else list this file and that folder in .remudaignore"
    )
}
