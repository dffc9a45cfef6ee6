//! The `nodewise` command.

mod columns;
mod data;
mod demo;
mod device;
mod info;
mod memory;
mod outputs;
mod predict;
mod progress;
mod scores;
mod train;
mod wording;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use mimalloc::MiMalloc;
use nodewise::kernels::Recycling;

#[global_allocator]
static ALLOCATOR: Recycling<MiMalloc> = Recycling::new(MiMalloc);

/// The exit code that shells give a program which Ctrl-C ended.
const INTERRUPTED: i32 = 130;

/// Labels the nodes of a graph, and says how far each label can be trusted.
#[derive(Parser)]
#[command(name = "nodewise", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Train on the bundled Cora citation graph, and show a few predictions
    Demo,
    /// Describe a graph, its features and its labels
    Info(info::Arguments),
    /// Train a model and score it
    Train(train::Arguments),
    /// Label the nodes of any graph with a saved model
    Predict(predict::Arguments),
}

/// A fault in the call itself and not in the data. It exits with 2, as clap's own errors do.
#[derive(Debug)]
struct WrongCall(String);

impl std::fmt::Display for WrongCall {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for WrongCall {}

/// Tells the user of something, on standard error.
fn note(text: impl ToString) {
    let _ = writeln!(io::stderr(), "note: {}", printable(&text.to_string()));
}

/// A user's text, with no character that would steer the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

fn main() -> ExitCode {
    // This fails only where a signal is ignored or handled already, as under `nohup`.
    let _ =
        ctrlc::try_set_handler(|| nodewise::discard_unfinished_outputs(|| std::process::exit(INTERRUPTED)));
    let out = &mut io::stdout();
    let result = match Arguments::parse().command {
        Command::Demo => demo::run(out),
        Command::Info(arguments) => info::run(&arguments, out),
        Command::Train(arguments) => train::run(&arguments, out),
        Command::Predict(arguments) => predict::run(&arguments, out),
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    let _ = writeln!(io::stderr(), "error: {}", wording::with_flags(&error.to_string()));
    ExitCode::from(if error.is::<WrongCall>() { 2 } else { 1 })
}
