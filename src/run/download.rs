//! Fetches what an action names, and says what is then to be done with it.

use anyhow::{Context as _, Result, ensure};

use crate::base::{Secret, text};
use crate::config::Context;
use crate::plan::{Action, Destination, FileWrite};
use crate::ssh::{self, PublicKey};
use crate::state::{Change, State};
use crate::system::openpgp;
use crate::transport::download::Remote;
use crate::transport::later_boot;

pub struct Download<'a> {
    pub context: &'a Context,
    pub state: &'a State,
    pub seed_origin: Option<&'a str>,
    pub is_brief: bool,
    pub warnings: &'a mut Vec<String>,
}

impl Download<'_> {
    pub fn fetch(self, from: &Remote, to: &Destination) -> Result<Action> {
        let Self { context, seed_origin, is_brief, .. } = self;
        let fetched = context.runtime.block_on(async {
            let deadline = if is_brief { later_boot::deadline(context).await } else { context.deadline() };
            Ok(from.get(context, seed_origin, deadline).await?)
        });
        match to {
            Destination::File { file, has_fallback, append } => {
                let contents = match fetched {
                    Err(error) if *has_fallback => {
                        self.warnings
                            .push(format!("{error:#}; {} got its `content` instead", file.place.path));
                        file.contents.clone()
                    }
                    fetched => {
                        Secret::new(fetched.with_context(|| format!("{} was not written", file.place.path))?)
                    }
                };
                Ok(Action::write_or_append(FileWrite { contents, ..file.clone() }, *append))
            }
            Destination::SigningKey { path, id } => {
                let reply = fetched?;
                // Launchpad gives the armour as a JSON string.
                let armoured = serde_json::from_slice(&reply)
                    .unwrap_or_else(|_| String::from_utf8_lossy(&reply).into_owned());
                let key =
                    openpgp::dearmour(&armoured).with_context(|| format!("{from} gave no OpenPGP key"))?;
                let key = match id {
                    Some(id) => openpgp::select(&key, id)
                        .with_context(|| format!("{from} gave a key with another id"))?,
                    None => key,
                };
                Ok(Action::write_unshown(path, key, 0o644))
            }
            Destination::LoginKeys { user, label } => {
                let reply = fetched.with_context(|| format!("importing {label}"))?;
                let given = ssh::parse_keys(&text::decode_lossy(&reply)?).into_iter().flatten();
                let labelled =
                    |key: PublicKey| PublicKey::parse(&format!("{key} # ssh-import-id {label}")).ok();
                let imported: Vec<PublicKey> = given.filter_map(labelled).collect();
                ensure!(!imported.is_empty(), "importing {label}: {from} gave no SSH key");
                let current = self.state.instance.as_ref().and_then(|current| current.user_keys.get(user));
                let mut keys = current.cloned().unwrap_or_default();
                keys.retain(|old| !imported.contains(old));
                keys.extend(imported);
                Ok(Action::Record(Change::UserKeys(user.clone(), keys)))
            }
        }
    }
}
