//! VMware's parsers, with a file in place of each guestinfo key.

use super::{Identity, Part, combine, read_keys};
use crate::config::Context;
use crate::instance::Instance;
use crate::provider::seed::File;
use crate::transport::rpci::Rpci;

pub fn read(keys: &[File], context: &Context) -> Option<Instance> {
    let mut base = Instance::default();
    let parts = read_keys(context, &mut Rpci::holding(keys.to_vec(), &context.log), None, &mut base);
    let identity = Identity::of(&context.machine);
    parts.iter().any(Part::is_present).then(|| combine::combine(base, parts, None, identity))
}
