//! Carrying one request to the engine, over a socket, TLS or ssh.
//!
//! bollard's own transports can't hand over a connection, which a BuildKit session needs.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use bollard::BollardRequest;
use hyper::Response;
use hyper::body::Incoming;
use hyper::header::{HOST, HeaderValue};
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream};
use tokio_rustls::TlsConnector;

use super::blocking::root_cause;
use super::endpoint::Route;

/// How long an ssh that has closed its output may take to end.
const SSH_END: Duration = Duration::from_secs(5);

pub async fn send(route: &Route, request: BollardRequest) -> io::Result<Response<Incoming>> {
    match route {
        Route::Socket(path) if matches!(path.try_exists(), Ok(false)) => {
            Err(io::Error::other(format!("Socket not found: {}", path.display())))
        }
        Route::Socket(path) => exchange(UnixStream::connect(path).await?, "docker", request).await,
        Route::Tcp { name, port, tls } => {
            let stream = TcpStream::connect((name.as_str(), *port)).await?;
            let host = stream.peer_addr()?.to_string();
            let host = if name.contains(':') { host } else { format!("{name}:{port}") };
            let Some(tls) = tls else { return exchange(stream, &host, request).await };
            let name = ServerName::try_from(name.clone()).map_err(io::Error::other)?;
            let stream = TlsConnector::from(tls.clone()).connect(name, stream).await?;
            exchange(stream, &host, request).await
        }
        Route::Ssh(arguments) => through_ssh(arguments, request).await,
    }
}

async fn through_ssh(
    arguments: &[String],
    request: BollardRequest,
) -> io::Result<Response<Incoming>> {
    let mut ssh = tokio::process::Command::new("ssh");
    ssh.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let started = ssh.kill_on_drop(true).spawn();
    let mut child = started.map_err(|error| io::Error::other(format!("can't run ssh: {error}")))?;
    let (output, input) = child.stdout.take().zip(child.stdin.take()).expect("both are piped");
    let ended = tokio::spawn(child.wait_with_output());
    let error = match exchange(tokio::io::join(output, input), "docker", request).await {
        Ok(response) => return Ok(response),
        Err(error) => error,
    };
    let Ok(Ok(Ok(ended))) = tokio::time::timeout(SSH_END, ended).await else { return Err(error) };
    let said = String::from_utf8_lossy(&ended.stderr);
    Err(said.trim().lines().last().map_or(error, io::Error::other))
}

async fn exchange(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    host: &str,
    mut request: BollardRequest,
) -> io::Result<Response<Incoming>> {
    let failed = |error: hyper::Error| io::Error::other(root_cause(&error));
    if let Some(path) = request.uri().path_and_query().cloned() {
        *request.uri_mut() = path.into();
    }
    request.headers_mut().insert(HOST, HeaderValue::from_str(host).map_err(io::Error::other)?);
    let handshake = hyper::client::conn::http1::handshake(TokioIo::new(stream));
    let (mut sender, connection) = handshake.await.map_err(failed)?;
    tokio::spawn(connection.with_upgrades());
    sender.send_request(request).await.map_err(failed)
}
