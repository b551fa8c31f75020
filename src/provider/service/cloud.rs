//! A platform that has nothing but a metadata service.

use std::time::Duration;

use anyhow::{Result, bail};
use futures_util::future::{LocalBoxFuture, join_all};

use super::link::Way;
use super::{Call, Service};
use crate::base::Stage;
use crate::config::Context;
use crate::instance::Instance;
use crate::provider::identity::Identity;
use crate::provider::{
    Applied, Evidence, Fetched, Provider, Readiness, Reported, Reporter, Request, Wants, none,
};
use crate::transport::retry::RetryPolicy;

/// sshd waits for these, and the platform does not.
const CALL_WAIT: Duration = Duration::from_secs(20);

pub struct Cloud {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    /// What cloud-init calls it in templates.
    pub known_as: &'static str,
    pub evidence: Evidence,
    pub detect: fn(&Context) -> Option<String>,
    /// Where look-alikes differ, the machine decides.
    pub service: fn(&Context) -> &'static Service,
    pub check_in: Option<CheckIn>,
}

pub struct CheckIn {
    /// Only once for each instance.
    pub once: bool,
    /// Afterburn has no such check-in, and a refusal is usual.
    pub is_optional: bool,
    pub needs_instance: bool,
    pub calls: fn(&Context, &Instance) -> Vec<Call>,
    pub summary: &'static str,
}

impl Cloud {
    /// One that shows in DMI, and takes no report.
    pub const fn new(
        name: &'static str,
        detect: fn(&Context) -> Option<String>,
        service: fn(&Context) -> &'static Service,
    ) -> Self {
        Self { name, aliases: &[], known_as: name, evidence: Evidence::Dmi, detect, service, check_in: None }
    }

    pub fn provider(&'static self) -> impl Provider {
        Visit { cloud: self, as_afterburn: false, has_password: false, is_gone: false, network_is_up: true }
    }
}

/// What one run has learned.
struct Visit {
    cloud: &'static Cloud,
    as_afterburn: bool,
    has_password: bool,
    /// A service that an earlier boot read does not answer.
    is_gone: bool,
    network_is_up: bool,
}

impl Provider for Visit {
    fn name(&self) -> &'static str {
        self.cloud.name
    }

    fn aliases(&self) -> &'static [&'static str] {
        self.cloud.aliases
    }

    fn detect(&self, kind: Evidence, context: &Context) -> Option<String> {
        (kind == self.cloud.evidence).then(|| (self.cloud.detect)(context))?
    }

    fn fetch<'a>(&'a mut self, request: Request<'a>) -> LocalBoxFuture<'a, Result<Fetched>> {
        Box::pin(async move {
            let Request { context, earlier, network_is_up, wants } = request;
            if let Some(absent) = lost_drive(request, &["nocloud", "openstack"]) {
                return Ok(absent);
            }
            let mut instance = Instance::default();
            instance.set_known_as(self.cloud.known_as);
            let mut fetched = (self.cloud.service)(context).read(request, instance).await?;
            if let Fetched::Instance(instance) = &mut fetched {
                instance.keep_unread_keys(earlier.filter(|earlier| earlier.id == instance.id));
                self.has_password = instance.password.is_some();
            }
            self.is_gone = matches!(fetched, Fetched::Absent(_));
            (self.network_is_up, self.as_afterburn) = (network_is_up, wants.as_afterburn);
            Ok(fetched)
        })
    }

    fn has_local_network_data(&self) -> bool {
        false
    }

    fn reporter(&mut self) -> Option<&mut dyn Reporter> {
        (self.cloud.check_in.is_some() || self.has_password).then_some(self)
    }
}

/// A seed that has been taken away does not send the same machine to the service, which has another id for it.
pub fn lost_drive(Request { context, earlier, .. }: Request<'_>, layouts: &[&str]) -> Option<Fetched> {
    let is_chosen = context.choices.provider.is_some() || context.config.provider.is_some();
    let earlier = earlier.filter(|earlier| !is_chosen && earlier.platform != none::NAME)?;
    (layouts.contains(&earlier.known_as()) && Identity::of(&context.machine).has_read(earlier))
        .then(|| Fetched::Absent("the seed that this machine had is gone".into()))
}

impl Reporter for Visit {
    fn checks_in_at(&self, stage: Stage, _: Option<&Instance>) -> bool {
        stage == Stage::Online && self.cloud.check_in.is_some() && !self.is_gone
    }

    fn reports_once(&self) -> bool {
        self.cloud.check_in.as_ref().is_some_and(|check_in| check_in.once)
    }

    fn check_in<'a>(&'a mut self, context: &'a Context, report: Readiness<'a>) -> Reported<'a> {
        Box::pin(async move {
            let is_afterburns = self.as_afterburn || report.instance.is_none();
            let check_in = self.cloud.check_in.as_ref().filter(|it| !(it.is_optional && is_afterburns));
            let Some(check_in) = check_in else { return Ok(format!("{} takes no report", self.name())) };
            let service = (self.cloud.service)(context);
            let mut read = Instance::default();
            if check_in.needs_instance && report.instance.is_none() {
                let wants = Wants { as_afterburn: true, ..Wants::default() };
                let request = Request { context, network_is_up: true, wants, earlier: None };
                if let Fetched::Instance(instance) = service.read(request, Instance::default()).await? {
                    read = *instance;
                }
            }
            let calls = (check_in.calls)(context, report.instance.unwrap_or(&read));
            let way = Way::to(service, context, report.instance, true, !is_afterburns);
            let deadline = if is_afterburns { report.deadline } else { report.deadline.within(CALL_WAIT) };
            let policy = &RetryPolicy::until(deadline, &context.log);
            let send = async {
                let endpoint = way.endpoint_of(report.instance, deadline).await?;
                let outcomes = join_all(calls.iter().map(|call| endpoint.call(call, policy))).await;
                anyhow::Ok(outcomes.into_iter().find_map(Result::err))
            };
            match way.around(send).await? {
                None if calls.is_empty() => Ok("there is nothing to report".into()),
                None => Ok(check_in.summary.into()),
                Some(refusal) if check_in.is_optional => Ok(format!("not taken: {}", refusal.last.cause)),
                Some(refusal) => bail!(refusal),
            }
        })
    }

    fn acknowledge<'a>(&'a mut self, context: &'a Context, applied: Applied<'a>) -> Reported<'a> {
        Box::pin(async move {
            if !self.has_password || applied.steps_wait || applied.failed_steps.contains(&"password") {
                return Ok(String::new());
            }
            let way =
                Way::to((self.cloud.service)(context), context, applied.stored, self.network_is_up, true);
            let deadline = applied.deadline.within(CALL_WAIT);
            way.around(async {
                let endpoint = way.endpoint_of(applied.stored, deadline).await?;
                endpoint.confirm_password(&RetryPolicy::until(deadline, &context.log)).await?;
                Ok("the password server may forget the password".into())
            })
            .await
        })
    }
}
