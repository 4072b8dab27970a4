use std::path::PathBuf;

use serde_json::json;

use super::shared::ui;
use crate::app::answer::Exit;
use crate::stack::find_instance;
use crate::util::template::Templates;
use crate::util::{Error, Result, files};

/// Each template, and the file that it becomes.
const FILES: [(&str, &str); 2] =
    [("init/profile.yaml.tera", "profile.yaml"), ("init/sweep.yaml.tera", "sweep.yaml")];

/// Write a commented profile and sweep to start from
#[derive(clap::Args)]
pub struct Arguments {
    /// Where to write them
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// The cluster's instance type
    #[arg(long, default_value = "p5.48xlarge")]
    instance: String,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let instance = find_instance(&arguments.instance)?;
    let paths = FILES.map(|(_, name)| arguments.folder.join(name));
    if let Some(taken) = paths.iter().find(|path| path.exists()) {
        return Err(
            Error::new(format!("{} is there already", taken.display())).hint("name another folder")
        );
    }
    let templates = Templates::load(&FILES.map(|(template, _)| template))?;
    for ((template, _), path) in FILES.iter().zip(&paths) {
        files::write(path, templates.render(template, &json!({ "instance": instance.name }))?)?;
        ui::say(format!("wrote {}", files::shell_path(&files::absolute(path))));
    }
    let sweep = files::shell_path(&files::absolute(&paths[1]));
    ui::hint(format!(
        "edit them, then see the cost with `fabricbench plan {sweep}`; `fabricbench run {sweep}` builds the image and runs it"
    ));
    Ok(Exit::Success)
}
