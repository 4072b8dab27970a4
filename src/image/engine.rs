//! The calls that we make to Docker's engine, or to podman through the same API.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Read};
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use bollard::auth::DockerCredentials;
use bollard::errors::Error as DockerError;
use bollard::models::{BuildInfo, ContainerCreateBody, ImageInspect, PushImageInfo};
use bollard::query_parameters::{
    BuildImageOptions, CreateContainerOptions, ListContainersOptions, PushImageOptions,
    RemoveContainerOptions, TagImageOptions,
};
use bollard::{API_DEFAULT_VERSION, BollardRequest, Docker};
use futures_util::{StreamExt, TryStreamExt};
use url::form_urlencoded;

use super::blocking::{Runtime, root_cause};
use super::client_config::ClientConfig;
use super::endpoint::{Endpoint, Route};
use super::session::Session;
use super::{leftovers, logins, transport};
use crate::util::{Error, Result, trace};

/// A build may be silent for as long as its slowest step takes.
const PATIENCE: Duration = Duration::from_secs(24 * 3600);
const GREETING: Duration = Duration::from_secs(20);
/// On the containers that we make only to export them, with the process that does.
const EXPORTER_LABEL: &str = "fabricbench.exporter";

pub struct Engine {
    docker: Docker,
    endpoint: Arc<Endpoint>,
    runtime: Runtime,
    pub(super) is_podman: bool,
    /// The engine's own, after `podman` if it is that.
    pub version: String,
    /// Build arguments, from the user's `config.json`.
    pub(super) proxies: Vec<(String, String)>,
}

pub(super) struct BuildRequest {
    pub options: BuildImageOptions,
    /// A tar archive.
    pub context: Vec<u8>,
    pub secrets: BTreeMap<String, Vec<u8>>,
    /// For podman, which can't ask for them, by registry.
    pub logins: HashMap<String, DockerCredentials>,
}

impl Engine {
    /// The engine that the user's `docker` command would use.
    pub fn connect() -> Result<Self> {
        Self::connect_if_local_one_runs()?
    }

    /// The inner error is for a host that has no engine for this user, as login nodes seldom have.
    pub(super) fn connect_if_local_one_runs() -> Result<Result<Self>> {
        let (runtime, config) = (Runtime::new()?, ClientConfig::read()?);
        let endpoint = Arc::new(Endpoint::find(&config)?);
        let shared = Arc::clone(&endpoint);
        let send = move |request: BollardRequest| {
            let endpoint = Arc::clone(&shared);
            async move { Ok(transport::send(&endpoint.route, request).await?) }
        };
        let (address, limit) = (Some("http://docker"), GREETING.as_secs());
        let docker =
            Docker::connect_with_custom_transport(send, address, limit, API_DEFAULT_VERSION);
        let docker = docker.map_err(explain)?;
        // bollard puts no version in its paths, so there is none to negotiate.
        trace::call("docker API:", ["version"]);
        let about = match runtime.wait(docker.version())? {
            Ok(about) => about,
            Err(error) if matches!(endpoint.route, Route::Socket(_)) => {
                return Ok(Err(unreachable_engine(&endpoint, &error)));
            }
            Err(error) => return Err(unreachable_engine(&endpoint, &error)),
        };
        let is_podman = about.components.iter().flatten().any(|part| part.name.contains("Podman"));
        let product = if is_podman { "podman " } else { "" };
        Ok(Ok(Self {
            docker: docker.with_timeout(PATIENCE),
            version: format!("{product}{}", about.version.unwrap_or_default()),
            proxies: config.proxy_arguments(&endpoint.host),
            endpoint,
            runtime,
            is_podman,
        }))
    }

    pub(super) fn has_containerd_store(&self) -> Result<bool> {
        trace::call("docker API:", ["info"]);
        let info = self.runtime.wait(self.docker.info())?.map_err(explain)?;
        let mut facts = info.driver_status.iter().flatten().flatten();
        Ok(facts.any(|fact| fact.starts_with("io.containerd.snapshotter")))
    }

    /// None if the engine doesn't have the image.
    pub(super) fn inspect(&self, image: &str) -> Result<Option<ImageInspect>> {
        trace::call("docker API:", ["inspect", image]);
        match self.runtime.wait(self.docker.inspect_image(image))? {
            Err(DockerError::DockerResponseServerError { status_code: 404, .. }) => Ok(None),
            other => other.map(Some).map_err(explain),
        }
    }

    pub(super) fn id_of(&self, image: &str) -> Result<Option<String>> {
        Ok(self.inspect(image)?.and_then(|image| image.id))
    }

    pub(super) fn login(&self, registry: &str) -> Result<Option<DockerCredentials>> {
        let login = self.runtime.wait(logins::find(registry))??;
        Ok(login.map(|login| logins::for_engine(login, registry)))
    }

    /// The engine asks, as its network, mirrors and certificates are those of a build. podman can't.
    pub(super) fn registry_digest(&self, image: &str) -> Result<String> {
        let reference = logins::parse_reference(image)?;
        let login = self.login(reference.registry())?;
        let had_login = login.is_some();
        trace::call("docker API:", ["inspect-in-registry", image]);
        let answer = self.runtime.wait(self.docker.inspect_registry_image(image, login))?;
        let answer =
            answer.map_err(|error| explain_registry(error, reference.registry(), had_login))?;
        answer.descriptor.digest.ok_or_else(|| {
            Error::new("the registry gave no digest")
                .hint("name the image with its digest, as NAME@sha256:...")
        })
    }

    /// Runs a build, and returns the engine's message if it fails. Dropping the connection, as an
    /// error from `on_info` or Ctrl-C does, makes the engine cancel the build.
    pub(super) fn build(
        &self,
        request: BuildRequest,
        mut on_info: impl FnMut(BuildInfo) -> Result<()>,
    ) -> Result<Option<String>> {
        let BuildRequest { options, mut context, secrets, logins } = request;
        let flags = [
            ("tag", options.t.as_ref()),
            ("platform", Some(&options.platform)),
            ("network", options.networkmode.as_ref()),
        ];
        let flags =
            flags.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value?)));
        trace::call("docker API: build", flags);
        let (_session, parameter) = if self.is_podman {
            (None, ("secrets", add_podman_secrets(&mut context, &secrets)?))
        } else {
            let session = self.runtime.wait(Session::open(&self.endpoint.route, secrets))?;
            let session = session.map_err(|error| {
                Error::new(format!("the engine opened no BuildKit session: {error}")).hint(
                    "use Docker 20.10 or newer, and let any proxy in front of it pass /session",
                )
            })?;
            let id = session.id.clone();
            (Some(session), ("session", id))
        };
        let docker = self.docker.clone();
        let docker = docker.with_request_modifier(move |request| for_buildkit(request, &parameter));
        let body = Some(bollard::body_full(context.into()));
        let mut stream = pin!(docker.build_image(options, Some(logins), body));
        while let Some(item) = self.runtime.wait(stream.next())? {
            match item {
                Ok(info) => on_info(info)?,
                Err(
                    error @ (DockerError::HyperResponseError { .. } | DockerError::IOError { .. }),
                ) => {
                    return Err(lost_engine(&error));
                }
                Err(error) => return Ok(Some(explain(error).message)),
            }
        }
        Ok(None)
    }

    pub(super) fn tag(&self, id: &str, name: &str) -> Result<()> {
        trace::call("docker API:", ["tag", id, name]);
        let (repository, tag) = split_tag(name);
        let options =
            TagImageOptions { repo: Some(repository.to_owned()), tag: Some(tag.to_owned()) };
        self.runtime.wait(self.docker.tag_image(id, Some(options)))?.map_err(explain)
    }

    pub(super) fn push(&self, name: &str, mut on_info: impl FnMut(PushImageInfo)) -> Result<()> {
        let reference = logins::parse_reference(name)?;
        let login = self.login(reference.registry())?;
        let had_login = login.is_some();
        trace::call("docker API:", ["push", name]);
        // Without a tag, the engine would push all of the repository's.
        let (repository, tag) = split_tag(name);
        let options = PushImageOptions { tag: Some(tag.to_owned()), ..Default::default() };
        let mut stream = pin!(self.docker.push_image(repository, Some(options), login));
        while let Some(item) = self.runtime.wait(stream.next())? {
            on_info(
                item.map_err(|error| explain_registry(error, reference.registry(), had_login))?,
            );
        }
        Ok(())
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
        let container = self.runtime.finish(creation).map_err(explain)?.id;
        trace::call("docker API:", ["export", &container]);
        let stream = self.docker.export_container(&container).map_err(explain);
        let result = consume(&mut self.runtime.reader(stream));
        let removal = self.remove_container(&container);
        result.and_then(|value| removal.map(|()| value))
    }

    fn remove_container(&self, id: &str) -> Result<()> {
        trace::call("docker API:", ["remove", id]);
        let options = RemoveContainerOptions { force: true, v: true, ..Default::default() };
        self.runtime.finish(self.docker.remove_container(id, Some(options))).map_err(explain)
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
            self.runtime.finish(self.docker.list_containers(Some(options))).unwrap_or_default()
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

fn split_tag(name: &str) -> (&str, &str) {
    name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((name, "latest"))
}

/// If bollard knew that BuildKit is asked for, it would open a session of its own, which has no secrets.
fn for_buildkit(mut request: BollardRequest, (name, value): &(&str, String)) -> BollardRequest {
    let given = form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
    let query = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(given.filter(|(name, _)| name != "version"))
        .extend_pairs([("version", "2"), (name, value)])
        .finish();
    *request.uri_mut() = format!("/build?{query}").parse().expect("the query is encoded");
    request
}

/// podman takes secrets as files of the archive, and moves them out of the context before any step
/// runs. Returns the parameter that names them.
fn add_podman_secrets(
    context: &mut Vec<u8>,
    secrets: &BTreeMap<String, Vec<u8>>,
) -> Result<String> {
    let (mut archive, mut names) = (tar::Builder::new(Vec::new()), Vec::new());
    for (id, value) in secrets {
        let (mut header, file) = (tar::Header::new_gnu(), format!("podman-build-secret-{id}"));
        header.set_size(value.len() as u64);
        header.set_mode(0o600);
        header.set_uid(0);
        header.set_gid(0);
        archive.append_data(&mut header, &file, &value[..])?;
        names.push(format!("id={id},src={file}"));
    }
    // The entries so far, without the blocks that would end the archive.
    context.splice(..0, std::mem::take(archive.get_mut()));
    serde_json::to_string(&names).map_err(Error::internal)
}

fn explain(error: DockerError) -> Error {
    match error {
        DockerError::DockerResponseServerError { message, .. }
        | DockerError::DockerStreamError { error: message } => {
            let error = Error::new(format!("Docker: {}", message.trim()));
            match message.contains("no space left on device") {
                true => {
                    error.hint("the disk that holds the engine's data is full; free some of it")
                }
                false => error,
            }
        }
        other => Error::new(format!("Docker: {}", root_cause(&other)))
            .hint("check that the engine is still running"),
    }
}

fn lost_engine(error: &DockerError) -> Error {
    Error::new(format!("the connection to the engine broke during the build: {}", root_cause(error))).hint(
        "if the engine has crashed, as its own log will say, start it again; the same command then reuses the finished steps",
    )
}

fn explain_registry(error: DockerError, registry: &str, had_login: bool) -> Error {
    let error = explain(error);
    if logins::is_refusal(&error.to_string()) {
        return logins::refused(registry, had_login).excerpt([error]);
    }
    let hint = format!("check the image's name, and that the engine can reach {registry}");
    error.or_hint(hint)
}

fn unreachable_engine(endpoint: &Endpoint, error: &DockerError) -> Error {
    let host = match &endpoint.context {
        Some(context) => format!("{} (the Docker context {context})", endpoint.host),
        None => endpoint.host.clone(),
    };
    let hint = match (&endpoint.route, error) {
        (Route::Socket(_), DockerError::IOError { err })
            if err.kind() == io::ErrorKind::PermissionDenied =>
        {
            return Error::new(format!("no permission to use the Docker engine at {host}")).hint(
                "join the `docker` group (`sudo usermod -aG docker $USER`) and log in again",
            );
        }
        (Route::Socket(_), _) => {
            "install and start Docker, or set DOCKER_HOST; `fabricbench render -o DIR` writes a context to build elsewhere"
        }
        (Route::Tcp { tls: None, .. }, _) => {
            "check the address; if the engine uses TLS, set DOCKER_TLS_VERIFY=1 and DOCKER_CERT_PATH"
        }
        (Route::Tcp { .. }, _) => {
            "check the address, and ca.pem, cert.pem and key.pem in DOCKER_CERT_PATH or in the context"
        }
        (Route::Ssh(_), _) => "check that `ssh HOST docker version` works without a password",
    };
    Error::new(format!("no Docker engine answers at {host}: {}", root_cause(error))).hint(hint)
}
