//! Has the `sops` program open what no age key does, with the keys in the operator's environment.

use serde_json::Value;

use super::SopsFault;
use crate::object::json::leaves;
use crate::render::program::Sandbox;

/// `format` is one of its input types, and `metadata` the file's `sops` block.
pub fn decrypt(
    program: &str,
    text: &str,
    format: &str,
    metadata: &Value,
) -> Result<Vec<u8>, SopsFault> {
    if !leaves(metadata, |_| true).into_iter().all(|(pointer, text)| is_trusted(&pointer, text)) {
        return Err(SopsFault::ForeignVault);
    }
    let run = || {
        let files = [("input".to_owned(), text.into()), ("config".to_owned(), b"{}".into())];
        let sandbox = Sandbox::with(&files)?.with_environment();
        let types = ["--input-type", format, "--output-type", format];
        let arguments =
            [&["--config", "config", "--decrypt", "--output", "plain"][..], &types, &["input"]]
                .concat();
        // It goes on to list every place where it has looked for a key.
        sandbox.run(program, &arguments, |complaint| {
            complaint.trim().lines().take(4).collect::<Vec<&str>>().join(" ")
        })?;
        sandbox.read("plain")
    };
    run().map_err(|error| SopsFault::Program(format!("{error:#}")))
}

/// A file says where its key is, and sops would take the operator's token there.
fn is_trusted(pointer: &str, value: &str) -> bool {
    let field = pointer.to_uppercase().to_lowercase();
    if field.ends_with("vault_address") {
        let own = std::env::var("VAULT_ADDR");
        own.is_ok_and(|own| own.trim_end_matches('/') == value.trim_end_matches('/'))
    } else if field.ends_with("vault_url") {
        let domains = [
            ".vault.azure.net",
            ".vault.azure.cn",
            ".vault.usgovcloudapi.net",
            ".managedhsm.azure.net",
        ];
        let url = reqwest::Url::parse(value).ok().filter(|url| url.scheme() == "https");
        url.is_some_and(|url| domains.iter().any(|it| url.authority().ends_with(it)))
    } else {
        true
    }
}
