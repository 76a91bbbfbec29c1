//! A source that may not be what it seems stops the change. It never turns into a different fleet.

use serde_json::json;

use crate::harness::*;

fn templated() -> Repository {
    let workers = WORKERS
        .replace("ubuntu-24.04", "ubuntu-${RELEASE}")
        .replace("replicas: 3", "replicas: ${COUNT:=1}");
    Repository::of(&[("fleet/cluster.yaml", CLUSTER), ("fleet/workers.yaml", &workers)])
}

fn kustomization(source: &str, more: &str) -> String {
    format!(
        "---\n{{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {{name: a, namespace: default}},
          spec: {{path: fleet, sourceRef: {{kind: GitRepository, name: {source}, namespace: flux-system}}, {more}}}}}\n"
    )
}

#[test]
fn a_variable_that_has_lost_its_value_stops_the_change() {
    let (lab, repository) = (Lab::standalone(), templated());
    let sync = |variables: &[&str]| {
        lab.remuda(
            &[
                vec!["sync", repository.path()],
                variables.iter().flat_map(|it| ["--var", it]).collect(),
            ]
            .concat(),
        )
    };
    let state = || (lab.template(), lab.get("MachineDeployment", POOL)["spec"]["replicas"].take());
    sync(&["RELEASE=24.04", "COUNT=8"]).exits(0);
    let before = state();
    assert_has(&sync(&["RELEASE=24.04"]).exits(2).err, &["workers.yaml", "variable COUNT"]);
    assert_has(&sync(&[]).exits(2).err, &["variable RELEASE"]);
    assert_eq!(state(), before);
    sync(&["RELEASE=24.04", "COUNT="]).exits(0);
    assert_eq!(
        (sync(&["RELEASE=24.04"]).exits(0).out, state()),
        ("No changes.\n".to_owned(), (before.0, json!(1)))
    );

    // Text that never was a variable stays text.
    lab.sync(&Repository::of(&[
        (
            "a.yaml",
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: '${RELEASE}'}}",
        ),
        ("remuda.yaml", &config("allowDelete: [default/quickstart]")),
    ]));
    assert_eq!(lab.get("ConfigMap", "a")["data"]["a"], "${RELEASE}");
}

#[test]
fn an_empty_file_of_variables_switches_substitution_on() {
    assert_has(
        &templated().render(&["--var-file=/dev/null"]).exits(2).err,
        &["RELEASE has no value"],
    );
}

#[test]
fn a_source_of_variables_that_is_only_live_is_not_done_without() {
    let (lab, repository) = (Lab::standalone(), templated());
    let from = |option: &str| {
        kustomization(
            "flux-system",
            &format!("postBuild: {{substituteFrom: [{{kind: ConfigMap, name: live{option}}}]}}"),
        )
    };
    let plan = |more: &[&str]| {
        lab.remuda(&[&["plan", repository.path(), "--var=RELEASE=1"], more].concat())
    };
    repository.write("flux.yaml", from(""));
    assert_has(&plan(&[]).exits(2).err, &["may have a value for COUNT"]);
    plan(&["--var=COUNT=2"]).exits(0);
    repository.write("flux.yaml", from(", optional: true"));
    plan(&[]).exits(0);
    lab.create("{apiVersion: v1, kind: ConfigMap, metadata: {name: live}, data: {COUNT: '8'}}");
    assert_has(&plan(&[]).exits(0).out, &["8 created"]);

    // Without the right to read it, nobody can tell.
    lab.kubectl(&["create", "namespace", "remuda-system"]);
    lab.kubectl(&["apply", "-k", &shipped("deploy/preview")]);
    repository.edit("flux.yaml", "kind: ConfigMap", "kind: Secret");
    let outcome = plan(&["--kubeconfig", &lab.kubeconfig_of("remuda-preview")]).exits(2);
    assert_has(&outcome.err, &["cannot be read from the cluster", "may have a value for COUNT"]);
}

#[test]
fn a_kustomization_can_ask_for_substitution_without_variables() {
    let repository = templated();
    repository.edit("fleet/workers.yaml", "${RELEASE}", "${RELEASE:=1}");
    repository.write(
        "flux.yaml",
        kustomization("flux-system", "postBuild: {substituteStrategy: Always}"),
    );
    assert_eq!(
        crate::helm::pools(&repository.render(&[]).json()),
        ["default/quickstart-workers 1"]
    );
}

#[test]
fn a_git_repository_is_this_one_only_by_its_url_and_its_ref() {
    let source = |name: &str, url: &str, reference: &str| {
        format!(
            "---\n{{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {{name: {name}, namespace: flux-system}}, spec: {{url: '{url}', ref: {{{reference}}}}}}}\n"
        )
    };
    let (own, other) =
        ("https://git.example.com/team/fleet.git", "https://git.example.com/others/app");
    let bootstrap = source("flux-system", "ssh://git@git.example.com/team/fleet", "branch: main");
    for (sources, remote, settings, expected) in [
        (source("a", own, "branch: main") + &bootstrap, "", "", Ok(1)),
        (source("a", own, "tag: v1") + &bootstrap, "", "", Err("another ref")),
        (source("a", other, "branch: main") + &bootstrap, "", "", Ok(0)),
        (source("a", own, "branch: main"), own, "", Ok(1)),
        (source("a", own, "branch: stable"), own, "", Err("another ref")),
        (source("a", other, "branch: main"), own, "", Ok(0)),
        (
            source("a", own, "branch: main"),
            "git@git.example.com:fork/fleet",
            "",
            Err("may or may not"),
        ),
        (source("a", own, "branch: main"), "", "", Err("may or may not")),
        (String::new(), own, "", Err("is not in Git")),
        (String::new(), "", "gitRepositories: [flux-system/a]", Ok(1)),
    ] {
        let repository = Repository::of(&[
            ("fleet/cluster.yaml", CLUSTER),
            ("flux/remuda.yaml", &config(settings)),
        ]);
        repository.write("flux/flux.yaml", sources.clone() + &kustomization("a", ""));
        if !remote.is_empty() {
            repository.git.remote("origin", remote).unwrap();
        }
        let outcome = repository.render(&["--path=flux"]);
        match expected {
            Ok(count) => {
                assert_eq!(items(&outcome.json(), "Cluster").len(), count, "{sources}{remote}")
            }
            Err(cause) => assert_has(&outcome.exits(2).err, &[cause, "gitRepositories"]),
        }
    }
}

#[test]
fn a_kustomization_is_empty_exactly_where_kustomize_says_so() {
    if !has_program("kustomize") {
        return;
    }
    for text in [
        "",
        "# a\n",
        "kind: Kustomization\n",
        "resources:\n",
        "namespace: ''\n",
        "resources: []\n",
        "namespace: a\n",
    ] {
        let repository = Repository::of(&[
            ("kustomization.yaml", "resources: [inner]"),
            ("inner/kustomization.yaml", text),
        ]);
        let real =
            Outcome::of(std::process::Command::new("kustomize").args(["build", repository.path()]));
        for flags in [&[][..], &["--path=inner"]] {
            assert_eq!(repository.render(flags).code == 0, real.code == 0, "{text:?}: {real:?}");
        }
    }
}

#[test]
fn what_a_sparse_checkout_lacks_is_not_taken_for_deleted() {
    for index in ["--no-sparse-index", "--sparse-index"] {
        let repository =
            Repository::of(&[("one/cluster.yaml", CLUSTER), ("two.d/workers.yaml", WORKERS)]);
        repository.run(&["sparse-checkout", "set", index, "one"]);
        for outcome in [repository.render(&[]), repository.plan_offline(&[])] {
            assert_has(&outcome.exits(2).err, &["sparse checkout", "git sparse-checkout disable"]);
        }
        assert!(index == "--sparse-index" || repository.render(&["--path=one"]).code == 0);
        repository.run(&["sparse-checkout", "disable"]);
        assert_eq!(actions(&repository.plan_offline(&[]).json()), [""; 0]);
    }
}

#[test]
fn a_remote_source_knows_its_own_url_and_default_branch() {
    let repository = Repository::of(&[("fleet/cluster.yaml", CLUSTER)]);
    let web = backend(&repository);
    let url = format!("{}/.git", web.url());
    for (branch, code) in [("main", 0), ("stable", 2)] {
        let source = format!(
            "{{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {{name: a, namespace: flux-system}},
              spec: {{url: '{url}', ref: {{branch: {branch}}}}}}}\n"
        );
        repository.write("flux/flux.yaml", source + &kustomization("a", "")).commit();
        assert_eq!(
            remuda(&["render", &url, "--path=flux"]).exits(code).out.contains("kind: SimCluster"),
            code == 0
        );
    }
}
