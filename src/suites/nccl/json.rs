//! Reads the file that nccl-tests writes with `-J`. Its `env` holds secrets, and is never read.

use serde_json::Value as Json;

use super::command_line::CommandLine;
use super::layout::{CPU_TIME, PER_ITERATION, Place, TableRow};
use super::reader::{RunReader, below_minimum, nccl_version, test_of_program, wrong_values};
use crate::model::{Bytes, FindingKind, Metric, Observation, Value};
use crate::suites::reader::LineMatch;
use crate::util::text;

pub fn read(document: &Json) -> Option<RunReader> {
    let results = document["results"].as_array()?;
    document.get("config").or(document.get("nccl_version"))?;
    let mut reader = RunReader::default();
    reader.test = document["args"][0].as_str().and_then(test_of_program);
    let words = document["args"].as_array().into_iter().flatten().skip(1);
    let words = Vec::from_iter(words.filter_map(Json::as_str));
    reader.commands.extend(reader.test.clone().map(|test| CommandLine::new(test, &words)));
    read_system(document, &mut reader);

    let first = results.first().unwrap_or(&Json::Null);
    let time = if first["out_of_place"].get("cpu_time").is_some() {
        CPU_TIME
    } else {
        Metric::COLLECTIVE_TIME
    };
    let per_iteration = PER_ITERATION.map(|column| column.2).into_iter();
    let extras = per_iteration.filter(|_| first.get("out_of_place_per_iter").is_some());
    let metrics: Vec<_> = [time, Metric::ALGBW, Metric::BUSBW].into_iter().chain(extras).collect();
    let mut add =
        |result| entry(result, metrics.len()).map(|entry| reader.add(entry, &metrics, None));
    let lost = results.iter().filter(|result| add(result) != Some(LineMatch::Taken)).count();
    if lost > 0 {
        let cause = format!("{} left out as unreadable", text::count(lost, "result"));
        reader.note(Observation::new(FindingKind::LostRows, cause));
    }
    read_footer(document, &mut reader);
    if reader.has_footer && results.is_empty() {
        reader.note(Observation::new(FindingKind::NoRows, "the file has no results"));
    }
    Some(reader)
}

fn read_system(document: &Json, reader: &mut RunReader) {
    let (config, facts) = (&document["config"], &mut reader.facts);
    let devices = config["devices"].as_array().map_or(&[][..], Vec::as_slice);
    // There is one entry for each process, whatever its number of GPUs.
    let per_process = ["nthreads", "ngpus"].map(|key| config[key].as_u64().unwrap_or(1));
    let ranks = per_process.into_iter().fold(devices.len() as u64, u64::saturating_mul);
    facts.ranks = u32::try_from(ranks).ok().filter(|ranks| *ranks > 0);
    facts.hosts =
        devices.iter().filter_map(|device| Some(device["hostname"].as_str()?.to_owned())).collect();
    facts.gpu =
        devices.first().and_then(|device| Some(text::shorten(device["device_info"].as_str()?, 80)));
    facts.versions.extend(
        document["nccl_version"].as_u64().map(|code| ("nccl".to_owned(), nccl_version(code))),
    );
}

fn read_footer(document: &Json, reader: &mut RunReader) {
    let is_false = |okay: &Json| okay == "false" || okay == false;
    let check = &document["out_of_bounds"];
    reader.has_footer = check.is_object();
    if is_false(&check["okay"]) || check["count"].as_f64().is_some_and(|count| count > 0.0) {
        reader.note(wrong_values());
    }
    if ["average_bus_bandwidth", "average_bus_bandwidith"]
        .iter()
        .any(|key| is_false(&document[key]["okay"]))
    {
        reader.note(below_minimum());
    }
    let errors = document["errors"].as_array().into_iter().flatten().filter_map(Json::as_str);
    if let Some(error) = errors.map(str::trim).find(|error| !error.is_empty()) {
        let cause = format!("nccl-tests reported an error: {}", text::shorten(error, 200));
        reader.note(Observation::new(FindingKind::NcclTestFailure, cause));
    }
}

fn entry(result: &Json, metrics: usize) -> Option<TableRow<'_>> {
    let place = |name: &str| {
        let (place, per_iteration) = (result.get(name)?, &result[format!("{name}_per_iter")]);
        let time = place.get("time").or(place.get("cpu_time")).unwrap_or(&Json::Null);
        let main = [time, &place["alg_bw"], &place["bus_bw"]].into_iter();
        let cells = main.chain(PER_ITERATION.map(|column| &per_iteration[column.1])).take(metrics);
        let wrong = place["nwrong"].as_f64();
        Some(Place {
            values: cells.map(|cell| Value::parse(&cell.as_number()?.to_string())).collect(),
            is_checked: wrong.is_some(),
            is_wrong: wrong.is_some_and(|wrong| wrong > 0.0),
        })
    };
    let root = &result["root"];
    Some(TableRow {
        size: Bytes(result["size"].as_u64()?),
        count: result["count"].as_u64()?,
        datatype: result["type"].as_str()?.trim(),
        redop: result["redop"]
            .as_str()
            .map(str::trim)
            .filter(|redop| !matches!(*redop, "" | "none")),
        root: root
            .as_str()
            .map_or_else(|| root.to_string().parse().ok(), |root| root.trim().parse().ok()),
        has_root_column: true,
        places: [place("out_of_place")?, place("in_place")?],
    })
}
