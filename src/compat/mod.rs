//! What Firstlight does when it stands in for Afterburn or cloud-init.

pub mod afterburn;
pub mod cloud_init;
