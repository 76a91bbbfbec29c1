//! Whether a webhook's delivery comes from the forge.
//! Its content is never used: it only starts a fetch.

use http::HeaderMap;
use ring::hmac;

/// A larger push is found by the next poll.
pub const MAX_BYTES: usize = 4 << 20;

pub fn is_authentic(secret: &str, headers: &HeaderMap, body: &[u8]) -> bool {
    let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
    let signature = headers
        .get("x-hub-signature-256")
        .and_then(|it| hex::decode(it.as_bytes().strip_prefix(b"sha256=")?).ok());
    let is_signed = signature.is_some_and(|signature| hmac::verify(&key, body, &signature).is_ok());
    // GitLab sends the secret itself. Comparing digests takes the same time wherever they differ.
    let is_token = |token: &[u8]| {
        hmac::verify(&key, token, hmac::sign(&key, secret.as_bytes()).as_ref()).is_ok()
    };
    !secret.is_empty()
        && (is_signed
            || headers.get("x-gitlab-token").is_some_and(|token| is_token(token.as_bytes())))
}
