//! The pages, their JSON, and the stream that keeps them up to date.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{RawQuery, Request, State};
use axum::http::header::{CONTENT_TYPE, SET_COOKIE};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{self, Next};
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{any, get};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::access::{Access, Verdict};
use super::actions::{self, Actor};
use super::{Views, assets};
use crate::report::console::{Phase, View};

/// A page that misses a few takes its data for stale.
const BEAT_EVERY: Duration = Duration::from_secs(5);
const HISTORY_PAGE: usize = 50;

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
    // nginx would hold the stream back.
    ("x-accel-buffering", "no"),
];

/// Without an `actor`, nothing that serves a request can reach the API server.
pub fn all(views: Views, actor: Option<Actor>, access: Access) -> Router {
    let refusal = async || failure(StatusCode::FORBIDDEN, "this console is read-only");
    let actions = match actor {
        Some(actor) => actions::routes(actor),
        None => Router::new().route("/{*any}", any(refusal)),
    };

    Router::new()
        .route("/api/fleet", get(fleet))
        .route("/api/events", get(events))
        .route("/api/history", get(history))
        .with_state(views)
        .nest("/api/actions", actions)
        .fallback_service(get(assets::serve))
        .layer(middleware::from_fn_with_state(Arc::new(access), guard))
}

async fn guard(State(access): State<Arc<Access>>, request: Request, next: Next) -> Response {
    let uri = request.uri().clone();
    let verdict =
        access.judge(request.method(), uri.query().unwrap_or_default(), request.headers());
    let mut response = match verdict {
        Verdict::Admitted => next.run(request).await,
        Verdict::Welcomed(cookie) => ([(SET_COOKIE, cookie)], Redirect::to("/")).into_response(),
        Verdict::NoToken if assets::is_public(uri.path()) => next.run(request).await,
        Verdict::NoToken if uri.path() == "/" => assets::locked(),
        Verdict::NoToken => failure(
            StatusCode::UNAUTHORIZED,
            "open the address that `remuda ui` printed, with its token",
        ),
        Verdict::OtherHost => failure(
            StatusCode::FORBIDDEN,
            "this is not the console's host; behind a proxy, give --public-host",
        ),
        Verdict::OtherOrigin => {
            failure(StatusCode::FORBIDDEN, "only the console's own pages may ask this")
        }
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

pub fn answer(status: StatusCode, body: &impl Serialize) -> Response {
    match serde_json::to_vec(body) {
        Ok(bytes) => (status, [(CONTENT_TYPE, "application/json")], bytes).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

pub fn failure(status: StatusCode, message: &str) -> Response {
    answer(status, &json!({"error": message}))
}

pub fn parameters(RawQuery(query): RawQuery) -> BTreeMap<String, String> {
    url::form_urlencoded::parse(query.unwrap_or_default().as_bytes()).into_owned().collect()
}

/// A script must not take a fleet that is not listed yet for an empty one.
async fn listed(mut views: Views) -> Result<Arc<View>, (StatusCode, String)> {
    views.wait_for(|view| view.session.phase != Phase::Loading).await.ok();
    let view = views.borrow().clone();
    match view.session.phase {
        Phase::Live | Phase::Stale => Ok(view),
        _ => Err((StatusCode::SERVICE_UNAVAILABLE, view.session.cause.clone().unwrap_or_default())),
    }
}

async fn fleet(State(views): State<Views>) -> Response {
    match listed(views).await {
        Ok(view) => answer(StatusCode::OK, &view.since(None)),
        Err((status, cause)) => failure(status, &cause),
    }
}

async fn history(State(views): State<Views>, query: RawQuery) -> Response {
    let view = match listed(views).await {
        Ok(view) => view,
        Err((status, cause)) => return failure(status, &cause),
    };
    let parameters = parameters(query);
    let cluster = parameters.get("cluster").and_then(|path| path.split_once('/'));
    let most = parameters.get("limit").and_then(|it| it.parse().ok()).unwrap_or(HISTORY_PAGE);

    let mut listing =
        view.history(|namespace, name| cluster.is_none_or(|it| it == (namespace, name)));
    let has_more = listing.search(parameters.get("q").map_or("", |text| text.trim()), most);
    let mut body = json!(listing);
    body["more"] = has_more.into();
    answer(StatusCode::OK, &body)
}

/// The whole view, and then what has changed. A slow reader skips views, so nothing piles up for it.
async fn events(State(mut views): State<Views>) -> impl IntoResponse {
    let next = async |(mut views, sent): (Views, Option<Arc<View>>)| {
        let event = match tokio::time::timeout(BEAT_EVERY, views.changed()).await {
            Ok(Err(_)) => return None,
            Err(_) => Event::default().event("beat").data(Timestamp::now().to_string()),
            Ok(Ok(())) => {
                let view = views.borrow_and_update().clone();
                let name = if sent.is_some() { "update" } else { "view" };
                let text = serde_json::to_string(&view.since(sent.as_deref()));
                let event = text.map(|text| Event::default().event(name).data(text));
                return Some((event, (views, Some(view))));
            }
        };
        Some((Ok(event), (views, sent)))
    };
    views.mark_changed();
    Sse::new(futures::stream::unfold((views, None), next))
}
