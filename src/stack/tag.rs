//! A stack's tag, which names its image in Docker.

use serde_json::json;

use super::resolved::{Download, Pin, Stack};
use crate::model::{Arch, SourceChanges};
use crate::util::{files, names};

/// The longest tag that Docker accepts.
const MAX_TAG: usize = 128;
/// Of the name of a branch, a folder or a patch.
const MAX_NAME: usize = 24;

impl Stack {
    /// What was changed in any source, the convention of AWS's samples, the other pins, and a hash of all that makes the image.
    pub fn tag(&self) -> String {
        let mut pins: Vec<_> =
            self.pins.iter().filter_map(|pin| Some((pin, pin.component.tag.as_ref()?))).collect();
        pins.sort_by_key(|(pin, _)| pin.component.tag_order);
        let word = |(pin, label): &(&Pin, &String)| match &pin.version {
            Some(version) => format!("{label}{version}"),
            None => format!("{}{}", label.trim_end_matches('v'), pin.origin.name()),
        };
        let changes = self.source_changes();
        let changed = changes.iter().map(|(name, changes)| words_for(name, changes));
        let mut words: Vec<_> = changed.chain(pins.iter().map(word)).collect();
        words.extend(words.is_empty().then(|| "cpu".to_owned()));
        words.extend(self.instance.iter().map(|instance| format!("sm{}", instance.sm)));
        words.extend((self.arch == Arch::Aarch64).then(|| "arm64".to_owned()));
        let sources = self
            .pins
            .iter()
            .map(|pin| (&pin.version, pin.origin, pin.download.as_ref().map(Download::url)));
        let mut identity = vec![
            json!(self.base),
            json!(Vec::from_iter(sources)),
            json!(self.additions),
            json!(words),
        ];
        // These are left out where they are not given, as stored images are known by their tags.
        identity.extend((!changes.is_empty()).then(|| json!(changes)));
        identity.extend(self.runtime_base.iter().filter(|it| it.is_named).map(|it| json!(it.name)));
        let hash = &files::sha256(json!(identity).to_string())[..8];
        let mut tag = words.join("-");
        tag.truncate(MAX_TAG - hash.len() - 1);
        format!("{tag}-{hash}")
    }
}

/// As in `nccl-fix-rx-0123456789-patched-rx`.
fn words_for(component: &str, changes: &SourceChanges) -> String {
    let name = |text: &str| names::slug(text).chars().take(MAX_NAME).collect::<String>();
    let mut words = vec![component.to_owned()];
    if let Some(git) = &changes.git {
        words.extend(git.named_reference().into_iter().chain(git.short_commit()).map(name));
    }
    words.extend(changes.path.iter().map(|folder| format!("folder-{}", name(&folder.name))));
    let first_patch = changes.patches.first().and_then(|patch| patch.name.split('.').next());
    words.extend(first_patch.map(|stem| format!("patched-{}", name(stem))));
    words.extend((!changes.flags.is_empty()).then(|| "flags".to_owned()));
    words.join("-")
}
