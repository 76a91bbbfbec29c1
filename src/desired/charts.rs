//! Charts from outside the repository: their locks in `remuda.yaml`, and what was fetched.

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a map with `repository`, `name`, `version` and perhaps `digest`"
)]
pub struct Lock {
    pub repository: String,
    pub name: String,
    pub version: String,
    pub digest: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fetched {
    pub digest: String,
    /// Git states the digest.
    pub is_locked: bool,
}

pub fn republished(digest: &str) -> String {
    format!(
        "this version had other content before, and no commit asks for a change; publish it as a new \
         version, or lock it under `charts` in remuda.yaml with `digest: {digest}`"
    )
}
