//! The files of the pages. They are served as they are written, with no build step.

use axum::http::header::CONTENT_TYPE;
use axum::http::{StatusCode, Uri};
use axum::response::{Html, IntoResponse, Response};

use crate::report::html::THEME;

const HTML: &str = "text/html; charset=utf-8";
const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

const STYLE: &str = concat!(
    include_str!("assets/base.css"),
    include_str!("assets/parts.css"),
    include_str!("assets/pages.css"),
    include_str!("assets/narrow.css")
);

/// What the page that asks for the token needs.
const PUBLIC: [(&str, &str, &str); 3] = [
    ("/theme.css", CSS, THEME),
    ("/console.css", CSS, STYLE),
    ("/icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
];

const PRIVATE: [(&str, &str, &str); 13] = [
    ("/", HTML, include_str!("assets/index.html")),
    ("/address.js", SCRIPT, include_str!("assets/address.js")),
    ("/app.js", SCRIPT, include_str!("assets/app.js")),
    ("/changes.js", SCRIPT, include_str!("assets/changes.js")),
    ("/cluster.js", SCRIPT, include_str!("assets/cluster.js")),
    ("/dialogs.js", SCRIPT, include_str!("assets/dialogs.js")),
    ("/dom.js", SCRIPT, include_str!("assets/dom.js")),
    ("/fleet.js", SCRIPT, include_str!("assets/fleet.js")),
    ("/history.js", SCRIPT, include_str!("assets/history.js")),
    ("/parts.js", SCRIPT, include_str!("assets/parts.js")),
    ("/pools.js", SCRIPT, include_str!("assets/pools.js")),
    ("/store.js", SCRIPT, include_str!("assets/store.js")),
    ("/words.js", SCRIPT, include_str!("assets/words.js")),
];

pub fn is_public(path: &str) -> bool {
    PUBLIC.iter().any(|(own, ..)| *own == path)
}

pub async fn serve(uri: Uri) -> Response {
    match PUBLIC.iter().chain(&PRIVATE).find(|(path, ..)| *path == uri.path()) {
        Some((_, media, text)) => ([(CONTENT_TYPE, *media)], *text).into_response(),
        None => (StatusCode::NOT_FOUND, "there is no such page\n").into_response(),
    }
}

pub fn locked() -> Response {
    (StatusCode::UNAUTHORIZED, Html(include_str!("assets/locked.html"))).into_response()
}
