//! docs/cli.md, from the definitions that parse the command line.

use std::io::{self, Write};

use clap::{Arg, Command, CommandFactory};

use crate::Cli;

/// The heading of kubectl's connection flags, which many commands share.
const SHARED: &str = "Cluster";

pub fn write_command_reference(out: &mut dyn Write) -> io::Result<()> {
    let mut root = Cli::command().bin_name("quotum").disable_help_subcommand(true);
    root.build();
    writeln!(
        out,
        "<!-- Made by `quotum explain --reference cli`. -->\n\n# Command line\n\n\
         The exit code is 0 when all is well, 1 for findings, and 2 when the command could not run."
    )?;
    root.get_subcommands().try_for_each(|command| write_command(command, out))?;
    writeln!(out, "\n## Cluster flags\n\nThese work as in kubectl.")?;
    let reading = root.get_subcommands().find(|command| command.get_arguments().any(is_shared));
    write_table(reading.into_iter().flat_map(Command::get_arguments).filter(|arg| is_shared(arg)), out)
}

fn is_shared(arg: &Arg) -> bool {
    arg.get_help_heading() == Some(SHARED)
}

fn write_command(command: &Command, out: &mut dyn Write) -> io::Result<()> {
    if command.is_hide_set() {
        return Ok(());
    }
    let about = command.get_long_about().or(command.get_about()).map(ToString::to_string).unwrap_or_default();
    let usage = command.clone().render_usage().to_string();
    let name = command.get_bin_name().unwrap_or_default();
    writeln!(out, "\n## {name}\n\n{}\n\n```text\n{}\n```", escaped(&about), usage.trim_start_matches("Usage: "))?;
    write_table(command.get_arguments().filter(|arg| !is_shared(arg)), out)?;
    if command.get_arguments().any(is_shared) {
        writeln!(out, "\nIt also takes the [cluster flags](#cluster-flags).")?;
    }
    command.get_subcommands().try_for_each(|inner| write_command(inner, out))
}

fn write_table<'a>(args: impl Iterator<Item = &'a Arg>, out: &mut dyn Write) -> io::Result<()> {
    for (index, arg) in args.filter(|arg| !arg.is_hide_set() && arg.get_id() != "help").enumerate() {
        if index == 0 {
            writeln!(out, "\n| Argument | Meaning |\n| --- | --- |")?;
        }
        let short = arg.get_short().map(|letter| format!("`-{letter}`, ")).unwrap_or_default();
        writeln!(out, "| {short}`{arg}` | {} |", meaning(arg).replace('|', "\\|"))?;
    }
    Ok(())
}

fn meaning(arg: &Arg) -> String {
    let help = arg.get_long_help().or(arg.get_help()).map(ToString::to_string).unwrap_or_default();
    let mut parts: Vec<String> = help.split_whitespace().map(escaped).collect();
    if arg.get_action().takes_values() {
        let choices: Vec<_> = arg.get_possible_values().iter().map(|value| format!("`{}`", value.get_name())).collect();
        parts.extend((!choices.is_empty()).then(|| format!("[one of: {}]", choices.join(", "))));
        parts.extend(arg.get_default_values().iter().map(|value| format!("[default: `{}`]", value.display())));
    }
    parts.extend(arg.get_env().map(|name| format!("[environment: `{}`]", name.display())));
    parts.join(" ")
}

/// Markdown would take `<` for the start of a tag, outside code.
fn escaped(text: &str) -> String {
    let escape = |(index, piece): (usize, &str)| if index % 2 == 0 { piece.replace('<', "\\<") } else { piece.into() };
    text.split('`').enumerate().map(escape).collect::<Vec<_>>().join("`")
}
