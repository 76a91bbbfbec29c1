//! The chart of a HelmRelease that is in a Helm repository or a registry.

use serde_json::Value;

use crate::charts::Address;
use crate::desired::Manifest;
use crate::object::{Json, Key, Object};
use crate::render::Findings;
use crate::render::helm::Chart;
use crate::render::inputs::{Inputs, key, target};
use crate::render::parts::Reader;

pub struct Remote {
    pub address: Address,
    /// It comes from an OCIRepository.
    is_artifact: bool,
    /// Files inside it that take the place of its `values.yaml`.
    values_files: Vec<String>,
    ignores_missing_files: bool,
    /// Flux would check its signature first.
    is_verified: bool,
}

/// The object that says where the chart is.
pub fn source(release: &Object) -> Option<Key> {
    let in_repository =
        release.at("/spec/chart/spec/sourceRef").filter(|it| it["kind"] == "HelmRepository");
    target(release, release.at("/spec/chartRef").or(in_repository)?)
}

/// `None` also for a release that is to stay Flux's.
pub fn chart(
    reader: Reader,
    release: &Object,
    inputs: &Inputs,
    findings: &mut Findings,
) -> Option<Remote> {
    if reader.config.makes_no_machines(&key(release)) {
        return None;
    }
    let mut source = inputs.read(reader, &source(release)?, findings)?;
    let mut spec = release.value("/spec/chart/spec");
    if source.kind().name == "HelmChart" {
        spec = source.spec();
        source = inputs.read(reader, &target(source, &spec["sourceRef"])?, findings)?;
    }

    let url = source.text("/spec/url")?;
    let is_artifact = source.kind().name == "OCIRepository";
    let address = if is_artifact {
        // In Flux's order of precedence.
        let named = ["digest", "semver", "tag"].map(|field| &source.value("/spec/ref")[field]);
        Address::of_artifact(url, named.into_iter().find_map(Value::as_str).unwrap_or("latest"))
    } else if source.kind().name == "HelmRepository" {
        Address::new(url, spec.text("/chart")?, spec.text("/version").unwrap_or("*"))
    } else {
        return None;
    };

    Some(Remote {
        address,
        is_artifact,
        values_files: spec.typed("/valuesFiles").unwrap_or_default(),
        ignores_missing_files: spec.flag("/ignoreMissingValuesFiles"),
        is_verified: spec.has("/verify") || source.has("/spec/verify"),
    })
}

impl Remote {
    pub fn fetch<'a>(self, reader: Reader<'a>, release: &Manifest) -> Chart<'a> {
        let pointer = if release.object.has("/spec/chartRef") {
            "/spec/chartRef"
        } else {
            "/spec/chart/spec"
        };
        let fault = |message: String| release.problem(pointer, message);
        let mut chart = Chart::fetch(reader, self.address, fault);
        if self.is_verified && !chart.is_pinned() {
            let message = "Remuda does not check a chart's signature, as `verify` asks; check it once, and \
                           lock its digest under `charts` in remuda.yaml";
            chart.findings.errors.push(fault(message.to_owned()));
        }
        if self.is_artifact {
            chart.add_digest_to_version();
        }
        chart.take_defaults_from(&self.values_files, self.ignores_missing_files);
        chart
    }
}
