//! Shows the library's warnings on standard error.

use std::fmt::{Debug, Write};

use jiff::Timestamp;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::output::note;

#[derive(Clone, Copy, PartialEq)]
pub enum Log {
    /// For a command that someone watches.
    Warnings,
    /// For one that runs for long: with times, and with changes of the directory's owner.
    Journal,
}

impl Log {
    pub fn start(self) {
        let level = if self == Self::Journal { Level::INFO } else { Level::WARN };
        let ours = Targets::new().with_target("playervault", level);
        let subscriber = tracing_subscriber::registry().with(self.with_filter(ours));
        tracing::subscriber::set_global_default(subscriber).expect("the log is started once");
    }
}

impl<S: Subscriber> Layer<S> for Log {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let (mut message, mut details) = (String::new(), String::new());
        event.record(&mut |field: &Field, value: &dyn Debug| {
            let _ = match field.name() {
                "message" => write!(message, "{value:?}"),
                name => write!(details, " ({name}: {value:?})"),
            };
        });
        let label = match *event.metadata().level() {
            Level::ERROR => "error",
            Level::WARN => "warning",
            _ => "note",
        };
        match self {
            Self::Warnings => note(format_args!("{label}: {message}{details}")),
            Self::Journal => {
                note(format_args!("{:.3} {label}: {message}{details}", Timestamp::now()));
            }
        }
    }
}
