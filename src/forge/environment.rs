//! Finds the pull request that a CI job runs for.

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::{Brand, Forge};

pub struct PullRequest {
    pub forge: Forge,
    /// A merge queue's commit belongs to no one request, and gets only a status.
    pub number: Option<u64>,
    /// The one that gets the status, and so has to be part of what is planned.
    pub commit: String,
    /// On GitLab, this job's, if it runs in the request's own project.
    pub pipeline: Option<u64>,
}

impl PullRequest {
    /// GitLab would make a pipeline of a status that names none, and let the request merge on that.
    pub fn takes_a_status(&self) -> bool {
        self.forge.brand != Brand::Gitlab || self.pipeline.is_some()
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn needed(name: &str, mend: &str) -> Result<String> {
    variable(name).with_context(|| format!("--comment needs {name}; {mend}"))
}

pub fn find_pull_request() -> Result<PullRequest> {
    match (variable("GITHUB_REPOSITORY"), variable("CI_API_V4_URL")) {
        (Some(project), _) => in_actions(&project),
        (None, Some(api)) => in_gitlab(&api),
        (None, None) => bail!(
            "--comment works in the Actions of GitHub, Gitea and Forgejo, and in GitLab CI; \
             elsewhere, post `-o markdown`"
        ),
    }
}

/// Gitea and Forgejo set GitHub's variables too.
fn in_actions(project: &str) -> Result<PullRequest> {
    let mend = "run it in a workflow for `pull_request` or `merge_group`";
    let event = std::fs::read(needed("GITHUB_EVENT_PATH", mend)?)
        .context("cannot read GITHUB_EVENT_PATH")?;
    let event: Value = serde_json::from_slice(&event).context("GITHUB_EVENT_PATH holds no JSON")?;
    let request = &event["pull_request"];
    let number = request["number"].as_u64().or(event["number"].as_u64());
    let commit =
        number.and(request["head"]["sha"].as_str()).or(event["merge_group"]["head_sha"].as_str());
    let commit = commit.with_context(|| format!("this job is for no pull request; {mend}"))?;

    let api = variable("GITHUB_API_URL").unwrap_or_else(|| "https://api.github.com".to_owned());
    let brand =
        if api.trim_end_matches('/').ends_with("/api/v1") { Brand::Gitea } else { Brand::Github };
    let own = ["GITEA_TOKEN", "FORGEJO_TOKEN"]
        .into_iter()
        .find_map(variable)
        .filter(|_| brand == Brand::Gitea);
    let token = needed("GITHUB_TOKEN", "pass the workflow's token in `env`")
        .or_else(|error| own.ok_or(error))?;
    let forge = Forge::new(brand, &api, project, &token)?;
    Ok(PullRequest { forge, number, commit: commit.to_owned(), pipeline: None })
}

fn in_gitlab(api: &str) -> Result<PullRequest> {
    let mend = "run it in a merge request pipeline";
    let number = needed("CI_MERGE_REQUEST_IID", mend)?
        .parse()
        .context("CI_MERGE_REQUEST_IID is no number")?;
    let project = variable("CI_MERGE_REQUEST_PROJECT_ID")
        .map_or_else(|| needed("CI_PROJECT_ID", mend), Ok)?;
    let is_own_project = variable("CI_PROJECT_ID").is_none_or(|own| own == project);
    let pipeline =
        variable("CI_PIPELINE_ID").and_then(|id| id.parse().ok()).filter(|_| is_own_project);

    let token = needed(
        "GITLAB_TOKEN",
        "the job's own token cannot comment, so add an access token with the scope `api`",
    )?;
    let forge = Forge::new(Brand::Gitlab, api, &project, &token)?;
    Ok(PullRequest {
        forge,
        number: Some(number),
        commit: needed("CI_COMMIT_SHA", mend)?,
        pipeline,
    })
}
