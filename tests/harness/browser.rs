//! Chromium, driven through chromedriver on loopback. It can resolve no name.

use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::console::Http;
use super::{Running, has_program, until, until_some};

/// What WebDriver calls the field that identifies an element.
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";

pub struct Browser {
    session: String,
    http: Http,
    _driver: Running,
    _home: TempDir,
}

impl Browser {
    /// `None`, with a word on that, where there is no browser.
    pub fn start() -> Option<Self> {
        if !has_program("chromium") || !has_program("chromedriver") {
            return None;
        }
        let home = tempfile::tempdir().unwrap();
        let mut command = Command::new("chromedriver");
        let driver = Running::start(
            command.arg("--port=0").env("HOME", home.path()).env("TMPDIR", home.path()),
        );
        let started = regex::Regex::new(r"successfully on port (\d+)\.").unwrap();
        let port = until_some("chromedriver listens", || {
            Some(started.captures(&driver.log())?[1].to_owned())
        });

        let arguments = [
            "--headless",
            // It has none for root, and opens only the tests' own pages.
            "--no-sandbox",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            // With a pipe it ends when the driver does.
            "--remote-debugging-pipe",
            "--window-size=1280,900",
        ];
        let capabilities = json!({"capabilities": {"alwaysMatch": {
            "goog:chromeOptions": {"binary": which::which("chromium").unwrap(), "args": arguments},
            "goog:loggingPrefs": {"browser": "SEVERE"},
        }}});
        let (http, url) = (Http::new(), format!("http://127.0.0.1:{port}/session"));
        let answer = http.send("POST", &url, &[], &capabilities.to_string()).unwrap();
        let id = answer.json()["value"]["sessionId"].as_str().expect(&answer.text).to_owned();
        Some(Self { session: format!("{url}/{id}"), http, _driver: driver, _home: home })
    }

    fn try_command(&self, path: &str, body: &Value) -> Result<Value, String> {
        let url = format!("{}/{path}", self.session);
        let answer =
            self.http.send("POST", &url, &[], &body.to_string()).map_err(|it| it.to_string())?;
        if answer.status == 200 { Ok(answer.json()["value"].take()) } else { Err(answer.text) }
    }

    #[track_caller]
    fn command(&self, path: &str, body: Value) -> Value {
        self.try_command(path, &body).unwrap()
    }

    pub fn open(&self, url: &str) {
        self.command("url", json!({"url": url}));
    }

    pub fn reload(&self) {
        self.command("refresh", json!({}));
    }

    pub fn set_width(&self, width: u32) {
        let params =
            json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.command(
            "goog/cdp/execute",
            json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": params}),
        );
    }

    /// The value of an expression, or of the promise that it gives.
    #[track_caller]
    pub fn evaluate(&self, expression: &str) -> Value {
        self.command("execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// Of each element that matches, as it is shown.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let all =
            format!("[...document.querySelectorAll({})].map(it => it.innerText)", json!(selector));
        serde_json::from_value(self.evaluate(&all)).unwrap()
    }

    /// Until one element that matches has all the parts.
    #[track_caller]
    pub fn until_shows(&self, selector: &str, parts: &[&str]) {
        until(&format!("{selector} shows {parts:?}"), || {
            self.texts(selector).iter().any(|text| parts.iter().all(|part| text.contains(part)))
        });
    }

    /// Clicks the last link or button with this text or label, once that can be done.
    #[track_caller]
    pub fn click(&self, text: &str) {
        let path = format!(
            "(//*[self::a or self::button][not(@disabled)][normalize-space()='{text}' or @aria-label='{text}'])[last()]"
        );
        until_some(&format!("{text} can be clicked"), || {
            let found =
                self.try_command("element", &json!({"using": "xpath", "value": path})).ok()?;
            self.try_command(&format!("element/{}/click", found[ELEMENT].as_str()?), &json!({}))
                .ok()
        });
    }

    /// Types into whatever has the focus.
    pub fn press(&self, keys: &str) {
        let strokes = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|it| json!({"type": it, "value": key})));
        let keyboard =
            json!({"type": "key", "id": "keyboard", "actions": Value::from_iter(strokes)});
        self.command("actions", json!({"actions": [keyboard]}));
    }

    /// Since the last call: exceptions, failed requests, and what the security policy has refused.
    pub fn errors(&self) -> Vec<String> {
        let log = self.command("se/log", json!({"type": "browser"}));
        log.as_array().unwrap().iter().map(|entry| entry["message"].to_string()).collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let script = json!({"script": "return document.body.innerText", "args": []});
            let page = self.try_command("execute/sync", &script).unwrap_or_default();
            eprintln!("--- the page\n{}", page.as_str().unwrap_or_default());
            eprintln!(
                "--- its errors\n{:?}",
                self.try_command("se/log", &json!({"type": "browser"}))
            );
        }
        self.http.send("DELETE", &self.session, &[], "").ok();
    }
}
