//! Variables in objects that are already trees: what kustomize built, and what was decrypted.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::Findings;
use crate::desired::substitution::Substitution;
use crate::desired::{Manifest, Origin};
use crate::object::json::{child, dotted, strings};
use crate::object::{Json, exemption};
use crate::text::problem::Problem;
use crate::text::variables::expand;
use crate::text::{Variables, yaml};

/// A quoted value inside `[…]` or `{…}`, with the name of its field if it has one.
static IN_FLOW: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"(?:^|[\[{,])\s*(?:"?([\w./-]+)"?:\s*)?(?:"([^"]*)"|'([^']*)')"#).ok()
});

/// Which values their authors put in quotes. kustomize drops those, and `"${V}"` would turn 1.30
/// into a number.
#[derive(Default)]
pub struct Quoting {
    plain: BTreeSet<String>,
    /// With the name of the field.
    quoted: BTreeSet<(String, String)>,
}

impl Quoting {
    pub fn learn(&mut self, text: &str) {
        for line in text.lines().filter(|line| line.contains("${")) {
            let line = line.split(" #").next().unwrap_or_default().trim().trim_start_matches("- ");
            for found in IN_FLOW.iter().flat_map(|pattern| pattern.captures_iter(line)) {
                let text = |index: usize| found.get(index).map_or("", |part| part.as_str());
                self.quoted.insert((text(1).to_owned(), [text(2), text(3)].concat()));
            }

            let named =
                line.split_once(": ").filter(|(field, _)| !field.contains(['$', '"', '\'']));
            let (field, value) = named.map_or(("", line), |(field, value)| (field, value.trim()));
            match ['"', '\'']
                .into_iter()
                .find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote))
            {
                Some(inner) => self.quoted.insert((field.to_owned(), inner.to_owned())),
                None => self.plain.insert(value.to_owned()),
            };
        }
    }

    fn is_plain(&self, field: &str, value: &str) -> bool {
        field == "replicas"
            || self.plain.contains(value) && !self.quoted.contains(&(field.into(), value.into()))
    }
}

pub fn substitute(
    manifest: &mut Manifest,
    variables: &Variables,
    quoting: &Quoting,
    findings: &mut Findings,
) {
    let Manifest { object, origin, .. } = manifest;
    if exemption::takes_no_variables(object.tree()) {
        return;
    }

    if strings(object.tree()).iter().any(|text| text.contains('$')) {
        origin.substitution = Some(Substitution::of_tree(object.tree(), variables).into());
    }
    let is_secret = object.text("/kind") == Some("Secret");
    let mut visitor = Visitor { variables, quoting, origin, is_secret, findings };
    object.edit(|tree| visitor.visit("", "", tree));
}

struct Visitor<'a> {
    variables: &'a Variables,
    quoting: &'a Quoting,
    origin: &'a Origin,
    is_secret: bool,
    findings: &'a mut Findings,
}

impl Visitor<'_> {
    fn visit(&mut self, pointer: &str, field: &str, value: &mut Value) {
        match value {
            Value::Object(fields) => {
                for (name, mut inner) in std::mem::take(fields) {
                    let at = child(pointer, &name);
                    self.visit(&at, &name, &mut inner);
                    fields.insert(self.text(&at, &name), inner);
                }
            }
            Value::Array(items) => {
                for (at, item) in items.iter_mut().enumerate() {
                    self.visit(&format!("{pointer}/{at}"), "", item);
                }
            }
            Value::String(written) if written.contains('$') => {
                let text = self.text(pointer, written);
                let holds_strings = ["/metadata/", "/data/", "/stringData/"]
                    .iter()
                    .any(|at| pointer.starts_with(at));
                let typed = if self.quoting.is_plain(field, written) {
                    Some(yaml::parse(&format!("value: {text}")).ok())
                } else {
                    None
                };
                let typed = typed.flatten().flatten().map(|tree| tree.into_value()["value"].take());
                *value = typed
                    .filter(|typed| typed.is_string() || !holds_strings)
                    .unwrap_or(text.into());
            }
            _ => {}
        }
    }

    fn text(&mut self, pointer: &str, written: &str) -> String {
        let expansion = expand(written, self.variables);
        if let Some((fault, _)) = expansion.errors.first() {
            self.findings.errors.push(Problem::at(self.origin.place(pointer), fault.to_string()));
        }

        for (name, _) in expansion.missing {
            if self.is_secret && !pointer.starts_with("/metadata") {
                // What looks like a variable's name may be part of a password.
                let message = format!(
                    "a variable in `{}` has no value; supply one, or write `$${{`",
                    dotted(pointer)
                );
                self.findings.errors.push(Problem::at(self.origin.place(pointer), message));
            } else {
                self.findings.missing.entry(name).or_insert_with(|| self.origin.place(pointer));
            }
        }
        expansion.text
    }
}
