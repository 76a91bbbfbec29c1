//! Whether a GitRepository is the repository that is being read, at the same ref.

use serde_json::Value;

use super::{Inputs, REPOSITORY};
use crate::object::{Json, Key, Object};
use crate::render::parts::Reader;

/// The source that `flux bootstrap` makes for the repository which it is run on.
pub const OWN_SOURCE: &str = "flux-system";

#[derive(PartialEq)]
pub enum Identity {
    Own,
    Foreign,
    Doubtful(Doubt),
}

#[derive(PartialEq)]
pub enum Doubt {
    Undeclared,
    Address,
    Ref,
}

impl Doubt {
    pub fn explain(&self, source: &Key) -> String {
        let cause = match self {
            Self::Undeclared => "is not in Git, so nothing tells whether it is this repository",
            Self::Address => "has a URL that may or may not be this repository's",
            Self::Ref => "follows another ref than the one that is being read",
        };
        format!(
            "its {source} {cause}; if the folder is to be read from here, add {} to \
             `gitRepositories` in remuda.yaml, or else list this file and that folder in \
             .remudaignore",
            source.path()
        )
    }
}

pub fn identify(reader: Reader, source: &Key, inputs: &Inputs) -> Identity {
    let bootstrap = REPOSITORY.key(OWN_SOURCE, OWN_SOURCE);
    if *source == bootstrap || reader.config.is_own_repository(source) {
        return Identity::Own;
    }

    let Some(declared) = inputs.objects.get(source) else {
        return if source.name == OWN_SOURCE {
            Identity::Own
        } else {
            Identity::Doubtful(Doubt::Undeclared)
        };
    };

    let bootstrap = inputs.objects.get(&bootstrap);
    let known = &reader.snapshot.names;
    let urls = bootstrap
        .and_then(|it| it.text("/spec/url"))
        .into_iter()
        .chain(known.urls.iter().map(String::as_str));
    let own: Vec<[String; 2]> = urls.map(name_and_owner).collect();
    let named = name_and_owner(declared.text("/spec/url").unwrap_or_default());

    if own.contains(&named) {
        let is_same_ref = match bootstrap {
            Some(bootstrap) => followed(bootstrap) == followed(declared),
            None => known.refs.iter().any(|own| own == followed(declared)),
        };
        if is_same_ref { Identity::Own } else { Identity::Doubtful(Doubt::Ref) }
    } else if bootstrap.is_some()
        || !own.is_empty() && own.iter().all(|[name, _]| *name != named[0])
    {
        Identity::Foreign
    } else {
        // A checkout without a remote, or perhaps a fork.
        Identity::Doubtful(Doubt::Address)
    }
}

/// Hosts and schemes differ between a forge's addresses for one repository.
fn name_and_owner(url: &str) -> [String; 2] {
    let mut parts = url
        .trim_end_matches('/')
        .trim_end_matches(".git")
        .rsplit(['/', ':'])
        .map(str::to_lowercase);
    [(); 2].map(|()| parts.next().unwrap_or_default())
}

/// In Flux's order of precedence, and with its default.
fn followed(repository: &Object) -> &str {
    let named = ["commit", "name", "semver", "tag", "branch"]
        .map(|field| &repository.value("/spec/ref")[field]);
    let name = named.into_iter().find_map(Value::as_str).unwrap_or("master");
    name.trim_start_matches("refs/heads/").trim_start_matches("refs/tags/")
}
