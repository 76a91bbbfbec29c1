//! What variables did to a document, so that a preview can show it as the repository has it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use super::{Desired, Manifest};
use crate::object::exemption;
use crate::object::json::strings;
use crate::text::Variables;
use crate::text::variables::expand;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Substitution {
    /// Each line of each string, before any variable had its value.
    written: BTreeSet<String>,
    /// The variables that it uses.
    pub values: Variables,
    /// Those that it uses, and that have no value.
    unset: BTreeSet<String>,
}

impl Substitution {
    pub fn of_tree(tree: &Value, variables: &Variables) -> Self {
        let mut substitution = Self::default();
        for text in strings(tree) {
            substitution.note_uses(text, variables);
            substitution.written.extend(text.lines().map(|line| line.trim().to_owned()));
        }
        substitution
    }

    /// For a document that is no YAML until its variables have their values.
    pub fn of_text(text: &str, variables: &Variables) -> Self {
        let mut substitution = Self::default();
        let code = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        for line in code {
            substitution.note_uses(line, variables);
        }
        substitution.note_source(text);
        substitution
    }

    fn note_uses(&mut self, text: &str, variables: &Variables) {
        if !text.contains('$') {
            return;
        }
        for name in expand(text, variables).names {
            match variables.get(&name) {
                Some(value) => drop(self.values.insert(name, value.clone())),
                None => drop(self.unset.insert(name)),
            }
        }
    }

    /// Takes each line of a file for what it may be in YAML: part of a block, an item, or a field's
    /// value.
    pub fn note_source(&mut self, text: &str) {
        for line in text.lines().map(str::trim) {
            let item = line.trim_start_matches("- ");
            let forms = [line, item, item.split_once(": ").map_or(item, |(_, value)| value.trim())];
            let unquoted = forms.map(without_quotes);
            self.written.extend(forms.into_iter().chain(unquoted).map(str::to_owned));
        }
    }

    /// Takes in a file of a chart's values, or an object that holds some.
    pub fn absorb_values(&mut self, values: &Manifest) {
        let plain = || Arc::new(Self::of_tree(values.object.tree(), &Variables::new()));
        let other = values.origin.substitution.clone().unwrap_or_else(plain);
        self.written.extend(other.written.iter().cloned());
        if values.origin.substitution.is_some() {
            self.values.extend(other.values.clone());
            self.unset.extend(other.unset.iter().cloned());
        }
    }

    pub fn names_variables(&self) -> bool {
        !self.values.is_empty() || !self.unset.is_empty()
    }
}

fn without_quotes(text: &str) -> &str {
    ['"', '\'']
        .into_iter()
        .find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(text)
}

/// How to show each line that a reader of the repository knows.
/// `None` is the rest of a variable's many lines.
#[derive(Default)]
pub struct Wording(BTreeMap<String, Option<String>>);

impl Wording {
    pub fn of(desired: &Desired, manifests: &[&Manifest]) -> Self {
        let mut wording = Self::default();
        for manifest in manifests {
            if manifest.outside_variables(desired).next().is_some() {
                for substitution in manifest.origin.substitutions() {
                    wording.learn(desired, substitution);
                }
            } else {
                for line in strings(manifest.object.tree()).into_iter().flat_map(str::lines) {
                    wording.0.insert(line.trim().to_owned(), Some(line.trim().to_owned()));
                }
            }
        }
        wording
    }

    fn learn(&mut self, desired: &Desired, Substitution { written, values, .. }: &Substitution) {
        for line in written {
            self.0.entry(line.clone()).or_insert_with(|| Some(line.clone()));
            let expansion = expand(line, values);
            let is_outside = |name: &String| {
                values.get(name).is_some_and(|value| desired.is_from_outside(value))
            };
            let mut lines = expansion.text.lines().map(|line| line.trim().to_owned());

            if expansion.names.iter().any(is_outside) {
                self.0.extend(lines.next().map(|first| (first, Some(line.clone()))));
                for rest in lines {
                    _ = self.0.entry(rest).or_insert(None);
                }
            } else {
                for line in lines {
                    _ = self.0.entry(line.clone()).or_insert(Some(line));
                }
            }
        }
    }

    /// `text` as the repository has it. Lines that it does not have are counted.
    pub fn shown(&self, text: &str) -> String {
        let lines: Vec<&str> = text.split('\n').collect();
        let is_known = |line: &&str| line.trim().is_empty() || self.0.contains_key(line.trim());
        let known = |line: &&str| {
            let margin = &line[..line.len() - line.trim_start().len()];
            self.0
                .get(line.trim())
                .map_or(Some(String::new()), |shown| Some(format!("{margin}{}", shown.as_ref()?)))
        };

        let run = |run: &[&str]| {
            if run.iter().all(is_known) {
                run.iter().filter_map(known).collect()
            } else {
                vec![format!(
                    "({} not in the repository)",
                    crate::text::plural::counted(run.len(), "line")
                )]
            }
        };
        lines
            .chunk_by(|one, next| is_known(one) == is_known(next))
            .flat_map(run)
            .collect::<Vec<String>>()
            .join("\n")
    }
}

impl Manifest {
    /// The variables that it uses, and whose values the repository does not show.
    pub fn outside_variables<'a>(
        &'a self,
        desired: &'a Desired,
    ) -> impl Iterator<Item = (&'a String, &'a String)> {
        self.origin
            .substitutions()
            .flat_map(|it| &it.values)
            .filter(|(_, value)| desired.is_from_outside(value))
    }

    /// The variables that it names and that have no value, so that their defaults or their very
    /// text are applied.
    pub fn unset_variables(&self) -> BTreeSet<String> {
        match self.origin.substitutions().next() {
            Some(_) => {
                self.origin.substitutions().flat_map(|it| it.unset.iter().cloned()).collect()
            }
            None if exemption::takes_no_variables(self.object.tree()) => BTreeSet::new(),
            None => Substitution::of_tree(self.object.tree(), &Variables::new()).unset,
        }
    }
}
