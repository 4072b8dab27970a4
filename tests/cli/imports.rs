//! The direction of imports, as `docs/development/architecture.md` draws it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::support::in_project;

/// Each folder of the library, with those that it may import.
const LAYERS: [(&str, &str); 13] = [
    ("util", ""),
    ("model", "util"),
    ("analysis", "model util"),
    ("report", "analysis model util"),
    ("suites", "model util"),
    ("logs", "suites model util"),
    ("store", "logs suites model util"),
    ("backend", "store logs suites model util"),
    ("stack", "model util"),
    ("image", "stack model util"),
    ("sweep", "suites image stack model util"),
    ("app", "report analysis backend store logs sweep suites image stack model util"),
    ("cli", "app report analysis backend store logs sweep suites image stack model util"),
];
/// Files that are compiled only for tests, which may import anything.
const TEST_FILES: [&str; 4] = ["tests", "fake", "calibration", "simulation"];

/// A module's path below the crate.
type Module = Vec<String>;

/// The code of each file of one binary, without its comments, strings and tests.
struct Sources(BTreeMap<Module, String>);

impl Sources {
    fn library() -> Self {
        let mut sources = Self::read("src");
        sources.0.retain(|module, _| module.first().is_some_and(|folder| folder != "workload"));
        sources
    }

    fn read(root: &str) -> Self {
        let not_code =
            Regex::new(r#"//[^\n]*|'"'|r\#"(?s:.*?)"\#|\br"[^"]*"|"(?s:\\.|[^"\\])*""#).unwrap();
        let (root, mut sources) = (in_project(root), BTreeMap::new());
        for file in walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path())
        {
            let path = file.strip_prefix(&root).unwrap().with_extension("");
            let mut module =
                Vec::from_iter(path.iter().map(|part| part.to_str().unwrap().to_owned()));
            let is_test = module.iter().any(|part| TEST_FILES.contains(&part.as_str()));
            if file.extension().is_some_and(|extension| extension == "rs") && !is_test {
                module.pop_if(|name| ["mod", "lib", "main"].contains(&name.as_str()));
                let text = std::fs::read_to_string(file).unwrap();
                let text = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
                sources.insert(module, not_code.replace_all(text, "").into_owned());
            }
        }
        Self(sources)
    }

    /// Every path into the crate that a file writes out, from the crate's root.
    fn paths_in(&self, module: &Module) -> Vec<Module> {
        static PATH: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?-u:\b(?:crate|super|self)::(?:\w+::)*)(?:(?-u:\w+)|\{[^}]*\})").unwrap()
        });
        let mut paths = Vec::new();
        for found in PATH.find_iter(&self.0[module]).map(|found| found.as_str()) {
            let (start, names) = found.split_once('{').unwrap_or(("", found));
            for name in names.split([',', '}']).filter_map(|name| name.split_whitespace().next()) {
                let mut absolute = module.clone();
                for part in format!("{start}{name}").split("::") {
                    match part {
                        "crate" => absolute.clear(),
                        "super" => _ = absolute.pop(),
                        "self" => {}
                        part => absolute.push(part.to_owned()),
                    }
                }
                paths.push(absolute);
            }
        }
        paths
    }

    /// The file that defines what a path names, through any re-exports. None for a file of the other binary.
    fn file_of(&self, path: &[String], imports: &BTreeMap<&Module, Vec<Module>>) -> Option<Module> {
        let length = (0..=path.len()).rfind(|length| self.0.contains_key(&path[..*length]))?;
        let module = path[..length].to_vec();
        let Some(name) = path.get(length) else { return Some(module) };
        let code = &self.0[&module];
        let declares = |kind: &str| {
            code.split(&format!("{kind} {name}"))
                .skip(1)
                .any(|rest| rest.starts_with([' ', ':', ';', '(', '<']))
        };
        if declares("mod") {
            return None;
        }
        let is_defined =
            ["struct", "enum", "trait", "type", "fn", "macro_rules!"].into_iter().any(declares);
        let is_origin = |other: &&Module| {
            other.split_last().is_some_and(|(last, parent)| last == name && parent != module)
        };
        match imports[&module].iter().find(is_origin).filter(|_| !is_defined) {
            Some(origin) => self.file_of(origin, imports),
            None => Some(module),
        }
    }

    /// For each file, those that it needs. A file needs the modules that it declares.
    fn imports(&self) -> BTreeMap<&Module, BTreeSet<Module>> {
        let paths =
            BTreeMap::from_iter(self.0.keys().map(|module| (module, self.paths_in(module))));
        let needs = |module: &Module| {
            let children = self
                .0
                .keys()
                .filter(|other| other.split_last().is_some_and(|(_, parent)| parent == module));
            let named = paths[module].iter().filter_map(|path| self.file_of(path, &paths));
            named.chain(children.cloned()).filter(|other| other != module).collect()
        };
        self.0.keys().map(|module| (module, needs(module))).collect()
    }

    /// The files, outside the `allowed` folders, whose code has a match of `pattern`.
    fn matching(&self, pattern: &str, is_allowed: impl Fn(&Module) -> bool) -> Vec<String> {
        let pattern = Regex::new(pattern).unwrap();
        let found =
            self.0.iter().filter(|(module, code)| !is_allowed(module) && pattern.is_match(code));
        found.map(|(module, _)| module.join("/")).collect()
    }
}

const NONE: [&str; 0] = [];

#[test]
fn imports_go_one_way() {
    let sources = Sources::library();
    let (mut wrong, mut crossings) = (Vec::new(), 0);
    for (file, needs) in sources.imports() {
        let allowed =
            LAYERS.iter().find(|(folder, _)| *folder == file[0]).expect("a folder is in LAYERS").1;
        for other in
            needs.iter().filter(|other| other.first().is_some_and(|folder| *folder != file[0]))
        {
            crossings += 1;
            if !allowed.split(' ').any(|folder| folder == other[0]) {
                wrong.push(format!("{} imports {}", file.join("/"), other.join("/")));
            }
        }
    }
    assert!(crossings > 500, "only {crossings} imports were found");
    assert_eq!(wrong, NONE);
}

#[test]
fn no_files_form_a_cycle() {
    for sources in [Sources::library(), Sources::read("src/workload")] {
        // What is left once all files without needs, or that none needs, are gone is on a cycle.
        let mut left = sources.imports();
        loop {
            let before = left.clone();
            left.retain(|file, needs| {
                needs.iter().any(|other| before.contains_key(other))
                    && before.values().any(|needs| needs.contains(*file))
            });
            if left.len() == before.len() {
                break;
            }
        }
        let describe = |(file, needs): (&&Module, &BTreeSet<Module>)| {
            let needs =
                needs.iter().filter(|other| left.contains_key(other)).map(|other| other.join("/"));
            format!("{} -> {}\n", file.join("/"), Vec::from_iter(needs).join(" "))
        };
        assert!(left.is_empty(), "{}", String::from_iter(left.iter().map(describe)));
    }
}

#[test]
fn no_command_is_the_library_of_another() {
    let sources = Sources::library();
    let is_command =
        |module: &Module| matches!(&module[..], [cli, name] if cli == "cli" && name != "shared");
    let imports = sources.imports();
    let importers =
        imports.iter().filter(|(file, needs)| file.len() > 1 && needs.iter().any(is_command));
    assert_eq!(Vec::from_iter(importers.map(|(file, _)| file.join("/"))), NONE);
}

#[test]
fn each_folder_keeps_to_its_job() {
    let sources = Sources::library();
    let only_in = |folders: &'static [&str]| {
        move |module: &Module| folders.iter().any(|folder| module.join("/").starts_with(folder))
    };
    assert_eq!(sources.matching(r"\b(e?print(ln)?!|io::std(out|err)\()", only_in(&["cli"])), NONE);
    assert_eq!(
        sources.matching(r"\.launcher\s*(==|!=|\.as_str)", only_in(&["backend", "store/format1"])),
        NONE
    );
    assert_eq!(
        sources.matching(r"\.message\s*\.(contains|starts_with|split|to_lowercase)", only_in(&[])),
        NONE
    );
    assert_eq!(
        sources.matching(r"\bFinding \{", only_in(&["logs/validity", "model/finding"])),
        NONE
    );
    let is_pure = only_in(&["model", "analysis", "report", "sweep/planner"]);
    let io = r"\b(fs|fs_err|duct|env|builtin)::|files::(read|write)|read_file|\.(exists|is_file|is_dir)\(";
    assert_eq!(sources.matching(io, |module| !is_pure(module)), NONE);
}
