//! `bisect` with real images; its search is tested against a fake, in `src/app/tests`. The benchmark is
//! a stand-in that prints a time by the pin that it finds, since two cores have no steady time to give.

use crate::mirror;
use crate::parts::{APPTAINER, LIGHTER, METRICS, sandbox};
use crate::stand_ins::{pack, prepared_bases, upstream_path};
use crate::support::assert_holds;

#[test]
fn bisect_finds_the_one_slow_pin_and_its_release_and_repeats_nothing() {
    let sandbox = sandbox();
    let (bases, address) = (prepared_bases(), mirror::serve(sandbox.path("served")));
    for version in ["2.4.4", "2.5", "2.5.1"] {
        pack(
            &sandbox,
            "gdrcopy",
            version,
            &format!("served/{}", upstream_path("gdrcopy", version, "")),
        );
    }
    sandbox.write("lighter", LIGHTER);
    for (name, version) in [("good", "2.4.4"), ("bad", "2.5.1")] {
        sandbox.write(
            &format!("{name}.yaml"),
            format!("{bases}mirror: {address}\nfragment: lighter\nenv: {{SIDE: {name}}}\nversions: {{gdrcopy: {version}}}"),
        );
    }
    // The noise is so small that no draw of four repeats is inconclusive.
    let script = "test -e /opt/gdrcopy/lib/libgdrapi.so.2.5 && t=12000 || t=10000; echo = $((t + RANDOM % 20))";
    let benchmarks = format!(
        "[{{run: custom, name: it, command: [bash, -c, '{script}'], {METRICS}}}, {{run: custom, command: 'true'}}]"
    );
    sandbox.write(
        "s.yaml",
        format!("cluster: {{launcher: local, {APPTAINER}}}\nrepeats: 4\nbenchmarks: {benchmarks}"),
    );
    let bisect = |more: &str| {
        sandbox.run(&format!("bisect good.yaml bad.yaml s.yaml --network host -o out {more}"))
    };

    bisect("--dry-run").exits(0).says(&["allow 2 stacks", "up to 2 builds"]);
    assert!(!sandbox.path("good.sqsh").exists());
    let ended =
        bisect("").exits(1).prints(&["The cause is gdrcopy (2.4.4", "regression: custom/it"]);
    assert!(
        sandbox.list("out/with-gdrcopy/steps").iter().all(|step| step.starts_with("custom-it"))
    );
    let logs = sandbox.sh("find out -name '*.log' -path '*/steps/*' | sort");
    let again = bisect("").exits(1);
    assert_eq!(
        (&again.stdout, sandbox.sh("find out -name '*.log' -path '*/steps/*' | sort")),
        (&ended.stdout, logs)
    );
    assert_holds(&again.stderr, &["with-gdrcopy.sqsh is up to date"]);
    assert!(!again.stderr.contains("built and verified"));
    again.says(&["add --releases", "the 1 release between"]);
    bisect("--releases").exits(1).prints(&["is gdrcopy 2.4.4, and the first bad one is 2.5\n"]);
}
