//! Which image a base's name stands for: what a lock file records, and what a build takes.

use oci_client::Reference;

use super::engine::Engine;
use super::logins::parse_reference;
use super::registry::Registry;
use crate::stack::{LockedBase, Stack};
use crate::util::{Error, Result, WithContext, interrupt};

/// The image's digest if a registry serves it, and otherwise the engine's id of it.
#[expect(dead_code, reason = "locking.rs still has its own")]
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

/// The id of the base image, if the engine has it under that name and no digest says which it is.
pub(super) fn local_id(engine: &Engine, stack: &Stack) -> Result<Option<String>> {
    if stack.base_digest.is_some() {
        return Ok(None);
    }
    let id = engine.id_of(&stack.base)?;
    match &stack.base_id {
        Some(locked) if id.as_ref() != Some(locked) => {
            let lock = stack.lock_path.display();
            Err(Error::new(format!(
                "the base image {} is not the one that {lock} records",
                stack.base
            ))
            .hint("restore that image, or accept this one with `fabricbench lock --update`"))
        }
        _ => Ok(id),
    }
}

/// With the containerd store, a build through the API prefers the registry's image to the local
/// one of that name. In that store an image's id is its digest.
pub(super) fn check_build_takes(engine: &Engine, image: &str, id: &str) -> Result<()> {
    if image.contains('@') || !engine.has_containerd_store()? {
        return Ok(());
    }
    match engine.registry_digest(image) {
        Ok(digest) if digest != id => Err(Error::new(format!(
            "the engine and the registry have different images as {image}, and the build would take the registry's"
        ))
        .hint(format!("run `docker pull {image}`, or tag yours with a name that no registry has and make that the `base`"))),
        _ => interrupt::check(),
    }
}
