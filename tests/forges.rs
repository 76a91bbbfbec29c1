//! Comments, statuses and webhooks, against local servers that answer as GitHub's and GitLab's docs
//! say.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::harness::*;

#[derive(Default)]
struct Board {
    comments: Vec<Value>,
    statuses: Vec<(String, Value)>,
    /// Answers to give first.
    refusals: Vec<Reply>,
    /// The same, kept for the first writes.
    refusals_of_writes: Vec<Reply>,
}

struct Forge {
    is_github: bool,
    web: Web,
    board: Arc<Mutex<Board>>,
}

fn reply(status: u16, body: Value) -> Reply {
    (status, Vec::new(), body.to_string().into())
}

impl Board {
    fn answer(&mut self, is_github: bool, call: &Call) -> Reply {
        let (root, list, one, edit, limit) = match is_github {
            true => (
                "/api/v3/repos/team/fleet",
                "/issues/7/comments",
                "/issues/comments/",
                "PATCH",
                65_536,
            ),
            false => (
                "/api/v4/projects/team%2Ffleet",
                "/merge_requests/7/notes",
                "/merge_requests/7/notes/",
                "PUT",
                1_000_000,
            ),
        };
        let body: Value = serde_json::from_slice(&call.body).unwrap_or_default();
        let length = |field: &str| body[field].as_str().map_or(0, |text| text.chars().count());
        match (&call.method[..], call.path.strip_prefix(root).unwrap_or(&call.path)) {
            _ if call.header("authorization") != "Bearer s3cret-token"
                || call.header("user-agent").is_empty() =>
            {
                reply(401, json!({"message": "Bad credentials"}))
            }
            _ if !self.refusals.is_empty() => self.refusals.remove(0),
            (method, _) if method != "GET" && !self.refusals_of_writes.is_empty() => {
                self.refusals_of_writes.remove(0)
            }
            _ if length("body") > limit
                || length("description") > if is_github { 140 } else { 255 } =>
            {
                reply(422, json!({"message": "too long"}))
            }
            ("GET", "/api/v3/user") => {
                reply(403, json!({"message": "Resource not accessible by integration"}))
            }
            ("GET", "/api/v4/user") => reply(200, json!({"id": 1})),
            ("GET", path) if path == list => {
                let page: usize = call
                    .query
                    .split('&')
                    .find_map(|pair| pair.strip_prefix("page="))
                    .map_or(1, |it| it.parse().unwrap());
                let next = format!(
                    "<http://{}{}?per_page=100&page={}>; rel=\"next\"",
                    call.header("host"),
                    call.path,
                    page + 1
                );
                let items: Value =
                    self.comments.iter().skip((page - 1) * 100).take(100).cloned().collect();
                (
                    200,
                    Vec::from_iter(
                        (page * 100 < self.comments.len()).then(|| ("link".to_owned(), next)),
                    ),
                    items.to_string().into(),
                )
            }
            ("POST", path) if path == list => {
                reply(201, self.add(is_github, 1, body["body"].as_str().unwrap()))
            }
            (method, path) if method == edit && path.starts_with(one) => {
                let comment = &mut self.comments[path[one.len()..].parse::<usize>().unwrap()];
                comment["body"] = body["body"].clone();
                reply(200, comment.clone())
            }
            ("POST", path) if path.starts_with("/statuses/") => {
                let states = if is_github {
                    ["pending", "success", "failure", "error"]
                } else {
                    ["running", "success", "failed", "canceled"]
                };
                assert!(states.iter().any(|state| body["state"] == *state), "{body}");
                self.statuses.push((path["/statuses/".len()..].to_owned(), body));
                reply(201, json!({}))
            }
            _ => reply(404, json!({"message": "Not Found"})),
        }
    }

    /// The token's user has the ID 1.
    fn add(&mut self, is_github: bool, user: u32, text: &str) -> Value {
        let author = json!({"id": user, "type": if user == 1 { "Bot" } else { "User" }});
        self.comments
            .push(json!({"id": self.comments.len(), "body": text, if is_github { "user" } else { "author" }: author}));
        self.comments.last().unwrap().clone()
    }
}

impl Forge {
    fn new(is_github: bool) -> Self {
        let board = Arc::new(Mutex::new(Board::default()));
        let shared = board.clone();
        Self {
            is_github,
            board,
            web: Web::serve(move |call| shared.lock().unwrap().answer(is_github, &call)),
        }
    }

    fn api(&self) -> String {
        format!("{}/api/{}", self.web.url(), if self.is_github { "v3" } else { "v4" })
    }

    fn in_job(
        &self,
        repository: &Repository,
        mut job: std::process::Command,
        token: &str,
    ) -> Outcome {
        let event = format!("{}/.git/event.json", repository.path());
        let head = repository.git.head().unwrap().target().unwrap().to_string();
        if !std::fs::exists(&event).unwrap() {
            repository.write(
                ".git/event.json",
                json!({"pull_request": {"number": 7, "head": {"sha": head}}}).to_string(),
            );
        }
        let variables: &[(&str, &str)] = match self.is_github {
            true => &[
                ("GITHUB_API_URL", &self.api()),
                ("GITHUB_REPOSITORY", "team/fleet"),
                ("GITHUB_EVENT_PATH", &event),
                ("GITHUB_TOKEN", token),
            ],
            false => &[
                ("CI_API_V4_URL", &self.api()),
                ("CI_PROJECT_ID", "team/fleet"),
                ("CI_MERGE_REQUEST_IID", "7"),
                ("CI_COMMIT_SHA", &head),
                ("CI_PIPELINE_ID", "5"),
                ("GITLAB_TOKEN", token),
            ],
        };
        let own: Vec<_> = job
            .get_envs()
            .filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned())))
            .collect();
        Outcome::of(job.envs(variables.iter().copied()).envs(own).current_dir(repository.path()))
    }

    fn plan(&self, repository: &Repository) -> Outcome {
        self.in_job(
            repository,
            command(&["plan", ".", "--offline", "--base", "main", "--comment"]),
            "s3cret-token",
        )
    }

    /// The number of comments, the last one, and the last status.
    fn latest(&self) -> (usize, String, String) {
        let board = self.board.lock().unwrap();
        let status = board
            .statuses
            .last()
            .map_or(String::new(), |(commit, status)| format!("{commit} {status}"));
        (
            board.comments.len(),
            board.comments.last().map_or("", |it| it["body"].as_str().unwrap()).to_owned(),
            status,
        )
    }
}

#[test]
fn one_comment_is_kept_up_to_date_through_pages_limits_and_failures() {
    for forge in [true, false].map(Forge::new) {
        let repository = Repository::quickstart();
        for _ in 0..150 {
            forge.board.lock().unwrap().add(
                forge.is_github,
                2,
                "<!-- remuda/plan -->\nsomeone else's copy",
            );
        }
        forge.plan(repository.edit("workers.yaml", "replicas: 3", "replicas: 2")).exits(0);
        assert_has(&forge.latest().1, &["1 removed"]);
        assert_has(
            &forge.latest().2,
            &[repository.run(&["rev-parse", "HEAD"]).trim(), "success", "remuda/plan", "1 removed"],
        );

        let header = |name: &str, value: &str| (name.to_owned(), value.to_owned());
        let spent = vec![header("x-ratelimit-remaining", "0"), header("x-ratelimit-reset", "0")];
        let refusals = vec![
            (429, vec![header("retry-after", "1")], vec![]),
            (403, spent, vec![]),
            reply(502, json!({})),
        ];
        forge.board.lock().unwrap().refusals.clone_from(&refusals);
        forge.board.lock().unwrap().refusals_of_writes = refusals;
        forge.plan(repository.edit("workers.yaml", "replicas: 2", "replicas: 1")).exits(0);
        assert_has(&forge.latest().1, &["2 removed"]);

        forge.plan(repository.edit("workers.yaml", "replicas: 1", "replicas: [1")).exits(2);
        let (count, comment, status) = forge.latest();
        assert_eq!(count, 151);
        assert_has(
            &format!("{comment}{status}"),
            &["The plan failed", "workers.yaml:", "\"state\":\"fail"],
        );

        let refused = forge
            .in_job(&repository, command(&["plan", ".", "--offline", "--comment"]), "wrong-token")
            .exits(2)
            .err;
        assert!(
            refused.contains("401")
                && refused.contains("workers.yaml:")
                && !refused.contains("wrong-token"),
            "{refused}"
        );
    }
    assert_has(
        &remuda(&["plan", ".", "--comment"]).exits(2).err,
        &["Actions of GitHub, Gitea and Forgejo, and in GitLab CI"],
    );
}

#[test]
fn a_huge_change_fits_and_keeps_its_totals_and_its_destruction() {
    let names: Vec<String> =
        (0..500).map(|index| format!("a-cluster-with-a-rather-long-name-{index:03}")).collect();
    let (repository, forge) = (
        Repository::fleet(&names.iter().map(String::as_str).collect::<Vec<_>>(), 1),
        Forge::new(true),
    );
    for (index, name) in names[..499].iter().enumerate() {
        repository.edit(&format!("{name}.yaml"), "ubuntu-24.04", &format!("image-{index}"));
    }
    repository
        .remove(&format!("{}.yaml", names[499]))
        .configure(&format!("allowDelete: [default/{}]", names[499]));
    let whole = forge.plan(&repository).exits(0).out;
    let comment = forge.latest().1;
    assert!(whole.contains("image-498") && !comment.contains("image-498"));
    assert_has(
        &comment,
        &[
            "Destroys 1 cluster",
            "500 removed",
            "Shortened",
            &format!("delete Cluster default/{}", names[499]),
        ],
    );
    assert!(names.iter().all(|name| comment.contains(&format!("default/{name}-a"))));
}

#[test]
fn the_actions_script_comments_and_fails_past_the_limit() {
    let (repository, forge) = (Repository::quickstart(), Forge::new(true));
    repository.run(&["update-ref", "refs/remotes/origin/main", "main"]);
    repository.edit("workers.yaml", "ubuntu-24.04", "ubuntu-26.04");
    forge.in_job(&repository, action_step("GITHUB_BASE_REF", "main"), "s3cret-token").exits(3);
    assert_has(&format!("{:?}", forge.latest()), &["--max-removed allows 2", "failure"]);
}

fn action_step(name: &str, value: &str) -> std::process::Command {
    let program = command(&[]).get_program().to_owned();
    let path =
        format!("{}:/usr/bin:/bin", std::path::Path::new(&program).parent().unwrap().display());
    let mut step = std::process::Command::new("bash");
    step.arg(shipped("deploy/github-plan.sh")).env_clear().envs([
        ("PATH", &*path),
        (name, value),
        ("MOST", "2"),
    ]);
    step
}

#[test]
fn nothing_is_said_of_a_commit_that_was_not_planned_and_a_merge_queue_gets_its_status() {
    let (repository, forge) = (Repository::quickstart(), Forge::new(true));
    repository.run(&["update-ref", "refs/remotes/origin/release/1", "main"]);
    repository.run(&["checkout", "-qb", "change"]);
    let head = repository.edit("workers.yaml", "24.04", "26.04").commit().to_string();
    repository.write(
        ".git/event.json",
        json!({"pull_request": {"number": 7, "head": {"sha": head}}}).to_string(),
    );
    repository.run(&["checkout", "-q", "main"]);
    assert_has(&forge.plan(&repository).exits(2).err, &[&head[..8], "pull_request_target"]);
    assert_eq!(forge.latest(), (0, String::new(), String::new()));

    repository.run(&["checkout", "-q", "--detach"]);
    repository.run(&["merge", "-q", "--no-ff", "change", "-m", "Merge"]);
    forge.plan(&repository).exits(0);
    assert_has(&forge.latest().2, &[&head, "3 removed"]);

    let queued = repository.run(&["rev-parse", "HEAD"]).trim().to_owned();
    repository.write(".git/event.json", json!({"merge_group": {"head_sha": queued}}).to_string());
    let step = action_step("GITHUB_REF", "refs/heads/gh-readonly-queue/release/1/pr-7-0123");
    forge.in_job(&repository, step, "s3cret-token").exits(3);
    assert_has(&forge.latest().2, &[&queued, "failure"]);
    assert_eq!(forge.latest().0, 1);
}

#[test]
fn on_gitlab_a_status_is_part_of_its_pipeline_or_is_not_set() {
    let (repository, forge) = (Repository::quickstart(), Forge::new(false));
    for variables in [
        &[("CI_PIPELINE_ID", "")][..],
        &[("CI_PROJECT_ID", "a/fork"), ("CI_MERGE_REQUEST_PROJECT_ID", "team/fleet")],
    ] {
        let mut job = command(&["plan", ".", "--offline", "--comment"]);
        job.envs(variables.iter().copied());
        forge.in_job(&repository, job, "s3cret-token").exits(0);
        assert_eq!((forge.latest().0, &*forge.latest().2), (1, ""));
    }
    forge.plan(&repository).exits(0);
    assert_has(&forge.latest().2, &[r#""pipeline_id":5"#]);
}

#[test]
fn a_github_app_fetches_and_sets_statuses_with_a_token_for_each() {
    use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

    let (lab, repository, forge) = (Lab::standalone(), Repository::quickstart(), Forge::new(true));
    let key = openssl::rsa::Rsa::generate(2048).unwrap();
    repository
        .write(".git/app.pem", key.private_key_to_pem().unwrap())
        .write(".git/password", "for-contents");
    let key = openssl::pkey::PKey::from_rsa(key).unwrap();
    let tokens = Web::serve(move |call| {
        let (signed, signature) =
            call.header("authorization").trim_start_matches("Bearer ").rsplit_once('.').unwrap();
        let decoded = |text: &str| BASE64_URL_SAFE_NO_PAD.decode(text).unwrap();
        let mut verifier =
            openssl::sign::Verifier::new(openssl::hash::MessageDigest::sha256(), &key).unwrap();
        assert!(verifier.verify_oneshot(&decoded(signature), signed.as_bytes()).unwrap());
        let claims: Value =
            serde_json::from_slice(&decoded(signed.split_once('.').unwrap().1)).unwrap();
        assert!(
            claims["iss"] == "12"
                && claims["exp"].as_i64() <= Some(jiff::Timestamp::now().as_second() + 600)
        );

        let wanted: Value = serde_json::from_slice(&call.body).unwrap_or_default();
        match &*call.path {
            path if path.ends_with("/installation") => reply(200, json!({"id": 3})),
            "/app/installations/3/access_tokens"
                if wanted["permissions"] == json!({"contents": "read"}) =>
            {
                reply(201, json!({"token": "for-contents"}))
            }
            _ if wanted
                == json!({"repositories": ["fleet"], "permissions": {"statuses": "write"}}) =>
            {
                reply(201, json!({"token": "s3cret-token"}))
            }
            _ => reply(422, json!({})),
        }
    });

    let (git, file) = (backend(&repository), format!("{}/.git/app.pem", repository.path()));
    let app =
        ["--github-app-id=12", "--github-app-key-file", &file, "--github-app-api", &tokens.url()];
    let agent = lab.agent(
        &[
            &[
                &*format!("{}/.git", git.url()),
                "--forge=github",
                "--forge-project=team/fleet",
                "--forge-api",
                &forge.api(),
            ],
            &app[..],
        ]
        .concat(),
    );
    until("the status is set", || forge.latest().2.contains("success"));
    assert!(!agent.log().contains("for-contents"));
}

#[test]
fn a_webhook_starts_a_sync_and_the_result_goes_back() {
    let (lab, repository, forge) = (Lab::standalone(), Repository::quickstart(), Forge::new(false));
    let [secret, token] =
        ["secret", "token"].map(|name| format!("{}/{name}", lab.state.path().display()));
    std::fs::write(&secret, "It's a Secret to Everybody\n")
        .and_then(|()| std::fs::write(&token, "s3cret-token\n"))
        .unwrap();
    let agent = lab.agent(&[
        &repository.url(),
        "--interval=1h",
        "--listen=127.0.0.1:0",
        "--webhook-secret-file",
        &secret,
        "--forge=gitlab",
        "--forge-project=team/fleet",
        "--forge-api",
        &forge.api(),
        "--forge-token-file",
        &token,
    ]);
    let deliver = |header: &str, value: &str, body: &str| {
        fetch(&agent.url("/webhook"), &[(header, value)], Some(body.into())).0
    };
    let until_status = |commit: git2::Oid, state: &str| {
        until(state, || {
            forge.latest().2.starts_with(&commit.to_string()) && forge.latest().2.contains(state)
        })
    };
    lab.until_machines(3);

    // The example in GitHub's docs.
    let signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
    let commit = repository.edit("workers.yaml", "replicas: 3", "replicas: 4").commit();
    assert_eq!(
        [
            deliver("X-Hub-Signature-256", signature, "Hello, Moon!"),
            deliver("X-Gitlab-Token", "", ""),
            deliver("A", "b", "")
        ],
        [401; 3]
    );
    assert!([413, 0].contains(&deliver(
        "X-Gitlab-Token",
        "It's a Secret to Everybody",
        &"x".repeat(5 << 20)
    )));
    assert_eq!(deliver("X-Hub-Signature-256", signature, "Hello, World!"), 202);
    until_status(commit, "success");
    assert_eq!(lab.list("Machine").len(), 4);

    let commit = repository.edit("workers.yaml", "replicas: 4", "replicas: [4").commit();
    let standby =
        lab.agent(&[&repository.url(), "--listen=127.0.0.1:0", "--webhook-secret-file", &secret]);
    assert_eq!(
        fetch(
            &standby.url("/webhook"),
            &[("X-Gitlab-Token", "It's a Secret to Everybody")],
            Some(vec![])
        )
        .0,
        202
    );
    until_status(commit, "failed");
}

#[test]
fn a_stall_fails_its_commit_and_one_that_is_overtaken_is_closed_after_a_restart_too() {
    let (lab, repository, forge) = (Lab::standalone(), Repository::quickstart(), Forge::new(true));
    let token = format!("{}/token", lab.state.path().display());
    std::fs::write(&token, "s3cret-token").unwrap();
    let flags = [
        "--interval=100ms",
        "--forge=github",
        "--forge-project=team/fleet",
        "--forge-api",
        &forge.api(),
        "--forge-token-file",
        &token,
    ];
    let start = || lab.agent(&[&[&*repository.url()], &flags[..]].concat());
    let until_status = |commit: git2::Oid, state: &str| {
        until_some(state, || {
            let statuses = forge.board.lock().unwrap().statuses.clone();
            let (_, last) =
                statuses.into_iter().rfind(|(path, _)| path.contains(&commit.to_string()))?;
            (last["state"] == state).then(|| last["description"].to_string())
        })
    };
    let agent = start();
    let machines = lab.until_machines(3);

    let first = repository.edit("workers.yaml", "ubuntu-24.04", "broken").commit();
    until_status(first, "pending");
    lab.until_condition("GitSync", "remuda-system/remuda", "Ready", "Progressing");
    until("the GitSync has it", || {
        lab.get("GitSync", "remuda-system/remuda")["status"]["commit"] == first.to_string()
    });
    drop(agent);
    let second = repository.configure("rollouts: {progressDeadline: 3s}").commit();
    let _agent = start();

    assert_has(
        &until_status(first, "error"),
        &[&format!("Superseded by {:.8}", second.to_string())],
    );
    let description = until_status(second, "failure");
    let stuck = lab.names("Machine").into_iter().find(|it| !machines.contains(it)).unwrap();
    assert_has(&description, &[&format!("{stuck} has not joined")]);
}
