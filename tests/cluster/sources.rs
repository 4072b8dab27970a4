//! Building a branch, a folder, patches and flags on the real engine, and locking a first download.

use crate::mirror;
use crate::parts::{LIGHTER, sandbox};
use crate::stand_ins::{pack, prepared_bases, upstream_path};
use crate::support::{Ended, Sandbox, assert_holds};

pub const SLOWING_PATCH: &str = r#"--- a/src/gdrapi.c
+++ b/src/gdrapi.c
@@ -2,3 +2,3 @@
 const char *gdr_copy_time(void) {
-    return "copy time " COPY_TIME;
+    return "copy time 12000";
 }
"#;
const COMMIT: &str = "git -c user.name=test -c user.email=test@localhost commit -q -a -m change";

/// Serves GDRCopy 2.5.1, and writes `parent.yaml`, which takes it from there.
pub fn serve_gdrcopy(sandbox: &Sandbox) -> String {
    let archive = format!("served/{}", upstream_path("gdrcopy", "2.5.1", ""));
    pack(sandbox, "gdrcopy", "2.5.1", &archive);
    let (bases, mirror) = (prepared_bases(), mirror::serve(sandbox.path("served")));
    let parent =
        format!("{bases}mirror: {mirror}\nfragment: lighter\nversions: {{gdrcopy: 2.5.1}}");
    sandbox.write("lighter", LIGHTER).write("parent.yaml", parent);
    archive
}

fn build(sandbox: &Sandbox, pin: &str) -> Ended {
    let profile = format!("extends: parent.yaml\nversions: {{gdrcopy: {{{pin}}}}}");
    sandbox.write("p.yaml", profile).run("build p.yaml --network host")
}

fn copy_time(sandbox: &Sandbox) -> String {
    sandbox.sh(
        "unsquashfs -cat p.sqsh opt/gdrcopy/lib/libgdrapi.so.2.5 | grep -a -o 'copy time [0-9]*'",
    )[10..15]
        .to_owned()
}

#[test]
fn a_branch_is_built_at_its_newest_commit_until_it_is_locked() {
    let sandbox = sandbox();
    let archive = serve_gdrcopy(&sandbox);
    sandbox.sh(&format!("mkdir fork; tar -C fork --strip-components 1 -xf {archive}; cd fork; git init -q -b fix; git add .; {COMMIT}"));
    // The branch states another version than the one that it is taken for.
    let pin = "version: 2.4.4, git: ./fork, ref: fix, flags: COPY_TIME=11000";
    build(&sandbox, pin).exits(0).says(&["fabricbench:gdrcopy-fix-"]);
    assert_eq!(copy_time(&sandbox), "11000");

    sandbox.run("lock p.yaml").exits(0);
    let locked = sandbox.read("p.lock");
    sandbox
        .write("slow.patch", SLOWING_PATCH)
        .sh(&format!("cd fork; git apply ../slow.patch; {COMMIT}"));
    let commits = sandbox.sh("git -C fork rev-parse HEAD~ HEAD");
    assert_holds(&locked, &[&commits[..40]]);
    sandbox.run("render p.yaml").exits(0).prints(&[&commits[..40]]);
    sandbox.sh("rm p.lock");
    build(&sandbox, pin).exits(0);
    assert_eq!(copy_time(&sandbox), "12000");
    let changes = format!("git fix@{}; flag COPY_TIME=11000", &commits[41..51]);
    sandbox
        .run("inspect p.sqsh --format csv")
        .exits(0)
        .prints(&["gdrcopy,source,2.4.4,2.5", &changes]);
    build(&sandbox, pin).exits(0).says(&["up to date"]);
}

#[test]
fn bad_source_fails_before_the_last_step_and_leaves_the_earlier_image_whole() {
    let sandbox = sandbox();
    let archive = serve_gdrcopy(&sandbox);
    sandbox.sh(&format!("mkdir tree; tar -C tree --strip-components 1 -xf {archive}"));
    // As an editor on Windows saves it.
    sandbox.write("slow.patch", SLOWING_PATCH.trim_end().replace('\n', "\r\n"));
    build(&sandbox, "path: tree, patches: slow.patch").exits(0);
    assert_eq!(copy_time(&sandbox), "12000");
    let earlier = sandbox.sh("sha256sum p.sqsh");

    sandbox.write(
        "lacking.patch",
        SLOWING_PATCH.replace(r#"return "copy time 12000""#, "char *absent(); return absent()"),
    );
    sandbox.sh("sed -i /^fragment/d parent.yaml");
    let cases = [
        (
            "patches: [slow.patch, slow.patch]",
            ["the patch slow.patch does not apply to gdrcopy", "rebase"],
        ),
        ("flags: [COPY_TYME=1]", ["unknown flag COPY_TYME=1", "spelling"]),
        ("patches: lacking.patch", ["failed verification", "undefined symbol: absent"]),
    ];
    for (pin, expected) in cases {
        build(&sandbox, pin).exits(2).says(&expected);
        assert!(!sandbox.read("p.build.log").contains("write_manifest"));
    }
    assert_eq!(sandbox.sh("sha256sum p.sqsh"), earlier);
}

#[test]
fn a_first_build_locks_its_downloads_and_one_that_changes_later_is_refused() {
    let sandbox = sandbox();
    let archive = serve_gdrcopy(&sandbox);
    let build = |more: &str| sandbox.run(&format!("build parent.yaml --network host {more}"));
    build("").exits(0).says(&["locked the download of gdrcopy in parent.lock"]);
    assert_holds(
        &sandbox.read("parent.lock"),
        &[&sandbox.sh(&format!("sha256sum <{archive}"))[..64]],
    );
    build("").exits(0).says(&["up to date"]);

    // Another address of the mirror stands for a machine whose engine has nothing in its cache.
    sandbox.sh(&format!("mv parent.sqsh first.sqsh; printf '\\0' >>{archive}"));
    let ended = build(&format!("--set mirror={}", mirror::serve(sandbox.path("served")))).exits(2);
    ended.says(&["the download of gdrcopy has changed since its first build", "lock --update"]);
}
