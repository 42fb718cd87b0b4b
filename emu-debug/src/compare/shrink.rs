//! Leaves out of a script every key press that its difference can do without.

use emu_core::Time;
use emu_machine::Input;

use super::explore::Workers;
use super::{Comparison, Difference, TAIL, Verdict};

/// With fewer keys a difference may come this much later.
const DELAY: Time = Time::from_secs(2);
/// Candidates are tried this many at a time, and the first that serves is taken.
const BATCH: usize = 4;

type Event = (Time, Input);

impl Comparison {
    /// With as much of `inputs` as comes before `difference`, and lasting long enough to show it.
    pub(super) fn with_inputs(&self, inputs: &[Event], difference: &Difference) -> Self {
        let end = difference.times[0].end;
        let needed = presses(inputs.iter().copied()).into_iter().filter(|press| press[0].0 <= end);
        let mut found = self.with_script(needed.flatten().collect(), None);
        found.limit = (found.script.end() + TAIL <= end).then_some(end + DELAY);
        found
    }
}

/// Each key's going down together with its coming up, and any other event by itself.
fn presses(inputs: impl Iterator<Item = Event>) -> Vec<Vec<Event>> {
    let mut presses: Vec<Vec<Event>> = Vec::new();
    for (at, input) in inputs {
        let down = match input {
            Input::KeyUp(key) => {
                presses.iter_mut().rfind(|it| matches!(it[..], [(_, Input::KeyDown(down))] if down == key))
            }
            _ => None,
        };
        match down {
            Some(press) => press.push((at, input)),
            None => presses.push(vec![(at, input)]),
        }
    }
    presses
}

/// Tries leaving out ever smaller runs of presses, for as long as there is time.
pub fn shrink(mut found: Comparison, mut difference: Difference, workers: &impl Workers) -> Comparison {
    let mut kept = presses(found.script.inputs());
    let (mut size, mut from, mut has_shrunk) = (kept.len().div_ceil(2), 0, false);
    while size > 0 && !workers.is_out_of_time() {
        let firsts: Vec<_> = (from..kept.len()).step_by(size).take(BATCH).collect();
        let results = workers.map(&firsts, |&first| {
            let rest = [&kept[..first], &kept[kept.len().min(first + size)..]].concat();
            let candidate = found.with_script(rest.concat(), Some(difference.times[0].end + DELAY));
            match candidate.run(|_| !workers.is_out_of_time())?.verdict {
                Verdict::Different(new) if new.kind == difference.kind => Some((first, rest, new)),
                _ => None,
            }
        });
        if let Some((first, rest, new)) = results.into_iter().flatten().next() {
            found = found.with_inputs(&rest.concat(), &new);
            (kept, difference, from, has_shrunk) = (presses(found.script.inputs()), new, first, true);
        } else if firsts.len() == BATCH {
            from += size * BATCH;
        } else {
            // One press may have been needed only because of another that has gone since.
            size = if size == 1 && std::mem::take(&mut has_shrunk) { 1 } else { size / 2 };
            from = 0;
        }
    }
    found
}
