//! At the root of a repository that holds more than a fleet, says where the clusters are.

use std::collections::{BTreeSet, VecDeque};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use regex::Regex;

use super::{Options, decode, helm, kustomize, passed_over, render};
use crate::desired::{Desired, config};
use crate::object::{Key, kinds};
use crate::source::{Snapshot, path};
use crate::text::Problem;
use crate::text::plural::{abridged, counted};

const MOST_ERRORS: usize = 5;
const ERRORS_SHOWN: usize = 2;
const MOST_PLACES: usize = 20;
const MAX_FILE_BYTES: u64 = 4 << 20;
const PATIENCE: Duration = Duration::from_secs(20);

static KIND: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"(?m)kind"?: *["']?(Cluster|Kustomization|HelmRelease|Application|ApplicationSet)["']? *([,}#]|\r?$)"#).ok()
});

/// The files that may lead to a Cluster.
#[derive(Default)]
struct Signs {
    all: BTreeSet<String>,
    /// Those that declare one, or a template of one.
    clusters: BTreeSet<String>,
    /// Those with Argo CD's objects, which may make Clusters from a chart that cannot be seen.
    roots: BTreeSet<String>,
}

#[derive(Default)]
struct Survey {
    /// The paths that read cleanly, with what they give.
    sound: Vec<(String, Desired)>,
    /// The paths that have Clusters and do not, with their first error.
    faulty: Vec<(String, Problem)>,
}

fn any_below(files: &BTreeSet<String>, path: &str) -> bool {
    files.iter().any(|file| path::below(path, file).is_some())
}

fn clusters(desired: &Desired) -> BTreeSet<&Key> {
    desired.of_kind(&kinds::CLUSTER).map(|cluster| cluster.identity()).collect()
}

/// What to show in place of `errors`, if they come from reading the wrong place.
pub fn with_directions(
    snapshot: &Snapshot,
    options: &Options,
    errors: &[Problem],
) -> Option<Vec<Problem>> {
    if errors.is_empty() || !snapshot.path.is_empty() || snapshot.is_file(config::FILE) {
        return None;
    }
    let signs = Signs::of(snapshot);
    let is_stray = |error: &Problem| {
        let top = error.place.as_ref().and_then(|place| place.file.split_once('/'));
        top.is_some_and(|(folder, _)| !any_below(&signs.all, folder))
    };
    let has_strays = errors.iter().any(is_stray);
    if errors.len() <= MOST_ERRORS && !has_strays {
        return None;
    }

    let survey = Survey::of(snapshot, options, &signs);
    let is_elsewhere = |error: &Problem| {
        let file = error.place.as_ref().map_or("", |place| &place.file);
        !survey.faulty.iter().any(|(path, _)| path::below(path, file).is_some())
    };
    if survey.sound.is_empty() && (survey.faulty.is_empty() || !errors.iter().any(is_elsewhere)) {
        return None;
    }
    let mut shown: Vec<Problem> = errors.iter().take(ERRORS_SHOWN).cloned().collect();
    shown.push(Problem::general(survey.directions(errors.len())));
    Some(shown)
}

impl Signs {
    fn of(snapshot: &Snapshot) -> Self {
        let mut signs = Self::default();
        for file in passed_over::files(snapshot) {
            let name = path::split(&file).1;
            let is_manifest =
                [".yaml", ".yml", ".json"].iter().any(|ending| name.ends_with(ending));
            let bytes = Some(&file)
                .filter(|_| is_manifest)
                .and_then(|it| snapshot.peek(it, MAX_FILE_BYTES));
            let text = bytes.and_then(|bytes| decode(&bytes)).unwrap_or_default();
            let kinds: Vec<&str> = KIND
                .iter()
                .flat_map(|it| it.captures_iter(&text))
                .filter_map(|it| Some(it.get(1)?.as_str()))
                .collect();

            let has_cluster = kinds.contains(&"Cluster") && text.contains("cluster.x-k8s.io/");
            if has_cluster {
                signs.clusters.insert(file.clone());
            }
            if kinds.iter().any(|kind| kind.starts_with("Application")) {
                signs.roots.insert(file.clone());
            }
            if has_cluster || kinds.iter().any(|kind| *kind != "Cluster") || is_built(name) {
                signs.all.insert(file);
            }
        }
        signs
    }
}

fn is_built(name: &str) -> bool {
    name == helm::FILE_NAME || kustomize::FILE_NAMES.contains(&name)
}

impl Survey {
    /// From the top down, so each path is the widest that reads cleanly.
    fn of(snapshot: &Snapshot, options: &Options, signs: &Signs) -> Self {
        let inside = |folder: &str| -> Vec<String> {
            let listing = snapshot.peek_into(folder).unwrap_or_default();
            let paths = listing
                .keys()
                .filter(|name| !name.starts_with('.'))
                .map(|name| path::child(folder, name));
            paths.filter(|path| any_below(&signs.all, path)).collect()
        };

        let (start, mut survey) = (Instant::now(), Self::default());
        let mut pending = VecDeque::from(inside(""));
        while let Some(path) = pending.pop_front().filter(|_| start.elapsed() < PATIENCE) {
            let error = match render(&snapshot.at(&path), options) {
                Ok(desired) if desired.errors.is_empty() => {
                    survey
                        .sound
                        .extend(Some((path, desired)).filter(|(_, it)| !clusters(it).is_empty()));
                    continue;
                }
                Ok(mut desired) => {
                    desired.errors[0].conceal(&desired.confidential);
                    desired.errors.swap_remove(0)
                }
                Err(mut problems) => problems.0.swap_remove(0),
            };
            let parts = inside(&path);
            if !parts.is_empty() && !parts.iter().any(|it| is_built(path::split(it).1)) {
                pending.extend(parts);
            } else if any_below(&signs.clusters, &path) || signs.roots.contains(&path) {
                survey.faulty.push((path, error));
            }
        }

        // A base or a chart that another path reads is no fleet of its own.
        let read: Vec<(String, BTreeSet<String>)> = survey
            .sound
            .iter()
            .map(|(path, desired)| {
                (
                    path.clone(),
                    desired.manifests.values().map(|it| it.origin.file().to_owned()).collect(),
                )
            })
            .collect();
        let is_used =
            |path: &str| read.iter().any(|(user, files)| user != path && any_below(files, path));
        survey.sound.retain(|(path, _)| !is_used(path));
        survey.faulty.retain(|(path, _)| !is_used(path));
        survey
    }

    fn directions(&self, errors: usize) -> String {
        let sound = self.sound.iter().map(|(path, desired)| {
            let names: Vec<String> = clusters(desired).into_iter().map(Key::path).collect();
            format!(
                "--path {path} reads {}: {}",
                counted(names.len(), "Cluster"),
                abridged(&names, 3, ", ")
            )
        });
        let faulty = self.faulty.iter().map(|(path, error)| {
            format!("--path {path} may have Clusters, but: {}", error.summary())
        });
        let places: Vec<String> = sound.chain(faulty).collect();
        let mut text = format!(
            "the whole repository gives {}, and seems to hold more than a fleet. Its clusters are here:\n  {}",
            counted(errors, "error"),
            abridged(&places, MOST_PLACES, "\n  ")
        );

        let mut seen = BTreeSet::new();
        let apart = self
            .sound
            .iter()
            .filter(|(_, it)| clusters(it).into_iter().all(|key| seen.insert(key)));
        let entries: Vec<String> = apart
            .map(|(path, _)| format!("\n    - {{path: {}}}", serde_json::json!(path)))
            .collect();
        if (1..=MOST_PLACES).contains(&entries.len()) {
            text +=
                &format!("\nOr put this into {}:\n  include:{}", config::FILE, entries.concat());
        }
        text + &format!("\nWith an empty {}, all the errors are shown.", config::FILE)
    }
}
