//! Converting images on the real engine.

use std::os::unix::process::CommandExt;

use crate::parts::{APPTAINER, import_small_image, sandbox, tools};
use crate::support::{Ended, FABRICBENCH, assert_holds, send_ctrl_c, wait_until};

#[test]
fn the_tree_is_what_enroot_would_make() {
    let sandbox = sandbox();
    let long = "n".repeat(150);
    sandbox
        .write("root/etc/environment", "STALE=1")
        .write("root/etc/profile", "PATH=/lost")
        .write(&format!("root/{long}"), "long");
    sandbox.sh(&format!(
        "cd root; mkdir -m 0 closed; mknod disk b 8 0; echo x >tool; chown 7:7 tool; chmod 4111 tool; ln tool hard; ln -s ./{long} soft"
    ));
    let changes = r#"--change 'ENV A="b c"' --change 'WORKDIR /new/place' --change 'VOLUME /data' --change 'ENTRYPOINT ["/bin/env", "B=it is"]' --change 'CMD ["/bin/env"]'"#;
    import_small_image(&sandbox, "fabricbench-test-odd", changes);
    let ended = sandbox.run("-v squash fabricbench-test-odd -o odd.sqsh").exits(0);
    ended.says(&["+ docker API: export", "+ mksquashfs"]);

    let listing = sandbox
        .sh("unsquashfs -q -n -d tree odd.sqsh; cd tree; find . -printf '%p %m %U:%G %n %l\n'");
    assert_holds(
        &listing,
        &[
            ". 755 0:0",
            "./closed 700 0:0",
            "./tool 4511 0:0 2",
            "./new/place 755",
            "./etc/rc 644",
            &format!("./soft 777 0:0 1 ./{long}"),
        ],
    );
    assert!(
        !["./disk", "./dev/", ".dockerenv"].iter().any(|dropped| listing.contains(dropped)),
        "{listing}"
    );
    assert_eq!(sandbox.read("tree/etc/environment"), "PATH=/bin\nA=b c\n");
    assert_eq!(
        sandbox.read("tree/etc/fstab"),
        "${ENROOT_ROOTFS}/data /data none x-create=dir,bind,rw,nosuid,nodev\n"
    );
    // enroot starts /etc/rc in a login shell.
    assert_holds(
        &sandbox.sh("env -i /usr/sbin/chroot tree /bin/sh -l /etc/rc"),
        &["PATH=/bin\n", "B=it is\n", "PWD=/new/place\n"],
    );
    assert_eq!(
        sandbox.sh(
            "echo 'exec \"$@\"' >tree/etc/rc.local; chroot tree /bin/sh /etc/rc sh -c 'echo $B.'"
        ),
        ".\n"
    );
    sandbox.run("inspect odd.sqsh").exits(2).says(&["has no manifest"]);
}

#[test]
fn a_failed_conversion_leaves_the_old_file_and_nothing_else() {
    let sandbox = sandbox();
    let image = "fabricbench-test-large";
    sandbox.sh(&format!("printf 'FROM fabricbench-test-base\nLABEL large=1' | DOCKER_BUILDKIT=0 docker build -q -t {image} -"));
    let is_clean = || {
        sandbox.list("out") == ["x.sqsh"]
            && sandbox.sh(&format!("docker ps -aq --filter ancestor={image}")).is_empty()
    };
    sandbox.write("out/x.sqsh", "hsqs, an earlier image");

    let child = sandbox.start(&format!("squash {image} -o out/x.sqsh"));
    wait_until("data is written", || {
        !sandbox.sh("find out -name '.fabricbench-*' -size +1M").is_empty()
    });
    send_ctrl_c(&child);
    Ended::of(child).exits(2).says(&["interrupted"]);
    assert!(is_clean());

    let mut child = sandbox.start(&format!("squash {image} -o out/x.sqsh"));
    wait_until("data is written", || {
        !sandbox.sh("find out -name '.fabricbench-*' -size +1M").is_empty()
    });
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(sandbox.list("out").len(), 2);
    import_small_image(&sandbox, "fabricbench-test-next", "");
    sandbox.run("squash fabricbench-test-next -o out/next.sqsh").exits(0);
    sandbox.sh("rm out/next.sqsh");
    // Another test's `squash` may have begun to remove the container.
    wait_until("nothing is left of the one that was killed", is_clean);

    let on_small_disk = format!(
        "mount -t tmpfs -o size=2m tmpfs out; {FABRICBENCH} squash {image} -o out/y.sqsh; code=$?; ls -A out; exit $code"
    );
    let ended =
        Ended::of(sandbox.command("unshare", "--mount sh -c").arg(on_small_disk).spawn().unwrap());
    assert_eq!(ended.exits(2).says(&["the disk is full"]).stdout, "");
    assert!(is_clean());
    assert_eq!(sandbox.read("out/x.sqsh"), "hsqs, an earlier image");

    sandbox
        .write("notes.txt", "mine")
        .run(&format!("squash {image} -o notes.txt"))
        .exits(2)
        .says(&["is not a squashfs image"]);
    sandbox.run("squash fabricbench-test-absent -o z.sqsh").exits(2).says(&["Docker has no image"]);
}

#[test]
fn a_user_without_permission_is_told_how_to_get_it() {
    let mut sandbox = sandbox();
    let _socket = std::os::unix::net::UnixListener::bind(sandbox.path("docker.sock")).unwrap();
    sandbox.set_env("DOCKER_HOST", format!("unix://{}", sandbox.path("docker.sock").display()));
    sandbox.sh(&format!("chmod 755 .; chmod 600 docker.sock; cp {FABRICBENCH} ."));
    let child =
        sandbox.command(sandbox.path("fabricbench"), "build cpu").uid(65_534).gid(65_534).spawn();
    Ended::of(child.unwrap()).exits(2).says(&["no permission", "`docker` group"]);
}

#[test]
fn images_that_differ_only_in_their_data_are_told_apart() {
    let sandbox = sandbox();
    let digest = |file: &str| {
        sandbox.write(
            "one.yaml",
            format!("images: {file}\nbenchmarks: [{{run: custom, command: 'true'}}]"),
        );
        sandbox.run(&format!("plan one.yaml -o {file}.run")).exits(0);
        let stored: serde_json::Value =
            serde_json::from_str(&sandbox.read(&format!("{file}.run/plan.json"))).unwrap();
        let image = &stored["plan"]["images"][0];
        (image["digest"].to_string(), image["contents"].is_null())
    };
    for name in ["1", "2"] {
        import_small_image(sandbox.write("root/name", name), "fabricbench-test-twin", "");
        sandbox.sh(&format!(
            "mksquashfs root {name}.sqsh -quiet -no-progress -noD -noF -mkfs-time 0 -all-time 0"
        ));
        sandbox
            .paste(&format!(
                "SOURCE_DATE_EPOCH=0 fabricbench squash fabricbench-test-twin -o sealed-{name}.sqsh"
            ))
            .exits(0);
    }
    assert_eq!(digest("1.sqsh"), digest("2.sqsh"));
    let [(first, is_unread), (second, _)] = ["sealed-1.sqsh", "sealed-2.sqsh"].map(digest);
    assert!(first != second && is_unread);

    let sweep = |cluster: &str, images: &str| {
        sandbox.write("s.yaml", format!("cluster: {{{cluster}}}\nimages: {images}\nbenchmarks: [{{run: custom, command: cat /name}}]"))
    };
    sandbox.sh("cp 1.sqsh x.sqsh");
    sweep("", "[1.sqsh, x.sqsh]")
        .run("plan s.yaml -o twins")
        .exits(2)
        .says(&["compared with itself"]);
    sweep("", "[1.sqsh, 2.sqsh]").run("plan s.yaml -o both").exits(0);
    let containers = sandbox.sh("grep -ho -- '--container-name \"[^ ]*' both/scripts/* | sort -u");
    assert_eq!(containers.lines().count(), 2, "{containers}");

    sweep(&format!("launcher: local, {APPTAINER}"), "[x.sqsh]");
    for run in ["replaced", "untouched"] {
        sandbox.run(&format!("plan s.yaml -o {run}")).exits(0);
    }
    let traced = sandbox.paste("bash -x untouched/scripts/*").exits(0).stderr;
    assert_eq!(
        traced.matches("+ sha256sum").count(),
        traced.matches("+ digest_of").count(),
        "the file was read"
    );
    sandbox.sh("cp 2.sqsh x.sqsh");
    sandbox.paste("bash replaced/scripts/*").exits(2).prints(&["x.sqsh has changed"]);
    sandbox.run("run replaced").exits(2).says(&["x.sqsh has changed"]);
    sandbox.sh("cp 1.sqsh back; mv back x.sqsh");
    sandbox.run("run replaced").exits(0);
    assert_eq!(sandbox.sh("tail -qn1 replaced/steps/*/*.log"), "1");
}

#[test]
fn a_mksquashfs_with_known_races_is_kept_out_of_them() {
    let mut sandbox = sandbox();
    sandbox.sh("mkdir root; head -c 1M /dev/zero >root/zeros; seq 100000 | tee root/a >root/b");
    import_small_image(&sandbox, "fabricbench-test-zeros", "");
    sandbox.set_env(
        "PATH",
        format!("{}/squashfs-4.7.4/bin:{}", tools().display(), std::env::var("PATH").unwrap()),
    );
    sandbox
        .run("-v squash fabricbench-test-zeros -o x.sqsh")
        .exits(0)
        .says(&["-no-sparse -no-duplicates"]);
    sandbox.sh("/usr/bin/unsquashfs -q -n -d tree x.sqsh; diff -r --exclude etc root tree");
}
