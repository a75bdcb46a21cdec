//! Where recommendations come from.

use crate::domains::DomainList;

#[derive(Clone, Debug, clap::Args)]
pub struct BackendSettings {
    /// Comma-separated hosts for product and image URLs. `*.example.com` is allowed.
    #[arg(long, default_value = "")]
    pub allowed_url_hosts: DomainList,
}
