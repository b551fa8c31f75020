//! A seed on an HTTP or HTTPS server.

use std::time::Duration;

use anyhow::{Context as _, Result};
use futures_util::future::join_all;
use reqwest::Url;
use tokio::sync::watch;

use super::files::FILES;
use crate::base::deadline::Deadline;
use crate::config::Context;
use crate::provider::seed::{Downloaded, Location, Seed};
use crate::transport::download::Downloader;
use crate::transport::retry::{GaveUp, RetryPolicy};

/// Kept back from the deadline, so that a file that never comes does not cost the includes.
pub const RESERVE: Duration = Duration::from_secs(30);

/// A file's address: for `%s`, after a query, or in the folder.
fn address(seed: &str, file: &str) -> String {
    match () {
        () if seed.contains("%s") => seed.replace("%s", file),
        () if seed.contains('?') || seed.ends_with('/') => format!("{seed}{file}"),
        () => format!("{seed}/{file}"),
    }
}

/// Where the token may go.
pub fn origin(seed: &str) -> Result<String> {
    let url = Url::parse(&address(seed, FILES[0])).context("the seed's URL is not valid")?;
    Ok(url.origin().ascii_serialization())
}

/// Fetches the four files together. An error is about `meta-data`, without which there is no seed.
/// `deadline` is for that file, and for the others too unless `is_news` holds for it.
pub async fn download(
    seed: &str,
    origin: &str,
    context: &Context,
    deadline: Deadline,
    is_news: impl Fn(&[u8]) -> bool,
) -> Result<Seed<'static>, GaveUp> {
    let downloader = &Downloader::new(context, Some(origin));
    let policy = &RetryPolicy::until(deadline, &context.log);
    let for_others = &RetryPolicy::until(context.deadline, &context.log);
    // While the server is down or throttling, only `meta-data` keeps asking: thousands of nodes may be.
    let answered = &watch::Sender::new(false);
    let meta_data = async {
        let outcome = downloader.get(&address(seed, FILES[0]), policy, None).await;
        if let Ok(bytes) = &outcome {
            let end = if is_news(bytes) { context.deadline.with_reserve(RESERVE) } else { deadline };
            for_others.shorten_to(end.remaining());
            answered.send_replace(true);
        }
        outcome
    };
    let others = join_all(
        FILES[1..]
            .iter()
            .map(async |file| downloader.get(&address(seed, file), for_others, Some(answered)).await),
    );
    let (meta_data, others) = tokio::try_join!(meta_data, async { Ok(others.await) })?;

    let mut files = Downloaded::default();
    for (file, outcome) in FILES.into_iter().zip([Ok(meta_data)].into_iter().chain(others)) {
        files.add(file, outcome);
    }
    Ok(Seed::downloaded(Location::Remote(seed.to_owned()).to_string(), files))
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
