//! Requests to a forge's REST API, with its paging and its rate limits.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{Method, StatusCode, Url};
use serde_json::Value;

const ATTEMPTS: u32 = 4;
const MAX_PAGES: usize = 200;
const MAX_WAIT: Duration = Duration::from_secs(300);

pub struct Client {
    http: reqwest::Client,
    api: Url,
}

struct Answer {
    status: StatusCode,
    headers: HeaderMap,
    body: Value,
}

impl Client {
    pub fn new(api: &str, token: &str) -> Result<Self> {
        let mut bearer = HeaderValue::try_from(format!("Bearer {}", token.trim()))
            .context("the forge's token is not one line of text")?;
        bearer.set_sensitive(true);
        let headers = [
            (reqwest::header::AUTHORIZATION, bearer),
            (reqwest::header::ACCEPT, HeaderValue::from_static("application/json")),
        ];
        let http = reqwest::Client::builder()
            .user_agent(concat!("remuda/", env!("CARGO_PKG_VERSION")))
            .timeout(Duration::from_secs(30));
        let api = Url::parse(&format!("{}/", api.trim_end_matches('/')))
            .context("the address of the forge's API is no URL")?;
        Ok(Self { http: http.default_headers(HeaderMap::from_iter(headers)).build()?, api })
    }

    pub async fn send(&self, method: Method, path: &str, body: &Value) -> Result<Value> {
        let url = self.api.join(path)?;
        Ok(self.exchange(&method, &url, Some(body)).await?.accept(&method, &url)?.body)
    }

    /// `None` if the token may not see it.
    pub async fn find(&self, path: &str) -> Result<Option<Value>> {
        let url = self.api.join(path)?;
        let answer = self.exchange(&Method::GET, &url, None).await?;
        match answer.status {
            StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => Ok(None),
            _ => Ok(Some(answer.accept(&Method::GET, &url)?.body)),
        }
    }

    pub async fn search(
        &self,
        path: &str,
        is_wanted: impl Fn(&Value) -> bool,
    ) -> Result<Option<Value>> {
        let mut url = self.api.join(path)?;
        for _ in 0..MAX_PAGES {
            let page = self.exchange(&Method::GET, &url, None).await?.accept(&Method::GET, &url)?;
            let found = page
                .body
                .as_array()
                .context("the forge's answer is no list")?
                .iter()
                .find(|item| is_wanted(item));
            let mut links = page.header("link").unwrap_or_default().split(',');
            let next = links
                .find(|link| link.contains("rel=\"next\""))
                .and_then(|link| link.split(['<', '>']).nth(1));
            let (None, Some(next)) = (found, next) else { return Ok(found.cloned()) };
            // Only the query is taken: the token goes to no other host, and a proxied server may
            // not know its own.
            url.set_query(url.join(next)?.query());
        }
        bail!("there are over {MAX_PAGES} pages of comments, which is the limit")
    }

    async fn exchange(&self, method: &Method, url: &Url, body: Option<&Value>) -> Result<Answer> {
        let mut attempt = 0;
        loop {
            attempt += 1;
            let mut request = self.http.request(method.clone(), url.clone());
            if let Some(body) = body {
                request = request.header("content-type", "application/json").body(body.to_string());
            }

            let unreachable =
                || format!("cannot reach the forge at {}", url.host_str().unwrap_or_default());
            let response = request
                .send()
                .await
                .map_err(reqwest::Error::without_url)
                .with_context(unreachable)?;
            let status = response.status();

            let headers = response.headers().clone();
            let bytes = response
                .bytes()
                .await
                .map_err(reqwest::Error::without_url)
                .with_context(unreachable)?;
            let answer = Answer {
                status,
                headers,
                body: serde_json::from_slice(&bytes).unwrap_or_default(),
            };
            if attempt >= ATTEMPTS {
                return Ok(answer);
            }

            let Some(pause) = answer.pause(method, attempt) else {
                return Ok(answer);
            };
            ensure!(
                pause <= MAX_WAIT,
                "the forge's rate limit lasts another {} seconds; run this again then",
                pause.as_secs()
            );

            tracing::warn!(
                "the forge answered {status}; trying again in {} seconds",
                pause.as_secs()
            );
            tokio::time::sleep(pause).await;
        }
    }
}

impl Answer {
    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn pause(&self, method: &Method, attempt: u32) -> Option<Duration> {
        let number = |name: &str| self.header(name)?.trim().parse::<u64>().ok();
        let reset = match number("x-ratelimit-remaining") {
            Some(0) => number("x-ratelimit-reset"),
            _ => None,
        };
        let told = number("retry-after").or(reset
            .map(|reset| reset.saturating_sub(Timestamp::now().as_second().unsigned_abs()) + 1));
        let is_limited =
            self.body["message"].as_str().is_some_and(|message| message.contains("rate limit"));

        let seconds = match self.status.as_u16() {
            403 if told.is_none() && !is_limited => return None,
            403 | 429 => told.unwrap_or(60 << (attempt - 1)),
            // GitLab, while another update of the same status is under way.
            409 => attempt.into(),
            // A POST may have taken effect, and a second would be a second comment.
            500.. if method != Method::POST => attempt.into(),
            _ => return None,
        };
        Some(Duration::from_secs(seconds))
    }

    fn accept(self, method: &Method, url: &Url) -> Result<Self> {
        let said: String = self
            .body
            .get("message")
            .map_or_else(String::new, |it| format!(" {it}"))
            .chars()
            .take(200)
            .collect();
        let mend = match self.status.as_u16() {
            401 | 403 | 404 => "; check that the token may write comments and statuses here",
            _ => "",
        };

        // GitLab's answer to a status that the commit has already.
        let is_repeat =
            self.status == StatusCode::BAD_REQUEST && said.contains("Cannot transition status");
        ensure!(
            self.status.is_success() || is_repeat,
            "the forge answered {}{said} to {method} {}{mend}",
            self.status,
            url.path()
        );
        Ok(self)
    }
}
