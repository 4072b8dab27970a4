//! Checks of this host and its cluster, each problem with its remedy.

use std::path::Path;

use crate::backend::{self, Backend, Check, backend_of, describe_host};
use crate::image::{self, Engine};
use crate::model::{Cluster, Container, Image, ImageLocation};
use crate::store::Hosts;
use crate::sweep::{Overrides, load_cluster, load_sweep};
use crate::util::builtin::FileKind;
use crate::util::text::shell_word;
use crate::util::{Error, Result, yaml};

const DESCRIBE_FILE: &str = r#"describe_file() { echo "host $(uname -n | cut -d . -f 1) $1 $([[ -r $2 ]] && echo readable || echo none)"; }"#;

/// The cluster and the images that `doctor` checks.
pub struct DoctorTarget {
    cluster: Cluster,
    images: Vec<Image>,
    needs_builder: bool,
}

impl DoctorTarget {
    /// Either argument may be a sweep or a cluster file. With both, the second replaces the sweep's cluster.
    pub fn load(first: Option<&str>, second: Option<&str>) -> Result<Self> {
        let open = |typed: &str| FileKind::Sweep.open(typed, Path::new("."));
        let root = match first.or(second) {
            Some(typed) => open(typed)?,
            None => yaml::parse_built_in("cluster", "", Path::new("."))?,
        };
        let cluster = first.and(second).map(open).transpose()?;
        if cluster.is_none() && root.get("benchmarks").is_none() {
            let cluster = load_cluster(&root, &backend::launchers())?.cluster;
            return Ok(Self { cluster, images: Vec::new(), needs_builder: root.is_empty() });
        }
        let sweep = load_sweep(
            &root,
            &Overrides { cluster, ..Overrides::default() },
            &backend::launchers(),
        )?;
        let needs_builder = sweep.images.iter().any(|image| image.profile.is_some());
        Ok(Self { cluster: sweep.cluster, images: sweep.images, needs_builder })
    }

    /// All that shows without a job.
    pub fn check_host(&self) -> Result<Vec<Check>> {
        let mut checks = if self.needs_builder { check_builder() } else { Vec::new() };
        let has_apptainer = self.cluster.container == Container::Apptainer;
        checks.extend(
            has_apptainer.then(|| Check::installed("apptainer", "install it on every node")),
        );
        checks.extend(backend_of(&self.cluster)?.doctor(&self.cluster));
        Ok(checks)
    }

    /// Checks `nodes` nodes from inside a short job.
    pub fn check_nodes(&self, nodes: u32) -> Result<Vec<Check>> {
        Ok(check_nodes(backend_of(&self.cluster)?, &self.cluster, &self.images, nodes))
    }
}

/// What building images needs.
fn check_builder() -> Vec<Check> {
    vec![
        Check::new("Docker", Engine::connect().and_then(|engine| engine.version())),
        Check::new("mksquashfs", image::check_mksquashfs()),
    ]
}

fn check_nodes(
    backend: &dyn Backend,
    cluster: &Cluster,
    images: &[Image],
    nodes: u32,
) -> Vec<Check> {
    let files: Vec<_> = images
        .iter()
        .filter_map(|image| {
            if let ImageLocation::File(path) = &image.location { path.to_str() } else { None }
        })
        .collect();
    let check = |(index, path): (usize, &&str)| {
        format!("describe_file image{index} {}\n", shell_word(path))
    };
    let probe = format!(
        "{}\n{DESCRIBE_FILE}\ndescribe_host\n{}",
        describe_host(),
        files.iter().enumerate().map(check).collect::<String>()
    );
    let hosts = match backend.probe(cluster, nodes, &probe) {
        Ok(output) => Hosts::parse(&output),
        Err(error) => {
            return vec![Check::new(
                "probe job",
                Err(error.hint("check the keys under `cluster`, and that nodes are free")),
            )];
        }
    };

    let expect = |subject: &str, key: &str, holds: &dyn Fn(&str) -> bool, remedy: &str| {
        let wrong: Vec<_> = hosts
            .values(key)
            .filter(|(_, value)| !holds(value))
            .map(|(host, value)| format!("{host}: {value}"))
            .collect();
        let found = hosts.distinct(key).filter(|_| wrong.is_empty());
        Check::new(subject, found.ok_or_else(|| Error::new(wrong.join(", ")).hint(remedy)))
    };
    let at_least = |min: u32| move |count: &str| count.parse().is_ok_and(|count: u32| count >= min);
    let (gpus, efas) = (
        cluster.gpus_per_node.unwrap_or(1),
        cluster.instance.as_ref().map_or(1, |instance| instance.efa_devices),
    );
    let mut checks = vec![
        Check::new(
            "probe job",
            Ok(hosts.values("kernel").map(|(host, _)| host).collect::<Vec<_>>().join(", ")),
        ),
        expect(
            "GPUs",
            "gpus",
            &at_least(gpus),
            &format!("{gpus} expected: check the NVIDIA driver with nvidia-smi, and `instance`"),
        ),
    ];
    if cluster.efa {
        let attach = format!(
            "{efas} expected: enable every EFA interface in the launch template, and load the efa module"
        );
        checks.push(expect("EFA devices", "efa-devices", &at_least(efas), &attach));
        checks.push(expect(
            "gdrdrv",
            "gdrdrv",
            &|state| state == "present",
            "NVSHMEM needs it on EFA: install GDRCopy's kernel module on the host",
        ));
        let unlock = "set LimitMEMLOCK=infinity for slurmd, and PropagateResourceLimitsExcept=MEMLOCK in slurm.conf";
        checks.push(expect("memlock limit", "memlock", &|limit| limit == "unlimited", unlock));
    }
    for (index, path) in files.iter().enumerate() {
        checks.push(expect(
            path,
            &format!("image{index}"),
            &|state| state == "readable",
            "put the image on a file system that every node mounts",
        ));
    }
    checks
}
