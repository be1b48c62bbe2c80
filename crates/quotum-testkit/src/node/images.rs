//! Images made from folders, since a node cannot pull any.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

use super::{BUSYBOX, Node};
use crate::Run;
use crate::objects::IMAGE;
use crate::tools::container_runtime;

impl Node {
    /// Makes a folder the image `name`, such as `registry.example/tool:1`, on this node.
    #[track_caller]
    pub fn load_image(&self, name: &str, folder: &Path, entrypoint: &[&str]) {
        let archive = self.staging_folder();
        let layer = archive.path().join("layer.tar");
        Command::new("tar").arg("-cf").arg(&layer).arg("--mode=a+rX").arg("-C").arg(folder).arg(".").run();
        let checksum = Command::new("sha256sum").arg(&layer).run();
        let config = json!({
            "os": "linux",
            "architecture": if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" },
            "rootfs": {"type": "layers", "diff_ids": [format!("sha256:{}", &checksum[..64])]},
            "config": {"Entrypoint": entrypoint, "Env": ["PATH=/bin"]},
        });
        let manifest = json!([{"RepoTags": [name], "Config": "config.json", "Layers": ["layer.tar"]}]);
        fs::write(archive.path().join("config.json"), config.to_string()).unwrap();
        fs::write(archive.path().join("manifest.json"), manifest.to_string()).unwrap();
        let files = ["manifest.json", "config.json", "layer.tar"];
        Command::new("tar").args(["-cf", "image.tar"]).args(files).current_dir(archive.path()).run();
        self.ctr().args(["images", "import"]).arg(archive.path().join("image.tar")).run();
    }

    /// Makes a program of this machine the image `name`. It is the entrypoint, at the root, with its shared libraries.
    #[track_caller]
    pub fn load_program(&self, name: &str, program: impl AsRef<Path>) {
        let (program, root) = (program.as_ref(), self.staging_folder());
        let file_name = program.file_name().unwrap();
        fs::copy(program, root.path().join(file_name)).unwrap();
        // ldd fails on a static program, which needs nothing more.
        let linked = Command::new("ldd").arg(program).finish().stdout;
        for library in linked.split_whitespace().filter(|word| word.starts_with('/')) {
            Command::new("cp").args(["--dereference", "--parents", library]).arg(root.path()).run();
        }
        self.load_image(name, root.path(), &[&format!("/{}", file_name.display())]);
    }

    pub(super) fn load_busybox(&self) {
        let (busybox, root) = (container_runtime().join("bin/busybox"), self.staging_folder());
        let bin = root.path().join("bin");
        fs::create_dir(&bin).unwrap();
        fs::copy(&busybox, bin.join("busybox")).unwrap();
        for program in Command::new(&busybox).arg("--list").run().lines().filter(|name| *name != "busybox") {
            std::os::unix::fs::symlink("busybox", bin.join(program)).unwrap();
        }
        self.load_image(BUSYBOX, root.path(), &["sh", "-c", "trap 'exit 0' TERM; sleep infinity & wait"]);
        self.ctr().args(["images", "tag", BUSYBOX, IMAGE]).run();
    }

    fn staging_folder(&self) -> TempDir {
        tempfile::tempdir_in(self.folder()).unwrap()
    }
}
