//! Gives a chart the cluster's answers, although helm runs without one.
//!
//! `helm template` answers each `lookup` with nothing, and claims every API that Kubernetes ever
//! had. So those calls are turned into calls of templates that hold the answers. One that has no
//! answer fails with its question, and helm is then run again.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::archive::{self, Budget};
use super::calls::words;
use super::{Files, MAX_DEPTH};
use crate::object::json::strings;
use crate::text::yaml;

pub const FILE: &str = "chart/templates/_remuda.tpl";
const MARK: &str = "remuda-asks:";
const HAS: &str = ".Capabilities.APIVersions.Has";

/// Functions whose result may differ between two runs, by the start of their names. `tpl` may call
/// any.
const UNSTABLE: &str = "ago bcrypt date durationRound encryptAES gen htmlDate htpasswd keys mustDate now rand shuffle tpl uuid values";

/// What a chart's templates call.
#[derive(Default)]
pub struct Calls {
    pub asks_capabilities: bool,
    pub may_be_unstable: bool,
    has_tpl: bool,
    /// A file that is no template and has a `lookup`, which only `tpl` could run.
    stray_lookup: Option<String>,
    budget: Budget,
}

fn has_lookup(text: &str) -> bool {
    text.contains("lookup") && words(text).into_iter().any(|word| &text[word.span] == "lookup")
}

impl Calls {
    /// Turns the calls in `files`, and returns whether there were any.
    pub fn redirect(&mut self, files: &mut Files, knows_apis: bool, depth: usize) -> Result<bool> {
        ensure!(
            depth <= MAX_DEPTH,
            "charts are packed over {MAX_DEPTH} deep here, which is the limit"
        );
        let mut has_changed = false;
        for (name, bytes) in files {
            let changed = if name.contains("/charts/") && name.ends_with(".tgz") {
                let mut inner = archive::unpack(bytes, &mut self.budget)?;
                self.redirect(&mut inner, knows_apis, depth + 1)?
                    .then(|| archive::pack(&inner))
                    .transpose()?
            } else {
                str::from_utf8(bytes)
                    .ok()
                    .and_then(|text| self.file(name, text, knows_apis))
                    .map(String::into_bytes)
            };
            if let Some(changed) = changed {
                (*bytes, has_changed) = (changed, true);
            }
        }
        Ok(has_changed)
    }

    fn file(&mut self, name: &str, text: &str, knows_apis: bool) -> Option<String> {
        if !name.contains("/templates/") {
            if name.ends_with("/values.yaml") && text.contains("{{") {
                self.note_values(name, &yaml::parse(text).ok()??.into_value());
            } else if !name.ends_with(".md") && !name.ends_with("values.schema.json") {
                self.note_text(name, text);
            }
            return None;
        }

        let mut edits = Vec::new();
        for word in words(text) {
            let spelt = &text[word.span.clone()];
            self.asks_capabilities |= spelt.contains(".Capabilities");
            self.has_tpl |= spelt == "tpl";
            self.may_be_unstable |= UNSTABLE.split(' ').any(|start| spelt.starts_with(start));

            let rest = match spelt {
                "lookup" => r#" | include "remuda.lookup" | fromJson"#,
                _ if knows_apis
                    && spelt.ends_with(HAS)
                    && !text[..word.span.start].ends_with(')') =>
                {
                    r#" | include "remuda.has" | eq "true""#
                }
                _ => continue,
            };
            edits.extend([(word.span, "list"), (word.command_end..word.command_end, rest)]);
        }

        edits.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
        let mut changed = Some(text).filter(|_| !edits.is_empty())?.to_owned();
        for (span, new) in edits {
            changed.replace_range(span, new);
        }
        Some(changed)
    }

    pub fn note_values(&mut self, name: &str, values: &Value) {
        strings(values).into_iter().for_each(|text| self.note_text(name, text));
    }

    pub fn note_text(&mut self, name: &str, text: &str) {
        self.asks_capabilities |= text.contains(".Capabilities.") && text.contains("{{");
        if has_lookup(text) {
            self.stray_lookup = Some(name.trim_start_matches("chart/").to_owned());
        }
    }

    pub fn check(&self) -> Result<()> {
        match self.stray_lookup.as_ref().filter(|_| self.has_tpl) {
            Some(file) => anyhow::bail!(
                "there is a `lookup` in {file}, and Remuda answers none through `tpl`; move it into a template, or give the value"
            ),
            None => Ok(()),
        }
    }
}

#[derive(Default)]
pub struct Answers {
    /// By the arguments, as helm spells them.
    pub lookups: BTreeMap<String, Value>,
    pub apis: BTreeSet<String>,
}

impl Answers {
    pub fn templates(&self) -> Vec<u8> {
        let lookups = BASE64_STANDARD.encode(json!(self.lookups).to_string());
        let apis = BASE64_STANDARD.encode(json!(self.apis).to_string());
        format!(
            r#"{{{{- define "remuda.has" }}}}{{{{ has (first .) ("{apis}" | b64dec | fromJsonArray) }}}}{{{{ end }}}}
{{{{- define "remuda.lookup" }}}}
{{{{- $known := "{lookups}" | b64dec | fromJson }}}}{{{{ $asked := toJson . | b64enc }}}}
{{{{- if hasKey $known $asked }}}}{{{{ get $known $asked | toJson }}}}{{{{ else }}}}{{{{ fail (print "{MARK}" $asked ";") }}}}{{{{ end }}}}
{{{{- end }}}}"#
        )
        .into_bytes()
    }
}

/// The `lookup` that helm has failed on: as it is spelt, and its arguments.
pub fn question(complaint: &str) -> Option<(String, Option<[String; 4]>)> {
    let (spelt, _) = complaint.rsplit_once(MARK)?.1.split_once(';')?;
    Some((spelt.to_owned(), serde_json::from_slice(&BASE64_STANDARD.decode(spelt).ok()?).ok()))
}
