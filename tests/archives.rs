//! Programs that are run straight from a ZIP file.

pub mod support;

use support::{Program, Sandbox};

const STORED: u16 = 0;
const SHRUNK: u16 = 1;
const IMPLODED: u16 = 6;
const DEFLATED: u16 = 8;
/// 1994-06-01 12:00
const DATE: u32 = 0x1CC1_6000;

/// A file as the archive describes it, which need not be the truth.
struct Member {
    name: Vec<u8>,
    method: u16,
    flags: u16,
    mode: u32,
    checksum: u32,
    size: u32,
    packed: Vec<u8>,
}

/// Fields of so many bits, lowest bit first.
fn bits(fields: impl Iterator<Item = (u16, u8)>) -> Vec<u8> {
    let bits: Vec<_> =
        fields.flat_map(|(value, width)| (0..width).map(move |bit| (value >> bit) as u8 & 1)).collect();
    bits.chunks(8).map(|byte| byte.iter().rev().fold(0, |high, bit| high << 1 | bit)).collect()
}

/// Each method's form for data in which it has found no repeats.
fn packed(name: impl AsRef<[u8]>, data: impl AsRef<[u8]>, method: u16) -> Member {
    let data = data.as_ref();
    let (bytes, size) = (data.iter().map(|&byte| u16::from(byte)), data.len() as u16);
    let packed = match method {
        SHRUNK => bits(bytes.map(|byte| (byte, 9))),
        // Reduced: 256 empty sets of followers, and a zero after each 90h.
        2..=5 => [vec![0; 192], bits(bytes.map(|byte| (byte, if byte == 0x90 { 16 } else { 8 })))].concat(),
        // Two trees, each of 64 codes of six bits.
        IMPLODED => {
            [[3, 0xF5, 0xF5, 0xF5, 0xF5].repeat(2), bits(bytes.map(|byte| (byte << 1 | 1, 9)))].concat()
        }
        DEFLATED => [&[1][..], &size.to_le_bytes(), &(!size).to_le_bytes(), data].concat(),
        _ => data.to_vec(),
    };
    let (name, checksum) = (name.as_ref().to_vec(), crc32fast::hash(data));
    Member { name, method, flags: 0, mode: 0, checksum, size: size.into(), packed }
}

fn file(name: impl AsRef<[u8]>, data: impl AsRef<[u8]>) -> Member {
    packed(name, data, STORED)
}

fn program(name: &str, program: Program) -> Member {
    file(name, program.exit(0).com())
}

fn zip(members: &[Member]) -> Vec<u8> {
    let words = |words: &[u16]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let longs = |longs: &[u32]| longs.iter().flat_map(|long| long.to_le_bytes()).collect::<Vec<_>>();
    let (mut body, mut directory) = (Vec::new(), Vec::new());
    for Member { name, method, flags, mode, checksum, size, packed } in members {
        let sizes = longs(&[DATE, *checksum, packed.len() as u32, *size]);
        let header = [words(&[10, *flags, *method]), sizes, words(&[name.len() as u16, 0])].concat();
        let made_on = if *mode == 0 { b"\x0A\x00" } else { b"\x0A\x03" };
        let place = longs(&[mode << 16, body.len() as u32]);
        directory.extend([&b"PK\x01\x02"[..], made_on, &header, &[0; 6], &place, name].concat());
        body.extend([&b"PK\x03\x04"[..], &header, name, packed].concat());
    }
    let (count, place) = (members.len() as u16, longs(&[directory.len() as u32, body.len() as u32]));
    [body, directory, b"PK\x05\x06".to_vec(), words(&[0, 0, count, count]), place, vec![0, 0]].concat()
}

fn with_zip(members: &[Member]) -> Sandbox {
    let sandbox = Sandbox::default();
    sandbox.write("worm12.zip", zip(members));
    sandbox
}

#[test]
fn every_method_of_pkzip_is_read() {
    let com = Program::new().code(&[0x90]).print_file("DATA\\LEVEL.DAT").exit(7).com();
    for method in (STORED..=IMPLODED).chain([DEFLATED]) {
        let sandbox = with_zip(&[packed("WORM.COM", &com, method), packed("DATA/LEVEL.DAT", "one", method)]);
        assert_eq!(sandbox.run("worm12.zip --headless").exits(7).stdout, "one", "{method}");
    }
}

#[test]
fn every_command_takes_an_archive() {
    let sandbox = with_zip(&[program("top/WORM.COM", Program::new().print("hi"))]);
    assert!(sandbox.run("info worm12.zip").exits(0).stdout.contains("WORM.COM"));
    assert!(sandbox.run("debug worm12.zip -e continue").exits(0).stdout.contains("hi"));
    sandbox.write("game/WORM.COM", Program::new().print("hi").exit(0).com());
    sandbox.run("compare worm12.zip game").exits(0);
}

#[test]
fn the_program_is_found_inside_folders_or_by_name() {
    let says = |name, text| program(name, Program::new().print(text));
    let sandbox = with_zip(&[
        file("FILE_ID.DIZ", ""),
        file("__MACOSX/Games/._WORM.COM", ""),
        file("Games/", ""),
        file("Games/docs/read.me", ""),
        says("Games/Old Worm/WORM.COM", "worm"),
        says("Games/Old Worm/Editor.com", "editor"),
        says("Games/Old Worm/extra/BONUS.COM", "bonus"),
    ]);
    sandbox.run("worm12.zip").fails(&["Editor.com, WORM.COM", "as in worm12.zip"]);
    assert_eq!(sandbox.run("worm12.zip/editor --headless").exits(0).stdout, "editor");
    let bonus = sandbox.command("--headless").arg("worm12.zip/games/old worm/EXTRA/").output().unwrap();
    assert_eq!(bonus.stdout, b"bonus");
    sandbox.run("worm12.zip/absent.exe").fails(&["no such file"]);
    sandbox.run("worm12.zip/absent/worm.com").fails(&["no folder absent"]);

    // The archive's own name settles it, and its mark is enough to know it by.
    sandbox.write("worm12", zip(&[says("WORM.COM", "worm"), says("EDITOR.COM", "editor")]));
    assert_eq!(sandbox.run("worm12 --headless").exits(0).stdout, "worm");
}

#[test]
fn names_and_dates_are_as_dos_would_unpack_them() {
    let batch = b"@echo off\ntype \x8E\xA5.txt\ntype sub\\a\ntype sub\\b\ntype \x99.txt\ndir sub\\a";
    let utf8 = Member { flags: 1 << 11, ..file("Ö.TXT", "4") };
    let members =
        [file("GO.BAT", batch), file(b"\x8E\xA5.TXT", "1"), file("Sub\\A", "2"), file("/SUB/b", "3"), utf8];
    let shown = with_zip(&members).run("worm12.zip --headless").exits(0).stdout;
    assert!(shown.starts_with("1234") && shown.contains("06-01-94"), "{shown}");
}

#[test]
fn writes_go_to_the_saves_and_never_to_the_archive() {
    let scorer = program("WORM.COM", Program::new().print_file("BEST.DAT").save("BEST.DAT", "new"));
    let members = [scorer, file("BEST.DAT", "old")];
    let sandbox = with_zip(&members);
    assert_eq!(sandbox.run("worm12.zip --headless --saves saves").exits(0).stdout, "old");
    assert_eq!(sandbox.run("worm12.zip --headless --saves saves").exits(0).stdout, "new");
    assert_eq!(sandbox.run("worm12.zip --headless --in-place").fails(&["ZIP", "--saves"]).stdout, "");
    assert!(std::fs::read(sandbox.path("worm12.zip")).unwrap() == zip(&members));
}

#[test]
fn an_archive_can_be_another_drive() {
    let sandbox = Sandbox::with(&Program::new().print_file("D:\\CC.CFG").exit(0));
    sandbox.write("tools.zip", zip(&[file("cc.cfg", "-O2")]));
    assert_eq!(sandbox.run("game --headless --mount D=tools.zip").exits(0).stdout, "-O2");
}

#[test]
fn no_entry_leads_out_of_the_archive() {
    let tries = Program::new().print_file("..\\SECRET.TXT").print_file("LINK.TXT").print_file("ROOT.TXT");
    let sandbox = Sandbox::default();
    sandbox.write("SECRET.TXT", "secret");
    let members = [
        program("WORM.COM", tries.save("..\\OUT.TXT", "x")),
        file("../SECRET.TXT", "x"),
        file("a\\..\\..\\OUT.TXT", "x"),
        Member { mode: 0o120_777, ..file("LINK.TXT", "../SECRET.TXT") },
        file("C:\\ROOT.TXT", "inside"),
    ];
    sandbox.write("in/worm.zip", zip(&members));
    let outcome = sandbox.run("in/worm.zip --headless --saves in/saves").exits(0);
    assert_eq!((outcome.stdout.as_str(), outcome.stderr.matches("will not see").count()), ("inside", 3));
    assert_eq!(
        (sandbox.list(""), sandbox.list("in")),
        (vec!["SECRET.TXT".into(), "in".into()], vec!["worm.zip".into()])
    );
    assert_eq!(sandbox.read("SECRET.TXT"), "secret");
}

#[test]
fn a_faulty_archive_is_refused_before_anything_runs() {
    let with = |member| zip(&[program("WORM.COM", Program::new().print("ran")), member]);
    let level = || packed("LEVEL.DAT", "level", DEFLATED);
    let crowd: Vec<_> = (0..=50_000).map(|number| file(number.to_string(), "")).collect();
    for (archive, words) in [
        (Vec::new(), &["not a ZIP"][..]),
        (with(level())[..1000].to_vec(), &["cut short"]),
        (zip(&[file("READ.ME", "")]), &["no EXE"]),
        (with(Member { checksum: 1, ..level() }), &["LEVEL.DAT", "damaged"]),
        (with(Member { size: 2, ..level() }), &["LEVEL.DAT", "damaged"]),
        (with(Member { size: 20, ..level() }), &["LEVEL.DAT", "damaged"]),
        (with(Member { method: IMPLODED, ..level() }), &["LEVEL.DAT", "damaged"]),
        (with(Member { flags: 1, ..level() }), &["LEVEL.DAT", "password"]),
        (with(Member { method: 14, ..level() }), &["LEVEL.DAT", "unpack the archive"]),
        (with(Member { size: 512 << 20, ..level() }), &["unpacked", "512 MB"]),
        (with(file("a/".repeat(33), "")), &["32 deep"]),
        (zip(&crowd), &["50000 files"]),
    ] {
        let sandbox = Sandbox::default();
        sandbox.write("worm12.zip", archive);
        let outcome = sandbox.run("worm12.zip --headless").fails(&[&["worm12.zip"], words].concat());
        assert_eq!((outcome.stderr.lines().count(), outcome.stdout.as_str()), (1, ""), "{outcome:?}");
    }
}
