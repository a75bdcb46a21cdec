//! The rules that read what strangers send.

use std::net::{IpAddr, Ipv4Addr};

use niju::accounts::address::Address;
use niju::web::local_path;
use proptest::prelude::*;
use url::Url;

use crate::support::seeded_cases;

proptest! {
    #![proptest_config(seeded_cases(512))]

    #[test]
    fn a_return_address_never_leaves_the_site(target in r"/?(/|\\|\.|\.\.|%2e|%2f|\t|\n|@|:|\?|#|a|한|host\.example){0,8}") {
        if let Some(path) = local_path(&target) {
            let site = Url::parse("https://niju.example/login").unwrap();
            prop_assert_eq!(site.join(&path).unwrap().origin(), site.origin());
            prop_assert!(axum::http::HeaderValue::from_str(&path).is_ok());
        }
    }

    #[test]
    fn a_visitor_cannot_choose_their_address(claimed in "[0-9a-f.:, ]{0,30}|10\\.0\\.0\\.9", last in 0u8..) {
        let (visitor, proxy) = (IpAddr::from([192, 0, 2, last]), Ipv4Addr::new(10, 0, 0, 1));
        let (proxies, expected) = (["10.0.0.0/8".parse().unwrap()], Address(visitor.into()));
        let appended = format!("{claimed}, {visitor}:4711,10.0.0.2");
        prop_assert_eq!(Address::of(proxy.to_ipv6_mapped().into(), [appended.as_bytes()].into_iter(), &proxies), expected);
        prop_assert_eq!(Address::of(visitor, [claimed.as_bytes()].into_iter(), &proxies), expected);
    }
}
