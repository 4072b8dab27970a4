#!/usr/bin/env bash
# dist.sh [CARGO_PROFILE]: writes target/dist/fabricbench-VERSION-ARCH-linux.tar.gz, with statically linked
# programs, completions, man pages and the manual. It prints the archive's path.
set -euo pipefail
cd "$(dirname "$0")/.."

profile=${1:-release}
target=${CARGO_TARGET_DIR:-target}
name=fabricbench-$(cargo pkgid | sed 's/.*[#@]//')-$(uname -m)-linux
root=$target/dist/$name
rm -rf "$root"
mkdir -p "$root"/{bin,share/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d,doc/fabricbench}}

for program in fabricbench fabricbench-workload; do
    # Only the last crate needs the flag, so its dependencies are shared with an ordinary build.
    cargo rustc --locked --profile "$profile" --bin $program -- -C target-feature=+crt-static >&2
    cp "$target/${profile/#dev/debug}/$program" "$root/bin"
done

"$root/bin/fabricbench" man -o "$root/share/man/man1"
"$root/bin/fabricbench" completions bash >"$root/share/bash-completion/completions/fabricbench"
"$root/bin/fabricbench" completions zsh >"$root/share/zsh/site-functions/_fabricbench"
"$root/bin/fabricbench" completions fish >"$root/share/fish/vendor_completions.d/fabricbench.fish"
cp -r README.md CHANGELOG.md LICENSE docs "$root/share/doc/fabricbench"

tar -C "$target/dist" --owner 0 --group 0 -czf "$root.tar.gz" "$name"
rm -r "$root"
echo "$root.tar.gz"
