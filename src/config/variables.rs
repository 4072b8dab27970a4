//! Environment variables: which values may be shown, and which text a shell would have expanded.

use std::sync::LazyLock;

use regex::Regex;

use super::Result;
use super::yaml::Node;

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

/// A variable's value or a mount. Nothing expands it, so text that reads as if a shell would is
/// refused, unless it is written as `{ literal: TEXT }`. `remedy` says how to get the expanded text.
pub fn read_unexpanded(node: &Node, remedy: &str) -> Result<String> {
    static EXPANDS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(\$\{?[A-Za-z_]\w*\}?)|(?:^|[:=, ])(~[\w.-]*/|~(?::|$))")
            .expect("the pattern is valid")
    });
    if node.is_map() {
        return node.fields(&["literal"])?.require("literal", "'$TEXT'")?.string();
    }
    let text = node.text()?;
    let Some((_, [found])) = EXPANDS.captures(text).map(|groups| groups.extract()) else {
        return Ok(text.to_owned());
    };
    // A password can hold a `$` too, so only what reads like a variable's name is quoted.
    let is_plain = found.chars().all(|c| c.is_ascii_uppercase() || "${}_~/:".contains(c));
    let found = if is_plain { found } else { &found[..1] };
    let error = node.error(format!("`{found}` would not be expanded here, as no shell reads it"));
    Err(error.hint(format!(
        "{remedy}; if you mean these very characters, write the value as {{ literal: 'TEXT' }}"
    )))
}

/// The value of a variable in a sweep.
pub fn read_value(node: &Node) -> Result<String> {
    read_unexpanded(
        node,
        "write the value out in full, or set the variable in your shell and name it in `pass_env`",
    )
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn only_what_a_shell_would_expand_is_refused() {
        let read = |text| read_value(&Node::built_in("", text, Path::new("/")).unwrap()).ok();
        for text in ["$A/lib", "'/x:${PATH}'", "~/lib", "/x:~/lib", "~bob/lib", "'~'", "a$$b"] {
            assert_eq!(read(text), None, "{text}");
        }
        for text in ["5$", "-$,%j", "a~/b", "~5", "^lo"] {
            assert_eq!(read(text).as_deref(), Some(text));
        }
        assert_eq!(read("{literal: $ORIGIN/~/}").as_deref(), Some("$ORIGIN/~/"));
    }
}
