//! The generators that need only Git: `list`, `git`, `matrix` and `merge`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::template::{Parameters, Templating, flattened, merge};
use super::{files, source};
use crate::api::types::pool::Selector;
use crate::object::{Json, Object};
use crate::render::identity::Identity;
use crate::render::parts::{Reader, Used};
use crate::render::read_text;
use crate::source::path;
use crate::text::yaml;
use crate::topology::template::normalize;

pub const MOST_APPLICATIONS: usize = 10_000;

/// Why a set's Applications are not known.
pub enum Lack {
    /// It needs more than this repository. This says what, to follow "its generator".
    Outside(String),
    Wrong(String),
}

impl From<String> for Lack {
    fn from(message: String) -> Self {
        Self::Wrong(message)
    }
}

pub struct Generators<'a> {
    pub reader: Reader<'a>,
    pub templating: Templating,
    /// The files that give parameters, and the folders that are listed or excluded.
    pub used: &'a mut Used,
}

/// Its type, and its settings.
pub fn named(generator: &Value) -> Option<(&str, &Value)> {
    let (name, settings) =
        generator.entries("").find(|(name, it)| *name != "selector" && !it.is_null())?;
    Some((name, settings))
}

fn map(value: &Value) -> Result<Parameters, String> {
    value
        .as_object()
        .cloned()
        .ok_or_else(|| "each element has to be a map of parameters".to_owned())
}

fn parse(text: &str, what: &str) -> Result<Value, String> {
    let first = yaml::split(text)
        .into_iter()
        .find_map(|chunk| yaml::parse(chunk.text).transpose())
        .transpose();
    let tree = first.map_err(|error| format!("line {} of {what}: {}", error.line, error.fault))?;
    Ok(tree.map(yaml::Node::into_value).unwrap_or_default())
}

impl Generators<'_> {
    /// `outer` are the parameters of the first half of the matrix that it is in.
    pub fn run(&mut self, generator: &Value, outer: &Parameters) -> Result<Vec<Parameters>, Lack> {
        let Some((name, written)) = named(generator) else {
            return Err("a generator is empty; remove it".to_owned().into());
        };
        let mut settings = written.clone();
        // They are filled in later, from its own parameters.
        let values = settings.cut("/values").unwrap_or_default();
        settings.cut("/template");
        let settings = self.templating.tree(&settings, outer)?;

        let mut all = match name {
            "list" => self.list(&settings)?,
            "git" => self.git(&settings, &values)?,
            "matrix" => self.matrix(settings.items("/generators"))?,
            "merge" => self.merge(&settings)?,
            _ => return Err(Lack::Outside(format!("`{name}` needs more than Git"))),
        };

        if generator.has("/selector") {
            let selector: Selector = generator
                .typed("/selector")
                .map_err(|error| format!("its selector is wrong: {error}"))?;
            all.retain(|it| {
                selector.matches(&Object::from(json!({"metadata": {"labels": flattened(it)}})))
            });
        }
        Ok(all)
    }

    fn list(&self, settings: &Value) -> Result<Vec<Parameters>, String> {
        let mut all: Vec<Parameters> =
            settings.items("/elements").iter().map(map).collect::<Result<_, _>>()?;
        if !self.templating.is_go {
            let is_text = |(name, value): (&String, &Value)| {
                value.is_string()
                    || name == "values"
                        && value.is_object()
                        && value.entries("").all(|(_, it)| it.is_string())
            };
            if !all.iter().flatten().all(is_text) {
                return Err("without `goTemplate`, each value of a list's element has to be a string; put it in quotes".to_owned());
            }
            all = all.iter().map(flattened).collect();
        }
        for element in
            parse(settings.text("/elementsYaml").unwrap_or_default(), "`elementsYaml`")?.items("")
        {
            all.push(map(element)?);
        }
        Ok(all)
    }

    fn git(&mut self, settings: &Value, values: &Value) -> Result<Vec<Parameters>, Lack> {
        let (url, revision) =
            (settings.text("/repoURL").unwrap_or_default(), source::revision(settings, "revision"));
        let identity = source::identify(self.reader, url, &revision);
        if identity == Identity::Foreign {
            return Err(Lack::Outside("`git` reads another repository".to_owned()));
        }

        let snapshot = self.reader.snapshot;
        let is_of_folders = !settings.items("/directories").is_empty();
        let [mut wanted, mut unwanted] = [BTreeSet::new(), BTreeSet::new()];
        for entry in settings.items(if is_of_folders { "/directories" } else { "/files" }) {
            let find = if is_of_folders { files::folders } else { files::tracked };
            let found = find(snapshot, entry.text("/path").unwrap_or_default())?;
            if entry.flag("/exclude") { &mut unwanted } else { &mut wanted }.extend(found);
        }
        if let Identity::Doubtful(doubt) = identity {
            return Err(match wanted.is_empty() {
                true => Lack::Outside("`git` reads another repository or ref".to_owned()),
                false => Lack::Wrong(source::explain(doubt, url, &revision)),
            });
        }
        self.used
            .0
            .extend(wanted.iter().filter(|it| !is_of_folders || unwanted.contains(*it)).cloned());

        let prefix = settings.text("/pathParamPrefix").unwrap_or_default();
        let mut all = Vec::new();
        for path in wanted.difference(&unwanted) {
            if is_of_folders {
                all.push(self.with_path(Parameters::new(), prefix, path, None));
                continue;
            }
            let text = read_text(snapshot, path).map_err(|problem| problem.summary())?;
            let (folder, name) = path::split(path);
            let elements = match parse(&text, path)? {
                Value::Array(elements) => elements,
                Value::Null => vec![json!({})],
                element => vec![element],
            };
            for element in elements {
                let own = map(&element).map_err(|message| format!("{path}: {message}"))?;
                all.push(self.with_path(
                    own,
                    prefix,
                    if folder.is_empty() { "." } else { folder },
                    Some(name),
                ));
            }
        }

        for parameters in all.iter_mut().filter(|_| values.entries("").next().is_some()) {
            let filled = Parameters::from_iter([(
                "values".to_owned(),
                self.templating.tree(values, parameters)?,
            )]);
            parameters.extend(if self.templating.is_go { filled } else { flattened(&filled) });
        }
        Ok(all)
    }

    fn with_path(
        &self,
        mut own: Parameters,
        prefix: &str,
        folder: &str,
        file: Option<&str>,
    ) -> Parameters {
        let mut facts = Parameters::new();
        for (field, name) in [("basename", Some(path::split(folder).1)), ("filename", file)] {
            if let Some(name) = name {
                facts.extend([
                    (field.to_owned(), json!(name)),
                    (format!("{field}Normalized"), json!(normalize(name))),
                ]);
            }
        }

        if self.templating.is_go {
            facts.extend([
                ("path".to_owned(), json!(folder)),
                ("segments".to_owned(), folder.split('/').collect()),
            ]);
            match prefix {
                "" => own.insert("path".to_owned(), facts.into()),
                _ => own.insert(prefix.to_owned(), json!({"path": facts})),
            };
            return own;
        }
        let stem = if prefix.is_empty() { "path".to_owned() } else { format!("{prefix}.path") };
        let mut flat = flattened(&own);
        flat.extend(facts.into_iter().map(|(field, value)| (format!("{stem}.{field}"), value)));
        flat.extend(
            folder
                .split('/')
                .enumerate()
                .map(|(index, name)| (format!("{stem}[{index}]"), json!(name))),
        );
        flat.insert(stem, json!(folder));
        flat
    }

    fn matrix(&mut self, halves: &[Value]) -> Result<Vec<Parameters>, Lack> {
        let [first, second] = halves else {
            return Err("a matrix takes two generators".to_owned().into());
        };
        let mut all = Vec::new();
        for outer in self.run(first, &Parameters::new())? {
            for mut inner in self.run(second, &outer)? {
                let clash = outer
                    .iter()
                    .find(|(name, value)| inner.get(*name).is_some_and(|it| it != *value));
                if let Some((name, _)) = clash.filter(|_| !self.templating.is_go) {
                    return Err(format!(
                        "both halves of a matrix give `{name}`; rename one, or set pathParamPrefix"
                    )
                    .into());
                }
                merge(&mut inner, &outer);
                all.push(inner);
            }
            if all.len() > MOST_APPLICATIONS {
                return Err(format!(
                    "a matrix makes over {MOST_APPLICATIONS} Applications, which is the limit"
                )
                .into());
            }
        }
        Ok(all)
    }

    fn merge(&mut self, settings: &Value) -> Result<Vec<Parameters>, Lack> {
        let (keys, generators) = (settings.items("/mergeKeys"), settings.items("/generators"));
        if keys.is_empty() || generators.len() < 2 {
            return Err("a merge takes `mergeKeys`, and two generators or more".to_owned().into());
        }

        let mut base: Option<BTreeMap<String, Parameters>> = None;
        for generator in generators {
            let mut layer = BTreeMap::new();
            for parameters in self.run(generator, &Parameters::new())? {
                let key =
                    json!(Vec::from_iter(keys.iter().map(|key| parameters.get(key.as_str()?))))
                        .to_string();
                if layer.insert(key.clone(), parameters).is_some() {
                    return Err(format!(
                        "a generator of a merge gives the keys {key} twice; make them unique"
                    )
                    .into());
                }
            }
            let Some(base) = &mut base else {
                base = Some(layer);
                continue;
            };
            for (key, winner) in &layer {
                base.get_mut(key).into_iter().for_each(|it| merge(it, winner));
            }
        }
        Ok(base.unwrap_or_default().into_values().collect())
    }
}
