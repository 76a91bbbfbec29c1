//! Go templates, as a class's patches and names have them, and Argo CD's ApplicationSets.
//!
//! They come from pull requests, so every value that one touches is charged to a budget.

mod argo;
pub mod constraint;
mod sprig;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use gotmpl::parse::{CommandNode, Expr, ListNode, Node, Parser, PipeNode};
use gotmpl::{MissingKey, Template, TemplateError, Value as Go};
use serde_json::Value;

pub use self::argo::normalize;
use crate::text::yaml;

/// Upstream's limit on a patch's template.
const MAX_TEXT_BYTES: usize = 10_240;
const MAX_VALUE_BYTES: usize = 1 << 20;
const BUDGET_BYTES: usize = 8 << 20;
const MAX_ITERATIONS: u64 = 10_000;

/// Names that no template can spell, for the functions that are put into its pipelines.
const CHARGE: &str = "(charge)";
const SHOW: &str = "(show)";
const PLAIN: &str = "(plain)";
const FITTING: &str = "(fitting)";

const PRINTERS: [&str; 5] = ["print", "println", "html", "js", "urlquery"];
const OTHER_BUILTINS: &str = "and eq ge gt index le len lt ne not or printf slice";

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Failure {
    /// Go would fail too, or must not be let to try.
    #[error("{0}")]
    Wrong(String),
    #[error("it uses {0}, which Remuda lacks")]
    Unsupported(String),
}

fn too_costly() -> Failure {
    Failure::Wrong(format!(
        "its template makes over {MAX_ITERATIONS} rounds or 1 MiB of text; make it simpler"
    ))
}

/// The output, read as YAML.
pub fn value(text: &str, data: &Value) -> Result<Value, Failure> {
    let output = of_class(text, data, MissingKey::Invalid)?;
    let node = yaml::parse(&output).map_err(|_| {
        // Go's reader stops at the end of a quoted or bracketed value, whatever follows.
        if output.trim_start().starts_with(['\'', '"', '[', '{']) {
            Failure::Unsupported("a reading of YAML that is not well formed".to_owned())
        } else {
            Failure::Wrong("what its template writes is no YAML; correct that".to_owned())
        }
    })?;
    Ok(node.map(yaml::Node::into_value).unwrap_or_default())
}

pub fn name(text: &str, data: &Value) -> Result<String, Failure> {
    of_class(text, data, MissingKey::Error)
}

/// With Argo CD's functions. `is_strict` makes a missing key an error.
pub fn of_argo(text: &str, data: &Value, is_strict: bool) -> Result<String, Failure> {
    if text.len() > MAX_VALUE_BYTES {
        return Err(too_costly());
    }
    run(text, data, if is_strict { MissingKey::Error } else { MissingKey::Invalid }, argo::function)
}

/// As Go's `%v` writes it.
pub fn printed(value: &Value) -> String {
    if value.is_null() { "<nil>".to_owned() } else { sprig::text(&sprig::from_json(value)) }
}

/// Whether it may hand all the variables to a function, and so read one without naming it.
pub fn reads_everything(text: &str) -> bool {
    text.split(|letter: char| letter.is_whitespace() || "(){}|".contains(letter))
        .any(|word| word == "." || word == "$")
}

fn of_class(text: &str, data: &Value, missing_key: MissingKey) -> Result<String, Failure> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(Failure::Wrong(format!(
            "its template is over {MAX_TEXT_BYTES} bytes; split it"
        )));
    }
    run(text, data, missing_key, |name| Ok(Box::new(sprig::function(name)?)))
}

type Function = Box<dyn Fn(&[Go]) -> Result<Go, Failure> + Send + Sync>;

fn run(
    text: &str,
    data: &Value,
    missing_key: MissingKey,
    function: fn(&str) -> Result<Function, Failure>,
) -> Result<String, Failure> {
    let wrong = |error: TemplateError| Failure::Wrong(error.to_string());
    let (mut tree, defined) =
        Parser::new(text, "{{", "}}").and_then(Parser::parse).map_err(wrong)?;
    let mut called = BTreeSet::new();
    guard_list(&mut tree, &mut called);
    // They could call each other without end.
    if !defined.is_empty() {
        return Err(Failure::Unsupported("`define`".to_owned()));
    }

    let meter = Meter::default();
    let mut template = Template::new("").missing_key(missing_key).max_range_iters(MAX_ITERATIONS);
    called.retain(|name| {
        !PRINTERS.contains(&&**name) && !OTHER_BUILTINS.split(' ').any(|it| it == name)
    });
    for name in &called {
        template = template.func(name, meter.around(function(name)?));
    }
    let charged = meter.clone();
    template = template
        .func(CHARGE, meter.around(move |all: &[Go]| charged.charge(all)))
        .func(SHOW, meter.around(show))
        .func(PLAIN, meter.around(plain))
        .func(FITTING, meter.around(fitting));

    let mut output = Output::default();
    match template.add_parse_tree("main", tree).execute_template_fmt(
        &mut output,
        "main",
        &sprig::from_json(data),
    ) {
        Ok(()) => Ok(output.0),
        Err(TemplateError::RangeIterLimit | TemplateError::Write) => Err(too_costly()),
        Err(error) => Err(meter.with(|reading| reading.failure.take()).unwrap_or(wrong(error))),
    }
}

#[derive(Default)]
struct Output(String);

impl fmt::Write for Output {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 += text;
        if self.0.len() > MAX_VALUE_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}

#[derive(Clone, Default)]
struct Meter(Arc<Mutex<Reading>>);

#[derive(Default)]
struct Reading {
    spent: usize,
    /// The crate carries only text out of a function.
    failure: Option<Failure>,
}

impl Meter {
    fn with<T>(&self, work: impl FnOnce(&mut Reading) -> T) -> T {
        work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn around<F: Fn(&[Go]) -> Result<Go, Failure> + Send + Sync + 'static>(
        &self,
        function: F,
    ) -> impl Fn(&[Go]) -> gotmpl::Result<Go> + Send + Sync + use<F> {
        let meter = self.clone();
        move |arguments| {
            function(arguments).map_err(|failure| {
                meter.with(|reading| reading.failure = Some(failure));
                TemplateError::Exec(String::new())
            })
        }
    }

    fn charge(&self, values: &[Go]) -> Result<Go, Failure> {
        let value = values.first().cloned().unwrap_or(Go::Nil);
        let mut pending = vec![&value];
        let mut bytes = 0;
        while let Some(part) = pending.pop().filter(|_| bytes <= MAX_VALUE_BYTES) {
            bytes += 16 + part.as_str().map_or(0, str::len);
            match part {
                Go::List(items) => pending.extend(items.iter()),
                Go::Map(fields) => pending.extend(fields.values()),
                _ => {}
            }
        }

        let spent = self.with(|reading| {
            reading.spent += bytes;
            reading.spent
        });
        if bytes > MAX_VALUE_BYTES || spent > BUDGET_BYTES { Err(too_costly()) } else { Ok(value) }
    }
}

/// The crate writes 1e+06 as 1000000.
fn show(values: &[Go]) -> Result<Go, Failure> {
    Ok(match values.first() {
        None | Some(Go::Nil) => Go::Nil,
        Some(value) => Go::String(sprig::text(value).into()),
    })
}

/// Lets through what the crate's own functions print as Go's do.
fn plain(values: &[Go]) -> Result<Go, Failure> {
    let value = values.first().cloned().unwrap_or(Go::Nil);
    if sprig::text(&value) == value.to_string() {
        Ok(value)
    } else {
        Err(Failure::Unsupported("`print` on a very large or small number".to_owned()))
    }
}

/// The crate and Go spell their complaints about a verb differently.
fn fitting(values: &[Go]) -> Result<Go, Failure> {
    match values.first() {
        Some(text @ Go::String(output)) if !output.contains("%!") => Ok(text.clone()),
        _ => {
            Err(Failure::Unsupported("`printf` with a verb that does not fit its value".to_owned()))
        }
    }
}

fn guard_list(list: &mut ListNode, called: &mut BTreeSet<String>) {
    for node in &mut list.nodes {
        match node {
            Node::Action(action) => {
                guard_pipe(&mut action.pipe, called);
                if action.pipe.decl.is_empty() {
                    action.pipe.commands.push(call(&action.pipe, SHOW));
                }
            }
            Node::If(branch) | Node::Range(branch) | Node::With(branch) => {
                guard_pipe(&mut branch.pipe, called);
                for body in [&mut branch.body].into_iter().chain(&mut branch.else_body) {
                    guard_list(body, called);
                }
            }
            Node::List(inner) => guard_list(inner, called),
            Node::Template(_) => drop(called.insert("template".to_owned())),
            Node::Text(_) | Node::Define(_) | Node::Break(_) | Node::Continue(_) => {}
        }
    }
}

fn call(pipe: &PipeNode, name: &str) -> CommandNode {
    CommandNode { pos: pipe.pos, args: vec![Expr::Identifier(pipe.pos, name.into())] }
}

/// Passes every argument and every result through the meter.
fn guard_pipe(pipe: &mut PipeNode, called: &mut BTreeSet<String>) {
    for mut command in std::mem::take(&mut pipe.commands) {
        let prints = match &command.args[..] {
            [Expr::Identifier(_, name), Expr::String(_, format), ..] if name == "printf" => {
                format.contains("%v")
            }
            [Expr::Identifier(_, name), ..] => {
                name == "printf" || PRINTERS.contains(&name.as_str())
            }
            _ => false,
        };
        let checks: &[&str] = if prints { &[CHARGE, PLAIN] } else { &[CHARGE] };

        for (index, argument) in command.args.iter_mut().enumerate() {
            guard_expression(argument, called);
            if index > 0 && !matches!(argument, Expr::Nil(_)) {
                let source = CommandNode { pos: pipe.pos, args: vec![argument.clone()] };
                let commands =
                    [source].into_iter().chain(checks.iter().map(|it| call(pipe, it))).collect();
                let inner =
                    PipeNode { pos: pipe.pos, decl: Vec::new(), commands, is_assign: false };
                *argument = Expr::Pipe(pipe.pos, inner);
            }
        }
        if prints && !pipe.commands.is_empty() {
            pipe.commands.push(call(pipe, PLAIN));
        }
        let is_printf =
            matches!(&command.args[..], [Expr::Identifier(_, name), ..] if name == "printf");
        pipe.commands.push(command);
        pipe.commands.push(call(pipe, CHARGE));
        if is_printf {
            pipe.commands.push(call(pipe, FITTING));
        }
    }
}

fn guard_expression(expression: &mut Expr, called: &mut BTreeSet<String>) {
    match expression {
        Expr::Identifier(_, name) => drop(called.insert(name.to_string())),
        Expr::Pipe(_, pipe) => guard_pipe(pipe, called),
        Expr::Chain(_, inner, _) => guard_expression(inner, called),
        _ => {}
    }
}
