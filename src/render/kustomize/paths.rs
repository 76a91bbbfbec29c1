//! Where a kustomization, or the settings of one of kustomize's built-in plugins, can name a path.

use serde_json::Value;

use crate::object::Json;
use crate::object::json::child;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Use {
    /// A list of files of objects, and of other kustomizations.
    Resources,
    /// A list of plugin settings, in files or inline.
    Plugins,
    /// One file, or an inline patch.
    Patch,
    /// One file, as `path` or `key=path`.
    Data,
    Helm,
}

/// kustomize reads field names in any case, so this does too.
pub fn find(settings: &Value) -> Vec<(String, Use)> {
    let mut found = Vec::new();
    visit("", settings, &mut found);
    found
}

fn visit(pointer: &str, value: &Value, found: &mut Vec<(String, Use)>) {
    for (name, inner) in value.entries("") {
        let at = child(pointer, name);
        let items = (0..inner.items("").len()).map(|index| format!("{at}/{index}"));
        match name.to_uppercase().to_lowercase().as_str() {
            "resources" | "bases" | "components" => found.push((at, Use::Resources)),
            "generators" | "transformers" | "validators" => found.push((at, Use::Plugins)),
            "helmcharts" | "helmchartinflationgenerator" => found.push((at, Use::Helm)),
            "path" | "targetfilepath" => found.push((at, Use::Patch)),
            "env" => found.push((at, Use::Data)),
            "paths" | "crds" | "configurations" | "patchesstrategicmerge" => {
                found.extend(items.map(|at| (at, Use::Patch)))
            }
            "files" | "envs" => found.extend(items.map(|at| (at, Use::Data))),
            "openapi" => visit(&at, inner, found),
            "patches" | "patchesjson6902" | "replacements" | "configmapgenerator"
            | "secretgenerator" => {
                for (at, item) in items.zip(inner.items("")) {
                    visit(&at, item, found);
                }
            }
            _ => {}
        }
    }
}
