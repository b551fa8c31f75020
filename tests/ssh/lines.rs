use super::*;

#[test]
fn options_and_spacing_stay_intact() {
    let options = r#"restrict,command="echo \"a  b\", ssh-rsa x",from="192.0.2.0/24,::1""#;
    let line = format!("{options}\t{}  two  wörds", KEY_A.replace(' ', "  "));
    let [Ok(found)] = &parse_keys(&line)[..] else { panic!("not one key") };
    assert_eq!(found.to_string(), line);
    assert_eq!((found.options(), found.kind(), found.comment()), (options, "ssh-ed25519", "two  wörds"));
    assert!(found.same_key(&key(KEY_A)));
}

#[test]
fn an_unknown_type_passes_if_its_blob_names_it() {
    let line = line_of("ssh-future@example.org", &[b"anything"]);
    assert_eq!(key(&format!("no-pty {line}")).kind(), "ssh-future@example.org");
    assert_eq!(PublicKey::parse(&line.replace("future", "other")), Err(KeyError::NotAKey));
}

#[test]
fn a_bad_key_gives_its_cause_and_costs_no_other() {
    let cases = [
        ("hello world".into(), KeyError::NotAKey),
        (KEY_A[..60].into(), KeyError::CutShort),
        (format!("{} me@host", &KEY_A[..61]), KeyError::CutShort),
        ("ssh-rsa".into(), KeyError::CutShort),
        (KEY_A.replace("ssh-ed25519", "ssh-rsa"), KeyError::TypeMismatch),
        (KEY_A.replace('/', "!"), KeyError::Base64),
        (format!("{KEY_A}AAAA"), KeyError::Malformed),
        (line_of("ssh-ed25519", &[&[1; 31]]), KeyError::Malformed),
        (format!("{KEY_A} \u{1b}[2J"), KeyError::ControlCharacter),
        (format!("command=\"open {KEY_A}"), KeyError::Options),
        (format!("command=bare {KEY_A}"), KeyError::Options),
        (format!("host.example.org {KEY_A}"), KeyError::Options),
        (
            "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4\n\nMIIE\n-----END RSA PRIVATE KEY-----".into(),
            KeyError::PrivateKey,
        ),
        ("-----BEGIN PRIVATE KEY-----\nMIIE\nunclosed".into(), KeyError::PrivateKey),
        (format!("{KEY_A} -----BEGIN PRIVATE KEY----- MIIE -----END PRIVATE KEY-----"), KeyError::PrivateKey),
        (
            "PuTTY-User-Key-File-3: ssh-rsa\nPrivate-Lines: 1\nAAAA\nPrivate-MAC: 00".into(),
            KeyError::PrivateKey,
        ),
        ("-----BEGIN CERTIFICATE-----\nMIIB\nMIIC\n-----END CERTIFICATE-----".into(), KeyError::X509),
        ("-----BEGIN PUBLIC KEY-----\nMIIB\n-----END PUBLIC KEY-----".into(), KeyError::Armoured),
    ];
    let restricted = format!("restrict {KEY_A}");
    for (bad, cause) in cases {
        let text = format!("\u{feff}# keys\n{KEY_A}\n\n{bad}\n{restricted}\n");
        assert_eq!(parsed(&text), [Ok(KEY_A.into()), Err(cause), Ok(restricted.clone())], "{bad}");
    }
    assert_eq!(parsed("ssh-rsa AAAA\nnot a key"), [Err(KeyError::CutShort), Err(KeyError::NotAKey)]);
}

#[test]
fn crlf_inside_an_azure_key_is_removed() {
    let text =
        "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIMOPpDdg\r\nPT9qCwAN0UE/wAXKTN0xS9A36GUcsblugdiS portal\r\n";
    assert_eq!(parsed(text), [Ok(format!("{KEY_A} portal"))]);
    assert_eq!(PublicKey::parse(text), Err(KeyError::ControlCharacter));
}

#[test]
fn lost_padding_is_restored() {
    let line = line_of("ssh-rsa", &[&[3], &[5; 128]]);
    assert!(line.ends_with('='));
    assert_eq!(
        parsed(&format!("no-pty {} me", line.trim_end_matches('='))),
        [Ok(format!("no-pty {line} me"))]
    );
}

#[test]
fn an_rfc_4716_block_becomes_a_line() {
    let (first, second) = KEY_A["ssh-ed25519 ".len()..].split_at(30);
    let block = format!(
        "---- BEGIN SSH2 PUBLIC KEY ----\r\nSubject: me\r\nComment: \"from \\\r\nPuTTY\"\r\n\
         {first}\r\n{second}\r\n---- END SSH2 PUBLIC KEY ----\r\n"
    );
    assert_eq!(parsed(&block.repeat(2)), vec![Ok(format!("{KEY_A} from PuTTY")); 2]);
}

#[test]
fn a_key_is_stored_as_its_line_and_checked_when_read() {
    let json = serde_json::to_string(&key(KEY_A)).unwrap();
    assert_eq!(json, format!("\"{KEY_A}\""));
    assert_eq!(serde_json::from_str::<PublicKey>(&json).unwrap(), key(KEY_A));
    assert!(serde_json::from_str::<PublicKey>(&json.replace("diS", "diS a\\nb")).is_err());
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn whatever_is_accepted_is_one_stable_line(
        edits in prop::collection::vec((any::<prop::sample::Index>(), "[ \t\r\n\"\\\\=,#A\u{0}\u{85}é-]{1,3}"), 0..4),
    ) {
        let mut text: Vec<char> = format!("command=\"a b\",no-pty {KEY_A} comment").chars().collect();
        for (at, inserted) in edits {
            let at = at.index(text.len());
            text.splice(at..at, inserted.chars());
        }
        let text = format!("{}\n{KEY_A} last", String::from_iter(text));
        let mut keys = parse_keys(&text);
        prop_assert_eq!(keys.pop(), Some(Ok(key(&format!("{KEY_A} last")))));
        for key in keys.into_iter().flatten() {
            prop_assert!(!key.line().contains(|c: char| c.is_control() && c != '\t'));
            prop_assert_eq!(PublicKey::parse(key.line()), Ok(key));
        }
    }
}
