//! Jinja, set up as cloud-init sets it up, but bounded and with no silent gaps.

mod values;
mod variables;

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Error, ErrorKind, OutputSpan, OutputSpanKind, UndefinedBehavior};

use super::format::{self, Format};
use super::piece::{Lines, Piece, count_lines};
use super::{PLACEHOLDER_USED, Sources, UNRENDERED};
use crate::limits;
use crate::problem::{Position, Report};

/// The piece with its header removed and the rest rendered.
pub fn render<'a>(piece: Piece<'a>, sources: &Sources<'_>, report: &mut Report) -> Option<Piece<'a>> {
    let text = piece.text(report)?;
    let (first, rest) = text.trim_start().split_once('\n').unwrap_or((text.trim_start(), ""));
    let source = if format::is_template_header(first) { rest } else { &text };
    let skipped = count_lines(&text.as_bytes()[..text.len() - source.len()]);
    let at = |line: usize| Position::new(line + skipped as usize, 1);

    let (output, spans) = match evaluate(source, sources) {
        Ok(rendered) => rendered,
        Err(error) => {
            explain(&error, error.line().map(at), sources, report);
            return None;
        }
    };
    if output.len() > limits::DOCUMENT_BYTES {
        report.error(None, format!("the template's output is {}", limits::too_large()));
        return None;
    }
    if sources.unknown_variables {
        let is_guess = |span: &&OutputSpan| {
            output.get(span.output_range()).is_some_and(|it| it.to_lowercase().contains(values::PLACEHOLDER))
        };
        let lines: std::collections::BTreeSet<_> =
            spans.iter().filter(is_guess).map(OutputSpan::line).collect();
        lines.into_iter().for_each(|line| _ = report.note(at(line), PLACEHOLDER_USED));
    }
    let lines = Lines { before: piece.lines.before + skipped, sources: source_lines(&output, &spans) };
    let declared = piece.declared.filter(|format| *format != Format::Template);
    Some(Piece { lines, declared, ..piece.replaced(output.into_bytes()) })
}

fn evaluate(source: &str, sources: &Sources<'_>) -> Result<(String, Vec<OutputSpan>), Error> {
    let mut jinja = Environment::new();
    jinja.set_syntax(SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build()?);
    jinja.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    jinja.set_fuel(Some(limits::TEMPLATE_FUEL));
    // The library charges for a list only after printing it, and `[1] * 10**8` costs nothing to make.
    jinja.set_formatter(|out, state, value| {
        state.consume_fuel(value.as_object().and(value.len()).unwrap_or_default() as u64)?;
        minijinja::escape_formatter(out, state, value)
    });
    // This is what makes an error name the undefined variable.
    jinja.set_debug(true);
    let mut variables = values::Mapping::new(&variables::all(sources), sources.unknown_variables);
    variables.offer(jinja.globals());
    jinja.template_from_str(source)?.render_with_spans(minijinja::Value::from_object(variables))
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
fn explain(error: &Error, at: Option<Position>, sources: &Sources<'_>, report: &mut Report) {
    let detail = error.detail().unwrap_or_default();
    let undefined = detail.split_once("` is undefined").and_then(|(start, _)| start.rsplit_once('`'));
    match (error.kind(), undefined) {
        (ErrorKind::OutOfFuel, _) => {
            _ = report.error(at, "the template does more than the limit on its work")
        }
        (ErrorKind::SyntaxError, _) => report
            .error(at, format!("not valid Jinja: {detail}"))
            .hint("put text that is not meant for Jinja between `{% raw %}` and `{% endraw %}`"),
        (ErrorKind::UnknownFilter | ErrorKind::UnknownTest | ErrorKind::UnknownFunction, _) => {
            report.error(at, format!("the template failed: {detail}"));
        }
        (_, Some((_, name))) => report
            .error(at, format!("the template variable {} is undefined", crate::text::quote(name)))
            .hint("check its name, or add `| default(...)`"),
        // The placeholder may be to blame.
        _ if sources.unknown_variables && !detail.contains("too large") => {
            report.note(at, UNRENDERED);
        }
        (ErrorKind::UnknownMethod, _) => _ = report.error(at, format!("the template failed: {detail}")),
        (_, None) if detail.contains("too large") || detail.contains("too many") => {
            report.error(at, "the template makes a value larger than the limit");
        }
        (kind, None) => _ = report.error(at, format!("the template failed: {kind}")),
    }
}
