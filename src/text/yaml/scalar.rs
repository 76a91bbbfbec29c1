//! The type of an unquoted scalar: YAML 1.1, as kubectl has it.

use serde_json::{Number, Value};

/// `None` for `.inf` and `.nan`, which JSON cannot hold.
pub fn resolve(text: &str) -> Option<Value> {
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Value::Bool(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Value::Bool(false)
        }
        ".nan" | ".NaN" | ".NAN" => return None,
        _ if matches!(text.strip_prefix(['+', '-']).unwrap_or(text), ".inf" | ".Inf" | ".INF") => {
            return None;
        }
        _ => number(text).map_or_else(|| Value::String(text.to_owned()), Value::Number),
    })
}

fn number(text: &str) -> Option<Number> {
    match text.bytes().next()? {
        b'.' => {
            // Here an underscore counts only between digits.
            let digit_at = |index: Option<usize>| {
                index.and_then(|index| text.as_bytes().get(index)).is_some_and(u8::is_ascii_digit)
            };
            let spaced = text
                .match_indices('_')
                .all(|(at, _)| digit_at(at.checked_sub(1)) && digit_at(Some(at + 1)));
            if spaced { float(&text.replace('_', "")) } else { None }
        }
        b'0'..=b'9' | b'+' | b'-' => {
            let digits = text.replace('_', "");
            integer(&digits).or_else(|| float(&digits))
        }
        _ => None,
    }
}

fn integer(text: &str) -> Option<Number> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.get(..2) {
        Some("0x" | "0X") => (16, &unsigned[2..]),
        Some("0o" | "0O") => (8, &unsigned[2..]),
        Some("0b" | "0B") => (2, &unsigned[2..]),
        Some(_) if unsigned.starts_with('0') => (8, &unsigned[1..]),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }

    let size = i128::from(u64::from_str_radix(digits, radix).ok()?);
    match i64::try_from(if text.starts_with('-') { -size } else { size }) {
        Ok(small) => Some(small.into()),
        Err(_) if text == unsigned => Number::from_f64(size as f64),
        Err(_) => None,
    }
}

/// A whole value becomes an integer, because it reaches the server as one.
fn float(text: &str) -> Option<Number> {
    // Rust would also take `inf` and `nan`.
    if !text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte)) {
        return None;
    }
    let value: f64 = text.parse().ok()?;
    match value.to_string().parse::<i64>() {
        Ok(whole) => Some(whole.into()),
        Err(_) => Number::from_f64(value),
    }
}
