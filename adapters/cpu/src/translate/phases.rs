//! Cuts a kernel at its barriers into phases, each a loop over the work-items that can vectorise.
//!
//! The kernel then runs once for each work-group. A barrier must be reached by all work-items or
//! none, so the loops and branches around it run once too.
//!
//! Every variable that is in scope at a barrier is stored in an array with an element for each
//! work-item, unless it is a scalar for which a cheaper [`Home`] is proved safe. The proof works on
//! tokens. What those cannot show (a type, or that no `break` leaves a phase) is worded so that the
//! C++ compiler checks it. If either refuses, the kernel runs on fibers.

use std::collections::HashSet;
use std::ops::Range;

use super::declarations::is_one_of;
use super::items::{ATTRIBUTES, BARRIERS, Item};
use super::purity::{Depends, Name, Purity};
use super::syntax::{self, ASSIGNMENTS, Form, Statement, Variable};
use super::tokens::{Token, outer, text_at};
use super::uses::{References, Use};
use super::{Checks, Output, declared_names};

/// Words that would notice that a variable has moved, or that a phase has a frame of its own.
const NOTICE_THE_CUT: &str = "decltype __decltype typeof __typeof __typeof__ alloca __builtin_alloca \
    __builtin_alloca_with_align __builtin_frame_address";
/// Words of a declaration whose variable is not an ordinary one on the stack.
const OTHER_STORAGE: &str = "static extern typedef volatile thread_local __thread register";

/// Where a variable lives.
#[derive(PartialEq)]
enum Home {
    /// Once for the group, since it has one value for all work-items and never changes.
    Uniform,
    /// Anew in each phase, since it follows from `threadIdx`, never changes, and has no address taken.
    Recomputed,
    /// Where it was, since no later phase names it, and it has no address taken.
    InPhase,
    /// In an array.
    Stored,
}

#[derive(Clone, Default)]
struct Scope<'a> {
    names: Vec<Name<'a>>,
    /// Those of `names` that exist only within phases.
    per_item: HashSet<&'a str>,
    /// What brings those into a phase.
    preamble: String,
    /// The words of the preamble, which no later declaration may hide.
    repeated: HashSet<&'a str>,
    /// Phases capture these constants by reference, since their addresses may be kept.
    captures: String,
}

/// The phase that is being rewritten.
struct Phase {
    tokens: Range<usize>,
    /// The end of the block that holds it.
    scope_end: usize,
    /// Declarations that move before it.
    hoisted: String,
}

struct Cutter<'a, 'b> {
    output: &'b mut Output<'a>,
    tokens: &'a [Token<'a>],
    purity: Purity<'a>,
    references: References<'a>,
    checks: Checks,
}

/// Rewrites a kernel whose barriers all stand in its own body. On `None` the output is spoilt.
pub fn cut<'a>(output: &mut Output<'a>, kernel: &Item, purity: Purity<'a>, references: &References<'a>) -> Option<()> {
    let tokens = output.tokens;
    let body = syntax::statement(&tokens[..kernel.tokens.end], kernel.body?)?;
    let Form::Block(statements) = &body.form else { return None };
    let mut cutter =
        Cutter { output, tokens, purity, references: references.with_kernel(kernel), checks: Checks::new() };

    // A `return` only ends a phase, which is right in the last one alone.
    let last_phase = statements.iter().rfind(|statement| cutter.has_barrier(statement))?.tokens.end;
    if cutter.has(body.tokens.start..last_phase, "return") || cutter.has(body.tokens.clone(), NOTICE_THE_CUT) {
        return None;
    }
    let (mut scope, mut copies) = (Scope::default(), String::new());
    for parameter in syntax::parameters(tokens, kernel.name?)? {
        copies += &cutter.add_parameter(&parameter, body.tokens.clone(), &mut scope)?;
    }
    cutter.output.append(body.tokens.start, &copies);
    cutter.sequence(statements, scope)?;
    // A name in a check means what it does at the top of the kernel.
    let opening = cutter.output.texts[body.tokens.start].to_mut().split_off(tokens[body.tokens.start].spelling.len());
    cutter.output.assert(body.tokens.start, &cutter.checks);
    cutter.output.append(body.tokens.start, &opening);
    Some(())
}

impl<'a> Cutter<'a, '_> {
    fn has(&self, range: Range<usize>, words: &str) -> bool {
        self.tokens[range].iter().any(|token| is_one_of(token.text, words))
    }

    fn has_barrier(&self, statement: &Statement) -> bool {
        self.tokens[statement.tokens.clone()].iter().any(|token| BARRIERS.contains(&token.text))
    }

    /// Returns the code that gives each work-item its own copy, if they cannot share the parameter.
    fn add_parameter(&mut self, parameter: &Variable, body: Range<usize>, scope: &mut Scope<'a>) -> Option<String> {
        let mut name = self.purity.parameter(parameter, &mut self.checks);
        let (text, mut checks) = (name.text, Checks::new());
        let is_const = parameter.extents.is_empty()
            && parameter.is_const(self.tokens)
            && (name.is_scalar || !self.purity.declared.has_mutable);
        let used = match (name.is_scalar, is_const) {
            (true, _) => self.references.use_of_scalar(text, body),
            (false, true) => Use::Unknown,
            (false, false) => self.references.use_of_struct(text, body, &mut checks),
        };
        let mut copy = String::new();
        match used {
            Use::Read => self.checks.append(&mut checks),
            _ if is_const => scope.captures += &format!(", &{text}"),
            Use::Written => return None,
            Use::Unknown => {
                let id = parameter.name;
                copy = format!(" typedef decltype({text}) __type{id}; {}", Self::store(text, id, scope));
                copy +=
                    &format!("__urox::phase([=](size_t __item) {{ __urox::assign(__all{id}.of[__item], {text}); }});");
                name.depends = Depends::OnAnything;
            }
        }
        scope.names.push(name);
        Some(copy)
    }

    fn sequence(&mut self, statements: &[Statement], mut scope: Scope<'a>) -> Option<()> {
        let mut rest = statements;
        while !rest.is_empty() {
            let (phase, after) =
                rest.split_at(rest.iter().take_while(|statement| !self.has_barrier(statement)).count());
            if !phase.is_empty() {
                self.phase(phase, rest.last()?.tokens.end, &mut scope)?;
            }
            let Some((with_barrier, after)) = after.split_first() else { break };
            self.for_group(with_barrier, scope.clone())?;
            rest = after;
        }
        Some(())
    }

    /// Rewrites a statement that holds a barrier to run once for the group.
    fn for_group(&mut self, statement: &Statement, mut scope: Scope<'a>) -> Option<()> {
        let tokens = self.tokens;
        let Range { start, end } = statement.tokens;
        match &statement.form {
            Form::Simple => {
                tokens[start..end].iter().map(|token| token.text).eq(["__syncthreads", "(", ")", ";"]).then_some(())?;
                self.output.texts[start..end - 1].fill("".into());
            }
            Form::Block(statements) => self.sequence(statements, scope)?,
            Form::Control { .. } if tokens[start].text == "switch" => return None,
            Form::Control { header, branches } => {
                let mut counters = Vec::new();
                if tokens[start].text == "for" {
                    let first_part = header.start..header.clone().find(|&index| tokens[index].text == ";")?;
                    for counter in syntax::variables(tokens, first_part)? {
                        let text = tokens[counter.name].text;
                        let is_only_read = self.references.use_of_scalar(text, header.end..end) == Use::Read;
                        let is_new = self.is_new(&counter, header.start, &scope);
                        (is_only_read && is_new && self.purity.is_scalar(&counter, &mut self.checks)).then_some(())?;
                        scope.names.push(Name { text, depends: Depends::OnGroup, is_scalar: true });
                        counters.push(text);
                    }
                }
                let depends = self.purity.dependence(header.clone(), &scope.names, &counters, &mut self.checks);
                (depends == Depends::OnGroup).then_some(())?;
                for branch in branches {
                    self.sequence(std::slice::from_ref(branch), scope.clone())?;
                }
            }
        }
        Some(())
    }

    /// Wraps statements with no barrier in a loop over the work-items.
    fn phase(&mut self, statements: &[Statement], scope_end: usize, scope: &mut Scope<'a>) -> Option<()> {
        let (start, end) = (statements.first()?.tokens.start, statements.last()?.tokens.end);
        let (mut phase, preamble) =
            (Phase { tokens: start..end, scope_end, hoisted: String::new() }, scope.preamble.clone());
        // Nothing that the last phase of a scope declares is seen again.
        for statement in statements.iter().filter(|statement| end < scope_end && matches!(statement.form, Form::Simple))
        {
            let range = statement.tokens.clone();
            if !self.is_expression(range.start) {
                let text = self.declaration(range.clone(), &mut phase, scope)?;
                self.output.texts[range.clone()].fill("".into());
                self.output.texts[range.start] = text.into();
            }
        }
        let (hoisted, captures) = (phase.hoisted, &scope.captures);
        self.output
            .append(start - 1, &format!(" {hoisted} __urox::phase([={captures}](size_t __item) {{ {preamble} {{"));
        self.output.append(end - 1, " }});");
        Some(())
    }

    /// Whether the simple statement that starts here surely declares nothing.
    fn is_expression(&self, start: usize) -> bool {
        let (first, second) = (self.tokens[start], text_at(self.tokens, start + 1));
        if !first.is_word() {
            !matches!(first.text, "::" | "[")
        } else if second == "(" {
            self.purity.declared.names_a_function(first) || is_one_of(first.text, "asm static_assert")
        } else {
            // `auto [a, b]` declares, and so may a type before an attribute.
            let is_subscript =
                second == "[" && text_at(self.tokens, start + 2) != "[" && !is_one_of(first.text, "auto const");
            is_subscript || ASSIGNMENTS.contains(&second) || matches!(second, "." | "->" | "<<")
        }
    }

    /// Gives the variables of a statement their homes, and returns what stands in its place.
    fn declaration(&mut self, statement: Range<usize>, phase: &mut Phase, scope: &mut Scope<'a>) -> Option<String> {
        let tokens = &self.tokens[..statement.end];
        if outer(tokens, statement.start).any(|index| tokens[index].text == "__shared__") {
            return self.hoist_local_memory(statement, phase, scope).map(|()| String::new());
        }
        let mut text = String::new();
        for variable in syntax::variables(tokens, statement.start..statement.end - 1)? {
            let is_ordinary =
                [OTHER_STORAGE, syntax::KEYWORDS].iter().all(|words| !self.has(variable.specifiers.clone(), words));
            let is_movable =
                [&variable.specifiers, &variable.extents].iter().all(|&part| self.is_movable(part.clone(), scope));
            (is_ordinary && is_movable && self.is_new(&variable, phase.tokens.start, scope)).then_some(())?;
            text += &self.declare(&variable, phase, scope)?;
        }
        Some(text)
    }

    fn hoist_local_memory(&mut self, statement: Range<usize>, phase: &mut Phase, scope: &mut Scope<'a>) -> Option<()> {
        let tokens = &self.tokens[..statement.end];
        let is_plain = |index: usize| match tokens[index].text {
            "(" => ATTRIBUTES.contains(&tokens[index - 1].text),
            text => !matches!(text, "=" | "{"),
        };
        (outer(tokens, statement.start).all(is_plain) && self.is_movable(statement.clone(), scope)).then_some(())?;
        for name in declared_names(tokens, statement.start) {
            self.is_unused(tokens[name].text, phase.tokens.start..name, scope).then_some(())?;
            scope.names.push(Name { text: tokens[name].text, depends: Depends::OnAnything, is_scalar: false });
        }
        phase.hoisted += &self.output.join(statement);
        Some(())
    }

    /// Gives a variable its home, and returns what stands in place of its declaration.
    fn declare(&mut self, variable: &Variable, phase: &mut Phase, scope: &mut Scope<'a>) -> Option<String> {
        let tokens = self.tokens;
        let (name, id) = (tokens[variable.name].text, variable.name);
        let is_scalar = self.purity.is_scalar(variable, &mut self.checks);
        let used = self.references.use_of_scalar(name, variable.value.end..phase.scope_end);
        let home = if is_scalar { self.home_of_scalar(variable, used, phase, scope) } else { Home::Stored };

        let kind = self.output.join(variable.specifiers.clone()) + " " + &self.output.join(variable.pointers.clone());
        let value = self.output.join(variable.value.clone());
        let initialiser = if value.is_empty() { value } else { format!("= {value}") };
        // The compiler then confirms that nothing changes it.
        let qualifier = if variable.is_const(tokens) { "" } else { "const" };
        let constant = format!("[[maybe_unused]] {kind} {qualifier} {name} {initialiser};");
        let confirm_scalar = format!("static_assert(__urox::is_scalar<decltype({name})>);");
        let depends = match home {
            Home::Uniform => Depends::OnGroup,
            Home::Recomputed => Depends::OnItem,
            Home::InPhase | Home::Stored => Depends::OnAnything,
        };
        scope.names.push(Name { text: name, depends, is_scalar });
        if home != Home::Uniform {
            scope.per_item.insert(name);
        }
        Some(match home {
            Home::Uniform => {
                phase.hoisted += &format!("{constant} {confirm_scalar}");
                if used != Use::Read {
                    scope.captures += &format!(", &{name}");
                }
                String::new()
            }
            Home::Recomputed => {
                scope.preamble += &constant;
                let words = variable.specifiers.clone().chain(variable.value.clone());
                scope
                    .repeated
                    .extend(words.filter(|&index| tokens[index - 1].text != ".").map(|index| tokens[index].text));
                constant
            }
            Home::InPhase => format!("{kind} {name} {initialiser}; {confirm_scalar}"),
            Home::Stored => {
                // The first value is made elsewhere and copied, which a constructor could notice.
                let has_class = !variable.is_pointer(tokens)
                    && !tokens[variable.specifiers.clone()]
                        .iter()
                        .all(|token| self.purity.declared.is_scalar_word(token.text));
                (!(has_class && self.purity.declared.has_defaulted) || initialiser.is_empty()).then_some(())?;
                let extents = self.output.join(variable.extents.clone());
                phase.hoisted += &format!("typedef {kind} __type{id} {extents}; {}", Self::store(name, id, scope));
                let mut text = Self::element(name, id);
                if !initialiser.is_empty() {
                    text += &format!(
                        "{{ __type{id} __first {initialiser}; __urox::assign(__all{id}.of[__item], __first); }}"
                    );
                }
                text
            }
        })
    }

    fn home_of_scalar(&mut self, variable: &Variable, used: Use, phase: &Phase, scope: &Scope<'a>) -> Home {
        let (name, value) = (self.tokens[variable.name].text, variable.value.clone());
        if self.has(value.clone(), name) {
            return Home::Stored;
        }
        if self.has(variable.specifiers.clone(), "constexpr") && self.is_movable(value.clone(), scope) {
            return Home::Uniform;
        }
        let is_fixed = !value.is_empty() && (used == Use::Read || variable.is_const(self.tokens));
        // A division that moves before an `assert` may crash where the kernel would have trapped.
        let may_fail_early = self.purity.declared.may_trap
            && self.has(value.clone(), "/ %")
            && self.has(phase.tokens.start..variable.name, "(");
        let depends = match is_fixed {
            true => self.purity.dependence(value, &scope.names, &[], &mut self.checks),
            false => Depends::OnAnything,
        };
        match depends {
            Depends::OnGroup if !may_fail_early => Home::Uniform,
            Depends::OnGroup | Depends::OnItem if used == Use::Read => Home::Recomputed,
            _ if used != Use::Unknown && !self.has(phase.tokens.end..phase.scope_end, name) => Home::InPhase,
            _ => Home::Stored,
        }
    }

    /// Brings a stored variable into later phases, and returns the declaration of its array.
    fn store(name: &'a str, id: usize, scope: &mut Scope<'a>) -> String {
        scope.preamble += &Self::element(name, id);
        scope.per_item.insert(name);
        format!("static __thread __urox::PerItem<__type{id}> __all{id};")
    }

    fn element(name: &str, id: usize) -> String {
        format!("[[maybe_unused]] __type{id} &{name} = __all{id}.of[__item];")
    }

    /// Whether the tokens mean the same outside the phase.
    fn is_movable(&self, range: Range<usize>, scope: &Scope<'_>) -> bool {
        self.tokens[range].iter().all(|token| !scope.per_item.contains(token.text))
    }

    /// Whether a declaration can move up to `start` without changing what any name means.
    fn is_new(&self, variable: &Variable, start: usize, scope: &Scope<'_>) -> bool {
        self.is_unused(self.tokens[variable.name].text, start..variable.name, scope)
    }

    fn is_unused(&self, name: &str, earlier: Range<usize>, scope: &Scope<'_>) -> bool {
        let is_member = |index: usize| matches!(self.tokens[index - 1].text, "." | "->");
        let is_named = earlier.into_iter().any(|index| self.tokens[index].text == name && !is_member(index));
        !is_named && !scope.repeated.contains(name) && scope.names.iter().all(|known| known.text != name)
    }
}
