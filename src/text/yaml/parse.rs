//! Builds a tree with line numbers from parser events. The only module that knows the parser.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, StrInput, Tag};
use serde_json::Value;

use super::scalar;
use crate::object::json::steps;

/// Below the 128 levels at which JSON readers, ours included, give up on the server's answer.
const MAX_DEPTH: usize = 100;
/// What aliases may add to one file: a node counts as 16 bytes plus its text. etcd stores 1.5
/// MiB an object.
const MAX_ALIAS_BYTES: usize = 8 << 20;
/// In one document, keys included. A value may take hundreds of bytes of memory for two of text.
const MAX_VALUES: usize = 1_000_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// From 1. For the value of a field, the line of its key.
    pub line: usize,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Scalar(Value),
    List(Vec<Node>),
    /// In the order of the file.
    Map(Vec<(String, Node)>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    pub line: usize,
    pub fault: YamlFault,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum YamlFault {
    #[error("this is not valid YAML: {0}")]
    Syntax(String),
    #[error(
        "the key `{key}` is given twice in one map, and kubectl would silently keep the last; \
         remove one"
    )]
    DuplicateKey { key: String },
    #[error(
        "a new document starts here without a line that is just `---`, and kubectl would lose it; \
         add one"
    )]
    HiddenDocument,
    #[error(
        "a key must be a string, a number or a boolean; if this is text in braces, put it in quotes"
    )]
    BadKey,
    #[error("`<<` merges a map or a list of maps; give it one, or quote it")]
    BadMerge,
    #[error("infinity and NaN cannot be sent to Kubernetes; put the value in quotes")]
    NotFinite,
    #[error("the value does not fit its `!!{0}` tag; correct it or remove the tag")]
    BadTag(String),
    #[error("an alias refers to a value that contains it; remove the alias")]
    Recursive,
    #[error("values are nested more than {MAX_DEPTH} deep, which is over the limit")]
    TooDeep,
    #[error("aliases expand this file by more than {} MiB, which is over the limit", MAX_ALIAS_BYTES >> 20)]
    TooManyAliases,
    #[error("this document has over {MAX_VALUES} keys and values, which is the limit; split it")]
    TooManyValues,
}

impl Node {
    pub fn get(&self, field: &str) -> Option<&Node> {
        match &self.shape {
            Shape::Map(fields) => {
                fields.iter().find(|(name, _)| name == field).map(|(_, node)| node)
            }
            Shape::List(items) => items.get(field.parse::<usize>().ok()?),
            Shape::Scalar(_) => None,
        }
    }

    /// The line of the field, or of the nearest thing to it: conversion moves fields, and they keep
    /// their names.
    pub fn line_of(&self, pointer: &str) -> usize {
        steps(pointer).fold(self, |node, step| node.get(&step).unwrap_or(node)).line
    }

    pub fn into_value(self) -> Value {
        match self.shape {
            Shape::Scalar(value) => value,
            Shape::List(items) => items.into_iter().map(Node::into_value).collect(),
            Shape::Map(fields) => {
                fields.into_iter().map(|(name, node)| (name, node.into_value())).collect()
            }
        }
    }

    /// The weight that [`MAX_ALIAS_BYTES`] limits, and the depth.
    fn measure(&self) -> (usize, usize) {
        let add = |(weight, depth): (usize, usize), (name, node): (usize, &Node)| {
            let (inner_weight, inner_depth) = node.measure();
            (weight + name + inner_weight, depth.max(inner_depth + 1))
        };
        match &self.shape {
            Shape::Scalar(value) => (16 + value.as_str().map_or(0, str::len), 0),
            Shape::List(items) => items.iter().map(|item| (0, item)).fold((16, 0), add),
            Shape::Map(fields) => {
                fields.iter().map(|(name, node)| (name.len(), node)).fold((16, 0), add)
            }
        }
    }
}

/// Reads one chunk from [`super::split`]. `None` is an empty document.
pub fn parse(text: &str) -> Result<Option<Node>, Error> {
    parse_in_file(text, &mut 0)
}

/// The documents of one file share the limit on aliases. `alias_bytes` is what they have added.
pub fn parse_in_file(text: &str, alias_bytes: &mut usize) -> Result<Option<Node>, Error> {
    build(text, alias_bytes, true)
}

/// Of a key that is given twice, the last counts, as it does for Helm.
pub fn parse_leniently(text: &str) -> Result<Option<Node>, Error> {
    build(text, &mut 0, false)
}

fn build(text: &str, alias_bytes: &mut usize, is_strict: bool) -> Result<Option<Node>, Error> {
    let options = granit_parser::options! { emit_comments: false };
    let events = Parser::new_from_str_with_options(text, options);
    let mut builder =
        Builder { text, events, anchors: HashMap::new(), alias_bytes, values: 0, is_strict };
    let mut document = None;
    loop {
        match builder.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(document),
            (event, line) if event.is_node() => {
                let node = builder.node(event, line, 0)?;
                if node.shape != Shape::Scalar(Value::Null) && document.replace(node).is_some() {
                    return Err(Error { line, fault: YamlFault::HiddenDocument });
                }
            }
            _ => {}
        }
    }
}

struct Builder<'a> {
    text: &'a str,
    events: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Node>,
    alias_bytes: &'a mut usize,
    values: usize,
    is_strict: bool,
}

impl<'a> Builder<'a> {
    fn next(&mut self) -> Result<(Event<'a>, usize), Error> {
        match self.events.next() {
            Some(Ok((event, span))) => Ok((event, span.start.line())),
            Some(Err(error)) => {
                let fault = match error.kind() {
                    ErrorKind::RecursionLimitExceeded => YamlFault::TooDeep,
                    _ => YamlFault::Syntax(error.info()),
                };
                // The parser blames the value before a line that is indented with a tab.
                let line = error.marker().line();
                let is_tabbed = |(text, number): &(&str, usize)| {
                    *number >= line && text.trim_start_matches(' ').starts_with('\t')
                };
                let tabbed = self.text.lines().zip(1..).take(line + 1).find(is_tabbed);
                Err(Error { line: tabbed.map_or(line, |(_, number)| number), fault })
            }
            None => Ok((Event::stream_end(), 1)),
        }
    }

    fn node(&mut self, event: Event<'a>, line: usize, depth: usize) -> Result<Node, Error> {
        let fail = |fault: YamlFault| Error { line, fault };
        if depth > MAX_DEPTH {
            return Err(fail(YamlFault::TooDeep));
        }
        self.values += 1;
        if self.values > MAX_VALUES {
            return Err(fail(YamlFault::TooManyValues));
        }

        let (shape, anchor) = match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                (Shape::Scalar(typed(&value, style, tag.as_deref()).map_err(fail)?), anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } => (Shape::List(self.list(depth)?), anchor_id),
            Event::MappingStart { anchor_id, .. } => (Shape::Map(self.map(depth)?), anchor_id),
            Event::Alias { anchor_id, .. } => {
                let target = self.anchors.get(&anchor_id).ok_or(fail(YamlFault::Recursive))?;
                let (weight, height) = target.measure();
                *self.alias_bytes += weight;
                if *self.alias_bytes > MAX_ALIAS_BYTES {
                    return Err(fail(YamlFault::TooManyAliases));
                }
                if depth + height > MAX_DEPTH {
                    return Err(fail(YamlFault::TooDeep));
                }
                (target.shape.clone(), 0)
            }
            _ => return Err(fail(YamlFault::Syntax("a value is missing".into()))),
        };
        let node = Node { line, shape };
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn list(&mut self, depth: usize) -> Result<Vec<Node>, Error> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. }, _) => return Ok(items),
                (event, line) => items.push(self.node(event, line, depth + 1)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Vec<(String, Node)>, Error> {
        let mut fields = Fields::default();
        loop {
            let (event, line) = self.next()?;
            let fail = |fault: YamlFault| Error { line, fault };
            let merges = match &event {
                Event::MappingEnd { .. } => return Ok(fields.in_order),
                event => matches!(event.scalar(), Some(("<<", ScalarStyle::Plain { .. }))),
            };
            let key = match self.node(event, line, depth + 1)?.shape {
                Shape::Scalar(Value::String(key)) => key,
                Shape::Scalar(key @ (Value::Bool(_) | Value::Number(_))) => key.to_string(),
                _ => return Err(fail(YamlFault::BadKey)),
            };

            let (event, value_line) = self.next()?;
            let shape = self.node(event, value_line, depth + 1)?.shape;
            if merges {
                fields.merge(shape).map_err(fail)?;
            } else {
                fields.set(key, Node { line, shape }, self.is_strict).map_err(fail)?;
            }
        }
    }
}

#[derive(Default)]
struct Fields {
    in_order: Vec<(String, Node)>,
    /// Each key's position, and whether it has been written out rather than merged in.
    seen: HashMap<String, (usize, bool)>,
}

impl Fields {
    fn set(&mut self, key: String, node: Node, written: bool) -> Result<(), YamlFault> {
        match self.seen.get_mut(&key) {
            Some((_, true)) if written => return Err(YamlFault::DuplicateKey { key }),
            Some((position, was_written)) => {
                *was_written |= written;
                self.in_order[*position].1 = node;
            }
            None => {
                self.seen.insert(key.clone(), (self.in_order.len(), written));
                self.in_order.push((key, node));
            }
        }
        Ok(())
    }

    /// As in kubectl, a merge overrides the keys before it, and the first map of a list wins.
    fn merge(&mut self, shape: Shape) -> Result<(), YamlFault> {
        let maps = match shape {
            Shape::List(items) => items.into_iter().rev().map(|item| item.shape).collect(),
            single => vec![single],
        };
        for map in maps {
            let Shape::Map(fields) = map else { return Err(YamlFault::BadMerge) };
            fields.into_iter().try_for_each(|(key, node)| self.set(key, node, false))?;
        }
        Ok(())
    }
}

fn typed(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, YamlFault> {
    let Some(tag) = tag else {
        return if matches!(style, ScalarStyle::Plain { .. }) {
            scalar::resolve(text).ok_or(YamlFault::NotFinite)
        } else {
            Ok(text.into())
        };
    };

    let name = tag.suffix_in_namespace("tag:yaml.org,2002:").unwrap_or_default();
    let value = match &*name {
        "binary" => {
            let bytes = BASE64_STANDARD.decode(text.split_whitespace().collect::<String>()).ok();
            bytes.and_then(|bytes| String::from_utf8(bytes).ok()).map(Value::String)
        }
        "int" => scalar::resolve(text).filter(Value::is_i64),
        "float" => scalar::resolve(text).filter(Value::is_number),
        "bool" => scalar::resolve(text).filter(Value::is_boolean),
        "null" => scalar::resolve(text).filter(Value::is_null),
        _ => Some(text.into()),
    };
    value.ok_or_else(|| YamlFault::BadTag(name.into_owned()))
}
