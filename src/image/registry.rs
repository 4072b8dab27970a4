//! Reading an image from its registry, with no engine.

use std::io::Read;
use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use futures_util::TryStreamExt;
use oci_client::client::{Certificate, CertificateEncoding, ClientConfig, ClientProtocol};
use oci_client::errors::{OciDistributionError as OciError, OciErrorCode};
use oci_client::manifest::OciManifest;
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};

use super::blocking::{Runtime, root_cause};
use super::client_config::variable;
use super::layers::{self, Blobs, LayeredImage, not_an_image};
use super::logins::{self, Login};
use crate::model::Arch;
use crate::stack::parse_image_name;
use crate::util::{Error, Result, files, text, trace};

const OFFLINE: &str = "FABRICBENCH_OFFLINE";
const CONNECT_LIMIT: Duration = Duration::from_secs(5);
const SILENCE_LIMIT: Duration = Duration::from_secs(120);
/// Where Docker looks for a registry's own certificate authority.
const AUTHORITIES: &str = "/etc/docker/certs.d";

/// Whether it has Docker's scheme or enroot's `#`, and so is no file and no image of the engine's.
pub fn names_registry(typed: &str) -> bool {
    typed.starts_with("docker://") || typed.contains('#')
}

/// Docker's spelling of a name that may be in enroot's.
pub fn parse_registry_name(typed: &str) -> Result<String> {
    let name = typed.trim_start_matches("docker://").replace('#', "/");
    // enroot takes a digest in the place of a tag.
    parse_image_name(&name.replace(":sha256:", "@sha256:"))
}

pub(super) fn names_host(image: &str) -> bool {
    image.split_once('/').is_some_and(|(host, _)| host.contains(['.', ':']) || host == "localhost")
}

/// One image of a registry, as its name was resolved once.
pub struct Registry {
    runtime: Runtime,
    client: Client,
    name: Reference,
    login: RegistryAuth,
    manifest: OciManifest,
    /// What the name stood for, which may be an index of platforms.
    pub digest: String,
}

impl Registry {
    pub fn open(image: &str) -> Result<Self> {
        let (runtime, name) = (Runtime::new()?, logins::parse_reference(image)?);
        let (host, is_local) = (name.registry(), is_loopback(name.registry()));
        if variable(OFFLINE).is_some() && !is_local {
            return Err(
                Error::new(format!("{host} was not asked, as {OFFLINE} is set")).hint("unset it")
            );
        }
        let login = match runtime.wait(logins::find(host))?? {
            Some(Login::UsernamePassword(user, password)) => RegistryAuth::Basic(user, password),
            Some(Login::IdentityToken(_)) => {
                return Err(Error::new(format!(
                    "the login for {host} is an identity token, which only an engine can use"
                ))
                .hint("log in with a password, or `docker pull` the image"));
            }
            None => RegistryAuth::Anonymous,
        };
        trace::call("registry API:", ["manifest", image]);
        let ask = |protocol| -> Result<_> {
            let client = Client::try_from(settings(host, protocol)?)
                .map_err(|error| explain(error, &name, &login))?;
            let answer = runtime.wait(async {
                // On its own, as a refusal by the token server would otherwise be dropped.
                client.auth(&name, &login, RegistryOperation::Pull).await?;
                client.pull_manifest(&name, &login).await
            })?;
            Ok(answer.map(|answer| (client, answer)))
        };
        let answer = match ask(ClientProtocol::Https)? {
            // Like Docker, we take plain HTTP only from this host.
            Err(OciError::RequestError(error))
                if is_local
                    && error.is_connect()
                    && !root_cause(&error).contains("certificate") =>
            {
                ask(ClientProtocol::Http)?
            }
            other => other,
        };
        let (client, (manifest, digest)) = answer.map_err(|error| explain(error, &name, &login))?;
        Ok(Self { runtime, client, name, login, manifest, digest })
    }

    pub(super) fn image(&self, arch: Option<Arch>) -> Result<LayeredImage<'_>> {
        let mut manifest = self.manifest.clone();
        if let OciManifest::ImageIndex(index) = manifest {
            let platforms = index.manifests.into_iter().filter_map(|entry| {
                let platform =
                    entry.platform.filter(|platform| platform.os.to_string() == "linux")?;
                Some((platform.architecture.to_string(), entry.digest))
            });
            let name =
                self.name.clone_with_digest(layers::choose_platform(platforms.collect(), arch)?);
            manifest = self.wait(self.client.pull_manifest(&name, &self.login))?.0;
        }
        let OciManifest::Image(manifest) = manifest else {
            return Err(not_an_image("it is an index of indexes"));
        };
        let layers =
            manifest.layers.into_iter().map(|layer| (layer.digest, layer.size.unsigned_abs()));
        let image = LayeredImage::new(self, &manifest.config.digest, layers.collect())?;
        layers::check_arch(&image.architecture, arch)?;
        Ok(image)
    }

    fn wait<T>(&self, call: impl Future<Output = Result<T, OciError>>) -> Result<T> {
        self.runtime.wait(call)?.map_err(|error| explain(error, &self.name, &self.login))
    }
}

impl Blobs for Registry {
    /// The stream ends with an error unless it has that digest.
    fn open(&self, digest: &str) -> Result<Box<dyn Read + '_>> {
        trace::call("registry API:", ["blob", digest]);
        let stream = self.wait(self.client.pull_blob_stream(&self.name, digest))?;
        Ok(Box::new(self.runtime.reader(stream.map_err(|error| Error::new(root_cause(&error))))))
    }
}

fn without_port(host: &str) -> &str {
    host.rsplit_once(':').map_or(host, |(name, _)| name)
}

fn is_loopback(host: &str) -> bool {
    let name = without_port(host);
    name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// The system's authorities and the shell's proxies apply too.
fn settings(host: &str, protocol: ClientProtocol) -> Result<ClientConfig> {
    let folder = Path::new(AUTHORITIES).join(host);
    let names = files::names_in(&folder)
        .unwrap_or_default()
        .into_iter()
        .filter(|name| name.ends_with(".crt"));
    let read = |name| {
        Ok(Certificate {
            encoding: CertificateEncoding::Pem,
            data: fs_err::read(folder.join(name))?,
        })
    };
    Ok(ClientConfig {
        protocol,
        extra_root_certificates: names.map(read).collect::<Result<_>>()?,
        connect_timeout: Some(CONNECT_LIMIT),
        read_timeout: Some(SILENCE_LIMIT),
        user_agent: concat!("fabricbench/", env!("CARGO_PKG_VERSION")),
        // No proxy can reach our loopback address. Naming one that is exempt turns off the shell's.
        http_proxy: is_loopback(host).then(|| format!("http://{host}")),
        no_proxy: Some(without_port(host).to_owned()),
        ..ClientConfig::default()
    })
}

fn explain(error: OciError, name: &Reference, login: &RegistryAuth) -> Error {
    let host = name.registry();
    let refused = || logins::refused(host, *login != RegistryAuth::Anonymous);
    let missing = || Error::new(format!("{host} has no such image")).hint("check its name and tag");
    match &error {
        OciError::UnauthorizedError { .. } | OciError::AuthenticationFailure(_) | OciError::ServerError { code: 401 | 403, .. } => refused(),
        OciError::ImageManifestNotFoundError(_) | OciError::ServerError { code: 404, .. } => missing(),
        OciError::RegistryError { envelope, .. } => match envelope.errors.first().map(|error| &error.code) {
            Some(OciErrorCode::Unauthorized | OciErrorCode::Denied) => refused().excerpt(envelope.errors.iter().map(|error| &error.message)),
            Some(OciErrorCode::ManifestUnknown | OciErrorCode::NameUnknown | OciErrorCode::NotFound) => missing(),
            _ => Error::new(format!("{host} answered: {envelope}")).hint("try again later"),
        },
        OciError::RequestError(cause) => Error::new(format!("can't reach {host}: {}", root_cause(cause))).hint(format!(
            "check the name, the network and HTTPS_PROXY; a private authority's certificate goes in {AUTHORITIES}/{host}/ca.crt or SSL_CERT_FILE"
        )),
        other => Error::new(format!("{host}: {}", text::shorten(&other.to_string(), 400))).hint("check that this is a registry, and try again"),
    }
}
