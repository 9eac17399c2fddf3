//! What a source's words may stand for: types, constants, or functions of its own.
//!
//! Scopes are ignored. So a word that *may* be a type is certain to be listed, and whoever relies on a
//! word *being* a scalar type or a constant has the compiler confirm it.

use std::collections::HashSet;
use std::ops::Range;

use super::items::{ATTRIBUTES, Item};
use super::syntax::{self, Variable};
use super::tokens::{Token, closing, outer, text_at};

/// The words that spell the built-in scalar types.
const SCALAR_WORDS: &str =
    "const constexpr __restrict__ auto bool char short int long signed unsigned float double size_t ptrdiff_t";
/// Other words that may end a type. So may any that is reserved for the compiler.
const OTHER_TYPE_WORDS: &str = "void volatile wchar_t char8_t char16_t char32_t register static extern inline mutable \
    thread_local friend virtual typedef";
/// With a 2, 3 or 4, each names a struct of the prelude.
const VECTOR_STEMS: &str = "char uchar short ushort int uint long ulong longlong ulonglong float double dim";

pub fn is_one_of(word: &str, words: &str) -> bool {
    words.split_ascii_whitespace().any(|listed| listed == word)
}

pub fn is_scalar_keyword(word: &str) -> bool {
    is_one_of(word, SCALAR_WORDS)
}

fn is_reserved(word: &str) -> bool {
    matches!(word.as_bytes(), [b'_', b'_' | b'A'..=b'Z', ..])
}

#[derive(Default)]
pub struct Declarations<'a> {
    classes: HashSet<&'a str>,
    /// Typedefs, enums and template parameters: types that may be scalars.
    aliases: HashSet<&'a str>,
    /// The aliases that seem to be scalars with no operators but the built-in ones.
    scalar_aliases: HashSet<&'a str>,
    /// Enumerators and constant variables of such types.
    pub constants: HashSet<&'a str>,
    /// Functions that the source declares, and words that it uses other than to call them.
    pub own_names: HashSet<&'a str>,
    /// Whether part of a `const` object may change.
    pub has_mutable: bool,
    /// Whether a trivial class may have a constructor, which could keep the object's address.
    pub has_defaulted: bool,
    /// Whether a statement may end the kernel.
    pub may_trap: bool,
}

impl<'a> Declarations<'a> {
    pub fn find(tokens: &[Token<'a>], items: &[Item]) -> Self {
        let mut found = Self::default();
        for (index, token) in tokens.iter().enumerate() {
            match token.text {
                "struct" | "class" | "union" | "enum" | "typename" => found.add_tagged(tokens, index),
                "typedef" => found.add_typedef(tokens, index),
                "using" => _ = found.aliases.insert(text_at(tokens, index + 1)),
                "mutable" => found.has_mutable = true,
                "default" => found.has_defaulted |= text_at(tokens, index.wrapping_sub(1)) == "=",
                "__trap" | "__builtin_trap" | "abort" | "exit" => found.may_trap = true,
                word if text_at(tokens, index + 1) != "(" && text_at(tokens, index.wrapping_sub(1)) != "." => {
                    found.own_names.insert(word);
                }
                _ => {}
            }
        }
        let has = |item: &Item, word| tokens[item.tokens.clone()].iter().any(|token| token.text == word);
        let operators: Vec<_> = items.iter().filter(|item| has(item, "operator")).collect();
        let has_generic_operator = operators.iter().any(|item| has(item, "template") || has(item, "decltype"));
        for item in items {
            found.own_names.extend(item.name.map(|name| tokens[name].text));
            // An operator on an enum can do anything, and only a template can name an enum that has no name.
            let is_unnamed = text_at(tokens, item.tokens.start + 1) == "{";
            if tokens[item.tokens.start].text != "enum" {
                found.add_scalars(tokens, item.tokens.start..item.tokens.end - 1);
            } else if operators.is_empty() || (is_unnamed && !has_generic_operator) {
                found.add_enum(tokens, item);
            }
        }
        found
    }

    /// Adds the names that follow a keyword such as `struct`.
    fn add_tagged(&mut self, tokens: &[Token<'a>], keyword: usize) {
        let is_in_name = |&index: &usize| {
            let is_attribute = tokens[index].text == "[" || ATTRIBUTES.contains(&tokens[index - 1].text);
            tokens[index].is_word() || matches!(tokens[index].text, "." | "::") || is_attribute
        };
        let head: Vec<_> = outer(tokens, keyword + 1).take_while(is_in_name).collect();
        let next = text_at(tokens, head.last().unwrap_or(&keyword) + 1);
        let is_class = match tokens[keyword].text {
            "class" => !matches!(next, "," | ">" | "=") && text_at(tokens, keyword.wrapping_sub(1)) != "enum",
            word => matches!(word, "struct" | "union") && text_at(tokens, keyword.wrapping_sub(1)) != "enum",
        };
        let names = head.into_iter().filter(|&index| tokens[index].is_word()).map(|index| tokens[index].text);
        if is_class { self.classes.extend(names) } else { self.aliases.extend(names) }
    }

    fn add_typedef(&mut self, tokens: &[Token<'a>], keyword: usize) {
        let parts: Vec<_> = outer(tokens, keyword + 1).take_while(|&index| tokens[index].text != ";").collect();
        let is_class = matches!(text_at(tokens, keyword + 1), "struct" | "class" | "union")
            && parts.iter().all(|&index| tokens[index].is_word() || tokens[index].text == "{");
        for index in parts {
            let end = if tokens[index].text == "(" { closing(tokens, index) } else { index };
            let names = tokens[index..=end].iter().filter(|token| token.is_word()).map(|token| token.text);
            if is_class { self.classes.extend(names) } else { self.aliases.extend(names) }
        }
    }

    fn add_enum(&mut self, tokens: &[Token<'a>], item: &Item) {
        let Some(open) = item.body else { return };
        let names = tokens[item.tokens.start + 1..open].iter().take_while(|token| token.is_word());
        self.scalar_aliases.extend(names.last().map(|name| name.text));
        let follows_comma = |&index: &usize| matches!(tokens[index - 1].text, "{" | ",") && tokens[index].is_word();
        let enumerators = outer(&tokens[..item.tokens.end], open + 1).filter(follows_comma);
        self.constants.extend(enumerators.map(|index| tokens[index].text));
    }

    /// Adds the scalar types and constants that a declaration outside all functions makes.
    fn add_scalars(&mut self, tokens: &[Token<'a>], mut range: Range<usize>) {
        if let [using, name, equals, ref kind @ ..] = tokens[range.clone()]
            && (using.text, equals.text) == ("using", "=")
            && kind.iter().all(|token| self.is_scalar_word(token.text))
        {
            self.scalar_aliases.insert(name.text);
        }
        let is_typedef = tokens[range.start].text == "typedef";
        while !range.is_empty() && is_one_of(tokens[range.start].text, "typedef static inline") {
            range.start += 1;
        }
        for variable in syntax::variables(tokens, range).into_iter().flatten() {
            let (name, is_scalar) = (tokens[variable.name].text, self.is_scalar(tokens, &variable));
            if is_scalar && is_typedef {
                self.scalar_aliases.insert(name);
            } else if is_scalar && variable.is_const(tokens) {
                self.constants.insert(name);
            }
        }
    }

    pub fn is_scalar_word(&self, word: &str) -> bool {
        is_scalar_keyword(word) || self.scalar_aliases.contains(word)
    }

    /// Whether a variable seems to be a number or a pointer. One of type `auto` does.
    pub fn is_scalar(&self, tokens: &[Token<'_>], variable: &Variable) -> bool {
        let is_spelt_so = tokens[variable.specifiers.clone()].iter().all(|token| self.is_scalar_word(token.text));
        variable.extents.is_empty() && (is_spelt_so || variable.is_pointer(tokens))
    }

    pub fn may_be_scalar_type(&self, word: &str) -> bool {
        is_scalar_keyword(word) || is_one_of(word, OTHER_TYPE_WORDS) || is_reserved(word) || self.aliases.contains(word)
    }

    pub fn may_be_class(&self, word: &str) -> bool {
        self.classes.contains(word)
            || word.strip_suffix(['2', '3', '4']).is_some_and(|stem| is_one_of(stem, VECTOR_STEMS))
    }

    pub fn may_be_type(&self, word: &str) -> bool {
        self.may_be_scalar_type(word) || self.may_be_class(word)
    }

    /// Whether the word before a `(` surely makes that a call or a function's parameters.
    pub fn names_a_function(&self, token: Token<'_>) -> bool {
        const BUILT_IN_TYPES: [&str; 6] = ["__int", "__uint", "__float", "__typeof", "__attribute", "__restrict"];
        // The prelude's functions start with underscores too.
        let is_intrinsic = token.text.starts_with("__")
            && !self.aliases.contains(token.text)
            && !self.classes.contains(token.text)
            && (token.text.contains("_as_") || !BUILT_IN_TYPES.iter().any(|start| token.text.starts_with(start)));
        token.is_word() && !is_one_of(token.text, syntax::KEYWORDS) && (is_intrinsic || !self.may_be_type(token.text))
    }

    /// Whether an operand surely ends at `index`, so that a `*` or an `&` after it has two operands.
    pub fn ends_operand(&self, tokens: &[Token<'_>], index: usize) -> bool {
        let Some(token) = tokens.get(index) else { return false };
        match token.text {
            // Two brackets may end an attribute.
            "]" => text_at(tokens, index.wrapping_sub(1)) != "]",
            ")" => token.opener.is_some_and(|open| {
                let before = text_at(tokens, open.wrapping_sub(1));
                let is_call = before == "sizeof" || (open > 0 && self.names_a_function(tokens[open - 1]));
                // A cast starts with a type, which may be in a namespace.
                let first = tokens[open + 1];
                let holds_value = is_one_of(first.text, "( - ! ~ * sizeof")
                    || (self.is_value(first) && text_at(tokens, open + 2) != "::");
                !ATTRIBUTES.contains(&before) && (is_call || holds_value)
            }),
            _ => self.is_value(*token) || (token.is_word() && text_at(tokens, index.wrapping_sub(1)) == "."),
        }
    }

    /// Whether a token is a number, or a name that is no type's.
    fn is_value(&self, token: Token<'_>) -> bool {
        let is_name = token.is_word() && !self.may_be_type(token.text) && !is_one_of(token.text, syntax::KEYWORDS);
        is_name || token.text.starts_with(|first: char| first.is_ascii_digit() || first == '\'')
    }
}
