//! What is asked of a metadata service, and how much each reply matters.

use std::borrow::Cow;

#[derive(Clone)]
pub struct Route {
    pub path: Cow<'static, str>,
    pub(super) kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Text,
    Json,
    Optional,
    File,
    FromLowPort,
    Password,
}

impl Route {
    pub(super) const PASSWORD: Self = Self::of("the password server", Kind::Password);

    const fn of(path: &'static str, kind: Kind) -> Self {
        Self { path: Cow::Borrowed(path), kind }
    }

    pub const fn text(path: &'static str) -> Self {
        Self::of(path, Kind::Text)
    }

    /// It is asked for as JSON, and again if the reply is anything else.
    pub const fn json(path: &'static str) -> Self {
        Self::of(path, Kind::Json)
    }

    /// For a service that answers only root, whom it knows by a source port below 1024.
    pub const fn from_low_port(path: &'static str) -> Self {
        Self::of(path, Kind::FromLowPort)
    }

    pub fn needed(path: impl Into<String>) -> Self {
        Self { path: path.into().into(), kind: Kind::Text }
    }

    /// It only describes the machine, so it is not tried for long.
    pub fn optional(path: impl Into<String>) -> Self {
        Self { path: path.into().into(), kind: Kind::Optional }
    }

    /// One of the user's own files, which may hold anything, even a web page.
    pub fn file(path: impl Into<String>) -> Self {
        Self { path: path.into().into(), kind: Kind::File }
    }
}
