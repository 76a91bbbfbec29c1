//! What a person does in the console.

use serde_json::json;

use super::{NOTHING, row, visit};
use crate::harness::*;
use crate::stages::staged_class_fleet;

#[test]
fn a_staged_rollout_is_followed_from_its_push_to_its_approval_and_its_history() {
    let Some(browser) = Browser::start() else { return };
    let repository = Repository::labelled(&STAGED);
    let stages = three_stages("10m", "1s");
    repository.configure(&stages.replacen("soak: 1s", "soak: 2h", 1)).commit();
    let (lab, repository, _agent) = Lab::running_with(repository, 3);
    let old = lab.machines_of("prod").remove(0);
    let _console = visit(&browser, &lab, &[]);
    browser.until_shows("main", &["3 clusters", "Nothing is wrong, and nothing waits for you"]);

    let commit = repository.set_images(&STAGED, "next").commit().to_string();
    browser.until_shows(&row("default/test"), &["Soaking", "first", "next"]);
    browser.click("Changes");
    browser.until_shows(".stage", &["first", "Soaking", "1 of 1 machine removed", "of soak left"]);
    browser
        .until_shows(".stage", &["second", "Queued", "It waits for the stage first", "Not before"]);
    browser.until_shows(
        "article",
        &[&commit[..8], "spec.template.spec.image", "ubuntu-24.04", "next"],
    );

    repository.configure(&stages).commit();
    browser.until_shows(".stage", &["second", "Finished"]);
    browser.click("Fleet");
    browser.until_shows(
        ".notice",
        &["The stage last needs your approval", "Replaces 1 machine in default/prod"],
    );
    browser.click("Review…");
    browser.until_shows("dialog", &[&old, "This replaces 1 machine", "spec.template.spec.image"]);
    assert_eq!(lab.machines_of("prod"), [&*old]);

    browser.press(&format!("{ENTER}{TAB}staging is well{ENTER}"));
    browser.until_shows("dialog", &["Done", "approves"]);
    browser.press(ENTER);
    browser.until_shows(&row("default/prod"), &["Available", "next"]);
    lab.until_runs("prod", "next");

    browser.click("History");
    browser.until_shows("main", &["ran approve", "staging is well"]);
    browser.press(&format!("/{old}"));
    until("only the machine's rollout is left", || browser.texts("main .card").len() == 1);
    let new = lab.machines_of("prod").remove(0);
    let facts = [
        &commit[..8],
        "Test",
        "spec.template.spec.image",
        "approve",
        "1 removed, 1 created, as forecast",
        &new,
    ];
    browser.until_shows("article", &facts);
    assert_eq!(browser.texts("mark"), [old]);
    assert_eq!(browser.errors(), NOTHING);
}

#[test]
fn a_stuck_machine_is_found_and_its_rollout_paused_and_resumed() {
    let Some(browser) = Browser::start() else { return };
    let (lab, repository, _agent) = Lab::running();
    let old = lab.names("Machine");
    let _console = visit(&browser, &lab, &[]);

    repository.configure("rollouts: {progressDeadline: 3s}");
    repository.edit("workers.yaml", "image: ubuntu-24.04", "image: broken");
    let foretold = removals(&lab.plan(&repository)["pools"][0]);
    repository.commit();
    let stuck =
        until_some("a successor", || lab.names("Machine").into_iter().find(|it| !old.contains(it)));
    browser.until_shows(
        ".notice",
        &["default/quickstart is stalled", &format!("{stuck} has not joined")],
    );

    browser.click("Open");
    browser.until_shows(&row(&stuck), &["Stuck", "broken"]);
    browser.until_shows(&row(&foretold[0]), &["Outdated", "next"]);
    browser
        .until_shows(".pool", &[&format!("Next to go: {} (outdated)", foretold[0]), "floor of 3"]);
    assert_eq!(browser.texts(".machines .name"), [&[stuck.clone()][..], &foretold].concat());

    let pause = || {
        lab.get("MachineDeployment", POOL)["metadata"]["annotations"]["cluster.x-k8s.io/paused"]
            .take()
    };
    browser.click("Pause rollouts…");
    browser.until_shows("dialog", &[&stuck, &old[0]]);
    browser.click("Pause");
    browser.until_shows("dialog", &["Done", "stops where it is"]);
    assert_eq!(pause(), "remuda pause");
    browser.click("Close");
    browser.until_shows(
        ".notice",
        &["is paused until", "remuda resume default/quickstart lifts this"],
    );

    browser.click("Resume…");
    browser.until_shows("dialog", &["To be replaced", &old[2]]);
    browser.click("Resume");
    browser.until_shows("dialog", &["Done", "is resumed"]);
    assert!(pause().is_null());
    assert_eq!(browser.errors(), NOTHING);
}

#[test]
fn a_machine_is_replaced_successor_first_and_is_deleted_first_only_with_consent() {
    let Some(browser) = Browser::start() else { return };
    let (lab, repository, _agent) = Lab::running();
    let old = lab.names("Machine");
    let console = visit(&browser, &lab, &[]);

    browser.click("default/quickstart");
    browser.click(&format!("Replace… {}", old[1]));
    browser.until_shows("dialog", &["makes a successor first", &old[1]]);
    browser.click("Replace");
    browser.until_shows("dialog", &["Done"]);
    browser.click("Close");
    until("it is gone", || !lab.names("Machine").contains(&old[1]));
    let left = lab.until_machines(3);
    assert!(left.contains(&old[0]) && left.contains(&old[2]));
    browser.until_shows("[aria-label=History]", &["ran replace", &old[1]]);

    let strategy =
        "{strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}}";
    repository
        .edit("workers.yaml", "replicas: 3", &format!("replicas: 3\n  rollout: {strategy}"))
        .commit();
    console.until_fleet("the pool has no surge", |it| {
        (it["clusters"][0]["pools"][1]["forecast"]["floor"] == 2).then_some(())
    });
    let refusal = console.act("replace", &json!({"subject": format!("default/{}", old[0])}));
    assert_has(&refusal.text, &["no successor can come before", "maxSurge 0"]);
    assert!(refusal.status == 409 && is_available(&lab.get("Machine", &old[0])));

    browser.click(&format!("Replace… {}", old[0]));
    browser.until_shows("dialog", &["No successor can come first: its pool has maxSurge 0"]);
    browser.click("Delete it first");
    until("it is gone", || !lab.names("Machine").contains(&old[0]));
}

#[test]
fn a_held_scale_down_names_the_machines_that_its_approval_removes() {
    let Some(browser) = Browser::start() else { return };
    let (lab, repository, _agent) = Lab::running();
    let old = lab.names("Machine");
    let console = visit(&browser, &lab, &[]);
    assert_eq!(console.act("approve", &json!({"subject": "3f9a1c20"})).status, 409);

    repository.configure("maxShrink: {machines: 1, percent: 10}");
    repository.edit("workers.yaml", "replicas: 3", "replicas: 1").commit();
    browser.until_shows(".notice", &["A removal needs your approval", POOL]);
    browser.click("Review…");
    browser.until_shows("dialog", &["loses 2"]);
    let named = browser.texts(".concerned li > :first-child");
    browser.click("Approve");

    let left = lab.until_machines(1);
    let mut all = [named, left].concat();
    all.sort();
    assert_eq!(all, old);
}

#[test]
fn an_action_has_only_the_users_own_rights() {
    let Some(browser) = Browser::start() else { return };
    let (lab, _repository, _agent) = Lab::running();
    lab.kubectl(&["apply", "-k", &shipped("deploy/console")]);
    let console = visit(&browser, &lab, &["--kubeconfig", &lab.kubeconfig_of("remuda-console")]);
    let is_whole = |it: &serde_json::Value| {
        it["phase"] == "live" && it["gaps"] == json!([]) && it["agentAlive"] == true
    };
    console.until_fleet("the shipped role is enough to see all", |it| is_whole(it).then_some(()));

    browser.click("default/quickstart");
    browser.click("Pause rollouts…");
    browser.until_shows("dialog", &["As system:serviceaccount:remuda-system:remuda-console"]);
    browser.click("Pause");
    browser.until_shows("dialog", &["That has failed", "cannot patch resource"]);
    assert_eq!(lab.status()["clusters"][0]["paused"], false);
}

#[test]
fn an_approval_names_the_machines_and_the_edit_of_a_cluster_that_is_made_from_a_class() {
    let (lab, mut fleet) = (Lab::standalone(), staged_class_fleet());
    fleet.repository.configure(&three_stages("10m", "1s")).commit();
    let _agent = lab.agent(&[&fleet.repository.url(), "--interval=100ms"]);
    lab.until_machines(3);
    lab.until_condition("GitSync", "remuda-system/remuda", "Ready", "Settled");
    let (console, old) = (lab.console(&[]), lab.machines_of("prod"));

    fleet.set_image("next");
    let commit = fleet.repository.commit().to_string();
    lab.until_runs("staging", "next");
    let approval = console.until_fleet("only the approval is missing", |it| {
        Some(it["approvals"][0].clone()).filter(|it| it["waits"] == json!([]))
    });
    assert_eq!(
        (&approval["subjects"][0]["machines"], &approval["commits"][0]["id"]),
        (&json!(old), &json!(commit))
    );
    assert_eq!(approval["causes"][0]["to"], "next", "{approval}");

    assert_eq!(console.act("approve", &json!({"subject": approval["code"]})).status, 200);
    assert_eq!(lab.until_rollout_is("prod", "finished")["removed"], json!(old));
}

#[test]
fn a_clusters_destruction_is_called_that_before_it_is_approved() {
    let Some(browser) = Browser::start() else { return };
    let (lab, repository, _agent) = Lab::running_with(Repository::fleet(&["a", "b"], 1), 2);
    let _console = visit(&browser, &lab, &[]);

    repository.remove("b.yaml").commit();
    browser.until_shows(".notice", &["Destroying a cluster needs your approval"]);
    browser.click("Review…");
    browser.until_shows("dialog", &["Destroy default/b", &lab.machines_of("b")[0]]);
    browser.click("Approve and destroy");
    browser.click("Close");
    until("only the other is left", || browser.texts("tbody th") == ["default/a"]);
    assert_eq!(lab.names("Cluster"), ["a"]);
}
