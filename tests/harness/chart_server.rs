//! A Helm repository on loopback, whose archives and index the real helm makes.

use std::process::Command;

use super::{Outcome, Repository, Web};

pub struct ChartServer {
    pub files: Repository,
    web: Web,
}

pub fn helm(arguments: &[&str]) -> Outcome {
    let home = tempfile::tempdir().unwrap();
    let mut helm = Command::new(which::which("helm").unwrap());
    Outcome::of(helm.args(arguments).env_clear().env("HOME", home.path())).exits(0)
}

/// Packs the quickstart as the chart `cluster`, with the values `size` and `image`.
pub fn package(version: &str, image: &str, folder: &str) -> String {
    let template = format!("{}---\n{}", super::CLUSTER, super::WORKERS)
        .replace("quickstart", "{{ .Release.Name }}")
        .replace("replicas: 3", "replicas: {{ .Values.size }}")
        .replace("bootSeconds: 1", "bootSeconds: 0")
        .replace("ubuntu-24.04", "{{ .Values.image }}");
    let chart = Repository::of(&[
        ("cluster/Chart.yaml", &format!("{{apiVersion: v2, name: cluster, version: {version}}}")),
        ("cluster/values.yaml", &format!("size: 2\nimage: {image}\n")),
        ("cluster/large.yaml", &format!("size: 7\nimage: {image}\n")),
        ("cluster/templates/fleet.yaml", &template),
        (
            "cluster/templates/version.yaml",
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Release.Name }}'}, data: {version: '{{ .Chart.Version }}'}}",
        ),
    ]);
    helm(&["package", &format!("{}/cluster", chart.path()), "-d", folder]);
    format!("{folder}/cluster-{version}.tgz")
}

impl ChartServer {
    /// It serves `files`. One called `NAME.moved` holds where NAME redirects to, `login` the
    /// `Authorization` that is needed, and while there is `down` it answers 503.
    pub fn start() -> Self {
        let files = Repository::of(&[]);
        let root = files.path().to_owned();
        let web = Web::serve(move |call| {
            let read = |path: &str| std::fs::read(format!("{root}{path}")).ok();
            if read("/down").is_some() {
                (503, vec![], vec![])
            } else if read("/login").is_some_and(|it| it != call.header("authorization").as_bytes())
            {
                (401, vec![], vec![])
            } else if let Some(place) = read(&format!("{}.moved", call.path)) {
                (302, vec![("location".into(), String::from_utf8(place).unwrap())], vec![])
            } else {
                read(&call.path).map_or((404, vec![], vec![]), |bytes| (200, vec![], bytes))
            }
        });
        Self { files, web }
    }

    pub fn url(&self) -> String {
        format!("{}/charts", self.web.url())
    }

    pub fn flag(&self) -> String {
        format!("--chart-source={}", self.url())
    }

    pub fn publish(&self, version: &str, image: &str) -> &Self {
        let folder = format!("{}/charts", self.files.path());
        package(version, image, &folder);
        helm(&["repo", "index", &folder]);
        self
    }
}
