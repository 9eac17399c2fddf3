//! Proves that a use of a scalar variable only reads it.
//!
//! C++ reaches a scalar in three ways: by an operator next to its name, by its address, or by a
//! reference. The first two show where it is used. The third needs a reference type to be spelt
//! somewhere, so the whole source is searched for those. What is not proved is [`Use::Unknown`].

use std::collections::HashSet;
use std::ops::Range;

use super::Checks;
use super::declarations::{Declarations, is_one_of};
use super::items::Item;
use super::syntax::ASSIGNMENTS;
use super::tokens::{Token, closing, is_called, text_at};

/// Operators that take the values of their operands.
const ARITHMETIC: &str = "+ - * / % < > <= >= == != << & && | || ^ ! ~";
/// Words that can make a reference, or pass a variable on, with no `&`.
const REFERENCE_WORDS: &str = "decltype __decltype typeof __typeof __typeof__ asm __asm __asm__ __extension__ __real __real__ \
    __imag __imag__ __builtin_addressof __builtin_va_start __builtin_va_copy __builtin_va_arg __builtin_choose_expr concept";

/// What may happen to a variable. Each kind takes in those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    Read,
    Written,
    /// A pointer or a reference to it may be made.
    Unknown,
}

/// The references to scalars that a kernel can meet.
#[derive(Clone)]
pub struct References<'a> {
    tokens: &'a [Token<'a>],
    declared: &'a Declarations<'a>,
    /// The functions that may take one. They are only ever called by name.
    functions: HashSet<&'a str>,
    /// Whether one of those is given a template's arguments, so that a call may follow a `>`.
    has_template_calls: bool,
    /// Whether an operator, a constructor or a call through a pointer may take one.
    are_anywhere: bool,
}

impl<'a> References<'a> {
    /// Finds those outside the kernels.
    pub fn find(tokens: &'a [Token<'a>], items: &[Item], declared: &'a Declarations<'a>) -> Self {
        let mut found =
            Self { tokens, declared, functions: HashSet::new(), has_template_calls: false, are_anywhere: false };
        for item in items.iter().filter(|item| !item.is_kernel) {
            // A function's body hides its types, unless it returns one as `auto`.
            let head = item.tokens.start..item.name.and(item.body).unwrap_or(item.tokens.end);
            let shows_body = tokens[head.clone()].iter().any(|token| token.text == "auto");
            for index in if shows_body { item.tokens.clone() } else { head } {
                if found.may_make_reference(index) {
                    found.add(index);
                }
            }
        }
        for index in (0..tokens.len()).filter(|&index| found.functions.contains(tokens[index].text)) {
            found.are_anywhere |= !is_called(tokens, index);
            found.has_template_calls |= text_at(tokens, index + 1) == "<";
        }
        found
    }

    fn add(&mut self, index: usize) {
        let tokens = self.tokens;
        let is_ampersand = !tokens[index].is_word();
        match tokens[index].opener.filter(|&open| tokens[open].text != "{") {
            Some(open) if is_ampersand && self.is_call(open) && self.before(open - 1) != "operator" => {
                self.functions.insert(tokens[open - 1].text);
            }
            None if is_ampersand && self.starts_function(index + 1) => {}
            _ => self.are_anywhere = true,
        }
    }

    /// Whether a function's name stands here, so that a reference before it is only what that returns.
    fn starts_function(&self, index: usize) -> bool {
        let is_word = self.tokens.get(index).is_some_and(Token::is_word);
        is_word && (self.tokens[index].text == "operator" || text_at(self.tokens, index + 1) == "(")
    }

    /// Adds those of a kernel. A reference variable concerns only the statement that declares it.
    pub fn with_kernel(&self, kernel: &Item) -> Self {
        let tokens = self.tokens;
        let has_types =
            tokens[kernel.tokens.clone()].iter().any(|token| is_one_of(token.text, "struct class union typedef using"));
        let declares_variable = |index: usize| {
            let is_in_block = tokens[index].opener.is_some_and(|open| tokens[open].text == "{");
            let is_assigned = text_at(tokens, index + 2) == "=" && text_at(tokens, index + 3) != "{";
            !tokens[index].is_word() && is_in_block && tokens[index + 1].is_word() && is_assigned && !has_types
        };
        let has_others = kernel.tokens.clone().any(|index| self.may_make_reference(index) && !declares_variable(index));
        Self { are_anywhere: self.are_anywhere || has_others, ..self.clone() }
    }

    fn before(&self, index: usize) -> &'a str {
        text_at(self.tokens, index.wrapping_sub(1))
    }

    /// Whether the bracket at `open` follows the name of a function.
    fn is_call(&self, open: usize) -> bool {
        open > 0 && self.tokens[open].text == "(" && self.declared.names_a_function(self.tokens[open - 1])
    }

    /// Whether a token may be part of a reference to a scalar.
    fn may_make_reference(&self, index: usize) -> bool {
        let (tokens, declared) = (self.tokens, self.declared);
        if !matches!(tokens[index].text, "&" | "&&") {
            return is_one_of(tokens[index].text, REFERENCE_WORDS);
        }
        let last = index.wrapping_sub(if self.before(index) == "const" { 2 } else { 1 });
        let is_class = |word| declared.may_be_class(word) && !declared.may_be_scalar_type(word);
        let is_harmless = match text_at(tokens, last) {
            _ if self.starts_value(index + 1) => true,
            "=" | "?" | ":" | "++" | "--" | "return" | "operator" => true,
            // Among arguments or after a cast it takes an address. After a type's `(`, it declares a reference.
            "(" | "," => tokens[index].opener.is_some_and(|open| self.is_call(open) || self.follows_cast(open)),
            // Only an attribute or a word such as `decltype` ends a type in a bracket.
            ")" => tokens[last].opener.is_some_and(|open| {
                self.is_call(open) || !(self.before(open).starts_with('_') || self.before(open) == "alignas")
            }),
            "]" => tokens[last].opener.is_some_and(|open| tokens[open + 1].text != "["),
            ">" => self.template_name(last).is_some_and(is_class),
            word => is_class(word) || declared.ends_operand(tokens, last),
        };
        !is_harmless
    }

    /// Whether what starts here is surely an expression, and no declarator.
    fn starts_value(&self, index: usize) -> bool {
        let [first, second, third] = [index, index + 1, index + 2].map(|index| text_at(self.tokens, index));
        let is_name = self.tokens.get(index).is_some_and(|token| token.is_word() && token.text != "operator");
        // No array holds references.
        let has_part = second == "." || second == "->" || (second == "[" && third != "[");
        first.starts_with(|first: char| first.is_ascii_digit() || "!~-".contains(first))
            || (is_name && has_part && third != ".")
    }

    /// Whether the bracket at `open` follows `(T *)` or the type of a named cast.
    fn follows_cast(&self, open: usize) -> bool {
        let is_cast = |name| is_one_of(name, "static_cast reinterpret_cast const_cast");
        match self.before(open) {
            _ if self.tokens[open].text != "(" => false,
            ")" => self.before(open - 1) == "*",
            ">" => self.template_name(open - 1).is_some_and(is_cast),
            _ => false,
        }
    }

    /// The word before the `<` that the `>` at `close` ends.
    fn template_name(&self, close: usize) -> Option<&'a str> {
        let mut depth = 0;
        let is_open = |&index: &usize| {
            depth += i32::from(self.tokens[index].text == ">") - i32::from(self.tokens[index].text == "<");
            depth == 0
        };
        let candidates = (0..=close).rev().take_while(|&index| !is_one_of(self.tokens[index].text, "; { } ( )"));
        candidates.into_iter().find(is_open).map(|open| self.before(open))
    }

    /// What the tokens of `range` may do to a scalar variable.
    pub fn use_of_scalar(&self, name: &str, range: Range<usize>) -> Use {
        self.mentions(name, range).map(|index| self.use_of(index..index + 1)).max().unwrap_or(Use::Read)
    }

    /// What they may do to a struct. Only uses of its members are proved, and the checks confirm their types.
    pub fn use_of_struct(&self, name: &str, range: Range<usize>, checks: &mut Checks) -> Use {
        let (tokens, mut worst) = (self.tokens, Use::Read);
        for index in self.mentions(name, range) {
            let end = end_of_members(tokens, index);
            if end == index + 1 || text_at(tokens, end) == "(" {
                return Use::Unknown;
            }
            let member: String = tokens[index..end].iter().map(|token| token.text).collect();
            let element = index..closing(tokens, end) + 1;
            let reads_element = text_at(tokens, end) == "["
                && !is_one_of(text_at(tokens, element.end), "[ . -> (")
                && self.use_of(element) == Use::Read;
            let kind = if reads_element { "is_scalar_or_row" } else { "is_scalar" };
            checks.insert(format!("__urox::{kind}<decltype({member})>"));
            worst = worst.max(self.use_of(index..end));
        }
        worst
    }

    fn mentions(&self, name: &str, range: Range<usize>) -> impl Iterator<Item = usize> {
        range.filter(move |&index| self.tokens[index].text == name && !matches!(self.before(index), "." | "->"))
    }

    /// What is done to the scalar that `operand` names.
    fn use_of(&self, mut operand: Range<usize>) -> Use {
        let tokens = self.tokens;
        if matches!(text_at(tokens, operand.end), "[" | "->") {
            return Use::Read;
        }
        if self.are_anywhere {
            return Use::Unknown;
        }
        // Brackets, a comma or `?:` may hand the variable on to what surrounds them.
        loop {
            if let Some(found) = self.use_by_neighbours(operand.clone()) {
                return found;
            }
            match tokens[operand.start].opener {
                Some(open) if tokens[open].text == "[" => return Use::Read,
                Some(open) if tokens[open].text == "(" && !self.takes_arguments(open) => {
                    operand = open..closing(tokens, open) + 1;
                }
                _ => return if self.may_be_bound(operand.start) { Use::Unknown } else { Use::Read },
            }
        }
    }

    /// Whether the `(` at `open` is that of a call or of a statement, and so gives no variable back.
    fn takes_arguments(&self, open: usize) -> bool {
        is_one_of(self.before(open), "if while for switch") || (self.is_call(open) && !self.is_by_reference(open))
    }

    /// Whether the `(` at `open` may start the arguments of a function that takes references.
    fn is_by_reference(&self, open: usize) -> bool {
        self.functions.contains(self.before(open))
            || (self.before(open) == ">" && self.has_template_calls && !self.follows_cast(open))
    }

    /// What an operator next to the operand does to it; `None` if there is none.
    fn use_by_neighbours(&self, operand: Range<usize>) -> Option<Use> {
        let (before, after) = (self.before(operand.start), text_at(self.tokens, operand.end));
        // An assignment gives the variable back, unless it is a whole statement.
        let written_from = |start| {
            let is_statement = is_one_of(self.before(start), "; { } ) else do") && !self.may_be_bound(start);
            if is_statement { Use::Written } else { Use::Unknown }
        };
        Some(match (before, after) {
            _ if self.tokens[operand.start].text == "(" && self.is_by_reference(operand.start) => Use::Unknown,
            (_, "++" | "--") => Use::Written,
            (_, ".") => Use::Unknown,
            ("++" | "--", _) => written_from(operand.start - 1),
            ("&", _) if !self.declared.ends_operand(self.tokens, operand.start.wrapping_sub(2)) => Use::Unknown,
            ("*", _) => Use::Read,
            _ if ASSIGNMENTS.contains(&after) => written_from(operand.start),
            _ if is_one_of(before, ARITHMETIC) || is_one_of(after, ARITHMETIC) => Use::Read,
            _ => return None,
        })
    }

    /// Whether the operand that starts here may initialise a reference variable, or a parameter within braces.
    fn may_be_bound(&self, start: usize) -> bool {
        let tokens = self.tokens;
        let opener = tokens[start].opener;
        if opener.is_some_and(|open| tokens[open].text == "(") {
            return false;
        }
        let siblings = (opener.unwrap_or(0)..start).rev().filter(|&index| tokens[index].opener == opener);
        let mut statement = siblings.take_while(|&index| tokens[index].text != ";");
        let mut openers = std::iter::successors(opener, |&open| tokens[open].opener);
        statement.any(|index| self.may_make_reference(index)) || openers.any(|open| self.is_by_reference(open))
    }
}

/// The end of `name.member.member`.
pub fn end_of_members(tokens: &[Token<'_>], name: usize) -> usize {
    let mut end = name + 1;
    while text_at(tokens, end) == "." && tokens.get(end + 1).is_some_and(Token::is_word) {
        end += 2;
    }
    end
}
