//! What is wrong with an input, and where.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::text;

/// A place in a text file, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

impl Position {
    pub const START: Self = Self { line: 1, column: 1 };

    pub fn new(line: usize, column: usize) -> Self {
        let narrow = |n: usize| u32::try_from(n).unwrap_or(u32::MAX);
        Self { line: narrow(line), column: narrow(column) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// A repair or a choice that lost nothing. It is only logged.
    Note,
    /// Part of the input was not applied. The status becomes `degraded`.
    Warning,
    /// The input cannot be used. The step that needs it fails.
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub severity: Severity,
    pub file: String,
    pub position: Option<Position>,
    pub message: String,
    /// A likely fix.
    pub hint: Option<String>,
    /// The one part of the input that it spoils, if the rest can do without.
    #[serde(skip)]
    pub subject: Option<String>,
}

impl Problem {
    pub fn hint(&mut self, hint: impl Into<String>) {
        self.hint = Some(hint.into());
    }

    pub fn about(&mut self, subject: impl fmt::Display) -> &mut Self {
        self.subject = Some(subject.to_string());
        self
    }
}

/// `FILE:LINE:COL: cause; fix`, on one line whatever the input held.
impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", text::one_line(&self.file))?;
        if let Some(Position { line, column }) = self.position {
            write!(f, ":{line}:{column}")?;
        }
        write!(f, ": {}", text::one_line(&self.message))?;
        match &self.hint {
            Some(hint) => write!(f, "; {}", text::one_line(hint)),
            None => Ok(()),
        }
    }
}

/// Collects the problems of one file, so that a parser can go on after the first.
#[derive(Clone, Debug)]
pub struct Report {
    file: String,
    problems: Vec<Problem>,
}

impl Report {
    pub fn new(file: impl Into<String>) -> Self {
        Self { file: file.into(), problems: Vec::new() }
    }

    pub fn file(&self) -> &str {
        &self.file
    }

    pub fn note(&mut self, at: impl Into<Option<Position>>, message: impl Into<String>) -> &mut Problem {
        self.add(Severity::Note, at, message)
    }

    pub fn warn(&mut self, at: impl Into<Option<Position>>, message: impl Into<String>) -> &mut Problem {
        self.add(Severity::Warning, at, message)
    }

    pub fn error(&mut self, at: impl Into<Option<Position>>, message: impl Into<String>) -> &mut Problem {
        self.add(Severity::Error, at, message)
    }

    pub fn add(
        &mut self,
        severity: Severity,
        at: impl Into<Option<Position>>,
        message: impl Into<String>,
    ) -> &mut Problem {
        self.problems.push_mut(Problem {
            severity,
            file: self.file.clone(),
            position: at.into(),
            message: message.into(),
            hint: None,
            subject: None,
        })
    }

    /// Makes this the subject of all but the first `earlier` problems.
    pub fn blame(&mut self, earlier: usize, subject: impl fmt::Display) {
        self.problems.iter_mut().skip(earlier).for_each(|problem| _ = problem.about(&subject));
    }

    pub fn extend(&mut self, problems: impl IntoIterator<Item = Problem>) {
        self.problems.extend(problems);
    }

    pub fn has_errors(&self) -> bool {
        has_errors(&self.problems)
    }

    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    pub fn into_problems(self) -> Vec<Problem> {
        self.problems
    }
}

pub fn has_errors(problems: &[Problem]) -> bool {
    problems.iter().any(|problem| problem.severity == Severity::Error)
}

/// The known word that `typed` is most likely a typo of.
pub fn closest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if typed.len() > 64 {
        return None;
    }
    let typed = typed.to_ascii_lowercase();
    let most_edits = |word: &str| (word.len() / 4).clamp(1, 3);
    known
        .into_iter()
        // The distance is costly, and is never less than this.
        .filter(|word| word.chars().count().abs_diff(typed.chars().count()) <= most_edits(word))
        .map(|word| (strsim::damerau_levenshtein(&typed, &word.to_ascii_lowercase()), word))
        .filter(|(distance, word)| (1..=most_edits(word)).contains(distance) && starts_alike(&typed, word))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, word)| word)
}

/// Another beginning makes another word, often the opposite one. A slip drops the first letter, or swaps two.
fn starts_alike(typed: &str, word: &str) -> bool {
    match (typed.as_bytes(), word.to_ascii_lowercase().as_bytes()) {
        (typed, [_, rest @ ..]) if typed == rest => true,
        ([a, b, ..], [c, d, ..]) if (a, b) == (d, c) => true,
        (typed, word) => typed.first() == word.first(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_problem_prints_on_one_line() {
        let mut report = Report::new("meta-data");
        report.warn(Position::new(2, 7), "bad `a\nb`").hint("remove it");
        assert_eq!(report.problems()[0].to_string(), r"meta-data:2:7: bad `a\nb`; remove it");
    }

    #[test]
    fn only_near_misses_are_suggested() {
        let known = ["write_files", "runcmd"];
        assert_eq!(closest("write_file", known), Some("write_files"));
        assert_eq!(closest("snap", known), None);
    }
}
