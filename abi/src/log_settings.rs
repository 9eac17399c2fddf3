//! Upstream's `UR_LOG_<ADAPTER>` variables, such as `level:info;output:file,ur.log;flush:info`.

use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;

use urox_common::log::{self, Level};
use urox_common::{Result, error, settings};

#[derive(Debug, PartialEq, Eq)]
enum Output {
    Stderr,
    Stdout,
    File(String),
}

/// Obeys the first of these variables that is set, unless `UROX_LOG` is.
pub(crate) fn obey<'a>(mut variables: impl Iterator<Item = &'a str>) {
    let read = |text: &str| {
        let (level, output) = parse(text)?;
        let file = open(&output).map_err(|cause| error!(Io, "its output could not be opened: {cause}"))?;
        Ok((level, file))
    };
    log::set_fallback(|| variables.find_map(|name| settings::read(name, read)));
}

fn open(output: &Output) -> std::io::Result<Option<File>> {
    Ok(match output {
        Output::Stderr => None,
        Output::Stdout => Some(std::io::stdout().as_fd().try_clone_to_owned()?.into()),
        // It starts empty, as upstream's does. Appending keeps the lines of several ranks whole.
        Output::File(path) => {
            Some(File::options().write(true).create(true).truncate(true).custom_flags(libc::O_APPEND).open(path)?)
        }
    })
}

fn parse(text: &str) -> Result<(Level, Output)> {
    let (mut level, mut output) = (Level::Warn, Output::Stderr);
    for part in unquote(text).split(';').filter(|part| !part.trim().is_empty()) {
        let (key, value) = part.split_once([':', '=']).unwrap_or(("level", part));
        match key.trim().to_ascii_lowercase().as_str() {
            "level" => level = parse_level(value)?,
            "output" => output = parse_output(value)?,
            // Every line is written at once, and none names a source file.
            "flush" => _ = parse_level(value)?,
            "fileline" => {}
            other => return Err(error!(InvalidValue, "{other:?} is not level, output, flush or fileline")),
        }
    }
    Ok((level, output))
}

fn parse_level(text: &str) -> Result<Level> {
    match unquote(text).to_ascii_lowercase().as_str() {
        "debug" => Ok(Level::Debug),
        "info" => Ok(Level::Info),
        "warning" | "warn" => Ok(Level::Warn),
        "error" => Ok(Level::Error),
        "quiet" | "off" => Ok(Level::Off),
        other => Err(error!(InvalidValue, "{other:?} is not debug, info, warning, error or quiet")),
    }
}

fn parse_output(text: &str) -> Result<Output> {
    let (kind, path) = text.split_once(',').unwrap_or((text, ""));
    match (unquote(kind).to_ascii_lowercase().as_str(), unquote(path)) {
        ("stderr", "") => Ok(Output::Stderr),
        ("stdout", "") => Ok(Output::Stdout),
        ("file", path) if !path.is_empty() => Ok(Output::File(path.to_owned())),
        _ => Err(error!(InvalidValue, "the output {text:?} is not stderr, stdout or file,PATH")),
    }
}

/// Quotes stay in a value that comes from a container's or an editor's list of variables.
fn unquote(text: &str) -> &str {
    let text = text.trim();
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_reads_as_people_type_it() {
        for text in ["level:info", "info", " Level : INFO ;\r", "\"level:info;flush:debug\"", "fileline:1;level=info"] {
            assert_eq!(parse(text).unwrap(), (Level::Info, Output::Stderr), "{text}");
        }
        assert_eq!(parse("output:stdout;level:quiet").unwrap(), (Level::Off, Output::Stdout));
        assert_eq!(parse("output:file,'My Logs/a:b,c'").unwrap(), (Level::Warn, Output::File("My Logs/a:b,c".into())));
    }

    #[test]
    fn a_bad_part_is_named() {
        for (text, part) in [("level:loud", "loud"), ("lvl:info", "lvl"), ("output:file", "file"), ("flush:2", "2")] {
            assert!(parse(text).unwrap_err().message().contains(&format!("{part:?}")), "{text}");
        }
    }
}
