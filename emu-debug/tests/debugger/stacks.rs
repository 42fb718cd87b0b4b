//! Call stacks in code that has no frame pointer and does not always return.

use emu_debug::calls::CallStack;
use iced_x86::code_asm::*;

use crate::guest::{Assembled, Piece, end_interrupt, hook_timer, load};
use crate::session::Session;

const STAY: [u8; 2] = [0xEB, 0xFE];

fn calls(target: u64) -> impl Fn(&mut CodeAssembler) -> Assembled {
    move |a| {
        a.call(target)?;
        a.ret()
    }
}

/// With a routine at 0800 that returns at once.
fn session(pieces: &[Piece<'_>]) -> Session {
    Session::new(load(&[pieces, &[(0x800, &|a| a.ret())]].concat()))
}

#[test]
fn frames_lead_through_an_interrupt_that_has_a_stack_of_its_own() {
    // The handler's stack is below the program's, above it, or in another segment.
    for (segment, top) in [(0, 0x4000), (0, 0xF000), (0x100, 0x8000)] {
        let start = |a: &mut CodeAssembler| {
            a.mov(sp, 0x8000)?;
            hook_timer(a, 0x400, 1000)?;
            a.push(cs)?;
            a.call(0x200)
        };
        let tick = |a: &mut CodeAssembler| {
            a.mov(si, ss)?;
            a.mov(di, sp)?;
            a.lea(ax, ptr(si + segment))?;
            a.mov(ss, ax)?;
            a.mov(sp, top)?;
            a.call(0x800)?;
            a.mov(ss, si)?;
            a.mov(sp, di)?;
            end_interrupt(a)
        };
        let mut session =
            session(&[(0x100, &start), (0x200, &calls(0x300)), (0x300, &|a| a.db(&STAY)), (0x400, &tick)]);
        assert_eq!(session.callees("break cs:800; continue 3"), [0x800, 0x400, 0x300, 0x200]);
        session.says("backtrace", ", in hardware interrupt 08h\n#2  CS:0300");
        assert_eq!(session.callees("up; finish"), [0x300, 0x200]);
        assert_eq!(session.ip("delete; reverse-finish"), 0x200);
    }
}

#[test]
fn frames_that_a_long_jump_leaves_are_gone() {
    let set_jump = |a: &mut CodeAssembler| {
        a.mov(di, sp)?;
        a.call(0x300)
    };
    let long_jump = |a: &mut CodeAssembler| {
        a.mov(sp, di)?;
        a.push(ax)?;
        a.push(ax)?;
        a.push(ax)?;
        a.call(0x800)?;
        a.mov(sp, di)?;
        a.jmp(0x200)
    };
    let mut session =
        session(&[(0x100, &calls(0x200)), (0x200, &set_jump), (0x300, &calls(0x400)), (0x400, &long_jump)]);
    assert_eq!(session.callees("break cs:800; continue 50"), [0x800, 0x200]);
    assert_eq!(session.callees("break cs:400; continue"), [0x400, 0x300, 0x200]);
}

#[test]
fn each_of_two_tasks_has_its_own_frames() {
    let start = |a: &mut CodeAssembler| {
        a.mov(di, 0x4000)?;
        a.mov(word_ptr(di), 0x300)?;
        a.call(0x200)
    };
    let task = |own: u64| {
        move |a: &mut CodeAssembler| {
            let mut again = a.create_label();
            a.set_label(&mut again)?;
            a.call(own)?;
            a.jmp(again)
        }
    };
    let switch = |a: &mut CodeAssembler| {
        a.xchg(sp, di)?;
        a.ret()
    };
    let (first, second, yields) = (task(0x400), task(0x500), calls(0x600));
    let mut session = session(&[
        (0x100, &start),
        (0x200, &first),
        (0x300, &second),
        (0x400, &yields),
        (0x500, &yields),
        (0x600, &switch),
    ]);
    assert_eq!(session.callees("break cs:403; continue 5"), [0x400, 0x200]);
    let other = session.callees("break cs:503; continue");
    assert_eq!(other[0], 0x500);
    assert_eq!(session.callees("continue 20"), other);
}

#[test]
fn an_unwatched_stack_is_recovered_past_stale_addresses() {
    let start = |a: &mut CodeAssembler| {
        hook_timer(a, 0x400, 1000)?;
        a.push(cs)?;
        a.call(0x200)
    };
    // It makes room for variables over what an earlier call has left.
    let outer = |a: &mut CodeAssembler| {
        a.mov(bx, 0x500)?;
        a.call(bx)?;
        a.sub(sp, 8)?;
        a.call(0x280)
    };
    let by_pointer = |a: &mut CodeAssembler| {
        a.mov(word_ptr(bx + 0x1000), 0x300)?;
        a.call(word_ptr(bx + 0x1000).es())?;
        a.ret()
    };
    let tick = |a: &mut CodeAssembler| {
        a.call(0x600)?;
        end_interrupt(a)
    };
    let mut session = session(&[
        (0x100, &start),
        (0x200, &outer),
        (0x280, &by_pointer),
        (0x300, &|a| a.db(&STAY)),
        (0x400, &tick),
        (0x500, &calls(0x800)),
        (0x600, &calls(0x800)),
    ]);
    assert_eq!(
        session.callees("run-for 5ms; break cs:800; continue"),
        [0x800, 0x600, 0x400, 0x300, 0x280, 0x200]
    );
    let machine = session.debugger.machine();
    let places = |frames: Vec<emu_debug::calls::Frame>| {
        frames.iter().map(|it| (it.from, it.entry)).collect::<Vec<_>>()
    };
    assert_eq!(places(CallStack::recover(machine).frames(machine)), places(session.debugger.frames()));
}

#[test]
fn a_routine_that_jumps_back_from_below_its_slot_is_over() {
    let start = |a: &mut CodeAssembler| {
        a.call(0x200)?;
        a.int(0x11)?;
        a.call(0x800)
    };
    let mut session = session(&[(0x100, &start), (0x200, &|a| a.jmp(0x103))]);
    assert_eq!(session.callees("break cs:800; continue"), [0x800]);
}
