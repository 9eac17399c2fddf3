//! Splits preprocessed C++ into tokens.

/// A token, with the white space and the directives before it.
#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub space: &'a str,
    /// As the source has it.
    pub spelling: &'a str,
    /// In its usual spelling: `&` for `bitand`.
    pub text: &'a str,
    /// The index of the innermost bracket that is open here. For a closing bracket, that is its own.
    pub opener: Option<usize>,
}

impl Token<'_> {
    pub fn is_word(&self) -> bool {
        self.text.bytes().all(is_word_byte) && !self.text.starts_with(|c: char| c.is_ascii_digit())
    }
}

const OPERATORS: [&str; 21] = [
    "<<=", ">>=", "::", "->", "++", "--", "<<", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=", "/=", "%=", "&=",
    "|=", "^=",
];

const OTHER_SPELLINGS: [(&str, &str); 15] = [
    ("<%", "{"),
    ("%>", "}"),
    ("<:", "["),
    (":>", "]"),
    ("and", "&&"),
    ("or", "||"),
    ("not", "!"),
    ("bitand", "&"),
    ("bitor", "|"),
    ("xor", "^"),
    ("compl", "~"),
    ("and_eq", "&="),
    ("or_eq", "|="),
    ("xor_eq", "^="),
    ("not_eq", "!="),
];

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

pub fn split(mut rest: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut open) = (Vec::new(), Vec::new());
    loop {
        let mut start = rest.trim_ascii_start();
        while start.starts_with('#') {
            start = start.split_once('\n').map_or("", |(_, next)| next.trim_ascii_start());
        }
        if start.is_empty() {
            return tokens;
        }
        let space = &rest[..rest.len() - start.len()];
        let (spelling, after) = start.split_at(token_length(start));
        let text = OTHER_SPELLINGS.iter().find(|(other, _)| *other == spelling).map_or(spelling, |(_, usual)| usual);
        tokens.push(Token { space, spelling, text, opener: open.last().copied() });
        match text {
            "(" | "[" | "{" => open.push(tokens.len() - 1),
            ")" | "]" | "}" => _ = open.pop(),
            _ => {}
        }
        rest = after;
    }
}

fn token_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let first = bytes[0];
    if first == b'"' || first == b'\'' {
        let mut escaped = false;
        let closes = |&byte: &u8| {
            let closes = byte == first && !escaped || byte == b'\n';
            escaped = byte == b'\\' && !escaped;
            closes
        };
        return bytes[1..].iter().position(closes).map_or(text.len(), |end| end + 2);
    }
    if ["<%", "%>", "<:", ":>"].iter().any(|digraph| text.starts_with(digraph)) && !text.starts_with("<::") {
        return 2;
    }
    if !is_word_byte(first) {
        return OPERATORS.iter().find(|operator| text.starts_with(**operator)).map_or(1, |operator| operator.len());
    }
    let goes_on = |byte: u8| is_word_byte(byte) || first.is_ascii_digit() && matches!(byte, b'.' | b'\'');
    let length = bytes.iter().take_while(|&&byte| goes_on(byte)).count();
    if matches!(&text[..length], "R" | "LR" | "uR" | "UR" | "u8R")
        && let Some((delimiter, _)) = text[length..].strip_prefix('"').and_then(|rest| rest.split_once('('))
    {
        let end = format!("){delimiter}\"");
        return text.find(&end).map_or(text.len(), |at| at + end.len());
    }
    length
}

/// The text of a token, which is empty beyond either end.
pub fn text_at<'a>(tokens: &[Token<'a>], index: usize) -> &'a str {
    tokens.get(index).map_or("", |token| token.text)
}

/// The index of the bracket that closes the one at `open`, or of the last token if none does.
pub fn closing(tokens: &[Token<'_>], open: usize) -> usize {
    let mut depth = 0;
    let closes = |token: &Token<'_>| {
        depth += i64::from(matches!(token.text, "(" | "[" | "{")) - i64::from(matches!(token.text, ")" | "]" | "}"));
        depth <= 0
    };
    tokens[open..].iter().position(closes).map_or(tokens.len() - 1, |length| open + length)
}

/// The indices from `start` on of the tokens outside brackets, opening brackets included.
pub fn outer<'a>(tokens: &'a [Token<'_>], start: usize) -> impl Iterator<Item = usize> + 'a {
    let next = |&index: &usize| match tokens.get(index)?.text {
        "(" | "[" | "{" => Some(closing(tokens, index) + 1),
        _ => Some(index + 1),
    };
    std::iter::successors(Some(start), next).take_while(|&index| index < tokens.len())
}

/// Like [`outer`], and also outside the angle brackets of templates. It suits declarations, which compare nothing.
pub fn outside_templates<'a>(tokens: &'a [Token<'_>], start: usize) -> impl Iterator<Item = usize> + 'a {
    let mut depth = 0;
    outer(tokens, start).filter(move |&index| {
        let was_outside = depth == 0;
        depth += i32::from(tokens[index].text == "<") - i32::from(tokens[index].text == ">");
        was_outside && depth == 0
    })
}

/// Whether the name at `index` is followed by arguments or parameters, perhaps after those of a template.
pub fn is_called(tokens: &[Token<'_>], index: usize) -> bool {
    let end = outer(tokens, index).find(|&next| matches!(tokens[next].text, ";" | ")" | "}")).unwrap_or(tokens.len());
    outside_templates(&tokens[..end], index + 1).next().is_some_and(|next| tokens[next].text == "(")
}
