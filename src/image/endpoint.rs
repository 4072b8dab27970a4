//! Which engine the user's `docker` command would talk to, and with which certificates.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::Value as Json;
use url::Url;

use super::blocking::cryptography;
use super::client_config::{ClientConfig, variable};
use crate::util::{Error, Result, WithContext, files};

const DEFAULT_HOST: &str = "unix:///var/run/docker.sock";

pub struct Endpoint {
    /// As the user wrote it.
    pub host: String,
    /// The Docker context that names it.
    pub context: Option<String>,
    pub route: Route,
}

pub enum Route {
    Socket(PathBuf),
    Tcp {
        name: String,
        port: u16,
        tls: Option<Arc<rustls::ClientConfig>>,
    },
    /// The arguments of `ssh`.
    Ssh(Vec<String>),
}

impl Endpoint {
    /// `DOCKER_HOST` comes first, then `DOCKER_CONTEXT`, and then `docker context use`.
    pub fn find(config: &ClientConfig) -> Result<Self> {
        let host = variable("DOCKER_HOST");
        let context = variable("DOCKER_CONTEXT").or(config.current_context.clone());
        match context.filter(|name| host.is_none() && !["", "default"].contains(&name.as_str())) {
            Some(name) => Self::of_context(&name).context(format!("the Docker context {name}")),
            None => Self::of_variables(host.unwrap_or_else(|| DEFAULT_HOST.to_owned())),
        }
    }

    fn of_variables(host: String) -> Result<Self> {
        let verifies = variable("DOCKER_TLS_VERIFY").is_some() || host.starts_with("https://");
        let route = route(&host, || {
            if !verifies && variable("DOCKER_TLS").is_some() {
                return Err(unverified().hint("set DOCKER_TLS_VERIFY=1"));
            }
            let folder = variable("DOCKER_CERT_PATH").map_or_else(ClientConfig::folder, Into::into);
            verifies.then(|| read_tls(&folder)).transpose()
        })?;
        Ok(Self { host, context: None, route })
    }

    fn of_context(name: &str) -> Result<Self> {
        let (folder, id) = (ClientConfig::folder().join("contexts"), files::sha256(name));
        let hint =
            "choose one from `docker context ls`, with DOCKER_CONTEXT or `docker context use`";
        let json = std::fs::read(folder.join("meta").join(&id).join("meta.json"))
            .map_err(|_| Error::new(format!("it is not in {}", folder.display())).hint(hint))?;
        let meta: Json = serde_json::from_slice(&json).unwrap_or_default();
        let engine = &meta["Endpoints"]["docker"];
        let host = engine["Host"].as_str().ok_or(Error::new("it names no engine").hint(hint))?;
        let route = route(host, || {
            if engine["SkipTLSVerify"] == true {
                return Err(
                    unverified().hint("give the context a `ca` in place of `skip-tls-verify`")
                );
            }
            let certificates = folder.join("tls").join(&id).join("docker");
            certificates.is_dir().then(|| read_tls(&certificates)).transpose()
        })?;
        Ok(Self { host: host.to_owned(), context: Some(name.to_owned()), route })
    }
}

fn unverified() -> Error {
    Error::new("TLS without verification is not supported, as the engine gets logins and secrets")
}

fn route(
    host: &str,
    tls: impl FnOnce() -> Result<Option<Arc<rustls::ClientConfig>>>,
) -> Result<Route> {
    if let Some(path) = host.strip_prefix("unix://") {
        return Ok(Route::Socket(path.into()));
    }
    let invalid = |what: &str| {
        Error::new(format!("{what} is not the address of a Docker engine"))
            .hint("write unix:///PATH, tcp://HOST:PORT or ssh://USER@HOST")
    };
    let whole = if host.contains("://") { host.to_owned() } else { format!("tcp://{host}") };
    let url = Url::parse(&whole).map_err(|_| invalid(host))?;
    if url.password().is_some() {
        return Err(invalid("an address with a password"));
    }
    let name = url.host_str().ok_or_else(|| invalid(host))?.trim_matches(['[', ']']).to_owned();
    match url.scheme() {
        "tcp" | "http" | "https" => {
            let tls = tls()?;
            let port =
                url.port_or_known_default().unwrap_or(if tls.is_some() { 2376 } else { 2375 });
            Ok(Route::Tcp { name, port, tls })
        }
        "ssh" => {
            let mut arguments = vec!["-T".to_owned()];
            arguments.extend(url.port().map(|port| format!("-p{port}")));
            arguments.extend((!url.username().is_empty()).then(|| format!("-l{}", url.username())));
            arguments.extend(["--".to_owned(), name, "docker".to_owned()]);
            if url.path().len() > 1 {
                arguments
                    .push(crate::util::text::shell_word(&format!("--host=unix://{}", url.path())));
            }
            arguments.extend(["system", "dial-stdio"].map(String::from));
            Ok(Route::Ssh(arguments))
        }
        _ => Err(invalid(host)),
    }
}

/// Without `ca.pem` the system's authorities are trusted, and without `cert.pem` we show no certificate.
fn read_tls(folder: &Path) -> Result<Arc<rustls::ClientConfig>> {
    let [authority, certificate, key] =
        ["ca.pem", "cert.pem", "key.pem"].map(|name| folder.join(name));
    let unusable = |file: &Path, error: &dyn std::fmt::Display| {
        Error::new(format!("{} can't be used for TLS: {error}", file.display()))
            .hint("that folder needs the engine's ca.pem, and your cert.pem and key.pem")
    };
    let read = |file: &Path| {
        let certificates =
            CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        match certificates {
            Ok(none) if none.is_empty() => Err(unusable(file, &"it holds no certificate")),
            other => other.map_err(|error| unusable(file, &error)),
        }
    };
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(match authority.exists() {
        true => read(&authority)?,
        false => rustls_native_certs::load_native_certs().certs,
    });
    let config = rustls::ClientConfig::builder_with_provider(Arc::new(cryptography()))
        .with_safe_default_protocol_versions()
        .map_err(Error::internal)?
        .with_root_certificates(roots);
    let mut config = if certificate.exists() {
        let private = PrivateKeyDer::from_pem_file(&key).map_err(|error| unusable(&key, &error))?;
        config
            .with_client_auth_cert(read(&certificate)?, private)
            .map_err(|error| unusable(&certificate, &error))?
    } else {
        config.with_no_client_auth()
    };
    // Some TLS proxies fail when a session that has a client's certificate is resumed.
    config.resumption = rustls::client::Resumption::disabled();
    Ok(Arc::new(config))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_read_as_docker_reads_them() {
        let read = |host| match route(host, || Ok(None)) {
            Ok(Route::Socket(path)) => path.display().to_string(),
            Ok(Route::Tcp { name, port, .. }) => format!("{name} {port}"),
            Ok(Route::Ssh(arguments)) => arguments.join(" "),
            Err(error) => error.to_string(),
        };
        assert_eq!(read("unix:///run/a.sock"), "/run/a.sock");
        assert_eq!(read("builder:99"), "builder 99");
        assert_eq!(read("tcp://[::1]"), "::1 2375");
        assert_eq!(read("ssh://builder"), "-T -- builder docker system dial-stdio");
        assert!(read("ssh://me@h:22/run/a.sock").starts_with("-T -p22 -lme -- h docker "));
        assert!(read("ssh://me:sesame@h").starts_with("an address with a password is not"));
        assert!(read("fd://3").starts_with("fd://3 is not"));
    }
}
