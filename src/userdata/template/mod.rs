//! Jinja, set up as cloud-init sets it up, but bounded and with no silent gaps.

mod arguments;
pub mod child;
mod collections;
mod filters;
mod layout;
mod rewrite;
mod strings;
mod values;
pub mod variables;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use minijinja::UndefinedBehavior::{SemiStrict, Strict};
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Error, ErrorKind, OutputSpan, OutputSpanKind, State, Value};
use nix::time::ClockId;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use super::format::{self, Format};
use super::piece::{Lines, Piece, count_lines};
use super::{PLACEHOLDER_USED, Sources, UNRENDERED};
use crate::base::{Position, Problem, Report, limits};
pub use values::PLACEHOLDER;

const OVER_LIMIT: &str = "the template goes past the limit on time or memory";

/// What templates have cost so far. Time counts too, as a failed one does not say what fuel it used.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Work {
    fuel: u64,
    time: Duration,
}

#[derive(Default, Serialize, Deserialize)]
struct Job {
    /// By the templates before it.
    spent: Work,
    source: String,
    /// The lines of the piece that come before `source`.
    header_lines: u32,
    variables: Map<String, Json>,
    unknown_variables: bool,
    /// Even to test an undefined name is an error.
    is_strict: bool,
}

#[derive(Serialize, Deserialize)]
struct Outcome {
    /// The text, and the template's line for each of its lines.
    rendered: Option<(String, Vec<u32>)>,
    problems: Vec<Problem>,
    /// With this one.
    spent: Work,
}

/// The piece with its header removed and the rest rendered.
pub fn render<'a>(
    piece: Piece<'a>,
    sources: &Sources<'_>,
    spent: &mut Work,
    report: &mut Report,
) -> Option<Piece<'a>> {
    let text = piece.text(report)?;
    let (first, rest) = text.trim_start().split_once('\n').unwrap_or((text.trim_start(), ""));
    let source = if format::is_template_header(first) { rest } else { &text };
    let header_lines = count_lines(&text.as_bytes()[..text.len() - source.len()]);
    let job = Job {
        spent: *spent,
        source: source.to_owned(),
        header_lines,
        variables: variables::all(sources, source),
        unknown_variables: sources.unknown_variables,
        is_strict: false,
    };
    let Some(Outcome { rendered, problems, spent: now }) = child::run(&job) else {
        spent.time = limits::TEMPLATE_TIME;
        report.error(None, OVER_LIMIT);
        return None;
    };
    *spent = now;
    for problem in problems {
        report.add(problem.severity, problem.position, problem.message).hint = problem.hint;
    }
    let (output, sources) = rendered?;
    let lines = Lines { before: piece.lines.before + header_lines, sources };
    let declared = piece.declared.filter(|format| *format != Format::Template);
    Some(Piece { lines, declared, ..piece.replaced(output.into_bytes()) })
}

/// Renders a template that is not user-data. `None` on any error, such as any use of an undefined name.
pub fn fill(source: &str, variables: Map<String, Json>) -> Option<String> {
    let job = Job { source: source.to_owned(), variables, is_strict: true, ..Job::default() };
    child::run(&job)?.rendered.map(|(text, _)| text)
}

impl Job {
    fn run(&self) -> Outcome {
        // An error holds the template's values, so it has to be freed on the deep stack too.
        on_deep_stack(|| {
            let clock = || ClockId::CLOCK_THREAD_CPUTIME_ID.now().map(Duration::from).unwrap_or_default();
            let (mut report, mut spent, start) = (Report::new(""), self.spent, clock());
            let rendered = self.render(&mut spent.fuel, &mut report);
            spent.time += clock().saturating_sub(start);
            Outcome { rendered, problems: report.into_problems(), spent }
        })
    }

    fn render(&self, fuel: &mut u64, report: &mut Report) -> Option<(String, Vec<u32>)> {
        let (mut output, spans) = evaluate(self, fuel).map_err(|error| explain(&error, self, report)).ok()?;
        let lines = source_lines(&output, &spans);
        output.pop();
        if output.len() > limits::DOCUMENT_BYTES {
            report.error(None, format!("the template's output is {}", limits::too_large()));
            return None;
        }
        if self.unknown_variables {
            let is_guess = |span: &&OutputSpan| {
                output.get(span.output_range()).is_some_and(|it| it.to_lowercase().contains(PLACEHOLDER))
            };
            let lines: BTreeSet<_> = spans.iter().filter(is_guess).map(OutputSpan::line).collect();
            lines.into_iter().for_each(|line| _ = report.note(self.position(line), PLACEHOLDER_USED));
        }
        Some((output, lines))
    }

    fn position(&self, line: usize) -> Position {
        Position::new(line + self.header_lines as usize, 1)
    }
}

/// A loop can nest a list as deep as its fuel lasts, and freeing that recurses. Unused stack costs no memory.
fn on_deep_stack<T: Send>(work: impl Fn() -> T + Sync) -> T {
    std::thread::scope(|scope| {
        match std::thread::Builder::new().stack_size(256 << 20).spawn_scoped(scope, &work) {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(_) => work(),
        }
    })
}

/// The output has one character too many, which keeps the template's end apart from what is added.
fn evaluate(job: &Job, fuel: &mut u64) -> Result<(String, Vec<OutputSpan>), Error> {
    let syntax = SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build()?;
    // Only a running template can be asked for its fuel.
    let source = rewrite::rewrite(&job.source, syntax.clone())? + ".{% do _report_fuel() %}";
    let (mut jinja, used) = (Environment::new(), Arc::new(AtomicU64::new(0)));
    let meter = Arc::clone(&used);
    jinja.add_function("_report_fuel", move |state: &State<'_, '_>| {
        meter.fetch_max(state.fuel_levels().unwrap_or_default().0, Ordering::Relaxed);
    });
    jinja.set_syntax(syntax);
    jinja.set_undefined_behavior(if job.is_strict { Strict } else { SemiStrict });
    jinja.set_fuel(Some(limits::TEMPLATE_FUEL.saturating_sub(*fuel)));
    jinja.set_formatter(|out, state, value| {
        values::charge(state, value, 0)?;
        minijinja::escape_formatter(out, state, value)
    });
    filters::add_to(&mut jinja);
    // This is what makes an error name the undefined variable.
    jinja.set_debug(true);
    let mut variables = values::mapping(&job.variables, job.unknown_variables);
    // A placeholder must not hide these.
    variables.aliases.extend(jinja.globals().map(|(name, value)| (name.into(), value)));
    // A syntax error is best told in the words that the user wrote.
    let as_written = |error| jinja.template_from_str(&job.source).err().unwrap_or(error);
    let template = jinja.template_from_str(&source).map_err(as_written)?;
    let rendered = template.render_with_spans(Value::from_object(variables));
    *fuel += used.load(Ordering::Relaxed);
    rendered
}

/// For each line of the output, the template's line that began it. Never empty.
fn source_lines(output: &str, spans: &[OutputSpan]) -> Vec<u32> {
    let (mut lines, mut at_line_start) = (Vec::new(), true);
    for span in spans {
        let mut line = u32::try_from(span.line()).unwrap_or(u32::MAX);
        for stretch in output.get(span.output_range()).unwrap_or_default().split_inclusive('\n') {
            if at_line_start {
                lines.push(line);
            }
            at_line_start = stretch.ends_with('\n');
            line = line.saturating_add((span.kind() == OutputSpanKind::Raw).into());
        }
    }
    lines.push(lines.last().map_or(1, |last| last.saturating_add(1)));
    lines
}

/// Gives the library's detail only for the kinds of error where it holds names, and no values.
fn explain(error: &Error, job: &Job, report: &mut Report) {
    let (detail, at) = (error.detail().unwrap_or_default(), error.line().map(|line| job.position(line)));
    let undefined = detail.split_once("` is undefined").and_then(|(start, _)| start.rsplit_once('`'));
    match (error.kind(), undefined) {
        (ErrorKind::OutOfFuel, _) => {
            _ = report.error(at, "the templates together do more than the limit on their work")
        }
        (ErrorKind::SyntaxError, _) => report
            .error(at, format!("not valid Jinja: {detail}"))
            .hint("put text that is not meant for Jinja between `{% raw %}` and `{% endraw %}`"),
        (ErrorKind::UnknownFilter | ErrorKind::UnknownTest | ErrorKind::UnknownFunction, _) => {
            report.error(at, format!("the template failed: {detail}"));
        }
        (_, Some((_, name))) => report
            .error(at, format!("the template variable {} is undefined", crate::base::quote(name)))
            .hint("check its name, or add `| default(...)`"),
        _ if ["too large", "too many", "recursion limit"].iter().any(|words| detail.contains(words)) => {
            report.error(at, "the template goes past the limit on size or nesting");
        }
        // The placeholder may be to blame.
        _ if job.unknown_variables => {
            report.note(at, UNRENDERED);
        }
        (ErrorKind::UnknownMethod, _) => _ = report.error(at, format!("the template failed: {detail}")),
        (kind, None) => _ = report.error(at, format!("the template failed: {kind}")),
    }
}
