//! Tells the platform whether the owner can log in.

use std::time::Duration;

use anyhow::Result;

use super::status_log::StepReport;
use super::{Run, Trigger, user_data};
use crate::base::Stage;
use crate::config::Context;
use crate::instance::{Field, Instance};
use crate::plan::{Frequency, Work};
use crate::provider::{self, Readiness};
use crate::state::{Progress, Store, Stored};
use crate::steps::{self, passwords};
use crate::system::{Distribution, accounts};

/// sshd waits for the report, which matters less once the platform has had one.
const LATER_BOOT_WAIT: Duration = Duration::from_secs(20);

/// Requested by a new instance, if the platform fails a deployment without it or wants no other. It is done for each machine
/// that the disk is in.
pub const FIRST_REPORT: Work = Work::new("first-report", Frequency::OnRequest);

/// Only reports, and says what was reported. `None` if there is no platform and no earlier instance.
pub fn check_in(context: &Context) -> Result<Option<String>> {
    let Stored { state, instance, .. } = Store(&context.root).load()?;
    let mut provider = provider::detect(context, instance.as_ref())?.map(|found| found.provider);
    let takes_reports = provider
        .as_mut()
        .and_then(|provider| provider.reporter())
        .is_some_and(|provider| provider.checks_in_at(Stage::Online, instance.as_ref()));
    if let Some(instance) = instance.as_ref().filter(|_| !takes_reports)
        && let Some(called) = phone_home(context, instance)?
    {
        return Ok(Some(called));
    }
    let readiness = Readiness { instance: instance.as_ref(), failure: None, deadline: context.deadline() };
    match &mut provider {
        Some(provider) => provider::check_in(&mut **provider, context, readiness).map(Some),
        None => {
            Ok(state.instance.map(|_| "no platform was detected, so there is nobody to report to".into()))
        }
    }
}

/// Calls the stored user-data's `phone_home`, if it has one, and says where.
fn phone_home(context: &Context, instance: &Instance) -> Result<Option<String>> {
    let user_data = user_data::as_stored(context, instance, &Distribution::of(&context.root));
    let Some(form) = user_data.config.call_home(instance, &context.root) else { return Ok(None) };
    context.runtime.block_on(async { Ok(form.post(context).await?) })?;
    Ok(Some(form.to_string()))
}

impl Run<'_> {
    pub(super) fn check_in(&mut self) {
        if self.status_log.dry_run {
            return;
        }
        self.commit();
        let mut report = StepReport::begin("check-in");
        self.show_as_running(&report);
        let failure = self.lockout();
        // A slow `bootcmd` must not use up the time for the report.
        let deadline = self.context.deadline().postponed(self.time_at_work);
        let is_brief =
            self.instance.is_some() && !self.status_log.status.first_boot && !self.is_retrying_check_in();
        let deadline = if is_brief { deadline.within(LATER_BOOT_WAIT) } else { deadline };
        let Some(provider) = &mut self.provider else { return };
        let readiness = Readiness { instance: self.instance.as_ref(), failure: failure.as_deref(), deadline };
        let outcome = provider::check_in(&mut **provider, self.context, readiness);
        let is_awaited = provider.reporter().is_some_and(|reporter| reporter.reports_failure());
        let is_owed = self.owes_first_report();
        self.status_log.status.check_in_pending = is_awaited && is_owed && outcome.is_err();
        if is_owed && outcome.is_ok() && self.executor.state.instance.is_some() {
            self.record(self.first_report_from_here().record(Progress::Done));
        }
        report.conclude(outcome);
        if failure.is_some() && is_awaited {
            report.effects.errors.push("no login could be set up".into());
        }
        self.status_log.finish(report);
    }

    fn first_report_from_here(&self) -> Work {
        FIRST_REPORT.of(self
            .context
            .machine
            .dmi("product_uuid")
            .unwrap_or("unknown".into())
            .to_ascii_lowercase())
    }

    pub(super) fn owes_first_report(&self) -> bool {
        let state = &self.executor.state;
        state.instance.is_none()
            || (*state.progress(&FIRST_REPORT.key) == Progress::Requested
                && *state.progress(&self.first_report_from_here().key) != Progress::Done)
    }

    /// Whether this is the online stage again, after it gave up on the first report.
    pub(super) fn is_retrying_check_in(&self) -> bool {
        self.trigger == Trigger::Stage(Stage::Online) && self.status_log.status.check_in_pending
    }

    /// Whether this instance has been given a key or a password to log in with.
    pub(super) fn has_login(&self) -> bool {
        let Some(current) = &self.executor.state.instance else { return false };
        steps::ssh::authorized_keys::has_a_key(current)
            || passwords::was_set_for_anyone(self.engine(&passwords::STEP))
            || self.user_data.as_ref().is_some_and(|data| {
                data.config.users.accounts.iter().any(|(name, account)| {
                    account.has_usable_password() && accounts::user(&self.context.root, name).is_some()
                })
            })
    }

    /// Why nobody can log in, if that is so. Anything short of that is no failure to report:
    /// the owner can log in and look, while a failed deployment may be deleted.
    fn lockout(&self) -> Option<String> {
        let status = &self.status_log.status;
        if let (Some(instance), Some(_)) = (&self.instance, &self.executor.state.instance) {
            let has_trouble =
                status.steps.iter().any(|step| !step.errors.is_empty() || !step.warnings.is_empty());
            // With nothing offered and nothing amiss, the image is taken to bring its own logins.
            let may_be_lost = status.first_boot && has_trouble && instance.unknown.contains(&Field::SshKeys);
            let key_was_due = !instance.ssh_keys.is_empty()
                || instance.ssh_password_auth.map_or(may_be_lost, |is_on| !is_on);
            // Azure demands a key even from those who will not use it.
            let wants_key = self
                .user_data
                .as_ref()
                .is_none_or(|data| data.config.ssh.allow_platform_keys && !data.config.users.wants_nobody);
            let login_was_due = instance.password.is_some() || (key_was_due && wants_key);
            if self.has_login() || !login_was_due {
                return None;
            }
        }
        let errors = status.steps.iter().flat_map(|step| &step.errors);
        let mut causes: Vec<&str> =
            errors.chain(status.steps.iter().flat_map(|step| &step.warnings)).map(String::as_str).collect();
        if causes.is_empty() {
            causes.push("the platform gave no SSH key and no password");
        }
        Some(format!("no login could be set up: {}", causes.join("; ")))
    }
}
