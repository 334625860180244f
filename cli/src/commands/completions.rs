use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::Cli;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Completions {
    /// The shell that is to load the script
    shell: Shell,
}

impl Completions {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "playervault", &mut script);
        context.out.own_text(&script)
    }
}
