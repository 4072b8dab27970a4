//! The parts of a JSON Schema. They take every spelling that the readers take, and offer the canonical one.

use serde_json::{Map, Value as Json, json};

use crate::util::names;

/// The schemas of structs, by name. Each is written once, and referred to wherever it is used.
#[derive(Default)]
pub struct Definitions(Map<String, Json>);

pub struct KeySchema {
    pub name: String,
    pub description: String,
    pub is_required: bool,
    pub value: Json,
}

impl Definitions {
    /// A map with these keys, and no others but extension keys.
    pub fn object(&mut self, name: &str, keys: Vec<KeySchema>) -> Json {
        let (mut properties, mut spellings, mut required) = (Map::new(), Map::new(), Vec::new());
        for key in keys {
            let pattern = format!("^{}$", names::pattern(&key.name));
            // `required` would take only the canonical spelling.
            let has_key = json!({"not": {"propertyNames": {"not": {"pattern": pattern}}}});
            required.extend(key.is_required.then_some(has_key));
            let value = any_of(
                [key.value].into_iter().chain((!key.is_required).then(|| json!({"type": "null"}))),
            );
            let place = format!("#/definitions/{name}/properties/{}", key.name);
            spellings.insert(pattern, json!({"$ref": place}));
            properties.insert(key.name, json!({"description": key.description, "allOf": [value]}));
        }
        spellings.insert(
            "^[xX]-".to_owned(),
            json!({"description": "A key of your own, to hold anchors."}),
        );
        let mut object = json!({
            "type": "object",
            "properties": properties,
            "patternProperties": spellings,
            "additionalProperties": false,
        });
        if !required.is_empty() {
            object["allOf"] = required.into();
        }
        self.0.insert(name.to_owned(), object);
        json!({"$ref": format!("#/definitions/{name}")})
    }

    pub fn into_document(self, title: &str, root: Json) -> Json {
        json!({
            "$schema": "http://json-schema.org/draft-07/schema#",
            "title": title,
            "allOf": [root],
            "definitions": self.0,
        })
    }
}

pub fn any_of(schemas: impl IntoIterator<Item = Json>) -> Json {
    json!({"anyOf": Vec::from_iter(schemas)})
}

/// An editor takes `1.10` for a number and `true` for a boolean, and we take both for text.
pub fn any_scalar() -> Json {
    json!({"type": ["string", "number", "boolean"]})
}

pub fn one_of<'a>(choices: impl IntoIterator<Item = &'a str>) -> Json {
    let choices = Vec::from_iter(choices);
    let patterns = Vec::from_iter(choices.iter().map(|name| names::pattern(name))).join("|");
    any_of([
        json!({"enum": choices}),
        json!({"type": "string", "pattern": format!("^({patterns})$")}),
    ])
}

/// Any text, with these offered.
pub fn text_suggesting(choices: impl IntoIterator<Item = String>) -> Json {
    any_of([json!({"enum": Vec::from_iter(choices)}), any_scalar()])
}
