//! The manual pages and completions are checked in, so that installing them builds and runs nothing.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;

/// A page for the command, and one for each of its subcommands.
fn write_pages(command: Command, dir: &Path) {
    command.get_subcommands().for_each(|subcommand| write_pages(subcommand.clone(), dir));
    let page = Man::new(command).source("Firstlight").manual("Firstlight Manual");
    let mut text = Vec::new();
    page.render(&mut text).unwrap();
    // An empty date is left out, which would move the two fields after it.
    let text = String::from_utf8(text).unwrap().replacen(" 1  Firstlight ", " 1 \"\" Firstlight ", 1);
    fs::write(dir.join(page.get_filename()), text).unwrap();
}

fn generate(dir: &Path) {
    for command in firstlight::cli::definitions() {
        let mut command = command.disable_help_subcommand(true);
        command.build();
        // Without the version, a release changes no page.
        write_pages(command.version(None), dir);
    }
    let [mut firstlight, ..] = firstlight::cli::definitions();
    for shell in [Shell::Bash, Shell::Fish, Shell::Zsh] {
        clap_complete::generate_to(shell, &mut firstlight, "firstlight", dir).unwrap();
    }
}

fn contents(dir: &Path) -> BTreeMap<String, Vec<u8>> {
    let files = fs::read_dir(dir).unwrap().map(Result::unwrap);
    files.map(|file| (file.file_name().into_string().unwrap(), fs::read(file.path()).unwrap())).collect()
}

#[test]
fn pages_and_completions_are_current() {
    let kept = Path::new(env!("CARGO_MANIFEST_DIR")).join("packaging/generated");
    if env::var_os("UPDATE_EXPECTED").is_some() {
        contents(&kept).keys().for_each(|name| fs::remove_file(kept.join(name)).unwrap());
        generate(&kept);
    }
    let fresh = tempfile::tempdir().unwrap();
    generate(fresh.path());
    assert!(contents(&kept) == contents(fresh.path()), "the command line has changed: run `make generate`");
}
