//! SOPS, and secrets kept out of what Remuda prints. The files in `sops/` were encrypted by sops 3.13.2.

use crate::harness::*;

const KEY: [&str; 2] = ["--age-key-file", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sops/key.txt")];
const DATA: &str = include_str!("sops/data.yaml");
const PASSWORD: &str = "aHVudGVyMi1NQVJLRVI=";

#[test]
fn every_form_opens_however_it_was_saved() {
    for text in
        [DATA, include_str!("sops/whole.yaml"), include_str!("sops/mac-only.yaml"), include_str!("sops/one.json")]
    {
        for text in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
            let list = Repository::of(&[("secret.yaml", &text)]).render(&KEY).json();
            assert_eq!((&list["items"][0]["data"]["password"], list["items"][0].get("sops")), (&PASSWORD.into(), None));
        }
    }
}

#[test]
fn a_secret_is_opened_before_kustomize_changes_it() {
    if !has_program("kustomize") {
        return;
    }
    let repository =
        Repository::of(&[("secret.yaml", DATA), ("kustomization.yaml", "{namespace: prod, resources: [secret.yaml]}")]);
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
        assert_has(&Repository::of(&[("secret.yaml", &text)]).render(&KEY).exits(2).err, &["secret.yaml:", expected]);
    }
}

#[test]
fn without_the_key_a_plan_works_and_a_sync_writes_nothing() {
    let (lab, repository) = (Lab::bare(), Repository::of(&[("secret.yaml", DATA)]));
    assert_eq!(actions(&lab.plan(&repository)), ["create Secret", "create Secret"]);
    assert_has(&lab.remuda(&["sync", repository.path()]).exits(2).err, &["SOPS_AGE_KEY_FILE"]);
    assert_eq!(lab.list("Secret").len(), 0);
    Outcome::of(lab.command(&["sync", repository.path()]).env("SOPS_AGE_KEY", include_str!("sops/key.txt"))).exits(0);
    assert_eq!(lab.get("Secret", "cloud")["data"]["password"], PASSWORD);
    let plan = lab.plan(&repository);
    assert_eq!(actions(&plan), [""; 0]);
    assert_has(&plan["warnings"].to_string(), &["not shown or compared"]);
}

#[test]
fn no_output_shows_a_secret_and_a_plan_still_names_the_key() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    lab.sync(repository.edit("cluster.yaml", "\"# A simulated machine runs nothing.\"", "MARKER-1"));
    let mut printed = String::new();
    for (old, new, code) in [("MARKER-1", "MARKER-2", 0), ("MARKER-2", "987654321", 2), ("987654321", "[MARKER", 2)] {
        repository.edit("cluster.yaml", old, new);
        for arguments in [&["plan", "-o", "text"][..], &["plan", "-o", "json"], &["plan", "-o", "markdown"], &["sync"]]
        {
            let outcome = lab.remuda(&[arguments, &[repository.path()]].concat()).exits(code);
            printed += &(outcome.out + &outcome.err);
        }
    }
    assert_has(&printed, &["data.value", "keep the old content"]);
    assert!(!["MARKER", "TUFSS0VS", "987654321"].iter().any(|secret| printed.contains(secret)), "{printed}");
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
    repository.write("secret.yaml", DATA.replace('\n', "\r\n")).plan_offline(&["--max-removed=0"]).exits(0);
    repository.write("secret.yaml", include_str!("sops/mac-only.yaml"));
    assert_has(&repository.plan_offline(&["--max-removed=0"]).exits(3).out, &["default/cloud is encrypted anew"]);
}

#[test]
fn a_value_under_a_credentials_name_is_masked_wherever_it_moves() {
    let (secret, plain) = ("{name: registryPassword, value: MARKER}", "{name: region, value: north}");
    let nested = |text: &str| format!("{{name: cloudCredentials, value: {{id: {text}}}}}");
    for (before, after) in [
        (format!("{secret}, {plain}"), format!("{plain}, {secret}")),
        (secret.to_owned(), plain.to_owned()),
        (nested("MARKER-1"), nested("MARKER-2")),
        (plain.to_owned(), format!("{plain}, {}", nested("MARKER"))),
    ] {
        let object = |list: &str| {
            format!("{{apiVersion: example.com/v1, kind: A, metadata: {{name: a}}, spec: {{variables: [{list}]}}}}")
        };
        let repository = Repository::of(&[("a.yaml", &object(&before))]);
        repository.commit();
        let plan = repository.write("a.yaml", object(&after)).plan_offline(&[]).exits(0).out;
        assert!(plan.contains("(hidden)") && !plan.contains("MARKER"), "{plan}");
    }
}
