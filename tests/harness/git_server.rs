//! The real `git http-backend`, on loopback.

use std::io::Write;
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Repository, Web};

/// It takes the password that is in `.git/password` at that moment, if there is one.
pub fn backend(repository: &Repository) -> Web {
    let root = repository.path().to_owned();
    Web::serve(move |call| {
        let expected = std::fs::read_to_string(format!("{root}/.git/password")).ok();
        if expected.is_some_and(|it| {
            call.header("authorization")
                != format!("Basic {}", BASE64_STANDARD.encode(format!("x-access-token:{it}")))
        }) {
            return (
                401,
                vec![("www-authenticate".into(), "Basic realm=\"git\"".into())],
                Vec::new(),
            );
        }
        let mut git = Command::new("git");
        git.arg("http-backend").envs([
            ("GIT_PROJECT_ROOT", &root[..]),
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("PATH_INFO", &call.path),
        ]);
        git.envs([
            ("REQUEST_METHOD", &call.method[..]),
            ("QUERY_STRING", &call.query),
            ("CONTENT_TYPE", call.header("content-type")),
        ]);
        let mut child = git.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(&call.body).unwrap();
        let output = child.wait_with_output().unwrap().stdout;
        let end = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap();
        let head = String::from_utf8_lossy(&output[..end]).into_owned();
        (
            200,
            head.lines()
                .filter_map(|line| line.split_once(": "))
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            output[end + 4..].to_vec(),
        )
    })
}
