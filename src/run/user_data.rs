//! Loads the user-data. A document is read, absent or unusable, and only one that was read replaces
//! the stored copy.

use super::Run;
use super::schedule::{SourceState, UserDataState};
use super::source::Reading;
use super::status_log::StepReport;
use crate::base::Report;
use crate::config::Context;
use crate::instance::Instance;
use crate::plan::Phase;
use crate::state::Progress;
use crate::steps::ssh::authorized_keys::has_a_key;
use crate::steps::{UserData, ignored};
use crate::system::Distribution;
use crate::userdata::includes::{self, Mode};
use crate::userdata::{self, Expanded, Sources};

/// The user-data of a stored instance, with nothing fetched.
pub(super) fn as_stored(context: &Context, instance: &Instance, distribution: &Distribution) -> UserData {
    expand_stored(context, instance, distribution).into()
}

pub fn expand_stored(context: &Context, instance: &Instance, distribution: &Distribution) -> Expanded {
    let baked = &context.config.cloud_cfg;
    userdata::expand(&Sources { baked, instance, distribution, unknown_variables: false })
}

impl Run<'_> {
    /// `stored` is the earlier reading of this same instance, if the source has just given a new one.
    pub(super) fn read_user_data(&mut self, includes: Mode, stored: Option<Instance>, reading: &mut Reading) {
        let mut report = StepReport::begin("user-data");
        self.load_user_data(includes);
        // A power cut came before the includes were fetched.
        let is_incomplete = self.user_data.as_ref().is_some_and(|data| data.is_incomplete);
        if is_incomplete && includes == Mode::Stored && self.trigger.has_network() {
            self.load_user_data(Mode::Online);
        }
        let (Some(instance), Some(data)) = (&mut self.instance, &mut self.user_data) else { return };
        let mut changed_in_vain = false;
        let mut held_back = None;
        if let Some(stored) =
            stored.filter(|stored| stored.has_documents() && !stored.has_same_documents(instance))
        {
            let old = as_stored(self.context, &stored, &self.distribution);
            if data.is_incomplete && !old.is_incomplete && !self.trigger.has_network() {
                // Only the online stage can tell what the new documents are worth.
                held_back = Some(stored.documents_in(instance.clone()));
            } else if data.is_worse_than(&old, &stored) {
                let mut problems = std::mem::take(&mut data.problems);
                problems.push(
                    Report::new("user-data")
                        .warn(None, "it cannot be used, so the stored copy stays in force")
                        .clone(),
                );
                *data = old;
                (data.problems, data.is_stored_copy) = (problems, true);
                *instance = stored.documents_in(std::mem::take(instance));
            } else {
                changed_in_vain =
                    *self.executor.state.progress(&Phase::Accounts.user_data().key) == Progress::Done;
            }
        }
        report.effects.note(self.executor.save_instance(held_back.as_ref().unwrap_or(instance)));
        reading.is_stored &= report.effects.errors.is_empty() && held_back.is_none() && !data.is_stored_copy;

        let (Some(instance), Some(data)) = (&self.instance, &self.user_data) else { return };
        let may_come = instance.provisional && instance.lacks_unread_user_data();
        let has_to_wait = !self.trigger.has_network() && self.steps_need_network();
        let user_data = match (data.is_incomplete || may_come || has_to_wait, data.is_broken()) {
            (true, _) => UserDataState::Incomplete,
            (_, true) => UserDataState::Broken,
            _ => UserDataState::Whole,
        };
        reading.state = SourceState::Read { is_provisional: instance.provisional, user_data };
        if reading.state.steps_wait(self.trigger) {
            report.summary = "waiting for the network".into();
        } else {
            report.problems(&data.problems);
            let documents = instance.vendor_data.iter().chain(&instance.user_data);
            report.summary = documents.map(|document| document.name.as_str()).collect::<Vec<_>>().join(", ");
        }
        if changed_in_vain {
            const NOTE: &str = "user-data changed and the instance id did not, so its once-per-instance work is not repeated";
            report.summary += &format!("; {NOTE}");
            report.notes.push(format!("{NOTE}; give a new id, or run `firstlight clean`"));
        }
        self.status_log.finish(report);
    }

    /// Expands all layers. It may add the includes that it fetched to the instance.
    pub(super) fn load_user_data(&mut self, mode: Mode) {
        let has_login = self.executor.state.instance.as_ref().is_some_and(has_a_key);
        let is_brief = mode == Mode::Online && has_login && !self.status_log.status.first_boot;
        self.executor.is_brief = is_brief;
        let mode = if is_brief { Mode::Brief } else { mode };
        let Some(instance) = &mut self.instance else { return };
        let baked = &self.context.config.cloud_cfg;
        let resolve = includes::resolve(self.context, instance, baked, &self.distribution, mode);
        let expanded = self.context.runtime.block_on(async { Ok(resolve.await) });
        self.user_data = Some(
            expanded
                .unwrap_or_else(|error| {
                    let mut report = Report::new("user-data");
                    report.error(None, format!("{error:#}"));
                    Expanded { problems: report.into_problems(), ..Expanded::default() }
                })
                .into(),
        );
        if let Some(data) = &mut self.user_data {
            ignored::accept(&mut data.problems, &self.context.config.accepted_keys);
        }
    }
}
