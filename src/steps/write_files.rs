//! `write_files`. Each file is written as soon as its owner and its home exist.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::commands::Commands;
use super::{Inputs, Keys, Module, Step};
use crate::base::text::decode_base64;
use crate::base::yaml::{Style, Value};
use crate::base::{Node, Secret, gzip, limits};
use crate::plan::{Action, FileWrite, Frequency, Owner, Phase, Plan, Work};
use crate::state::Progress;
use crate::system::{Target, accounts};

const WORK: Work = Work::new("write-file", Frequency::UserData);

pub struct WriteFiles(Vec<File>);

struct File {
    path: String,
    content: Secret,
    mode: u32,
    owner: Option<Owner>,
    append: bool,
    defer: bool,
}

impl Module for WriteFiles {
    const STEPS: &'static [Step] = &[
        Step { name: "write-files", phase: Phase::Files, since: 1, plan },
        Step { name: "write-user-files", phase: Phase::UserFiles, since: 1, plan },
        Step { name: "write-deferred-files", phase: Phase::DeferredFiles, since: 1, plan },
    ];

    fn read(keys: &mut Keys<'_>) -> Self {
        let mut unpacked = 0;
        Self(keys.each("write_files", |keys, name, node| {
            keys.within(name, node, |keys| file(keys, node, &mut unpacked))
        }))
    }
}

/// A file with a wrong mode or owner may give a secret away, so any mistake costs the file.
fn file(keys: &mut Keys<'_>, node: &Node, unpacked: &mut usize) -> Option<File> {
    let earlier = keys.report.problems().len();
    let path = keys.value("path", "the path of a file, without `..`", |node| {
        let path = super::line(node)?;
        let is_file = !path.is_empty() && !path.ends_with('/') && !path.split('/').any(|name| name == "..");
        is_file.then(|| format!("/{}", path.trim_start_matches('/')))
    });
    if node.get("path").is_none() {
        keys.error("path", node, "is missing");
    }
    let file = File {
        path: path.unwrap_or_default(),
        content: Secret::new(content(keys, node, unpacked).unwrap_or_default()),
        mode: keys.take("permissions").and_then(|node| mode(keys, node)).unwrap_or(0o644),
        owner: keys.value("owner", "`user` or `user:group`", |node| Owner::parse(node.text()?)),
        append: keys.boolean("append").unwrap_or(false),
        defer: keys.boolean("defer").unwrap_or(false),
    };
    (!crate::base::problem::has_errors(&keys.report.problems()[earlier..])).then_some(file)
}

fn content(keys: &mut Keys<'_>, file: &Node, unpacked: &mut usize) -> Option<Vec<u8>> {
    let encoding = keys.take("encoding");
    if let Some(source) = keys.take("source") {
        match file.get("content") {
            Some(_) => keys.warn("source", source, "is not supported; `content` is written instead"),
            None => keys.error("source", source, "is not supported, and there is no `content`"),
        };
    }
    let node = keys.take("content")?;
    let mut bytes = match &node.value {
        Value::Scalar(text, Style::Binary) => {
            decode_base64(text).or_else(|| keys.expected("content", node, "base64 after `!!binary`"))?
        }
        Value::Scalar(text, _) => text.clone().into_bytes(),
        _ => {
            keys.error("content", node, "must be text")
                .hint("write `content: |` and indent the lines below it");
            return None;
        }
    };
    let Some(encoding) = encoding else { return Some(bytes) };
    let (is_base64, is_gzip) = match encoding.text().unwrap_or("?").trim().to_ascii_lowercase().as_str() {
        "" | "text/plain" => (false, false),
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
        bytes =
            decode_base64(&bytes).or_else(|| keys.expected("content", node, "base64, as `encoding` says"))?;
    }
    if is_gzip {
        if *unpacked >= limits::TOTAL_BYTES {
            let limit = limits::TOTAL_BYTES >> 20;
            keys.error("content", node, &format!("is beyond the limit of {limit} MiB for all packed files"));
            return None;
        }
        let result = gzip::unpack(&bytes);
        // A refusal counts for the work it may have taken: gzip packs about 1,024 to 1 at best.
        *unpacked += match &result {
            Ok(bytes) => bytes.len(),
            Err(_) => bytes.len().saturating_mul(1024).min(limits::DOCUMENT_BYTES),
        };
        bytes = result.map_err(|error| _ = keys.error("content", node, &format!("is {error}"))).ok()?;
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

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let root = &inputs.context.root;
    let files = &inputs.config().files.0;
    let homes = if files.is_empty() { Vec::new() } else { super::accounts::future_homes(inputs) };
    let mut seen: HashMap<&str, usize> = HashMap::new();
    // What this step will have written, for a later entry that appends to it; `None` while one waits.
    let mut pending: HashMap<&str, Option<Vec<u8>>> = HashMap::new();
    let mut written = 0;
    for file in files {
        let count = *seen.entry(&file.path).and_modify(|count| *count += 1).or_insert(1);
        let work = Work {
            target: Some(Target::file(&file.path)),
            after: (file.append && count > 1).then(|| WORK.of(count - 1).of(&file.path).key),
            phase: Some(if file.defer { Phase::DeferredFiles } else { Phase::Files }),
            is_lost: is_volatile(&file.path) && !root.exists(&file.path) && Commands::are_due(inputs),
            ..WORK.of(count).of(&file.path)
        };
        if !inputs.engine.is_due(&work) {
            continue;
        }
        let mut homes_above = homes.iter().filter(|home| Path::new(&file.path).starts_with(home)).peekable();
        let is_ready =
            file.owner.as_ref().is_none_or(|owner| owner.ids(root).is_ok()) && homes_above.peek().is_none();
        let is_now = inputs.engine.phase == Phase::DeferredFiles || (is_ready && !file.defer);
        if !is_now || pending.get(file.path.as_str()) == Some(&None) {
            pending.insert(&file.path, None);
            // An owner that a package brings comes only in the final stage.
            if inputs.engine.phase == Phase::UserFiles && !file.defer {
                plan.task([work.request()]);
            }
            continue;
        }
        plan.when_due(work.clone(), |_| {
            // The write would make the home as root's, and the next `useradd` would leave it so.
            if let Some(home) = homes_above.find(|home| !root.exists(*home)) {
                bail!("{} waits for the account whose home is {home}", file.path);
            }
            written += 1;
            file.actions(inputs, &work, pending.entry(&file.path).or_default())
        });
    }
    if written > 0 {
        plan.summary = format!("{written} file{}", if written == 1 { "" } else { "s" });
    }
    Ok(())
}

fn is_volatile(path: &str) -> bool {
    ["/run/", "/var/run/", "/tmp/"].iter().any(|folder| path.starts_with(folder))
}

impl File {
    fn actions(&self, inputs: &Inputs<'_>, work: &Work, so_far: &mut Option<Vec<u8>>) -> Result<Vec<Action>> {
        let root = &inputs.context.root;
        let place = accounts::guard_homes(root, &self.path);
        let mut actions = Vec::new();
        let mut contents = Vec::new();
        if self.append {
            contents = match so_far.take() {
                Some(contents) => contents,
                None => {
                    root.read(&place).with_context(|| format!("reading {}", self.path))?.unwrap_or_default()
                }
            };
            // After a power cut between the write and its record, the text must not be added twice.
            if *inputs.engine.progress(work) > Progress::Requested
                && contents.ends_with(self.content.expose())
            {
                contents.truncate(contents.len() - self.content.expose().len());
            }
            actions.push(work.start());
        }
        contents.extend_from_slice(self.content.expose());
        let write = FileWrite::new(place, so_far.insert(contents).as_slice(), self.mode);
        actions.push(Action::Write(FileWrite { public: false, owner: self.owner.clone(), ..write }));
        Ok(actions)
    }
}
