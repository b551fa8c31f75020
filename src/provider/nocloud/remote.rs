//! A seed on an HTTP or HTTPS server.

use std::time::Duration;

use anyhow::{Context as _, Result};
use futures_util::future::join_all;
use reqwest::Url;
use slog::{info, warn};
use tokio::sync::watch;

use super::files::{FILES, member};
use crate::base::{Node, yaml};
use crate::instance::Instance;
use crate::provider::Request;
use crate::provider::seed::{Downloaded, Seed};
use crate::transport::download::{Downloader, shown};
use crate::transport::retry::{Again, GaveUp, RetryPolicy};
use crate::transport::{later_boot, tunnel};

/// A quarter of the deadline, up to this, is kept back so that a missing file leaves time for the includes.
const RESERVE: Duration = Duration::from_secs(30);

/// A file's address: for `%s`, after a query, or in the folder.
fn address(seed: &str, file: &str) -> String {
    match () {
        () if seed.contains("%s") => seed.replace("%s", file),
        () if seed.contains('?') || seed.ends_with('/') => format!("{seed}{file}"),
        () => format!("{seed}/{file}"),
    }
}

/// Fetches the four files together. `None` if a server that an earlier boot read does not answer now.
/// An error is about `meta-data`, without which there is no seed.
pub async fn download(
    seed: &str,
    request: Request<'_>,
    id_is_settled: bool,
    has_fallback: bool,
    instance: &mut Instance,
) -> Result<Option<Seed<'static>>> {
    let Request { context, earlier, .. } = request;
    let url = Url::parse(&address(seed, FILES[0])).context("the seed's URL is not valid")?;
    instance.seed_origin = Some(url.origin().ascii_serialization());
    let server = tunnel::server(context).filter(|_| context.machine.is_real());
    let outside = server.map(|server| tunnel::outside(&server, &url.join(".")?)).transpose()?;
    let outer_origin = outside.as_ref().map(|outside| outside.origin().ascii_serialization());
    let read_before = earlier.filter(|earlier| {
        earlier.seed_origin == instance.seed_origin
            || (outside.is_some() && earlier.seed_origin == outer_origin)
    });
    let first_deadline =
        || context.deadline().with_reserve(if has_fallback { RESERVE } else { Duration::ZERO });
    let mut deadline = match read_before {
        Some(_) => later_boot::deadline(context).await,
        None => first_deadline(),
    };
    let mut seed = seed;
    if let Some(outside) = &outside {
        // Only a run that provisions may make a link, and have the server take a key.
        if !request.wants.provisioning && !tunnel::is_open(context) {
            info!(context.log, "the seed is behind a WireGuard tunnel, which only `apply` opens");
            return Ok(None);
        }
        let opened = loop {
            let opened = if request.wants.provisioning {
                tunnel::open(context, outside, deadline).await
            } else {
                Ok(true)
            };
            let gave_up = opened.as_ref().err().and_then(|error| error.downcast_ref::<GaveUp>());
            if !(gave_up.is_some_and(GaveUp::was_throttled) && read_before.is_none() && context.wait_longer())
            {
                break opened;
            }
            deadline = first_deadline();
        };
        match opened {
            Ok(true) => {}
            Ok(false) => (seed, instance.seed_origin) = (outside.as_str(), outer_origin),
            Err(error) if read_before.is_some() => {
                warn!(context.log, "{error:#}; keeping the earlier instance");
                return Ok(None);
            }
            Err(error) => return Err(error),
        }
    }
    let is_new_instance = |meta_data: &[u8]| {
        let Some(earlier) = read_before else { return true };
        let node = yaml::parse_or_null(meta_data);
        let id = member(&node, "instance-id").and_then(Node::text);
        !id_is_settled && id.is_some_and(|id| earlier.id.as_deref() != Some(id.trim()))
    };

    let downloader = &Downloader::new(context, instance.seed_origin.as_deref());
    let all_files = async |deadline| {
        let policy = &RetryPolicy::until(deadline, &context.log);
        let for_others = &RetryPolicy::until(context.deadline(), &context.log);
        // While the server is down or throttling, only `meta-data` is retried: thousands of nodes may be asking.
        let answered = &watch::Sender::new(false);
        let meta_data = async {
            let bytes = downloader.get_first(&address(seed, FILES[0]), policy).await?;
            let end =
                if is_new_instance(&bytes) { context.deadline().with_reserve(RESERVE) } else { deadline };
            for_others.shorten_to(end.remaining());
            answered.send_replace(true);
            Ok::<_, GaveUp>(bytes)
        };
        let other =
            async |file: &&str| downloader.get(&address(seed, file), for_others, Some(answered)).await;
        let others = async { Ok(join_all(FILES[1..].iter().map(other)).await) };
        tokio::try_join!(meta_data, others)
    };
    let outcome = loop {
        let outcome = all_files(deadline).await;
        let was_throttled = match &outcome {
            Ok((_, others)) => others.iter().any(|file| file.as_ref().is_err_and(GaveUp::was_throttled)),
            Err(gave_up) => gave_up.was_throttled(),
        };
        if !(was_throttled && read_before.is_none() && context.wait_longer()) {
            break outcome;
        }
        deadline = first_deadline();
    };
    match outcome {
        Ok((meta_data, others)) => {
            let mut files = Downloaded::new(&shown(seed));
            let outcomes = [Ok(meta_data)].into_iter().chain(others);
            FILES.into_iter().zip(outcomes).for_each(|(file, outcome)| files.add(file, outcome));
            Ok(Some(files.into()))
        }
        Err(gave_up) if read_before.is_some() && gave_up.last.again != Again::Never => {
            warn!(context.log, "{gave_up}; keeping the earlier instance");
            Ok(None)
        }
        Err(gave_up) => Err(gave_up.into()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_form_of_seed_gives_its_address() {
        for (seed, address) in [
            ("http://h/n1-%s.yaml?v=%s", "http://h/n1-meta-data.yaml?v=meta-data"),
            ("http://h/seed/", "http://h/seed/meta-data"),
            ("http://h/seed", "http://h/seed/meta-data"),
            ("http://h:8081", "http://h:8081/meta-data"),
            ("http://h/get?f=", "http://h/get?f=meta-data"),
        ] {
            assert_eq!(super::address(seed, "meta-data"), address);
        }
    }
}
