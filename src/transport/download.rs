//! Fetches one URL that data or configuration names: over HTTP with redirects, or from beneath the root.

use std::cell::OnceCell;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use reqwest::header::LOCATION;
use reqwest::{Client, Url};

use super::http;
use super::retry::{Failure, GaveUp, Patience};
use crate::system::files::Root;

const REDIRECTS: usize = 10;
const WORTH_RETRYING: [u16; 7] = [408, 425, 429, 500, 502, 503, 504];

pub struct Downloader<'a> {
    root: &'a Root,
    /// Made for the first request.
    client: OnceCell<Client>,
}

impl<'a> Downloader<'a> {
    pub fn new(root: &'a Root) -> Self {
        Self { root, client: OnceCell::new() }
    }

    /// The content, tried for as long as patience lasts. Errors name the URL as [`shown`] does.
    pub async fn get(&self, url: &str, patience: &Patience) -> Result<Vec<u8>, GaveUp> {
        let attempt = async |silence| match parse(url).map_err(Failure::lasting)? {
            file if file.scheme() == "file" => self.read(&file),
            remote => self.request(remote, silence).await,
        };
        patience.retry(shown(url), attempt).await
    }

    fn read(&self, url: &Url) -> Result<Vec<u8>, Failure> {
        let found = self.root.read(percent_decode_str(url.path()).decode_utf8_lossy());
        found.map_err(Failure::lasting)?.ok_or_else(|| Failure::lasting("there is no such file"))
    }

    async fn request(&self, mut url: Url, silence: Duration) -> Result<Vec<u8>, Failure> {
        for _ in 0..=REDIRECTS {
            match url.scheme() {
                "http" => {}
                "https" => return Err(Failure::lasting("HTTPS is not supported")),
                _ => return Err(Failure::lasting("a redirect leads away from HTTP")),
            }
            let response = http::start(self.client()?.get(url.clone()), silence).await?;
            match response.headers().get(LOCATION).filter(|_| response.status().is_redirection()) {
                Some(next) => {
                    let next = url.join(&String::from_utf8_lossy(next.as_bytes()));
                    url = next.map_err(|_| Failure::lasting("a redirect names no valid URL"))?;
                }
                None => return http::finish(response, silence, &WORTH_RETRYING).await,
            }
        }
        Err(Failure::lasting(format_args!("more than the limit of {REDIRECTS} redirects")))
    }

    fn client(&self) -> Result<&Client, Failure> {
        match self.client.get() {
            Some(client) => Ok(client),
            None => http::client().map(|client| self.client.get_or_init(|| client)).map_err(Failure::lasting),
        }
    }
}

/// A `file`, `http` or `https` URL, or an absolute path. The error does not quote it.
pub fn parse(text: &str) -> Result<Url, &'static str> {
    let url = if text.starts_with('/') { Url::from_file_path(text).ok() } else { Url::parse(text).ok() };
    match url.filter(|url| ["file", "http", "https"].contains(&url.scheme())) {
        Some(url) if url.scheme() == "file" && url.host().is_some() => {
            Err("a file URL starts with `file:///`")
        }
        Some(url) => Ok(url),
        None => Err("it is not a file, http or https URL"),
    }
}

pub fn is_local(url: &str) -> bool {
    parse(url).is_ok_and(|url| url.scheme() == "file")
}

/// A URL for messages: without the credentials and the query, which may be secret.
pub fn shown(url: &str) -> String {
    match parse(url) {
        Ok(url) if url.scheme() == "file" => format!("file://{}", url.path()),
        Ok(url) => url.origin().ascii_serialization() + url.path(),
        Err(_) => "an invalid URL".to_owned(),
    }
}
