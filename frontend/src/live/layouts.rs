//! Keyboards other than the US one, which is all that the guest knows.

/// Letters that a US keyboard lacks, and what it has in their places: the Russian
/// layout, then the French digit row.
const FOREIGN: &str = "йцукенгшщзхъфывапролджэячсмитьбюёéèçà";
const FOREIGN_PLACES: &str = "qwertyuiop[]asdfghjkl;'zxcvbnm,.`2790";

/// The sign that a US keyboard types for `character`, if any.
pub fn us_character(character: char) -> Option<char> {
    let small = character.to_lowercase().next()?;
    let place = FOREIGN.chars().zip(FOREIGN_PLACES.chars()).find(|pair| pair.0 == small).map(|pair| pair.1);
    let place = place.map(|place| if small == character { place } else { place.to_ascii_uppercase() });
    place.or(character.is_ascii_graphic().then_some(character))
}
