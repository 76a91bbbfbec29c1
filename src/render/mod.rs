//! Snapshot → [`Desired`]: every object that a repository declares.
//!
//! Nothing is read but the snapshot and what [`Options`] allow, so a pull request cannot reach the
//! machine that previews it.
//! A file that cannot be read fails the whole, since what it held must not seem deleted.

mod appliers;
mod argo;
mod change;
mod citation;
mod documents;
mod findings;
mod first_contact;
mod flux;
mod helm;
mod identity;
mod inputs;
mod job;
mod kustomize;
mod management;
mod memo;
mod parts;
mod passed_over;
mod program;
mod recognize;
mod settings;
mod skipped;
pub mod sops;
mod substitute;
mod walk;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use self::change::{Narrowed, render_change};
pub use self::citation::edited_inputs;
use self::findings::Findings;
pub use self::first_contact::with_directions;
use self::job::{Job, Needed};
pub use self::management::Management;
pub use self::memo::Memo;
use self::parts::Reader;
pub use self::skipped::with_skipped_commits;
use crate::charts::Charts;
use crate::desired::{Desired, Manifest};
use crate::object::Key;
use crate::source::Snapshot;
use crate::text::problem::{Problem, Problems};
use crate::text::{Variables, secrecy};

#[derive(Clone, Default)]
pub struct Options {
    pub variables: Variables,
    /// A file of variables was given, if only an empty one.
    pub has_variable_file: bool,
    pub keys: sops::Keys,
    pub charts: Option<Arc<Charts>>,
    pub management: Option<Arc<Management>>,
    /// It must go with the same keys at each rendering.
    pub memo: Arc<Memo>,
}

struct Rendering {
    desired: Desired,
    put_off: Vec<Arc<Job>>,
    /// The objects that Flux's were looking for in vain.
    missed: BTreeSet<Key>,
}

/// Fails if a file cannot be read, since nobody can tell what it held.
/// A fault in one object is in the result.
pub fn render(snapshot: &Snapshot, options: &Options) -> Result<Desired, Problems> {
    render_needed(snapshot, options, None).map(|rendering| rendering.desired)
}

fn render_needed(
    snapshot: &Snapshot,
    options: &Options,
    needed: Option<&Needed>,
) -> Result<Rendering, Problems> {
    let config = settings::load(snapshot)?;
    let mut findings = Findings::default();
    let mut manifests = Vec::new();
    let mut read = BTreeSet::new();
    let parts = appliers::parts(Reader { snapshot, options, config: &config, needed, maker: None });
    options.memo.end_rendering();
    for mut part in parts {
        if !part.manifests.is_empty() {
            tracing::debug!(objects = part.manifests.len(), from = ?part.inputs, "rendered a part");
        }
        part.note_encrypted_inputs(snapshot);
        read.extend(part.inputs.iter().cloned());
        let inputs = Arc::new(part.inputs);
        let made = part.manifests.into_iter();
        manifests.extend(made.map(|manifest| match manifest.inputs.is_empty() {
            true => Manifest { inputs: inputs.clone(), ..manifest },
            false => manifest,
        }));
        findings.absorb(part.findings);
    }
    manifests.extend(argo::namespaces(std::mem::take(&mut findings.namespaces), &manifests));
    findings.errors.extend(settings::misplaced(snapshot, &config, &findings.skipped));
    let sources = manifests.iter().map(|manifest| manifest.origin.file()).collect();
    read.remove(&config.file);
    let passed_over = passed_over::find(snapshot, &sources, &read);

    let given =
        config.includes().into_iter().flat_map(|include| include.variables.unwrap_or_default());
    let secret = given
        .chain(options.variables.clone())
        .filter(|(name, _)| secrecy::is_sensitive_field(name));
    findings.confidential.extend(secret.map(|(_, value)| value));

    let confidential = std::mem::take(&mut findings.confidential);
    let Findings { warnings, skipped, unread, carried_out, charts, put_off, missed, .. } =
        findings.into_result().map_err(|mut problems| {
            for problem in &mut problems.0 {
                problem.conceal(&confidential);
            }
            problems
        })?;

    let context = Desired {
        config,
        warnings,
        skipped,
        path: snapshot.path.clone(),
        marks: snapshot.names.marks.clone(),
        passed_over,
        confidential,
        given: options.variables.clone(),
        unread,
        carried_out,
        charts,
        commit: snapshot.commit.clone(),
        ..Desired::default()
    };
    Ok(Rendering { desired: context.with(manifests), put_off, missed })
}

/// UTF-8, or UTF-16 with a byte order mark, as kubectl takes them.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed { None } else { Some(text.into_owned()) }
}

fn read_bytes(snapshot: &Snapshot, file: &str) -> Result<Vec<u8>, Problem> {
    snapshot.read(file).map_err(|error| Problem::in_file(file, format!("{error:#}")))
}

fn read_text(snapshot: &Snapshot, file: &str) -> Result<String, Problem> {
    decode(&read_bytes(snapshot, file)?)
        .ok_or_else(|| Problem::in_file(file, "this is not UTF-8 text; save it as UTF-8"))
}

#[cfg(test)]
impl crate::desired::Manifest {
    pub fn all_in(file: &str, text: &str) -> Vec<Self> {
        let mut findings = Findings::default();
        let manifests = documents::read(file, text, None, &sops::Keys::default(), &mut findings);
        findings.into_result().unwrap();
        manifests
    }
}

#[cfg(test)]
impl Desired {
    /// As if `text` were the only file.
    pub fn from_yaml(text: &str) -> Self {
        Self::default().with(crate::desired::Manifest::all_in("fleet.yaml", text))
    }
}
