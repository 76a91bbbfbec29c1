//! The encrypted files that a kustomize `secretGenerator` reads: dotenv, INI, YAML, JSON, and any
//! other as a whole.

use ring::digest::{Context, SHA512};
use serde_json::{Value, json};

use super::{Keys, PREFIX, SopsFault, decrypt, mac, metadata, open_trees, verify};
use crate::desired::sealed::PLACEHOLDER;
use crate::object::digest::digest;
use crate::render::decode;
use crate::text::yaml::{self, Node, Shape};

type Pairs = Vec<(String, String)>;

/// `None` for a file that SOPS has not encrypted.
/// Without a key that fits, its values become placeholders.
pub fn open_file(path: &str, bytes: &[u8], keys: &Keys) -> Result<Option<Vec<u8>>, SopsFault> {
    let Some(text) = decode(bytes).filter(|text| text.contains(PREFIX)) else { return Ok(None) };
    // kustomize names a Secret after its data, so another ciphertext has to give another
    // placeholder.
    let placeholder = format!("{PLACEHOLDER}{}", digest(&text.lines().collect(), 8));
    let plain = if text.lines().any(|line| line.starts_with("sops_mac=")) {
        match keys.run(&text, "dotenv", &flat_metadata(&text)) {
            Some(plain) => plain?,
            None => dotenv(&text, keys)?.replace(PLACEHOLDER, &placeholder).into_bytes(),
        }
    } else if text.lines().any(|line| line.trim() == "[sops]") {
        match ini(&text, keys)? {
            Some(plain) => plain.into_bytes(),
            None => keys
                .run(&text, "ini", &flat_metadata(&text))
                .unwrap_or(Ok(placeholder.into_bytes()))?,
        }
    } else {
        let parse = |chunk: yaml::Chunk| yaml::parse(chunk.text).ok().flatten();
        let documents: Vec<Node> = yaml::split(&text).into_iter().filter_map(parse).collect();
        if documents.first().and_then(mac).is_none() {
            return Ok(None);
        }
        let format = match path.rsplit('.').next() {
            Some("json") => "json",
            Some("yaml" | "yml") => "yaml",
            _ => "binary",
        };
        match keys.run(&text, format, &metadata(&documents)) {
            Some(plain) => plain?,
            None => structured(path, documents, keys)?.unwrap_or(placeholder.into_bytes()),
        }
    };
    Ok(Some(plain))
}

/// Every line counts, also one that repeats a name, since the program may read either.
fn flat_metadata(text: &str) -> Value {
    let lines = text.lines().filter_map(|line| line.split_once(['=', ':']));
    let all: Value = lines
        .map(|(name, value)| json!({name.trim().trim_matches(['"', '`']): value.trim()}))
        .collect();
    let own = pairs(text.lines());
    let mut metadata = unflattened(
        own.iter().filter_map(|(name, value)| Some((name.strip_prefix("sops_")?, value.as_str()))),
    );
    metadata["lines"] = all;
    metadata
}

fn dotenv(text: &str, keys: &Keys) -> Result<String, SopsFault> {
    let (settings, data): (Pairs, Pairs) =
        pairs(text.lines()).into_iter().partition(|(name, _)| name.starts_with("sops_"));
    let settings = settings.iter().map(|(name, value)| (&name["sops_".len()..], value.as_str()));
    let opened = open_trees(&unflattened(settings), vec![tree(&data)], keys)?;
    let line = |(name, _): &(String, String)| {
        format!("{name}={}\n", spelled(&opened[0][name]).replace('\n', "\\n"))
    };
    Ok(data.iter().map(line).collect())
}

/// `None` without a key.
fn ini(text: &str, keys: &Keys) -> Result<Option<String>, SopsFault> {
    let mut sections = vec![("DEFAULT".to_owned(), Pairs::new())];
    // Newer releases of SOPS put a value of many lines in triple quotes, where older ones escape
    // its line breaks.
    let on_one_line = |(index, part): (usize, &str)| {
        if index % 2 == 1 { part.replace('\r', "").replace('\n', "\\n") } else { part.to_owned() }
    };
    let text: String = text.split("\"\"\"").enumerate().map(on_one_line).collect();

    for line in text.lines().map(str::trim) {
        match line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            Some(name) => sections.push((name.to_owned(), Pairs::new())),
            None => {
                if let Some((_, data)) = sections.last_mut() {
                    data.extend(pairs([line]));
                }
            }
        }
    }

    let settings: Pairs =
        sections.extract_if(.., |(name, _)| name == "sops").flat_map(|(_, data)| data).collect();
    let metadata =
        unflattened(settings.iter().map(|(name, value)| (name.as_str(), value.as_str())));
    if keys.cipher(&metadata).is_none() {
        return Ok(None);
    }

    let whole =
        Shape::Map(sections.iter().map(|(name, data)| (name.clone(), tree(data))).collect());
    let opened = open_trees(&metadata, vec![Node { line: 1, shape: whole }], keys)?;
    let section = |(name, data): &(String, Pairs)| {
        let width = data.iter().map(|(field, _)| field.len()).max().unwrap_or_default();
        let lines = data
            .iter()
            .map(|(field, _)| format!("{field:width$} = {}\n", ini_value(&opened[0][name][field])));
        let heading = if name == "DEFAULT" { String::new() } else { format!("[{name}]\n") };
        heading + &lines.collect::<String>()
    };

    Ok(Some(
        sections
            .iter()
            .map(section)
            .filter(|text| !text.is_empty())
            .collect::<Vec<String>>()
            .join("\n"),
    ))
}

/// Quoted as SOPS quotes it.
fn ini_value(value: &Value) -> String {
    match spelled(value) {
        text if text.contains(['\n', '`']) => format!("\"\"\"{text}\"\"\""),
        text if text.contains(['#', ';']) => format!("`{text}`"),
        text if text.trim() != text => format!("\"{text}\""),
        text => text,
    }
}

/// `None` without a key.
/// SOPS goes by the file's name, and keeps any other kind of file as one value.
fn structured(path: &str, documents: Vec<Node>, keys: &Keys) -> Result<Option<Vec<u8>>, SopsFault> {
    let metadata = metadata(&documents);
    let Some(cipher) = keys.cipher(&metadata) else { return Ok(None) };
    let whole =
        documents.first().and_then(|first| first.get("data")).cloned().map(Node::into_value);
    let text = match (path.rsplit('.').next(), whole) {
        (Some("json"), _) => open_trees(&metadata, documents, keys)?
            .iter()
            .map(|tree| format!("{tree:#}\n"))
            .collect(),
        (Some("yaml" | "yml"), _) | (_, None) => open_trees(&metadata, documents, keys)?
            .iter()
            .map(yaml::emit)
            .collect::<Vec<String>>()
            .join("---\n"),
        (_, Some(whole)) => {
            let bytes = decrypt(&cipher, whole.as_str().unwrap_or_default(), "data:")
                .ok_or(SopsFault::Tampered)?;
            let mut hash = Context::new(&SHA512);
            hash.update(&bytes);
            return verify(&cipher, &metadata, hash).map(|()| Some(bytes));
        }
    };
    Ok(Some(String::into_bytes(text)))
}

/// Comments are not part of the MAC, and are left out.
fn pairs<'a>(lines: impl IntoIterator<Item = &'a str>) -> Pairs {
    let code = lines.into_iter().filter(|line| !line.starts_with(['#', ';']));
    let split = code.filter_map(|line| line.split_once('='));
    split.map(|(name, value)| (name.trim().to_owned(), value.trim().replace("\\n", "\n"))).collect()
}

fn tree(pairs: &Pairs) -> Node {
    let node = |shape: Shape| Node { line: 1, shape };
    node(Shape::Map(
        pairs
            .iter()
            .map(|(name, value)| (name.clone(), node(Shape::Scalar(json!(value)))))
            .collect(),
    ))
}

fn spelled(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Formats without nesting spell `age[0].enc` as `age__list_0__map_enc`.
fn unflattened<'a>(settings: impl Iterator<Item = (&'a str, &'a str)>) -> Value {
    let mut metadata = json!({});
    let mut recipients = Vec::new();
    for (name, value) in settings {
        match name {
            _ if name.starts_with("age__") && name.ends_with("__map_enc") => {
                recipients.push(json!({"enc": value}))
            }
            "mac_only_encrypted" => metadata[name] = json!(value == "true"),
            _ => metadata[name] = json!(value),
        }
    }
    metadata["age"] = json!(recipients);
    metadata
}
