//! Finds the pull request that a CI job runs for.

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::{Brand, Forge};

pub struct PullRequest {
    pub forge: Forge,
    pub number: u64,
    /// The head of its branch, and not the merge commit that CI may have checked out.
    pub commit: String,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn needed(name: &str, mend: &str) -> Result<String> {
    variable(name).with_context(|| format!("--comment needs {name}; {mend}"))
}

pub fn find_pull_request() -> Result<PullRequest> {
    if let Some(project) = variable("GITHUB_REPOSITORY") {
        let mend = "run it in a workflow for `pull_request`";
        let event = std::fs::read(needed("GITHUB_EVENT_PATH", mend)?)
            .context("cannot read GITHUB_EVENT_PATH")?;
        let event: Value =
            serde_json::from_slice(&event).context("GITHUB_EVENT_PATH holds no JSON")?;
        let request = &event["pull_request"];
        let found = request["number"]
            .as_u64()
            .or(event["number"].as_u64())
            .zip(request["head"]["sha"].as_str());
        let (number, commit) =
            found.with_context(|| format!("this job is for no pull request; {mend}"))?;

        let api = variable("GITHUB_API_URL").unwrap_or_else(|| "https://api.github.com".to_owned());
        let token = needed("GITHUB_TOKEN", "pass the workflow's token in `env`")?;
        return Ok(PullRequest {
            forge: Forge::new(Brand::Github, &api, &project, &token)?,
            number,
            commit: commit.to_owned(),
        });
    }

    let Some(api) = variable("CI_API_V4_URL") else {
        bail!("--comment works in GitHub Actions and GitLab CI; elsewhere, post `-o markdown`")
    };
    let mend = "run it in a merge request pipeline";
    let number = needed("CI_MERGE_REQUEST_IID", mend)?
        .parse()
        .context("CI_MERGE_REQUEST_IID is no number")?;
    let project = variable("CI_MERGE_REQUEST_PROJECT_ID")
        .map_or_else(|| needed("CI_PROJECT_ID", mend), Ok)?;

    let commit = variable("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA")
        .map_or_else(|| needed("CI_COMMIT_SHA", mend), Ok)?;
    let token = needed(
        "GITLAB_TOKEN",
        "the job's own token cannot comment, so add an access token with the scope `api`",
    )?;
    Ok(PullRequest { forge: Forge::new(Brand::Gitlab, &api, &project, &token)?, number, commit })
}
