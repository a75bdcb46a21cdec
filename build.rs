fn main() {
    // Queries are checked against the cache in .sqlx, whatever DATABASE_URL the shell holds.
    println!("cargo:rerun-if-env-changed=SQLX_OFFLINE");
    if std::env::var_os("SQLX_OFFLINE").is_none() {
        println!("cargo:rustc-env=SQLX_OFFLINE=true");
    }
    // These folders are compiled in by macros, which cargo cannot see through.
    for folder in ["migrations", "static", "locales", "demo"] {
        println!("cargo:rerun-if-changed={folder}");
    }
}
