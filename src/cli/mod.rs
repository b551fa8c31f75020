//! Arguments, output and exit codes.

mod afterburn;
mod args;
mod check;
mod cloud_init;
mod fetch;
mod logs;
mod network;
mod output;
mod status;
mod summary;
mod user_data;

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use clap::{CommandFactory, Parser};
use nix::sys::stat::{Mode, umask};
use slog::{Level, Logger, error, info};

use crate::base::{Deadline, Stage, log};
use crate::config::{Choices, Config, Context, LazyRuntime};
use crate::run::status::Status;
use crate::system::{Machine, Root, termination};
use crate::{provider, run};
use args::{Cli, Command, Options};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Done,
    Failed,
    Usage,
    Degraded,
    NoPlatform,
}

/// Every program that the binary can be, for the manual pages and completions.
pub fn definitions() -> [clap::Command; 4] {
    let afterburn = afterburn::Cli::command().name("afterburn");
    [Cli::command(), afterburn, cloud_init::Cli::command(), cloud_init::CloudId::command()]
}

/// `version` is what `--version` prints after the name.
pub fn main(version: &'static str) -> ExitCode {
    if crate::userdata::template::child::serve() {
        return ExitCode::SUCCESS;
    }
    // For the tools that we start: the caller's habits must not decide who can read `/etc`.
    umask(Mode::from_bits_truncate(0o022));
    if let Some(cli) = cloud_init::parse(std::env::args_os()) {
        return logged(Level::Info, |log| cloud_init::run(cli, version, log));
    }
    if let Some(cli) = afterburn::parse(std::env::args_os(), version) {
        return afterburn::run(cli);
    }
    let words: Vec<OsString> = std::env::args_os().collect();
    let cli = Cli::parse_common_form(&words).unwrap_or_else(|| parse_with_version(words, version));
    logged(level(&cli.options), |log| run(cli, log))
}

/// Exits on a usage error, as clap does.
fn parse_with_version<T: Parser>(words: impl IntoIterator<Item = OsString>, version: &'static str) -> T {
    let matches = T::command().version(version).get_matches_from(words);
    T::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

fn level(options: &Options) -> Level {
    match (options.quiet, options.verbose) {
        (true, _) => Level::Error,
        (_, 0) => Level::Info,
        (_, 1) => Level::Debug,
        _ => Level::Trace,
    }
}

fn logged(level: Level, run: impl FnOnce(&Logger) -> Result<Exit>) -> ExitCode {
    let log = log::to_stderr(level);
    let exit = run(&log).unwrap_or_else(|error| {
        error!(log, "{error:#}");
        Exit::Failed
    });
    ExitCode::from(match exit {
        Exit::Done => 0,
        Exit::Failed => 1,
        Exit::Usage | Exit::Degraded => 2,
        Exit::NoPlatform => 3,
    })
}

fn run(Cli { command, options }: Cli, log: &Logger) -> Result<Exit> {
    // What it finds must not depend on this system, so it gets no context.
    if let Command::Check { paths, strict, json } = &command {
        return check::check(paths, options.renderer, *strict, *json, log);
    }
    let (timeout_given, is_verbose) = (options.timeout.is_some(), options.verbose > 0);
    let mut context = context(options, log)?;
    if let Command::Apply { only, .. } = &command {
        (context.choices.only, context.choices.again) = (only.clone(), !only.is_empty());
    }
    if let Command::Hotplug { .. } = &command {
        context.choices.only = vec![crate::steps::network::STEP.name.into()];
    }
    let context = &context;
    if matches!(command, Command::Detect | Command::Fetch { .. } | Command::CheckIn) {
        log::problems(log, &context.config.problems);
    }
    match command {
        Command::Detect => fetch::detect(context, is_verbose),
        Command::Fetch { key, json } => fetch::fetch(context, key.as_deref(), json),
        Command::Apply { stage, dry_run, .. } => provision(context, stage, dry_run),
        Command::Check { .. } => unreachable!("it has returned above"),
        Command::CheckIn => check_in(context),
        Command::Hotplug { mac } => {
            let has_failed = run::hotplug(context, mac)?.is_some_and(|finished| finished.failed);
            Ok(if has_failed { Exit::Failed } else { Exit::Done })
        }
        Command::Status { json, wait } => status::status(context, json, wait, timeout_given),
        Command::Network { file, output } => network::convert(context, &file, output.as_deref()),
        Command::Summary { wait } => summary::summary(context, wait),
        Command::Logs { follow } => logs::logs(context, follow, timeout_given),
        Command::UserData { raw } => user_data::show(context, raw),
        Command::Clean { network: network_files, machine_id, logs, seed, reboot } => {
            let seed_folders = seed.is_some_and(|value| value.is_empty());
            run::clean(
                context,
                run::Also { network_files, logs, seed_folders, machine_id, sshd_drop_ins: false },
            )?;
            if reboot { run::reboot(context) } else { Ok(()) }.map(|()| Exit::Done)
        }
    }
}

fn context(options: Options, log: &Logger) -> Result<Context> {
    let Options { provider, seed, root, machine, user, renderer, timeout, token_file, .. } = options;
    let root = Root::open(&root).with_context(|| format!("cannot open the root {}", root.display()))?;
    ensure!(machine.is_dir(), "the machine {} is not a folder", machine.display());
    let machine = Machine::new(&machine);
    let config = Config::load(&root, &machine, |name| Some(provider::by_name(name)?.name()));
    Ok(Context {
        root,
        machine,
        deadline: Deadline::after(timeout.unwrap_or(config.timeout)).into(),
        last_deadline: Deadline::after(timeout.map_or(config.throttled_timeout, |_| Duration::ZERO)),
        config,
        choices: Choices { provider, seed, token_file, user, renderer, ..Choices::default() },
        log: log.clone(),
        runtime: LazyRuntime::default(),
    })
}

fn provision(context: &Context, stage: Option<Stage>, dry_run: bool) -> Result<Exit> {
    // Changing the network can drop the SSH session that started this run, which must still finish.
    termination::outlast_hangups().context("handling SIGHUP")?;
    // A boot that has begun is finished, or whoever waits for it would wait for ever.
    let has_begun = || Status::load(&context.root).is_ok_and(|status| !status.pending.is_empty());
    if let Some(switch) = context.off_switch().filter(|_| !dry_run && !has_begun()) {
        ensure!(stage.is_some(), "Firstlight is turned off by {switch}");
        info!(context.log, "turned off by {switch}");
        return Ok(Exit::Done);
    }
    let whole = if context.choices.only.is_empty() { run::Trigger::AllStages } else { run::Trigger::Chosen };
    let mut finished = run::apply(context, stage.map_or(whole, run::Trigger::Stage), dry_run)?;
    match finished.preview.as_deref() {
        Some("") if !finished.failed && !finished.no_platform => info!(context.log, "nothing would change"),
        Some("") | None => {}
        Some(preview) => {
            // A terminal has shown it already, ahead of any warning.
            let heading = finished.which_instance.as_ref().filter(|_| !output::is_terminal());
            let heading = heading.map(|which| format!("# {which}\n")).unwrap_or_default();
            output::print(&(heading + &preview.lines().map(paint_diff_line).collect::<String>()))?;
        }
    }
    if stage.is_none() && whole == run::Trigger::AllStages {
        for step in &finished.failed_earlier {
            error!(context.log, "{} {}", step.name, step.summary);
            finished.failed |= !dry_run;
        }
    }
    Ok(match finished {
        run::Finished { failed: true, .. } => Exit::Failed,
        // At boot this is no fault: the same image may run with no platform at all.
        run::Finished { no_platform: true, .. } if stage.is_some() => {
            info!(context.log, "no platform or seed was found; nothing is provisioned");
            Exit::NoPlatform
        }
        run::Finished { no_platform: true, .. } => fetch::no_platform(context),
        _ => Exit::Done,
    })
}

fn check_in(context: &Context) -> Result<Exit> {
    let Some(reported) = run::check_in(context)? else { return Ok(fetch::no_platform(context)) };
    info!(context.log, "check-in: {reported}");
    Ok(Exit::Done)
}

fn paint_diff_line(line: &str) -> String {
    let style = match line.as_bytes() {
        [b'#', ..] => output::BOLD,
        [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] | [b'@', ..] => output::DIM,
        [b'+', ..] => output::GREEN,
        [b'-', ..] => output::RED,
        _ => anstyle::Style::new(),
    };
    output::paint(style, line) + "\n"
}
