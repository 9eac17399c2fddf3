//! Asks whichever `libcuda.so.1` it finds how it behaves, and compares the answers with `answers.txt`.
//!
//! That table is a real card's, and CI holds the stand-in to it. No question provokes a fault.
//! With `--print`, the answers are printed as a new table.
#![allow(unsafe_code, reason = "it calls the driver directly")]

#[macro_use]
mod card;
mod calls;
mod rules;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::process::ExitCode;

use card::Card;

/// The table, and how the answers so far compare with it.
struct Sheet {
    unasked: BTreeMap<&'static str, &'static str>,
    prints_all: bool,
    agreed: usize,
    disagreed: usize,
}

impl Sheet {
    fn expects(&self, question: &str, answer: &str) -> bool {
        self.unasked.get(question) == Some(&answer)
    }

    fn answer(&mut self, question: &str, answer: impl Display) {
        let (expected, answer) = (self.unasked.remove(question), answer.to_string());
        if self.prints_all {
            println!("{question}: {answer}");
        } else if expected == Some(&answer) {
            self.agreed += 1;
        } else {
            println!("{question}\n    this driver: {answer}\n    the table:   {}", expected.unwrap_or("nothing"));
            self.disagreed += 1;
        }
    }
}

fn main() -> ExitCode {
    let prints_all = match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => false,
        [flag] if flag == "--print" => true,
        _ => {
            eprintln!("usage: urox-cuda-questions [--print]");
            return ExitCode::from(2);
        }
    };
    let table = include_str!("answers.txt").lines().filter(|line| !line.starts_with('#'));
    let unasked = table.filter_map(|line| line.split_once(": ")).collect();
    let (card, mut sheet) = (Card::open(), Sheet { unasked, prints_all, agreed: 0, disagreed: 0 });
    println!("# {}", card.describe());
    calls::ask(&card, &mut sheet);
    rules::ask(&card, &mut sheet);
    if prints_all {
        return ExitCode::SUCCESS;
    }
    sheet.unasked.keys().for_each(|question| println!("{question}\n    was not asked"));
    let disagreed = sheet.disagreed + sheet.unasked.len();
    println!("{} answers agree, {disagreed} disagree", sheet.agreed);
    ExitCode::from(u8::from(disagreed > 0))
}
