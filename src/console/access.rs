//! Who is let in.
//!
//! Any page in the user's browser can send requests to loopback. The token keeps those out, the
//! check of `Host` stops a name that has been pointed at loopback, and the check of `Origin` stops a
//! page on another local port, whose requests would carry the cookie.

use std::net::SocketAddr;

use anyhow::{Result, anyhow};
use axum::http::header::{AUTHORIZATION, COOKIE, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, Method};
use ring::digest::{SHA256, digest};
use ring::rand::{SecureRandom, SystemRandom};

use super::Settings;

const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

pub struct Access {
    token: String,
    /// What the cookie holds. It is not the token, which therefore stays out of the browser's files.
    session: String,
    /// Cookies know no ports, so each console has a name of its own.
    cookie_name: String,
    own_host: String,
    public_hosts: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Admitted,
    /// The address has the token, which is exchanged for this cookie.
    Welcomed(String),
    NoToken,
    OtherHost,
    OtherOrigin,
}

fn random() -> Result<String> {
    let mut bytes = [0; 24];
    SystemRandom::new()
        .fill(&mut bytes)
        .map_err(|_| anyhow!("the system gives no random numbers"))?;
    Ok(hex::encode(bytes))
}

/// Digests are compared, so that the time which it takes tells nothing of the secret.
fn is_same(offered: &str, secret: &str) -> bool {
    digest(&SHA256, offered.as_bytes()).as_ref() == digest(&SHA256, secret.as_bytes()).as_ref()
}

fn host_of(authority: &str) -> Option<String> {
    Some(authority.parse::<Authority>().ok()?.host().to_lowercase())
}

fn header(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

impl Access {
    pub fn new(bound: SocketAddr, settings: &Settings) -> Result<Self> {
        let public_host = |name: &String| {
            host_of(name).ok_or_else(|| anyhow!("--public-host takes a host's name, not {name}"))
        };
        Ok(Self {
            token: settings.token.clone().map_or_else(random, Ok)?,
            session: random()?,
            cookie_name: format!("remuda-{}", bound.port()),
            own_host: host_of(&bound.to_string()).unwrap_or_default(),
            public_hosts: settings.public_hosts.iter().map(public_host).collect::<Result<_>>()?,
        })
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    pub fn judge(&self, method: &Method, query: &str, headers: &HeaderMap) -> Verdict {
        let is_public =
            |authority: &str| host_of(authority).is_some_and(|it| self.public_hosts.contains(&it));
        // A tunnel may have another port.
        let is_own = |host: String| host == self.own_host || LOOPBACK.contains(&&*host);
        let host = header(headers, HOST).unwrap_or_default();
        if !host_of(host).is_some_and(is_own) && !is_public(host) {
            return Verdict::OtherHost;
        }

        let origin = header(headers, ORIGIN).map(|it| it.split_once("://").unwrap_or_default().1);
        if origin.is_some_and(|origin| origin != host && !is_public(origin)) {
            return Verdict::OtherOrigin;
        }

        let mut pairs = url::form_urlencoded::parse(query.as_bytes());
        if method == Method::GET
            && pairs.any(|(name, it)| name == "token" && is_same(&it, &self.token))
        {
            let Self { cookie_name, session, .. } = self;
            return Verdict::Welcomed(format!(
                "{cookie_name}={session}; Path=/; HttpOnly; SameSite=Lax"
            ));
        }

        let bearer = header(headers, AUTHORIZATION).and_then(|it| it.strip_prefix("Bearer "));
        if bearer.is_some_and(|offered| is_same(offered, &self.token)) {
            Verdict::Admitted
        } else if !self.has_cookie(headers) {
            Verdict::NoToken
        } else if origin.is_none() && !method.is_safe() {
            Verdict::OtherOrigin
        } else {
            Verdict::Admitted
        }
    }

    fn has_cookie(&self, headers: &HeaderMap) -> bool {
        let lines = headers.get_all(COOKIE).iter().map(|it| String::from_utf8_lossy(it.as_bytes()));
        let is_ours = |(name, value)| name == self.cookie_name && is_same(value, &self.session);
        let all: Vec<_> = lines.collect();
        all.iter()
            .flat_map(|line| line.split(';'))
            .filter_map(|it| it.trim().split_once('='))
            .any(is_ours)
    }
}
