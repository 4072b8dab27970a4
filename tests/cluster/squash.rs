//! Converting images on the real engine.

use std::os::unix::process::CommandExt;

use crate::parts::{import_small_image, sandbox};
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
