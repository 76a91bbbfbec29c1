//! A GitHub App's tokens. Each is for one repository and one permission, and lasts an hour.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::sign::Signer;
use reqwest::{Method, redirect};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::object::Json;

const RENEW_AFTER: Duration = Duration::from_secs(45 * 60);

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "GitHub App")]
pub struct AppFlags {
    /// Fetch, and set statuses, as this GitHub App: its ID or its client ID
    #[arg(long, value_name = "ID", requires = "github_app_key_file")]
    github_app_id: Option<String>,
    /// Its private key, in PEM
    #[arg(long, value_name = "FILE", requires = "github_app_id")]
    github_app_key_file: Option<PathBuf>,
    /// The API that gives its tokens [default: that of SOURCE's host, or --forge-api]
    #[arg(long, value_name = "URL", requires = "github_app_id")]
    github_app_api: Option<String>,
}

pub struct App {
    id: String,
    key_file: PathBuf,
    api: String,
    project: String,
    permissions: Value,
    token: Mutex<Option<(Instant, String)>>,
}

impl AppFlags {
    /// `project` is `owner/name`.
    pub fn app(&self, api: &str, project: &str, permissions: Value) -> Option<App> {
        Some(App {
            id: self.github_app_id.clone()?,
            key_file: self.github_app_key_file.clone()?,
            api: self.github_app_api.as_deref().unwrap_or(api).trim_end_matches('/').to_owned(),
            project: project.to_owned(),
            permissions,
            token: Mutex::default(),
        })
    }
}

impl App {
    pub async fn token(&self) -> Result<String> {
        let mut kept = self.token.lock().await;
        if let Some((_, token)) = kept.as_ref().filter(|(time, _)| time.elapsed() < RENEW_AFTER) {
            return Ok(token.clone());
        }
        let token = self.buy().await.context("cannot get the GitHub App's token")?;
        Ok(kept.insert((Instant::now(), token)).1.clone())
    }

    /// After a failure, since the token may have been revoked.
    pub async fn forget(&self) {
        self.token.lock().await.take();
    }

    async fn buy(&self) -> Result<String> {
        let proof = self.proof()?;
        let path = format!("repos/{}/installation", self.project);
        let installation = self.ask(Method::GET, &path, &proof, None).await?;

        let path = format!(
            "app/installations/{}/access_tokens",
            installation["id"].as_u64().unwrap_or_default()
        );
        let wanted = json!({"repositories": [self.project.rsplit('/').next()], "permissions": self.permissions});
        let answer = self.ask(Method::POST, &path, &proof, Some(wanted)).await?;
        Ok(answer.text("/token").context("GitHub's answer has none")?.to_owned())
    }

    /// A JSON Web Token. It may last ten minutes, and starts early since clocks differ.
    fn proof(&self) -> Result<String> {
        let file = self.key_file.display();
        let text = std::fs::read(&self.key_file).with_context(|| format!("cannot read {file}"))?;
        let key =
            PKey::private_key_from_pem_passphrase(&text, b"").ok().filter(|key| key.rsa().is_ok());
        let key = key.with_context(|| {
            format!("{file} is no RSA key in PEM; give the file that GitHub made")
        })?;

        let now = Timestamp::now().as_second();
        let parts = [
            json!({"alg": "RS256", "typ": "JWT"}),
            json!({"iss": self.id, "iat": now - 60, "exp": now + 480}),
        ];
        let signed = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let signature =
            Signer::new(MessageDigest::sha256(), &key)?.sign_oneshot_to_vec(signed.as_bytes())?;
        Ok(format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)))
    }

    async fn ask(
        &self,
        method: Method,
        path: &str,
        proof: &str,
        body: Option<Value>,
    ) -> Result<Value> {
        let http = reqwest::Client::builder()
            .user_agent(concat!("remuda/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .timeout(Duration::from_secs(30));
        let mut request =
            http.build()?.request(method, format!("{}/{path}", self.api)).bearer_auth(proof);
        if let Some(body) = body {
            request = request.header("content-type", "application/json").body(body.to_string());
        }

        let response = request.header("accept", "application/vnd.github+json").send().await?;
        let status = response.status();
        ensure!(
            status.is_success(),
            "GitHub answered {status}; check the App's ID and key, and that it is installed on {} with {}",
            self.project,
            self.permissions
        );
        Ok(serde_json::from_slice(&response.bytes().await?).unwrap_or_default())
    }
}
