//! Which pins go together, and whether the remedy for those that don't works.

use crate::support::{Ended, Sandbox, in_project};

/// `settings` is a profile, and then what to `--set`.
fn render(settings: &str) -> Ended {
    Sandbox::new().run(&format!("render {}", settings.replace(' ', " --set ")))
}

/// Takes each `set NAME to VERSION` of the hints, as a user would, until the stack renders.
fn follow_hints(start: &str) {
    let mut settings = start.to_owned();
    for _ in 0..4 {
        let ended = render(&settings);
        if ended.code == Some(0) {
            return;
        }
        let hint = ended.stderr.lines().find_map(|line| line.strip_prefix("hint: "));
        let fixes = hint.unwrap_or_default().split("; ").filter_map(|fix| fix.strip_prefix("set "));
        let fixes = String::from_iter(fixes.map(|fix| format!(" {}", fix.replace(" to ", "="))));
        assert!(!fixes.is_empty(), "{settings}\n{}", ended.stderr);
        settings += &fixes;
    }
    panic!("the hints for `{start}` lead nowhere: {settings}");
}

fn listed(what: &str) -> Vec<String> {
    let rows = Sandbox::new().run(&format!("list {what} --format csv")).exits(0).csv();
    rows.iter().map(|row| row["name"].clone()).collect()
}

#[test]
fn a_pairing_that_is_certain_to_break_is_refused() {
    let cases = [
        ("efa-2026-05 nccl=2.22.3 nccl.from=source", "don't compile", "nccl to 2.27.7"),
        ("efa-2026-05 nccl=2.26.2 nccl.from=source", "don't compile", "nccl to 2.27.7"),
        ("efa-2026-05 nccl=2.27.5 nccl.from=wheel", "no older wheel", "nccl to 2.27.7"),
        ("efa-2025-08 nccl=2.26.6 nccl.from=wheel", "has no wheel", "nccl to 2.26.5"),
        ("efa-2025-08 nvshmem=3.8.0 cuda=12.8.0", "chassisSerialNumber", "cuda to 12.9.1"),
        ("efa-2025-03 ubuntu=24.04", "needs cuda 12.5.1 or newer", "cuda to 12.8.1"),
        ("efa-2026-05 ubuntu=20.04", "ubuntu 22.04 or newer, not 20.04", "ubuntu to 22.04"),
        ("efa-2025-08 instance=g7e.48xlarge nccl=2.25.1", "shared memory", "nccl to 2.27.7"),
        ("efa-2026-05 instance=p3dn.24xlarge", "dropped this GPU", "cufftmp to 11.4.0.6"),
        ("efa-2025-08 instance=p6-b200.48xlarge driver=550", "570 or newer", "driver to 570"),
        ("wheels instance=p3dn.24xlarge", "dropped this GPU", "cuda to 12.9.79"),
        ("wheels nvrtc=12.9.86", "series for CUDA 13", "nvrtc to 13.0.88"),
    ];
    for (settings, why, fix) in cases {
        assert_eq!(render(settings).exits(2).says(&[why, &format!("set {fix}")]).stdout, "");
        follow_hints(settings);
    }
}

#[test]
fn a_doubtful_pairing_gets_a_warning() {
    let cases = [
        ("efa-2025-08 nvshmem=3.8.0", "chassisSerialNumber"),
        ("efa-2025-08 nvshmem=3.9.1", "chassisSerialNumber"),
        ("efa-2026-05 nvshmem=3.6.5", "efa-direct"),
        ("efa-2026-05 realm=25.6.1-rc.3 ucx=1.22.0", "UCC 1.3.0"),
        ("efa-2026-05 instance=g7e.48xlarge", "safer with cufftmp 12.6.0.3"),
        ("efa-2026-05 instance=g6e.48xlarge", "lacks GPUDirect RDMA"),
        ("efa-2026-05 nccl=2.27.5 nccl.from=source", "built no older release for CUDA 13"),
        ("efa-2026-05 nccl-tests=2.14.1", "predate CUDA 13"),
        ("efa-2025-08 instance=p6-b200.48xlarge nccl=2.26.2 nccl.from=wheel", "no code for"),
        ("efa-2025-08 instance=p6-b200.48xlarge nvshmem.from=binary", "only PTX for Hopper"),
    ];
    for (settings, why) in cases {
        render(settings).exits(0).says(&["warning:", why]);
    }
}

#[test]
fn a_rule_is_silent_where_its_reason_is_absent() {
    let cases = [
        ("efa-2025-03 ubuntu=24.04 base=mine:1", "NVIDIA publishes"),
        ("efa-2025-08 nvshmem=3.8.0 nvshmem.from=binary", "chassisSerialNumber"),
        ("efa-2026-12 instance=g7e.48xlarge", "cufftmp"),
        ("efa-2026-12 instance=g7e.12xlarge", "GPUDirect"),
        ("efa-2026-05 instance=p6-b300.48xlarge", "warning:"),
    ];
    for (settings, text) in cases {
        let ended = render(settings).exits(0);
        assert!(!ended.stderr.contains(text), "{settings}\n{}", ended.stderr);
    }
}

#[test]
fn the_stacks_that_aws_runs_below_its_own_minimum_are_accepted() {
    let measured = "cuda=12.9.1 efa=1.47.0 aws-ofi-nccl=bundled nccl=2.29.3 nccl-tests=2.17.9";
    for stack in ["efa-2025-08".to_owned(), format!("efa-2025-08 {measured}")] {
        render(&format!("{stack} instance=p6-b300.48xlarge")).exits(0).says(&["AWS's minimum"]);
    }
}

#[test]
fn of_two_rules_for_one_pin_the_fix_that_suits_both_is_given() {
    let ended = render("efa-2026-12 nvshmem=3.3.9").exits(2).says(&["set nvshmem to 3.9.1"]);
    assert_eq!(ended.stderr.matches("set nvshmem").count(), 1, "{}", ended.stderr);
}

#[test]
fn every_profile_renders_on_every_instance_or_its_hints_make_it() {
    let instances = listed("instances");
    for profile in listed("profiles") {
        for instance in &instances {
            follow_hints(&format!("{profile} instance={instance}"));
        }
    }
}

#[test]
fn every_known_release_renders_or_its_hints_make_it() {
    let text = std::fs::read_to_string(in_project("profiles/catalogue/components.yaml")).unwrap();
    let mut component = "";
    for line in text.lines() {
        component = line.strip_prefix("- name: ").unwrap_or(component);
        let Some(releases) = line.strip_prefix("  releases: ") else { continue };
        let releases = releases.replace(['[', ']', '"'], "");
        let numbers = |release: &str| -> Vec<u32> {
            release.split('.').map(|number| number.parse().unwrap()).collect()
        };
        assert!(releases.split(", ").map(numbers).is_sorted_by(|a, b| a < b), "{component}");
        for release in releases.split(", ") {
            follow_hints(&format!("efa-2026-12 {component}={release}"));
        }
    }
}

#[test]
fn a_users_rule_without_a_fix_is_refused() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("FABRICBENCH_CATALOGUE", "mine");
    sandbox.write("mine/rules.yaml", "- {needs: {nccl: '>=3'}, level: error, why: w, source: s}");
    sandbox.run("render cpu").exits(2).says(&["rules.yaml", "has no `fix`"]);
}

#[test]
fn the_perftests_of_tma_are_planned_only_where_they_can_run() {
    let plan = |version: &str, test: &str| {
        let sandbox = Sandbox::new();
        let cluster = "cluster: {instance: p5.48xlarge}";
        sandbox.write(
            "s.yaml",
            format!("{cluster}\nversions: {{nvshmem: {version}}}\nbenchmarks: [{test}]"),
        );
        (sandbox.run("plan s.yaml -o run"), sandbox)
    };
    let (ended, sandbox) = plan("3.9.1", "shmem_put_tma_bw");
    ended.exits(0);
    sandbox.sh("grep -rq NVSHMEM_TMA_POLICY=ENABLE run/scripts");
    plan("3.6.5", "shmem_put_tma_bw").0.exits(2).says(&["needs nvshmem 3.7 or newer"]);
    plan("3.9.1", "shmem_flush_bench").0.exits(2).says(&["a table of its own"]);
}
