//! What a run does, and what it leaves to a later stage.

use crate::base::Stage;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    AllStages,
    Stage(Stage),
}

impl Trigger {
    pub fn has_network(self) -> bool {
        self != Self::Stage(Stage::Early)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceState {
    /// An earlier stage of this boot has applied it.
    Applied,
    /// It is on a network that is not up.
    NeedsNetwork,
    // In these three there is no stored copy either.
    NoPlatform,
    NoData,
    Failed,
    /// The platform's data, or else the stored copy.
    Read {
        /// More can be read once the network is up.
        is_provisional: bool,
        user_data: UserDataState,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UserDataState {
    Whole,
    Broken,
    /// It, or an `#include` in it, has yet to be fetched.
    Incomplete,
}

impl SourceState {
    /// Half of the user-data could make an account that the other half forbids.
    pub fn steps_wait(self, trigger: Trigger) -> bool {
        let Self::Read { is_provisional, user_data } = self else { return false };
        let may_change =
            user_data == UserDataState::Incomplete || (is_provisional && user_data == UserDataState::Broken);
        may_change && !trigger.has_network()
    }
}

pub struct BootState {
    pub has_provider: bool,
    /// The stages at whose end the platform wants a check-in.
    pub check_ins: Vec<Stage>,
    /// A USB disc, such as a BMC's virtual media, can appear after udev has settled.
    pub disc_may_come: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Job {
    /// A network for a machine that has no instance yet.
    FirstNetwork,
    NetworkSteps,
    /// Every step before the final stage.
    SetupSteps,
    /// Keeps changed user-data from adding to those steps, if they are all done.
    CloseSetup,
    Acknowledge,
    /// Spares the later stages from reading the source again.
    NoteSource,
    SetPending(Vec<Stage>),
    Enter(Stage),
    FinalSteps,
    /// Makes the final stage pending if its steps have work.
    DeferFinalSteps,
    /// As that, and with no work it runs them now: user-data that changes later must not give them any.
    DeferOrCloseFinalSteps,
    CheckIn,
}

pub fn schedule(trigger: Trigger, source: SourceState, boot: &BootState) -> Vec<Job> {
    let checks_in = |stage| boot.check_ins.contains(&stage);
    let (mut jobs, needs_online) = match source {
        SourceState::Applied => (vec![], false),
        SourceState::NeedsNetwork => (vec![Job::FirstNetwork], true),
        SourceState::Read { .. } if source.steps_wait(trigger) => {
            (vec![Job::NetworkSteps, Job::Acknowledge], true)
        }
        SourceState::Read { is_provisional: true, .. } => (vec![Job::SetupSteps, Job::Acknowledge], true),
        SourceState::Read { .. } => {
            (vec![Job::SetupSteps, Job::CloseSetup, Job::Acknowledge, Job::NoteSource], false)
        }
        SourceState::NoPlatform | SourceState::NoData | SourceState::Failed => {
            // Even a failure is to be reported, and that takes a network.
            let wants_network =
                boot.has_provider && (source != SourceState::Failed || checks_in(Stage::Online));
            let first = wants_network.then_some(Job::FirstNetwork).into_iter();
            let looks_again =
                source == SourceState::NoPlatform && boot.disc_may_come && !trigger.has_network();
            (first.chain([Job::Acknowledge, Job::NoteSource]).collect(), looks_again)
        }
    };
    let (now, later): (&[Stage], &[Stage]) = match trigger {
        Trigger::AllStages => (&[Stage::Online, Stage::Final], &[]),
        Trigger::Stage(Stage::Early) => (&[], &[Stage::Online, Stage::Final]),
        Trigger::Stage(Stage::Online) => (&[Stage::Online], &[Stage::Final]),
        Trigger::Stage(Stage::Final) => (&[Stage::Final], &[]),
    };
    let is_pending = |stage: &Stage| checks_in(*stage) || (*stage == Stage::Online && needs_online);
    jobs.push(Job::SetPending(later.iter().copied().filter(is_pending).collect()));
    for stage in now {
        jobs.push(Job::Enter(*stage));
        jobs.extend((*stage == Stage::Final).then_some(Job::FinalSteps));
        jobs.extend(checks_in(*stage).then_some(Job::CheckIn));
    }
    if later.contains(&Stage::Final) && !checks_in(Stage::Final) {
        jobs.push(if needs_online { Job::DeferFinalSteps } else { Job::DeferOrCloseFinalSteps });
    }
    jobs
}

#[cfg(test)]
mod tests {
    use super::SourceState::*;
    use super::UserDataState::*;
    use super::*;
    use crate::base::Stage::*;

    #[test]
    fn what_each_run_does() {
        let read = |is_provisional, user_data| Read { is_provisional, user_data };
        let (early, online) = (Trigger::Stage(Early), Trigger::Stage(Online));
        #[rustfmt::skip]
        let table = [
            (early, read(false, Whole), &[][..], "SetupSteps CloseSetup Acknowledge NoteSource SetPending([]) DeferOrCloseFinalSteps"),
            (early, read(true, Whole), &[], "SetupSteps Acknowledge SetPending([Online]) DeferFinalSteps"),
            (early, read(true, Broken), &[], "NetworkSteps Acknowledge SetPending([Online]) DeferFinalSteps"),
            (early, read(false, Incomplete), &[Final], "NetworkSteps Acknowledge SetPending([Online, Final])"),
            (early, NeedsNetwork, &[], "FirstNetwork SetPending([Online]) DeferFinalSteps"),
            (early, NoPlatform, &[], "FirstNetwork Acknowledge NoteSource SetPending([Online]) DeferFinalSteps"),
            (early, Failed, &[], "Acknowledge NoteSource SetPending([]) DeferOrCloseFinalSteps"),
            (online, Failed, &[Online], "FirstNetwork Acknowledge NoteSource SetPending([]) Enter(Online) CheckIn DeferOrCloseFinalSteps"),
            (online, read(false, Incomplete), &[Final], "SetupSteps CloseSetup Acknowledge NoteSource SetPending([Final]) Enter(Online)"),
            (Trigger::Stage(Final), Applied, &[Online], "SetPending([]) Enter(Final) FinalSteps"),
            (Trigger::AllStages, Applied, &[Online, Final], "SetPending([]) Enter(Online) CheckIn Enter(Final) FinalSteps CheckIn"),
        ];
        for (trigger, source, check_ins, expected) in table {
            let boot = BootState { has_provider: true, check_ins: check_ins.into(), disc_may_come: true };
            let jobs: Vec<_> =
                schedule(trigger, source, &boot).iter().map(|job| format!("{job:?}")).collect();
            assert_eq!(jobs.join(" "), expected, "{trigger:?}, {source:?}");
        }
    }
}
