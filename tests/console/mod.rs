//! `remuda ui` and `plan -o html`, in a real browser and against a real API server.

mod access;
mod actions;
mod pages;
mod states;

use crate::harness::*;

const NOTHING: [&str; 0] = [];

/// The console, with its first page open.
fn visit(browser: &Browser, lab: &Lab, flags: &[&str]) -> Console {
    let console = lab.console(flags);
    browser.open(&console.address);
    browser.until_shows("h1", &["Fleet"]);
    console
}

fn row(key: &str) -> String {
    format!("tr[data-key='{key}']")
}
