//! What the pages show, and how they behave.

use serde_json::json;

use super::{NOTHING, row, visit};
use crate::harness::*;

const HOSTILE: &str = "<img src=x onerror=alert(1)></style><b>";
/// What a page would have if [`HOSTILE`] were taken for markup.
const INTRUDERS: &str = "main img, main b, dialog img, dialog b";

#[test]
fn hostile_names_stay_text_and_credentials_stay_out() {
    let Some(browser) = Browser::start() else { return };
    let (lab, repository, agent) = Lab::running();
    let console = visit(&browser, &lab, &[]);

    repository.configure("rollouts: {stages: [{name: all, approval: true}]}");
    repository.edit("workers.yaml", "image: ubuntu-24.04", &format!("image: '{HOSTILE}'"));
    let subject = format!("{HOSTILE} \u{202e}subject");
    repository.run(&["add", "."]);
    repository.run(&["commit", "-m", &subject, "--author", "\"a&amp;b\" c <a@example.com>"]);
    let is_text = |selector: &str, parts: &[&str]| {
        browser.until_shows(selector, parts);
        assert_eq!(browser.texts(INTRUDERS), NOTHING);
    };

    is_text("article", &[&format!("{HOSTILE} \\u{{202e}}subject"), "a&amp;b"]);
    browser.click("Review…");
    is_text("dialog", &[HOSTILE]);
    browser.press(&format!("{TAB}{HOSTILE}{ENTER}"));
    browser.click("Close");
    is_text(&row("default/quickstart"), &["Available", HOSTILE]);
    for (page, selector) in
        [("default/quickstart", ".machines"), ("Changes", "ins"), ("History", ".notice")]
    {
        browser.click(page);
        is_text(selector, &[HOSTILE]);
    }
    browser.open(&format!("{}/#/history?cluster={HOSTILE}", console.origin()));
    is_text(".heading", &[HOSTILE]);

    drop(agent);
    let message = format!("{HOSTILE} failed with password=MARKER");
    let condition = json!({"type": "Available", "status": "False", "reason": "Broken", "message": message, "lastTransitionTime": "2026-01-01T00:00:00Z"});
    lab.set_status("Cluster", "quickstart", json!({"conditions": [condition]}));
    browser.click("Fleet");
    is_text(".notice", &[HOSTILE, "password=(hidden)"]);
    let served = console.get("/api/fleet").text + &console.get("/api/history").text;
    assert!(!served.contains("MARKER") && !served.contains("runs nothing"), "{served}");
    assert_eq!(browser.errors(), NOTHING);
}

#[test]
fn a_view_is_kept_in_its_address_and_an_update_keeps_the_focus_and_the_scroll() {
    let Some(browser) = Browser::start() else { return };
    let lab = Lab::standalone();
    let create = |name: &str, env: &str| {
        lab.create(&format!("{{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {{name: {name}, labels: {{env: {env}}}}}, spec: {{paused: false}}}}"));
    };
    for number in 0..120 {
        create(&format!("c{number}"), if number % 3 == 0 { "prod" } else { "test" });
    }
    let _console = visit(&browser, &lab, &[]);
    let names = || browser.texts("tbody th");
    browser.until_shows(".after", &["50 of 120 clusters"]);
    browser.click("Show more");
    until("more are listed", || names().len() == 100);

    browser.click("Cluster");
    browser.click("Cluster");
    browser.press("/env=prod");
    until("they are narrowed and sorted", || names().len() == 40 && names()[0] == "default/c117");
    assert_eq!(browser.evaluate("location.hash"), "#/?sort=-name&q=env%3Dprod");

    let place = "[document.activeElement.id, document.activeElement.selectionStart, scrollY]";
    browser.evaluate("(document.activeElement.setSelectionRange(3, 3), scrollTo(0, 300))");
    create("c200", "prod");
    lab.delete("Cluster", "c117");
    until("the change shows", || names()[..2] == ["default/c200", "default/c114"]);
    assert_eq!(browser.evaluate(place), json!(["search", 3, 300]));

    let before = names();
    browser.reload();
    until("the same view is back", || names() == before);
    assert_eq!(browser.evaluate("document.getElementById('search').value"), "env=prod");
    browser.press("/nothing");
    browser.click("Clear the filters");
    browser.until_shows(".after", &["50 of 120 clusters"]);
    assert_eq!(browser.errors(), NOTHING);
}

#[test]
fn drift_and_a_window_are_shown_and_every_page_fits_a_phone() {
    let Some(browser) = Browser::start() else { return };
    let (lab, repository, _agent) = Lab::running();
    let _console = visit(&browser, &lab, &[]);
    browser.set_width(360);
    let fits = || {
        assert_eq!(
            browser.evaluate(
                "document.documentElement.scrollWidth - document.documentElement.clientWidth"
            ),
            0
        )
    };

    repository.set_images(&["workers"], &"long".repeat(20)).commit();
    lab.until_rollout_is("quickstart", "finished");
    lab.patch("MachineDeployment", POOL, json!({"spec": {"replicas": 4}}));
    lab.until_events(&["DriftCorrected"]);
    let day = (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(72)).strftime("%a");
    repository.configure(&format!("rollouts: {{stages: [{{name: all, windows: [{{days: [{day}], start: '02:00', end: '03:00'}}]}}]}}"));
    repository.set_images(&["workers"], "next").commit();

    browser.until_shows(".stage", &["Queued", "Next window: "]);
    fits();
    browser.click("default/quickstart");
    browser.until_shows(".notice", &["maintenance window", "remuda expedite default/quickstart"]);
    browser.until_shows(".notice", &[POOL, "spec.replicas was changed by kubectl-patch"]);
    fits();
    for page in ["Changes", "History"] {
        browser.click(page);
        browser.until_shows("ins", &["longlong"]);
        fits();
    }
}

#[test]
fn a_plan_is_one_page_that_asks_for_nothing_and_keeps_text_as_text() {
    let (lab, repository, _agent) = Lab::running();
    repository.edit("workers.yaml", "image: ubuntu-24.04", &format!("image: '{HOSTILE}'"));
    repository.edit("cluster.yaml", "runs nothing", "MARKER");
    let page = lab.remuda(&["plan", repository.path(), "-o", "html"]).exits(0).out;
    assert_has(&page, &["Machines: 3 removed, 3 created.", "Secret default/quickstart-bootstrap"]);
    assert!(!page.contains("MARKER") && !page.contains(HOSTILE), "{page}");

    let Some(browser) = Browser::start() else { return };
    let file = lab.state.path().join("plan.html");
    std::fs::write(&file, page).unwrap();
    browser.open(&format!("file://{}", file.display()));
    let machines = lab.names("Machine");
    browser.until_shows(".card", &[HOSTILE, &machines[0], &machines[2], "the floor of 3"]);
    assert_eq!(browser.texts("img, b, script, link, [src], [href]"), NOTHING);
    assert_eq!(browser.errors(), NOTHING);
}
