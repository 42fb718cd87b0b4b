use emu_core::FarPtr;
use emu_debug::symbols::{Kind, MAX_SYMBOLS_SIZE, Place, SymbolError, Symbols};

const TLINK: &str = " Start  Stop   Length Name               Class

 00000H 000FFH 00100H _TEXT              CODE
 00100H 0013FH 00040H _DATA              DATA

Detailed map of segments

 0000:0000 0040 C=CODE   S=_TEXT          G=(none)  M=C0.ASM     ACBP=28
 0000:0040 0060 C=CODE   S=_TEXT          G=(none)  M=GAME.C     ACBP=28

  Address         Publics by Name

 0000:0080       Worm::move(int,char far*)
 0010:0004 idle  _score
 0000:0040       _main
 0000:000C  Abs  __AHSHIFT

  Address         Publics by Value

 0000:000C  Abs  __AHSHIFT
 0000:0040       _main
 0000:0080       Worm::move(int,char far*)
 0010:0004 idle  _score

Line numbers for game.obj(GAME.C) segment _TEXT

    10 0000:0040    12 0000:0046    13 0000:0070    20 0000:0080

Program entry point at 0000:0002
Warning: No stack
";

const MICROSOFT: &str = " Start  Stop   Length Name                   Class
 00000H 0009FH 000A0H _TEXT                  CODE
 00100H 0013FH 00040H _DATA                  DATA

 Origin   Group
 0010:0   DGROUP

  Address         Publics by Name

 0000:0040       _main
 0010:0004       _score

Program entry point at 0000:0002
";

const WATCOM: &str = "Executable Image: game.exe
                        +--------------+
                        |   Segments   |
                        +--------------+
Segment                Class          Group          Address         Size
=======                =====          =====          =======         ====
_TEXT                  CODE           AUTO           0000:0000       000000a0
_DATA                  DATA           DGROUP         0010:0000       00000040
                        +----------------+
                        |   Memory Map   |
                        +----------------+
* = unreferenced symbol
Address        Symbol
=======        ======
Module: game.obj(c:\\src\\game.c)
0000:0040      main_
0010:0004+     _score
                        +-----------------------+
Entry point address: 0000:0002
";

fn parse(text: &str) -> Result<Symbols, SymbolError> {
    Symbols::parse(text.as_bytes())
}

#[test]
fn each_linkers_map_tells_code_from_data() {
    for text in [TLINK, MICROSOFT, WATCOM] {
        let mut symbols = parse(text).unwrap();
        symbols.relocate(0x1000);
        let found =
            ["main", "score"].map(|name| symbols.find(name, None).map(|s| (s.kind, s.address().unwrap())));
        assert_eq!(found[0], Some((Kind::Function, FarPtr::new(0x1000, 0x40))));
        assert_eq!(found[1], Some((Kind::Variable, FarPtr::new(0x1010, 4))));
        assert_eq!(symbols.entry(), Some(FarPtr::new(0x1000, 2)));
        assert!(symbols.function_at(FarPtr::new(0x1000, 0x9F)).is_some());
        assert_eq!(symbols.function_at(FarPtr::new(0x1000, 0xA0)), None);
    }
}

#[test]
fn a_map_gives_the_same_however_it_was_saved() {
    let windows = format!("\u{FEFF}{}\u{1A}", TLINK.replace('\n', " \r\n"));
    let [spaced, mac] = ["\n\n", "\r"].map(|end| TLINK.replace('\n', end));
    for text in [TLINK, &windows, &TLINK.replace("  ", "\t"), &spaced, &mac] {
        let symbols = parse(text).unwrap();
        let counts = symbols.counts();
        assert_eq!(
            [counts.count, counts.functions, counts.globals, counts.modules, counts.lines],
            [4, 2, 1, 2, 4]
        );
        assert_eq!(symbols.find("move", None).unwrap().parameters, "(int,char far*)");
        assert_eq!(symbols.find("_AHSHIFT", None).unwrap().place, Place::Constant(12));
        let line = symbols.line_at(FarPtr::new(0, 0x6F)).unwrap();
        assert_eq!((line.file, line.number), ("GAME.C", 12));
    }
}

#[test]
fn a_map_that_is_no_use_says_why() {
    let error = |text: &str| parse(text).unwrap_err();
    assert_eq!(error(&TLINK[..TLINK.find("Detailed").unwrap()]), SymbolError::NoPublics);
    assert_eq!(error("a level\n#####\n"), SymbolError::NotAMap);
    assert_eq!(error(""), SymbolError::NotAMap);
    assert_eq!(
        error(&TLINK.replace("0000:0040       _main", "0000:00G0       _main")),
        SymbolError::MapLine(15)
    );
    assert_eq!(error(&TLINK.replace("20 0000:0080", "20")), SymbolError::MapLine(27));
    assert_eq!(error(&" ".repeat(MAX_SYMBOLS_SIZE + 1)), SymbolError::TooLarge);
}
