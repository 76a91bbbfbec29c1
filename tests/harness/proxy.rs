//! Stands between an agent and the real API server, and does to each request what a test says.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Body;
use futures::StreamExt;
use http_body_util::BodyExt;
use serde_json::json;
use tokio::runtime::Runtime;

use super::{Call, Lab};

pub enum Fault {
    None,
    /// The server never sees the request.
    Answer(u16),
    /// The server acts on it, and then this runs, and the connection breaks.
    LoseReply(Box<dyn FnOnce() + Send>),
    /// For a watch: each event comes this late, and it is cut after so many.
    Hamper(Duration, usize),
}

pub struct Proxy {
    pub kubeconfig: String,
    pub port: u16,
    _runtime: Runtime,
}

impl Call {
    pub fn is_write(&self) -> bool {
        self.method != "GET" && !self.query.contains("dryRun") && !self.path.contains("/leases")
    }
}

impl Proxy {
    /// Answers `code` to the first request of each method and path that `picks`, and records them.
    pub fn failing_once(
        lab: &Lab,
        code: u16,
        mut picks: impl FnMut(&Call) -> bool + Send + 'static,
    ) -> (Self, Arc<Mutex<BTreeSet<String>>>) {
        let failed = Arc::new(Mutex::new(BTreeSet::new()));
        let record = failed.clone();
        let proxy = Self::start(lab, move |call| {
            let is_first = picks(call)
                && record.lock().unwrap().insert(format!("{} {}", call.method, call.path));
            if is_first { Fault::Answer(code) } else { Fault::None }
        });
        (proxy, failed)
    }

    pub fn start(lab: &Lab, choose: impl FnMut(&Call) -> Fault + Send + 'static) -> Self {
        let ((runtime, listener, port), client, choose) =
            (super::network::listen(), lab.client.clone(), Arc::new(Mutex::new(choose)));
        let handle = async move |request: axum::extract::Request| {
            let (mut parts, body) = request.into_parts();
            let body = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default().to_vec();
            ["host", "authorization"].iter().for_each(|name| drop(parts.headers.remove(*name)));
            let (path, query) =
                (parts.uri.path().to_owned(), parts.uri.query().unwrap_or_default().to_owned());
            let fault = choose.lock().unwrap()(&Call {
                method: parts.method.to_string(),
                path,
                query,
                headers: parts.headers.clone(),
                body: body.clone(),
            });
            let status = |code: u16| {
                let status = json!({"kind": "Status", "apiVersion": "v1", "status": "Failure", "message": "injected", "code": code});
                http::Response::builder()
                    .status(code)
                    .header("content-type", "application/json")
                    .body(Body::from(status.to_string()))
                    .unwrap()
            };
            if let Fault::Answer(code) = fault {
                return status(code);
            }
            let Ok(response) = client.send(http::Request::from_parts(parts, body.into())).await
            else {
                return status(502);
            };
            response.map(|body| match fault {
                Fault::LoseReply(then) => {
                    then();
                    Body::from_stream(futures::stream::iter([Err::<Vec<u8>, _>(
                        std::io::Error::other("lost"),
                    )]))
                }
                Fault::Hamper(delay, count) => Body::from_stream(
                    body.into_data_stream().take(count).then(move |chunk| async move {
                        tokio::time::sleep(delay).await;
                        chunk
                    }),
                ),
                _ => Body::new(body),
            })
        };
        // In a task of its own, so that a request is seen through even if its sender is killed.
        let detached = move |request| async move {
            tokio::spawn(async move { handle(request).await }).await.unwrap()
        };
        runtime.spawn(async move {
            axum::serve(listener, axum::Router::new().fallback(detached)).await
        });
        let kubeconfig = lab.kubeconfig_with(|config| {
            config["clusters"][0]["cluster"] = json!({"server": format!("http://127.0.0.1:{port}")})
        });
        Self { kubeconfig, port, _runtime: runtime }
    }
}
