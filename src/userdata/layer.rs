//! Takes one source through its wrappers, down to cloud-config and scripts.

use super::coreos::{self, Dialect};
use super::format::{self, Format};
use super::merge::{self, Rule};
use super::piece::{Lines, Piece};
use super::{
    Expanded, Include, Part, Script, ScriptKind, Sources, UNRECOGNISED, mime, parts, script, template,
};
use crate::base::yaml::{self, Value};
use crate::base::{Fields, Node, Position, Report, Secret, limits};
use crate::instance::Document;
use crate::transport::download;

/// Enough for the longest chain of includes, each packed and in a message.
const WRAPPERS: usize = 4 * limits::INCLUDE_DEPTH;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Image,
    Vendor,
    User,
}

/// What all layers and parts spend together.
#[derive(Default)]
pub struct Budget {
    includes: usize,
    yaml: yaml::Budget,
    templates: template::Work,
}

#[derive(Default)]
pub struct Layer {
    pub found: Expanded,
    /// What its `vendor_data.enabled` says.
    pub wants_vendor_data: Option<bool>,
}

impl Layer {
    pub fn read(sources: &Sources<'_>, origin: Origin, documents: &[Document], budget: &mut Budget) -> Self {
        let mut reader = Reader {
            sources,
            origin,
            budget,
            is_for_coreos: documents.iter().any(|document| document.name.contains("coreos.config")),
            layer: Self::default(),
            index: merge::Index::default(),
            scripts: Vec::new(),
            totals: Totals::default(),
        };
        for document in documents {
            reader.take(Piece {
                bytes: document.bytes.expose().into(),
                file: document.name.clone(),
                declared: (origin == Origin::Image).then_some(Format::CloudConfig),
                header_optional: origin == Origin::Vendor,
                ..Piece::default()
            });
        }
        let Reader { mut layer, mut scripts, .. } = reader;
        // Boothooks run as they come; the others by kind, plain ones last, and then by name.
        scripts.sort_by_cached_key(|(script, is_plain)| {
            (script.kind, *is_plain, (script.kind != ScriptKind::Boothook).then(|| script.name.clone()))
        });
        layer.found.scripts = scripts.into_iter().map(|(script, _)| script).collect();
        layer
    }
}

#[derive(Default)]
struct Totals {
    pieces: usize,
    /// Each wrapper counts with what it holds.
    bytes: usize,
    /// Cloud-configs and scripts, which give unnamed scripts their numbers.
    leaves: usize,
}

impl Totals {
    fn over_limit(&self) -> Option<String> {
        if self.pieces > limits::PARTS {
            return Some(parts::too_many_parts());
        }
        (self.bytes > limits::TOTAL_BYTES).then(limits::too_much_in_all)
    }
}

struct Reader<'a> {
    sources: &'a Sources<'a>,
    origin: Origin,
    budget: &'a mut Budget,
    is_for_coreos: bool,
    layer: Layer,
    /// Of what has been merged so far.
    index: merge::Index,
    /// Each with whether it named no time to run.
    scripts: Vec<(Script, bool)>,
    totals: Totals,
}

impl<'a> Reader<'a> {
    fn take(&mut self, piece: Piece<'a>) {
        if self.totals.over_limit().is_some() {
            return;
        }
        self.totals.pieces += 1;
        self.totals.bytes += piece.bytes.len();
        let (mut report, lines) = (Report::new(&piece.file), piece.lines.clone());
        let too_deep =
            (piece.depth > WRAPPERS).then(|| format!("more than the limit of {WRAPPERS} wrappers"));
        let inner = match self.totals.over_limit().or(too_deep) {
            Some(over_limit) => {
                report.error(None, over_limit);
                Vec::new()
            }
            None => self.open(piece, &mut report),
        };
        let problems = report.into_problems().into_iter().map(|problem| lines.locate_problem(problem));
        self.layer.found.problems.extend(problems);
        inner.into_iter().for_each(|piece| self.take(piece));
    }

    /// Keeps a cloud-config or a script, or gives what a wrapper holds. Positions are the piece's own.
    fn open(&mut self, piece: Piece<'a>, report: &mut Report) -> Vec<Piece<'a>> {
        if format::is_packed(&piece.bytes) {
            let unpacked = format::unpack(&piece.bytes).map_err(|cause| report.error(None, cause));
            let fresh = Piece { lines: Lines::default(), ..piece };
            return unpacked.ok().map(|bytes| fresh.replaced(bytes)).into_iter().collect();
        }
        if format::is_blank(&piece.bytes) {
            return Vec::new();
        }
        let is_rendered = !piece.lines.sources.is_empty();
        let format = match (piece.declared, Format::of(&piece.bytes)) {
            (_, Some(Format::Template)) => Some(Format::Template),
            (None | Some(Format::Program), Some(found)) => Some(found),
            (declared, _) => declared,
        };
        match format {
            Some(Format::Template | Format::Mime | Format::Include { .. }) if is_rendered => {
                report.warn(
                    Position::START,
                    "a template can only give cloud-config or a script, so it was ignored",
                );
            }
            Some(Format::Template) => {
                return template::render(piece, self.sources, &mut self.budget.templates, report)
                    .into_iter()
                    .collect();
            }
            Some(Format::Mime) => return mime::parts(&piece, report),
            Some(Format::Archive) => return parts::archive(&piece, &mut self.budget.yaml, report),
            Some(Format::Include { once }) => return self.includes(&piece, once, report),
            Some(Format::CloudConfig) => self.cloud_config(&piece, report),
            Some(Format::Program) => self.script(&piece, None),
            Some(Format::Script(kind)) => self.script(&piece, Some(kind)),
            Some(Format::Unsupported(name)) => {
                report.warn(Position::START, format!("`{name}` is not supported, so this part was ignored"));
            }
            None => self.without_header(&piece, report),
        }
        Vec::new()
    }

    fn without_header(&mut self, piece: &Piece<'_>, report: &mut Report) {
        let node = piece.text(&mut Report::new("")).and_then(|text| self.peek(&text));
        let entries = node.as_ref().and_then(Node::entries);
        let has = |key| node.as_ref().is_some_and(|node| node.get(key).is_some());
        if node.as_ref().is_some_and(Node::is_null) || entries.is_some_and(<[_]>::is_empty) {
            report.note(None, "there is nothing in it");
        } else if has("ignition") || has("ignitionVersion") {
            report.note(None, "this is Ignition's, and was left alone");
        } else if entries.is_some() && piece.header_optional {
            self.cloud_config(piece, report);
        } else {
            report.warn(Position::START, UNRECOGNISED).hint(format::advice(&piece.bytes, entries.is_some()));
        }
    }

    fn script(&mut self, piece: &Piece<'_>, given: Option<ScriptKind>) {
        self.totals.leaves += 1;
        let kind = given.unwrap_or(ScriptKind::PerInstance);
        let prefix = if self.origin == Origin::Vendor { "vendor-" } else { "" };
        let name = prefix.to_owned() + &script::name(piece.file_name.as_deref(), self.totals.leaves);
        let bytes = Secret::new(script::runnable(&piece.bytes, kind));
        self.scripts.push((Script { name, kind, bytes }, given.is_none()));
    }

    fn includes(&mut self, piece: &Piece<'_>, mut once: bool, report: &mut Report) -> Vec<Piece<'a>> {
        let Some(text) = piece.text(report) else { return Vec::new() };
        let mut found = Vec::new();
        for (index, line) in text.lines().enumerate() {
            let (mut url, at) = (line.trim(), Position::new(index + 1, 1));
            if let Some(Format::Include { once: switched }) = Format::of(url.as_bytes()) {
                once = switched;
                url = url.split_once(char::is_whitespace).unwrap_or_default().1.trim();
            }
            if url.is_empty() || url.starts_with('#') {
                continue;
            }
            if self.budget.includes == limits::INCLUDES {
                report.error(at, format!("more than the limit of {} includes", limits::INCLUDES));
                break;
            }
            self.budget.includes += 1;
            if let Err(cause) = download::parse(url) {
                report.error(at, format!("this line cannot be included: {cause}"));
            } else if piece.include_chain.iter().any(|earlier| earlier == url) {
                report.error(at, format!("{} includes itself", download::shown(url)));
            } else if piece.include_chain.len() >= limits::INCLUDE_DEPTH {
                report.error(
                    at,
                    format!("includes are nested deeper than the limit of {}", limits::INCLUDE_DEPTH),
                );
            } else if let Some(bytes) = self.sources.instance.includes.get(url) {
                let mut inner = piece.inner(download::shown(url), bytes.expose());
                inner.include_chain.push(url.to_owned());
                found.push(inner);
            } else {
                let (file, position) = (piece.file.clone(), piece.lines.locate(at));
                self.layer.found.missing.push(Include { url: url.to_owned(), once, file, position });
            }
        }
        found
    }

    fn cloud_config(&mut self, piece: &Piece<'_>, report: &mut Report) {
        self.totals.leaves += 1;
        let Some(mut node) = self.parse(piece, report) else { return };
        let Value::Map(entries) = &mut node.value else {
            if !node.is_null() {
                report
                    .error(node.position, format!("cloud-config must be a mapping, not {}", node.kind()))
                    .hint("write each line as `key: value`");
            }
            return;
        };
        let mut remove = |key| entries.extract_if(.., |entry| yaml::same_key(&entry.key, key)).last();
        let rules = [remove("merge_how"), remove("merge_type")].map(|entry| Some(entry?.value));
        if let Some(entry) = remove("vendor_data") {
            self.vendor_switch(&entry.value, report);
        }
        let header = piece.merge_type.as_ref().map(Node::from_text);
        let rule = Rule::read(rules.iter().flatten().chain(&header), report);

        piece.lines.locate_tree(&mut node);
        let (found, baked) = (&mut self.layer.found, self.origin == Origin::Image);
        match rule {
            Some(rule) => rule.merge(&mut found.merged, &mut self.index, node.clone()),
            None if baked => merge::overlay(&mut found.merged, &mut self.index, node.clone()),
            None => Rule::usual().merge(&mut found.merged, &mut self.index, node.clone()),
        }
        found.parts.push(Part { file: piece.file.clone(), node, baked });
    }

    fn parse(&mut self, piece: &Piece<'_>, report: &mut Report) -> Option<Node> {
        let text = piece.text(report)?;
        if let Some(late) = text.lines().take(3).position(format::is_template_header) {
            report
                .warn(Position::new(late + 1, 1), "`## template: jinja` has no effect here")
                .hint("move it to the first line");
        }
        if !text.contains("$private_ip") && !text.contains("$public_ip") {
            return yaml::parse_within(&text, &mut self.budget.yaml, report);
        }
        let is_coreos = self.is_for_coreos || self.peek(&text).is_some_and(|it| it.get("coreos").is_some());
        let dialect = if is_coreos { Dialect::CoreOs } else { Dialect::CloudInit };
        let (substituted, unknown) = coreos::substitute(&text, dialect, self.sources.instance);
        for name in unknown.into_iter().filter(|_| !self.sources.unknown_variables) {
            let at =
                text.lines().position(|line| line.contains(name)).map(|index| Position::new(index + 1, 1));
            report.warn(at, format!("the platform gives no `${name}`, so it was replaced by nothing"));
        }
        yaml::parse_within(&substituted, &mut self.budget.yaml, report)
    }

    /// A look at a document whose problems are reported elsewhere, or do not matter.
    fn peek(&mut self, text: &str) -> Option<Node> {
        yaml::parse_within(text, &mut self.budget.yaml, &mut Report::new(""))
    }

    fn vendor_switch(&mut self, node: &Node, report: &mut Report) {
        let Some(mut fields) = Fields::of(node) else {
            report.warn(node.position, "`vendor_data` must be a mapping").hint("write `{enabled: false}`");
            return;
        };
        if let Some(enabled) = fields.take("enabled") {
            match enabled.boolean() {
                Some(wanted) => self.layer.wants_vendor_data = Some(wanted),
                None => _ = report.warn(enabled.position, "`vendor_data.enabled` must be true or false"),
            }
        }
        fields.finish_discreetly("vendor_data", report);
    }
}
