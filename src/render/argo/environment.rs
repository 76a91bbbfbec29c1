//! The variables that Argo CD offers to a source's settings. Any other is empty.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::application::Site;
use super::source::revision;
use crate::object::Json;
use crate::text::Problem;

static VARIABLE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\$(?:\{([^}]*)\}|([*#$@!?0-9-]|[A-Za-z0-9_]+))").ok());

pub fn expand(site: Site, text: &str) -> Result<String, Problem> {
    let Some(variable) = VARIABLE.as_ref().filter(|_| text.contains('$')) else {
        return Ok(text.to_owned());
    };
    let (application, source) = (&site.application.object, &site.source.settings);
    let mut names_the_commit = false;

    let value = |found: &Captures| {
        let name = found.get(1).or(found.get(2)).map_or("", |it| it.as_str());
        names_the_commit |= name.starts_with("ARGOCD_APP_REVISION");
        let value = match name {
            "$" => Some("$"),
            "ARGOCD_APP_NAME" => Some(application.name()),
            "ARGOCD_APP_NAMESPACE" => application.text("/spec/destination/namespace"),
            "ARGOCD_APP_PROJECT_NAME" => application.text("/spec/project"),
            "ARGOCD_APP_SOURCE_REPO_URL" => source.text("/repoURL"),
            "ARGOCD_APP_SOURCE_PATH" => source.text("/path"),
            "ARGOCD_APP_SOURCE_TARGET_REVISION" => return revision(source, "targetRevision"),
            _ => None,
        };
        value.unwrap_or_default().to_owned()
    };
    let expanded = variable.replace_all(text, value).into_owned();
    if names_the_commit {
        return Err(site.fault("", "$ARGOCD_APP_REVISION changes with every commit, and no preview can know it; take it out"));
    }
    Ok(expanded)
}
