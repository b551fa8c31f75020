//! sshd's wildcards, in names and in paths.

use crate::system::Root;

enum Token {
    Star,
    /// One character that is, or is not, in one of these ranges.
    One {
        is_negated: bool,
        ranges: Vec<(char, char)>,
    },
}

/// Whether one of `names` is in a list such as `a*,!ab`, and none is shut out by it.
pub fn is_listed(list: &str, names: &[String]) -> bool {
    let has = |pattern: &str| names.iter().any(|name| matches(&tokens(pattern, false), name));
    let (refused, allowed): (Vec<&str>, Vec<&str>) = list.split(',').partition(|it| it.starts_with('!'));
    allowed.into_iter().any(has) && !refused.into_iter().any(|pattern| has(&pattern[1..]))
}

/// The paths that an absolute pattern stands for, in the order of `glob(3)`.
pub fn files(root: &Root, pattern: &str) -> Vec<String> {
    let mut paths = vec![String::new()];
    for part in pattern.split('/').filter(|part| !part.is_empty()) {
        let tokens = tokens(part, true);
        let beneath = |folder: &String| {
            let mut names = vec![part.to_owned()];
            if part.contains(['*', '?', '[']) {
                names = root.list(format!("{folder}/"));
                names.retain(|name| {
                    (part.starts_with('.') || !name.starts_with('.')) && matches(&tokens, name)
                });
            }
            names.into_iter().map(|name| format!("{folder}/{name}")).collect::<Vec<_>>()
        };
        paths = paths.iter().flat_map(beneath).collect();
    }
    paths.sort();
    paths
}

fn tokens(pattern: &str, has_classes: bool) -> Vec<Token> {
    let (mut tokens, mut rest) = (Vec::new(), pattern.chars());
    while let Some(c) = rest.next() {
        let class = rest.as_str().split_once(']').filter(|_| c == '[' && has_classes);
        tokens.push(match (c, class) {
            ('*', _) => Token::Star,
            ('?', _) => Token::One { is_negated: true, ranges: Vec::new() },
            (_, Some((class, after))) => {
                rest = after.chars();
                let members = class.strip_prefix(['!', '^']);
                Token::One { is_negated: members.is_some(), ranges: ranges(members.unwrap_or(class)) }
            }
            _ => Token::One { is_negated: false, ranges: vec![(c, c)] },
        });
    }
    tokens
}

fn ranges(class: &str) -> Vec<(char, char)> {
    let chars: Vec<char> = class.chars().collect();
    let (mut ranges, mut rest) = (Vec::new(), chars.as_slice());
    loop {
        rest = match rest {
            [first, '-', last, rest @ ..] => {
                ranges.push((*first, *last));
                rest
            }
            [only, rest @ ..] => {
                ranges.push((*only, *only));
                rest
            }
            [] => return ranges,
        };
    }
}

fn matches(tokens: &[Token], name: &str) -> bool {
    let name: Vec<char> = name.chars().collect();
    // The lengths of the beginnings of the name that the tokens so far can stand for, shortest first.
    let mut ends = vec![0];
    for token in tokens {
        ends = match token {
            Token::Star => ends.first().map(|first| (*first..=name.len()).collect()).unwrap_or_default(),
            Token::One { is_negated, ranges } => {
                let fits =
                    |c: &char| ranges.iter().any(|(first, last)| (first..=last).contains(&c)) != *is_negated;
                ends.into_iter().filter(|end| name.get(*end).is_some_and(fits)).map(|end| end + 1).collect()
            }
        };
    }
    ends.last() == Some(&name.len())
}
