//! The three stages of a boot.

super::keywords!(
    #[derive(clap::ValueEnum)]
    Stage {
        /// Before the network starts: everything that a local source allows
        Early = "early",
        /// Before sshd starts: network sources, then the check-in
        Online = "online",
        /// Last: packages and the user's scripts
        Final = "final",
    }
);
