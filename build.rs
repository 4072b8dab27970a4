//! Cargo doesn't see the folders that `include_dir!` compiles in.

fn main() {
    for folder in ["profiles", "templates", "src/workload"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
