//! Standard output: styled in a terminal, plain in a pipe.

use std::fmt::Display;
use std::io::{self, IsTerminal};

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use serde::Serialize;

pub use crate::base::log::print;
use crate::base::one_line;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const RED: Style = AnsiColor::Red.on_default();

pub fn is_terminal() -> bool {
    io::stdout().is_terminal()
}

pub fn paint(style: Style, text: impl Display) -> String {
    let variable = |name: &str| std::env::var_os(name).unwrap_or_default();
    let colour = is_terminal() && variable("NO_COLOR").is_empty() && variable("TERM") != "dumb";
    if colour { format!("{style}{text}{style:#}") } else { text.to_string() }
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(&(serde_json::to_string_pretty(value)? + "\n"))
}

/// Two aligned columns. A terminal shows a repeated label once; a pipe has it on every line, for grep.
pub fn table(rows: &[(&str, String)]) -> String {
    let width = rows.iter().map(|(label, _)| label.len()).max().unwrap_or_default();
    let mut previous = "";
    let mut text = String::new();
    for (label, value) in rows {
        let shown = if *label == previous && is_terminal() { "" } else { label };
        text += &format!("{}  {}\n", paint(BOLD, format_args!("{shown:width$}")), one_line(value));
        previous = label;
    }
    text
}
