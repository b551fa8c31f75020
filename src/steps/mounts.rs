//! `mounts` and `mount_default_fields`: lines in `/etc/fstab`.

use anyhow::Result;

use super::{Inputs, Keys, Module, Step, line};
use crate::base::{Node, join_lines};
use crate::plan::{Action, Directory, Frequency, Phase, Plan, Work};
use crate::system::Root;
use crate::system::mount_table::{escape, mounted_at, unescape, without_end_slash};

const FSTAB: &str = "/etc/fstab";
const WORK: Work = Work::new("mounts", Frequency::UserData);
/// The option that marks a line as ours.
const MARK: &str = "comment=firstlight";
const DEFAULTS: [Option<&str>; 6] = [None, None, Some("auto"), Some("defaults"), Some("0"), Some("2")];
const NETWORK_KINDS: [&str; 8] = ["nfs", "nfs4", "cifs", "smb3", "ceph", "glusterfs", "lustre", "fuse.sshfs"];
const SHAPE: &str = "a list of up to six fstab fields";

/// `None` if the key is absent, which leaves the lines of an earlier instance.
pub struct Mounts(Option<Vec<Mount>>);

struct Mount {
    /// Such as `mounts[1]`.
    name: String,
    source: String,
    point: String,
    kind: String,
    options: String,
    dump: u32,
    pass: u32,
}

impl Module for Mounts {
    const STEPS: &'static [Step] = &[
        Step { name: "mounts", phase: Phase::Disks, since: 1, plan },
        Step { name: "network-mounts", phase: Phase::Packages, since: 1, plan: over_the_network },
    ];

    fn read(keys: &mut Keys<'_>) -> Self {
        let defaults = keys.value("mount_default_fields", SHAPE, fields).unwrap_or_default();
        let mut mounts: Vec<Mount> = Vec::new();
        keys.each("mounts", |keys, name, node| {
            let given = fields(node).or_else(|| keys.expected(name, node, SHAPE))?;
            let field = |at: usize| {
                given[at].clone().or_else(|| defaults[at].clone()).or(DEFAULTS[at].map(str::to_owned))
            };
            let source = field(0).filter(|source| !source.starts_with('#'));
            let source = device_path(
                &source.or_else(|| keys.expected(name, node, "a list that starts with a device"))?,
            );
            let Some(point) = field(1) else {
                mounts.retain(|earlier| earlier.source != source);
                return None;
            };
            if source == "swap" || source.starts_with("ephemeral") {
                keys.warn(name, node, "names a platform's disk, which is not supported, and was ignored")
                    .hint("give its path or `LABEL=`");
                return None;
            }
            let (kind, options) = (field(2)?, field(3)?);
            if kind != "swap" && !point.starts_with('/') {
                return keys.expected(name, node, "given a mount point that starts with `/`");
            }
            let numbers = field(4)?.parse().ok().zip(field(5)?.parse().ok());
            let (dump, pass) = numbers
                .or_else(|| keys.expected(name, node, "given numbers as its fifth and sixth fields"))?;
            mounts.push(Mount {
                name: name.into(),
                source,
                point: without_end_slash(&point).into(),
                kind,
                options,
                dump,
                pass,
            });
            Some(())
        });
        Self(keys.take("mounts").map(|_| mounts))
    }
}

fn fields(node: &Node) -> Option<[Option<String>; 6]> {
    let mut fields: [Option<String>; 6] = Default::default();
    for (at, item) in node.list()?.iter().enumerate().filter(|(_, item)| !item.is_null()) {
        *fields.get_mut(at)? = Some(unescape(&line(item)?)).filter(|field| !field.is_empty());
    }
    Some(fields)
}

/// `sdb`, `sdb1` and `sdb.1` are short for paths under `/dev`.
fn device_path(source: &str) -> String {
    let (disk, partition) = source.split_once('.').unwrap_or((source, ""));
    let is_kernel_name =
        ["sd", "vd", "xvd", "hd", "sr", "nvme", "mmcblk"].iter().any(|start| disk.starts_with(start))
            && disk.chars().all(|c| c.is_ascii_alphanumeric())
            && partition.chars().all(|c| c.is_ascii_digit());
    match partition {
        _ if !is_kernel_name => source.to_owned(),
        "" | "0" => format!("/dev/{disk}"),
        _ if disk.ends_with(|c: char| c.is_ascii_digit()) => format!("/dev/{disk}p{partition}"),
        _ => format!("/dev/{disk}{partition}"),
    }
}

impl Mount {
    fn has_option(&self, wanted: &str) -> bool {
        self.options.split(',').any(|option| option == wanted)
    }

    fn needs_network(&self) -> bool {
        let is_remote = self.source.contains(":/") || self.source.starts_with("//");
        is_remote || self.has_option("_netdev") || NETWORK_KINDS.contains(&self.kind.as_str())
    }

    /// Always with `nofail`: without it, a missing disk ends the next boot in an emergency shell.
    fn line(&self) -> String {
        let added = [("nofail", true), ("_netdev", self.needs_network()), (MARK, true)];
        let added = added.into_iter().filter(|(option, is_needed)| *is_needed && !self.has_option(option));
        let options = added.fold(self.options.clone(), |options, (option, _)| format!("{options},{option}"));
        let fields = [&self.source, &self.point, &self.kind, &options].map(|field| escape(field));
        format!("{}\t{}\t{}", fields.join("\t"), self.dump, self.pass)
    }

    /// The source of someone else's line for the same mount point or swap area.
    fn other_source(&self, fstab: &str) -> Option<String> {
        fstab.lines().filter(|line| !is_ours(line) && !line.trim_start().starts_with('#')).find_map(|line| {
            let mut fields = line.split_whitespace().map(unescape);
            let (source, point) = (fields.next()?, fields.next()?);
            let is_same = if self.kind == "swap" {
                source == self.source
            } else {
                without_end_slash(&point) == self.point
            };
            is_same.then_some(source)
        })
    }

    /// `mount` says nothing about these, because of `nofail`.
    fn is_missing(&self, root: &Root) -> bool {
        let path = match self.source.split_once('=') {
            Some((tag @ ("LABEL" | "UUID" | "PARTLABEL" | "PARTUUID"), value)) => {
                format!("/dev/disk/by-{}/{value}", tag.to_lowercase())
            }
            _ => self.source.clone(),
        };
        path.starts_with("/dev/") && !path.contains([' ', '"']) && !root.exists(path)
    }
}

fn is_ours(line: &str) -> bool {
    let options = line.split_whitespace().nth(3).filter(|_| !line.trim_start().starts_with('#'));
    options.is_some_and(|options| options.split(',').any(|option| option == MARK))
}

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let Some(mounts) = &inputs.config().mounts.0 else { return Ok(()) };
    plan.summary = format!("{} in {FSTAB}", mounts.len());
    let tools = |plan: &mut Plan| {
        let reload = Action::attempt(&["systemctl", "daemon-reload"]);
        let local = mounts.iter().filter(|mount| !mount.needs_network());
        local.filter_map(|mount| activate(inputs, plan, mount)).chain([reload]).collect()
    };
    plan.when_due(WORK, |plan| files(&inputs.context.root, plan, mounts));
    inputs.activate(plan, &WORK, tools);
    Ok(())
}

fn files(root: &Root, plan: &mut Plan, mounts: &[Mount]) -> Result<Vec<Action>> {
    let fstab = root.text(FSTAB);
    let (mut actions, mut lines) = (Vec::new(), Vec::new());
    for mount in mounts {
        if let Some(source) = mount.other_source(&fstab) {
            if source != mount.source {
                plan.warn(
                    &mount.name,
                    format!("{FSTAB} has another device for this mount point, and that line stays"),
                );
            }
            continue;
        }
        lines.push(mount.line());
        if mount.kind != "swap" && !root.exists(&mount.point) {
            actions.push(Action::Directory(Directory {
                place: mount.point.as_str().into(),
                mode: 0o755,
                owner: None,
            }));
        }
    }
    let replace = |old: &str| join_lines(old.lines().filter(|line| !is_ours(line))) + &join_lines(lines);
    actions.push(Action::edit(root, FSTAB, replace)?);
    Ok(actions)
}

fn activate(inputs: &Inputs<'_>, plan: &mut Plan, mount: &Mount) -> Option<Action> {
    let context = inputs.context;
    if !context.machine.is_real() || mount.has_option("noauto") {
        return None;
    }
    if mount.is_missing(&context.root) {
        plan.warn(&mount.name, "its device is not there, so it is only listed in /etc/fstab");
        return None;
    }
    if mount.kind == "swap" {
        return Some(Action::attempt(&["swapon", "--all"]));
    }
    mounted_at(&context.machine, &mount.point)
        .is_none()
        .then(|| Action::attempt(&["mount", "--target", &mount.point]))
}

/// After the packages, which may bring the client. On later boots systemd mounts these.
fn over_the_network(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let remote: Vec<&Mount> =
        inputs.config().mounts.0.iter().flatten().filter(|mount| mount.needs_network()).collect();
    if !remote.is_empty() && inputs.context.root.is_live() {
        plan.when_due(Work::new("mounts", Frequency::Instance).of("network").after(&WORK), |plan| {
            let actions: Vec<_> = remote.iter().filter_map(|mount| activate(inputs, plan, mount)).collect();
            plan.summary = format!("{} mounted", actions.len());
            Ok(actions)
        });
    }
    Ok(())
}
