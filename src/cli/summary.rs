//! `summary`: what somebody at the console needs in order to get in, or to see why they cannot.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Exit, output, status};
use crate::base::{join_lines, one_line};
use crate::config::Context;
use crate::run::cloud_init::progress::end_of;
use crate::run::status::{Outcome, Overall, Status};
use crate::system::interfaces;

/// Some networks have no gateway, and their addresses are shown after this.
const FIRST_LOOK: Duration = Duration::from_secs(5);
/// A switch port can take 50 s to forward.
const ROUTE_WAIT: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(250);

pub fn summary(context: &Context, wait: bool) -> Result<Exit> {
    let (started, mut shown) = (Instant::now(), Vec::new());
    let mut show_news = |status: &Status| {
        let mut news = facts(context, status);
        news.retain(|line| !shown.contains(line));
        shown.extend_from_slice(&news);
        output::print(&join_lines(news.iter().map(|line| one_line(line))))
    };
    let may_get_a_route = || {
        let machine = &context.machine;
        machine.is_real() && !machine.nics().is_empty() && interfaces::default_routes(machine).is_empty()
    };
    while wait && started.elapsed() < ROUTE_WAIT && may_get_a_route() {
        if started.elapsed() > FIRST_LOOK {
            show_news(&Status::load(&context.root)?)?;
        }
        std::thread::sleep(POLL);
    }
    // Now, since a command may never end.
    show_news(&Status::load(&context.root)?)?;
    let (status, _) = status::look(context, wait, false)?;
    show_news(&status)?;
    output::print(&format!("{}\n", verdict(&status)))?;
    Ok(Exit::Done)
}

fn facts(context: &Context, status: &Status) -> Vec<String> {
    let instance = status.platform.iter().filter(|_| status.instance_id.is_some() || status.is_over());
    let id = status.instance_id.as_deref().unwrap_or("unknown");
    let mut lines: Vec<String> = instance.map(|platform| format!("instance: {id} on {platform}")).collect();
    let interfaces = interfaces::describe(&context.machine);
    lines.extend(interfaces.is_empty().then(|| "interfaces: none".to_owned()));
    lines.extend(interfaces.into_iter().map(|interface| format!("interface {interface}")));
    let routes = interfaces::default_routes(&context.machine);
    lines.extend(routes.is_empty().then(|| "default route: none".to_owned()));
    lines.extend(routes.into_iter().map(|route| format!("default route: {route}")));
    lines
}

fn verdict(status: &Status) -> String {
    let steps = |outcome: Outcome| {
        let names = status.steps.iter().filter(|step| step.status == outcome).map(|step| step.name.as_str());
        let mut names: Vec<&str> = names.collect();
        names.dedup();
        format!("{} in {}; see `firstlight status`", status.status, names.join(", "))
    };
    let verdict = match status.status {
        Overall::NotStarted | Overall::Running | Overall::Disabled => {
            return format!("status: {}", status.status);
        }
        Overall::Error => steps(Outcome::Error),
        Overall::Degraded => steps(Outcome::Degraded),
        Overall::Done if status.platform.is_none() => "no platform or seed was found".to_owned(),
        Overall::Done => "done".to_owned(),
    };
    format!("finished {:.1} s into the boot: {verdict}", status.steps.iter().map(end_of).fold(0.0, f64::max))
}
