//! The only way to standard output and standard error. Everything is escaped here.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use comfy_table::{ColumnConstraint, Table, Width, presets};
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::escape;

const A_MOMENT: Duration = Duration::from_secs(1);

/// Every bar and spinner, so that a warning from another thread is not drawn over.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Text,
    Json,
}

/// The reader has seen enough, as with `| head`. It ends the command but is no failure.
#[derive(Debug, thiserror::Error)]
#[error("standard output is closed")]
pub struct PipeClosed;

/// An item of a list: a JSON object, or a row of a table.
pub trait Row: Serialize {
    const HEADER: &[&str];

    fn cells(&self) -> Vec<String>;
}

pub struct Output {
    pub format: Format,
    stdout: BufWriter<StdoutLock<'static>>,
}

impl Output {
    pub fn new(format: Format) -> Self {
        Self { format, stdout: BufWriter::with_capacity(64 << 10, io::stdout().lock()) }
    }

    pub fn line(&mut self, text: &str) -> Result<()> {
        writeln!(self.stdout, "{}", escape::line(text)).map_err(failed)
    }

    /// Unescaped, so only for text that has nothing of a player's in it.
    pub fn own_text(&mut self, text: &[u8]) -> Result<()> {
        self.stdout.write_all(text).map_err(failed)
    }

    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        self.line(&serde_json::to_string(value)?)
    }

    /// Prints what a command did: `value` as JSON, or else `text`.
    pub fn outcome(&mut self, value: &impl Serialize, text: impl Display) -> Result<()> {
        match self.format {
            Format::Json => self.json(value),
            Format::Text => self.line(&text.to_string()),
        }
    }

    /// The same for a text of several lines.
    pub fn report(
        &mut self,
        value: &impl Serialize,
        mut lines: impl Iterator<Item = String>,
    ) -> Result<()> {
        match self.format {
            Format::Json => self.json(value),
            Format::Text => lines.try_for_each(|line| self.line(&line)),
        }
    }

    /// Prints each page as it comes. Columns only ever widen, so that pages line up.
    pub fn list<R: Row>(&mut self, pages: impl Iterator<Item = Result<Vec<R>>>) -> Result<()> {
        let mut widths = vec![0; R::HEADER.len()];
        for (number, page) in pages.enumerate() {
            let page = page?;
            if self.format == Format::Json {
                page.iter().try_for_each(|row| self.json(row))?;
            } else {
                let mut table = Table::new();
                table.load_style(presets::NOTHING);
                if number == 0 {
                    table.set_header(R::HEADER);
                }
                for row in page {
                    table.add_row(row.cells().iter().map(|cell| escape::line(cell)));
                }
                let needed = table.column_max_content_widths();
                for ((column, width), needed) in
                    table.column_iter_mut().zip(&mut widths).zip(needed)
                {
                    *width = needed.saturating_add(2).max(*width);
                    column.set_padding((0, 2));
                    column.set_constraint(ColumnConstraint::LowerBoundary(Width::Fixed(*width)));
                }
                table.lines().try_for_each(|line| self.line(line.trim_end()))?;
            }
            self.flush()?;
        }
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        self.stdout.flush().map_err(failed)
    }
}

fn failed(error: io::Error) -> anyhow::Error {
    match error.kind() {
        io::ErrorKind::BrokenPipe => PipeClosed.into(),
        _ => anyhow::Error::new(error).context("cannot write the output"),
    }
}

/// Prints a line on standard error.
pub fn note(text: impl Display) {
    let line = format!("{}\n", escape::line(&text.to_string()));
    // There is nowhere to report that this failed.
    let _ = BARS.suspend(|| io::stderr().write_all(line.as_bytes()));
}

/// Prints `text` if `work` takes more than a moment, and standard error is a terminal.
pub fn note_if_slow<T>(text: &str, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    thread::scope(|scope| {
        let (_at_work, done) = mpsc::channel::<()>();
        scope.spawn(move || {
            if done.recv_timeout(A_MOMENT) == Err(RecvTimeoutError::Timeout) {
                note(text);
            }
        });
        work()
    })
}

/// A count of keys, shown if standard error is a terminal, until it is dropped.
pub fn progress(doing: &'static str, total: Option<u64>) -> ProgressBar {
    match total {
        Some(_) => bar(doing, total, "{msg} {wide_bar} {human_pos}/{human_len} keys"),
        None => bar(doing, total, "{msg} {human_pos} keys"),
    }
}

/// The same for steps that mean nothing to the operator.
pub fn percentage(doing: &'static str, steps: u64) -> ProgressBar {
    bar(doing, Some(steps), "{msg} {wide_bar} {percent}%")
}

/// Runs work that cannot say how far it is, with a spinner if standard error is a terminal.
pub fn working<T>(doing: &'static str, work: impl FnOnce() -> T) -> T {
    let spinner = bar(doing, None, "{spinner} {msg} {elapsed}");
    spinner.enable_steady_tick(Duration::from_millis(100));
    let outcome = work();
    spinner.finish_and_clear();
    outcome
}

fn bar(doing: &'static str, total: Option<u64>, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    let bar = total.map_or_else(ProgressBar::no_length, ProgressBar::new);
    BARS.add(bar.with_style(style).with_message(doing).with_finish(ProgressFinish::AndClear))
}

/// `number` with `noun`, in the plural where that is due.
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
