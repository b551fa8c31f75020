//! How far the making of an account got, by the marks in the state.
//!
//! An account that our `useradd` left half made is made again. One that the owner has since made or
//! mended by hand must be left alone.

use std::collections::BTreeSet;

use crate::instance::AccountName;
use crate::plan::Action;
use crate::state::Change;
use crate::steps::{Inputs, passwords};
use crate::system::accounts;
use crate::system::password::present_hash;
use crate::system::useradd::NewUser;

/// The account is made and has its password. What else it needs is noted as owed.
pub fn work(name: &AccountName) -> String {
    format!("account:{name}")
}

fn begun(name: &AccountName) -> String {
    format!("begun:{}", work(name))
}

fn made(name: &AccountName) -> String {
    format!("made:{}", work(name))
}

/// Asks a later step for this work, on this boot or whenever it can be done.
pub fn owe(work: &str) -> Action {
    Action::Record(Change::Done(format!("owed:{work}")))
}

/// The work that was asked for, and is not done.
pub fn owed<'a>(inputs: &'a Inputs<'_>) -> BTreeSet<&'a str> {
    let asked = inputs.current.done.iter().filter_map(|mark| mark.strip_prefix("owed:"));
    asked.filter(|work| !inputs.is_done(work)).collect()
}

/// What a `useradd` that failed now would have left: the uid and home, or nothing.
fn failure(inputs: &Inputs<'_>, name: &AccountName) -> String {
    let left =
        accounts::user(&inputs.context.root, name).map(|user| format!("{}:{}", user.ids.uid, user.home));
    format!("failed:{}:{}", work(name), left.unwrap_or_default())
}

fn noted_failure<'a>(inputs: &'a Inputs<'_>, name: &AccountName) -> Option<&'a String> {
    let start = format!("failed:{}:", work(name));
    inputs.current.done.iter().find(|mark| mark.starts_with(&start))
}

/// `useradd` between its marks.
pub fn making(inputs: &Inputs<'_>, user: NewUser) -> Vec<Action> {
    let name = user.name.clone();
    let before = noted_failure(inputs, &name).cloned().map(Change::Undone).into_iter();
    let before = before.chain([Change::Done(begun(&name))]).map(Action::Record);
    before.chain([Action::CreateUser(user), Action::Record(Change::Done(made(&name)))]).collect()
}

/// For the step after `useradd`, which a run that was cut off does not reach.
pub fn note_failure(inputs: &Inputs<'_>, name: &AccountName) -> Option<Action> {
    (was_tried(inputs, name) && needs_making(inputs, name) && noted_failure(inputs, name).is_none())
        .then(|| Action::Record(Change::Done(failure(inputs, name))))
}

pub fn was_tried(inputs: &Inputs<'_>, name: &AccountName) -> bool {
    inputs.is_done(&begun(name))
}

/// Whether the account is missing, or is as a `useradd` of ours that did not finish left it.
pub fn needs_making(inputs: &Inputs<'_>, name: &AccountName) -> bool {
    let root = &inputs.context.root;
    accounts::user(root, name).is_none()
        || (was_tried(inputs, name)
            && !inputs.is_done(&made(name))
            && present_hash(root, name).is_none_or(|hash| hash == "*")
            && noted_failure(inputs, name).is_none_or(|noted| *noted == failure(inputs, name)))
}

/// Whether our `useradd` wrote the account, but failed before it made the home.
pub fn lacks_its_home(inputs: &Inputs<'_>, name: &AccountName) -> bool {
    let root = &inputs.context.root;
    accounts::user(root, name).is_some_and(|user| !root.exists(&user.home) && needs_making(inputs, name))
}

/// Whether nobody could log in to the account as it is.
pub fn is_unusable(inputs: &Inputs<'_>, name: &AccountName) -> bool {
    accounts::user(&inputs.context.root, name).is_none() || lacks_its_home(inputs, name)
}

pub fn has_failed_before(inputs: &Inputs<'_>, name: &AccountName) -> bool {
    noted_failure(inputs, name).is_some()
}

/// Whether the owner, or a later step, gave the account a password after our first try.
pub fn has_a_later_password(inputs: &Inputs<'_>, name: &AccountName) -> bool {
    (was_tried(inputs, name) || passwords::was_set(inputs, name))
        && present_hash(&inputs.context.root, name).is_some_and(|hash| hash.starts_with('$'))
}
