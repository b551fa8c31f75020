//! Keys go where sshd looks for that user.

use crate::scratch::{KEY_A, Ran, Scratch};

const USUAL: &str = "home/debian/.ssh/authorized_keys";

/// `KEYS` stands for the keyword. Gives the files that hold the default user's key.
fn boot(config: &str) -> (Ran, Vec<String>) {
    let scratch = Scratch::new();
    for (path, text) in [
        ("sshd_config", config),
        ("plain.d/1a.conf", "KEYS .ssh/plain"),
        ("blocks.d/a.conf", "Match User other\nKEYS .ssh/other"),
        ("blocks.d/b.conf", "Match User debian\nKEYS .ssh/block"),
        ("loop.conf", "Include loop.conf loop.conf"),
    ] {
        scratch.put(&format!("etc/ssh/{path}"), text.replace("KEYS", "AuthorizedKeysFile"));
    }
    let ran =
        scratch.put("etc/firstlight/config.d/a.yaml", "host_key_types: []").apply(&scratch.usual_seed());
    let files = scratch.texts("").into_iter().filter(|(_, text)| *text == format!("{KEY_A}\n"));
    (ran, files.map(|(path, _)| path).collect())
}

#[test]
fn blocks_includes_quotes_and_tokens_are_read_as_sshd_reads_them() {
    for (config, expected) in [
        ("KEYS .ssh/a\nMatch User debian\nKEYS .ssh/b\nMatch all\nKEYS .ssh/c", "home/debian/.ssh/b"),
        ("KEYS .ssh/a\nMatch User other\nKEYS .ssh/b\nMatch All\nKEYS .ssh/c", "home/debian/.ssh/c"),
        ("Match user x,d?b* Group sudo\nKEYS .ssh/b", "home/debian/.ssh/b"),
        ("Match Group=debian LocalPort 22 Address *\nKEYS .ssh/b", "home/debian/.ssh/b"),
        ("Match User *,!debian\nKEYS .ssh/b", USUAL),
        ("Match User !other\nKEYS .ssh/b", USUAL),
        ("Match Group debian,!sudo\nKEYS .ssh/b", USUAL),
        ("Match User other Address 192.0.2.1\nKEYS .ssh/b", USUAL),
        ("KEYS .ssh/a .ssh/b\nMatch Address 192.0.2.1\nKEYS .ssh/b", "home/debian/.ssh/b"),
        ("Match User debian\nKEYS /etc/ssh/admin", "etc/ssh/admin"),
        ("Include pl*.d/[0-9]?.conf", "home/debian/.ssh/plain"),
        ("Match User other\nInclude plain.d/* blocks.d/*", USUAL),
        ("KEYS .ssh/a\nMatch Group sudo\nInclude /etc/ssh/plain.d/*", "home/debian/.ssh/plain"),
        ("Include blocks.d/a.conf\nKEYS .ssh/a", "home/debian/.ssh/a"),
        ("KEYS .ssh/a\nInclude blocks.d/*.conf", "home/debian/.ssh/block"),
        ("Include loop.conf", USUAL),
        ("  KEYS = \"my keys/a=b#c\" # .ssh/authorized_keys", "home/debian/my keys/a=b#c"),
        ("KEYS=a\\ 'b c'", "home/debian/a b c"),
        ("KEYS /keys/%%u /keys/%U/100%%", "keys/1000/100%"),
        ("KEYS /keys%h/a", "keys/home/debian/a"),
        ("KEYS %h/../keys/%u", "home/keys/debian"),
        ("KEYS .ssh/a ./.ssh//authorized_keys", USUAL),
        ("KEYS .ssh/keys.d/*.pub", "home/debian/.ssh/keys.d/firstlight.pub"),
    ] {
        let (ran, files) = boot(config);
        assert_eq!(files, [expected], "{config}");
        assert!(!ran.err.contains(&format!("keys in /{expected}")), "{config}: {}", ran.err);
    }
}

#[test]
fn a_file_that_sshd_may_not_read_gets_a_warning() {
    for (config, cause) in [
        ("Match User debian\nKEYS None", "names no file"),
        ("KEYS /etc/ssh/shared ~/.ssh/keys", "names no file"),
        ("Match Address 192.0.2.0/24\nKEYS .ssh/b", "depends on the connection"),
    ] {
        let (ran, files) = boot(config);
        ran.exits(0).says(cause).says(USUAL);
        assert_eq!(files, [USUAL], "{config}");
    }
}
