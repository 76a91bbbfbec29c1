//! Finds the words in the actions of a Go template, outside its strings and comments.

use std::ops::Range;

pub struct Word {
    pub span: Range<usize>,
    /// Where the command that it is in ends: at a `|`, a `)` or the end of the action.
    pub command_end: usize,
}

pub fn words(text: &str) -> Vec<Word> {
    let mut words = Vec::new();
    let mut at = 0;
    while let Some(start) = text[at..].find("{{") {
        at += start + 2;
        if text[at..].trim_start_matches('-').trim_start().starts_with("/*") {
            at += text[at..].find("*/").unwrap_or_default();
        } else {
            at = action(text.as_bytes(), at, &mut words);
        }
    }
    words
}

/// Returns where the action ends.
fn action(bytes: &[u8], mut at: usize, words: &mut Vec<Word>) -> usize {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.$".contains(byte);
    // The words of the command that is open at each depth of brackets.
    let mut open: Vec<Vec<Range<usize>>> = vec![Vec::new()];
    while let Some(byte) = bytes.get(at) {
        let rest = &bytes[at..];
        let is_last =
            rest.starts_with(b"}}") || byte.is_ascii_whitespace() && rest[1..].starts_with(b"-}}");
        if is_last || b"|)".contains(byte) {
            words.extend(
                open.pop().into_iter().flatten().map(|span| Word { span, command_end: at }),
            );
        }

        at += match byte {
            _ if is_last => return at,
            b'(' | b'|' => {
                open.push(Vec::new());
                1
            }
            b'"' | b'\'' | b'`' => quoted(rest),
            _ if is_in_word(byte) => {
                let length = rest.iter().take_while(|it| is_in_word(it)).count();
                open.last_mut().into_iter().for_each(|command| command.push(at..at + length));
                length
            }
            _ => 1,
        };
    }
    bytes.len()
}

/// The length of the string that `bytes` start with.
fn quoted(bytes: &[u8]) -> usize {
    let mut length = 1;
    while bytes.get(length).is_some_and(|byte| *byte != bytes[0]) {
        length += if bytes[length] == b'\\' && bytes[0] != b'`' { 2 } else { 1 };
    }
    length + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_found_with_its_arguments() {
        for (text, calls) in [
            (r#"lookup {{ (lookup "a)" (b "|") .C).data }}"#, &[r#"lookup "a)" (b "|") .C"#][..]),
            ("{{- $a := lookup `}}` 1 -}}é{{ if lookup 2|not }}", &["lookup `}}` 1", "lookup 2"]),
            (
                r#"{{/* lookup 1 */}}{{- /* it's }} lookup */ -}}{{ "\" lookup" .lookup $lookup }}"#,
                &[],
            ),
            ("{{ lookup \"é", &[]),
            ("{{ ))) lookup }} {{", &[]),
        ] {
            let found = words(text).into_iter().filter(|it| &text[it.span.clone()] == "lookup");
            assert_eq!(
                found.map(|it| &text[it.span.start..it.command_end]).collect::<Vec<_>>(),
                calls
            );
        }
    }
}
