//! Finds `remuda.yaml` in a repository.

use super::read_text;
use crate::desired::config::{Config, FILE};
use crate::source::{Snapshot, path};
use crate::text::Problem;

pub fn load(snapshot: &Snapshot) -> Result<Config, Problem> {
    let file = path::child(&snapshot.path, FILE);
    let misnamed = ["remuda.yml", "Remuda.yaml", ".remuda.yaml", "remuda.yaml.txt"]
        .map(|name| path::child(&snapshot.path, name));
    if let Some(other) = misnamed.iter().find(|other| snapshot.is_file(other)) {
        return Err(Problem::in_file(
            other,
            format!("settings are read only from {FILE}; rename this file"),
        ));
    }

    match snapshot.resolve(&file) {
        Ok(None) => Config::parse(&file, ""),
        _ => Config::parse(&file, &read_text(snapshot, &file)?),
    }
}
