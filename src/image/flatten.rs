//! Merging an image's layers into one stream of nodes, with nothing unpacked.
//!
//! The layers are read from the last to the first, so a node's first appearance is the one that counts.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tar::EntryType;

use super::layers::LayeredImage;
use super::tree::{Node, Visitor};
use crate::util::{Error, Result};

const WHITEOUT: &[u8] = b".wh.";
const OPAQUE: &[u8] = b".wh..wh..opq";
/// A layer is read again for each step of a chain of hard links. Only a cycle needs more.
const MAX_REREADS: usize = 8;

/// Counts the layers from the last one.
type Depth = u16;

/// `left_out` are deleted as by one more layer, so that their hard links keep their data.
pub fn flatten(image: &LayeredImage, left_out: &[&str], visit: &mut Visitor) -> Result<()> {
    let mut merger = Merger { depth: 1, ..Merger::default() };
    left_out.iter().for_each(|path| merger.mark(Path::new(path)).removed = Some(0));
    (0..image.layers.len()).try_for_each(|depth| merger.add_layer_of(image, depth, visit))?;
    merger.finish(visit)
}

/// What the layers so far say of one path. Each field is the depth of the first layer to say so.
#[derive(Clone, Copy, Default)]
struct Marks {
    /// The tree has a node here, which is a folder unless `is_leaf`.
    taken: Option<Depth>,
    is_leaf: bool,
    /// Deeper layers have nothing here or below: it was deleted, or is not a folder.
    removed: Option<Depth>,
    /// Deeper layers have nothing below.
    opaque: Option<Depth>,
    /// Of the latest layer, and not the first, that had something here other than a folder.
    listed: Option<Depth>,
}

#[derive(Default)]
pub struct Merger {
    depth: Depth,
    /// By the path's hash, which keeps a million files within some 60 MB.
    marks: BTreeMap<[u8; 16], Marks>,
    /// Folders that something is in, but that no layer has listed yet.
    implied: BTreeSet<PathBuf>,
    /// Hard links, by a target whose data has yet to come by.
    waiting: HashMap<PathBuf, Vec<PathBuf>>,
    /// This layer's hidden files whose data is in the tree under a link's name.
    renamed: HashMap<PathBuf, PathBuf>,
}

fn key(path: &Path) -> [u8; 16] {
    Sha256::digest(path.as_os_str().as_bytes())[..16].try_into().expect("it is 16 bytes")
}

impl Merger {
    pub fn add_layer_of(
        &mut self,
        image: &LayeredImage,
        depth: usize,
        visit: &mut Visitor,
    ) -> Result<()> {
        let read = |each: &mut Visitor| image.read_layer(&image.layers[depth], each);
        self.add_layer(read, visit).map_err(|error| {
            error
                .context(format!("layer {} of {}", image.layers.len() - depth, image.layers.len()))
                .or_hint("try again; if it fails again, save or push the image anew")
        })
    }

    fn add_layer(
        &mut self,
        read: impl Fn(&mut Visitor) -> Result<()>,
        visit: &mut Visitor,
    ) -> Result<()> {
        self.renamed.clear();
        read(&mut |node, data| self.add(node, data, visit))?;
        // A link may outlive its target's name. That shows only after the data has gone by.
        for _ in 0..MAX_REREADS {
            if !self.waiting.keys().any(|target| self.at(target).listed == Some(self.depth)) {
                self.depth = self
                    .depth
                    .checked_add(1)
                    .ok_or_else(|| Error::new("there are too many layers"))?;
                return Ok(());
            }
            read(&mut |node, data| self.place(node, false, data, visit))?;
        }
        Err(unsupported("its hard links form a cycle"))
    }

    fn finish(self, visit: &mut Visitor) -> Result<()> {
        if let Some(target) = self.waiting.keys().next() {
            return Err(unsupported(format!(
                "a hard link leads to /{}, which no layer has",
                target.display()
            )));
        }
        let mut folders =
            self.implied.into_iter().map(|path| Node::new(path, EntryType::Directory, 0o755));
        folders.try_for_each(|folder| visit(folder, &mut io::empty()))
    }

    fn at(&self, path: &Path) -> Marks {
        self.marks.get(&key(path)).copied().unwrap_or_default()
    }

    fn mark(&mut self, path: &Path) -> &mut Marks {
        self.marks.entry(key(path)).or_default()
    }

    fn add(&mut self, node: Node, data: &mut dyn Read, visit: &mut Visitor) -> Result<()> {
        let depth = self.depth;
        let Some((folder, name)) = node.path.parent().zip(node.path.file_name()) else {
            return Ok(());
        };
        if name.as_bytes() == OPAQUE {
            self.mark(folder).opaque.get_or_insert(depth);
            return Ok(());
        }
        if let Some(deleted) = name.as_bytes().strip_prefix(WHITEOUT) {
            self.mark(&folder.join(OsStr::from_bytes(deleted))).removed.get_or_insert(depth);
            return Ok(());
        }
        let is_visible = self.take(&node)?;
        if node.kind.is_dir() {
            return if is_visible { visit(node, data) } else { Ok(()) };
        }
        let marks = self.mark(&node.path);
        marks.removed.get_or_insert(depth);
        marks.listed = Some(depth);
        self.place(node, is_visible, data, visit)
    }

    /// Whether the node belongs in the tree. If so, its place and its folders are taken.
    fn take(&mut self, node: &Node) -> Result<bool> {
        let (depth, is_leaf) = (self.depth, !node.kind.is_dir());
        let is_above = |mark: Option<Depth>| mark.is_some_and(|marked| marked < depth);
        let folders =
            Vec::from_iter(node.path.ancestors().skip(1).map(|folder| (folder, self.at(folder))));
        let own = self.at(&node.path);
        if is_above(own.removed)
            || folders.iter().any(|(_, marks)| is_above(marks.removed) || is_above(marks.opaque))
        {
            return Ok(false);
        }
        // Engines would let the later entry win, or follow the link, and the earlier one is written by now.
        let is_twice = own.taken == Some(depth) && (is_leaf || own.is_leaf);
        if is_twice || folders.iter().any(|(_, marks)| marks.is_leaf) {
            return Err(unsupported(format!(
                "it has /{} twice, or below a link",
                node.path.display()
            )));
        }
        if own.taken.is_some() {
            return Ok(!is_leaf && self.implied.remove(&node.path));
        }
        for (folder, _) in folders
            .iter()
            .filter(|(folder, marks)| marks.taken.is_none() && folder.parent().is_some())
        {
            self.mark(folder).taken = Some(depth);
            self.implied.insert(folder.to_path_buf());
        }
        let marks = self.mark(&node.path);
        (marks.taken, marks.is_leaf) = (Some(depth), is_leaf);
        Ok(true)
    }

    /// Writes a node that is not a folder under each name that the tree has for it.
    fn place(
        &mut self,
        node: Node,
        is_visible: bool,
        data: &mut dyn Read,
        visit: &mut Visitor,
    ) -> Result<()> {
        let mut names = Vec::from_iter(is_visible.then(|| node.path.clone()));
        names.extend(self.waiting.remove(&node.path).unwrap_or_default());
        if names.is_empty() {
            return Ok(());
        }
        let holder = match node.target.clone().filter(|_| node.kind.is_hard_link()) {
            None if node.kind.is_dir() => return Err(unsupported("a hard link leads to a folder")),
            None => {
                let holder = names.remove(0);
                if !is_visible {
                    self.renamed.insert(node.path.clone(), holder.clone());
                }
                visit(Node { path: holder.clone(), ..node.clone() }, data)?;
                holder
            }
            Some(target) => match self.holder_of(&target, &names) {
                Some(holder) => holder,
                None => {
                    self.waiting.entry(target).or_default().extend(names);
                    return Ok(());
                }
            },
        };
        let link = Node { kind: EntryType::Link, size: 0, target: Some(holder), ..node };
        names
            .into_iter()
            .try_for_each(|path| visit(Node { path, ..link.clone() }, &mut io::empty()))
    }

    /// The name under which this layer's `target` has been written, if it has.
    fn holder_of(&self, target: &Path, unwritten: &[PathBuf]) -> Option<PathBuf> {
        let marks = self.at(target);
        let is_written = marks.is_leaf
            && marks.taken == Some(self.depth)
            && !self.waiting.values().flatten().chain(unwritten).any(|name| name == target);
        if is_written { Some(target.to_owned()) } else { self.renamed.get(target).cloned() }
    }
}

fn unsupported(cause: impl std::fmt::Display) -> Error {
    Error::new(cause).hint("load the image into Docker, and convert it from there")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// `d/` is a folder, `f=text` a file, `s>to` a symbolic link and `h:to` a hard one.
    fn read(layer: &str, visit: &mut Visitor) -> Result<()> {
        for word in layer.split_whitespace() {
            let (path, rest) = word.split_once(['=', '>', ':']).unwrap_or((word, ""));
            let (kind, target) = match word[path.len()..].chars().next() {
                Some('>') => (EntryType::Symlink, Some(rest.into())),
                Some(':') => (EntryType::Link, Some(rest.into())),
                _ if word.ends_with('/') => (EntryType::Directory, None),
                _ => (EntryType::Regular, None),
            };
            visit(
                Node { target, ..Node::new(path.trim_end_matches('/'), kind, 0) },
                &mut rest.as_bytes(),
            )?;
        }
        Ok(())
    }

    /// The tree, with each hard link shown as what it leads to, and the number of those links.
    fn merge(layers: &[impl AsRef<str>]) -> Result<(String, usize)> {
        let (mut merger, mut tree, mut links) =
            (Merger::default(), BTreeMap::<_, String>::new(), 0);
        let mut visit = |node: Node, data: &mut dyn Read| {
            let what = match (node.kind, node.target) {
                (EntryType::Directory, _) => "/".to_owned(),
                (EntryType::Link, Some(target)) => tree[&target].clone(),
                (_, Some(target)) => format!(">{}", target.display()),
                _ => format!("={}", io::read_to_string(data)?),
            };
            links += usize::from(node.kind.is_hard_link());
            assert!(tree.insert(node.path, what).is_none(), "a node came twice");
            Ok(())
        };
        for layer in layers.iter().rev() {
            merger.add_layer(|each| read(layer.as_ref(), each), &mut visit)?;
        }
        merger.finish(&mut visit)?;
        Ok((show(&tree), links))
    }

    fn show(tree: &BTreeMap<PathBuf, String>) -> String {
        Vec::from_iter(tree.iter().map(|(path, what)| format!("{}{what}", path.display())))
            .join(" ")
    }

    #[test]
    fn later_layers_delete_and_replace() {
        let cases: [(&[&str], &str); 7] = [
            (&["a=1 b=1 d/ d/x=1", "a=2 .wh.b .wh.d"], "a=2"),
            (&["d/ d/x=1", "d/ d/y=2 d/.wh..wh..opq d/z=2"], "d/ d/y=2 d/z=2"),
            (&["d/ d/x=1", ".wh.d d/ d/y=2"], "d/ d/y=2"),
            (&["d/ d/x=1", "d>e d/.wh.x"], "d>e"),
            (&["d/ d/x=1", "d>e", "d/ d/y=3"], "d/ d/y=3"),
            (&["d>e", "d/x/y=2"], "d/ d/x/ d/x/y=2"),
            (&["a=1", ".wh..wh..opq b=2"], "b=2"),
        ];
        for (layers, tree) in cases {
            assert_eq!(merge(layers).unwrap().0, tree, "{layers:?}");
        }
    }

    #[test]
    fn a_hard_link_keeps_the_data_that_its_target_then_had() {
        let cases: [(&[&str], &str, usize); 6] = [
            (&["a=1 b:a c:b"], "a=1 b=1 c=1", 2),
            (&["a=1 b:a c:a", "a=2"], "a=2 b=1 c=1", 1),
            (&["a=1 b:a c:b", ".wh.a .wh.b"], "c=1", 0),
            (&["a=1", "b:a c:b"], "a=1 b=1 c=1", 2),
            (&["a=1", "a=2", "b:a", "a=4"], "a=4 b=2", 0),
            (&["a=1 b:a", "c:a", ".wh.a"], "b=1 c=1", 1),
        ];
        for (layers, tree, links) in cases {
            assert_eq!(merge(layers).unwrap(), (tree.to_owned(), links), "{layers:?}");
        }
    }

    #[test]
    fn what_one_pass_would_get_wrong_is_refused() {
        for layer in ["a=1 a=2", "d>e d/x=1", "d/x=1 d=2", "a:gone", "a:b b:a", "a:a"] {
            assert!(merge(&[layer]).is_err(), "{layer}");
        }
    }

    proptest! {
        /// Each layer is a few changes to the tree, and lists what they touch, as an engine's would.
        #[test]
        fn the_tree_is_that_of_applying_the_layers_in_order(
            changes in prop::collection::vec(prop::collection::vec((0..5, "[ab](/[ab]){0,2}", any::<usize>()), 0..5), 1..6)
        ) {
            let (mut tree, mut layers) = (BTreeMap::<PathBuf, String>::new(), Vec::new());
            for (number, changes) in changes.iter().enumerate() {
                let (mut words, mut touched) = (Vec::new(), Vec::<&Path>::new());
                for (kind, name, pick) in changes {
                    let path = Path::new(name);
                    let files = Vec::from_iter(tree.iter().filter(|(other, what)| {
                        what.starts_with('=') && other.iter().next() != path.iter().next()
                    }));
                    let linked = files.get(pick % files.len().max(1)).map(|(to, what)| ((*to).clone(), (*what).clone()));
                    if touched.iter().any(|other| other.starts_with(path) || path.starts_with(other)) {
                        continue;
                    }
                    touched.push(path);
                    for folder in Vec::from_iter(path.ancestors().skip(1)).into_iter().rev().skip(1) {
                        tree.insert(folder.to_owned(), "/".to_owned());
                        words.push(format!("{}/", folder.display()));
                    }
                    tree.retain(|other, _| !other.starts_with(path));
                    let (word, what) = match (kind, linked) {
                        (0, _) => (path.with_file_name(format!(".wh.{}", &name[name.len() - 1..])).display().to_string(), None),
                        (1, _) => (format!("{name}/ {name}/.wh..wh..opq"), Some("/".to_owned())),
                        (2 | 3, Some((to, what))) => {
                            words.push(format!("{name}:{}", to.display()));
                            tree.insert(path.to_owned(), what);
                            // What follows in this layer could change the target.
                            break;
                        }
                        _ => (format!("{name}={number}{pick}"), Some(format!("={number}{pick}"))),
                    };
                    words.push(word);
                    tree.extend(what.map(|what| (path.to_owned(), what)));
                }
                layers.push(words.join(" "));
            }
            prop_assert_eq!(merge(&layers).unwrap().0, show(&tree), "{:?}", layers);
        }
    }
}
