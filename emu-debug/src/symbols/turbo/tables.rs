//! The header and records of a Turbo Debugger table, as they lie in the file.

use std::cell::Cell;
use std::ops::Range;

use crate::symbols::{MAX_NAME_LENGTH, MAX_RECORDS, MAX_SYMBOLS_SIZE, SymbolError};

pub(super) type Result<T> = std::result::Result<T, SymbolError>;

const OPTIMIZED_SIZE: usize = 9;

/// The fields of a record, in order. Beyond its end they read as 0.
#[derive(Clone, Copy, Default)]
pub(super) struct Fields<'a> {
    bytes: &'a [u8],
    /// The size of an index: 2 up to version 3, and 4 in version 4.
    width: usize,
}

impl<'a> Fields<'a> {
    pub fn skip(&mut self, count: usize) -> &mut Self {
        self.bytes = self.bytes.get(count..).unwrap_or_default();
        self
    }

    fn number(&mut self, size: usize) -> usize {
        let value = self.bytes.iter().take(size).rfold(0, |sum, &byte| sum << 8 | usize::from(byte));
        self.skip(size);
        value
    }

    pub fn byte(&mut self) -> u8 {
        self.number(1) as u8
    }

    pub fn word(&mut self) -> u16 {
        self.number(2) as u16
    }

    pub fn index(&mut self) -> usize {
        self.number(self.width)
    }

    fn table(
        &mut self,
        name: &'static str,
        count: usize,
        indexes: usize,
        others: usize,
    ) -> Result<Table<'a>> {
        let size = indexes * self.width + others;
        let bytes = self.bytes.get(..count.saturating_mul(size)).ok_or(SymbolError::Truncated(name))?;
        self.skip(bytes.len());
        Ok(Table { name, records: Fields { bytes, ..*self }, size, count })
    }
}

pub(super) struct Table<'a> {
    name: &'static str,
    records: Fields<'a>,
    size: usize,
    pub count: usize,
}

impl<'a> Table<'a> {
    /// Record `index`, counting from 1, and those after it.
    pub fn get(&self, index: usize) -> Result<Fields<'a>> {
        Ok(self.at(self.range(index, 1)?.start))
    }

    /// The positions, counting from 0, of `count` records from index `first`.
    pub fn range(&self, first: usize, count: usize) -> Result<Range<usize>> {
        match first.checked_sub(1) {
            _ if count == 0 => Ok(0..0),
            Some(start) if start.saturating_add(count) <= self.count => Ok(start..start + count),
            _ => Err(out_of_range(self.name, first.saturating_add(count - 1), self.count)),
        }
    }

    pub fn at(&self, position: usize) -> Fields<'a> {
        *self.records.clone().skip(position * self.size)
    }

    pub fn iter(&self) -> impl Iterator<Item = Fields<'a>> {
        (0..self.count).map(|position| self.at(position))
    }
}

fn out_of_range(table: &str, index: usize, count: usize) -> SymbolError {
    SymbolError::Damaged(format!("a record refers to number {index} of its {count} {table}"))
}

pub(super) struct Tables<'a> {
    pub symbols: Table<'a>,
    pub modules: Table<'a>,
    pub files: Table<'a>,
    pub lines: Table<'a>,
    pub scopes: Table<'a>,
    pub segments: Table<'a>,
    pub correlations: Table<'a>,
    pub types: Table<'a>,
    pub members: Table<'a>,
    pub classes: Table<'a>,
    pub parents: Table<'a>,
    pub optimized: Table<'a>,
    names: Vec<&'a [u8]>,
    visits_left: Cell<usize>,
}

impl<'a> Tables<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        let mut file = Fields { bytes, width: 2 };
        let mut start = file.table("header", 1, 0, 8)?.at(0);
        let (version, pool_size) = (start.skip(2).word(), start.number(4));
        file.width = match version >> 8 {
            2 | 3 => 2,
            4 => 4,
            _ => return Err(SymbolError::Version(version)),
        };
        let mut header = file.table("header", 1, 12, 16)?.at(0);
        let [
            names,
            types,
            members,
            symbols,
            _globals,
            modules,
            _locals,
            scopes,
            lines,
            files,
            segments,
            correlations,
        ] = std::array::from_fn(|_| header.index());
        let (data_size, extension_size) = (header.skip(11).word(), header.skip(1).word());
        let mut extension = file.table("header", 1, 0, extension_size.into())?.at(0);
        let body = file.bytes;
        let (classes, parents, pool_offset, optimized, references_size) = match file.width {
            2 => {
                let (classes, parents, pool) =
                    (extension.index(), extension.index(), extension.skip(10).number(4));
                (classes, parents, pool, extension.skip(2).index(), extension.skip(2).number(4))
            }
            // Version 4's classes and optimised variables are not read: objects show as bytes.
            _ => (0, 0, extension.skip(24).number(4), 0, 0),
        };
        // Only a doubleword of flags for each module and the browser's references follow the optimised variables.
        let following = modules.saturating_mul(4).saturating_add(references_size);
        let optimized_start =
            pool_offset.saturating_sub(following).saturating_sub(optimized * OPTIMIZED_SIZE);

        let mut tables = Self {
            symbols: file.table("symbols", symbols, 2, if file.width == 2 { 5 } else { 6 })?,
            modules: file.table("modules", modules, 2, 12)?,
            files: file.table("source files", files, 1, 4)?,
            lines: file.table("lines", lines, 0, 4)?,
            scopes: file.table("scopes", scopes, 2, 8)?,
            segments: file.table("segments", segments, 0, 16)?,
            correlations: file.table("correlations", correlations, 1, 6)?,
            types: file.table("types", types, 2, 4)?,
            members: file.table("members", members, 2, 1)?,
            classes: file.table("classes", classes, 0, 11)?,
            parents: file.table("base classes", parents, 0, 2)?,
            optimized: Fields { bytes: body, ..file }.skip(optimized_start).table(
                "live ranges",
                optimized,
                0,
                OPTIMIZED_SIZE,
            )?,
            names: Vec::new(),
            visits_left: Cell::new(0),
        };
        let after_tables = body.len() - file.bytes.len();
        let pool_start = match (extension_size, pool_offset) {
            (0, _) => after_tables + usize::from(data_size),
            (_, 0) => body.len().saturating_sub(pool_size).max(after_tables),
            _ => pool_offset,
        };
        let pool = body.get(pool_start..).and_then(|rest| rest.get(..pool_size));
        let pool = pool.ok_or(SymbolError::Truncated("names"))?;
        let most = [symbols, modules, files, lines, scopes, types, members].into_iter().fold(0, usize::max);
        if pool_start + pool_size > MAX_SYMBOLS_SIZE || most > MAX_RECORDS {
            return Err(SymbolError::TooLarge);
        }
        tables.names = pool.split(|&byte| byte == 0).take(names).collect();
        // Lists are seldom shared, so a sound table has fewer references to records than it has bytes.
        tables.visits_left.set(after_tables.min(5 * MAX_RECORDS));
        Ok(tables)
    }

    /// Index 0 is the empty name.
    pub fn name(&self, index: usize) -> Result<String> {
        let Some(position) = index.checked_sub(1) else { return Ok(String::new()) };
        let name = self.names.get(position).ok_or_else(|| out_of_range("names", index, self.names.len()))?;
        if name.len() > MAX_NAME_LENGTH {
            return Err(SymbolError::Damaged(format!("name {index} has no end")));
        }
        Ok(emu_dos::text::decode(name).into_owned())
    }

    /// `table.range`, counted against the work that a table of this size can need.
    pub fn visit(&self, table: &Table, first: usize, count: usize) -> Result<Range<usize>> {
        let range = table.range(first, count)?;
        let left = self.visits_left.get().checked_sub(count);
        self.visits_left
            .set(left.ok_or_else(|| SymbolError::Damaged(format!("its lists of {} overlap", table.name)))?);
        Ok(range)
    }
}
