//! Credentials inside a string: a command, a script, or the YAML of another program.

use std::sync::LazyLock;

use regex::Regex;

use super::{LABELS, is_harmless, is_sensitive_field};

/// `text` with what `replace` makes of each part that may be a credential.
/// Such a part runs to the end of its line.
pub fn hide(text: &str, mut replace: impl FnMut(&str) -> String) -> String {
    let holds_secret = text.lines().any(|line| field(line) == Some(("kind", "Secret")));
    let mut reader = Masker { holds_secret, ..Masker::default() };
    let shown = |line: &str| match reader.secret_in(line) {
        Some(secret) => format!("{}{}", &line[..line.len() - secret.len()], replace(secret)),
        None => line.to_owned(),
    };
    text.split('\n').map(shown).collect::<Vec<String>>().join("\n")
}

#[derive(Default)]
struct Masker {
    /// The text is a manifest of a Secret, perhaps among others.
    holds_secret: bool,
    is_in_private_key: bool,
    /// The last label named a credential, and its `value` has yet to come.
    is_labelled: bool,
    /// The column of a credential's field, while the lines that are indented further go on.
    under: Option<usize>,
}

impl Masker {
    fn secret_in<'a>(&mut self, line: &'a str) -> Option<&'a str> {
        let content = Some(line.trim_start()).filter(|content| !content.is_empty())?;
        self.under = self.under.filter(|column| line.len() - content.len() > *column);
        let was_in_key = self.is_in_private_key;
        if line.contains("PRIVATE KEY") && line.contains("-----") {
            self.is_in_private_key = !line.contains("-----END");
            return Some(content);
        }
        if was_in_key || self.under.is_some() || line.contains("chpasswd") && line.contains('|') {
            return Some(content);
        }

        let Some((name, value)) = field(line) else { return embedded(line) };
        let is_data = self.holds_secret && matches!(name, "data" | "stringData");
        if LABELS.contains(&name) {
            self.is_labelled = is_sensitive_field(value);
        }
        if is_data
            || is_sensitive_field(name)
            || name == "value" && std::mem::take(&mut self.is_labelled)
        {
            self.under = line.find(name);
            return line
                .split_once(':')
                .map(|(_, rest)| rest.trim_start())
                .filter(|rest| !rest.is_empty());
        }
        embedded(line)
    }
}

/// The name and the value on a line of YAML or JSON.
fn field(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.trim_start_matches([' ', '\t', '-']).split_once(':')?;
    let [name, value] = [name, value].map(|part| part.trim().trim_matches(['"', '\'', ',']));
    let is_name = !name.is_empty()
        && name.chars().all(|next| next.is_alphanumeric() || "._-/".contains(next));
    if is_name { Some((name, value)) } else { None }
}

/// What follows `TOKEN=`, `--password `, `Bearer ` or `://user:` in a command or a script, to the
/// end of its line.
fn embedded(line: &str) -> Option<&str> {
    static LEAD: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let word = r"[\w.-]*(?:passw|passphrase|token|secret|credential|private.?key|api.?key|access.?key|auth.?key|activation.?key)[\w.-]*";
        Regex::new(&format!(
            r#"(?i)(?:({word})["']?\s*[=:]\s*|(--{word})\s+|[_-]pass\s*[=:]\s*|\s(?:-u|--user)\s+["']?[^\s:]+:|\blogin\s(?:.*?\s)?-p\s+|\bbearer\s+|\bbasic\s+|://[^/\s:@]*:)(\S.*)"#
        ))
        .ok()
    });

    let mut rest = line;
    loop {
        let found = LEAD.as_ref()?.captures(rest)?;
        let lead = found.get(1).or(found.get(2));
        let value = found.get(3)?;
        let is_port =
            found[0].starts_with("://") && !value.as_str().split(['/', ' ']).next()?.contains('@');
        if !is_port && lead.is_none_or(|name| !is_harmless(name.as_str())) {
            return Some(value.as_str());
        }
        rest = value.as_str();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_go_over_as_many_lines_as_they_take() {
        for text in [
            "app:\n  privateKey: |\n    MARKER\n\n    MARKER\n  shown: a",
            "- token: >-\r\n    MARKER\r\n  shown: a",
            "env:\n- name: CLOUD_TOKEN\n  value: MARKER\n- name: REGION\n  value: shown",
            "cat >k <<EOF\n-----BEGIN RSA PRIVATE KEY-----\nMARKER\n-----END RSA PRIVATE KEY-----\nshown",
            "data:\n  cloud.conf: MARKER\nkind: Secret\nstringData: {a: MARKER}\nshown: a",
            "{\n  \"kind\": \"Secret\",\n  \"data\": {\n    \"a\": \"MARKER\"\n  },\n  \"shown\": 1\n}",
            "echo root:MARKER | chpasswd\ndocker login -u shown -p MARKER\nregister --activationkey=MARKER",
            "curl shown -u admin:MARKER\nROOT_PASS=MARKER",
        ] {
            let hidden = hide(text, |_| "?".into());
            assert!(!hidden.contains("MARKER") && hidden.contains("shown"), "{hidden}");
        }
    }

    #[test]
    fn other_text_stays() {
        for text in [
            "kind: ConfigMap\ndata:\n  a: b",
            "secretName: a\nport: 1",
            "proxy_pass http://a:80/;",
            "é:\n\u{a0}é",
        ] {
            assert_eq!(hide(text, |_| "?".into()), text);
        }
    }
}
