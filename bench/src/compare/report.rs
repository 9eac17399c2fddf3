//! The tables of a comparison, in Markdown.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::results::Results;
use super::{CONTENDERS, chart, targets};

const BEGIN: &str = "<!-- urox-bench report: begin -->\n";
const END: &str = "<!-- urox-bench report: end -->";

#[derive(clap::Args)]
pub struct Options {
    /// The JSON of a comparison
    json: PathBuf,
    /// The page, whose marked part is replaced. The chart goes beside it, as an SVG of its name
    page: PathBuf,
}

pub fn run(Options { json, page }: &Options) -> Result<()> {
    let read =
        |path: &PathBuf| fs::read_to_string(path).with_context(|| format!("{} could not be read", path.display()));
    let results =
        Results::from_json(&read(json)?).with_context(|| format!("{} is not a comparison", json.display()))?;
    let text = read(page)?;
    let parts = text.split_once(BEGIN).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    let (before, after) = parts.with_context(|| format!("{} lacks the marks {BEGIN:?} and {END:?}", page.display()))?;
    fs::write(page, [before, BEGIN, &tables(&results), END, after].concat())?;
    Ok(fs::write(page.with_extension("svg"), chart::draw(&results))?)
}

pub(super) fn tables(results: &Results) -> String {
    let (device, driver, passes) = (&results.device, &results.driver, results.passes());
    let method = format!("{device}, {driver}. Each figure is the median of {passes} passes, with half their range.\n");
    let [sycl, native] = [true, false].map(|is_sycl| {
        let names = CONTENDERS
            .iter()
            .filter(|contender| contender.runtime.is_none() == is_sycl)
            .map(|contender| contender.name);
        figures(results, &names.collect::<Vec<_>>())
    });
    format!("{method}\n### Through SYCL\n\n{sycl}\n### Without SYCL\n\n{native}\n### Targets\n\n{}", verdicts(results))
}

fn figures(results: &Results, contenders: &[&str]) -> String {
    let mut table =
        format!("| Case | Unit | {} |\n|---|---|{}\n", contenders.join(" | "), "---:|".repeat(contenders.len()));
    for case in results.cases() {
        let row: Vec<_> = contenders.iter().map(|contender| results.get(contender, case)).collect();
        let Some(any) = row.iter().flatten().next() else { continue };
        let cells = row.iter().map(|series| {
            series.map_or("not run".into(), |series| {
                format!("{} ±{:.0}%", rounded(series.median()), series.spread() * 100.0)
            })
        });
        table += &format!("| {case} | {} | {} |\n", any.unit, cells.collect::<Vec<_>>().join(" | "));
    }
    table
}

fn verdicts(results: &Results) -> String {
    let mut table = String::from("| Case | Ratio of | Measured | Target | |\n|---|---|---:|---|---|\n");
    for (case, contender, to, bound) in targets::all() {
        let noise =
            [contender, to].iter().filter_map(|name| results.get(name, case)).map(|series| series.spread()).sum();
        let (measured, verdict) = match results.ratio(case, contender, to) {
            Some(ratio) => (rounded(ratio), if bound.is_met(ratio, noise) { "met" } else { "**missed**" }),
            None => (String::new(), "not run"),
        };
        table += &format!("| {case} | {contender} / {to} | {measured} | {bound} | {verdict} |\n");
    }
    table
}

/// Three significant digits, or all of a large number's whole ones.
pub(super) fn rounded(value: f64) -> String {
    format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 5.0) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_is_met_missed_or_not_run() {
        let mut results = Results::new("card", "1.0");
        results.add("sycl", "launch_event 3.0 us\nfill_8_bytes 1000 GB/s\nscratch_step 1 us");
        results.add("sycl-peer", "launch_event 5.0 us\nfill_8_bytes 10 GB/s");
        let table = verdicts(&results);
        assert!(table.contains("| launch_event | sycl / sycl-peer | 0.600 | at most 0.65 | met |"));
        assert!(table.contains("| fill_8_bytes | sycl / sycl-peer | 100 | at least 180 | **missed** |"));
        assert!(table.contains("| scratch_step | sycl / sycl-peer |  | at most 0.25 | not run |"));
    }
}
