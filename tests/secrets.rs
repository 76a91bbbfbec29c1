//! SOPS, and secrets kept out of what Remuda prints.
//! The files in `sops/` were encrypted by sops 3.13.2.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::harness::*;

const KEY: [&str; 2] =
    ["--age-key-file", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sops/key.txt")];
const DATA: &str = include_str!("sops/data.yaml");
const PASSWORD: &str = "aHVudGVyMi1NQVJLRVI=";

#[test]
fn every_form_opens_however_it_was_saved() {
    for text in [
        DATA,
        include_str!("sops/whole.yaml"),
        include_str!("sops/mac-only.yaml"),
        include_str!("sops/one.json"),
    ] {
        for text in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
            let list = Repository::of(&[("secret.yaml", &text)]).render(&KEY).json();
            assert_eq!(
                (&list["items"][0]["data"]["password"], list["items"][0].get("sops")),
                (&PASSWORD.into(), None)
            );
        }
    }
}

#[test]
fn a_secret_is_opened_before_kustomize_changes_it() {
    if !has_program("kustomize") {
        return;
    }
    let repository = Repository::of(&[
        ("secret.yaml", DATA),
        ("kustomization.yaml", "{namespace: prod, resources: [secret.yaml]}"),
    ]);
    let secret = repository.render(&KEY).json()["items"][0].take();
    assert_eq!([&secret["data"]["password"], &secret["metadata"]["namespace"]], [PASSWORD, "prod"]);
    assert_eq!(repository.render(&[]).json()["items"][0]["data"]["password"], "(sops-encrypted)");
    repository.write("a.env", "A=ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]\n");
    repository.write("kustomization.yaml", "secretGenerator: [{name: a, envs: [a.env]}]");
    assert_has(&repository.render(&KEY).exits(2).err, &["ciphertext"]);
}

#[test]
fn a_changed_file_and_bare_ciphertext_are_refused() {
    let added = |text: &str| text.replacen("stringData:\n", "stringData:\n    extra: x\n", 1);
    for (text, expected) in [
        (DATA.replace("name: cloud", "name: other"), "MAC does not match"),
        (DATA.replace("password:", "passwort:"), "MAC does not match"),
        (added(DATA), "MAC does not match"),
        (added(include_str!("sops/mac-only.yaml")), "MAC does not match"),
        (DATA.split("---\napiVersion").next().unwrap().to_owned(), "MAC does not match"),
        (DATA.split("sops:").next().unwrap().to_owned(), "ciphertext"),
    ] {
        assert_has(
            &Repository::of(&[("secret.yaml", &text)]).render(&KEY).exits(2).err,
            &["secret.yaml:", expected],
        );
    }
}

#[test]
fn without_the_key_a_plan_works_and_a_sync_writes_nothing() {
    let (lab, repository) = (Lab::bare(), Repository::of(&[("secret.yaml", DATA)]));
    assert_eq!(actions(&lab.plan(&repository)), ["create Secret", "create Secret"]);
    assert_has(&lab.remuda(&["sync", repository.path()]).exits(2).err, &["SOPS_AGE_KEY_FILE"]);
    assert_eq!(lab.list("Secret").len(), 0);
    Outcome::of(
        lab.command(&["sync", repository.path()]).env("SOPS_AGE_KEY", include_str!("sops/key.txt")),
    )
    .exits(0);
    assert_eq!(lab.get("Secret", "cloud")["data"]["password"], PASSWORD);
    let plan = lab.plan(&repository);
    assert_eq!(actions(&plan), [""; 0]);
    assert_has(&plan["warnings"].to_string(), &["not shown or compared"]);
}

#[test]
fn no_output_shows_a_secret_and_a_plan_still_names_the_key() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    lab.sync(repository.edit(
        "cluster.yaml",
        "\"# A simulated machine runs nothing.\"",
        "MARKER-1",
    ));
    let mut printed = String::new();
    for (old, new, code) in
        [("MARKER-1", "MARKER-2", 0), ("MARKER-2", "987654321", 2), ("987654321", "[MARKER", 2)]
    {
        repository.edit("cluster.yaml", old, new);
        for arguments in [
            &["plan", "-o", "text"][..],
            &["plan", "-o", "json"],
            &["plan", "-o", "markdown"],
            &["sync"],
        ] {
            let outcome = lab.remuda(&[arguments, &[repository.path()]].concat()).exits(code);
            printed += &(outcome.out + &outcome.err);
        }
    }
    assert_has(&printed, &["data.value", "keep the old content"]);
    assert!(
        !["MARKER", "TUFSS0VS", "987654321"].iter().any(|secret| printed.contains(secret)),
        "{printed}"
    );
}

#[test]
fn without_the_key_an_edited_secret_that_rolls_a_pool_is_no_small_change() {
    let repository = Repository::quickstart();
    repository.annotate_pool("{remuda.dev/roll-on-change: 'true'}").edit(
        "workers.yaml",
        "quickstart-bootstrap",
        "cloud",
    );
    repository.write("secret.yaml", DATA).commit();
    repository
        .write("secret.yaml", DATA.replace('\n', "\r\n"))
        .plan_offline(&["--max-removed=0"])
        .exits(0);
    repository.write("secret.yaml", include_str!("sops/mac-only.yaml"));
    assert_has(
        &repository.plan_offline(&["--max-removed=0"]).exits(3).out,
        &["default/cloud is encrypted anew"],
    );
}

#[test]
fn a_value_under_a_credentials_name_is_masked_wherever_it_moves() {
    let (secret, plain) =
        ("{name: registryPassword, value: MARKER}", "{name: region, value: north}");
    let nested = |text: &str| format!("{{name: cloudCredentials, value: {{id: {text}}}}}");
    for (before, after) in [
        (format!("{secret}, {plain}"), format!("{plain}, {secret}")),
        (secret.to_owned(), plain.to_owned()),
        (nested("MARKER-1"), nested("MARKER-2")),
        (plain.to_owned(), format!("{plain}, {}", nested("MARKER"))),
    ] {
        let object = |list: &str| {
            format!(
                "{{apiVersion: example.com/v1, kind: A, metadata: {{name: a}}, spec: {{variables: [{list}]}}}}"
            )
        };
        let repository = Repository::of(&[("a.yaml", &object(&before))]);
        repository.commit();
        let plan = repository.write("a.yaml", object(&after)).plan_offline(&[]).exits(0).out;
        assert!(plan.contains("(hidden)") && !plan.contains("MARKER"), "{plan}");
    }
}

/// The files in `sops/generated` were encrypted by sops 3.13.1.
#[test]
fn a_generators_encrypted_files_are_opened_and_never_applied_as_they_are() {
    if !has_program("kustomize") {
        return;
    }
    let repository = Repository::of(&[]);
    let read = |name: &str| {
        std::fs::read_to_string(shipped(&format!("tests/sops/generated/{name}"))).unwrap()
    };
    let files = ["a.env", "a.ini", "a.bin", "a.yaml", "a.json"];
    let generate = |generator: &str, sources: &str| {
        repository.write("kustomization.yaml", format!("{generator}: [{{name: a, {sources}}}]"));
    };
    generate("secretGenerator", "envs: [a.env], files: [a.ini, a.bin, a.yaml, a.json]");
    for ending in ["\n", "\r\n"] {
        files.iter().for_each(|name| _ = repository.write(name, read(name).replace('\n', ending)));
        let data = repository.render(&KEY).json()["items"][0]["data"].take();
        let plain = |name: &str| {
            BASE64_STANDARD.decode(data[name].as_str().unwrap().replace('\n', "")).unwrap()
        };
        let ini =
            b"top = 1\n\n[Global]\nuser     = me\npassword = MARKER-2\n\n[Other]\nnote = `a # b`\n";
        assert_eq!(
            ["token", "empty", "lines", "a.bin", "a.ini"].map(plain),
            [&b"MARKER-1"[..], b"", br"a\nb", b"MARKER-3\n\xff\0", ini]
        );
        let trees = ["a.yaml", "a.json"]
            .map(|name| serde_yaml::from_slice::<serde_json::Value>(&plain(name)).unwrap());
        assert_eq!(
            trees,
            [
                json!({"cloud": {"password": "MARKER-4", "port": 1}}),
                json!({"password": "MARKER-5", "on": true})
            ]
        );
    }
    let lab = Lab::bare();
    for name in files {
        generate("secretGenerator", &format!("files: [{name}]"));
        assert_has(&lab.remuda(&["sync", repository.path()]).exits(2).err, &["cannot be applied"]);
        generate("configMapGenerator", &format!("files: [{name}]"));
        assert_has(&repository.render(&KEY).exits(2).err, &["ciphertext"]);
    }
    generate("secretGenerator", "envs: [a.env]");
    assert_has(
        &repository.write("a.env", format!("more=1\n{}", read("a.env"))).render(&KEY).exits(2).err,
        &["MAC does not match"],
    );
}

fn with_commands(commands: &str) -> String {
    kubeadm_cluster().replace("[echo one]", commands)
}

#[test]
fn a_command_is_shown_only_as_the_repository_has_it() {
    let before = with_commands("['pro attach ${PLAN}', 'sleep 1']");
    let after =
        with_commands(r#"[apt update, 'pro attach ${PLAN}', 'sleep 1', "a\njoin ${PLAN,,} ${N}"]"#);
    let lab = Lab::standalone();
    for layout in ["a.yaml", "kustomization.yaml"]
        .into_iter()
        .filter(|layout| *layout == "a.yaml" || has_program("kustomize"))
    {
        let repository = Repository::of(&[(layout, "resources: [a.yaml]"), ("a.yaml", &before)]);
        lab.remuda(&["sync", repository.path(), "--var=PLAN=MARKER-earlier"]).exits(0);
        repository.write("a.yaml", &after);
        for form in ["text", "markdown", "json"] {
            let plan = |more: &[&str]| {
                lab.remuda(
                    &[
                        &[
                            "plan",
                            repository.path(),
                            "--var=PLAN=MARKER-now",
                            "--var=N=1",
                            "-o",
                            form,
                        ],
                        more,
                    ]
                    .concat(),
                )
                .exits(0)
                .out
            };
            let (offline, online) = (plan(&["--offline", "--base=main"]), plan(&[]));
            assert_has(
                &offline,
                &["apt update", "pro attach ${PLAN}", "join ${PLAN,,} ${N}", "sleep 1"],
            );
            assert_has(&online, &["apt update", "(1 line not in the repository)"]);
            assert!(!(offline + &online).to_lowercase().contains("marker"), "{online}");
        }
    }
}

#[test]
fn a_variable_that_a_chart_reshapes_is_not_shown() {
    if !has_program("helm") {
        return;
    }
    let repository = Repository::of(&[
        ("Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}"),
        ("values.yaml", "plan: ${PLAN}\n"),
        (
            "templates/a.yaml",
            &with_commands("\n    - echo one\n    - attach {{ .Values.plan | lower }}"),
        ),
    ]);
    let plan = repository
        .edit("templates/a.yaml", "- echo one", "- echo one\n    - echo two")
        .plan_offline(&["--var=PLAN=MARKER"]);
    assert!(
        plan.out.contains("echo two") && !plan.out.to_lowercase().contains("marker"),
        "{plan:?}"
    );
}

#[test]
fn a_secret_in_a_message_is_masked_before_anything_is_formatted() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    repository.edit(
        "cluster.yaml",
        "kind: SimCluster\n    name: quickstart",
        "kind: SimCluster\n    name: '${DB_PASSWORD}'",
    );
    let flags =
        [r#"--var=DB_PASSWORD=a"MARKER"#, "--var=SECRET_SCOPE=cluster", "--var=TOKEN=create"];
    let plan =
        lab.remuda(&[&["plan", repository.path(), "-o", "json"], &flags[..]].concat()).exits(2);
    let offline = repository.plan_offline(&flags).exits(2).out;
    let sync = lab.remuda(&[&["sync", repository.path()], &flags[..]].concat()).exits(2);
    let agent = lab.agent(&[&[repository.path()], &flags[..]].concat());
    agent.until_says("it needs SimCluster");
    let status = until_some("GitSync has the error", || {
        lab.list("GitSync").pop().filter(|it| it["status"]["errors"][0].is_string())
    });
    let said = format!("{plan:?}{offline}{sync:?}{}{status}", agent.log());
    assert!(!said.contains("MARKER"), "{said}");
    let whole =
        remuda(&[&["plan", repository.path(), "--offline", "-o", "json"], &flags[..]].concat())
            .json();
    assert_eq!(
        [
            &whole["pools"][0]["cluster"],
            &whole["pools"][0]["group"],
            &whole["objects"][0]["action"]
        ],
        ["quickstart", "cluster.x-k8s.io", "create"]
    );
}
