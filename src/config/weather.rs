//! Weather as optional context.

use secrecy::SecretString;
use url::Url;

use super::backend::service_url;

#[derive(Clone, Debug, clap::Args)]
pub struct WeatherSettings {
    /// The `authKey` for the Korea Meteorological Administration's API hub. Unset, there is no weather.
    #[arg(long)]
    pub weather_key: Option<SecretString>,
    /// Where that API hub is.
    #[arg(long, default_value = "https://apihub.kma.go.kr", value_parser = service_url)]
    pub weather_url: Url,
    /// What an item's score gains when its `weather` tags fit, from 0 to 1.
    #[arg(long, default_value = "0.02", value_parser = weight)]
    pub weather_weight: f64,
    /// Requests to the API hub per Korean day, across the replicas. The hub allows a key 20,000.
    #[arg(long, default_value = "18000")]
    pub weather_daily_calls: u32,
}

fn weight(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|weight| (0.0..=1.0).contains(weight)).ok_or("write a number from 0 to 1")
}
