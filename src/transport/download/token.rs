//! The bearer token. It is read afresh for each request, and never shown.

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, io};

use reqwest::header::HeaderValue;
use tokio::time::sleep;

use crate::context::Context;
use crate::deadline::Deadline;
use crate::transport::retry::{Again, Failure};
use crate::{limits, text};

const CREDENTIAL: &str = "firstlight.token";
/// How long after a 401 a new token may take to appear.
const RENEWAL_WAIT: Duration = Duration::from_secs(5);

pub enum TokenFile {
    /// From the command line or systemd: a path of the running system.
    Outside(PathBuf),
    /// From the configuration: beneath the root, or else on the running system.
    Configured(String),
}

impl TokenFile {
    pub fn of(context: &Context) -> Option<Self> {
        let credential = || {
            Some(PathBuf::from(env::var_os("CREDENTIALS_DIRECTORY")?).join(CREDENTIAL))
                .filter(|path| path.exists())
        };
        let configured = || context.config.token_file.clone().map(Self::Configured);
        context
            .choices
            .token_file
            .clone()
            .map(Self::Outside)
            .or_else(configured)
            .or_else(|| credential().map(Self::Outside))
    }

    /// The `Authorization` header. A file that is missing or empty may be yet to come, as from a TPM service.
    pub fn header(&self, context: &Context) -> Result<HeaderValue, Failure> {
        let outside = |path: &PathBuf| match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            opened => opened.and_then(limits::read_document).map(Some),
        };
        let (path, read) = match self {
            Self::Outside(path) => (path.display().to_string(), outside(path)),
            Self::Configured(path) => (
                path.clone(),
                context
                    .root
                    .read(path)
                    .and_then(|found| found.map_or_else(|| outside(&path.into()), |bytes| Ok(Some(bytes)))),
            ),
        };
        let bytes = read
            .map_err(|error| Failure::lasting(format_args!("the token file {path}: {error}")))?
            .unwrap_or_default();
        let text = text::decode(&bytes).unwrap_or("\n\n?".into());
        let token = text.trim().trim_start_matches("Bearer ");
        if token.is_empty() {
            return Err(Failure {
                again: Again::WhenReady,
                ..Failure::transient(format_args!("the token file {path} is missing or empty"))
            });
        }
        let header = HeaderValue::try_from(format!("Bearer {token}"))
            .ok()
            .filter(|_| token.bytes().all(|byte| byte.is_ascii_graphic()));
        let mut header = header.ok_or_else(|| {
            Failure::lasting(format_args!("the token file {path} does not hold one word of ASCII"))
        })?;
        header.set_sensitive(true);
        Ok(header)
    }

    /// Whether the file comes to hold another token than the one that was refused. The server is not asked meanwhile.
    pub async fn is_renewed(&self, refused: &HeaderValue, context: &Context) -> bool {
        let renewal = async {
            while !self.header(context).is_ok_and(|header| header != refused) {
                sleep(Duration::from_millis(100)).await;
            }
        };
        // Well within the deadline, so that the 401 is what gets reported.
        Deadline::after(RENEWAL_WAIT.min(context.deadline.remaining() / 2)).bound(renewal).await.is_some()
    }
}
