//! The platform's passwords and sshd's policy on passwords, once for each instance.

use anyhow::Result;

use super::{Action, Inputs, Plan, Step, sshd};
use crate::instance::RootPassword;
use crate::system::accounts::AccountName;

pub const STEP: Step = Step { name: "password", plan };
const POLICY: &str = "password-policy";

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let mut summary = Vec::new();
    if let Some(password) = inputs.instance.password.as_ref().filter(|_| !inputs.is_done(STEP.name)) {
        let user = inputs.default_user()?;
        summary.push(format!("set for {user}"));
        plan.once(STEP.name, [Action::SetPassword(user, password.clone())]);
    }
    if let Some(RootPassword { clear, expire, marker }) = &inputs.instance.root_password {
        let (root, work) = (AccountName::root(), format!("root-password:{marker}"));
        if !inputs.is_done(&work) {
            summary.push(format!("{} for root", if clear.is_some() { "set" } else { "expired" }));
            let set = clear.clone().map(|clear| Action::SetPassword(root.clone(), clear));
            plan.once(work, set.into_iter().chain(expire.then_some(Action::ExpirePassword(root))));
        }
    }
    if let Some(allowed) = inputs.instance.ssh_password_auth.filter(|_| !inputs.is_done(POLICY)) {
        summary.push(format!("SSH passwords {}", if allowed { "on" } else { "off" }));
        let value = if allowed { "yes" } else { "no" };
        plan.once(POLICY, sshd::set(&inputs.context.root, "PasswordAuthentication", value)?);
    }
    plan.summary = summary.join(", ");
    Ok(())
}
