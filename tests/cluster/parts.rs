//! The real parts, set up for one test and taken down after it.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::support::{FABRICBENCH, Sandbox, in_project};

/// A profile's lines that put it on the tests' base image, and take Rust from there.
pub const ON_TEST_BASE: &str = "base: fabricbench-test-base\nversions:\n  rust: { from: base }\n";
/// A fragment that removes the base's compilers, for an image that is quick to squash.
pub const LIGHTER: &str = "RUN rm -rf /opt/base-rust /usr/lib/gcc /usr/lib/llvm* /usr/lib/*/libLLVM* /usr/lib/*/libclang* /usr/share /var/cache";
/// apptainer's own mode needs capabilities that a container's root may lack.
pub const APPTAINER: &str = "container: apptainer, container_flags: --userns";
/// For a custom benchmark that prints its time as `= 1000`.
pub const METRICS: &str = r"metrics: {time: {pattern: '^= (?<value>\d+)$', unit: us}}";

/// Where `scripts/install.sh` puts what Debian doesn't have.
pub fn tools() -> PathBuf {
    std::env::var_os("FABRICBENCH_TEST_TOOLS")
        .unwrap_or_else(|| "/var/tmp/fabricbench-test-tools".into())
        .into()
}

/// A sandbox in which those programs are on PATH.
pub fn sandbox() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set_env(
        "PATH",
        format!(
            "{}:{1}/apptainer/bin:{1}/hadolint/bin",
            std::env::var("PATH").unwrap(),
            tools().display()
        ),
    );
    sandbox
}

/// A copy of fabricbench beside a workload that has MPI. Building the whole package with that
/// feature would compile the CLI a second time.
pub fn fabricbench_with_mpi() -> PathBuf {
    static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
        let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "--quiet", "--locked", "--no-default-features", "--features", "mpi"]);
        cargo.env("CARGO_TARGET_DIR", scratch.join("with-mpi"));
        // The crates that both builds need are compiled once.
        cargo.env("CARGO_BUILD_BUILD_DIR", scratch.parent().unwrap());
        assert!(cargo.current_dir(in_project(".")).status().unwrap().success());
        let program = scratch.join("with-mpi/debug/fabricbench");
        // A file that this process had open for writing could be busy when it is run.
        assert!(Command::new("cp").arg(FABRICBENCH).arg(&program).status().unwrap().success());
        program
    });
    PROGRAM.clone()
}

/// A Slurm cluster of its own, so that a test may break it.
pub struct Slurm(Sandbox);

impl Slurm {
    pub fn start(nodes: u32) -> Self {
        Self::with_settings(nodes, "")
    }

    /// `settings` are more lines for slurm.conf.
    pub fn with_settings(nodes: u32, settings: &str) -> Self {
        let mut sandbox = sandbox();
        sandbox.set_env("SLURM_UP_CONF", settings);
        Self::start_in(sandbox, nodes)
    }

    /// Each node has four stand-in EFA devices in its sysfs. The workloads have MPI.
    pub fn with_efa_devices(nodes: u32) -> Self {
        let program = fabricbench_with_mpi();
        let mut slurm = Self::with_mounts(nodes, 4, "sysfs.sh");
        slurm.0.program = program;
        slurm
    }

    /// Each node runs this script of `stand-ins/` in its own mount namespace.
    pub fn with_mounts(nodes: u32, cpus: u32, script: &str) -> Self {
        let mut sandbox = sandbox();
        sandbox.set_env("SLURM_UP_CPUS", cpus);
        let script = in_project("tests/cluster/stand-ins").join(script);
        sandbox.set_env("SLURM_UP_MOUNTS", script.display().to_string());
        Self::start_in(sandbox, nodes)
    }

    fn start_in(mut sandbox: Sandbox, nodes: u32) -> Self {
        let script = in_project("tests/cluster/scripts/slurm-up.sh");
        // Two clusters that start together could pick the same free ports.
        static STARTING: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let turn = STARTING.lock();
        sandbox.sh(&format!("chmod 755 .; {} up slurm {nodes} >/dev/null", script.display()));
        drop(turn);
        for pair in sandbox.sh(". slurm/env; env | grep -E '^(SLURM_CONF|OMPI_)'").lines() {
            let (name, value) = pair.split_once('=').unwrap();
            sandbox.set_env(name, value);
        }
        Self(sandbox)
    }

    /// For workloads that run outside an image.
    pub fn with_mpi(nodes: u32) -> Self {
        let program = fabricbench_with_mpi();
        let mut slurm = Self::start(nodes);
        slurm.0.program = program;
        slurm
    }

    pub fn sandbox_mut(&mut self) -> &mut Sandbox {
        &mut self.0
    }

    pub fn set_env(&mut self, name: &str, value: &str) {
        self.0.set_env(name, value);
    }

    /// A line for each job that was ever submitted.
    pub fn jobs(&self, format: &str) -> Vec<String> {
        self.sh(&format!("squeue --noheader --states=all --sort=i --format='{format}'"))
            .lines()
            .map(str::to_owned)
            .collect()
    }

    /// Their logs go with the sandbox, and a rare failure may not come again.
    fn show_failed_steps(&self) {
        let script = r#"grep -rlZ --include='*.json' '"exit_code": [1-9]' . | head -z -n 3 |
            while IFS= read -r -d '' record; do tail -v -n 15 "${record%.json}.log"; done"#;
        if let Ok(output) = self.command("bash", "-c").arg(script).output() {
            eprintln!("{}", String::from_utf8_lossy(&output.stdout));
        }
    }
}

impl Deref for Slurm {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Drop for Slurm {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.show_failed_steps();
        }
        let script = in_project("tests/cluster/scripts/slurm-up.sh");
        let stopped = self.command(script, "down slurm").output();
        assert!(stopped.is_ok_and(|output| output.status.success()) || std::thread::panicking());
    }
}

/// Imports a Docker image that has only a shell and a few of this host's programs, with the files
/// under `root/` and these `docker import --change` flags.
pub fn import_small_image(sandbox: &Sandbox, name: &str, changes: &str) {
    sandbox.sh(&format!(
        "mkdir -p root/{{etc,tmp,proc,sys,dev}}
         programs=$(echo /bin/{{sh,cat,sleep,env,id}})
         cp --parents --dereference $programs $(ldd $programs | grep -o '/lib[^ :]*' | sort -u) root
         tar -C root -c . | docker import --change 'ENV PATH=/bin' {changes} - {name}"
    ));
}

/// A folder with `old.sqsh` and `new.sqsh`. Each has its name in /name, and sets `WHO=image`.
pub fn two_small_images() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
            .join(format!("small-images-{}", std::process::id()));
        for name in ["old", "new"] {
            let sandbox = Sandbox::new();
            sandbox.write("root/name", name).sh("mkdir root/shared");
            import_small_image(
                &sandbox,
                &format!("fabricbench-test-{name}"),
                "--change 'ENV WHO=image OWN=image'",
            );
            sandbox
                .run(&format!("squash fabricbench-test-{name} -o {}/{name}.sqsh", folder.display()))
                .exits(0);
        }
        folder
    });
    &FOLDER
}
