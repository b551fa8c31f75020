//! What the binary answers under the names `cloud-init` and `cloud-id`: the commands that image builders,
//! Cluster API, VMware Tools and people's scripts call.

mod query;
mod schema;

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context as _, Result, anyhow, ensure};
use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use slog::{Logger, info};

pub use query::CloudId;

use super::args::{Options, step_name};
use super::{Exit, output, status};
use crate::base::quote;
use crate::compat::cloud_init::{as_table, as_yaml, details};
use crate::config::Context;
use crate::run::{self, Also};

/// The release whose words and exit codes these are. VMware Tools reads the first number that `-v`
/// prints, and hands raw data over from 21.1 on.
const IMITATED_VERSION: &str = "24.1";
const CLEAN_SCRIPTS: &str = "/etc/cloud/clean.d";

/// Firstlight's stand-in for cloud-init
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
        /// How to print it
        #[arg(long, default_value = "tabular")]
        format: Format,
    },
    /// Print the instance's metadata; only root sees its secrets
    Query(query::Query),
    /// Find the mistakes in user-data or network data; exits with 1 if there are any
    Schema(schema::Schema),
    /// Run one module, unless it is done
    Single {
        /// A module, step or cloud-config key
        #[arg(short, long, value_name = "MODULE")]
        name: String,
        /// With always, it runs even if it is done
        #[arg(long, value_parser = ["always", "instance", "once-per-instance", "once"])]
        frequency: Option<String>,
    },
    /// Forget the instance, so that the next boot is a first boot, and run /etc/cloud/clean.d
    Clean(Clean),
    #[command(external_subcommand)]
    Other(Vec<String>),
    #[command(skip)]
    CloudId(CloudId),
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Format {
    Json,
    Tabular,
    Yaml,
}

#[derive(Debug, Args)]
struct Clean {
    /// Also remove /var/log/firstlight and /var/log/cloud-init-output.log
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
    match Path::new(words.peek()?).file_name()?.to_str()? {
        "cloud-init" => Some(Cli::parse_from(words)),
        "cloud-id" => {
            Some(Cli { version: false, command: Some(Command::CloudId(CloudId::parse_from(words))) })
        }
        _ => None,
    }
}

pub(super) fn run(cli: Cli, version: &str, log: &Logger) -> Result<Exit> {
    // cloud-init's flags clash with ours, so the root and the machine come from the environment alone.
    let context = || super::context(Options::parse_from(["cloud-init"]), log);
    match cli.command {
        None => {
            output::print(&format!("cloud-init {IMITATED_VERSION} (answered by firstlight {version})\n"))?
        }
        Some(Command::Status { wait, long, format }) => {
            let (status, exit) = status::look(&context()?, wait, false)?;
            let details = details(&status);
            output::print(&match format {
                Format::Json => format!("{details:#}\n"),
                Format::Tabular => as_table(&details, long),
                Format::Yaml => format!("---\n{}...\n", as_yaml(&details, "")),
            })?;
            return Ok(exit);
        }
        Some(Command::Query(flags)) => query::query(&context()?.root, &flags)?,
        Some(Command::CloudId(flags)) => return query::cloud_id(&context()?.root, &flags),
        Some(Command::Schema(flags)) => schema::schema(&context()?.root, &flags)?,
        Some(Command::Single { name, frequency }) => {
            let mut context = context()?;
            context.choices.only = vec![step_name(&name).map_err(|why| anyhow!("{}: {why}", quote(&name)))?];
            context.choices.again = frequency.as_deref() == Some("always");
            let exit = super::provision(&context, None, false)?;
            return Ok(if exit == Exit::Done { exit } else { Exit::Failed });
        }
        Some(Command::Clean(flags)) => clean(&context()?, &flags)?,
        Some(Command::Other(words)) => {
            let name = quote(words.first().map_or("", String::as_str));
            let message = format!(
                "{name} is not supported: this is Firstlight, which answers only what `cloud-init --help` \
                 lists under this name; see `firstlight --help`"
            );
            Cli::command().error(ErrorKind::InvalidSubcommand, message).exit()
        }
    }
    Ok(Exit::Done)
}

fn clean(context: &Context, flags: &Clean) -> Result<()> {
    let asked_for = |kind| flags.configs.contains(&kind) || flags.configs.contains(&Configs::All);
    let also = Also {
        network_files: asked_for(Configs::Network),
        sshd_drop_ins: asked_for(Configs::SshConfig),
        logs: flags.logs,
        seed_folders: flags.seed,
        machine_id: flags.machine_id,
    };
    run::clean(context, also)?;
    run_clean_scripts(context)?;
    if flags.reboot { run::reboot(context) } else { Ok(()) }
}

/// All of them run, even after one has failed.
fn run_clean_scripts(Context { root, log, .. }: &Context) -> Result<()> {
    let mut failed = Vec::new();
    for name in root.list(CLEAN_SCRIPTS) {
        let path = format!("{CLEAN_SCRIPTS}/{name}");
        let found = root.metadata(&path).with_context(|| format!("reading {}", quote(&path)))?;
        if found.is_none_or(|found| found.is_dir || found.mode & 0o111 == 0) {
            continue;
        }
        if !root.is_live() {
            info!(log, "{} was not run, as the root is not the running system", quote(&path));
        } else if !std::process::Command::new(&path).status().is_ok_and(|status| status.success()) {
            failed.push(quote(&name));
        }
    }
    ensure!(failed.is_empty(), "these scripts in {CLEAN_SCRIPTS} failed: {}", failed.join(", "));
    Ok(())
}
