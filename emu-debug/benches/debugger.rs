//! The debugger's costs after ten emulated minutes of play, in the CPU time of one thread.
//!
//! `cargo bench -p emu-debug --bench debugger` plays the demo. After `--`, the full path of an EXE file and of
//! an input script play another program.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use cpu_time::ThreadTime;
use emu_core::{FarPtr, Time};
use emu_debug::debugger::{self, Debugger, Host, Trigger};
use emu_debug::history::History;
use emu_dos::{DosPath, Drives, MemoryVolume};
use emu_machine::script::Script;
use emu_machine::{Input, Machine, Setup};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const PLAY: Time = Time::from_secs(600);
const BREAKPOINTS: usize = 100;

struct Silent;

impl Host for Silent {
    fn print(&mut self, _: &str) {}

    fn write_file(&mut self, path: &str, _: &str, _: bool) -> debugger::Result<()> {
        Err(debugger::Error::new(format!("the benchmark does not write {path}")))
    }

    fn screenshot(&mut self, _: &Machine, path: &str) -> debugger::Result<()> {
        self.write_file(path, "", false)
    }

    fn ran(&mut self, _: &mut Machine) -> Vec<Input> {
        Vec::new()
    }

    fn is_interrupted(&mut self) -> bool {
        false
    }
}

fn load() -> Result<(Machine, Drives)> {
    let arguments: Vec<String> = env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let (volume, program, script): (MemoryVolume, _, _) = if let [program, script] = &arguments[..] {
        let (program, mut files) = (Path::new(program), Vec::new());
        for entry in fs::read_dir(program.parent().ok_or("give a full path")?)?.flatten() {
            files.extend(
                fs::read(entry.path()).map(|data| (entry.file_name().to_string_lossy().into_owned(), data)),
            );
        }
        let name = program.file_name().unwrap_or_default().to_string_lossy().into_owned();
        (
            files.iter().map(|(name, data)| (name.as_str(), data.clone())).collect(),
            name,
            fs::read_to_string(script)?,
        )
    } else {
        // After the tour, one game follows another.
        let more: String = (32..600).map(|second| format!("{second}s press Enter\n")).collect();
        (
            ibidem_roms::DEMO.iter().copied().collect(),
            "GLIMMER.EXE".into(),
            ibidem_roms::TOUR.to_owned() + &more,
        )
    };
    let drives = Drives::new(volume);
    let setup = Setup::new(DosPath::new(&format!("C:\\{program}")).ok_or("that is not a DOS name")?);
    let mut machine = Machine::new(&setup, &drives)?;
    script.parse::<Script>()?.inputs().for_each(|(at, input)| machine.queue_input(at, input));
    Ok((machine, drives))
}

fn milliseconds(debugger: &mut Debugger, command: &str) -> Result<f64> {
    let start = ThreadTime::now();
    debugger.execute(command, &mut Silent)?;
    Ok(1000.0 * start.elapsed().as_secs_f64())
}

fn summarise(name: &str, mut times: Vec<f64>) {
    times.sort_by(f64::total_cmp);
    println!(
        "{name}: median {:.1} ms, worst {:.1} ms of {}",
        times[times.len() / 2],
        times[times.len() - 1],
        times.len()
    );
}

fn main() -> Result<()> {
    let (machine, drives) = load()?;
    let (mut free, start) = (machine.clone(), ThreadTime::now());
    let stop = free.run_until(PLAY, &drives, None);
    let plain = 1000.0 * start.elapsed().as_secs_f64();
    println!("plain run: {plain:.0} ms, to {} ({stop:?})", free.now());

    let attach = || -> Result<_> {
        Ok(Debugger::new(machine.clone(), History::new(&machine)?, drives.clone(), None)?)
    };
    let bare = milliseconds(&mut attach()?, "run-for 600s")?;
    println!("in the debugger: {bare:.0} ms, {:.2} times the plain run", bare / plain);

    // The middle bytes of far calls and other long instructions: among the code, and never reached.
    let mut debugger = attach()?;
    let read = |at| emu_debug::code::Code::read(&free, at);
    let first = read(FarPtr::new(machine.cpu().registers.cs(), 0));
    let code = std::iter::successors(Some(first), |code| Some(read(code.next()))).take(0x4000);
    for code in code.filter(|code| code.bytes().len() > 3).take(BREAKPOINTS) {
        debugger.add_point(Trigger::Code(vec![code.at.plus(2)]));
    }
    let mut broken = 0.0;
    while debugger.machine().now() < free.now() {
        let left = (free.now() - debugger.machine().now()).as_secs_f64();
        broken += milliseconds(&mut debugger, &format!("run-for {:.6}s", left + 1e-6))?;
    }
    let (points, history) = (debugger.points(), debugger.history());
    let stops: u64 = points.values().map(|point| point.hits).sum();
    println!(
        "with {} breakpoints ({stops} stops): {broken:.0} ms, {:.2} times that and {:.2} times the plain run",
        points.len(),
        broken / bare,
        broken / plain
    );
    println!(
        "history: {:.1} MB in {} snapshots",
        history.size() as f64 / f64::from(1 << 20),
        history.snapshots()
    );

    let (mut steps, mut pixels) = (Vec::new(), Vec::new());
    for round in 0..50 {
        milliseconds(&mut debugger, "run-for 137ms")?;
        steps.push(milliseconds(&mut debugger, "reverse-stepi")?);
        let picture = debugger.machine().screenshot();
        let (x, y) = (round * 53 % picture.width, round * 37 % picture.height);
        pixels.push(milliseconds(&mut debugger, &format!("who-drew {x} {y}"))?);
    }
    summarise("reverse-stepi", steps);
    summarise("who-drew", pixels);
    Ok(())
}
