//! A part of user-data while it is unpacked, and where it is in the user's file.

use std::borrow::Cow;

use super::format::Format;
use crate::base::yaml::Value;
use crate::base::{Node, Position, Problem, Report, text};

#[derive(Clone, Default)]
pub struct Piece<'a> {
    pub bytes: Cow<'a, [u8]>,
    pub file: String,
    pub lines: Lines,
    /// What its wrapper says that it is.
    pub declared: Option<Format>,
    pub file_name: Option<String>,
    /// The `Merge-Type` header.
    pub merge_type: Option<String>,
    /// A mapping counts as cloud-config.
    pub header_optional: bool,
    /// The includes that led here.
    pub include_chain: Vec<String>,
    /// How many wrappers it was in.
    pub depth: usize,
}

impl Piece<'_> {
    /// Something that this piece holds, known in messages as `file`.
    pub fn inner<'b>(&self, file: String, bytes: impl Into<Cow<'b, [u8]>>) -> Piece<'b> {
        let (include_chain, depth) = (self.include_chain.clone(), self.depth + 1);
        Piece { bytes: bytes.into(), file, include_chain, depth, ..Piece::default() }
    }

    /// The same piece, unpacked or rendered.
    pub fn replaced(self, bytes: Vec<u8>) -> Self {
        Self { bytes: bytes.into(), depth: self.depth + 1, ..self }
    }

    pub fn text(&self, report: &mut Report) -> Option<Cow<'_, str>> {
        text::read(&self.bytes, report)
    }

    /// The name of a part whose lines are not lines of the file.
    pub fn part_name(&self, number: usize) -> String {
        format!("{} (part {number})", self.file)
    }
}

/// From a piece's lines to those of its file.
#[derive(Clone, Default)]
pub struct Lines {
    pub before: u32,
    /// For a template's output, the line that made each line.
    pub sources: Vec<u32>,
}

impl Lines {
    pub fn locate(&self, at: Position) -> Position {
        let source = self.sources.get(at.line.saturating_sub(1) as usize).or(self.sources.last());
        Position { line: source.unwrap_or(&at.line).saturating_add(self.before), ..at }
    }

    pub fn locate_problem(&self, problem: Problem) -> Problem {
        Problem { position: problem.position.map(|at| self.locate(at)), ..problem }
    }

    pub fn locate_tree(&self, node: &mut Node) {
        node.position = self.locate(node.position);
        match &mut node.value {
            Value::List(items) => items.iter_mut().for_each(|item| self.locate_tree(item)),
            Value::Map(entries) => {
                for entry in entries {
                    entry.position = self.locate(entry.position);
                    self.locate_tree(&mut entry.value);
                }
            }
            Value::Null | Value::Scalar(..) => {}
        }
    }
}

pub fn count_lines(bytes: &[u8]) -> u32 {
    u32::try_from(bytes.iter().filter(|byte| **byte == b'\n').count()).unwrap_or(u32::MAX)
}
