//! A BuildKit session: the connection on which the engine asks us for secrets and logins.

use std::collections::BTreeMap;
use std::io;

use bollard::health::health_check_response::ServingStatus;
use bollard::health::health_server::{Health, HealthServer};
use bollard::health::{
    HealthCheckRequest, HealthCheckResponse, HealthListRequest, HealthListResponse,
};
use bollard::moby::buildkit::secrets::v1::secrets_server::{Secrets, SecretsServer};
use bollard::moby::buildkit::secrets::v1::{GetSecretRequest, GetSecretResponse};
use bollard::moby::filesync::v1 as auth;
use bollard::moby::filesync::v1::auth_server::{Auth, AuthServer};
use futures_util::stream;
use hyper::StatusCode;
use hyper_util::rt::TokioIo;
use tonic::{Request, Response, Status};

use super::endpoint::Route;
use super::logins::{self, Login};
use super::transport;

const METHODS: [&str; 3] = [
    "/grpc.health.v1.Health/Check",
    "/moby.buildkit.secrets.v1.Secrets/GetSecret",
    "/moby.filesync.v1.Auth/Credentials",
];
const BUFFER: usize = 64 << 10;

type Answer<T> = Result<Response<T>, Status>;

/// It ends when it is dropped.
pub struct Session {
    pub id: String,
    connection: tokio::task::AbortHandle,
}

impl Session {
    pub async fn open(route: &Route, secrets: BTreeMap<String, Vec<u8>>) -> io::Result<Self> {
        let id = format!(
            "fabricbench-{}-{}",
            std::process::id(),
            jiff::Timestamp::now().as_nanosecond()
        );
        let request = hyper::Request::post("/session")
            .header("Connection", "Upgrade")
            .header("Upgrade", "h2c")
            .header("X-Docker-Expose-Session-Uuid", &id);
        let request = METHODS.iter().fold(request, |request, method| {
            request.header("X-Docker-Expose-Session-Grpc-Method", *method)
        });
        let request = request.body(bollard::body_full(Vec::new().into()));
        let response = transport::send(route, request.map_err(io::Error::other)?).await?;
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Err(io::Error::other(format!("it answered {}", response.status())));
        }
        let mut engine =
            TokioIo::new(hyper::upgrade::on(response).await.map_err(io::Error::other)?);
        // tonic serves only kinds of connection that it knows, and this pipe is one.
        let (mut near, far) = tokio::io::duplex(BUFFER);
        let server = tonic::transport::Server::builder()
            .add_service(HealthServer::new(Alive))
            .add_service(SecretsServer::new(SecretValues(secrets)))
            .add_service(AuthServer::new(Logins));
        tokio::spawn(server.serve_with_incoming(stream::iter([io::Result::Ok(far)])));
        let copying =
            tokio::spawn(
                async move { tokio::io::copy_bidirectional(&mut engine, &mut near).await },
            );
        Ok(Self { id, connection: copying.abort_handle() })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.connection.abort();
    }
}

fn not_offered<T>() -> Answer<T> {
    Err(Status::unimplemented("fabricbench doesn't offer this"))
}

/// The engine closes a session that doesn't answer its checks.
struct Alive;

#[tonic::async_trait]
impl Health for Alive {
    type WatchStream = stream::Empty<Result<HealthCheckResponse, Status>>;

    async fn check(&self, _: Request<HealthCheckRequest>) -> Answer<HealthCheckResponse> {
        Ok(Response::new(HealthCheckResponse { status: ServingStatus::Serving.into() }))
    }

    async fn list(&self, _: Request<HealthListRequest>) -> Answer<HealthListResponse> {
        not_offered()
    }

    async fn watch(&self, _: Request<HealthCheckRequest>) -> Answer<Self::WatchStream> {
        not_offered()
    }
}

struct SecretValues(BTreeMap<String, Vec<u8>>);

#[tonic::async_trait]
impl Secrets for SecretValues {
    async fn get_secret(&self, request: Request<GetSecretRequest>) -> Answer<GetSecretResponse> {
        // This code is what lets a step go on without an optional secret.
        let data =
            self.0.get(&request.get_ref().id).ok_or_else(|| Status::not_found("not found"))?;
        Ok(Response::new(GetSecretResponse { data: data.clone() }))
    }
}

/// As we are no token authority, the engine itself trades a login for the registry's token.
struct Logins;

#[tonic::async_trait]
impl Auth for Logins {
    async fn credentials(
        &self,
        request: Request<auth::CredentialsRequest>,
    ) -> Answer<auth::CredentialsResponse> {
        let found = logins::find(&request.get_ref().host).await;
        let (username, secret) = match found.map_err(|error| Status::unknown(error.to_string()))? {
            Some(Login::UsernamePassword(user, password)) => (user, password),
            Some(Login::IdentityToken(token)) => (String::new(), token),
            None => Default::default(),
        };
        Ok(Response::new(auth::CredentialsResponse { username, secret }))
    }

    async fn fetch_token(
        &self,
        _: Request<auth::FetchTokenRequest>,
    ) -> Answer<auth::FetchTokenResponse> {
        not_offered()
    }

    async fn get_token_authority(
        &self,
        _: Request<auth::GetTokenAuthorityRequest>,
    ) -> Answer<auth::GetTokenAuthorityResponse> {
        not_offered()
    }

    async fn verify_token_authority(
        &self,
        _: Request<auth::VerifyTokenAuthorityRequest>,
    ) -> Answer<auth::VerifyTokenAuthorityResponse> {
        not_offered()
    }
}
