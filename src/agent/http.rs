//! The endpoints behind `--listen`.

use std::net::SocketAddr;

use anyhow::{Context, Result};
use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::State;

pub async fn serve(address: SocketAddr, state: watch::Receiver<State>, tasks: &mut JoinSet<()>) -> Result<()> {
    let listener = tokio::net::TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}; choose another --listen"))?;
    tracing::info!("listening on {}", listener.local_addr()?);
    // A broken commit leaves the agent ready: it still runs the reconcilers and repairs drift.
    let ready = async move || match *state.borrow() {
        State::Starting => (StatusCode::SERVICE_UNAVAILABLE, "starting\n"),
        _ => (StatusCode::OK, "ok\n"),
    };
    let routes = Router::new().route("/healthz", get(async || "ok\n")).route("/readyz", get(ready));
    tasks.spawn(async move { drop(axum::serve(listener, routes).await) });
    Ok(())
}
