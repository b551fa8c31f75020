//! Tells a document from what a proxy, a captive portal or a server that is starting sends in its place.

use super::retry::{Again, Failure};

/// The pauses between this many tries come to about 6 s.
const BRIEF_TRIES: u32 = 8;
const PARTIAL: Option<u16> = Some(206);
/// No format of ours starts with one of these.
const TAGS: [&str; 12] =
    ["!doctype", "html", "head", "body", "title", "meta", "script", "style", "h1", "div", "center", "p"];

/// Turns a web page into a failed request, and bounds the tries for it and for a partial reply.
pub struct Screen {
    tries_left: u32,
}

impl Screen {
    /// For the document without which there is no instance.
    pub fn until_deadline() -> Self {
        Self { tries_left: u32::MAX }
    }

    /// For a document that must not hold up the login.
    pub fn brief() -> Self {
        Self { tries_left: BRIEF_TRIES }
    }

    pub fn check(&mut self, outcome: Result<Vec<u8>, Failure>) -> Result<Vec<u8>, Failure> {
        let failure = match outcome {
            Ok(body) if is_page(&body) => {
                Failure { status: Some(200), ..Failure::transient("the reply is an HTML page") }
            }
            Err(failure) if failure.status == PARTIAL => failure,
            other => return other,
        };
        self.tries_left = self.tries_left.saturating_sub(1);
        Err(if self.tries_left == 0 { Failure { again: Again::Never, ..failure } } else { failure })
    }
}

/// A reply that states no length can be cut off unnoticed. A [`Screen`] counts this as a partial one.
pub fn whole_json(body: Vec<u8>) -> Result<Vec<u8>, Failure> {
    if is_page(&body) || serde_json::from_slice::<serde::de::IgnoredAny>(&body).is_ok() {
        return Ok(body);
    }
    Err(Failure { status: PARTIAL, ..Failure::transient("the reply is not whole JSON") })
}

/// By content: many servers call everything that they make `text/html`.
fn is_page(body: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&body[..body.len().min(4096)]).to_ascii_lowercase();
    let mut rest = start.trim_start_matches('\u{feff}').trim_start();
    while let Some(end) = [("<?xml", "?>"), ("<!--", "-->")].iter().find(|(open, _)| rest.starts_with(open)) {
        let Some((_, after)) = rest.split_once(end.1) else { return true };
        rest = after.trim_start();
    }
    let tag = rest.strip_prefix('<').and_then(|tag| tag.split(['>', '/', ' ', '\t', '\r', '\n']).next());
    tag.is_some_and(|tag| TAGS.contains(&tag))
}

#[cfg(test)]
mod tests {
    use super::is_page;

    #[test]
    fn only_the_start_makes_a_page() {
        for page in
            ["\u{feff}\n<!DOCTYPE HTML>", "<?xml version='1.0'?>\n<!-- a --><html\n>", "<H1>Wait</H1>"]
        {
            assert!(is_page(page.as_bytes()), "{page}");
        }
        for document in ["", "<<: {a: b}", "<powershell>", "#!/bin/sh\necho '<html>'", "<?xml?><Settings/>"] {
            assert!(!is_page(document.as_bytes()), "{document}");
        }
    }
}
