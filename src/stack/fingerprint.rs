//! What tells whether an image was built from a stack: a hash of all that the user gave.
//!
//! Our templates, our workload and our catalogue's addresses and checksums are left out, so that a new
//! fabricbench rebuilds nobody's baseline. For the same reason, what goes in may never change its form.

use serde_json::json;

use super::catalogue::Origin;
use super::resolved::{Authority, Download, Pin, Stack};
use crate::util::{Result, files};

impl Stack {
    pub fn fingerprint(&self) -> Result<String> {
        let added = self.additions.read_files()?;
        let added = added.iter().map(|file| {
            json!([file.path.to_string_lossy(), file.is_executable, files::sha256(&file.contents)])
        });
        let mut given = json!([
            [&self.base, self.arch.name()],
            [&self.base_digest, &self.base_id],
            self.instance.as_ref().map(|instance| instance.sm),
            Vec::from_iter(self.pins.iter().map(given_of_pin)),
            self.additions.packages,
            Vec::from_iter(&self.additions.env),
            self.additions.fragments,
            Vec::from_iter(added),
        ]);
        let runtime = self.runtime_base.iter();
        let runtime = runtime.filter(|it| it.is_named || it.digest.is_some() || it.id.is_some());
        let changes = self.source_changes();
        // What later releases added counts only where it is given.
        let more = given.as_array_mut().expect("it is a list");
        more.extend(runtime.map(|it| json!({"runtime_base": [it.name, it.digest, it.id]})));
        more.extend(self.additions.compilers.then(|| json!("compilers")));
        more.extend((!changes.is_empty()).then(|| json!({"changes": changes})));
        Ok(files::sha256(given.to_string()))
    }

    /// Whether the tag stands for all of that. It leaves out files, checksums and the locked base.
    pub fn is_described_by_tag(&self) -> bool {
        let mut downloads = self.pins.iter().filter_map(|pin| pin.download.as_ref());
        self.additions.files.is_empty()
            && self.base_digest.is_none()
            && self.base_id.is_none()
            && downloads.all(|download| !download.checksum_from.is_user())
    }
}

fn given_of_pin(pin: &Pin) -> serde_json::Value {
    // What is bundled follows from the EFA installer's pin, by our catalogue.
    let version = pin.version.as_ref().filter(|_| pin.origin != Origin::Bundled);
    let download = pin.download.as_ref();
    let checksum = download.filter(|download| download.checksum_from.is_user());
    // A query may name another file or only renew a token. The profile's own checksum decides which.
    let url = download
        .filter(|download| download.has_own_url && download.checksum_from != Authority::Profile);
    json!([
        pin.component.name,
        version,
        pin.origin,
        url.map(Download::url),
        checksum.map(|download| &download.sha256),
    ])
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use crate::stack::resolve::read_stack;
    use crate::util::yaml;

    fn fingerprint(profile: &str) -> String {
        let root = yaml::parse_built_in("p", profile, Path::new("/")).unwrap();
        read_stack(&root, &[]).unwrap().fingerprint().unwrap()
    }

    /// Every image that users have built holds such a hash. Another one here would make them all stale.
    #[test]
    fn the_fingerprint_of_a_profile_is_the_same_in_every_release() {
        let profile = "arch: x86_64\nbase: debian:12\nenv: {A: b}\nversions: {gdrcopy: 2.5.1}";
        let released = "8c9b001da68f13be278873fab9ce92cb0307b4d7f2a47167541a0ffb5874e810";
        assert_eq!(fingerprint(profile), released);
        assert_eq!(fingerprint(&format!("{profile}\nmirror: http://m\ndescription: x")), released);
    }

    #[test]
    fn a_query_counts_unless_the_profile_has_the_checksum() {
        let with = |query: &str, more: &str| {
            fingerprint(&format!(
                "versions: {{gdrcopy: {{version: 2.5.1, url: 'https://h/a?{query}', {more}}}}}"
            ))
        };
        let checksum = |digit: &str| format!("sha256: '{}'", digit.repeat(64));
        assert_ne!(with("ref=1", ""), with("ref=2", ""));
        assert_eq!(with("token=1", &checksum("a")), with("token=2", &checksum("a")));
        assert_ne!(with("token=1", &checksum("a")), with("token=1", &checksum("b")));
    }
}
