//! Afterburn's flags, and how its command lines are told from Firstlight's own.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use clap::{ArgGroup, Args, Command, CommandFactory, Parser, Subcommand};

use crate::cli::args::Options;
use crate::compat::afterburn::{Job, network};
use crate::instance::AccountName;
use crate::provider;

/// Afterburn's command line: does only the jobs that it names, and keeps no state
#[derive(Debug, Parser)]
#[command(name = "firstlight", version, max_term_width = 100)]
#[command(group(ArgGroup::new("platform").args(["provider", "cmdline", "seed"]).required(true).multiple(true)))]
#[command(mut_arg("provider", |arg| arg.value_parser(platform).help("The platform")))]
#[command(mut_arg("user", |arg| arg.hide(true)), mut_arg("renderer", |arg| arg.hide(true)))]
pub struct Cli {
    #[command(flatten)]
    pub flags: Flags,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Debug, Args)]
pub struct Flags {
    /// Read the platform from the kernel command line
    #[arg(long, conflicts_with = "provider")]
    pub cmdline: bool,
    /// Write the platform's attributes to this file, as AFTERBURN_* variables
    #[arg(long, value_name = "FILE")]
    pub attributes: Option<PathBuf>,
    /// Write the host name to this file
    #[arg(long, value_name = "FILE")]
    pub hostname: Option<PathBuf>,
    /// Write the platform's keys to this user's ~/.ssh/authorized_keys.d/afterburn
    #[arg(long, value_name = "USER")]
    pub ssh_keys: Option<AccountName>,
    /// Write systemd-networkd units to this folder
    #[arg(long, value_name = "DIR")]
    pub network_units: Option<PathBuf>,
    /// Write a netplan file to this folder
    #[arg(long, value_name = "DIR")]
    pub netplan_config: Option<PathBuf>,
    /// Write NetworkManager profiles to this folder
    #[arg(long, value_name = "DIR")]
    pub networkmanager_profiles: Option<PathBuf>,
    /// Tell the platform that the machine is ready, after the other jobs
    #[arg(long)]
    pub check_in: bool,
}

impl Flags {
    pub fn jobs<'a>(&'a self) -> Vec<Job<'a>> {
        let network = |backend, dir: Option<&'a Path>| dir.map(|dir| Job::Network(backend, dir));
        let jobs = [
            self.attributes.as_deref().map(Job::Attributes),
            self.ssh_keys.as_ref().map(Job::Keys),
            self.hostname.as_deref().map(Job::Hostname),
            network(&network::NETWORKD, self.network_units.as_deref()),
            network(&network::NETPLAN, self.netplan_config.as_deref()),
            network(&network::NETWORK_MANAGER, self.networkmanager_profiles.as_deref()),
        ];
        jobs.into_iter().flatten().collect()
    }
}

/// Write the initramfs's network arguments for dracut and systemd-network-generator
#[derive(Debug, Parser)]
#[command(name = "firstlight", bin_name = "firstlight exp rd-network-kargs", max_term_width = 100)]
// Afterburn's unit runs on every platform, and its failure ends the boot.
#[command(mut_arg("provider", |arg| arg.value_parser(clap::value_parser!(String)).help("The platform")))]
#[command(mut_arg("user", |arg| arg.hide(true)), mut_arg("renderer", |arg| arg.hide(true)))]
pub struct KargsCli {
    /// Read the platform from the kernel command line, instead of detecting it
    #[arg(long, conflicts_with = "provider")]
    pub cmdline: bool,
    /// The arguments to write when the platform gives none
    #[arg(long, value_name = "ARGS")]
    pub default_value: String,
    /// Leave `rd.neednet=1` out of the arguments made from network data, so that boot need not wait
    #[arg(long)]
    pub on_demand: bool,
    #[command(flatten)]
    pub options: Options,
}

/// Write Azure's host name and admin user as fragments of Ignition's configuration
#[derive(Debug, Parser)]
#[command(name = "firstlight", bin_name = "firstlight render-ignition", max_term_width = 100)]
#[command(group(ArgGroup::new("platform").args(["provider", "cmdline"]).required(true)))]
#[command(mut_arg("provider", |arg| arg.value_parser(platform).help("The platform")))]
#[command(mut_arg("user", |arg| arg.hide(true)), mut_arg("renderer", |arg| arg.hide(true)))]
pub struct IgnitionCli {
    /// Read the platform from the kernel command line
    #[arg(long)]
    pub cmdline: bool,
    /// Write the fragments to this folder
    #[arg(long, value_name = "DIR")]
    pub render_ignition_dir: PathBuf,
    /// Leave out hostname.ign
    #[arg(long)]
    pub disable_hostname_fragment: bool,
    /// Leave out user.ign
    #[arg(long)]
    pub disable_user_fragment: bool,
    #[command(flatten)]
    pub options: Options,
}

pub enum Invocation {
    Ignition(IgnitionCli),
    Jobs(Cli),
    Kargs(KargsCli),
}

/// `None` if this is one of Firstlight's own command lines. Exits on a usage error, as clap does.
pub fn parse(words: impl IntoIterator<Item = OsString>, version: &'static str) -> Option<Invocation> {
    let mut line = Line { words: words.into_iter().collect(), command: None, has_afterburn_flag: false };
    // Most runs begin with one of our own commands, and are spared the cost of building these flags.
    let first = line.words.get(1).and_then(|word| word.to_str());
    if first.is_some_and(crate::cli::args::Command::has_subcommand) && !line.is_named_afterburn() {
        return None;
    }
    line.scan();
    let refuse = |message: String| -> ! { Cli::command().error(ErrorKind::UnknownArgument, message).exit() };
    match line.command.as_ref().map(|(index, name)| (*index, name.as_str())) {
        Some((index, "multi")) => _ = line.words.remove(index),
        Some((index, "exp")) => {
            if line.words.get(index + 1).is_none_or(|word| word != "rd-network-kargs") {
                refuse("the only command under `exp` is `rd-network-kargs`".into());
            }
            line.words.drain(index..index + 2);
            return Some(Invocation::Kargs(KargsCli::parse_from(line.words)));
        }
        Some((index, "render-ignition")) => {
            line.words.remove(index);
            return Some(Invocation::Ignition(IgnitionCli::parse_from(line.words)));
        }
        _ if line.is_named_afterburn() => {}
        None if line.has_afterburn_flag => {}
        _ => return None,
    }
    let cli: Cli = crate::cli::parse_with_version(line.words, version);
    if cli.options.user.is_some() || cli.options.renderer.is_some() {
        refuse("--user and --renderer belong to `apply`; here, each job names its user or backend".into());
    }
    Some(Invocation::Jobs(cli))
}

struct Line {
    /// With a second dash on each long flag that had one.
    words: Vec<OsString>,
    /// The first word that is neither a flag nor a flag's value, and where it is.
    command: Option<(usize, String)>,
    has_afterburn_flag: bool,
}

impl Line {
    fn scan(&mut self) {
        let (all, own) = (Cli::command(), Flags::augment_args(Command::new("flags")));
        let mut is_value = false;
        for (index, word) in self.words.iter_mut().enumerate().skip(1) {
            if std::mem::take(&mut is_value) {
                continue;
            }
            let text = word.to_string_lossy().into_owned();
            if !text.starts_with('-') {
                self.command.get_or_insert((index, text));
                continue;
            }
            let name = text.trim_start_matches('-').split('=').next();
            let flag = all.get_arguments().find(|flag| flag.get_long() == name);
            is_value = flag.is_some_and(|flag| flag.get_action().takes_values()) && !text.contains('=');
            self.has_afterburn_flag |= own.get_arguments().any(|flag| flag.get_long() == name);
            if !text.starts_with("--")
                && (flag.is_some() || matches!(name, Some("help" | "version" | "default-value")))
            {
                *word = OsString::from_iter(["-".as_ref(), word.as_os_str()]);
            }
        }
    }

    fn is_named_afterburn(&self) -> bool {
        self.words.first().is_some_and(|program| Path::new(program).ends_with("afterburn"))
    }
}

pub fn platform(name: &str) -> Result<String, String> {
    let refusal =
        || format!("this platform is not supported; the platforms are {}", provider::names().join(", "));
    provider::by_name(name).map(|_| name.to_owned()).ok_or_else(refusal)
}
