//! Writes a document so that it reads back the same, with each scalar as typed as it was.

use super::{Entry, Node, Style, Value};

pub fn write(node: &Node) -> String {
    format!("{}\n", value(node, "").trim_start_matches([' ', '\n']))
}

/// What follows a `key:` or a `-`. Any further line begins with `indent`.
fn value(node: &Node, indent: &str) -> String {
    let deeper = format!("{indent}  ");
    match &node.value {
        Value::Null => " null".into(),
        Value::List(items) if items.is_empty() => " []".into(),
        Value::Map(entries) if entries.is_empty() => " {}".into(),
        Value::List(items) => {
            let item =
                |item: &Node| format!("\n{indent}- {}", value(item, &deeper).trim_start_matches([' ', '\n']));
            items.iter().map(item).collect()
        }
        Value::Map(entries) => {
            let entry = |it: &Entry| format!("\n{indent}{}:{}", word(&it.key), value(&it.value, &deeper));
            entries.iter().map(entry).collect()
        }
        Value::Scalar(text, Style::Plain) => format!(" {}", word(text)),
        Value::Scalar(text, Style::Binary) => format!(" !!binary {}", quoted(text)),
        Value::Scalar(text, Style::Quoted) => {
            format!(" {}", block(text, indent).unwrap_or_else(|| quoted(text)))
        }
    }
}

fn word(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_alphanumeric() || "/_$+(.".contains(c))
        || text.strip_prefix(['-', '~']).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_graphic()));
    let is_cut = text.contains(": ") || text.contains(" #") || text.ends_with([':', ' ']);
    let is_marker = text.starts_with("---") || text.starts_with("...") || text.eq_ignore_ascii_case("null");
    if is_plain && !is_cut && !is_marker && text.chars().all(is_printable) {
        text.into()
    } else {
        quoted(text)
    }
}

/// Files and scripts are easier to read line by line.
fn block(text: &str, indent: &str) -> Option<String> {
    let lines = text.strip_suffix('\n')?;
    let is_simple = !lines.is_empty() && lines.trim() == lines && !indent.is_empty();
    (is_simple && lines.chars().all(|c| is_printable(c) || c == '\n' || c == '\t'))
        .then(|| lines.lines().fold("|".to_owned(), |text, line| text + "\n" + indent + line))
}

fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' | '\n' | '\t' => c.escape_default().to_string(),
        _ if is_printable(c) => c.to_string(),
        _ => format!("\\u{:04x}", u32::from(c)),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn is_printable(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

#[cfg(test)]
mod tests {
    use super::super::parse_or_null;
    use super::*;

    #[test]
    fn a_document_reads_back_the_same() {
        let text = r#"{a: [0644, '0644', yes, 'yes', -1, null, [], {}, [x, [y]], {k: v, l: [m]}, echo a#b, !!binary aGk=],
            'b: c': "x\n\n\ty \n# z\n", 'null': [" lead\n", "two\n\n", "a\nb", "\e[0m\u2028é\\\"", "", "l\nm\n"], '': {n: {o: p}}}"#;
        let node = parse_or_null(text.as_bytes());
        assert_eq!(node.entries().map(<[_]>::len), Some(4));
        assert_eq!(parse_or_null(write(&node).as_bytes()), node, "{}", write(&node));
    }
}
