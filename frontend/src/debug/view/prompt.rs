//! The command line, with its history and completion.

use std::mem;

use crossterm::event::{Event, KeyEvent};
use tui_input::Input;
use tui_input::backend::crossterm::EventHandler;

pub const PROMPT: &str = "(ibidem) ";
const MOST_HISTORY: usize = 1000;

#[derive(Default)]
pub struct Prompt {
    input: Input,
    history: Vec<String>,
    /// Where in the history the line is from, and what had been typed before going there.
    recalled: Option<(usize, String)>,
}

impl Prompt {
    pub fn is_empty(&self) -> bool {
        self.input.value().is_empty()
    }

    pub fn edit(&mut self, key: KeyEvent) {
        if self.input.handle_event(&Event::Key(key)).is_some_and(|change| change.value) {
            self.recalled = None;
        }
    }

    pub fn clear(&mut self) {
        (self.input, self.recalled) = Default::default();
    }

    pub fn submit(&mut self) -> String {
        let line = self.input.value().trim().to_owned();
        self.clear();
        if !line.is_empty() {
            self.history.retain(|old| *old != line);
            self.history.drain(..self.history.len().saturating_sub(MOST_HISTORY - 1));
            self.history.push(line.clone());
        }
        line
    }

    /// Goes to an earlier or a later line of the history that begins with what was typed.
    pub fn recall(&mut self, earlier: bool) {
        let (index, typed) =
            self.recalled.take().unwrap_or_else(|| (self.history.len(), self.input.value().to_owned()));
        let fits = |index: &usize| self.history[*index].starts_with(&typed);
        let found = match earlier {
            true => (0..index).rfind(fits).or((index < self.history.len()).then_some(index)),
            false => (index + 1..self.history.len()).find(fits),
        };
        self.input = found.map_or(typed.as_str(), |index| &self.history[index]).into();
        self.recalled = found.map(|index| (index, typed));
    }

    /// Adds as much as all the completions of the text before the cursor share. If that is nothing, it gives
    /// their last words.
    pub fn complete(&mut self, completions: impl FnOnce(&str) -> Vec<String>) -> Vec<String> {
        let mut characters = self.input.value().chars();
        let before: String = characters.by_ref().take(self.input.cursor()).collect();
        let lines = completions(&before);
        let Some((first, others)) = lines.split_first() else { return Vec::new() };
        let shared = |other: &String| first.chars().zip(other.chars()).take_while(|(a, b)| a == b).count();
        let mut line: String =
            first.chars().take(others.iter().map(shared).min().unwrap_or(usize::MAX)).collect();
        if others.is_empty() && !line.contains(' ') {
            line.push(' ');
        }
        let cursor = line.chars().count();
        if cursor <= self.input.cursor() && !others.is_empty() {
            return lines.iter().filter_map(|line| line.rsplit(' ').next()).map(String::from).collect();
        }
        line += characters.as_str();
        (self.input, self.recalled) = (mem::take(&mut self.input).with_value(line).with_cursor(cursor), None);
        Vec::new()
    }

    /// The text, how many of its columns are scrolled out of `width`, and the cursor's column.
    pub fn shown(&self, width: usize) -> (&str, usize, usize) {
        let scroll = self.input.visual_scroll(width.saturating_sub(1));
        (self.input.value(), scroll, self.input.visual_cursor().saturating_sub(scroll))
    }
}

#[cfg(test)]
mod tests {
    use crossterm::event::KeyCode;

    use super::*;

    fn type_in(prompt: &mut Prompt, text: &str) {
        text.chars().for_each(|character| prompt.edit(KeyCode::Char(character).into()));
    }

    #[test]
    fn the_history_is_searched_by_what_has_been_typed() {
        let mut prompt = Prompt::default();
        for line in ["break a", "stepi", "break b", "stepi"] {
            type_in(&mut prompt, line);
            assert_eq!(prompt.submit(), line);
        }
        type_in(&mut prompt, "br");
        let lines = [true, true, true, false, false].map(|earlier| {
            prompt.recall(earlier);
            prompt.input.value().to_owned()
        });
        assert_eq!(lines, ["break b", "break a", "break a", "break b", "br"]);
    }

    #[test]
    fn completion_adds_what_is_certain_and_then_lists_the_rest() {
        let names = |_: &str| vec!["p draw_tile".to_owned(), "p draw_text".to_owned()];
        let mut prompt = Prompt::default();
        type_in(&mut prompt, "p dr+");
        prompt.edit(KeyCode::Left.into());
        assert!(prompt.complete(names).is_empty());
        assert_eq!(prompt.shown(80), ("p draw_t+", 0, 8));
        assert_eq!(prompt.complete(names), ["draw_tile", "draw_text"]);
    }
}
