//! A packaged chart. Its files are taken to be below `chart/`, whatever that folder is called.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use super::Files;
use crate::source::path;

/// Helm has the same limit.
const MAX_BYTES: u64 = 100 << 20;

/// The bytes that a chart and the archives inside it have unpacked to.
#[derive(Default)]
pub struct Budget(u64);

pub fn unpack(bytes: &[u8], budget: &mut Budget) -> Result<Files> {
    let damaged = "this is no packaged chart; make it with `helm package`";
    let left = MAX_BYTES.saturating_sub(budget.0);
    let mut plain = Vec::new();
    GzDecoder::new(bytes).take(left + 1).read_to_end(&mut plain).context(damaged)?;
    budget.0 += plain.len() as u64;
    ensure!(
        budget.0 <= MAX_BYTES,
        "the chart unpacks to over the limit of {} MiB",
        MAX_BYTES >> 20
    );

    let mut files = Vec::new();
    for entry in tar::Archive::new(&plain[..]).entries().context(damaged)? {
        let mut entry = entry.context(damaged)?;
        if entry.header().entry_type().is_file() {
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            let inside = name.split_once('/').and_then(|(_, inside)| path::join("", inside));
            let inside = inside.context(
                "a file in this archive is outside its chart; make it with `helm package`",
            )?;
            let mut content = Vec::new();
            entry.read_to_end(&mut content).context(damaged)?;
            files.push((format!("chart/{inside}"), content));
        }
    }
    Ok(files)
}

pub fn pack(files: &Files) -> Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (name, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(0o644);
        archive.append_data(&mut header, name, &content[..])?;
    }
    Ok(archive.into_inner()?.finish()?)
}
