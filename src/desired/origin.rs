//! Where an object stands in the repository. Lines are worked out only when a message needs one.

use std::sync::Arc;

use serde_json::{Value, json};

use super::substitution::Substitution;
use crate::object::Json;
use crate::text::problem::{Place, Problem};
use crate::text::secrecy::{MASK, is_sensitive_field};
use crate::text::yaml;

const EXCERPT_CHARS: usize = 160;

/// One document of a file.
#[derive(Debug)]
pub struct Document {
    pub file: String,
    /// As it is in the repository. Excerpts come from here, so they show no variable's value.
    pub written: Arc<str>,
    /// How many lines of the file come before `written`.
    pub offset: usize,
    /// The text that was parsed, and for each of its lines the line of `written` that it came from,
    /// from 0.
    pub expanded: Option<(String, Vec<usize>)>,
}

impl Document {
    pub fn of(file: &str, chunk: yaml::Chunk) -> Self {
        Self {
            file: file.to_owned(),
            written: chunk.text.into(),
            offset: chunk.offset,
            expanded: None,
        }
    }

    /// `line` counts from 1 in the text that was parsed.
    pub fn place(&self, line: usize) -> Place {
        let index = line.saturating_sub(1);
        self.written_place(match &self.expanded {
            Some((_, lines)) => lines.get(index).or(lines.last()).copied().unwrap_or_default(),
            None => index,
        })
    }

    /// `index` counts from 0 in the text as it is written.
    pub fn written_place(&self, index: usize) -> Place {
        // A parser reports an unfinished document just past its end.
        let index = index.min(self.written.trim_end().lines().count().saturating_sub(1));
        Place {
            file: self.file.clone(),
            line: Some(self.offset + index + 1),
            excerpt: self.excerpt(index),
        }
    }

    /// Shows a value only where it can be no credential: the document may be too broken to know
    /// what it is.
    fn excerpt(&self, index: usize) -> Option<String> {
        let lines: Vec<&str> = self.written.lines().take(index + 1).collect();
        let (line, before) = lines.split_last()?;
        let (field, value) = line.split_once(':')?;
        let name = field.trim_start_matches([' ', '\t', '-']).trim_matches('"');
        let is_field = !name.is_empty()
            && name.chars().all(|next| next.is_alphanumeric() || "._-/".contains(next));
        if !is_field || is_in_text_block(line, before) {
            return None;
        }

        let words = |text: &'_ str| -> Vec<String> {
            text.split(|next: char| !next.is_alphanumeric() && next != '_')
                .map(str::to_owned)
                .collect()
        };
        let is_secret = words(&self.written)
            .iter()
            .any(|word| ["Secret", "stringData", "data"].contains(&word.as_str()));
        let is_hidden = is_secret
            || line.split(':').rev().skip(1).flat_map(words).any(|word| is_sensitive_field(&word));
        let shown = if is_hidden && !value.trim().is_empty() {
            format!("{field}: {MASK}")
        } else {
            (*line).to_owned()
        };
        Some(shown.chars().take(EXCERPT_CHARS).collect())
    }
}

/// Whether a `|` or `>` block may hold the line, even if a slip of indentation has just ended it.
fn is_in_text_block(line: &str, before: &[&str]) -> bool {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut depth = indent(line);
    for above in before.iter().rev().filter(|above| !above.trim().is_empty()) {
        if indent(above) < depth {
            if above
                .trim_end()
                .trim_end_matches(|next: char| "+-123456789".contains(next))
                .ends_with(['|', '>'])
            {
                return true;
            }
            depth = indent(above);
        }
    }
    false
}

#[derive(Clone, Debug)]
pub struct Origin {
    pub document: Arc<Document>,
    /// Where the object is in the document: empty, unless that is a List.
    pub pointer: String,
    /// For a template that is made from a class: what its pool says otherwise, and where.
    overrides: Option<Arc<(Value, Origin)>>,
    pub substitution: Option<Arc<Substitution>>,
}

impl From<Document> for Origin {
    fn from(document: Document) -> Self {
        Self {
            document: Arc::new(document),
            pointer: String::new(),
            overrides: None,
            substitution: None,
        }
    }
}

impl Origin {
    /// For what a template made, whose lines are not the file's.
    pub fn file_only(file: &str) -> Self {
        Document::of(file, yaml::Chunk { text: "", offset: 0 }).into()
    }

    /// Reads a file of settings, which is one map.
    pub fn parse(file: &str, text: &str) -> Result<(Value, Self), Problem> {
        let document = Document::of(file, yaml::Chunk { text, offset: 0 });
        match yaml::parse(text).map(|tree| tree.map_or(json!({}), yaml::Node::into_value)) {
            Ok(tree) if tree.is_object() => Ok((tree, document.into())),
            Ok(_) => Err(Problem::in_file(file, "this has to be a map of settings; correct it")),
            Err(error) => Err(Problem::at(document.place(error.line), error.fault.to_string())),
        }
    }

    /// The origin of something that stands inside this object.
    pub fn within(&self, pointer: &str) -> Self {
        Self { pointer: format!("{}{pointer}", self.pointer), ..self.clone() }
    }

    pub fn overridden(self, fields: Value, by: Self) -> Self {
        Self { overrides: Some(Arc::new((fields, by))), ..self }
    }

    /// Whether the two documents are written alike, white space aside.
    pub fn reads_like(&self, other: &Self) -> bool {
        self.document.written.split_whitespace().eq(other.document.written.split_whitespace())
    }

    /// None where substitution was off, or the document names no variable.
    pub fn substitutions(&self) -> impl Iterator<Item = &Substitution> {
        let of_pool =
            self.overrides.iter().flat_map(|overrides| overrides.1.substitution.as_deref());
        self.substitution.as_deref().into_iter().chain(of_pool)
    }

    pub fn file(&self) -> &str {
        &self.document.file
    }

    pub fn place(&self, pointer: &str) -> Place {
        if let Some(((fields, by), field)) =
            self.overrides.as_deref().zip(pointer.strip_prefix("/spec/template/spec"))
            && !field.is_empty()
            && fields.at(field).is_some()
        {
            return by.place(field);
        }
        if self.document.written.is_empty() {
            return Place::file(self.file());
        }

        let text =
            self.document.expanded.as_ref().map_or(&*self.document.written, |(text, _)| text);
        let tree = yaml::parse(text).ok().flatten();
        self.document
            .place(tree.map_or(1, |tree| tree.line_of(&format!("{}{pointer}", self.pointer))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn excerpts_show_no_credential() {
        for (written, excerpt) in [
            ("kind: Machine\n  replicas: x", Some("  replicas: x")),
            ("kind: Secret\n  a: hunter2", Some("  a: (hidden)")),
            ("kind: X\n- passwd: hunter2", Some("- passwd: (hidden)")),
            ("kind: X\nuser: {name: a, password: hunter2}", Some("user: (hidden)")),
            ("files:\n- content: |\n    cloud:\n      id: hunter2", None),
            ("kind: X\nhunter2", None),
        ] {
            let document =
                Document { file: "f".into(), written: written.into(), offset: 0, expanded: None };
            assert_eq!(
                document.place(written.lines().count()).excerpt.as_deref(),
                excerpt,
                "{written}"
            );
        }
    }
}
