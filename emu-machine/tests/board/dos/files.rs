//! Handles, directories and searches, and what the host hears of them.

use emu_dos::{Change, DosPath, MAX_OPEN_FILES, MAX_WRITTEN_BYTES, MAX_WRITTEN_FILES, Report, Timestamp};
use emu_machine::Setup;

use super::{BUFFER, PATH, result, with_files};
use crate::pc::{DATA, Pc, setup};

const DTA: u16 = 0x200;
const FOLDERS: u16 = 0x10;

impl Pc {
    fn seek(&mut self, handle: u16, origin: u16, distance: i32) -> u32 {
        let r = self.dos(&[0x4200 | origin, handle, (distance >> 16) as u16, distance as u16]);
        u32::from(r.dx()) << 16 | u32::from(result(&r).unwrap())
    }

    fn rename(&mut self, from: &str, to: &str) -> Result<(), u16> {
        self.put(PATH, format!("{from}\0").as_bytes());
        self.put(BUFFER, format!("{to}\0").as_bytes());
        result(&self.dos_with([0x5600, 0, 0, PATH], DATA.plus(BUFFER))).map(drop)
    }

    fn save(&mut self, path: &str, bytes: &[u8]) {
        let handle = self.on_path(0x3C00, 0, path).unwrap();
        self.write(handle, bytes).unwrap();
        self.close(handle);
    }

    /// The first match of a pattern, or with none the next.
    fn find(&mut self, dta: u16, pattern: Option<(&str, u16)>) -> Option<String> {
        self.dos(&[0x1A00, 0, 0, dta]);
        let found = match pattern {
            Some((pattern, attributes)) => self.on_path(0x4E00, attributes, pattern),
            None => result(&self.dos(&[0x4F00])),
        };
        found.ok().map(|_| self.string(dta + 0x1E))
    }

    fn list(&mut self, pattern: &str, attributes: u16) -> Vec<String> {
        let mut first = Some((pattern, attributes));
        std::iter::from_fn(|| self.find(DTA, first.take())).collect()
    }
}

#[test]
fn borlands_open_finds_what_it_expects() {
    let mut pc = with_files(&[("Levels.dat", b"0123456789")]);
    assert_eq!(pc.on_path(0x4300, 0, "NEW.DAT"), Err(2));
    assert_eq!(pc.on_path(0x4300, 0, r"NONE\NEW.DAT"), Err(3));
    assert_eq!(pc.on_path(0x3DC2, 0, "levels.DAT"), Ok(5));
    let is_device = [0, 1, 5].map(|handle| pc.dos(&[0x4400, handle]).dx() & 0x80 != 0);
    assert_eq!(is_device, [true, true, false]);
    assert_eq!(pc.seek(5, 2, -3), 7);
    assert_eq!(pc.read(5, 512), b"789");
    pc.seek(5, 0, 4);
    assert_eq!(pc.write(5, b""), Ok(0));
    assert_eq!(pc.seek(5, 2, 0), 4);
}

#[test]
fn a_file_opened_twice_has_two_positions_and_a_duplicate_shares_one() {
    let mut pc = with_files(&[("A", b"abcdef")]);
    let [first, second] = [(); 2].map(|()| pc.on_path(0x3D02, 0, "A").unwrap());
    let copy = pc.dos(&[0x4500, first]).ax();
    assert_eq!([first, second, copy].map(|handle| pc.read(handle, 2)), [b"ab", b"ab", b"cd"]);
    pc.write(second, b"XYZ").unwrap();
    pc.close(first);
    assert_eq!(pc.read(copy, 9), b"Zf");
    assert_eq!(result(&pc.dos(&[0x3E00, first])), Err(6));
}

#[test]
fn modes_and_attributes_protect_a_file() {
    let mut pc = with_files(&[("A", b"a"), ("D/B", b"")]);
    let handle = pc.on_path(0x3D00, 0, "A").unwrap();
    assert_eq!(pc.write(handle, b"x"), Err(5));
    pc.on_path(0x4301, 1, "A").unwrap();
    assert_eq!(
        [0x3D01, 0x3C00, 0x4100, 0x5B00, 0x3D03].map(|ax| pc.on_path(ax, 0, "A")),
        [5, 5, 5, 0x50, 12].map(Err)
    );
    assert_eq!(pc.on_path(0x3D00, 0, "D"), Err(5));
    assert_eq!(pc.dos(&[0x5900, 0]).ax(), 5);
    assert_eq!(pc.changes(), [""; 0]);
}

#[test]
fn a_file_bears_the_guests_date() {
    let mut pc = with_files(&[]);
    assert_eq!(pc.dos(&[0x2B00, 0, 2011, 0x0202]).al(), 0);
    pc.save("NEW", b"x");
    pc.find(DTA, Some(("NEW", 0))).unwrap();
    assert_eq!(pc.get(DTA + 0x18, 2), (31u16 << 9 | 2 << 5 | 2).to_le_bytes());
    let handle = pc.on_path(0x3D02, 0, "NEW").unwrap();
    pc.dos(&[0x5701, handle, 0x1234, 0x1821]);
    pc.write(handle, b"y").unwrap();
    let r = pc.dos(&[0x5700, handle]);
    assert_eq!((r.cx(), r.dx()), (0x1234, 0x1821));
}

#[test]
fn each_dta_carries_its_own_search() {
    let mut pc = with_files(&[("1.A", b""), ("1.B", b""), ("2.a", b""), ("2.b", b""), ("sub.a/F", b"")]);
    let turns = [(DTA, Some(("*.A", 0))), (0x300, Some(("*.B", 0))), (DTA, None), (0x300, None), (DTA, None)];
    assert_eq!(
        turns.map(|(dta, pattern)| pc.find(dta, pattern).unwrap_or_default()),
        ["1.A", "1.B", "2.A", "2.B", ""]
    );
    assert_eq!(pc.list("*.A", FOLDERS), ["1.A", "2.A", "SUB.A"]);
    assert_eq!(pc.list(r"SUB.A\*.*", FOLDERS), [".", "..", "F"]);
    assert_eq!(pc.on_path(0x4E00, 0, "*.C"), Err(0x12));
}

#[test]
fn a_search_meets_each_file_once_while_they_are_renamed_or_deleted() {
    let mut pc = with_files(&[("A.X", b""), ("B.X", b""), ("C.X", b"")]);
    pc.save("D.X", b"");
    for verb in ["rename", "delete"] {
        let (mut first, mut count) = (Some(("*.X", 0)), 0);
        while let Some(name) = pc.find(DTA, first.take()) {
            match verb {
                "rename" => pc.rename(&name, &format!("Z{name}")).unwrap(),
                _ => pc.on_path(0x4100, 0, &name).map(drop).unwrap(),
            }
            count += 1;
        }
        assert_eq!(count, 4);
    }
    assert_eq!(pc.changes(), [r"del C:\C.X", r"del C:\B.X", r"del C:\A.X"]);
}

#[test]
fn the_host_hears_of_a_file_only_when_it_is_whole() {
    let mut pc = with_files(&[("SAVE", b"old")]);
    let handle = pc.on_path(0x3C00, 0, "SAVE").unwrap();
    pc.write(handle, b"ne").unwrap();
    assert_eq!(pc.changes(), [""; 0]);
    let (state, drives) = (pc.state(), pc.drives.clone());
    pc.machine.dos_mut().flush_files(&drives);
    assert_eq!((pc.changes(), pc.state()), (vec![r"C:\SAVE=ne".into()], state));
    pc.write(handle, b"w").unwrap();
    pc.close(handle);
    pc.on_path(0x3C00, 0, "SAVE").unwrap();
    assert_eq!(pc.changes(), [r"C:\SAVE=new"]);
}

#[test]
fn a_save_by_way_of_a_temporary_file_is_one_write() {
    let mut pc = with_files(&[("SAVE", b"old")]);
    pc.save("TMP", b"new");
    assert_eq!(pc.rename("TMP", "SAVE"), Err(5));
    pc.on_path(0x4100, 0, "SAVE").unwrap();
    pc.rename("TMP", "SAVE").unwrap();
    assert_eq!(pc.changes(), [r"C:\SAVE=new"]);
}

#[test]
fn directories_are_made_entered_renamed_and_removed() {
    let mut pc = with_files(&[("old/deep/f", b"1"), ("gone/g", b"")]);
    pc.on_path(0x3900, 0, "NEW").unwrap();
    assert_eq!([0x3900, 0x3A00].map(|ax| pc.on_path(ax, 0, "GONE")), [Err(5), Err(5)]);
    pc.on_path(0x3B00, 0, "gone").unwrap();
    pc.on_path(0x4100, 0, "G").unwrap();
    assert_eq!(pc.on_path(0x3A00, 0, r"\GONE"), Err(0x10));
    pc.on_path(0x3B00, 0, "../old/./deep").unwrap();
    pc.dos(&[0x4700, 0, 0, 0]);
    assert_eq!(pc.string(0), r"OLD\DEEP");
    pc.on_path(0x3B00, 0, r"C:\").unwrap();
    pc.on_path(0x3A00, 0, "GONE").unwrap();
    assert_eq!(pc.changes(), [r"md C:\NEW", r"del C:\GONE\G", r"rd C:\GONE"]);
    pc.rename("OLD", "X").unwrap();
    let moved = [
        r"md C:\X",
        r"md C:\X\DEEP",
        r"C:\X\DEEP\F=1",
        r"del C:\OLD\DEEP\F",
        r"rd C:\OLD\DEEP",
        r"rd C:\OLD",
    ];
    assert_eq!(pc.changes(), moved);
    assert_eq!(pc.list("*", FOLDERS), ["X", "NEW"]);
}

#[test]
fn no_path_leads_outside_the_drive() {
    let mut pc = with_files(&[("D/F", b"")]);
    for path in [
        r"..\X",
        r"D\..\..\X",
        "/../X",
        r"\\HOST\SHARE\X",
        "A:X",
        "C:C:X",
        "...",
        r"D\...\X",
        "X*",
        r"Z:\X",
        "",
    ] {
        assert!(pc.on_path(0x3C00, 0, path).is_err(), "{path}");
    }
    for name in [b"..         ", b"A/B        ", b"A\\B        ", b"A\0B        "] {
        pc.put(PATH, &[&[0], &name[..]].concat());
        assert_eq!(pc.dos(&[0x1600, 0, 0, PATH]).al(), 0xFF);
    }
    for device in ["NUL", r"D\CON.TXT", r"\DEV\PRN", "AUX"] {
        pc.save(device, b"x");
    }
    pc.dos(&[0x0D00]);
    assert_eq!(pc.changes(), [""; 0]);
}

#[test]
fn an_open_file_outlives_its_name() {
    let mut pc = with_files(&[("A", b"abcd")]);
    let handle = pc.on_path(0x3D00, 0, "A").unwrap();
    pc.rename("A", "B").unwrap();
    assert_eq!(pc.read(handle, 2), b"ab");
    pc.on_path(0x4100, 0, "B").unwrap();
    assert_eq!(pc.read(handle, 2), b"cd");
}

#[test]
fn earlier_saves_lie_over_the_folder() {
    let path = |text: &str| DosPath::new(text).unwrap();
    let write = Change::Write { path: path("SAVES/BEST"), data: b"9".into(), modified: Timestamp::default() };
    let setup = Setup { saved: vec![write, Change::Delete(path("OLD"))], ..setup("286-12") };
    let mut pc = Pc::idle_with(&setup, &[("OLD", b"")]);
    assert_eq!(pc.on_path(0x3D00, 0, "OLD"), Err(2));
    assert_eq!(pc.on_path(0x3D00, 0, r"SAVES\BEST").map(|handle| pc.read(handle, 9)), Ok(b"9".into()));
    assert_eq!(pc.changes(), [""; 0]);
}

#[test]
fn the_disk_fills_and_handles_run_out() {
    let mut pc = with_files(&[]);
    let handle = pc.on_path(0x3C00, 0, "BIG").unwrap();
    pc.seek(handle, 0, MAX_WRITTEN_BYTES as i32);
    assert_eq!(pc.write(handle, b"x"), Ok(0));
    assert!(pc.machine.take_notices()[0].to_string().contains("disk is full"));
    let open_all = |pc: &mut Pc| std::iter::from_fn(|| pc.on_path(0x3D00, 0, "NUL").ok()).last();
    assert_eq!(open_all(&mut pc), Some(19));
    pc.shrink();
    result(&pc.dos(&[0x6700, 255])).unwrap();
    // Five standard handles share three entries.
    assert_eq!(open_all(&mut pc), Some(u16::from(MAX_OPEN_FILES) + 1));
    assert_eq!(pc.on_path(0x3C00, 0, "MORE"), Err(4));
}

#[test]
fn only_so_many_files_can_be_made() {
    let mut pc = with_files(&[]);
    let made =
        (0..).take_while(|number| pc.on_path(0x3C00, 0, &number.to_string()).map(|it| pc.close(it)).is_ok());
    // Z:\COMMAND.COM is one too.
    assert_eq!(made.count(), MAX_WRITTEN_FILES - 1);
    pc.on_path(0x4100, 0, "0").unwrap();
    pc.save("MORE", b"room");
}

#[test]
fn reads_and_writes_are_reported_on_request() {
    let mut pc = with_files(&[("A", b"a")]);
    let handle = pc.on_path(0x3D02, 0, "A").unwrap();
    pc.read(handle, 1);
    pc.machine.dos_mut().set_reporting(true);
    pc.read(handle, 1);
    pc.write(handle, b"b").unwrap();
    pc.dos(&[0x2C00]);
    let path = DosPath::new("A").unwrap();
    assert_eq!(
        pc.machine.dos_mut().take_reports(),
        [Report::FileRead(path.clone()), Report::FileWritten(path), Report::TimeRead]
    );
    let dos = pc.machine.dos().clone();
    let open = dos.open_handles(&mut pc.memory()).pop().unwrap();
    assert_eq!((open.handle, &*open.name, open.position), (5, r"C:\A", 2));
}
