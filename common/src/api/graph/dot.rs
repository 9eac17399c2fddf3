//! A graph as text.

use std::fmt::Write;

use super::Graph;
use crate::Result;

impl Graph {
    /// Its commands and their order, in Graphviz's DOT language.
    pub fn to_dot(&self) -> Result<String> {
        let mut text = format!("digraph urox_{} {{\n", self.id);
        for (index, command) in self.lock()?.commands.iter().enumerate() {
            let label = command.launch.as_ref().map_or(command.name, |launch| launch.kernel.name());
            _ = writeln!(text, "  {index} [label=\"{}\"];", label.escape_debug());
            command.after.iter().for_each(|earlier| _ = writeln!(text, "  {} -> {index};", earlier.0));
        }
        Ok(text + "}\n")
    }
}
