#[derive(Clone, Debug, clap::Args)]
pub struct WeatherSettings {}
