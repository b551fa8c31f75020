//! What is mounted, and the escapes that the kernel's table shares with `/etc/fstab`.

use crate::system::Machine;

const ESCAPES: [(&str, &str); 4] = [("\\", "\\134"), (" ", "\\040"), ("\t", "\\011"), ("\n", "\\012")];

pub struct Mounted {
    /// `major:minor`.
    pub number: String,
    pub source: String,
    pub kind: String,
    pub is_read_only: bool,
}

/// The topmost file system at `point`.
pub fn mounted_at(machine: &Machine, point: &str) -> Option<Mounted> {
    let point = escape(point);
    machine.text("proc/self/mountinfo")?.lines().rev().find_map(|line| {
        let (mount, file_system) = line.split_once(" - ")?;
        let [_, _, number, _, at, options, ..] = mount.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let [kind, source, ..] = file_system.split(' ').collect::<Vec<_>>()[..] else { return None };
        let is_read_only = options.split(',').any(|option| option == "ro");
        (at == point).then(|| Mounted {
            number: number.into(),
            source: unescape(source),
            kind: kind.into(),
            is_read_only,
        })
    })
}

/// Where the writable file systems on the machine's own disks are.
pub fn on_disks(machine: &Machine) -> Vec<String> {
    let point = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
        [source, point, kind, options, ..] if source.starts_with("/dev/") || kind == "zfs" => {
            options.starts_with("rw").then(|| unescape(point))
        }
        _ => None,
    };
    machine.text("proc/self/mounts").unwrap_or_default().lines().filter_map(point).collect()
}

pub fn escape(field: &str) -> String {
    ESCAPES.iter().fold(field.to_owned(), |field, (plain, escaped)| field.replace(plain, escaped))
}

pub fn unescape(field: &str) -> String {
    ESCAPES.iter().rev().fold(field.to_owned(), |field, (plain, escaped)| field.replace(escaped, plain))
}

/// A mount point as the kernel writes it.
pub fn without_end_slash(point: &str) -> &str {
    Some(point.trim_end_matches('/')).filter(|trimmed| !trimmed.is_empty()).unwrap_or(point)
}
