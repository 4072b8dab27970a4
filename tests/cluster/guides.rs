//! The guides, carried out on real Slurm, Docker and apptainer. `make guides` rewrites their output.
//!
//! Only the two files that describe a site differ from the guides' own: `cluster.yaml` and `current.yaml`.

use regex::Regex;

use crate::mirror;
use crate::pages;
use crate::parts::{APPTAINER, LIGHTER, ON_TEST_BASE, Slurm};
use crate::stand_ins::cuda_bases;
use crate::support::{FABRICBENCH, assert_current, in_project};

/// What differs from one run to the next.
const VOLATILE: &str = r"(?x) \d+\ (second|minute)s? | [\d.]+\ [MG]iB\) | \b[0-9a-f]{8,}\b
    | likely\ [\d.]+ | [\d.]+\ node-hours | pair=\S+ | in\ that\ folder,.*?wrote";
/// Times that two busy cores have really measured.
const FIGURES: &str = r"[\d.]+";

fn follow(slurm: &Slurm, guide: &str, volatile: &str, before: impl FnMut(&str)) {
    let page = format!("docs/guides/{guide}.md");
    let now = pages::with_output(&page, slurm, before);
    assert!(!now.contains("\nerror: "), "{now}");
    // A build prints each of its steps, and a run each of its jobs.
    let steps = Regex::new(r"(?m)^(\S+ \[[\w -]+\] .*\n(  .*\n)*|submitted .*\n)+").unwrap();
    let now = steps.replace_all(&now, "...\n");
    let now = now.replace(&format!(" {} is host-", slurm.sh("hostname").trim()), " login is host-");
    let lasting = |text: &str| {
        let words = Vec::from_iter(text.split([' ', '\n', '\u{2500}']).filter(|it| !it.is_empty()));
        Regex::new(volatile).unwrap().replace_all(&words.join(" "), "#").into_owned()
    };
    if lasting(&now) != lasting(&pages::read(&page)) {
        assert_current(&page, &now);
    }
}

fn with_wrapper(mut slurm: Slurm) -> Slurm {
    let wrapper = in_project("tests/cluster/stand-ins/site/fabricbench.sh");
    slurm.sh(&format!("mkdir site; cp {wrapper:?} site/fabricbench"));
    slurm.set_env("REAL_FABRICBENCH", FABRICBENCH);
    slurm.sandbox_mut().program = slurm.path("site/fabricbench");
    slurm
}

/// A container for each of eight ranks would take minutes, so a node has one.
fn site_with_images() -> Slurm {
    let mut slurm = with_wrapper(Slurm::start(4));
    slurm.sh(&format!("{:?} site", in_project("tests/cluster/stand-ins/site/make.sh")));
    let (bases, mirror) = (cuda_bases("13.0"), mirror::serve(slurm.path("site/served")));
    let pins = "{cuda: 13.0.2, gdrcopy: 2.5.1, nccl: 2.27.7, nccl-tests: 2.16.9}";
    slurm.write("site/lighter", LIGHTER).write(
        "current.yaml",
        format!("{bases}mirror: {mirror}\nfragment: site/lighter\ninstance: p5.48xlarge\nversions: {pins}"),
    );
    slurm
        .write("cluster.yaml", format!("{{{APPTAINER}, instance: p5.48xlarge, gpus_per_node: 1}}"));
    let key = format!("url.{}/.insteadOf", slurm.path("site/git").display());
    for (name, value) in [("COUNT", "1"), ("KEY_0", &key), ("VALUE_0", "https://git.example.org/")]
    {
        slurm.set_env(&format!("GIT_CONFIG_{name}"), value);
    }
    slurm
}

fn site_of_hosts() -> Slurm {
    let slurm = Slurm::with_mounts(8, 8, "site/on-host.sh");
    slurm.write("cluster.yaml", "{instance: p5.48xlarge, gres: false}");
    slurm
}

#[test]
fn an_upgrade_is_checked_its_cause_is_found_and_its_case_is_sent() {
    let slurm = site_with_images();
    for guide in ["check-an-upgrade", "find-the-cause", "send-a-case"] {
        follow(&slurm, guide, VOLATILE, |_| {});
    }
}

#[test]
fn a_branch_is_tested() {
    follow(&site_with_images(), "test-a-branch", VOLATILE, |_| {});
}

#[test]
fn a_nightly_job_fails_on_the_night_of_a_slow_commit() {
    let slurm = site_with_images();
    follow(&slurm, "run-nightly", VOLATILE, |command| {
        if command.contains("nightly.sh 104") {
            slurm.sh("git -C site/git/nccl.git branch --force master releases");
        }
    });
}

#[test]
fn a_cluster_is_accepted() {
    follow(&site_of_hosts(), "accept-a-cluster", VOLATILE, |_| {});
}

#[test]
fn a_slow_node_is_found() {
    let mut slurm = site_of_hosts();
    slurm.set_env("SLOW_NODE", "n6");
    follow(&slurm, "find-a-slow-node", VOLATILE, |_| {});
    // Most of these pairs have the slow node, which is no fault that all nodes share.
    let recheck = slurm.run("nodes --cluster cluster.yaml --nodelist n[5-7] -o recheck");
    recheck.exits(1).prints(&["--exclude=n6", "1 healthy"]);
}

#[test]
fn an_ffts_scaling_is_studied_and_a_mixture_of_experts_is_measured() {
    let slurm = with_wrapper(Slurm::start(4));
    slurm.write("current.yaml", format!("extends: cpu\n{ON_TEST_BASE}"));
    slurm.write("cluster.yaml", format!("{{{APPTAINER}, efa: false}}"));
    for guide in ["study-scaling", "measure-moe"] {
        follow(&slurm, guide, &format!("{VOLATILE} | {FIGURES}"), |_| {});
    }
}
