//! Debian's docker-registry, with a password: private bases, pushing, and images with no engine.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::parts::{APPTAINER, sandbox, tools};
use crate::servers::{Podman, Server, import_small_base};
use crate::support::{Ended, FABRICBENCH, Sandbox, assert_holds};

pub const USER: &str = "tester";
pub const PASSWORD: &str = "sesame-of-the-test";
/// bcrypt of `PASSWORD`.
const PASSWORD_HASH: &str = "$2b$04$bKWPc9cBN5keorB8dHXiyesFlq2PjYKAYFkd77n3YFODgYjykjXL6";
/// base64 of `USER:PASSWORD`.
const BASIC: &str = "dGVzdGVyOnNlc2FtZS1vZi10aGUtdGVzdA==";

pub struct Registry {
    _server: Server,
    /// `127.0.0.1:PORT`.
    pub address: String,
}

impl Registry {
    /// Gives the sandbox a `DOCKER_CONFIG` of its own, `docker/`, and logs in there.
    pub fn start(sandbox: &mut Sandbox) -> Self {
        sandbox.write("registry/passwords", format!("{USER}:{PASSWORD_HASH}\n"));
        Self::with_access(sandbox, "htpasswd: {realm: test, path: registry/passwords}")
    }

    fn with_access(sandbox: &mut Sandbox, access: &str) -> Self {
        sandbox.set_env("DOCKER_CONFIG", sandbox.path("docker").display());
        sandbox.write(
            "registry/config.yml",
            format!(
                "version: 0.1\nstorage: {{filesystem: {{rootdirectory: registry/data}}}}\nhttp: {{addr: '127.0.0.1:0'}}\nauth: {{{access}}}"
            ),
        );
        let command = format!(
            "{}/servers/usr/bin/docker-registry serve registry/config.yml",
            tools().display()
        );
        let (server, address) = Server::listening(sandbox, "registry", &command);
        let registry = Self { _server: server, address };
        registry.log_in(sandbox);
        registry
    }

    pub fn log_in(&self, sandbox: &Sandbox) {
        sandbox.sh(&format!(
            "rm -f docker/config.json; DOCKER_HOST= docker login -u {USER} --password-stdin {} <<<{PASSWORD}",
            self.address
        ));
    }

    /// As when a token has expired.
    pub fn spoil_login(&self, sandbox: &Sandbox) {
        let wrong = sandbox.sh(&format!("printf {USER}:wrong | base64"));
        let config = serde_json::json!({"auths": {&self.address: {"auth": wrong.trim()}}});
        sandbox.write("docker/config.json", config.to_string());
    }

    /// Leaves a small base image in the registry alone, and returns its name.
    fn push_base(&self, sandbox: &Sandbox, repository: &str) -> String {
        let base = format!("{}/{repository}:1", self.address);
        import_small_base(sandbox, &base);
        sandbox.sh(&format!("docker push -q {base}; docker rmi {base}"));
        base
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let script = "docker images --format '{{.Repository}} {{.ID}}' | grep -F \"$0/\" | cut -d' ' -f2 | sort -u | xargs -r docker rmi --force";
        let _ = Sandbox::new().command("bash", "-c").args([script, &self.address]).output();
    }
}

/// As on a login node.
pub fn without_docker(sandbox: &Sandbox, arguments: &str) -> Ended {
    let mut command = sandbox.command(FABRICBENCH, arguments);
    Ended::of(
        command
            .env("DOCKER_HOST", format!("unix://{}", sandbox.path("none.sock").display()))
            .spawn()
            .unwrap(),
    )
}

fn file_in(sandbox: &Sandbox, image: &str, path: &str) -> String {
    sandbox.sh(&format!("unsquashfs -cat {image} {path}"))
}

#[test]
fn a_private_base_is_pulled_and_only_the_profile_s_image_is_pushed() {
    let mut sandbox = sandbox();
    sandbox.set_env(
        "PATH",
        format!("{}:{}", sandbox.root().display(), std::env::var("PATH").unwrap()),
    );
    let registry = Registry::start(&mut sandbox);
    let (host, base) = (&registry.address, registry.push_base(&sandbox, "base"));
    sandbox
        .write("p.yaml", format!("base: {base}\nfragment: more"))
        .write("more", "RUN echo one >/name");
    let login = format!("`docker login {host}`");

    registry.spoil_login(&sandbox);
    sandbox.run("build p.yaml").exits(2).says(&["a registry refused", &login]);
    sandbox.run("lock p.yaml").exits(2).says(&["refused your login", &login]);
    sandbox.write("docker/config.json", format!(r#"{{"credHelpers": {{"{host}": "test"}}}}"#));
    sandbox.run("build p.yaml").exits(2).says(&["its credential helper can't be run", "on PATH"]);
    // A stand-in for ECR's helper, which needs AWS.
    let helper = format!(
        r#"[ "$1 $(cat)" = "get {host}" ] && echo '{{"Username": "{USER}", "Secret": "{PASSWORD}"}}'"#
    );
    sandbox
        .write("helper", format!("#!/bin/sh\n{helper}\n"))
        .sh("install helper docker-credential-test");
    let built = sandbox.run("-v build p.yaml").exits(0);
    assert!(!format!("{built:?}{}", sandbox.read("p.build.log")).contains(PASSWORD));

    // The tag is another image's by now, and the file is up to date.
    sandbox.write("docker/config.json", r#"{"credsStore": "test"}"#);
    let (name, push) =
        (format!("{host}/team/p:1"), format!("build p.yaml --push --tag {host}/team/p:1"));
    sandbox.sh(&format!("tar -C root -c etc | docker import - {name}"));
    sandbox.run(&push).exits(0).says(&["is up to date", &format!("pushed {name}")]);
    let manifest = |image: &str| {
        sandbox.run(&format!("inspect {image} --format json")).exits(0).json()["manifest"].take()
    };
    assert_eq!(manifest(&format!("docker://{name}")), manifest("p.sqsh"));

    let earlier = sandbox.sh("sha256sum p.sqsh");
    sandbox.write("more", "RUN echo two >/name");
    sandbox.sh(&format!("docker pull -q {base}"));
    registry.spoil_login(&sandbox);
    sandbox.run(&push).exits(2).says(&["refused", &login]);
    assert_eq!(sandbox.sh("sha256sum p.sqsh"), earlier);
    registry.log_in(&sandbox);
    sandbox.run(&push).exits(0).says(&["built and verified", "pushed"]);
    without_docker(&sandbox, &format!("squash {name} -o q.sqsh"))
        .exits(0)
        .says(&["from its registry"]);
    assert_eq!(file_in(&sandbox, "q.sqsh", "name"), "two\n");
    sandbox.run("build p.yaml --push --tag team/p:1").exits(2).says(&["names no registry"]);
}

/// A stand-in for the token server of a registry such as NVIDIA's. Anyone may pull from `public`.
fn serve_tokens() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            let lines =
                (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let request = Vec::from_iter(lines).join("\n");
            let length = request.lines().find_map(|line| line.strip_prefix("Content-Length: "));
            let _ = std::io::Read::read_exact(
                &mut reader,
                &mut vec![0; length.map_or(0, |text| text.parse().unwrap())],
            );
            let (status, body) = match request.contains(BASIC) || request.contains("public") {
                _ if !request.starts_with("GET") => ("404 Not Found", ""),
                true => ("200 OK", r#"{"token": "granted"}"#),
                false => ("401 Unauthorized", ""),
            };
            let _ =
                write!(stream, "HTTP/1.0 {status}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        }
    });
    address
}

#[test]
fn a_registry_that_hands_out_tokens_serves_with_a_login_and_without() {
    let mut sandbox = sandbox();
    let access = format!("silly: {{realm: 'http://{}/token', service: test}}", serve_tokens());
    let registry = Registry::with_access(&mut sandbox, &access);
    let [private, public] = ["private", "public"].map(|name| registry.push_base(&sandbox, name));
    for base in [&private, &public] {
        sandbox.write("p.yaml", format!("base: {base}")).run("build p.yaml").exits(0);
        sandbox.run(&format!("squash docker://{base} -o q.sqsh")).exits(0);
        sandbox.sh("rm -f docker/config.json p.*");
    }
    sandbox
        .run(&format!("squash docker://{private} -o q.sqsh"))
        .exits(2)
        .says(&["asks for a login"]);

    let (_proxy, address) = Server::tls(&sandbox, "verify=0", &format!("TCP:{}", registry.address));
    let squash = format!("fabricbench squash docker://{address}/public:1 -o q.sqsh");
    sandbox.paste(&squash).exits(2).says(&["certificate", "SSL_CERT_FILE"]);
    sandbox.paste(&format!("SSL_CERT_FILE=tls/ca.pem {squash}")).exits(0);
}

/// Loads an image as `$name`, with deletions, replacements of each kind, and hard links that outlive
/// their targets. Its layers are written out, as the engine's own can miss a change on fuse-overlayfs.
const LOAD_LAYERS: &str = r#"
mkdir -p 1/{etc,t/{gone/deep,emptied,was-folder,kept}} 2/t/{emptied,was-file,was-link} 3/{etc,t/kept}
(cd 1/t; for f in gone/deep/a emptied/a was-folder/a kept/a was-file one two; do echo $f >$f; done
 ln one one-link; ln two two-link; ln -s kept was-link; head -c 2M /dev/urandom >$(printf %0150d 0); ln 0* z-long)
(cd 2/t; touch .wh.gone .wh.one emptied/.wh..wh..opq; echo b | tee emptied/b >was-link/b; ln -s kept was-folder)
(cd 3; echo new >t/two; echo b >t/kept/b; chmod 750 t/kept; echo own | tee etc/environment >etc/hosts; ln etc/hosts t/own)
for layer in 1 2 3; do tar -C $layer --sort=name -cf $layer.tar .; done
ids=$(sha256sum [123].tar | sed -E 's/(\S+).*/"sha256:\1"/' | paste -sd,)
config='{"Env": ["A=b c"], "WorkingDir": "/t/kept", "Volumes": {"/data": {}}, "Labels": {"in": "'$PWD'"}}'
echo '{"os": "linux", "architecture": "amd64", "config": '$config', "rootfs": {"type": "layers", "diff_ids": ['$ids']}}' >config.json
echo '[{"Config": "config.json", "RepoTags": ["'$name'"], "Layers": ["1.tar", "2.tar", "3.tar"]}]' >manifest.json
tar -c manifest.json config.json [123].tar | docker load
"#;

#[test]
fn a_registry_or_an_archive_gives_the_same_tree_as_the_engine() {
    let mut sandbox = sandbox();
    let registry = Registry::start(&mut sandbox);
    let (host, name) = (&registry.address, format!("{}/layers:1", registry.address));
    let _podman = Podman::start(&sandbox, host);
    sandbox.sh(&format!(
        "name={name}{LOAD_LAYERS}
         docker push -q {name}
         docker save -o saved.tar {name}; gzip -1 <saved.tar >saved.tgz
         ./podman load -q -i saved.tar; ./podman save -q --format oci-archive -o oci.tar {name}
         echo arm >name; tar -c name | ./podman import -q --arch arm64 - arm
         ./podman manifest create both; ./podman manifest add both containers-storage:localhost/arm
         ./podman manifest add both containers-storage:{name}
         ./podman manifest push -q --format oci --compression-format zstd both docker://{host}/both:1"
    ));
    let tree = || {
        sandbox.sh(
            "rm -rf tree; unsquashfs -q -n -d tree x.sqsh; rm x.sqsh; cd tree; sed -i /enroot-provenance/d etc/rc
             find . -printf '%p %y %m %n %l\\n' | sort; find . -type f -exec sha256sum {} + | sort",
        )
    };
    sandbox.run(&format!("squash {name} -o x.sqsh")).exits(0);
    let exported = tree();
    sandbox.write("exported", &exported);
    assert_holds(
        &exported,
        &["./t/one-link f 644 1", "./t/z-long f 644 2", "./t/was-folder l", "./t/emptied/b"],
    );
    assert!(!exported.contains("gone") && !exported.contains("emptied/a"), "{exported}");
    for source in [
        &format!("docker://{name}"),
        &format!("{host}#both:1"),
        "saved.tar",
        "saved.tgz",
        "oci.tar",
    ] {
        without_docker(&sandbox, &format!("squash '{source}' -o x.sqsh")).exits(0);
        let differences = sandbox.write("converted", tree()).sh("diff exported converted || true");
        assert_eq!(differences, "", "{source}");
    }
    without_docker(&sandbox, &format!("squash docker://{host}/both:1 --arch aarch64 -o x.sqsh"))
        .exits(0);
    assert_eq!(file_in(&sandbox, "x.sqsh", "name"), "arm\n");

    let earlier = sandbox.sh("sha256sum x.sqsh");
    let fails = |source: &str, words: &[&str]| {
        without_docker(&sandbox, &format!("squash {source} -o x.sqsh"))
            .exits(2)
            .says(words)
            .says(&["hint: "]);
    };
    sandbox.sh(&format!(
        "LC_ALL=C sed 's/\\x00kept.a$/\\x00kept.z/' saved.tar >changed.tar; head -c 1M saved.tar >short.tar
         tar -C 3 -cf export.tar etc; docker import export.tar {host}/other; docker save -o two.tar {name} {host}/other
         find registry/data -name data -size +1M -exec sh -c 'printf wrong | dd of=$0 bs=1 seek=4 conv=notrunc status=none' {{}} ';'"
    ));
    fails("changed.tar", &["layer 1 of 3", "doesn't have the checksum"]);
    fails("short.tar", &["not a whole tar archive"]);
    fails("export.tar", &["docker save"]);
    fails("two.tar", &["several images"]);
    fails("saved.tar --arch aarch64", &["is for amd64, and not for aarch64"]);
    fails(&format!("docker://{name}"), &["layer 1 of 3", "digest"]);
    fails(&format!("docker://{host}/layers:2"), &["has no such image"]);
    registry.spoil_login(&sandbox);
    fails(&format!("docker://{name}"), &["refused your login", "docker login"]);
    assert_eq!(sandbox.sh("sha256sum x.sqsh; find . -maxdepth 1 -name '.fabricbench*'"), earlier);
}

#[test]
fn a_plan_knows_a_registry_s_image_and_keeps_to_it_when_the_tag_moves() {
    let mut sandbox = sandbox();
    let registry = Registry::start(&mut sandbox);
    let (host, name) = (registry.address.clone(), format!("{}/stack:1", registry.address));
    import_small_base(&sandbox, &format!("{host}/base"));
    // A pin's files can't be had in so small an image, so the manifest is a stand-in.
    let manifest = serde_json::json!({
        "format": 1, "profile": "p", "tag": "t", "arch": "x86_64", "programs": [],
        "components": [{"name": "nccl", "from": "wheel", "pinned": "2.27.7"}],
    });
    sandbox
        .write("context/manifest.json", manifest.to_string())
        .sh("head -c 5M /dev/urandom >context/large");
    let push = |word: &str| {
        let steps =
            format!("COPY large /\nCOPY manifest.json /etc/fabricbench/\nRUN echo {word} >/name");
        sandbox.write("context/Dockerfile", format!("FROM {host}/base\n{steps}"));
        sandbox.sh(&format!("DOCKER_BUILDKIT=1 /usr/bin/docker build -q --network none -t {name} context; docker push -q {name}"));
    };
    push("planned");
    let sweep = |cluster: &str, images: &str| {
        sandbox.write("s.yaml", format!("cluster: {{{cluster}}}\nimages: {images}\nbenchmarks: [{{run: custom, command: cat /name}}]"))
    };
    let stored = |folder: &str| {
        serde_json::from_str::<serde_json::Value>(&sandbox.read(&format!("{folder}/plan.json")))
            .unwrap()["plan"]["images"][0]
            .take()
    };
    let planned = sweep("", &format!("'{name}'")).run("-v plan s.yaml -o pyxis").exits(0);
    // The configuration and the two small layers.
    assert_eq!(planned.stderr.matches("registry API: blob").count(), 3, "{}", planned.stderr);
    assert_eq!(stored("pyxis")["software"]["versions"]["nccl"], "2.27.7");
    let digest = sandbox.sh(&format!(
        "docker inspect --format '{{{{index .RepoDigests 0}}}}' {name} | cut -d@ -f2"
    ));
    assert_holds(
        &sandbox.sh("cat pyxis/scripts/*"),
        &[&format!("--container-image '{host}#stack:{}'", digest.trim())],
    );
    sandbox.sh(&format!("docker tag {name} {host}/stack:2; docker push -q {host}/stack:2"));
    sweep("", &format!("['{name}', '{host}/stack:2']"))
        .run("plan s.yaml -o twins")
        .exits(2)
        .says(&["compared with itself"]);

    let local = format!("launcher: local, {APPTAINER} --no-https");
    sweep(&local, &format!("'{name}'")).run("plan s.yaml -o run").exits(0);
    push("moved");
    let mut run = sandbox.command(FABRICBENCH, "run run");
    run.envs([("APPTAINER_DOCKER_USERNAME", USER), ("APPTAINER_DOCKER_PASSWORD", PASSWORD)]);
    let ended = Ended::of(run.env("APPTAINER_CACHEDIR", sandbox.path("cache")).spawn().unwrap());
    assert_holds(&sandbox.sh("cat run/steps/*/1.log"), &["planned\n"]);
    ended.exits(0);

    registry.spoil_login(&sandbox);
    sandbox.run("plan s.yaml -o blind").exits(0).says(&[
        "warning: ",
        "refused your login",
        "if the tag moves",
    ]);
    assert!(stored("blind")["digest"].is_null());
}
