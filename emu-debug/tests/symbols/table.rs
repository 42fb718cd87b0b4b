//! Writes the Turbo Debugger table of a small program, in each version's layout.
//!
//! ```c
//! struct point { int x, y; };                    /* GAME.C, code at 0002:0010, data at 0010:0000 */
//! class Worm : point { unsigned a:3; int b:6; enum way { LEFT = -1, RIGHT = 1 } way; char name[6]; Worm *next; };
//! static int score;  Worm worm;  int board[40];  double speed;  long huge table[20000];
//! void Worm::move(int steps) { ... }             /* 0002:0010 to 0030 */
//! int main(int argc, char **argv) { int i; { long i; } }   /* 0002:0030 to 0070 */
//! ```

#[derive(Default)]
struct Writer {
    wide: bool,
    bytes: Vec<u8>,
    names: Vec<&'static str>,
}

impl Writer {
    fn byte(&mut self, value: u8) -> &mut Self {
        self.bytes.push(value);
        self
    }

    fn words(&mut self, values: &[u16]) -> &mut Self {
        self.bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
        self
    }

    fn index(&mut self, value: u16) -> &mut Self {
        let length = 1 + usize::from(self.wide);
        self.words(&[value, 0][..length])
    }

    fn name(&mut self, name: &'static str) -> &mut Self {
        self.names.push(name);
        self.index(self.names.len() as u16)
    }
}

const SYMBOLS: [(&str, u16, u16, u16, u8); 18] = [
    ("_abort", 0, 0x08, 0, 0),
    ("@Worm@move$qi", 7, 0x10, 2, 0x18),
    ("_main", 7, 0x30, 2, 0x18),
    ("_exit", 0, 0x70, 2, 0),
    ("__psp", 0, 0x02, 0x10, 0),
    ("_worm", 9, 0x10, 0x10, 0),
    ("_board", 14, 0x30, 0x10, 0),
    ("_speed", 15, 0x80, 0x10, 0),
    ("_table", 16, 0, 0x20, 0),
    ("score", 2, 0x04, 0x10, 0),
    ("point", 8, 0, 0, 7),
    ("steps", 2, 0x28, 0, 0x0C),
    ("argv", 6, 6, 0, 0x0A),
    ("argc", 2, 4, 0, 0x0A),
    ("i", 2, 0xFFFE, 0, 2),
    ("argc", 2, 6, 0, 0x0C),
    ("i", 4, 0xFFFA, 0, 2),
    ("way", 10, 0, 0, 7),
];

/// Kind, name, size, variant and link.
const TYPES: [(u8, &str, u16, u8, u16); 18] = [
    (0x04, "", 1, 0, 0),
    (0x05, "", 2, 0, 0),
    (0x09, "", 2, 0, 0),
    (0x06, "", 4, 0, 0),
    (0x15, "", 2, 4, 1),
    (0x15, "", 2, 4, 5),
    (0x23, "", 0, 0, 2),
    (0x2E, "point", 4, 0, 1),
    (0x2E, "Worm", 16, 0, 2),
    (0x22, "way", 2, 0, 0),
    SECOND_SLOT,
    (0x1A, "", 6, 0, 1),
    (0x15, "", 2, 4, 9),
    (0x1A, "", 80, 0, 2),
    (0x0F, "", 8, 0, 0),
    (0x1B, "", 80_000u32 as u16, 0, 0),
    SECOND_SLOT,
    (0x1E, "point", 4, 0, 1),
];
const SECOND_SLOT: (u8, &str, u16, u8, u16) = (0xFF, "", 0, 0, 0);

const MEMBERS: [(u8, &str, u16); 11] = [
    (0, "x", 2),
    (0x80, "y", 2),
    (0x48, "@Worm@move$qi", 7),
    (3, "a", 3),
    (6, "b", 2),
    (0, "way", 10),
    (0, "name", 12),
    (0, "next", 13),
    (0xC0, "", 0),
    (0, "LEFT", 0xFFFF),
    (0x80, "RIGHT", 1),
];

const SCOPES: [[u16; 5]; 4] =
    [[12, 1, 0, 0x10, 0x20], [13, 2, 0, 0x30, 0x40], [15, 2, 2, 0x36, 0x3A], [17, 1, 3, 0x50, 0x10]];
const LINES: [[u16; 2]; 6] = [[5, 0x10], [10, 0x30], [12, 0x36], [14, 0x50], [12, 0x60], [16, 0x6C]];

pub fn table(version: u16) -> Vec<u8> {
    let wide = version >= 0x400;
    let mut body = Writer { wide, ..Writer::default() };
    for (name, ty, offset, segment, flags) in SYMBOLS {
        body.name(name).index(ty).words(&[offset, segment]).byte(flags).bytes.extend(wide.then_some(0));
    }
    body.name("GAME").words(&[0x0901]).index(10).words(&[2, 1, 1, 1, 1]);
    body.name("C:\\SRC\\GAME.C").words(&[0, 0]).words(LINES.as_flattened());
    for [first, count, parent, offset, length] in SCOPES {
        body.index(first).words(&[count, parent]).index(0).words(&[offset, length]);
    }
    body.words(&[1, 2, 0x10, 0x60, 1, 4, 1, 1]).words(&[1, 1]).index(1).words(&[6]);
    let slot = if wide { 12 } else { 8 };
    for (kind, name, size, variant, link) in TYPES.into_iter().filter(|&ty| ty != SECOND_SLOT) {
        let start = body.bytes.len();
        body.byte(kind).name(name).words(&[size]);
        match kind {
            0x1B => body.words(&[1]).index(4),
            0x22 => body.byte(0).index(0).words(&[0x8000, 0x7FFF]).index(10),
            _ => body.byte(variant).index(link),
        };
        body.bytes.resize(start + (body.bytes.len() - start).next_multiple_of(slot), 0);
    }
    for (flags, name, ty) in MEMBERS {
        body.byte(flags).name(name).index(ty);
    }
    if version == 0x310 {
        body.words(&[1, 0, 1]).name("point").words(&[0]).byte(0);
        body.words(&[1, 1, 3]).name("Worm").words(&[0]).byte(0).words(&[1]);
        // `steps` is in DI and then in the frame. The module's optimisation flags follow.
        body.words(&[1, 7]).byte(0x0C).words(&[0x14, 0x20]).words(&[0, 6]).byte(0x0A).words(&[0x20, 0x28]);
        body.words(&[0x10, 0]);
    }

    let pool: Vec<u8> = body.names.iter().flat_map(|name| name.bytes().chain([0])).collect();
    let (names, pool_offset) = (body.names.len() as u16, body.bytes.len() as u16);
    let mut header = Writer { wide, ..Writer::default() };
    header.words(&[0x52FB, version, pool.len() as u16, 0]);
    for count in [names, 18, 11, 18, 9, 1, 0, 4, 6, 1, 1, 1] {
        header.index(count);
    }
    header.words(&[0; 7]);
    match version {
        0x310 => header.words(&[32, 2, 1, 0, 0, 0, 0, 0, pool_offset, 0, 0, 2, 1, 0, 0, 0, 0]),
        0x403 => header.words(&[56]).words(&[0; 12]).words(&[pool_offset]).words(&[0; 15]),
        _ => header.words(&[0]),
    };
    [header.bytes, body.bytes, pool].concat()
}

/// A program of 64 bytes, with `tail` after its image.
pub fn exe(tail: &[u8]) -> Vec<u8> {
    let mut file = Writer::default();
    file.words(&[0x5A4D, 64, 1, 0, 2, 0, 0xFFFF, 0, 0, 0, 0, 0, 0x1C]).bytes.resize(64, 0);
    [&file.bytes, tail].concat()
}
