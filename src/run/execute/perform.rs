//! What each kind of action does to the system.

use anyhow::{Context as _, Result};
use slog::{debug, info, warn};

use super::{Effects, Executor};
use crate::base::Secret;
use crate::config::Context;
use crate::plan::{Action, Exec, FileWrite, Owner};
use crate::run::diff;
use crate::run::download::Download;
use crate::state::Store;
use crate::system::command::{Ended, UserCommand, last_lines};
use crate::system::{Tool, console, host_keys, journal, password, udev, useradd};
use crate::transport::netlink::Netlink;

impl Executor<'_> {
    fn command(&mut self, command: &UserCommand, effects: &mut Effects) {
        let root = &self.context.root;
        let had_instance = || Store(root).load().is_ok_and(|stored| stored.state.instance.is_some());
        let was_stored = had_instance();
        match command.run(root, &mut effects.warnings) {
            Ok(ended) => {
                let Ended { name, exit_code, output, .. } = &ended;
                if *exit_code != 0 {
                    let lines = last_lines(output).ok().filter(|_| command.shows_failure);
                    lines.iter().flatten().for_each(|line| info!(self.context.log, "{name}| {line}"));
                    effects.give_up(format!("{name} exited with {exit_code}; see {output}"));
                }
                effects.commands.push(ended);
            }
            Err(error) => effects.give_up(format!("{}: {error:#}", command.name)),
        }
        // It ran `firstlight clean`, which must not be undone.
        if was_stored && !had_instance() {
            self.state.clean();
        }
    }

    pub(super) fn perform(&mut self, action: &Action, effects: &mut Effects) -> Result<()> {
        let Context { root, log, runtime, .. } = self.context;
        let writer = &mut self.writer;
        let ids = |owner: &Option<Owner>| owner.as_ref().map(|owner| owner.ids(root)).transpose();
        let mut changed = true;
        match action {
            Action::Write(file) => {
                let written = writer.write(&file.place, file.contents.expose(), file.mode, ids(&file.owner)?);
                changed = effects
                    .unless_device(&file.place, written)
                    .with_context(|| format!("writing {}", file.place.path))?;
            }
            Action::Append { file, may_be_there } => {
                let old = root
                    .read_to_change(&file.place)
                    .with_context(|| format!("reading {}", file.place.path))?;
                let added = file.contents.expose();
                let old = old.strip_suffix(added).filter(|_| *may_be_there).unwrap_or(&old);
                let contents = Secret::new([old, added].concat());
                return self.perform(&Action::Write(FileWrite { contents, ..file.clone() }), effects);
            }
            Action::Directory(dir) => {
                let made = writer.directory(&dir.place, dir.mode, ids(&dir.owner)?);
                changed = made.with_context(|| format!("making {}", dir.place.path))?;
            }
            Action::Remove(place) => {
                changed = writer.remove(place).with_context(|| format!("removing {}", place.path))?;
            }
            Action::CreateUser(user) => {
                useradd::create(root, writer, user)
                    .with_context(|| format!("creating the user {}", user.name))?;
            }
            Action::CreateGroup(group) => {
                useradd::create_group(root, writer, group)
                    .with_context(|| format!("creating the group {group}"))?;
            }
            Action::JoinGroup { user, group } => {
                useradd::join(root, writer, user, group)
                    .with_context(|| format!("adding {user} to {group}"))?;
            }
            Action::SetPasswordHash(user, hash) => {
                let set = password::set(root, writer, user, &String::from_utf8_lossy(hash.expose()));
                set.with_context(|| format!("setting the password of {user}"))?;
            }
            Action::InstallHostKey(key) => effects.warnings.extend(host_keys::install(root, writer, key)?),
            Action::Command(command) => self.command(command, effects),
            Action::SetPassword(user, clear) => {
                let set =
                    password::hash(clear.expose()).and_then(|hash| password::set(root, writer, user, &hash));
                set.with_context(|| format!("setting the password of {user}"))?;
            }
            Action::ExpirePassword(user) => {
                password::expire(root, writer, user)
                    .with_context(|| format!("expiring the password of {user}"))?;
            }
            Action::Link { place, target } => {
                let linked = effects.unless_device(place, writer.link(place, target));
                changed = linked.with_context(|| format!("linking {}", place.path))?;
            }
            Action::GenerateHostKeys(types) => {
                let failures = host_keys::generate(root, writer, types)?;
                effects.warnings.extend(failures.iter().map(|failure| format!("{failure:#}")));
            }
            Action::AddHostKeys(types) => {
                let failures = host_keys::add(root, writer, types)?;
                effects.warnings.extend(failures.iter().map(|failure| format!("{failure:#}")));
            }
            Action::SetHostname(name) => nix::unistd::sethostname(name).context("setting the host name")?,
            Action::RenameLinks(renames) => {
                runtime.block_on(async { Netlink::connect()?.rename(renames).await })?;
            }
            Action::Exec(exec) => match run(exec) {
                Err(error) if exec.is_optional => effects.warnings.push(format!("{error:#}")),
                outcome => outcome?,
            },
            Action::Announce(text) => text.lines().for_each(|line| info!(log, "{line}")),
            Action::Journal(fields) => {
                let sent = journal::send(&self.context.machine, fields);
                sent.unwrap_or_else(|error| warn!(log, "writing to the journal: {error}"));
            }
            Action::Post(form) => runtime.block_on(async { Ok(form.post(self.context).await?) })?,
            Action::Console(text) => console::show(&self.context.machine, log, text),
            Action::Download(from, to) => {
                let (context, state, seed_origin) = (self.context, &self.state, self.seed_origin.as_deref());
                let next = Download {
                    context,
                    state,
                    seed_origin,
                    is_brief: self.is_brief,
                    warnings: &mut effects.warnings,
                }
                .fetch(from, to)?;
                self.perform_all(&[next], effects)?;
            }
            Action::AwaitUdev => {
                udev::wait(&self.context.machine, self.context.deadline(), || false);
                changed = false;
            }
            Action::AtExit(exec) => self.at_exit = Some(exec.clone()),
            Action::Record(_) | Action::GiveUp(_) => changed = false,
        }
        if changed {
            debug!(log, "{}", diff::headline(action));
        }
        effects.changed |= changed;
        Ok(())
    }
}

pub fn run(exec: &Exec) -> Result<()> {
    let (program, args) = exec.words.split_first().context("an empty command")?;
    Tool::new(program)?.args(args).input(exec.input.expose()).time_limit(exec.time_limit).run().map(drop)
}
