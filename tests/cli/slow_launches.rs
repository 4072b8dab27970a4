//! Launches that are slower than the others, and slow spells within one launch.

use crate::compare::old_and_new;
use crate::made_up::Launches;
use crate::support::Sandbox;

fn launch(seed: u64, slowdown: f64) -> String {
    Launches { seed, slowdown, ..Launches::default() }.log(1)
}

/// One log of 20 cycles, which take twice as long where `is_slow`.
fn burn_in(seed: u64, is_slow: fn(u32) -> bool) -> String {
    burn_in_from(0, seed, is_slow)
}

fn burn_in_from(slow_from: u64, seed: u64, is_slow: fn(u32) -> bool) -> String {
    let cycle = |at| {
        let slowdown = if is_slow(at) { 2.0 } else { 1.0 };
        Launches { seed, slowdown, slow_from, ..Launches::default() }.log(at)
    };
    let rows = |log: String| {
        log[log.find("\n1024 ").unwrap() + 1..log.find("# Out of").unwrap()].to_owned()
    };
    cycle(0).replace("# Out of", &(String::from_iter((1..20).map(cycle).map(rows)) + "# Out of"))
}

#[test]
fn one_slow_launch_neither_makes_a_loss_nor_hides_one() {
    for slow in ["old/3.log", "new/3.log"] {
        old_and_new(1.0).write(slow, launch(7, 3.0)).run("compare old new").exits(0);
        let sandbox = old_and_new(1.25);
        sandbox
            .write(slow, launch(7, 3.0))
            .run("compare old new")
            .exits(1)
            .prints(&["145 to 116 GB/s at 1 GiB, -20%"]);
    }
}

#[test]
fn more_slow_launches_are_a_doubt_and_then_a_regression() {
    let sandbox = old_and_new(1.0);
    for seed in 1..=3 {
        sandbox.write(&format!("new/{seed}.log"), launch(10 + seed, 1.5));
    }
    sandbox.run("compare old new").exits(3).prints(&[
        "3 of 5 runs took 50% longer, against 0 of 5 in the baseline, such as new/1.log",
        "but no loss over 1% up to 8 MiB",
        "repeats in all would resolve it",
    ]);
    for seed in 20..35 {
        sandbox.write(&format!("old/{seed}.log"), launch(seed, 1.0));
        let slowdown = if seed < 24 { 1.5 } else { 1.0 };
        sandbox.write(&format!("new/{seed}.log"), launch(100 + seed, slowdown));
    }
    sandbox.run("compare old new").exits(1).prints(&["7 of 20 runs took 50% longer"]);
    sandbox.run("compare new old").exits(0);
}

#[test]
fn a_burn_in_with_a_slow_spell_fails_its_limit() {
    let sandbox = Sandbox::new();
    sandbox.write("limits.yaml", "- {test: all_reduce, size: 1GiB, minimum: 140}");
    let check =
        |is_slow| sandbox.write("a.log", burn_in(1, is_slow)).run("compare limits.yaml a.log");
    check(|at| at == 0).exits(0);
    sandbox.write("top.log", burn_in_from(1 << 30, 1, |at| at >= 12));
    sandbox.run("compare limits.yaml top.log").exits(1);
    check(|at| (6..14).contains(&at)).exits(1).prints(&["slow spell in 8 of its 20 cycles"]);
    check(|at| at % 5 < 2).exits(1).prints(&["slow spell in 8 of its 20 cycles"]);
}

#[test]
fn a_slow_spell_that_the_baseline_lacks_is_a_regression() {
    let sandbox = Sandbox::new();
    for (folder, has_spell, first_seed) in
        [("steady", false, 10), ("slow", true, 20), ("alike", true, 30)]
    {
        for seed in first_seed..first_seed + 3 {
            let log = burn_in(seed, if has_spell { |at| at >= 12 } else { |_| false });
            sandbox.write(&format!("{folder}/{seed}.log"), log);
        }
    }
    sandbox
        .run("compare steady slow")
        .exits(1)
        .prints(&["3 of 3 runs had a slow spell", "8 of 20 cycles"]);
    sandbox.run("compare steady/10.log slow/20.log").exits(1);
    sandbox.run("compare slow alike").exits(0);
    sandbox.run("compare slow steady").exits(0);
    sandbox.write("once/1.log", burn_in(1, |at| at >= 12));
    for seed in 2..4 {
        sandbox.write(&format!("once/{seed}.log"), burn_in(seed, |_| false));
    }
    sandbox.run("compare steady once").exits(3).prints(&["1 of 3 runs had a slow spell"]);
}

#[test]
fn one_spell_of_the_baseline_excuses_no_spell_in_every_launch() {
    let sandbox = Sandbox::new();
    for seed in 1..=5 {
        let old = burn_in(seed, if seed == 1 { |at| at >= 12 } else { |_| false });
        sandbox.write(&format!("old/{seed}.log"), old);
        sandbox.write(&format!("new/{seed}.log"), burn_in(10 + seed, |at| at >= 12));
    }
    sandbox.run("compare old new").exits(1).prints(&["5 of 5 runs had a slow spell"]);
}

/// `count` of the candidate's launches take `slowdown` times as long from that size.
fn with_slow(count: u64, slowdown: f64, slow_from: u64) -> Sandbox {
    let sandbox = old_and_new(1.0);
    for at in 1..=count {
        let launches = Launches { seed: 10 + at, slowdown, slow_from, ..Launches::default() };
        sandbox.write(&format!("new/{at}.log"), launches.log(1));
    }
    sandbox
}

#[test]
fn a_slightly_slow_launch_of_the_baseline_excuses_no_far_slower_ones() {
    let slightly = Launches { seed: 7, slowdown: 1.1, slow_from: 0, ..Launches::default() };
    with_slow(3, 3.0, 0).write("old/1.log", slightly.log(1)).run("compare old new").exits(3);
}

#[test]
fn slow_launches_at_just_the_two_largest_sizes_are_no_pass() {
    with_slow(3, 1.35, 512 << 20).run("compare old new").exits(3);
    with_slow(4, 1.35, 512 << 20).run("compare old new").exits(1);
}

#[test]
fn two_launches_that_are_both_slow_at_one_size_are_no_pass() {
    let sandbox = with_slow(2, 1.35, 1 << 30);
    sandbox.sh("rm {old,new}/[345].log");
    sandbox.run("compare old new").exits(3);
}

#[test]
fn a_limit_sees_a_slow_launch_at_any_of_its_sizes() {
    let sandbox = with_slow(2, 4.0, 1 << 30);
    sandbox.write("limits.yaml", "- {test: all_reduce, size: 256MiB..1GiB, minimum: 130}");
    sandbox.run("compare limits.yaml new").exits(3).prints(&["1 GiB", "the worst launch doesn't"]);
}
