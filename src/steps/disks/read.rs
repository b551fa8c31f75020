//! The entries of `disk_setup` and `fs_setup`. One with a mistake in it is dropped whole.

use crate::base::Node;
use crate::steps::reader::is_blank;
use crate::steps::{Keys, line};

/// MBR's numbers, which are also the start of gdisk's codes, with GPT's GUIDs.
const TYPES: [(&str, &str); 7] = [
    ("83", "0fc63daf-8483-4772-8e79-3d69d8477de4"),
    ("82", "0657fd6d-a4ab-43c4-84e5-0933c84b4f4f"),
    ("8e", "e6d6d379-f507-44c2-a23c-238f2a3df928"),
    ("fd", "a19d880f-05fc-4d3b-a006-743f0f84911e"),
    ("ef", "c12a7328-f81f-11d2-ba4b-00a0c93ec93b"),
    ("7", "ebd0a0a2-b9e5-4433-87c0-68b6b72699c7"),
    ("ef02", "21686148-6449-6e6f-744e-656564454649"),
];

#[derive(Clone)]
pub struct Table {
    pub device: String,
    pub is_gpt: bool,
    pub layout: Layout,
    pub overwrite: bool,
}

#[derive(Clone, PartialEq)]
pub enum Layout {
    Untouched,
    Remove,
    /// One partition, unless the disk has some.
    Any,
    /// Each with its share in percent, and its type as sfdisk takes it.
    Shares(Vec<(u64, Option<String>)>),
}

#[derive(Clone, Default)]
pub struct FileSystem {
    /// Such as `fs_setup[1]`.
    pub name: String,
    pub device: String,
    pub partition: Partition,
    pub kind: String,
    pub label: String,
    pub replaces: Option<String>,
    pub options: Vec<String>,
    pub command: Option<Vec<String>>,
    pub overwrite: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Partition {
    /// A file system of this type will do, and else the first free place.
    #[default]
    Any,
    /// As that, but the label must match too.
    Auto,
    /// The device itself.
    None,
    Number(u64),
}

/// The members of a mapping whose keys are the user's own.
pub fn members<T>(
    keys: &mut Keys<'_>,
    key: &'static str,
    read: impl Fn(&mut Keys<'_>, &str, &str, &Node) -> Option<T>,
) -> Vec<T> {
    let entries = keys.optional(key, "a mapping", |node| {
        node.entries().or(node.list().filter(|it| it.is_empty()).map(|_| &[][..]))
    });
    let entries = entries.unwrap_or_default().iter().filter(|entry| !entry.value.is_null());
    entries
        .filter_map(|entry| read(keys, &format!("{key}.{}", entry.key), &entry.key, &entry.value))
        .collect()
}

/// `None` if the value is wrong, so that no default stands in for it.
fn or_default<T: Default>(
    keys: &mut Keys<'_>,
    key: &'static str,
    what: &str,
    convert: impl FnOnce(&Node) -> Option<T>,
) -> Option<T> {
    keys.filled(key).map_or(Some(T::default()), |_| keys.value(key, what, convert))
}

pub fn table(keys: &mut Keys<'_>, device: &str) -> Option<Table> {
    let overwrite = or_default(keys, "overwrite", "true or false", Node::boolean);
    let is_gpt = or_default(keys, "table_type", "`mbr` or `gpt`", |node| {
        ["mbr", "gpt"]
            .iter()
            .position(|kind| node.text().is_some_and(|it| it.eq_ignore_ascii_case(kind)))
            .map(|at| at == 1)
    });
    let what = "true, false, `remove`, or a list of percentages or `[percentage, type]` that fits the table";
    let layout = or_default(keys, "layout", what, |node| layout(node, is_gpt.unwrap_or(true)).map(Some));
    let layout = layout?.unwrap_or(Layout::Untouched);
    Some(Table { device: device.into(), is_gpt: is_gpt?, layout, overwrite: overwrite? })
}

fn layout(node: &Node, is_gpt: bool) -> Option<Layout> {
    let Some(items) = node.list() else {
        let word = node.boolean().map(|is_on| if is_on { Layout::Any } else { Layout::Untouched });
        return word.or(node.text()?.eq_ignore_ascii_case("remove").then_some(Layout::Remove));
    };
    let share = |item: &Node| {
        let (percent, kind) = match item.list() {
            Some([percent, kind]) => (percent, Some(partition_type(kind.text()?, is_gpt)?)),
            _ => (item, None),
        };
        Some((percent.integer().filter(|percent| (1..=100).contains(percent))?, kind))
    };
    let shares: Vec<_> = items.iter().map(share).collect::<Option<_>>()?;
    // The last one takes the rest, whatever its number.
    let Some((_, fixed)) = shares.split_last() else { return Some(Layout::Untouched) };
    let fits = fixed.iter().map(|(percent, _)| percent).sum::<u64>() < 100 && (is_gpt || shares.len() <= 4);
    fits.then_some(Layout::Shares(shares))
}

/// One spelling for a type, given as a number, a code of gdisk's or a GUID.
pub fn partition_type(text: &str, is_gpt: bool) -> Option<String> {
    let text = text.to_ascii_lowercase();
    if text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) {
        return (is_gpt && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit())).then_some(text);
    }
    let number = u16::from_str_radix(text.trim_start_matches("0x"), 16).ok()?;
    let code = format!("{:x}", if number % 256 == 0 { number / 256 } else { number });
    if is_gpt {
        TYPES.iter().find(|(known, _)| *known == code).map(|(_, guid)| (*guid).into())
    } else {
        (code.len() <= 2 && number > 0).then_some(code)
    }
}

pub fn file_system(keys: &mut Keys<'_>, name: &str, node: &Node) -> Option<FileSystem> {
    let entry = keys.within(name, node, |keys| {
        let is_name = |text: &String| text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        let words =
            |node: &Node| node.items().map(|item| item.text().map(str::to_owned)).collect::<Option<Vec<_>>>();
        let device = or_default(keys, "device", "one line of text", line);
        let kind = or_default(keys, "filesystem", "a name such as `ext4`", |node| line(node).filter(is_name));
        let label = or_default(keys, "label", "one line of text", line);
        let partition = or_default(keys, "partition", "`auto`, `any`, `none` or a number", partition);
        let overwrite = or_default(keys, "overwrite", "true or false", Node::boolean);
        let replaces = or_default(keys, "replace_fs", "a name such as `ntfs`", |node| line(node).map(Some));
        let options = or_default(keys, "extra_opts", "text or a list of words", |node| match node.text() {
            Some(text) => Some(text.split_whitespace().map(str::to_owned).collect()),
            None => words(node),
        });
        let command = or_default(keys, "cmd", "text or a list of words", |node| words(node).map(Some));
        let command = command?.filter(|words| !words.is_empty());
        if let Some(node) = keys.take("extra_opts").filter(|node| command.is_some() && !is_blank(node)) {
            keys.warn("extra_opts", node, "was ignored, as `cmd` is given");
        }
        Some(FileSystem {
            name: name.into(),
            device: device?,
            partition: partition?,
            kind: kind?,
            label: label?,
            replaces: replaces?,
            options: options?,
            command,
            overwrite: overwrite?,
        })
    })?;
    if entry.device.is_empty() || (entry.kind.is_empty() && entry.command.is_none()) {
        return keys.expected(name, node, "given a `device`, and a `filesystem` or a `cmd`");
    }
    Some(entry)
}

fn partition(node: &Node) -> Option<Partition> {
    Some(match node.text()?.to_ascii_lowercase().as_str() {
        "any" => Partition::Any,
        "auto" => Partition::Auto,
        "none" | "0" => Partition::None,
        _ => Partition::Number(node.integer()?),
    })
}
