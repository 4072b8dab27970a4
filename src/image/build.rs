//! Building a stack's image, and then pushing and converting it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use bollard::query_parameters::BuildImageOptions;

use super::base::{self, Base};
use super::context::BuildContext;
use super::engine::{BuildRequest, Engine};
use super::freshness::Freshness;
use super::monitor::{self, BuildMonitor, BuildProgress};
use super::secrets::{Secret, Secrets};
use super::sqsh::{Seal, Sqsh};
use super::squash::{self, Converter};
use super::{logins, registry};
use crate::stack::Stack;
use crate::util::{Error, Result, WithContext, files};

#[derive(Default)]
pub struct BuildOptions {
    /// The image's name in Docker, instead of `fabricbench:TAG`.
    pub tag: Option<String>,
    /// To the registry that `tag` names.
    pub push: bool,
    pub network: Option<String>,
    pub no_cache: bool,
    /// Compiler processes for each component.
    pub jobs: Option<u32>,
    pub secrets: Vec<Secret>,
    pub converter: Converter,
}

pub struct Built {
    pub image: String,
    pub log: PathBuf,
    pub was_up_to_date: bool,
}

pub fn build(
    stack: &Stack,
    output: &Path,
    options: &BuildOptions,
    on_progress: &mut dyn FnMut(BuildProgress),
) -> Result<Built> {
    let image = options.tag.clone().unwrap_or_else(|| format!("fabricbench:{}", stack.tag()));
    let target = options.push.then(|| registry_to_push_to(&image)).transpose()?;
    let secrets = Secrets::new(stack, options.jobs, &options.secrets)?;
    let engine = Engine::connect()?;
    let bases = base::find(&engine, stack)?;
    let base_id = base::joined_ids(&bases);
    let mut built = Built { image, log: output.with_extension("build.log"), was_up_to_date: true };

    squash::check_output(output)?;
    if let (Freshness::Fresh(sqsh), false) = (Freshness::of(stack, output)?, options.no_cache) {
        let built_on = sqsh.manifest.as_ref().and_then(|manifest| manifest.base_id.as_ref());
        let has_base = built_on.zip(base_id.as_ref()).is_none_or(|(then, now)| then == now);
        if has_base && reuse(&engine, &sqsh, options, on_progress)? {
            return Ok(built);
        }
    }
    monitor::check_log(&built.log)?;
    built.was_up_to_date = false;
    // All of these would otherwise fail only after the build.
    options.converter.check()?;
    drop(files::temp_file(output, 0o600)?);
    target.map(|registry| engine.login(&registry)).transpose()?;
    bases.iter().try_for_each(|base| base::check_build_takes(&engine, base))?;

    let id = run_build(&engine, stack, &built, &bases, secrets, options, on_progress)?;
    // First, so that a refused login leaves the earlier file as it is.
    if options.push {
        push(&engine, &id, &built.image, on_progress)?;
    }
    let seal = Seal { image_id: id, is_built: true };
    squash::from_engine(&engine, &built.image, seal, output, options.converter, &mut |bytes| {
        on_progress(BuildProgress::Converted(bytes))
    })?;
    Ok(built)
}

/// A name without a host is Docker Hub's, where nobody should publish by mistake.
fn registry_to_push_to(image: &str) -> Result<String> {
    if !registry::names_host(image) || image.contains('@') {
        return Err(Error::new(format!("{image} names no registry and tag to push to"))
            .hint("give `--tag REGISTRY/NAME:TAG`; Docker Hub's registry is docker.io"));
    }
    Ok(logins::parse_reference(image)?.registry().to_owned())
}

/// Whether a fresh file leaves nothing to build. A tag may have moved since, so it is given to the
/// very image that the file was made of, and only that image is pushed.
fn reuse(
    engine: &Engine,
    sqsh: &Sqsh,
    options: &BuildOptions,
    on_progress: &mut dyn FnMut(BuildProgress),
) -> Result<bool> {
    let Some(tag) = &options.tag else { return Ok(true) };
    let Some(Seal { image_id: id, .. }) = sqsh.seal.as_ref().filter(|seal| seal.is_built) else {
        return Ok(!options.push && engine.inspect(tag)?.is_some());
    };
    if engine.inspect(id)?.is_none() {
        return Ok(false);
    }
    if options.push {
        push(engine, id, tag, on_progress)?
    } else {
        engine.tag(id, tag)?
    }
    Ok(true)
}

/// Returns the image's id.
fn run_build(
    engine: &Engine,
    stack: &Stack,
    built: &Built,
    bases: &[Base],
    mut secrets: Secrets,
    options: &BuildOptions,
    on_progress: &mut dyn FnMut(BuildProgress),
) -> Result<String> {
    let (mut registries, mut known_logins) = (Vec::new(), HashMap::new());
    for base in bases {
        let registry = logins::parse_reference(&base.name)?.registry().to_owned();
        // Docker asks for logins as it needs them, but it would hide the remedy for a broken helper.
        if engine.is_podman || base.local_id.is_none() {
            known_logins.extend(engine.login(&registry)?.map(|login| (registry.clone(), login)));
        }
        registries.push(registry);
    }
    let arguments = [
        ("FABRICBENCH_FINGERPRINT", Some(stack.fingerprint()?)),
        ("FABRICBENCH_PROFILE_ID", Some(stack.profile_id.clone())),
        ("FABRICBENCH_BASE_ID", base::joined_ids(bases)),
    ];
    let arguments =
        arguments.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
    for proxy in engine.proxies.iter().filter_map(|(_, proxy)| url::Url::parse(proxy).ok()) {
        secrets.hide(proxy.password().unwrap_or_default());
    }
    let redactor = secrets.redactor()?;
    let request = BuildRequest {
        options: BuildImageOptions {
            dockerfile: "Dockerfile".to_owned(),
            t: Some(built.image.clone()),
            buildargs: Some(arguments.chain(engine.proxies.clone()).collect()),
            platform: format!("linux/{}", stack.arch.docker_name()),
            networkmode: options.network.clone(),
            nocache: options.no_cache,
            // podman would keep the container of a step that failed.
            rm: true,
            forcerm: true,
            ..Default::default()
        },
        context: BuildContext::new(stack)?.to_tar()?,
        secrets: secrets.values,
        logins: known_logins,
    };
    let mut monitor = BuildMonitor::new(&built.log, &engine.version, redactor, on_progress)?;
    let failure = engine.build(request, |info| monitor.follow(info))?;
    monitor.finish()?;
    if let Some(message) = failure {
        let named = registries.iter().find(|registry| message.contains(*registry));
        return Err(monitor
            .diagnose(&message, named.unwrap_or(&registries[0]))?
            .context(&stack.name));
    }
    // Only the id shows that the build came to its end, as the tag may be an earlier build's.
    let Some(id) = &monitor.image_id else {
        return Err(Error::new("the engine ended the build without an image")
            .hint(format!("check that it is still running; the log is {}", built.log.display())));
    };
    // Some releases of the containerd store report an id that they don't know the image by.
    let known = engine.id_of(id)?.map_or_else(|| engine.id_of(&built.image), |id| Ok(Some(id)))?;
    known.ok_or_else(|| {
        Error::new(format!("{} was removed after its build", built.image)).hint("build it again")
    })
}

fn push(
    engine: &Engine,
    id: &str,
    name: &str,
    on_progress: &mut dyn FnMut(BuildProgress),
) -> Result<()> {
    engine.tag(id, name)?;
    let pushed = engine.push(name, |info| {
        on_progress(BuildProgress::Pushing(info.status.as_deref().unwrap_or_default()))
    });
    pushed.context(format!("can't push {name}"))?;
    if engine.id_of(name)?.as_deref() != Some(id) {
        return Err(Error::new(format!("another image was given the name {name} during the push"))
            .hint("push again, once no other build uses that tag"));
    }
    Ok(())
}
