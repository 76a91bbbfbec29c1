//! Snapshot → [`Desired`]: every object that a repository declares, converted, normalized and checked.

pub mod config;
mod desired;
mod documents;
mod origin;
mod recognize;
mod validate;
pub mod variables;
mod walk;
mod wildcard;
pub mod yaml;

pub use desired::{Desired, Manifest};
pub use origin::Origin;
pub use variables::Variables;

use crate::api::Problem;
use crate::api::problem::Problems;
use crate::source::{Snapshot, path};
use config::Config;
use documents::Findings;
use walk::Walker;

#[derive(Clone, Default)]
pub struct Options {
    pub variables: Variables,
}

/// Fails if a file cannot be read, since nobody can tell what it held. A fault in one object is in the result.
pub fn render(snapshot: &Snapshot, options: &Options) -> Result<Desired, Problems> {
    let config = Config::load(snapshot)?;
    let mut findings = Findings::default();
    let mut manifests = Vec::new();
    for include in config.includes() {
        let mut variables = options.variables.clone();
        variables.extend(include.variables.clone().unwrap_or_default());
        let substitutes = !variables.is_empty() || include.variables.is_some();
        let start = path::join(&snapshot.path, &include.path).ok_or_else(|| {
            let message = format!("include: {} leaves the repository; give a path inside it", include.path);
            Problem::in_file(&config.file, message)
        })?;
        for file in Walker::new(snapshot, &mut findings).files(&start) {
            if file == config.file || snapshot.is_exhausted() {
                continue;
            }
            match read_text(snapshot, &file) {
                Ok(text) => {
                    manifests.extend(documents::read(&file, &text, substitutes.then_some(&variables), &mut findings));
                }
                Err(problem) => findings.errors.push(problem),
            }
        }
    }
    let Findings { warnings, skipped, .. } = findings.into_result()?;
    let mut desired = Desired { config, warnings, skipped, commit: snapshot.commit.clone(), ..Desired::default() };
    desired.admit(manifests);
    validate::check(&mut desired);
    Ok(desired)
}

/// UTF-8, or UTF-16 with a byte order mark, as kubectl takes them.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    (!is_malformed).then(|| text.into_owned())
}

fn read_text(snapshot: &Snapshot, file: &str) -> Result<String, Problem> {
    let bytes = snapshot.read(file).map_err(|error| Problem::in_file(file, format!("{error:#}")))?;
    decode(&bytes).ok_or_else(|| Problem::in_file(file, "this is not UTF-8 text; save it as UTF-8"))
}
