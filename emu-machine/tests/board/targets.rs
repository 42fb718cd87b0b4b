//! Programs that use the techniques of SHENZHEN SOLITAIRE, Wormy II and Friction.

use emu_core::{FarPtr, Memory, Time};
use emu_dos::{DosPath, Drives, MemoryVolume};
use emu_machine::{Input, Setup, Stop};
use iced_x86::code_asm::*;

use crate::pc::{Assembled, Pc, assemble, bios_data, ms, setup, wait_for_retraces};

/// In the 16 bytes that the BIOS leaves for programs to share.
const SHARED: u16 = 0xF0;

fn int(a: &mut CodeAssembler, number: u32, function: u32) -> Assembled {
    a.mov(ax, function)?;
    a.int(number)
}

fn load_segment(a: &mut CodeAssembler, register: AsmRegisterSegment, segment: u32) -> Assembled {
    a.mov(ax, segment)?;
    a.mov(register, ax)
}

/// Writes an index and its data at once.
fn out_words(a: &mut CodeAssembler, port: u32, words: &[u32]) -> Assembled {
    a.mov(dx, port)?;
    words.iter().try_for_each(|&word| a.mov(ax, word).and_then(|()| a.out(dx, ax)))
}

/// Counts down BP.
fn repeat(
    a: &mut CodeAssembler,
    times: u32,
    body: impl FnOnce(&mut CodeAssembler) -> Assembled,
) -> Assembled {
    let mut again = a.create_label();
    a.mov(bp, times)?;
    a.set_label(&mut again)?;
    body(a)?;
    a.dec(bp)?;
    a.jnz(again)
}

const PAGE: u32 = 80 * 240;
const TABLE: u32 = 2 * PAGE;
const CARD_COLOUR: u8 = 0xFF;
const CARD_ROWS: u32 = 12;
const FLIPS: u32 = 0x2000;

/// Two pages take turns on the screen, and the third holds the table. A card 8 pixels wide follows the mouse.
fn solitaire(a: &mut CodeAssembler) -> Assembled {
    let [hidden, card, older_card] = [0x2002, 0x2004, 0x2006].map(|at| word_ptr(at).cs());
    let latched = |a: &mut CodeAssembler, copy: &dyn Fn(&mut CodeAssembler) -> Assembled| {
        out_words(a, 0x3C4, &[0x0F02])?;
        out_words(a, 0x3CE, &[0x4105])?;
        copy(a)?;
        out_words(a, 0x3CE, &[0x4005])
    };
    int(a, 0x10, 0x13)?;
    out_words(a, 0x3C4, &[0x0604, 0x0100])?;
    out_words(a, 0x3C2, &[0x00E3])?;
    out_words(a, 0x3C4, &[0x0300])?;
    out_words(a, 0x3D4, &[0x2C11, 0x0D06, 0x3E07, 0xEA10, 0xAC11, 0xDF12, 0x0014, 0xE715, 0x0616, 0xE317])?;
    int(a, 0x33, 0)?;
    a.xor(cx, cx)?;
    a.mov(dx, 239)?;
    int(a, 0x33, 8)?;
    load_segment(a, es, 0xA000)?;
    a.mov(ds, ax)?;
    for plane in 0..4 {
        out_words(a, 0x3C4, &[0x0100 << plane | 2])?;
        a.mov(di, TABLE)?;
        a.mov(al, plane)?;
        repeat(a, 240, |a| {
            a.mov(cx, 80)?;
            a.rep().stosb()?;
            a.inc(al)
        })?;
    }
    a.xor(di, di)?;
    latched(a, &|a| {
        repeat(a, 2, |a| {
            a.mov(si, TABLE)?;
            a.mov(cx, PAGE)?;
            a.rep().movsb()
        })
    })?;

    let mut frame = a.create_label();
    a.set_label(&mut frame)?;
    a.xor(hidden, PAGE)?;
    a.mov(si, older_card)?;
    a.mov(di, hidden)?;
    a.add(di, si)?;
    a.add(si, TABLE)?;
    latched(a, &|a| {
        repeat(a, CARD_ROWS, |a| {
            a.mov(cx, 2)?;
            a.rep().movsb()?;
            a.add(si, 78)?;
            a.add(di, 78)
        })
    })?;
    int(a, 0x33, 3)?;
    a.imul_3(di, dx, 80)?;
    a.shr(cx, 3)?;
    a.add(di, cx)?;
    a.mov(ax, di)?;
    a.xchg(card, ax)?;
    a.mov(older_card, ax)?;
    a.add(di, hidden)?;
    repeat(a, CARD_ROWS, |a| {
        a.mov(word_ptr(di), 0x0101 * u32::from(CARD_COLOUR))?;
        a.add(di, 80)
    })?;
    a.mov(bx, hidden)?;
    a.mov(dx, 0x3D4)?;
    for (index, half) in [(0x0C, bh), (0x0D, bl)] {
        a.mov(al, index)?;
        a.mov(ah, half)?;
        a.out(dx, ax)?;
    }
    wait_for_retraces(a, 1)?;
    a.inc(word_ptr(FLIPS).cs())?;

    a.xor(bx, bx)?;
    int(a, 0x33, 5)?;
    a.test(bx, bx)?;
    a.jz(frame)?;
    repeat(a, 2, |a| {
        a.in_(al, 0x61)?;
        a.xor(al, 2)?;
        a.out(0x61, al)?;
        (0..200).try_for_each(|_| a.in_(al, 0x61))
    })?;
    a.jmp(frame)
}

#[test]
fn mode_x_with_three_pages_follows_the_mouse_at_60_hertz_and_clicks() {
    let mut pc = Pc::load(&setup("386sx-20"), solitaire);
    let flips = FarPtr::new(pc.machine.cpu().registers.cs(), FLIPS as u16);
    pc.machine.set_audio(true);
    pc.run_until(ms(1000));
    let before = pc.memory().read_u16(flips);
    for (left, top, buttons) in [(0, 0, 0), (312, 228, 0), (100, 205, 1), (104, 207, 1), (160, 3, 0)] {
        let pressed = left == 100;
        pc.machine.queue_input(Time::ZERO, Input::Mouse { x: left, y: top, buttons });
        pc.run_for(ms(1000));
        let picture = pc.machine.screenshot();
        let pixel = |x: u16, y: u16| {
            let on_card = (left..left + 8).contains(&x) && (top..top + CARD_ROWS as u16).contains(&y);
            if on_card { CARD_COLOUR } else { (y + x % 4) as u8 }
        };
        assert_eq!((picture.width, picture.height), (320, 240));
        assert!(picture.pixels.iter().copied().eq((0..240).flat_map(|y| (0..320).map(move |x| pixel(x, y)))));
        let sound = pc.machine.take_audio();
        let loud = |samples: &[i16]| samples.iter().any(|sample| sample.abs() > 1000);
        assert_eq!((loud(&sound), loud(&sound[4800..])), (pressed, false), "at {left}, {top}");
    }
    // Five seconds at 59.94 Hz, less a retrace or two that an interrupt hid
    let flips = pc.memory().read_u16(flips) - before;
    assert!((297..=300).contains(&flips), "{flips}");
    assert_eq!(pc.machine.take_notices(), []);
}

const WORM_ROW: usize = 101;
const WORM_LENGTH: u32 = 16;
const TUNE: [u16; 4] = [2712, 2416, 2280, 2032];

/// In each retrace the worm gains a pixel at its head and loses one at its tail. A note lasts 64 frames.
fn wormy(a: &mut CodeAssembler) -> Assembled {
    let toggle_pixel = |a: &mut CodeAssembler| {
        a.mov(cx, bx)?;
        a.and(cl, 3)?;
        a.shl(cl, 1)?;
        a.mov(al, 0xC0)?;
        a.shr(al, cl)?;
        a.shr(bx, 1)?;
        a.shr(bx, 1)?;
        a.xor(byte_ptr(bx + (0x2000 + WORM_ROW as u32 / 2 * 80)).es(), al)
    };
    int(a, 0x10, 4)?;
    // Green, red and yellow on blue
    a.mov(dx, 0x3D9)?;
    a.mov(al, 0x11)?;
    a.out(dx, al)?;
    load_segment(a, es, 0xB800)?;
    for (index, divisor) in (0..).zip(TUNE) {
        a.mov(word_ptr(0x2000 + 2 * index), u32::from(divisor))?;
    }
    repeat(a, WORM_LENGTH, |a| a.lea(bx, ptr(bp - 1)).and_then(|()| toggle_pixel(a)))?;
    a.in_(al, 0x61)?;
    a.or(al, 3)?;
    a.out(0x61, al)?;
    a.xor(si, si)?;

    let mut frame = a.create_label();
    a.set_label(&mut frame)?;
    wait_for_retraces(a, 1)?;
    for end in [0, WORM_LENGTH] {
        a.lea(bx, ptr(si + end))?;
        toggle_pixel(a)?;
    }
    a.mov(bx, si)?;
    a.inc(si)?;
    a.test(bl, 63)?;
    a.jnz(frame)?;
    a.mov(cl, 5)?;
    a.shr(bx, cl)?;
    a.mov(ax, word_ptr(bx + 0x2000))?;
    a.out(0x42, al)?;
    a.mov(al, ah)?;
    a.out(0x42, al)?;
    a.jmp(frame)
}

#[test]
fn a_cga_worm_moves_one_pixel_in_every_frame_to_a_tune() {
    const YELLOW: u32 = 0xFF_FF55;
    const BLUE: u32 = 0x00_00AA;
    let mut pc = Pc::load(&setup("xt"), wormy);
    pc.machine.frame();
    pc.run_until(ms(500));
    pc.machine.set_audio(true);
    let (mut tails, mut notes) = (Vec::new(), Vec::<(u32, Vec<i16>)>::new());
    for _ in 0..=220 {
        pc.run_until(pc.machine.video().next_frame(pc.machine.now()) + Time::from_micros(100));
        let frame = pc.machine.frame();
        let row = &frame.pixels[WORM_ROW * frame.width..][..frame.width];
        let tail = row.iter().position(|&pixel| pixel == YELLOW).unwrap();
        assert_eq!(row[tail..][..WORM_LENGTH as usize], [YELLOW; WORM_LENGTH as usize]);
        assert_eq!(frame.pixels.iter().filter(|&&pixel| pixel != BLUE).count(), WORM_LENGTH as usize);
        tails.push((tail, pc.machine.now()));
        let (divisor, sound) = (pc.machine.pit().tone().unwrap(), pc.machine.take_audio());
        match notes.last_mut() {
            Some((last, samples)) if *last == divisor => samples.extend(sound),
            _ => notes.push((divisor, Vec::new())),
        }
    }
    assert!(tails.windows(2).all(|pair| pair[1].0 == pair[0].0 + 1), "{tails:?}");
    let rate = 220.0 / (tails[220].1 - tails[0].1).as_secs_f64();
    assert!((rate - 59.923).abs() < 0.002, "{rate}");
    assert_eq!(notes.iter().map(|&(divisor, _)| divisor as u16).collect::<Vec<_>>(), TUNE);
    for ((_, samples), hertz) in notes.iter().zip([440.0, 493.9, 523.3, 587.2]) {
        let rises = samples.windows(2).filter(|pair| pair[0] < 0 && pair[1] >= 0).count();
        let heard = rises as f64 * 48_000.0 / samples.len() as f64;
        assert!((heard - hertz).abs() < 3.0, "{heard} Hz for {hertz} Hz");
    }
}

/// Runs the timer 16 times as fast, and holds each interrupt until so many quarters of its period are gone.
fn friction(quarters: u32) -> Vec<u8> {
    const HANDLER: u16 = 0x180;
    const DIVISOR: u32 = 0x1000;
    let (old_vector, clocks) = (0x5C, word_ptr(0x60).cs());
    let mut program = assemble(0x100, |a| {
        int(a, 0x21, 0x3508)?;
        a.mov(word_ptr(old_vector), bx)?;
        a.mov(word_ptr(old_vector + 2), es)?;
        a.mov(clocks, 0)?;
        a.mov(dx, u32::from(HANDLER))?;
        int(a, 0x21, 0x2508)?;
        for (port, value) in [(0x43, 0x34), (0x40, DIVISOR & 0xFF), (0x40, DIVISOR >> 8)] {
            a.mov(al, value)?;
            a.out(port, al)?;
        }
        a.mov(dx, 0x20)?;
        int(a, 0x21, 0x3100)
    });
    program.resize(usize::from(HANDLER - 0x100), 0);
    program.extend(assemble(HANDLER, |a| {
        let (mut hold, mut chain) = (a.create_label(), a.create_label());
        a.push(ax)?;
        a.set_label(&mut hold)?;
        a.mov(al, 0)?;
        a.out(0x43, al)?;
        a.in_(al, 0x40)?;
        a.in_(al, 0x40)?;
        a.cmp(al, (DIVISOR >> 8) * (4 - quarters) / 4)?;
        a.jae(hold)?;
        a.add(clocks, DIVISOR)?;
        a.jc(chain)?;
        a.mov(al, 0x20)?;
        a.out(0x20, al)?;
        a.pop(ax)?;
        a.iret()?;
        a.set_label(&mut chain)?;
        a.pop(ax)?;
        // JMP FAR [CS:old_vector]
        a.db(&[0x2E, 0xFF, 0x2E, old_vector as u8, 0])
    }));
    program
}

/// Counts rounds for 18 ticks, and keeps the last run's count beside this one's.
fn work(a: &mut CodeAssembler) -> Assembled {
    let [rounds, earlier] = [SHARED, SHARED + 4].map(|at| dword_ptr(u32::from(at)));
    let (mut start, mut round) = (a.create_label(), a.create_label());
    load_segment(a, ds, 0x40)?;
    a.mov(bx, word_ptr(0x6C))?;
    a.set_label(&mut start)?;
    a.cmp(bx, word_ptr(0x6C))?;
    a.je(start)?;
    a.add(bx, 19)?;
    a.xor(eax, eax)?;
    a.set_label(&mut round)?;
    a.inc(eax)?;
    a.cmp(bx, word_ptr(0x6C))?;
    a.jne(round)?;
    a.xchg(rounds, eax)?;
    a.mov(earlier, eax)?;
    int(a, 0x21, 0x4C00)
}

#[test]
fn a_resident_program_slows_the_next_one_from_the_timer_and_keeps_the_clock_right() {
    for (quarters, speed) in [(2, 0.5), (3, 0.25)] {
        let files = [
            ("SLOW.BAT", b"@work\r\n@friction\r\n@work\r\n".to_vec()),
            ("FRICTION.COM", friction(quarters)),
            ("WORK.COM", assemble(0x100, work)),
        ];
        let mut pc = Pc::boot(
            &Setup::new(DosPath::new("C:\\SLOW.BAT").unwrap()),
            Drives::new(MemoryVolume::from_iter(files)),
        );
        assert_eq!(pc.run_until(ms(5000)), Stop::Exited(0));
        let [slowed, free] = [SHARED, SHARED + 4].map(|at| f64::from(pc.memory().read_u32(bios_data(at))));
        assert!((slowed / free - speed).abs() < 0.01, "{slowed} of {free}");
        // Two runs of 18 ticks, each after a wait for a tick to begin
        assert!((ms(1977)..ms(2250)).contains(&pc.machine.now()), "{}", pc.machine.now());
    }
}
