//! These folders are compiled in by macros, which cargo cannot see through.

fn main() {
    for folder in ["migrations", "static", "locales", "demo"] {
        println!("cargo:rerun-if-changed={folder}");
    }
}
