//! `bisect` with real images; its search is tested against a fake, in `src/app/tests`. The benchmark is
//! a stand-in that prints a time by the pin that it finds, since two cores have no steady time to give.

use crate::mirror;
use crate::parts::{APPTAINER, LIGHTER, METRICS, sandbox};
use crate::rehearsal::{cuda_base, pack_stand_in};
use crate::support::assert_holds;

#[test]
fn bisect_finds_the_one_slow_pin_and_repeats_nothing() {
    let sandbox = sandbox();
    let (base, address) = (cuda_base("12.8.1"), mirror::serve(sandbox.path("served")));
    let pins = [("gdrcopy", ["2.4.4", "2.5.1"]), ("nccl", ["2.26.2-1", "2.27.7-1"])];
    sandbox.write("lighter", LIGHTER);
    for (side, name) in ["good", "bad"].into_iter().enumerate() {
        let pin = |(component, versions): (&str, [&str; 2])| {
            let (version, file) = (versions[side], format!("{component}-{side}.tar"));
            let sha256 = pack_stand_in(&sandbox, component, version, &format!("served/{file}"));
            format!(
                "  {component}: {{version: {version}, url: '{address}/{file}', sha256: '{sha256}'}}\n"
            )
        };
        let pins = String::from_iter(pins.map(pin));
        sandbox.write(
            &format!("{name}.yaml"),
            format!("base: {base}\nfragment: lighter\ninstance: p5.48xlarge\nversions:\n  cuda: 12.8.1\n{pins}"),
        );
    }
    // The noise is so small that no draw of four repeats is inconclusive.
    let script = r#"grep -q "NCCL_MINOR 27" /opt/nccl/build/include/nccl.h && t=12000 || t=10000; echo = $((t + RANDOM % 20))"#;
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
        bisect("").exits(1).prints(&["The cause is nccl (2.26.2-1", "regression: custom/it"]);
    assert!(sandbox.list("out/with-nccl/steps").iter().all(|step| step.starts_with("custom-it")));
    let logs = sandbox.sh("find out -name '*.log' -path '*/steps/*' | sort");
    let again = bisect("").exits(1);
    assert_eq!(
        (&again.stdout, sandbox.sh("find out -name '*.log' -path '*/steps/*' | sort")),
        (&ended.stdout, logs)
    );
    assert_holds(&again.stderr, &["with-nccl.sqsh is up to date"]);
    assert!(!again.stderr.contains("built and verified"));
}
