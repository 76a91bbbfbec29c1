//! One file's text → its objects, decrypted and with variables substituted.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use super::recognize::{Nature, is_bulk_data, mentions_object, nature};
use super::substitute::{Quoting, substitute};
use super::{Findings, sops};
use crate::desired::origin::Document;
use crate::desired::substitution::Substitution;
use crate::desired::{Manifest, Origin};
use crate::object::json::leaves;
use crate::object::{Json, exemption};
use crate::text::problem::{Place, Problem};
use crate::text::variables::expand;
use crate::text::{Variables, yaml};

const MOST_STRAYS: usize = 20;
const STRAY: &str =
    "this is no object, but stands among objects; look for a misplaced `---`, or remove it";

pub fn read(
    file: &str,
    text: &str,
    variables: Option<&Variables>,
    keys: &sops::Keys,
    findings: &mut Findings,
) -> Vec<Manifest> {
    let mut reader = DocumentReader {
        findings,
        manifests: Vec::new(),
        strays: Vec::new(),
        is_skipped: true,
        alias_bytes: 0,
    };
    let mut encrypted = Vec::new();
    for chunk in yaml::split(text) {
        if is_bulk_data(chunk.text) {
            let place = Place { line: Some(chunk.offset + 1), ..Place::file(file) };
            reader.strays.push(Problem::at(place, STRAY));
            continue;
        }
        let document = Document::of(file, chunk);
        let tree = match yaml::parse_in_file(chunk.text, &mut reader.alias_bytes) {
            // Encrypted values for a chart or a generator are no objects, and are skipped like any
            // others.
            Ok(Some(node)) if sops::mac(&node).is_some() && node.get("kind").is_some() => {
                encrypted.push((node, document.into()));
                continue;
            }
            parsed => parsed.map(into_value),
        };
        if tree.as_ref().is_err_and(|error| error.fault == yaml::YamlFault::TooManyAliases) {
            // The rest would only repeat the error.
            reader.document(document, tree);
            break;
        }
        match variables {
            Some(variables) if chunk.text.contains('$') && takes_variables(&tree, chunk.text) => {
                reader.substitute(&document, tree.ok(), variables)
            }
            _ => reader.document(document, tree),
        }
    }

    let plain = reader.manifests.len();
    for (tree, origin) in decrypt(encrypted, keys, reader.findings) {
        reader.value(tree, origin);
    }

    let DocumentReader { mut manifests, strays, is_skipped, alias_bytes, .. } = reader;
    findings.alias_bytes += alias_bytes;
    if let Some(variables) = variables {
        for manifest in &mut manifests[plain..] {
            substitute(manifest, variables, &Quoting::default(), findings);
        }
    }
    if is_skipped {
        findings.skipped.insert(file.to_owned());
    } else {
        findings.errors.extend(strays);
    }
    manifests
}

/// Every document, whatever it holds, and whether it was encrypted.
pub fn trees(
    file: &str,
    text: &str,
    keys: &sops::Keys,
    findings: &mut Findings,
) -> Vec<(Value, Origin, bool)> {
    let mut trees = Vec::new();
    let mut encrypted = Vec::new();
    let mut alias_bytes = 0;
    for chunk in yaml::split(text) {
        let document = Document::of(file, chunk);
        match yaml::parse_in_file(chunk.text, &mut alias_bytes) {
            Ok(Some(node)) if sops::mac(&node).is_some() => encrypted.push((node, document.into())),
            Ok(node) => trees.extend(node.map(|node| (node.into_value(), document.into(), false))),
            Err(error) => findings
                .errors
                .push(Problem::at(document.place(error.line), error.fault.to_string())),
        }
    }

    findings.alias_bytes += alias_bytes;
    trees.extend(
        decrypt(encrypted, keys, findings).into_iter().map(|(tree, origin)| (tree, origin, true)),
    );
    trees
}

fn decrypt(
    encrypted: Vec<(yaml::Node, Origin)>,
    keys: &sops::Keys,
    findings: &mut Findings,
) -> Vec<(Value, Origin)> {
    let mut groups: BTreeMap<String, (Vec<yaml::Node>, Vec<Origin>)> = BTreeMap::new();
    for (node, origin) in encrypted {
        groups
            .entry(sops::mac(&node).map(Value::to_string).unwrap_or_default())
            .or_default()
            .extend([(node, origin)]);
    }

    let mut opened = Vec::new();
    for (nodes, origins) in groups.into_values() {
        let texts: Vec<&str> =
            origins.iter().map(|it| it.document.written.trim_start_matches("---")).collect();
        match sops::open(nodes, &texts.join("\n---\n"), keys) {
            Ok(trees) => opened.extend(trees.into_iter().zip(origins)),
            Err(fault) => {
                findings.errors.push(Problem::at(origins[0].place(""), fault.to_string()))
            }
        }
    }
    opened
}

/// A Helm values file.
pub fn values(
    file: &str,
    text: &str,
    variables: Option<&Variables>,
    keys: &sops::Keys,
    findings: &mut Findings,
) -> Option<Manifest> {
    let (tree, origin) = findings.attempt(Origin::parse(file, text))?;
    if !tree["sops"]["mac"].is_null() {
        let opened = sops::open_values(yaml::parse(text).ok()??, text, keys);
        let opened =
            findings.attempt(opened.map_err(|fault| Problem::in_file(file, fault.to_string())))?;
        return Some(decrypted_values(&tree, opened, origin, findings));
    }
    let mut values = Manifest::new(tree.into(), origin);
    let mut quoting = Quoting::default();
    quoting.learn(text);
    if let Some(variables) = variables {
        substitute(&mut values, variables, &quoting, findings);
    }
    Some(values)
}

/// What was encrypted is masked, as a Secret's values are.
fn decrypted_values(
    sealed: &Value,
    opened: Value,
    mut origin: Origin,
    findings: &mut Findings,
) -> Manifest {
    let mut substitution = Substitution::of_tree(sealed, &Variables::new());
    for (pointer, text) in leaves(&opened, |_| true) {
        if sealed.text(&pointer) != Some(text) {
            findings.confidential.insert(text.to_owned());
            substitution.values.insert(pointer, text.to_owned());
        }
    }
    origin.substitution = Some(substitution.into());
    Manifest::new(opened.into(), origin)
}

fn into_value(node: Option<yaml::Node>) -> Value {
    node.map_or(Value::Null, yaml::Node::into_value)
}

/// Many templates are not YAML before substitution. Other tools' files have variables of their own.
fn takes_variables(tree: &Result<Value, yaml::Error>, text: &str) -> bool {
    let Ok(tree) = tree else { return mentions_object(text) };
    match nature(tree) {
        Nature::Other => tree.as_str().is_some_and(|whole| whole.starts_with("${")),
        Nature::Settings => false,
        _ => !exemption::takes_no_variables(tree),
    }
}

struct DocumentReader<'a> {
    findings: &'a mut Findings,
    manifests: Vec<Manifest>,
    /// Errors only if the file also holds objects: a misplaced `---` leaves such pieces.
    strays: Vec<Problem>,
    is_skipped: bool,
    alias_bytes: usize,
}

impl DocumentReader<'_> {
    fn substitute(&mut self, document: &Document, tree: Option<Value>, variables: &Variables) {
        let mut expansion = expand(&document.written, variables);
        if !expansion.missing.is_empty() || !expansion.errors.is_empty() {
            let comments = Comments::new(&document.written, tree.as_ref());
            expansion.missing.retain(|(name, line)| !comments.hold(*line, name));
            expansion.errors.retain(|(_, line)| !comments.hold(*line, ""));
        }
        if !expansion.missing.is_empty() || !expansion.errors.is_empty() {
            self.is_skipped = false;
            for (name, line) in expansion.missing {
                self.findings.missing.entry(name).or_insert_with(|| document.written_place(line));
            }
            let errors = expansion.errors.iter().take(20);
            self.findings.errors.extend(errors.map(|(fault, line)| {
                Problem::at(document.written_place(*line), fault.to_string())
            }));
            return;
        }

        let first = self.manifests.len();
        for chunk in yaml::split(&expansion.text) {
            let lines = expansion
                .lines
                .iter()
                .skip(chunk.offset)
                .take(chunk.text.lines().count())
                .copied()
                .collect();
            let tree = yaml::parse_in_file(chunk.text, &mut self.alias_bytes).map(into_value);
            self.document(document.expanded_to(chunk.text.to_owned(), lines), tree);
        }

        let substitution = Arc::new(match &tree {
            Some(tree) => Substitution::of_tree(tree, variables),
            None => Substitution::of_text(&document.written, variables),
        });
        for made in &mut self.manifests[first..] {
            made.origin.substitution = Some(substitution.clone());
        }
    }

    fn document(&mut self, document: Document, tree: Result<Value, yaml::Error>) {
        let error = match tree {
            Ok(Value::Null) => return,
            Ok(tree) => return self.value(tree, document.into()),
            Err(error) => error,
        };
        let is_object = mentions_object(&document.written);
        let hint = if !is_object {
            "; if the file holds no objects, list it in .remudaignore"
        } else if document.expanded.is_none() && document.written.contains("${") {
            "; if the file is a template, supply its variables with --var or --var-file"
        } else {
            ""
        };
        let problem = Problem::at(document.place(error.line), format!("{}{hint}", error.fault));

        // A file that is not YAML at all may be what is left of a cluster, and skipping it would
        // prune that.
        // Editors' settings are JSON with comments.
        let is_commented_json = document.file.ends_with(".json")
            && ["//", "/*"].iter().any(|it| document.written.contains(it));
        if is_object
            || !is_commented_json
                && matches!(
                    error.fault,
                    yaml::YamlFault::Syntax(_)
                        | yaml::YamlFault::TooDeep
                        | yaml::YamlFault::TooManyValues
                        | yaml::YamlFault::TooManyAliases
                )
        {
            self.is_skipped = false;
            self.findings.errors.push(problem);
        } else {
            self.strays.push(problem);
        }
    }

    fn value(&mut self, mut value: Value, origin: Origin) {
        match nature(&value) {
            Nature::Object => self.manifests.push(Manifest::new(value.into(), origin)),
            Nature::List => self.list(&mut value, &origin),
            Nature::Broken(message) => {
                self.findings.errors.push(Problem::at(origin.place(""), message))
            }
            Nature::Settings => return,
            Nature::Other if value == serde_json::json!({}) => return,
            Nature::Other
                if value.as_str().is_some_and(|text| {
                    [".yaml", ".yml", ".json"].iter().any(|end| text.ends_with(end))
                }) =>
            {
                let message = "this is a symbolic link that was checked out as text; set Git's \
                     core.symlinks, or put the file itself here";
                self.findings.errors.push(Problem::at(origin.place(""), message));
            }
            Nature::Other if self.strays.len() >= MOST_STRAYS => return,
            Nature::Other => {
                return self.strays.push(Problem::at(origin.place(""), STRAY));
            }
        }
        self.is_skipped = false;
    }

    fn list(&mut self, list: &mut Value, origin: &Origin) {
        let item_kind = list
            .text("/kind")
            .and_then(|kind| kind.strip_suffix("List"))
            .unwrap_or_default()
            .to_owned();

        let items = match list["items"].take() {
            Value::Array(items) => items,
            Value::Null => Vec::new(),
            _ => {
                return self
                    .findings
                    .errors
                    .push(Problem::at(origin.place("/items"), "`items` must be a list"));
            }
        };

        for (index, mut item) in items.into_iter().enumerate() {
            let is_bare = (item.is_object() || item.is_null())
                && !item.has("/kind")
                && !item.has("/apiVersion");
            if is_bare && !item_kind.is_empty() {
                item["kind"] = item_kind.as_str().into();
                item["apiVersion"] = list["apiVersion"].clone();
            }
            self.value(item, origin.within(&format!("/items/{index}")));
        }
    }
}

/// Tells YAML's comments, in which a variable needs no value, from a script's, which are part of a
/// string.
struct Comments<'a> {
    lines: Vec<&'a str>,
    /// Every line of every string. `None` if the document does not parse.
    in_values: Option<BTreeSet<&'a str>>,
}

impl<'a> Comments<'a> {
    fn new(text: &'a str, tree: Option<&'a Value>) -> Self {
        let mut pending = Vec::from_iter(tree);
        let mut in_values = BTreeSet::new();
        while let Some(value) = pending.pop() {
            pending.extend(value.items("").iter().chain(value.entries("").map(|(_, inner)| inner)));
            in_values.extend(value.as_str().into_iter().flat_map(str::lines).map(str::trim));
        }
        Self { lines: text.lines().collect(), in_values: tree.map(|_| in_values) }
    }

    /// Whether every use of the variable `name` on a line is in a comment.
    fn hold(&self, line: usize, name: &str) -> bool {
        let line = self.lines.get(line).map_or("", |line| line.trim());
        let start = if line.starts_with('#') { Some(0) } else { line.find(" #") };
        let Some(start) = start else {
            return false;
        };

        let code = &line[..start];
        let comment = line[start..].trim();
        let is_used = code.contains("${") && code.contains(name);
        !is_used
            && self
                .in_values
                .as_ref()
                .is_some_and(|values| !values.iter().any(|value| value.contains(comment)))
    }
}
