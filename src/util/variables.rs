//! Environment variables: which of them tune a library, and so have values that may be shown.

/// What stands in any output for a value that may be a secret.
pub const HIDDEN: &str = "<hidden>";

/// These tune what is measured, so the shell's own don't reach a step.
pub const TUNING_PREFIXES: [&str; 5] = ["NCCL_", "NVSHMEM_", "OFI_NCCL_", "FI_", "UCX_"];
const OTHER_LIBRARY_PREFIXES: [&str; 4] = ["NVSHMEMTEST_", "OMPI_MCA_", "PMIX_MCA_", "GASNET_"];
const OTHER_LIBRARY_SETTINGS: [&str; 5] = [
    "CUDA_VISIBLE_DEVICES",
    "CUDA_DEVICE_MAX_CONNECTIONS",
    "CUDA_MODULE_LOADING",
    "OMP_NUM_THREADS",
    "REALM_UCP_BOOTSTRAP_PLUGIN",
];

pub fn is_tuning(name: &str) -> bool {
    TUNING_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// Whether it is a setting of a library that we know. Any other variable may hold a secret.
pub fn is_library_setting(name: &str) -> bool {
    is_tuning(name)
        || OTHER_LIBRARY_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || OTHER_LIBRARY_SETTINGS.contains(&name)
}

/// The tuning variables of the shell that started us, sorted.
pub fn tuning_in_shell() -> Vec<String> {
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let mut names = Vec::from_iter(names.filter(|name| is_tuning(name)));
    names.sort();
    names
}
