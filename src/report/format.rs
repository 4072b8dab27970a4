//! The formats that `--format` takes.

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Csv,
    Json,
    Markdown,
}

impl Format {
    pub fn is_for_people(self) -> bool {
        matches!(self, Self::Table | Self::Markdown)
    }
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum VerdictFormat {
    #[default]
    Table,
    Csv,
    Json,
    Markdown,
    Junit,
}

impl VerdictFormat {
    pub fn for_people(self) -> Option<Format> {
        match self {
            Self::Table => Some(Format::Table),
            Self::Markdown => Some(Format::Markdown),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum ParseFormat {
    #[default]
    Table,
    Csv,
    Json,
    Markdown,
    Openmetrics,
}

impl ParseFormat {
    /// None for the one format that has no table.
    pub fn of_tables(self) -> Option<Format> {
        match self {
            Self::Table => Some(Format::Table),
            Self::Csv => Some(Format::Csv),
            Self::Json => Some(Format::Json),
            Self::Markdown => Some(Format::Markdown),
            Self::Openmetrics => None,
        }
    }
}
