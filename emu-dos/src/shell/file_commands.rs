//! The internal commands for directories and file names.

use super::syntax::operands_and_switches;
use super::{Done, Failure, MISSING_PARAMETER, Turn};
use crate::error::DosError;
use crate::fs::{Attributes, DosPath, Info, Name};
use crate::text;

pub(super) fn operands<const N: usize>(text: &[u8]) -> Done<[&[u8]; N]> {
    let (operands, _) = operands_and_switches(text);
    let failure =
        if operands.len() < N { MISSING_PARAMETER } else { Failure::Message("Too many parameters") };
    operands.try_into().or(Err(failure))
}

fn listing_line(info: &Info) -> String {
    let size = if info.is_directory() { "<DIR>    ".into() } else { info.size.to_string() };
    let modified = info.modified.to_datetime().map(|at| at.strftime("%m-%d-%y  %l:%M%P").to_string());
    let (base, extension) = (text::decode(info.name.base()), text::decode(info.name.extension()));
    format!("{base:8} {extension:3} {size:>9} {}", modified.unwrap_or_default().trim_end_matches('m'))
}

impl Turn<'_, '_> {
    /// A directory stands for everything in it.
    pub fn files_named(&mut self, text: &[u8]) -> Done<DosPath> {
        let path = self.call.pattern(text)?;
        Ok(if self.call.disk().is_directory(&path) { path.join(Name::ANY) } else { path })
    }

    pub fn change_directory(&mut self, rest: &[u8]) -> Done {
        let shown: &[u8] = match rest.trim_ascii() {
            [] => b".",
            drive @ [_, b':'] => drive,
            _ => {
                let [path] = operands(rest)?;
                return self.call.change_directory(path).or(Err(Failure::Message("Invalid directory")));
            }
        };
        let directory = self.call.canonical(shown).or(Err(DosError::InvalidDrive))?;
        self.say_line(&directory.to_bytes());
        Ok(())
    }

    pub fn make_directory(&mut self, rest: &[u8]) -> Done {
        let [path] = operands(rest)?;
        self.call.make_directory(path).or(Err(Failure::Message("Unable to create directory")))
    }

    pub fn remove_directory(&mut self, rest: &[u8]) -> Done {
        let [path] = operands(rest)?;
        self.call
            .remove_directory(path)
            .or(Err(Failure::Message("Invalid path, not directory, or directory not empty")))
    }

    /// It does not ask before deleting `*.*`, so that scripts need no keys.
    pub fn delete(&mut self, rest: &[u8]) -> Done {
        let pattern = self.files_named(operands::<1>(rest)?[0])?;
        let found = self.call.matching(&pattern, Attributes::empty());
        let results: Vec<_> = found.iter().map(|(path, _)| self.call.delete(path)).collect();
        Ok(results.into_iter().reduce(Result::and).unwrap_or(Err(DosError::FileNotFound))?)
    }

    pub fn rename(&mut self, rest: &[u8]) -> Done {
        let [from, to] = operands(rest)?;
        let (pattern, new_name) =
            (self.call.pattern(from)?, Name::parse(to).ok_or(Failure::Message("Invalid parameter"))?);
        let renamed = self.call.rename_matching(&pattern, Attributes::empty(), new_name);
        renamed.or(Err(Failure::Message("Duplicate file name or file not found")))
    }

    pub fn list_directory(&mut self, rest: &[u8]) -> Done {
        let (operands, switches) = operands_and_switches(rest);
        let mut text = operands.first().map_or(b".".to_vec(), |operand| operand.to_vec());
        if !text.contains(&b'.')
            && self.call.path(&text).ok().is_none_or(|path| !self.call.disk().is_directory(&path))
        {
            text.extend(b".*");
        }
        let pattern = self.files_named(&text)?;
        let found = self.call.matching(&pattern, Attributes::DIRECTORY);
        let (directory, _) = pattern.split().filter(|_| !found.is_empty()).ok_or(DosError::FileNotFound)?;
        let mut lines: Vec<String> = Vec::new();
        if switches.contains(&b"B".into()) {
            lines.extend(found.iter().map(|(_, info)| info.name.to_string()));
        } else {
            let total: u64 = found.iter().map(|(_, info)| u64::from(info.size)).sum();
            lines.push(format!("\r\n Directory of {directory}\r\n"));
            lines.extend(found.iter().map(|(_, info)| listing_line(info)));
            lines.push(format!("{:9} file(s) {total:10} bytes", found.len()));
            lines.push(format!("{:28} bytes free", self.call.dos.overlay.free_bytes()));
        }
        self.say_line(&text::encode(&lines.join("\r\n")));
        Ok(())
    }
}
