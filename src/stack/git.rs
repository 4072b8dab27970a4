//! Asking git for a commit and its files. It runs on this host, with the user's own keys and logins.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::util::{Error, Result, files, interrupt, trace};

pub const DEFAULT_REFERENCE: &str = "HEAD";
const COMMIT_DIGITS: usize = 40;
const MIN_COMMIT_DIGITS: usize = 7;
/// In a hook or a `git bisect run`, these name the repository of the command that started us.
const REPOSITORY_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"];

/// An address, or a repository's path from `folder`. Its errors leave out the text, which may hold a token.
pub fn parse_repository(text: &str, folder: &Path) -> Result<String> {
    let (scheme, rest) = text.split_once("://").unwrap_or(("", text));
    let user = rest.rsplit_once('@').map(|(user, _)| user);
    if text.contains('?')
        || user.is_some_and(|user| scheme.starts_with("http") || user.contains(':'))
    {
        return Err(Error::new(
            "a repository's address can't hold a login, which would stay in the image",
        )
        .hint("remove it; git takes the login from your credential helper or your SSH key"));
    }
    if scheme.is_empty() && !rest.split('/').next().is_some_and(|host| host.contains(':')) {
        let path = files::resolve(text, folder);
        if !path.exists() {
            return Err(Error::new(format!("there is no repository at {}", path.display()))
                .hint("check the path, or give an address that starts with https:// or git@"));
        }
        return Ok(path.display().to_string());
    }
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.:/%+~@".contains(c);
    let is_known = ["", "https", "http", "ssh", "git", "file"].contains(&scheme);
    if !is_known || rest.starts_with('-') || text.contains("::") || !text.chars().all(is_plain) {
        return Err(Error::new("this is not the address of a git repository")
            .hint("write it as for `git clone`, as in https://github.com/NVIDIA/nccl.git"));
    }
    Ok(text.to_owned())
}

pub fn parse_reference(text: &str) -> Result<String> {
    let is_forbidden = |c: char| c.is_whitespace() || c.is_control() || "~^:?*[\\".contains(c);
    if text.is_empty() || text.starts_with(['-', '+']) || text.contains(is_forbidden) {
        return Err(Error::new(format!("`{text}` is not a branch, a tag or a commit"))
            .hint("give one by its name, as in `ref: main` or `ref: pull/123/head`"));
    }
    Ok(text.to_owned())
}

pub fn parse_commit(text: &str) -> Result<String> {
    if text.len() == COMMIT_DIGITS && is_hexadecimal(text) {
        return Ok(text.to_lowercase());
    }
    Err(Error::new(format!("`{text}` is not a commit")).hint("give all of its 40 digits"))
}

fn is_hexadecimal(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The commit that a ref names. One command asks once, so that a push can't split it between two commits.
pub fn commit_of(repository: &str, reference: &str) -> Result<String> {
    static KNOWN: Mutex<BTreeMap<[String; 2], String>> = Mutex::new(BTreeMap::new());
    let key = [repository, reference].map(str::to_owned);
    let mut known = KNOWN.lock().expect("no thread panics with it");
    if !known.contains_key(&key) {
        let commit = parse_commit(reference).or_else(|_| look_up(repository, reference))?;
        known.insert(key.clone(), commit);
    }
    Ok(known[&key].clone())
}

fn look_up(repository: &str, reference: &str) -> Result<String> {
    let scratch = tempfile::tempdir()?;
    let peeled = format!("{reference}^{{}}");
    let listed = git(scratch.path(), &["ls-remote", "--", repository, reference, &peeled])
        .map_err(|error| unreadable(error, repository))?;
    let listed = String::from_utf8_lossy(&listed);
    let commit_named =
        |name: &str| listed.lines().find_map(|line| line.strip_suffix(name)?.strip_suffix('\t'));
    // In git's own order. An annotated tag's commit is listed after the tag, with `^{}`.
    let mut found = ["", "refs/", "refs/tags/", "refs/heads/"].into_iter().filter_map(|prefix| {
        commit_named(&format!("{prefix}{peeled}")).or(commit_named(&format!("{prefix}{reference}")))
    });
    match (found.next(), found.next()) {
        (Some(first), Some(second)) if first != second => {
            return Err(Error::new(format!(
                "{repository} has both a tag and a branch `{reference}`"
            ))
            .hint(format!("write `ref: tags/{reference}` or `ref: heads/{reference}`")));
        }
        (Some(commit), _) => return parse_commit(commit),
        (None, _) => {}
    }
    let missing = Error::new(format!("{repository} has no branch, tag or commit `{reference}`"))
        .hint(format!("push it first, or check its name with `git ls-remote {repository}`"));
    if reference.len() < MIN_COMMIT_DIGITS || !is_hexadecimal(reference) {
        return Err(missing);
    }
    // Only the history tells what a shortened commit stands for.
    git(scratch.path(), &["clone", "--quiet", "--bare", "--filter=tree:0", "--", repository, "."])
        .map_err(|error| unreadable(error, repository))?;
    let commit =
        git(scratch.path(), &["rev-parse", "--verify", &format!("{reference}^{{commit}}")]);
    parse_commit(String::from_utf8_lossy(&commit.map_err(|_| missing)?).trim())
}

/// Puts the commit's files, and those of its submodules, into an empty folder.
pub fn check_out(repository: &str, commit: &str, folder: &Path) -> Result<()> {
    git(folder, &["init", "--quiet"])?;
    git(folder, &["remote", "add", "origin", repository])?;
    // Not every server gives a commit by its id, or without its history.
    if git(folder, &["fetch", "--quiet", "--depth=1", "origin", commit]).is_err() {
        git(folder, &["fetch", "--quiet", "origin", "+refs/*:refs/fetched/*"])
            .map_err(|error| unreadable(error, repository))?;
    }
    git(folder, &["checkout", "--quiet", "--detach", commit]).map_err(|error| {
        error.context(format!("can't check out commit {commit} of {repository}")).hint(
            "push that commit; if a locked branch was rewritten, run `fabricbench lock --update`",
        )
    })?;
    // Only a repository on this host may name others on it.
    let files = if repository.starts_with('/') { "always" } else { "user" };
    let setting = format!("protocol.file.allow={files}");
    git(folder, &["-c", &setting, "submodule", "--quiet", "update", "--init", "--recursive"])
        .map_err(|error| unreadable(error, &format!("a submodule of {repository}")))?;
    Ok(())
}

/// The files of a work tree that git tracks, or else those that it neither tracks nor ignores.
/// A submodule is listed as one folder.
pub fn files_in(folder: &Path, is_tracked: bool) -> Result<Vec<PathBuf>> {
    let which = if is_tracked { "--cached" } else { "--others" };
    let listed = git(folder, &["ls-files", "-z", "--exclude-standard", which])?;
    let names = listed.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    Ok(names.map(|name| OsStr::from_bytes(name).into()).collect())
}

fn unreadable(error: Error, repository: &str) -> Error {
    if error.excerpt.is_empty() {
        return error;
    }
    Error::new(format!("git can't read {repository}")).excerpt(error.excerpt).hint(
        "check the address, and that `git ls-remote` can log in to it without asking; where it can't be reached, use a lock file from `fabricbench lock`",
    )
}

fn git(folder: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    trace::call("git", arguments);
    // The user's line endings and hooks would make one commit give different files.
    let settings = ["-c", "core.autocrlf=false", "-c", "core.hooksPath=/dev/null"];
    let command = duct::cmd("git", settings.iter().chain(arguments));
    let command = REPOSITORY_VARIABLES.iter().fold(command, |it, name| it.env_remove(name));
    let command = command.dir(folder).env("GIT_TERMINAL_PROMPT", "0").stdin_null();
    let ended = command.stdout_capture().stderr_capture().unchecked().run().map_err(|error| {
        Error::new(format!("can't run git: {error}")).hint("install git, which this pin needs")
    })?;
    interrupt::check()?;
    if !ended.status.success() {
        let said = String::from_utf8_lossy(&ended.stderr);
        let lines = said.lines().filter(|line| !line.is_empty()).take(10);
        return Err(Error::new(format!("git {} failed", arguments[0])).excerpt(lines));
    }
    Ok(ended.stdout)
}
