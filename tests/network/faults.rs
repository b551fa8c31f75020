//! Thirty things that cloud-init 26.2 drops or gets wrong, on the backends where it does.

mod bonds;
mod links;
mod routing;
