use emu_core::{FarPtr, Reg, Registers, Seg};
use emu_debug::symbols::{Counts, Format, Inspector, Place, Symbol, SymbolError, Symbols, ValueError};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::table::{exe, table};

const LOAD: u16 = 0x1000;

fn loaded(version: u16) -> Symbols {
    let mut symbols = Symbols::from_exe(&exe(&table(version))).unwrap().unwrap();
    symbols.relocate(0x0800);
    symbols.relocate(LOAD);
    symbols
}

fn code(offset: u16) -> FarPtr {
    FarPtr::new(LOAD + 2, offset)
}

fn names(symbols: Vec<&Symbol>) -> Vec<(&str, Place)> {
    symbols.into_iter().map(|symbol| (symbol.name.as_str(), symbol.place)).collect()
}

/// Runs `check` on the program stopped at `ip`, with DS pointing elsewhere.
fn stopped_at(ip: u16, check: impl Fn(&Inspector)) {
    let mut memory = vec![0; 0x11_0000];
    let mut put =
        |offset: usize, bytes: &[u8]| memory[0x1_0100 + offset..][..bytes.len()].copy_from_slice(bytes);
    put(0x02, &[0x34, 0x12, 0xFE, 0xFF]);
    put(0x10, b"\x03\x00\xFC\xFF\xF5\x01\xFF\xFFIb\n\x82\0\0\x10\x00");
    put(0x30, &[7, 0, 8, 0]);
    put(0x80, &1.5f64.to_le_bytes());
    put(0xEA, &[0xA0, 0x86, 1, 0, 9, 0, 0, 0, 0, 0, 1, 0, 0xF8, 0, 0x18, 0]);
    put(0x100 + 4 * 19_999, &[42]);
    let mut registers = Registers::default();
    registers.set_cs_ip(code(ip));
    registers.set_far(Seg::Ss, Reg::Bp, FarPtr::new(LOAD + 0x10, 0xF0));
    registers.set_dword(Reg::Si, 0x1234_0002);
    registers.set_word(Reg::Di, 5);
    check(&Inspector { symbols: &loaded(0x310), registers: &registers, peek: &|at| memory[at as usize] });
}

fn print(inspector: &Inspector, name: &str) -> Result<String, ValueError> {
    let symbol = inspector.symbols.find(name, Some(inspector.registers.cs_ip())).unwrap();
    Ok(inspector.format(inspector.value(symbol)?))
}

#[test]
fn every_version_gives_the_same_functions_and_lines() {
    for symbols in [0x208, 0x310, 0x403].map(loaded) {
        let counts = Counts {
            format: Format::TurboDebugger,
            count: 18,
            functions: 4,
            globals: 6,
            locals: 6,
            types: 2,
            modules: 1,
            source_files: 1,
            lines: 6,
        };
        assert_eq!(symbols.counts(), counts);
        let functions: Vec<_> = symbols.functions().map(|f| (f.symbol.name.as_str(), f.length)).collect();
        assert_eq!(functions, [("_abort", 0x28), ("Worm::move", 0x20), ("_main", 0x40), ("_exit", 0x70)]);
        let line = symbols.line_at(code(0x5F)).unwrap();
        assert_eq!(
            (line.file, line.number, line.start, line.length),
            ("C:\\SRC\\GAME.C", 14, code(0x50), 0x10)
        );
        assert_eq!(symbols.line_at(code(0x70)), None);
        assert_eq!(symbols.type_name(symbols.find("table", None).unwrap().ty), "long [20000]");
        assert_eq!(symbols.find("RIGHT", None).unwrap().place, Place::Constant(1));
    }
}

#[test]
fn names_are_found_as_people_type_them() {
    let symbols = loaded(0x310);
    let address = |name| symbols.find(name, None).and_then(Symbol::address);
    assert_eq!(["main", "_main", "MAIN"].map(address), [Some(code(0x30)); 3]);
    assert_eq!(["Worm::move", "move", "Worm::move( int)"].map(address), [Some(code(0x10)); 3]);
    assert_eq!(["Worm::move(long)", "point", "argc", ""].map(|name| symbols.find(name, None)), [None; 4]);
    assert_eq!(symbols.nearest("mian", None), ["_main"]);
    assert_eq!(symbols.nearest("arg", Some(code(0x40))), ["argc", "argv"]);
    assert_eq!(symbols.nearest("zzz", None), [""; 0]);
    assert_eq!(symbols.type_name(symbols.find_type("point").unwrap()), "struct point");
}

#[test]
fn addresses_lead_to_symbols_however_they_are_written() {
    let symbols = loaded(0x310);
    assert_eq!(symbols.describe(FarPtr::new(LOAD, 0x6A)).unwrap(), "_main+0x1a");
    assert_eq!(symbols.describe(FarPtr::new(LOAD + 0x10, 0x12)).unwrap(), "_worm+0x2");
    assert_eq!(symbols.describe(FarPtr::new(LOAD + 0x10, 0x20)), None);
    assert_eq!(symbols.describe(FarPtr::new(0xF000, 0)), None);
    assert_eq!(symbols.function_at(FarPtr::new(LOAD + 0x10, 2)), None);
    assert_eq!([0x30, 0x10, 0x70].map(|at| symbols.after_prologue(code(at))), [0x36, 0x10, 0x70].map(code));
}

#[test]
fn a_line_without_code_means_the_next_one() {
    let symbols = loaded(0x310);
    let starts = |file, line| symbols.find_line(file, line).iter().map(|l| l.start).collect::<Vec<_>>();
    assert_eq!(starts("game.c", 11), [code(0x36), code(0x60)]);
    assert_eq!(starts("game.c", 17), []);
    assert_eq!(starts("ame.c", 5), []);
}

#[test]
fn inner_scopes_hide_outer_ones() {
    let symbols = loaded(0x310);
    let (argc, argv) = (("argc", Place::Register(Reg::Si)), ("argv", Place::Frame(6)));
    assert_eq!(names(symbols.parameters_at(code(0x30))), [("argc", Place::Frame(4)), argv]);
    assert_eq!(names(symbols.parameters_at(code(0x55))), [argc, argv]);
    assert_eq!(names(symbols.locals_at(code(0x55))), [("i", Place::Frame(-6)), argc, argv]);
    assert_eq!(names(symbols.locals_at(code(0x60))), [("i", Place::Frame(-2)), argc, argv]);
    assert_eq!(names(symbols.locals_at(code(0x70))), []);
}

#[test]
fn values_print_by_their_type() {
    stopped_at(0x55, |inspector| {
        for (name, text) in [
            ("i", "100000"),
            ("argc", "2"),
            ("score", "-2"),
            ("speed", "1.5"),
            ("LEFT", "LEFT"),
            ("board", "{7, 8, 0 <repeats 38 times>}"),
            ("table", "{0 <repeats 19999 times>, 42}"),
            ("_psp", "4660 (a word: its type is not known)"),
            ("exit", "1002:0070"),
            (
                "worm",
                r#"{point = {x = 3, y = -4}, a = 5, b = -2, way = LEFT, name = "Ib\né", next = 1010:0010 <_worm>}"#,
            ),
        ] {
            assert_eq!(print(inspector, name).unwrap(), text);
        }
    });
}

#[test]
fn members_and_elements_can_be_followed() {
    stopped_at(0x55, |inspector| {
        let value = |name| inspector.value(inspector.symbols.find(name, Some(code(0x55))).unwrap()).unwrap();
        let next = inspector.member(value("worm"), "next").unwrap();
        assert_eq!(inspector.integer(inspector.member(next, "y").unwrap()), Ok(-4));
        assert_eq!(inspector.integer(inspector.element(value("table"), 19_999).unwrap()), Ok(42));
        assert_eq!(inspector.symbols.type_name(value("argv").ty), "char **");
        assert_eq!(
            inspector.format(inspector.element(value("argv"), 0).unwrap()),
            r#"1010:0018 <_worm+0x8> "Ib\né""#
        );
        assert_eq!(
            inspector.member(next, "z").unwrap_err().to_string(),
            "struct Worm has no member z; its members are: a, b, way, name, next, x, y"
        );
        assert_eq!(inspector.element(value("score"), 0), Err(ValueError::NotIndexable("int".into())));
    });
}

#[test]
fn an_optimised_variable_moves_with_the_code() {
    stopped_at(0x14, |inspector| assert_eq!(print(inspector, "steps").unwrap(), "5"));
    stopped_at(0x20, |inspector| assert_eq!(print(inspector, "steps").unwrap(), "248"));
    stopped_at(0x28, |inspector| {
        assert_eq!(print(inspector, "steps"), Err(ValueError::Unavailable("steps".into())))
    });
}

#[test]
fn a_table_is_found_after_overlays_before_padding_or_by_itself() {
    for table in [0x208, 0x310].map(table) {
        let overlays = b"FBOV\x03\0\0\0\0\0\0\0\0\0\0\0abc".as_slice();
        for file in [exe(&[overlays, &table].concat()), exe(&[&table[..], &[0x1A; 99]].concat()), table] {
            assert_eq!(
                Symbols::parse(&file).unwrap().find("main", None).unwrap().address(),
                Some(FarPtr::new(2, 0x30))
            );
        }
    }
    assert!(Symbols::from_exe(&exe(b"other data")).unwrap().is_none());
    assert_eq!(Symbols::parse(&exe(b"")).unwrap_err(), SymbolError::Stripped);
}

#[test]
fn a_table_is_found_whatever_the_size_of_the_last_page() {
    for last_page in [0u16, 3, 4, 5, 511] {
        let mut file = exe(b"");
        file[2..4].copy_from_slice(&last_page.to_le_bytes());
        file[4] = 2;
        file.resize(if last_page == 0 { 1024 } else { 512 + usize::from(last_page) }, 0);
        file.extend(table(0x310));
        assert_eq!(Symbols::parse(&file).unwrap().counts().count, 18, "{last_page}");
    }
}

#[test]
fn damage_is_named() {
    let sound = table(0x310);
    let error = |at: usize, bytes: &[u8]| {
        let mut table = sound.clone();
        table[at..][..bytes.len()].copy_from_slice(bytes);
        Symbols::parse(&table).unwrap_err()
    };
    assert_eq!(error(2, &[0, 9]), SymbolError::Version(0x900));
    assert_eq!(error(4, &[0xFF; 4]), SymbolError::Truncated("names"));
    assert_eq!(error(0x0E, &[0xFF; 2]), SymbolError::Truncated("symbols"));
    assert_eq!(
        error(0x52, &[99]),
        SymbolError::Damaged("a record refers to number 99 of its 18 types".into())
    );
    for length in 2..sound.len() {
        assert!(matches!(Symbols::parse(&sound[..length]), Err(SymbolError::Truncated(_))), "{length}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_table_is_refused_or_prints_as_plain_text(
        version in prop::sample::select(&[0x208, 0x310, 0x403][..]),
        changes in prop::collection::vec((any::<prop::sample::Index>(), prop_oneof![0..20u8, any::<u8>()]), 1..6),
        load in any::<u16>(),
    ) {
        let mut table = table(version);
        for (at, byte) in changes {
            *at.get_mut(&mut table) = byte;
        }
        let Ok(mut symbols) = Symbols::parse(&table) else { return Ok(()) };
        symbols.relocate(load);
        let inspector = Inspector { symbols: &symbols, registers: &Registers::default(), peek: &|at| (at / 3) as u8 };
        for symbol in symbols.all() {
            let at = symbols.after_prologue(symbol.address().unwrap_or_default());
            let value = inspector.value(symbol).map(|value| inspector.member(value, "y").unwrap_or(value));
            let text = value.map_or(String::new(), |value| inspector.format(value)) + &symbols.type_name(symbol.ty);
            prop_assert!(text.len() < 100_000 && !text.contains(char::is_control) && !symbol.name.contains(char::is_control));
            prop_assert!(symbols.parameters_at(at).iter().all(|parameter| parameter.is_parameter));
            prop_assert!(symbols.line_at(at).is_none_or(|line| line.start.linear() <= at.linear()));
        }
    }
}
