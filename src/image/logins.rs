//! The user's login for a registry, from `docker login`, a credential helper or `podman login`.

use bollard::auth::DockerCredentials;
use docker_credential::{CredentialRetrievalError as LookupError, DockerCredential};
use oci_client::Reference;

use super::client_config::ClientConfig;
use crate::util::{Error, Result, text};

const DOCKER_HUB: [&str; 3] = ["docker.io", "index.docker.io", "registry-1.docker.io"];
/// Docker keeps the login for its Hub under this name.
const DOCKER_HUB_KEY: &str = "https://index.docker.io/v1/";
/// What every helper prints when it has no login for a registry.
const NOT_FOUND: &str = "credentials not found";
/// How engines and registries word a refusal, in lower case.
const REFUSALS: [&str; 8] = [
    "unauthorized",
    "authentication required",
    "authorization failed",
    "no basic auth credentials",
    "invalid username/password",
    "denied:",
    "access denied",
    "403 forbidden",
];

pub type Login = DockerCredential;

pub fn parse_reference(image: &str) -> Result<Reference> {
    image.parse().map_err(|error| {
        Error::new(format!("{image} is not the name of an image: {error}"))
            .hint("write it as REGISTRY/NAME:TAG, with the name in lower case")
    })
}

/// A helper may hang, so it gets a thread that nothing has to wait for.
pub async fn find(registry: &str) -> Result<Option<Login>> {
    let (registry, (sender, receiver)) = (registry.to_owned(), tokio::sync::oneshot::channel());
    std::thread::spawn(move || drop(sender.send(look_up(&registry))));
    receiver.await.map_err(Error::internal)?
}

fn key_of(registry: &str) -> &str {
    if DOCKER_HUB.contains(&registry) { DOCKER_HUB_KEY } else { registry }
}

fn look_up(registry: &str) -> Result<Option<Login>> {
    let (config, path) = (ClientConfig::read()?, ClientConfig::path());
    let found = docker_credential::get_credential_from_reader(&config.json[..], key_of(registry));
    let (cause, remedy) = match found {
        Ok(login) => return Ok(Some(login)),
        Err(LookupError::HelperFailure { helper, stdout, stderr })
            if !stdout.contains(NOT_FOUND) =>
        {
            let said = text::shorten(format!("{} {}", stdout.trim(), stderr.trim()).trim(), 400);
            (format!("{helper} failed: {said}"), "renew that helper's own login, or remove it from")
        }
        Err(LookupError::NoCredentialConfigured | LookupError::HelperFailure { .. }) => {
            return Ok(docker_credential::get_podman_credential(registry).ok());
        }
        Err(LookupError::HelperCommunicationError) => (
            "its credential helper can't be run".to_owned(),
            "put docker-credential-NAME on PATH, for the name under `credHelpers` or `credsStore` in",
        ),
        Err(other) => (other.to_string().to_lowercase(), "log in again, or correct"),
    };
    Err(Error::new(format!("the login for {registry} can't be read: {cause}"))
        .hint(format!("{remedy} {}", path.display())))
}

pub fn for_engine(login: Login, registry: &str) -> DockerCredentials {
    let server = DockerCredentials {
        serveraddress: Some(key_of(registry).to_owned()),
        ..Default::default()
    };
    match login {
        Login::IdentityToken(token) => DockerCredentials { identitytoken: Some(token), ..server },
        Login::UsernamePassword(user, password) => {
            DockerCredentials { username: Some(user), password: Some(password), ..server }
        }
    }
}

/// Whether an engine's own words say that a registry refused it.
pub fn is_refusal(words: &str) -> bool {
    let words = words.to_lowercase().replace("permission denied", "");
    REFUSALS.iter().any(|refusal| words.contains(refusal))
}

/// The remedy for a refusal. A registry gives the same answer for a repository that it doesn't have.
pub fn remedy(registry: &str) -> String {
    let renewal = match registry.contains(".dkr.ecr.") {
        true => "; ECR's logins last 12 hours, and its credential helper renews them",
        false => "",
    };
    format!(
        "check the image's name, and log in with `docker login {registry}` as a user who has access to it{renewal}"
    )
}

pub fn refused(registry: &str, had_login: bool) -> Error {
    let message = match had_login {
        true => format!("{registry} refused your login"),
        false => format!("{registry} asks for a login, and none was found"),
    };
    Error::new(message).hint(remedy(registry))
}
