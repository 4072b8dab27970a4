//! A step as one line for a shell, which needs neither its job nor fabricbench.

use super::interface::{Backend, Occasion};
use super::masks::Masks;
use super::step_words::env_words;
use crate::model::{Configuration, Plan};

/// `test` may have another command and layout than in the plan.
pub fn command_line(
    backend: &dyn Backend,
    plan: &Plan,
    test: &Configuration,
    occasion: Occasion,
    masks: &Masks,
) -> String {
    let env = Some(env_words(plan, test, masks)).filter(|env| env != "env");
    let words = backend.starter(plan, test, occasion).into_iter().chain(env);
    let words = words.chain([masks.words(&test.command)]);
    Vec::from_iter(words.map(|word| word.trim_end().to_owned()).filter(|word| !word.is_empty()))
        .join(" ")
}
