//! The page of each rule, for the terminal and for docs/rules.md.

mod commands;

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use quotum_plan::{Chapter, Rule};

pub use commands::write_command_reference;

const BOLD: Style = Style::new().bold();

pub fn write_list(out: &mut dyn Write) -> io::Result<()> {
    let width = Rule::ALL.iter().map(|rule| rule.id().len()).max().unwrap_or(0);
    for Chapter { title, rules } in Rule::CHAPTERS {
        writeln!(out, "{BOLD}{title}{BOLD:#}")?;
        for rule in *rules {
            writeln!(out, "  {:width$}  {:7}  {}", rule.id(), rule.severity().as_str(), rule.summary())?;
        }
        writeln!(out)?;
    }
    writeln!(out, "`quotum explain RULE` says more about one.")
}

pub fn write_page(rule: Rule, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{BOLD}{}{BOLD:#} ({}): {}.\n", rule.id(), rule.severity().as_str(), rule.summary())?;

    let (mut is_example, mut has_example) = (false, false);
    for line in rule.page().lines() {
        if line.starts_with("```") {
            is_example = !is_example;
            if line == "```diff" && !std::mem::replace(&mut has_example, true) {
                writeln!(out, "{BOLD}Example{BOLD:#} (reported with the - lines, mended with the + lines)\n")?;
            }
            continue;
        }
        match (is_example, line.as_bytes().first()) {
            (true, Some(sign @ (b'-' | b'+'))) => {
                let style = if *sign == b'-' { AnsiColor::Red } else { AnsiColor::Green }.on_default();
                writeln!(out, "    {style}{line}{style:#}")
            }
            (true, _) => writeln!(out, "    {line}"),
            (false, _) => match line.strip_prefix("**").and_then(|rest| rest.split_once("**")) {
                Some((lead, rest)) => writeln!(out, "{BOLD}{lead}{BOLD:#}{rest}"),
                None => writeln!(out, "{line}"),
            },
        }?;
    }
    let id = rule.id();
    writeln!(out, "\n{BOLD}To silence it,{BOLD:#} annotate an object with `quotum/ignore: {id}`,")?;
    writeln!(out, "or set `{id} = \"off\"` under `[rules]` in quotum.toml.")
}

pub fn write_rule_reference(out: &mut dyn Write) -> io::Result<()> {
    writeln!(
        out,
        "<!-- Made by `quotum explain --reference rules`. -->\n\n# Rules\n\n\
         Every finding of `quotum check` has one of these rules, and `quotum explain RULE` prints its page. An error means\n\
         that applying the input is refused or stuck. A warning is about what lies ahead, could not be counted, or does not\n\
         do what its author meant. A note is a matter of taste. [Configuration](configuration.md) tells how to change a\n\
         level, and how to silence a rule on one object.\n\n\
         Each example is reported with its `-` lines, and mended with its `+` lines. A `state.yaml` is passed with `--state`.\n\n\
         | Rule | Level | Finds |\n| --- | --- | --- |"
    )?;
    for rule in Rule::ALL {
        writeln!(out, "| [`{0}`](#{0}) | {1} | {2} |", rule.id(), rule.severity().as_str(), rule.summary())?;
    }
    for Chapter { title, rules } in Rule::CHAPTERS {
        writeln!(out, "\n## {title}")?;
        for rule in *rules {
            let (id, summary, severity) = (rule.id(), rule.summary(), rule.severity().as_str());
            writeln!(out, "\n### {id}\n\n{summary} ({severity}).\n\n{}", rule.page())?;
        }
    }
    Ok(())
}
