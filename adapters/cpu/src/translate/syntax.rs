//! Just enough of C++'s statements and declarations to take a kernel's body apart.
//! Each function answers `None` for anything that it is not sure of.

use std::ops::Range;

use super::declarations::is_scalar_keyword;
use super::tokens::{Token, closing, outer, outside_templates};

/// The keywords that are neither types nor values.
pub const KEYWORDS: &str = "if else for while do switch case default break continue return goto try catch throw new delete \
    sizeof alignof alignas noexcept decltype typeof operator template typename using namespace struct class union enum \
    asm static_assert static_cast const_cast reinterpret_cast dynamic_cast co_await co_yield co_return";
pub const ASSIGNMENTS: [&str; 13] = ["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--"];

pub struct Statement {
    pub tokens: Range<usize>,
    pub form: Form,
}

pub enum Form {
    /// Anything up to a semicolon.
    Simple,
    Block(Vec<Statement>),
    /// `if`, `for`, `while`, `do` or `switch`, with what its brackets hold.
    Control {
        header: Range<usize>,
        branches: Vec<Statement>,
    },
}

pub fn statement(tokens: &[Token<'_>], start: usize) -> Option<Statement> {
    let text = |index: usize| tokens.get(index).map(|token| token.text);
    let header = |open| (text(open)? == "(").then(|| open + 1..closing(tokens, open));
    let (end, form) = match text(start)? {
        "{" => {
            let (mut inner, mut next) = (Vec::new(), start + 1);
            while text(next)? != "}" {
                inner.push(statement(tokens, next)?);
                next = inner.last()?.tokens.end;
            }
            (next + 1, Form::Block(inner))
        }
        keyword @ ("if" | "for" | "while" | "switch") => {
            let header = header(start + 1)?;
            let mut branches = vec![statement(tokens, header.end + 1)?];
            if keyword == "if" && text(branches[0].tokens.end) == Some("else") {
                branches.push(statement(tokens, branches[0].tokens.end + 1)?);
            }
            (branches.last()?.tokens.end, Form::Control { header, branches })
        }
        "do" => {
            let body = statement(tokens, start + 1)?;
            let header = header(body.tokens.end + 1)?;
            (header.end + 2, Form::Control { header, branches: vec![body] })
        }
        "case" | "default" => (outer(tokens, start).find(|&index| tokens[index].text == ":")? + 1, Form::Simple),
        _ => (outer(tokens, start).find(|&index| tokens[index].text == ";")? + 1, Form::Simple),
    };
    (end <= tokens.len()).then_some(Statement { tokens: start..end, form })
}

/// One variable of a declaration: `specifiers pointers name extents = value`.
pub struct Variable {
    pub specifiers: Range<usize>,
    pub pointers: Range<usize>,
    pub name: usize,
    pub extents: Range<usize>,
    /// Empty if there is no initialiser.
    pub value: Range<usize>,
}

impl Variable {
    pub fn is_pointer(&self, tokens: &[Token<'_>]) -> bool {
        tokens[self.pointers.clone()].iter().any(|token| token.text == "*")
    }

    /// Whether the variable itself is declared constant, and not just what it points to.
    pub fn is_const(&self, tokens: &[Token<'_>]) -> bool {
        let words = |range: Range<usize>| tokens[range].iter().map(|token| token.text);
        let mut own =
            words(self.specifiers.clone()).chain(words(self.pointers.clone())).rev().take_while(|&word| word != "*");
        own.any(|word| word == "const") || words(self.specifiers.clone()).any(|word| word == "constexpr")
    }
}

/// The named parameters of the function whose name stands at `name`.
pub fn parameters(tokens: &[Token<'_>], name: usize) -> Option<Vec<Variable>> {
    let close = closing(tokens, name + 1);
    let commas = outside_templates(&tokens[..close], name + 2).filter(|&index| tokens[index].text == ",");
    let (mut found, mut start) = (Vec::new(), name + 2);
    for end in commas.chain([close]) {
        let parts: Vec<_> = outside_templates(&tokens[..end], start).collect();
        let is_plain = |&index: &usize| tokens[index].is_word() || matches!(tokens[index].text, "*" | "::" | "[");
        parts.iter().all(is_plain).then_some(())?;
        let extent = parts.iter().copied().find(|&index| tokens[index].text == "[");
        let name = extent.unwrap_or(end).checked_sub(1)?;
        if name > start && tokens[name].is_word() && !is_scalar_keyword(tokens[name].text) {
            // A `const` or a `*` among a template's arguments says nothing of the variable.
            let first = (start..name).rfind(|&index| tokens[index].text == ">").unwrap_or(start);
            let star = (first..name).find(|&index| tokens[index].text == "*").unwrap_or(name);
            let (specifiers, pointers, extents) = (first..star, star..name, name + 1..end);
            found.push(Variable { specifiers, pointers, name, extents, value: end..end });
        }
        start = end + 1;
    }
    Some(found)
}

/// The variables that `range` declares. It ends before the semicolon.
pub fn variables(tokens: &[Token<'_>], range: Range<usize>) -> Option<Vec<Variable>> {
    let tokens = &tokens[..range.end];
    let mut commas = outer(tokens, range.start).filter(|&index| tokens[index].text == ",");
    let words = tokens[range.clone()].iter().take_while(|token| token.is_word()).count();
    let has_pointer = tokens.get(range.start + words).is_some_and(|token| token.text == "*");
    let specifiers =
        range.start..range.start + words.checked_sub(usize::from(!has_pointer)).filter(|&count| count > 0)?;
    let (mut found, mut start) = (Vec::new(), specifiers.end);
    while start < range.end {
        let end = commas.next().unwrap_or(range.end);
        let name = (start..end).find(|&index| !matches!(tokens[index].text, "*" | "const" | "__restrict__"))?;
        let after = outer(&tokens[..end], name + 1).find(|&index| tokens[index].text != "[").unwrap_or(end);
        if !tokens[name].is_word() || after < end && tokens[after].text != "=" {
            return None;
        }
        let (pointers, extents, value) = (start..name, name + 1..after, end.min(after + 1)..end);
        found.push(Variable { specifiers: specifiers.clone(), pointers, name, extents, value });
        start = end + 1;
    }
    Some(found)
}
