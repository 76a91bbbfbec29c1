//! The same large fleet in each way of keeping one. Its clusters are `c0`, `c1` and so on.

use super::{CLUSTER, Repository, WORKERS};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    Files,
    Overlays,
    Helm,
    Class,
}

/// In a cluster's text, these stand for its name and for what an edit changes.
pub const NAME: &str = "placeholder";
pub const KNOB: &str = "first-image";

pub fn simulated_cluster() -> String {
    format!("{CLUSTER}---\n{WORKERS}").replace("quickstart", NAME).replace("ubuntu-24.04", KNOB)
}

impl Layout {
    pub const ALL: [Self; 4] = [Self::Files, Self::Overlays, Self::Helm, Self::Class];

    /// Other tools read `clusters`, or for overlays `all`.
    pub fn fleet(self, size: usize, cluster: &str) -> Repository {
        let repository = Repository::of(&[]);
        let names: Vec<String> = (0..size).map(|index| format!("c{index}")).collect();
        for (index, name) in names.iter().enumerate() {
            let text = match self {
                Self::Files | Self::Overlays => cluster.replace(NAME, name),
                Self::Helm => format!("image: {KNOB}\n"),
                Self::Class => format!(
                    "apiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\nmetadata: {{name: {name}}}\nspec:\n  topology:\n    \
                     classRef: {{name: standard}}\n    version: v1.34.3\n    variables: [{{name: image, value: {KNOB}}}]\n    \
                     workers: {{machineDeployments: [{{class: worker, name: general, replicas: 3}}]}}\n"
                ),
            };
            repository.write(&self.file(index), text);
            if self == Self::Overlays {
                let settings = "resources: [cluster.yaml]\ncomponents: [../../base]\n";
                repository.write(&format!("clusters/{name}/kustomization.yaml"), settings);
            }
        }

        let list = |entry: fn(&String) -> String| names.iter().map(entry).collect::<String>();
        let mut settings = "rollouts: {maxClusters: 20}\n".to_owned();
        match self {
            Self::Files => {}
            Self::Overlays => {
                let base = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nlabels: [{pairs: {team: first-team}}]\n";
                let all = format!("resources:\n{}", list(|name| format!("- ../clusters/{name}\n")));
                repository
                    .write("base/kustomization.yaml", base)
                    .write("all/kustomization.yaml", all);
                repository.write(".remudaignore", "/all\n");
            }
            Self::Helm => {
                let text = cluster
                    .replace(NAME, "{{ .Release.Name }}")
                    .replace(KNOB, "{{ .Values.image }}");
                let extra = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}, labels: {team: first-team}}\n";
                repository
                    .write("chart/templates/cluster.yaml", text)
                    .write("chart/templates/team.yaml", extra);
                repository
                    .write("chart/Chart.yaml", "{apiVersion: v2, name: cluster, version: 1.0.0}");
                settings += "include:\n";
                settings += &list(|name| {
                    format!(
                        "- {{path: chart, helm: {{release: {name}, values: [clusters/{name}.yaml]}}}}\n"
                    )
                });
            }
            Self::Class => {
                let class = include_str!("../../examples/clusterclass/class.yaml");
                let variable = "  variables:\n    - {name: image, required: true, schema: {openAPIV3Schema: {type: string}}}\n";
                let patch = "jsonPatches:\n            - {op: add, path: /spec/template/spec/image, valueFrom: {template: 'first-team-{{ .image }}'}}\n";
                let class =
                    class.replace("  variables:\n", variable).replace("jsonPatches:\n", patch);
                repository.write("clusters/class.yaml", class);
            }
        }
        repository.configure(&settings).commit();
        repository
    }

    pub fn file(self, cluster: usize) -> String {
        match self {
            Self::Overlays => format!("clusters/c{cluster}/cluster.yaml"),
            _ => format!("clusters/c{cluster}.yaml"),
        }
    }

    /// Gives one cluster's workers another image.
    pub fn edit(self, repository: &Repository, cluster: usize) -> &Repository {
        repository.edit(&self.file(cluster), KNOB, "second-image")
    }

    /// Edits what all the clusters use.
    pub fn edit_base(self, repository: &Repository) -> &Repository {
        let file = match self {
            Self::Files => panic!("plain files share nothing"),
            Self::Overlays => "base/kustomization.yaml",
            Self::Helm => "chart/templates/team.yaml",
            Self::Class => "clusters/class.yaml",
        };
        repository.edit(file, "first-team", "second-team")
    }
}
