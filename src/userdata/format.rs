//! Tells the formats of user-data apart.

use std::borrow::Cow;

use super::ScriptKind;
use crate::base::problem::closest;
use crate::base::{gzip, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    CloudConfig,
    Archive,
    Template,
    Mime,
    Include {
        once: bool,
    },
    /// A script that names no time to run.
    Program,
    Script(ScriptKind),
    /// cloud-init knows it, by this name.
    Unsupported(&'static str),
}

/// Each format's first line, if it has one, and its media type. A header comes before its own prefixes.
const FORMATS: [(Option<&str>, &str, Format); 12] = [
    (Some("#cloud-config-archive"), "text/cloud-config-archive", Format::Archive),
    (Some("#cloud-config-jsonp"), "text/cloud-config-jsonp", Format::Unsupported("#cloud-config-jsonp")),
    (Some("#cloud-config"), "text/cloud-config", Format::CloudConfig),
    (Some("#cloud-boothook"), "text/cloud-boothook", Format::Script(ScriptKind::Boothook)),
    (Some("#include-once"), "text/x-include-once-url", Format::Include { once: true }),
    (Some("#include"), "text/x-include-url", Format::Include { once: false }),
    (Some("#part-handler"), "text/part-handler", Format::Unsupported("#part-handler")),
    (Some("#!"), "text/x-shellscript", Format::Program),
    (None, "text/jinja2", Format::Template),
    (None, "text/x-shellscript-per-boot", Format::Script(ScriptKind::PerBoot)),
    (None, "text/x-shellscript-per-instance", Format::Script(ScriptKind::PerInstance)),
    (None, "text/x-shellscript-per-once", Format::Script(ScriptKind::PerOnce)),
];

impl Format {
    /// By content.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let start = start(bytes);
        let is_mime = |line: &str| line.starts_with("mime-version:") || line.starts_with("content-type:");
        match FORMATS.iter().find(|(header, ..)| header.is_some_and(|header| start.starts_with(header))) {
            Some((.., format)) => Some(*format),
            None if start.lines().next().is_some_and(is_template_header) => Some(Self::Template),
            None => start.lines().take_while(|line| !line.is_empty()).any(is_mime).then_some(Self::Mime),
        }
    }

    /// `Ok(None)` for a type that leaves it to the content. The error is a likely fix.
    pub fn of_media_type(given: &str) -> Result<Option<Self>, String> {
        let given = given.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
        let vague = ["", "text/plain", "text/x-not-multipart", "application/octet-stream"];
        match FORMATS.iter().find(|(_, known, _)| *known == given) {
            Some((.., format)) => Ok(Some(*format)),
            None if vague.contains(&given.as_str()) => Ok(None),
            None if given.contains("gzip") || given.contains("gunzip") || given.contains("compress") => {
                Ok(None)
            }
            None => Err(match closest(&given, FORMATS.iter().map(|(_, known, _)| *known)) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => "use a type such as `text/cloud-config` or `text/x-shellscript`".to_owned(),
            }),
        }
    }
}

pub fn is_template_header(line: &str) -> bool {
    let Some((name, engine)) = line.trim().strip_prefix('#').and_then(|rest| rest.split_once(':')) else {
        return false;
    };
    name.trim_start_matches('#').trim().eq_ignore_ascii_case("template")
        && ["jinja", "jinja2"].iter().any(|known| engine.trim().eq_ignore_ascii_case(known))
}

/// Gzip, or gzip that was left in base64.
pub fn is_packed(bytes: &[u8]) -> bool {
    gzip::is_packed(bytes) || start(bytes).starts_with("h4si")
}

pub fn unpack(bytes: &[u8]) -> Result<Vec<u8>, String> {
    let packed = if gzip::is_packed(bytes) {
        Cow::Borrowed(bytes)
    } else {
        let decoded = text::decode(bytes).ok().and_then(|text| text::decode_base64(&*text));
        Cow::Owned(decoded.ok_or("the data is not valid base64")?)
    };
    gzip::unpack(&packed).map_err(|error| format!("the data is {error}"))
}

pub fn is_blank(bytes: &[u8]) -> bool {
    start(bytes).is_empty()
}

/// A likely fix for data in no known format.
pub fn advice(bytes: &[u8], is_mapping: bool) -> String {
    let start = start(bytes);
    let first_line = start.lines().next().unwrap_or_default().replace(' ', "");
    let headers = || FORMATS.iter().filter_map(|(header, ..)| *header).filter(|header| *header != "#!");
    if let Some(meant) = headers().find(|header| *header == first_line).or(closest(&first_line, headers())) {
        format!("write the first line as `{meant}`")
    } else if let Some(late) = headers().find(|header| start.lines().any(|line| line.trim_end() == *header)) {
        format!("move `{late}` to the first line")
    } else if is_mapping {
        "add `#cloud-config` as the first line".to_owned()
    } else if text::decode_base64(bytes).is_some_and(|decoded| Format::of(&decoded).is_some()) {
        "it is base64: decode it".to_owned()
    } else {
        "start it with `#cloud-config`, or a script with `#!/bin/sh`".to_owned()
    }
}

/// The beginning in lower case, whatever the encoding. A script need not be text throughout.
fn start(bytes: &[u8]) -> String {
    let text = text::decode(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes));
    let text = text.trim_start_matches('\u{feff}').trim_start();
    text[..text.floor_char_boundary(4096)].to_ascii_lowercase()
}
