//! A running `remuda ui`, and plain requests to it.

use serde_json::Value;
use tokio::runtime::Runtime;

use super::{Lab, Running, until_some};

/// It follows no redirect, keeps no cookie and uses no proxy.
pub struct Http {
    client: reqwest::Client,
    runtime: Runtime,
}

pub struct Answer {
    pub status: u16,
    pub headers: http::HeaderMap,
    pub text: String,
}

impl Http {
    #[expect(deprecated, reason = "it is the provider that the program uses")]
    pub fn new() -> Self {
        rustls::crypto::ring::default_provider().install_default().ok();
        let client =
            reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        Self { client: client.pool_max_idle_per_host(0).build().unwrap(), runtime }
    }

    pub fn send(
        &self,
        method: &str,
        url: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> reqwest::Result<Answer> {
        let mut request = self.client.request(method.parse().unwrap(), url).body(body.to_owned());
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        self.runtime.block_on(async {
            let response = request.send().await?;
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            Ok(Answer { status, headers, text: response.text().await? })
        })
    }
}

impl Answer {
    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).expect(&self.text)
    }
}

pub struct Console {
    pub process: Running,
    /// As it was printed.
    pub address: String,
    http: Http,
}

impl Lab {
    pub fn console(&self, flags: &[&str]) -> Console {
        let mut command = self.command(&["ui"]);
        Console::of(Running::start(command.env("REMUDA_LISTEN", "127.0.0.1:0").args(flags)))
    }
}

impl Console {
    pub fn of(process: Running) -> Self {
        let line =
            regex::Regex::new(r"(?m)(?:^|console is at )(http://127\.0\.0\.1:\d+/\S*)\n").unwrap();
        let address = until_some("the console prints its address", || {
            Some(line.captures(&process.log())?[1].to_owned())
        });
        Self { process, address, http: Http::new() }
    }

    pub fn origin(&self) -> &str {
        self.address.rsplit_once('/').unwrap().0
    }

    pub fn token(&self) -> &str {
        self.address.split_once("token=").unwrap().1
    }

    /// With these headers and no others.
    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Answer {
        self.http.send(method, &format!("{}{path}", self.origin()), headers, body).unwrap()
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send("GET", path, &[("authorization", &format!("Bearer {}", self.token()))], "")
    }

    pub fn act(&self, action: &str, order: &Value) -> Answer {
        let headers = [("authorization", &*format!("Bearer {}", self.token()))];
        self.send("POST", &format!("/api/actions/{action}"), &headers, &order.to_string())
    }

    /// The first that `look` finds in `/api/fleet`.
    #[track_caller]
    pub fn until_fleet<T>(&self, what: &str, look: impl Fn(&Value) -> Option<T>) -> T {
        until_some(what, || look(&self.get("/api/fleet").json()))
    }
}
