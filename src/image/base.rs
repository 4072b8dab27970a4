//! Which image a base's name stands for: what a lock file records, and what a build takes.

use oci_client::Reference;

use super::engine::Engine;
use super::logins::parse_reference;
use super::registry::Registry;
use crate::stack::{LockedBase, Stack};
use crate::util::{Error, Result, WithContext, interrupt};

/// The image's digest if a registry serves it, and otherwise the engine's id of it.
pub(super) fn resolve_base(image: &str) -> Result<LockedBase> {
    let locked = |digest, id| LockedBase { image: image.to_owned(), digest, id };
    if let Some((_, digest)) = image.split_once('@') {
        return Ok(locked(Some(digest.to_owned()), None));
    }
    let (engine, name) = (Engine::connect()?, parse_reference(image)?);
    let Some(local) = engine.inspect(image)? else {
        return Ok(locked(Some(served_digest(&engine, image).context(image)?), None));
    };
    // Docker's classic store has a digest only from a pull or a push. The others give one to every image.
    let is_proof = !engine.is_podman && !engine.has_containerd_store()?;
    let is_namesake = |known: &Reference| {
        known.registry() == name.registry() && known.repository() == name.repository()
    };
    let known = local.repo_digests.iter().flatten().filter_map(|known| known.parse().ok());
    let served = known
        .filter(is_namesake)
        .find(|known| is_proof || served_digest(&engine, &known.whole()).is_ok());
    interrupt::check()?;
    Ok(match served.as_ref().and_then(Reference::digest) {
        Some(digest) => locked(Some(digest.to_owned()), None),
        None => locked(None, local.id),
    })
}

fn served_digest(engine: &Engine, image: &str) -> Result<String> {
    if engine.is_podman { Ok(Registry::open(image)?.digest) } else { engine.registry_digest(image) }
}

/// One of the images that a stack starts from.
pub(super) struct Base {
    pub name: String,
    /// If the engine has it under that name, and no digest says which image it is.
    pub local_id: Option<String>,
    /// False for a runtime base that only follows from the pins.
    is_given: bool,
}

/// The base, and then any runtime base. One that the lock file knows by its id must still have it.
pub(super) fn find(engine: &Engine, stack: &Stack) -> Result<Vec<Base>> {
    let first = (&stack.base, &stack.base_digest, &stack.base_id, true);
    let runtime =
        stack.runtime_base.iter().map(|base| (&base.name, &base.digest, &base.id, base.is_named));
    let mut bases = Vec::new();
    for (name, digest, locked_id, is_given) in [first].into_iter().chain(runtime) {
        let local_id = if digest.is_some() { None } else { engine.id_of(name)? };
        if digest.is_none() && locked_id.is_some() && *locked_id != local_id {
            let lock = stack.lock_path.display();
            return Err(Error::new(format!(
                "the base image {name} is not the one that {lock} records"
            ))
            .hint("restore that image, or accept this one with `fabricbench lock --update`"));
        }
        bases.push(Base { name: name.clone(), local_id, is_given });
    }
    Ok(bases)
}

/// For the manifest, so that another image under the same name leads to a new build.
pub(super) fn joined_ids(bases: &[Base]) -> Option<String> {
    let ids = bases.iter().filter(|base| base.is_given).filter_map(|base| base.local_id.as_deref());
    Some(Vec::from_iter(ids).join("+")).filter(|ids| !ids.is_empty())
}

/// With the containerd store, a build through the API prefers the registry's image to the local
/// one of that name. In that store an image's id is its digest.
pub(super) fn check_build_takes(engine: &Engine, base: &Base) -> Result<()> {
    let Base { name: image, local_id: Some(id), .. } = base else { return Ok(()) };
    if image.contains('@') || !engine.has_containerd_store()? {
        return Ok(());
    }
    match engine.registry_digest(image) {
        Ok(digest) if digest != *id => Err(Error::new(format!(
            "the engine and the registry have different images as {image}, and the build would take the registry's"
        ))
        .hint(format!("run `docker pull {image}`, or tag yours with a name that no registry has and make that the `base`"))),
        _ => interrupt::check(),
    }
}
