use firstlight::ssh::authorized_keys::merge;

use super::*;

fn numbered(number: u8) -> PublicKey {
    key(&line_of("ssh-ed25519", &[&[number; 32]]))
}

#[test]
fn the_users_lines_stay_byte_for_byte() {
    let theirs = [b"# caf\xe9\r\n\nrubbish\n", numbered(1).line().as_bytes()].concat();
    assert_eq!(merge(&theirs, &[], &[]).contents, theirs);
    let merged = merge(&theirs, &[], &[key(KEY_A)]);
    assert_eq!(merged.contents, [&theirs, format!("\n{KEY_A}\n").as_bytes()].concat());
    assert_eq!(merged.owned, [key(KEY_A)]);
}

#[test]
fn a_withdrawn_key_goes_unless_the_user_edited_it() {
    let previous = [numbered(1), numbered(2), numbered(3)];
    let [one, two, three] = &previous;
    let merged = merge(format!("{one}\n{two} mine now\n{three}\n").as_bytes(), &previous, &previous[2..]);
    assert_eq!(merged.contents, format!("{two} mine now\n{three}\n").as_bytes());
    assert_eq!(merged.owned, previous[2..]);
}

#[test]
fn a_key_that_the_user_restricted_stays_theirs() {
    let theirs = [format!("  from=\"192.0.2.1\" {KEY_A} ").as_bytes(), b"caf\xe9\r\n"].concat();
    let merged = merge(&theirs, &[key(KEY_A)], &[key(KEY_A)]);
    assert_eq!((merged.contents, merged.owned), (theirs, vec![]));
}

#[test]
fn a_commented_out_key_is_not_a_key() {
    for theirs in [format!("#{KEY_A}\n"), format!("# {KEY_A}\n")] {
        assert_eq!(
            merge(theirs.as_bytes(), &[], &[key(KEY_A)]).contents,
            format!("{theirs}{KEY_A}\n").as_bytes()
        );
    }
}

#[test]
fn one_key_is_written_once_for_each_set_of_options() {
    let wanted =
        [format!("from=\"a\" {KEY_A}"), format!("from=\"b\" {KEY_A}"), format!("from=\"b\" {KEY_A} again")];
    let merged = merge(b"", &[], &wanted.each_ref().map(|line| key(line)));
    assert_eq!(merged.contents, format!("{}\n{}\n", wanted[0], wanted[1]).as_bytes());
}

#[test]
fn new_options_replace_our_earlier_line() {
    let restricted = [key(&format!("restrict {KEY_A}"))];
    let merged = merge(format!("{KEY_A}\n").as_bytes(), &[key(KEY_A)], &restricted);
    assert_eq!(merged.contents, format!("restrict {KEY_A}\n").as_bytes());
    assert_eq!(merged.owned, restricted);
}

fn keys() -> impl Strategy<Value = Vec<PublicKey>> {
    let line = ("(no-pty )?", 0..4u8, "( a| b)?");
    prop::collection::vec(
        line.prop_map(|(options, n, comment)| key(&format!("{options}{}{comment}", numbered(n)))),
        0..5,
    )
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn merging_is_idempotent_and_reversible(theirs in keys(), first in keys(), second in keys()) {
        let theirs: String = theirs.iter().map(|key| format!("{key}\n")).collect();
        let earlier = merge(theirs.as_bytes(), &[], &first);
        let merged = merge(&earlier.contents, &earlier.owned, &second);
        let present: Vec<_> = parse_keys(str::from_utf8(&merged.contents).unwrap()).into_iter().flatten().collect();
        prop_assert!(second.iter().all(|wanted| present.iter().any(|key| key.same_key(wanted))));
        prop_assert_eq!(&merge(&merged.contents, &merged.owned, &second), &merged);
        prop_assert_eq!(merge(&merged.contents, &merged.owned, &[]).contents, theirs.as_bytes());
    }
}
