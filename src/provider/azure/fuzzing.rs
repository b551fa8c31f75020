//! Azure's parsers, with files in place of the disc and the services.

use super::disc::Disc;
use super::sources::Answers;
use super::wireserver::GoalState;
use super::{certificates, combine, ovf, wireserver};
use crate::base::yaml;
use crate::instance::Instance;
use crate::system::Machine;

pub fn read(file: impl Fn(&str) -> Option<Vec<u8>>, machine: &Machine) -> Instance {
    let file = |name| file(name).unwrap_or_default();
    let _ = GoalState::parse(&file("goal-state"));
    let _ = wireserver::addresses_in(&file("shared-config"));
    let _ = certificates::envelope(&file("certificates"));
    let _ = ovf::without_password(&file("ovf-env.xml"));
    let (mut instance, answers) = (Instance::default(), Answers::default());
    let _ = answers.imds.set(Ok(yaml::parse_or_null(&file("imds"))));
    let disc = Disc::parse("ovf-env.xml".into(), file("ovf-env.xml"), &mut instance);
    combine::combine(&mut instance, disc.as_ref(), &answers, machine, None);
    instance
}
