//! What the binary answers under the name `cloud-init`: the few commands that image builders, Cluster API
//! and VMware Tools call.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use slog::{Logger, info};

use super::args::Options;
use super::{Exit, output, status};
use crate::base::quote;
use crate::compat::cloud_init::describe;
use crate::config::Context;
use crate::run::{self, Also};
use crate::system::Tool;

/// The release whose words and exit codes these are. VMware Tools reads the first number that `-v`
/// prints, and hands raw data over from 21.1 on.
const IMITATED_VERSION: &str = "24.1";

/// Firstlight's stand-in for cloud-init: answers only --version, status and clean
#[derive(Debug, Parser)]
#[command(name = "cloud-init", max_term_width = 100, arg_required_else_help = true)]
#[command(disable_help_subcommand = true, args_conflicts_with_subcommands = true)]
pub struct Cli {
    /// Print a cloud-init version, then Firstlight's own
    #[arg(short, long)]
    version: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Show how this boot went; exits with 1 after an error and with 2 after a warning
    Status {
        /// Wait until every stage has finished
        #[arg(short, long)]
        wait: bool,
        /// Also show the platform, errors and warnings
        #[arg(short, long)]
        long: bool,
    },
    /// Forget the instance, so that the next boot is a first boot
    Clean(Clean),
    #[command(external_subcommand)]
    Other(Vec<String>),
}

#[derive(Debug, Args)]
struct Clean {
    /// Also remove /var/log/firstlight
    #[arg(short, long)]
    logs: bool,
    /// Also remove /var/lib/cloud/seed
    #[arg(short, long)]
    seed: bool,
    /// Have systemd make a new machine id on the next boot
    #[arg(long)]
    machine_id: bool,
    /// Also remove these kinds of files, if Firstlight wrote them
    #[arg(short, long, value_name = "KIND", num_args = 1..)]
    configs: Vec<Configs>,
    /// Reboot afterwards
    #[arg(short, long)]
    reboot: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "snake_case")]
enum Configs {
    All,
    Network,
    SshConfig,
}

/// `None` under any other name. Exits on a usage error, as clap does.
pub fn parse(words: impl Iterator<Item = OsString>) -> Option<Cli> {
    let mut words = words.peekable();
    Path::new(words.peek()?).ends_with("cloud-init").then(|| Cli::parse_from(words))
}

pub(super) fn run(cli: Cli, version: &str, log: &Logger) -> Result<Exit> {
    // cloud-init's flags clash with ours, so the root and the machine come from the environment alone.
    let context = || super::context(Options::parse_from(["cloud-init"]), log);
    match cli.command {
        None => {
            output::print(&format!("cloud-init {IMITATED_VERSION} (answered by firstlight {version})\n"))?
        }
        Some(Command::Status { wait, long }) => {
            let (status, exit) = status::look(&context()?, wait, false)?;
            output::print(&describe(&status, long))?;
            return Ok(exit);
        }
        Some(Command::Clean(flags)) => clean(&context()?, &flags)?,
        Some(Command::Other(words)) => {
            let name = quote(words.first().map_or("", String::as_str));
            let message = format!(
                "{name} is not supported: this is Firstlight, which answers only `--version`, `status` and \
                 `clean` under this name; see `firstlight --help`"
            );
            Cli::command().error(ErrorKind::InvalidSubcommand, message).exit()
        }
    }
    Ok(Exit::Done)
}

fn clean(context: &Context, flags: &Clean) -> Result<()> {
    let Context { root, log, .. } = context;
    let asked_for = |kind| flags.configs.contains(&kind) || flags.configs.contains(&Configs::All);
    let also = Also {
        network_files: asked_for(Configs::Network),
        sshd_drop_ins: asked_for(Configs::SshConfig),
        logs: flags.logs,
        seed_folders: flags.seed,
        machine_id: flags.machine_id,
    };
    run::clean(context, also)?;
    match (flags.reboot, root.is_live()) {
        (true, true) => _ = Tool::new("systemctl")?.args(["--no-block", "reboot"]).run()?,
        (true, false) => info!(log, "no reboot, as the root is not the running system"),
        (false, _) => {}
    }
    Ok(())
}
