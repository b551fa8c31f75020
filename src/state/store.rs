//! The files under `/var/lib/firstlight`.

use anyhow::{Context, Result, anyhow, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::State;
use crate::instance::Instance;
use crate::provider;
use crate::system::{Root, Writer};

const FORMAT: u32 = 1;
const STATE: &str = "/var/lib/firstlight/state.json";
/// Written at the end of a run, and read only if the state is damaged or missing.
const SPARE: &str = "/var/lib/firstlight/state.spare.json";
/// The last reading of the platform, secrets included, for when the source is gone.
const INSTANCE: &str = "/var/lib/firstlight/instance.json";
/// A copy for people; Firstlight reads it from the instance.
pub const USER_DATA: &str = "/var/lib/firstlight/user-data";

/// A file for each user whose password was `RANDOM`.
pub const GENERATED_PASSWORDS: &str = "/var/lib/firstlight/passwords";

#[derive(Serialize)]
struct Versioned<'a, T> {
    format: u32,
    #[serde(flatten)]
    content: &'a T,
}

#[derive(Deserialize)]
struct Header {
    format: u32,
}

enum Loaded<T> {
    Absent,
    Whole(T),
    Damaged(anyhow::Error),
}

/// What an earlier run left.
#[derive(Default)]
pub struct Stored {
    pub state: State,
    pub instance: Option<Instance>,
    /// There was a state, and no copy of it can be read.
    pub lost: bool,
    pub warnings: Vec<String>,
}

pub struct Store<'a>(pub &'a Root);

impl Store<'_> {
    /// Fails only on a newer format, which must not be overwritten.
    pub fn load(&self) -> Result<Stored> {
        let mut stored = Stored::default();
        let trouble = match self.read(STATE)? {
            Loaded::Whole(state) => {
                stored.state = state;
                None
            }
            // Without a spare this is a first boot, perhaps one that was cut off after it stored the instance.
            Loaded::Absent => self.0.exists(SPARE).then(|| anyhow!("{STATE} is missing")),
            Loaded::Damaged(error) => Some(error),
        };
        if let Some(error) = trouble {
            if let Loaded::Whole(state) = self.read(SPARE)? {
                stored.state = state;
                stored.warnings.push(format!("{error:#}; using its spare copy"));
            } else {
                stored.lost = true;
                stored
                    .warnings
                    .push(format!("{error:#}; applying the platform's data again, with the same host keys"));
            }
        }
        super::codec::upgrade(&mut stored.state);
        match self.read(INSTANCE)? {
            Loaded::Whole(Instance { ssh_keys, .. }) if stored.state.instance.is_none() && !stored.lost => {
                stored.state.owned.unplaced_keys = Some(ssh_keys);
            }
            _ if stored.state.instance.is_none() && !stored.lost => {}
            Loaded::Absent => {}
            Loaded::Whole(instance) => stored.instance = Some(instance),
            Loaded::Damaged(error) => stored.warnings.push(format!("{error:#}")),
        }
        Ok(stored)
    }

    pub fn save_state(&self, writer: &mut Writer<'_>, state: &State) -> Result<()> {
        write(writer, STATE, state, 0o644)
    }

    pub fn save_state_and_spare(&self, writer: &mut Writer<'_>, state: &State) -> Result<()> {
        writer.stage(&SPARE.into(), &encode(state)?, 0o644);
        self.save_state(writer, state)?;
        write(writer, SPARE, state, 0o644)
    }

    pub fn save_instance(&self, writer: &mut Writer<'_>, instance: &Instance) -> Result<()> {
        instance
            .user_data
            .iter()
            .for_each(|data| writer.stage(&USER_DATA.into(), data.bytes.expose(), 0o600));
        write(writer, INSTANCE, instance, 0o600)?;
        match &instance.user_data {
            Some(data) => writer.write(USER_DATA, data.bytes.expose(), 0o600, None),
            None => writer.remove(USER_DATA),
        }
        .with_context(|| format!("writing {USER_DATA}"))?;
        Ok(())
    }

    /// Forgets the instance, and keeps only the list of what Firstlight wrote.
    pub fn forget(&self, writer: &mut Writer<'_>, mut state: State) -> Result<()> {
        state.clean();
        state.ignores_cloud_init = super::cloud_init::finished_instance(self.0).is_some();
        // First, or it would stand in for the state that is removed next.
        writer.remove(SPARE).with_context(|| format!("removing {SPARE}"))?;
        let passwords: Vec<String> = self
            .0
            .list(GENERATED_PASSWORDS)
            .iter()
            .map(|user| format!("{GENERATED_PASSWORDS}/{user}"))
            .collect();
        let mut obsolete = [[INSTANCE, USER_DATA], provider::MARKERS].concat();
        obsolete.extend(passwords.iter().map(String::as_str));
        if state == State::default() {
            obsolete.insert(0, STATE);
        } else {
            self.save_state(writer, &state)?;
        }
        obsolete
            .into_iter()
            .try_for_each(|path| writer.remove(path).map(drop).with_context(|| format!("removing {path}")))
    }

    fn read<T: DeserializeOwned>(&self, path: &str) -> Result<Loaded<T>> {
        let bytes = match self.0.read_unbounded(path) {
            Ok(Some(bytes)) => bytes,
            Ok(None) => return Ok(Loaded::Absent),
            Err(error) => return Ok(Loaded::Damaged(anyhow!("{path} cannot be read: {error}"))),
        };
        let parsed = match serde_json::from_slice(&bytes) {
            Ok(Header { format }) if format > FORMAT => {
                bail!(
                    "{path} has format {format}, and this release reads up to {FORMAT}; install a newer Firstlight"
                )
            }
            Ok(_) => crate::base::json::from_slice(&bytes),
            Err(error) => Err(error),
        };
        // The parser's own message can quote the content.
        let damaged = |error: serde_json::Error| anyhow!("{path} is damaged at line {}", error.line());
        Ok(parsed.map_or_else(|error| Loaded::Damaged(damaged(error)), Loaded::Whole))
    }
}

fn encode<T: Serialize>(content: &T) -> Result<Vec<u8>> {
    let mut json = serde_json::to_vec_pretty(&Versioned { format: FORMAT, content })?;
    json.push(b'\n');
    Ok(json)
}

fn write<T: Serialize>(writer: &mut Writer<'_>, path: &str, content: &T, mode: u32) -> Result<()> {
    writer.write(path, &encode(content)?, mode, None).with_context(|| format!("writing {path}"))?;
    Ok(())
}
