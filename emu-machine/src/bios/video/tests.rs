use emu_core::{FarPtr, Size, Time};
use emu_vga::fonts::{FONT_8X8, FONT_8X14, FONT_8X16};
use emu_vga::{Adapter, Colour};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::parameters::STANDARD_MODES;
use super::*;

pub const BUFFER: FarPtr = FarPtr::new(0x2000, 0x10);

/// RAM and an adapter, with no CPU.
pub struct Bench {
    ram: Vec<u8>,
    pub adapter: Adapter,
}

impl Memory for Bench {
    fn load(&mut self, linear: u32) -> u8 {
        if Adapter::MEMORY.contains(&linear) {
            self.adapter.read_memory(linear, Size::Byte) as u8
        } else {
            self.ram[linear as usize]
        }
    }

    fn store(&mut self, linear: u32, value: u8) {
        if linear < Adapter::MEMORY.start {
            self.ram[linear as usize] = value;
        }
        self.adapter.write_memory(linear, Size::Byte, value.into(), Time::ZERO);
    }
}

impl Hardware for Bench {
    fn read_port(&mut self, port: u16) -> u8 {
        self.adapter.read_port(port, Time::ZERO)
    }

    fn write_port(&mut self, port: u16, value: u8) {
        self.adapter.write_port(port, value, Time::ZERO);
    }

    fn adapter_kind(&self) -> AdapterKind {
        self.adapter.kind()
    }
}

/// AX, BX, CX and DX, with ES:BP and ES:DI at `BUFFER`.
pub fn registers([ax, bx, cx, dx]: [u16; 4]) -> Registers {
    let mut r = Registers::default();
    for (reg, value) in [(Reg::Ax, ax), (Reg::Bx, bx), (Reg::Cx, cx), (Reg::Dx, dx)] {
        r.set_word(reg, value);
    }
    r.set_far(Seg::Es, Reg::Bp, BUFFER);
    r.set_di(BUFFER.offset);
    r
}

impl Bench {
    pub fn new(kind: AdapterKind, mode: u8) -> Self {
        let mut bench = Self { ram: vec![0; 0x11_0000], adapter: Adapter::new(kind) };
        for (at, bytes) in roms(kind) {
            bench.ram[at.linear() as usize..][..bytes.len()].copy_from_slice(&bytes);
        }
        power_on(&mut bench);
        bench.call([mode.into(), 0, 0, 0]);
        bench
    }

    pub fn vga(mode: u8) -> Self {
        Self::new(AdapterKind::Vga, mode)
    }

    pub fn call(&mut self, inputs: [u16; 4]) -> Registers {
        let mut r = registers(inputs);
        int10(&mut r, self);
        r
    }

    fn print(&mut self, text: &[u8], colour: u16) {
        for &byte in text {
            self.call([0x0E00 | u16::from(byte), colour, 0, 0]);
        }
    }

    fn bytes(&mut self, at: FarPtr, count: usize) -> Vec<u8> {
        let mut bytes = vec![0; count];
        self.read_bytes(at, &mut bytes);
        bytes
    }

    fn text(&self) -> String {
        self.adapter.text_screen().unwrap().to_string()
    }

    pub fn pixel(&self, x: usize, y: usize) -> u8 {
        let picture = self.adapter.picture();
        picture.pixels[y * picture.width + x]
    }

    /// The pixels of value `lit` in a cell whose top left corner is given, as rows of a glyph.
    fn dots(&self, x: usize, y: usize, height: usize, lit: u8) -> Vec<u8> {
        let picture = self.adapter.picture();
        let rows = picture.pixels.chunks(picture.width).skip(y).take(height);
        rows.map(|row| row[x..x + 8].iter().fold(0, |dots, &pixel| dots << 1 | u8::from(pixel == lit)))
            .collect()
    }

    fn colours(&self, pixels: &[usize]) -> Vec<[u8; 3]> {
        pixels.iter().map(|&pixel| self.adapter.palette()[pixel].0).collect()
    }
}

fn glyph(font: &[u8], character: u8) -> &[u8] {
    font.chunks(font.len() / 256).nth(character.into()).unwrap()
}

/// Every graphics mode of both adapters, with its brightest colour and its font.
fn graphics_modes() -> impl Iterator<Item = (Bench, u8, &'static [u8])> {
    let small = [(4, 3), (5, 3), (6, 1), (0x0D, 15), (0x0E, 15), (0x13, 0xC9)];
    let vga = small.map(|(mode, colour)| (mode, colour, &FONT_8X8[..])).into_iter().chain([
        (0x0F, 5, &FONT_8X14[..]),
        (0x10, 15, FONT_8X14),
        (0x11, 1, FONT_8X16),
        (0x12, 15, FONT_8X16),
    ]);
    let cga = [(4, 3), (5, 3), (6, 1)]
        .map(|(mode, colour)| (Bench::new(AdapterKind::Cga, mode), colour, &FONT_8X8[..]));
    vga.map(|(mode, colour, font)| (Bench::vga(mode), colour, font)).chain(cga)
}

#[test]
fn every_mode_has_its_size_and_rate() {
    use AdapterKind::{Cga, Vga};
    for (kind, mode, width, height, hertz) in [
        (Vga, 1, 360, 400, "70.087"),
        (Vga, 3, 720, 400, "70.087"),
        (Vga, 4, 320, 200, "70.086"),
        (Vga, 6, 640, 200, "70.086"),
        (Vga, 7, 720, 400, "70.087"),
        (Vga, 0x0D, 320, 200, "70.086"),
        (Vga, 0x0E, 640, 200, "70.086"),
        (Vga, 0x0F, 640, 350, "70.086"),
        (Vga, 0x10, 640, 350, "70.086"),
        (Vga, 0x11, 640, 480, "59.940"),
        (Vga, 0x12, 640, 480, "59.940"),
        (Vga, 0x13, 320, 200, "70.086"),
        (Cga, 1, 320, 200, "59.923"),
        (Cga, 3, 640, 200, "59.923"),
        (Cga, 4, 320, 200, "59.923"),
        (Cga, 6, 640, 200, "59.923"),
    ] {
        let mut bench = Bench::new(kind, mode);
        let picture = bench.adapter.picture();
        let rate = format!("{:.3}", bench.adapter.frame_period().as_secs_f64().recip());
        assert_eq!(
            (picture.width, picture.height, rate.as_str()),
            (width, height, hertz),
            "{kind:?} {mode:X}"
        );
        assert!(picture.colours().all(|colour| colour == Colour::default()));
        assert_eq!(bench.call([0x0F00, 0, 0, 0]).al(), mode);
    }
}

#[test]
fn start_up_answers_as_borlands_conio_expects() {
    let mut bench = Bench::vga(3);
    assert_eq!(bench.call([0x0F00, 0, 0, 0]).ax(), 0x5003);
    assert_eq!(bench.call([0x1200, 0xFF10, 0, 0]).bx(), 0x0003);
    assert_eq!(bench.call([0x0800, 0, 0, 0]).ax(), 0x0720);
    assert_eq!(bench.call([0x0300, 0, 0, 0]).cx(), 0x0607);
    assert_eq!(bench.load(0x484), 24);
    let r = bench.call([0x1A00, 0, 0, 0]);
    assert_eq!((r.al(), r.bx()), (0x1A, 0x0008));
}

#[test]
fn the_cga_ignores_later_functions() {
    let mut bench = Bench::new(AdapterKind::Cga, 3);
    for inputs in [[0x1200, 0xFF10, 0, 0], [0x1A00, 0, 0, 0], [0x1130, 0, 0, 0]] {
        assert_eq!(bench.call(inputs), registers(inputs));
    }
    assert!(int10(&mut registers([0x13, 0, 0, 0]), &mut bench).unsupported);
    assert_eq!(bench.call([0x0F00, 0, 0, 0]).al(), 3);
}

#[test]
fn default_palettes_are_ibms() {
    let sixteen = [[0, 0, 42], [42, 21, 0], [42, 42, 42], [21, 21, 21], [63, 63, 21]];
    for mode in [3, 0x0D, 0x10, 0x12, 0x13] {
        assert_eq!(Bench::vga(mode).colours(&[1, 6, 7, 8, 14]), sixteen, "{mode:X}");
    }
    assert_eq!(
        Bench::vga(0x13).colours(&[17, 32, 33, 40, 44, 48, 55, 56, 104, 247, 248]),
        [
            [5; 3],
            [0, 0, 63],
            [16, 0, 63],
            [63, 0, 0],
            [63, 63, 0],
            [0, 63, 0],
            [0, 16, 63],
            [31, 31, 63],
            [0, 0, 28],
            [11, 12, 16],
            [0; 3]
        ]
    );
}

#[test]
fn cga_palettes_agree_on_both_adapters() {
    for kind in [AdapterKind::Vga, AdapterKind::Cga] {
        let mut bench = Bench::new(kind, 4);
        assert_eq!(bench.colours(&[0, 1, 2, 3]), [[0; 3], [21, 63, 63], [63, 21, 63], [63; 3]]);
        bench.call([0x0B00, 0x0001, 0, 0]);
        bench.call([0x0B00, 0x0100, 0, 0]);
        assert_eq!(bench.colours(&[0, 1, 2, 3]), [[0, 0, 42], [0, 42, 0], [42, 0, 0], [42, 21, 0]]);
    }
}

#[test]
fn palette_calls_read_back() {
    let mut bench = Bench::vga(0x12);
    bench.write_bytes(BUFFER, &[1, 2, 3, 60, 30, 0]);
    bench.call([0x1012, 0x20, 2, BUFFER.offset]);
    bench.call([0x1000, 0x2105, 0, 0]);
    assert_eq!(bench.call([0x1007, 5, 0, 0]).bh(), 0x21);
    assert_eq!(bench.colours(&[5]), [[60, 30, 0]]);
    bench.call([0x101B, 0x21, 1, 0]);
    let r = bench.call([0x1015, 0x21, 0, 0]);
    assert_eq!([r.dh(), r.ch(), r.cl()], [36; 3]);
    bench.call([0x1013, 0x0100, 0, 0]);
    bench.call([0x1013, 0x0201, 0, 0]);
    assert_eq!(bench.call([0x101A, 0, 0, 0]).bx(), 0x0201);
    assert_eq!(bench.colours(&[0]), [[1, 2, 3]]);
}

#[test]
fn pixels_are_written_xored_and_read_in_every_graphics_mode() {
    for (mut bench, colour, _) in graphics_modes() {
        let write = [0x0C00 | u16::from(colour), 0, 77, 33];
        bench.call(write);
        assert_eq!([76, 77, 78].map(|x| bench.pixel(x, 33)), [0, colour, 0]);
        assert_eq!(bench.call([0x0D00, 0, 77, 33]).al(), colour);
        bench.call([write[0] | 0x80, 0, 77, 33]);
        assert_eq!(bench.pixel(77, 33), if colour > 0x80 { colour } else { 0 });
    }
}

#[test]
fn the_teletype_draws_wraps_and_scrolls_in_every_graphics_mode() {
    for (mut bench, colour, font) in graphics_modes() {
        let height = font.len() / 256;
        let size = bench.adapter.mode();
        let (columns, rows) = (size.width / 8, size.height / height);
        bench.call([0x0200, 0, 0, (rows as u16 - 1) << 8 | (columns as u16 - 1)]);
        bench.print(b"A#\x08\xE1\r", colour.into());
        assert_eq!(
            bench.dots(size.width - 8, (rows - 2) * height, height, colour),
            glyph(font, b'A'),
            "{size}"
        );
        assert_eq!(bench.dots(0, (rows - 1) * height, height, colour), glyph(font, 0xE1), "{size}");
        assert_eq!(bench.dots(size.width - 8, (rows - 1) * height, height, 0), vec![0xFF; height]);
        assert_eq!(bench.call([0x0800, 0, 0, 0]).al(), 0xE1);
    }
}

#[test]
fn mode_13h_takes_conios_text_mode_calls() {
    let mut bench = Bench::vga(0x13);
    bench.call([0x0600, 0x0700, 0, 0x184F]);
    bench.write_bytes(FarPtr::new(0xB800, 0), b"lost");
    assert!(bench.adapter.picture().pixels.iter().all(|&pixel| pixel == 7));
    assert_eq!(bench.load(0xA_0000 + 64_000), 0);
    bench.call([0x0941, 0x028E, 2, 0]);
    assert_eq!(bench.dots(8, 0, 8, 0x8E), glyph(FONT_8X8, b'A'));
    assert_eq!(bench.pixel(15, 7), 2);
}

#[test]
fn text_windows_scroll_both_ways() {
    for kind in [AdapterKind::Vga, AdapterKind::Cga] {
        let mut bench = Bench::new(kind, 3);
        bench.print(b"abc\r\nd\x01f\r\ng\xCDi", 0);
        bench.call([0x0601, 0x1F00, 0x0001, 0x0201]);
        assert_eq!(bench.text().trim_end(), "a☺c\nd═f\ng i");
        bench.call([0x0702, 0x1F00, 0x0000, 0x02FF]);
        assert_eq!(bench.text().trim_end(), "\n\na☺c");
        let screen = bench.adapter.text_screen().unwrap();
        assert_eq!((screen.columns, screen.rows, screen.cursor), (80, 25, Some((3, 2))));
        assert_eq!(screen.cells[79].attribute, 0x1F);
    }
}

#[test]
fn strings_go_to_the_page_asked_for() {
    let mut bench = Bench::vga(3);
    bench.write_bytes(BUFFER, b"h\x1Ei\x2F");
    bench.call([0x1303, 0x0100, 2, 0x0102]);
    assert_eq!(bench.text().trim(), "");
    bench.call([0x0501, 0, 0, 0]);
    assert_eq!(bench.text().trim_end(), "\n  hi");
    let screen = bench.adapter.text_screen().unwrap();
    assert_eq!((screen.cells[83].attribute, screen.cursor), (0x2F, Some((4, 1))));
    bench.call([0x0100, 0, 0x2000, 0]);
    assert_eq!(bench.adapter.text_screen().unwrap().cursor, None);
}

#[test]
fn every_route_leads_to_a_font() {
    let mut bench = Bench::vga(0x13);
    let (lower, upper) = FONT_8X8.split_at(1024);
    assert_eq!(bench.bytes(FarPtr::new(0xF000, 0xFA6E), 1024), lower);
    let fonts: [&[u8]; 8] = [upper, FONT_8X8, FONT_8X14, FONT_8X8, upper, &[0], FONT_8X16, &[0]];
    for (route, font) in (0..).zip(fonts) {
        let r = bench.call([0x1130, route << 8, 0, 0]);
        assert_eq!(bench.bytes(r.far(Seg::Es, Reg::Bp), font.len()), font);
        assert_eq!((r.cx(), r.dl()), (8, 24));
    }
}

#[test]
fn loaded_glyphs_show_and_line_drawing_fills_the_ninth_dot() {
    let mut bench = Bench::vga(3);
    bench.write_bytes(BUFFER, &[0x81; 32]);
    bench.call([0x1100, 0x1000, 2, 0xBF]);
    bench.print(b"\xBF\xC0A", 0);
    assert_eq!(bench.dots(0, 0, 16, 7), [0x81; 16]);
    assert_eq!([bench.pixel(8, 0), bench.pixel(17, 0)], [0, 7]);
    assert_eq!(bench.dots(18, 0, 16, 7), glyph(FONT_8X16, b'A'));
}

#[test]
fn the_small_font_gives_50_or_43_rows() {
    for (lines, rows) in [(2, 50), (1, 43), (0, 25)] {
        let mut bench = Bench::vga(3);
        bench.call([0x1200 | lines, 0x30, 0, 0]);
        bench.call([3, 0, 0, 0]);
        bench.call([0x1112, 0, 0, 0]);
        assert_eq!(bench.adapter.text_screen().unwrap().rows, rows);
        assert_eq!(usize::from(bench.load(0x484)), rows - 1);
    }
}

#[test]
fn the_cursor_and_text_blink_and_monochrome_underlines() {
    let mut bench = Bench::vga(7);
    bench.call([0x09DB, 0x87, 1, 0]);
    bench.call([0x0200, 0, 0, 1]);
    bench.call([0x0920, 0x01, 1, 0]);
    bench.call([0x0100, 0, 0x0607, 0]);
    let period = bench.adapter.frame_period();
    let lit = |adapter: &mut Adapter, frame, x: usize, y: usize| {
        adapter.frame(period * frame).pixels[y * 720 + x] != 0
    };
    let count = |x, y| {
        let mut adapter = bench.adapter.clone();
        let states: Vec<bool> = (10..75).map(|frame| lit(&mut adapter, frame, x, y)).collect();
        (states.contains(&true), states.windows(2).filter(|pair| pair[0] != pair[1]).count())
    };
    assert_eq!(
        [count(0, 0), count(9, 12), count(9, 13), count(9, 15)],
        [(true, 4), (false, 0), (true, 8), (true, 0)]
    );
}

#[test]
fn a_mode_can_keep_memory_and_the_palette() {
    let mut bench = Bench::vga(0x13);
    bench.call([0x0C05, 0, 1, 1]);
    bench.call([0x1010, 5, 0x0203, 0x0100]);
    bench.call([0x1201, 0x31, 0, 0]);
    bench.call([0x93, 0, 0, 0]);
    assert_eq!((bench.pixel(1, 1), bench.colours(&[5])), (5, vec![[1, 2, 3]]));
    assert_eq!(bench.call([0x0F00, 0, 0, 0]).al(), 0x93);
}

#[test]
fn state_is_described_saved_and_restored() {
    let mut bench = Bench::vga(0x12);
    assert_eq!(bench.call([0x1B00, 0, 0, 0]).al(), 0x1B);
    let table = bench.bytes(BUFFER, 64);
    assert_eq!((table[4], &table[0x22..0x2B], table[0x31]), (0x12, &[30, 16, 0, 8, 0, 16, 0, 1, 3][..], 3));

    bench.call([0x1010, 1, 0x0203, 0x0100]);
    let before = (bench.adapter.mode(), bench.adapter.palette());
    let size = bench.call([0x1C00, 0, 7, 0]).bx() * 64;
    bench.call([0x1C01, BUFFER.offset, 7, 0]);
    assert_eq!(bench.bytes(BUFFER.plus(size), 64), [0; 64]);
    bench.call([7, 0, 0, 0]);
    bench.call([0x1C02, BUFFER.offset, 7, 0]);
    assert_eq!((bench.adapter.mode(), bench.adapter.palette()), before);
    assert_eq!(bench.call([0x0F00, 0, 0, 0]).ax(), 0x5012);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_mode_set_recovers_from_any_calls_and_data(
        cga: bool,
        mode in prop::sample::select(&STANDARD_MODES),
        calls in prop::collection::vec((0..0x1D_u16, 0..0x38_u16, any::<[u16; 3]>(), 0x449..0x48B_u32, any::<u8>()), 30),
    ) {
        let kind = if cga { AdapterKind::Cga } else { AdapterKind::Vga };
        let mut bench = Bench::new(kind, mode);
        for (ah, al, [bx, cx, dx], field, value) in calls {
            bench.store(field, value);
            bench.call([ah << 8 | al, bx, if ah == 0x13 { cx % 64 } else { cx }, dx]);
        }
        power_on(&mut bench);
        bench.print(b"ok", 0);
        prop_assert_eq!(bench.text(), format!("ok{}", "\n".repeat(25)));
    }
}
