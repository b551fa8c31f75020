//! What a scenario is written with: a [`Lab`], a [`Guest`] in it, and the guest's [`Disc`]s.

pub mod host;

mod disc;
mod guest;
mod identity;
mod image;
mod lab;
mod payload;
mod qemu;
mod ssh;

pub use disc::Disc;
pub use guest::Guest;
pub use identity::Identity;
pub use image::Agent;
pub use lab::Lab;
pub use payload::NetworkManager;
