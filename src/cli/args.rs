//! The command line's definition.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{ArgAction, Args, FromArgMatches, Parser, Subcommand};

use crate::base::Stage;
use crate::base::deadline::parse_duration;
use crate::base::problem::closest;
use crate::instance::AccountName;
use crate::network::Mac;
use crate::network::render::{self, Renderer};
use crate::{provider, steps};

const AFTER_HELP: &str = "Afterburn's command lines work too, such as `firstlight --cmdline --hostname=FILE`.\n\
    `firstlight multi --help` lists their flags.\n\n\
    Exit codes: 0 done (warnings allowed), 1 something failed, 2 usage, \
    3 no platform and no earlier instance.\n`status` differs: 0 done, 1 error, 2 degraded.";

/// Turns a blank Linux image into a named, networked, reachable machine on its first boot
#[derive(Debug, Parser)]
#[command(name = "firstlight", version, after_help = AFTER_HELP, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub options: Options,
}

impl Cli {
    /// Parses a valid line that begins with its command. Help and mistakes need the whole definition.
    ///
    /// clap copies every common option into every command, which would be a tenth of a short run.
    pub fn parse_common_form(words: &[OsString]) -> Option<Self> {
        let commands = Command::augment_subcommands(clap::Command::new("firstlight"));
        let named = commands.find_subcommand(words.get(1)?)?.clone();
        let definition = Options::augment_args(clap::Command::new("firstlight")).subcommand(named);
        Self::from_arg_matches(&definition.try_get_matches_from(words).ok()?).ok()
    }
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Print the platform, without using the network; -v gives the evidence
    #[command(after_help = "Example:\n  firstlight detect -v")]
    Detect,
    /// Print what the platform says, and change nothing
    #[command(after_help = "Example:\n  firstlight fetch hostname --seed seed.iso")]
    Fetch {
        /// Print only this value: platform, instance_id, hostname, ssh_keys, network or an attribute
        key: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Provision the system
    #[command(after_help = "Examples:\n  firstlight apply --dry-run\n  firstlight apply --only runcmd")]
    Apply {
        /// Run one stage instead of all three
        #[arg(long)]
        stage: Option<Stage>,
        /// Run only these steps or cloud-config keys, again if they are done
        #[arg(long, value_name = "NAME,...", value_delimiter = ',', conflicts_with = "stage", value_parser = step_name)]
        only: Vec<String>,
        /// Print a diff; write nothing and do not check in
        #[arg(long)]
        dry_run: bool,
    },
    /// Only report to the platform that the machine is ready
    #[command(after_help = "Example:\n  firstlight check-in --timeout 30s")]
    CheckIn,
    /// Configure a NIC that has appeared since the boot, once the platform describes it
    #[command(after_help = "Example:\n  firstlight hotplug 52:54:00:12:34:56")]
    Hotplug {
        /// The NIC's address
        #[arg(value_parser = |text: &str| text.parse::<Mac>().map_err(|expected| expected.to_string()))]
        mac: Mac,
    },
    /// Show the last run, step by step
    #[command(after_help = "Example:\n  firstlight status --wait")]
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Wait until every stage has finished
        #[arg(long)]
        wait: bool,
    },
    /// Print the instance, the addresses and the verdict, as the console gets them
    #[command(after_help = "Example:\n  firstlight summary")]
    Summary {
        /// Wait for a default route, and then until every stage has finished
        #[arg(long)]
        wait: bool,
    },
    /// Print this boot's steps and the commands' output, in order
    #[command(after_help = "Example:\n  sudo firstlight logs --follow")]
    Logs {
        /// Go on until every stage has finished
        #[arg(short, long)]
        follow: bool,
    },
    /// Print the stored user-data, rendered and merged, secrets included
    #[command(after_help = "Example:\n  sudo firstlight user-data")]
    UserData {
        /// Print it as it came
        #[arg(long)]
        raw: bool,
    },
    /// Find the mistakes in a seed, offline and before any boot
    #[command(after_help = "Example:\n  firstlight check user-data network-config")]
    Check {
        /// Seed folders or images, or files of a seed; - for standard input
        #[arg(value_name = "SEED", required = true)]
        paths: Vec<PathBuf>,
        /// Exit with 1 on a warning too
        #[arg(long)]
        strict: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Convert network data for --renderer, offline
    #[command(after_help = "Example:\n  firstlight network network-config --renderer netplan")]
    Network {
        /// network_data.json, network-config v1 or v2, or Debian interfaces text; - for standard input
        file: PathBuf,
        /// Write the files beneath this folder, at their real paths, instead of printing them
        #[arg(long, value_name = "DIR")]
        output: Option<PathBuf>,
    },
    /// Forget the instance, so that the next boot is a first boot
    #[command(after_help = "Example:\n  firstlight clean --machine-id --logs")]
    Clean {
        /// Also remove the network files that Firstlight wrote
        #[arg(long)]
        network: bool,
        /// Have systemd make a new machine id on the next boot
        #[arg(long)]
        machine_id: bool,
        /// Also remove /var/log/firstlight and /var/log/cloud-init-output.log
        #[arg(long)]
        logs: bool,
        /// With no value, also remove /var/lib/cloud/seed
        // It shadows the common option, which scripts may pass to every command.
        #[arg(long, value_name = "IGNORED", num_args = 0..=1, default_missing_value = "")]
        seed: Option<String>,
        /// Reboot afterwards
        #[arg(long)]
        reboot: bool,
    },
}

#[derive(Debug, Parser)]
#[command(next_help_heading = "Common options")]
pub struct Options {
    /// Use this platform instead of detecting one
    #[arg(long, global = true, value_name = "NAME", value_parser = providers(), ignore_case = true)]
    pub provider: Option<String>,
    /// A NoCloud seed or config drive: a folder, image, device or URL
    #[arg(long, global = true, value_name = "PATH|URL")]
    pub seed: Option<String>,
    /// The system to configure; with any but /, the running system is left alone
    #[arg(long, global = true, value_name = "DIR", env = "FIRSTLIGHT_ROOT", default_value = "/")]
    pub root: PathBuf,
    /// Where facts about the machine are read: proc/cmdline, sys/class, dev
    #[arg(long, global = true, value_name = "DIR", env = "FIRSTLIGHT_MACHINE", default_value = "/")]
    pub machine: PathBuf,
    /// Who gets the platform's keys [default: the platform's admin, else the distribution's usual user]
    #[arg(long, global = true, value_name = "NAME")]
    pub user: Option<AccountName>,
    /// The network backend to write for [default: the one that the system has enabled]
    #[arg(long, global = true, value_name = "NAME", value_parser = renderers(), ignore_case = true)]
    pub renderer: Option<&'static Renderer>,
    /// The deadline for all waiting in this run [default: 120s]
    #[arg(long, global = true, value_name = "TIME", value_parser = parse_duration)]
    pub timeout: Option<Duration>,
    /// A file with a bearer token, for the seed's own origin and no other
    #[arg(long, global = true, value_name = "FILE")]
    pub token_file: Option<PathBuf>,
    /// Log more; twice for everything
    #[arg(short, long, global = true, action = ArgAction::Count)]
    pub verbose: u8,
    /// Log only errors
    #[arg(short, long, global = true)]
    pub quiet: bool,
}

fn providers() -> PossibleValuesParser {
    let mut all = provider::all();
    all.sort_by_key(|provider| provider.name());
    all.dedup_by_key(|provider| provider.name());
    PossibleValuesParser::new(all.iter().map(|it| PossibleValue::new(it.name()).aliases(it.aliases())))
}

pub fn step_name(typed: &str) -> Result<String, String> {
    let all = steps::all();
    if all.iter().any(|step| step.answers_to(typed)) {
        return Ok(typed.to_owned());
    }
    Err(match closest(typed, all.iter().flat_map(|step| step.names())) {
        Some(known) => format!("no step or key has this name; did you mean `{known}`?"),
        None => "no step or key has this name; `firstlight status` lists the steps".to_owned(),
    })
}

fn renderers() -> impl TypedValueParser<Value = &'static Renderer> {
    PossibleValuesParser::new(render::ALL.iter().map(|renderer| renderer.name))
        .try_map(|name| Renderer::by_name(&name).ok_or("not a renderer"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<OsString> {
        line.split(' ').map(OsString::from).collect()
    }

    #[test]
    fn the_common_form_means_what_the_whole_definition_says() {
        for line in [
            "firstlight detect -vv",
            "firstlight fetch apply --json --seed seed.iso",
            "firstlight apply --stage early --dry-run --root /mnt --timeout 5s -q",
            "firstlight check-in --provider Azure",
            "firstlight clean --network --user ann",
        ] {
            let whole = Cli::try_parse_from(words(line)).unwrap();
            let common = Cli::parse_common_form(&words(line)).unwrap();
            assert_eq!(format!("{common:?}"), format!("{whole:?}"));
        }
    }

    #[test]
    fn help_and_mistakes_are_left_to_the_whole_definition() {
        for line in ["firstlight", "firstlight -v fetch", "firstlight fetch -h", "firstlight apply --json"] {
            assert!(Cli::parse_common_form(&words(line)).is_none(), "{line}");
        }
    }
}
