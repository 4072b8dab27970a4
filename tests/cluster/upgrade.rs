//! The main job: two profiles, through Docker and Slurm, to an exit code. The benchmark is a stand-in
//! that prints the time which its image holds, since two cores have no steady time to give.

use crate::parts::{APPTAINER, LIGHTER, METRICS, Slurm};
use crate::support::{Ended, assert_holds};

fn last_line(ended: &Ended) -> &str {
    ended.stderr.lines().last().unwrap()
}

#[test]
fn two_profiles_pass_until_one_gets_slower() {
    let slurm = Slurm::start(2);
    slurm.write("fragment", format!("{LIGHTER}\nCOPY files/time /time"));
    for (name, time) in [("old", "10000"), ("new", "9990")] {
        let profile =
            format!("base: fabricbench-test-base\nfragment: fragment\nfiles: {name}/time");
        slurm.write(&format!("{name}.yaml"), profile).write(&format!("{name}/time"), time);
    }
    let script = "((SLURM_PROCID)) || echo = $(($(</time) + RANDOM % 20))";
    slurm.write(
        "s.yaml",
        format!(
            "cluster: {{{APPTAINER}}}\nimages: [./old.yaml, ./new.yaml]
benchmarks: [{{run: custom, nodes: 2, command: [bash, -c, '{script}'], {METRICS}}}]"
        ),
    );
    slurm.run("build old.yaml new.yaml --network host").exits(0);
    let built = |name: &str| slurm.path(name).metadata().unwrap().modified().unwrap();
    let (old, new) = (built("old.sqsh"), built("new.sqsh"));

    let ended =
        slurm.run("run s.yaml -o same").exits(0).prints(&["No regression: new compared with old"]);
    assert!(ended.stderr.starts_with("starting a new run in same\n"), "{}", ended.stderr);
    assert_eq!(last_line(&ended), "No regression: new compared with old (exit code 0)");
    assert_eq!(built("new.sqsh"), new);
    slurm.run("run s.yaml -o same").exits(2).says(&["its result has been given"]);

    slurm.write("new/time", "12000");
    let ended = slurm.run("run s.yaml -o slower --network host").exits(1).prints(&[" us, +20%"]);
    assert_eq!(last_line(&ended), "1 regression: new compared with old (exit code 1)");
    assert_holds(&slurm.read("slower/report.html"), &["new compared with old", "1 regression"]);
    assert_eq!(built("old.sqsh"), old);
    assert_eq!(
        last_line(&slurm.run("run slower").exits(1)),
        "1 regression: new compared with old (exit code 1)"
    );
}
