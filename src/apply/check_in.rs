//! Tells the platform whether the owner can log in.

use super::Run;
use super::journal::Entry;
use crate::instance::Field;
use crate::plan;
use crate::provider::{self, Readiness};

impl Run<'_> {
    pub(super) fn check_in(&mut self) {
        if self.journal.dry_run {
            return;
        }
        self.save_status();
        let mut entry = Entry::begin("check-in");
        let failure = self.lockout();
        let Some(provider) = &mut self.provider else { return };
        let report = Readiness { instance: self.instance.as_ref(), failure: failure.as_deref() };
        match provider::check_in(&mut **provider, self.context, report) {
            Ok(summary) => (entry.summary, entry.effects.changed) = (summary, true),
            Err(error) => entry.effects.note(Err(error)),
        }
        if failure.is_some() {
            entry.effects.errors.push("no login could be set up".into());
        }
        self.journal.finish(entry);
    }

    /// Why nobody can log in, if that is so. Anything short of that is no failure to report:
    /// the owner can log in and look, while a failed deployment may be deleted.
    fn lockout(&self) -> Option<String> {
        let status = &self.journal.status;
        if let (Some(instance), Some(current)) = (&self.instance, &self.executor.state.instance) {
            let has_login = !current.keys.is_empty() || current.done.contains(plan::password::STEP.name);
            let has_trouble =
                status.steps.iter().any(|step| !step.errors.is_empty() || !step.warnings.is_empty());
            // With nothing offered and nothing amiss, the image is taken to bring its own logins.
            let login_was_due = !instance.ssh_keys.is_empty()
                || instance.password.is_some()
                || instance.ssh_password_auth == Some(false)
                || (status.first_boot && has_trouble && instance.unknown.contains(&Field::SshKeys));
            if has_login || !login_was_due {
                return None;
            }
        }
        let errors = status.steps.iter().flat_map(|step| &step.errors);
        let causes: Vec<&str> =
            errors.chain(status.steps.iter().flat_map(|step| &step.warnings)).map(String::as_str).collect();
        let causes = if causes.is_empty() {
            "the platform gave no SSH key and no password".to_owned()
        } else {
            causes.join("; ")
        };
        Some(format!("no login could be set up: {causes}"))
    }
}
