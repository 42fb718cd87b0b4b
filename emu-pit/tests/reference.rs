//! The lazy timer against a model that follows the 8254's datasheet one clock at a time.

use emu_core::Time;
use emu_pit::{CLOCK, Pit};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[derive(Clone, Default)]
struct Model {
    mode: u8,
    bcd: bool,
    register: Option<u16>,
    count: u16,
    out: bool,
    gate: bool,
    null_count: bool,
    load: bool,
    counting: bool,
    armed: bool,
    odd: bool,
    expired: bool,
}

impl Model {
    fn program(&mut self, mode: u8, bcd: bool) {
        *self = Self { mode, bcd, out: mode != 0, gate: self.gate, null_count: true, ..Self::default() };
    }

    fn write(&mut self, count: u16) {
        self.register = Some(count);
        self.null_count = true;
        self.out &= self.mode != 0;
        self.load |= matches!((self.mode, self.counting), (0 | 4, _) | (2 | 3, false));
    }

    fn set_gate(&mut self, gate: bool) {
        self.load |= gate && !self.gate && !matches!(self.mode, 0 | 4) && self.register.is_some();
        self.out |= !gate && matches!(self.mode, 2 | 3);
        self.gate = gate;
    }

    fn reload(&mut self) {
        let count = self.register.unwrap_or_default();
        self.odd = self.mode == 3 && count % 2 == 1;
        self.count = count - u16::from(self.odd);
        (self.null_count, self.expired) = (false, false);
    }

    fn decrement(&mut self) {
        self.count = self.count.wrapping_sub(1);
        for shift in [0, 4, 8, 12] {
            if self.bcd && self.count >> shift & 15 == 15 {
                self.count -= 6 << shift;
            }
        }
    }

    fn clock(&mut self) {
        self.out |= self.mode >= 4;
        if self.load {
            self.reload();
            (self.load, self.counting, self.armed, self.out) = (false, true, true, self.mode >= 2);
        } else if self.counting && (self.gate || matches!(self.mode, 1 | 5)) {
            match self.mode {
                2 if self.count == 1 => {
                    self.reload();
                    self.out = true;
                }
                2 => {
                    self.decrement();
                    self.out = self.count != 1;
                }
                3 => self.clock_square_wave(),
                _ => {
                    self.decrement();
                    if self.count == 0 && self.armed {
                        (self.armed, self.out) = (false, self.mode < 2);
                    }
                }
            }
        }
    }

    fn clock_square_wave(&mut self) {
        if !self.expired {
            self.decrement();
            self.decrement();
            self.expired = self.count == 0;
            if !self.expired || self.odd && self.out {
                return;
            }
        }
        self.out = !self.out;
        self.reload();
    }

    /// Clocks until OUT rises, which takes less than two whole counts if it happens at all.
    fn next_rise(mut self) -> Option<u64> {
        (1..=0x1_8002).find(|_| {
            let was_high = self.out;
            self.clock();
            self.out && !was_high
        })
    }
}

#[derive(Clone, Debug)]
enum Action {
    Program(u8, bool),
    Write(u16),
    Gate(bool),
    Wait(u64),
}

fn action() -> impl Strategy<Value = Action> {
    prop_oneof![
        2 => (0..8u8, prop::bool::weighted(0.2)).prop_map(|(mode, bcd)| Action::Program(mode, bcd)),
        4 => prop_oneof![4 => 0..10u16, 1 => Just(0x1234), 1 => Just(0x101)].prop_map(Action::Write),
        3 => prop::bool::weighted(0.7).prop_map(Action::Gate),
        8 => prop_oneof![20 => 0..12u64, 1 => 0..140_000u64].prop_map(Action::Wait),
    ]
}

/// Plays `actions` on one counter, and holds its status and count against the model after each.
fn check(index: u8, actions: &[Action]) {
    let (mut pit, mut now, mut control) = (Pit::default(), Time::from_ticks(7), 0);
    let mut model = Model { gate: index != 2, ..Model::default() };
    let port = 0x40 + u16::from(index);
    let mut refresh = false;
    for (step, action) in [Action::Program(2, false)].iter().chain(actions).enumerate() {
        let was_high = model.out || step == 0;
        match *action {
            Action::Program(mode, bcd) => {
                control = 0x30 | mode << 1 | u8::from(bcd);
                model.program(if mode > 5 { mode - 4 } else { mode }, bcd);
                let rose = model.out && !was_high;
                refresh ^= rose;
                assert_eq!(pit.write(0x43, index << 6 | control, now), rose && index == 0);
            }
            Action::Write(count) => {
                model.write(count);
                for byte in count.to_le_bytes() {
                    pit.write(port, byte, now);
                }
            }
            Action::Gate(gate) => {
                model.set_gate(gate || index != 2);
                pit.write_port_b(gate.into(), now);
            }
            Action::Wait(clocks) => {
                for _ in 0..clocks {
                    let was_high = model.out;
                    model.clock();
                    refresh ^= model.out && !was_high;
                }
                now += CLOCK * clocks;
            }
        }
        pit.write(0x43, 0xC0 | 2 << index, now);
        let [status, low, high] = [(); 3].map(|()| pit.read(port, now));
        assert_eq!(
            status,
            u8::from(model.out) << 7 | u8::from(model.null_count) << 6 | control,
            "step {step}"
        );
        // The datasheet leaves the count undefined until one is loaded.
        if model.counting {
            assert_eq!(u16::from_le_bytes([low, high]), model.count, "step {step}");
        }
        match index {
            0 => {
                let rise =
                    model.clone().next_rise().map_or(Time::NEVER, |clocks| CLOCK * (now / CLOCK + clocks));
                assert_eq!(pit.next_irq(now), rise, "step {step}");
            }
            1 => assert_eq!(pit.read_port_b(now) & 0x10 != 0, refresh, "step {step}"),
            _ => assert_eq!(pit.read_port_b(now) & 0x20 != 0, model.out, "step {step}"),
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600, rng_seed: RngSeed::Fixed(8254), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn every_mode_follows_the_datasheet(index in 0..3u8, actions in prop::collection::vec(action(), 0..40)) {
        check(index, &actions);
    }

    #[test]
    fn any_bytes_at_any_ports_leave_it_running(writes in prop::collection::vec((0..5u16, any::<u8>(), 0..99u64), 0..80)) {
        let (mut pit, mut now, mut samples) = (Pit::default(), Time::ZERO, Vec::new());
        pit.listen(true, now);
        for (port, value, wait) in writes {
            now += Time::from_micros(wait);
            if port == 4 {
                pit.write_port_b(value, now);
            } else {
                pit.write(port, value, now);
                pit.read(value.into(), now);
            }
            assert!(pit.next_irq(now) > now);
            pit.take_samples(now, &mut samples);
        }
        assert_eq!(samples.len() as u64, now / emu_pit::SAMPLE_PERIOD);
    }
}
