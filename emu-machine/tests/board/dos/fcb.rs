//! File control blocks.

use super::{BUFFER, PATH, with_files};
use crate::pc::{DATA, Pc};

const FCB: u16 = 0x400;

impl Pc {
    /// Parses `name` into the FCB, and points the DTA at the buffer.
    fn name_fcb(&mut self, name: &str) -> u8 {
        self.dos(&[0x1A00, 0, 0, BUFFER]);
        self.put(PATH, format!("{name}\0").as_bytes());
        self.put(FCB, &[0; 0x25]);
        self.dos_with([0x2901, 0, 0, 0], DATA.plus(FCB)).al()
    }

    fn fcb(&mut self, function: u16) -> u8 {
        self.dos(&[function << 8, 0, 0, FCB]).al()
    }
}

#[test]
fn names_are_parsed() {
    let mut pc = with_files(&[]);
    let cases: [(&str, u8, &[u8]); 3] = [
        (" , c:longfilename.text/x", 0, b"\x03LONGFILETEX"),
        ("a*.?", 1, b"\0A????????  "),
        ("q:x", 0xFF, b"\x11X          "),
    ];
    for (text, al, fcb) in cases {
        assert_eq!((pc.name_fcb(text), &pc.get(FCB, 12)[..]), (al, fcb));
    }
}

#[test]
fn records_are_read_in_order_and_at_random() {
    let mut pc = with_files(&[("data.bin", b"0123456789")]);
    pc.name_fcb("DATA.BIN");
    assert_eq!((pc.fcb(0x0F), pc.get(FCB + 0x0E, 6)), (0, vec![128, 0, 10, 0, 0, 0]));
    pc.put(FCB + 0x0E, &[4, 0]);
    let reads = [(); 4].map(|()| (pc.fcb(0x14), pc.get(BUFFER, 4)));
    assert_eq!(
        reads,
        [(0, b"0123"), (0, b"4567"), (3, b"89\0\0"), (1, b"89\0\0")].map(|(al, bytes)| (al, bytes.into()))
    );
    pc.put(FCB + 0x21, &[1, 0, 0, 0]);
    assert_eq!((pc.fcb(0x21), pc.get(BUFFER, 4)), (0, b"4567".into()));
    let r = pc.dos(&[0x2700, 0, 5, FCB]);
    assert_eq!((r.al(), r.cx(), pc.get(FCB + 0x21, 1)), (3, 2, vec![3]));
}

#[test]
fn files_are_created_found_renamed_and_deleted() {
    let mut pc = with_files(&[("B.OLD", b"b")]);
    pc.name_fcb("A.OLD");
    assert_eq!([0x0F, 0x16].map(|function| pc.fcb(function)), [0xFF, 0]);
    pc.put(FCB + 0x0E, &[2, 0]);
    pc.put(BUFFER, b"hi");
    assert_eq!([0x15, 0x15, 0x10].map(|function| pc.fcb(function)), [0; 3]);
    assert_eq!(pc.changes(), [r"C:\A.OLD=hihi"]);

    pc.name_fcb("*.OLD");
    pc.put(FCB + 0x11, b"????????NEW");
    assert_eq!(pc.fcb(0x17), 0);
    pc.name_fcb("*.NEW");
    let found = [0x11, 0x12, 0x12].map(|function| (pc.fcb(function), pc.get(BUFFER, 2)));
    assert_eq!(found, [(0, b"\x03B"), (0, b"\x03A"), (0xFF, b"\x03A")].map(|(al, bytes)| (al, bytes.into())));
    assert_eq!([0x13, 0x13].map(|function| pc.fcb(function)), [0, 0xFF]);
}
