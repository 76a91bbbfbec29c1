//! GitHub, GitLab, Gitea and Forgejo: one comment on a pull request, commit statuses, and push webhooks.
//!
//! The token goes to the forge's own address and to no other, whatever an answer links to.

mod client;
mod environment;
pub mod webhook;

use anyhow::Result;
use reqwest::Method;
use serde_json::{Value, json};

use self::client::Client;
pub use self::environment::{PullRequest, find_pull_request};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Brand {
    Github,
    Gitlab,
    /// Or Forgejo
    #[value(alias = "forgejo")]
    Gitea,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Pending,
    Success,
    Failure,
    /// A later commit came first. That is no success, which a gate might let through.
    Superseded,
}

pub struct Status<'a> {
    pub commit: &'a str,
    pub name: &'a str,
    pub verdict: Verdict,
    pub text: &'a str,
    pub link: Option<&'a str>,
    /// On GitLab, the pipeline that it is a part of.
    pub pipeline: Option<u64>,
}

/// One repository on a forge.
pub struct Forge {
    brand: Brand,
    client: Client,
    /// The repository's path in the API.
    root: String,
}

impl Forge {
    /// `project` is `owner/name`, or on GitLab also a number.
    pub fn new(brand: Brand, api: &str, project: &str, token: &str) -> Result<Self> {
        let root = match brand {
            Brand::Github | Brand::Gitea => format!("repos/{project}"),
            Brand::Gitlab => format!("projects/{}", project.replace('/', "%2F")),
        };
        Ok(Self { brand, client: Client::new(api, token)?, root })
    }

    /// In bytes, with room for the marker.
    pub fn comment_limit(&self) -> usize {
        match self.brand {
            Brand::Github | Brand::Gitea => 65_000,
            Brand::Gitlab => 990_000,
        }
    }

    /// Creates or updates the one comment that goes with the `pending` status, and returns its address if the forge
    /// gives one.
    pub async fn comment(
        &self,
        number: u64,
        pending: &Status<'_>,
        text: &str,
    ) -> Result<Option<String>> {
        let root = &self.root;
        let marker = format!("<!-- {} -->", pending.name);
        let collection = match self.brand {
            Brand::Github | Brand::Gitea => format!("{root}/issues/{number}/comments"),
            Brand::Gitlab => format!("{root}/merge_requests/{number}/notes"),
        };

        // The token of a workflow or an app has no user, and its comments are a bot's.
        let mut user = self.client.find("user").await?;
        // Gitea has no bots, and tells a token without the scope for that who it is only in passing.
        if user.is_none() && self.brand == Brand::Gitea {
            user = self.set_status(pending).await?.get("creator").cloned();
        }
        // Anyone can copy the marker, and could rewrite a plan that was put into their comment.
        let is_ours = |comment: &Value| {
            let author = comment.get("user").unwrap_or(&comment["author"]);
            let is_by_us =
                user.as_ref().map_or(author["type"] == "Bot", |user| author["id"] == user["id"]);
            is_by_us && comment["body"].as_str().is_some_and(|body| body.starts_with(&marker))
        };
        let existing = self.client.search(&format!("{collection}?per_page=100"), is_ours).await?;
        let (method, path) = match (existing.map(|comment| comment["id"].clone()), self.brand) {
            (None, _) => (Method::POST, collection),
            (Some(id), Brand::Github | Brand::Gitea) => {
                (Method::PATCH, format!("{root}/issues/comments/{id}"))
            }
            (Some(id), Brand::Gitlab) => (Method::PUT, format!("{collection}/{id}")),
        };
        let answer =
            self.client.send(method, &path, &json!({"body": format!("{marker}\n{text}")})).await?;
        Ok(answer["html_url"].as_str().map(str::to_owned))
    }

    /// Returns it as the forge has it.
    pub async fn set_status(&self, status: &Status<'_>) -> Result<Value> {
        let Status { commit, name, verdict, text, link, pipeline } = *status;
        let (field, states, most) = match self.brand {
            Brand::Github | Brand::Gitea => {
                ("context", ["pending", "success", "failure", "error"], 140)
            }
            Brand::Gitlab => ("name", ["running", "success", "failed", "canceled"], 255),
        };
        // GitHub refuses characters of four bytes here.
        let description: String = text
            .chars()
            .filter(|letter| letter.len_utf8() < 4 && !letter.is_control())
            .take(most)
            .collect();
        let mut status =
            json!({"state": states[verdict as usize], field: name, "description": description});
        if let Some(link) = link {
            status["target_url"] = link.into();
        }
        if let Some(pipeline) = pipeline {
            status["pipeline_id"] = pipeline.into();
        }

        self.client.send(Method::POST, &format!("{}/statuses/{commit}", self.root), &status).await
    }
}
