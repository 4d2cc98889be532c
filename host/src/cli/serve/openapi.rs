//! The OpenAPI description, made from the routes and the types of their functions.

use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::dispatch::LONGEST_KEY;
use super::failure::Failure;
use super::names;
use super::reply::JSON;
use super::route::{Access, Route};

/// A field that may be left out is optional in a request, though always there in an answer.
struct Generators {
    requests: SchemaGenerator,
    answers: SchemaGenerator,
}

pub fn describe(routes: &[Route]) -> Map<String, Value> {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut generators = Generators {
        requests: settings.clone().for_deserialize().into_generator(),
        answers: settings.for_serialize().into_generator(),
    };
    let mut paths = json!({});
    for route in routes {
        let (path, method) = (route.path.replace('*', ""), route.method.as_str());
        paths[path][method.to_lowercase()] = operation(route, &mut generators);
    }
    let mut schemas = generators.requests.take_definitions(true);
    schemas.extend(generators.answers.take_definitions(true));
    let info = json!({ "title": "tapebox", "version": env!("CARGO_PKG_VERSION") });
    let schemes = json!({ "token": { "type": "http", "scheme": "bearer" } });
    let components = json!({ "schemas": schemas, "securitySchemes": schemes });
    Map::from_iter([
        ("openapi".into(), json!("3.1.0")),
        ("info".into(), info),
        ("security".into(), json!([{ "token": [] }])),
        ("paths".into(), paths),
        ("components".into(), components),
    ])
}

fn operation(route: &Route, generators: &mut Generators) -> Value {
    let content = |media_type: &str, schema: Schema| json!({ media_type: { "schema": schema } });
    let (media_type, answer) = route.answer;
    let mut operation = json!({
        "operationId": route.id,
        "summary": route.summary,
        "description": who_may(route.access),
        "parameters": parameters(route, &mut generators.requests),
        "responses": {
            "200": {
                "description": "Done.",
                "content": content(media_type, answer(&mut generators.answers)),
            },
            "default": {
                "description": "An error. After 429 or 503, wait as Retry-After says and try again.",
                "content": content(JSON, generators.answers.subschema_for::<Failure>()),
            },
        },
    });
    if let Some((media_type, body)) = route.body {
        let content = content(media_type, body(&mut generators.requests));
        operation["requestBody"] = json!({ "required": true, "content": content });
    }
    if route.access == Access::Anyone {
        operation["security"] = json!([]);
    }
    operation
}

fn who_may(access: Access) -> &'static str {
    match access {
        Access::Anyone => "Needs no token.",
        Access::Token => "For any token.",
        Access::SeeAll => "For the admin, and for tokens whose profile hides nothing.",
        Access::ChangeAll => {
            "For the admin, and for tokens whose profile hides and protects nothing."
        }
        Access::Admin => "For the admin.",
    }
}

fn parameters(route: &Route, generator: &mut SchemaGenerator) -> Vec<Value> {
    let parameter = |name: &str, place: &str, is_required: bool, schema: &Value| {
        let mut parameter =
            json!({ "name": name, "in": place, "required": is_required, "schema": schema });
        if let Some(description) = schema.get("description") {
            parameter["description"] = description.clone();
        }
        parameter
    };
    let in_path = (route.path.split('/').filter(|part| part.starts_with('{')))
        .map(|part| part.trim_matches(['{', '*', '}']))
        .map(|name| parameter(name, "path", true, &path_parameter(name)));
    let mut parameters = Vec::from_iter(in_path);
    let query = (route.query)(generator).map_or(Value::Null, Schema::to_value);
    for (name, schema) in query["properties"].as_object().into_iter().flatten() {
        let required = query["required"].as_array();
        let is_required = required.is_some_and(|names| names.contains(&json!(name)));
        parameters.push(parameter(name, "query", is_required, schema));
    }
    if route.takes_key {
        let schema = json!({
            "type": "string",
            "minLength": 1,
            "maxLength": LONGEST_KEY,
            "description": "A request that is sent again with its key gets the first one's answer.",
        });
        parameters.push(parameter("Idempotency-Key", "header", false, &schema));
    }
    parameters
}

fn path_parameter(name: &str) -> Value {
    let text = |description: &str| json!({ "type": "string", "description": description });
    match name {
        "name" => {
            json!({ "type": "string", "pattern": names::PATTERN, "description": "The store." })
        }
        "run" => {
            text("A run's id. A diff or an undo also takes a range, such as 3..7, 3.. or ..7.")
        }
        "path" => text("A path in the store, as the token's runs see it. It may have slashes."),
        _ => text("Its name."),
    }
}
