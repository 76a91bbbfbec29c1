//! Writes YAML that kubectl reads back as the same tree. serde_yaml would leave the string `yes`
//! unquoted.

use serde_json::Value;

use super::scalar;

/// YAML's limit on a key without the `?` indicator is 1,024 characters.
const MAX_SIMPLE_KEY: usize = 1000;

pub fn emit(value: &Value) -> String {
    let mut out = String::new();
    write(&mut out, value, 0);
    out
}

/// Writes from the cursor on; later lines start with `indent` spaces.
fn write(out: &mut String, value: &Value, indent: usize) {
    let margin = " ".repeat(indent);
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            for (index, (name, inner)) in fields.iter().enumerate() {
                *out += if index == 0 { "" } else { &margin };
                let key = inline(name);
                *out += &if key.len() > MAX_SIMPLE_KEY {
                    format!("? {key}\n{margin}:")
                } else {
                    format!("{key}:")
                };
                match inner {
                    Value::Object(fields) if !fields.is_empty() => *out += &format!("\n{margin}  "),
                    Value::Array(items) if !items.is_empty() => *out += &format!("\n{margin}  "),
                    _ => out.push(' '),
                }
                write(out, inner, indent + 2);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                *out += if index == 0 { "" } else { &margin };
                *out += "- ";
                write(out, item, indent + 2);
            }
        }
        Value::String(text) if indent > 0 && fits_block(text) => {
            *out += if text.ends_with('\n') { "|\n" } else { "|-\n" };
            for line in text.lines() {
                *out +=
                    &if line.is_empty() { "\n".to_owned() } else { format!("{margin}{line}\n") };
            }
        }
        Value::String(text) => *out += &(inline(text) + "\n"),
        other => *out += &format!("{other}\n"),
    }
}

fn is_printable(character: char) -> bool {
    !character.is_control()
        && !matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn fits_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with(char::is_whitespace)
        && !text.strip_suffix('\n').unwrap_or(text).ends_with(char::is_whitespace)
        && text.chars().all(|character| is_printable(character) || matches!(character, '\n' | '\t'))
}

fn inline(text: &str) -> String {
    let is_plain = text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '/')
        && text
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || " -_./=+@:,".contains(character))
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && scalar::resolve(text).is_some_and(|value| value.is_string());
    if is_plain { text.to_owned() } else { quoted(text) }
}

pub fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            '\n' => quoted += "\\n",
            '\t' => quoted += "\\t",
            _ if is_printable(character) => quoted.push(character),
            _ => quoted += &format!("\\u{:04X}", u32::from(character)),
        }
    }
    quoted + "\""
}
