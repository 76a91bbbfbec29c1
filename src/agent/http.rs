//! The endpoints behind `--listen`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Router, extract};
use tokio::task::JoinSet;

use super::{Shared, gauges};
use crate::apply::SyncPhase;
use crate::forge::webhook;

type Known = extract::State<Arc<Shared>>;

pub async fn serve(
    address: SocketAddr,
    shared: Arc<Shared>,
    secret: Option<PathBuf>,
    tasks: &mut JoinSet<()>,
) -> Result<()> {
    let listener = tokio::net::TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}; choose another --listen"))?;
    tracing::info!("listening on {}", listener.local_addr()?);
    let mut routes = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics));

    if let Some(file) = secret {
        std::fs::File::open(&file).with_context(|| {
            format!("cannot read {}; check --webhook-secret-file", file.display())
        })?;
        let deliver = async move |shared: Known, headers: HeaderMap, body: Bytes| {
            let secret = tokio::fs::read_to_string(&file).await.unwrap_or_default();
            pushed(&shared, webhook::is_authentic(secret.trim(), &headers, &body))
        };
        routes = routes
            .route("/webhook", post(deliver).layer(DefaultBodyLimit::max(webhook::MAX_BYTES)));
    }
    tasks.spawn(async move { drop(axum::serve(listener, routes.with_state(shared)).await) });
    Ok(())
}

/// A standby is ready, and so is an agent with a broken commit: it still runs the reconcilers and
/// repairs drift.
async fn ready(shared: Known) -> (StatusCode, &'static str) {
    match shared.sync_status.borrow().state {
        SyncPhase::Starting => (StatusCode::SERVICE_UNAVAILABLE, "starting\n"),
        _ => (StatusCode::OK, "ok\n"),
    }
}

async fn metrics(shared: Known) -> impl IntoResponse {
    let format = [("content-type", "application/openmetrics-text; version=1.0.0; charset=utf-8")];
    gauges::page(&shared).map(|page| (format, page)).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
}

fn pushed(shared: &Shared, is_authentic: bool) -> (StatusCode, &'static str) {
    if !is_authentic {
        return (StatusCode::UNAUTHORIZED, "the signature or token does not match\n");
    }
    shared.pushed.notify_one();
    (StatusCode::ACCEPTED, "fetching\n")
}
