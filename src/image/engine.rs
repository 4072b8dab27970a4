//! The Docker engine, behind blocking calls that notice Ctrl-C. tokio stays in this file.

use std::io::{self, Read};
use std::pin::pin;
use std::time::{Duration, UNIX_EPOCH};

use bollard::Docker;
use bollard::errors::Error as DockerError;
use bollard::models::{BuildInfo, ContainerCreateBody, ImageInspect};
use bollard::query_parameters::{
    BuildImageOptions, CreateContainerOptions, ListContainersOptions, RemoveContainerOptions,
};
use futures_util::StreamExt;
use tokio::runtime::Runtime;

use super::leftovers;
use crate::util::{Error, Result, interrupt, trace};

/// A build may be silent for as long as its slowest step takes.
const PATIENCE: Duration = Duration::from_secs(24 * 3600);
const GREETING: Duration = Duration::from_secs(20);
/// On the containers that we make only to export them, with the process that does.
const EXPORTER_LABEL: &str = "fabricbench.exporter";

pub struct Engine {
    docker: Docker,
    runtime: Runtime,
}

impl Engine {
    /// The engine that `DOCKER_HOST` names, or the local one.
    pub fn connect() -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        trace::call("docker API:", ["connect"]);
        let greet = async {
            Docker::connect_with_defaults()?.with_timeout(GREETING).negotiate_version().await
        };
        let docker = runtime.block_on(greet).map_err(|error| unreachable_engine(&error))?;
        Ok(Self { docker: docker.with_timeout(PATIENCE), runtime })
    }

    fn wait<T>(&self, future: impl Future<Output = T>) -> Result<T> {
        self.runtime.block_on(async {
            let mut future = pin!(future);
            loop {
                interrupt::check()?;
                if let Ok(output) = tokio::time::timeout(interrupt::TICK, &mut future).await {
                    return Ok(output);
                }
            }
        })
    }

    pub fn version(&self) -> Result<String> {
        trace::call("docker API:", ["version"]);
        Ok(self.wait(self.docker.version())?.map_err(explain)?.version.unwrap_or_default())
    }

    /// None if the engine doesn't have the image.
    pub(super) fn inspect(&self, image: &str) -> Result<Option<ImageInspect>> {
        trace::call("docker API:", ["inspect", image]);
        match self.wait(self.docker.inspect_image(image))? {
            Err(DockerError::DockerResponseServerError { status_code: 404, .. }) => Ok(None),
            other => other.map(Some).map_err(explain),
        }
    }

    pub(super) fn registry_digest(&self, image: &str) -> Result<String> {
        trace::call("docker API:", ["inspect-in-registry", image]);
        let answer =
            self.wait(self.docker.inspect_registry_image(image, None))?.map_err(explain)?;
        answer.descriptor.digest.ok_or_else(|| Error::new("the registry gave no digest"))
    }

    /// Runs a build, and returns the engine's message if it fails. Dropping the connection, as an
    /// error from `on_info` or Ctrl-C does, makes the engine cancel the build.
    pub(super) fn build(
        &self,
        options: BuildImageOptions,
        context: Vec<u8>,
        mut on_info: impl FnMut(BuildInfo) -> Result<()>,
    ) -> Result<Option<String>> {
        let flags = [
            ("tag", options.t.as_ref()),
            ("platform", Some(&options.platform)),
            ("network", options.networkmode.as_ref()),
        ];
        let flags =
            flags.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value?)));
        trace::call("docker API: build", flags);
        let mut stream =
            pin!(self.docker.build_image(options, None, Some(bollard::body_full(context.into()))));
        while let Some(item) = self.wait(stream.next())? {
            match item {
                Ok(info) => on_info(info)?,
                Err(error) => return Ok(Some(explain(error).message)),
            }
        }
        Ok(None)
    }

    /// Hands `consume` the image's files as a tar stream.
    pub(super) fn export<T>(
        &self,
        image: &str,
        consume: impl FnOnce(&mut dyn Read) -> Result<T>,
    ) -> Result<T> {
        self.remove_abandoned_containers();
        // The container never starts, but an image with no command can't be created without one.
        let body = ContainerCreateBody {
            image: Some(image.to_owned()),
            cmd: Some(vec!["none".to_owned()]),
            labels: Some([(EXPORTER_LABEL.to_owned(), leftovers::owner())].into()),
            ..Default::default()
        };
        // Creating and removing ignore Ctrl-C, which would otherwise leave the container behind.
        trace::call("docker API:", ["create", image]);
        let creation = self.docker.create_container(None::<CreateContainerOptions>, body);
        let container = self.runtime.block_on(creation).map_err(explain)?.id;
        trace::call("docker API:", ["export", &container]);
        let result = {
            let mut stream = pin!(self.docker.export_container(&container));
            let next = || self.wait(stream.next())?.transpose().map_err(explain);
            consume(&mut Chunks { next, chunk: None })
        };
        let removal = self.remove_container(&container);
        result.and_then(|value| removal.map(|()| value))
    }

    fn remove_container(&self, id: &str) -> Result<()> {
        trace::call("docker API:", ["remove", id]);
        let options = RemoveContainerOptions { force: true, v: true, ..Default::default() };
        self.runtime.block_on(self.docker.remove_container(id, Some(options))).map_err(explain)
    }

    /// Another process may be removing the same ones, so a failure doesn't matter.
    fn remove_abandoned_containers(&self) {
        let filters = [("label".to_owned(), vec![EXPORTER_LABEL.to_owned()])];
        let options = ListContainersOptions {
            all: true,
            filters: Some(filters.into()),
            ..Default::default()
        };
        for container in
            self.runtime.block_on(self.docker.list_containers(Some(options))).unwrap_or_default()
        {
            let made =
                UNIX_EPOCH + Duration::from_secs(container.created.unwrap_or(0).unsigned_abs());
            let owner = container.labels.and_then(|mut labels| labels.remove(EXPORTER_LABEL));
            if let Some((id, _)) =
                container.id.zip(owner).filter(|(_, owner)| leftovers::is_abandoned(owner, made))
            {
                let _ = self.remove_container(&id);
            }
        }
    }
}

/// Reads across the chunks that `next` gives.
struct Chunks<F, B> {
    next: F,
    chunk: Option<io::Cursor<B>>,
}

impl<F: FnMut() -> Result<Option<B>>, B: AsRef<[u8]>> Read for Chunks<F, B> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.chunk.as_mut().map_or(Ok(0), |chunk| chunk.read(buffer))? {
                0 if !buffer.is_empty() => {}
                length => return Ok(length),
            }
            match (self.next)().map_err(|error| io::Error::other(error.message))? {
                Some(chunk) => self.chunk = Some(io::Cursor::new(chunk)),
                None => return Ok(0),
            }
        }
    }
}

fn explain(error: DockerError) -> Error {
    match error {
        DockerError::DockerResponseServerError { message, .. }
        | DockerError::DockerStreamError { error: message } => {
            Error::new(format!("Docker: {}", message.trim()))
        }
        other => {
            Error::new(format!("Docker: {other}")).hint("check that the engine is still running")
        }
    }
}

fn unreachable_engine(error: &DockerError) -> Error {
    let host =
        std::env::var("DOCKER_HOST").unwrap_or_else(|_| "unix:///var/run/docker.sock".to_owned());
    let causes: Vec<_> =
        std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source())
            .collect();
    let is_denied = causes
        .iter()
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| cause.kind() == io::ErrorKind::PermissionDenied);
    if is_denied {
        return Error::new(format!("no permission to use the Docker engine at {host}"))
            .hint("join the `docker` group (`sudo usermod -aG docker $USER`) and log in again");
    }
    Error::new(format!("no Docker engine answers at {host}: {}", causes[causes.len() - 1]))
        .hint("install and start Docker, or set DOCKER_HOST; `fabricbench render -o DIR` writes a context to build elsewhere")
}
