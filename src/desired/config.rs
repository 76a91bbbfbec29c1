//! `remuda.yaml`.

use serde::Deserialize;

use super::count;
use crate::api::types::actuated;
use crate::object::json::from_dotted;
use crate::object::{Json, Key, Kind, kinds, names};
use crate::text::problem::Place;
use crate::text::{Problem, Variables, yaml};

pub const FILE: &str = "remuda.yaml";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default, expecting = "a map of settings")]
pub struct Config {
    /// Where the file is, or would be.
    #[serde(skip)]
    pub file: String,
    /// All of the file but what says where the objects are read from.
    #[serde(skip)]
    pub rules: serde_json::Value,
    api_version: Option<String>,
    kind: Option<String>,
    include: Vec<Include>,
    pub charts: Vec<super::charts::Lock>,
    /// What stands for this repository: Flux's GitRepositories as `namespace/name`, and the URLs of
    /// Argo CD's sources.
    git_repositories: Vec<String>,
    /// Further names and URLs by which Argo CD knows it.
    management_cluster: Vec<String>,
    allow_delete: Vec<String>,
    allow_shrink: Vec<Shrink>,
    /// Codes that a plan printed.
    pub approve: Vec<String>,
    pub max_shrink: MaxShrink,
    /// HelmReleases and the like, as `namespace/name`.
    pub(super) makes_no_machines: Vec<String>,
    in_place: Vec<Fields>,
    ignore: Vec<Fields>,
    pub rollouts: super::RolloutLimits,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map such as {path: clusters}")]
pub struct Include {
    /// Empty for a chart from elsewhere.
    #[serde(default)]
    pub path: String,
    /// An empty map still switches substitution on, for templates whose variables all have
    /// defaults.
    pub variables: Option<Variables>,
    /// Makes `path` a chart.
    pub helm: Option<Helm>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map such as {values: [prod.yaml]}")]
pub struct Helm {
    /// These three name a chart from elsewhere.
    pub repository: Option<String>,
    pub chart: Option<String>,
    pub version: Option<String>,
    pub release: Option<String>,
    pub namespace: Option<String>,
    #[serde(default)]
    pub values: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map such as {pool: prod/workers, to: 3}")]
struct Shrink {
    pool: String,
    #[serde(deserialize_with = "count::any")]
    to: u32,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a map such as {machines: 10, percent: 50}")]
pub struct MaxShrink {
    #[serde(deserialize_with = "count::any")]
    pub machines: u32,
    #[serde(deserialize_with = "count::any")]
    pub percent: u32,
}

impl MaxShrink {
    pub fn is_looser_than(self, other: Self) -> bool {
        self.machines > other.machines || self.percent > other.percent
    }
}

pub fn is_approval_code(text: &str) -> bool {
    text.len() == 8 && text.chars().all(|digit| matches!(digit, '0'..='9' | 'a'..='f'))
}

impl Default for MaxShrink {
    fn default() -> Self {
        Self { machines: 10, percent: 50 }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with `kind` and `paths`")]
pub struct Fields {
    /// `Kind`, or `Kind.group`.
    pub kind: String,
    pub paths: Vec<String>,
}

impl Fields {
    pub fn names(&self, kind: &Kind) -> bool {
        self.kind == kind.name || Kind::parse(&self.kind) == *kind
    }
}

impl Config {
    pub fn parse(file: &str, text: &str) -> Result<Self, Problem> {
        let at = |line: Option<usize>, message: String| {
            Problem::at(Place { line, ..Place::file(file) }, message)
        };
        let text = text.trim_end().trim_end_matches("\n---").trim_end_matches("\n...");
        if let Some(line) = text
            .lines()
            .position(|line| line.split('#').next().is_some_and(|code| code.contains("<<:")))
        {
            return Err(at(
                Some(line + 1),
                "merge keys are not read here; write the values out, or put shared ones in \
                 --var-file"
                    .into(),
            ));
        }
        // serde_yaml neither limits aliases nor notices a key that is given twice.
        let tree =
            yaml::parse(text).map_err(|error| at(Some(error.line), error.fault.to_string()))?;
        let Some(tree) = tree else { return Ok(Self { file: file.to_owned(), ..Self::default() }) };

        let config: Self = serde_yaml::from_str(text).map_err(|error| {
            at(error.location().map(|location| location.line()), error.to_string())
        })?;
        match config.fault() {
            Some((pointer, message)) => Err(at(Some(tree.line_of(&pointer)), message)),
            None => {
                let mut rules = tree.into_value();
                rules.cut("/include");
                rules.cut("/charts");
                Ok(Self { file: file.to_owned(), rules, ..config })
            }
        }
    }

    fn fault(&self) -> Option<(String, String)> {
        let version = format!("{}/{}", kinds::REMUDA_GROUP, kinds::OWN_VERSION);
        if self.api_version.as_ref().is_some_and(|given| *given != version) {
            return Some(("/apiVersion".into(), format!("apiVersion must be {version}")));
        }
        if self.kind.as_ref().is_some_and(|given| given != "Config") {
            return Some(("/kind".into(), "kind must be Config".into()));
        }

        let is_path = |path: &str| {
            path.split_once('/').is_some_and(|(namespace, name)| {
                names::is_dns_label(namespace) && names::is_dns_subdomain(name)
            })
        };
        if let Some(index) = self.allow_delete.iter().position(|cluster| !is_path(cluster)) {
            return Some((
                format!("/allowDelete/{index}"),
                "name each Cluster as namespace/name".into(),
            ));
        }

        if let Some(index) = self.allow_shrink.iter().position(|shrink| !is_path(&shrink.pool)) {
            return Some((
                format!("/allowShrink/{index}"),
                "name each pool as namespace/name".into(),
            ));
        }
        if let Some(index) = self
            .git_repositories
            .iter()
            .position(|source| !is_path(source) && !source.contains(':'))
        {
            return Some((
                format!("/gitRepositories/{index}"),
                "name a GitRepository as namespace/name, or give a URL".into(),
            ));
        }
        let is_whole = |include: &Include| {
            let named = include.helm.iter().flat_map(|it| [&it.repository, &it.chart, &it.version]);
            named.flatten().count() == if include.path.is_empty() { 3 } else { 0 }
        };
        if let Some(index) = self.include.iter().position(|it| !is_whole(it)) {
            let message =
                "give either `path`, or under `helm` all of `repository`, `chart` and `version`";
            return Some((format!("/include/{index}"), message.into()));
        }

        if let Some(index) = self.makes_no_machines.iter().position(|it| !is_path(it)) {
            return Some((
                format!("/makesNoMachines/{index}"),
                "name each object as namespace/name".into(),
            ));
        }
        if let Some(index) = self.approve.iter().position(|code| !is_approval_code(code)) {
            return Some((
                format!("/approve/{index}"),
                "give each code as a plan printed it: 8 digits and letters a to f".into(),
            ));
        }
        if let Some((pointer, message)) = self.rollouts.fault() {
            return Some((pointer, message.into()));
        }

        if self.max_shrink.percent > 100 {
            return Some((
                "/maxShrink/percent".into(),
                "a cluster cannot lose more than 100 percent; give 0 to 100".into(),
            ));
        }

        let windows = self.rollouts.all_windows().flat_map(|window| &window.clusters);
        if !windows
            .chain(self.rollouts.expedite.iter().flat_map(|it| &it.clusters))
            .all(|cluster| is_path(cluster))
        {
            return Some(("/rollouts".into(), "name each Cluster as namespace/name".into()));
        }

        let stray = |rules: &[Fields], starts: &[&str]| {
            let fits = |path: &String| {
                !path.contains('*') && starts.iter().any(|start| path.starts_with(start))
            };
            rules.iter().position(|rule| !rule.paths.iter().all(fits))
        };
        if let Some(index) = stray(&self.in_place, &["spec."]) {
            let message = "give whole paths without wildcards, such as spec.template.spec.cpus";
            return Some((format!("/inPlace/{index}"), message.into()));
        }

        let index =
            stray(&self.ignore, &["spec.", "data", "metadata.labels", "metadata.annotations"])?;
        let message =
            "give paths without wildcards in spec, data, metadata.labels or metadata.annotations";
        Some((format!("/ignore/{index}"), message.into()))
    }

    /// Rules that match nothing are most often misspelt, and machines would then be replaced after
    /// all.
    pub fn idle_rules<'a>(
        &self,
        objects: impl Iterator<Item = &'a crate::object::Object> + Clone,
    ) -> Vec<Problem> {
        let mut messages = Vec::new();
        for (rule, is_in_place) in self
            .in_place
            .iter()
            .map(|it| (it, true))
            .chain(self.ignore.iter().map(|it| (it, false)))
        {
            let is_astray = |path: &&String| is_in_place && !path.starts_with("spec.template.");
            match objects.clone().find(|object| rule.names(&object.kind())) {
                None => messages.push(format!(
                    "the source has no {}, so the rule for it does nothing; check the spelling",
                    rule.kind
                )),
                Some(object) if object.value("/spec/template").is_object() => {
                    messages.extend(rule.paths.iter().filter(is_astray).map(|path| {
                        format!(
                            "{path} is no field of a machine; such paths start with \
                             spec.template.spec"
                        )
                    }))
                }
                Some(_) => {}
            }
        }
        messages.into_iter().map(|message| Problem::in_file(&self.file, message)).collect()
    }

    pub fn includes(&self) -> Vec<Include> {
        if self.include.is_empty() { vec![Include::default()] } else { self.include.clone() }
    }

    pub fn is_own_repository(&self, source: &Key) -> bool {
        self.git_repositories.contains(&source.path())
    }

    /// Each perhaps with a ref, which follows a `#`.
    pub fn own_urls(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        let urls = self.git_repositories.iter().filter(|entry| entry.contains(':'));
        urls.map(|url| url.split_once('#').map_or((&**url, None), |(url, name)| (url, Some(name))))
    }

    pub fn is_management_cluster(&self, destination: &str) -> bool {
        self.management_cluster
            .iter()
            .any(|it| it.trim_end_matches('/') == destination.trim_end_matches('/'))
    }

    pub fn makes_no_machines(&self, applier: &Key) -> bool {
        self.makes_no_machines.contains(&applier.path())
    }

    pub fn in_place_rules(&self) -> &[Fields] {
        &self.in_place
    }

    pub fn allows_any_delete(&self) -> bool {
        !self.allow_delete.is_empty()
    }

    pub fn doomed_clusters(&self) -> impl Iterator<Item = Key> {
        let paths = self.allow_delete.iter().filter_map(|path| path.split_once('/'));
        paths.map(|(namespace, name)| kinds::CLUSTER.key(namespace, name))
    }

    /// An entry does not say what kind its pool is, so each is given as a MachineDeployment.
    pub fn shrinking_pools(&self) -> impl Iterator<Item = (Key, u32)> {
        self.allow_shrink.iter().filter_map(|Shrink { pool, to }| {
            pool.split_once('/')
                .map(|(namespace, name)| (kinds::MACHINE_DEPLOYMENT.key(namespace, name), *to))
        })
    }

    pub fn allows_delete(&self, cluster: &Key) -> bool {
        self.allow_delete.contains(&cluster.path())
    }

    pub fn allows_shrink(&self, pool: &Key, to: u32) -> bool {
        self.allow_shrink.iter().any(|shrink| shrink.pool == pool.path() && shrink.to == to)
    }

    /// Pointers to the fields of a template that change on running machines.
    pub fn in_place(&self, kind: &Kind) -> Vec<String> {
        actuated::in_place(kind)
            .iter()
            .map(|field| format!("/spec/template/spec/{field}"))
            .chain(pointers(&self.in_place, kind))
            .collect()
    }

    /// Pointers to the fields that belong to someone else once an object exists.
    pub fn ignored(&self, kind: &Kind) -> Vec<String> {
        pointers(&self.ignore, kind).collect()
    }
}

fn pointers<'a>(rules: &'a [Fields], kind: &'a Kind) -> impl Iterator<Item = String> + 'a {
    let matching = rules.iter().filter(move |rule| rule.names(kind));
    matching.flat_map(|rule| &rule.paths).map(|path| from_dotted(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_keep_their_spelling() {
        let config = Config::parse(
            FILE,
            "include:\n- {path: a, variables: {V: 1.30, N: 010, B: yes}}\nallowDelete:\n",
        )
        .unwrap();
        let values: Vec<_> =
            config.includes()[0].variables.clone().unwrap().into_values().collect();
        assert_eq!(values, ["yes", "010", "1.30"]);
    }

    #[test]
    fn a_value_of_the_wrong_type_is_refused_in_the_users_words() {
        let settings = [
            "X",
            "include: X",
            "include: [X]",
            "include: [{path: a, helm: X}]",
            "allowShrink: [X]",
            "inPlace: [X]",
            "allowShrink: [{pool: a/b, to: X}]",
            "maxShrink: X",
            "maxShrink: {machines: X}",
            "maxShrink: {percent: X}",
            "rollouts: X",
            "rollouts: {maxClusters: X}",
            "rollouts: {maxPoolsPerCluster: X}",
            "rollouts: {expedite: X}",
            "rollouts: {windows: [X]}",
        ];
        let rust = regex::Regex::new("struct|u32|u64|usize|nonzero").unwrap();
        for (setting, value) in settings
            .iter()
            .flat_map(|it| ["many", "-1", "1.5", "99999999999"].map(|value| (it, value)))
        {
            let message = Config::parse(FILE, &setting.replace('X', value)).unwrap_err().summary();
            assert!(!rust.is_match(&message), "{message}");
        }
        assert!(
            Config::parse(FILE, "rollouts: {maxClusters: 0}")
                .unwrap_err()
                .summary()
                .contains("from 1")
        );
    }

    #[test]
    fn mistakes_are_refused_with_their_line() {
        for (text, start) in [
            ("kind: Config\nallowDelet: []", "remuda.yaml:2: unknown field `allowDelet`"),
            (
                "kind: Config\nallowDelete: [prod]",
                "remuda.yaml:2: name each Cluster as namespace/name",
            ),
            (
                "allowDelete: []\nallowDelete: []",
                "remuda.yaml:2: the key `allowDelete` is given twice",
            ),
            ("ignore:\n- {kind: X, paths: [metadata.name]}", "remuda.yaml:2: give paths"),
            (
                "maxShrink:\n  percent: 500",
                "remuda.yaml:2: a cluster cannot lose more than 100 percent",
            ),
            ("apiVersion: remuda.dev/v2", "remuda.yaml:1: apiVersion must be remuda.dev/v1alpha1"),
        ] {
            let message = Config::parse(FILE, text).unwrap_err().summary();
            assert!(message.starts_with(start), "{message}");
        }
    }
}
