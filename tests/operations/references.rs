use niju::cli::reference;

use crate::support::repository;

#[test]
fn the_settings_and_command_references_match_the_code() {
    for (page, wanted) in [("docs/settings.md", reference::settings()), ("docs/commands.md", reference::commands())] {
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(repository(page), &wanted).unwrap();
        }
        let current = std::fs::read_to_string(repository(page)).unwrap();
        assert!(current == wanted, "{page} is out of date; run `UPDATE_DOCS=1 cargo test references`");
    }
}

#[test]
fn every_setting_that_the_docs_name_exists() {
    let (reference, named) = (reference::settings(), regex::Regex::new("NIJU_[A-Z_]*[A-Z]").unwrap());
    let pages =
        std::fs::read_dir(repository("docs")).unwrap().map(|page| page.unwrap().path()).filter(|path| path.is_file());
    for page in pages.chain([repository("README.md"), repository("docker-compose.yml")]) {
        let text = std::fs::read_to_string(&page).unwrap();
        for name in named
            .find_iter(&text)
            .map(|found| found.as_str())
            .filter(|name| !["NIJU_DOMAIN", "NIJU_TEST_BINARY"].contains(name))
        {
            assert!(reference.contains(&format!("`{name}")), "{} names {name}", page.display());
        }
    }
}
