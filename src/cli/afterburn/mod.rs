//! Afterburn's command line. A run does only the jobs that it names, keeps no state and takes no lock.

mod args;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use slog::{Logger, error, info, warn};

pub use args::{Cli, parse};

use super::args::Options;
use super::{Exit, level, logged};
use crate::base::{log, quote};
use crate::compat::afterburn::{Job, announced_name, kargs, log_as_warnings};
use crate::config::Context;
use crate::instance::Instance;
use crate::plan::Action;
use crate::provider::{self, Fetched, Provider, Readiness, Request, Wants};
use crate::run;
use args::{Flags, IgnitionCli, Invocation, KargsCli};

pub(super) fn run(invocation: Invocation) -> std::process::ExitCode {
    match invocation {
        Invocation::Jobs(cli) => logged(level(&cli.options), |log| run_jobs(cli, log)),
        Invocation::Ignition(cli) => logged(level(&cli.options), |log| render_ignition(cli, log)),
        Invocation::Kargs(cli) => logged(level(&cli.options), |log| run_kargs(cli, log)),
    }
}

fn run_kargs(cli: KargsCli, log: &Logger) -> Result<Exit> {
    let mut context = super::context(cli.options, log)?;
    log::problems(log, &context.config.problems);
    let writes = kargs::plan(&mut context, cli.cmdline, cli.on_demand, cli.default_value);
    Ok(exit(run::without_state(&context, writes.into_iter().map(|write| Ok(vec![write])), || true)))
}

fn exit(went_well: bool) -> Exit {
    if went_well { Exit::Done } else { Exit::Failed }
}

fn render_ignition(cli: IgnitionCli, log: &Logger) -> Result<Exit> {
    let Some((context, mut provider)) = platform(cli.options, cli.cmdline, log)? else {
        return Ok(Exit::NoPlatform);
    };
    ensure!(
        provider.name() == "azure",
        "`render-ignition` is only for azure, and this is {}",
        provider.name()
    );
    let (hostname, keys, dir) =
        (!cli.disable_hostname_fragment, !cli.disable_user_fragment, &cli.render_ignition_dir);
    let jobs = [hostname.then_some(Job::HostnameFragment(dir)), keys.then_some(Job::UserFragment(dir))];
    let jobs: Vec<_> = jobs.into_iter().flatten().collect();
    if jobs.is_empty() {
        warn!(log, "both fragments are disabled, so nothing is done");
        return Ok(Exit::Done);
    }
    let instance =
        fetch(&mut *provider, &context, Wants { hostname, keys, as_afterburn: true, ..Wants::default() })?;
    Ok(exit(run::without_state(&context, tasks(&context, &jobs, instance.as_ref()), || true)))
}

/// `None`, once that has been logged, if there is no platform.
fn platform(options: Options, cmdline: bool, log: &Logger) -> Result<Option<(Context, Box<dyn Provider>)>> {
    let mut context = super::context(options, log)?;
    log::problems(log, &context.config.problems);
    if cmdline {
        let Ok(name) = announced_platform(&context).inspect_err(|error| error!(log, "{error:#}")) else {
            return Ok(None);
        };
        context.choices.provider = Some(name);
    }
    let found = provider::detect(&context, None)?;
    if found.is_none() {
        super::fetch::no_platform(&context);
    }
    Ok(found.map(|found| (context, found.provider)))
}

fn run_jobs(Cli { flags, options }: Cli, log: &Logger) -> Result<Exit> {
    let Some((context, mut provider)) = platform(options, flags.cmdline, log)? else {
        return Ok(Exit::NoPlatform);
    };
    let (context, jobs) = (&context, flags.jobs());
    if jobs.is_empty() && !flags.check_in {
        warn!(log, "no job is named, so nothing is done; see --help");
    }
    let fetched = if jobs.is_empty() { Ok(None) } else { fetch(&mut *provider, context, wants(&flags)) };
    let mut report = |instance| !flags.check_in || check_in(&mut *provider, context, instance);
    Ok(exit(match &fetched {
        Ok(instance) => run::without_state(context, tasks(context, &jobs, instance.as_ref()), || {
            report(instance.as_ref())
        }),
        Err(error) => {
            error!(log, "{error:#}");
            report(None);
            false
        }
    }))
}

/// Never as a failure: another program may have set up the login, and the platform would give the machine up.
fn check_in(provider: &mut dyn Provider, context: &Context, instance: Option<&Instance>) -> bool {
    let readiness = Readiness { instance, failure: None, deadline: context.deadline() };
    provider::check_in(provider, context, readiness)
        .map(|outcome| info!(context.log, "check-in: {outcome}"))
        .inspect_err(|error| error!(context.log, "--check-in: {error:#}"))
        .is_ok()
}

fn announced_platform(context: &Context) -> Result<String> {
    let name = announced_name(context)?;
    args::platform(name).map_err(|cause| anyhow!("the kernel command line names {}: {cause}", quote(name)))
}

fn wants(flags: &Flags) -> Wants {
    let folders = [&flags.network_units, &flags.netplan_config, &flags.networkmanager_profiles];
    Wants {
        hostname: flags.hostname.is_some(),
        keys: flags.ssh_keys.is_some(),
        network: folders.into_iter().any(Option::is_some),
        attributes: flags.attributes.is_some(),
        check_in: flags.check_in,
        as_afterburn: true,
        ..Wants::default()
    }
}

/// `None` if the platform has no data and need not have any.
fn fetch(provider: &mut dyn Provider, context: &Context, wants: Wants) -> Result<Option<Instance>> {
    match provider::fetch(provider, Request { context, network_is_up: true, earlier: None, wants })? {
        Fetched::Instance(instance) => {
            log_as_warnings(context, &instance.problems);
            Ok(Some(*instance))
        }
        Fetched::Absent(why) if provider.may_lack_data() => {
            info!(context.log, "{why}");
            Ok(None)
        }
        Fetched::Absent(why) => bail!(why),
        Fetched::NeedsNetwork | Fetched::NeedsNetworkFrom(_) => {
            bail!("the platform's data is on a network that is not up")
        }
    }
}

fn tasks(
    context: &Context,
    jobs: &[Job<'_>],
    instance: Option<&Instance>,
) -> impl Iterator<Item = Result<Vec<Action>>> {
    let blank = Instance::default();
    // A source that is gone has not withdrawn its keys.
    let jobs = jobs.iter().filter(move |job| instance.is_some() || !matches!(job, Job::Keys(_)));
    jobs.map(move |job| job.plan(context, instance.unwrap_or(&blank)).context(job.flag()))
}
