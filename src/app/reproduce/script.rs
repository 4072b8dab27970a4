//! The script that shows one problem again, with nothing but the cluster's own tools.

use std::collections::BTreeMap;

use serde_json::json;

use super::columns::Columns;
use super::problems::{ImageCase, Problem};
use super::scrub::Scrubber;
use crate::backend::{Masks, Occasion, backend_of, command_line};
use crate::model::{Configuration, ImageLocation, KILL_GRACE, NODE_LABEL, Plan, SizeRange};
use crate::report::metric_heading;
use crate::suites;
use crate::util::template::Templates;
use crate::util::{Result, text};

const TEMPLATE: &str = "reproduce/script.sh.tera";
const ROLES: [&str; 2] = ["baseline", "candidate"];
/// Seconds for a launch to unpack its image.
const SETUP: u64 = 120;

pub struct Script {
    pub text: String,
    /// Those that it measures, if they are fewer than the test's.
    pub sizes: Option<SizeRange>,
    /// The variables that its caller must set, each with what it is for.
    pub variables: BTreeMap<String, String>,
}

pub struct ScriptRequest<'a> {
    /// It names no host that is to stay unknown.
    pub plan: &'a Plan,
    pub name: &'a str,
    pub line: &'a str,
    pub columns: Option<Columns>,
    pub shown: &'a [String],
    pub scrubber: &'a Scrubber,
}

impl Script {
    pub fn of(problem: &Problem, request: &ScriptRequest) -> Result<Self> {
        let ScriptRequest { plan, shown, .. } = *request;
        let backend = backend_of(&plan.cluster)?;
        let wanted = problem.slowdown.as_ref().and_then(|slowdown| slowdown.sizes);
        let (mut images, mut variables, mut sizes) = (Vec::new(), BTreeMap::new(), None);
        let roles = if problem.images.len() == 1 { &ROLES[1..] } else { &ROLES };
        for (ImageCase { name, test, .. }, role) in problem.images.iter().zip(roles) {
            let (mut test, variable) =
                (for_script(test, request), format!("{}_IMAGE", role.to_uppercase()));
            if let Some((family, wanted)) =
                suites::family_named(test.suite_and_test().0)?.zip(wanted)
            {
                sizes = family.suite.narrow_sizes(&mut test.command, wanted).then_some(wanted);
            }
            let masks = Masks::of(plan, &test, shown);
            let purpose =
                |(variable, of): (&str, &str)| (variable.to_owned(), format!("the steps' {of}"));
            variables.extend(
                masks.variables().chain(plan.passed_secrets().map(|it| (it, it))).map(purpose),
            );
            let image = format!("\"${variable}\"");
            images.push(json!({
                "role": role,
                "name": text::printable(name),
                "variable": variable,
                "reference": backend.image_reference(plan, &test),
                "is_file": matches!(plan.images[test.image].location, ImageLocation::File(_)),
                "command": command_line(backend, plan, &test, Occasion::Script { image: &image }, &masks),
            }));
        }
        let (test, repeats) = (&for_script(problem.test(), request), problem.repeats());
        let seconds = (test.timeout_seconds + KILL_GRACE + SETUP) * (repeats * images.len()) as u64;
        let minutes = seconds.min(plan.cluster.time_limit_seconds.unwrap_or(u64::MAX)).div_ceil(60);
        let metric = problem.slowdown.as_ref().map(|slowdown| {
            let curve = slowdown.curves[0];
            format!("{} {}", metric_heading(&curve.metric), curve.series)
        });
        let values = json!({
            "name": request.name,
            "line": text::printable(request.line),
            "directives": backend.directives(plan, test, minutes),
            "variables": Vec::from_iter(variables.iter().map(|(name, purpose)| json!({"name": name, "purpose": purpose}))),
            "images": images,
            "roles": roles.join(" "),
            "repeats": repeats,
            "timeout": test.timeout_seconds + SETUP,
            "grace": KILL_GRACE,
            "columns": request.columns,
            "metric": metric.as_deref().map(|metric| text::printable(metric.trim_end())),
            "tuning_prefixes": crate::util::variables::TUNING_PREFIXES,
        });
        Ok(Self {
            text: Templates::load(&[TEMPLATE])?.render(TEMPLATE, &values)?,
            sizes,
            variables,
        })
    }
}

/// Without the hosts that are to stay unknown.
fn for_script(
    test: &Configuration,
    ScriptRequest { scrubber, .. }: &ScriptRequest,
) -> Configuration {
    let variant = test.variant.filter(|label| scrubber.hosts.is_none() || label.name != NODE_LABEL);
    let mut test = Configuration { variant, ..test.clone() };
    for word in test.command.iter_mut().skip(1).chain(test.env.values_mut()) {
        *word = scrubber.without_addresses(word);
    }
    test
}
