//! What DOS makes of the host's file names and of program headers.

use emu_dos::{DosPath, Drives, Executable, LoadError, MemoryVolume};

/// Each host name with its DOS name, in the order of a search.
fn names(host_names: &[&str]) -> Vec<String> {
    let drives = Drives::new(host_names.iter().map(|name| (name, "")).collect::<MemoryVolume>());
    let children = drives.entry(&DosPath::root(DosPath::C)).into_iter().flat_map(|root| root.children());
    children.map(|(name, entry)| format!("{name} {}", entry.host.name)).collect()
}

#[test]
fn names_that_fit_are_kept_and_the_rest_get_aliases() {
    let host =
        ["levels.dat", "LEVELS.DAT", "My long.name.text", "mylong~1.tex", ".git", "über.txt", "日本.a+b"];
    let expected = [
        "GIT~1 .git",
        "LEVELS.DAT LEVELS.DAT",
        "LEVELS~1.DAT levels.dat",
        "MYLONG~1.TEX mylong~1.tex",
        "MYLONG~2.TEX My long.name.text",
        "__~1.A_B 日本.a+b",
        "ÜBER.TXT über.txt",
    ];
    assert_eq!(names(&host), expected);
}

#[test]
fn ten_thousand_like_names_all_get_aliases() {
    let host: Vec<String> = (0..10_000).map(|number| format!("screenshot {number}.png")).collect();
    assert_eq!(names(&host.iter().map(String::as_str).collect::<Vec<_>>()).len(), host.len());
}

/// A file whose DOS half has `pages` pages, and whose header points at `new_header`, which follows.
fn program(pages: u8, new_header: &[u8]) -> Vec<u8> {
    let mut file = vec![0; usize::from(pages) * 512];
    file[..10].copy_from_slice(&[b'M', b'Z', 0, 0, pages, 0, 0, 0, 4, 0]);
    (file[0x18], file[0x3D]) = (0x40, pages * 2);
    [&file, new_header, &[0; 64]].concat()
}

#[test]
fn programs_for_other_systems_are_named() {
    let cases: [(u8, &[u8], &str); 4] = [
        (1, b"PE", "Windows program (PE)"),
        (9, b"PE", "(PE)"),
        (2, b"NE", "Windows program (NE)"),
        (20, b"LE", "protected-mode"),
    ];
    for (pages, signature, words) in cases {
        let message = Executable::parse(&program(pages, signature)).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn a_bound_program_runs_by_its_dos_half() {
    assert!(
        matches!(Executable::parse(&program(20, b"NE")), Ok(Executable::Exe(exe)) if exe.image == (64..20 * 512))
    );
}

#[test]
fn damaged_files_are_refused() {
    let whole = program(4, b"");
    for length in [2, 27, 64, 1024, 1536] {
        assert!(matches!(Executable::parse(&whole[..length]), Err(LoadError::Truncated { .. })), "{length}");
    }
    assert_eq!(Executable::parse(&[b"MZ", &[0; 99][..]].concat()), Err(LoadError::BadHeader));
    assert_eq!(Executable::parse(&vec![0x90; 0x1_0000]), Err(LoadError::ComTooLarge));
}
