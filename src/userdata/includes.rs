//! Fetches what `#include` lines name, each level of them together.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::join_all;

use super::{Expanded, Include, Sources, expand};
use crate::base::{Problem, Secret, Severity, limits};
use crate::config::Context;
use crate::instance::{Document, Instance, is_empty_document};
use crate::system::Distribution;
use crate::transport::download::{self, Downloader};
use crate::transport::later_boot;
use crate::transport::retry::{GaveUp, RetryPolicy};

/// How long a server may take when there is a stored copy to fall back on.
const REFRESH: Duration = Duration::from_secs(3);
/// Kept back from the deadline, so that a dead server leaves time for the check-in.
const RESERVE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Files, and stored copies for `#include-once`. What stays `missing` needs the network.
    Offline,
    /// What stays `missing` has failed, and is among the problems.
    Online,
    /// As `Online`, on a later boot of a machine that can be logged in to.
    Brief,
    /// Only what the instance holds.
    Stored,
}

/// Expands the instance's data, and keeps what it fetches in `instance.includes`.
/// The copies that are there at the start, as `Instance::inherit` leaves them, count as stored.
pub async fn resolve(
    context: &Context,
    instance: &mut Instance,
    baked: &[Document],
    distribution: &Distribution,
    mode: Mode,
) -> Expanded {
    let stored =
        if mode == Mode::Stored { Default::default() } else { std::mem::take(&mut instance.includes) };
    let (first_deadline, reserve) = (context.deadline(), context.deadline().with_reserve(RESERVE));
    let downloader = Downloader::with_proxies(context, instance.seed_origin.as_deref());
    let obtain = async |include: &Include| {
        let copy = stored.get(&include.url).cloned();
        let shown = download::shown(&include.url);
        match (mode, &copy) {
            (Mode::Stored, _) => return Outcome::failed(format!("{shown} could not be fetched")),
            (_, Some(_)) if include.once => return Outcome { bytes: copy, problem: None },
            (Mode::Offline, _) if !download::is_local(&include.url) => return Outcome::default(),
            _ => {}
        }
        // An include that was throttled has moved the deadline for those that it names too.
        let deadline = reserve.postponed(context.deadline().since(first_deadline));
        let end = match mode {
            _ if copy.is_some() => deadline.within(REFRESH),
            Mode::Brief => deadline.min(later_boot::deadline(context).await),
            _ => deadline,
        };
        let get =
            async |end| downloader.get(&include.url, &RetryPolicy::until(end, &context.log), None).await;
        let is_needed = copy.is_none() && mode != Mode::Brief;
        let mut got = get(end).await;
        while is_needed && got.as_ref().is_err_and(GaveUp::was_throttled) && context.wait_longer() {
            got = get(context.deadline().with_reserve(RESERVE)).await;
        }
        match got {
            Ok(bytes)
                if is_empty_document(&bytes)
                    && copy.as_ref().is_some_and(|copy| !is_empty_document(copy.expose())) =>
            {
                Outcome {
                    bytes: copy,
                    problem: Some((Severity::Warning, format!("{shown} is empty; the stored copy was used"))),
                }
            }
            Ok(bytes) => Outcome { bytes: Some(Secret::new(bytes)), problem: None },
            Err(cause) if copy.is_some() => {
                // A server that is down is expected on later boots. One that answers wrongly is not.
                let severity =
                    if matches!(cause.last.status, Some(..500)) { Severity::Warning } else { Severity::Note };
                Outcome {
                    bytes: copy,
                    problem: Some((severity, format!("{cause}; the stored copy was used"))),
                }
            }
            // The file may be on a file system that is not mounted yet.
            Err(_) if mode == Mode::Offline => Outcome::default(),
            Err(cause) => Outcome::failed(format!("cannot include {cause}")),
        }
    };

    let mut tried: HashMap<String, Option<Problem>> = HashMap::new();
    let mut expanded = loop {
        let expanded = expand(&Sources { baked, instance, distribution, unknown_variables: false });
        let untried = expanded.missing.iter().filter(|include| !tried.contains_key(&include.url));
        // Each round may bring other lines within the limit, so it has to hold across rounds too.
        let wanted: Vec<&Include> =
            untried.take((2 * limits::INCLUDES).saturating_sub(tried.len())).collect();
        if wanted.is_empty() {
            break expanded;
        }
        let outcomes = join_all(wanted.iter().map(|include| obtain(include))).await;
        for (Include { url, file, position, .. }, Outcome { bytes, problem }) in
            wanted.into_iter().zip(outcomes)
        {
            instance.includes.extend(bytes.map(|bytes| (url.clone(), bytes)));
            let (file, position) = (file.clone(), Some(*position));
            let problem = problem.map(|(severity, message)| Problem {
                severity,
                file,
                position,
                message,
                hint: None,
                subject: None,
            });
            tried.insert(url.clone(), problem);
        }
    };
    // A copy that nothing named this time may still be named by what is missing.
    if !expanded.missing.is_empty() {
        stored
            .iter()
            .for_each(|(url, copy)| _ = instance.includes.entry(url.clone()).or_insert(copy.clone()));
    }
    let mut problems: Vec<Problem> = tried.into_values().flatten().collect();
    problems.sort_by(|one, other| (&one.file, one.position).cmp(&(&other.file, other.position)));
    expanded.problems.extend(problems);
    expanded
}

#[derive(Default)]
struct Outcome {
    bytes: Option<Secret>,
    problem: Option<(Severity, String)>,
}

impl Outcome {
    fn failed(message: String) -> Self {
        Self { bytes: None, problem: Some((Severity::Error, message)) }
    }
}
