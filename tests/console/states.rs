//! The console says what it cannot see.

use std::sync::{Arc, Mutex};

use serde_json::json;

use super::{row, visit};
use crate::harness::*;

#[test]
fn a_failed_a_forbidden_and_an_empty_fleet_say_what_to_do_and_recover() {
    let Some(browser) = Browser::start() else { return };
    let lab = Lab::bare();
    let console = lab.console(&[]);
    browser.open(console.origin());
    browser.until_shows("main", &["needs its token", "remuda ui"]);
    browser.open(&console.address);
    browser.until_shows("main", &["The fleet cannot be listed", "remuda install"]);
    assert_eq!(console.get("/api/fleet").status, 503);
    lab.remuda(&["install"]).exits(0);
    browser.until_shows("main", &["No clusters yet"]);
    browser.until_shows("#banners", &["No agent is alive"]);

    lab.kubectl(&["create", "namespace", "remuda-system"]);
    lab.kubectl(&["apply", "-k", &shipped("deploy/console")]);
    lab.kubectl(&["delete", "clusterrolebinding/remuda-console"]);
    lab.kubectl(&["delete", "rolebinding/remuda-console", "-n", "remuda-system"]);
    let limited = lab.console(&["--kubeconfig", &lab.kubeconfig_of("remuda-console")]);
    browser.open(&limited.address);
    browser.until_shows("main", &["remuda-console may not list the fleet", "deploy/console"]);

    let account = "--serviceaccount=remuda-system:remuda-console";
    lab.kubectl(&[
        "create",
        "clusterrolebinding",
        "remuda-console",
        "--clusterrole=remuda-console",
        account,
    ]);
    browser.until_shows("main", &["No clusters yet"]);
    browser.until_shows("#banners", &["This view is incomplete"]);
    assert_has(
        &limited.get("/api/fleet").json()["gaps"].to_string(),
        &["Holds and approvals cannot be followed"],
    );
}

#[test]
fn a_page_says_when_its_data_is_stale_and_offers_no_action_then() {
    let Some(browser) = Browser::start() else { return };
    let (lab, _repository, mut agent) = Lab::running();
    let proxy = Proxy::start(&lab, |_| Fault::None);
    let relay = Relay::plain(proxy.port);
    let kubeconfig = lab.kubeconfig_with(|config| {
        config["clusters"][0]["cluster"] =
            json!({"server": format!("http://127.0.0.1:{}", relay.port)});
    });
    let listen = format!("--listen=127.0.0.1:{}", free_port());
    let console = visit(&browser, &lab, &["--kubeconfig", &kubeconfig, &listen]);
    browser.click("default/quickstart");
    browser.until_shows(".heading button:enabled", &["Pause"]);

    relay.is_cut.send_replace(true);
    browser.until_shows("#banners", &["Stale since", "API server"]);
    browser.until_shows(".heading button:disabled", &["Pause"]);
    assert_eq!(browser.texts(".machines tbody tr").len(), 3);
    lab.remuda(&["suspend", "quickstart"]).exits(0);
    agent.terminate();

    relay.is_cut.send_replace(false);
    browser.until_shows("#banners", &["No agent is alive"]);
    browser.click("Fleet");
    browser.until_shows(&row("default/quickstart"), &["Suspended"]);
    browser.until_shows(".notice", &["default/quickstart is suspended"]);

    drop(console);
    browser.until_shows("#banners", &["Stale since", "The console does not answer"]);
    let _successor = lab.console(&[&listen]);
    browser.until_shows("#banners", &["has been started again"]);
}

#[test]
fn pages_cost_the_api_server_nothing_and_no_secret_is_asked_for() {
    let Some(browser) = Browser::start() else { return };
    let (lab, _repository, _agent) = Lab::running();
    let requests = Arc::new(Mutex::new(Vec::new()));
    let log = requests.clone();
    let proxy = Proxy::start(&lab, move |call| {
        // These are asked for by the clock, with or without pages.
        if !call.path.contains("/leases/") && call.path != "/api" && call.path != "/apis" {
            log.lock().unwrap().push(format!("{}?{}", call.path, call.query));
        }
        Fault::None
    });
    let console = lab.console(&["--kubeconfig", &proxy.kubeconfig]);
    assert_eq!(console.get("/api/fleet").json()["clusters"][0]["pools"][1]["name"], POOL);
    // Each list is followed by its watch.
    let count = |part: &str| requests.lock().unwrap().iter().filter(|it| it.contains(part)).count();
    until("all is watched", || count("watch=true") == count("limit="));
    let before = requests.lock().unwrap().clone();

    browser.open(&console.address);
    for _ in 0..3 {
        for (page, text) in [
            ("default/quickstart", POOL),
            ("Changes", "No commit"),
            ("History", "No rollouts"),
            ("Fleet", "1 cluster"),
        ] {
            browser.click(page);
            browser.until_shows("main", &[text]);
        }
        browser.reload();
    }
    assert_eq!(*requests.lock().unwrap(), before);
    let is_unsafe = |it: &&String| {
        it.contains("/secrets") || it.contains("/configmaps") && !it.contains("metadata.name")
    };
    assert_eq!(before.iter().find(is_unsafe), None);
}
