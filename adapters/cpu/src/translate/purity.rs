//! Proves that an expression reads no memory and changes nothing, so that it can be moved or repeated.

use std::ops::Range;

use super::Checks;
use super::declarations::{Declarations, is_one_of, is_scalar_keyword};
use super::syntax::{ASSIGNMENTS, Variable};
use super::tokens::{Token, text_at};
use super::uses::end_of_members;

/// The prelude's functions of their arguments alone.
const PURE_FUNCTIONS: &str = "min max abs";
const GROUP_POSITIONS: &str = "blockIdx blockDim gridDim";
/// Operators and brackets that are pure on scalars, however they are placed.
const PURE_OPERATORS: &str = "+ - / % < > <= >= == != << | || ^ ! ~ ? : ( ) , ; sizeof true false";

/// What decides a value. Each kind takes in those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[allow(clippy::enum_variant_names, reason = "they read as a sentence")]
pub enum Depends {
    OnGroup,
    OnItem,
    OnAnything,
}

/// A parameter or a variable that is in scope.
#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub text: &'a str,
    pub depends: Depends,
    /// Only a parameter can be a struct and yet depend on less than anything.
    pub is_scalar: bool,
}

#[derive(Clone, Copy)]
pub struct Purity<'a> {
    pub tokens: &'a [Token<'a>],
    pub declared: &'a Declarations<'a>,
}

impl<'a> Purity<'a> {
    /// Whether a variable seems to be a scalar. The checks confirm it, unless its type is `auto`.
    pub fn is_scalar(&self, variable: &Variable, checks: &mut Checks) -> bool {
        let is_scalar = self.declared.is_scalar(self.tokens, variable);
        if is_scalar && !variable.is_pointer(self.tokens) {
            let aliases =
                self.tokens[variable.specifiers.clone()].iter().filter(|token| !is_scalar_keyword(token.text));
            checks.extend(aliases.map(|alias| format!("__urox::is_scalar<{}>", alias.text)));
        }
        is_scalar
    }

    /// A parameter, as it is until something changes it.
    pub fn parameter(&self, parameter: &Variable, checks: &mut Checks) -> Name<'a> {
        // An array is passed as a pointer.
        let is_scalar = !parameter.extents.is_empty() || self.declared.is_scalar(self.tokens, parameter);
        let text = self.tokens[parameter.name].text;
        if is_scalar {
            checks.insert(format!("__urox::is_scalar<decltype({text})>"));
        }
        Name { text, depends: Depends::OnGroup, is_scalar }
    }

    /// What the value of an expression depends on. It may assign only to `counters`.
    pub fn dependence(
        &self,
        range: Range<usize>,
        names: &[Name<'_>],
        counters: &[&str],
        checks: &mut Checks,
    ) -> Depends {
        let (mut worst, mut needed, mut index) = (Depends::OnGroup, Checks::new(), range.start);
        while index < range.end {
            let (depends, end) = if self.tokens[index].is_word() {
                let end = end_of_members(self.tokens, index);
                (self.of_name(index..end, names, &mut needed), end)
            } else {
                (self.is_pure_operator(index, counters).then_some(Depends::OnGroup), index + 1)
            };
            (worst, index) = (worst.max(depends.unwrap_or(Depends::OnAnything)), end);
        }
        if worst != Depends::OnAnything {
            checks.append(&mut needed);
        }
        worst
    }

    /// `path` is a word, and the members that follow it.
    fn of_name(&self, path: Range<usize>, names: &[Name<'_>], checks: &mut Checks) -> Option<Depends> {
        let (word, has_member) = (self.tokens[path.start].text, path.len() > 1);
        let is_called = text_at(self.tokens, path.end) == "(";
        if let Some(name) = names.iter().rfind(|name| name.text == word) {
            (!is_called && name.is_scalar != has_member).then_some(())?;
            if has_member {
                // Only a member that lies within the struct has an offset: a static one is ordinary memory.
                let member: String = self.tokens[path.start + 2..path.end].iter().map(|token| token.text).collect();
                checks.insert(format!("__urox::is_scalar<decltype({word}.{member})>"));
                checks.insert(format!("__builtin_offsetof(decltype({word}), {member}) + 1"));
            }
            return Some(name.depends);
        }
        if has_member {
            let is_position =
                path.len() == 3 && !is_called && (word == "threadIdx" || is_one_of(word, GROUP_POSITIONS));
            return is_position.then_some(if word == "threadIdx" { Depends::OnItem } else { Depends::OnGroup });
        }
        if is_scalar_keyword(word) || is_one_of(word, PURE_OPERATORS) {
            return Some(Depends::OnGroup);
        }
        if self.declared.is_scalar_word(word) {
            checks.insert(format!("__urox::is_scalar<{word}>"));
        } else if is_called {
            (is_one_of(word, PURE_FUNCTIONS) && !self.declared.own_names.contains(word)).then_some(())?;
        } else {
            (word == "warpSize" || self.declared.constants.contains(word)).then_some(())?;
            checks.insert(format!("__urox::is_constant<decltype({word}), decltype(({word}))>"));
        }
        Some(Depends::OnGroup)
    }

    fn is_pure_operator(&self, index: usize, counters: &[&str]) -> bool {
        let [before, text, after] = [index - 1, index, index + 1].map(|index| text_at(self.tokens, index));
        let follows_counter = counters.contains(&before) && text_at(self.tokens, index.wrapping_sub(2)) != ".";
        let follows_operand = self.declared.ends_operand(self.tokens, index - 1);
        match text {
            "*" => follows_operand || self.declared.is_scalar_word(before),
            "&" | "&&" => follows_operand || (before == ")" && text == "&&"),
            "++" | "--" => follows_counter || counters.contains(&after),
            "." => after.starts_with(|first: char| first.is_ascii_digit()),
            _ if ASSIGNMENTS.contains(&text) => follows_counter,
            // A number with an underscore calls an operator of the source.
            _ if text.starts_with(|first: char| first.is_ascii_digit()) => !text.contains('_'),
            _ => is_one_of(text, PURE_OPERATORS) || text.starts_with('\''),
        }
    }
}
