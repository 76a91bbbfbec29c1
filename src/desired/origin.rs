//! Where an object stands in the repository. Lines are worked out only when a message needs one.

use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};

use super::substitution::Substitution;
use crate::object::Json;
use crate::text::problem::{Place, Problem};
use crate::text::secrecy::{MASK, is_sensitive_field};
use crate::text::yaml;

const EXCERPT_CHARS: usize = 160;
/// A longer document may be a List of thousands, each of which is cited.
const LONG_DOCUMENT_BYTES: usize = 16 << 10;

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
    /// Kept only for a long document.
    outline: OnceLock<Arc<Outline>>,
}

/// What it takes to cite a document.
#[derive(Debug)]
struct Outline {
    tree: Option<yaml::Node>,
    /// Where each line of `written` starts, without the blank ones at its end.
    lines: Vec<usize>,
    may_be_secret: bool,
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|next: char| !next.is_alphanumeric() && next != '_')
}

impl Document {
    pub fn of(file: &str, chunk: yaml::Chunk) -> Self {
        Self {
            file: file.to_owned(),
            written: chunk.text.into(),
            offset: chunk.offset,
            expanded: None,
            outline: OnceLock::new(),
        }
    }

    /// The same document, as `text` once its variables have their values.
    pub fn expanded_to(&self, text: String, lines: Vec<usize>) -> Self {
        Self {
            file: self.file.clone(),
            written: self.written.clone(),
            offset: self.offset,
            expanded: Some((text, lines)),
            outline: OnceLock::new(),
        }
    }

    fn outline(&self) -> Arc<Outline> {
        let make = || {
            let text = self.expanded.as_ref().map_or(&*self.written, |(text, _)| text);
            let breaks = self.written.trim_end().match_indices('\n').map(|(at, _)| at + 1);
            Arc::new(Outline {
                tree: yaml::parse(text).ok().flatten(),
                lines: [0].into_iter().chain(breaks).collect(),
                may_be_secret: words(&self.written)
                    .any(|it| ["Secret", "stringData", "data"].contains(&it)),
            })
        };
        if self.written.len() < LONG_DOCUMENT_BYTES {
            make()
        } else {
            self.outline.get_or_init(make).clone()
        }
    }

    /// `line` counts from 1 in the text that was parsed.
    pub fn place(&self, line: usize) -> Place {
        self.cite(self.written_index(line), &self.outline())
    }

    fn written_index(&self, line: usize) -> usize {
        let index = line.saturating_sub(1);
        match &self.expanded {
            Some((_, lines)) => lines.get(index).or(lines.last()).copied().unwrap_or_default(),
            None => index,
        }
    }

    /// `index` counts from 0 in the text as it is written.
    pub fn written_place(&self, index: usize) -> Place {
        self.cite(index, &self.outline())
    }

    fn cite(&self, index: usize, outline: &Outline) -> Place {
        // A parser reports an unfinished document just past its end.
        let index = index.min(outline.lines.len() - 1);
        Place {
            file: self.file.clone(),
            line: Some(self.offset + index + 1),
            excerpt: self.excerpt(outline.lines[index], outline.may_be_secret),
        }
    }

    /// Shows a value only where it can be no credential: the document may be too broken to know
    /// what it is.
    fn excerpt(&self, start: usize, may_be_secret: bool) -> Option<String> {
        let (before, rest) = self.written.split_at(start);
        let line = rest.lines().next()?;
        let (field, value) = line.split_once(':')?;
        let name = field.trim_start_matches([' ', '\t', '-']).trim_matches('"');
        let is_field = !name.is_empty()
            && name.chars().all(|next| next.is_alphanumeric() || "._-/".contains(next));
        if !is_field || is_in_text_block(line, before) {
            return None;
        }

        let is_hidden =
            may_be_secret || line.split(':').rev().skip(1).flat_map(words).any(is_sensitive_field);
        let shown = if is_hidden && !value.trim().is_empty() {
            format!("{field}: {MASK}")
        } else {
            line.to_owned()
        };
        Some(shown.chars().take(EXCERPT_CHARS).collect())
    }
}

/// Whether a `|` or `>` block may hold the line, even if a slip of indentation has just ended it.
fn is_in_text_block(line: &str, before: &str) -> bool {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut depth = indent(line);
    for above in before.lines().rev().filter(|above| !above.trim().is_empty()) {
        if depth == 0 {
            break;
        }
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
        Arc::ptr_eq(&self.document.written, &other.document.written)
            || self
                .document
                .written
                .split_whitespace()
                .eq(other.document.written.split_whitespace())
    }

    /// Whether they are the same but for their lines. The rest of a List does not count.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let is_written_alike = Arc::ptr_eq(&self.document, &other.document)
            || !self.pointer.is_empty() && !other.pointer.is_empty()
            || self.document.written == other.document.written;
        self.file() == other.file()
            && is_written_alike
            && self.substitutions().eq(other.substitutions())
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

        let outline = self.document.outline();
        let pointer = format!("{}{pointer}", self.pointer);
        let line = outline.tree.as_ref().map_or(1, |tree| tree.line_of(&pointer));
        self.document.cite(self.document.written_index(line), &outline)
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
            let document = Document::of("f", yaml::Chunk { text: written, offset: 0 });
            assert_eq!(
                document.place(written.lines().count()).excerpt.as_deref(),
                excerpt,
                "{written}"
            );
        }
    }
}
