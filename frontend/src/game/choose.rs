//! Finds the program to start in a folder.

use std::path::Path;

use anyhow::{Result, bail};
use emu_dos::{Entry, Name};

/// In the order that DOS tries them.
pub const EXTENSIONS: [&str; 3] = ["COM", "EXE", "BAT"];
/// Parts of the names of what came with shareware beside the game.
const HELPERS: &[&str] = &[
    "CATALOG", "CONFIG", "DEALERS", "DEICE", "DOS4GW", "DPMI", "HELPME", "INSTAL", "MANUAL", "README",
    "REGISTER", "SETSOUND", "SETUP", "UNINST", "UNZIP", "VENDOR",
];
const LAUNCHERS: [&str; 5] = ["GO.BAT", "PLAY.BAT", "RUN.BAT", "RUNME.BAT", "START.BAT"];
const MOST_LISTED: usize = 30;

fn programs(folder: &Entry) -> Vec<Name> {
    let runs = |name: &Name| EXTENSIONS.iter().any(|extension| extension.as_bytes() == name.extension());
    let files = folder.children().iter().filter(|(_, entry)| !entry.host.is_directory);
    files.map(|(&name, _)| name).filter(runs).collect()
}

/// Where to look if `folder` has no program: in its only directory, or the only one that has any.
pub fn inner_folder(folder: &Entry) -> Option<&Entry> {
    if !programs(folder).is_empty() {
        return None;
    }
    let mut inner: Vec<_> = folder.children().values().filter(|entry| entry.host.is_directory).collect();
    if inner.len() > 1 {
        inner.retain(|entry| !programs(entry).is_empty());
    }
    inner.pop().filter(|_| inner.is_empty())
}

/// The one obvious program in `folder`, whose own name is `title`, or an error that lists the choices.
pub fn choose(folder: &Entry, title: &str, path: &Path) -> Result<Name> {
    let all = programs(folder);
    let is_helper = |name: &Name| HELPERS.iter().any(|helper| name.to_string().contains(helper));
    // Archives were named with a version, as WORM12A.
    let unnumbered =
        title.split(|c: char| c.is_ascii_digit()).next().unwrap_or(title).trim_end_matches(['-', '_', ' ']);
    let rules: [&dyn Fn(&Name) -> bool; 5] = [
        &|name| !is_helper(name),
        &|name| name.base().eq_ignore_ascii_case(title.as_bytes()),
        &|name| name.base().eq_ignore_ascii_case(unnumbered.as_bytes()),
        &|name| LAUNCHERS.contains(&name.to_string().as_str()),
        &|name| name.extension() != b"BAT",
    ];
    // Each rule narrows the choice, unless it would leave nothing.
    let likely = rules.iter().fold(all.clone(), |likely, rule| {
        let narrowed: Vec<_> = likely.iter().copied().filter(rule).collect();
        if narrowed.is_empty() { likely } else { narrowed }
    });
    match likely[..] {
        [] => bail!("it holds no EXE, COM or BAT file; name the folder that the program is in"),
        [only] => {
            if all.len() > 1 {
                tracing::info!("chose {only} of {} programs; name a file to run another", all.len());
            }
            Ok(only)
        }
        [first, ..] => {
            let listed = all.iter().take(MOST_LISTED).map(|name| folder.children()[name].host.name.as_str());
            let more = if all.len() > MOST_LISTED { ", ..." } else { "" };
            let example = path.join(&folder.children()[&first].host.name);
            let (listed, example) = (listed.collect::<Vec<_>>().join(", "), example.display());
            bail!("it holds several programs; name one of {listed}{more}, as in {example}")
        }
    }
}

#[cfg(test)]
mod tests {
    use emu_dos::{DosPath, Drives, MemoryVolume};

    use super::*;

    fn chosen(files: &[&str]) -> String {
        let drives = Drives::new(files.iter().map(|name| (name, "")).collect::<MemoryVolume>());
        let choice = choose(drives.entry(&DosPath::root(DosPath::C)).unwrap(), "worm12", Path::new("disk"));
        choice.map_or_else(|error| error.to_string(), |name| name.to_string())
    }

    #[test]
    fn the_obvious_program_is_chosen() {
        assert_eq!(chosen(&["game.exe", "game.dat", "sub.exe/other.exe"]), "GAME.EXE");
        assert_eq!(chosen(&["SETUP.EXE"]), "SETUP.EXE");
        assert_eq!(chosen(&["GAME.EXE", "TBSETUP.EXE", "INSTALL.BAT", "build.bat"]), "GAME.EXE");
        assert_eq!(chosen(&["EDITOR.EXE", "Worm.com"]), "WORM.COM");
        assert_eq!(chosen(&["WORM12.EXE", "WORM.EXE"]), "WORM12.EXE");
        assert_eq!(chosen(&["DRIVER.COM", "MAIN.EXE", "GO.BAT"]), "GO.BAT");
    }

    #[test]
    fn otherwise_the_choices_are_listed() {
        assert!(
            chosen(&["a.exe", "B.COM", "SETUP.EXE"]).contains("one of a.exe, B.COM, SETUP.EXE, as in disk")
        );
        assert!(chosen(&["README.TXT"]).contains("no EXE, COM or BAT"));
    }
}
