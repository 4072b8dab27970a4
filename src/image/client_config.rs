//! The Docker client's own `config.json`, which we read and never write.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::PathBuf;

use serde::Deserialize;

use crate::util::{Error, Result};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClientConfig {
    pub current_context: Option<String>,
    /// By the engine's address, or `default`.
    proxies: Option<HashMap<String, HashMap<String, String>>>,
    #[serde(skip)]
    pub json: Vec<u8>,
}

/// As for Docker's client, an empty variable is one that is not set.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl ClientConfig {
    pub fn folder() -> PathBuf {
        let in_home = || std::env::home_dir().unwrap_or_default().join(".docker");
        variable("DOCKER_CONFIG").map_or_else(in_home, PathBuf::from)
    }

    pub fn path() -> PathBuf {
        Self::folder().join("config.json")
    }

    pub fn read() -> Result<Self> {
        let json = match fs_err::read(Self::path()) {
            Ok(json) if !json.trim_ascii().is_empty() => json,
            // After `sudo -u`, HOME may be another user's.
            Err(error)
                if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) =>
            {
                return Err(error.into());
            }
            _ => b"{}".to_vec(),
        };
        // serde's own message may quote a value, and the file holds passwords.
        let config: Self = serde_json::from_slice(&json).map_err(|error| {
            Error::new(format!("{} is damaged at line {}", Self::path().display(), error.line()))
                .hint("correct it, or set DOCKER_CONFIG to another folder")
        })?;
        Ok(Self { json, ..config })
    }

    /// The build arguments that Docker's client makes of `proxies`. No image keeps them.
    pub fn proxy_arguments(&self, host: &str) -> Vec<(String, String)> {
        let proxies = self.proxies.as_ref();
        let chosen = proxies.and_then(|all| all.get(host).or(all.get("default")));
        let mut arguments = Vec::new();
        for kind in ["http", "https", "ftp", "no", "all"] {
            let value = chosen.and_then(|proxies| proxies.get(&format!("{kind}Proxy")));
            if let Some(value) = value.filter(|value| !value.is_empty()) {
                let name = format!("{kind}_proxy");
                arguments.extend([name.to_uppercase(), name].map(|name| (name, value.clone())));
            }
        }
        arguments
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_engine_s_own_proxies_replace_the_default_ones() {
        let json = r#"{"proxies": {"default": {"httpProxy": "a", "noProxy": ""}, "tcp://h:1": {"ftpProxy": "b"}}}"#;
        let config: ClientConfig = serde_json::from_str(json).unwrap();
        let of = |host| {
            let arguments = config.proxy_arguments(host).into_iter();
            Vec::from_iter(arguments.map(|(name, value)| format!("{name}={value}")))
        };
        assert_eq!(of("unix:///x"), ["HTTP_PROXY=a", "http_proxy=a"]);
        assert_eq!(of("tcp://h:1"), ["FTP_PROXY=b", "ftp_proxy=b"]);
    }
}
