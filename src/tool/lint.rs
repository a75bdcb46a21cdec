//! The rules that Hosts hold tool definitions to.
