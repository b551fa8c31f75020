//! dhclient's lease file: `lease { statement; ... }` blocks, oldest first.

use std::iter;
use std::net::Ipv4Addr;
use std::time::{Duration, SystemTime};

use super::Wanted;
use super::formats::colon_hex;

enum Token<'a> {
    Word(&'a [u8]),
    Quoted(Vec<u8>),
    Mark(u8),
}

/// From the last complete lease that has it and has not expired.
pub fn address(wanted: Wanted, mut file: &[u8], now: SystemTime) -> Option<Ipv4Addr> {
    let (mut found, mut address, mut expired) = (None, None, false);
    let mut statement = Vec::new();
    for token in iter::from_fn(|| next_token(&mut file)) {
        match token {
            Token::Mark(b'{') => (address, expired) = (None, false),
            Token::Mark(b'}') => found = address.take().filter(|_| !expired).or(found),
            Token::Mark(_) => match &statement[..] {
                [Token::Word(b"option"), Token::Word(b"unknown-245" | b"option-245"), value]
                    if wanted == Wanted::Wireserver =>
                {
                    address = four_bytes(value);
                }
                [Token::Word(b"option"), Token::Word(b"dhcp-server-identifier"), Token::Word(value)]
                    if wanted == Wanted::Server =>
                {
                    address = String::from_utf8_lossy(value).parse().ok();
                }
                [Token::Word(b"expire"), when @ ..] => expired = time(when).is_some_and(|end| end <= now),
                _ => {}
            },
            part => {
                // No statement of interest is this long.
                if statement.len() < 8 {
                    statement.push(part);
                }
                continue;
            }
        }
        statement.clear();
    }
    found
}

fn four_bytes(value: &Token) -> Option<Ipv4Addr> {
    match value {
        Token::Word(word) => colon_hex(str::from_utf8(word).ok()?),
        // Written so when all four are printable.
        Token::Quoted(bytes) => <[u8; 4]>::try_from(&bytes[..]).ok().map(Ipv4Addr::from),
        Token::Mark(_) => None,
    }
}

/// `epoch 1700000000`, or `2 2023/11/14 22:13:20` in UTC. `never` is no time.
fn time(words: &[Token]) -> Option<SystemTime> {
    let text = String::from_utf8_lossy;
    match words {
        [Token::Word(b"epoch"), Token::Word(seconds)] => {
            SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(text(seconds).parse().ok()?))
        }
        [_weekday, Token::Word(date), Token::Word(time)] if date.is_ascii() && time.is_ascii() => {
            humantime::parse_rfc3339_weak(&format!("{} {}", text(date).replace('/', "-"), text(time))).ok()
        }
        _ => None,
    }
}

fn next_token<'a>(rest: &mut &'a [u8]) -> Option<Token<'a>> {
    loop {
        *rest = rest.trim_ascii_start();
        match *rest.first()? {
            b'#' => _ = take_until(rest, |byte| byte == b'\n'),
            b'"' => return quoted(rest).map(Token::Quoted),
            b'{' | b'}' | b';' => return rest.split_off_first().copied().map(Token::Mark),
            _ => {
                let ends_word = |byte: u8| byte.is_ascii_whitespace() || b"{};\"#".contains(&byte);
                return Some(Token::Word(take_until(rest, ends_word)));
            }
        }
    }
}

fn take_until<'a>(rest: &mut &'a [u8], ends: impl Fn(u8) -> bool) -> &'a [u8] {
    let taken;
    (taken, *rest) = rest.split_at(rest.iter().position(|&byte| ends(byte)).unwrap_or(rest.len()));
    taken
}

fn quoted(rest: &mut &[u8]) -> Option<Vec<u8>> {
    rest.split_off_first();
    let mut bytes = Vec::new();
    loop {
        let byte;
        (byte, *rest) = match *rest {
            [] => return None,
            [b'"', after @ ..] => {
                *rest = after;
                return Some(bytes);
            }
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', after @ ..] => {
                ((a - b'0') * 64 + (b - b'0') * 8 + (c - b'0'), after)
            }
            [b'\\', byte, after @ ..] | [byte, after @ ..] => (*byte, after),
        };
        bytes.push(byte);
    }
}
