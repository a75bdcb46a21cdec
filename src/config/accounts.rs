#[derive(Clone, Debug, clap::Args)]
pub struct AccountSettings {}
