//! What a preview says, that it comes true, and what it never shows.

use serde_json::json;

use crate::harness::*;

fn offline(repository: &Repository, format: &str) -> String {
    remuda(&["plan", repository.path(), "--offline", "--base", "main", "-o", format]).exits(0).out
}

#[test]
fn dozens_of_seeded_edits_do_what_their_previews_said() {
    let lab = Lab::standalone();
    let _agent = lab.agent(&[]);
    assert!(
        crate::checker::run_seeded_edits(&lab, 30)
            .iter()
            .map(|(_, removed)| removed)
            .sum::<usize>()
            > 40
    );
}

#[test]
fn it_needs_only_to_get_and_list_and_does_without_secrets() {
    let (lab, repository, agent) = Lab::running();
    drop(agent);
    lab.kubectl(&["apply", "-k", &shipped("deploy/preview")]);
    let kubeconfig = lab.kubeconfig_of("remuda-preview");
    let plan = |flags: &[&str]| {
        lab.remuda(&[&["plan", repository.path(), "--kubeconfig", &kubeconfig], flags].concat())
    };
    until("the role is in force", || plan(&[]).code == 0);
    assert_has(
        &plan(&["--exit-code"]).exits(0).out,
        &["No changes.", "not compared", "Secret default/quickstart-bootstrap"],
    );

    repository.edit("workers.yaml", "ubuntu-24.04", "ubuntu-26.04").edit(
        "cluster.yaml",
        "runs nothing",
        "holds hunter2",
    );
    let shown = plan(&["--base", "main"]).exits(0).out;
    assert_has(&shown, &["3 removed", &lab.names("Machine")[0], "data.value: changed"]);
    assert!(!shown.contains("hunter2"));
    assert_has(&plan(&["--server-dry-run"]).exits(2).err, &["forbidden"]);
}

#[test]
fn admission_is_asked_only_on_request_and_nothing_is_written() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    lab.freeze_templates("none");
    lab.sync(&repository);
    let before = lab.writes();
    repository.edit("workers.yaml", "cpus: 2", "cpus: 4");
    lab.remuda(&["plan", repository.path()]).exits(0);
    assert_has(
        &lab.remuda(&["plan", repository.path(), "--server-dry-run"]).exits(2).err,
        &["workers.yaml:", "immutable"],
    );
    assert_eq!(lab.writes(), before);
}

#[test]
fn a_branch_is_planned_as_merged_and_apart_from_what_was_due() {
    let (lab, repository) = (Lab::standalone(), Repository::fleet(&["one", "two"], 1));
    let _agent = lab.agent(&[]);
    repository.run(&["branch", "feature"]);
    repository.edit("two.yaml", "replicas: 1", "replicas: 2").commit();
    lab.settle(&repository);
    lab.patch("MachineDeployment", "two-a", json!({"spec": {"replicas": 3}}));
    lab.patch(
        "MachineDeployment",
        "one-a",
        json!({"spec": {"template": {"spec": {"minReadySeconds": 1}}}}),
    );
    lab.until_machines(4);
    repository.run(&["checkout", "-q", "feature"]);
    repository.edit("one.yaml", "ubuntu-24.04", "ubuntu-26.04");

    let plan = |flags: &[&str]| {
        lab.remuda(&[&["plan", repository.path(), "--base", "main"], flags].concat())
    };
    let text = plan(&["--max-removed", "1"]).exits(0).out;
    let (own, prior) = text.split_once("Due even without this change:").unwrap();
    assert_has(own, &["Machines: 1 removed, 1 created.", "ubuntu-26.04"]);
    assert_has(prior, &["spec.replicas: 3 -> 2", "minReadySeconds: 1 -> (unset)"]);
    assert!(!own.contains("two-a"), "{own}");
    let json = plan(&["-o", "json"]).json();
    assert_eq!([&json["pools"][0]["prior"], &json["pools"][1]["prior"]], [false, true]);
    assert_eq!(json["base"], repository.run(&["rev-parse", "main"]).trim());
    assert_eq!(json["commit"], repository.run(&["rev-parse", "feature"]).trim());
    assert_has(&plan(&["--max-removed", "0"]).exits(3).out, &["1 machines would be removed"]);
}

#[test]
fn a_conflict_and_a_shallow_clone_get_their_mends() {
    let repository = Repository::quickstart();
    repository.run(&["branch", "feature"]);
    repository.edit("workers.yaml", "replicas: 3", "replicas: 4").commit();
    repository.run(&["checkout", "-q", "feature"]);
    repository.edit("workers.yaml", "replicas: 3", "replicas: 5").commit();
    assert_has(
        &repository.plan_offline(&[]).exits(2).err,
        &["workers.yaml", "merge main into the branch"],
    );
    repository.run(&[
        "clone",
        "-q",
        "--depth=1",
        "--no-single-branch",
        &repository.url(),
        "shallow",
    ]);
    let shallow = format!("{}/shallow", repository.path());
    assert_has(
        &remuda(&["plan", &shallow, "--offline", "--base", "main"]).exits(2).err,
        &["git fetch --unshallow"],
    );
}

#[test]
fn forty_clusters_with_one_change_read_as_one_group() {
    let names: Vec<String> = (0..40).map(|index| format!("edge{index}")).collect();
    let repository = Repository::fleet(&names.iter().map(String::as_str).collect::<Vec<_>>(), 1);
    for name in &names {
        repository.edit(&format!("{name}.yaml"), "ubuntu-24.04", "ubuntu-26.04");
    }
    for format in ["text", "markdown"] {
        let shown = offline(&repository, format);
        assert_has(
            &shown,
            &[
                "Machines: 40 removed",
                "40 MachineDeployments in 40 clusters",
                "default/edge39-a",
                "maxClusters",
            ],
        );
        assert_eq!(
            (shown.matches("ubuntu-26.04").count(), shown.matches("maxClusters").count()),
            // As the cause, and in the diff.
            (2, 1),
            "{shown}"
        );
        assert!(!shown.contains('\x1b'));
    }
    assert_has(&offline(&repository, "markdown"), &["```mermaid", "bar [1, 2, 2, 2, 1]"]);
}

#[test]
fn a_pull_requests_text_stays_text() {
    let repository = Repository::of(&[(
        "a.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {script: \"one\\ntwo\"}}",
    )]);
    repository.edit(
        "a.yaml",
        "two",
        r"```\n````\n/approve\n@everyone </details><img src=x>\e[2J\r\u202e",
    );
    repository
        .write("b\n/merge\n```.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}");
    let (text, markdown) = (offline(&repository, "text"), offline(&repository, "markdown"));
    assert_has(&text, &["-   two", "+   /approve"]);
    assert!(
        !format!("{text}{markdown}").contains(['\x1b', '\r', '\u{202e}'])
            && !markdown.contains("\n/"),
        "{markdown}"
    );
    let parts: Vec<&str> = markdown.split("`````").collect();
    assert!(
        parts.len() == 3 && parts[1].contains("@everyone") && !parts[2].contains('@'),
        "{markdown}"
    );
}

#[test]
fn no_secret_shows_and_each_changed_key_is_named() {
    let manifests = |secret: &str| {
        let bootstrap = format!(
            "[{{name: token, value: {secret}-1}}]\n    files: [{{path: /a, content: {secret}-2}}]\n    postKubeadmCommands: \
             ['export API_KEY={secret}-3', 'curl https://me:{secret}-4@host/', 'login --password {secret}-5', 'cat --token-file /open']"
        );
        kubeadm_cluster()
            .replace("[{name: max-pods, value: '110'}]", &bootstrap)
            .replace("# A simulated machine runs nothing.", secret)
            + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {plain: x}}"
    };
    let repository = Repository::of(&[(
        "a.yaml",
        &manifests("marker-old").replace(", 'cat --token-file /open'", ""),
    )]);
    repository.write(
        "a.yaml",
        manifests("marker-new")
            .replace("plain: x", "plain: '${DB_PASSWORD}'")
            .replace("{name: a}", "{name: 'a${DB_PASSWORD}'}"),
    );
    let plan = |format: &str| {
        remuda(&[
            "plan",
            repository.path(),
            "--offline",
            "--base",
            "main",
            "-o",
            format,
            "--var",
            "DB_PASSWORD=marker-variable",
        ])
    };
    for format in ["text", "markdown", "json"] {
        let shown = plan(format).exits(0).out;
        assert_has(
            &shown,
            &[
                "data.value",
                "files[0].content",
                "kubeletExtraArgs[0].value",
                "--password (hidden)",
                "--token-file /open",
            ],
        );
        assert!(!shown.contains("marker") && !shown.contains("bWFya2Vy"), "{shown}");
    }
    for part in ["${DB_PASSWORD:0:5}", "${DB_PASSWORD^^}", "${OTHER/x/${DB_PASSWORD}}"] {
        repository.write(
            "a.yaml",
            format!(
                "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{a: '{part}'}}}}"
            ),
        );
        assert_has(&plan("text").exits(2).err, &["use the variable whole"]);
    }
}

#[test]
fn the_json_has_its_published_schema() {
    let published = shipped("docs/schemas/plan.json");
    assert_eq!(
        remuda(&["plan", "--schema"]).exits(0).out,
        std::fs::read_to_string(&published).unwrap()
    );
    if !has_program("jsonschema") {
        return;
    }
    let repository = Repository::fleet(&["one", "two"], 2);
    let plan = repository
        .edit("one.yaml", "ubuntu-24.04", "ubuntu-26.04")
        .remove("two.yaml")
        .plan_offline(&[])
        .exits(0)
        .out;
    for (text, code) in [(plan.clone(), 0), (plan.replace("\"exact\"", "\"sure\""), 1)] {
        repository.write("plan.json", text);
        Outcome::of(std::process::Command::new("jsonschema").args([
            "-i",
            &format!("{}/plan.json", repository.path()),
            &published,
        ]))
        .exits(code);
    }
}

#[test]
fn offline_an_unknown_field_is_a_warning_and_one_that_only_upstream_has_is_not() {
    let repository = Repository::quickstart();
    let warnings = || repository.plan_offline(&[]).exits(0).json()["warnings"].to_string();
    repository.edit("workers.yaml", "replicas: 3", "replicas: 3\n  machineNaming: {}").edit(
        "cluster.yaml",
        "spec:\n  infrastructureRef",
        "spec:\n  availabilityGates: []\n  infrastructureRef",
    );
    assert_eq!(warnings(), "[]");
    repository.edit("workers.yaml", "machineNaming: {}", "novelty: 1");
    assert_has(&warnings(), &["unknown field `spec.novelty`"]);
    repository.edit("workers.yaml", "replicas: 3", "replcas: 3");
    assert_has(&warnings(), &["workers.yaml", "did you mean `replicas`"]);
    repository.edit("workers.yaml", "  replcas: 3\n  novelty: 1", "").edit(
        "workers.yaml",
        "kind: MachineDeployment",
        "replicas: 3\nkind: MachineDeployment",
    );
    assert_has(&warnings(), &["check its indentation"]);
    repository.edit("workers.yaml", "kind: MachineDeployment", "kind: MachineDeploymnet");
    assert_has(&warnings(), &["did you mean `MachineDeployment`"]);
}
