//! The bearer token. It is read afresh for each request, and never shown.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::{Once, OnceLock};
use std::time::Duration;
use std::{env, fmt, io, thread};

use reqwest::header::HeaderValue;

use crate::base::{Deadline, limits, text};
use crate::config::Context;
use crate::transport::http;
use crate::transport::retry::{Again, Failure};

const CREDENTIAL: &str = "firstlight.token";
/// How long after a 401 a new token may take to appear.
const RENEWAL_WAIT: Duration = Duration::from_secs(5);

pub enum TokenFile {
    /// From the command line or systemd: a path of the running system.
    Outside(PathBuf),
    /// From the configuration: beneath the root.
    Configured(String),
}

impl TokenFile {
    pub fn of(context: &Context) -> Option<Self> {
        if let Some(path) = &context.choices.token_file {
            return Some(Self::Outside(path.clone()));
        }
        if let Some(path) = &context.config.token_file {
            return Some(Self::Configured(path.clone()));
        }
        let credential = PathBuf::from(env::var_os("CREDENTIALS_DIRECTORY")?).join(CREDENTIAL);
        credential.exists().then_some(Self::Outside(credential))
    }

    /// The `Authorization` header. A file that is missing or empty may be yet to come, as from a TPM service.
    pub fn header(&self, context: &Context) -> Result<HeaderValue, Failure> {
        let read = match self {
            Self::Outside(path) if path.metadata().is_ok_and(|found| !found.is_file()) => read_once(path),
            Self::Outside(path) => match File::open(path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
                opened => opened.and_then(limits::read_document).map(Some),
            },
            Self::Configured(path) => context.root.read(path),
        };
        let bytes =
            read.map_err(|error| Failure::lasting(format_args!("{self}: {error}")))?.unwrap_or_default();
        let text = text::decode(&bytes).unwrap_or("\n\n?".into());
        let token = text.trim().trim_start_matches("Bearer ");
        if token.is_empty() {
            let failure = Failure::transient(format_args!("{self} is missing or empty"));
            return Err(Failure { again: Again::WhenReady, ..failure });
        }
        http::secret_header("Bearer ", token.as_bytes())
            .ok_or_else(|| Failure::lasting(format_args!("{self} does not hold one word of ASCII")))
    }
}

/// A pipe gives its line only once, and perhaps never. A thread waits for it, so that the deadline holds.
fn read_once(pipe: &Path) -> io::Result<Option<Vec<u8>>> {
    static STARTED: Once = Once::new();
    static LINE: OnceLock<io::Result<Vec<u8>>> = OnceLock::new();
    STARTED.call_once(|| {
        let pipe = pipe.to_owned();
        let read = move || {
            let mut line = Vec::new();
            BufReader::new(File::open(pipe)?.take(limits::DOCUMENT_BYTES as u64))
                .read_until(b'\n', &mut line)?;
            Ok(line)
        };
        if let Err(error) = thread::Builder::new().spawn(move || _ = LINE.set(read())) {
            let _ = LINE.set(Err(error));
        }
    });
    LINE.get()
        .map(|read| read.as_ref().cloned().map_err(|error| io::Error::other(error.to_string())))
        .transpose()
}

impl fmt::Display for TokenFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Outside(path) => write!(f, "the token file {}", path.display()),
            Self::Configured(path) => write!(f, "the token file {path}"),
        }
    }
}

/// A token that got a 401. The server is left alone until the file holds another.
pub struct Refusal {
    token: HeaderValue,
    failure: Failure,
    renewal: Deadline,
}

impl Refusal {
    pub fn new(token: HeaderValue, failure: Failure) -> Self {
        Self { token, failure, renewal: Deadline::after(RENEWAL_WAIT) }
    }

    pub fn failure(&self) -> Failure {
        let again = if self.renewal.has_passed() { Again::Never } else { Again::WhenReady };
        Failure { again, ..self.failure.clone() }
    }

    pub fn still_applies(&self, file: &TokenFile, context: &Context) -> bool {
        !file.header(context).is_ok_and(|token| token != self.token)
    }
}
