//! Gives the library's operators Python's meaning, by routing their operands through filters of ours.
//!
//! | Written | Becomes | So that |
//! |---|---|---|
//! | `a % b` | `(a)\|_percent(b)` | Text is formatted |
//! | `a == b`, `!=`, `in` | `(a)\|_compared == (b)\|_compared` | A missing key may be tested |
//! | `name = a` | `name = (a)\|_changeable` | A list or mapping can be changed in place |
//! | `do a` | `set _ = a` | It takes any expression |
//!
//! No line moves, so positions stay true.

use minijinja::Error;
use minijinja::machinery::{Token, tokenize};
use minijinja::syntax::SyntaxConfig;

/// How much of an expression an operator takes on either side, from the most to the least.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Reach {
    Assignment,
    Comparison,
    Product,
}

/// The operands that are being read within one pair of brackets, by [`Reach`].
#[derive(Default)]
struct Operands {
    starts: [Option<usize>; 3],
    /// What is to follow each, if it is to be wrapped.
    endings: [Option<&'static str>; 2],
    is_right_of_percent: bool,
}

#[derive(Default)]
struct Rewriter {
    /// Each replaces so many bytes at an offset.
    edits: Vec<(usize, usize, &'static str)>,
    current: Operands,
    outer: Vec<Operands>,
    /// Where the last token ended.
    end: usize,
}

pub fn rewrite(source: &str, syntax: SyntaxConfig) -> Result<String, Error> {
    let mut tokens = tokenize(source, false, syntax).peekable();
    let mut rewriter = Rewriter::default();
    let (mut previous, mut statement) = (Token::BlockEnd, "");
    // A name after `.`, `|` or `is` is no keyword, and a `-` after an operand is no sign.
    let (mut expects_name, mut after_operand) = (false, false);
    while let Some((token, span)) = tokens.next().transpose()? {
        let (start, end) = (span.start_offset as usize, span.end_offset as usize);
        let is_outermost = rewriter.outer.is_empty();
        let mut is_operand = false;
        match token {
            Token::TemplateData(_) | Token::BlockStart | Token::VariableStart => statement = "",
            Token::Ident("do") if matches!(previous, Token::BlockStart) => {
                rewriter.replace(start, end, "set _do =")
            }
            Token::Ident(name) if matches!(previous, Token::BlockStart) => statement = name,
            Token::Ident(_) | Token::Eq | Token::Ne if expects_name => is_operand = true,
            Token::Ident("in") if statement == "for" && is_outermost => {
                statement = "";
                rewriter.finish(Reach::Comparison);
            }
            Token::Ident("not") if matches!(tokens.peek(), Some(Ok((Token::Ident("in"), _)))) => {
                rewriter.compare()
            }
            Token::Eq | Token::Ne | Token::Ident("in") => rewriter.compare(),
            Token::Ident("and" | "or" | "not" | "if" | "else" | "recursive") => {
                rewriter.finish(Reach::Comparison)
            }
            // Jinja2 lets a statement end in a colon, as in Python.
            Token::Colon if matches!(tokens.peek(), Some(Ok((Token::BlockEnd, _)))) => {
                rewriter.finish(Reach::Assignment);
                rewriter.replace(start, end, "");
            }
            Token::Lt | Token::Lte | Token::Gt | Token::Gte | Token::Colon => {
                rewriter.finish(Reach::Comparison)
            }
            // In `set`, commas make one tuple.
            Token::Comma if statement == "set" && is_outermost => rewriter.finish(Reach::Comparison),
            Token::Comma | Token::BlockEnd | Token::VariableEnd => rewriter.finish(Reach::Assignment),
            Token::Assign => {
                rewriter.finish(Reach::Assignment);
                rewriter.current.endings[Reach::Assignment as usize] = Some(")|_changeable");
            }
            Token::Plus | Token::Tilde => rewriter.finish(Reach::Product),
            Token::Minus if after_operand => rewriter.finish(Reach::Product),
            Token::Mul | Token::Div | Token::FloorDiv => rewriter.finish_percent(),
            Token::Mod => rewriter.percent(start, end),
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => {
                rewriter.operand(start);
                rewriter.outer.push(std::mem::take(&mut rewriter.current));
            }
            Token::ParenClose | Token::BracketClose | Token::BraceClose => {
                rewriter.finish(Reach::Assignment);
                rewriter.current = rewriter.outer.pop().unwrap_or_default();
                is_operand = true;
            }
            _ => {
                rewriter.operand(start);
                is_operand = !matches!(token, Token::Minus | Token::Pow);
            }
        }
        expects_name = match token {
            Token::Dot | Token::Pipe => true,
            Token::Ident("is") => !expects_name,
            Token::Ident("not") => expects_name,
            _ => false,
        };
        (previous, after_operand, rewriter.end) = (token, is_operand, end);
    }
    Ok(rewriter.apply(source))
}

impl Rewriter {
    fn operand(&mut self, start: usize) {
        self.current.starts.iter_mut().for_each(|first| _ = first.get_or_insert(start));
    }

    fn replace(&mut self, start: usize, end: usize, text: &'static str) {
        self.edits.push((start, end - start, text));
    }

    /// Ends the operands that an operator of this reach cannot be part of.
    fn finish(&mut self, reach: Reach) {
        self.finish_percent();
        for level in (reach as usize..=Reach::Product as usize).rev() {
            let ending = self.current.endings.get_mut(level).and_then(Option::take);
            if let Some((start, ending)) = self.current.starts[level].take().zip(ending) {
                self.edits.extend([(start, 0, "("), (self.end, 0, ending)]);
            }
        }
    }

    fn compare(&mut self) {
        const ENDING: Option<&str> = Some(")|_compared");
        self.current.endings[Reach::Comparison as usize] = ENDING;
        self.finish(Reach::Comparison);
        self.current.endings[Reach::Comparison as usize] = ENDING;
    }

    fn percent(&mut self, start: usize, end: usize) {
        self.finish_percent();
        if let Some(left) = self.current.starts[Reach::Product as usize] {
            self.edits.push((left, 0, "("));
            self.replace(start, end, ")|_percent(");
            self.current.is_right_of_percent = true;
        }
    }

    fn finish_percent(&mut self) {
        if std::mem::take(&mut self.current.is_right_of_percent) {
            self.edits.push((self.end, 0, ")"));
        }
    }

    fn apply(mut self, source: &str) -> String {
        self.edits.sort_by_key(|(at, ..)| *at);
        let (mut rewritten, mut copied) = (String::new(), 0);
        for (at, length, text) in self.edits {
            rewritten.extend([source.get(copied..at).unwrap_or_default(), text]);
            copied = at + length;
        }
        rewritten + source.get(copied..).unwrap_or_default()
    }
}
