//! Whether a change may be made that could lock the owner out.
//!
//! Data that is empty or has a slip in it never takes away the last key or the only working network,
//! except in an image that was cleaned.

/// What there would be to log in with after a change of keys.
#[derive(Clone, Copy, Debug, Default)]
pub struct Credentials {
    /// Firstlight has written a key that opens a session, for this instance.
    pub had_own_key: bool,
    /// The same for an earlier instance, with no `clean` since.
    pub had_earlier_key: bool,
    /// This instance's data gives such a key to an account that exists.
    pub gives_key: bool,
    pub gives_password: bool,
    /// Some of the data was not understood.
    pub may_have_lost_key: bool,
    /// A file that would change has a key that the user put there.
    pub has_users_key: bool,
}

impl Credentials {
    pub fn keys_must_stay(self) -> bool {
        match (self.had_own_key, self.had_earlier_key) {
            _ if self.gives_key => false,
            (true, _) => !self.has_users_key,
            // A password shows that the new owner was thought of.
            (false, had_earlier_key) => had_earlier_key && (!self.gives_password || self.may_have_lost_key),
        }
    }
}

/// The platform's network data, on this machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offered {
    Absent,
    Unusable,
    /// Its addresses are all on NICs that are not there, or not yet.
    ForOtherNics,
    /// A fault has cost an interface, and what is left has no way out.
    WithoutUplink,
    /// It asks for no address, perhaps because of something that drew a warning.
    NoAddress {
        has_slip: bool,
    },
    /// It would work, but has a slip and lacks an address or a gateway that the present files have.
    Diminished,
    Working,
}

/// The network files that Firstlight wrote earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Written {
    /// There are none, or they are for other NICs or a cleaned image.
    Useless,
    /// This instance asked for no address.
    NoAddress,
    Working,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NetworkChange {
    Keep,
    Write,
    WriteAndAddDhcp,
    Dhcp,
    /// Leaves the network to the image's own configuration.
    Remove,
}

/// `is_configured` says that the image, or the kernel command line, has a network of its own.
pub fn network_change(
    offered: Offered,
    written: Written,
    has_nic: bool,
    is_configured: bool,
) -> NetworkChange {
    let can_use_dhcp = has_nic && !is_configured;
    match (offered, written) {
        (Offered::Working, _) => NetworkChange::Write,
        (_, Written::Working) | (Offered::Absent | Offered::Unusable, Written::NoAddress) => {
            NetworkChange::Keep
        }
        (Offered::ForOtherNics | Offered::WithoutUplink, _) if can_use_dhcp => NetworkChange::WriteAndAddDhcp,
        (Offered::Absent | Offered::Unusable | Offered::NoAddress { has_slip: true }, _) if can_use_dhcp => {
            NetworkChange::Dhcp
        }
        (
            Offered::ForOtherNics | Offered::WithoutUplink | Offered::NoAddress { .. } | Offered::Diminished,
            _,
        ) => NetworkChange::Write,
        _ if is_configured => NetworkChange::Remove,
        _ => NetworkChange::Keep,
    }
}

#[cfg(test)]
mod tests {
    use super::NetworkChange::*;
    use super::*;

    #[test]
    fn when_the_keys_stay() {
        for (facts, stay) in [
            ("", false),
            ("own", true),
            ("own key", false),
            ("own password", true),
            ("own users", false),
            ("earlier", true),
            ("earlier key", false),
            ("earlier password", false),
            ("earlier password lost", true),
            ("earlier users", true),
        ] {
            let [had_own_key, had_earlier_key, gives_key, gives_password, may_have_lost_key, has_users_key] =
                ["own", "earlier", "key", "password", "lost", "users"].map(|fact| facts.contains(fact));
            let credentials = Credentials {
                had_own_key,
                had_earlier_key,
                gives_key,
                gives_password,
                may_have_lost_key,
                has_users_key,
            };
            assert_eq!(credentials.keys_must_stay(), stay, "{facts}");
        }
    }

    #[test]
    fn what_becomes_of_the_network() {
        // With working files, with files that give no address, with none, and with none in a configured image.
        for (offered, expected) in [
            (Offered::Working, [Write, Write, Write, Write]),
            (Offered::Diminished, [Keep, Write, Write, Write]),
            (Offered::Absent, [Keep, Keep, Dhcp, Remove]),
            (Offered::Unusable, [Keep, Keep, Dhcp, Remove]),
            (Offered::ForOtherNics, [Keep, WriteAndAddDhcp, WriteAndAddDhcp, Write]),
            (Offered::NoAddress { has_slip: false }, [Keep, Write, Write, Write]),
            (Offered::NoAddress { has_slip: true }, [Keep, Dhcp, Dhcp, Write]),
        ] {
            let cases = [
                (Written::Working, false),
                (Written::NoAddress, false),
                (Written::Useless, false),
                (Written::Useless, true),
            ];
            let found =
                cases.map(|(written, is_configured)| network_change(offered, written, true, is_configured));
            assert_eq!(found, expected, "{offered:?}");
        }
    }
}
