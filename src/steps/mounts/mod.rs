//! `mounts` and `mount_default_fields`: lines in `/etc/fstab`.

mod named;

use anyhow::Result;

use super::disks::names::device_path;
use super::{Inputs, Keys, Module, Step, activation, line};
use crate::base::{Node, join_lines};
use crate::plan::{Action, Directory, Frequency, Phase, Plan, Work};
use crate::system::mount_table::{escape, mounted_at, unescape, without_end_slash};
use crate::system::{Root, Tool};

pub use named::WORK as NAMED_WORK;

const FSTAB: &str = "/etc/fstab";
const WORK: Work = Work::new("mounts", Frequency::UserData);
/// The option that marks a line as ours.
const MARK: &str = "comment=firstlight";
const DEFAULTS: [Option<&str>; 6] = [None, None, Some("auto"), Some("defaults"), Some("0"), Some("2")];
const NETWORK_KINDS: [&str; 8] = ["nfs", "nfs4", "cifs", "smb3", "ceph", "glusterfs", "lustre", "fuse.sshfs"];
/// Their source is a tag or a mere label, however much it looks like a disk.
const DISKLESS_KINDS: [&str; 8] = ["virtiofs", "9p", "vboxsf", "prl_fs", "tmpfs", "ramfs", "overlay", "zfs"];
const SHAPE: &str = "a list of up to six fstab fields";

pub struct Mounts {
    /// `None` if the key is absent, which leaves the lines of an earlier instance.
    lines: Option<Vec<Mount>>,
    /// The devices that were given with no mount point.
    unwanted: Vec<String>,
}

#[derive(Clone)]
struct Mount {
    /// Such as `mounts[1]`.
    name: String,
    source: String,
    point: String,
    kind: String,
    options: String,
    dump: u32,
    pass: u32,
    /// Its source is a block device.
    is_disk: bool,
}

impl Module for Mounts {
    const STEPS: &'static [Step] = &[
        Step::new("mount-devices", Phase::Disks, 1, await_devices).modules(&["mounts"]),
        Step::new("named-mounts", Phase::Disks, 2, named::first).modules(&["mounts"]),
        Step::new("mounts", Phase::Disks, 1, plan).modules(&["mounts"]).keys(&["mount_default_fields"]),
        Step::new("nested-mounts", Phase::Disks, 2, named::last).modules(&["mounts"]),
        Step::new("network-mounts", Phase::Packages, 1, over_the_network).modules(&["mounts"]),
    ];

    fn read(keys: &mut Keys<'_>) -> Self {
        let defaults = keys.value("mount_default_fields", SHAPE, fields).unwrap_or_default();
        let (mut mounts, mut unwanted) = (Vec::<Mount>::new(), Vec::new());
        keys.each("mounts", |keys, name, node| {
            let given = fields(node).or_else(|| keys.expected(name, node, SHAPE))?;
            let field = |at: usize| {
                given[at].clone().or_else(|| defaults[at].clone()).or(DEFAULTS[at].map(str::to_owned))
            };
            let source = field(0).filter(|source| !source.starts_with('#'));
            let written = source.or_else(|| keys.expected(name, node, "a list that starts with a device"))?;
            let kind = field(2)?;
            let is_disk = !DISKLESS_KINDS.contains(&kind.as_str())
                && !kind.starts_with("fuse")
                && !written.contains(':');
            let source = device_path(&written).filter(|_| is_disk).unwrap_or_else(|| written.clone());
            let Some(point) = field(1) else {
                mounts.retain(|earlier| earlier.source != source && earlier.source != written);
                unwanted.push(source);
                return None;
            };
            // Distributions' own defaults tie a mount to a unit of cloud-init's, which is gone.
            let is_tie = |option: &&str| option.starts_with("x-systemd.") && option.contains("=cloud-init");
            let options = field(3)?.split(',').filter(|option| !is_tie(option)).collect::<Vec<_>>().join(",");
            let options = if options.is_empty() { "defaults".into() } else { options };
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
                is_disk,
            });
            Some(())
        });
        Self { lines: keys.take("mounts").map(|_| mounts), unwanted }
    }
}

impl Mounts {
    pub fn may_mount(&self, inputs: &Inputs<'_>) -> bool {
        self.lines.is_some() || named::has_defaults(inputs)
    }
}

fn fields(node: &Node) -> Option<[Option<String>; 6]> {
    let mut fields: [Option<String>; 6] = Default::default();
    for (at, item) in node.list()?.iter().enumerate().filter(|(_, item)| !item.is_null()) {
        *fields.get_mut(at)? = Some(unescape(&line(item)?)).filter(|field| !field.is_empty());
    }
    Some(fields)
}

impl Mount {
    fn of_disk(name: &str, source: &str, point: &str) -> Self {
        let (kind, options, pass) = if point == "none" { ("swap", "sw", 0) } else { ("auto", "defaults", 2) };
        let [name, source, point, kind, options] = [name, source, point, kind, options].map(str::to_owned);
        Self { name, source, point, kind, options, dump: 0, pass, is_disk: true }
    }

    fn has_option(&self, wanted: &str) -> bool {
        self.options.split(',').any(|option| option == wanted)
    }

    fn needs_network(&self) -> bool {
        let is_remote = self.source.contains(":/") || self.source.starts_with("//");
        is_remote || self.has_option("_netdev") || NETWORK_KINDS.contains(&self.kind.as_str())
    }

    /// Always with `nofail`: without it, a missing disk ends the next boot in an emergency shell.
    fn line(&self, mark: &str) -> String {
        let added = [("nofail", true), ("_netdev", self.needs_network()), (mark, true)];
        let added = added.into_iter().filter(|(option, is_needed)| *is_needed && !self.has_option(option));
        let options = added.fold(self.options.clone(), |options, (option, _)| format!("{options},{option}"));
        let fields = [&self.source, &self.point, &self.kind, &options].map(|field| escape(field));
        format!("{}\t{}\t{}", fields.join("\t"), self.dump, self.pass)
    }

    /// The source of someone else's line for the same mount point or swap area.
    fn other_source(&self, fstab: &str, mark: &str) -> Option<String> {
        fstab.lines().filter(|line| !is_ours(line, mark) && !line.trim_start().starts_with('#')).find_map(
            |line| {
                let mut fields = line.split_whitespace().map(unescape);
                let (source, point) = (fields.next()?, fields.next()?);
                let is_same = if self.kind == "swap" {
                    source == self.source
                } else {
                    without_end_slash(&point) == self.point
                };
                is_same.then_some(source)
            },
        )
    }

    /// Whether a file, or a link that cannot be followed, is in the way of the mount point.
    fn is_blocked(&self, root: &Root) -> bool {
        let may_be_a_file = self.has_option("bind") || self.has_option("rbind");
        self.kind != "swap"
            && root
                .metadata(&self.point)
                .map_or(true, |found| found.is_some_and(|it| !it.is_dir && !may_be_a_file))
    }

    fn tag(&self) -> Option<(&str, &str)> {
        self.source
            .split_once('=')
            .filter(|(tag, _)| ["LABEL", "UUID", "PARTLABEL", "PARTUUID"].contains(tag))
    }

    fn lacks_its_node(&self, root: &Root) -> bool {
        let link = self.tag().map(|(tag, value)| format!("/dev/disk/by-{}/{value}", tag.to_lowercase()));
        let path = link.as_ref().unwrap_or(&self.source);
        path.starts_with("/dev/") && !root.exists(path)
    }

    /// `mount` says nothing about these, because of `nofail`. Like `findfs`, it needs no link for a tag.
    fn is_missing(&self, root: &Root) -> bool {
        let may_resolve =
            || Tool::new("findfs").map_or(true, |findfs| findfs.args([&self.source]).run().is_ok());
        self.lacks_its_node(root) && !(self.tag().is_some() && may_resolve())
    }
}

fn is_ours(line: &str, mark: &str) -> bool {
    let options = line.split_whitespace().nth(3).filter(|_| !line.trim_start().starts_with('#'));
    options.is_some_and(|options| options.split(',').any(|option| option == mark))
        || (mark == named::MARK && named::is_left_by_cloud_init(line))
}

/// udev makes the links to a disk that `bootcmd` has just formatted a moment later.
fn await_devices(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let (root, engine) = (&inputs.context.root, inputs.engine);
    let will_mount = engine.is_due(&WORK) || (engine.is_done(&WORK) && engine.is_due(&activation(&WORK)));
    if will_mount
        && root.is_live()
        && inputs.context.machine.is_real()
        && plain(inputs).iter().any(|mount| mount.lacks_its_node(root))
        && root.exists("/run/udev/control")
    {
        plan.task([Action::AwaitUdev]);
    }
    Ok(())
}

/// The lines that can be written without a look at the machine's disks.
fn plain(inputs: &Inputs<'_>) -> Vec<Mount> {
    let lines = inputs.config().mounts.lines.iter().flatten();
    lines.filter(|mount| !named::is_named(inputs, mount)).cloned().collect()
}

/// Lists a swap file in place of the one that was listed before.
pub fn list_swap_file(root: &Root, plan: &mut Plan, path: &str) -> Result<Vec<Action>> {
    files(root, plan, &[Mount::of_disk("swap", path, "none")], "comment=firstlight-swap")
}

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    if inputs.config().mounts.lines.is_none() {
        return Ok(());
    }
    let mounts = &plain(inputs);
    plan.summary = format!("{} in {FSTAB}", mounts.len());
    let tools = |plan: &mut Plan| {
        let reload = Action::attempt(&["systemctl", "daemon-reload"]);
        let local = mounts.iter().filter(|mount| !mount.needs_network());
        local.filter_map(|mount| activate(inputs, plan, mount)).chain([reload]).collect()
    };
    plan.when_due(WORK, |plan| files(&inputs.context.root, plan, mounts, MARK));
    inputs.activate(plan, &WORK, tools);
    Ok(())
}

/// Replaces the lines that have this mark.
fn files(root: &Root, plan: &mut Plan, mounts: &[Mount], mark: &str) -> Result<Vec<Action>> {
    let fstab = root.text(FSTAB);
    let mut lines = Vec::new();
    for mount in mounts {
        if let Some(source) = mount.other_source(&fstab, mark) {
            if source != mount.source {
                plan.warn(
                    &mount.name,
                    format!("{FSTAB} has another device for this mount point, and that line stays"),
                );
            }
            continue;
        }
        if mount.is_blocked(root) {
            plan.warn(
                &mount.name,
                format!("it was left out of {FSTAB}: something else is where its mount point should be"),
            );
            continue;
        }
        lines.push(mount.line(mark));
        // A task of its own, so that its failure costs no other line.
        if mount.kind != "swap" && !root.exists(&mount.point) {
            plan.task([Action::Directory(Directory {
                place: mount.point.as_str().into(),
                mode: 0o755,
                owner: None,
            })]);
        }
    }
    let replace =
        |old: &str| join_lines(old.lines().filter(|line| !is_ours(line, mark))) + &join_lines(lines);
    Ok(vec![Action::edit(root, FSTAB, replace)?])
}

fn activate(inputs: &Inputs<'_>, plan: &mut Plan, mount: &Mount) -> Option<Action> {
    let context = inputs.context;
    if !context.machine.is_real() || mount.has_option("noauto") || mount.is_blocked(&context.root) {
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
    let remote: Vec<Mount> = plain(inputs).into_iter().filter(Mount::needs_network).collect();
    if !remote.is_empty() && inputs.context.root.is_live() {
        plan.when_due(Work::new("mounts", Frequency::Instance).of("network").after(&WORK), |plan| {
            let actions: Vec<_> = remote.iter().filter_map(|mount| activate(inputs, plan, mount)).collect();
            plan.summary = format!("{} mounted", actions.len());
            Ok(actions)
        });
    }
    Ok(())
}
