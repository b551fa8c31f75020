//! RPCI through VMware Tools' own programs.

use std::time::Duration;

use anyhow::{Result, bail};

use super::{Reply, Transport};
use crate::base::Deadline;
use crate::system::Tool;
use crate::system::tool::find_on_path;

/// A call takes milliseconds. The lower limit is for a report that follows a wait to the deadline.
const TIME_LIMIT: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(20)];

/// `vmware-rpctool` starts faster, but only `vmtoolsd` can pass for privileged.
const PROGRAMS: [(&str, &[&str]); 2] = [("vmware-rpctool", &[]), ("vmtoolsd", &["--cmd"])];

pub fn installed() -> impl Iterator<Item = (&'static str, Transport)> {
    PROGRAMS.into_iter().filter(|(name, _)| find_on_path(name).is_some()).map(|(name, flags)| {
        (name, Box::new(move |text: &str, deadline| request(name, flags, text, deadline)) as Transport)
    })
}

fn request(program: &str, flags: &[&str], text: &str, deadline: Deadline) -> Result<Reply> {
    let time_limit = deadline.remaining().clamp(TIME_LIMIT[0], TIME_LIMIT[1]);
    let mut output = Tool::new(program)?.args(flags).args([text]).time_limit(time_limit).output()?;
    if output.status.success() {
        output.stdout.pop_if(|byte| *byte == b'\n');
        return Ok(Reply::Value(output.stdout));
    }
    // Exit code 1 alone does not mean that the key is absent.
    match Reply::refusal(&String::from_utf8_lossy(&output.stderr)) {
        Reply::Refused(reason) if !reason.contains("Unknown command") => {
            bail!("{reason} ({})", output.status)
        }
        reply => Ok(reply),
    }
}
