//! Whether a GitRepository is the repository that is being read, at the same ref.

use serde_json::Value;

use crate::object::{Json, Key, Object};
use crate::render::identity::{self, Doubt, Identity};
use crate::render::inputs::{GIT_REPOSITORY, Inputs};
use crate::render::parts::Reader;

/// The source that `flux bootstrap` makes for the repository which it is run on.
const OWN_SOURCE: &str = "flux-system";

pub fn explain(doubt: Doubt, source: &Key) -> String {
    format!(
        "its {source} {doubt}; if the folder is to be read from here, add {} to `gitRepositories` in \
         remuda.yaml, or else list this file and that folder in .remudaignore",
        source.path()
    )
}

pub fn identify(reader: Reader, source: &Key, inputs: &Inputs) -> Identity {
    let bootstrap = GIT_REPOSITORY.key(OWN_SOURCE, OWN_SOURCE);
    if *source == bootstrap || reader.config.is_own_repository(source) {
        return Identity::Own;
    }

    let Some(declared) = inputs.get(source) else {
        return if source.name == OWN_SOURCE {
            Identity::Own
        } else {
            Identity::Doubtful(Doubt::Undeclared)
        };
    };

    let bootstrap = inputs.get(&bootstrap);
    let known = &reader.snapshot.names;
    let urls = bootstrap
        .and_then(|it| it.text("/spec/url"))
        .into_iter()
        .chain(known.urls.iter().map(String::as_str));
    let is_same_ref = match bootstrap {
        Some(bootstrap) => followed(bootstrap) == followed(declared),
        None => known.refs.iter().any(|own| own == followed(declared)),
    };

    match identity::of_url(declared.text("/spec/url").unwrap_or_default(), urls) {
        Identity::Own if !is_same_ref => Identity::Doubtful(Doubt::Ref),
        Identity::Doubtful(_) if bootstrap.is_some() => Identity::Foreign,
        identity => identity,
    }
}

/// In Flux's order of precedence, and with its default.
fn followed(repository: &Object) -> &str {
    let named = ["commit", "name", "semver", "tag", "branch"]
        .map(|field| &repository.value("/spec/ref")[field]);
    identity::short_ref(named.into_iter().find_map(Value::as_str).unwrap_or("master"))
}
