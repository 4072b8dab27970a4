use std::io::Write;
use std::path::PathBuf;

use super::shared::{PinArguments, build_image, ui};
use crate::app::answer::Exit;
use crate::app::images::BuildTarget;
use crate::image::{BuildOptions, Converter, Secret};
use crate::stack;
use crate::util::{Error, ErrorKind, Result, files, interrupt};

/// Build profiles with Docker, verify what is inside, and write each as NAME.sqsh
#[derive(clap::Args)]
pub struct Arguments {
    /// Profiles' paths, or built-in names
    #[arg(required = true)]
    profiles: Vec<String>,
    /// The folder for the images; or, for one profile, the .sqsh file
    #[arg(short, long, value_name = "PATH", default_value = ".")]
    output: PathBuf,
    /// The image's name in Docker, for one profile [default: fabricbench:PINS]
    #[arg(short, long)]
    tag: Option<String>,
    /// Also push the image to the registry that --tag names, with your Docker login
    #[arg(long, requires = "tag")]
    push: bool,
    /// A secret for a fragment's `RUN --mount=type=secret`: id=NAME,env=VARIABLE or id=NAME,src=FILE
    #[arg(long)]
    secret: Vec<String>,
    /// Docker's network for the build, such as host
    #[arg(long)]
    network: Option<String>,
    /// Compiler processes for each component [default: one for each CPU]
    #[arg(short, long, value_parser = clap::value_parser!(u32).range(1..))]
    jobs: Option<u32>,
    /// Build every stage again
    #[arg(long)]
    no_cache: bool,
    /// What converts the image
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    via: Converter,
    #[command(flatten)]
    pins: PinArguments,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Exit> {
    let Arguments { profiles, output, tag, push, secret, network, jobs, no_cache, via, pins } =
        arguments;
    let target = BuildTarget::new(output);
    if profiles.len() > 1 && (target.is_file || tag.is_some()) {
        return Err(Error::new("several profiles can't share one file or tag")
            .hint("give -o a folder, and leave out --tag"));
    }
    // Every profile is checked before the first long build starts.
    let stacks = profiles.iter().map(|profile| pins.stack(profile)).collect::<Result<Vec<_>>>()?;
    BuildTarget::check_distinct(&stacks)?;
    let tag = tag.as_deref().map(stack::parse_image_name).transpose()?;
    let secrets = secret.iter().map(|text| Secret::read(text)).collect::<Result<Vec<_>>>()?;
    let fragments = stacks.iter().flat_map(|stack| &stack.additions.fragments);
    for Secret { id, .. } in &secrets {
        if !fragments.clone().any(|fragment| fragment.contains(id)) {
            ui::warn(format!("no fragment mounts the secret {id}"));
        }
    }
    let options = BuildOptions { tag, push, secrets, network, no_cache, jobs, converter: via };
    interrupt::catch()?;
    let mut outcome = Exit::Success;
    for stack in &stacks {
        let built = target
            .file_of(stack)
            .and_then(|file| build_image(stack, files::shown(&file), &options).map(|()| file));
        match built {
            Ok(file) => writeln!(out, "{}", file.display()).and_then(|()| out.flush())?,
            Err(error) if error.kind == ErrorKind::Interrupted => return Err(error),
            Err(error) => {
                ui::error(&error);
                outcome = Exit::Error;
            }
        }
    }
    Ok(outcome)
}
