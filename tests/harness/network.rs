//! Small servers on loopback, and a client.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::watch;

#[derive(Clone)]
pub struct Call {
    pub method: String,
    pub path: String,
    pub query: String,
    pub headers: http::HeaderMap,
    pub body: Vec<u8>,
}

pub type Reply = (u16, Vec<(String, String)>, Vec<u8>);

impl Call {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

pub(super) fn listen() -> (Runtime, TcpListener, u16) {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let port = listener.local_addr().unwrap().port();
    (runtime, listener, port)
}

pub struct Web {
    pub port: u16,
    _runtime: Runtime,
}

impl Web {
    pub fn serve(answer: impl FnMut(Call) -> Reply + Send + 'static) -> Self {
        let ((runtime, listener, port), answer) = (listen(), Arc::new(Mutex::new(answer)));
        let handle = async move |request: axum::extract::Request| {
            let (parts, body) = request.into_parts();
            let body = axum::body::to_bytes(body, usize::MAX).await.unwrap().to_vec();
            let (path, query) =
                (parts.uri.path().to_owned(), parts.uri.query().unwrap_or_default().to_owned());
            let (status, headers, body) = answer.lock().unwrap()(Call {
                method: parts.method.to_string(),
                path,
                query,
                headers: parts.headers,
                body,
            });
            let response = headers
                .into_iter()
                .fold(http::Response::builder().status(status), |all, (name, value)| {
                    all.header(name, value)
                });
            response.body(axum::body::Body::from(body)).unwrap()
        };
        runtime.spawn(
            async move { axum::serve(listener, axum::Router::new().fallback(handle)).await },
        );
        Self { port, _runtime: runtime }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }
}

/// Passes connections on to a port.
/// While it is cut, nothing gets through, and nothing is refused either.
pub struct Relay {
    pub port: u16,
    pub is_cut: watch::Sender<bool>,
    pub connections: watch::Sender<u32>,
    _runtime: Runtime,
}

impl Relay {
    pub fn plain(target: u16) -> Self {
        Self::start(target, async |stream| Some(stream))
    }

    /// As an HTTP proxy does for CONNECT.
    pub fn tunnel(target: u16) -> Self {
        Self::start(target, async |mut stream| {
            let mut head = Vec::new();
            while !head.ends_with(b"\r\n\r\n") {
                head.push(stream.read_u8().await.ok()?);
            }
            stream
                .write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
                .await
                .ok()
                .map(|()| stream)
        })
    }

    /// Also returns its certificate.
    #[expect(deprecated, reason = "it is the provider that the program uses")]
    pub fn tls(target: u16) -> (Self, String) {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let builder = rustls::ServerConfig::builder_with_provider(
            rustls::crypto::ring::default_provider().into(),
        );
        let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config = builder.with_single_cert(
            vec![made.cert.der().clone()],
            made.signing_key.serialize_der().try_into().unwrap(),
        );
        let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config.unwrap()));
        (
            Self::start(target, move |stream| {
                futures::FutureExt::map(acceptor.accept(stream), Result::ok)
            }),
            made.cert.pem(),
        )
    }

    fn start<
        Stream: AsyncRead + AsyncWrite + Unpin + Send,
        Greeting: Future<Output = Option<Stream>> + Send + 'static,
    >(
        target: u16,
        greet: impl Fn(TcpStream) -> Greeting + Send + 'static,
    ) -> Self {
        let (runtime, listener, port) = listen();
        let (is_cut, connections) = (watch::Sender::new(false), watch::Sender::new(0));
        let (cut, count) = (is_cut.subscribe(), connections.clone());
        runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                count.send_modify(|count| *count += 1);
                let (greeting, mut cut) = (greet(stream), cut.clone());
                tokio::spawn(async move {
                    let mut near = greeting.await?;
                    let mut far = TcpStream::connect(("127.0.0.1", target)).await.ok()?;
                    tokio::select! {
                        biased;
                        () = async { cut.wait_for(|is_cut| *is_cut).await.ok(); } => cut.wait_for(|is_cut| !is_cut).await.ok().map(drop),
                        _ = tokio::io::copy_bidirectional(&mut near, &mut far) => None,
                    }
                });
            }
        });
        Self { port, is_cut, connections, _runtime: runtime }
    }
}

/// A POST if there is a body. The status is 0 if the server hung up.
pub fn fetch(url: &str, headers: &[(&str, &str)], body: Option<Vec<u8>>) -> (u16, String) {
    use std::io::{Read, Write};
    let (address, path) = url.trim_start_matches("http://").split_once('/').unwrap();
    let (method, body) = body.map_or(("GET", Vec::new()), |body| ("POST", body));
    let headers: String =
        headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head =
        format!("{method} /{path} HTTP/1.0\r\nContent-Length: {}\r\n{headers}\r\n", body.len());
    let (mut stream, mut answer) = (std::net::TcpStream::connect(address).unwrap(), Vec::new());
    stream.write_all(&[head.as_bytes(), &body].concat()).ok();
    stream.read_to_end(&mut answer).ok();
    let answer = String::from_utf8(answer).unwrap();
    (answer.split(' ').nth(1).map_or(0, |status| status.parse().unwrap()), answer)
}
