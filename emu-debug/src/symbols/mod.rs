//! A program's names, types and source lines, from a Turbo Debugger table or a linker map.
//!
//! Addresses count from segment 0 until [`Symbols::relocate`] is told where the program was loaded.

mod addresses;
mod demangle;
mod map;
mod names;
mod turbo;
mod types;
mod value;

use std::collections::HashMap;
use std::ops::Range;

use emu_core::{FarPtr, Reg};
use emu_dos::{Executable, LoadError};
use serde::Serialize;
use thiserror::Error;

pub use self::addresses::{Function, Line, base_name};
pub use self::types::{Member, Reach, Shape, Type, TypeId};
pub use self::value::{Inspector, Location, Value, ValueError};

/// The largest map or symbol table that is read, in bytes.
pub const MAX_SYMBOLS_SIZE: usize = 16 << 20;
/// The unit of an EXE header's sizes.
const PAGE: usize = 512;
const MAX_RECORDS: usize = 100_000;
/// Names that Borland's, Microsoft's and Watcom's start-up code define in DGROUP.
const DGROUP_MARKERS: [&str; 2] = ["DATASEG@", "__psp"];
/// Numbers that Borland's libraries publish as if they were addresses in segment 0, and variables among its code.
const EQUATES: [&str; 13] = [
    "__AHINCR",
    "__AHSHIFT",
    "__setargv__",
    "__setenvp__",
    "__turboCrt",
    "__turboCvt",
    "FIARQQ",
    "FICRQQ",
    "FIDRQQ",
    "FIERQQ",
    "FISRQQ",
    "FIWRQQ",
    "FJARQQ",
];
const CODE_VARIABLES: [&str; 2] = ["DGROUP@", "__MMODEL"];
/// Linkers keep a name's length in one byte.
const MAX_NAME_LENGTH: usize = 255;

/// Why symbols cannot be read. Each message follows the file's name and a colon.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum SymbolError {
    #[error(transparent)]
    Program(#[from] LoadError),
    #[error("it has no Turbo Debugger symbols; link it with TLINK /v, or give its map file")]
    Stripped,
    #[error("its Turbo Debugger table is of version {0:04X}h, which is not supported; give its map file")]
    Version(u16),
    #[error("its Turbo Debugger table is cut short in the {0}; get another copy, or give its map file")]
    Truncated(&'static str),
    #[error("its Turbo Debugger table is damaged ({0}); get another copy, or give its map file")]
    Damaged(String),
    #[error("its symbols exceed the limit of {} MB or {MAX_RECORDS} records of a kind", MAX_SYMBOLS_SIZE >> 20)]
    TooLarge,
    #[error("it is not the map of a real-mode program from TLINK, Microsoft LINK or Watcom's linker")]
    NotAMap,
    #[error("the map lists no symbols; link again with /m")]
    NoPublics,
    #[error("line {0} of the map is damaged; link again to rewrite it")]
    MapLine(usize),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    TurboDebugger,
    #[default]
    Map,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Function,
    /// A jump target inside a function.
    Label,
    Variable,
    Constant,
    /// A typedef, or the tag of a struct, union or enum.
    Type,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// In the program, and so moved with it.
    Static(FarPtr),
    Absolute(FarPtr),
    /// At SS:BP plus this.
    Frame(i16),
    /// Where the far pointer at SS:BP plus this points: a Pascal `var` parameter.
    FrameIndirect(i16),
    Register(Reg),
    /// AH, CH, DH or BH.
    HighByte(Reg),
    Constant(u32),
    /// A type, or an optimised variable: see [`Symbol::place_at`].
    Nowhere,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// The linker's name, such as `_main`, or for C++ the demangled one without its parameters.
    pub name: String,
    /// A C++ function's parameter list with its brackets, or nothing.
    pub parameters: String,
    pub kind: Kind,
    pub place: Place,
    /// Where an optimised variable is while IP is in each range, instead of `place`.
    live: Vec<(Range<u16>, Place)>,
    pub ty: TypeId,
    pub is_parameter: bool,
    visibility: Visibility,
}

/// In the order in which a name is searched for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Visibility {
    Global,
    Module(usize),
    Local,
}

impl Symbol {
    fn new(link_name: &str, kind: Kind, place: Place) -> Self {
        let (name, parameters) = demangle::demangle(link_name);
        let (ty, visibility) = (TypeId::UNKNOWN, Visibility::Global);
        Self { name, parameters, kind, place, live: Vec::new(), ty, is_parameter: false, visibility }
    }

    /// Where a variable is when its function has reached offset `ip`.
    pub fn place_at(&self, ip: u16) -> Place {
        self.live.iter().find(|(range, _)| range.contains(&ip)).map_or(self.place, |&(_, place)| place)
    }

    pub fn address(&self) -> Option<FarPtr> {
        match self.place {
            Place::Static(address) | Place::Absolute(address) => Some(address),
            _ => None,
        }
    }
}

/// A run of bytes in the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Extent {
    start: FarPtr,
    length: u32,
}

impl Extent {
    fn end(self) -> u32 {
        self.start.linear() + self.length
    }

    fn contains(self, linear: u32) -> bool {
        (self.start.linear()..self.end()).contains(&linear)
    }
}

/// A function's body or a block inside one.
#[derive(Clone, Debug)]
struct Scope {
    extent: Extent,
    symbols: Range<usize>,
    is_outermost: bool,
}

/// A segment, or a module's share of one. No symbol or line reaches across its ends.
#[derive(Clone, Copy, Debug)]
struct Section {
    extent: Extent,
    module: Option<usize>,
}

/// What `ibidem info` reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub format: Format,
    /// Every name in the table or map, other than members and enumerators.
    pub count: usize,
    pub functions: usize,
    /// Variables outside functions.
    pub globals: usize,
    /// Parameters and variables inside functions, once for each scope that lists them.
    pub locals: usize,
    /// Typedefs and tags.
    pub types: usize,
    pub modules: usize,
    pub source_files: usize,
    pub lines: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Symbols {
    format: Format,
    load_segment: u16,
    /// DGROUP, which near pointers are relative to.
    data_segment: Option<u16>,
    entry: Option<FarPtr>,
    symbols: Vec<Symbol>,
    enumerators: Vec<Symbol>,
    types: Vec<Type>,
    modules: Vec<String>,
    files: Vec<String>,
    // These three are sorted by address.
    sections: Vec<Section>,
    scopes: Vec<Scope>,
    lines: Vec<addresses::LineRecord>,
    // These are indexes into the rest.
    spans: Vec<addresses::Span>,
    functions: Vec<addresses::Span>,
    by_name: HashMap<String, Vec<usize>>,
}

impl Symbols {
    /// Reads a file that the user named: an EXE with a table, a table by itself (`.TDS`), or a map.
    pub fn parse(file: &[u8]) -> Result<Self, SymbolError> {
        if file.starts_with(b"MZ") || file.starts_with(b"ZM") {
            return Self::from_exe(file)?.ok_or(SymbolError::Stripped);
        }
        let symbols =
            if file.starts_with(&turbo::SIGNATURE) { turbo::parse(file, None) } else { map::parse(file) };
        symbols.map(Self::indexed)
    }

    /// Reads the Turbo Debugger table that follows a program's image, if there is one.
    pub fn from_exe(file: &[u8]) -> Result<Option<Self>, SymbolError> {
        let Executable::Exe(exe) = Executable::parse(file)? else { return Ok(None) };
        // The loader takes a last page of four bytes to be full, as early linkers meant it. TLINK means four.
        let last_page_is_four = file.get(2..4) == Some(&[4, 0]);
        let end = if last_page_is_four { (exe.image.end - 1) / PAGE * PAGE + 4 } else { exe.image.end };
        let Some(table) = turbo::find(file.get(end..).unwrap_or_default()) else { return Ok(None) };
        Ok(Some(turbo::parse(table, Some(exe.entry))?.indexed()))
    }

    /// Moves every address to where the image was loaded. For a COM program, that is its PSP.
    pub fn relocate(&mut self, load_segment: u16) {
        let distance = load_segment.wrapping_sub(self.load_segment);
        self.load_segment = load_segment;
        let statics = self.symbols.iter_mut().filter_map(|symbol| match &mut symbol.place {
            Place::Static(address) => Some(address),
            _ => None,
        });
        let extents = (self.sections.iter_mut().map(|section| &mut section.extent))
            .chain(self.scopes.iter_mut().map(|scope| &mut scope.extent))
            .chain(self.lines.iter_mut().map(|line| &mut line.extent));
        let addresses = statics.chain(extents.map(|extent| &mut extent.start)).chain(&mut self.entry);
        for segment in addresses.map(|address| &mut address.segment).chain(&mut self.data_segment) {
            *segment = segment.wrapping_add(distance);
        }
        self.index_addresses();
    }

    /// Where the program starts. A map that disagrees with the EXE about this is from another build.
    pub fn entry(&self) -> Option<FarPtr> {
        self.entry
    }

    /// DGROUP, which near pointers are relative to.
    pub fn data_segment(&self) -> Option<u16> {
        self.data_segment
    }

    /// In the order of the table or map.
    pub fn all(&self) -> &[Symbol] {
        &self.symbols
    }

    pub fn modules(&self) -> &[String] {
        &self.modules
    }

    /// As the compiler was given them, which may be with a DOS path.
    pub fn source_files(&self) -> &[String] {
        &self.files
    }

    pub fn counts(&self) -> Counts {
        let count = |kind: Kind, local: bool| {
            let matches = |symbol: &&Symbol| (symbol.visibility == Visibility::Local) == local;
            self.symbols.iter().filter(|symbol| symbol.kind == kind).filter(matches).count()
        };
        Counts {
            format: self.format,
            count: self.symbols.len(),
            functions: self.functions.len(),
            globals: count(Kind::Variable, false),
            locals: count(Kind::Variable, true),
            types: count(Kind::Type, false) + count(Kind::Type, true),
            modules: self.modules.len(),
            source_files: self.files.len(),
            lines: self.lines.len(),
        }
    }

    fn dgroup_marker(&self) -> Option<FarPtr> {
        DGROUP_MARKERS
            .iter()
            .find_map(|name| self.symbols.iter().find(|symbol| symbol.name == *name)?.address())
    }

    fn indexed(mut self) -> Self {
        for symbol in &mut self.symbols {
            match symbol.place {
                Place::Static(FarPtr { segment: 0, offset }) if EQUATES.contains(&&*symbol.name) => {
                    (symbol.kind, symbol.place) = (Kind::Constant, Place::Constant(offset.into()))
                }
                _ if CODE_VARIABLES.contains(&&*symbol.name) => symbol.kind = Kind::Variable,
                _ => {}
            }
        }
        self.index_addresses();
        self.index_names();
        self
    }

    /// The index of the source file `name`, which several modules may include.
    fn add_file(&mut self, name: &str, known: &mut HashMap<String, usize>) -> usize {
        *known.entry(name.to_owned()).or_insert_with(|| {
            self.files.push(printable(name));
            self.files.len() - 1
        })
    }
}

/// Names come from untrusted files and end up on terminals.
fn printable(name: &str) -> String {
    name.replace(char::is_control, "?")
}
