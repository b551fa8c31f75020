//! The entries of `write_files`.

use reqwest::header::{HeaderName, HeaderValue};

use crate::base::problem::has_errors;
use crate::base::text::decode_base64;
use crate::base::yaml::{Style, Value};
use crate::base::{Node, Secret, gzip, limits};
use crate::plan::Owner;
use crate::steps::{Keys, line};
use crate::transport::download::{self, Remote};

pub struct File {
    pub path: String,
    pub source: Option<Remote>,
    /// Beside a source, what is written if that cannot be fetched.
    pub content: Option<Secret>,
    pub mode: u32,
    pub owner: Owner,
    pub append: bool,
    pub defer: bool,
}

/// A file with a wrong mode or owner may give a secret away, so any mistake costs the file.
pub fn file(keys: &mut Keys<'_>, node: &Node, unpacked: &mut usize) -> Option<File> {
    let earlier = keys.report.problems().len();
    let path = keys.value("path", "the path of a file, without `..`", |node| {
        let path = line(node)?;
        let is_file = !path.is_empty() && !path.ends_with('/') && !path.split('/').any(|name| name == "..");
        is_file.then(|| format!("/{}", path.trim_start_matches('/')))
    });
    if node.get("path").is_none() {
        keys.error("path", node, "is missing");
    }
    let file = File {
        path: path.unwrap_or_default(),
        source: keys.section("source", source),
        content: decoded(keys, "content", unpacked).map(Secret::new),
        mode: keys.filled("permissions").and_then(|node| mode(keys, node)).unwrap_or(0o644),
        owner: keys
            .value("owner", "`user` or `user:group`", |node| Owner::parse(node.text()?))
            .unwrap_or_else(Owner::root),
        append: keys.boolean("append").unwrap_or(false),
        defer: keys.boolean("defer").unwrap_or(false),
    };
    (!has_errors(&keys.report.problems()[earlier..])).then_some(file)
}

fn source(keys: &mut Keys<'_>) -> Option<Remote> {
    let headers = keys.members("headers", |keys, path, name, node| {
        let value = line(node).and_then(|value| HeaderValue::from_str(&value).ok());
        let header = HeaderName::from_bytes(name.as_bytes()).ok().zip(value);
        let (name, mut value) = header.or_else(|| keys.expected(path, node, "a header of one line"))?;
        value.set_sensitive(true);
        Some((name, value))
    });
    let url = keys.optional("uri", "a file, http or https URL", |node| {
        line(node).filter(|url| download::parse(url).is_ok())
    });
    Some(Remote { headers: headers.into_iter().collect(), ..Remote::at(keys.required("uri", url)?) })
}

/// The value of `key`, decoded as the `encoding` beside it says.
pub fn decoded(keys: &mut Keys<'_>, key: &'static str, unpacked: &mut usize) -> Option<Vec<u8>> {
    let encoding = keys.take("encoding");
    let node = keys.take(key)?;
    let mut bytes = match &node.value {
        Value::Scalar(text, Style::Binary) => {
            decode_base64(text).or_else(|| keys.expected(key, node, "base64 after `!!binary`"))?
        }
        Value::Scalar(text, _) => text.clone().into_bytes(),
        _ => {
            keys.error(key, node, "must be text")
                .hint(format!("write `{key}: |` and indent the lines below it"));
            return None;
        }
    };
    let Some(encoding) = encoding else { return Some(bytes) };
    let (is_base64, is_gzip) = match encoding.text().unwrap_or("?").trim().to_ascii_lowercase().as_str() {
        "" | "raw" | "text/plain" => (false, false),
        "b64" | "base64" => (true, false),
        "gz" | "gzip" => (false, true),
        "gz+b64" | "gz+base64" | "gzip+b64" | "gzip+base64" => (true, true),
        _ => {
            keys.warn("encoding", encoding, "is not known, so the content is taken as it is")
                .hint("use `b64`, `gzip` or `gz+b64`");
            (false, false)
        }
    };
    // `!!binary` beside `gz+b64` is a common way to say the same thing twice.
    if is_base64 && !gzip::is_packed(&bytes) {
        bytes = decode_base64(&bytes).or_else(|| keys.expected(key, node, "base64, as `encoding` says"))?;
    }
    if is_gzip {
        if *unpacked >= limits::TOTAL_BYTES {
            let limit = limits::TOTAL_BYTES >> 20;
            keys.error(key, node, &format!("is beyond the limit of {limit} MiB for all packed files"));
            return None;
        }
        let result = gzip::unpack(&bytes);
        // A refusal counts for the work it may have taken: gzip packs about 1,024 to 1 at best.
        *unpacked += match &result {
            Ok(bytes) => bytes.len(),
            Err(_) => bytes.len().saturating_mul(1024).min(limits::DOCUMENT_BYTES),
        };
        bytes = result.map_err(|error| _ = keys.error(key, node, &format!("is {error}"))).ok()?;
    }
    Some(bytes)
}

/// Text is octal. A bare number is decimal to YAML, as in `384`, which few people mean by `644`.
fn mode(keys: &mut Keys<'_>, node: &Node) -> Option<u32> {
    let text = node.text().unwrap_or_default().trim();
    let octal = u32::from_str_radix(text.trim_start_matches("0o"), 8).ok().filter(|mode| *mode <= 0o7777);
    let is_bare = matches!(node.value, Value::Scalar(_, Style::Plain)) && !text.starts_with('0');
    let decimal = text.parse::<u32>().ok().filter(|mode| is_bare && *mode <= 0o7777);
    // The owner can read it, and nobody else can do more than the one before.
    let is_usual =
        |mode: u32| mode & 0o400 != 0 && (mode >> 3) & !(mode >> 6) & 7 == 0 && mode & !(mode >> 3) & 7 == 0;
    // 400 is usual either way, but nobody means 0620.
    match (decimal, octal) {
        (Some(decimal), Some(octal))
            if is_usual(octal) && !(is_usual(decimal) && decimal <= 0o777 && decimal != 400) =>
        {
            keys.warn(
                "permissions",
                node,
                "has no leading zero, and was read as octal; cloud-init would read it as decimal",
            )
            .hint(format!("write '{octal:04o}'"));
            Some(octal)
        }
        (Some(mode), _) | (_, Some(mode)) => Some(mode),
        _ => keys.expected("permissions", node, "an octal mode such as '0644'"),
    }
}
