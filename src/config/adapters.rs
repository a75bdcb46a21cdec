//! Where the adapter and group files are.

use std::path::PathBuf;

#[derive(Clone, Debug, clap::Args)]
pub struct AdapterSettings {
    /// A file of Adapter JSON, or a folder of `.json` files. See docs/adapters.md.
    #[arg(long)]
    pub adapters: Option<PathBuf>,
    /// The file that puts tools into groups. An adapter is served only through a group.
    #[arg(long)]
    pub groups: Option<PathBuf>,
}
