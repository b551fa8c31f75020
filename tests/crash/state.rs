//! Damaged state, and runs that compete for it.

use crate::case::Case;

const STATE: &str = "var/lib/firstlight/state.json";

#[test]
fn runs_at_once_equal_one_run() {
    for case in [Case::first_boot(), Case::changed_data("two")] {
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| case.apply().clean());
            }
        });
        case.assert_finished("three at once");
    }
}

#[test]
fn any_one_damaged_file_is_mended() {
    let case = Case::first_boot();
    case.apply().clean();
    case.scratch.reboot();
    case.save("done");
    for file in [STATE, "var/lib/firstlight/state.spare.json", "var/lib/firstlight/instance.json"] {
        let whole = case.scratch.read(file);
        let wrong_type = "{\"format\": 1, \"instance\": 7, \"id\": 7}";
        for damage in ["", &"\0".repeat(whole.len()), &whole[..whole.len() / 2], "{}", wrong_type] {
            case.restore("done");
            let before = case.scratch.put(file, damage).stamps(&["etc", "home"]);
            case.apply().exits(0);
            assert_eq!(case.scratch.stamps(&["etc", "home"]), before, "{file} as {damage:?}");
            case.assert_finished(&format!("{file} as {damage:?}"));
        }
    }
}

#[test]
fn losing_both_copies_repeats_no_user_data_even_with_the_source_gone() {
    let case = Case::first_boot();
    case.apply().clean();
    let scratch = case.scratch.reboot().put(STATE, "").put("var/lib/firstlight/state.spare.json", "");
    let before = scratch.stamps(&["etc", "home"]);
    scratch.run(&["apply"]).exits(0).says("state.json is damaged");
    scratch.reboot().run(&["apply"]).clean();
    assert_eq!(scratch.stamps(&["etc", "home"]), before);
}
