mod access;
mod api;
mod browser;
mod reports;
