//! What each instruction means, by family.
//!
//! An instruction changes no register or flag until every access that could fault has succeeded.

pub mod arithmetic;
pub mod bits;
pub mod branch;
mod bulk;
pub mod decimal;
pub mod escape;
pub mod flag;
pub mod interrupt;
pub mod multiply;
pub mod port;
pub mod shift;
pub mod stack;
pub mod string;
pub mod system;
pub mod transfer;

use crate::access::Path;
use crate::exec::Exec;
use crate::op::{Op, Step};
use crate::operand::{Destination, Source};
use crate::width::Width;

/// An instruction with one operand, of any width and form.
pub(crate) trait Unary {
    fn execute<W: Width, D: Destination, P: Path>(x: &mut Exec<'_>, op: &Op) -> Step;
}

/// An instruction with two operands, of any width and form.
pub(crate) trait Binary {
    fn execute<W: Width, D: Destination, S: Source, P: Path>(x: &mut Exec<'_>, op: &Op) -> Step;
}
