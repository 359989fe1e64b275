//! Bytes in a text cell. Each is the character of that number, as in Latin-1: so the cell is valid
//! UTF-8, which every reader and copier leaves as it is, and it still compresses.

pub fn bytes_as_text(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

/// `None` if it has a character that stands for no byte.
pub fn text_as_bytes(text: &str) -> Option<Vec<u8>> {
    text.chars().map(|letter| u8::try_from(letter).ok()).collect()
}
