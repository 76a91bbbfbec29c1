//! Who is let in.

use serde_json::json;

use super::visit;
use crate::harness::*;

const PAUSE: &str = r#"{"subject": "default/quickstart"}"#;

#[test]
fn it_wants_its_token_its_host_and_its_origin() {
    let lab = Lab::standalone();
    lab.sync(&Repository::quickstart());
    let console = lab.console(&[]);
    for path in
        ["/", "/?token=wrong", "/?token=", "/app.js", "/api/fleet", "/api/events", "/api/history"]
    {
        assert_eq!(console.send("GET", path, &[], "").status, 401, "{path}");
    }

    let welcome = console.send("GET", &format!("/?token={}", console.token()), &[], "");
    assert_eq!((welcome.status, welcome.header("location")), (303, "/"));
    let (cookie, attributes) = welcome.header("set-cookie").split_once(';').unwrap();
    assert!(attributes.contains("HttpOnly") && !cookie.contains(console.token()));
    let page = console.send("GET", "/", &[("cookie", &format!("a=b; {cookie}"))], "");
    assert_eq!(page.status, 200);
    assert_has(
        page.header("content-security-policy"),
        &["default-src 'none'", "script-src 'self';", "frame-ancestors 'none'"],
    );

    let with = |more: (&str, &str)| {
        console.send("POST", "/api/actions/pause", &[("cookie", cookie), more], PAUSE).status
    };
    let others = [
        ("host", "example.com"),
        ("origin", "http://example.com"),
        ("origin", "http://127.0.0.1:1"),
        ("origin", "null"),
        ("accept", "*/*"),
    ];
    for other in others {
        assert_eq!(with(other), 403, "{other:?}");
    }
    assert_eq!(console.send("GET", "/api/fleet", &[("cookie", cookie), others[0]], "").status, 403);
    assert_eq!(
        console.send("POST", "/api/actions/pause", &[("origin", console.origin())], PAUSE).status,
        401
    );
    console.until_fleet("it is listed", |it| it["clusters"][0]["name"].as_str().map(drop));
    for order in [
        json!({"subject": "default/../quickstart"}),
        json!({"subject": "default/quickstart", "reason": "a".repeat(501)}),
        json!(1),
    ] {
        assert!(console.act("pause", &order).json()["error"].is_string(), "{order}");
    }
    assert_eq!(lab.status()["clusters"][0]["paused"], false);

    assert_eq!(with(("origin", console.origin())), 200);
    assert_eq!(lab.status()["clusters"][0]["paused"], true);
}

#[test]
fn only_a_read_only_console_is_shared_and_a_proxy_sends_its_token() {
    let lab = Lab::standalone();
    for flag in ["--listen=0.0.0.0:0", "--public-host=fleet.example.com"] {
        assert_has(&lab.remuda(&["ui", flag]).exits(2).err, &["add --read-only"]);
    }
    let file = lab.state.path().join("token");
    let flags =
        ["--read-only", "--public-host=fleet.example.com", "--token-file", file.to_str().unwrap()];
    std::fs::write(&file, "short\n").unwrap();
    assert_has(
        &lab.remuda(&[&["ui"], &flags[..]].concat()).exits(2).err,
        &["at least 16 characters"],
    );

    std::fs::write(&file, "a-token-for-the-proxy\n").unwrap();
    let console = lab.console(&flags);
    assert!(!console.process.log().contains("a-token"));
    let proxied = [
        ("host", "fleet.example.com"),
        ("origin", "https://fleet.example.com"),
        ("authorization", "Bearer a-token-for-the-proxy"),
    ];
    assert_eq!(console.send("GET", "/api/fleet", &proxied, "").json()["readOnly"], true);
    assert_eq!(console.send("GET", "/api/fleet", &proxied[..2], "").status, 401);
    for action in ["approve", "pause", "resume", "replace"] {
        let answer = console.send("POST", &format!("/api/actions/{action}"), &proxied, PAUSE);
        assert_eq!(
            (answer.status, answer.json()),
            (403, json!({"error": "this console is read-only"}))
        );
    }
}

#[test]
fn a_read_only_console_offers_no_action() {
    let Some(browser) = Browser::start() else { return };
    let (lab, repository, _agent) = Lab::running();
    repository.configure("rollouts: {stages: [{name: all, approval: true}]}");
    repository.set_images(&["workers"], "next").commit();
    let _console = visit(&browser, &lab, &["--read-only"]);

    browser.click("default/quickstart");
    browser.click("Show machines");
    browser.until_shows("dialog", &[&lab.names("Machine")[0]]);
    assert_eq!(browser.texts("main button, dialog button"), ["Show machines", "Close"]);
}
