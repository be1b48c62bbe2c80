//! A kubeconfig's credential plugin.
//!
//! The library's own runner either hands the plugin standard input, which may hold the manifests, or hides its standard
//! error, on which it may be asking the user to log in.

use std::io::{self, IsTerminal};
use std::process::Stdio;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderValue;
use jiff::{SignedDuration, Timestamp};
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;
use tokio::process::Command;
use tokio::sync::Mutex;

use crate::Error;

/// A token is renewed this long before it expires, so that it outlasts the request that carries it.
const RENEW_EARLY: SignedDuration = SignedDuration::from_secs(10);

/// Whether the command itself reads standard input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stdin {
    /// A plugin may prompt on it, if it is a terminal.
    #[default]
    Free,
    /// No plugin gets it.
    InUse,
}

/// A plugin, with the credential that it last gave.
pub(crate) struct Plugin {
    config: ExecConfig,
    is_interactive: bool,
    credential: Mutex<Credential>,
}

/// The `status` of an ExecCredential.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Credential {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<Timestamp>,
}

fn failure(cause: &str) -> Error {
    Error::Config(format!("cannot get credentials: {}", cause.trim_end().trim_end_matches(':')))
}

impl Plugin {
    /// Runs the plugin for the first time. If it gives a client certificate, that becomes the `user`'s.
    pub(crate) async fn start(config: ExecConfig, stdin: Stdin, user: &mut AuthInfo) -> Result<Plugin, Error> {
        let can_prompt = stdin == Stdin::Free && io::stdin().is_terminal();
        if config.interactive_mode == Some(ExecInteractiveMode::Always) && !can_prompt {
            return Err(failure("the plugin has `interactiveMode: Always`, and standard input is no free terminal"));
        }
        let is_interactive = can_prompt && config.interactive_mode != Some(ExecInteractiveMode::Never);
        let mut plugin = Plugin { config, is_interactive, credential: Mutex::default() };
        let mut credential = plugin.run().await?;
        if let Some((chain, key)) = credential.client_certificate_data.take().zip(credential.client_key_data.take()) {
            user.client_certificate_data = Some(BASE64_STANDARD.encode(chain));
            user.client_key_data = Some(BASE64_STANDARD.encode(key).into());
        }
        plugin.credential = Mutex::new(credential);
        Ok(plugin)
    }

    /// The `Authorization` header, if the plugin gives tokens. It is run again when its token is about to expire.
    pub(crate) async fn authorization(&self) -> Result<Option<HeaderValue>, Error> {
        let mut credential = self.credential.lock().await;
        let is_expiring = credential.expiration_timestamp.is_some_and(|end| Timestamp::now() + RENEW_EARLY > end);
        if credential.token.is_some() && is_expiring {
            *credential = self.run().await?;
        }
        let Some(token) = credential.token.as_ref().filter(|token| !token.is_empty()) else { return Ok(None) };
        let mut header = HeaderValue::try_from(format!("Bearer {token}"))
            .map_err(|_| failure("the plugin's token holds characters that a header cannot"))?;
        header.set_sensitive(true);
        Ok(Some(header))
    }

    fn command(&self, program: &str) -> Command {
        let ExecConfig { api_version, args, env, cluster, provide_cluster_info, interactive_mode, .. } = &self.config;
        let mut spec = json!({"interactive": self.is_interactive});
        if *provide_cluster_info {
            spec["cluster"] = json!(cluster);
        }
        let info = json!({"apiVersion": api_version, "kind": "ExecCredential", "spec": spec});
        let mut command = Command::new(program);
        command.args(args.iter().flatten());
        command.envs(env.iter().flatten().filter_map(|entry| entry.get("name").zip(entry.get("value"))));
        command.env("KUBERNETES_EXEC_INFO", info.to_string());
        command.stdin(if self.is_interactive { Stdio::inherit() } else { Stdio::null() });
        // One that never talks to the user has only its complaint to print, and that goes into the error.
        let is_silent = *interactive_mode == Some(ExecInteractiveMode::Never);
        command.stderr(if is_silent { Stdio::piped() } else { Stdio::inherit() });
        command.stdout(Stdio::piped()).kill_on_drop(true);
        command
    }

    /// No error quotes the plugin's arguments or standard output, either of which may hold a token.
    async fn run(&self) -> Result<Credential, Error> {
        #[derive(Deserialize)]
        struct ExecCredential {
            status: Credential,
        }
        let program = self.config.command.as_deref().ok_or_else(|| failure("the plugin has no `command`"))?;
        let output = async { self.command(program).spawn()?.wait_with_output().await }.await.map_err(|error| {
            let hint = self.config.install_hint.as_deref().unwrap_or_default();
            failure(&format!("cannot run the plugin {program}: {error}\n{hint}"))
        })?;
        if !output.status.success() {
            let complaint = String::from_utf8_lossy(&output.stderr);
            return Err(failure(&format!("the plugin {program} ended with {}: {complaint}", output.status)));
        }
        // kubectl takes YAML as well as JSON.
        match serde_saphyr::from_slice(&output.stdout) {
            Ok(ExecCredential { status }) => Ok(status),
            Err(_) => Err(failure("the plugin's output is not an ExecCredential")),
        }
    }
}
