//! Lifts the range check at the top of a kernel out of the loop over work-items.
//!
//! With `if (i < n)` inside, the loop vectorises only with masks, which are slow or missing on most
//! processors. So the check becomes a function of its own, and the rest runs where it passes.

use super::items::Item;
use super::purity::{Depends, Name, Purity};
use super::syntax::{self, Form};
use super::{Checks, Output};

/// Rewrites a kernel with no barrier to run once for each group. On `None` the output is as it was.
pub fn lift<'a>(output: &mut Output<'a>, kernel: &Item, purity: Purity<'a>) -> Option<()> {
    let tokens = output.tokens;
    let body = syntax::statement(&tokens[..kernel.tokens.end], kernel.body?)?;
    let Form::Block(statements) = &body.form else { return None };
    let mut checks = Checks::new();
    let parameters = syntax::parameters(tokens, kernel.name?)?;
    let mut names: Vec<_> = parameters.iter().map(|parameter| purity.parameter(parameter, &mut checks)).collect();
    let (mut predicate, mut conditions) = (String::new(), Vec::new());
    for statement in statements {
        let range = statement.tokens.clone();
        match &statement.form {
            Form::Simple => {
                let Some(variables) = syntax::variables(tokens, range.start..range.end - 1) else { break };
                let mut is_pure = true;
                for variable in variables {
                    let specifiers = &tokens[variable.specifiers.clone()];
                    is_pure &= specifiers.iter().all(|token| purity.declared.is_scalar_word(token.text))
                        && purity.is_scalar(&variable, &mut checks)
                        && purity.dependence(variable.value, &names, &[], &mut checks) != Depends::OnAnything;
                    names.push(Name { text: tokens[variable.name].text, depends: Depends::OnItem, is_scalar: true });
                }
                if !is_pure {
                    break;
                }
                predicate += &format!("[[maybe_unused]] {}", output.join(range));
            }
            Form::Control { header, branches } if tokens[range.start].text == "if" && branches.len() == 1 => {
                let words = tokens[branches[0].tokens.clone()].iter().map(|token| token.text);
                let returns = words.filter(|word| !matches!(*word, "{" | "}")).eq(["return", ";"]);
                let is_last = range.end + 1 == body.tokens.end;
                if !(returns || is_last)
                    || purity.dependence(header.clone(), &names, &[], &mut checks) == Depends::OnAnything
                {
                    break;
                }
                predicate += &format!("if (bool(({})) == {returns}) return false;", output.join(header.clone()));
                conditions.push((header.clone(), !returns));
            }
            _ => break,
        }
    }
    conditions.first()?;
    for (header, outcome) in conditions {
        output.append(header.start - 1, "(void)sizeof(");
        output.append(header.end - 1, &format!("), {outcome}"));
    }
    output.assert(body.tokens.start, &checks);
    output
        .append(body.tokens.start, &format!(" __urox::in_range([=] {{ {predicate} return true; }}, [=]() mutable {{"));
    output.append(body.tokens.end - 1, "); }");
    Some(())
}
