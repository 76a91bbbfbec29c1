//! Files as people save and type them.

use serde_json::{Value, json};

use crate::harness::*;

fn fleet() -> String {
    format!("{CLUSTER}---\n{WORKERS}")
}

#[test]
fn how_a_file_was_saved_changes_nothing() {
    let repository = Repository::of(&[("fleet.yaml", &fleet())]);
    let clean = repository.render(&[]).json();
    let utf16 = |text: &str| {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>()
    };
    let windows = fleet().replace('\n', "\r\n");
    for bytes in [
        windows.clone().into_bytes(),
        format!("\u{feff}{windows}").into_bytes(),
        utf16(&windows),
        fleet().trim_end().into(),
        fleet().replace('\n', "  \n").into_bytes(),
        format!("---\n\n---\n# nothing\n---\n{}\n---\n", fleet().replace("---", "--- # next"))
            .into_bytes(),
        fleet().replace("metadata:\n", "metadata:\n  labels:\n").into_bytes(),
    ] {
        repository.write("fleet.yaml", &bytes);
        assert_eq!(repository.render(&[]).json(), clean, "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn slips_are_named_with_their_line() {
    for (old, new, expected) in [
        ("  replicas: 3", "\treplicas: 3", "workers.yaml:19"),
        (
            "  replicas: 3",
            "  replicas: 3\n  replicas: 4",
            "workers.yaml:20: the key `replicas` is given twice",
        ),
        ("replicas: 3", "replicas: '3'", "take the quotes off"),
        ("version: v1.34.3", "version: 1.30", "put it in quotes"),
        ("version: v1.34.3", "version: v1.35.0", "version skew"),
        ("version: v1.34.3", "version: v1.30.0", "version skew"),
        ("---\n", "...\n", "kubectl would lose it"),
        ("kind: MachineDeployment", "knd: MachineDeployment", "has no `kind`"),
        ("name: quickstart-workers", "name: Quickstart_Workers", "allows no such name"),
        ("image:", "imgae:", "did you mean `image`"),
    ] {
        let repository = Repository::quickstart();
        assert_has(
            &repository.edit("workers.yaml", old, new).render(&[]).exits(2).err,
            &["workers.yaml:", expected],
        );
    }
}

#[test]
fn other_files_are_skipped_and_ignore_files_are_honoured() {
    let repository = Repository::quickstart();
    let clean = repository.render(&[]).json();
    repository.write("values.yaml", "replicas: 3\n");
    repository.write(
        ".github/workflows/ci.yml",
        "on: push\njobs: {a: {steps: [{run: 'echo ${{ x }}'}]}}\n",
    );
    repository.write("drafts/a.yaml", "apiVersion: [");
    repository.write("old.yaml", WORKERS);
    repository.write(".remudaignore", "drafts/\r\n");
    repository.write(".sourceignore", "/old.yaml\n");
    let outcome = repository.render(&["--var", "A=b"]);
    assert_has(&outcome.err, &["skipped values.yaml", "skipped .github/workflows/ci.yml"]);
    assert_eq!(outcome.json(), clean);
}

#[test]
fn variables_are_off_until_supplied_and_never_come_from_the_environment() {
    let repository = Repository::quickstart();
    repository.edit("cluster.yaml", "# A simulated machine runs nothing.", "echo ${HOME} ${PATH}");
    repository.edit("workers.yaml", "ubuntu-24.04", "${IMAGE}");
    assert_has(&repository.render(&[]).exits(0).err, &["workers.yaml:9", "looks like a variable"]);
    let missing = repository.render(&["--var", "IMAGE=a"]).exits(2).err;
    assert_has(&missing, &["variable HOME has no value", "variable PATH has no value"]);
}

#[test]
fn include_makes_many_clusters_from_one_template() {
    let include = config(
        "include:\n- {path: t.yaml, variables: {NAME: a, V: 1.30}}\n- {path: t.yaml, variables: {NAME: b}}",
    );
    let template =
        fleet().replace("quickstart", "${NAME}").replace("ubuntu-24.04", "\"${V:=none}\"");
    let list =
        Repository::of(&[("t.yaml", &template), ("remuda.yaml", &include)]).render(&[]).json();
    assert_eq!(items(&list, "Cluster").into_iter().map(name).collect::<Vec<_>>(), ["a", "b"]);
    let images: Vec<_> = items(&list, "SimMachineTemplate")
        .iter()
        .map(|it| &it["spec"]["template"]["spec"]["image"])
        .collect();
    assert_eq!(images, ["1.30", "none"]);
}

#[test]
fn what_is_not_really_in_the_repository_is_reported() {
    let outside = Repository::quickstart();
    let link = |target: String| {
        move |repository: &Repository| {
            std::os::unix::fs::symlink(&target, format!("{}/x.yaml", repository.path())).unwrap()
        }
    };
    let name = outside.path().rsplit('/').next().unwrap();
    type Spoil<'a> = &'a dyn Fn(&Repository);
    let cases: [(Spoil, &str); 4] = [
        (&link(format!("{}/workers.yaml", outside.path())), "leads out of the repository"),
        (&link(format!("../{name}/workers.yaml")), "leads out of the repository"),
        (
            &|it| {
                _ = it.write("x.yaml", "version https://git-lfs.github.com/spec/v1\noid sha256:0\n")
            },
            "LFS pointer",
        ),
        (&|it| _ = it.write("x.yaml", " ".repeat(33 << 20)), "limit of 32 MiB"),
    ];
    for (spoil, expected) in cases {
        let repository = Repository::quickstart();
        spoil(&repository);
        repository.commit();
        for source in [repository.path(), &repository.url()] {
            assert_has(&remuda(&["render", source]).exits(2).err, &["x.yaml", expected]);
        }
    }
    let repository = Repository::quickstart();
    let mut submodule = repository.git.submodule(&outside.url(), "base".as_ref(), true).unwrap();
    submodule.clone(None).unwrap();
    submodule.add_finalize().unwrap();
    repository.commit();
    assert_has(&remuda(&["render", &repository.url()]).exits(2).err, &["base", "submodule"]);
}

#[test]
fn kubectl_agrees_on_every_scalar_and_reads_back_what_is_rendered() {
    let lab = Lab::bare();
    lab.create(
        "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: probes.example.com}, spec: {
          group: example.com, scope: Namespaced, names: {kind: Probe, plural: probes}, versions: [{name: v1, served: true,
          storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}",
    );
    lab.until_established();
    let table = "0644|0o644|089|0x1F|0b11|-0b11|+12|yes|no|on|off|y|n|Y|NO|True|yEs|\"yes\"|'0644'|1e3|1.30|1.0|.5|5.|1_000|1:30|\
                 12345678901234567890|1234e56|2026-01-01|2026-01-01T10:00:00+02:00|2026-01-01 10:00:00|~|null|=|!!str 0644|\
                 !!binary aGk=|!foo bar|{p: yes, q: 0644}|{1: a, 0644: b, y: c, 1.30: d}|\"a\\u2028b\\tc \"|'<<'|\"---\"";
    let mut random = fastrand::Rng::with_seed(1);
    let made_up = (0..2000).map(|_| {
        (0..random.usize(1..6))
            .map(|_| random.choice("0189+-._eExXoObf".as_bytes()).copied().unwrap() as char)
            .collect()
    });
    let scalars: Vec<String> = table
        .split('|')
        .map(str::to_owned)
        .chain(made_up.filter(|text: &String| text != "-"))
        .collect();
    let list: String = scalars.iter().map(|scalar| format!("  - {scalar}\n")).collect();
    let repository = Repository::of(&[(
        "a.yaml",
        &format!("apiVersion: example.com/v1\nkind: Probe\nmetadata: {{name: a}}\nspec:\n{list}"),
    )]);
    let through_kubectl = || -> Value {
        let file = format!("{}/a.yaml", repository.path());
        let text =
            lab.kubectl(&["apply", "--server-side", "--dry-run=server", "-o", "json", "-f", &file]);
        serde_json::from_str::<Value>(&text).unwrap()["spec"].take()
    };
    let (theirs, ours) =
        (through_kubectl(), repository.render(&[]).json()["items"][0]["spec"].take());
    let comparable =
        |value: &Value| value.as_f64().map_or_else(|| value.clone(), |number| json!(number));
    for (index, scalar) in scalars.iter().enumerate() {
        assert_eq!(comparable(&ours[index]), comparable(&theirs[index]), "{scalar}");
    }
    repository.write("a.yaml", remuda(&["render", repository.path()]).exits(0).out);
    assert_eq!(through_kubectl(), theirs);
}

#[test]
fn one_clusters_error_holds_back_no_other() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    repository.write("other.yaml", fleet().replace("quickstart", "other"));
    repository.edit(
        "workers.yaml",
        "        name: quickstart-workers",
        "        name: quickstart-wrokers",
    );
    assert_has(
        &lab.remuda(&["sync", repository.path()]).exits(2).err,
        &["workers.yaml:29", "did you mean `quickstart-workers`"],
    );
    assert_eq!(
        (lab.names("Cluster"), lab.names("Secret")),
        (vec!["other".to_owned()], vec!["other-bootstrap".to_owned()])
    );
}

#[test]
fn slips_that_would_silently_change_which_machines_go_are_named() {
    for (file, text, mend) in [
        ("workers.yaml", "../elsewhere/workers.yaml", "symbolic link"),
        ("remuda.yml", "inPlace: []", "rename this file"),
        ("remuda.yaml", "include: [{path: ., variables: {<<: {A: b}}}]", "merge keys"),
        (
            "a.yaml",
            "{apiVersion: v1, kind: Secret, metadata: {name: a, annotations: {remuda.dev/delete-machine: b}}}",
            "delete-machines`?",
        ),
    ] {
        let repository = Repository::quickstart();
        repository.write(file, text);
        assert_has(&repository.render(&[]).exits(2).err, &[file, mend]);
    }
    let repository = Repository::quickstart();
    repository.write(".devcontainer/devcontainer.json", "{\n  // Comment: here\n  \"a\": [1,]\n}");
    repository.configure(
        "inPlace: [{kind: SimMachineTemplate, paths: [spec.bootSeconds]}, {kind: SimTemplate, paths: []}]\n---",
    );
    assert_has(
        &repository.render(&[]).exits(0).err,
        &["spec.bootSeconds is no field", "no SimTemplate"],
    );
}

#[test]
fn each_part_knows_the_files_that_it_was_made_from() {
    if !has_program("kustomize") || !has_program("helm") {
        return;
    }
    let map =
        |name: &str| format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}}}");
    let flux = "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: a},
        spec: {path: apps, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system},
        postBuild: {substituteFrom: [{kind: ConfigMap, name: plain}]}}}";
    let repository = Repository::of(&[
        ("plain.yaml", &map("plain")),
        ("base/kustomization.yaml", "resources: [map.yaml]"),
        ("base/map.yaml", &map("based")),
        ("overlay/kustomization.yaml", "resources: [../base]"),
        ("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}"),
        ("chart/templates/map.yaml", &map("charted")),
        ("flux.yaml", flux),
        ("apps/map.yaml", &map("app")),
    ]);
    let said = Outcome::of(command(&["render", repository.path()]).env("REMUDA_LOG", "debug"))
        .exits(0)
        .err;

    let files = repository.run(&["ls-files"]);
    let mut parts: Vec<String> = said
        .lines()
        .filter(|line| line.contains("rendered a part"))
        .map(|line| {
            Vec::from_iter(files.lines().filter(|file| line.contains(&format!("\"{file}\""))))
                .join(" ")
        })
        .collect();
    parts.sort();
    assert_eq!(
        parts,
        [
            "apps/map.yaml flux.yaml plain.yaml",
            "base/kustomization.yaml base/map.yaml overlay/kustomization.yaml",
            "chart/Chart.yaml chart/templates/map.yaml",
            "plain.yaml",
        ]
    );
    // A file that appears there would change what is read.
    assert_has(&said, &["\"apps/\"", "\"apps/.remudaignore\""]);
}
