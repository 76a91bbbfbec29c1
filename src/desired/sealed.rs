//! The last look at every object: whatever is still encrypted is never applied, however it got
//! there.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::Manifest;
use crate::object::json::{child, dotted, leaves, steps};
use crate::object::{Json, kinds};
use crate::text::problem::Problem;

/// Stands for a value that could not be decrypted.
/// It is no base64, so no server takes it as a Secret's data.
pub const PLACEHOLDER: &str = "(sops-encrypted)";
pub const KEY_ADVICE: &str = "name an age key that opens it in --age-key-file, SOPS_AGE_KEY_FILE or SOPS_AGE_KEY, or give --sops-program";

/// How every encrypted value starts, plainly and at each of the three offsets of base64.
const SIGNS: [&str; 4] = [
    "ENC[AES256_GCM,data:",
    "RU5DW0FFUzI1Nl9HQ00sZGF0",
    "Q1tBRVMyNTZfR0NNLGRhdGE6",
    "TkNbQUVTMjU2X0dDTSxkYXRh",
];

/// Marks a Secret that has placeholders. Ciphertext, or a placeholder anywhere else, is an error.
pub fn seal(manifest: &mut Manifest) -> Option<Problem> {
    let is_secret = manifest.object.is(&kinds::SECRET);
    let mut hidden = Vec::new();
    for (pointer, text) in leaves(manifest.object.tree(), |text| {
        is_secret || is_ciphertext(text) || text.contains(PLACEHOLDER)
    }) {
        let is_data =
            is_secret && (pointer.starts_with("/data/") || pointer.starts_with("/stringData/"));
        if is_ciphertext(text) {
            let message = format!(
                "`{}` is SOPS ciphertext, which is never applied; encrypt a whole Secret manifest \
                 or a secretGenerator's file, and keep its `sops` block",
                dotted(&pointer)
            );
            return Some(manifest.problem(&pointer, message));
        } else if text.contains(PLACEHOLDER) && !is_data {
            return Some(
                manifest.problem(
                    &pointer,
                    format!("`{}` is encrypted; {KEY_ADVICE}", dotted(&pointer)),
                ),
            );
        }

        let decoded = BASE64_STANDARD.decode(unwrapped(text)).unwrap_or_default();
        if text.contains(PLACEHOLDER)
            || is_data && String::from_utf8_lossy(&decoded).contains(PLACEHOLDER)
        {
            hidden.push(pointer);
        }
    }

    for pointer in hidden {
        manifest.is_sealed = true;
        manifest.object.cut(&pointer);
        manifest
            .object
            .put(&child("/data", &steps(&pointer).last().unwrap_or_default()), PLACEHOLDER);
    }
    None
}

pub fn is_ciphertext(text: &str) -> bool {
    let has_sign = |text: &str| SIGNS.iter().any(|sign| text.contains(sign));
    text.len() >= SIGNS[0].len()
        && if text.contains('\n') { has_sign(&unwrapped(text)) } else { has_sign(text) }
}

/// kustomize breaks long base64 into lines.
fn unwrapped(text: &str) -> String {
    text.split_whitespace().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ciphertext_is_known_at_every_offset_of_base64_and_across_lines() {
        for margin in ["", "a", "ab", "abc: "] {
            let encoded = BASE64_STANDARD
                .encode(format!("{margin}ENC[AES256_GCM,data:eA==,iv:eA==,tag:eA==,type:str]"));
            assert!(
                is_ciphertext(&encoded)
                    && is_ciphertext(&format!("{}\n{}", &encoded[..15], &encoded[15..])),
                "{margin}"
            );
        }
        assert!(!is_ciphertext("grep -v 'ENC[AES256_GCM' secrets.yaml"));
    }
}
