//! The only way to standard output and standard error. Everything is escaped here.

use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};
use std::time::Duration;

use anyhow::Result;
use comfy_table::{ColumnConstraint, Table, Width, presets};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::escape;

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
    // There is nowhere to report that this failed.
    let _ = writeln!(io::stderr(), "{}", escape::line(&text.to_string()));
}

/// A count of keys, shown if standard error is a terminal, until it is dropped.
pub fn progress(doing: &'static str, total: Option<u64>) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => (ProgressBar::new(total), "{msg} {wide_bar} {human_pos}/{human_len} keys"),
        None => (ProgressBar::no_length(), "{msg} {human_pos} keys"),
    };
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    bar.with_style(style).with_message(doing).with_finish(ProgressFinish::AndClear)
}

/// Runs work that cannot say how far it is, with a spinner if standard error is a terminal.
pub fn working<T>(doing: &'static str, work: impl FnOnce() -> T) -> T {
    let style = ProgressStyle::with_template("{spinner} {msg} {elapsed}");
    let spinner = ProgressBar::new_spinner()
        .with_style(style.expect("the template is valid"))
        .with_message(doing);
    spinner.enable_steady_tick(Duration::from_millis(100));
    let outcome = work();
    spinner.finish_and_clear();
    outcome
}

/// `number` with `noun`, in the plural where that is due.
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
