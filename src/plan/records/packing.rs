//! JSON as it goes into a ConfigMap's `binaryData`. A fleet's machine names fit only compressed.

use std::io::{Read, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::Serialize;
use serde::de::DeserializeOwned;

const MAX_UNPACKED_BYTES: u64 = 128 << 20;

pub fn pack(value: &impl Serialize) -> String {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    let written = encoder.write_all(&serde_json::to_vec(value).unwrap_or_default());
    BASE64_STANDARD.encode(written.and_then(|()| encoder.finish()).unwrap_or_default())
}

pub fn unpack<T: DeserializeOwned>(text: &str) -> Option<T> {
    let packed = BASE64_STANDARD.decode(text).ok()?;
    let mut json = Vec::new();
    GzDecoder::new(&packed[..]).take(MAX_UNPACKED_BYTES).read_to_end(&mut json).ok()?;
    serde_json::from_slice(&json).ok()
}
