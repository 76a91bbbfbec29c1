//! Cuts a file into documents where kubectl does, so that one broken document hides no other.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Chunk<'a> {
    pub text: &'a str,
    /// How many lines of the file come before it.
    pub offset: usize,
}

pub fn split(text: &str) -> Vec<Chunk<'_>> {
    json_stream(text).unwrap_or_else(|| yaml_stream(text))
}

fn json_stream(text: &str) -> Option<Vec<Chunk<'_>>> {
    if !text.trim_start().starts_with('{') {
        return None;
    }
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<serde::de::IgnoredAny>();
    let mut chunks = Vec::new();
    let mut start = 0;
    let mut offset = 0;
    while let Some(value) = values.next() {
        value.ok()?;
        let chunk = Chunk { text: &text[start..values.byte_offset()], offset };
        offset += chunk.text.matches('\n').count();
        start = values.byte_offset();
        chunks.push(chunk);
    }
    Some(chunks)
}

fn yaml_stream(text: &str) -> Vec<Chunk<'_>> {
    let mut chunks = Vec::new();
    let mut start = 0;
    let mut offset = 0;
    let mut position = 0;
    for (index, line) in text.split_inclusive('\n').enumerate() {
        if is_separator(line) {
            chunks.push(Chunk { text: &text[start..position], offset });
            start = position + line.len();
            offset = index + 1;
        }
        position += line.len();
    }

    chunks.push(Chunk { text: &text[start..], offset });
    // What is left of a directive such as `%YAML 1.1` is no document.
    let is_preamble =
        |line: &str| line.trim().is_empty() || line.starts_with("%YAML") || line.starts_with('#');
    chunks.retain(|chunk| !chunk.text.lines().all(is_preamble));
    chunks
}

fn is_separator(line: &str) -> bool {
    let rest = line.trim_start_matches('\u{feff}').strip_prefix("---").map(str::trim);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('#'))
}
