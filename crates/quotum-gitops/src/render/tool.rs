//! Finding and running a renderer.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::{env, fs};

use ring::digest::{Digest, SHA256, digest};

use super::complaint;
use crate::obstacle::{Obstacle, Result};

/// A Go program has the hash of its build near its start. Asking it for its version would take as long as a rendering.
const TELLING_BYTES: u64 = 64 << 10;

pub(super) struct Tool {
    pub name: &'static str,
    path: PathBuf,
    /// Differs between builds of the tool.
    pub fingerprint: Digest,
}

/// Each is looked for when it is first needed.
#[derive(Default)]
pub(super) struct Tools {
    helm: OnceLock<Option<Tool>>,
    kustomize: OnceLock<Option<Tool>>,
}

impl Tools {
    pub fn helm(&self) -> Result<&Tool> {
        self.helm.get_or_init(|| Tool::find("helm")).as_ref().ok_or(Obstacle::MissingTool("helm"))
    }

    pub fn kustomize(&self) -> Result<&Tool> {
        let found = self.kustomize.get_or_init(|| Tool::find("kustomize").or_else(|| Tool::find("kubectl")));
        found.as_ref().ok_or(Obstacle::MissingTool("kustomize or kubectl"))
    }
}

impl Tool {
    fn find(name: &'static str) -> Option<Tool> {
        let is_program = |path: &PathBuf| {
            path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
        };
        let path = env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(is_program)?;
        let mut start = path.metadata().ok()?.len().to_le_bytes().to_vec();
        fs::File::open(&path).ok()?.take(TELLING_BYTES).read_to_end(&mut start).ok()?;
        Some(Tool { name, path: std::path::absolute(path).ok()?, fingerprint: digest(&SHA256, &start) })
    }

    /// What the tool prints. `scratch` is the folder that [`staged`] arguments start from.
    pub fn run(&self, arguments: &[String], scratch: &Path) -> Result<String> {
        let mut command = Command::new(&self.path);
        // Version managers choose a tool's version by the working folder, so that stays as it is.
        let place = format!("{}/", scratch.canonicalize()?.display());
        command.args(arguments.iter().map(|argument| argument.replace(SCRATCH, &place)));
        // A renderer is gone within moments, and Helm spends a sixth of them collecting garbage at Go's usual pace.
        command.env("GOGC", env::var_os("GOGC").unwrap_or_else(|| "400".into()));
        // A remote base must fail when it needs a login, and not wait for one.
        let output = command.env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null()).output()?;
        if !output.status.success() {
            let complaint = String::from_utf8_lossy(&output.stderr).replace(&place, "");
            return Err(Obstacle::Broken(complaint::cause_of(&complaint)));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

/// Stands for the folder of the stage in an argument. No real argument can hold a zero byte.
const SCRATCH: &str = "\0";

/// The argument for a path in the stage.
pub(super) fn staged(path: impl AsRef<Path>) -> String {
    format!("{SCRATCH}{}", path.as_ref().display())
}
