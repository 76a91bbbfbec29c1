//! The functions of Sprig that classes use. Any other is named, and never guessed at.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use gotmpl::Value as Go;
use regex::{Regex, RegexBuilder};
use serde_json::{Value, json};

use super::{Failure, MAX_VALUE_BYTES, constraint, too_costly};

/// Each call gives another answer, so a template that uses one never comes to rest.
const UNSTABLE: &str = "ago bcrypt encryptAES genCA genCAWithKey genPrivateKey genSelfSignedCert \
                        genSelfSignedCertWithKey genSignedCert genSignedCertWithKey htpasswd \
                        randInt shuffle";

/// Upstream leaves out the first of these, and the rest are Helm's.
const ABSENT: &str = "date dateInZone dateModify date_in_zone date_modify env expandenv \
                      getHostByName htmlDate htmlDateInZone now randAlpha randAlphaNum randAscii \
                      randBytes randNumeric uuidv4 fromYaml include lookup required toYaml tpl";

const KNOWN: &str = "add atoi b64enc cat coalesce contains default dict div empty first get has \
                     hasKey hasPrefix hasSuffix indent int join last list lower mul nindent quote \
                     regexMatch regexReplaceAll replace semver semverCompare sha256sum splitList \
                     squote sub ternary toJson toString trim trimAll trimPrefix trimSuffix trunc upper";

pub fn function(name: &str) -> Result<impl Fn(&[Go]) -> Result<Go, Failure> + use<>, Failure> {
    let is_in = |names: &str| names.split(' ').any(|it| it == name);
    if is_in(UNSTABLE) {
        let cause = "gives another value each time, so machines would be replaced for ever";
        return Err(Failure::Wrong(format!("`{name}` {cause}; use a variable")));
    }
    if is_in(ABSENT) {
        return Err(Failure::Wrong(format!("Cluster API's templates have no function `{name}`")));
    }
    if !is_in(KNOWN) {
        return Err(Failure::Unsupported(format!("the function `{name}`")));
    }

    let name = name.to_owned();
    Ok(move |arguments: &[Go]| {
        let texts: Option<Vec<&str>> = arguments.iter().map(Go::as_str).collect();
        let on_texts = texts.map(|texts| on_texts(&name, &texts)).transpose()?.flatten();
        match on_texts {
            Some(value) => Ok(value),
            None => on_values(&name, arguments),
        }
    })
}

fn string(text: impl Into<Arc<str>>) -> Go {
    Go::String(text.into())
}

/// Refuses before a result of up to this size is made.
fn afford(count: usize, each: usize) -> Result<(), Failure> {
    if count.saturating_mul(each) > MAX_VALUE_BYTES { Err(too_costly()) } else { Ok(()) }
}

fn pattern(text: &str) -> Result<Regex, Failure> {
    let built = RegexBuilder::new(text).size_limit(1 << 20).build();
    built.map_err(|_| Failure::Unsupported("this form of regular expression".to_owned()))
}

fn on_texts(name: &str, arguments: &[&str]) -> Result<Option<Go>, Failure> {
    let version = |text: &str| {
        let whole =
            constraint::parse(text).filter(|_| !text.contains(['*', 'X']) && !text.ends_with(".x"));
        let fault = || Failure::Wrong(format!("`{name}` is given something that is no version"));
        whole.map(|(version, _)| version).ok_or_else(fault)
    };
    Ok(Some(match (name, arguments) {
        ("upper", [text]) if text.is_ascii() => string(text.to_uppercase()),
        ("lower", [text]) if text.is_ascii() => string(text.to_lowercase()),
        ("trim", [text]) => string(text.trim()),
        ("trimAll", [set, text]) => string(text.trim_matches(|letter| set.contains(letter))),
        ("trimPrefix", [part, text]) => string(text.strip_prefix(part).unwrap_or(text)),
        ("trimSuffix", [part, text]) => string(text.strip_suffix(part).unwrap_or(text)),
        ("contains", [part, text]) => Go::Bool(text.contains(part)),
        ("hasPrefix", [part, text]) => Go::Bool(text.starts_with(part)),
        ("hasSuffix", [part, text]) => Go::Bool(text.ends_with(part)),
        ("b64enc", [text]) => string(BASE64_STANDARD.encode(text)),
        ("sha256sum", [text]) => {
            string(hex::encode(ring::digest::digest(&ring::digest::SHA256, text.as_bytes())))
        }
        ("atoi", [text]) => Go::Int(text.parse().unwrap_or_default()),
        ("splitList", [by, text]) if !by.is_empty() => {
            Go::List(text.split(by).map(string).collect())
        }
        ("replace", [old, new, text]) => {
            afford(text.matches(old).count(), new.len())?;
            string(text.replace(old, new))
        }
        ("regexMatch", [regex, text]) => Go::Bool(pattern(regex)?.is_match(text)),
        ("regexReplaceAll", [regex, text, new]) => {
            let regex = pattern(regex)?;
            afford(regex.find_iter(text).count(), new.len())?;
            afford(new.matches('$').count(), text.len())?;
            string(regex.replace_all(text, *new))
        }
        ("semverCompare", [range, text]) => Go::Bool(constraint::is_met(range, &version(text)?)?),
        ("semver", [text]) => {
            let version = version(text)?;
            let numbers =
                [("Major", version.major), ("Minor", version.minor), ("Patch", version.patch)];
            let texts = [
                ("Prerelease", version.pre.as_str()),
                ("Metadata", &version.build),
                ("Original", text),
            ];
            let fields = numbers.map(|(name, it)| (name.into(), Go::Uint(it))).into_iter();
            let fields = fields.chain(texts.map(|(name, it)| (name.into(), string(it))));
            Go::Map(Arc::new(
                fields.chain([(PRINTED.into(), string(version.to_string()))]).collect(),
            ))
        }
        _ => return Ok(None),
    }))
}

/// The crate has no methods, so a version is a map, in which this stands for Go's `String`.
const PRINTED: &str = "String";

fn on_values(name: &str, arguments: &[Go]) -> Result<Go, Failure> {
    let unsupported = || Failure::Unsupported(format!("`{name}` on such arguments"));
    let present = || arguments.iter().filter(|it| !matches!(it, Go::Nil));
    let spaced = |spell: &dyn Fn(String) -> String| {
        string(present().map(|it| spell(text(it))).collect::<Vec<String>>().join(" "))
    };
    let whole = |value: &Go| whole(value).ok_or_else(unsupported);

    Ok(match (name, arguments) {
        ("default", [fallback]) => fallback.clone(),
        ("default", [fallback, given]) => if given.is_truthy() { given } else { fallback }.clone(),
        ("empty", [value]) => Go::Bool(!value.is_truthy()),
        ("coalesce", _) => arguments.iter().find(|it| it.is_truthy()).cloned().unwrap_or(Go::Nil),
        ("ternary", [yes, no, Go::Bool(is_yes)]) => if *is_yes { yes } else { no }.clone(),
        ("toString", [value]) => string(text(value)),
        ("cat", _) => spaced(&|text| text),
        ("squote", _) => spaced(&|text| format!("'{text}'")),
        ("quote", _) => {
            let quoted = |it: &Go| gotmpl::execute(r#"{{printf "%q" .}}"#, &string(text(it)));
            let quoted: gotmpl::Result<Vec<String>> = present().map(quoted).collect();
            string(quoted.map_err(|_| unsupported())?.join(" "))
        }
        ("toJson", [value]) => {
            let escape = |text: String, letter: char| {
                text.replace(letter, &format!("\\u{:04x}", u32::from(letter)))
            };
            string(['<', '>', '&'].into_iter().fold(to_json(value).to_string(), escape))
        }
        ("indent" | "nindent", [Go::Int(width), Go::String(text)]) => {
            let width = usize::try_from(*width).map_err(|_| unsupported())?;
            afford(text.matches('\n').count() + 1, width)?;
            let line = format!("\n{}", " ".repeat(width));
            string([&line[usize::from(name == "indent")..], &text.replace('\n', &line)].concat())
        }
        ("trunc", [Go::Int(count), Go::String(text)]) if text.is_ascii() => {
            let length =
                usize::try_from(count.unsigned_abs()).unwrap_or(usize::MAX).min(text.len());
            string(if *count < 0 { &text[text.len() - length..] } else { &text[..length] })
        }
        ("join", [Go::String(by), Go::List(items)]) => {
            afford(items.len(), by.len())?;
            let items = items.iter().filter(|it| !matches!(it, Go::Nil));
            string(items.map(text).collect::<Vec<String>>().join(by))
        }
        ("list", _) => Go::List(arguments.into()),
        ("first", [Go::List(items)]) => items.first().cloned().unwrap_or(Go::Nil),
        ("last", [Go::List(items)]) => items.last().cloned().unwrap_or(Go::Nil),
        ("has", [Go::String(text), Go::List(items)]) => {
            Go::Bool(items.iter().any(|it| it.as_str() == Some(text)))
        }
        ("dict", _) if arguments.len().is_multiple_of(2) => Go::Map(Arc::new(
            arguments.chunks(2).map(|pair| (text(&pair[0]).into(), pair[1].clone())).collect(),
        )),
        ("hasKey", [Go::Map(fields), Go::String(key)]) => Go::Bool(fields.contains_key(key)),
        ("get", [Go::Map(fields), Go::String(key)]) => {
            fields.get(key).cloned().unwrap_or(string(""))
        }
        ("int", [value]) => Go::Int(whole(value)?),
        ("add", [one, other]) => Go::Int(whole(one)?.wrapping_add(whole(other)?)),
        ("sub", [one, other]) => Go::Int(whole(one)?.wrapping_sub(whole(other)?)),
        ("mul", [one, other]) => Go::Int(whole(one)?.wrapping_mul(whole(other)?)),
        ("div", [one, other]) => {
            Go::Int(whole(one)?.checked_div(whole(other)?).ok_or_else(unsupported)?)
        }
        _ => return Err(unsupported()),
    })
}

fn whole(value: &Go) -> Option<i64> {
    match value {
        Go::Nil => Some(0),
        Go::Float(number) if number.abs() < 1e18 => Some(*number as i64),
        // Go reads a leading zero as octal.
        Go::String(text) => text.parse().ok().filter(|number: &i64| number.to_string() == **text),
        Go::Int(number) => Some(*number),
        Go::Uint(number) => i64::try_from(*number).ok(),
        _ => None,
    }
}

/// As Go's `%v` writes it.
pub fn text(value: &Go) -> String {
    let spaced = |parts: Vec<String>| parts.join(" ");
    match value {
        Go::Float(number) if *number != 0.0 && !(1e-4..1e6).contains(&number.abs()) => {
            let scientific = format!("{number:e}");
            let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
            format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or_default())
        }
        Go::List(items) => format!("[{}]", spaced(items.iter().map(text).collect())),
        Go::Map(fields) if matches!(fields.get("Major"), Some(Go::Uint(_))) => {
            fields.get(PRINTED).map(text).unwrap_or_default()
        }
        Go::Map(fields) => {
            format!(
                "map[{}]",
                spaced(fields.iter().map(|(name, it)| format!("{name}:{}", text(it))).collect())
            )
        }
        _ => value.to_string(),
    }
}

/// Go reads every number of a variable as a float.
pub fn from_json(value: &Value) -> Go {
    match value {
        Value::Null => Go::Nil,
        Value::Bool(flag) => Go::Bool(*flag),
        Value::Number(number) => Go::Float(number.as_f64().unwrap_or_default()),
        Value::String(text) => string(text.as_str()),
        Value::Array(items) => Go::List(items.iter().map(from_json).collect()),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(name, it)| (name.as_str().into(), from_json(it)));
            Go::Map(Arc::new(fields.collect::<BTreeMap<Arc<str>, Go>>()))
        }
    }
}

pub fn to_json(value: &Go) -> Value {
    match value {
        Go::Bool(flag) => json!(flag),
        Go::Int(number) => json!(number),
        Go::Uint(number) => json!(number),
        Go::Float(number) if number.fract() == 0.0 && number.abs() < 1e18 => json!(*number as i64),
        Go::Float(number) => json!(number),
        Go::String(text) => json!(text),
        Go::List(items) => items.iter().map(to_json).collect(),
        Go::Map(fields) => {
            fields.iter().map(|(name, it)| (name.to_string(), to_json(it))).collect()
        }
        _ => Value::Null,
    }
}
