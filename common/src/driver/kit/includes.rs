//! Which files a compilation may read besides its source. Where the text leaves doubt, it may read more.

use std::fmt::Write;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// What a compilation may read. Each kind takes in those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Includes {
    /// No file.
    Nothing,
    /// Headers on the compiler's own search path, as by `#include <name>`.
    SearchPath,
    /// Any header.
    AnyHeader,
    /// Files that the preprocessor does not see, such as those of the assembler or the linker.
    AnyFile,
}

impl Includes {
    /// What this source may read with these options.
    pub fn of(source: &str, options: &[&str]) -> Self {
        let text = join_lines(source).replace("%:", "#");
        let mentions = |words: &[&str]| words.iter().any(|word| text.contains(word));
        if mentions(&[".incbin", ".include"]) {
            return Self::AnyFile;
        }
        // The last two are trigraphs, which can spell a directive.
        let least = if mentions(&["__has_inc", "__has_embed", "??=", "??/"]) { Self::AnyHeader } else { Self::Nothing };
        let directives = text.split('#').skip(1).map(Self::of_directive);
        // The word after one of these is its value, and no file to compile.
        let is_value =
            |index: usize| index > 0 && ["-D", "-U", "-I", "-include", "-arch"].contains(&options[index - 1]);
        let options = (0..options.len()).filter(|&index| !is_value(index)).map(|index| Self::of_option(options[index]));
        directives.chain(options).fold(least, Self::max)
    }

    /// `text` is what follows a `#`.
    fn of_directive(text: &str) -> Self {
        let text = text.trim_start();
        let name = text.strip_prefix("include").and_then(|rest| rest.trim_start().strip_prefix('<')?.split_once('>'));
        if name.is_some_and(|(name, _)| !name.starts_with('/') && !name.contains("..")) {
            Self::SearchPath
        } else if ["include", "import", "embed", "/*"].iter().any(|start| text.starts_with(start)) {
            Self::AnyHeader
        } else {
            Self::Nothing
        }
    }

    fn of_option(option: &str) -> Self {
        const OF_HEADERS: [&str; 5] = ["-I", "-i", "--include", "--pre-include", "-pre-include"];
        const OF_FILES: &str = "-B -L -l -T -X -Wa, -Wl, -Wp, -specs --specs --sysroot --config -optf --options-file \
            -fplugin -fpass-plugin -fprofile -fauto-profile -fmodule -mlink -pch --pch -use-pch --use-pch --rocm --hip-";
        if OF_HEADERS.iter().any(|start| option.starts_with(start)) {
            Self::AnyHeader
        } else if option == "-lineinfo" {
            Self::Nothing
        } else if !option.starts_with('-') || OF_FILES.split_whitespace().any(|start| option.starts_with(start)) {
            Self::AnyFile
        } else {
            Self::Nothing
        }
    }
}

/// Joins each line that ends in a backslash to the next, as compilers do first.
fn join_lines(source: &str) -> String {
    source.split_inclusive('\n').map(|line| line.trim_end().strip_suffix('\\').unwrap_or(line)).collect()
}

/// Text that changes whenever a file under the folder does.
pub fn folder_identity(folder: &Path) -> String {
    /// Ends a loop of links.
    const MAX_DEPTH: usize = 12;
    let (mut identity, mut folders) = (String::new(), vec![(folder.to_owned(), 0)]);
    while let Some((folder, depth)) = folders.pop() {
        for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
            let Ok(file) = fs::metadata(&path) else { continue };
            if !file.is_dir() {
                _ = writeln!(identity, "{path:?} {} {}.{}", file.len(), file.ctime(), file.ctime_nsec());
            } else if depth < MAX_DEPTH {
                folders.push((path, depth + 1));
            }
        }
    }
    identity
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::Includes::{self, *};
    use super::*;

    #[test]
    fn a_directive_is_found_however_it_is_spelt() {
        for (source, includes) in [
            ("#define S(x) #x\n// It is important to include this.\n#pragma unroll\n", Nothing),
            ("\u{feff}#include <cstdint>\r\n", SearchPath),
            ("/* a */ %: include<a/b.h>", SearchPath),
            ("#inc\\ \r\nlude \\\n<a.h>", SearchPath),
            (" # include \"mine.h\"\n", AnyHeader),
            ("#include </etc/mine.h>", AnyHeader),
            ("#include <a/../../mine.h>", AnyHeader),
            ("#define NAME <a.h>\n#include NAME", AnyHeader),
            ("# /* # */ include <a.h>", AnyHeader),
            ("#include_next <a.h>", AnyHeader),
            ("#import <a.h>", AnyHeader),
            ("#if __has_include(<a.h>)\n#endif", AnyHeader),
            ("asm(\".incbin \\\"table\\\"\");", AnyFile),
        ] {
            assert_eq!(Includes::of(source, &[]), includes, "{source}");
        }
    }

    #[test]
    fn options_may_name_files() {
        for (options, includes) in [
            ("-DN=1 -D M=2 -O3 -lineinfo -Wall --use_fast_math -arch=sm_90", Nothing),
            ("-Iheaders", AnyHeader),
            ("--pre-include=mine.h", AnyHeader),
            ("@options", AnyFile),
            ("other.o", AnyFile),
            ("-Wp,-include,mine.h", AnyFile),
        ] {
            assert_eq!(Includes::of("", &options.split(' ').collect::<Vec<_>>()), includes, "{options}");
        }
    }

    #[test]
    fn a_folders_identity_follows_its_files() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("inner")).unwrap();
        let [first, second] = ["1", "22"].map(|text| {
            fs::write(folder.path().join("inner/a.h"), text).unwrap();
            folder_identity(folder.path())
        });
        assert_ne!(first, second);
        assert_eq!(second, folder_identity(folder.path()));
    }
}
