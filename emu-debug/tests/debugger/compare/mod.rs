//! The comparer's rules, each on builds of one small game.

mod game;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use emu_debug::compare::{
    Comparison, Difference, Ignore, Kind, Outcome, Progress, Verdict, Workers, explore,
};
use emu_dos::Drives;
use emu_machine::{Input, Key, Machine};

use self::game::{DRAW, FAULTY_MOVE, Fault, Game, Keys, MOVES, Pace};
use crate::guest::{ms, state};

const SCRIPT: &str = "60ms press a\n90ms mouse 30 40\n150ms type bcdefghijklmno";
const CLOCKS: [Pace; 8] = [
    Pace::Delay,
    Pace::Retrace,
    Pace::TickCount,
    Pace::TickService,
    Pace::Halt,
    Pace::BiosWait,
    Pace::OwnTimer,
    Pace::OwnTimerAndHalt,
];

/// One thread, whose time is up once it has been asked so often.
struct Patience(AtomicU32);

impl Workers for Patience {
    fn map<T: Sync, R: Send>(&self, jobs: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        jobs.iter().map(work).collect()
    }

    fn is_out_of_time(&self) -> bool {
        self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)).is_err()
    }
}

fn patience() -> Patience {
    Patience(5000.into())
}

fn comparison(a: Game, b: Game) -> Comparison {
    of_loaded([a.load(), b.load()])
}

fn of_loaded([(a, drives_a), (b, drives_b)]: [(Machine, Drives); 2]) -> Comparison {
    let (script, ignore) = (SCRIPT.parse().unwrap(), Arc::default());
    Comparison { machines: [a, b], drives: [drives_a, drives_b], script, limit: None, ignore }
}

fn run(comparison: &Comparison) -> Outcome {
    let (mut leader, mut follower) = comparison.start();
    loop {
        if let Progress::Done(verdict) = follower.step(&mut leader) {
            return follower.outcome(verdict);
        }
    }
}

#[track_caller]
fn difference(comparison: &Comparison) -> Difference {
    match run(comparison).verdict {
        Verdict::Different(difference) => difference,
        verdict => panic!("{verdict:?}"),
    }
}

fn plain() -> Game {
    Game::new(Pace::Halt, Keys::Bios)
}

fn against(fault: Fault) -> Comparison {
    comparison(plain(), plain().rebuilt().with(fault))
}

/// Every pace with two ways of reading keys, and every other way with two paces.
fn games() -> impl Iterator<Item = Game> {
    let paces = CLOCKS.into_iter().chain([Pace::Never]);
    let usual = paces.flat_map(|pace| [Keys::Dos, Keys::OwnHandler].map(|keys| Game::new(pace, keys)));
    let others = [Keys::Bios, Keys::Port, Keys::Mouse].into_iter();
    let others = others.flat_map(|keys| [Pace::Halt, Pace::Never].map(|pace| Game::new(pace, keys)));
    usual.chain(others).chain([Pace::Keystroke, Pace::KeyLoop].map(|pace| Game::new(pace, Keys::Bios)))
}

#[test]
fn a_slower_or_faster_build_is_the_same_however_it_waits_and_reads_keys() {
    for game in games() {
        for (a, b) in [(game, game.rebuilt()), (game.rebuilt(), game)] {
            let outcome = run(&comparison(a, b));
            assert_eq!(outcome.verdict, Verdict::Same, "{a:?}");
            assert!(outcome.steps >= MOVES.into(), "{a:?} has {} steps", outcome.steps);
            assert_eq!(outcome.computing[0] < outcome.computing[1], a.effort < b.effort, "{a:?}");
        }
    }
}

#[test]
fn a_release_that_comes_after_the_last_look_at_the_keys_stays_there() {
    assert_eq!(run(&of_loaded([None; 2].map(game::menu))).verdict, Verdict::Same);
}

#[test]
fn a_key_comes_in_the_same_frame_however_often_its_variable_is_read() {
    // All through one frame, so that some come just after a look
    for (looks, micros) in [[1, 2], [2, 1]].into_iter().cycle().zip((40_000..54_500).step_by(140)) {
        let script = format!("{micros}us down a").parse().unwrap();
        let comparison = Comparison { script, ..of_loaded(looks.map(Some).map(game::menu)) };
        assert_eq!(run(&comparison).verdict, Verdict::Same, "{looks:?} at {micros}");
    }
}

#[test]
fn no_retrace_is_lost_to_the_ticks_that_come_in_a_long_wait() {
    let script = "3s down a".parse().unwrap();
    assert_eq!(run(&Comparison { script, ..of_loaded([Some(1); 2].map(game::menu)) }).verdict, Verdict::Same);
}

#[test]
fn jumping_over_waits_changes_nothing() {
    let paces = [Pace::Retrace, Pace::TickService, Pace::OwnTimer, Pace::KeyLoop];
    for game in paces.map(|pace| Game { moves: 3, ..Game::new(pace, Keys::Dos) }) {
        let [jumped, ran] = [true, false].map(|skips| {
            let mut comparison = comparison(game, game.rebuilt());
            comparison.machines.iter_mut().for_each(|machine| machine.set_skip_waits(skips));
            let mut pair = comparison.live();
            assert_eq!(pair.advance(ms(5000)), Some(Verdict::Same), "{game:?}");
            pair.machines()
                .map(|machine| (machine.statistics().waited, machine.now(), machine.cpu().instructions))
        });
        assert!(jumped[0].0 > ran[0].0, "{game:?}");
        assert_eq!(jumped.map(|it| (it.1, it.2)), ran.map(|it| (it.1, it.2)), "{game:?}");
    }
}

#[test]
fn one_wrong_pixel_is_found_however_it_waits_and_reads_keys() {
    for game in games() {
        let found = difference(&comparison(game, game.rebuilt().with(Fault::Of(Kind::Pixels))));
        assert_eq!((found.kind, found.pixel), (Kind::Pixels, Some((FAULTY_MOVE as usize, 0))), "{game:?}");
    }
}

#[test]
fn a_longer_or_shorter_wait_is_found_on_every_clock() {
    for game in CLOCKS.map(|pace| Game::new(pace, Keys::Bios)) {
        let slow = game.rebuilt().with(Fault::Of(Kind::Timing));
        for (a, b) in [(game, slow), (slow, game)] {
            assert_eq!(difference(&comparison(a, b)).kind, Kind::Timing, "{a:?}");
        }
    }
}

#[test]
fn each_kind_is_named_on_either_side() {
    for kind in Kind::ALL {
        let faulty = plain().rebuilt().with(Fault::Of(kind));
        for (a, b) in [(plain(), faulty), (faulty, plain())] {
            let found = difference(&comparison(a, b));
            assert_eq!((found.kind, found.step), (kind, u64::from(FAULTY_MOVE) + 2), "{a:?}");
        }
    }
}

#[test]
fn a_side_that_crashes_or_floods_the_console_stalls() {
    for fault in [Fault::Crash, Fault::Flood] {
        let found = difference(&against(fault));
        assert!(found.kind == Kind::Stall && found.what.starts_with("B never finishes"), "{found:?}");
    }
}

#[test]
fn two_sides_that_crash_or_flood_alike_are_undecided() {
    for (fault, reason) in [(Fault::Crash, "crashed"), (Fault::Flood, "never wait")] {
        let both =
            Comparison { limit: Some(ms(1000)), ..comparison(plain().with(fault), plain().with(fault)) };
        let verdict = run(&both).verdict;
        assert!(matches!(&verdict, Verdict::Undecided(it) if it.contains(reason)), "{verdict:?}");
    }
}

#[test]
fn an_original_that_only_needs_more_time_has_not_stalled() {
    let slow = Game { effort: 4_000_000, moves: 1, ..plain() };
    let cut_short = Comparison { limit: Some(ms(1)), ..comparison(slow, Game { effort: 400_000, ..slow }) };
    let verdict = run(&cut_short).verdict;
    assert!(matches!(&verdict, Verdict::Undecided(it) if it.contains("still computing")), "{verdict:?}");
}

#[test]
fn what_is_ignored_is_no_difference_and_hides_nothing_else() {
    let verdict = |kind, ignored: &str| {
        let ignore = Arc::new(Ignore(vec![ignored.parse().unwrap()]));
        run(&Comparison { ignore, ..against(Fault::Of(kind)) }).verdict
    };
    for kind in [Kind::File, Kind::Sound, Kind::Palette, Kind::Pixels, Kind::Timing] {
        assert_eq!(verdict(kind, kind.name()), Verdict::Same, "{kind:?}");
        assert!(matches!(verdict(kind, "console"), Verdict::Different(it) if it.kind == kind), "{kind:?}");
    }
    assert_eq!(verdict(Kind::Pixels, "7,0,1,1"), Verdict::Same);
    assert_ne!(verdict(Kind::Pixels, "8,0,300,200"), Verdict::Same);
}

#[test]
fn a_difference_is_doubted_only_if_the_original_depends_on_its_speed() {
    let racy = Game { depends_on_speed: true, ..Game::new(Pace::TickCount, Keys::Bios) };
    let racing = comparison(racy, Game { depends_on_speed: false, ..racy });
    assert!(racing.doubt(&difference(&racing), &patience()).unwrap().contains("depends on its speed"));
    let faulty = against(Fault::Of(Kind::Pixels));
    assert_eq!(faulty.doubt(&difference(&faulty), &patience()), None);
}

#[test]
fn the_evidence_names_the_instruction_and_its_states_run_into_the_difference() {
    for game in [plain(), Game::new(Pace::OwnTimer, Keys::OwnHandler)] {
        let comparison = comparison(game, game.rebuilt().with(Fault::Of(Kind::Pixels)));
        let found = difference(&comparison);
        let evidence = comparison.evidence(&found, |_| ());
        for (index, mut side) in evidence.sides.into_iter().enumerate() {
            assert_eq!(side.causes[0].code.at.offset, DRAW);
            assert_ne!(side.state.screenshot(), side.picture);
            side.state.run_until(found.times[index].end, &comparison.drives[index], None);
            assert_eq!(side.state.screenshot(), side.picture);
        }
    }
}

#[test]
fn exploring_finds_a_rare_key_repeatably_and_shrinks_to_it() {
    let game = Game { moves: 1000, ..plain() };
    let comparison =
        Comparison { limit: Some(ms(20_000)), ..comparison(game, game.with(Fault::Misses(b'q'))) };
    assert_eq!(run(&comparison).verdict, Verdict::Same);
    let [found, again] = [(); 2].map(|()| explore(&comparison, 1, &patience()).found.unwrap());
    assert_eq!(found.script, again.script);
    let inputs: Vec<_> = found.script.inputs().map(|(_, input)| input).collect();
    assert_eq!(inputs, [Input::KeyDown(Key::Q), Input::KeyUp(Key::Q)]);
    assert_eq!(difference(&found).kind, Kind::Pixels);
}

#[test]
fn exploring_finds_nothing_between_builds_that_are_alike() {
    let explored = explore(&comparison(plain(), plain().rebuilt()), 0, &Patience(100.into()));
    assert!(explored.trials > 0 && explored.found.is_none());
}

#[test]
fn live_input_and_its_recording_give_the_same_run() {
    let game = Game::new(Pace::Delay, Keys::OwnHandler);
    let comparison = Comparison { script: Default::default(), ..comparison(game, game.rebuilt()) };
    let mut live = comparison.live();
    let verdict = (1..).find_map(|slice| {
        live.give([Input::KeyDown(Key::A), Input::KeyUp(Key::A)][slice as usize % 2]);
        live.advance(ms(17 * slice))
    });
    let mut replayed = live.recorded(&comparison).live();
    assert_eq!([verdict, replayed.advance(ms(5000))], [Some(Verdict::Same), Some(Verdict::Same)]);
    assert!(state(live.machines()[1]) == state(replayed.machines()[1]));
}
